"""Models on subsets of the columns, compared by the error that they will make."""

from __future__ import annotations

import operator
from collections.abc import Hashable, Iterable
from ctypes import byref, c_size_t
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arrays import (
    Floats,
    Names,
    check_aligned,
    encode,
    fill,
    new_rows,
    vector,
)
from ._handle import Handle, count, number
from ._native import InputError, Matrix, Vector, check, choice, explain, lib, whole
from ._options import Control, Design, Learning, run
from ._summary import summary, table
from ._tables import advised
from .encoding import Encoding, training
from .regression import Fit
from .stream import TrainingRows
from .validation import fold_codes

if TYPE_CHECKING:
    from typing_extensions import Unpack

MORE_IS_BETTER = ("r2", "adjusted_r2")


class Errors(NamedTuple):
    mse: Floats
    standard_errors: Floats


class ProjectedRows(NamedTuple):
    predictions: Floats
    leverage: Floats
    errors: Floats


class Candidates(Handle):
    """Made by candidates(). It refers to its training data, which some methods read again."""

    _prefix = "moose_candidates_"
    _names: Names
    _data: tuple[Matrix, Vector, Vector | None]
    _intercept: bool
    _index: Any
    encoding: Encoding | None
    """As Model.encoding. Its `names` are those of the coefficients."""

    count = count("The number of candidates.")
    variance = number("The noise variance that Cp uses.")

    def __len__(self) -> int:
        return self.count

    def columns(self, index: int) -> list[Any]:
        """One candidate's columns: names for a data frame, and otherwise positions."""
        size = self._of_one("size", index)
        positions = self._borrow(self._of_one("columns", index), size, dtype=np.uintp).tolist()
        if self.encoding is not None:
            sources = self.encoding.sources
            return list(dict.fromkeys(sources[j] for j in positions))
        return [self._names[j] if self._names else j for j in positions]

    def rank(self, index: int) -> int:
        """How many of one candidate's coefficients are not dependent."""
        return int(self._of_one("rank", index))

    def flags(self, index: int) -> dict[str, str]:
        """The flags that explain any NaN among one candidate's criteria."""
        return explain(self._of_one("flags", index))

    def coefficients(self, index: int) -> Floats:
        """One candidate's intercept, then a coefficient for every column: 0 if it lacks it."""
        coefficients = np.empty(self._intercept + self._data[0].cols)
        check(self._of_one("coefficients", index, *fill(coefficients)))
        return coefficients

    def fit(self, index: int, **options: Unpack[Learning]) -> Fit:
        """One candidate's whole fit, which takes rows with all the columns."""
        before = (self, self._position(index))
        function = lib.moose_candidates_fit
        function = self.encoding._kept_by(function) if self.encoding else function
        return Fit._made(function, before, self._data, self._names, options)

    def values(self, criterion: str) -> Floats:
        """Each candidate's "rss", "r2", "adjusted_r2", "cp", "cp_mean_error",
        "cp_prediction_error", "aic", "bic" or "gcv"."""
        address = lib.moose_candidates_values(self._pointer, choice("criterion", criterion))
        return self._borrow(address, self.count)

    def press(self, **options: Unpack[Control]) -> Floats:
        """Each candidate's PRESS: a sum, not a mean."""
        press = np.empty(self.count)
        run(lib.moose_candidates_press, (self._pointer, *self._data), options, fill(press))
        return press

    def cross_validate(self, folds: ArrayLike = 10, **options: Unpack[Control]) -> Errors:
        """Each candidate's cross-validated MSE. The search is not repeated in each fold."""
        check_aligned(folds, index=self._index)
        codes, _ = fold_codes(folds, self._data[0].rows)
        errors = Errors(*np.empty((2, self.count)))
        inputs = (self._pointer, *self._data, codes.ctypes.data, codes.size)
        run(lib.moose_candidates_cv, inputs, options, fill(*errors))
        return errors

    def validate(
        self,
        x: ArrayLike,
        y: ArrayLike,
        weights: ArrayLike | None = None,
        **options: Unpack[Control],
    ) -> Errors:
        """Each candidate's MSE on a validation set."""
        errors = Errors(*np.empty((2, self.count)))
        view, precisions = self._rows(x, weights, y)
        inputs = (self._pointer, view, vector("y", y), precisions)
        run(lib.moose_candidates_validate, inputs, options, fill(*errors))
        return errors

    def project(
        self,
        x: ArrayLike,
        weights: ArrayLike | None = None,
        *,
        estimator: str = "adaptive",
        **options: Unpack[Control],
    ) -> Floats:
        """Each candidate's projected MSE on the rows of `x`, with the bias from what it omits.
        Rohlfs's estimator leaves that out."""
        test = (
            *self._rows(x, weights),
            choice("estimator", estimator),
        )
        mse = np.empty(self.count)
        run(lib.moose_candidates_project, (self._pointer, *self._data, *test), options, fill(mse))
        return mse

    def compared_rows(
        self,
        x: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        *,
        folds: ArrayLike | None = None,
        **options: Unpack[Control],
    ) -> NDArray[np.bool_]:
        """True for each row that all the candidates can predict, over which errors are taken: of
        `x` for project() and validate(), and otherwise of the training rows, for press() or,
        given `folds`, for cross_validate()."""
        data: tuple[Matrix, Vector | None, Vector | None] = self._data
        codes = None
        if x is not None:
            if folds is not None:
                raise TypeError("folds are of the training rows, so give them without x")
            view, precisions = self._rows(x, weights)
            data = (view, None, precisions)
        elif weights is not None:
            raise TypeError("weights are those of x, which is not given")
        elif folds is not None:
            check_aligned(folds, index=self._index)
            codes, _ = fold_codes(folds, data[0].rows)
            if codes.size != data[0].rows:
                raise ValueError(f"folds has {codes.size} labels for {data[0].rows} rows")
        compared = np.empty(data[0].rows, bool)
        inputs = (self._pointer, *data, None if codes is None else codes.ctypes.data)
        run(lib.moose_candidates_compared_rows, inputs, options, fill(compared))
        return compared

    def training_rows(self, **options: Unpack[Control]) -> TrainingRows:
        """Arrays with a row for each candidate and a column for each training row."""
        rows = TrainingRows(*np.empty((2, self.count, self._data[0].rows)))
        run(lib.moose_candidates_training_rows, (self._pointer, *self._data), options, fill(*rows))
        return rows

    def test_rows(
        self,
        x: ArrayLike,
        weights: ArrayLike | None = None,
        *,
        estimator: str = "adaptive",
        **options: Unpack[Control],
    ) -> ProjectedRows:
        """Arrays with a row for each candidate and a column for each row of `x`."""
        view, precisions = self._rows(x, weights)
        rows = ProjectedRows(*np.empty((3, self.count, view.rows)))
        inputs = (self._pointer, *self._data, view, precisions, choice("estimator", estimator))
        run(lib.moose_candidates_test_rows, inputs, options, fill(*rows))
        return rows

    def select(self, errors: str | ArrayLike, standard_errors: ArrayLike | None = None) -> int:
        """The index of the best candidate by a criterion's name, or of the least of `errors`.
        Given standard errors, it is the simplest within one standard error of that."""
        if isinstance(errors, str):
            errors = self.values(errors) * (-1 if errors in MORE_IS_BETTER else 1)
        values = np.ascontiguousarray(vector("errors", errors).array)
        address = None
        if standard_errors is not None:
            spreads = np.ascontiguousarray(vector("standard_errors", standard_errors).array)
            if spreads.size != values.size:
                raise ValueError(f"{spreads.size} standard errors for {values.size} errors")
            address = spreads.ctypes.data
        index = c_size_t()
        inputs = (self._pointer, values.ctypes.data, address, values.size)
        check(lib.moose_candidates_select(*inputs, byref(index)))
        return index.value

    def _rows(
        self, x: ArrayLike, weights: ArrayLike | None, y: ArrayLike | None = None
    ) -> tuple[Matrix, Vector | None]:
        check_aligned(x, y, weights)
        if self.encoding is None:
            return new_rows(x, weights, self._names, self._data[0].times)
        view, precisions = self.encoding._rows(x, weights, y)
        if weights is None and precisions is not None and (trained := self._data[2]) is not None:
            precisions.array *= trained.array[trained.array > 0].mean()
        return view, precisions

    def _position(self, index: int) -> int:
        if not -self.count <= index < self.count:
            raise IndexError(f"there is no candidate {index} among {self.count}")
        return range(self.count)[index]

    def _of_one(self, name: str, index: int, *arguments: Any) -> Any:
        return self._function(name)(self._pointer, self._position(index), *arguments)

    def __repr__(self) -> str:
        indices = range(self.count)
        criteria = {name: self.values(name) for name in ("rss", "adjusted_r2", "cp", "bic")}
        lines = table({"": indices, **criteria})
        members = table({"columns": (" ".join(map(str, self.columns(i))) for i in indices)})
        lines = [f"{left}  {right}".rstrip() for left, right in zip(lines, members, strict=True)]
        return summary(f"{self.count} candidates", {}, {}, lines)


