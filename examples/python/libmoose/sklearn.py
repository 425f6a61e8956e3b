"""Estimators for scikit-learn, 1.2 or later."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, MetaEstimatorMixin, RegressorMixin, clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectorMixin
from sklearn.model_selection import cross_val_predict
from sklearn.utils.validation import check_is_fitted

from . import _sklearn_input as given
from ._arrays import Floats, Interval
from ._sklearn_fitting import Problem, detached
from .model import Model
from .monitoring import monitor
from .projection import Projection
from .selection import MORE_IS_BETTER, Candidates, candidates

__all__ = ["Monitored", "Regressor", "Selector", "project"]

# The most columns whose best subsets take under a second, even at worst.
_MOST_EXACT = 30


class _Supervised(BaseEstimator):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.target_tags.required = True
        return tags

    def _more_tags(self) -> dict[str, Any]:
        return {"requires_y": True}


class Regressor(RegressorMixin, _Supervised):
    """Least squares or ridge regression that also projects its error on new rows.

    `ridge` is the penalty, as Ridge's alpha; or "press" or "gcv", to choose it by that score.
    The other options are those of libmoose.fit(). Once fitted it has `coef_`, `intercept_`, the
    penalty `ridge_`, and `model_`, a libmoose.Model."""

    def __init__(
        self,
        ridge: float | str = 0,
        *,
        fit_intercept: bool = True,
        standardise: bool = False,
        missing: str = "error",
        threads: int = 0,
    ) -> None:
        self.ridge = ridge
        self.fit_intercept = fit_intercept
        self.standardise = standardise
        self.missing = missing
        self.threads = threads

    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Regressor:
        """Weights give the coefficients that repeating the rows would. Projections and
        intervals take them for precisions."""
        table = given.is_table(X) or self.missing != "error"
        X, y = given.training(self, X, y, 2 if isinstance(self.ridge, str) else 1)
        options: dict[str, Any] = self._control()
        if not self.fit_intercept:
            options["intercept"] = False
        if self.standardise:
            options["standardise"] = True
        if self.missing != "error":
            options["missing"] = self.missing
        names = tuple(self.feature_names_in_) if hasattr(self, "feature_names_in_") else None
        problem = Problem(X, y, given.precisions(sample_weight, X.shape[0]), options, names)
        penalty = problem.choose(self.ridge) if isinstance(self.ridge, str) else float(self.ridge)
        if penalty:
            problem = problem._replace(penalty=penalty)

        # Most fits, as in a search, are never asked for a projection.
        model = None if not table and problem.can_wait else detached(problem.model(True))
        coefficients = model.coefficients if model and table else problem.coefficients(model)
        self._model: Model | Problem = model or problem.copy()
        self._table, self._encodes_frames = table, hasattr(X, "columns")
        self.ridge_ = penalty
        self.intercept_ = float(coefficients[0]) if self.fit_intercept else 0.0
        self.coef_ = coefficients[bool(self.fit_intercept) :].copy()
        return self

    @property
    def model_(self) -> Model:
        check_is_fitted(self, "coef_")
        return self._learned()

    def _learned(self) -> Model:
        if isinstance(model := self._model, Problem):
            model = self._model = detached(model.model(True))
        return model

    def __getstate__(self) -> Any:
        """A pickle holds the model in place of the rows, unless they are the smaller."""
        waiting = vars(self).get("_model")
        if isinstance(waiting, Problem) and not waiting.is_smaller_than_model:
            self._learned()
        return super().__getstate__()

    def _control(self) -> dict[str, Any]:
        return {"threads": self.threads} if self.threads else {}

    def predict(self, X: Any) -> Floats:
        """Finite even where the training rows leave a prediction undetermined."""
        predictions: Floats
        if given.matches(self, X) and hasattr(self, "coef_") and not self._table:
            with np.errstate(invalid="ignore"):
                predictions = X @ self.coef_
            if np.isfinite(predictions).all():
                predictions += self.intercept_
                return predictions
        X = self._checked(X)
        if self._table:
            # Read as a table, a row is predicted even if it breaks a relation between columns.
            return self._learned().predict(given.dense(X), missing=self.missing, **self._control())
        predictions = X @ self.coef_ + self.intercept_
        return predictions

    def project(
        self, X: Any, sample_weight: ArrayLike | None = None, *, estimator: str | None = None
    ) -> Projection:
        """The error to expect on these rows, as Model.project() gives it."""
        if not (given.matches(self, X) and hasattr(self, "coef_")):
            X = given.dense(self._checked(X))
        weights = given.precisions(sample_weight, len(X))
        return self._learned().project(X, weights, estimator=estimator, **self._control())

    def predict_interval(
        self, X: Any, sample_weight: ArrayLike | None = None, *, level: float = 0.95
    ) -> Interval:
        """The lower and the upper end of an interval for each row's outcome."""
        return self.project(X, sample_weight).intervals(level=level)

    def _checked(self, x: Any) -> Any:
        check_is_fitted(self, "coef_")
        return x if self._encodes_frames and hasattr(x, "columns") else given.validated(self, x)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing != "error"
        return tags

    def _more_tags(self) -> dict[str, Any]:
        return {"allow_nan": self.missing != "error"}


