"""Ridge regression at many penalties, from one decomposition."""

from __future__ import annotations

from ctypes import byref, c_double
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from ._arrays import Floats, Names, optional_vector
from ._handle import Handle, array, count, flags
from ._native import InputError, Matrix, Vector, check, choice, lib
from ._options import Learning, PenaltyShape, run
from ._summary import summary, table
from ._tables import advised
from .encoding import Encoding, training
from .regression import Fit

if TYPE_CHECKING:
    from typing_extensions import Unpack


def penalty_rule(penalty: str | float | None, df: float | None, default: str) -> tuple[int, float]:
    """The C rule and its value, from a penalty, the name of a score, or a target tr H."""
    if df is not None:
        if penalty is not None:
            raise ValueError("give a rule for the penalty or a target df, not both")
        return choice("penalty_rule", "df"), df
    if penalty is None:
        penalty = default
    if not isinstance(penalty, str):
        return choice("penalty_rule", "given"), penalty
    if penalty not in ("gcv", "press"):
        raise ValueError(f"{penalty!r} is not one of 'gcv', 'press'")
    return choice("penalty_rule", penalty), 0


class RidgePath(Handle):
    """Made by ridge_path(). Arrays have an element, or a row, for each penalty.
    It refers to its training data, which fit() reads again."""

    _prefix = "moose_ridge_path_"
    _data: tuple[Matrix, Vector, Vector | None]
    _names: Names
    encoding: Encoding | None
    """As Model.encoding."""

    size = count("The number of coefficients at each penalty.")
    count = count("The number of penalties.")
    penalties = array("The penalties.", "count")
    coefficients = array("The coefficients, the intercept first.", "count", "size")
    rss = array("The residual sums of squares.", "count")
    press = array("The sums of the squared leave-one-out residuals.", "count")
    gcv = array("Generalised cross-validation's errors.", "count")
    flags = flags()

    def df(self, kind: str = "trace") -> Floats:
        """Effective degrees of freedom, of the kinds that Fit.df() takes."""
        return self._borrow(lib.moose_ridge_path_df(self._pointer, choice("df", kind)), self.count)

    def choose(self, score: str | None = None, *, df: float | None = None) -> float:
        """The penalty with the least "press" (the default) or "gcv", or that with tr H = `df`."""
        penalty = c_double()
        rule = penalty_rule(score, df, "press")
        check(lib.moose_ridge_path_choose(self._pointer, *rule, byref(penalty)))
        return penalty.value

    def fit(
        self,
        penalty: str | float | None = None,
        *,
        df: float | None = None,
        **options: Unpack[Learning],
    ) -> Fit:
        """The whole fit at one penalty: a number, or that which choose() gives."""
        chosen = c_double()
        rule = penalty_rule(penalty, df, "press")
        check(lib.moose_ridge_path_choose(self._pointer, *rule, byref(chosen)))
        function = lib.moose_ridge_path_fit
        function = self.encoding._kept_by(function) if self.encoding else function
        return Fit._made(function, (self, chosen), self._data, self._names, options)

    def __repr__(self) -> str:
        columns = {"penalty": self.penalties, "df": self.df(), "PRESS": self.press, "GCV": self.gcv}
        step = max(1, self.count // 10)
        lines = table({name: values[::step] for name, values in columns.items()})
        shown = f", one in {step} shown" if step > 1 else ""
        return summary(f"Ridge path of {self.count} penalties{shown}", {}, self.flags, lines)


def ridge_path(
    x: ArrayLike,
    y: ArrayLike,
    weights: ArrayLike | None = None,
    *,
    penalties: ArrayLike | None = None,
    missing: str = "error",
    **options: Unpack[PenaltyShape],
) -> RidgePath:
    """Fits at each of `penalties`: by default 100, from almost no shrinkage to almost complete.
    Tables and `missing` are as for fit(), but no category is pooled."""
    result = RidgePath._new()
    result._data, result._names, result.encoding, _ = training(x, y, weights, missing, options)
    inputs = (*result._data, optional_vector("penalties", penalties))
    try:
        run(lib.moose_ridge_path_new, inputs, options, (result._out(),), PenaltyShape)
    except InputError as error:
        raise advised(error) from None
    return result
