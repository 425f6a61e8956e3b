"""The text that results print as."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

from ._arrays import Names

_MOST_ROWS = 60


def _cell(value: Any) -> str:
    text = f"{value:.6g}" if isinstance(value, float) else str(value)
    return text if text.isprintable() else repr(text)


def table(columns: Mapping[str, Iterable[Any]]) -> list[str]:
    """Lines with the first column on the left and the others on the right of their space."""
    rows = [list(columns), *islice(zip(*columns.values(), strict=True), _MOST_ROWS + 1)]
    cells = [[_cell(value) for value in row] for row in rows[: _MOST_ROWS + 1]]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in cells
    ]
    return lines + ["..."] * (len(rows) - len(cells))


def summary(
    title: str, values: Mapping[str, Any], flags: Mapping[str, str], lines: Sequence[str] = ()
) -> str:
    width = max(map(len, values), default=0)
    body = [*lines, *(f"{name:{width}}  {_cell(value)}" for name, value in values.items())]
    body += [f"note: {meaning}" for meaning in flags.values()]
    return "\n  ".join([title, *body])


def with_partial(name: str, strict: float, partial: tuple[float, int]) -> dict[str, float]:
    """A figure, and where a few rows make it NaN, that over the others."""
    mse, rows = partial
    others = {f"  over the {rows} predictable rows": mse} if math.isnan(strict) and rows else {}
    return {name: strict, **others}


def terms(names: Names, predictors: int, intercept: bool) -> list[Any]:
    return [*["intercept"] * intercept, *(names or (f"x{j}" for j in range(predictors)))]