class _Search(Handle):
    _prefix = "moose_search_"

    def set(self, function: str, *arguments: Any) -> None:
        check(self._function(function)(self._pointer, *arguments))

    def set_columns(self, function: str, columns: Iterable[Hashable], found: Candidates) -> None:
        if isinstance(columns, str):
            columns = [columns]
        if found.encoding is None:
            positions = [_position(column, found._names) for column in columns]
        else:
            positions = [j for column in columns for j in found.encoding._positions(column)]
        self.set(function, (c_size_t * len(positions))(*positions), len(positions))

    def set_blocks(self, labels: ArrayLike | None, found: Candidates) -> None:
        encoding = found.encoding
        columns = found._data[0].cols if encoding is None else len(encoding.columns)
        codes, _ = encode("blocks", np.arange(columns) if labels is None else labels)
        if codes.size != columns:
            raise ValueError(f"blocks has {codes.size} labels for {columns} columns")
        codes = codes if encoding is None else codes[encoding._blocks()]
        self.set("set_blocks", codes.ctypes.data, codes.size)


def _position(column: Any, names: Names) -> int:
    if names is None:
        return whole("a column", operator.index(column))
    if column not in names:
        raise ValueError(f"x has no column {column!r}")
    return names.index(column)


def candidates(
    x: ArrayLike,
    y: ArrayLike,
    weights: ArrayLike | None = None,
    *,
    strategy: str | Iterable[Iterable[Hashable]] = "best_subsets",
    criterion: str | None = None,
    blocks: ArrayLike | None = None,
    forced: Iterable[Hashable] = (),
    max_size: int | None = None,
    variance: float | None = None,
    limit: int | None = None,
    missing: str = "error",
    **options: Unpack[Design],
) -> Candidates:
    """Finds and fits candidates by "best_subsets", "nested", "forward" or "backward", or takes a
    list of lists of columns. "best_model" finds the one that is best by `criterion`: "bic" (the
    default), "aic" or "cp". `blocks` has a label for each column, and those with equal labels are
    in a candidate together or not at all. `limit` is the most blocks that an exact search takes.

    Tables and `missing` are as for fit(), but no category is pooled. A category is one block."""
    result = Candidates._new()
    result._data, result._names, result.encoding, _ = training(x, y, weights, missing, options)
    result._index = check_aligned(x, y, weights)
    result._intercept = bool(options.get("intercept", True))

    search = _Search._new()
    code = choice("strategy", strategy if isinstance(strategy, str) else "list")
    check(lib.moose_search_new(code, search._out()))
    if not isinstance(strategy, str):
        for columns in strategy:
            search.set_columns("add_candidate", columns, result)
    search.set_columns("set_forced", forced, result)
    if criterion is not None:
        search.set("set_criterion", choice("criterion", criterion))
    if blocks is not None or result.encoding is not None:
        search.set_blocks(blocks, result)
    if max_size is not None:
        search.set("set_max_size", whole("max_size", max_size))
    if variance is not None:
        search.set("set_variance", variance)
    if limit is not None:
        search.set("set_limit", whole("limit", limit))

    inputs = (*result._data, search._pointer)
    try:
        run(lib.moose_candidates_new, inputs, options, (result._out(),), Design)
    except InputError as error:
        raise advised(error) from None
    return result
