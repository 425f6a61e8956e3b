import pickle

import numpy as np
import pytest

import libmoose


@pytest.mark.parametrize("scale", [1, 3e5])
def test_wide_ridge_equals_the_dual_formulas(close, scale):
    rng = np.random.default_rng(0)
    x, test = np.split(scale * rng.normal(size=(24, 30000)), [20])
    y = rng.normal(size=20)
    inverse = np.linalg.inv(x @ x.T + 2 * np.eye(20))
    parts = test @ x.T @ inverse
    fit = libmoose.fit(x, y, ridge=2, intercept=False)
    close(fit.loo_residuals, inverse @ y / inverse.diagonal())
    close(fit.coefficients, x.T @ inverse @ y)
    variance = np.sum((inverse @ y) ** 2) / np.sum(inverse**2)
    close(fit.standard_errors, np.sqrt(variance * np.sum((inverse @ x) ** 2, axis=0)))
    model = pickle.loads(pickle.dumps(fit.model))
    close(model.predict(test), parts @ y)
    errors = model.project(test, estimator="classical").errors
    close(errors, variance * (1 + np.sum(parts**2, axis=1)))
    close(model.project(test).errors, fit.project(test).errors)


def test_forward_selection_finds_two_columns_among_thousands():
    x = np.random.default_rng(1).normal(size=(60, 25000))
    models = libmoose.candidates(x, 3 * x[:, 24000] + 2 * x[:, 7], strategy="forward", max_size=2)
    assert models.columns(2) == [7, 24000]
