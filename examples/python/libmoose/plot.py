"""Plots, for matplotlib 3.6 or later.

Each draws on a new figure, or on the `axes` that it is given, and returns the figure."""

from __future__ import annotations

import datetime as dt
import numbers
from collections.abc import Iterable, Mapping
from statistics import NormalDist
from typing import Any

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.dates import ConciseDateFormatter
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from ._arrays import Floats, vector
from ._drawing import (
    BLUE,
    GREY,
    MOST_POINTS,
    ORANGE,
    PLAIN,
    RED,
    binned_means,
    cloud,
    label,
    name_points,
    note,
    outline,
    panels,
)
from ._native import Matrix, StateError, Vector
from ._summary import terms
from .projection import Projection
from .regression import Fit
from .ridge import RidgePath
from .selection import MORE_IS_BETTER, Candidates, Errors
from .smoothing import Smoother

__all__ = ["batches", "candidates", "diagnostics", "projection", "ridge_path"]

_NAMED_ROWS = 3
_NAMED_COEFFICIENTS = 10
_MOST_CURVES = 200
_MOST_COLUMNS = 40
_MOST_TICKS = 12
# Of a quantile plot: this many at each end, and as many spread over the rest.
_QUANTILES = 500
_CRITERIA = {"rss": "RSS", "aic": "AIC", "bic": "BIC", "gcv": "GCV", "cp": "Cp", "r2": "R2"}


def _counted(fit: Fit | Smoother, values: Floats) -> Floats:
    """NaN for rows of weight 0."""
    if fit.rows == 0:
        raise StateError("a stream's fit keeps no rows")
    weights = getattr(fit, "_weights", None)
    return values if weights is None else np.where(weights.array > 0, values, np.nan)


def _largest(values: Floats, count: int) -> Any:
    """The positions of the greatest values that are not NaN, the greatest first."""
    keys = -np.nan_to_num(values, nan=-np.inf)
    rows = np.argpartition(keys, min(count, keys.size) - 1)[:count]
    rows = rows[np.argsort(keys[rows])]
    return rows[~np.isnan(values[rows])]


def _standardised(fit: Fit) -> Floats:
    if "penalised" not in fit.flags:
        return fit.influence("standardised")
    weights = 1 if fit._weights is None else fit._weights.array
    with np.errstate(divide="ignore", invalid="ignore"):
        free = 1 - fit.leverage
        return _counted(fit, fit.residuals * np.sqrt(weights / free / fit.model.variance))


