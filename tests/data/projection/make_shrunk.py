"""Write shrunk.csv: the reference's shrunk projection of two real cases and two simulated ones."""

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


def main() -> None:
    lines = ["quantity,index,value"]
    drawn = {"first": simulated("exp_one_small", 4), "second": simulated("constant_tiny", 1)}
    for name, data in ({case: real(case) for case in ("diabetes", "macrodata")} | drawn).items():
        fit = reference.Fit(*data)
        shrunk = reference.shrunk(fit)
        errors = [reference.log_standard_error(fit, p) for p in (reference.classical(fit), shrunk)]
        stored = {"noise": shrunk.noise, "estimation": shrunk.estimation, "log_errors": errors}
        if name in drawn:
            stored |= dict(zip(("x", "y", "test"), data, strict=True))
        for quantity, values in stored.items():
            lines += [f"{name} {quantity},{i},{float(v)!r}" for i, v in enumerate(np.ravel(values))]
    (HERE / "shrunk.csv").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
