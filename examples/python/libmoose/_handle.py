"""Ownership of the library's handles, and properties that read them."""

import ctypes
import os
from collections.abc import Callable
from typing import Any, ClassVar, Generic, NamedTuple, NoReturn, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._arrays import Floats, fill
from ._native import check, explain, lib

T = TypeVar("T")
H = TypeVar("H", bound="Handle")
Path = str | os.PathLike[str]


class Handle:
    """Frees its pointer when collected, unless that is borrowed from `_owner`."""

    _prefix: ClassVar[str]
    _free: Any = None

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        raise TypeError(f"{type(self).__name__} cannot be called. {self.__doc__}")

    @classmethod
    def _new(cls: type[H], borrowed: int | None = None, owner: "Handle | None" = None) -> H:
        handle = cls.__new__(cls)
        handle._hold(borrowed, owner)
        return handle

    def _hold(self, borrowed: int | None = None, owner: "Handle | None" = None) -> None:
        self._pointer = ctypes.c_void_p(borrowed)
        self._owner = owner
        if owner is None:
            self._free = getattr(lib, self._prefix + "free")

    def __del__(self) -> None:
        if self._free is not None:
            self._free(self._pointer)

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError(
            f"a {type(self).__name__} cannot be pickled; a Fit, a Model, a Smoother or a Stream can"
        )

    @property
    def _as_parameter_(self) -> Any:
        """Lets a handle be an argument, which keeps it alive."""
        return self._pointer

    def _function(self, name: str) -> Any:
        return getattr(lib, self._prefix + name)

    def _out(self) -> Any:
        return ctypes.byref(self._pointer)

    def _borrow(self, address: int | None, *shape: int, dtype: DTypeLike = "f8") -> NDArray[Any]:
        """A read-only array over the handle's memory, which keeps the handle alive."""
        if not address:
            return np.empty(0, dtype)
        return np.asarray(_Memory(self, address, shape, np.dtype(dtype).str))

    def _covariance(self, size: int) -> Floats:
        covariance = np.empty((size, size))
        check(self._function("covariance")(self._pointer, *fill(covariance)))
        return covariance

    def _save(self, stand_in: Any = None) -> bytes:
        pointer = stand_in or self._pointer
        size = ctypes.c_size_t()
        check(self._function("save")(pointer, None, 0, ctypes.byref(size)))
        buffer = ctypes.create_string_buffer(size.value)
        check(self._function("save")(pointer, buffer, size, ctypes.byref(size)))
        return buffer.raw

    def _load(self, saved: bytes) -> None:
        saved = memoryview(saved).tobytes()
        check(self._function("load")(saved, len(saved), self._out()))


class _Memory:
    def __init__(self, owner: Handle, address: int, shape: tuple[int, ...], dtype: str) -> None:
        self.owner = owner
        self.__array_interface__ = {
            "data": (address, True),
            "shape": shape,
            "typestr": dtype,
            "version": 3,
        }


def c_path(path: Path) -> bytes:
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise ValueError("a path cannot hold a NUL byte")
    return encoded


class Getter(Generic[T]):
    """A read-only property, from the C getter of the same name."""

    def __init__(self, doc: str, convert: Callable[[Any, Any], Any] | None = None) -> None:
        self.__doc__ = doc
        self._convert = convert

    def __set_name__(self, owner: type[Handle], name: str) -> None:
        self._name = owner._prefix + name

    def __get__(self, handle: Handle | None, owner: type[Handle]) -> T:
        if handle is None:
            return self  # type: ignore[return-value]
        value: T = getattr(lib, self._name)(handle._pointer)
        if self._convert is not None:
            value = self._convert(handle, value)
        return value

    def __set__(self, handle: Handle, value: NoReturn) -> None:
        raise AttributeError("results are read-only")


class Partial(NamedTuple):
    """An MSE over the rows that can be predicted, and their number."""

    mse: float
    rows: int


class PartialGetter(Getter[Partial]):
    def __get__(self, handle: Handle | None, owner: type[Handle]) -> Partial:
        if handle is None:
            return self  # type: ignore[return-value]
        rows = ctypes.c_size_t()
        return Partial(getattr(lib, self._name)(handle._pointer, ctypes.byref(rows)), rows.value)


def number(doc: str) -> Getter[float]:
    return Getter(doc)


def count(doc: str) -> Getter[int]:
    return Getter(doc)


def array(doc: str, *shape: str) -> Getter[Floats]:
    """`shape` names the properties that give the array's dimensions."""
    return Getter(doc, lambda self, at: self._borrow(at, *(getattr(self, n) for n in shape)))


def marks(doc: str, size: str) -> Getter[NDArray[np.bool_]]:
    return Getter(doc, lambda self, at: self._borrow(at, getattr(self, size), dtype=bool))


def flags() -> Getter[dict[str, str]]:
    return Getter("The names and meanings of the flags that explain any NaN.", _explain)


def _explain(_: Handle, bits: int) -> dict[str, str]:
    return explain(bits)
