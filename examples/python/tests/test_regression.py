import csv
import doctest
import pickle
import re
from pathlib import Path

import numpy as np
import pytest
import statsmodels.api as sm

import libmoose

CASES = Path(__file__).resolve().parents[3] / "tests" / "data" / "cases"


def test_the_example_in_the_docstring_holds():
    assert doctest.testmod(libmoose) == (0, 3)


@pytest.mark.parametrize("case", ["diabetes", "macrodata"])
def test_projection_matches_exact_values(case, close):
    train, test = (
        np.loadtxt(CASES / case / name, delimiter=",", skiprows=1)
        for name in ("train.csv", "test.csv")
    )
    expected = {}
    for row in csv.DictReader((CASES / case / "expected.csv").read_text().splitlines()):
        expected.setdefault(row["quantity"], []).append(float(row["value"]))
    fit = libmoose.fit(train[:, 1:], train[:, 0])
    projection = fit.project(test[:, 1:], estimator="rohlfs")
    close([fit.fixed_design_mse], expected["fixed_design_mse"])
    close(fit.jackknife().standard_errors, expected["jackknife_se"])
    close([projection.mse, projection.r2], expected["projected_mse"] + expected["projected_r2"])
    close(projection.predictions, expected["prediction"])
    close(projection.leverage, expected["test_leverage"])
    close(projection.noise, expected["noise"])
    close(projection.estimation, expected["estimation"])
    close(sum(projection.parts.values()), projection.mse)
    assert projection.negative_rows == sum(projection.errors < 0)
    assert projection.extrapolated_rows == sum(projection.extrapolated)
    assert projection.extrapolated[projection.leverage > fit.leverage.max()].all()


def test_fit_and_inference_match_statsmodels(data, close):
    fit, peer = libmoose.fit(data.x, data.y, data.w), sm.WLS(data.y, data.design, data.w).fit()
    close(fit.coefficients, peer.params)
    close(fit.standard_errors, peer.bse)
    close(fit.fitted, peer.fittedvalues)
    close(fit.residuals, peer.resid)
    close([fit.rss, fit.tss, fit.r2], [peer.ssr, peer.centered_tss, peer.rsquared])
    close([fit.adjusted_r2, fit.log_likelihood], [peer.rsquared_adj, peer.llf])
    close([fit.aic, fit.bic], [peer.aic + 2, peer.bic + np.log(60)])
    close([fit.f_statistic, fit.f_p_value], [peer.fvalue, peer.f_pvalue])
    close(fit.model.covariance(), peer.cov_params())
    close(fit.model.t_tests(), [peer.tvalues, peer.pvalues])
    close(fit.model.intervals(0.9), peer.conf_int(0.1).T, rtol=1e-7)
    close(fit.robust_covariance("hc1"), peer.cov_HC1)
    close([fit.cp(fit.model.variance), fit.df("residual")], [5, 55])
    close(fit.gcv, peer.ssr / data.w.sum() / (1 - 5 / 60) ** 2)


def test_influence_and_intervals_match_statsmodels(data, close):
    fit, peer = libmoose.fit(data.x, data.y), sm.OLS(data.y, data.design).fit()
    influence = peer.get_influence()
    close(fit.leverage, influence.hat_matrix_diag)
    close(fit.loo_residuals, influence.resid_press)
    close(fit.predicted_r2, 1 - influence.ess_press / peer.centered_tss)
    close(fit.influence("cooks_distance"), influence.cooks_distance[0])
    close(fit.dfbetas(), influence.dfbetas)
    close(fit.loo_coefficients(), influence.params_not_obsi)
    close(fit.jackknife().bias, 59 * (influence.params_not_obsi.mean(0) - peer.params))
    close(fit.jackknife().covariance(), 59 * np.cov(influence.params_not_obsi.T, bias=True))

    test = np.c_[np.ones(7), data.test]
    intervals = fit.project(data.test, estimator="classical").intervals()
    close(intervals, peer.get_prediction(test).conf_int(obs=True).T, rtol=1e-7)
    close(fit.model.hat(data.test, data.x), test @ np.linalg.pinv(data.design))
    highest = np.sort(test @ influence.params_not_obsi.T + abs(influence.resid_press))
    close(fit.jackknife_plus(data.test, level=0.9).upper, highest[:, 54])


def test_the_default_estimator_is_the_adaptive_one(data, close):
    fit = libmoose.fit(data.x, data.y * data.x[:, 0])
    projection = fit.project(data.test)
    assert projection.mse == fit.project(data.test, estimator="adaptive").mse
    assert projection.mse != fit.project(data.test, estimator="rohlfs").mse
    lower, upper = projection.mse_interval()
    assert lower < projection.mse < upper
    close(fit.model.scorer().score(data.test[2]), [fit.predict(data.test)[2], projection.errors[2]])