def _quantiles(values: Floats) -> tuple[Floats, Floats]:
    """Of the normal distribution, and of the values."""
    ordered = np.sort(values[np.isfinite(values)])
    size = ordered.size
    ranks = np.arange(size)
    if size > 3 * _QUANTILES:
        lower = np.r_[:_QUANTILES, np.geomspace(_QUANTILES, size // 2, _QUANTILES // 2)].astype(int)
        ranks = np.union1d(lower, size - 1 - lower)
    normal = map(NormalDist().inv_cdf, (ranks + 0.5) / size)
    return np.fromiter(normal, float), ordered[ranks]


def _cooks_contours(ax: Any, rank: int) -> None:
    ax.set(xlim=(0, ax.get_xlim()[1]), ylim=ax.get_ylim())
    leverage = np.linspace(0, min(ax.get_xlim()[1], 1), 200)[1:]
    for distance, style in (0.5, ":"), (1, "--"):
        limit = np.sqrt(distance * rank * (1 - leverage) / leverage)
        if limit[-1] < np.abs(ax.get_ylim()).max():
            both = np.r_[leverage, np.nan, leverage], np.r_[limit, np.nan, -limit]
            ax.plot(*both, style, color=RED, linewidth=1, label=f"Cook's distance {distance}")
    if ax.get_legend_handles_labels()[0]:
        ax.legend(loc="lower right", fontsize="small")


def diagnostics(fit: Fit, axes: Any = None) -> Any:
    """Four panels: the residuals, their normal quantiles, their spread, and their leverage."""
    if not isinstance(fit, Fit):
        raise TypeError(f"diagnostics are of a Fit, not of a {type(fit).__name__}")
    fitted, residuals, leverage = _counted(fit, fit.fitted), fit.residuals, fit.leverage
    standardised = _standardised(fit)
    size = np.sqrt(np.abs(standardised))
    bends, tails, spread, influence = panels(axes, 2, 2, (9, 7))

    bends.set(title="Residuals", xlabel="fitted value", ylabel="residual")
    spread.set(title="Spread", xlabel="fitted value", ylabel="√|standardised residual|")
    for ax, values in (bends, residuals), (spread, size):
        cloud(ax, fitted, values, BLUE)
        ax.plot(*binned_means(fitted, values), color=ORANGE)
    tails.set(title="Normal quantiles", xlabel="normal quantile", ylabel="standardised residual")
    normal, observed = _quantiles(standardised)
    cloud(tails, normal, observed, BLUE)
    ends = np.r_[normal[:1], normal[-1:]]
    tails.plot(ends, ends, color=GREY, linewidth=1)
    influence.set(title="Leverage", xlabel="leverage", ylabel="standardised residual")
    influence.locator_params(axis="x", nbins=5)
    cloud(influence, leverage, standardised, BLUE)
    for ax in bends, influence:
        ax.axhline(0, color=GREY, linewidth=1)

    if not normal.size:
        for ax in tails, spread, influence:
            note(ax, "There is no noise to standardise by")
        return bends.figure
    if alone := np.count_nonzero(np.isnan(standardised) & (leverage > 0.5)):
        influence.set_xlabel(f"leverage (rows of leverage 1, not shown: {alone:,})")
    cooks = fit.influence("cooks_distance")
    if not np.isnan(cooks).all():
        _cooks_contours(influence, round(fit.df()))
    for ax, x, y, rows in (
        (bends, fitted, residuals, _largest(size, _NAMED_ROWS)),
        (influence, leverage, standardised, _largest(cooks, _NAMED_ROWS)),
    ):
        name_points(ax, x[rows], y[rows], rows if fit._index is None else fit._index[rows])
    return bends.figure


def projection(projected: Projection, fit: Fit | Smoother | None = None, axes: Any = None) -> Any:
    """Two panels: where the test rows lie, and their projected errors, beside the training rows
    of `fit`. A monitor's projection has only the second."""
    if projected.rows == 0:
        raise StateError("the projection has no rows, as after merging or loading")
    placed = bool((projected.leverage > 0).any())
    *places, errors = panels(axes, 1, 1 + placed, (10 if placed else 6, 4.2))
    with np.errstate(invalid="ignore"):
        roots = np.sqrt(projected.errors)
    errors.set(title="Projected error", xlabel="prediction", ylabel="root mean squared error")
    for ax in places:
        ax.set(title="Place", xlabel="prediction", ylabel="leverage", yscale="log")
    if fit is not None:
        fitted = _counted(fit, fit.fitted)
        for ax in places:
            cloud(ax, fitted, fit.leverage, GREY, "training rows")
            if projected.rows > MOST_POINTS:
                outline(ax, fitted, fit.leverage, "their outline")
        at, squares = binned_means(fitted, fit.loo_residuals**2)
        name = "training rows, each left out"
        errors.plot(at, np.sqrt(squares), ".-", color="black", linewidth=1, label=name, zorder=3)
    marked = projected.extrapolated
    for ax, values in [(errors, roots), *((ax, projected.leverage) for ax in places)]:
        for rows, colour, name in (~marked, BLUE, "test rows"), (marked, RED, "extrapolated"):
            if count := np.count_nonzero(rows):
                cloud(ax, projected.predictions[rows], values[rows], colour, f"{name} ({count:,})")
        ax.legend(loc="best", fontsize="small", markerscale=1.5)
    if hidden := np.count_nonzero(np.isnan(roots)):
        errors.set_xlabel(f"prediction (rows without an error, not shown: {hidden:,})")
    errors.set_ylim(bottom=0)
    return errors.figure


def candidates(
    found: Candidates, errors: str | Errors | ArrayLike = "bic", axes: Any = None
) -> Any:
    """Two panels: each candidate's score, and its columns. `errors` is a criterion's name, a value
    for each candidate, or those with their standard errors. The one selected by them is marked."""
    spreads = None
    if isinstance(errors, str):
        name, values = _CRITERIA.get(errors, errors.replace("_", " ")), found.values(errors)
    else:
        errors, spreads = errors if isinstance(errors, Errors) else (errors, None)
        name, values = "error", vector("errors", errors).array
    best = found.select(errors, spreads)
    members = [found.columns(index) for index in range(len(found))]
    # In the order of their first use, so that a stepwise search makes a staircase.
    used = list(dict.fromkeys(c for columns in sorted(members, key=len) for c in columns))
    shown = set([*members[best], *(c for c in used if c not in members[best])][:_MOST_COLUMNS])
    places = {column: row for row, column in enumerate(c for c in used if c in shown)}

    height = 0.2 * len(places) + 0.6
    layout = {"sharex": True, "height_ratios": (2.6, height)}
    scores, grid = panels(axes, 2, 1, (7, 3 + height), **layout)
    indices = np.arange(len(found))
    scores.errorbar(indices, values, spreads, fmt=".-", color=BLUE, linewidth=1, elinewidth=0.8)
    scores.plot([best], [values[best]], "o", color=RED, label="selected", zorder=3)
    scores.set(title="Candidates", ylabel=name)
    rising = isinstance(errors, str) and errors in MORE_IS_BETTER
    scores.legend(loc="lower right" if rising else "upper right", fontsize="small")

    cells = np.zeros((max(len(places), 1), len(found)))
    for index, columns in enumerate(members):
        cells[[places[c] for c in columns if c in places], index] = 2 if index == best else 1
    tiles = np.arange(len(found) + 1) - 0.5, np.arange(len(cells) + 1) - 0.5
    lines = {"edgecolors": "white", "linewidth": 0.5} if len(found) <= 2 * _MOST_COLUMNS else {}
    grid.pcolormesh(
        *tiles, cells, cmap=ListedColormap(["white", BLUE, RED]), vmin=0, vmax=2, **lines
    )
    names = [label(column if found._names else f"x{column}") for column in places]
    grid.set_yticks(range(len(places)), names, fontsize="small", **PLAIN)
    grid.set(xlabel="candidate", ylim=(len(cells) - 0.5, -0.5))
    if len(used) > len(places):
        grid.set_ylabel(f"{len(places)} of {len(used)} columns")
    grid.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return scores.figure


def _deviations(x: Matrix, weights: Vector | None) -> Floats:
    """Each column's weighted standard deviation, found without a copy of them all."""
    shares = np.ones(x.rows) if weights is None else weights.array
    shares = shares / shares.sum()
    origin, step = x.array[shares.argmax()], max(2**16 // max(x.cols, 1), 1)
    means, squares = np.zeros((2, x.cols))
    for first in range(0, x.rows, step):
        block, share = x.array[first : first + step] - origin, shares[first : first + step]
        block[share == 0] = 0
        means += share @ block
        squares += share @ block**2
    deviations: Floats = np.sqrt(np.maximum(squares - means**2, 0))
    return deviations


def ridge_path(path: RidgePath, axes: Any = None) -> Any:
    """Two panels: the slopes, each for one standard deviation of its column, and the leave-one-out
    and GCV errors. The penalty with the least PRESS is marked."""
    x, _, weights = path._data
    order = np.argsort(path.penalties)
    penalties = path.penalties[order]
    slopes = path.coefficients[order, path.size - x.cols :] * _deviations(x, weights)
    ranked = _largest(np.abs(slopes).max(axis=0), _MOST_CURVES)
    named = ranked[:_NAMED_COEFFICIENTS]
    curves, errors = both = panels(axes, 1, 2, (10, 4.2), width_ratios=(3, 2))
    for ax in both:
        if penalties[0] > 0:
            ax.set_xscale("log")
        else:
            ax.set_xscale("symlog", linthresh=penalties[penalties > 0].min(initial=1))
        ax.set_xlabel("penalty")
        ax.margins(x=0)

    marker = "." if path.count < 10 else None
    if ranked.size > named.size:
        others = slopes[:, ranked[named.size :]]
        curves.plot(penalties, others, color="lightgrey", linewidth=0.8, marker=marker)
    lines = curves.plot(penalties, slopes[:, named], marker=marker) if named.size else []
    of_all = f": the {ranked.size} largest of {x.cols:,}" if ranked.size < x.cols else ""
    curves.set(title="Slopes" + of_all, ylabel="change in y for a standard deviation")
    names = terms(path._names, x.cols, False)
    # In the order of the curves at their left ends.
    listed = np.argsort(-slopes[0, named])
    legend = curves.legend(
        [lines[k] for k in listed],
        [""] * named.size,
        loc="upper left",
        bbox_to_anchor=(1, 1),
        fontsize="small",
        frameon=False,
    )
    for text, k in zip(legend.get_texts(), listed, strict=True):
        text.set(text=label(names[named[k]]), **PLAIN)

    total = x.rows if weights is None else weights.array.sum()
    errors.plot(
        penalties, path.press[order] / total, color=BLUE, marker=marker, label="leave-one-out"
    )
    errors.plot(penalties, path.gcv[order], "--", color=ORANGE, marker=marker, label="GCV")
    errors.set(title="Error", ylabel="mean squared error")
    if not np.isnan(path.press).all():
        best = path.choose()
        for ax in both:
            ax.axvline(best, color=GREY, linestyle=":", label=f"least PRESS, at {best:.3g}")
    errors.legend(loc="best", fontsize="small")
    return curves.figure


def _batch_axis(ax: Any, keys: list[Any]) -> Any:
    """Where each batch stands: at its date or its number, or else in turn, under its text."""
    keys = [key.start_time if hasattr(key, "start_time") else key for key in keys]
    if all(isinstance(key, dt.date | np.datetime64) for key in keys):
        ax.xaxis.update_units(keys)
        ax.xaxis.set_major_formatter(
            ConciseDateFormatter(ax.xaxis.get_major_locator(), getattr(keys[0], "tzinfo", None))
        )
        return ax.xaxis.convert_units(keys)
    if all(isinstance(key, numbers.Real) for key in keys):
        whole = all(isinstance(key, numbers.Integral) for key in keys)
        ax.xaxis.set_major_locator(MaxNLocator(integer=whole, min_n_ticks=1))
        return np.array(keys, float)
    ticks = range(0, len(keys), -(-len(keys) // _MOST_TICKS))
    ax.set_xticks(ticks, [label(keys[i]) for i in ticks], rotation=30, ha="right", **PLAIN)
    return np.arange(len(keys))


def batches(
    projections: Mapping[Any, Projection] | Iterable[Projection],
    actual: Mapping[Any, float] | ArrayLike | None = None,
    *,
    level: float = 0.95,
    axes: Any = None,
) -> Any:
    """Each batch's projected MSE with its interval, over the rows that can be predicted. The keys
    of a mapping, which may be dates, name the batches. `actual` has the MSE of those that have
    outcomes: by key, or in order from the first."""
    named = dict(projections.items() if hasattr(projections, "items") else enumerate(projections))
    if not named:
        raise ValueError("there are no batches")
    known: dict[Any, Any] = {}
    if actual is not None and hasattr(actual, "items"):
        known = dict(actual.items())
    elif actual is not None:
        known = dict(zip([*named, None], vector("actual", actual).array, strict=False))
    if known.keys() - named.keys():
        raise ValueError("actual has a value that is of no batch")
    whole = [each.partial for each in named.values()]
    mse = np.array([each.mse for each in whole])
    lower, upper = np.array([each.mse_interval(level) for each in whole]).T
    shown = np.array([known.get(key, np.nan) for key in named], float)
    outside = (shown < lower) | (shown > upper)
    inside = ~outside & ~np.isnan(shown)

    (ax,) = panels(axes, 1, 1, (8, 4.2))
    at = _batch_axis(ax, list(named))
    width, size = (6, 6) if len(at) <= 40 else (max(240 / len(at), 0.5), 2.5)
    ax.vlines(
        at, lower, upper, color=BLUE, alpha=0.3, linewidth=width, label=f"{100 * level:g}% interval"
    )
    ax.plot(at, mse, "o", color=BLUE, markersize=size, label="projected")
    for rows, colour, name in (inside, "black", "actual"), (outside, RED, "actual, outside"):
        if rows.any():
            ax.plot(at[rows], shown[rows], "x", color=colour, markersize=size + 1, label=name)
    reference = whole[0].parts["training"]
    ax.axhline(reference, color=GREY, linestyle="--", linewidth=1, label="reference rows")
    ax.set(title="Error by batch", ylabel="mean squared error")
    if lower.min() > 0 and upper.max() > 30 * lower.min():
        ax.set_yscale("log")
    else:
        ax.set_ylim(bottom=0)
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize="small", frameon=False)
    return ax.figure
