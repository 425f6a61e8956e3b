"""Labels of any kind as the library's numbers, in a way that training and test rows share.

Whole numbers from 0 stand for themselves. Any other label is known by its text, which a model
saves. Equal numbers, and equal times, have one text whatever their type."""

import datetime as dt
import hashlib
import numbers
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arrays import Indices, has_missing, name_text
from ._native import SIZE_MAX

# A model's labels, by their text; or None if they are numbers.
Levels = dict[Hashable, int] | None


class Labels(NamedTuple):
    codes: Indices
    names: tuple[str, ...] | None = None
    """The text that each code stands for, unless it is the label itself."""

    @property
    def address(self) -> int:
        return self.codes.ctypes.data


class _Fraction(str):
    """The text of a number that is not whole."""


def plain_label(label: Any) -> int | str:
    if isinstance(label, str):
        return name_text(label).decode()
    if isinstance(label, bytes):
        return plain_label(label.decode(errors="backslashreplace"))
    if isinstance(label, dt.datetime) and label.utcoffset() is not None:
        return f"{plain_label(label.astimezone(dt.timezone.utc).replace(tzinfo=None))}Z"
    if isinstance(label, dt.date | np.datetime64):
        time = label.to_datetime64() if hasattr(label, "to_datetime64") else np.datetime64(label)
        return str(np.datetime_as_string(time, unit="auto"))
    if isinstance(label, dt.timedelta | np.timedelta64):
        return f"{np.timedelta64(label) / np.timedelta64(1, 's')} s"
    if isinstance(label, numbers.Integral | np.bool_):
        return int(label)
    if isinstance(label, float | np.floating):
        return int(label) if float(label).is_integer() else _Fraction(label)
    return name_text(label).decode()


def _factorised(name: str, labels: Any) -> tuple[NDArray[Any], list[Any] | None]:
    """Each row's place among the distinct labels; or, without those, the labels as numbers."""
    array: NDArray[Any]
    if hasattr(labels, "factorize") and getattr(labels.dtype, "kind", "O") not in "iuf":
        array, distinct = labels.factorize()
        if array.min(initial=0) < 0:
            raise ValueError(f"{name} has a missing label")
        return array, list(distinct)
    # NumPy would turn a list's numbers into text, if any of it were text.
    array = np.asarray(labels)
    if array.dtype.kind in "USf" and isinstance(labels, list | tuple):
        array = np.array(labels, object)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise ValueError(f"{name} has the shape {array.shape}, but needs one label a row")
    if has_missing(labels, array) or (isinstance(labels, np.ma.MaskedArray) and labels.mask.any()):
        raise ValueError(f"{name} has a missing label")
    if array.dtype.kind in "biuf" and array.min(initial=0) >= 0:
        small = array.max(initial=0).item() <= SIZE_MAX
        if small and (array.dtype.kind != "f" or (array == np.floor(array)).all()):
            return array, None
    if array.dtype.kind not in "OUST":
        distinct, places = np.unique(array, return_inverse=True)
        return places, list(distinct)
    rows = array.tolist()
    found = {label: place for place, label in enumerate(dict.fromkeys(rows))}
    return np.fromiter(map(found.__getitem__, rows), np.intp, len(rows)), list(found)


def _is_number(label: int | str) -> bool:
    return isinstance(label, int) and 0 <= label <= SIZE_MAX


def _recoded(places: NDArray[Any], codes: Iterable[Any] | None) -> Indices:
    if codes is not None:
        places = np.fromiter(codes, np.uintp)[places]
    elif places.dtype == np.intp:
        places = places.view(np.uintp)
    return np.require(places, np.uintp, ["C", "A"])


def _checked(name: str, labels: Any, rows: int) -> tuple[NDArray[Any], list[int | str] | None]:
    places, distinct = _factorised(name, labels)
    if len(places) != rows:
        raise ValueError(f"{name} has {len(places)} labels for {rows} rows")
    return places, None if distinct is None else [plain_label(label) for label in distinct]


def training_labels(name: str, labels: ArrayLike, rows: int) -> Labels:
    places, distinct = _checked(name, labels, rows)
    if distinct is None or all(map(_is_number, distinct)):
        return Labels(_recoded(places, distinct))
    ordered = sorted(distinct, key=lambda label: (isinstance(label, str), label))
    names = tuple(dict.fromkeys(map(str, ordered)))
    codes = {text: code for code, text in enumerate(names)}
    return Labels(_recoded(places, (codes[str(label)] for label in distinct)), names)


def _unseen(label: int | str) -> int:
    """Far above any model's codes, and the same in every piece of a test sample."""
    digest = hashlib.blake2b(str(label).encode(), digest_size=8).digest()
    return (int.from_bytes(digest, "little") | ~(SIZE_MAX >> 1)) & SIZE_MAX


def new_labels(labels: ArrayLike, rows: int, levels: Levels) -> Labels:
    """Test rows' labels, as a model with those levels knows them."""
    places, distinct = _checked("groups", labels, rows)
    if levels is None and distinct is None:
        return Labels(_recoded(places, None))
    if distinct is None:
        values, places = np.unique(places, return_inverse=True)
        distinct = [int(value) for value in values]
    if levels is not None:
        codes = (levels[str(v)] if str(v) in levels else _unseen(v) for v in distinct)
        return Labels(_recoded(places, codes))
    if text := [v for v in distinct if isinstance(v, str) and not isinstance(v, _Fraction)]:
        raise TypeError(f"groups holds {text[0]!r}, but held whole numbers in training")
    return Labels(_recoded(places, (v if _is_number(v) else _unseen(v) for v in distinct)))


def new_label(label: Hashable, levels: Levels) -> int:
    if levels is None:
        if type(label) is int and _is_number(label):
            return label
    elif type(label) is str and label in levels:
        return levels[label]
    labels = np.empty(1, object)
    labels[0] = label
    return int(new_labels(labels, 1, levels).codes[0])