def test_the_scale_of_the_weights_changes_no_projection_or_score(close):
    fit = libmoose.fit(range(5), [1, 3, 2, 5, 4], [1000] * 5)
    projection, scorer = fit.project([8, 10], estimator="classical"), fit.model.scorer("classical")
    close([projection.mse, projection.test_r2], [7.44, 1 - 7.44 / (0.6 + 0.64 - 0.12)])
    close([scorer.score([8]), scorer.score([8], 500)], [[7.8, 5.76], [7.8, 6.96]])
    close(scorer.values([8]), [7.8, 5.76, 1.2, 4.56, 3.8, True, 0])
    close(scorer.values([2], 500), [3, 2.64, 2.4, 0.24, 0.1, False, 0])
    assert scorer.values([8]).extrapolated is True
    assert fit.project([4, 5]).extrapolated.tolist() == [False, True]
    assert re.search(r"training mean +0.724.*\n.*test mean +-5.64", repr(projection))


def test_a_few_unpredictable_rows_leave_the_figure_for_the_others(close):
    x, y = [[0, 0], [0, 0], [0, 0], [1, 0]], [1, 2, 3, 10]
    fit, smoother = libmoose.fit(x, y), libmoose.ar1(x, y, correlation=0)
    folds = libmoose.cross_validate(x, y, folds=4)
    assert np.isnan([fit.press, smoother.press, folds.mse]).all()
    close([fit.partial_loo_mse, smoother.partial_loo_mse, folds.partial_mse], [[1.5, 3]] * 3)
    for result in fit, smoother, folds:
        assert re.search(r"MSE +nan\n +over the 3 predictable rows +1.5\n", repr(result))
    assert "predictable" not in repr(libmoose.fit([0, 0, 1, 1], y))

    projection = fit.project([[0, 0], [0, 1], [1, 0]], estimator="classical")
    close([projection.partial.mse, projection.partial.observations], [5 / 3, 2])
    assert re.search(r"MSE +nan\n +over the 2 predictable rows +1.66667\n", repr(projection))
    assert projection.partial.extrapolated.size == 0


def test_options_reach_the_library(data, close):
    penalty = np.diag([1.0, 2, 3, 4])
    fit = libmoose.fit(data.x, data.y, intercept=False, ridge=5, penalty_matrix=penalty, threads=1)
    close(fit.coefficients, np.linalg.solve(data.x.T @ data.x + 5 * penalty, data.x.T @ data.y))
    scaled = libmoose.fit(data.x / data.x.std(0), data.y, ridge=5)
    close(libmoose.fit(data.x, data.y, ridge=5, standardise=True).fitted, scaled.fitted)


def test_dependent_columns_are_flagged_and_printed():
    fit = libmoose.fit([[0, 0], [1, 1], [2, 2], [3, 3], [4, 4]], [1, 3, 2, 5, 4])
    assert fit.model.dependent.tolist() == [False, False, True]
    assert "dependent_columns" in fit.flags and "dependent_columns" in fit.model.flags
    assert fit.project([[5, 5], [5, 6]]).inestimable_rows == 1
    assert "note: some columns depend" in repr(fit) and "intercept" in repr(fit.model)
    assert "note: a row lies outside" in repr(fit.project([[5, 6]]))
    assert "standard error" in repr(fit.jackknife())


def test_a_model_survives_pickling_and_saving(data, tmp_path):
    model = libmoose.fit(data.x, data.y).model
    model.save(tmp_path / "model")
    for copy in pickle.loads(pickle.dumps(model)), libmoose.Model.load(tmp_path / "model"):
        assert copy.project(data.test).mse == model.project(data.test).mse
    with pytest.raises(libmoose.InputError):
        libmoose.Model.from_bytes(model.to_bytes()[:-1])
    with pytest.raises(OSError, match="absent"):
        libmoose.Model.load(tmp_path / "absent")


def test_projections_merge_through_bytes(data, close):
    fit = libmoose.fit(data.x, data.y)
    second = libmoose.Projection.from_bytes(fit.project(data.test[3:]).to_bytes())
    merged = fit.project(data.test[:3]).merge(second)
    close(merged.mse, fit.project(data.test).mse)
    assert (merged.observations, merged.predictions.size) == (7, 0)


def test_a_stream_gives_the_in_memory_fit(data, close):
    expected = libmoose.fit(data.x, data.y, data.w, ridge=2)
    stream = libmoose.Stream(4, ridge=2)
    assert not stream.has_residuals
    fit = stream.run(lambda: ((data.x[i::3], data.y[i::3], data.w[i::3]) for i in range(3)))
    close([fit.press, *fit.coefficients], [expected.press, *expected.coefficients])
    close(stream.residuals(data.x, data.y, data.w), [expected.leverage, expected.residuals])
    assert "finished" in repr(stream)
    with pytest.raises(libmoose.StateError):
        fit.jackknife()


def test_copies_of_a_stream_merge(data, close, tmp_path):
    stream = libmoose.Stream(4)
    while stream.fit is None:
        worker = pickle.loads(pickle.dumps(stream))
        worker.feed(data.x, data.y)
        worker.restart_pass()
        worker.feed(data.x[25:], data.y[25:])
        worker.save(tmp_path / "worker")
        stream.feed(data.x[:25], data.y[:25])
        stream.merge(libmoose.Stream.load(tmp_path / "worker"))
        assert stream.rows == 60
        stream.end_pass()
    close(stream.fit.press, libmoose.fit(data.x, data.y).press)
