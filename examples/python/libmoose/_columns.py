"""Columns that are not plain arrays of numbers: times, Python objects, pandas, Polars and Arrow.

Every time becomes seconds, so that its unit never matters. No data frame library is imported."""

import datetime as dt
import sys
from collections.abc import Hashable, Iterable
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
# What each column of times holds, by position. Columns of numbers are left out.
Times = dict[int, str]

NUMERIC_KINDS = "biuf"
NUMBERS, DURATIONS = "numbers", "durations"
DATES, ZONED_DATES = "dates without a time zone", "dates with a time zone"

_DOUBLE = np.dtype(np.float64)
_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.timezone.utc)
_PLAIN_NUMBERS = set(map(np.dtype, "?bhilqBHILQefd"))
_POLARS_NUMBERS = {"Float64", "Float32", "Int64", "Int32", "Int16", "Int8", "UInt32", "UInt8"}
_TEXT_TYPES = {"str", "string", "large_string", "string_view"}
# A duration in years or months has their mean Gregorian length.
_SECONDS = {"Y": 31556952, "M": 2629746, "W": 604800, "D": 86400, "h": 3600, "m": 60, "s": 1}
_PER_SECOND = {"ms": 10**3, "us": 10**6, "ns": 10**9, "ps": 10**12, "fs": 10**15, "as": 10**18}
# Dates that span this many steps of a double, a quarter of a second today, keep six digits.
_LEAST_STEPS = 1e6


class Blurred(str):
    """A kind of dates, so close together that seconds since 1970 lose their differences."""


class LabelsError(TypeError):
    """Text or categories, where only numbers will do."""


def _is(data: Any, module: str, *classes: str) -> bool:
    library = sys.modules.get(module)
    return library is not None and isinstance(data, tuple(getattr(library, c) for c in classes))


def _is_arrow_table(data: Any) -> bool:
    return hasattr(type(data), "column_names") and _is(data, "pyarrow", "Table", "RecordBatch")


def labels_of(frame: Any) -> tuple[Hashable, ...]:
    if not _is_arrow_table(frame):
        return tuple(frame.columns)
    # A table made from pandas carries the index as further columns.
    index = (frame.schema.pandas_metadata or {}).get("index_columns", ())
    return tuple(name for name in frame.column_names if name not in index)


def select(frame: Any, names: Iterable[Hashable]) -> Any:
    if _is_arrow_table(frame):
        return frame.select(list(names))
    return frame[list(names)]


def _refuse(where: str, contents: Any) -> NoReturn:
    labels = isinstance(contents, str) and contents in ("text", "categories")
    raise (LabelsError if labels else TypeError)(f"{where} holds {contents}, not numbers")


def columns_of(frame: Any) -> dict[Hashable, Any]:
    if hasattr(frame, "iloc"):
        return dict(frame.items())
    return {label: frame[label] for label in labels_of(frame)}


def _unwrapped(column: Any) -> tuple[Any, Any]:
    """A column and its type, which are Arrow's own if pandas only holds them."""
    if hasattr(getattr(column, "dtype", None), "pyarrow_dtype"):
        column = getattr(column, "array", column).__arrow_array__()
    return column, column.dtype if hasattr(column, "dtype") else column.type


def labels_in(column: Any) -> str | None:
    """Whether a column holds "categories" or "text"; or None."""
    column, dtype = _unwrapped(column)
    if type(dtype).__name__ in ("CategoricalDtype", "Categorical", "Enum", "DictionaryType"):
        return "categories"
    if not isinstance(dtype, np.dtype):
        return "text" if str(dtype).lower() in _TEXT_TYPES else None
    if dtype.kind == "O":
        return "text" if any(isinstance(value, str | bytes) for value in column) else None
    return "text" if dtype.kind in "UST" else None


