from types import SimpleNamespace

import numpy as np
import pytest


@pytest.fixture
def data():
    """Weighted rows, their design matrix, and test rows."""
    rng = np.random.default_rng(1)
    x, test = rng.normal(size=(60, 4)), rng.normal(size=(7, 4))
    w = rng.uniform(0.5, 2, 60)
    y = 1 + x @ [2, 0, -1, 0] + rng.normal(size=60) / np.sqrt(w)
    return SimpleNamespace(x=x, y=y, w=w, test=test, design=np.c_[np.ones(60), x])


@pytest.fixture
def close():
    def check(actual, expected, rtol=1e-9):
        assert np.shape(actual) == np.shape(expected)
        np.testing.assert_allclose(actual, expected, rtol=rtol, atol=1e-11, equal_nan=False)

    return check
