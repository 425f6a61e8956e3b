"""The shared library, its types and its errors."""

import ctypes
import operator
import os
import sys
from typing import Any

from ._prototypes import ENUMS, FUNCTIONS


class Error(Exception):
    """An error from the library. `status` is its kind, such as "shape" or "mismatch"."""

    status = ""


class InputError(Error, ValueError):
    """Data, a setting or saved bytes that the library refuses."""


class FileError(Error, OSError):
    """A file that could not be read or written."""


class StateError(Error, RuntimeError):
    """A call that the object is not ready for."""

    status = "state"


class Matrix(ctypes.Structure):
    """A moose_matrix. `array` keeps its elements alive; `times` says which columns were times."""

    array: Any
    times: dict[int, str]
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("rows", ctypes.c_size_t),
        ("cols", ctypes.c_size_t),
        ("row_stride", ctypes.c_ssize_t),
        ("col_stride", ctypes.c_ssize_t),
    )


class Vector(ctypes.Structure):
    """A moose_vector. `array` keeps its elements alive."""

    array: Any
    _fields_ = (("data", ctypes.c_void_p), ("size", ctypes.c_size_t), ("stride", ctypes.c_ssize_t))


class Column(ctypes.Structure):
    """A moose_column. `kept` keeps its elements alive."""

    kept: Any
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("kind", ctypes.c_int),
        ("numbers", ctypes.c_void_p),
        ("stride", ctypes.c_ssize_t),
        ("codes", ctypes.c_void_p),
        ("levels", ctypes.POINTER(ctypes.c_char_p)),
        ("level_count", ctypes.c_size_t),
    )


class Table(ctypes.Structure):
    """A moose_table. `kept` keeps its columns alive."""

    kept: list[Column]
    _fields_ = (
        ("columns", ctypes.POINTER(Column)),
        ("cols", ctypes.c_size_t),
        ("first", ctypes.c_size_t),
        ("rows", ctypes.c_size_t),
    )


ProgressCallback = ctypes.CFUNCTYPE(ctypes.c_bool, ctypes.py_object, ctypes.c_double)

_TYPES: dict[str, Any] = {
    "matrix": ctypes.POINTER(Matrix),
    "vector": ctypes.POINTER(Vector),
    "table": ctypes.POINTER(Table),
    "pointer": ctypes.c_void_p,
    "text": ctypes.c_char_p,
    "progress": ProgressCallback,
    "status": ctypes.c_int,
    "enum": ctypes.c_int,
    "size": ctypes.c_size_t,
    "uint32": ctypes.c_uint32,
    "uint64": ctypes.c_uint64,
    "double": ctypes.c_double,
    "bool": ctypes.c_bool,
    "void": None,
}
_STATUSES = {value: name.removeprefix("error_") for name, value in ENUMS["status"].items()}
_EXCEPTIONS: dict[str, type[Error]] = {"file": FileError, "state": StateError}
SIZE_MAX = ctypes.c_size_t(-1).value


def _load() -> ctypes.CDLL:
    """The package's own copy of the library, if it was built with one, or else the system's."""
    names = {"darwin": "libmoose.1.dylib", "win32": "libmoose.dll"}
    name = names.get(sys.platform, "libmoose.so.1")
    # An editable install spreads the package over two folders.
    folders = sys.modules[__name__.rpartition(".")[0]].__path__
    own = next(filter(os.path.exists, (os.path.join(folder, name) for folder in folders)), None)
    try:
        return ctypes.CDLL(own or name, winmode=0)  # which lets Windows search PATH
    except OSError as error:
        advice = (
            "Install what it lacks, or install the package again"
            if own
            else "Install libmoose and run ldconfig, or name its folder in LD_LIBRARY_PATH"
        )
        raise ImportError(f"{error}. {advice}") from None


class _Library:
    """The C functions, each bound on its first use."""

    _shared_object = _load()

    def __getattr__(self, name: str) -> Any:
        if name not in FUNCTIONS:
            raise AttributeError(name)
        kinds = FUNCTIONS[name].split()
        # Getters and setters keep the GIL, since taking it back can cost far more than they do.
        quick = name.startswith(("moose_options", "moose_scorer_score", "moose_scorer_values"))
        slow = kinds[0] == "status" and not quick
        prototype: Any = ctypes.CFUNCTYPE if slow else ctypes.PYFUNCTYPE
        function = prototype(*(_TYPES[kind] for kind in kinds))((name, self._shared_object))
        setattr(self, name, function)
        return function


lib = _Library()


def check(status: int) -> None:
    if status == 0:
        return
    message = lib.moose_last_error() or lib.moose_status_message(status)
    kind = _STATUSES.get(status, "unknown")
    if kind == "memory":
        raise MemoryError(message.decode())
    exception: type[Error] = _EXCEPTIONS.get(kind, InputError)
    error = exception(message.decode(errors="replace"))
    error.status = kind
    raise error


def choice(enum: str, name: str) -> int:
    """The value of a C enum's member, from the lower-case end of its name."""
    members = ENUMS[enum]
    if name not in members:
        raise ValueError(f"{name!r} is not one of {', '.join(map(repr, members))}")
    return members[name]


def whole(name: str, value: int, most: int = SIZE_MAX) -> int:
    """Checks an unsigned argument, which ctypes would silently wrap around."""
    value = operator.index(value)
    if not 0 <= value <= most:
        raise ValueError(f"{name} must be from 0 to {most}, not {value}")
    return value


def explain(bits: int) -> dict[str, str]:
    """The name and the meaning of each flag that is set."""
    return {
        name: lib.moose_flag_message(bit).decode()
        for name, bit in ENUMS["flag"].items()
        if bits & bit
    }


def version() -> str:
    """The version of the shared library in use."""
    return str(lib.moose_version().decode())
