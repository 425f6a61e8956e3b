"""Fits with groups, their labels, and clustered covariances."""

import datetime as dt
import pickle
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import libmoose

TOWNS = np.array(["Aach", "Brühl", "Celle", "Daun", "Emden", "Fürth"])


@pytest.fixture
def panel(data):
    rng = np.random.default_rng(5)
    g = rng.permutation(np.arange(60) % 6)
    y = data.y + 2 * rng.normal(size=6)[g]
    return SimpleNamespace(**{**vars(data), "y": y}, g=g, years=np.arange(60) // 12)


def test_fixed_effects_equal_dummies_and_pooled_ones_the_ridge(panel, close):
    dummies = np.eye(6)[panel.g]
    fixed = libmoose.fit(panel.x, panel.y, panel.w, groups=panel.g, effects="fixed")
    dense = libmoose.fit(np.c_[panel.x, dummies[:, 1:]], panel.y, panel.w)
    close(fixed.loo_residuals, dense.loo_residuals)
    close(fixed.predict(panel.x, groups=panel.g), dense.fitted)

    model = libmoose.fit(panel.x, panel.y, panel.w, groups=panel.g).model
    design = np.c_[panel.design, dummies]
    penalty = np.diag([0] * 5 + [model.variance / model.between_variance] * 6)
    b = np.linalg.solve(design.T * panel.w @ design + penalty, design.T * panel.w @ panel.y)
    close(np.r_[model.coefficients, model.group_effects], b)
    assert (model.effects, model.groups) == ("pooled", 6)
    assert list(model.group_labels) == list(range(6))
    assert dense.model.effects is None


DAYS = np.datetime64("2020-01-01") + np.arange(7)


@pytest.mark.parametrize(
    "training, test",
    [
        (np.arange(6), [0.0, 5.0, 6.5]),
        (np.arange(6.0), np.array([0, 5, -1], np.int8)),
        (np.arange(6, dtype=np.uint64) << np.uint64(60), [0, 5 << 60, 1]),
        (np.arange(6) - 3, [-3.0, 2.0, 3.0]),
        (np.arange(6) / 2, [0, 2.5, 3]),
        (TOWNS, pd.Categorical(["Aach", "Fürth", "Gera"])),
        (np.array(["a", 1, 2.5, b"c", (1, 2), 7], object), ["a", 7, "z"]),
        (DAYS[:6], pd.Series(DAYS[[0, 5, 6]]).astype("M8[ns]")),
        (DAYS[:6].astype("M8[s]"), [dt.date(2020, 1, day) for day in (1, 6, 7)]),
    ],
)
def test_a_loaded_model_matches_labels_of_any_kind(training, test, panel, close):
    by_number = libmoose.fit(panel.x, panel.y, groups=panel.g)
    expected = by_number.project(panel.test[:3], groups=[0, 5, 99])
    fit = libmoose.fit(panel.x, panel.y, groups=training[panel.g])
    for model in fit.model, libmoose.Model.from_bytes(fit.model.to_bytes()):
        found = model.project(panel.test[:3], groups=test)
        close(found.errors, expected.errors)
        close(model.predict(panel.test[:3], groups=test), expected.predictions)
        for row, label, error in zip(panel.test, test, expected.errors, strict=False):
            close(model.scorer().score(row, group=label).error, error)


def test_new_text_labels_are_one_group_across_pieces(panel, close):
    fit = libmoose.fit(panel.x, panel.y, groups=pd.Series(TOWNS[panel.g]))
    towns = ["Gera", "Hof", "Aach", "Hof", "Hof", "Jena", "Gera"]
    whole = fit.project(panel.test, groups=towns)
    first = fit.project(panel.test[:2], groups=towns[:2])
    merged = first.merge(fit.project(panel.test[2:], groups=towns[2:]))
    close(merged.mse_interval(), whole.mse_interval())
    assert whole.estimator == "adaptive"
    one, many = fit.project(panel.x, groups=["Gera"] * 60), fit.project(panel.x)
    close(one.mse, many.mse)
    assert one.mse_interval()[0] < many.mse_interval()[0] < many.mse_interval()[1]
    assert one.mse_interval()[1] > many.mse_interval()[1]


def test_a_fit_pickles_and_prints_with_its_groups(panel, close):
    fit = libmoose.fit(panel.x, panel.y, panel.w, groups=TOWNS[panel.g])
    copy = pickle.loads(pickle.dumps(fit))
    close(copy.robust_covariance("cr2"), fit.robust_covariance("cr2", groups=panel.g))
    close(copy.predict(panel.x, groups=TOWNS[panel.g]), fit.fitted)
    assert list(copy.model.group_labels) == list(copy.jackknife().group_labels) == list(TOWNS)
    for text in repr(copy), repr(copy.model):
        assert "in 6 groups, with pooled effects" in text and "variance between groups" in text


def test_changing_the_labels_after_a_fit_changes_nothing(panel, close):
    expected = libmoose.fit(panel.x, panel.y, groups=panel.g).project(panel.test).mse
    fit = libmoose.fit(panel.x, panel.y, groups=panel.g)
    panel.g[:30] = 0
    close(fit.project(panel.test).mse, expected)


def test_clustered_and_lagged_covariances_are_those_of_statsmodels(panel, close):
    ols = pytest.importorskip("statsmodels.api").WLS(panel.y, panel.design, panel.w)
    fit = libmoose.fit(panel.x, panel.y, panel.w)
    clustered = ols.fit(cov_type="cluster", cov_kwds={"groups": panel.g}, use_t=True)
    close(fit.robust_covariance("cr1", groups=TOWNS[panel.g]), clustered.cov_params())
    tests = fit.robust_tests("cr1", groups=panel.g, level=0.9)
    close(tests.p_values, clustered.pvalues)
    close(np.c_[tests.lower, tests.upper], clustered.conf_int(0.1), 1e-7)  # SciPy's quantile
    assert "intercept" in repr(tests)
    both = ols.fit(cov_type="cluster", cov_kwds={"groups": np.c_[panel.g, panel.years]})
    close(fit.robust_covariance(groups=panel.g, second_groups=panel.years), both.cov_params())
    lagged = ols.fit(cov_type="HAC", cov_kwds={"maxlags": 3})
    close(fit.robust_covariance("newey_west"), lagged.cov_params())
    close(fit.robust_covariance(lags=0), fit.robust_covariance("hc0"))


def test_the_jackknife_over_groups_matches_refits(panel, close):
    fit = libmoose.fit(panel.x, panel.y)
    jackknife = fit.jackknife(groups=TOWNS[panel.g])
    refits = [libmoose.fit(panel.x, panel.y, panel.g != g).coefficients for g in range(6)]
    close(jackknife.coefficients, refits)
    close(jackknife.leverage, np.bincount(panel.g, fit.leverage))
    close(jackknife.tests().standard_errors, np.std(refits, axis=0) * 5**0.5)
    assert list(jackknife.group_labels) == list(TOWNS) and list(jackknife.tests().df) == [5] * 5
    assert "over 6 groups" in repr(jackknife)


@pytest.mark.parametrize(
    "options, error, message",
    [
        ({"groups": [1, 2]}, ValueError, "2 labels for 3 rows"),
        ({"groups": ["a", None, "b"]}, ValueError, "missing label"),
        ({"groups": ["a", np.nan, "b"]}, ValueError, "missing label"),
        ({"groups": pd.Series([1, None, 2], dtype="Int64")}, ValueError, "missing label"),
        ({"groups": pd.Categorical(["a", None, "b"])}, ValueError, "missing label"),
        ({"groups": np.ones((3, 2))}, ValueError, "one label a row"),
        ({"groups": pd.Series([1, 1, 2], [2, 1, 0])}, ValueError, "indexes differ"),
        ({"groups": [1, 1, 2], "effects": "random"}, ValueError, "'pooled', 'fixed'"),
        ({"groups": [1, 1, 2], "ridge": 1}, libmoose.InputError, "ridge"),
        ({"effects": "fixed"}, TypeError, "needs groups"),
    ],
)
def test_bad_groups_raise_with_their_cause(options, error, message):
    with pytest.raises(error, match=message):
        libmoose.fit(pd.Series([1, 2, 4]), [1, 2, 3], **options)


def test_groups_that_a_model_cannot_use_raise(panel):
    plain = libmoose.fit(pd.DataFrame(panel.x), panel.y)
    fixed = libmoose.fit(panel.x, panel.y, groups=panel.g, effects="fixed")
    with pytest.raises(ValueError, match="without groups"):
        plain.project(panel.x, groups=panel.g)
    with pytest.raises(ValueError, match="without groups"):
        plain.model.scorer().score(panel.x[0], group=1)
    with pytest.raises(ValueError, match="indexes differ"):
        plain.robust_covariance(groups=pd.Series(panel.g).sort_values())
    with pytest.raises(ValueError, match="needs each row's group"):
        fixed.project(panel.x)
    with pytest.raises(TypeError, match="held whole numbers in training"):
        fixed.predict(panel.x, groups=panel.g.astype(str))
