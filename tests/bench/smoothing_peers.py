"""Prints the seconds that scikit-learn takes. bench_smoothing runs it:

python3 smoothing_peers.py ridge|neighbours ROWS COLUMNS SETTING

Its input is doubles: x by rows, then y. SETTING is the number of penalties or of neighbours.
"""

import sys
import timeit

import numpy as np
from sklearn.linear_model import RidgeCV
from sklearn.neighbors import KNeighborsRegressor

job = sys.argv[1]
rows, columns, setting = map(int, sys.argv[2:5])
values = np.fromfile(sys.stdin.buffer)
x, y = values[:-rows].reshape(rows, columns), values[-rows:]


def run() -> None:
    if job == "ridge":
        RidgeCV(alphas=np.logspace(-2, 6, setting)).fit(x, y)
    else:
        KNeighborsRegressor(n_neighbors=setting, n_jobs=-1).fit(x, y).predict(x)


print(min(timeit.repeat(run, number=1, repeat=3)))
