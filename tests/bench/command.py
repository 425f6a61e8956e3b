"""Times `moose project` against pandas and scikit-learn reading the training file and only fitting.

usage: command.py MOOSE FOLDER

The simulated files, which it writes in FOLDER if they are not there, have 1,000,000 rows of an
outcome, 16 numbers and categories of 3, 8 and 20 levels. The peer's imports are not timed."""

import os
import subprocess
import sys
import time
from pathlib import Path

ROWS = {"train": 1_000_000, "test": 10_000}
ROUNDS = 3

WRITE = """
import sys, numpy as np, pandas as pd
rows = int(sys.argv[1])
rng = np.random.default_rng(rows)
frame = pd.DataFrame({f"x{j}": 10 * rng.normal(size=rows) for j in range(16)})
y = frame.sum(axis=1) + rng.normal(size=rows)
for j, levels in enumerate((3, 8, 20)):
    codes = rng.integers(levels, size=rows)
    frame[f"c{j}"] = np.array([f"level{i}" for i in range(levels)])[codes]
    y += codes
frame.assign(y=y).round(2).to_csv(sys.argv[2], index=False)
frame.assign(y=y).to_csv(sys.argv[3], index=False)
"""
PEER = """
import sys, time, pandas as pd
from sklearn.linear_model import LinearRegression
start = time.perf_counter()
frame = pd.read_csv(sys.argv[1])
y = frame.pop("y")
LinearRegression().fit(pd.get_dummies(frame, drop_first=True, dtype=float), y)
print(time.perf_counter() - start)
"""


def run(*command: str) -> tuple[float, float, str]:
    """Its seconds, peak megabytes and output. A child's peak starts from ours, so we stay small."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        assert child.stdout is not None
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, command
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6, output


def main(moose: str, folder: str) -> None:
    for sample, rows in ROWS.items():
        paths = [f"{folder}/{digits}.{sample}.csv" for digits in ("short", "long")]
        if not all(Path(path).exists() for path in paths):
            run(sys.executable, "-c", WRITE, str(rows), *paths)
    for digits in ("short", "long"):
        train, test = (f"{folder}/{digits}.{sample}.csv" for sample in ROWS)
        ours, theirs = [], []
        for _ in range(ROUNDS):
            ours.append(run(moose, "project", "--outcome", "y", train, test)[:2])
            _, megabytes, seconds = run(sys.executable, "-c", PEER, train)
            theirs.append((float(seconds), megabytes))
        (own, own_peak), (peer, peer_peak) = min(ours), min(theirs)
        print(
            f"{digits} numbers: moose {own:.2f} s, {own_peak:.0f} MB;",
            f"pandas and scikit-learn {peer:.2f} s, {peer_peak:.0f} MB; {peer / own:.1f} times",
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
