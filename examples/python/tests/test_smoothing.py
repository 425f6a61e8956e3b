import numpy as np
import pytest
import statsmodels.api as sm

import libmoose


def test_a_ridge_path_equals_separate_fits(data, close):
    path = libmoose.ridge_path(data.x, data.y, data.w, penalties=[0.1, 10, 1000])
    fit = libmoose.fit(data.x, data.y, data.w, ridge=10)
    close(path.coefficients[1], fit.coefficients)
    close([path.rss[1], path.press[1], path.gcv[1]], [fit.rss, fit.press, fit.gcv])
    close(path.choose(df=fit.df()), 10, rtol=1e-6)
    assert path.choose() == path.penalties[path.press.argmin()] and "PRESS" in repr(path)


def test_a_matrix_smoother_equals_the_regression_that_made_it(data, close):
    fit = libmoose.fit(data.x, data.y)
    smoother = libmoose.matrix_smoother(fit.model.hat(data.x, data.x), data.y)
    for name in "fitted", "residuals", "leverage", "loo_residuals", "rss", "press", "gcv":
        close(getattr(smoother, name), getattr(fit, name))
    close([smoother.variance(), smoother.cp(2)], [fit.model.variance, fit.cp(2)])
    projection = smoother.project(fit.model.hat(data.test, data.x), estimator="rohlfs")
    close(projection.mse, fit.project(data.test, estimator="rohlfs").mse)


def test_a_spline_takes_each_rule_for_its_penalty(data, close):
    x = data.x[:, 0]
    spline = libmoose.spline(x, data.y, df=6, knots="all")
    close([spline.df(), spline.knots], [6, 60], rtol=1e-6)
    close(libmoose.spline(x, data.y, penalty=spline.penalty).predict(x), spline.fitted)
    assert libmoose.spline(x, data.y).gcv <= spline.gcv and "knots" in repr(spline)
    with pytest.raises(ValueError, match="not both"):
        libmoose.spline(x, data.y, df=6, penalty=1)


def test_neighbours_average_the_nearest_rows(data, close):
    nearest = np.linalg.norm(data.test[:, None] - data.x, axis=2).argsort()[:, :3]
    close(libmoose.neighbours(data.x, data.y, k=3).predict(data.test), data.y[nearest].mean(1))


def test_generalised_least_squares_matches_statsmodels(data, close):
    covariance = 0.6 ** abs(np.subtract.outer(range(60), range(60)))
    peer = sm.GLS(data.y, data.design, covariance).fit()
    for smoother in (
        libmoose.gls(data.x, data.y, covariance=covariance),
        libmoose.ar1(data.x, data.y, correlation=0.6),
    ):
        close([smoother.coefficients, smoother.standard_errors], [peer.params, peer.bse])
        assert "intercept" in repr(smoother)


def test_a_smoother_is_tested_against_a_line_a_fit_or_a_smoother(data, close):
    x = data.x[:, 0]
    full = libmoose.matrix_smoother(libmoose.fit(data.x, data.y).model.hat(data.x, data.x), data.y)
    peer = sm.OLS(data.y, data.design).fit()
    f, p, df = peer.compare_f_test(sm.OLS(data.y, data.design[:, :2]).fit())
    close(full.test(libmoose.fit(x, data.y)), (f, df, p))
    spline = libmoose.spline(x, data.y, df=5)
    close(spline.test(), spline.test(libmoose.spline(x, data.y, df=2)), rtol=1e-6)
    with pytest.raises(TypeError, match="not a Smoother or a Fit"):
        spline.test(x)
