import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import libmoose


def test_a_sliding_window_equals_rolling_regressions(data, close):
    found = libmoose.validate_forward(data.x, data.y, data.w, window=20, horizon=2)
    windows = [slice(i - 21, i - 1) for i in range(21, 60)]
    fits = [sm.WLS(data.y[rows], data.design[rows], data.w[rows]).fit() for rows in windows]
    expected = np.sum([fit.params for fit in fits] * data.design[21:], axis=1)
    close(found.predictions[21:], expected)
    close(found.mse, np.average((data.y[21:] - expected) ** 2, weights=data.w[21:]))
    assert np.isnan(found.predictions[:21]).all()
    assert "39 periods, each 2 ahead of a window of 20" in repr(found)


def test_periods_may_be_dates_but_not_text(data, close):
    months = pd.Series(np.tile(np.arange("2020-01", "2020-07", dtype="M8[M]"), 10))
    found = libmoose.validate_forward(data.x, data.y, periods=months)
    assert list(found.fold_labels) == list(months.to_numpy()[3:6])
    past = (months < months[5]).to_numpy()
    close(found.predictions[5::6], libmoose.fit(data.x[past], data.y[past]).predict(data.x[5::6]))
    with pytest.raises(TypeError, match="text"):
        libmoose.validate_forward(data.x, data.y, periods=months.dt.month_name())
    with pytest.raises(ValueError, match="at least 1"):
        libmoose.validate_forward(data.x, data.y, window=0)


def test_the_estimated_correlation_is_that_of_nlme(close):
    """From gls(y ~ t, correlation = corAR1(form = ~ t)), on all the years and with gaps."""
    flow, t = sm.datasets.nile.load_pandas().data.volume.to_numpy(), np.arange(1, 101)
    gaps = (t % 7 == 3) | ((t >= 50) & (t <= 54))
    whole, gapped = libmoose.ar1(t, flow), libmoose.ar1(t, flow, ~gaps)
    close([whole.correlation, *whole.coefficients], [0.4002739, 1058.776, -2.758136], 1e-5)
    close([gapped.correlation, *gapped.coefficients], [0.4895292, 1060.021, -2.884002], 1e-5)


def test_a_pickled_series_forecasts_and_says_what_predict_means(data, close):
    y = np.cumsum(data.y - data.y.mean())
    fit = pickle.loads(pickle.dumps(libmoose.ar1(data.x[:50], y[:50])))
    plain = fit.predict(data.x[49:])
    ahead, stepwise = fit.forecast(data.x[50:]), fit.forecast(data.x[50:], y[50:])
    close(ahead.predictions, plain[1:] + fit.correlation ** np.arange(1, 11) * fit.residuals[-1])
    close(stepwise.predictions, plain[1:] + fit.correlation * (y[49:] - plain)[:-1])
    assert (np.diff(ahead.noise) > 0).all() and stepwise.mse < ahead.mse
    assert "use x alone" in repr(fit) and "leave-one-out" not in repr(fit)
    assert "next 10 rows" in repr(ahead)
    with pytest.raises(libmoose.StateError, match="AR"):
        libmoose.neighbours(data.x, y, k=3).forecast(data.x)
