"""The worlds that an audit of `density_integral` searches: ripples too fine to see."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rootn.arrays import Floats
from rootn.problems.density_integral.data import DensityData
from rootn.problems.density_integral.rounding import runs
from rootn.problems.density_integral.steps import StepDensity
from rootn.problems.density_integral.worlds import MOST_HEIGHT
from rootn.problems.world import Direction, Sample, Shape, World

SCALES = 6
TEST_QUANTILE = 1.645
SIGNIFICANT = 3.0
# Counting pairs detects bumps best with three bins to a bump, which keep 2/3 of their energy.
BINS_A_BUMP, KEPT = 3, 2 / 3
CELLS_A_BUMP = 6  # of rounding, below which a bump would be rounded away


@dataclass(frozen=True, eq=False)
class StepWorld:
    """Samples like the user's, rounded as theirs were, from a step density."""

    like: DensityData
    density: StepDensity
    truth: float

    def __call__(self, rng: np.random.Generator) -> Sample:
        x = self.density.quantile(rng.random(self.like.nobs))
        if self.like.rounding:
            step, edge = self.like.rounding
            x = np.clip(edge + step * (np.floor((x - edge) / step) + 0.5), *self.like.support)
        return Sample(replace(self.like, x=x), self.truth)


@dataclass(frozen=True, eq=False)
class Ripples(Direction):
    """A smooth fit with the ripples that the data show, and then those that they could hide."""

    data: DensityData
    fitted: StepDensity
    bumps: tuple[int, ...]
    signs: Floats
    seen: str

    @property
    def knobs(self) -> Mapping[str, Sequence[Any]]:
        return {"bumps": self.bumps}

    @property
    def bound(self) -> str:
        return (
            "At full strength, a 5% test that counts close pairs at the ripples' own scale would "
            f"miss them half the time. There are at most {max(self.bumps):,}: finer ones would "
            "need a density rougher than Hölder-1/4, or finer than the rounding, to matter."
        )

    def world(self, shape: Shape, strength: float) -> World:
        density = self.fitted
        if strength:
            density = density.with_bumps(
                self.signs[: shape["bumps"]], self._height(shape, strength)
            )
        return StepWorld(self.data, density, density.integral(self.data))

    def describe(self, shape: Shape, strength: float) -> str:
        return (
            f"the density also has {shape['bumps']:,} ripples of "
            f"±{self._height(shape, strength):.0%}, too fine for these data to detect"
        )

    def caveats(self, shape: Shape) -> tuple[str, ...]:
        return (self.seen,) if self.seen else ()

    def _height(self, shape: Shape, strength: float) -> float:
        energy = TEST_QUANTILE * _noise(shape["bumps"], self.data.nobs)
        return strength * min(math.sqrt(energy), MOST_HEIGHT)


def direction(data: DensityData, rng: np.random.Generator) -> Direction:
    n, x = data.nobs, data.unrounded(rng)
    fitted = StepDensity.fitted(x, data.ends)
    most = min(3 * n ** (2 / 3), 3 * n / 8)
    if data.rounding:
        most = min(most, 1 / (CELLS_A_BUMP * data.rounding.step * data.height))
    bumps = sorted({max(round(most / 2**scale), 2) for scale in range(SCALES)})
    uniform, seen = fitted.cdf(x), ""
    # The strongest evidence of ripples, from scales too fine for the smooth fit to have absorbed
    energies = {count: _energy(uniform, count) for count in bumps if count**3 > n}
    best = max(energies, key=lambda count: energies[count] / _noise(count, n), default=0)
    if best and energies[best] > SIGNIFICANT * _noise(best, n):
        height = min(math.sqrt(energies[best]), MOST_HEIGHT)
        fitted = fitted.with_bumps(rng.choice([-1.0, 1.0], best), height)
        seen = f"The data are rough, so the fitted world has {best:,} ripples of ±{height:.0%}."
    return Ripples(data, fitted, tuple(bumps), rng.choice([-1.0, 1.0], bumps[-1]), seen)


def _energy(uniform: Floats, bumps: int) -> float:
    """The squared height of `bumps` bumps, from ordered values that are otherwise uniform."""
    n, bins = len(uniform), BINS_A_BUMP * bumps
    counts = np.diff(runs(np.floor(uniform * bins)))
    return (bins * float(counts @ (counts - 1)) / (n * (n - 1)) - 1) / KEPT


def _noise(bumps: int, count: int) -> float:
    """The standard deviation of `_energy` when there are no bumps."""
    return math.sqrt(2 * BINS_A_BUMP * bumps) / count / KEPT
