"""Wide ridge with PRESS beside scikit-learn's RidgeCV, from Python; and the other wide jobs."""

from collections.abc import Callable
from functools import partial

import numpy as np
from selection_peers import least_ms
from sklearn.linear_model import RidgeCV

import libmoose

rng = np.random.default_rng(1)
penalties = np.logspace(-2, 6, 50)
for shape in ((100, 3000), (200, 20000)):
    x = rng.normal(size=shape)
    y = x[:, :5].sum(axis=1) + rng.normal(size=len(x))
    fit, usual, one, path, fifty = least_ms(
        partial(libmoose.fit, x, y, ridge=1.0, adaptive=False),
        partial(libmoose.fit, x, y, ridge=1.0),
        partial(RidgeCV(alphas=[1.0]).fit, x, y),
        partial(libmoose.ridge_path, x, y, penalties=penalties),
        partial(RidgeCV(alphas=penalties).fit, x, y),
    )
    print(f"{shape}, in ms")
    print(f"  fit {fit:.2f}, RidgeCV {one:.2f}, so {one / fit:.1f}x")
    print(f"  fit that keeps x for the adaptive estimator {usual:.2f}, so {one / usual:.1f}x")
    print(f"  path {path:.2f}, RidgeCV {fifty:.2f}, so {fifty / path:.1f}x")
    model = libmoose.fit(x, y, ridge=1.0, adaptive=False).model
    others: dict[str, Callable[[], object]] = {
        "projection of as many rows": partial(model.project, x),
        "10-fold cross-validation": partial(libmoose.cross_validate, x, y, ridge=1.0),
        "forward selection of 10": partial(
            libmoose.candidates, x, y, strategy="forward", max_size=10
        ),
        "least squares": partial(libmoose.fit, x, y, adaptive=False),
    }
    for name, ms in zip(others, least_ms(*others.values(), repeat=1), strict=True):
        print(f"  {name} {ms:.1f}")
