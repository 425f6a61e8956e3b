"""The longest wait between two progress reports, in every long call. That bounds how long a call
takes to cancel.

    progress.py ROWS COLUMNS [NAME...]

With under twice as many rows as columns, folds and candidates are refitted, which takes very long.
"""

import sys
import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np

import libmoose

Call = Callable[..., Any]
DENSE_ROWS = 6000  # of a call that takes an n-by-n matrix


class Data:
    def __init__(self, rows: int, columns: int) -> None:
        rng = np.random.default_rng(1)
        self.x = rng.normal(size=(rows, columns))
        self.y = self.x[:, :3].sum(axis=1) + rng.normal(size=rows)
        self.rare = cache(self._rare)
        self.fit = cache(lambda: libmoose.fit(self.x, self.y))
        self.forward = cache(lambda: libmoose.candidates(self.x, self.y, strategy="forward"))

    def _rare(self) -> Any:
        """Half of the columns are categories seen once, and the rest are nearly collinear."""
        half = self.x.shape[1] // 2
        return np.c_[self.x[:, half:] + 100 * self.x[:, :1], np.eye(len(self.x), half)]


def fits(d: Data) -> Iterator[tuple[str, Callable[[], Call]]]:
    x, y, p = d.x, d.y, d.x.shape[1]
    yield "fit", lambda: partial(libmoose.fit, x, y)
    yield "fit_rare", lambda: partial(libmoose.fit, d.rare(), y)
    yield "ridge", lambda: partial(libmoose.fit, x, y, ridge=1, standardise=True)
    yield "penalty", lambda: partial(libmoose.fit, x, y, ridge=1, penalty_matrix=np.eye(p) + 0.1)
    yield "path", lambda: partial(libmoose.ridge_path, x, y)
    yield "path_scaled", lambda: partial(libmoose.ridge_path, x * np.logspace(-4, 4, p), y)
    yield "path_penalty", lambda: partial(libmoose.ridge_path, x, y, penalty_matrix=np.eye(p) + 0.1)
    yield "path_repeats", lambda: partial(libmoose.ridge_path, x[:, np.arange(p) // 2], y)
    yield "monitor", lambda: partial(libmoose.monitor, x, y, x[:, 0])
    yield "ar1", lambda: partial(libmoose.ar1, x, y, correlation=0.5)
    n = min(len(y), DENSE_ROWS)
    yield "gls", lambda: partial(libmoose.gls, x[:n], y[:n], covariance=np.eye(n) + 0.1)
    yield "smoother", lambda: partial(libmoose.matrix_smoother, np.eye(n) / 2 + 0.5 / n, y[:n])
    yield "spline", lambda: partial(libmoose.spline, x[:, 0], y)
    yield "neighbours", lambda: partial(libmoose.neighbours, x, y, k=10)
    yield "polynomial", lambda: partial(libmoose.polynomial, x[:, 0], 20)


def diagnostics(d: Data) -> Iterator[tuple[str, Callable[[], Call]]]:
    x = d.x
    yield "predict", lambda: partial(d.fit().predict, x)
    yield "rohlfs", lambda: partial(d.fit().project, x, estimator="rohlfs")
    yield "project", lambda: partial(d.fit().project, x)
    yield "robust", lambda: d.fit().robust_covariance
    yield "dfbetas", lambda: d.fit().dfbetas
    yield "jackknife", lambda: d.fit().jackknife
    few = x[: max(10**8 // len(x) // 4, 1)]
    yield "jackknife_plus", lambda: partial(d.fit().jackknife_plus, few)
    yield "hat", lambda: partial(d.fit().model.hat, few, x)


def searches(d: Data) -> Iterator[tuple[str, Callable[[], Call]]]:
    x, y, n = d.x, d.y, len(d.y)
    yield "cv", lambda: partial(libmoose.cross_validate, x, y)
    yield "cv_small", lambda: partial(libmoose.cross_validate, x, y, folds=n // 200)
    yield "cv_rows", lambda: partial(libmoose.cross_validate, x, y, folds=np.arange(n))
    yield "cv_rare", lambda: partial(libmoose.cross_validate, d.rare(), y, folds=np.arange(n))
    yield "cv_ridge", lambda: partial(libmoose.cross_validate, x, y, ridge=1, standardise=True)
    yield "forward", lambda: partial(libmoose.candidates, x, y, strategy="forward")
    yield "backward", lambda: partial(libmoose.candidates, x, y, strategy="backward")
    yield "subsets", lambda: partial(libmoose.candidates, x, y, max_size=2)
    yield "press", lambda: d.forward().press
    yield "candidates_cv", lambda: d.forward().cross_validate
    yield "validate", lambda: partial(d.forward().validate, x, y)
    yield "candidates_rohlfs", lambda: partial(d.forward().project, x, estimator="rohlfs")
    yield "candidates_project", lambda: partial(d.forward().project, x)


def measure(call: Call) -> tuple[float, float]:
    """The whole time, and the longest wait."""
    times = [time.perf_counter()]
    call(progress=lambda _: times.append(time.perf_counter()))
    times.append(time.perf_counter())
    return times[-1] - times[0], float(np.diff(times).max())


def main() -> None:
    data = Data(int(sys.argv[1]), int(sys.argv[2]))
    for name, prepare in (*fits(data), *diagnostics(data), *searches(data)):
        if name in sys.argv[3:] or not sys.argv[3:]:
            total, wait = measure(prepare())
            print(f"{name:20} {total:7.2f} s, longest wait {wait:5.2f} s", flush=True)


if __name__ == "__main__":
    main()
