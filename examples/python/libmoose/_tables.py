"""Data frames and arrays as the library's tables. Numbers are not copied where they are float64."""

import contextlib
import ctypes
import datetime as dt
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np

from . import _columns
from ._arrays import Floats, column_names, matrix, name_text, vector
from ._groups import plain_label
from ._native import Column, InputError, Table, Vector
from ._prototypes import ENUMS

KINDS = ENUMS["kind"]
_KIND_OF = {
    _columns.NUMBERS: KINDS["numbers"],
    _columns.DATES: KINDS["dates"],
    _columns.ZONED_DATES: KINDS["zoned_dates"],
    _columns.DURATIONS: KINDS["durations"],
}
_DATED = (KINDS["dates"], KINDS["zoned_dates"])
_LABELLED = (KINDS["categories"], KINDS["groups"])
# Text is numbers with stray words if there are this many numbers to each word, among the first.
_NUMBERS_TO_A_WORD = 10
_TEXTS_TRIED = 1000


def advised(error: InputError) -> InputError:
    """The same error, which names the option if it refuses a missing value."""
    if error.status == "value" and str(error).endswith(("is NaN", "is missing")):
        error.args = (f'{error}; pass missing="fill" or missing="drop"',)
    return error


@contextlib.contextmanager
def reading() -> Iterator[None]:
    """Around a call that reads a table, whose columns are known to be there."""
    try:
        yield
    except InputError as error:
        if error.status == "mismatch":
            raise TypeError(f"x: {error}") from None
        raise advised(error) from None


def number_column(name: bytes, kind: int, view: Vector) -> Column:
    column = Column(name, kind, view.data, view.stride)
    column.kept = view
    return column


def _level_text(value: Any, known: Column | None) -> bytes | None:
    if _columns.is_missing(value):
        return None
    if not isinstance(value, bool | np.bool_):
        return str(plain_label(value)).encode()
    # R and Excel write TRUE, which a data frame reads as a truth value.
    text = str(bool(value)).encode()
    levels = known.levels[: known.level_count] if known and known.level_count <= 2 else []
    return next((level for level in levels if level.lower() == text.lower()), text)


def _is_number(text: Any) -> bool:
    try:
        float(text)
    except (TypeError, ValueError):
        return False
    return True


def _check_stray_words(label: Hashable, values: list[Any]) -> None:
    tried = values[:_TEXTS_TRIED]
    words = [value for value in tried if not _is_number(value) and not _columns.is_missing(value)]
    if words and len(tried) > _NUMBERS_TO_A_WORD * len(words):
        raise TypeError(
            f"x: column {label!r} holds numbers, and also {words[0]!r}; "
            "make it a column of numbers, or of categories"
        )


def _label_column(label: Hashable, data: Any, kind: int, known: Column | None) -> Column:
    places, values = _columns.factorised(data)
    if known is None and kind == KINDS["categories"] and _columns.labels_in(data) == "text":
        _check_stray_words(label, values)
    texts = [name_text(v) if type(v) is str else _level_text(v, known) for v in values]
    codes = np.require(places, np.int32, ["C", "A"])
    if None in texts:
        gaps = np.array([text is None for text in texts])
        codes = np.where(gaps[codes], np.int32(-1), codes)
    levels = (ctypes.c_char_p * len(texts))(*texts)
    column = Column(name_text(label), kind, None, 0, codes.ctypes.data, levels, len(texts))
    column.kept = codes
    return column


def _parsed_dates(label: Hashable, data: Any) -> Any:
    places, texts = _columns.factorised(data)
    try:
        dates = [
            None if _columns.is_missing(t) else dt.datetime.fromisoformat(t.replace("Z", "+00:00"))
            for t in texts
        ]
    except (AttributeError, TypeError, ValueError) as error:
        raise TypeError(f"x: column {label!r} held dates in training. {error}") from None
    return np.array([*dates, None], object)[places]


def predictor(label: Hashable, data: Any, known: Column | None, groups: bool = False) -> Column:
    """A training column, or a later one that is `known` from training."""
    if known and known.kind in _DATED and _columns.labels_in(data):
        data = _parsed_dates(label, data)
    if groups or (known and known.kind in _LABELLED) or _columns.labels_in(data):
        return _label_column(label, data, KINDS["groups" if groups else "categories"], known)
    values, held = _columns.from_column(f"x: column {label!r}", data)
    if known is None and isinstance(held, _columns.Blurred):
        raise ValueError(f"x: the dates in column {label!r} are too close; subtract the first")
    return number_column(name_text(label), _KIND_OF[held], vector("x", values))


def columns_of(x: Any) -> tuple[list[Any], tuple[Hashable, ...] | None, int]:
    """The columns of a data frame or of anything else, their labels if any, and their length."""
    if (labels := column_names(x)) is not None:
        return list(_columns.columns_of(x).values()), labels, len(x)
    if hasattr(x, "toarray") or isinstance(x, np.ma.MaskedArray):
        x = matrix("x", x).array
    if isinstance(x, list | tuple):
        numbers = np.asarray(x)
        plain = numbers.dtype.kind in _columns.NUMERIC_KINDS
        x = numbers if plain else _columns.as_objects(x, numbers.ndim)
    elif not hasattr(x, "dtype") and not hasattr(x, "type"):
        x = np.asarray(x)
    dimensions = getattr(x, "ndim", 1)
    if dimensions not in (1, 2):
        raise ValueError(f"x has {dimensions} dimensions, not 1 or 2")
    return [x] if dimensions == 1 else list(x.T), None, len(x)


def table_of(predictors: list[Column], rows: int, **others: Any) -> Table:
    """The `others` are named by their kinds, and may be None."""
    columns = list(predictors)
    for kind, data in others.items():
        if data is not None:
            what = "y" if kind == "outcome" else kind
            view = vector(what, data)
            if view.size != rows:
                error = InputError(f"{what} has {view.size} rows but x has {rows}")
                error.status = "shape"
                raise error
            name = getattr(data, "name", None)
            columns.append(
                number_column(b"" if name is None else name_text(name), KINDS[kind], view)
            )
    table = Table((Column * len(columns))(*columns), len(columns), 0, rows)
    table.kept = columns
    return table


def numbers_table(x: Floats, names: Sequence[Hashable], weights: Vector | None) -> Table:
    if x.shape[1] != len(names):
        raise ValueError(f"x has {x.shape[1]} columns but the model has {len(names)} predictors")
    columns = [
        number_column(name_text(name), KINDS["numbers"], vector("x", values))
        for name, values in zip(names, x.T, strict=True)
    ]
    return table_of(columns, len(x), weights=weights and weights.array)
