"""A fitted regression without its data."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from ctypes import byref, c_double, c_size_t
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arrays import (
    Floats,
    Interval,
    Names,
    Times,
    check_aligned,
    fill,
    matrix,
    new_rows,
    one_row,
    predictor_names,
    saved_names,
)
from ._groups import Labels, Levels, new_label, new_labels
from ._handle import Getter, Handle, Path, array, c_path, count, flags, marks, number
from ._native import InputError, Matrix, Table, Vector, check, choice, lib
from ._options import Control, Reading, is_brief, run
from ._prototypes import ENUMS
from ._summary import summary, table, terms
from ._tables import advised, numbers_table, reading
from .encoding import Encoding
from .projection import ESTIMATORS, Projection

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from .regression import Fit

_ADAPTIVE = choice("estimator", "adaptive")
_EFFECTS = {value: name for name, value in ENUMS["effects"].items()}


class TTests(NamedTuple):
    statistics: Floats
    p_values: Floats


class RowScore(NamedTuple):
    prediction: float
    error: float


class RowValues(NamedTuple):
    prediction: float
    error: float
    noise: float
    estimation: float
    leverage: float
    extrapolated: bool
    bias: float


_Values = c_double * len(RowValues._fields)


class Scorer(Handle):
    """Made by Model.scorer()."""

    _prefix = "moose_scorer_"
    _names: Names
    _times: Times
    _estimator: str
    _levels: Levels = None

    def score(self, row: Any, weight: float | None = None, *, group: Hashable = None) -> RowScore:
        """One row's prediction and projected squared error. A dict or a Series is read by name.
        The default weight is the mean training weight, and the default group a new one."""
        if group is not None:
            return RowScore(*self.values(row, weight, group=group)[:2])
        view = one_row(row, self._names, self._times)
        if weight is None:
            values = _Values()
            check(lib.moose_scorer_values(self._pointer, view, None, values, 2))
            return RowScore(values[0], values[1])
        prediction, error = c_double(), c_double()
        check(lib.moose_scorer_score(self._pointer, view, weight, byref(prediction), byref(error)))
        return RowScore(prediction.value, error.value)

    def values(self, row: Any, weight: float | None = None, *, group: Hashable = None) -> RowValues:
        """As score(), with the error's two parts, the leverage, the mark of extrapolation and the
        bias."""
        values = _Values()
        view = one_row(row, self._names, self._times)
        given = None if weight is None else byref(c_double(weight))
        label = None if group is None else byref(c_size_t(new_label(group, self._levels)))
        check(
            lib.moose_scorer_values_grouped(self._pointer, view, given, label, values, len(values))
        )
        return RowValues._make([*values[:-2], values[-2] != 0, values[-1]])

    def __repr__(self) -> str:
        return f"Scorer with the {self._estimator} estimator"


def score_table(function: Any, *inputs: Any) -> RowValues:
    """From the projection that function(*inputs) makes of a table of one row."""
    projection = Projection._new()
    try:
        with reading():
            check(function(*inputs, None, projection._out()))
    except InputError as error:
        if error.status != "shape":
            raise
        # The row was dropped, which leaves none.
        return RowValues(np.nan, np.nan, np.nan, np.nan, np.nan, False, np.nan)
    noise, estimation = projection.noise.item(), projection.estimation.item()
    return RowValues(
        projection.predictions.item(),
        noise + estimation,
        noise,
        estimation,
        projection.leverage.item(),
        projection.extrapolated.item(),
        projection.bias.item() if projection.estimator == "adaptive" else 0.0,
    )


class _TableScorer(Scorer):
    """For a model with an encoding, whose rows are tables of one row."""

    _model: Model
    _encoding: Encoding

    def score(self, row: Any, weight: float | None = None, *, group: Hashable = None) -> RowScore:
        return RowScore(*self.values(row, weight, group=group)[:2])

    def values(self, row: Any, weight: float | None = None, *, group: Hashable = None) -> RowValues:
        model = self._model
        label = None if group is None else byref(c_size_t(new_label(group, self._levels)))
        pointer, code = model._with(self._estimator, {})
        rows = self._encoding._row(row, weights=weight)
        return score_table(lib.moose_model_project_table, pointer, rows, label, code)


class Model(Handle):
    """Made by Fit.model or Model.load(): all that deployment needs. It pickles."""

    _prefix = "moose_model_"
    names: Names = None
    """The predictors' names. Without an `encoding`, later data frames are matched by these."""
    _times: Times = None
    _source: Fit | None = None
    """A fit that has yet to learn the adaptive estimator."""

    predictors = count("The number of columns of x.")
    has_intercept: Getter[bool] = Getter("Whether there is an intercept.")
    size = count("The number of coefficients.")
    rank = count("How many coefficients are not dependent.")
    observations = count("The number of training rows with a positive weight.")
    coefficients = array(
        "The coefficients, the intercept first. A dependent column's is 0.", "size"
    )
    standard_errors = array("The classical standard errors.", "size")
    dependent = marks("True for each coefficient whose column depends on those before it.", "size")
    variance = number("The estimated noise variance of a row of weight 1.")
    effects: Getter[str | None] = Getter(
        '"pooled" or "fixed"; None without groups.', lambda _, value: _EFFECTS.get(value)
    )
    groups = count("The number of groups.")
    group_effects = array("What each of `group_labels` adds to its rows' predictions.", "groups")
    between_variance = number("The variance of pooled effects; `variance` is that within groups.")
    flags = flags()

    @property
    def group_labels(self) -> NDArray[Any]:
        """The groups' labels: whole numbers, or else their text."""
        names = saved_names(lib.moose_model_group_names(self._pointer))
        return self._codes() if names is None else np.array(names, object)

    @property
    def encoding(self) -> Encoding | None:
        """How the model reads tables, if it was fitted to more than plain numbers."""
        return Encoding._of(lib.moose_model_encoding(self._pointer), self)

    def covariance(self) -> Floats:
        """The classical covariance of the coefficients."""
        return self._covariance(self.size)

    def t_tests(self) -> TTests:
        """Each coefficient's t statistic and two-sided p-value."""
        tests = TTests(*np.empty((2, self.size)))
        check(lib.moose_model_t_tests(self._pointer, *fill(*tests)))
        return tests

    def intervals(self, level: float = 0.95) -> Interval:
        """A confidence interval for each coefficient."""
        bounds = Interval(*np.empty((2, self.size)))
        check(lib.moose_model_intervals(self._pointer, level, *fill(*bounds)))
        return bounds

    def predict(
        self, x: ArrayLike, *, groups: ArrayLike | None = None, **options: Unpack[Reading]
    ) -> Floats:
        """The prediction for each row, or NaN if it is not estimable. Without `groups`, a pooled
        model takes each row to be of a new group."""
        if (options or self.names is not None) and (rows := self._table_of(x, None, options)):
            predictions = np.empty(rows.rows)
            labels = None if groups is None else self._labels(groups, rows.rows, x)
            given = (self._pointer, rows, labels and labels.address)
            brief = is_brief(rows.rows, self.predictors)
            with reading():
                run(
                    lib.moose_model_predict_table, given, options, fill(predictions), Reading, brief
                )
            return predictions
        view = matrix("x", x, self.names, self._times)
        predictions = np.empty(view.rows)
        brief = is_brief(view.rows, view.cols)
        function = lib.moose_model_predict
        inputs: list[Any] = [self._pointer, view]
        if groups is not None:
            labels = self._labels(groups, view.rows, x)
            function, inputs = lib.moose_model_predict_grouped, [*inputs, labels.address]
        try:
            run(function, tuple(inputs), options, fill(predictions), brief=brief)
        except InputError as error:
            raise advised(error) from None
        return predictions

    def project(
        self,
        x: ArrayLike,
        weights: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        estimator: str | None = None,
        **options: Unpack[Reading],
    ) -> Projection:
        """The error to expect on these rows, by "adaptive", "shrunk", "rohlfs" or "classical".
        The default is the first of these that the model has. `groups` are as for predict()."""
        if (options or self.names is not None) and (rows := self._table_of(x, weights, options)):
            control: Any = {name: value for name, value in options.items() if name != "missing"}
            pointer, code = self._with(estimator, control)
            projection = Projection._new()
            labels = None if groups is None else self._labels(groups, rows.rows, x, weights)
            inputs = [pointer, rows, labels and labels.address, code]
            brief = is_brief(rows.rows, self.predictors, adaptive=True)
            with reading():
                run(
                    lib.moose_model_project_table,
                    tuple(inputs),
                    options,
                    (projection._out(),),
                    Reading,
                    brief,
                )
            return projection
        view, precisions = new_rows(x, weights, self.names, self._times)
        pointer, code = self._with(estimator, options)
        function, inputs = lib.moose_projection_new, [pointer, view, precisions]
        if groups is not None:
            labels = self._labels(groups, view.rows, x, weights)
            function, inputs = (
                lib.moose_projection_new_grouped,
                [*inputs, labels.address, view.rows],
            )
        projection = Projection._new()
        brief = is_brief(view.rows, view.cols, adaptive=code == _ADAPTIVE)
        try:
            run(function, (*inputs, code), options, (projection._out(),), brief=brief)
        except InputError as error:
            raise advised(error) from None
        return projection

    def scorer(self, estimator: str | None = None) -> Scorer:
        """The model, arranged to score one row at a time."""
        pointer, code = self._with(estimator, {})
        scorer = Scorer._new()
        if (encoding := self.encoding) is None:
            check(lib.moose_scorer_new(pointer, code, scorer._out()))
        else:
            scorer = _TableScorer._new()
            scorer._model, scorer._encoding = self, encoding
        scorer._names, scorer._times, scorer._estimator = self.names, self._times, ESTIMATORS[code]
        scorer._levels = self._levels()
        return scorer

    def hat(
        self,
        x: ArrayLike,
        train: ArrayLike,
        train_weights: ArrayLike | None = None,
        **options: Unpack[Control],
    ) -> Floats:
        """Element (j, i) is the weight of row i of `train` in the prediction for row j of `x`."""
        view, _ = self._design(x, None)
        rows, precisions = self._design(train, train_weights)
        hat = np.empty((view.rows, rows.rows))
        run(lib.moose_model_hat, (self._pointer, view, rows, precisions), options, fill(hat))
        return hat

    def to_bytes(self) -> bytes:
        """The C library's format, with the columns' names as text."""
        return self._save(self._with(None, {})[0])

    def save(self, path: Path) -> None:
        """Writes the C library's format, replacing the file atomically."""
        check(lib.moose_model_save_file(self._with(None, {})[0], c_path(path)))

    @staticmethod
    def from_bytes(saved: bytes, names: Iterable[Hashable] | None = None) -> Model:
        """`names`, in the training order, stand in for any that were saved."""
        model = Model._new()
        model._load(saved)
        model.names = predictor_names(
            names, model.predictors, lib.moose_model_names(model._pointer)
        )
        return model

    @staticmethod
    def load(path: Path, names: Iterable[Hashable] | None = None) -> Model:
        """`names`, in the training order, stand in for any that were saved."""
        model = Model._new()
        check(lib.moose_model_load_file(c_path(path), model._out()))
        model.names = predictor_names(
            names, model.predictors, lib.moose_model_names(model._pointer)
        )
        return model

    def _table_of(self, x: ArrayLike, weights: ArrayLike | None, options: Reading) -> Table | None:
        """None if the rows can be read as plain numbers."""
        if (encoding := self.encoding) is not None:
            return encoding._table(x, weights=weights)
        if "missing" not in options:
            return None
        saved = saved_names(lib.moose_model_names(self._pointer))
        view, precisions = new_rows(x, weights, self.names, self._times)
        return numbers_table(view.array, terms(saved, self.predictors, False), precisions)

    def _design(self, x: ArrayLike, weights: ArrayLike | None) -> tuple[Matrix, Vector | None]:
        if (encoding := self.encoding) is None:
            return new_rows(x, weights, self.names, self._times)
        return encoding._rows(x, weights)

    def _codes(self) -> NDArray[np.uint64]:
        address = lib.moose_model_group_labels(self._pointer)
        return self._borrow(address, self.groups, dtype=np.uint64)

    def _levels(self) -> Levels:
        # A fit makes a new Model each time that it is asked for one.
        kept = vars(self._owner or self)
        if "_kept_levels" not in kept:
            names = saved_names(lib.moose_model_group_names(self._pointer))
            kept["_kept_levels"] = (
                dict(zip(names, self._codes().tolist(), strict=True)) if names else None
            )
        levels: Levels = kept["_kept_levels"]
        return levels

    def _labels(self, groups: ArrayLike, rows: int, *others: Any) -> Labels:
        if self.effects is None:
            raise ValueError("the model was fitted without groups")
        check_aligned(*others, groups)
        return new_labels(groups, rows, self._levels())

    def _of_groups(self) -> str:
        return f" in {self.groups} groups, with {self.effects} effects" if self.effects else ""

    def _variances(self) -> dict[str, float]:
        within = {"variance within groups" if self.effects else "variance": self.variance}
        between = {"variance between groups": self.between_variance}
        return within | between if self.effects == "pooled" else within

    def _with(self, estimator: str | None, options: Control) -> tuple[Any, int]:
        """A model that has the estimator, if any does, and the estimator's value."""
        code = _ADAPTIVE if estimator is None else choice("estimator", estimator)
        pointer: Any = self._pointer
        if code == _ADAPTIVE and self._source is not None:
            pointer = lib.moose_fit_model(self._source._learned(options)._pointer)
        return pointer, lib.moose_model_estimator(pointer) if estimator is None else code

    def _table(self) -> list[str]:
        tests = self.t_tests()
        return table(
            {
                "": terms(self.names, self.predictors, self.has_intercept),
                "coefficient": self.coefficients,
                "standard error": self.standard_errors,
                "t": tests.statistics,
                "p": tests.p_values,
            }
        ) + (encoding._notes() if (encoding := self.encoding) else [])

    def __reduce__(self) -> tuple[Any, ...]:
        return Model.from_bytes, (self.to_bytes(), self.names), {"_times": self._times}

    def __repr__(self) -> str:
        title = f"Model of rank {self.rank} from {self.observations} rows{self._of_groups()}"
        return summary(title, self._variances(), self.flags, self._table())
