"""Coverage of `slope`, the calibration of its posteriors, and the check of its audit.

python benchmarks/slope_coverage.py [hard] [few_groups] [calibration] [audit] [--reps 2000]
"""

import re
from dataclasses import dataclass
from functools import partial

import numpy as np
from harness import main, row
from ranks import COLUMNS, calibration_row
from scipy import signal

import rootn
from rootn.worlds import SingletonGroups

METHODS = ["within", "random-effects", "bayes", "bayes-adjusted"]


def hard(reps):
    row("World: coverage (bias, sd)", *METHODS)
    for world in (SingletonGroups(1000), SingletonGroups(20000), SingletonGroups(20000, 0.3, 0)):
        study = rootn.study({"": world}, METHODS, reps=reps)
        scores = [study["", method] for method in METHODS]
        row(world, *(f"{s.coverage:.3f} ({s.bias:+.4f}, {s.sd:.4f})" for s in scores))


@dataclass(frozen=True)
class FewGroups:
    """Noise of sd size^power, and slopes that differ between groups by `slopes`."""

    sizes: tuple[int, ...]
    power: float = 0.0
    slopes: float = 0.0
    memory: float = 0.0
    controls: int = 0

    def __call__(self, rng):
        sizes = np.array(self.sizes)
        group = np.repeat(np.arange(len(sizes)), sizes)
        shocks = rng.standard_normal((2 + self.controls, len(group)))
        if self.memory:
            shocks = signal.lfilter([1], [1, -self.memory], shocks)
        noise, x, *others = shocks
        effects, own = rng.standard_normal((2, len(sizes)))[:, group]
        x = x + effects + sum(others)
        y = (1 + self.slopes * own) * x + effects + sum(others) + noise * sizes[group] ** self.power
        return (y, x, group, np.transpose(others) if others else None), 1.0


def few_groups(reps):
    doubling, dominant = (2, 4, 8, 16, 32, 64, 128, 256), (2, 2, 3, 3, 5, 10, 25, 500)
    kinds = {
        "equal noise": {},
        "3 controls": {"controls": 3},
        "autocorrelated x and noise": {"memory": 0.8},
        "noisier large groups": {"power": 0.25},
        "noisier small groups": {"power": -0.25},
        "each group its own slope": {"slopes": 0.5},
    }
    procedures = {"default": rootn.slope, "classic": partial(rootn.slope, errors="classic")}
    row("8 groups: default / classic", doubling, dominant)
    for kind, settings in kinds.items():
        worlds = {str(sizes): FewGroups(sizes, **settings) for sizes in (doubling, dominant)}
        study = rootn.study(worlds, procedures, reps=reps)
        row(kind, *(" / ".join(f"{study[w, p].coverage:.3f}" for p in procedures) for w in worlds))


def from_prior(sizes, controls, rng):
    """Data from the prior with scales (1, 1). Flat priors make the coefficients immaterial."""
    group = np.repeat(np.arange(len(sizes)), sizes)
    g, h = rng.standard_normal((2, 2)) @ rng.standard_normal((2, len(sizes)))
    w = rng.standard_normal((len(group), controls))
    noise = np.abs(rng.standard_normal((2, 1))) * rng.standard_normal((2, len(group)))
    x = g[group] + w.sum(axis=1) + noise[0]
    return h[group] + x - w.sum(axis=1) + noise[1], x, group, w


def _rank(design, method, rng):
    return np.mean(rootn.slope(*from_prior(*design, rng), method=method, rng=rng).draws < 1)


def calibration(reps):
    row("Design", "Method", *COLUMNS)
    designs = {
        "20 singletons, 6 pairs": ([1] * 20 + [2] * 6, 0),
        "8 unequal groups, 2 controls": ([1, 1, 2, 2, 3, 5, 9, 30], 2),
        "1400 singletons, 600 pairs": ([1] * 1400 + [2] * 600, 0),
    }
    for name, design in designs.items():
        for method in (rootn.SlopeBayes(scales=(1, 1)), rootn.SlopeBayesAdjusted()):
            calibration_row(name, method.name, rank=partial(_rank, design, method), reps=reps)


@dataclass(frozen=True)
class Named:
    """The world that an audit describes, rebuilt from the numbers in its description alone."""

    x: np.ndarray
    group: np.ndarray
    leans: tuple[float, float]

    def __call__(self, rng):
        sizes = np.bincount(self.group)
        means = np.bincount(self.group, self.x) / sizes
        effects = np.where(sizes == 1, *self.leans) * means + 0.5 * rng.standard_normal(len(sizes))
        y = self.x + effects[self.group] + rng.standard_normal(len(self.x))
        return (y, self.x, self.group), 1.0


def audit(reps):
    row("Data", "Method", "Fitted", "Worst", "Independent simulation")
    for world in (SingletonGroups(20000), SingletonGroups(3000)):
        y, x, group = world(np.random.default_rng(1)).arrays
        for method in ("within", "bayes", "bayes-adjusted"):
            found = rootn.audit(rootn.slope(y, x, group, method=method), reps=reps // 4)
            leans = tuple(map(float, re.findall(r"([-+][\d.e-]+) in ", found.description)))
            procedure = {method: partial(rootn.slope, method=method)}
            check = rootn.study({"": Named(x, group, leans)}, procedure, reps=reps // 2)["", method]
            worst = f"{found.worst_coverage:.3f} ± {found.worst_coverage_mcse:.3f}"
            again = f"{check.coverage:.3f} ± {check.coverage_mcse:.3f}"
            row(world, method, f"{found.coverage:.3f}", worst, again)


if __name__ == "__main__":
    main(hard, few_groups, calibration, audit, reps=2000)
