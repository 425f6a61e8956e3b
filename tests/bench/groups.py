"""How often the 95% interval for the MSE holds what rows in groups then show (docs/groups.md).

usage: groups.py [FILE OUTCOME GROUP PREDICTOR...]

Without arguments it simulates. With a CSV file, it holds out each of its groups in turn."""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

import libmoose

ESTIMATORS = ("adaptive", "shrunk", "rohlfs", "classical")
Rows = tuple[Any, Any, Any]


def report(name: str, trials: Iterator[tuple[Rows, Rows]]) -> None:
    results = []
    for (x, y, groups), (x_test, y_test, groups_test) in trials:
        fit = libmoose.fit(x, y, groups=groups, adaptive=True)
        projections = [libmoose.fit(x, y).project(x_test)]
        projections += [fit.project(x_test, groups=groups_test, estimator=e) for e in ESTIMATORS]
        results.append(
            [(np.mean((y_test - p.predictions) ** 2), *p.mse_interval()) for p in projections]
        )
    actual, lower, upper = np.transpose(results)
    held = ((lower <= actual) & (actual <= upper)).mean(axis=1)
    width = np.median(upper[1] / lower[1])
    print("|", name, *(f"| {share:.0%}" for share in held), f"| {width:.1f} |")


def simulated(groups: int, size: int, deviation: float, new: int) -> Iterator[tuple[Rows, Rows]]:
    """Groups shift the predictors too. With no new groups, five known ones are tested."""
    rng = np.random.default_rng(new)
    for _ in range(1000):
        shifts = rng.normal(size=(groups + new, 4))
        tested = np.arange(groups, groups + new) if new else np.arange(5)
        samples = []
        for labels in (
            np.arange(groups).repeat(rng.integers(1, 2 * size, groups)),
            tested.repeat(30),
        ):
            x = rng.normal(size=(len(labels), 3)) + shifts[labels, :3] / 2
            y = x.sum(axis=1) + deviation * shifts[labels, 3] + rng.normal(size=len(labels))
            samples.append((x, y, labels))
        yield samples[0], samples[1]


def held_out(path: str, outcome: str, group: str, *names: str) -> Iterator[tuple[Rows, Rows]]:
    import pandas as pd  # type: ignore[import]

    table = pd.read_csv(path)[[outcome, group, *names]].dropna()
    rows = table[list(names)].to_numpy(float), table[outcome].to_numpy(), table[group].to_numpy()
    for label in np.unique(rows[2]):
        out = rows[2] == label
        yield (
            (rows[0][~out], rows[1][~out], rows[2][~out]),
            (rows[0][out], rows[1][out], rows[2][out]),
        )


def main() -> None:
    print("| Data | Ignored |", " | ".join(ESTIMATORS), "| Width |")
    if len(sys.argv) > 1:
        report(sys.argv[2], held_out(*sys.argv[1:]))
        return
    for groups, size, deviation in (40, 20, 1), (8, 20, 2), (100, 3, 1), (30, 10, 0.2):
        for new in 1, 5, 50, 0:
            name = f"{groups} groups of {size}, effects of {deviation}, {new} new"
            report(name, simulated(groups, size, deviation, new))


if __name__ == "__main__":
    main()
