"""What the plots share: figures, plain text, and clouds of any number of rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colors, pyplot
from numpy.typing import NDArray

from ._arrays import Floats

# Okabe and Ito's, which colour-blind readers can tell apart.
BLUE, ORANGE, RED, GREY = "#0072b2", "#e69f00", "#d55e00", "#8c8c8c"
# So that a dollar sign or a backslash in a user's text is only that.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}

MOST_POINTS = 5000
# Along each axis of a crowded cloud: a cell is a little smaller than its marker.
_CELLS = 150
_MOST_BINS = 30
_LEAST_BIN_ROWS = 20
_LONGEST_LABEL = 28
# The height of a line of text, in that of a panel.
_LINE = 0.05


def panels(axes: Any, rows: int, columns: int, size: tuple[float, float], **layout: Any) -> Any:
    """The caller's axes, or those of a new figure, in a flat list."""
    if axes is None:
        axes = pyplot.subplots(rows, columns, figsize=size, layout="constrained", **layout)[1]
    flat = list(np.ravel(axes))
    if len(flat) != rows * columns:
        raise ValueError(f"this plot needs {rows * columns} axes, not {len(flat)}")
    return flat


def label(value: Any) -> str:
    text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(value))
    half = _LONGEST_LABEL // 2
    return text if len(text) <= _LONGEST_LABEL else f"{text[: half - 1]}…{text[-half:]}"


def name_points(ax: Any, x: Floats, y: Floats, names: Sequence[Any]) -> None:
    """Writes each name on the side of its point that has the more room, or else is free."""
    heights: list[float] = []
    for across, up, name in zip(x, y, names, strict=True):
        if np.isfinite(across) and np.isfinite(up):
            taken = sum(abs(up - other) < _LINE * np.ptp(ax.get_ylim()) for other in heights)
            leftwards = (across > np.mean(ax.get_xlim())) != (taken == 1)
            heights.append(up)
            ax.annotate(
                label(name),
                (across, up),
                (-4 if leftwards else 4, -10 if taken > 1 else 0),
                textcoords="offset points",
                ha="right" if leftwards else "left",
                va="center",
                fontsize="small",
                **PLAIN,
            )


def note(ax: Any, text: str) -> None:
    ax.text(0.5, 0.5, text, ha="center", va="center", wrap=True, transform=ax.transAxes, **PLAIN)


def _finite(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    kept = np.isfinite(x) & np.isfinite(y)
    return (x, y) if kept.all() else (x[kept], y[kept])


def _cells(values: Floats, scale: str) -> NDArray[np.intp]:
    values = np.log(values) if scale == "log" else values
    least, span = values.min(), np.ptp(values)
    return np.asarray((values - least) / (span or 1) * (_CELLS - 1), np.intp)


def cloud(ax: Any, x: Floats, y: Floats, colour: str, name: str | None = None) -> None:
    """A point for each row. Of many rows, one stands for all those in its cell of a fine grid, and
    is darker the more they are, so that no outlier is lost and the bulk keeps its shape."""
    x, y = _finite(x, np.where(y > 0, y, np.nan) if ax.get_yscale() == "log" else y)
    if x.size <= MOST_POINTS:
        few = x.size <= MOST_POINTS / 10
        ax.scatter(x, y, 14 if few else 6, color=colour, alpha=0.6, linewidths=0, label=name)
        return
    cells = _cells(x, "linear") * _CELLS + _cells(y, ax.get_yscale())
    counts = np.bincount(cells, minlength=_CELLS**2)
    chosen = np.zeros(_CELLS**2, np.intp)
    chosen[cells] = np.arange(x.size)
    order = np.argsort(counts, kind="stable")[np.count_nonzero(counts == 0) :]
    crowding = np.log(counts[order]) / np.log(max(counts.max(), 2))
    base = np.array(colors.to_rgb(colour))
    light, dark = 1 - (1 - base) * 0.55, base * 0.45
    shades = light + np.outer(crowding, dark - light)
    rows = chosen[order]
    ax.scatter(x[rows], y[rows], 6, color=shades, linewidths=0, label=name, rasterized=True)


def outline(ax: Any, x: Floats, y: Floats, name: str) -> None:
    """A line round a cloud of positive y that another will cover."""
    x, y = _finite(x, np.where(y > 0, y, np.nan))
    if not x.size:
        return
    bins = _cells(x, "linear") * _MOST_BINS // _CELLS
    least, greatest = np.full(_MOST_BINS, np.inf), np.zeros(_MOST_BINS)
    np.minimum.at(least, bins, y)
    np.maximum.at(greatest, bins, y)
    filled = greatest > 0
    at = np.bincount(bins, x)[filled] / np.bincount(bins)[filled]
    around = np.r_[at, at[::-1], at[0]], np.r_[least[filled], greatest[filled][::-1], least[0]]
    ax.plot(*around, color="black", linewidth=1, label=name, zorder=3)


def binned_means(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """The means of both, in bins of x with about equally many rows."""
    x, y = _finite(x, y)
    count = min(_MOST_BINS, round(x.size ** (1 / 3)), x.size // _LEAST_BIN_ROWS)
    if count < 2:
        return np.empty(0), np.empty(0)
    # Random, since rows at even steps could all be of one season.
    rows = np.random.default_rng(0).integers(x.size, size=4 * MOST_POINTS)
    sample = x if x.size <= rows.size else x[rows]
    bins = np.searchsorted(np.quantile(sample, np.arange(1, count) / count), x)
    sizes = np.bincount(bins)
    filled = sizes > 0
    return np.bincount(bins, x)[filled] / sizes[filled], np.bincount(bins, y)[filled] / sizes[
        filled
    ]
