"""How far one rare event moves an estimate that rests on few rows.

A sandwich sees only the events that happened. If ten treated rows happen to have none, it finds
almost no variance; the other rows show how large an event is, and so what could have been missed.
"""

import numpy as np

from rootn.arrays import Floats, Ints
from rootn.kernels.grouped.groups import Groups

# Up to the first skewness of an estimate the t interval holds; from the second, all of it counts.
HARMLESS_SKEWNESS, FULL_SKEWNESS = 0.12, 0.24
CLEARLY_SKEWED = 3.0  # the residuals' skewness, in its standard errors under normal noise


def jump(influence: Floats, residuals: Floats, cluster: Groups | None) -> float:
    """The third cumulant of `influence @ y` over its second, were the residuals shuffled."""
    found = _jump(influence, residuals)
    if cluster is None or cluster.count * 2 > len(residuals):
        return found
    weights, noise = cluster.each(cluster.sums, [influence, residuals])
    return with_clusters(found, weights, noise, cluster.sizes, float(influence @ influence))


def with_clusters(
    found: float, influence: Floats, residuals: Floats, sizes: Floats | Ints, square: float
) -> float:
    """The rows' jump or the clusters', from clusters' totals and the rows' squared influence."""
    if np.sum(influence**2 / sizes) / square < 0.5:
        return found
    return max(found, _jump(influence, residuals / sizes), key=abs)


def _jump(influence: Floats, residuals: Floats) -> float:
    return from_shapes(_shape(influence), _shape(residuals), len(residuals))


def from_shapes(influence: tuple[float, float], residuals: tuple[float, float], n: int) -> float:
    """The same from each vector's length, and its sum of cubes at unit length."""
    (weight, lean), (noise, skew) = influence, residuals
    if abs(skew) * n < CLEARLY_SKEWED * 6**0.5:
        return 0.0
    skewness = lean * skew * n**0.5
    share = (abs(skewness) - HARMLESS_SKEWNESS) / (FULL_SKEWNESS - HARMLESS_SKEWNESS)
    return min(max(share, 0), 1) * weight * lean * noise * skew


def _shape(values: Floats) -> tuple[float, float]:
    """The length, and the sum of cubes at unit length."""
    length = float(values @ values) ** 0.5
    if 1e-80 < length < 1e80:  # so the cubes fit a float, and no scaled copy is needed
        return length, float(np.einsum("i,i,i", values, values, values)) / length**3
    return length, _shape(values / length)[1] if 0 < length < np.inf else 0.0
