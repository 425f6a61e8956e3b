"""Polars and Arrow give what the same pandas frame gives."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import libmoose

# Skipping the module as a whole would make test_whole_api.py skip too.
try:
    import polars as pl
    import pyarrow as pa
except ImportError:
    pytestmark = pytest.mark.skip(reason="needs Polars and Arrow")

Y, Z = [1.0, 3, 2, 5, 4], [1.0, 0, 0, 1, 0]
DATES = pd.Series(pd.date_range("2024-01-01", periods=5))
READABLE = {
    "integers": pd.Series(range(5)),
    "float32": pd.Series(range(5), dtype="f4"),
    "booleans": pd.Series([True, True, False, False, True]),
    "decimals": pd.Series([Decimal(i) / 4 for i in range(5)]),
    "dates": DATES.dt.date,
    "milliseconds": DATES.astype("M8[ms]"),
    "nanoseconds": DATES.astype("M8[ns]"),
    "zoned": DATES.dt.tz_localize("Asia/Tokyo"),
    "durations": DATES - DATES[0],
}
REFUSED = {
    "text": pd.Series(list("12345")),
    "categories": pd.Series(list("12121"), dtype="category"),
    "time objects": pd.Series([dt.time(hour) for hour in range(5)]),
}


def chunked(frame):
    table = pa.table(frame)
    return pa.concat_tables([table[:2], table[2:]])


@pytest.fixture(
    params=[
        lambda frame: pl.from_pandas(frame),
        lambda frame: pa.table(frame),
        lambda frame: pa.record_batch(frame),
        chunked,
        lambda frame: pa.table(frame).to_pandas(types_mapper=pd.ArrowDtype),
    ]
)
def convert(request):
    return request.param


@pytest.mark.parametrize("kind", READABLE)
def test_columns_give_the_numbers_of_pandas_by_name(kind, convert, close):
    frame = pd.DataFrame({"x": READABLE[kind], "z": Z})
    expected, fit = libmoose.fit(frame, Y), libmoose.fit(convert(frame), Y)
    assert fit.model.names == ("x", "z")
    close(fit.coefficients, expected.coefficients)
    shuffled = frame.assign(note="text").iloc[:, ::-1]
    close(expected.predict(convert(shuffled)), expected.fitted)
    close(fit.predict(shuffled), expected.fitted)
    close(fit.model.scorer().score(convert(shuffled[:1])).prediction, expected.fitted[0])
    close(libmoose.fit(convert(frame)["x"], Y).predict(frame["x"]), libmoose.fit(frame.x, Y).fitted)
    with pytest.raises(ValueError, match=r"lacks the training columns \['z'\]"):
        fit.predict(convert(frame[["x"]]))


@pytest.mark.parametrize("kind", READABLE)
def test_a_null_is_a_missing_value(kind, convert):
    column = READABLE[kind].astype("boolean") if kind == "booleans" else READABLE[kind]
    frame = convert(pd.DataFrame({"z": Z, "x": column.mask(column.index == 3)}))
    with pytest.raises(libmoose.InputError, match=r"x\[3\]\[1\] is NaN|row 3 of column 'x'"):
        libmoose.fit(frame, Y)
    assert libmoose.fit(frame, Y, missing="drop").model.observations == 4


@pytest.mark.parametrize("kind", REFUSED)
def test_what_pandas_refuses_gets_the_same_error(kind, convert):
    frame = pd.DataFrame({"z": Z, "town": REFUSED[kind]})
    for x in (frame, convert(frame)):
        with pytest.raises(TypeError, match=f"^x: column 'town' holds {kind}, not numbers$"):
            libmoose.fit_many(x, Y)
        with pytest.raises(TypeError, match=f"holds {kind}, not numbers"):
            libmoose.fit(Z, x["town"])


@pytest.mark.parametrize("dtype", [object, "category"])
def test_categories_and_text_give_the_design_of_pandas(dtype, convert, close):
    towns = pd.Series(["Ürdingen", None, "b", "Ürdingen", "", "b", None, ""], dtype=dtype)
    frame, y = pd.DataFrame({"town": towns, "z": [*Z, 3, 1, 2]}), [*Y, 7, 1, 2]
    expected = libmoose.fit(frame, y, missing="fill")
    fit = libmoose.fit(convert(frame), y, missing="fill")
    assert fit.model.names == ("town=b", "town=Ürdingen", "town (missing)", "z")
    close(fit.coefficients, expected.coefficients)
    for rows in (slice(None), slice(1, 2), slice(2, 5)):
        close(expected.predict(convert(frame[rows])), expected.fitted[rows])


def test_other_kinds_of_category_match_by_their_text(close):
    fit = libmoose.fit(pl.DataFrame({"x": pl.Series(list("12121"), dtype=pl.Enum(list("321")))}), Y)
    close(fit.coefficients, [7 / 3, 5 / 3])
    first, second = (pa.array(texts).dictionary_encode() for texts in (["2"], ["1"]))
    for x in (
        pl.DataFrame({"x": [2, 1]}),
        pa.table({"x": [2.0, 1.0]}),
        pa.table({"x": pa.array(["2", "1"], pa.large_string())}),
        pa.table({"x": pa.chunked_array([first, second])}),
    ):
        close(fit.predict(x), [4, 7 / 3])
    for x in (pl.DataFrame({"x": [None]}), pa.table({"x": [None]})):
        close(fit.predict(x, missing="fill"), [3.0])


@pytest.mark.parametrize("dtype", [object, "category"])
def test_labels_make_the_same_folds(dtype, convert, close):
    frame = pd.DataFrame({"fold": list("abcab"), "gap": [*"abca", None]}, dtype=dtype)
    expected = libmoose.cross_validate(range(5), Y, folds=frame["fold"]).mse
    close(libmoose.cross_validate(range(5), Y, folds=convert(frame)["fold"]).mse, expected)
    with pytest.raises(ValueError, match="missing label"):
        libmoose.cross_validate(range(5), Y, folds=convert(frame)["gap"])


def test_the_index_that_arrow_keeps_for_pandas_is_no_predictor(close):
    fit = libmoose.fit(pa.table(pd.DataFrame({"x": np.arange(5)}, [7, 1, 9, 2, 3])), Y)
    close(fit.coefficients, [1.4, 0.8])


def test_the_widest_integers_are_numbers(close):
    close(libmoose.fit(pl.DataFrame({"x": range(5)}, {"x": pl.Int128}), Y).rss, 3.6)


@pytest.mark.filterwarnings("ignore:Determining the column names")
def test_other_types_are_refused():
    for x, message in [
        (pl.DataFrame({"x": [{"a": 1, "b": 2}] * 5}), "column 'x' holds"),
        (pl.DataFrame({"x": Z}).lazy(), r"x.collect\(\)"),
        (pa.table({"x": [[1.0]] * 5}), "column 'x' holds"),
        (pa.table(pd.DataFrame({"x": DATES.dt.to_period("D")})), "column 'x' holds"),
    ]:
        with pytest.raises(TypeError, match=message):
            libmoose.fit(x, Y)
