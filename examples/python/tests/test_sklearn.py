"""The estimators for scikit-learn, against its own and against the rest of the package."""

import gc
import pickle
import subprocess
import sys
import weakref

import numpy as np
import pandas as pd
import pytest

import libmoose

pytest.importorskip("sklearn")

from scipy import sparse
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_predict
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    check_estimator,
)

from libmoose import _sklearn_fitting
from libmoose.sklearn import Monitored, Regressor, Selector, project


def shortest(x, y, w, ridge=0, intercept=True):
    """The intercept and the slopes, by the pseudoinverse."""
    means, level = (intercept * np.average(a, axis=0, weights=w) for a in (x, y))
    rows = np.r_[np.sqrt(w)[:, None] * (x - means), ridge**0.5 * np.eye(x.shape[1])]
    outcomes = np.r_[np.sqrt(w) * (y - level), np.zeros(x.shape[1])]
    slopes = np.linalg.lstsq(rows, outcomes, rcond=1e-11)[0]
    return np.r_[level - means @ slopes, slopes]


def coefficients(model):
    return np.r_[model.intercept_, model.coef_]


@pytest.fixture
def towns():
    rng = np.random.default_rng(2)
    x = pd.DataFrame({"size": rng.normal(size=300), "town": rng.choice(list("abcdef"), 300)})
    return x, x["size"] + 3 * (x["town"] == "b") + rng.normal(size=300)


def coder(sparsely=False):
    return make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["town"]),
        remainder="passthrough",
        sparse_threshold=float(sparsely),
    )


def test_the_package_imports_no_optional_dependency():
    code = "import libmoose, sys; print(*{'sklearn', 'scipy', 'matplotlib'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "\n"


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "estimator",
    [
        Regressor(),
        Regressor(ridge=2),
        Regressor(fit_intercept=False),
        Regressor(missing="fill"),
        Selector(),
        Monitored(Ridge(), cv=3),
    ],
    ids=repr,
)
def test_estimators_pass_the_checks_of_scikit_learn(estimator):
    check_estimator(estimator)
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("ridge", [0, 3])
@pytest.mark.parametrize("shape", ["tall", "dependent", "wide"])
def test_coefficients_are_the_shortest_that_fit(data, close, shape, ridge, intercept):
    x = {
        "tall": data.x,
        "dependent": np.c_[data.x, 2 * data.x[:, 0] - data.x[:, 1], np.ones(60), np.zeros(60)],
        "wide": np.random.default_rng(3).normal(size=(60, 90)),
    }[shape]
    model = Regressor(ridge, fit_intercept=intercept).fit(x, data.y, data.w)
    expected = shortest(x, data.y, data.w, ridge, intercept)
    close(coefficients(model), expected)
    close(model.predict(x[:5] + 1), expected[0] + (x[:5] + 1) @ expected[1:])


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("ridge", [0, 3])
@pytest.mark.parametrize("route", ["dense", "iterated", "streamed"])
def test_sparse_dummies_give_the_dense_results(close, monkeypatch, route, ridge, intercept):
    rng = np.random.default_rng(4)
    x = OneHotEncoder().fit_transform(rng.integers(30, size=(900, 2)))
    y, w = x @ rng.normal(size=60) + rng.normal(size=900), rng.integers(4, size=900)
    if route != "dense":
        monkeypatch.setattr(_sklearn_fitting, "_CHUNK", 1000)
    if route == "iterated":
        monkeypatch.setattr(_sklearn_fitting, "Stream", None)
    if route == "streamed":
        monkeypatch.setattr(_sklearn_fitting, "lsqr", lambda *_: [np.zeros(60)])
    model = Regressor(ridge, fit_intercept=intercept).fit(x, y, w)
    close(coefficients(model), shortest(x.toarray(), y, w, ridge, intercept))
    monkeypatch.setattr(_sklearn_fitting, "Stream", libmoose.Stream)
    whole = libmoose.fit(x.toarray(), y, w, ridge=ridge, intercept=intercept)
    close(model.project(x[:9]).errors, whole.project(x[:9].toarray()).errors, 1e-7)


