"""The figures for rows in time and for the smoother test, in their pages and docs/performance.md.

series.py [speed|real|simulated|size]
"""

import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import statsmodels.api as sm
from statsmodels.regression.rolling import RollingOLS

import libmoose

AHEAD = 20
RNG = np.random.default_rng(1)


def show(*cells: Any) -> None:
    texts = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)


def least_milliseconds(*jobs: Callable[[], object]) -> list[float]:
    best = [np.inf] * len(jobs)
    for index, job in list(enumerate(jobs)) * 5:
        start = time.perf_counter()
        job()
        best[index] = min(best[index], 1e3 * (time.perf_counter() - start))
    return best


def wandering(rows: int, correlation: float) -> Any:
    errors = RNG.normal(size=rows)
    errors[0] /= np.sqrt(1 - correlation**2) if correlation < 1 else 1
    for i in range(1, rows):
        errors[i] += correlation * errors[i - 1]
    return errors


def speed() -> None:
    show("Rows x predictors", "Fit, ms", "Expanding", "Window of 500", "AR(1) given", "Estimated")
    for rows, predictors in (1000, 3), (10000, 8), (1000000, 8), (100000, 32), (20000, 128):
        x, y = RNG.normal(size=(rows, predictors)), wandering(rows, 0.5)
        fit, *others = least_milliseconds(
            partial(libmoose.fit, x, y, adaptive=False),
            partial(libmoose.validate_forward, x, y),
            partial(libmoose.validate_forward, x, y, window=500),
            partial(libmoose.ar1, x, y, correlation=0.5, adaptive=False),
            partial(libmoose.ar1, x, y, adaptive=False),
        )
        show(f"{rows:,} x {predictors}", fit, *(other / fit for other in others))
    x, y = RNG.normal(size=(10000, 8)), wandering(10000, 0.5)
    design = sm.add_constant(x)
    rolling = least_milliseconds(
        partial(libmoose.validate_forward, x, y, window=500),
        lambda: RollingOLS(y, design, window=500).fit(params_only=True),
    )
    estimating = least_milliseconds(
        partial(libmoose.ar1, x, y, adaptive=False),
        lambda: sm.GLSAR(y, design, rho=1).iterative_fit(),
    )
    show("10,000 x 8, ours and RollingOLS, ms", *rolling)
    show("10,000 x 8, ours and GLSAR, ms", *estimating)
    for rows in 100, 500, 10000, 100000:
        x, y = RNG.uniform(size=rows), RNG.normal(size=rows)
        tests = libmoose.spline(x, y, df=5).test, libmoose.spline(x, y).test
        show(f"Test of {rows:,} rows at df 5 and by GCV, ms", *least_milliseconds(*tests))


def real_series() -> Iterator[tuple[str, Any, Any]]:
    macro = sm.datasets.macrodata.load_pandas().data
    yield "Unemployment on inflation and interest", macro[["infl", "tbilrate"]], macro.unemp
    yield "Inflation on unemployment", macro[["unemp"]], macro.infl
    yield "Log consumption on log income", np.log(macro[["realdpi"]]), np.log(macro.realcons)
    yield "Log investment on log GDP", np.log(macro[["realgdp"]]), np.log(macro.realinv)
    for name, data in ("Nile flow", sm.datasets.nile), ("Sunspots", sm.datasets.sunspots):
        y = data.load_pandas().data.to_numpy()[:, 1]
        yield name, np.empty((len(y), 0)), y
    y = sm.datasets.elnino.load_pandas().data.to_numpy()[:, 1:].ravel()
    yield "Sea temperature on month", np.eye(12)[np.arange(len(y)) % 12, 1:], y
    y = sm.datasets.co2.load_pandas().data.co2.resample("MS").mean().interpolate().to_numpy()
    t = np.arange(len(y))
    yield "CO2 on month and a quadratic trend", np.c_[t, t**2, np.eye(12)[t % 12, 1:]], y


def real() -> None:
    show("Series", "One step: projected", "actual", "20 steps: projected", "actual", "predict")
    for name, frame, outcome in real_series():
        x, y, figures = np.asarray(frame), np.asarray(outcome), []
        for n in range(len(y) // 2, len(y) - AHEAD):
            fit, rows, later = libmoose.ar1(x[:n], y[:n]), x[n : n + AHEAD], y[n : n + AHEAD]
            step, far = fit.forecast(rows, later), fit.forecast(rows)
            guesses = np.array([step.predictions, far.predictions, fit.predict(rows)])
            actual = np.mean((later - guesses) ** 2, axis=1)
            figures.append([step.mse, actual[0], far.mse, *actual[1:]])
        show(name, *np.mean(figures, axis=0))


def simulated() -> None:
    show("Rows", "Correlation", "Actual / projected at 1", "at 20", "Cover at 1", "at 20", "MSE")
    for rows, correlation in (300, 0.8), (40, 0.5), (40, 0.9), (100, 0.95), (100, 1):
        figures = []
        for _ in range(4000):
            x = np.c_[np.arange(rows + AHEAD), RNG.normal(size=rows + AHEAD)]
            y = wandering(rows + AHEAD, correlation)
            far = libmoose.ar1(x[:rows], y[:rows]).forecast(x[rows:])
            squares, (lower, upper) = (y[rows:] - far.predictions) ** 2, far.intervals()
            inside, (least, most) = (lower < y[rows:]) & (y[rows:] < upper), far.mse_interval()
            ends = np.array([squares, far.errors, inside])[:, [0, -1]]
            figures.append([*ends.ravel(), least <= squares.mean() <= most])
        means = np.mean(figures, axis=0)
        show(rows, correlation, *(means[:2] / means[2:4]), *means[4:])


def size() -> None:
    show("Rows", "Spline, df 5", "10 neighbours", "Spline by GCV", "Its penalty, as if given")
    for rows in 30, 100, 1000:
        rejected = []
        for _ in range(10000):
            x = RNG.uniform(size=rows)
            y = x + RNG.normal(size=rows)
            chosen = libmoose.spline(x, y)
            smoothers = [libmoose.spline(x, y, df=5), libmoose.neighbours(x, y, k=10), chosen]
            p_values = [smoother.test().p_value for smoother in smoothers]
            given = libmoose.spline(x, y, penalty=chosen.penalty)
            p_values.append(given.test().p_value if given.df() > 2.01 else 1)
            rejected.append(np.array(p_values) < 0.05)
        show(rows, *(100 * np.mean(rejected, axis=0)))


if __name__ == "__main__":
    for part in speed, real, simulated, size:
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
