"""Scores for any predictions, seeded splits, cross-validation and validation in time."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arrays import Indices, check_aligned, encode, optional_vector, sample, vector
from ._handle import Getter, Handle, PartialGetter, array, count, flags, number
from ._native import InputError, check, choice, lib, whole
from ._options import Control, Regression, run
from ._prototypes import ENUMS
from ._summary import summary, with_partial
from ._tables import advised
from .encoding import training

if TYPE_CHECKING:
    from typing_extensions import Unpack


def _score(name: str, doc: str) -> Any:
    def get(self: Scores) -> Any:
        return lib.moose_scores_value(self._pointer, choice("score", name))

    return property(get, doc=doc)


class Scores(Handle):
    """Measures of predictions p of outcomes y, against a baseline b. Made by scores()."""

    _prefix = "moose_scores_"

    sse: float = _score("sse", "The sum of (y - p)^2.")
    sst: float = _score("sst", "The sum of (y - b)^2.")
    ssr: float = _score("ssr", "The sum of (p - b)^2.")
    mse: float = _score("mse", "The mean of (y - p)^2.")
    rmse: float = _score("rmse", "The square root of the MSE.")
    mae: float = _score("mae", "The mean of |y - p|.")
    r2: float = _score("r2", "1 - SSE / SST: negative if the baseline predicts better.")
    flags = flags()

    def adjusted_r2(self, coefficients: float) -> float:
        """R2 adjusted for this many coefficients, the intercept included."""
        return float(lib.moose_scores_adjusted_r2(self._pointer, coefficients))

    def __repr__(self) -> str:
        values = {name.upper(): getattr(self, name) for name in ENUMS["score"]}
        return summary("Scores", values, self.flags)


def scores(
    y: ArrayLike,
    predictions: ArrayLike,
    weights: ArrayLike | None = None,
    *,
    baseline: ArrayLike | None = None,
    **options: Unpack[Control],
) -> Scores:
    """Scores predictions of y. The baseline is y's mean, one number, or one for each row."""
    check_aligned(y, predictions, weights, baseline)
    if baseline is not None and np.ndim(baseline) == 0:
        baseline = np.atleast_1d(baseline)
    inputs = (
        vector("y", y),
        vector("predictions", predictions),
        optional_vector("weights", weights),
        optional_vector("baseline", baseline),
    )
    result = Scores._new()
    run(lib.moose_scores_new, inputs, options, (result._out(),))
    return result


def _split(function: Any, rows: int, groups: ArrayLike | None, seed: int, *how: Any) -> Indices:
    labels = np.empty(whole("rows", rows), np.uintp)
    codes = None if groups is None else encode("groups", groups)[0]
    if codes is not None and codes.size != rows:
        raise ValueError(f"groups has {codes.size} labels for {rows} rows")
    address = None if codes is None else codes.ctypes.data
    check(function(address, *how, whole("seed", seed, 2**64 - 1), labels.ctypes.data, rows))
    return labels


def split_folds(
    rows: int, folds: int, *, kind: str = "shuffled", seed: int = 0, groups: ArrayLike | None = None
) -> Indices:
    """Labels rows with "shuffled", "contiguous" or "interleaved" folds. Groups stay together."""
    how = (choice("folds", kind), whole("folds", folds))
    return _split(lib.moose_split_folds, rows, groups, seed, *how)


def split_parts(
    rows: int, shares: ArrayLike, *, seed: int = 0, groups: ArrayLike | None = None
) -> Indices:
    """Labels rows 0, 1, ... at random, in proportion to `shares`. Groups stay together."""
    return _split(lib.moose_split_parts, rows, groups, seed, vector("shares", shares))


def fold_codes(folds: ArrayLike, rows: int) -> tuple[Indices, NDArray[Any] | None]:
    """As encode(), where a number asks for that many shuffled folds."""
    if isinstance(folds, int | np.integer):
        return split_folds(rows, int(folds)), None
    return encode("folds", folds)


