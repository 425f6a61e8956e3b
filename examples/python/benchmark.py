"""Times the package beside statsmodels and scikit-learn, as ratios within one run."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import statsmodels.api as sm
from numpy.typing import NDArray
from sklearn.linear_model import LinearRegression, RidgeCV
from sklearn.metrics import r2_score
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.preprocessing import OneHotEncoder

import libmoose
from libmoose.sklearn import Regressor

Floats = NDArray[np.float64]


def best_seconds(run: Callable[[], object]) -> float:
    """The least time of a few calls, or of half a second of them."""
    time.sleep(0.3)  # the last contender's BLAS threads spin for a while
    times: list[float] = []
    while len(times) < 3 or sum(times) < 0.5:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return min(times)


def draw(rows: int, columns: int) -> tuple[Floats, Floats]:
    rng = np.random.default_rng(1)
    x = rng.normal(size=(rows, columns))
    return x, x.sum(axis=1) + rng.normal(size=rows)


def compare(
    job: str, x: Floats, ours: Callable[[], float], peer: Callable[[], float], same: bool = True
) -> None:
    if same:
        np.testing.assert_allclose(ours(), peer(), rtol=1e-8)
    our_time, peer_time = best_seconds(ours), best_seconds(peer)
    shape = f"{x.shape[0]} x {x.shape[1]}"
    times = f"{1e3 * our_time:12.3f}{1e3 * peer_time:12.3f}{peer_time / our_time:8.1f}"
    print(f"{job:36}{shape:>14}{times}")


def press(rows: int, columns: int) -> None:
    x, y = draw(rows, columns)
    design = sm.add_constant(x)
    compare(
        "fit + PRESS, statsmodels",
        x,
        lambda: libmoose.fit(x, y).press,
        lambda: float(sm.OLS(y, design).fit().get_influence().ess_press),
    )
    compare(
        "the same, with adaptive=False",
        x,
        lambda: libmoose.fit(x, y, adaptive=False).press,
        lambda: float(sm.OLS(y, design).fit().get_influence().ess_press),
    )


def projection(rows: int, columns: int) -> None:
    """The peer has the classical estimator alone, and is given its columns of ones."""
    x, y = draw(rows, columns)
    test = 2 * x
    design, test_design = sm.add_constant(x), sm.add_constant(test)

    def peer() -> float:
        predicted = sm.OLS(y, design).fit().get_prediction(test_design)
        return float(predicted.var_pred_mean.mean() + predicted.var_resid)

    def ours(estimator: str | None) -> float:
        return libmoose.fit(x, y).project(test, estimator=estimator).mse

    compare("classical MSE, statsmodels", x, lambda: ours("classical"), peer)
    compare("adaptive MSE, statsmodels", x, lambda: ours(None), peer, same=False)


def regressor(rows: int, columns: int, levels: int = 0) -> None:
    """With `levels`, each column is a category, as sparse dummies."""
    x, y = draw(rows, columns)
    if levels:
        x = OneHotEncoder().fit_transform((1000 * x).astype(int) % levels)
    compare(
        "Regressor, LinearRegression" + ", sparse" * bool(levels),
        x,
        lambda: float(Regressor().fit(x, y).predict(x).std()),
        lambda: float(LinearRegression().fit(x, y).predict(x).std()),
        same=not levels,
    )


def cross_validation(rows: int, columns: int) -> None:
    x, y = draw(rows, columns)
    scoring = "neg_mean_squared_error"
    compare(
        "10 folds, cross_val_score",
        x,
        lambda: (
            libmoose.cross_validate(
                x, y, folds=libmoose.split_folds(rows, 10, kind="contiguous")
            ).mse
        ),
        lambda: float(-cross_val_score(LinearRegression(), x, y, cv=10, scoring=scoring).mean()),
    )


def ridge(rows: int, columns: int) -> None:
    x, y = draw(rows, columns)
    penalties = np.logspace(-2, 4, 50)
    compare(
        "50 penalties, RidgeCV",
        x,
        lambda: float(libmoose.ridge_path(x, y, penalties=penalties).press.min()) / rows,
        lambda: float(-RidgeCV(penalties).fit(x, y).best_score_),
    )


def diagnostics(rows: int, columns: int) -> None:
    """Each job starts from the data, since statsmodels caches what it has once computed."""
    x, y = draw(rows, columns)
    design = sm.add_constant(x)
    compare(
        "HC3, statsmodels",
        x,
        lambda: float(libmoose.fit(x, y).robust_covariance("hc3").trace()),
        lambda: float(sm.OLS(y, design).fit().cov_HC3.trace()),
    )
    compare(
        "Cook's distance, statsmodels",
        x,
        lambda: float(libmoose.fit(x, y).influence("cooks_distance").max()),
        lambda: float(sm.OLS(y, design).fit().get_influence().cooks_distance[0].max()),
    )
    compare(
        "row intervals, statsmodels",
        x,
        lambda: float(libmoose.fit(x, y).project(x, estimator="classical").intervals()[1].max()),
        lambda: float(sm.OLS(y, design).fit().get_prediction(design).conf_int(obs=True).max()),
    )


def curves(rows: int) -> None:
    x, y = draw(rows, 1)
    t = x[:, 0]
    polynomial_fit: Callable[..., Any] = np.polynomial.Polynomial.fit
    compare("R2, r2_score", x, lambda: libmoose.scores(y, t).r2, lambda: float(r2_score(y, t)))
    compare(
        "degree 8, NumPy's Polynomial",
        x,
        lambda: libmoose.fit(libmoose.polynomial(t, 8).evaluate(t), y).rss,
        lambda: float(polynomial_fit(t, y, 8, full=True)[1][0][0]),
    )
    compare(
        "10 neighbours, scikit-learn",
        x,
        lambda: float(libmoose.neighbours(x, y, k=10).fitted.std()),
        lambda: float(KNeighborsRegressor(10, n_jobs=-1).fit(x, y).predict(x).std()),
    )


def correlated_errors(rows: int, columns: int) -> None:
    x, y = draw(rows, columns)
    design = sm.add_constant(x)
    covariance = 0.6 ** np.abs(np.subtract.outer(np.arange(rows), np.arange(rows)))
    compare(
        "dense GLS, statsmodels",
        x,
        lambda: float(libmoose.gls(x, y, covariance=covariance).coefficients[1]),
        lambda: float(sm.GLS(y, design, covariance).fit().params[1]),
    )


if __name__ == "__main__":
    print(f"{'job, peer':36}{'shape':>14}{'libmoose ms':>12}{'peer ms':>12}{'ratio':>8}")
    for shape in (30, 3), (1_000, 10), (1_000_000, 8):
        press(*shape)
    for shape in (100, 5), (1_000, 10):
        projection(*shape)
    for shape in (100, 5), (10_000, 20), (1_000_000, 8), (100_000, 100), (200, 2_000):
        regressor(*shape)
    regressor(100_000, 5, levels=40)
    for shape in (1_000, 10), (100_000, 32):
        cross_validation(*shape)
        ridge(*shape)
        diagnostics(*shape)
        curves(shape[0])
    correlated_errors(1_000, 10)
