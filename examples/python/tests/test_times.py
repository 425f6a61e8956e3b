"""Dates and durations mean the same in every unit, container and call."""

import datetime as dt
import pickle

import numpy as np
import pandas as pd
import pytest

import libmoose

DAYS, TEST_DAYS, Y = np.arange(5), np.array([8, 10]), np.array([1.0, 3, 2, 5, 4])
START, DAY = np.datetime64("2024-01-01"), np.timedelta64(1, "D")


def dates(days, unit="ns"):
    return (START + days * DAY).astype(f"M8[{unit}]")


def zoned(days, zone):
    return pd.Series(dates(days)).dt.tz_localize("UTC").dt.tz_convert(zone)


FORMS = {
    "dates": [
        *(lambda d, u=unit: dates(d, u) for unit in ("D", "6h", "m", "s", "ms", "us", "ns")),
        lambda d: dates(d).astype(">M8[s]"),
        lambda d: list(dates(d)),
        lambda d: list(dates(d)[:, np.newaxis]),
        lambda d: dates(d, "D").tolist(),
        lambda d: dates(d, "us").astype(object),
        lambda d: pd.DataFrame({"t": dates(d, "us")}),
        lambda d: pd.Series(dates(d)).dt.date,
        lambda d: pd.DatetimeIndex(dates(d)),
    ],
    "zoned": [
        lambda d: zoned(d, "UTC"),
        lambda d: zoned(d, "Asia/Tokyo").to_frame(),
        lambda d: pd.DatetimeIndex(zoned(d, "America/New_York")),
        lambda d: list(zoned(d, "Europe/Paris")),
        lambda d: [time.to_pydatetime() for time in zoned(d, "Asia/Kolkata")],
    ],
    "durations": [
        *(lambda d, u=unit: (d * DAY).astype(f"m8[{u}]") for unit in ("D", "h", "us", "ns")),
        lambda d: pd.Series(d * DAY),
        lambda d: list(pd.Series(d * DAY)),
        lambda d: [dt.timedelta(int(days)) for days in d],
    ],
    "numbers": [lambda d: d],
}


@pytest.mark.parametrize("kind", FORMS)
def test_any_form_of_a_time_stands_in_for_any_other(kind, close):
    for train in FORMS[kind]:
        fit = libmoose.fit(train(DAYS), Y)
        close(fit.coefficients[1], 0.8 if kind == "numbers" else 0.8 / 86400)
        for test in FORMS[kind]:
            close(fit.project(test(TEST_DAYS), estimator="classical").mse, 7.44)


def test_months_and_years_follow_the_calendar(close):
    months = np.datetime64("2024-01") + DAYS
    close(libmoose.fit(months, Y).fitted, libmoose.fit(months.astype("M8[D]"), Y).fitted)
    close(libmoose.fit(DAYS.astype("m8[Y]"), Y).predict(np.array([96], "m8[M]")), [7.8])


def streamed(x):
    first, second = libmoose.Stream(1), libmoose.Stream(1)
    second.feed(x, Y)
    first.merge(pickle.loads(pickle.dumps(second)))
    first.restart_pass()
    return first


CALLS = {
    "predict": lambda x, t: libmoose.fit(x, Y).predict(t),
    "pickle": lambda x, t: pickle.loads(pickle.dumps(libmoose.fit(x, Y).model)).predict(t),
    "hat": lambda x, t: libmoose.fit(x, Y).model.hat(t, x),
    "jackknife+": lambda x, t: libmoose.fit(x, Y).jackknife_plus(t, level=0.5),
    "scorer": lambda x, t: libmoose.fit(x, Y).model.scorer().score(t[:1]),
    "stream": lambda x, t: libmoose.Stream(1).run(lambda: [(x, Y), (t, Y[:2])]).press,
    "stream's fit": lambda x, t: libmoose.Stream(1).run(lambda: [(x, Y)]).predict(t),
    "merged stream": lambda x, t: streamed(x).run(lambda: [(t, Y[:2]), (t, Y[2:4])]).rss,
    "candidates": lambda x, t: libmoose.candidates(x, Y).project(t),
    "validate": lambda x, t: libmoose.candidates(x, Y).validate(t, Y[:2]).mse,
    "spline": lambda x, t: libmoose.spline(x, Y, df=3).predict(t),
    "neighbours": lambda x, t: libmoose.neighbours(x, Y, k=2).project(t).mse,
    "polynomial": lambda x, t: libmoose.polynomial(x, 2).evaluate(t),
}


