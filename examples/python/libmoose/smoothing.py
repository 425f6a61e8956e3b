"""Linear smoothers: splines, nearest neighbours, generalised least squares and any matrix."""

from __future__ import annotations

from collections.abc import Mapping
from ctypes import byref, c_double
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import (
    Floats,
    Names,
    Times,
    check_aligned,
    column_names,
    fill,
    matrix,
    new_rows,
    optional_vector,
    sample,
    saved_names,
)
from ._handle import Handle, PartialGetter, Path, array, c_path, count, flags, number
from ._native import SIZE_MAX, check, choice, lib, whole
from ._options import Control, LearnedDesign, run
from ._summary import summary, table, with_partial
from .model import Model
from .projection import ESTIMATORS, Projection
from .regression import Fit
from .ridge import penalty_rule

if TYPE_CHECKING:
    from typing_extensions import Unpack


class SmootherTest(NamedTuple):
    """An F ratio, the residual degrees of freedom that the smoother gives up, and a p-value."""

    statistic: float
    df: float
    p_value: float


class Forecast(Projection):
    """Made by Smoother.forecast()."""

    def __repr__(self) -> str:
        partial = self.partial
        others = partial.observations if self.inestimable_rows else 0
        rows: dict[str, Any] = {
            "row": range(self.rows),
            "forecast": self.predictions,
            "squared error": self.errors,
        }
        values: dict[str, Any] = with_partial("MSE", self.mse, (partial.mse, others))
        values["95% interval"] = "{:.6g} to {:.6g}".format(*partial.mse_interval())
        title = f"Forecast of the next {self.rows} rows, with the errors to expect"
        return summary(title, values, self.flags, table(rows))