class Selector(SelectorMixin, _Supervised):
    """Keeps the columns of the best of libmoose.candidates(), and at least one.

    `criterion` is "bic", "aic", "cp", "gcv", "adjusted_r2" or "press". The default is BIC, made
    stricter where the columns outnumber half of the rows. The default `strategy` is "best_subsets"
    for up to 30 columns or blocks, and "forward" for more. The default `max_size` is half of the
    rows. Once fitted it has the mask `support_`."""

    def __init__(
        self,
        criterion: str | None = None,
        *,
        strategy: str | None = None,
        max_size: int | None = None,
        forced: Iterable[Hashable] = (),
        blocks: ArrayLike | None = None,
        fit_intercept: bool = True,
        threads: int = 0,
    ) -> None:
        self.criterion = criterion
        self.strategy = strategy
        self.max_size = max_size
        self.forced = forced
        self.blocks = blocks
        self.fit_intercept = fit_intercept
        self.threads = threads

    def fit(self, X: Any, y: Any, weights: ArrayLike | None = None) -> Selector:
        """`weights` are precisions. Criteria count rows, so a weight is no repetition."""
        X, y = given.training(self, X, y, 2)
        data = given.dense(X), y, given.precisions(weights, X.shape[0])
        rows = X.shape[0] if data[2] is None else np.count_nonzero(data[2])
        forced = self._forced()
        # Every criterion favours a subset with nearly as many columns as there are rows.
        cap = max(rows // 2, len(forced), 1) if self.max_size is None else self.max_size
        units = X.shape[1] if self.blocks is None else len(np.unique(np.asarray(self.blocks)))
        strategy = self.strategy or ("best_subsets" if units <= _MOST_EXACT else "forward")
        search: dict[str, Any] = {
            "forced": forced,
            "blocks": self.blocks,
            "max_size": cap,
            "intercept": self.fit_intercept,
            "threads": self.threads,
        }
        criterion = self.criterion if strategy == "best_model" else None
        found = candidates(*data, strategy=strategy, criterion=criterion, **search)
        if strategy == "best_model" and not found.columns(0):
            found = candidates(*data, strategy="forward", **search)
        best = set(self._best_columns(found, rows, units))
        labels = found.encoding.columns if found.encoding else found._names or range(X.shape[1])
        self.support_ = np.array([label in best for label in labels])
        return self

    def _forced(self) -> list[Any]:
        """Text is a column's name, and a number its position."""
        names = list(getattr(self, "feature_names_in_", ()))
        columns: Iterable[Hashable] = [self.forced] if isinstance(self.forced, str) else self.forced
        if unknown := [c for c in columns if isinstance(c, str) and c not in names]:
            raise ValueError(f"X has no column {unknown[0]!r}")
        return [names.index(c) if isinstance(c, str) else c for c in columns]

    def _errors(self, found: Candidates, rows: int, units: int) -> Floats:
        if self.criterion == "press":
            return found.press(threads=self.threads)
        errors = found.values(self.criterion or "bic")
        if self.criterion is None and units > rows / 2:
            # The luckiest of p idle columns lowers the deviance by about 2 log p.
            errors = errors + 2 * math.log(units) * np.array([*map(found.rank, range(len(found)))])
        return -errors if self.criterion in MORE_IS_BETTER else errors

    def _best_columns(self, found: Candidates, rows: int, units: int) -> list[Any]:
        errors = self._errors(found, rows, units)
        useful = np.array([bool(found.columns(i)) for i in range(len(found))])
        if not useful.any():
            raise ValueError("no column can be selected: each is constant, or beyond max_size")
        # An exact fit has no likelihood, and no larger candidate is better.
        for i in np.flatnonzero(useful & np.isnan(found.values("bic"))).tolist():
            if found.rank(i) < rows:
                return found.columns(i)
        if useful.sum() == 1:
            return found.columns(int(useful.argmax()))
        if np.isnan(errors[useful]).all():
            raise ValueError(f"{self.criterion or 'bic'!r} is undefined: there are too few rows")
        return found.columns(found.select(np.where(useful, errors, np.nan)))

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self, "support_")
        return self.support_


