"""Lists, arrays and data frames as the library's views. Aligned float64 is never copied."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._native import Matrix, Vector

Floats = NDArray[np.float64]
Indices = NDArray[np.uintp]
Names = tuple[Hashable, ...] | None

_DOUBLE = np.dtype(np.float64)
_NUMERIC_KINDS = "biuf"


class Interval(NamedTuple):
    lower: Floats
    upper: Floats


def _from_pandas(name: str, data: Any) -> Any:
    types = data.dtypes.items() if data.ndim == 2 else [(data.name, data.dtype)]
    nullable = False
    for column, dtype in types:
        if dtype.kind not in _NUMERIC_KINDS:
            raise TypeError(f"{name}: column {column!r} holds {dtype}, not numbers")
        nullable = nullable or not isinstance(dtype, np.dtype)
    return data.to_numpy(_DOUBLE, na_value=np.nan) if nullable else data.to_numpy(_DOUBLE)


def _floats(name: str, data: Any) -> Floats:
    if type(data) is not np.ndarray:
        if hasattr(data, "iloc"):
            data = _from_pandas(name, data)
        elif isinstance(data, np.ma.MaskedArray):
            data = np.where(data.mask, np.nan, data.data)
        elif hasattr(data, "toarray"):
            raise TypeError(f"{name} is sparse; pass {name}.toarray()")
    array = np.asarray(data)
    if array.dtype != _DOUBLE or not array.flags.aligned or math.gcd(*array.strides) % 8:
        if array.dtype.kind not in _NUMERIC_KINDS + "O":
            raise TypeError(f"{name} holds {array.dtype}, not real numbers")
        array = array.astype(_DOUBLE)
    return array


def column_names(x: Any) -> Names:
    """The columns of a data frame, or None for anything else."""
    if not hasattr(x, "columns"):
        return None
    names = tuple(x.columns)
    if len(set(names)) < len(names):
        raise ValueError(f"two columns are named {Counter(names).most_common(1)[0][0]!r}")
    return names


def predictor_names(given: Iterable[Hashable] | None, predictors: int) -> Names:
    names = None if given is None else tuple(given)
    if names is not None and len(names) != predictors:
        raise ValueError(f"{len(names)} names for {predictors} predictors")
    return names


def matrix(name: str, data: Any, names: Names = None) -> Matrix:
    """One-dimensional data is one column. A data frame's columns are picked by `names`."""
    if names is not None and (present := column_names(data)) not in (None, names):
        if missing := set(names).difference(present or ()):
            raise ValueError(
                f"{name} lacks the training columns {sorted(missing, key=names.index)}"
            )
        data = data[list(names)]
    array = _floats(name, data)
    if array.ndim == 1:
        array = array[:, np.newaxis]
    if array.ndim != 2:
        raise ValueError(f"{name} has {array.ndim} dimensions, not 1 or 2")
    view = Matrix(array.ctypes.data, *array.shape, array.strides[0] // 8, array.strides[1] // 8)
    view.array = array
    return view


def vector(name: str, data: ArrayLike) -> Vector:
    array = _floats(name, data)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise ValueError(f"{name} has the shape {array.shape}, but must be one column")
    view = Vector(array.ctypes.data, array.size, array.strides[0] // 8)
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
    x: ArrayLike, y: ArrayLike, weights: ArrayLike | None, names: Names = None
) -> tuple[Matrix, Vector, Vector | None]:
    check_aligned(x, y, weights)
    return matrix("x", x, names), vector("y", y), optional_vector("weights", weights)


def new_rows(x: ArrayLike, weights: ArrayLike | None, names: Names) -> tuple[Matrix, Vector | None]:
    check_aligned(x, weights)
    return matrix("x", x, names), optional_vector("weights", weights)


def _has_missing(labels: Any, array: NDArray[Any]) -> bool:
    if hasattr(labels, "isna"):
        return bool(labels.isna().any())
    if array.dtype.kind == "O":
        return any(label is None or label != label for label in array)
    return array.dtype.kind in "fM" and bool(np.isnan(array).any())


def encode(name: str, labels: ArrayLike) -> tuple[Indices, NDArray[Any] | None]:
    """Labels of any kind as numbers, and the label that each stands for if that is not itself."""
    array = np.asarray(labels)
    if array.ndim != 1:
        raise ValueError(f"{name} has the shape {array.shape}, but needs one label a row")
    if array.dtype.kind in "iu" and array.min(initial=0) >= 0:
        return np.ascontiguousarray(array, np.uintp), None
    if _has_missing(labels, array):
        raise ValueError(f"{name} has a missing label")
    distinct, codes = np.unique(array, return_inverse=True)
    return codes.astype(np.uintp), distinct


def fill(*arrays: Floats) -> tuple[int, ...]:
    """The last arguments of a function that fills arrays: their addresses, and the count."""
    return (*(array.ctypes.data for array in arrays), arrays[0].size)