class Smoother(Handle):
    """Made by spline(), neighbours(), gls(), ar1() or matrix_smoother(). It pickles."""

    _prefix = "moose_smoother_"
    _kind = "loaded"
    _names: Names
    _times: Times = None

    rows = count("The length of the per-row arrays.")
    observations = count("The number of training rows with a positive weight.")
    fitted = array("The fitted values.", "rows")
    residuals = array("y less the fitted values.", "rows")
    leverage = array("The diagonal of H.", "rows")
    loo_residuals = array("Each row's error given the other rows.", "rows")
    total_weight = number("The sum of the weights: n without weights.")
    rss = number("The residual sum of squares.")
    r2 = number("1 - RSS / TSS.")
    press = number("The sum, not the mean, of the squared leave-one-out residuals.")
    partial_loo_mse = PartialGetter("The leave-one-out MSE of the predictable rows, and how many.")
    gcv = number("Generalised cross-validation's error.")
    penalty = number("A spline's penalty, given or chosen.")
    correlation = number("That of successive AR(1) errors, given or estimated; otherwise NaN.")
    knots = count("The number of a spline's knots.")
    size = count("The number of coefficients of generalised least squares.")
    coefficients = array("The coefficients of generalised least squares.", "size")
    standard_errors = array("The standard errors of generalised least squares.", "size")
    flags = flags()

    @property
    def model(self) -> Model | None:
        """The model of generalised least squares, with its tests; None for other smoothers."""
        if (pointer := lib.moose_smoother_model(self._pointer)) is None:
            return None
        model = Model._new(pointer, owner=self)
        model.names, model._times = self._names, self._times
        return model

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

    def test(
        self, simpler: Smoother | Fit | None = None, **options: Unpack[Control]
    ) -> SmootherTest:
        """Tests whether this finds more than a simpler fit to the same y and weights: by default,
        the linear regression on its own x. The p-value allows for a penalty that y chose."""
        values = c_double(), c_double(), c_double()
        outputs = tuple(map(byref, values))
        if isinstance(simpler, Fit):
            inputs = (self._pointer, *simpler._training()[:2])
            run(lib.moose_smoother_test_fit, inputs, options, outputs)
        elif simpler is None or isinstance(simpler, Smoother):
            inputs = (self._pointer, simpler and simpler._pointer)
            run(lib.moose_smoother_test, inputs, options, outputs)
        else:
            raise TypeError(f"simpler is a {type(simpler).__name__}, not a Smoother or a Fit")
        return SmootherTest(*(value.value for value in values))

    def predict(self, x: ArrayLike, **options: Unpack[Control]) -> Floats:
        """The prediction for each row, from its x alone. For what follows a series, forecast()."""
        view = matrix("x", x, self._names, self._times)
        predictions = np.empty(view.rows)
        run(lib.moose_smoother_predict, (self._pointer, view), options, fill(predictions))
        return predictions

    def project(
        self,
        x: ArrayLike,
        weights: ArrayLike | None = None,
        *,
        estimator: str | None = None,
        **options: Unpack[Control],
    ) -> Projection:
        """As Model.project(): the error of predict(), on rows whose errors are independent of the
        training rows'."""
        rows = new_rows(x, weights, self._names, self._times)
        if estimator is None and (model := lib.moose_smoother_model(self._pointer)):
            estimator = ESTIMATORS[lib.moose_model_estimator(model)]
        inputs = (
            self._pointer,
            *rows,
            choice("estimator", "adaptive" if estimator is None else estimator),
        )
        projection = Projection._new()
        run(lib.moose_smoother_project, inputs, options, (projection._out(),))
        return projection

    def forecast(
        self,
        x: ArrayLike,
        y: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        **options: Unpack[Control],
    ) -> Forecast:
        """The `predictions` and `errors` of the rows that follow an ar1() fit, in order. Given
        their `y`, with NaN where unknown, each is forecast from the last known one before it."""
        check_aligned(x, y, weights)
        view, precisions = new_rows(x, weights, self._names, self._times)
        inputs = (self._pointer, view, optional_vector("y", y), precisions)
        forecast = Forecast._new()
        run(lib.moose_smoother_forecast, inputs, options, (forecast._out(),))
        return forecast

    def to_bytes(self) -> bytes:
        """The C library's format, which holds the training rows."""
        return self._save()

    def save(self, path: Path) -> None:
        """Writes the C library's format, replacing the file atomically."""
        check(lib.moose_smoother_save_file(self._pointer, c_path(path)))

    @staticmethod
    def from_bytes(saved: bytes) -> Smoother:
        smoother = Smoother._new()
        smoother._load(saved)
        smoother._names = saved_names(lib.moose_smoother_names(smoother._pointer))
        return smoother

    @staticmethod
    def load(path: Path) -> Smoother:
        smoother = Smoother._new()
        check(lib.moose_smoother_load_file(c_path(path), smoother._out()))
        smoother._names = saved_names(lib.moose_smoother_names(smoother._pointer))
        return smoother

    def __reduce__(self) -> tuple[Any, ...]:
        state = {"_kind": self._kind, "_names": self._names, "_times": self._times}
        return Smoother.from_bytes, (self.to_bytes(),), state

    def _series_summary(self, model: Model) -> str:
        fresh = model.variance * (1 - self.correlation**2) * self.observations / self.total_weight
        gaps = "with both neighbours known, gap-filling MSE"
        values = {
            "correlation": self.correlation,
            "noise one step ahead, for forecast()": fresh,
            "training MSE from x alone, as predict()": self.rss / self.total_weight,
            "R2 from x alone": self.r2,
            **with_partial(gaps, self.press / self.total_weight, self.partial_loo_mse),
        }
        uses = {
            "forecast": "forecast() gives the rows that follow, and their errors",
            "predict": "predict() and project() use x alone, for rows unrelated to these",
        }
        title = f"Regression with AR(1) errors on {self.observations} rows"
        return summary(title, values, {**uses, **self.flags}, model._table())

    def __repr__(self) -> str:
        if (model := self.model) and not np.isnan(self.correlation):
            return self._series_summary(model)
        values = {
            "R2": self.r2,
            "df (trace)": self.df(),
            "training MSE": self.rss / self.total_weight,
            **with_partial(
                "leave-one-out MSE", self.press / self.total_weight, self.partial_loo_mse
            ),
            "GCV": self.gcv,
            **({"penalty": self.penalty, "knots": self.knots} if self.knots else {}),
        }
        lines = model._table() if model else []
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
    result._kind, result._names, result._times = kind, column_names(data[0]), views[0].times
    if allowed is LearnedDesign:
        options = {"adaptive": True, **options}
    function = result._function("new_" + kind)
    run(function, (*views, *choices), options, (result._out(),), allowed, names=result._names)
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
    **options: Unpack[LearnedDesign],
) -> Smoother:
    """Generalised least squares, for errors whose covariance is proportional to `covariance`."""
    return _smoother(
        "gls", (x, y, weights), (matrix("covariance", covariance),), options, LearnedDesign
    )


def ar1(
    x: ArrayLike,
    y: ArrayLike,
    weights: ArrayLike | None = None,
    *,
    correlation: float | None = None,
    **options: Unpack[LearnedDesign],
) -> Smoother:
    """Generalised least squares, where successive rows' errors have this correlation. By default
    it is estimated, by restricted maximum likelihood. Smoother.forecast() gives what follows."""
    if correlation is None:
        return _smoother("ar1_estimated", (x, y, weights), (), options, LearnedDesign)
    return _smoother("ar1", (x, y, weights), (correlation,), options, LearnedDesign)
