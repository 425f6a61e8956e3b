"""How a table's categories, text, dates and gaps become a design."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arrays import (
    Floats,
    Names,
    check_aligned,
    column_names,
    fill,
    matrix,
    name_text,
    sample,
    saved_names,
    vector,
)
from ._columns import LabelsError
from ._groups import Labels
from ._handle import Getter, Handle, count
from ._native import Column, Matrix, Table, Vector, check, choice, lib
from ._options import Design, is_brief, run
from ._prototypes import ENUMS
from ._summary import summary, table, terms
from ._tables import KINDS, columns_of, predictor, reading, table_of

_NAMES = {enum: {v: k for k, v in ENUMS[enum].items()} for enum in ("kind", "role", "missing")}
_REASONS = {
    "id": "most rows have a text of their own, as an id or free text has",
    "constant": "it is constant",
    "empty": "it is empty",
}


class ColumnFacts(NamedTuple):
    kind: str
    role: str
    """ "used" or "pooled"; or left out as "id", "constant" or "empty"."""
    missing: int
    mean: float
    levels: float
    rare_levels: float


class Counts(NamedTuple):
    missing: int
    unseen: int


class Encoding(Handle):
    """Made by a fit to a table, and found as Model.encoding."""

    _prefix = "moose_encoding_"

    predictors = count("The number of the design's columns.")
    names: Getter[tuple[str, ...]] = Getter("Their names.", lambda _, at: saved_names(at))
    missing: Getter[str] = Getter("The rule for missing values.", lambda _, v: _NAMES["missing"][v])

    @property
    def columns(self) -> dict[str, ColumnFacts]:
        """What became of each of x's training columns."""
        facts = {}
        for j, name, column, role in self._inputs:
            missing, *others = (lib.moose_encoding_fact(self, j, f) for f in ENUMS["fact"].values())
            facts[name] = ColumnFacts(_NAMES["kind"][column.kind], role, int(missing), *others)
        return facts

    @property
    def left_out(self) -> dict[str, str]:
        """The columns that the design lacks, and why."""
        return {name: _REASONS[role] for _, name, _, role in self._inputs if role in _REASONS}

    @property
    def sources(self) -> tuple[str, ...]:
        """The training column behind each of the design's."""
        names = {j: name for j, name, _, _ in self._inputs}
        return tuple(names[j] for j in self._blocks().tolist())

    def design(self, x: ArrayLike) -> Floats:
        """The design of a table's rows. One that is dropped is NaN."""
        design: Floats = self._rows(x, None)[0].array
        return design

    def count(self, x: ArrayLike) -> dict[str, Counts]:
        """How many of each column's values are missing, and how many training lacked."""
        missing, unseen = np.empty((2, lib.moose_encoding_columns(self)), np.uintp)
        outputs = missing.ctypes.data, unseen.ctypes.data, unseen.size
        with reading():
            run(lib.moose_encoding_count, (self, self._table(x)), {}, outputs)
        return {name: Counts(int(missing[j]), int(unseen[j])) for j, name, _, _ in self._inputs}

    @staticmethod
    def _of(address: int | None, owner: Handle) -> Encoding | None:
        return Encoding._new(address, owner) if address else None

    @cached_property
    def _inputs(self) -> list[tuple[int, str, Column, str]]:
        """The place, name, description and role of each of x's training columns."""
        inputs = []
        for j in range(lib.moose_encoding_columns(self)):
            column = Column.from_address(lib.moose_encoding_column(self, j))
            if column.kind < KINDS["outcome"]:
                role = _NAMES["role"][lib.moose_encoding_role(self, j)]
                inputs.append((j, column.name.decode(errors="replace"), column, role))
        return inputs

    def _blocks(self) -> NDArray[np.uintp]:
        return self._borrow(lib.moose_encoding_blocks(self), self.predictors, dtype=np.uintp)

    def _positions(self, label: Hashable) -> list[int]:
        """Of one training column in the design. It is given by its name, or else its place."""
        names = [name for _, name, _, _ in self._inputs]
        name = name_text(label).decode()
        if name not in names:
            if not isinstance(label, int) or label not in range(len(names)):
                raise ValueError(f"x has no column {label!r}")
            name = names[label]
        return [j for j, source in enumerate(self.sources) if source == name]

    def _table(self, x: Any, **others: Any) -> Table:
        check_aligned(x, *others.values())
        return self._matched(*columns_of(x), others)

    def _row(self, row: Any, **others: float | None) -> Table:
        rest = {kind: None if value is None else [value] for kind, value in others.items()}
        if hasattr(type(row), "columns"):
            if len(row) != 1:
                raise ValueError(f"row is a data frame of {len(row)} rows")
            return self._table(row, **rest)
        labels = tuple(row.keys()) if hasattr(row, "keys") else None
        values = row if labels is None else [row[label] for label in labels]
        cells = np.fromiter(values, object)
        return self._matched(list(cells[:, np.newaxis]), labels, 1, rest)

    def _matched(self, given: list[Any], labels: Names, rows: int, others: dict[str, Any]) -> Table:
        if labels is None and len(given) != len(self._inputs):
            raise ValueError(f"x has {len(given)} columns, but had {len(self._inputs)} in training")
        names = (
            [c.name for _, _, c, _ in self._inputs] if labels is None else map(name_text, labels)
        )
        found = dict(zip(names, given, strict=True))
        read = [(name, c, role) for _, name, c, role in self._inputs if role not in ("id", "empty")]
        if lacked := [n for n, c, role in read if c.name not in found and role != "constant"]:
            raise ValueError(f"x lacks the training columns {lacked}")
        columns = [predictor(name, found[c.name], c) for name, c, _ in read if c.name in found]
        return table_of(columns, rows, **others)

    def _apply(
        self, rows: Table, options: Mapping[str, Any]
    ) -> tuple[Matrix, Vector | None, Labels | None]:
        x, weights = np.empty((rows.rows, self.predictors), order="F"), np.empty(rows.rows)
        pooled = any(role == "pooled" for *_, role in self._inputs)
        labels = Labels(np.empty(rows.rows, np.uintp)) if pooled else None
        outputs = (weights.ctypes.data, labels and labels.address, *fill(x))
        with reading():
            run(
                lib.moose_encoding_apply, (self, rows), options, outputs, Design, is_brief(*x.shape)
            )
        weighted = rows.kept and rows.kept[-1].kind == KINDS["weights"]
        precisions = vector("weights", weights) if weighted or not weights.all() else None
        return matrix("x", x), precisions, labels

    def _rows(
        self, x: ArrayLike, weights: ArrayLike | None, y: ArrayLike | None = None
    ) -> tuple[Matrix, Vector | None]:
        return self._apply(self._table(x, outcome=y, weights=weights), {})[:2]

    def _kept_by(self, function: Any) -> Any:
        """A constructor like `function`, whose result keeps the encoding."""

        def keeping(*arguments: Any) -> Any:
            check(lib.moose_options_set_encoding(arguments[-2], self))
            return function(*arguments)

        return keeping

    def _notes(self) -> list[str]:
        notes = [f"{name!r} is pooled" for _, name, _, role in self._inputs if role == "pooled"]
        return notes + [f"{name!r} is left out: {why}" for name, why in self.left_out.items()]

    def __repr__(self) -> str:
        facts = self.columns
        fields = {f: [getattr(c, f) for c in facts.values()] for f in ColumnFacts._fields}
        title = f"Encoding of {len(facts)} columns as {self.predictors}"
        return summary(title, {"missing": self.missing}, {}, table({"": facts, **fields}))