@pytest.mark.parametrize("call", CALLS)
def test_every_call_converts_times_and_refuses_another_kind(call, close):
    call = CALLS[call]
    close(call(dates(DAYS, "us"), dates(TEST_DAYS)), call(DAYS, TEST_DAYS), rtol=1e-6)
    for train, test in [
        (dates(DAYS), TEST_DAYS),
        (DAYS, dates(TEST_DAYS)),
        (dates(DAYS), TEST_DAYS * DAY),
        (zoned(DAYS, "Asia/Tokyo"), dates(TEST_DAYS)),
    ]:
        with pytest.raises(TypeError, match=r"column 0 holds .*, but held .* in training"):
            call(train, test)


def test_a_scored_row_may_mix_times_and_numbers(close):
    z = [1, 0, 0, 1, 0]
    expected = libmoose.fit(np.c_[DAYS, z], Y).model.scorer().score([8, 1])
    scorer = libmoose.fit(pd.DataFrame({"t": DAYS * DAY, "z": z}), Y).model.scorer()
    frame = pd.DataFrame({"z": [1], "t": [8 * DAY]})
    for row in (frame, frame.iloc[0], {"z": 1, "t": dt.timedelta(8)}, [8 * DAY, 1]):
        close(scorer.score(row), expected)
    with pytest.raises(TypeError, match="column 't' holds numbers, but held durations"):
        scorer.score(np.array([8.0, 1]))


@pytest.mark.parametrize(
    "x",
    [
        np.append(dates(DAYS), np.datetime64("NaT", "ns")),
        np.append(DAYS * DAY, np.timedelta64("NaT", "D")),
        np.ma.masked_array(dates(np.arange(6)), [0, 0, 0, 0, 0, 1]),
        zoned(DAYS, "Asia/Tokyo").reindex(range(6)),
        [*zoned(DAYS, "Asia/Tokyo"), pd.NaT],
        [*dates(DAYS, "D").tolist(), None],
    ],
)
def test_nat_is_a_missing_value(x, close):
    with pytest.raises(libmoose.InputError, match=r"x\[5\]\[0\] is NaN"):
        libmoose.fit(x, [*Y, 0])
    close(libmoose.fit(x, [*Y, 0], [1, 1, 1, 1, 1, 0]).rss, 3.6)


@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
def test_dates_too_close_for_a_double_can_be_predicted_but_not_fitted(unit, close):
    steps = DAYS.astype(f"m8[{unit}]")
    for x in (START + steps, list(pd.Series(START + steps))):
        with pytest.raises(ValueError, match="column 0 are too close"):
            libmoose.fit(x, Y)
        close(libmoose.fit(dates(DAYS), Y).predict(x), np.full(5, 1.4), rtol=1e-6)
    close(libmoose.fit(steps, Y).rss, 3.6)
    assert libmoose.fit(dates(0 * DAYS), Y).model.rank == 1


def test_an_outcome_that_is_a_duration_is_in_seconds(close):
    close(libmoose.fit(DAYS, Y.astype("m8[m]")).coefficients, [84, 48])


@pytest.mark.parametrize(
    "x, message",
    [
        ([DAY, 2], "mixes durations and numbers"),
        (np.array(["1", "2"], object), "holds text"),
        (pd.Categorical([1, 2]), "holds categories"),
        ([dt.time(1), dt.time(2)], "holds time objects"),
    ],
)
def test_what_has_no_one_unit_is_refused(x, message):
    with pytest.raises(TypeError, match=message):
        libmoose.fit(x, [1, 2])
