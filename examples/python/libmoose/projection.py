"""The error that a model will make on a test sample."""

from ctypes import byref, c_double

import numpy as np

from ._arrays import Floats, Interval, fill
from ._handle import Getter, Handle, array, count, flags, marks, number
from ._native import check, choice, lib
from ._prototypes import ENUMS
from ._summary import summary, with_partial

ESTIMATORS = {value: name for name, value in ENUMS["estimator"].items()}


class Projection(Handle):
    """Made by the `project` method of a Fit, a Model, a Smoother or a Monitor."""

    _prefix = "moose_projection_"

    estimator: Getter[str] = Getter("The estimator's name.", lambda _, value: ESTIMATORS[value])
    mse = number("The projected mean squared error.")
    mae = number("The projected mean absolute error: NaN but for the adaptive estimator.")
    r2 = number("The projected R2, about the training mean.")
    test_r2 = number("The projected R2 about the test rows' own mean: the usual one.")
    rows = count("The length of the per-row arrays: 0 once merged or loaded.")
    observations = count("The number of rows with a positive weight.")
    negative_rows = count("How many rows have a negative projected error.")
    inestimable_rows = count("How many rows lie outside the span of dependent columns.")
    extrapolated_rows = count("How many rows are marked in `extrapolated`.")
    predictions = array("The predictions.", "rows")
    leverage = array("Each row's leverage.", "rows")
    noise = array("The projected variance of each outcome.", "rows")
    estimation = array("The projected variance of each prediction, and its squared bias.", "rows")
    extrapolated = marks("True for each row that lies beyond the training rows.", "rows")
    flags = flags()

    @property
    def partial(self) -> "Projection":
        """The projection of the rows that can be predicted, without per-row arrays."""
        partial = Projection._new()
        check(lib.moose_projection_partial(self._pointer, partial._out()))
        return partial

    @property
    def bias(self) -> Floats:
        """Each row's expected outcome less its prediction: 0 but for the adaptive estimator."""
        address = lib.moose_projection_bias(self._pointer)
        return self._borrow(address, self.rows) if address else np.zeros(self.rows)

    @property
    def errors(self) -> Floats:
        """Each row's projected squared error: noise plus estimation error."""
        return self.noise + self.estimation

    @property
    def parts(self) -> dict[str, float]:
        """The parts that add up to the MSE. Only the adaptive estimator has one for the bias."""
        return {
            name: lib.moose_projection_part(self._pointer, value)
            for name, value in ENUMS["part"].items()
            if name != "bias" or self.estimator == "adaptive"
        }

    def mse_interval(self, level: float = 0.95) -> tuple[float, float]:
        """An approximate interval for the MSE that the test rows will show."""
        lower, upper = c_double(), c_double()
        check(lib.moose_projection_mse_interval(self._pointer, level, byref(lower), byref(upper)))
        return lower.value, upper.value

    def intervals(self, kind: str = "prediction", level: float = 0.95) -> Interval:
        """A "prediction" or a "confidence" interval for each row."""
        bounds = Interval(*np.empty((2, self.rows)))
        code = choice("interval", kind)
        check(lib.moose_projection_intervals(self._pointer, code, level, *fill(*bounds)))
        return bounds

    def merge(self, other: "Projection") -> "Projection":
        """The projection of both test samples together, without per-row arrays."""
        if not isinstance(other, Projection):
            raise TypeError(f"cannot merge a {type(other).__name__} with a Projection")
        merged = Projection._new()
        check(lib.moose_projection_merge(self._pointer, other._pointer, merged._out()))
        return merged

    def to_bytes(self) -> bytes:
        """The projection without its per-row arrays, to merge in another process."""
        return self._save()

    @staticmethod
    def from_bytes(saved: bytes) -> "Projection":
        projection = Projection._new()
        projection._load(saved)
        return projection

    def __repr__(self) -> str:
        partial = self.partial
        others = partial.observations if self.inestimable_rows else 0
        whose = f", {others} rows" if others else ""
        values = {
            **with_partial("MSE", self.mse, (partial.mse, others)),
            **{f"  {name.replace('_', ' ')}": part for name, part in partial.parts.items()},
            f"95% interval{whose}": "{:.6g} to {:.6g}".format(*partial.mse_interval()),
            **(
                {f"mean absolute error{whose}": partial.mae} if self.estimator == "adaptive" else {}
            ),
            f"R2 about the training mean{whose}": partial.r2,
            f"R2 about the test mean{whose}": partial.test_r2,
            "extrapolated rows": self.extrapolated_rows,
        }
        title = f"Projection on {self.observations} rows, by the {self.estimator} estimator"
        return summary(title, values, self.flags)
