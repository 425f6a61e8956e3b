"""Projected against actual error on real regressions.

usage: real.py FOLDER [CHART.png]

Each CSV file in the folder is one regression: a header, then numbers, with the outcome first.
It needs libmoose, LightGBM and scikit-learn, and prints the tables of docs/estimators.md.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from lightgbm import LGBMRegressor
from numpy.typing import NDArray

import libmoose

Floats = NDArray[np.float64]
KINDS = ("random", "tilted", "beyond")
TRAINING_ROWS = (150, 150, 600, 600, 5000, 5000)
WORST_MISS = 3


class Split(NamedTuple):
    kind: str
    x: Floats
    y: Floats
    test: Floats
    outcomes: Floats


class Trial(NamedTuple):
    kind: str
    usual: float
    actual: float
    projected: dict[str, float]
    covered: tuple[float, float]


def splits(folder: Path) -> Iterator[Split]:
    """A quarter of the rows are tested: at random, mostly at one end of a predictor, or that whole end."""
    rng = np.random.default_rng(1)
    for path in sorted(folder.glob("*.csv")):
        table = np.loadtxt(path, delimiter=",", skiprows=1)
        graded = [j for j in range(1, table.shape[1]) if len(set(table[:, j])) >= 10]
        for kind, most in ((kind, most) for kind in KINDS for most in TRAINING_ROWS):
            rows = rng.permutation(table)
            rows = rows[
                np.argsort(rng.choice([-1, 1]) * rows[:, rng.choice(graded)], kind="stable")
            ]
            blur = {"random": 1e6, "tilted": 1 / 6, "beyond": 0}[kind]
            rows = rows[
                np.argsort(np.linspace(0, 1, len(rows)) + blur * rng.logistic(size=len(rows)))
            ]
            test = rows[-(len(rows) // 4) :]
            train = rng.permutation(rows[: -len(test)])[:most]
            varying = (train != np.median(train, 0)).sum(0) >= 3
            x = [j for j in range(1, table.shape[1]) if varying[j]]
            dependent = libmoose.fit(train[:, x], train[:, 0]).model.dependent[1:]
            x = [j for j, dropped in zip(x, dependent, strict=True) if not dropped]
            yield Split(kind, train[:, x], train[:, 0], test[:, x], test[:, 0])


def judge(
    s: Split, held_out: Floats, projection: libmoose.Projection, others: dict[str, float]
) -> Trial:
    """Direct loss estimation has LightGBM learn the squared error from x and the prediction."""
    losses = (s.y - held_out) ** 2
    usual, predictions = float(losses.mean()), projection.predictions
    direct = LGBMRegressor(verbose=-1, n_jobs=1).fit(np.c_[s.x, held_out], losses / usual)
    learned = usual * np.maximum(direct.predict(np.c_[s.test, predictions]), 0).mean()
    actual = float(np.mean((s.outcomes - predictions) ** 2))
    least, most = projection.mse_interval(0.95)
    lower, upper = projection.intervals(level=0.9)
    covered = least <= actual <= most, float(np.mean((lower <= s.outcomes) & (s.outcomes <= upper)))
    projected = {
        "Held-out MSE": usual,
        "Direct loss": learned,
        **others,
        "Adaptive": projection.mse,
    }
    return Trial(s.kind, usual, actual, projected, covered)


def least_squares(s: Split) -> Trial | None:
    fit = libmoose.fit(s.x, s.y)
    if "perfect_fit" in fit.flags:
        return None
    names = ("classical", "rohlfs", "shrunk")
    others = {name.title(): fit.project(s.test, estimator=name).mse for name in names}
    return judge(s, s.y - np.nan_to_num(fit.loo_residuals), fit.project(s.test), others)


def boosted(s: Split) -> Trial | None:
    """Half of the rows train the trees, and half are the monitor's reference rows."""
    half = len(s.y) // 2
    if half < 100 or np.ptp(s.y) == 0:
        return None
    trees = LGBMRegressor(n_estimators=60, num_leaves=12, verbose=-1, n_jobs=1).fit(
        s.x[:half], s.y[:half]
    )
    s = s._replace(x=s.x[half:], y=s.y[half:])
    held_out = trees.predict(s.x)
    return judge(
        s, held_out, libmoose.monitor(s.x, s.y, held_out).project(s.test, trees.predict(s.test)), {}
    )


def print_table(title: str, trials: list[Trial]) -> None:
    values = defaultdict(list)
    for t in trials:
        for method, mse in t.projected.items():
            miss = min(abs(np.log(mse / t.actual)), WORST_MISS) if mse > 0 else WORST_MISS
            values[method, t.kind].append(miss)
    print(f"\n| {title} | " + " | ".join(KINDS) + " |\n" + "| --- " * 4 + "|")
    for method in trials[0].projected:
        factors = (f"{np.exp(np.mean(values[method, kind])):.2f}" for kind in KINDS)
        print(f"| {method} | " + " | ".join(factors) + " |")
    for which, name in enumerate(("95% MSE interval", "90% row intervals")):
        shares = (np.mean([t.covered[which] for t in trials if t.kind == kind]) for kind in KINDS)
        print(f"| {name} | " + " | ".join(f"{share:.0%}" for share in shares) + " |")


def draw(trials: list[Trial], path: str) -> None:
    from matplotlib import pyplot

    figure, panels = pyplot.subplots(
        2, 3, figsize=(9, 6.2), sharex=True, sharey=True, layout="constrained"
    )
    ends = 0.05, 100
    for panel, method in zip(panels.flat, trials[0].projected, strict=True):
        for kind in KINDS[::-1]:
            points = [
                (t.actual / t.usual, t.projected[method] / t.usual)
                for t in trials
                if t.kind == kind
            ]
            panel.scatter(
                *np.clip(np.nan_to_num(points), *ends).T, s=7, alpha=0.6, label=kind, clip_on=False
            )
        panel.plot(ends, ends, color="black", linewidth=0.6)
        panel.set(title=method, xscale="log", yscale="log", xlim=ends, ylim=ends)
    panels[0, 0].legend(loc="upper left")
    figure.supxlabel("Actual MSE, over the leave-one-out MSE")
    figure.supylabel("Projected MSE, over the same")
    figure.savefig(path, dpi=90)


def main() -> None:
    every = list(splits(Path(sys.argv[1])))
    linear = [trial for trial in map(least_squares, every) if trial is not None]
    print_table("Least squares", linear)
    print_table("Boosted trees", [trial for trial in map(boosted, every) if trial is not None])
    if len(sys.argv) > 2:
        draw(linear, sys.argv[2])


if __name__ == "__main__":
    main()
