"""Polynomial columns that keep their digits where plain powers lose them."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Floats, Times, check_aligned, column, fill, optional_vector, vector
from ._handle import Handle, count, flags
from ._native import check, choice, lib, whole
from ._options import Control, is_brief, run
from ._summary import summary

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Polynomial(Handle):
    """A basis that is fixed by the training x and reusable on any other. Made by polynomial()."""

    _prefix = "moose_polynomial_"
    _times: Times

    degree = count("The number of columns.")
    rank = count("How many coefficients the training x can determine, the intercept included.")
    flags = flags()

    def evaluate(self, x: ArrayLike, **options: Unpack[Control]) -> Floats:
        """The columns of degrees 1 and up. Fit them with an intercept."""
        view, _ = column("x", x, self._times)
        columns = np.empty((view.size, self.degree))
        inputs, brief = (self._pointer, view), is_brief(*columns.shape)
        run(lib.moose_polynomial_evaluate, inputs, options, fill(columns), brief=brief)
        return columns

    def convert(self, coefficients: ArrayLike) -> Floats:
        """Turns the basis's coefficients, the intercept first, into those of 1, x, x^2, ..."""
        view = vector("coefficients", coefficients)
        powers = np.empty(view.size)
        check(lib.moose_polynomial_convert(self._pointer, view, *fill(powers)))
        return powers

    def __repr__(self) -> str:
        return summary(f"Polynomial basis of degree {self.degree}", {}, self.flags)


def polynomial(
    x: ArrayLike,
    degree: int,
    weights: ArrayLike | None = None,
    *,
    kind: str = "orthogonal",
    **options: Unpack[Control],
) -> Polynomial:
    """An "orthogonal" or a "scaled" basis for the training values `x`."""
    check_aligned(x, weights)
    result = Polynomial._new()
    view, result._times = column("x", x)
    data = (view, optional_vector("weights", weights))
    inputs = (*data, whole("degree", degree), choice("polynomial_kind", kind))
    brief = is_brief(view.size, int(degree))
    run(lib.moose_polynomial_new, inputs, options, (result._out(),), brief=brief)
    return result
