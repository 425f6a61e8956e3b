"""From Python: the best model."""

import time
import timeit
from collections.abc import Callable
from functools import partial

import numpy as np

import libmoose


def least_ms(*calls: Callable[[], object], repeat: int = 10) -> list[float]:
    """The calls take turns, after a pause in which BLAS threads stop spinning."""
    times = np.empty((5, len(calls)))
    for turn, which in np.ndindex(times.shape):
        time.sleep(0.15)
        times[turn, which] = min(timeit.repeat(calls[which], number=1, repeat=repeat))
    return list(1e3 * times.min(axis=0))


if __name__ == "__main__":
    rng = np.random.default_rng(1)
    x = rng.normal(size=(1000, 36)) + rng.normal(size=(1000, 1))
    y = x.sum(axis=1) + rng.normal(size=1000)
    (ours,) = least_ms(partial(libmoose.candidates, x, y, strategy="best_model", criterion="bic"))
    print(f"best model of 36 columns: {ours:.2f} ms")
