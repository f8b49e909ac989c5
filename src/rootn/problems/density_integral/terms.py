"""The integral as a mean over the values: of f(x)^(power - 1) w(x), estimated from the others."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from scipy.special import poch

from rootn.arrays import Floats
from rootn.problems.density_integral.data import DensityData
from rootn.problems.density_integral.histogram import Histogram


class Moments(NamedTuple):
    """An estimate with its standard error, in units of `data.height ** (power - 1)`."""

    estimate: float
    stderr: float

    @classmethod
    def of(cls, estimate: float, terms: Floats, noise: float, power: float) -> Moments:
        """`noise` is the part of the terms' variance that comes from counting.

        A pair of values shows in the terms of both, so the jackknife counts that part twice.
        """
        variance = max(float(terms.var(ddof=1)) - noise / 2, noise / 2)
        return cls(float(estimate), power * math.sqrt(variance / len(terms)))


class Terms(NamedTuple):
    """A term for each ordered value, and how many other values each rests on."""

    values: Floats
    support: Floats

    def moments(self, power: float) -> Moments:
        noise = (power - 1) ** 2 * float(self.values @ (self.values / self.support))
        return Moments.of(self.values.mean(), self.values, noise / len(self.values), power)


def falling_factorials(data: DensityData, bins: Histogram) -> Terms:
    """Unbiased for a density that is flat within bins, if the power is whole."""
    mates, lengths = bins.counts - 1, bins.lengths
    by_bin = mates / ((data.nobs - 1) * lengths)
    for taken in range(1, int(data.power) - 1):
        by_bin *= np.maximum(mates - taken, 0) / ((data.nobs - 1 - taken) * lengths)
    return Terms(bins.each(by_bin) * data.weights, bins.each(np.maximum(mates, 1)))


def spacings(data: DensityData, x: Floats, reach: int) -> Terms:
    """Unbiased for any power, from the length that holds `reach` values on each side.

    No function of a bin's count is unbiased for a fractional power, and the error is large in
    the tails, where counts are small. But f times this length has a known beta distribution.
    """
    n, degree = data.nobs, data.power - 1
    lengths = np.append(x[reach:], np.full(reach, x[-1]))
    lengths -= np.append(np.full(reach, x[0]), x[:-reach])
    gaps = np.arange(reach, 2 * reach + 1.0)
    unbiasing = (poch(gaps - degree, degree) / poch(n + 1 - degree, degree)) ** (1 / degree)
    place = np.minimum(np.minimum(np.arange(n), np.arange(n)[::-1]), reach)
    resolution = np.spacing(np.abs(x))  # for the few ties that are not rounding
    density = unbiasing[place] / (np.maximum(lengths, resolution) * data.height)
    return Terms(density**degree * data.weights, gaps[place])


def refined(terms: Terms, coarse: Histogram, fine: Histogram, power: float) -> Moments:
    """Add what finer bins see inside the coarse ones, to second order; exactly for power 2."""
    if fine is coarse:
        return terms.moments(power)
    mates = fine.counts - 1
    ratio = fine.each(mates / fine.lengths)
    ratio *= coarse.each(coarse.lengths / np.maximum(coarse.counts - 1, 1))
    alone = coarse.each(coarse.counts == 1)
    ratio[alone] = 1
    local = terms.values * ratio
    gain, degree = local - terms.values, power - 1
    noise = degree**2 * float(local @ (local / fine.each(np.maximum(mates, 1)))) / len(local)
    estimate = terms.values.mean() + power * degree / 2 * gain.mean()
    return Moments.of(estimate, terms.values + degree * gain, noise, power)
