"""The normal distribution on an interval, accurate far in the tails and on narrow intervals.

The truncated functions describe N(centre, 1) restricted to [low, high]. Their arguments
broadcast, and one end may be infinite.
"""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import erfcx, log_ndtr, ndtr, ndtri_exp

from rootn.arrays import Floats

_ROOT_TWO_PI = math.sqrt(2 * math.pi)
_FAR = 6.0  # from here on the closed forms cancel, and 24 terms of a continued fraction suffice
_NARROW = 0.1  # change in log density below which four Gauss-Legendre nodes suffice
_EXPONENTIAL = 1e3  # a tail this far out, or 1 / this wide, is exponential to 1e-6
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(4)


def density(x: ArrayLike) -> Floats:
    """The standard normal density."""
    return np.exp(-0.5 * np.square(x)) / _ROOT_TWO_PI


def mills(x: ArrayLike) -> Floats:
    """Mills' ratio P(Z > x) / density(x). It overflows below -37."""
    return _ROOT_TWO_PI / 2 * erfcx(np.divide(x, math.sqrt(2)))


def truncated_moments(centre: ArrayLike, low: ArrayLike, high: ArrayLike) -> tuple[Floats, Floats]:
    """The mean and the variance."""
    centre, end, inward, gap, width = _from_nearer_end(centre, low, high)
    width = np.minimum(width, 2 * np.abs(gap) + 40)  # no mass lies beyond
    narrow = width * (np.abs(gap) + width) < _NARROW
    far = (gap > _FAR) & ~narrow
    central = ~(narrow | far)
    shift, variance = np.empty(gap.shape), np.empty(gap.shape)
    for where, moments in ((narrow, _narrow), (far, _far), (central, _central)):
        if where.any():
            shift[where], variance[where] = moments(gap[where], width[where])
    return np.where(central, centre, end) + inward * shift, variance


def truncated_quantile(centre: ArrayLike, low: ArrayLike, high: ArrayLike, q: ArrayLike) -> Floats:
    """The quantile at q, strictly between 0 and 1; uniform q give draws."""
    centre, end, inward, gap, width = _from_nearer_end(centre, low, high)
    q = (inward < 0) + inward * np.asarray(q)
    log_tail = log_ndtr(-gap)
    inside = -np.expm1(log_ndtr(-gap - width) - log_tail)
    value = centre - inward * ndtri_exp(log_tail + np.log1p(-q * inside))
    exponential = (gap > _EXPONENTIAL) | (width < 1 / _EXPONENTIAL)
    if exponential.any():
        rate = np.where(exponential, np.maximum(gap, 1e-100), 1.0)
        depth = -np.log1p(q * np.expm1(-rate * width)) / rate
        value = np.where(exponential, end + inward * depth, value)
    return np.clip(value, low, high)


def _from_nearer_end(
    centre: ArrayLike, low: ArrayLike, high: ArrayLike
) -> tuple[Floats, Floats, Floats, Floats, Floats]:
    """The centre, the end nearer to it, the sign that points inward from there, how far the
    centre lies outside that end (negative if inside), and the width."""
    centre, low, high = np.broadcast_arrays(*(np.asarray(v, float) for v in (centre, low, high)))
    from_low = centre - low <= high - centre
    end, inward = np.where(from_low, low, high), 2.0 * from_low - 1.0
    return centre, end, inward, inward * (end - centre), high - low


def _central(gap: Floats, width: Floats) -> tuple[Floats, Floats]:
    """The mean, measured from the centre, and the variance."""
    other = gap + width
    mass = ndtr(-gap) - ndtr(-other)
    near, beyond = density(gap) / mass, density(other) / mass
    mean = near - beyond
    return mean, 1 + gap * near - other * beyond - mean**2


def _narrow(gap: Floats, width: Floats) -> tuple[Floats, Floats]:
    """The mean, measured from the nearer end, and the variance."""
    nodes = (1 + _NODES) / 2
    depth = nodes[:, None] * width
    powers = _WEIGHTS * nodes ** np.arange(3)[:, None]
    mass, first, second = powers @ np.exp(depth * (-0.5 * depth - gap))
    mean = first / mass
    return width * mean, width**2 * (second / mass - mean**2)


def _far(gap: Floats, width: Floats) -> tuple[Floats, Floats]:
    """As `_narrow`: the whole tail, less the part beyond the other end."""
    first, second = _excess(gap)
    first_beyond, second_beyond = _excess(gap + width)
    beyond = np.exp(-width * (gap + width / 2)) * (gap + first) / (gap + width + first_beyond)
    mean = (first - beyond * (width + first_beyond)) / (1 - beyond)
    square = second - beyond * (width * (width + 2 * first_beyond) + second_beyond)
    return mean, square / (1 - beyond) - mean**2


def _excess(x: Floats) -> tuple[Floats, Floats]:
    """The first two moments of Z - x given Z > x, by Laplace's continued fraction."""
    ratio = np.zeros_like(x)
    for k in range(24, 1, -1):
        ratio = k / (x + ratio)
    first = 1 / (x + ratio)
    return first, first * ratio
