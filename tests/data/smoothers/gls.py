"""Writes gls.csv from statsmodels: python3 gls.py > gls.csv"""

import numpy as np
import statsmodels.api as sm
from numpy.typing import ArrayLike

ROWS = 20


def put(name: str, values: ArrayLike) -> None:
    for index, value in enumerate(np.ravel(values)):
        print(f"{name},{index},{value:.17g}")


rng = np.random.default_rng(5)
x = rng.normal(size=(ROWS, 3)).round(3)
y = (x @ [1, -2, 0.5] + rng.normal(size=ROWS)).round(3)
root = rng.integers(-3, 4, size=(ROWS, 2 * ROWS))
lags = np.abs(np.subtract.outer(np.arange(ROWS), np.arange(ROWS)))
print("quantity,index,value")
put("x", x)
put("y", y)
put("covariance", root @ root.T)
for kind, covariance in [("dense", root @ root.T), ("ar1", 0.7**lags)]:
    fit = sm.GLS(y, sm.add_constant(x), sigma=covariance).fit()
    put(f"{kind}_coefficients", fit.params)
    put(f"{kind}_standard_errors", fit.bse)
    put(f"{kind}_variance", fit.scale)
    put(f"{kind}_fitted", fit.fittedvalues)
