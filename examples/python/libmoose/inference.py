"""Tests of the coefficients from any covariance, and the jackknife."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arrays import Floats, fill
from ._handle import Handle, array, count, flags
from ._native import check, lib
from ._summary import summary, table, terms

if TYPE_CHECKING:
    from .model import Model


class Tests(NamedTuple):
    """Each coefficient's t test and confidence interval. It prints as a table."""

    terms: list[Any]
    coefficients: Floats
    standard_errors: Floats
    statistics: Floats
    p_values: Floats
    lower: Floats
    upper: Floats
    df: Floats | None
    """None for the classical ones."""

    def __repr__(self) -> str:
        headings = "", "coefficient", "standard error", "t", "p", "lower", "upper", "df"
        columns: dict[str, Any] = {
            h: column for h, column in zip(headings, self, strict=True) if column is not None
        }
        return "\n".join(table(columns))


def tests_of(model: Model, errors: Floats, df: ArrayLike | None, level: float) -> Tests:
    errors = np.array(errors, float)
    freedom = None if df is None else np.full(model.size, df, float)
    found = np.empty((4, model.size))
    given = errors.ctypes.data, None if freedom is None else freedom.ctypes.data
    check(lib.moose_model_tests(model._pointer, *given, level, *fill(*found)))
    names = terms(model.names, model.predictors, model.has_intercept)
    statistics, p_values, lower, upper = found
    return Tests(names, model.coefficients, errors, statistics, p_values, lower, upper, freedom)


class Jackknife(Handle):
    """Summaries of the coefficients without each row, or each group. Made by Fit.jackknife()."""

    _prefix = "moose_jackknife_"
    _model: Model
    _own_groups = False
    _names: tuple[str, ...] | None = None

    size = count("The number of coefficients.")
    bias = array("Each coefficient's estimated bias.", "size")
    standard_errors = array("Each coefficient's standard error.", "size")
    groups = count("The number of groups that were left out in turn; 0 if rows were.")
    leverage = array("Each group's leverage: the sum of its rows'.", "groups")
    coefficients = array("Row g holds the coefficients of a fit without group g.", "groups", "size")
    flags = flags()

    @property
    def group_labels(self) -> NDArray[Any]:
        """The groups' labels: whole numbers, or else their text."""
        if self._own_groups:
            return self._model.group_labels
        address = lib.moose_jackknife_group_labels(self._pointer)
        labels = self._borrow(address, self.groups, dtype=np.uint64)
        return (
            labels
            if self._names is None
            else np.array(self._names, object).take(labels.astype(np.intp))
        )

    def covariance(self) -> Floats:
        """The jackknife covariance of the coefficients."""
        return self._covariance(self.size)

    def tests(self, level: float = 0.95) -> Tests:
        """t tests and intervals. Over groups they have one degree of freedom fewer than those."""
        df = self.groups - 1 if self.groups else None
        return tests_of(self._model, self.standard_errors, df, level)

    def __repr__(self) -> str:
        names = terms(self._model.names, self._model.predictors, self._model.has_intercept)
        lines = table({"": names, "bias": self.bias, "standard error": self.standard_errors})
        title = f"Jackknife over {self.groups} groups" if self.groups else "Jackknife"
        return summary(title, {}, self.flags, lines)
