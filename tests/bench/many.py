"""Times fit_many against NumPy with one QR, on the same job: every outcome's coefficients, standard
errors, R2, PRESS and Rohlfs's projected MSE. Prints the least milliseconds of each."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import libmoose

SHAPES = [(1000, 40, 10000), (100000, 10, 100), (200, 5, 200000), (5000, 100, 1000), (50, 3, 20)]
TEST_ROWS = 1000
ROUNDS = 5
# BLAS threads spin for this long after a call, and would be charged to the next contender.
SETTLING_SECONDS = 0.3


def with_numpy(x: Any, y: Any, test: Any) -> tuple[Any, ...]:
    """With one temporary of y's size and layout, which is then worked on in place."""
    q, r = np.linalg.qr(np.c_[np.ones(len(x)), x])
    inverse = np.linalg.inv(r)
    effects = q.T @ y
    squares = q @ effects if y.flags.c_contiguous else (effects.T @ q.T).T
    squares -= y
    squares *= squares
    free = 1 - np.einsum("ij,ij->i", q, q)
    z = np.c_[np.ones(len(test)), test] @ inverse
    rohlfs = (q @ z.sum(0) + np.einsum("ij,ij->i", q @ (z.T @ z), q)) / len(test) / free
    rss, press, mse = np.array([np.ones(len(x)), free**-2, rohlfs]) @ squares
    errors = np.outer(np.linalg.norm(inverse, axis=1), np.sqrt(rss / (len(x) - len(r))))
    r2 = 1 - rss / (rss + np.einsum("ij,ij->j", effects[1:], effects[1:]))
    return (inverse @ effects).T, errors.T, r2, press, mse


def with_libmoose(x: Any, y: Any, test: Any, estimator: str = "rohlfs") -> tuple[Any, ...]:
    many = libmoose.fit_many(x, y)
    mse = many.project(test, estimator=estimator).mse
    return many.coefficients, many.standard_errors, many.r2, many.press, mse


def least_milliseconds(jobs: list[Callable[[], object]]) -> list[float]:
    best = [np.inf] * len(jobs)
    for _ in range(ROUNDS):
        for index, job in enumerate(jobs):
            time.sleep(SETTLING_SECONDS)
            for _ in range(3):
                start = time.perf_counter()
                job()
                best[index] = min(best[index], 1e3 * (time.perf_counter() - start))
    return best


def main() -> None:
    rng = np.random.default_rng(1)
    print("| Rows x predictors | Outcomes | y | NumPy | Ours | Ratio | Classical | Shrunk |")
    for rows, predictors, outcomes in SHAPES:
        x, test = rng.normal(size=(rows, predictors)), rng.normal(size=(TEST_ROWS, predictors))
        drawn = x @ rng.normal(size=(predictors, outcomes)) + rng.normal(size=(rows, outcomes))
        for layout, y in ("by rows", drawn), ("by columns", np.asfortranarray(drawn)):
            peer, job = partial(with_numpy, x, y, test), partial(with_libmoose, x, y, test)
            for theirs, ours in zip(peer(), job(), strict=True):
                np.testing.assert_allclose(ours, theirs, rtol=1e-8, atol=1e-12)
            ms = least_milliseconds([peer, job, partial(job, "classical"), partial(job, "shrunk")])
            cells = " | ".join(f"{value:.3g}" for value in (*ms[:2], ms[0] / ms[1], *ms[2:]))
            print(f"| {rows:,} x {predictors} | {outcomes:,} | {layout} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
