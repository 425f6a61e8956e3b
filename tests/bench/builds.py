"""Times builds of the Python package against each other, where BLAS matters and where it does not.

usage: builds.py 'VARIABLE=VALUE ...' ...

Each argument is the environment that selects one build. They take turns, and the least time counts.
"""

import json
import os
import subprocess
import sys
import timeit

import numpy as np

CASES = (
    ("fit", 1_000, 10, 200),
    ("fit", 300_000, 32, 5),
    ("fit", 5_000, 2_100, 1),
    ("ridge_path", 2_000, 600, 2),
    ("ridge_path", 300, 5_000, 2),
)
ROUNDS = 3


def seconds(function: str, rows: int, columns: int, repeats: int) -> float:
    call = getattr(__import__("libmoose"), function)
    data = np.random.default_rng(1).normal(size=(rows, columns + 1))
    return min(timeit.repeat(lambda: call(data[:, 1:], data[:, 0]), number=1, repeat=repeats))


def times_under(settings: str) -> list[float]:
    environment = os.environ | dict(setting.split("=", 1) for setting in settings.split())
    return list(json.loads(subprocess.check_output([sys.executable, __file__], env=environment)))


if __name__ == "__main__":
    if len(sys.argv) == 1:
        print(json.dumps([seconds(*case) for case in CASES]))
    else:
        least = np.min([[times_under(build) for build in sys.argv[1:]] for _ in range(ROUNDS)], 0)
        for (function, rows, columns, _), times in zip(CASES, least.T, strict=True):
            print(
                f"{function} {rows} x {columns}", *(f"{1e3 * t:.3g} ms" for t in times), sep=" | "
            )
