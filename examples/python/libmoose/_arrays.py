"""Lists, arrays and data frames as the library's views. Aligned float64 is never copied."""

import ctypes
import math
from collections import Counter
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _columns
from ._columns import NUMBERS, NUMERIC_KINDS
from ._native import Matrix, Vector

Floats = _columns.Floats
Indices = NDArray[np.uintp]
Names = tuple[Hashable, ...] | None
# None where the training columns are not known, as for a loaded model.
Times = _columns.Times | None

_DOUBLE = np.dtype(np.float64)


class Interval(NamedTuple):
    lower: Floats
    upper: Floats


def _floats(name: str, data: Any) -> tuple[Floats, _columns.Times]:
    times: _columns.Times
    if type(data) is np.ndarray:
        array, times = data, {}
    elif isinstance(data, (list, tuple)):
        array, times = _columns.from_sequence(name, data)
    else:
        array, times = _columns.from_container(name, data)
    if array.dtype != _DOUBLE or not array.flags.aligned or math.gcd(*array.strides) % 8:
        if array.dtype.kind in "OMm":
            return _columns.from_array(name, array)
        if array.dtype.kind not in NUMERIC_KINDS:
            raise TypeError(f"{name} holds {array.dtype}, not real numbers")
        array = array.astype(_DOUBLE)
    return array, times


def _address(array: Floats) -> int:
    # Where it applies, the buffer protocol is the quicker way, by a tenth of a small call.
    if array.flags.carray and array.size:
        return ctypes.addressof(ctypes.c_char.from_buffer(array))  # type: ignore[arg-type]
    return array.ctypes.data


def _check_times(
    name: str, array: Floats, found: _columns.Times, trained: _columns.Times, names: Names
) -> None:
    """Seconds cannot stand in for numbers of an unknown unit, nor one kind of time for another."""
    for j in sorted(found.keys() | trained.keys()):
        now, before = found.get(j, NUMBERS), trained.get(j, NUMBERS)
        if now != before and not np.isnan(array[:, j : j + 1]).all():
            label = names[j] if names and j < len(names) else j
            raise TypeError(f"{name}: column {label!r} holds {now}, but held {before} in training")


def _check_distinct(found: _columns.Times, x: Any) -> None:
    for j, kind in found.items():
        if isinstance(kind, _columns.Blurred):
            label = names[j] if (names := column_names(x)) else j
            raise ValueError(f"x: the dates in column {label!r} are too close; subtract the first")


def column_names(x: Any) -> Names:
    """The columns of a data frame, or None for anything else."""
    if not hasattr(x, "columns"):
        return None
    names = _columns.labels_of(x)
    if len(set(names)) < len(names):
        raise ValueError(f"two columns are named {Counter(names).most_common(1)[0][0]!r}")
    return names


def name_text(label: Hashable) -> bytes:
    """A label as the library keeps it."""
    return str(label).encode(errors="backslashreplace").replace(b"\0", b"\\0")


def saved_names(address: int | None) -> Names:
    """From the library's array of them, which ends in NULL."""
    if not address:
        return None
    texts = ctypes.cast(address, ctypes.POINTER(ctypes.c_char_p))
    names: list[str] = []
    while (text := texts[len(names)]) is not None:
        names.append(text.decode(errors="replace"))
    return tuple(names)


def predictor_names(given: Iterable[Hashable] | None, predictors: int, saved: int | None) -> Names:
    names = saved_names(saved) if given is None else tuple(given)
    if names is not None and len(names) != predictors:
        raise ValueError(f"{len(names)} names for {predictors} predictors")
    return names


