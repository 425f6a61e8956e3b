"""Many outcomes on one design."""

from __future__ import annotations

import operator
from collections.abc import Hashable
from ctypes import byref, c_size_t
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arrays import Floats, Names, check_aligned, column_names, fill, matrix, new_rows, sample
from ._handle import Getter, Handle, array, count
from ._native import Matrix, Vector, choice, explain, lib
from ._options import Control, Learning, Regression, run
from ._summary import summary, table
from .model import Model
from .regression import Fit

if TYPE_CHECKING:
    from typing_extensions import Unpack

Flags = dict[str, NDArray[np.bool_]]


class Partials(NamedTuple):
    """Each outcome's MSE over the rows that can be predicted, and their number."""

    mse: Floats
    rows: int


def _any_flags(bits: NDArray[np.uint32]) -> dict[str, str]:
    return explain(int(np.bitwise_or.reduce(bits)))


def _marks(bits: NDArray[np.uint32]) -> Flags:
    return {name: bits & choice("flag", name) != 0 for name in _any_flags(bits)}


def _print(title: str, names: Names, bits: NDArray[np.uint32], columns: dict[str, Floats]) -> str:
    marks = _marks(bits)
    notes = {
        name: f"in {marks[name].sum()} of them, {meaning}"
        for name, meaning in _any_flags(bits).items()
    }
    return summary(title, {}, notes, table({"": names or range(len(bits)), **columns}))


@dataclass(frozen=True, repr=False, eq=False)
class ManyProjection:
    """Made by Many.project(). Its arrays have an element for each outcome."""

    estimator: str
    mse: Floats
    """The projected mean squared errors."""
    partial_mse: Partials
    """The same over the test rows that can be predicted, and how many they are."""
    _bits: NDArray[np.uint32]
    _outcome_names: Names

    @property
    def flags(self) -> Flags:
        """For each flag that explains a NaN, the outcomes that have it."""
        return _marks(self._bits)

    def __repr__(self) -> str:
        mse, rows = self.partial_mse
        columns = {"MSE": self.mse}
        if "not_estimable" in self.flags:
            columns[f"over the {rows} predictable rows"] = mse
        title = f"Projection of {len(mse)} outcomes, by the {self.estimator} estimator"
        return _print(title, self._outcome_names, self._bits, columns)


class Many(Handle):
    """Made by fit_many(). Its arrays have an element, or a row, for each outcome. It refers to its
    training data, which project(), fit() and model() read again."""

    _prefix = "moose_many_"
    _data: tuple[Matrix, Matrix, Vector | None]
    _names: Names
    outcome_names: Names
    """The columns of y, if that was a data frame."""

    outcomes = count("The number of columns of y.")
    size = count("The number of coefficients of each.")
    coefficients = array("Each outcome's coefficients, the intercept first.", "outcomes", "size")
    standard_errors = array("Their classical standard errors.", "outcomes", "size")
    rss = array("The residual sums of squares.", "outcomes")
    r2 = array("1 - RSS / TSS.", "outcomes")
    press = array("The sums, not the means, of the squared leave-one-out residuals.", "outcomes")
    flags: Getter[Flags] = Getter(
        "For each flag that explains a NaN, the outcomes that have it.",
        lambda self, _: _marks(self._bits()),
    )

    @property
    def partial_loo_mse(self) -> Partials:
        """The leave-one-out MSEs of the predictable rows, and how many those are."""
        rows = c_size_t()
        address = lib.moose_many_partial_loo_mse(self._pointer, byref(rows))
        return Partials(self._borrow(address, self.outcomes), rows.value)

    def fit(self, outcome: Hashable, **options: Unpack[Learning]) -> Fit:
        """One outcome's whole fit, by its label in a data frame or else by its position."""
        fit = Fit._new()
        inputs = (self._pointer, self._position(outcome), *self._data)
        run(lib.moose_many_fit, inputs, {"adaptive": True, **options}, (fit._out(),), Learning)
        fit._keep(self._data[0], self._data[2], self._names)
        return fit

    def model(self, outcome: Hashable, **options: Unpack[Learning]) -> Model:
        """The model of that fit."""
        return self.fit(outcome, **options).model

    def predict(self, x: ArrayLike, **options: Unpack[Control]) -> Floats:
        """A row of predictions for each row of x, with a column for each outcome."""
        view = matrix("x", x, self._names, self._data[0].times)
        predictions = np.empty((view.rows, self.outcomes))
        run(lib.moose_many_predict, (self._pointer, view), options, fill(predictions))
        return predictions

    def project(
        self,
        x: ArrayLike,
        weights: ArrayLike | None = None,
        *,
        estimator: str = "shrunk",
        **options: Unpack[Control],
    ) -> ManyProjection:
        """Each outcome's MSE on these rows, as Model.project() gives it. The "adaptive"
        estimator takes a whole fit for each."""
        test = new_rows(x, weights, self._names, self._data[0].times)
        inputs = (self._pointer, *self._data, *test, choice("estimator", estimator))
        mse, partial = np.empty((2, self.outcomes))
        bits, rows = np.empty(self.outcomes, np.uint32), c_size_t()
        run(lib.moose_many_project, inputs, options, (*fill(mse, partial, bits), byref(rows)))
        partials = Partials(partial, rows.value)
        return ManyProjection(estimator, mse, partials, bits, self.outcome_names)

    def _position(self, outcome: Hashable) -> int:
        if self.outcome_names is not None and outcome in self.outcome_names:
            return self.outcome_names.index(outcome)
        if not isinstance(outcome, SupportsIndex):
            raise KeyError(f"no outcome is named {outcome!r}")
        if not -self.outcomes <= operator.index(outcome) < self.outcomes:
            raise IndexError(f"there is no outcome {outcome} among {self.outcomes}")
        return operator.index(outcome) % self.outcomes

    def _bits(self) -> NDArray[np.uint32]:
        return self._borrow(lib.moose_many_flags(self._pointer), self.outcomes, dtype=np.uint32)

    def __repr__(self) -> str:
        mse, rows = self.partial_loo_mse
        whose = f", {rows} rows" if "leverage_one" in self.flags else ""
        columns = {"R2": self.r2, f"leave-one-out MSE{whose}": mse}
        title = f"Fits of {self.outcomes} outcomes to {self._data[0].rows} rows"
        return _print(title, self.outcome_names, self._bits(), columns)


def fit_many(
    x: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None, **options: Unpack[Regression]
) -> Many:
    """Regresses each column of y on x, as fit() would."""
    check_aligned(x, y, weights)
    outcomes = matrix("y", y)
    design, _, precisions = sample(x, np.empty(0), weights)
    result = Many._new()
    result._data = design, outcomes, precisions
    result._names, result.outcome_names = column_names(x), column_names(y)
    outputs = (result._out(),)
    run(lib.moose_many_new, result._data, options, outputs, Regression, names=result._names)
    return result
