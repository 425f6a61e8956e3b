"""From Python: the best model, and the wide ridge path beside scikit-learn's RidgeCV."""

import time
import timeit
from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn.linear_model import RidgeCV

import libmoose


def least_ms(*calls: Callable[[], object]) -> list[float]:
    """The calls take turns, after a pause in which BLAS threads stop spinning."""
    times = np.empty((5, len(calls)))
    for turn, which in np.ndindex(times.shape):
        time.sleep(0.15)
        times[turn, which] = min(timeit.repeat(calls[which], number=1, repeat=10))
    return list(1e3 * times.min(axis=0))


rng = np.random.default_rng(1)
x = rng.normal(size=(1000, 36)) + rng.normal(size=(1000, 1))
y = x.sum(axis=1) + rng.normal(size=1000)
(ours,) = least_ms(partial(libmoose.candidates, x, y, strategy="best_model", criterion="bic"))
print(f"best model of 36 columns: {ours:.2f} ms")

penalties = np.logspace(-2, 6, 50)
for shape in ((100, 3000), (200, 20000)):
    x = rng.normal(size=shape)
    y = x[:, :5].sum(axis=1) + rng.normal(size=len(x))
    ours, theirs = least_ms(
        partial(libmoose.ridge_path, x, y, penalties=penalties),
        partial(RidgeCV(alphas=penalties).fit, x, y),
    )
    print(f"ridge path, {shape}: {ours:.2f} ms, RidgeCV {theirs:.2f} ms, so {theirs / ours:.1f}x")
