"""Least squares and ridge regression, with their diagnostics."""

from __future__ import annotations

from collections.abc import Mapping
from copy import deepcopy
from ctypes import c_char_p
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import (
    Floats,
    Interval,
    Names,
    Times,
    check_aligned,
    fill,
    matrix,
    new_rows,
    optional_vector,
    vector,
)
from ._groups import Labels, training_labels
from ._handle import Handle, PartialGetter, array, count, flags, number
from ._native import InputError, Matrix, StateError, Vector, check, choice, lib, whole
from ._options import Control, LearnedRegression, Learning, Reading, is_brief, run
from ._summary import summary, with_partial
from ._tables import advised
from .encoding import training
from .inference import Jackknife, Tests, tests_of
from .model import Model
from .projection import Projection

if TYPE_CHECKING:
    from typing_extensions import Unpack


# Elements of x: 1 MiB.
_MOST_COPIED = 2**17


class _Refit(NamedTuple):
    function: Any
    before: tuple[Any, ...]
    arrays: tuple[Floats, Floats, Floats | None]
    options: dict[str, Any]
    allowed: Any


class Fit(Handle):
    """Made by fit(). It refers to its training x and weights, which some methods read again, and
    pickles with them."""

    _prefix = "moose_fit_"
    _names: Names = None
    _times: Times = None
    _x: Matrix
    _weights: Vector | None = None
    _index: Any = None
    _later: _Refit | None = None
    _refitted: Fit | None = None

    rows = count("The length of the per-row arrays: 0 for a stream's fit.")
    fitted = array("The fitted values.", "rows")
    residuals = array("y less the fitted values.", "rows")
    leverage = array("The diagonal of the hat matrix.", "rows")
    loo_residuals = array("Each row's error under a fit to the other rows.", "rows")
    total_weight = number("The sum of the weights: n without weights.")
    rss = number("The residual sum of squares.")
    tss = number("The total sum of squares.")
    r2 = number("1 - RSS / TSS.")
    adjusted_r2 = number("R2 with each sum of squares divided by its degrees of freedom.")
    predicted_r2 = number("1 - PRESS / TSS.")
    press = number("The sum, not the mean, of the squared leave-one-out residuals.")
    partial_loo_mse = PartialGetter("The leave-one-out MSE of the predictable rows, and how many.")
    fixed_design_mse = number("The MSE to expect on new outcomes at the training rows.")
    gcv = number("Generalised cross-validation's error.")
    f_statistic = number("The F statistic for the hypothesis that every slope is 0.")
    f_p_value = number("The p-value of that F statistic.")
    log_likelihood = number("The normal log-likelihood at its maximum.")
    aic = number("Akaike's criterion, counting the variance as R does.")
    bic = number("Schwarz's criterion, counting the variance as R does.")
    flags = flags()

    @property
    def model(self) -> Model:
        """The fit without its rows: coefficients, tests, saving and scoring."""
        model = Model._new(lib.moose_fit_model(self._pointer), owner=self)
        model.names, model._times = self._names, self._times
        if self._later is not None or self._refitted is not None:
            model._source = self
        return model

    @property
    def coefficients(self) -> Floats:
        """The model's coefficients, the intercept first."""
        return self.model.coefficients

    @property
    def standard_errors(self) -> Floats:
        """The model's classical standard errors."""
        return self.model.standard_errors

    def predict(
        self, x: ArrayLike, *, groups: ArrayLike | None = None, **options: Unpack[Reading]
    ) -> Floats:
        """As Model.predict()."""
        return self.model.predict(x, groups=groups, **options)

    def project(
        self,
        x: ArrayLike,
        weights: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        estimator: str | None = None,
        **options: Unpack[Reading],
    ) -> Projection:
        """As Model.project()."""
        return self.model.project(x, weights, groups=groups, estimator=estimator, **options)

    def df(self, kind: str = "trace") -> float:
        """Effective degrees of freedom: "trace", "variance", "error", "satterthwaite",
        "residual" or "residual_approximate"."""
        return float(lib.moose_fit_df(self._pointer, choice("df", kind)))

    def cp(self, variance: float) -> float:
        """Mallows's Cp, given the fullest model's variance."""
        return float(lib.moose_fit_cp(self._pointer, variance))

    def robust_covariance(
        self,
        kind: str | None = None,
        *,
        groups: ArrayLike | None = None,
        second_groups: ArrayLike | None = None,
        lags: int | None = None,
        **options: Unpack[Control],
    ) -> Floats:
        """A sandwich covariance of the coefficients: "hc0" to "hc3"; "cr0" to "cr3", clustered by
        `groups` or by the fit's own; or "newey_west", for rows in the order of time.

        "cr0" and "cr1" can cluster by `second_groups` too. For "newey_west" each of the `groups`
        is a series, and `lags` is by default 4 (n / 100)^(2/9). The default kind is "newey_west"
        with lags, "cr1" with second groups, "cr3" with any others, and otherwise "hc3"."""
        return self._sandwich(kind, (groups, second_groups), lags, None, options)

    def robust_tests(
        self,
        kind: str | None = None,
        *,
        groups: ArrayLike | None = None,
        second_groups: ArrayLike | None = None,
        lags: int | None = None,
        level: float = 0.95,
        **options: Unpack[Control],
    ) -> Tests:
        """t tests and intervals from robust_covariance(), with its kind's degrees of freedom."""
        df = np.empty(self.model.size)
        covariance = self._sandwich(kind, (groups, second_groups), lags, df, options)
        return tests_of(self.model, np.sqrt(covariance.diagonal()), df, level)

    def influence(self, measure: str) -> Floats:
        """Each row's "standardised" or "studentised" residual, "cooks_distance" or "dffits"."""
        values = np.empty(self.rows)
        code = choice("influence", measure)
        check(lib.moose_fit_influence(self._pointer, self._weights, code, *fill(values)))
        return values

    def dfbetas(self, **options: Unpack[Control]) -> Floats:
        """How far each row moves each coefficient, in standard errors."""
        return self._by_row_and_coefficient(lib.moose_fit_dfbetas, options)

    def loo_coefficients(self, **options: Unpack[Control]) -> Floats:
        """Row i holds the coefficients of a fit without row i."""
        return self._by_row_and_coefficient(lib.moose_fit_loo_coefficients, options)

    def jackknife(
        self, *, groups: ArrayLike | None = None, **options: Unpack[Control]
    ) -> Jackknife:
        """The jackknife for the coefficients, without refitting. It leaves out each of the
        `groups` in turn; by default each of the fit's own or, if it has none, each row."""
        jackknife = Jackknife._new()
        model = jackknife._model = self.model
        inputs = self._training()
        if groups is None and model.effects is None:
            run(lib.moose_jackknife_new, inputs, options, (jackknife._out(),))
            return jackknife
        labels = self._labels("groups", groups)
        inputs = (*inputs, labels and labels.address, self.rows)
        run(lib.moose_jackknife_new_grouped, inputs, options, (jackknife._out(),))
        jackknife._own_groups, jackknife._names = labels is None, labels and labels.names
        return jackknife

    def jackknife_plus(
        self,
        x: ArrayLike,
        weights: ArrayLike | None = None,
        *,
        level: float = 0.95,
        **options: Unpack[Control],
    ) -> Interval:
        """A jackknife+ prediction interval for each row of `x`."""
        view, precisions = self.model._design(x, weights)
        bounds = Interval(*np.empty((2, view.rows)))
        inputs = (*self._training(), view, precisions, level)
        run(lib.moose_fit_jackknife_plus, inputs, options, fill(*bounds))
        return bounds

    def _training(self) -> tuple[Any, ...]:
        if self.rows == 0:
            raise StateError("a stream's fit keeps no rows")
        return self._pointer, self._x, self._weights

    def _labels(self, name: str, groups: ArrayLike | None) -> Labels | None:
        check_aligned(groups, index=self._index)
        return None if groups is None else training_labels(name, groups, self.rows)

    def _sandwich(
        self,
        kind: str | None,
        groups: tuple[ArrayLike | None, ArrayLike | None],
        lags: int | None,
        df: Floats | None,
        options: Control,
    ) -> Floats:
        inputs = self._training()
        first, second = self._labels("groups", groups[0]), self._labels("second_groups", groups[1])
        if kind is None:
            clustered = "cr1" if second else "cr3" if first or self.model.effects else "hc3"
            kind = clustered if lags is None else "newey_west"
        if kind == "newey_west" and lags is None:
            lags = min(int(4 * (self.rows / 100) ** (2 / 9)), self.rows - 1)
        covariance = np.empty((self.model.size,) * 2)
        if not (first or second or df is not None or lags is not None):
            inputs = (*inputs, choice("robust", kind))
            run(lib.moose_fit_robust_covariance, inputs, options, fill(covariance))
            return covariance
        labels = first and first.address, second and second.address, self.rows
        inputs = (*inputs, *labels, choice("robust", kind), whole("lags", lags or 0))
        outputs = None if df is None else df.ctypes.data, *fill(covariance)
        run(lib.moose_fit_sandwich, inputs, options, outputs)
        return covariance

    def _by_row_and_coefficient(self, function: Any, options: Control) -> Floats:
        values = np.empty((self.rows, self.model.size))
        run(function, self._training(), options, fill(values))
        return values

    @staticmethod
    def _made(
        function: Any,
        before: tuple[Any, ...],
        data: tuple[Matrix, Vector, Vector | None],
        names: Names,
        options: Mapping[str, Any],
        allowed: Any = Learning,
    ) -> Fit:
        """From function(*before, *data, options, fit). Unless told, it learns the adaptive
        estimator at once from large data, and from a copy of small or wide data when that is
        first used."""
        result = Fit._new()
        x, y, weights = data
        result._keep(x, weights, names)
        if options.get("adaptive") is None:
            if x.rows * (x.cols + 1) <= _MOST_COPIED or x.cols > x.rows:
                precisions = None if weights is None else weights.array.copy()
                arrays = x.array.copy("K"), y.array.copy(), precisions
                kept = {}
                if options:
                    options = {k: v for k, v in options.items() if k != "adaptive"}
                    kept = {k: deepcopy(v) for k, v in options.items() if k != "progress"}
                result._later = _Refit(function, before, arrays, kept, allowed)
            else:
                options = {**options, "adaptive": True}
        elif len(options) == 1 and not options["adaptive"]:
            options = {}
        brief = is_brief(x.rows, x.cols, adaptive=options.get("adaptive"))
        run(function, (*before, *data), options, (result._out(),), allowed, brief, names)
        return result

    def _learned(self, options: Control) -> Fit:
        if (later := self._later) is not None:
            x, y, weights = later.arrays
            data = matrix("x", x), vector("y", y), optional_vector("weights", weights)
            settings: dict[str, Any] = {**later.options, **options, "adaptive": True}
            fit = Fit._new()
            inputs = (*later.before, *data)
            brief = is_brief(*x.shape, adaptive=True)
            run(later.function, inputs, settings, (fit._out(),), later.allowed, brief, self._names)
            # Another thread may have got there first, and be using its own.
            self.__dict__.setdefault("_refitted", fit)
            self._later = None
        return self._refitted or self

    def _keep(self, x: Matrix, weights: Vector | None, names: Names) -> None:
        self._x, self._weights, self._names, self._times = x, weights, names, x.times

    def __reduce__(self) -> tuple[Any, ...]:
        arrays = (self._x.array, self._weights and self._weights.array) if self.rows else ()
        return (
            _unpickle,
            (self._learned({})._save(), *arrays),
            {"_names": self._names, "_times": self._times},
        )

    def __repr__(self) -> str:
        model = self.model
        values = {
            "R2": self.r2,
            "predicted R2": self.predicted_r2,
            "training MSE": self.rss / self.total_weight,
            **with_partial(
                "leave-one-out MSE", self.press / self.total_weight, self.partial_loo_mse
            ),
            **(model._variances() if model.effects else {}),
        }
        title = f"Fit of rank {model.rank} to {model.observations} rows{model._of_groups()}"
        return summary(title, values, self.flags, model._table())


