"""A quantile's interval, from one for the share of the population below it (Woodruff, 1952)."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from scipy.special import bdtrik, betainc

from rootn.inference.intervals import t_estimate, t_quantile
from rootn.inference.survey.distribution import Distribution
from rootn.problems.mean.data import MeanData
from rootn.problems.mean.methods.augmented import linear_mean
from rootn.problems.mean.methods.frequentist import (
    CENSUS,
    Linearised,
    LinearMethod,
    no_spread,
    require_two_units,
)
from rootn.problems.mean.methods.proportion import effective_units, few_units_penalty
from rootn.problems.method import Request
from rootn.result import Estimate

MANY_TIES = 0.25  # times the root of the rows: a jump of half the standard error of a share
NORMAL_COUNT = 1e7  # of expected rows in the smaller tail, beyond which the binomial is normal


@dataclass(frozen=True)
class Woodruff(LinearMethod):
    name: ClassVar[str] = "woodruff"
    supports: ClassVar[frozenset[str]] = LinearMethod.supports | {"totals"}

    def linearise(self, data: MeanData) -> Linearised:
        """The share at or below the quantile, whose error is a multiple of the quantile's."""
        q = _level(data)
        return _share_below(data, Distribution(data.y, data.final_weights, q).quantile(q), True)

    def estimate(self, data: MeanData, request: Request) -> Estimate:
        require_two_units(data)
        q, level, robust = _level(data), request.level, request.errors == "robust"
        distribution = Distribution(data.y, data.final_weights, q)
        estimate = distribution.quantile(q)
        if not data.design.sampled:
            return t_estimate(estimate, 0, level, notes=(CENSUS,))
        if (data.y[:64] == estimate).all() and not np.ptp(data.y):
            raise no_spread(data)
        share = _share_below(data, estimate, robust)
        variance, df = share.variance(robust, data.df)
        t, p = t_quantile(level, df), min(max(share.estimate, 0.0), 1.0)
        if robust or not variance:
            count = p * (1 - p) / variance if variance else 0.0
            count /= few_units_penalty(level, df, max(data.nobs - 1, 1))
            shares = _binomial_ends(q, count or effective_units(data.weights, data.design), level)
            # The sample's range holds the quantile if there are units enough, however alike.
            units = data.design.sampled[0].count
            reach = _binomial_ends(q, units, level) if variance else shares
            endless = shares[0] < 0 and reach[0] < 0, shares[1] > 1 and reach[1] > 1
        else:
            shares = p - t * variance**0.5, p + t * variance**0.5
            endless = shares[0] < 0, shares[1] > 1
        low, high = map(distribution.quantile, shares)
        low, high = min(low, estimate), max(high, estimate)
        # Ties can put the whole interval on one side, which a test must still reach across.
        one_sided = robust and estimate in (low, high)
        fit = t_estimate(
            estimate, (high - low) / (t_quantile(level) if one_sided else 2 * t), level, df
        )
        ci = -math.inf if endless[0] else low, math.inf if endless[1] else high
        if robust and variance:
            fit = replace(fit, pvalue=_pvalue(distribution, q, count))
        return replace(fit, ci=ci, pieces=(ci,) if any(endless) else (), notes=_notes(ci))


def on_many_ties(fit: Estimate, data: MeanData) -> bool:
    return np.count_nonzero(data.y == fit.estimate) - 1 > MANY_TIES * data.nobs**0.5


def tied_contrast(contrast: Estimate, first: Estimate, second: Estimate) -> Estimate:
    """A tied quantile errs by whole steps, which do not average out, so the two intervals add."""
    low, high = ci = first.ci[0] - second.ci[1], first.ci[1] - second.ci[0]
    toward_zero = contrast.estimate - low if contrast.estimate > 0 else high - contrast.estimate
    stderr = toward_zero / t_quantile(contrast.level)
    pvalue = t_estimate(contrast.estimate, stderr, contrast.level, contrast.df).pvalue
    return replace(contrast, ci=ci, pvalue=pvalue, pieces=(ci,) if np.isinf(ci).any() else ())


def _level(data: MeanData) -> float:
    assert data.quantile is not None
    return data.quantile


def _share_below(data: MeanData, value: float, robust: bool) -> Linearised:
    """Rows that tie with the value count as below it, unless that leaves none above."""
    below = data.y <= value
    if robust and below.all():
        below = data.y < value
    return linear_mean(data, below.astype(float))


def _binomial_ends(q: float, count: float, level: float) -> tuple[float, float]:
    """The shares of the order statistics that bound a quantile among `count` independent rows.

    An end below 0 or above 1 lies outside the sample.
    """
    tail = (1 - level) / 2

    def rank(p: float) -> float:
        """The k, not always whole, such that at most k rows lie below with this chance."""
        if count * min(q, 1 - q) > NORMAL_COUNT:
            return count * p - t_quantile(level) * (count * p * (1 - p)) ** 0.5
        return -1.0 if (1 - p) ** count > tail else float(bdtrik(tail, count, p))

    return rank(q) / count, 1 - rank(1 - q) / count


def _pvalue(distribution: Distribution, q: float, count: float) -> float:
    """The sign test, at the effective number of rows."""
    below, through = distribution.shares(0.0)

    def at_most(share: float, p: float) -> float:
        return float(betainc(count * (1 - share), count * share + 1, 1 - p)) if share < 1 else 1.0

    return min(2 * at_most(through, q), 2 * at_most(1 - below, 1 - q), 1.0)


def _notes(ci: tuple[float, float]) -> tuple[str, ...]:
    if ci[0] == ci[1]:
        return ("So many rows have this one value that the interval holds no other.",)
    if np.isinf(ci).any():
        return ("The sample has too few units to bound this quantile on both sides.",)
    return ()
