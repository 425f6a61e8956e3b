import pickle

import numpy as np
import pandas as pd
import pytest

import libmoose


@pytest.fixture
def frame():
    rng = np.random.default_rng(3)
    x = pd.DataFrame(rng.normal(size=(60, 3)), columns=["größe", 7, ""])
    return x, x.to_numpy() @ [1, -2, 3] + rng.normal(size=60), rng.uniform(1, 2, 60)


def shuffled(x):
    return x.iloc[:, ::-1].assign(extra=1.0)


def test_a_loaded_model_matches_a_frame_by_its_saved_names(frame):
    x, y, _ = frame
    fit = libmoose.fit(x, y)
    loaded = libmoose.Model.from_bytes(fit.model.to_bytes())
    assert loaded.names == ("größe", "7", "")
    np.testing.assert_array_equal(loaded.predict(shuffled(x)), fit.predict(x))
    with pytest.raises(ValueError, match="lacks the training columns"):
        loaded.predict(x.iloc[:, 1:])


def test_a_stream_saves_the_names_of_its_first_frame(frame):
    x, y, _ = frame
    stream = libmoose.Stream(3)
    stream.feed(x, y)
    stream = libmoose.Stream.from_bytes(stream.to_bytes())
    stream.end_pass()
    fit = stream.run(lambda: [(shuffled(x), y)])
    np.testing.assert_allclose(fit.coefficients, libmoose.fit(x, y).coefficients, rtol=1e-12)
    assert pickle.loads(pickle.dumps(fit)).press == fit.press


def test_a_pickled_fit_does_all_that_the_fit_does(frame):
    fit = libmoose.fit(*frame)
    copy = pickle.loads(pickle.dumps(fit))
    assert repr(copy) == repr(fit)
    np.testing.assert_array_equal(copy.robust_covariance(), fit.robust_covariance())
    np.testing.assert_array_equal(copy.influence("dffits"), fit.influence("dffits"))
    assert copy.project(shuffled(frame[0])).mse == fit.project(frame[0]).mse


@pytest.mark.parametrize(
    "make",
    [
        lambda x, y, w: libmoose.spline(x[["größe"]], y, w),
        lambda x, y, w: libmoose.neighbours(x, y, w, k=4),
        lambda x, y, w: libmoose.ar1(x, y, w, correlation=0.4),
    ],
)
def test_a_smoother_saves_and_pickles(frame, make, tmp_path):
    smoother = make(*frame)
    smoother.save(tmp_path / "saved")
    for copy in (libmoose.Smoother.load(tmp_path / "saved"), pickle.loads(pickle.dumps(smoother))):
        assert copy.r2 == smoother.r2
        assert copy.project(shuffled(frame[0])).mse == smoother.project(frame[0]).mse


def test_a_path_and_a_candidate_each_yield_a_fit(frame):
    x, y, w = frame
    path = libmoose.ridge_path(x, y, w, standardise=True)
    expected = libmoose.fit(x, y, w, ridge=path.choose(), standardise=True)
    assert path.fit().project(x).mse == expected.project(x).mse
    fit = libmoose.candidates(x, y, w, strategy=[[7]]).fit(0)
    np.testing.assert_allclose(fit.predict(shuffled(x)), libmoose.fit(x[[7]], y, w).fitted)
    assert libmoose.Model.from_bytes(fit.model.to_bytes()).names == ("größe", "7", "")
