"""The share of nonzero values: its likeliest value, and the integral over its posterior."""

import math

import numpy as np

from rootn.arrays import Floats

NEGLIGIBLE = 32.0  # the integral stops where the log posterior has fallen this far
MOST_STEPS = 200


def inclusion_at(share: float, null_odds: Floats) -> Floats:
    """Each value's posterior chance of not being zero, for a known share."""
    return share / (share + (1 - share) * null_odds)


def likeliest_share(null_odds: Floats, least: float, ones: float = 0, zeros: float = 0) -> float:
    """The share from `least` to 1 that maximises the likelihood times g^ones (1 - g)^zeros.

    The log likelihood is concave, so Newton's method inside a shrinking bracket finds it.
    """
    with np.errstate(divide="ignore"):
        offset = null_odds / (1 - null_odds)
    terms = np.empty_like(offset)

    def score(share: float) -> tuple[float, float]:
        np.reciprocal(np.add(offset, share, out=terms), out=terms)
        against = 1 / (1 - share) if zeros else 0.0
        slope = terms.sum() + ones / share - zeros * against
        return slope, float(terms @ terms) + ones / share**2 + zeros * against**2

    low, high = least, 1 - 1e-15
    if score(low)[0] <= 0:
        return least
    if score(high)[0] >= 0:
        return 1.0
    share = math.sqrt(low * high)
    for _ in range(MOST_STEPS):
        slope, curvature = score(share)
        low, high = (share, high) if slope > 0 else (low, share)
        step = slope / curvature
        if abs(step) < 1e-9 * share:
            return float(min(share + step, high))
        share = share + step if low < share + step < high else math.sqrt(low * high)
    return float(share)


def inclusion_under_beta(null_odds: Floats, a: float, b: float) -> Floats:
    """The inclusion probabilities when the share is Beta(a, b).

    The posterior of the share's log odds is analytic and has one peak, so the trapezoid rule,
    walked outward from the peak, is exact to rounding.
    """
    total = a + b + len(null_odds)
    share = likeliest_share(null_odds, a / total, a, b)
    at_peak = inclusion_at(share, null_odds)
    curvature = total * share * (1 - share) - at_peak @ (1 - at_peak)
    step = min(0.35, 0.8 / math.sqrt(curvature))
    peak_odds = share / (1 - share)
    inclusion, mass = at_peak.copy(), 1.0
    ratio, logs = np.empty_like(at_peak), np.empty_like(at_peak)
    at_peak_zero = null_odds / (peak_odds + null_odds)
    for direction in (-step, step):
        shift, fall = 0.0, 0.0
        while fall > -NEGLIGIBLE:
            shift += direction
            factor = math.exp(shift)
            # Each value's likelihood, relative to the peak's
            np.add(np.multiply(at_peak, factor, out=ratio), at_peak_zero, out=ratio)
            fall = a * shift - total * math.log1p(share * math.expm1(shift))
            fall += np.log(ratio, out=logs).sum()
            np.divide(at_peak, ratio, out=ratio)
            inclusion += np.multiply(ratio, factor * math.exp(fall), out=ratio)
            mass += math.exp(fall)
    return np.minimum(inclusion / mass, 1)
