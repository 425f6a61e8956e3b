"""scikit-learn's input, in any of its releases from 1.2, as the library's."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.pipeline import Pipeline
from sklearn.utils import validation

from ._arrays import Floats, column_names
from ._columns import NUMERIC_KINDS

# Elements of a sparse matrix that are ever made dense at once: 8 GiB.
_MOST_DENSE = 2**30
# The library would refuse more, but only once they had been made dense.
_MOST_COLUMNS = 20_000


def is_plain(data: Any, dimensions: int) -> bool:
    """Whether the library can check it alone, in far less time than scikit-learn takes."""
    return (
        type(data) is np.ndarray
        and data.dtype == np.float64
        and data.ndim == dimensions
        and data.size > 0
    )


def is_table(x: Any) -> bool:
    """Whether it is a data frame of more than numbers."""
    if not hasattr(x, "columns"):
        return False
    types = getattr(x, "dtypes", [object])  # Arrow has none
    return not all(
        each.is_numeric()
        if hasattr(each, "is_numeric")
        else getattr(each, "kind", "O") in NUMERIC_KINDS
        for each in types
    )


def validated(estimator: Any, *data: Any, **checks: Any) -> Any:
    """Doubles, dense or in compressed rows: x and y for training, or x alone afterwards."""
    checks.update(reset=len(data) > 1, accept_sparse="csr", dtype=np.float64)
    finite = "allow-nan" if getattr(estimator, "missing", "error") != "error" else True
    if hasattr(validation, "validate_data"):
        return validation.validate_data(estimator, *data, ensure_all_finite=finite, **checks)
    return estimator._validate_data(*data, force_all_finite=finite, **checks)


def outcomes(y: Any) -> Floats:
    array: Floats = validation.column_or_1d(y, dtype=np.float64, warn=True)
    validation.assert_all_finite(array, input_name="y")
    return array


def training(estimator: Any, x: Any, y: Any, least_rows: int) -> Any:
    """x and y, checked. Sets `n_features_in_` and `feature_names_in_`."""
    if is_table(x):
        names = column_names(x) or ()
        vars(estimator).pop("feature_names_in_", None)
        if all(isinstance(name, str) for name in names):
            estimator.feature_names_in_ = np.array(names, object)
        estimator.n_features_in_ = len(names)
        return x, outcomes(y)
    if is_plain(x, 2) and is_plain(y, 1) and len(x) >= least_rows:
        vars(estimator).pop("feature_names_in_", None)
        estimator.n_features_in_ = x.shape[1]
        return x, y
    return validated(estimator, x, y, y_numeric=True, ensure_min_samples=least_rows)


def matches(estimator: Any, x: Any) -> bool:
    """Whether x is plain, and has the columns of the training array."""
    fitted = vars(estimator)
    return (
        is_plain(x, 2)
        and x.shape[1] == fitted.get("n_features_in_")
        and "feature_names_in_" not in fitted
    )


def precisions(weights: Any, rows: int) -> Floats | None:
    if weights is None:
        return None
    array = np.asarray(weights, np.float64)
    if array.shape not in ((), (rows,)):
        raise ValueError(f"the weights have the shape {array.shape}, but x has {rows} rows")
    if not array.any():
        raise ValueError("every weight is zero")
    return np.broadcast_to(array, rows)


def dense(x: Any) -> Any:
    if not sparse.issparse(x):
        return x
    rows, columns = x.shape
    if columns > _MOST_COLUMNS:
        raise ValueError(f"x has {columns} columns, but the limit is {_MOST_COLUMNS}")
    if rows * columns > _MOST_DENSE:
        raise ValueError(
            f"x is sparse, and its {rows} by {columns} elements are more than the {_MOST_DENSE}"
            " that are made dense at once"
        )
    return x.toarray()


def last_step(estimator: Any, x: Any) -> tuple[Any, Any]:
    """The estimator that ends any pipelines and searches, and x as it reaches that one."""
    while True:
        if isinstance(estimator, Pipeline):
            for _, step in estimator.steps[:-1]:
                x = x if step in (None, "passthrough") else step.transform(x)
            estimator = estimator.steps[-1][1]
        elif type(estimator).__name__ == "FrozenEstimator":
            estimator = estimator.estimator
        elif hasattr(estimator, "best_estimator_"):
            estimator = estimator.best_estimator_
        else:
            return estimator, x
