"""Keyword options, and calls that report progress and stop on Ctrl-C."""

import ctypes
import functools
from collections.abc import Callable, Generator, Mapping
from threading import current_thread, main_thread
from types import FunctionType, GeneratorType
from typing import Any, TypedDict

from numpy.typing import ArrayLike

from ._arrays import Names, matrix, name_text
from ._native import ProgressCallback, check, choice, lib, whole

Progress = Callable[[float], object]


class Control(TypedDict, total=False):
    """Options of every long call. `progress` is given the fraction done; to cancel, it raises."""

    threads: int
    progress: Progress | None


class Reading(Control, total=False):
    """`missing` is "error", "fill" or "drop"; by default it is as in training."""

    missing: str


class Design(Control, total=False):
    intercept: bool


class Learning(Control, total=False):
    """`adaptive` is True to learn that estimator at once, and False never to."""

    adaptive: bool | None


class LearnedDesign(Learning, total=False):
    intercept: bool


class PenaltyShape(Design, total=False):
    standardise: bool
    penalty_matrix: ArrayLike | None


class Regression(PenaltyShape, total=False):
    ridge: float


class LearnedRegression(Regression, total=False):
    adaptive: bool | None


_SETTERS: dict[str, Callable[[Any], Any]] = {
    "threads": lambda threads: whole("threads", threads),
    "intercept": bool,
    "standardise": bool,
    "adaptive": lambda adaptive: adaptive is None or bool(adaptive),
    "penalty_matrix": lambda data: None if data is None else matrix("penalty_matrix", data),
    "ridge": float,
    "missing": lambda rule: choice("missing", rule),
}

# Python raises KeyboardInterrupt on entering a function, before any `try`, and ctypes would
# swallow it. A generator resumes inside its `try`, so the callback is `send`, on a generator.
_SEND = ProgressCallback(GeneratorType.send)

# Each report takes the GIL, which a busy thread keeps for 5 ms at a time.
_SECONDS_BETWEEN_SIGNAL_CHECKS = 0.05


def _watch(progress: Progress | None, caught: list[BaseException]) -> Generator[bool, float, None]:
    try:
        while True:
            fraction = yield True
            if progress is not None:
                progress(fraction)
    except GeneratorExit:
        raise
    except BaseException as error:  # noqa: BLE001 (raised again once the library has returned)
        caught.append(error)
    while True:
        yield False


@functools.cache
def _learning() -> ctypes.c_void_p:
    """The commonest options, made once, since making them takes a tenth of a small call."""
    handle = ctypes.c_void_p()
    check(lib.moose_options_new(ctypes.byref(handle)))
    check(lib.moose_options_set_adaptive(handle, True))
    return handle


def _only_learns(function: Any, options: Mapping[str, Any], allowed: Any) -> bool:
    """A function written in Python may add to its options, so it needs its own."""
    return (
        len(options) == 1
        and options.get("adaptive") is True
        and "adaptive" in allowed.__optional_keys__
        and type(function) is not FunctionType
    )


def run(
    function: Any,
    inputs: tuple[Any, ...],
    options: Mapping[str, Any],
    outputs: tuple[Any, ...],
    allowed: Any = Control,
    brief: bool = False,
    names: Names = None,
) -> None:
    """Calls function(*inputs, options, *outputs). A `brief` call is not watched for Ctrl-C."""
    if brief and names is None and (not options or _only_learns(function, options, allowed)):
        if status := function(*inputs, _learning() if options else None, *outputs):
            check(status)
        return
    handle = ctypes.c_void_p()
    caught: list[BaseException] = []
    check(lib.moose_options_new(ctypes.byref(handle)))
    try:
        for name, value in options.items():
            if name not in allowed.__optional_keys__:
                known = ", ".join(sorted(allowed.__optional_keys__))
                raise TypeError(f"unexpected keyword {name!r}; the options here are {known}")
            if name != "progress":
                check(getattr(lib, "moose_options_set_" + name)(handle, _SETTERS[name](value)))
        if names is not None:
            texts = (ctypes.c_char_p * len(names))(*map(name_text, names))
            check(lib.moose_options_set_names(handle, texts, len(names)))
        progress = options.get("progress")
        # Only the main thread receives signals.
        if progress is not None or (not brief and current_thread() is main_thread()):
            watcher = _watch(progress, caught)
            next(watcher)
            check(lib.moose_options_set_progress(handle, _SEND, id(watcher)))
        if progress is None and not brief:
            check(lib.moose_options_set_progress_interval(handle, _SECONDS_BETWEEN_SIGNAL_CHECKS))
        status = function(*inputs, handle, *outputs)
    finally:
        lib.moose_options_free(handle)
    if caught:
        raise caught.pop()
    check(status)


def is_brief(rows: int, columns: int, *, adaptive: bool | None = False) -> bool:
    """Whether O(rows columns^2) work ends within a few milliseconds."""
    if adaptive:
        columns *= 4
    return (rows + columns) * (columns + 8) ** 2 < 10**7
