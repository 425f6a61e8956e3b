from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import libmoose


def test_scores_match_their_definitions(close):
    y, p = np.array([1.0, 3, 2, 5, 4]), np.array([2.0, 2, 2, 2, 9])
    scores = libmoose.scores(y, p)
    close([scores.sse, scores.sst, scores.mae, scores.r2], [36, 10, 2, -2.6])
    close(scores.adjusted_r2(2), 1 - (36 / 3) / (10 / 4))
    close(libmoose.scores(y, p, baseline=0).sst, 55)
    assert "RMSE" in repr(scores)


def test_splits_are_seeded_and_keep_groups_together():
    assert libmoose.split_folds(5, 2, kind="interleaved").tolist() == [0, 1, 0, 1, 0]
    first, again, other = (libmoose.split_parts(100, [0.7, 0.3], seed=s) for s in (1, 1, 2))
    assert first.sum() == 30 and (first == again).all() and (first != other).any()
    labels = libmoose.split_folds(6, 3, groups=list("abcabc"))
    assert (labels[:3] == labels[3:]).all() and len(set(labels)) == 3
    with pytest.raises(ValueError, match="2 labels for 6 rows"):
        libmoose.split_folds(6, 2, groups=[0, 1])


def test_cross_validation_equals_refitting(data, close):
    towns = np.array(["Ayr", "Ely", "Rye"] * 20)
    result = libmoose.cross_validate(data.x, data.y, folds=towns)
    held = towns == "Ely"
    expected = libmoose.fit(data.x[~held], data.y[~held]).predict(data.x[held])
    close(result.predictions[held], expected)
    close(result.fold_mse[1], np.mean((data.y[held] - expected) ** 2))
    close(result.standard_error, result.fold_mse.std(ddof=1) / np.sqrt(3))
    close([result.mse, result.r2], [np.mean(result.residuals**2), 1 - result.mse / data.y.var()])
    assert result.fold_labels.tolist() == ["Ayr", "Ely", "Rye"]
    assert result.fold_weights.tolist() == [20] * 3 and result.inestimable_rows == 0
    assert "in 10 folds" in repr(libmoose.cross_validate(data.x, data.y))


def test_best_subsets_equal_enumeration(data, close):
    found = libmoose.candidates(data.x, data.y, limit=10)
    for size in range(5):
        best = min(
            combinations(range(4), size), key=lambda c: libmoose.fit(data.x[:, c], data.y).rss
        )
        assert found.columns(size) == list(best) and found.rank(size) == size + 1
    assert found.columns(found.select("bic")) == [0, 2] and found.select("r2") == 4
    assert found.columns(found.select(*found.cross_validate(5))) == [0, 2]
    close(found.variance, libmoose.fit(data.x, data.y).model.variance)
    with pytest.raises(IndexError):
        found.columns(5)


def test_a_listed_candidate_equals_its_own_fit(data, close):
    frame = pd.DataFrame(data.x, columns=list("abcd"))
    found = libmoose.candidates(frame, data.y, data.w, strategy=[["a"], ["d", "b"]], variance=2)
    x, test = data.x[:, [1, 3]], data.test[:, [1, 3]]
    fit = libmoose.fit(x, data.y, data.w)
    projection = fit.project(test, estimator="rohlfs")
    assert found.columns(1) == ["b", "d"] and found.flags(1) == {} and "b d" in repr(found)
    close(found.coefficients(1)[[0, 2, 4]], fit.coefficients)
    close([found.values("cp")[1], found.press()[1]], [fit.cp(2), fit.press])
    close(found.project(data.test, estimator="rohlfs")[1], projection.mse)
    close(found.test_rows(data.test, estimator="rohlfs").errors[1], projection.errors)
    close(found.training_rows().residuals[1], fit.residuals)
    close(found.validate(data.test, np.zeros(7)).mse[1], np.mean(projection.predictions**2))


def test_a_candidate_projected_on_the_training_rows_is_judged_as_by_cp(data, close):
    found = libmoose.candidates(data.x, data.y, strategy=[[0], [0, 1, 2, 3]])
    projected = found.project(data.x, estimator="classical")
    close(projected, found.values("cp_prediction_error") / 60)
    close(found.test_rows(data.x, estimator="classical").errors.mean(1), projected)


def test_candidates_name_the_rows_that_all_can_predict(data):
    x, test = (
        np.c_[data.x, np.arange(60) < 2, np.arange(60) == 5],
        np.c_[data.test, np.zeros((7, 2))],
    )
    x[:, 0], test[1:, 0] = 0, 0
    found = libmoose.candidates(x, data.y, strategy="nested")
    assert np.flatnonzero(~found.compared_rows()).tolist() == [5]
    assert np.flatnonzero(~found.compared_rows(folds=np.arange(60) // 6)).tolist() == [0, 1, 5]
    assert np.flatnonzero(~found.compared_rows(test, [1, 1, 0, 1, 1, 1, 1])).tolist() == [0, 2]
    assert np.isfinite([found.press(), found.cross_validate().mse, found.project(test)]).all()
    with pytest.raises(ValueError, match="3 labels for 60 rows"):
        found.compared_rows(folds=[0, 1, 2])
    with pytest.raises(TypeError, match="without x"):
        found.compared_rows(test, folds=3)
    with pytest.raises(TypeError, match="not given"):
        found.compared_rows(weights=data.w)


def test_columns_can_be_forced_and_capped(data):
    found = libmoose.candidates(data.x, data.y, strategy="forward", forced=[3], max_size=2)
    assert [found.columns(i) for i in range(len(found))] == [[3], [0, 3]]


def test_a_polynomial_converts_to_plain_powers(close):
    x = np.arange(8.0)
    basis = libmoose.polynomial(x, 2)
    fit = libmoose.fit(basis.evaluate(x), 3 - 2 * x + x**2)
    close(basis.convert(fit.coefficients), [3, -2, 1])
    assert basis.rank == 3 and "degree 2" in repr(basis)


@pytest.mark.parametrize("criterion", ["bic", "aic", "cp"])
def test_the_best_model_is_the_winner_among_all_subsets(data, close, criterion):
    subsets = [c for size in range(5) for c in combinations(range(4), size)]
    every = libmoose.candidates(data.x, data.y, data.w, strategy=subsets)
    best = libmoose.candidates(data.x, data.y, data.w, strategy="best_model", criterion=criterion)
    assert len(best) == 1 and best.columns(0) == every.columns(every.select(criterion))
    close(best.values(criterion)[0], every.values(criterion).min())
    with pytest.raises(libmoose.StateError, match="best model"):
        libmoose.candidates(data.x, data.y, criterion=criterion)


@pytest.mark.parametrize(
    "strategy", ["nested", "forward", "backward", "best_subsets", "best_model"]
)
def test_a_categorys_dummies_go_in_together(data, strategy):
    towns = pd.get_dummies(pd.Series(["Ayr", "Ely", "Rye"] * 20), dtype=float)
    frame = pd.concat([pd.DataFrame(data.x, columns=list("abcd")), towns], axis=1)
    blocks = [*"abcd", "town", "town", "town"]
    found = libmoose.candidates(frame, data.y + 9 * towns.Ely, strategy=strategy, blocks=blocks)
    shares = [len(set(found.columns(i)) & set(towns)) for i in range(len(found))]
    assert set(shares) <= {0, 3} and shares[-1] == 3
    with pytest.raises(ValueError, match="2 labels for 7 columns"):
        libmoose.candidates(frame, data.y, strategy=strategy, blocks=[0, 1])