def matrix(name: str, data: Any, names: Names = None, times: Times = None) -> Matrix:
    """One-dimensional data is one column. A data frame's columns are picked by `names`, and
    those in `times`, and no others, must hold times."""
    if names is not None and (present := column_names(data)) not in (None, names):
        # Saved names are text, whatever the labels were.
        labels: dict[Hashable, Hashable] = {name_text(c).decode(): c for c in present or ()}
        labels.update((label, label) for label in present or ())
        if missing := [label for label in names if label not in labels]:
            raise ValueError(f"{name} lacks the training columns {missing}")
        data = _columns.select(data, [labels[label] for label in names])
    array, found = _floats(name, data)
    if array.ndim == 1:
        array = array[:, np.newaxis]
    if array.ndim != 2:
        raise ValueError(f"{name} has {array.ndim} dimensions, not 1 or 2")
    if times is not None and found != times:
        _check_times(name, array, found, times, names or column_names(data))
    down, across = array.strides
    view = Matrix(_address(array), *array.shape, down // 8, across // 8)
    view.array, view.times = array, found
    return view


def vector(name: str, data: ArrayLike) -> Vector:
    return _vector(name, _floats(name, data)[0])


def column(name: str, data: ArrayLike, times: Times = None) -> tuple[Vector, Times]:
    """As vector(), for a predictor. Without `times`, it is the training column."""
    array, found = _floats(name, data)
    view = _vector(name, array)
    if times is None:
        _check_distinct(found, data)
    elif found != times:
        _check_times(name, view.array[:, np.newaxis], found, times, column_names(data))
    return view, found


def one_row(row: Any, names: Names, times: Times) -> Vector:
    """A row's values, each of which may be of another kind. With `names`, keys are matched."""
    if type(row) is not np.ndarray and type(row) is not list:
        if hasattr(type(row), "columns"):
            array = matrix("row", row, names, times).array
            if len(array) != 1:
                raise ValueError(f"row is a data frame of {len(array)} rows")
            return _vector("row", array[0])
        if names is not None and hasattr(row, "keys"):
            row = [row[name] for name in names]
    if not times:
        array = np.asarray(row) if type(row) is list else row
        if getattr(getattr(array, "dtype", None), "kind", "O") in NUMERIC_KINDS:
            return _vector("row", _floats("row", array)[0])
    array, found = _floats("row", row[np.newaxis] if isinstance(row, np.ndarray) else [row])
    if times is not None and found != times and array.ndim == 2:
        _check_times("row", array, found, times, names)
    return _vector("row", array[0])


def _vector(name: str, array: Floats) -> Vector:
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise ValueError(f"{name} has the shape {array.shape}, but must be one column")
    view = Vector(_address(array), array.size, array.strides[0] // 8)
    view.array = array
    return view


def optional_vector(name: str, data: ArrayLike | None) -> Vector | None:
    return None if data is None else vector(name, data)


def check_aligned(*data: Any, index: Any = None) -> Any:
    """Rows are paired by position, which is wrong if pandas labels them differently.
    Returns their index, if any has one, for checking later inputs."""
    for item in data:
        if not hasattr(item, "iloc"):
            continue
        if index is None:
            index = item.index
        elif len(item.index) == len(index) and not item.index.equals(index):
            raise ValueError("the inputs' indexes differ; align them, or pass arrays")
    return index


def sample(
    x: ArrayLike, y: ArrayLike, weights: ArrayLike | None
) -> tuple[Matrix, Vector, Vector | None]:
    """A whole training sample."""
    check_aligned(x, y, weights)
    view = matrix("x", x)
    if view.times:
        _check_distinct(view.times, x)
    return view, vector("y", y), optional_vector("weights", weights)


def further_sample(
    x: ArrayLike, y: ArrayLike, weights: ArrayLike | None, names: Names, times: Times
) -> tuple[Matrix, Vector, Vector | None]:
    check_aligned(x, y, weights)
    return matrix("x", x, names, times), vector("y", y), optional_vector("weights", weights)


def new_rows(
    x: ArrayLike, weights: ArrayLike | None, names: Names, times: Times
) -> tuple[Matrix, Vector | None]:
    check_aligned(x, weights)
    return matrix("x", x, names, times), optional_vector("weights", weights)


def has_missing(labels: Any, array: NDArray[Any]) -> bool:
    if hasattr(labels, "isna"):
        return bool(labels.isna().any())
    if isinstance(nulls := getattr(labels, "null_count", None), int) and nulls:
        return True
    if array.dtype.kind == "O":
        return any(label is None or label != label for label in array)
    return array.dtype.kind in "fMm" and bool(np.isnan(array).any())


def encode(name: str, labels: ArrayLike) -> tuple[Indices, NDArray[Any] | None]:
    """Labels of any kind as numbers, and the label that each stands for if that is not itself."""
    array = np.asarray(labels)
    if array.ndim != 1:
        raise ValueError(f"{name} has the shape {array.shape}, but needs one label a row")
    if array.dtype.kind in "iu" and array.min(initial=0) >= 0:
        return np.ascontiguousarray(array, np.uintp), None
    if has_missing(labels, array):
        raise ValueError(f"{name} has a missing label")
    distinct, codes = np.unique(array, return_inverse=True)
    return codes.astype(np.uintp), distinct


def fill(*arrays: NDArray[Any]) -> tuple[int, ...]:
    """The last arguments of a function that fills arrays: their addresses, and the count."""
    return (*map(_address, arrays), arrays[0].size)