class CrossValidation(Handle):
    """Made by cross_validate() or validate_forward()."""

    _prefix = "moose_cv_"
    _labels: NDArray[Any] | None = None
    _title = "Cross-validation of {rows} rows in {folds} folds"

    def _decode(self, address: int) -> NDArray[Any]:
        codes = self._borrow(address, self.folds, dtype=np.uintp)
        return codes if self._labels is None else self._labels.take(codes.astype(np.intp))

    mse = number("The mean squared error, pooled over rows.")
    partial_mse = PartialGetter("The same over the predictable rows, and how many they are.")
    standard_error = number("The standard error of the MSE.")
    r2 = number("1 - SSE / TSS, pooled over rows.")
    rows = count("The length of the per-row arrays.")
    inestimable_rows = count("How many rows the other folds cannot predict.")
    predictions = array("Each row's held-out prediction.", "rows")
    residuals = array("y less the held-out predictions.", "rows")
    folds = count("The number of folds with a positive weight.")
    fold_labels: Getter[NDArray[Any]] = Getter("The folds' labels, in increasing order.", _decode)
    fold_mse = array("Each fold's mean squared error.", "folds")
    fold_weights = array("The sum of each fold's weights.", "folds")
    flags = flags()

    def __repr__(self) -> str:
        values = {
            **with_partial("MSE", self.mse, self.partial_mse),
            "standard error": self.standard_error,
            "R2": self.r2,
        }
        return summary(self._title.format(rows=self.rows, folds=self.folds), values, self.flags)


def cross_validate(
    x: ArrayLike,
    y: ArrayLike,
    weights: ArrayLike | None = None,
    *,
    folds: ArrayLike = 10,
    missing: str = "error",
    **options: Unpack[Regression],
) -> CrossValidation:
    """Predicts each fold from the others. `folds` is their number, or a label for each row.
    Tables and `missing` are as for fit(), but no category is pooled."""
    check_aligned(x, y, weights, folds)
    data = training(x, y, weights, missing, options)[0]
    result = CrossValidation._new()
    codes, result._labels = fold_codes(folds, data[0].rows)
    inputs = (*data, codes.ctypes.data, codes.size)
    try:
        run(lib.moose_cv_new, inputs, options, (result._out(),), Regression)
    except InputError as error:
        raise advised(error) from None
    return result


def validate_forward(
    x: ArrayLike,
    y: ArrayLike,
    weights: ArrayLike | None = None,
    *,
    periods: ArrayLike | None = None,
    initial: int | None = None,
    window: int | None = None,
    horizon: int = 1,
    **options: Unpack[Regression],
) -> CrossValidation:
    """Predicts each period from those at least `horizon` before it: from the latest `window` of
    them, or from all. `periods` labels the rows with numbers or dates; by default each row is one.
    The first fit ends after `initial` periods: by default one window, or else half of them."""
    check_aligned(x, y, weights, periods)
    if 0 in (initial, window):
        raise ValueError("initial and window must be at least 1, or None")
    result = CrossValidation._new()
    labels: tuple[int | None, int] = (None, 0)
    if periods is not None:
        codes, result._labels = _period_codes(periods)
        labels = (codes.ctypes.data, codes.size)
    spans = (
        whole("initial", initial or 0),
        whole("window", window or 0),
        whole("horizon", horizon),
    )
    inputs = (*sample(x, y, weights), *labels, *spans)
    run(lib.moose_cv_new_forward, inputs, options, (result._out(),), Regression)
    kind = "an expanding window" if window is None else f"a window of {window}"
    result._title = f"Validation of {{folds}} periods, each {horizon} ahead of {kind}"
    return result


def _period_codes(periods: ArrayLike) -> tuple[Indices, NDArray[Any] | None]:
    """As encode(), which would put "April" first and "10" before "9"."""
    codes, labels = encode("periods", periods)
    if labels is not None and labels.size and isinstance(labels[0], str | bytes):
        raise TypeError("periods holds text, whose order in time is unknown; pass numbers or dates")
    return codes, labels