def _unpickle(saved: bytes, x: Floats | None = None, weights: Floats | None = None) -> Fit:
    result = Fit._new()
    result._load(saved)
    if x is not None:
        result._keep(*new_rows(x, weights, None, None), None)
    return result


def _with_groups(labels: Labels, effects: int) -> Any:
    """moose_fit_new_grouped, with the arguments of moose_fit_new."""

    def function(x: Matrix, y: Vector, weights: Vector | None, options: Any, fit: Any) -> Any:
        if labels.names is not None:
            texts = (c_char_p * len(labels.names))(*map(str.encode, labels.names))
            check(lib.moose_options_set_group_names(options, texts, len(texts)))
        return lib.moose_fit_new_grouped(
            x, y, weights, labels.address, x.rows, effects, options, fit
        )

    return function


def fit(
    x: ArrayLike,
    y: ArrayLike,
    weights: ArrayLike | None = None,
    *,
    groups: ArrayLike | None = None,
    effects: str | None = None,
    missing: str = "error",
    **options: Unpack[LearnedRegression],
) -> Fit:
    """Regresses y on the columns of x and, by default, an intercept. Weights are precisions.

    `groups` has a label of any kind for each row, and gives each group an effect of its own:
    "pooled", which is the default and can predict new groups, or "fixed". It may also name a
    column of x. A data frame may hold categories, text and dates; `missing` is "error", "fill" or
    "drop". See Model.encoding."""
    if effects is not None and groups is None:
        raise TypeError("effects needs groups")
    free = groups is None and not options.get("ridge")
    pooled: bool | str = groups if isinstance(groups, str) else free
    data, names, encoding, labels = training(x, y, weights, missing, options, pooled)
    function = lib.moose_fit_new
    if groups is not None and labels is None:
        check_aligned(x, y, weights, groups)
        labels = training_labels("groups", groups, data[0].rows)
    if labels is not None:
        if data[0].rows <= _MOST_COPIED:
            labels = labels._replace(codes=labels.codes.copy())
        function = _with_groups(labels, choice("effects", "pooled" if effects is None else effects))
        options.setdefault("intercept", True)  # so that there are options to hold the names
    if encoding is not None:
        function = encoding._kept_by(function)
    try:
        result = Fit._made(function, (), data, names, options, LearnedRegression)
    except InputError as error:
        raise advised(error) from None
    result._index = check_aligned(x, y, weights)
    return result
