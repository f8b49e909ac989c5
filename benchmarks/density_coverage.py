"""Coverage, efficiency, calibration and audits of `density_integral`, on simulated data."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from harness import main, row
from ranks import COLUMNS, calibration_row
from scipy import stats

import rootn


def mixture(shares: list[float], centres: list[float], sds: list[float]) -> object:
    parts = [stats.Normal(mu=float(m), sigma=float(s)) for m, s in zip(centres, sds, strict=True)]
    return stats.Mixture(parts, weights=shares)


# Each density, and the step that its values are rounded to
DENSITIES = {
    "uniform": (stats.uniform(), 0),
    "normal": (stats.norm(), 0),
    "exponential": (stats.expon(), 0),
    "Cauchy": (stats.cauchy(), 0),
    "two peaks": (mixture([0.5, 0.5], [-2, 2], [1, 0.5]), 0),
    "normal, rounded to 0.1": (stats.norm(), 0.1),
}
OTHERS = {
    "Laplace": (stats.laplace(), 0),
    "Pareto(1)": (stats.pareto(1), 0),
    "t(3)": (stats.t(3), 0),
    "triangular": (stats.triang(0.2), 0),
    "gamma(0.9), unbounded at 0": (stats.gamma(0.9), 0),
    "claw": (mixture([0.5] + [0.1] * 5, [0, -1, -0.5, 0, 0.5, 1], [1] + [0.1] * 5), 0),
    "steps with a gap": (stats.rv_histogram(([3, 0, 1, 2], np.arange(5)), density=False)(), 0),
    "log-normal, rounded to 0.05": (stats.lognorm(0.7), 0.05),
}


@cache
def integral(name: str, power: float) -> float:
    """Of the density's power, as the mean of f^(power - 1) over its quantiles."""
    density = (DENSITIES | OTHERS)[name][0]
    if hasattr(density, "ppf"):
        points = density.ppf((np.arange(200_000) + 0.5) / 200_000)
        return float(np.mean(density.pdf(points) ** (power - 1)))
    points = np.linspace(-10, 10, 200_001)
    return float(np.sum(density.pdf(points) ** power) * 1e-4)


@dataclass(frozen=True)
class Known:
    name: str
    n: int
    power: float

    def __call__(self, rng: np.random.Generator) -> tuple[tuple[np.ndarray], float]:
        density, step = (DENSITIES | OTHERS)[self.name]
        x = density.rvs(self.n, rng) if hasattr(density, "rvs") else density.sample(self.n, rng=rng)
        return (np.round(x / step) * step if step else x,), integral(self.name, self.power)


def _scores(world: object, procedure: object, reps: int) -> object:
    found = rootn.study({"w": world}, {"p": procedure}, reps=reps, workers=1, progress=False)
    return found["w", "p"]


def _table(
    names: Iterable[str], sizes: tuple[int, ...], reps: int, power: float = 2, **options: str
) -> None:
    """For each size: coverage, then sd and length as multiples of the efficient ones."""
    for name in names:
        cells = []
        for n in sizes:
            call = partial(rootn.density_integral, power=power, **options)
            got = _scores(Known(name, n, power), call, reps)
            spread = integral(name, 2 * power - 1) - integral(name, power) ** 2
            bound = power * np.sqrt(spread / n) if spread > 1e-9 else np.nan
            cells.append(
                f"{got.coverage:.3f} | {got.sd / bound:.2f} | {got.length / 3.92 / bound:.2f}"
            )
        row(name, *(cell.replace("nan", "-") for cell in cells))


def default(reps: int) -> None:
    _table(DENSITIES, (500, 50_000), reps)


def others(reps: int) -> None:
    _table(OTHERS, (150, 8000), reps)


def powers(reps: int) -> None:
    for power in (1.2, 3):
        print(f"power {power}")
        _table(["normal", "Cauchy", "claw"], (500, 8000), reps, power)


def smooth_bayes(reps: int) -> None:
    for method in ("bayes", "bayes-adjusted"):
        print(method)
        _table(["normal", "Cauchy"], (500, 8000), reps, method=method)


def hard(reps: int) -> None:
    """Coverage, and in brackets the root mean squared error times the root of n."""
    for method in ("u-statistic", "split", "plug-in", "bayes", "bayes-adjusted"):
        sizes = (500, 2000, 10_000, 100_000)
        found = [_scores(rootn.worlds.RoughDensity(n), method, reps) for n in sizes]
        cells = [
            f"{s.coverage:.3f} ({s.rmse * n**0.5:.1f})" for s, n in zip(found, sizes, strict=True)
        ]
        row(method, *cells)


@dataclass(frozen=True)
class RoughPower:
    n: int
    power: float

    def __call__(self, rng: np.random.Generator) -> tuple[tuple[np.ndarray], float]:
        world = rootn.worlds.RoughDensity(self.n)
        return world(rng).arrays, float(
            np.mean((1 + world.height * np.array([-1, 1])) ** self.power)
        )


def hard_powers(reps: int) -> None:
    for power in (1.2, 1.5, 2.5):
        call = partial(rootn.density_integral, power=power, support=(0, 1))
        row(
            power,
            *(_scores(RoughPower(n, power), call, reps).coverage for n in (500, 2000, 10_000)),
        )


def calibration(reps: int) -> None:
    def smooth(rng: np.random.Generator) -> np.ndarray:
        bins = rng.choice([2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192])
        return rng.dirichlet(np.full(bins, 0.5))

    def rough(rng: np.random.Generator) -> np.ndarray:
        bins, square = 2 ** rng.integers(1, 7), rng.uniform(-2 * np.sqrt(2 * 512) / 200, 4)
        inside = rng.dirichlet(np.full(512 // bins, 1 / max(square, 1e-12)), bins)
        return (rng.dirichlet(np.full(bins, 0.5))[:, None] * inside).ravel()

    def rank(prior: Callable, method: object, rng: np.random.Generator) -> float:
        masses = prior(rng)
        x = (rng.choice(len(masses), 200, p=masses) + rng.random(200)) / len(masses)
        fit = rootn.density_integral(x, support=(0, 1), method=method, rng=rng)
        return np.mean(fit.draws < len(masses) * masses @ masses)

    row("Method", *COLUMNS)
    adjusted = rootn.DensityBayesAdjusted(draws=500, cells=512)
    for prior, method in ((smooth, rootn.DensityBayes(draws=500)), (rough, adjusted)):
        calibration_row(method.name, rank=partial(rank, prior, method), reps=reps)


def audits(reps: int) -> None:
    """Coverage in the fitted world, and in the worst found."""
    rng = np.random.default_rng(0)
    samples = {
        "hard world, n = 2,000": rootn.worlds.RoughDensity(2000)(rng).arrays[0],
        "normal, n = 2,000": rng.normal(size=2000),
    }
    for name, x in samples.items():
        fit, methods = rootn.density_integral(x), ("u-statistic", "bayes", "bayes-adjusted")
        found = [rootn.audit(fit, m, reps=reps, workers=1, progress=False) for m in methods]
        cells = [f"{one.coverage:.3f}, {one.worst_coverage:.3f}" for one in found]
        row(name, *cells)


if __name__ == "__main__":
    main(default, others, powers, smooth_bayes, hard, hard_powers, calibration, audits, reps=600)
