"""The integral as a mean over the values: of f(x)^(power - 1) w(x), estimated from the others."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from scipy.special import poch

from rootn.arrays import Floats
from rootn.problems.density_integral.data import DensityData
from rootn.problems.density_integral.histogram import Histogram
from rootn.problems.density_integral.ladder import smooth_mates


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


def whole_power(data: DensityData, rungs: list[Histogram]) -> Moments:
    """On the last and finest of `rungs`. If its bins are too empty for the power, fuller ones
    give the falling factorials, and it adds what it sees inside those."""
    fine, degree = rungs[-1], data.power - 1
    least = degree**2 if degree > 1 else 0
    base = next((rung for rung in rungs[::-1] if rung.mates >= least), rungs[0])
    while base.mates < least and len(base.cells) > 4:
        base = base.merged()
    terms = falling_factorials(data, base)
    if base is fine:
        return terms.moments(data.power)
    heights = np.maximum(base.counts - 1, 1) / ((data.nobs - 1) * base.lengths)
    return _expanded(data, terms.values, terms.values / base.each(heights), terms.values, fine)


def fractional_power(data: DensityData, x: Floats, bins: Histogram, expand: bool) -> Moments:
    """From spacings that hold about as many values as `bins` do.

    No function of a bin's count is unbiased for a fractional power, and the error is large in
    the tails, where counts are small. Spacings cannot be as fine as bins can; with `expand`,
    the bins add what they see beyond them.
    """
    degree, widest = data.power - 1, smooth_mates(data.nobs) / 4
    least = min(math.ceil(2 * degree + 1), (data.nobs - 1) // 2)
    reach = max(round(min(bins.mates / 2, widest)), least)
    terms = _spacings(data, x, reach, degree)
    terms = terms._replace(values=terms.values * data.weights)
    if not expand or bins.mates > 1.5 * reach:
        return terms.moments(data.power)
    # From a wider window, so that it does not share the noise of what it multiplies
    pilot = _spacings(data, x, min(max(round(2 * widest), 3 * reach), (len(x) - 1) // 2), 1).values
    factor = np.maximum(pilot, 1 / smooth_mates(data.nobs)) ** (degree - 1) * data.weights
    return _expanded(data, terms.values, factor, factor * _spacings(data, x, reach, 1).values, bins)


def _spacings(data: DensityData, x: Floats, reach: int, degree: float) -> Terms:
    """f^degree from the length that holds `reach` values on each side: f times that length has
    a known beta distribution."""
    n = len(x)
    lengths = np.append(x[reach:], np.full(reach, x[-1]))
    lengths -= np.append(np.full(reach, x[0]), x[:-reach])
    gaps = np.full(n, 2.0 * reach)
    gaps[:reach] = gaps[: -reach - 1 : -1] = np.arange(reach, 2 * reach)
    unbiasing = np.full(n, poch(2 * reach - degree, degree))
    unbiasing[:reach] = unbiasing[: -reach - 1 : -1] = poch(gaps[:reach] - degree, degree)
    if not lengths.all():  # a few ties that are not rounding
        lengths[lengths == 0] = np.median(lengths)
    unbiasing /= poch(n + 1 - degree, degree)
    return Terms(unbiasing * (lengths * data.height) ** -degree, gaps)


def _expanded(
    data: DensityData, terms: Floats, factor: Floats, known: Floats, fine: Histogram
) -> Moments:
    """Expand the power to second order around the density behind `terms`.

    `factor` estimates f^(power - 2) w, and `known` is the factor times that density.
    """
    mates, degree = fine.counts - 1, data.power - 1
    local = factor * fine.each(mates / ((data.nobs - 1) * fine.lengths))
    gain = local - known
    noise = degree**2 * float(local @ (local / fine.each(np.maximum(mates, 1)))) / len(local)
    estimate = terms.mean() + data.power * degree / 2 * gain.mean()
    return Moments.of(estimate, terms + degree * gain, noise, data.power)