class Monitored(MetaEstimatorMixin, RegressorMixin, BaseEstimator):
    """Any regressor, with a projection of its error from libmoose.monitor().

    By default `estimator` is fitted already, and fit() takes reference rows that it has not seen.
    Given `cv`, a number of folds or a splitter, fit() fits a clone to all the rows and learns from
    out-of-fold predictions. Once fitted it has `estimator_` and `monitor_`."""

    def __init__(self, estimator: Any, *, cv: Any = None, threads: int = 0) -> None:
        self.estimator = estimator
        self.cv = cv
        self.threads = threads

    def fit(
        self, X: Any, y: Any, weights: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Monitored:
        """`weights` are precisions, for the monitor alone. `groups` are for the splitter."""
        y = given.outcomes(y)
        if self.cv is None:
            estimator = self.estimator
            try:
                predictions = estimator.predict(X)
            except NotFittedError as error:
                raise NotFittedError(
                    "the estimator is not fitted, or was cloned; fit it first, or give cv"
                ) from error
        else:
            estimator = clone(self.estimator).fit(X, y)
            predictions = cross_val_predict(self.estimator, X, y, groups=groups, cv=self.cv)
        x = _features(estimator, X)
        precisions = given.precisions(weights, len(y))
        # The estimator has taken any gaps, and may be given some later.
        self.monitor_ = monitor(x, y, predictions, precisions, missing="fill", threads=self.threads)
        self._by_name = hasattr(x, "columns")
        self.estimator_ = estimator
        return self

    def predict(self, X: Any) -> Any:
        """The estimator's own predictions."""
        check_is_fitted(self, "monitor_")
        return self.estimator_.predict(X)

    def project(self, X: Any, sample_weight: ArrayLike | None = None) -> Projection:
        """The error to expect on these rows, as Monitor.project() gives it."""
        predictions = self.predict(X)
        weights = given.precisions(sample_weight, len(predictions))
        x = _features(self.estimator_, X)
        x = x if self._by_name else np.asarray(x)
        return self.monitor_.project(x, predictions, weights, threads=self.threads)

    def predict_interval(
        self, X: Any, sample_weight: ArrayLike | None = None, *, level: float = 0.95
    ) -> Interval:
        """The lower and the upper end of an interval for each row's outcome."""
        return self.project(X, sample_weight).intervals(level=level)

    @property
    def n_features_in_(self) -> Any:
        return self.estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> Any:
        return self.estimator_.feature_names_in_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if hasattr(self.estimator, "__sklearn_tags__"):
            tags.input_tags = self.estimator.__sklearn_tags__().input_tags
        return tags


def _features(estimator: Any, x: Any) -> Any:
    return given.dense(given.last_step(estimator, x)[1])


def project(
    model: Any, X: Any, sample_weight: ArrayLike | None = None, **options: Any
) -> Projection:
    """The projection of a Pipeline or a search that ends in a Regressor or a Monitored, for rows
    as its predict() takes them."""
    last, x = given.last_step(model, X)
    if not isinstance(last, Regressor | Monitored):
        check_is_fitted(last)
        raise TypeError(f"a {type(last).__name__} has no projection; wrap the model in Monitored")
    return last.project(x, sample_weight, **options)
