"""Intervals for a 0/1 outcome: Clopper and Pearson's, at Korn and Graubard's effective size."""

from dataclasses import replace

from scipy.special import betaincinv

from rootn.arrays import Floats
from rootn.inference.intervals import t_quantile
from rootn.problems.mean.data import MeanData
from rootn.problems.method import Request
from rootn.result import Estimate


def effective_count(weights: Floats) -> float:
    """Kish's effective sample size."""
    shares = weights / weights.sum()
    return float(1 / (shares @ shares))


def few_units_penalty(level: float, dof: float, rows: int) -> float:
    """How much a variance must grow to allow for having `dof`, not rows - 1, degrees of freedom."""
    return max(t_quantile(level, dof) / t_quantile(level, max(rows - 1, 1)), 1) ** 2


def within_unit_interval(fit: Estimate, dof: float, data: MeanData, request: Request) -> Estimate:
    """The t interval of a proportion or a count, replaced by one that respects its limits."""
    size = (data.size or float(data.final_weights.sum())) if data.total else 1.0
    share, variance = fit.estimate / size, (fit.stderr / size) ** 2
    if data.y.min() == data.y.max() or not variance:
        return _without_spread(fit, size, data)
    low, high = fit.ci
    if request.errors == "robust" and 0 < share < 1:
        count = share * (1 - share) / variance / few_units_penalty(fit.level, dof, data.nobs)
        exact = _clopper_pearson(share, count, fit.level)
        low, high = size * exact[0], max(size * exact[1], high if data.total else 0)
    # Only negative weights, or Horvitz and Thompson's divisor, can put an estimate out of range.
    high = high if data.total else min(high, max(share, 1))
    return replace(fit, ci=(max(low, min(fit.estimate, 0)), high))


def _without_spread(fit: Estimate, size: float, data: MeanData) -> Estimate:
    """Nothing shows how alike a cluster's rows are, so each cluster counts as one observation."""
    count = effective_count(data.design.sampled[0].totals(data.weights))
    low, high = _clopper_pearson(min(max(fit.estimate / size, 0), 1), count, fit.level)
    low, high = size * low, size * high
    if data.total:
        low, high = max(min(low, fit.ci[0]), 0), max(high, fit.ci[1])
    note = f"The outcome shows no spread; the interval is the exact one for {count:,.1f} trials."
    stderr = fit.stderr or (high - low) / (2 * t_quantile(fit.level))
    return replace(fit, ci=(low, high), stderr=stderr, notes=(*fit.notes, note))


def _clopper_pearson(share: float, count: float, level: float) -> tuple[float, float]:
    successes, failures, tail = share * count, (1 - share) * count, (1 - level) / 2
    low = betaincinv(successes, failures + 1, tail) if successes > 0 else 0.0
    high = betaincinv(successes + 1, failures, 1 - tail) if failures > 0 else 1.0
    return min(float(low), share), max(float(high), share)