@pytest.mark.parametrize("ridge", [0, 3, "press"])
@pytest.mark.parametrize("waits", [True, False])
def test_projections_and_intervals_are_those_of_the_fit(data, close, monkeypatch, ridge, waits):
    if not waits:
        monkeypatch.setattr(_sklearn_fitting, "_MOST_COPIED", 0)
    model = Regressor(ridge, standardise=True).fit(data.x, data.y, data.w)
    path = libmoose.ridge_path(data.x, data.y, data.w, standardise=True)
    assert model.ridge_ == (path.choose() if ridge == "press" else ridge)
    fit = libmoose.fit(data.x, data.y, data.w, ridge=model.ridge_, standardise=True)
    close(model.predict(data.test), fit.predict(data.test))
    close(model.project(data.test, data.w[:7]).mse, fit.project(data.test, data.w[:7]).mse)
    close(model.predict_interval(data.test, level=0.8), fit.project(data.test).intervals(level=0.8))
    assert model.project(data.test.tolist(), estimator="rohlfs").estimator == "rohlfs"


def test_later_changes_to_the_data_or_the_parameters_do_not_reach_a_projection(data):
    expected = libmoose.fit(data.x, data.y, data.w).project(data.test).mse
    model = Regressor().fit(data.x, data.y, data.w).set_params(ridge=99, fit_intercept=False)
    data.x[:], data.y[:], data.w[:] = 0, 0, 1
    assert model.project(data.test).mse == expected


def test_a_refit_forgets_the_earlier_one(data, close):
    model = Regressor().fit(pd.DataFrame(data.x, columns=list("abcd")), data.y)
    assert model.model_.names == tuple("abcd")
    model.fit(data.x[:, :2], data.y)
    assert not hasattr(model, "feature_names_in_")
    close(model.model_.coefficients, coefficients(model))


def test_neither_a_pickle_nor_the_estimator_keeps_the_training_array(close):
    x = np.random.default_rng(5).normal(size=(20_000, 3))
    model = Regressor().fit(x, x[:, 0] ** 2)
    test, alive = x[:5].copy(), weakref.ref(x)
    del x
    gc.collect()
    saved = pickle.dumps(model)
    assert alive() is None and len(saved) < 10_000
    close(pickle.loads(saved).project(test).errors, model.project(test).errors)


def test_a_wide_pickle_grows_with_the_data_and_not_the_square_of_the_columns(close):
    x = np.random.default_rng(6).normal(size=(20, 300))
    model = Regressor(1).fit(x, x[:, 0])
    saved = pickle.dumps(model)
    assert len(saved) < 2 * x.nbytes
    close(pickle.loads(saved).project(x + 1).predictions, model.predict(x + 1))


@pytest.mark.parametrize("sparsely", [True, False])
def test_a_new_level_is_predicted_but_has_no_projected_error(towns, close, sparsely):
    x, y = towns
    model = make_pipeline(coder(sparsely), Regressor()).fit(x, y)
    test = pd.DataFrame({"size": [0.0, 1.0, 2.0], "town": ["a", "new", "b"]})
    expected = shortest(coder().fit_transform(x), y, np.ones(300))
    close(model.predict(test), expected[0] + coder().fit(x).transform(test) @ expected[1:])
    projected = project(model, test)
    assert np.isnan(projected.errors).tolist() == [False, True, False]
    assert projected.partial.observations == 2


def test_project_reaches_the_end_of_nested_pipelines_and_searches(data, close):
    inner = Pipeline([("nothing", "passthrough"), ("model", Regressor())])
    steps = Pipeline([("scale", StandardScaler()), ("inner", inner)])
    search = GridSearchCV(steps, {"inner__model__ridge": [1, 1e4]}, cv=3).fit(data.x, data.y)
    assert search.best_params_ == {"inner__model__ridge": 1}
    fit = libmoose.fit(data.x, data.y, ridge=1, standardise=True)
    projected = project(pickle.loads(pickle.dumps(search)), data.test, estimator="shrunk")
    close(projected.errors, fit.project(data.test, estimator="shrunk").errors)
    with pytest.raises(NotFittedError):
        project(clone(search), data.test)


