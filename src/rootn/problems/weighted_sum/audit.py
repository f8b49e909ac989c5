"""The hard direction of `weighted_sum`: the faint values all lean the same way."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rootn.arrays import Bools, Floats
from rootn.kernels.normal import truncated_quantile
from rootn.problems.weighted_sum.bayes import standardised
from rootn.problems.weighted_sum.data import SumData
from rootn.problems.weighted_sum.worlds import Remeasured
from rootn.problems.world import Direction, Shape, World

DETECTABLE = 2.0  # standard errors
FAINTNESS = (0.3, 1.0, 3.0, 10.0)  # bounds, in standard errors


@dataclass(frozen=True, eq=False)
class TowardBounds(Direction):
    """From the fitted values toward the bounds that raise, or lower, the sum."""

    data: SumData
    fitted: Floats
    signal: Floats  # each bound, in standard errors

    @property
    def knobs(self) -> Mapping[str, Sequence[Any]]:
        counts = [int(np.count_nonzero(self.signal <= limit)) for limit in FAINTNESS]
        sizes = sorted({*counts, len(self.signal)} - {0})
        return {"terms": sizes, "side": ("raise", "lower")}

    @property
    def bound(self) -> str:
        return (
            "At strength 1 the values reach their bounds, or stop where a test along that very "
            f"direction would put them {DETECTABLE:g} standard errors beyond these data."
        )

    def world(self, shape: Shape, strength: float) -> World:
        step, most = self._step(shape)
        return Remeasured(self.data, self.fitted + strength * most * step)

    def describe(self, shape: Shape, strength: float) -> str:
        share, count = strength * self._step(shape)[1], shape["terms"]
        which = "" if count == len(self.signal) else f" of the {count:,} noisiest terms"
        return (
            f"the true values{which} lie {share:.0%} of the way from their fitted values to the "
            f"bounds that {shape['side']} the sum, which these data cannot rule out"
        )

    def _step(self, shape: Shape) -> tuple[Floats, float]:
        """The move to the bounds, and the share of it that the data allow."""
        x, stderr, weights, bounds = self.data.arrays
        side = 1 if shape["side"] == "raise" else -1
        moved: Bools = (
            self.signal <= np.partition(self.signal, shape["terms"] - 1)[shape["terms"] - 1]
        )
        step = np.where(moved & (weights != 0), side * np.sign(weights) * bounds - self.fitted, 0)
        seen = self.data.seen
        visible, residual = step[seen] / stderr[seen], (x - self.fitted)[seen] / stderr[seen]
        information = visible @ visible
        if information == 0:
            return step, 1.0
        most = visible @ residual / information + DETECTABLE / np.sqrt(information)
        return step, float(np.clip(most, 0, 1))


def direction(data: SumData, rng: np.random.Generator) -> Direction:
    """Fit the values by one draw from their likelihood between the bounds.

    A draw, unlike a mean, is as spread out as true values are, and leaves residuals that are
    plain noise.
    """
    data.terms.require_bounds("The audit")
    centre, limit, noise = standardised(data)
    values = truncated_quantile(centre, -limit, limit, rng.uniform(1e-12, 1 - 1e-12, len(centre)))
    return TowardBounds(data, noise * values, limit)
