"""The error of any model, on batches whose outcomes are not known yet."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import (
    Names,
    Times,
    check_aligned,
    new_rows,
    one_row,
    saved_names,
    vector,
)
from ._handle import Handle, Path, c_path
from ._native import InputError, Vector, check, lib
from ._options import Control, Reading, is_brief, run
from ._tables import advised, reading
from .encoding import Encoding, training
from .model import RowScore, RowValues, Scorer, score_table
from .projection import Projection

if TYPE_CHECKING:
    from typing_extensions import Unpack


class MonitorScorer:
    """Made by Monitor.scorer()."""

    def __init__(self, scorer: Scorer, names: Names, times: Times) -> None:
        self._scorer, self._names, self._times = scorer, names, times

    def _joined(self, row: Any, prediction: float) -> Any:
        view: Vector = one_row(row, self._names, self._times)
        return np.append(view.array, float(prediction))

    def score(self, row: Any, prediction: float, weight: float | None = None) -> RowScore:
        """As Scorer.score(), given the model's prediction for the row."""
        return self._scorer.score(self._joined(row, prediction), weight)

    def values(self, row: Any, prediction: float, weight: float | None = None) -> RowValues:
        """As Scorer.values(), likewise."""
        return self._scorer.values(self._joined(row, prediction), weight)


class _TableScorer(MonitorScorer):
    """For a monitor with an encoding, whose rows are tables of one row."""

    def __init__(self, monitor: Monitor, encoding: Encoding) -> None:
        self._monitor, self._encoding = monitor, encoding

    def score(self, row: Any, prediction: float, weight: float | None = None) -> RowScore:
        return RowScore(*self.values(row, prediction, weight)[:2])

    def values(self, row: Any, prediction: float, weight: float | None = None) -> RowValues:
        rows = self._encoding._row(row, predictions=prediction, weights=weight)
        return score_table(lib.moose_monitor_project_table, self._monitor, rows)


class Monitor(Handle):
    """Made by monitor(). It holds no rows, and pickles."""

    _prefix = "moose_monitor_"
    names: tuple[Hashable, ...] | None = None
    """As Model.names."""
    _times: Times = None

    @property
    def encoding(self) -> Encoding | None:
        """As Model.encoding."""
        return Encoding._of(lib.moose_monitor_encoding(self._pointer), self)

    def project(
        self,
        x: ArrayLike,
        predictions: ArrayLike,
        weights: ArrayLike | None = None,
        **options: Unpack[Reading],
    ) -> Projection:
        """The error to expect of the model's predictions for these rows."""
        check_aligned(x, predictions, weights)
        projection = Projection._new()
        if self.names is not None and (encoding := self.encoding) is not None:
            rows = encoding._table(x, predictions=predictions, weights=weights)
            with reading():
                run(
                    lib.moose_monitor_project_table,
                    (self, rows),
                    options,
                    (projection._out(),),
                    Reading,
                )
            return projection
        if options.pop("missing", "error") != "error":
            raise TypeError(
                "this monitor knows nothing of missing values; give missing= to monitor()"
            )
        view, precisions = new_rows(x, weights, self.names, self._times)
        inputs = (self._pointer, view, vector("predictions", predictions), precisions)
        brief = is_brief(view.rows, view.cols, adaptive=True)
        try:
            run(lib.moose_monitor_project, inputs, options, (projection._out(),), brief=brief)
        except InputError as error:
            raise advised(error) from None
        return projection

    def scorer(self) -> MonitorScorer:
        """The monitor, arranged to score one row at a time."""
        if (encoding := self.encoding) is not None:
            return _TableScorer(self, encoding)
        scorer = Scorer._new()
        check(lib.moose_monitor_scorer(self._pointer, scorer._out()))
        scorer._names, scorer._times, scorer._estimator = None, None, "adaptive"
        return MonitorScorer(scorer, self.names, self._times)

    def to_bytes(self) -> bytes:
        """The C library's format, with the columns' names as text."""
        return self._save()

    def save(self, path: Path) -> None:
        """Writes the C library's format, replacing the file atomically."""
        check(lib.moose_monitor_save_file(self._pointer, c_path(path)))

    @staticmethod
    def from_bytes(saved: bytes) -> Monitor:
        result = Monitor._new()
        result._load(saved)
        result.names = saved_names(lib.moose_monitor_names(result._pointer))
        return result

    @staticmethod
    def load(path: Path) -> Monitor:
        result = Monitor._new()
        check(lib.moose_monitor_load_file(c_path(path), result._out()))
        result.names = saved_names(lib.moose_monitor_names(result._pointer))
        return result

    def __reduce__(self) -> tuple[Any, ...]:
        return Monitor.from_bytes, (self.to_bytes(),), {"names": self.names, "_times": self._times}

    def __repr__(self) -> str:
        return "Monitor" + (f" of {', '.join(map(str, self.names))}" if self.names else "")


def monitor(
    x: ArrayLike,
    y: ArrayLike,
    predictions: ArrayLike,
    weights: ArrayLike | None = None,
    *,
    missing: str = "error",
    **options: Unpack[Control],
) -> Monitor:
    """Learns how a model's error varies, from reference rows that it was not fitted to.
    Tables and `missing` are as for fit(), but no category is pooled."""
    check_aligned(x, y, predictions, weights)
    (view, outcomes, precisions), names, encoding, _ = training(
        x, y, weights, missing, options, predictions=predictions
    )
    result = Monitor._new()
    result.names, result._times = names, view.times
    inputs = (view, outcomes, vector("predictions", predictions), precisions)
    function = encoding._kept_by(lib.moose_monitor_new) if encoding else lib.moose_monitor_new
    try:
        run(function, inputs, options, (result._out(),), names=names)
    except InputError as error:
        raise advised(error) from None
    return result
