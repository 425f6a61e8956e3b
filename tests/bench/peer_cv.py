"""Times scikit-learn's cross-validation on the data that bench_selection writes to it."""

import sys
import time

import numpy as np
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import PredefinedSplit, cross_val_score

values = np.frombuffer(sys.stdin.buffer.read())
rows, cols = int(values[0]), int(values[1])
x = values[2 : 2 + rows * cols].reshape(rows, cols)
y, labels = values[2 + rows * cols :].reshape(2, rows)

times = []
for _ in range(2):
    start = time.perf_counter()
    scores = cross_val_score(
        LinearRegression(), x, y, cv=PredefinedSplit(labels), scoring="neg_mean_squared_error"
    )
    times.append(time.perf_counter() - start)
print(min(times), -scores.mean())
