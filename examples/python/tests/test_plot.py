"""What the plots draw."""

import io
from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest

import libmoose

pytest.importorskip("matplotlib")

from matplotlib import dates, pyplot

from libmoose import plot

pyplot.switch_backend("Agg")
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
AWKWARD = ["$a^$", "_b", r"$\c$", "US$ 5 to US$ 9"]


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


def points(ax, index=0):
    return np.asarray(ax.collections[index].get_offsets()).T


def line(ax, label):
    return next(each for each in ax.lines if each.get_label().startswith(label)).get_xydata().T


def written(figure):
    """An SVG file holds plain text whole, and mathematics a letter at a time."""
    file = io.StringIO()
    with pyplot.rc_context({"svg.fonttype": "none"}):
        figure.savefig(file, format="svg")
    return file.getvalue()


def test_diagnostics_are_those_of_the_hat_matrix(data, close):
    data.w[5] = 0
    kept = data.w > 0
    design, y = (np.sqrt(data.w) * data.design.T).T[kept], (np.sqrt(data.w) * data.y)[kept]
    hat = design @ np.linalg.pinv(design)
    h, e, roots = hat.diagonal(), y - hat @ y, np.sqrt(data.w[kept])
    standardised = e / np.sqrt((1 - h) * (e @ e) / (59 - 5))
    bends, tails, spread, leverage = plot.diagnostics(libmoose.fit(data.x, data.y, data.w)).axes
    close(points(bends), [hat @ y / roots, e / roots])
    close(points(tails)[0], [NormalDist().inv_cdf((i + 0.5) / 59) for i in range(59)])
    close(points(tails)[1], np.sort(standardised))
    close(points(spread)[1], np.sqrt(np.abs(standardised)))
    close(points(leverage), [h, standardised])
    worst = np.flatnonzero(kept)[np.argsort(-(standardised**2) * h / (1 - h))[:3]]
    assert [text.get_text() for text in leverage.texts] == [str(row) for row in worst]


def test_an_influential_row_is_named_by_its_index_beyond_cooks_contours(data, close):
    data.x[3, 0] = 9
    index = ["$x^$" if row == 3 else f"row {row}" for row in range(60)]
    figure = plot.diagnostics(libmoose.fit(pd.DataFrame(data.x, index), data.y))
    assert figure.axes[3].texts[0].get_text() == "$x^$" and ">$x^$<" in written(figure)
    h, r = line(figure.axes[3], "Cook's distance 1")[:, :100]
    close(r**2 * h / (1 - h) / 5, np.ones(100))


def test_many_rows_are_thinned_without_losing_an_outlier_or_the_bend():
    rng = np.random.default_rng(2)
    x = rng.uniform(-1, 1, 200_000)
    y = 5 * x + x**2 + rng.normal(size=x.size)
    y[[11, 22]] += [40, -30]
    fit = libmoose.fit(x, y, adaptive=False)
    bends, tails, *_ = plot.diagnostics(fit).axes
    drawn = points(bends)[1]
    assert drawn.size < 150**2 and np.isin(drawn, fit.residuals).all()
    assert np.isin(fit.residuals[[11, 22]], drawn).all()
    assert points(tails)[1, -1] == fit.influence("standardised")[11] and points(tails).size < 4000
    at, means = bends.lines[0].get_data()
    np.testing.assert_allclose(means, ((at - 1 / 3) / 5) ** 2 - 1 / 3, atol=0.06)
    place = plot.projection(fit.project(x), fit).axes[0]
    assert line(place, "their outline")[1].max() == fit.leverage.max()


def test_degenerate_fits_draw_what_they_have(data):
    assert points(plot.diagnostics(libmoose.fit(data.x, data.y, ridge=5)).axes[3]).shape == (2, 60)
    exact = plot.diagnostics(libmoose.fit(data.x, data.x[:, 0]))
    assert "no noise" in exact.axes[1].texts[0].get_text()
    alone = plot.diagnostics(libmoose.fit(np.c_[data.x, np.arange(60) == 0], data.y))
    assert "not shown: 1" in alone.axes[3].get_xlabel()
    assert points(plot.diagnostics(libmoose.fit([0, 1], [1, 3])).axes[0]).shape == (2, 2)
    with pytest.raises(libmoose.StateError, match="no rows"):
        plot.diagnostics(libmoose.Stream(4).run(lambda: [(data.x, data.y)]))


def test_plots_go_into_the_axes_that_are_given(data):
    figure, axes = pyplot.subplots(1, 4)
    fit = libmoose.fit(data.x, data.y)
    assert plot.diagnostics(fit, axes) is figure and len(pyplot.get_fignums()) == 1
    with pytest.raises(ValueError, match="needs 4 axes, not 2"):
        plot.diagnostics(fit, axes[:2])


def test_a_projection_sets_extrapolated_rows_apart_beside_the_training_rows(data, close):
    fit = libmoose.fit(data.x, data.y)
    projected = fit.project(np.r_[data.x[:5], [[9, 0, 0, 0]]])
    place, errors = plot.projection(projected, fit).axes
    close(points(place, 0), [fit.fitted, fit.leverage])
    close(points(place, 1), [fit.fitted[:5], fit.leverage[:5]])
    close(points(errors, 1), [projected.predictions[5:], np.sqrt(projected.errors[5:])])
    close(np.mean(line(errors, "training")[1] ** 2), fit.press / 60)
    with pytest.raises(libmoose.StateError, match="no rows"):
        plot.projection(projected.merge(projected))


