"""Choose the bins from the data, among widths that double from one rung to the next."""

import math
from typing import NamedTuple

from rootn.problems.density_integral.data import DensityData
from rootn.problems.density_integral.histogram import Histogram

FINEST_MATES = 0.25
SIGNIFICANT = 3.0  # standard deviations by which finer bins must raise the estimate
RUNGS_PAST_ROUGHNESS = 2


class Choice(NamedTuple):
    """The histograms that one estimate rests on, the coarsest first."""

    base: Histogram  # full enough to estimate the density's power
    chosen: Histogram  # where finer bins stop adding anything significant
    fine: Histogram  # fine enough for the roughness that the data cannot show
    unresolved: bool  # whether the estimate was still rising at the finest bins


def smooth_mates(count: int) -> float:
    """Values to a bin at which a smooth density gives neither bias nor added variance."""
    return max(math.sqrt(count) / 2, 2)


def rough_mates(count: int) -> float:
    """Values to a bin at which 16 n^(2/3) bins span the bulk.

    Roughness on fewer bins may be too faint to detect and still cause bias. On more bins, with
    a Hölder exponent above 1/4, what is too faint to detect is also too faint to matter.
    """
    return max(count ** (1 / 3) / 16, 0.5)


def ladder(data: DensityData) -> list[Histogram]:
    """Histograms from the coarsest that a smooth density allows to the finest of any use."""
    n = data.nobs
    mates = rough_mates(n) / 2 ** math.floor(math.log2(rough_mates(n) / FINEST_MATES))
    rungs = [Histogram.near(data, mates / n)]
    while rungs[-1].width * n * math.sqrt(2) < smooth_mates(n):
        rungs.append(rungs[-1].merged())
    return rungs[::-1]


def choose(data: DensityData, least_mates: float = 0) -> Choice:
    """Lepski's rule: go finer until no finer rung gives a significantly larger estimate."""
    n, rungs = data.nobs, ladder(data)
    finest = len(rungs) - 1
    rough = [at for at in range(finest) if any(_rises(rungs[at], to, n) for to in rungs[at + 1 :])]
    chosen = min(rough[-1] + RUNGS_PAST_ROUGHNESS, finest) if rough else 0
    floor = sum(rung.width * n > rough_mates(n) * math.sqrt(2) for rung in rungs)
    fine = min(max(floor, chosen + 1), finest)
    base = next((rung for rung in rungs[chosen::-1] if rung.mates >= least_mates), rungs[0])
    while base.mates < least_mates and len(base.cells) > 4:
        base = base.merged()
    return Choice(base, rungs[chosen], rungs[fine], finest - 1 in rough)


def rise_sd(coarse: Histogram, fine: Histogram, count: int) -> float:
    """The noise in `fine.square - coarse.square` if the density is flat in the coarse bins."""
    return math.sqrt(2 * coarse.square * (1 / fine.width - 1 / coarse.width)) / count


def _rises(coarse: Histogram, fine: Histogram, count: int) -> bool:
    one_pair = 2 / (fine.width * count**2)  # allows for the skew of a small count
    rise = fine.square - coarse.square - one_pair
    return rise > SIGNIFICANT * rise_sd(coarse, fine, count)
