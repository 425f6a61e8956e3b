import numpy as np
import pandas as pd
import pytest

import libmoose


@pytest.fixture
def outcomes(data):
    return np.c_[data.y, data.y**2, np.sin(data.y)]


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("estimator", ["rohlfs", "classical", "shrunk", "adaptive"])
def test_each_outcome_equals_its_own_fit(data, outcomes, close, order, estimator):
    many = libmoose.fit_many(data.x, np.asarray(outcomes, order=order), data.w, ridge=0.5)
    fits = [libmoose.fit(data.x, y, data.w, ridge=0.5) for y in outcomes.T]
    for name in "coefficients", "standard_errors", "rss", "r2", "press":
        close(getattr(many, name), [getattr(fit, name) for fit in fits])
    close(many.predict(data.test).T, [fit.predict(data.test) for fit in fits])
    expected = [fit.project(data.test, estimator=estimator).mse for fit in fits]
    close(many.project(data.test, estimator=estimator).mse, expected)
    close(many.model(-1).project(data.test, estimator=estimator).mse, expected[-1])
    assert many.project(data.test).estimator == "shrunk"


def test_frames_are_matched_by_name(data, outcomes, close):
    x, test = (pd.DataFrame(rows, columns=list("abcd")) for rows in (data.x, data.test))
    many = libmoose.fit_many(x, pd.DataFrame(outcomes, columns=["p", "q", "r"]))
    close(many.project(test[list("dcba")]).mse, many.project(data.test).mse)
    close(many.fit("q").robust_covariance(), libmoose.fit(x, outcomes[:, 1]).robust_covariance())
    assert many.model("q").names == tuple("abcd") and "\n  q " in repr(many)
    with pytest.raises(KeyError, match="'s'"):
        many.fit("s")
    with pytest.raises(IndexError, match="no outcome 3"):
        many.fit(3)


def test_flags_say_which_outcomes_are_undefined_and_why():
    x = [[0, 0], [0, 0], [0, 0], [1, 2]]
    many = libmoose.fit_many(x, np.c_[[1, 2, 3, 10], [5, 5, 5, 5]])
    assert many.flags["constant_outcome"].tolist() == [False, True]
    assert np.isnan(many.press).all() and many.flags["leverage_one"].all()
    np.testing.assert_allclose(many.partial_loo_mse.mse, [1.5, 0])
    projection = many.project([[0, 0], [1, 0]], estimator="classical")
    assert np.isnan(projection.mse).all() and projection.flags["not_estimable"].all()
    np.testing.assert_allclose(projection.partial_mse.mse, [4 / 3, 0])
    assert "3 rows" in repr(many) and "the 1 predictable" in repr(projection)


def test_outcomes_that_changed_since_the_fit_are_refused(data, outcomes):
    many = libmoose.fit_many(data.x, outcomes)
    outcomes[5, 2] += 1
    with pytest.raises(libmoose.InputError, match="outcome 2"):
        many.project(data.test)