def factorised(column: Any) -> tuple[NDArray[Any], list[Any]]:
    """Each row's place among some values, or -1 if it is missing."""
    column, dtype = _unwrapped(column)
    if hasattr(column, "cat") and hasattr(column, "iloc"):
        return column.array.codes, column.array.categories.tolist()
    if hasattr(column, "factorize"):
        places, values = column.factorize()
        return places, values.tolist()
    if _is(column, "polars", "Series") and labels_in(column):
        texts = column.cast(str)
        values = texts.drop_nulls().unique()
        places = texts.cast(sys.modules["polars"].Enum(values)).to_physical()
        return places.cast(int).fill_null(-1).to_numpy(), values.to_list()
    if _is(column, "pyarrow", "Array", "ChunkedArray") and str(dtype) != "null":
        coded = column if hasattr(dtype, "index_type") else column.dictionary_encode()
        coded = coded.combine_chunks() if hasattr(coded, "chunks") else coded
        return np.asarray(coded.indices.cast("int32").fill_null(-1)), coded.dictionary.to_pylist()
    rows = column.to_pylist() if hasattr(column, "to_pylist") else list(column)
    found = {value: place for place, value in enumerate(dict.fromkeys(rows))}
    return np.fromiter(map(found.__getitem__, rows), np.intp, len(rows)), list(found)


def is_missing(value: Any) -> bool:
    return value is None or type(value).__name__ in ("NAType", "NaTType") or bool(value != value)


def _seconds(where: str, times: NDArray[Any]) -> Floats:
    missing = np.isnat(times)
    if times.dtype.kind == "M" and np.datetime_data(times.dtype)[0] in ("Y", "M"):
        times = times.astype("M8[D]")
    unit, count = np.datetime_data(times.dtype)
    if unit == "generic" and not missing.all():
        _refuse(where, "durations without a unit")
    # The fraction is rounded apart, so that one time is the same double in every unit.
    per_second = _PER_SECOND.get(unit, 1)
    whole, ticks = np.divmod(times.astype(np.int64), per_second)
    seconds = (whole + ticks / per_second) * (count * _SECONDS.get(unit, 1))
    return np.where(missing, np.nan, seconds)


def _cell(where: str, value: Any) -> tuple[float, str | None]:
    """One object as a number, and what it is: None if it is missing."""
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return np.nan, None
    if isinstance(value, np.datetime64 | np.timedelta64):
        number = float(_seconds(where, np.asarray(value)))
        kind = DATES if isinstance(value, np.datetime64) else DURATIONS
    elif isinstance(value, dt.date | dt.timedelta):
        kind = DURATIONS
        if isinstance(value, dt.date):
            if not isinstance(value, dt.datetime):
                value = dt.datetime.combine(value, dt.time())
            kind = DATES if value.utcoffset() is None else ZONED_DATES
            value = value - (_EPOCH.replace(tzinfo=None) if kind == DATES else _EPOCH)
        ticks = value.microseconds * 1000 + getattr(value, "nanoseconds", 0)
        number = value.days * _SECONDS["D"] + value.seconds + ticks / _PER_SECOND["ns"]
    elif isinstance(value, str | bytes):
        _refuse(where, "text")
    elif isinstance(value, complex | np.ndarray) or not hasattr(value, "__float__"):
        _refuse(where, f"{type(value).__name__} objects")
    else:
        number, kind = float(value), NUMBERS
    return number, None if number != number else kind


def _from_objects(where: str, objects: NDArray[Any]) -> tuple[Floats, str]:
    if set(map(type, objects)) <= {float, int, bool, type(None)}:
        return objects.astype(_DOUBLE), NUMBERS
    cells = [_cell(where, value) for value in objects]
    kinds = sorted({kind for _, kind in cells if kind is not None}) or [NUMBERS]
    if len(kinds) > 1:
        raise TypeError(f"{where} mixes {' and '.join(kinds)}")
    return np.array([number for number, _ in cells], _DOUBLE), kinds[0]


def from_column(where: str, column: Any) -> tuple[NDArray[Any], str]:
    """One column of any library as real numbers, and what it held."""
    column, dtype = _unwrapped(column)
    if type(dtype).__name__.endswith("Int128"):
        column = column.cast(float)  # NumPy has no such type, and Polars would panic
    zone = getattr(dtype, "tz", None) or getattr(dtype, "time_zone", None)
    # NumPy would be given the values of categories, and the codes of an Arrow extension.
    if labels := labels_in(column):
        _refuse(where, labels)
    if hasattr(dtype, "storage_type"):
        _refuse(where, dtype)
    if hasattr(dtype, "na_value") and dtype.kind in NUMERIC_KINDS:
        return column.to_numpy(_DOUBLE, na_value=np.nan), NUMBERS
    values = np.asarray(column, getattr(dtype, "base", None) if zone else None)
    kind = values.dtype.kind
    if values.ndim != 1 or kind not in NUMERIC_KINDS + "OMm":
        _refuse(where, dtype)
    if kind in NUMERIC_KINDS:
        return values, NUMBERS
    if kind == "m":
        return _seconds(where, values), DURATIONS
    if kind == "O":
        numbers, held = _from_objects(where, values)
    else:
        numbers, held = _seconds(where, values), ZONED_DATES if zone else DATES
    if held in (DATES, ZONED_DATES) and (known := ~np.isnan(numbers)).any():
        seconds = numbers[known]
        close = np.ptp(seconds) < _LEAST_STEPS * np.spacing(abs(seconds[0]))
        if close and (values[known] != values[known][0]).any():
            held = Blurred(held)
    return numbers, held


