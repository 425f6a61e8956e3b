"""Fits of data that is larger than memory, or spread over workers."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable, Iterable
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Floats, Names, Times, column_names, fill, further_sample, predictor_names
from ._handle import Getter, Handle, Path, c_path, count
from ._native import check, lib, whole
from ._options import Control, LearnedRegression, is_brief, run
from .regression import Fit

if TYPE_CHECKING:
    from typing_extensions import Unpack


class TrainingRows(NamedTuple):
    leverage: Floats
    residuals: Floats


class Stream(Handle):
    """Feed every row and end the pass, until `fit` is not None. It pickles.
    `adaptive=False` spares the four passes that learn that estimator."""

    _prefix = "moose_stream_"
    names: Names = None
    """The columns of the first data frame fed, by which later ones are matched."""
    _times: Times = None

    predictors = count("The number of columns of x.")
    passes = count("How many passes have ended.")
    rows = count("How many rows the current pass has been fed.")
    has_residuals: Getter[bool] = Getter("Whether residuals() is ready.")

    def __init__(self, predictors: int, **options: Unpack[LearnedRegression]) -> None:
        self._hold()
        inputs = (whole("predictors", predictors),)
        run(
            lib.moose_stream_new,
            inputs,
            {"adaptive": True, **options},
            (self._out(),),
            LearnedRegression,
        )

    def _hold(self, borrowed: int | None = None, owner: Handle | None = None) -> None:
        super()._hold(borrowed, owner)
        # A stream changes, and calls release the GIL.
        self._lock = threading.Lock()

    @property
    def fit(self) -> Fit | None:
        """The fit, which has no per-row arrays, or None while another pass is needed."""
        with self._lock:
            pointer = lib.moose_stream_fit(self._pointer)
        if pointer is None:
            return None
        fit = Fit._new(pointer, owner=self)
        fit._names, fit._times = self.names, self._times
        return fit

    def feed(
        self,
        x: ArrayLike,
        y: ArrayLike,
        weights: ArrayLike | None = None,
        **options: Unpack[Control],
    ) -> None:
        """Adds a chunk of rows to the current pass."""
        with self._lock:
            data = further_sample(x, y, weights, self.names, self._times)
            names = self.names or column_names(x)
            brief = is_brief(data[0].rows, data[0].cols)
            first = None if self.names else names
            run(lib.moose_stream_feed, (self._pointer, *data), options, (), Control, brief, first)
            self.names = names
            if self._times is None and data[0].rows:
                self._times = data[0].times

    def end_pass(self) -> None:
        """Ends the pass, which must have been fed the rows of the first."""
        self._locked(lib.moose_stream_end_pass)

    def restart_pass(self) -> None:
        """Forgets what the current pass has been fed."""
        self._locked(lib.moose_stream_restart_pass)

    def run(
        self, chunks: Callable[[], Iterable[tuple[Any, ...]]], **options: Unpack[Control]
    ) -> Fit:
        """Makes all the passes. Each calls `chunks` for its (x, y) or (x, y, weights) tuples."""
        while (fit := self.fit) is None:
            for chunk in chunks():
                self.feed(*chunk, **options)
            self.end_pass()
        return fit

    def residuals(
        self,
        x: ArrayLike,
        y: ArrayLike,
        weights: ArrayLike | None = None,
        **options: Unpack[Control],
    ) -> TrainingRows:
        """The leverage and the residuals of a chunk of the training rows, which is not fed."""
        data = further_sample(x, y, weights, self.names, self._times)
        rows = TrainingRows(*np.empty((2, data[0].rows)))
        with self._lock:
            run(lib.moose_stream_residuals, (self._pointer, *data), options, fill(*rows))
        return rows

    def merge(self, other: Stream) -> None:
        """Adds what `other` has been fed in the current pass."""
        if not isinstance(other, Stream):
            raise TypeError(f"cannot merge a {type(other).__name__} with a Stream")
        with ExitStack() as stack:
            for lock in sorted({self._lock, other._lock}, key=id):
                stack.enter_context(lock)
            if self.names and other.names and self.names != other.names:
                raise ValueError(f"the streams' columns differ: {self.names} and {other.names}")
            if None not in (self._times, other._times) and self._times != other._times:
                raise TypeError(f"the streams' times differ: {self._times} and {other._times}")
            check(lib.moose_stream_merge(self._pointer, other._pointer))
            self.names = self.names or other.names
            self._times = other._times if self._times is None else self._times

    def to_bytes(self) -> bytes:
        """The C library's format, with the columns' names as text."""
        with self._lock:
            return self._save()

    def save(self, path: Path) -> None:
        """Writes the C library's format, replacing the file atomically."""
        self._locked(lib.moose_stream_save_file, c_path(path))

    @staticmethod
    def from_bytes(saved: bytes, names: Iterable[Hashable] | None = None) -> Stream:
        stream = Stream._new()
        stream._load(saved)
        stream.names = predictor_names(
            names, stream.predictors, lib.moose_stream_names(stream._pointer)
        )
        return stream

    @staticmethod
    def load(path: Path, names: Iterable[Hashable] | None = None) -> Stream:
        stream = Stream._new()
        check(lib.moose_stream_load_file(c_path(path), stream._out()))
        stream.names = predictor_names(
            names, stream.predictors, lib.moose_stream_names(stream._pointer)
        )
        return stream

    def _locked(self, function: Any, *arguments: Any) -> None:
        with self._lock:
            check(function(self._pointer, *arguments))

    def __reduce__(self) -> tuple[Any, ...]:
        return Stream.from_bytes, (self.to_bytes(), self.names), {"_times": self._times}

    def __repr__(self) -> str:
        if self.fit is not None:
            return f"Stream, finished in {self.passes} passes"
        return f"Stream, {self.rows} rows into pass {self.passes + 1}"