def test_the_projections_of_monitors_and_smoothers_are_drawn_too(data, close):
    projected = libmoose.monitor(data.x, data.y, data.x[:, 0]).project(data.x, data.x[:, 0])
    (errors,) = plot.projection(projected).axes
    close(points(errors)[1] ** 2, projected.errors)
    spline = libmoose.spline(data.x[:, 0], data.y)
    place = plot.projection(spline.project(data.test[:, 0]), spline).axes[0]
    close(points(place), [spline.fitted, spline.leverage])


def test_candidates_show_their_scores_and_their_columns_as_plain_text(data, close):
    found = libmoose.candidates(pd.DataFrame(data.x, columns=AWKWARD), data.y)
    figure = plot.candidates(found, "adjusted_r2")
    scores, grid = figure.axes
    close(scores.lines[0].get_ydata().astype(float), found.values("adjusted_r2"))
    best = found.values("adjusted_r2").argmax()
    assert line(scores, "selected")[0] == [best]
    names = np.array([text.get_text() for text in grid.get_yticklabels()])
    for index, cells in enumerate(grid.collections[0].get_array().reshape(4, 5).T):
        assert set(names[cells == 1 + (index == best)]) == set(found.columns(index))
    text = written(figure)
    assert all(f">{name}<" in text for name in AWKWARD)


def test_candidates_with_standard_errors_have_bars_and_mark_the_simplest(data, close):
    found = libmoose.candidates(data.x, data.y)
    mse, spreads = errors = found.cross_validate(5)
    scores = plot.candidates(found, errors).axes[0]
    close(np.array(scores.collections[0].get_segments())[:, :, 1].T, [mse - spreads, mse + spreads])
    assert line(scores, "selected")[0] == [np.argmax(mse <= (mse + spreads)[mse.argmin()])]


def test_a_ridge_path_has_slopes_per_deviation_under_plain_names(data, close):
    x = pd.DataFrame(data.x * [1, 10, 100, 1] + 1e6, columns=AWKWARD)
    data.w[0], x.iloc[0, 0] = 0, np.nan
    path = libmoose.ridge_path(x, data.y, data.w, penalties=[10, 0, 1])
    figure = plot.ridge_path(path)
    curves, errors = figure.axes
    deviations = np.sqrt(np.cov(x[1:].T, aweights=data.w[1:], ddof=0).diagonal())
    legend = curves.get_legend()
    drawn = {each.get_color(): each.get_ydata() for each in curves.lines}
    for text, handle in zip(legend.get_texts(), legend.get_lines(), strict=True):
        j = AWKWARD.index(text.get_text())
        close(drawn[handle.get_color()], path.coefficients[[1, 2, 0], 1 + j] * deviations[j])
    close(line(errors, "leave-one-out"), [[0, 1, 10], path.press[[1, 2, 0]] / data.w.sum()])
    assert line(errors, "least PRESS")[0, 0] == path.penalties[path.press.argmin()]
    text = written(figure)
    assert all(f">{name}<" in text for name in AWKWARD)


def test_wide_data_show_a_bounded_number_of_columns():
    x = np.random.default_rng(3).normal(size=(70, 300))
    curves = plot.ridge_path(libmoose.ridge_path(x, x[:, 9])).axes[0]
    assert len(curves.lines) == 200 + 1 and curves.get_legend().get_texts()[0].get_text() == "x9"
    grid = plot.candidates(libmoose.candidates(x[:, :50], x[:, 99], strategy="nested")).axes[1]
    assert len(grid.get_yticks()) == 40 and grid.get_ylabel() == "40 of 50 columns"


@pytest.fixture
def projections(data):
    monitor = libmoose.monitor(data.x, data.y, data.x[:, 0])
    return [monitor.project(data.test + shift, data.test[:, 0] + shift) for shift in range(4)]


def test_batches_have_their_intervals_and_flag_an_error_outside_them(data, projections, close):
    (ax,) = plot.batches(projections, [projections[0].mse, 1e4], level=0.8).axes
    close(line(ax, "projected"), [range(4), [each.mse for each in projections]])
    bars = np.array(ax.collections[0].get_segments())[:, :, 1]
    close(bars, [each.mse_interval(0.8) for each in projections])
    close(line(ax, "actual, outside"), [[1], [1e4]])
    close(line(ax, "reference")[1, 0], np.mean((data.y - data.x[:, 0]) ** 2))


def test_batches_stand_at_their_dates_or_under_their_plain_names(projections, close):
    months = pd.period_range("2024-01", periods=4, freq="M")
    for keys in months, months.start_time, months.start_time.date:
        named = dict(zip(keys, projections, strict=True))
        (ax,) = plot.batches(named, pd.Series([5.0], [keys[2]])).axes
        close(line(ax, "projected")[0], dates.date2num(months.start_time))
        close(line(ax, "actual"), [[dates.date2num(months.start_time[2])], [5]])
    text = written(plot.batches(dict(zip(AWKWARD, projections, strict=True))))
    assert all(f">{name}<" in text for name in AWKWARD)


def test_batches_refuse_outcomes_that_match_none(projections):
    for actual in {"other": 1}, [1] * 5:
        with pytest.raises(ValueError, match="no batch"):
            plot.batches(projections, actual)
    with pytest.raises(ValueError, match="no batches"):
        plot.batches([])