def test_project_refuses_a_model_whose_errors_it_would_misstate(data):
    for model in (
        LinearRegression(),
        TransformedTargetRegressor(Regressor(), transformer=StandardScaler()),
    ):
        with pytest.raises(TypeError, match="wrap the model in Monitored"):
            project(model.fit(data.x, data.y), data.test)


def test_a_frame_with_dates_goes_to_the_library_as_it_is(data, close):
    x = pd.DataFrame({"a": data.x[:, 0], "day": pd.date_range("2020-01-01", periods=60)})
    model = pickle.loads(pickle.dumps(Regressor().fit(x, data.y)))
    fit = libmoose.fit(x, data.y)
    assert list(model.feature_names_in_) == ["a", "day"]
    close(model.predict(x), fit.fitted)
    close(model.project(x).mse, fit.project(x).mse)


@pytest.mark.parametrize("ridge", [0, 2])
def test_text_and_gaps_need_no_encoder_and_a_new_level_has_an_error(towns, close, ridge):
    x, y = towns
    x.loc[::7, "size"] = np.nan
    search = GridSearchCV(Regressor(missing="fill"), {"ridge": [ridge]}, cv=2).fit(x, y)
    model = pickle.loads(pickle.dumps(search.best_estimator_))
    fit = libmoose.fit(x, y, missing="fill", ridge=ridge)
    test = pd.DataFrame({"town": ["a", "new", "b"], "size": [0, 1, np.nan]})
    close(coefficients(model), fit.coefficients)
    close(model.predict(test), fit.predict(test))
    close(project(search, test).errors, fit.project(test).errors)
    with pytest.raises(ValueError, match='missing="fill"'):
        Regressor().fit(x, y)


@pytest.mark.parametrize("kind", ["objects", "text"])
def test_a_wide_frame_has_finite_predictions_too(close, kind):
    rng = np.random.default_rng(9)
    x = pd.DataFrame(rng.normal(size=(20, 30)), columns=[f"c{j}" for j in range(30)])
    x["c0"] = x["c0"].astype(object) if kind == "objects" else list("ab") * 10
    predictions = Regressor().fit(x[:10], x["c1"][:10] ** 2).predict(x)
    close(predictions[:10], x["c1"][:10] ** 2)
    assert np.isfinite(predictions).all()


def test_gaps_in_an_array_are_filled_with_the_mean(data, close):
    data.x[::5, 0] = np.nan
    gaps = np.isnan(data.x[:, 0])
    filled = np.c_[np.nan_to_num(data.x, nan=np.nanmean(data.x[:, 0])), gaps]
    expected = LinearRegression().fit(filled, data.y).predict(filled)
    close(Regressor(missing="fill").fit(data.x, data.y).predict(data.x), expected)


def test_the_selector_keeps_or_drops_a_category_whole(towns):
    x, y = towns
    x.insert(0, "idle", np.array(list("xyz"))[np.arange(300) % 3])
    steps = make_pipeline(Selector().set_output(transform="pandas"), Regressor()).fit(x, y)
    assert list(steps[0].get_feature_names_out()) == ["size", "town"]
    assert project(steps, x).mse == libmoose.fit(x[["size", "town"]], y).project(x).mse


def test_a_monitor_takes_the_gaps_that_its_estimator_takes(data):
    model = Monitored(DummyRegressor().fit(data.x, data.y)).fit(data.x, data.y)
    data.test[0, 0] = np.nan
    assert np.isfinite(model.project(data.test).errors).all()


@pytest.mark.parametrize(
    ("options", "weights", "message"),
    [
        ({"ridge": -1}, None, "negative|at least 0|-1"),
        ({"ridge": "best"}, None, "'gcv', 'press'"),
        ({}, [1, 2], "60 rows"),
        ({}, -1, "weights"),
    ],
)
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix])
def test_bad_settings_are_named(data, monkeypatch, container, options, weights, message):
    monkeypatch.setattr(_sklearn_fitting, "_CHUNK", 100)
    with pytest.raises(ValueError, match=message):
        Regressor(**options).fit(container(data.x), data.y, weights)


