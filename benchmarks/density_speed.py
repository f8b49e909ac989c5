"""Time `density_integral`, with its interval, on simulated values."""

import numpy as np
import pandas as pd
from harness import main, row, seconds, side_by_side

import rootn

METHODS = ("u-statistic", "split", "plug-in", "bayes", "bayes-adjusted")


def values(count: int) -> np.ndarray:
    return np.random.default_rng(0).normal(size=count)


def peers() -> None:
    frame = pd.DataFrame({"x": values(10**5)})

    def peer(power: float) -> float:
        import infomeasure

        return infomeasure.entropy(frame["x"].to_numpy(), approach="renyi", alpha=power)

    for power in (2, 1.5, 3):
        side_by_side(
            f"power {power}, 1e5 values",
            lambda power=power: rootn.density_integral("x", data=frame, power=power),
            {"infomeasure": lambda power=power: peer(power)},
        )


def _row(name: str, samples: list[np.ndarray], **options: object) -> None:
    taken = [seconds(lambda x=x: rootn.density_integral(x, **options), 3) for x in samples]
    row(name, *(f"{1000 * one:,.1f} ms" for one in taken))


def methods() -> None:
    samples = [values(count) for count in (10**3, 10**5, 10**7)]
    for method in METHODS:
        _row(method, samples, method=method)


def options() -> None:
    samples = [values(count) for count in (10**3, 10**5, 10**7)]
    _row("power 1.5", samples, power=1.5)
    _row("power 3", samples, power=3)
    _row("a weight", samples, weight=np.square)
    _row("rounded", [x.round(2) for x in samples])
    _row("Cauchy", [x / x[::-1] for x in samples])


if __name__ == "__main__":
    main(peers, methods, options)