def _from_columns(
    name: str, columns: Iterable[tuple[Hashable, Any]], shape: tuple[int, ...]
) -> tuple[Floats, Times]:
    columns = list(columns)
    # A table with categories is read another way, so nothing is converted until that is known.
    for label, column in columns:
        if labels := labels_in(column):
            _refuse(f"{name}: column {label!r}", labels)
    array, times = np.empty(shape, order="F"), {}
    for j, (label, column) in enumerate(columns):
        array[:, j], kind = from_column(f"{name}: column {label!r}", column)
        if kind != NUMBERS:
            times[j] = kind
    return array, times


def _from_series(name: str, series: Any) -> tuple[NDArray[Any], Times]:
    values, kind = from_column(f"{name}: column {getattr(series, 'name', None) or 0!r}", series)
    return values, {} if kind == NUMBERS else {0: kind}


def from_array(name: str, array: NDArray[Any]) -> tuple[NDArray[Any], Times]:
    """For an array of times or of objects."""
    if array.ndim == 1:
        return _from_series(name, array)
    if array.ndim != 2:
        raise ValueError(f"{name} has {array.ndim} dimensions, not 1 or 2")
    return _from_columns(name, enumerate(array.T), array.shape)


def as_objects(rows: Any, dimensions: int) -> NDArray[Any]:
    # To find one type for all, NumPy turns integers into durations, and nanoseconds into integers.
    return np.array([list(row) for row in rows] if dimensions == 2 else rows, object)


def from_sequence(name: str, rows: Any) -> tuple[NDArray[Any], Times]:
    array = np.asarray(rows)
    if array.dtype.kind not in "OMm":
        return array, {}
    return from_array(name, as_objects(rows, array.ndim))


def from_container(name: str, data: Any) -> tuple[NDArray[Any], Times]:
    """Anything but a plain array or sequence. What it does not know, it leaves to NumPy."""
    if hasattr(data, "iloc"):
        types = set(data.dtypes.values) if data.ndim == 2 else {data.dtype}
        if types <= _PLAIN_NUMBERS:
            return data.to_numpy(_DOUBLE), {}
        if all(dtype.kind in NUMERIC_KINDS for dtype in types):
            return data.to_numpy(_DOUBLE, na_value=np.nan), {}
        if data.ndim == 1:
            return _from_series(name, data)
        return _from_columns(name, data.items(), data.shape)
    if isinstance(data, np.ma.MaskedArray):
        if data.dtype.kind not in "OMm":
            return np.where(data.mask, np.nan, data.data), {}
        missing = np.array(None if data.dtype.kind == "O" else "NaT", data.dtype)
        return from_array(name, np.where(data.mask, missing, data.data))
    if hasattr(data, "toarray"):
        raise TypeError(f"{name} is sparse; pass {name}.toarray()")
    if _is(data, "polars", "DataFrame"):
        if all(type(dtype).__name__ in _POLARS_NUMBERS for dtype in data.dtypes):
            return data.to_numpy(), {}
        return _from_columns(name, ((column.name, column) for column in data), data.shape)
    if _is_arrow_table(data):
        labels = labels_of(data)
        columns = ((label, data.column(label)) for label in labels)
        return _from_columns(name, columns, (data.num_rows, len(labels)))
    if (
        _is(data, "polars", "Series")
        or _is(data, "pyarrow", "Array", "ChunkedArray")
        or _is(data, "pandas", "CategoricalIndex", "DatetimeIndex", "Categorical")
    ):
        return _from_series(name, data)
    if _is(data, "polars", "LazyFrame"):
        raise TypeError(f"{name} is lazy; pass {name}.collect()")
    return np.asarray(data), {}
