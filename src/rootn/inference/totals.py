"""The variance of an estimate from its influence, totalled by cluster and centred by stratum."""

import math

import numpy as np

from rootn.arrays import Floats
from rootn.kernels.groups import Groups


def stratified_variance(
    totals: Floats, strata: Groups | None = None, factors: Floats | float = 1.0
) -> float:
    """The sum over strata of factor * m/(m - 1) * (squared deviations of its m clusters' totals).

    `strata` groups the clusters, and `factors` is each stratum's finite-population correction.
    A stratum with one cluster adds nothing: the caller decides what that should mean.
    """
    strata = strata or _one_stratum(totals)
    return float(_scales(strata, factors) @ strata.sums(strata.demean(totals) ** 2))


def jackknife_variance(
    totals: Floats,
    shares: Floats,
    spreads: Floats,
    strata: Groups | None = None,
    factors: Floats | float = 1.0,
) -> tuple[float, float]:
    """The leverage-corrected (CR3) variance of a weighted mean, and its degrees of freedom.

    `shares` are the clusters' leverages: their parts of the total weight, each below 1, or zeros
    for a total. `spreads` are the variances that their totals would have under a working model,
    in any unit, such as squared shares; only the degrees of freedom depend on them.
    """
    strata = strata or _one_stratum(totals)
    inflation = 1 / (1 - shares)
    # Centring by stratum has its own m/(m - 1), which already pays for an average leverage.
    factors = factors * (1 - strata.means(shares)) ** 2
    variance = stratified_variance(totals * inflation, strata, factors)
    return variance, _freedom(inflation, shares, spreads, strata, _scales(strata, factors))


def _one_stratum(totals: Floats) -> Groups:
    return Groups(np.zeros(len(totals), np.intp), 1)


def _scales(strata: Groups, factors: Floats | float) -> Floats:
    return factors * strata.sizes / np.maximum(strata.sizes - 1, 1)


def _freedom(
    inflation: Floats, shares: Floats, spreads: Floats, strata: Groups, scales: Floats
) -> float:
    """Satterthwaite's tr(CS)² / tr(CSCS), in time linear in the number of clusters.

    C centres and scales by stratum. S, the covariance of the inflated totals, is diag(v) + U'KU,
    where the two rows of U come from estimating the mean.
    """
    spreads = spreads / (spreads.sum() or 1.0)
    v = inflation**2 * spreads
    u, k = np.stack([shares, spreads]) * inflation, np.array([[1.0, -1.0], [-1.0, 0.0]])
    cu = strata.demean(u) * scales[strata.codes]
    kucu = k @ (cu @ u.T)
    m, first, second = np.maximum(strata.sizes, 1), strata.sums(v), strata.sums(v * v)
    trace = scales @ (first * (1 - 1 / m)) + np.trace(kucu)
    square = scales**2 @ (second * (1 - 2 / m) + (first / m) ** 2)
    square += 2 * np.sum(k * ((cu * v) @ cu.T)) + np.sum(kucu * kucu.T)
    return max(float(trace**2 / square), 1.0) if square > 0 else math.inf