def test_a_vast_sparse_matrix_is_not_made_dense():
    with pytest.raises(ValueError, match="sparse"):
        Selector().fit(sparse.csr_matrix((10**6, 10**4)), np.zeros(10**6))
    with pytest.raises(ValueError, match="limit is 20000"):
        Selector().fit(sparse.csr_matrix((1000, 10**5)), np.zeros(1000))


@pytest.mark.parametrize("criterion", [None, "aic", "cp", "adjusted_r2", "press"])
def test_the_selector_keeps_the_best_of_all_subsets(data, criterion):
    variance = libmoose.fit(data.x, data.y, data.w).model.variance

    def score(mask):
        fit = libmoose.fit(data.x[:, mask], data.y, data.w)
        special = {"cp": fit.cp(variance), "adjusted_r2": -fit.adjusted_r2}
        return special.get(criterion) or getattr(fit, criterion or "bic")

    best = min(([bool(i >> j & 1) for j in range(4)] for i in range(1, 16)), key=score)
    assert Selector(criterion).fit(data.x, data.y, data.w).get_support().tolist() == best


def test_the_selector_takes_names_blocks_and_forced_columns(data):
    x = pd.DataFrame(data.x, columns=list("abcd"))

    def kept(**options):
        return "".join(Selector(**options).fit(x, data.y).get_feature_names_out())

    assert kept() == kept(strategy="best_model") == kept(strategy="backward") == "ac"
    assert kept(forced=["d"]) == kept(forced=[3]) == kept(blocks=[0, 1, 2, 2]) == "acd"
    assert kept(max_size=1) == "a"
    with pytest.raises(ValueError, match="no column 'e'"):
        kept(forced="e")


@pytest.mark.parametrize("strategy", [None, "best_model"])
def test_the_selector_keeps_one_column_of_noise_and_no_more_than_an_exact_fit(data, strategy):
    noise = np.random.default_rng(7).normal(size=60)
    assert Selector(strategy=strategy).fit(data.x, noise).get_support().sum() == 1
    exact = Selector(strategy=strategy).fit(data.x, data.x[:, 1] + 1e-4 * data.x[:, 3])
    assert exact.get_support(indices=True).tolist() == [1, 3]


def test_the_selector_passes_over_lucky_columns_of_wide_data():
    rng = np.random.default_rng(8)
    x = rng.normal(size=(60, 500))
    y = x[:, [7, 70, 400]] @ [3, -2, 2] + rng.normal(size=60)
    assert Selector().fit(x, y).get_support(indices=True).tolist() == [7, 70, 400]


def test_a_fitted_pipeline_is_monitored_on_what_its_last_step_sees(towns, close):
    x, y = towns
    trees = make_pipeline(coder(True), DecisionTreeRegressor(max_depth=3)).fit(x[:100], y[:100])
    before = trees.predict(x)
    model = pickle.loads(pickle.dumps(Monitored(trees).fit(x[100:250], y[100:250])))
    coded = trees[0].transform(x).toarray()
    monitor = libmoose.monitor(coded[100:250], y[100:250], before[100:250])
    expected = monitor.project(coded[250:], before[250:])
    close(model.predict(x), before)
    close(project(model, x[250:]).errors, expected.errors)
    close(model.predict_interval(x[250:], level=0.5), expected.intervals(level=0.5))
    with pytest.raises(NotFittedError, match="give cv"):
        clone(model).fit(x, y)


def test_with_folds_a_monitor_learns_from_out_of_fold_errors(data, close):
    trees, groups = DecisionTreeRegressor(random_state=0), np.arange(60) % 6
    model = Monitored(trees, cv=GroupKFold(3)).fit(data.x, data.y, groups=groups)
    unseen = cross_val_predict(trees, data.x, data.y, groups=groups, cv=GroupKFold(3))
    close(model.predict(data.x), data.y)
    close(model.project(data.test).parts["training"], np.mean((data.y - unseen) ** 2))
