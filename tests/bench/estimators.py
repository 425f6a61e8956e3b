"""Accuracy and coverage of the four estimators, through the C library, where the truth is known.

usage: estimators.py [REPLICATIONS]

It needs the libmoose package, and prints the tables of docs/estimators.md.
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

import libmoose

sys.path.insert(0, str(Path(__file__).parents[1] / "data" / "projection"))
from scenarios import BLOCKS, ROWS, SCENARIOS, Scenario  # noqa: E402

ESTIMATORS = ("rohlfs", "classical", "shrunk", "adaptive")
Measures = dict[tuple[str, str, str], float]


def measure(scenario: Scenario, replications: int) -> Measures:
    """Return the mean of each (measure, method, block) over the replications."""
    values = defaultdict(list)
    rng = np.random.default_rng(1)
    for _ in range(replications):
        x, y, test, truth = scenario(rng)
        noise = np.sqrt(scenario.variance(test)) * scenario.noise(rng, (len(test),))
        outcomes = scenario.mean(test) + noise
        fit = libmoose.fit(x, y)
        for number, block in enumerate(BLOCKS):
            rows = slice(number * ROWS, (number + 1) * ROWS)
            actual = outcomes[rows]
            lower, upper = fit.jackknife_plus(test[rows], level=0.9)
            values["rows", "jackknife+", block].append(
                np.mean((lower <= actual) & (actual <= upper))
            )
            for name in ESTIMATORS:
                projection = fit.project(test[rows], estimator=name)
                mse = np.mean((actual - projection.predictions) ** 2)
                least, most = projection.mse_interval(0.95)
                lower, upper = projection.intervals(level=0.9)
                values["error", name, block].append(
                    np.mean((projection.errors / truth[rows] - 1) ** 2)
                )
                values["negative", name, block].append(np.mean(projection.errors < 0))
                values["mse", name, block].append(np.float64(least <= mse <= most))
                values["rows", name, block].append(np.mean((lower <= actual) & (actual <= upper)))
    return {key: float(np.mean(drawn)) for key, drawn in values.items()}


def overall(measures: Measures, kind: str, name: str) -> float:
    return float(np.mean([measures[kind, name, block] for block in BLOCKS]))


def print_accuracy(results: dict[str, Measures]) -> None:
    print(
        "| Scenario | n | Predictors | Rohlfs | Classical | Shrunk | Adaptive | Rohlfs's negative rows |"
    )
    print("| --- " * 8 + "|")
    errors = np.sqrt([[overall(m, "error", name) for name in ESTIMATORS] for m in results.values()])
    for (name, measures), row in zip(results.items(), errors, strict=True):
        cells = " | ".join(f"{error:.2f}" for error in row)
        negative = overall(measures, "negative", "rohlfs")
        print(
            f"| `{name}` | {SCENARIOS[name].n} | {SCENARIOS[name].k} | {cells} | {negative:.1%} |"
        )
    ratios = np.exp(np.log(errors / errors[:, :1]).mean(0))
    print("| Geometric mean, over Rohlfs's | | |", " | ".join(f"{r:.3f}" for r in ratios), "| |")
    negative = max(overall(m, "negative", "shrunk") for m in results.values())
    print(f"\nShare of negative rows under the shrunk estimator: {negative:g}\n")


def print_coverage(results: dict[str, Measures]) -> None:
    print("| Interval | Method | " + " | ".join(BLOCKS) + " |")
    print("| --- " * 6 + "|")
    for kind, title, names in (
        ("mse", "95%, for the MSE", ESTIMATORS),
        ("rows", "90%, for each outcome", (*ESTIMATORS, "jackknife+")),
    ):
        for name in names:
            shares = np.array(
                [[m[kind, name, block] for m in results.values()] for block in BLOCKS]
            )
            cells = " | ".join(f"{100 * s.mean():.1f} ({100 * s.min():.0f})" for s in shares)
            print(f"| {title} | {name} | {cells} |")


def main() -> None:
    replications = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    results = {name: measure(scenario, replications) for name, scenario in SCENARIOS.items()}
    print_accuracy(results)
    print_coverage(results)


if __name__ == "__main__":
    main()
