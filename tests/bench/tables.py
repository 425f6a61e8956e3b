"""The figures for tables, in docs/tables.md and docs/performance.md.

tables.py speed            a fit to a data frame, beside pandas and scikit-learn
tables.py errors FOLDER    projected and actual errors on the CSV files that the first page names
"""

import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd  # type: ignore[import]

import libmoose

OUTCOMES = {"ames": "SalePrice", "auto": "mpg", "cars": "Price", "insurance": "charges"}
OUTCOMES |= {"hitters": "Salary", "wine": "quality"}
SPLITS = 20


def made_up(rows: int, dtype: str) -> tuple[pd.DataFrame, Any]:
    """16 numbers, one with gaps, and categories of 2, 5, 12 and 30 levels."""
    rng = np.random.default_rng(rows)
    frame = pd.DataFrame(rng.normal(size=(rows, 16))).add_prefix("x")
    y = frame.to_numpy() @ rng.normal(size=16) + rng.normal(size=rows)
    frame.loc[rng.random(rows) < 0.05, "x0"] = np.nan
    for levels in (2, 5, 12, 30):
        codes = rng.integers(levels, size=rows)
        texts = np.array([f"level {code}" for code in range(levels)], object)
        frame[f"c{levels}"] = pd.Series(texts[codes]).astype(dtype)
        y += rng.normal(size=levels)[codes]
    return frame, y


def peer_fit(frame: pd.DataFrame, y: Any) -> object:
    from sklearn import compose, impute, linear_model, pipeline, preprocessing

    design = compose.make_column_transformer(
        (impute.SimpleImputer(add_indicator=True), list(frame.columns[:16])),
        (preprocessing.OneHotEncoder(drop="first", sparse_output=False), list(frame.columns[16:])),
    )
    return pipeline.make_pipeline(design, linear_model.LinearRegression()).fit(frame, y)


def speed() -> None:
    jobs: list[Callable[..., object]] = [
        lambda *data: libmoose.fit(*data, missing="fill", adaptive=False),
        lambda *data: libmoose.fit(*data, missing="fill", adaptive=True),
        peer_fit,
    ]
    print("rows, categories as: fit, with the adaptive estimator, scikit-learn (ms)")
    for rows, repeats in ((1000, 20), (1_000_000, 2)):
        for dtype in ("category", "str"):
            data, best = made_up(rows, dtype), np.full(len(jobs), np.inf)
            for j, job in list(enumerate(jobs)) * repeats:
                start = time.perf_counter()
                job(*data)
                best[j] = min(best[j], time.perf_counter() - start)
            print(rows, dtype, np.round(1000 * best, 1))


def trials(x: pd.DataFrame, rng: np.random.Generator) -> Iterator[tuple[str, Any, Any, Any]]:
    """Kinds of trial: their training rows, their test table, and its rows that count."""
    held = rng.random(len(x)) < 0.3
    train, test = x[~held], x[held]
    everything = np.ones(len(test), bool)
    yield "all rows", ~held, test, everything
    categories = [c for c in x if x[c].dtype.kind == "O" and x[c].nunique() <= 100]
    seen = [test[c].map(train[c].value_counts()).fillna(0)[test[c].notna()] for c in categories]
    if categories:
        rare = pd.concat(seen, axis=1).reindex(test.index).min(axis=1).to_numpy() < 2
        yield "rare levels", ~held, test, rare
    complete = [c for c in x if x[c].dtype.kind != "O" and x[c].notna().all()]
    gaps = rng.random((len(test), len(complete))) < 0.3
    yield "new gaps", ~held, test.assign(**test[complete].mask(gaps)), gaps.any(axis=1)
    if several := [c for c in categories if x[c].nunique() > 2]:
        column = x[rng.choice(several)]
        counts = column.value_counts()
        new = (column == rng.choice(counts.index[counts < len(x) / 2])).to_numpy()
        yield "a new level", ~new, x[new], np.ones(new.sum(), bool)


def errors(folder: Path) -> None:
    print("actual over projected error")
    for name, outcome in OUTCOMES.items():
        path = folder / f"{name}.train.csv"
        x = pd.read_csv(path, sep=";" if name == "wine" else ",", na_values="?")
        x = x.dropna(subset=outcome).drop(columns=["Id", "Unnamed: 0"], errors="ignore")
        y, rng, found = x.pop(outcome), np.random.default_rng(1), defaultdict(list)
        y = np.log(y) if name in ("ames", "cars") else y
        for _ in range(SPLITS):
            for kind, train, test, rows in trials(x, rng):
                projection = libmoose.fit(x[train], y[train], missing="fill").project(test)
                squares = (y[test.index].to_numpy() - projection.predictions) ** 2
                if rows.any():
                    found[kind].append((squares[rows].mean(), projection.errors[rows].mean()))
        ratios = (f"{kind} {np.divide(*np.sum(pairs, 0)):.2f}" for kind, pairs in found.items())
        print(name, *ratios, sep="; ")


if __name__ == "__main__":
    speed() if sys.argv[1] == "speed" else errors(Path(sys.argv[2]))
