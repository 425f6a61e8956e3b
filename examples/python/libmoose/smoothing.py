"""Linear smoothers: splines, nearest neighbours, generalised least squares and any matrix."""

from __future__ import annotations

from collections.abc import Mapping
from ctypes import byref, c_double
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Floats, Names, Times, column_names, fill, matrix, new_rows, sample
from ._handle import Handle, PartialGetter, array, count, flags, number
from ._native import SIZE_MAX, choice, lib, whole
from ._options import Control, Design, run
from ._summary import summary, table, terms, with_partial
from .projection import Projection
from .ridge import penalty_rule

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Smoother(Handle):
    """Made by spline(), neighbours(), gls(), ar1() or matrix_smoother()."""

    _prefix = "moose_smoother_"
    _kind: str
    _names: Names
    _times: Times
    _predictors: int

    rows = count("The length of the per-row arrays.")
    observations = count("The number of training rows with a positive weight.")
    fitted = array("The fitted values.", "rows")
    residuals = array("y less the fitted values.", "rows")
    leverage = array("The diagonal of H.", "rows")
    loo_residuals = array("Each row's error given the other rows.", "rows")
    total_weight = number("The sum of the weights: n without weights.")
    rss = number("The residual sum of squares.")
    press = number("The sum, not the mean, of the squared leave-one-out residuals.")
    partial_loo_mse = PartialGetter("The leave-one-out MSE of the predictable rows, and how many.")
    gcv = number("Generalised cross-validation's error.")
    penalty = number("A spline's penalty, given or chosen.")
    knots = count("The number of a spline's knots.")
    size = count("The number of coefficients of generalised least squares.")
    coefficients = array("The coefficients of generalised least squares.", "size")
    standard_errors = array("The standard errors of generalised least squares.", "size")
    flags = flags()

    def cp(self, variance: float) -> float:
        """Mallows's Cp, given the variance of a smoother with little bias."""
        return float(lib.moose_smoother_cp(self._pointer, variance))

    def df(self, kind: str = "trace", **options: Unpack[Control]) -> float:
        """Effective degrees of freedom, of the kinds that Fit.df() takes."""
        df = c_double()
        run(lib.moose_smoother_df, (self._pointer, choice("df", kind)), options, (byref(df),))
        return df.value

    def variance(self, **options: Unpack[Control]) -> float:
        """The estimated noise variance of a row of weight 1."""
        variance = c_double()
        run(lib.moose_smoother_variance, (self._pointer,), options, (byref(variance),))
        return variance.value

    def predict(self, x: ArrayLike, **options: Unpack[Control]) -> Floats:
        """The prediction for each row."""
        view = matrix("x", x, self._names, self._times)
        predictions = np.empty(view.rows)
        run(lib.moose_smoother_predict, (self._pointer, view), options, fill(predictions))
        return predictions

    def project(
        self,
        x: ArrayLike,
        weights: ArrayLike | None = None,
        *,
        estimator: str = "classical",
        **options: Unpack[Control],
    ) -> Projection:
        """The error to expect on these rows, less smoothing bias, by "classical" or "rohlfs"."""
        rows = new_rows(x, weights, self._names, self._times)
        inputs = (self._pointer, *rows, choice("estimator", estimator))
        projection = Projection._new()
        run(lib.moose_smoother_project, inputs, options, (projection._out(),))
        return projection

    def __repr__(self) -> str:
        values = {
            "df (trace)": self.df(),
            "training MSE": self.rss / self.total_weight,
            **with_partial(
                "leave-one-out MSE", self.press / self.total_weight, self.partial_loo_mse
            ),
            "GCV": self.gcv,
            **({"penalty": self.penalty, "knots": self.knots} if self.knots else {}),
        }
        lines = []
        if self.size:
            names = terms(self._names, self._predictors, self.size > self._predictors)
            columns = {"coefficient": self.coefficients, "standard error": self.standard_errors}
            lines = table({"": names, **columns})
        title = f"Smoother ({self._kind}) of {self.observations} rows"
        return summary(title, values, self.flags, lines)


def _smoother(
    kind: str,
    data: tuple[ArrayLike, ArrayLike, ArrayLike | None],
    choices: tuple[Any, ...],
    options: Mapping[str, Any],
    allowed: Any = Control,
) -> Smoother:
    result = Smoother._new()
    views = sample(*data)
    result._kind, result._names, result._predictors = kind, column_names(data[0]), views[0].cols
    result._times = views[0].times
    run(result._function("new_" + kind), (*views, *choices), options, (result._out(),), allowed)
    return result


def spline(
    x: ArrayLike,
    y: ArrayLike,
    weights: ArrayLike | None = None,
    *,
    penalty: float | Literal["gcv", "press"] | None = None,
    df: float | None = None,
    knots: int | Literal["all"] | None = None,
    **options: Unpack[Control],
) -> Smoother:
    """A cubic smoothing spline. The penalty is given, or chosen by a score (GCV by default) or by
    a target `df`. `knots` caps the number of knots."""
    most = SIZE_MAX if knots == "all" else whole("knots", knots or 0)
    return _smoother("spline", (x, y, weights), (most, *penalty_rule(penalty, df, "gcv")), options)


def neighbours(
    x: ArrayLike,
    y: ArrayLike,
    weights: ArrayLike | None = None,
    *,
    k: int,
    **options: Unpack[Control],
) -> Smoother:
    """The weighted mean of the `k` nearest rows. Rows tied at the last place share it."""
    return _smoother("neighbours", (x, y, weights), (whole("k", k),), options)


def matrix_smoother(
    hat: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None, **options: Unpack[Control]
) -> Smoother:
    """The fit `hat` times y. To predict, pass each new row's weights on the training y."""
    return _smoother("matrix", (hat, y, weights), (), options)


def gls(
    x: ArrayLike,
    y: ArrayLike,
    weights: ArrayLike | None = None,
    *,
    covariance: ArrayLike,
    **options: Unpack[Design],
) -> Smoother:
    """Generalised least squares, for errors whose covariance is proportional to `covariance`."""
    return _smoother("gls", (x, y, weights), (matrix("covariance", covariance),), options, Design)


def ar1(
    x: ArrayLike,
    y: ArrayLike,
    weights: ArrayLike | None = None,
    *,
    correlation: float,
    **options: Unpack[Design],
) -> Smoother:
    """Generalised least squares, where successive rows' errors have this correlation."""
    return _smoother("ar1", (x, y, weights), (correlation,), options, Design)
