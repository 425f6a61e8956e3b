"""A Regressor's two fits: its coefficients, and the model that projects, which can wait."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, lsqr

from ._arrays import Floats, Names
from ._sklearn_input import dense
from .model import Model
from .regression import fit
from .ridge import ridge_path
from .stream import Stream

# Elements of a sparse matrix that are made dense for one chunk: 8 MiB, which stays in the cache.
_CHUNK = 2**20
# Elements of a tall, dense x that are worth a copy, to put off the model: 64 MiB.
_MOST_COPIED = 2**23
# Of an iterative solution's residuals with any column, in units of y: near rounding error.
_MOST_CORRELATION = 1e-11


class Problem(NamedTuple):
    x: Any
    y: Any
    weights: Floats | None
    options: dict[str, Any]
    """Those of a ridge path that are not at their defaults."""
    names: Names
    penalty: float = 0

    @property
    def is_wide(self) -> bool:
        return bool(self.x.shape[1] >= self.x.shape[0])

    @property
    def can_wait(self) -> bool:
        return self.is_wide or sparse.issparse(self.x) or self.x.size <= _MOST_COPIED

    @property
    def is_smaller_than_model(self) -> bool:
        return bool(self.x.size <= self.x.shape[1] ** 2)

    def copy(self) -> Problem:
        x = self.x.copy() if sparse.issparse(self.x) else self.x.copy("K")
        weights = None if self.weights is None else self.weights.copy()
        return Problem(x, self.y.copy(), weights, *self[3:])

    def choose(self, score: str) -> float:
        return ridge_path(dense(self.x), self.y, self.weights, **self.options).choose(score)

    def model(self, adaptive: bool | None) -> Model:
        options = {**self.options, "ridge": self.penalty} if self.penalty else self.options
        if self._is_long() and "missing" not in options:
            stream = Stream(self.x.shape[1], adaptive=adaptive, **options)
            model = stream.run(self._chunks, threads=options.get("threads", 0)).model
        else:
            model = fit(dense(self.x), self.y, self.weights, adaptive=adaptive, **options).model
        model.names = model.names or self.names
        return model

    def coefficients(self, model: Model | None) -> Floats:
        """Of those that fit equally well, the shortest slopes, which predict every row."""
        if sparse.issparse(self.x) and (iterated := self._iterated()) is not None:
            return iterated
        if model is None and not self.is_wide:
            model = self.model(False)
        if model is not None and (self.penalty or model.rank == model.size):
            return model.coefficients
        if model is None or not self._is_long():
            options = self.options if self.penalty else {**self.options, "standardise": False}
            data = dense(self.x), self.y, self.weights
            shortest: Floats = ridge_path(*data, penalties=[self.penalty], **options).coefficients[
                0
            ]
            return shortest
        relations = self._relations(model)
        slopes = slice(int(model.has_intercept), None)
        excess = linalg.lstsq(relations[slopes], model.coefficients[slopes])[0]
        shortest = model.coefficients - relations @ excess
        return shortest

    def _iterated(self) -> Floats | None:
        """By LSQR, if that meets the normal equations in less time than a dense fit takes."""
        x, (rows, columns) = self.x, self.x.shape
        weights = np.ones(rows) if self.weights is None else self.weights
        sound = np.isfinite(weights.sum() + self.penalty) and min(weights.min(), self.penalty) >= 0
        if rows * columns <= _CHUNK or "standardise" in self.options or not sound:
            return None
        intercept = self.options.get("intercept", True)
        shares, roots = intercept * weights / weights.sum(), np.sqrt(weights)
        means, level = shares @ x, shares @ self.y
        y, transposed = roots * (self.y - level), x.T
        design = LinearOperator(
            x.shape,
            lambda slopes: roots * (x @ slopes - means @ slopes),
            lambda values: transposed @ (roots * values) - means * (roots @ values),
            dtype=float,
        )
        # A dense fit does rows * columns * side products, about 16 times as fast as sparse ones.
        side = min(rows, columns)
        steps = min(4 * side, rows * columns * side // (16 * (x.nnz + rows + columns)))
        tolerance = _MOST_CORRELATION / 1000
        slopes = lsqr(design, y, self.penalty**0.5, tolerance, tolerance, 0, steps)[0]
        gradient = design.rmatvec(y - design.matvec(slopes)) - self.penalty * slopes
        raw = weights @ x.multiply(x)
        # What rounding leaves of a constant column.
        squares = np.maximum(raw - weights.sum() * means**2, 1e-6 * raw) + self.penalty
        if not (np.abs(gradient) <= _MOST_CORRELATION * np.sqrt(squares * (y @ y))).all():
            return None
        coefficients: Floats = np.r_[level - means @ slopes, slopes] if intercept else slopes
        return coefficients

    def _chunk_rows(self) -> int:
        return int(max(_CHUNK // self.x.shape[1], self.x.shape[1]))

    def _is_long(self) -> bool:
        """Whether x is sparse, and would be far larger dense than a chunk and than its model."""
        return bool(sparse.issparse(self.x) and self.x.shape[0] > 8 * self._chunk_rows())

    def _chunks(self) -> Iterator[tuple[Any, ...]]:
        for first in range(0, self.x.shape[0], step := self._chunk_rows()):
            rows = slice(first, first + step)
            weights = None if self.weights is None else self.weights[rows]
            yield self.x[rows].toarray(), self.y[rows], weights

    def _relations(self, model: Model) -> Floats:
        """For each dependent column, coefficients that give 0 on every row of a sparse x."""
        ones = [np.ones((self.x.shape[0], 1))] * model.has_intercept
        design = sparse.hstack([*ones, self.x], "csr")
        weighted = design if self.weights is None else sparse.diags(self.weights) @ design
        gram = (design.T @ weighted).toarray()
        dependent, kept = model.dependent, ~model.dependent
        norms = np.sqrt(gram.diagonal()[kept])[:, np.newaxis]
        own, cross = gram[kept][:, kept] / norms / norms.T, gram[kept][:, dependent] / norms
        relations = np.zeros((model.size, model.size - model.rank))
        relations[dependent] = np.eye(relations.shape[1])
        relations[kept] = -linalg.lstsq(own, cross, lapack_driver="gelsy")[0] / norms
        return relations


def detached(model: Model) -> Model:
    """A copy that lets go of the training rows."""
    copy = Model.from_bytes(model.to_bytes(), model.names)
    copy._times = model._times
    return copy
