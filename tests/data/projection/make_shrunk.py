"""Write shrunk.csv: the reference's shrunk projection of two real cases and three drawn ones."""

from pathlib import Path

import numpy as np
import reference
from scenarios import SCENARIOS, Array

HERE = Path(__file__).parent


def real(name: str) -> tuple[Array, Array, Array]:
    train, test = (
        np.loadtxt(HERE.parent / "cases" / name / file, delimiter=",", skiprows=1)
        for file in ("train.csv", "test.csv")
    )
    return train[:, 1:], train[:, 0], test[:, 1:]


def simulated(name: str, seed: int) -> tuple[Array, Array, Array]:
    x, y, test, _ = SCENARIOS[name](np.random.default_rng(seed))
    return x.round(3), y.round(3), test[::25].round(3)


def fan() -> tuple[Array, Array, Array]:
    """Noise in proportion to x, with test rows from below its quiet end to far beyond the other."""
    rng = np.random.default_rng(1)
    x = np.c_[rng.uniform(0, 10, 200), rng.normal(size=200)].round(2)
    y = x.sum(1) + x[:, 0] * rng.normal(size=200)
    return x, y.round(2), np.c_[[-9, 0, 0.3, 1, 1.5, 2, 2.4, 3, 9, 12, 45], np.linspace(-1, 1, 11)]


def main() -> None:
    lines = ["quantity,index,value"]
    drawn = {"first": simulated("exp_one_small", 4), "second": simulated("constant_tiny", 1)}
    drawn["fan"] = fan()
    for name, data in ({case: real(case) for case in ("diabetes", "macrodata")} | drawn).items():
        fit = reference.Fit(*data)
        shrunk = reference.shrunk(fit)
        ends = [reference.mse_interval(fit, p, 0.95) for p in (reference.classical(fit), shrunk)]
        stored = {"noise": shrunk.noise, "estimation": shrunk.estimation, "intervals": ends}
        if name in drawn:
            stored |= dict(zip(("x", "y", "test"), data, strict=True))
        for quantity, values in stored.items():
            lines += [f"{name} {quantity},{i},{float(v)!r}" for i, v in enumerate(np.ravel(values))]
    (HERE / "shrunk.csv").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
