"""Step densities, which can be sampled and integrated exactly."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from rootn.arrays import Floats
from rootn.problems.density_integral.data import DensityData

STEPS_A_KNOT = 8


@dataclass(frozen=True, eq=False)
class StepDensity:
    """A density that is flat between `edges`, with `below` of its mass below each."""

    edges: Floats
    below: Floats

    @classmethod
    def fitted(cls, x: Floats, ends: tuple[float, float]) -> StepDensity:
        """A smooth fit to ordered values: log-linear between blocks of about equal count."""
        n = len(x)
        blocks = max(round(1.5 * n ** (1 / 3)), 3)
        tail = 4 * 2 ** np.arange(max(int(np.log2(n / blocks / 4)), 0))
        ranks = np.unique(np.concatenate([np.arange(1, blocks) * n // blocks, tail, n - tail]))
        knots = np.concatenate([ends[:1], (x[ranks - 1] + x[ranks]) / 2, ends[1:]])
        knots, firsts = np.unique(knots, return_index=True)
        masses = np.diff(np.concatenate([[0], ranks, [n]])[firsts]) / n
        places = np.arange(len(masses) * STEPS_A_KNOT + 1) / STEPS_A_KNOT
        edges = np.interp(places, np.arange(len(knots)), knots)
        log_heights = np.log(masses / np.diff(knots))
        within = np.exp(np.interp(_middles(edges), _middles(knots), log_heights))
        within = within.reshape(-1, STEPS_A_KNOT)
        steps = within * (masses / within.sum(axis=1))[:, None]
        return cls(edges, np.append(0, np.cumsum(steps) / steps.sum()))

    def with_bumps(self, signs: Floats, height: float) -> StepDensity:
        """Cut into parts of equal mass, and scale each one's halves by 1 ± `height`."""
        halves = np.linspace(0, 1, 2 * len(signs) + 1)
        moved = halves.copy()
        moved[1::2] += signs * height * halves[1]
        below = np.union1d(self.below, halves)
        return StepDensity(self.quantile(below), np.interp(below, halves, moved))

    def quantile(self, q: Floats) -> Floats:
        return np.interp(q, self.below, self.edges)

    def cdf(self, x: Floats) -> Floats:
        return np.interp(x, self.edges, self.below)

    def integral(self, data: DensityData) -> float:
        """The integral with the power and the weight of `data`."""
        masses, lengths = np.diff(self.below), np.diff(self.edges)
        # Two edges may differ only by rounding, and then their step's height means nothing.
        real = (masses > 1e-12) & (lengths > 0)
        heights = masses[real] / lengths[real]
        return float(
            masses[real] * heights ** (data.power - 1) @ data.mean_weights(self.edges)[real]
        )


def _middles(edges: Floats) -> Floats:
    return (edges[1:] + edges[:-1]) / 2
