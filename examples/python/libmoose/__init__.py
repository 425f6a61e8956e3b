"""How well a linear regression will predict on data it has not seen.

>>> import libmoose
>>> fit = libmoose.fit([0, 1, 2, 3, 4], [1, 3, 2, 5, 4])
>>> round(fit.project([5], estimator="rohlfs").mse, 6)
2.960571
"""

from ._native import Error, FileError, InputError, StateError, version
from .basis import Polynomial, polynomial
from .encoding import Encoding
from .inference import Jackknife
from .many import Many, ManyProjection, fit_many
from .model import Model, Scorer
from .monitoring import Monitor, monitor
from .projection import Projection
from .regression import Fit, fit
from .ridge import RidgePath, ridge_path
from .selection import Candidates, candidates
from .smoothing import Forecast, Smoother, ar1, gls, matrix_smoother, neighbours, spline
from .stream import Stream
from .validation import (
    CrossValidation,
    Scores,
    cross_validate,
    scores,
    split_folds,
    split_parts,
    validate_forward,
)

__all__ = [
    "Candidates",
    "CrossValidation",
    "Encoding",
    "Error",
    "FileError",
    "Fit",
    "Forecast",
    "InputError",
    "Jackknife",
    "Many",
    "ManyProjection",
    "Model",
    "Monitor",
    "Polynomial",
    "Projection",
    "RidgePath",
    "Scorer",
    "Scores",
    "Smoother",
    "StateError",
    "Stream",
    "ar1",
    "candidates",
    "cross_validate",
    "fit",
    "fit_many",
    "gls",
    "matrix_smoother",
    "monitor",
    "neighbours",
    "polynomial",
    "ridge_path",
    "scores",
    "spline",
    "split_folds",
    "split_parts",
    "validate_forward",
    "version",
]
