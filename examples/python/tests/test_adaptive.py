"""The adaptive estimator against docs/methods.md in dense NumPy, and its life in Python."""

import pickle

import numpy as np
import pytest

import libmoose

PRIORS = np.logspace(-6, -1, 21)


def likely_ridge(a, response, df, scepticism):
    def deviance(prior):
        covariance = np.eye(len(a)) + prior * a @ a.T
        fitted_df = len(a) - np.trace(np.linalg.inv(covariance))
        rss = response @ np.linalg.solve(covariance, response)
        return (
            np.linalg.slogdet(covariance)[1] + df * np.log(rss) + scepticism * fitted_df,
            prior,
            rss,
            fitted_df,
        )

    _, prior, rss, fitted_df = min(map(deviance, PRIORS))
    inverse = np.linalg.inv(a.T @ a + np.eye(a.shape[1]) / prior)
    return inverse @ a.T @ response, inverse * rss / df, fitted_df


def reference(x, prediction, residuals, free, linear):
    """The bias, noise, doubt and mean noise of the rows after the training rows."""
    n = len(residuals)
    z = np.c_[x, prediction]
    z = (z - z[:n].mean(0)) / z[:n].std(0)
    x, f = z[:, :-1], z[:, -1:]
    priors = np.r_[np.ones(x.shape[1]), 4]
    rank = x / np.hypot(1, x)
    bends = np.c_[abs(f - [-1, 0, 1]), abs(x) / 2, rank * f / 2, rank * abs(f) / 2]
    taken = np.c_[np.ones(len(z)), z[:, : x.shape[1] * linear]]
    bends -= taken @ np.linalg.lstsq(taken[:n], bends[:n], rcond=None)[0]
    if not linear:
        bends = np.c_[taken, z * priors, bends]
    coefficients, covariance, df = likely_ridge(bends[:n], residuals, free.sum(), 0.5)
    bias = bends @ coefficients
    doubt = 1.5 * (bends @ covariance * bends).sum(1)
    if not linear:
        gap = x @ np.linalg.lstsq(x[:n], f[:n, 0], rcond=None)[0] - f[:, 0]
        beyond = ((x - np.clip(x, x[:n].min(0), x[:n].max(0))) ** 2).sum(1)
        doubt += prediction[:n].var() / 2 * np.minimum(gap**2, 4 * beyond)

    def fitted(a, response):
        a = a - a[:n].mean(0)
        return a @ likely_ridge(a[:n], response - response.mean(), n - 1, 0)[0]

    s = (residuals - bias[:n]) ** 2 / (free * (1 - df / free.sum()))
    curves, log = np.c_[1.3 * np.arcsinh(z) * priors, 1.2 * abs(np.arcsinh(z))], np.zeros(len(z))
    for _ in range(2):
        ratio = np.sqrt(s) / np.exp(log[:n])
        log = fitted(curves, log[:n] + ratio / ratio.mean())
    straight = np.maximum(1 + fitted(z * priors, np.sqrt(s) / np.sqrt(s).mean()), 0.5)
    shape = straight**2 + np.clip(np.exp(log), straight, 2 * straight) ** 2
    return bias[n:], shape[n:] * s.sum() / shape[:n].sum(), doubt[n:], s.mean()


@pytest.fixture
def bent():
    rng = np.random.default_rng(5)
    x, test = rng.normal(size=(120, 3)), rng.normal(1, 1.5, size=(30, 3))
    y = x.sum(1) + x[:, 0] ** 2 + rng.normal(size=120) * np.exp(x[:, 1] / 4)
    return x, y, test


def test_least_squares_follows_the_method(bent):
    x, y, test = bent
    fit = libmoose.fit(x, y)
    found = fit.project(test)
    predictions = np.r_[fit.fitted, found.predictions]
    bias, noise, doubt, mean = reference(
        np.r_[x, test], predictions, fit.residuals, 1 - fit.leverage, True
    )
    assert found.estimator == "adaptive"
    np.testing.assert_allclose(found.bias, bias, atol=1e-4)
    np.testing.assert_allclose(found.noise, noise, rtol=1e-4)
    np.testing.assert_allclose(found.estimation, bias**2 + doubt + mean * found.leverage, rtol=1e-4)
    assert found.parts["bias"] == pytest.approx(np.mean(bias**2), rel=1e-4)
    assert f"{found.mae:.6g}" in repr(found)


def test_a_monitor_follows_the_method_and_saves(bent, tmp_path):
    x, y, test = bent
    predictions = np.tanh(np.r_[x, test]).sum(1)
    monitor = libmoose.monitor(x, y, predictions[:120])
    found = monitor.project(test, predictions[120:])
    bias, noise, doubt, _ = reference(
        np.r_[x, test], predictions, y - predictions[:120], np.ones(120), False
    )
    np.testing.assert_allclose(found.errors, noise + bias**2 + doubt, rtol=1e-4)
    monitor.save(tmp_path / "saved")
    for copy in (libmoose.Monitor.load(tmp_path / "saved"), pickle.loads(pickle.dumps(monitor))):
        assert copy.project(test, predictions[120:]).mse == found.mse
        assert copy.scorer().score(test[0], predictions[120]).error == pytest.approx(
            found.errors[0]
        )
        assert copy.scorer().values(test[0], predictions[120]).bias == pytest.approx(found.bias[0])


@pytest.mark.parametrize("adaptive", [None, True])
def test_a_fit_projects_alike_once_saved_or_once_its_arrays_have_changed(bent, adaptive):
    x, y, test = bent
    expected = libmoose.fit(x, y, ridge=2).project(test).mse
    fit = libmoose.fit(x, y, ridge=2, adaptive=adaptive)
    x[:], y[:] = 0, 0
    assert libmoose.Model.from_bytes(fit.model.to_bytes()).project(test).mse == expected
    assert fit.project(test).mse == expected


def test_a_model_without_the_estimator_uses_the_next_best(bent):
    x, y, test = bent
    fit = libmoose.fit(x, y, adaptive=False)
    assert fit.project(test).estimator == "shrunk"
    assert not fit.project(test).bias.any()
    with pytest.raises(libmoose.StateError, match="adaptive"):
        fit.project(test, estimator="adaptive")
