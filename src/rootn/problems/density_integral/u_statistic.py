"""The U-statistic: count the values that share a bin."""

import math
from dataclasses import replace

import numpy as np

from rootn.problems.density_integral import ladder
from rootn.problems.density_integral.binned import Binned, binned_estimate, limits
from rootn.problems.density_integral.data import DensityData
from rootn.problems.density_integral.histogram import Histogram
from rootn.problems.density_integral.terms import Terms, falling_factorials, refined, spacings
from rootn.problems.method import Request
from rootn.result import Estimate

UNRESOLVED = (
    "The estimate was still rising at the finest bins, so the integral may be larger, or "
    "infinite. Repeated rows, a sharp spike or a density without bound would do that."
)


class UStatistic(Binned):
    """`u-statistic` for `density_integral`: unbiased for the histogram's own integral.

    Binning can only lower the integral. So the estimate and the lower limit use the widest bins
    that the data allow, and the upper limit uses far finer ones.

    Attributes:
        bins: The number of equal bins across the support. Given this, the estimate and both
            limits use just those bins.
    """

    name = "u-statistic"

    def integrate(self, data: DensityData, request: Request) -> Estimate:
        power, level = data.power, request.level
        if self.bins is not None:
            bins = Histogram.counted(data, self.bins)
            terms = _terms(data, bins, bins.mates, request.rng)
            return binned_estimate(data, terms.moments(power), bins, level)
        choice = ladder.choose(data, 0 if power == 2 else 4 + (power - 1) ** 2)
        window = min(choice.base.mates, ladder.smooth_mates(data.nobs) / 2)
        terms = _terms(data, choice.base, window, request.rng)
        moments = refined(terms, choice.base, choice.chosen, power)
        fit = binned_estimate(data, moments, choice.chosen, level)
        finely = refined(terms, choice.base, choice.fine, power)
        low, high = limits(data, finely, level, max(finely.estimate, fit.estimate))
        hidden = _hidden_by_rounding(data, choice.fine) * float(np.abs(terms.values).mean())
        signed = np.min(data.weights) < 0  # then binning may err either way
        return replace(
            fit,
            ci=(
                min(fit.ci[0], low) - hidden if signed else fit.ci[0],
                max(fit.ci[1], high) + hidden,
            ),
            notes=(UNRESOLVED,)
            if choice.unresolved and not _at_rounding(data, choice.fine)
            else (),
        )


def _terms(data: DensityData, bins: Histogram, window: float, rng: np.random.Generator) -> Terms:
    if data.power.is_integer():
        return falling_factorials(data, bins)
    reach = max(round(window / 2), math.ceil(2 * data.power - 1))
    return spacings(data, data.unrounded(rng), min(reach, (data.nobs - 1) // 2))


def _at_rounding(data: DensityData, bins: Histogram) -> bool:
    """Whether only the rounding kept the bins from being finer."""
    if data.rounding is None or bins.width > 1.5 * data.rounding.step * data.height:
        return False
    return bins.mates > 2 * ladder.rough_mates(data.nobs)


def _hidden_by_rounding(data: DensityData, fine: Histogram) -> float:
    """The share of the integral that may lie inside the rounding cells.

    It is twice what doubling the cells loses: six times the loss of a smooth density, and about
    the loss at a jump in the middle of a cell.
    """
    if data.rounding is None or not _at_rounding(data, fine):
        return 0.0
    step, edge = data.rounding
    doubled = [Histogram.of(data, 2 * step, edge + shift).square for shift in (0, step)]
    return data.power * (data.power - 1) * max(1 - sum(doubled) / 2 / fine.square, 0)