Sample = tuple[Matrix, Vector, Vector | None]


def training(
    x: ArrayLike,
    y: ArrayLike,
    weights: ArrayLike | None,
    missing: str,
    options: Mapping[str, Any],
    pooled: bool | str = False,
    predictions: ArrayLike | None = None,
) -> tuple[Sample, Names, Encoding | None, Labels | None]:
    """A training sample, its names, its encoding unless it is plain numbers, and the labels of a
    pooled column. `pooled` names that column, or says whether there may be one."""
    if missing == "error" and type(pooled) is bool:
        try:
            data = sample(x, y, weights)
        except LabelsError:
            if column_names(x) is None:
                raise
        else:
            names = None if type(x) is np.ndarray else column_names(x)
            if names is None or not data[0].times:
                return data, names, None, None
    check_aligned(x, y, weights)
    given, names, length = columns_of(x)
    names = names or tuple(terms(None, len(given), False))
    if isinstance(pooled, str) and pooled not in names:
        raise ValueError(f"x has no column {pooled!r}")
    columns = [
        predictor(name, column, None, isinstance(pooled, str) and name == pooled)
        for name, column in zip(names, given, strict=True)
    ]
    rows = table_of(columns, length, outcome=y, predictions=predictions, weights=weights)
    encoding = Encoding._new()
    # The fit's own progress is the one to show.
    settings = {name: options[name] for name in ("intercept", "threads") if name in options}
    inputs = (rows, choice("missing", missing), bool(pooled))
    brief = is_brief(length, len(given))
    with reading():
        run(lib.moose_encoding_new, inputs, settings, (encoding._out(),), Design, brief)
    design, precisions, labels = encoding._apply(rows, settings)
    return (design, vector("y", y), precisions), encoding.names, encoding, labels
