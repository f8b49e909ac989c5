"""Diagnostics for Markov chains (Vehtari and others, 2021). Draws are (chains, length)."""

import numpy as np
from scipy.special import ndtri

from rootn.arrays import Floats


def _halves(draws: Floats) -> Floats:
    half = draws.shape[1] // 2
    return np.concatenate([draws[:, :half], draws[:, -half:]])


def _pooled_and_within(draws: Floats) -> tuple[float, float]:
    within = draws.var(axis=1, ddof=1).mean()
    pooled = within * (1 - 1 / draws.shape[1]) + draws.mean(axis=1).var(ddof=1)
    return float(pooled), float(within)


def _normal_scores(draws: Floats) -> Floats:
    ordered = np.sort(draws, axis=None)
    ranks = (ordered.searchsorted(draws, "left") + ordered.searchsorted(draws, "right") + 1) / 2
    return ndtri((ranks - 0.375) / (draws.size + 0.25))


def rhat(draws: Floats) -> float:
    """Rank-normalised split R-hat, the worse of that for location and that for spread."""
    halves = _halves(draws)
    folded = np.abs(halves - np.median(halves))
    ratios = [_pooled_and_within(_normal_scores(values)) for values in (halves, folded)]
    return max((pooled / within) ** 0.5 if within > 0 else 1.0 for pooled, within in ratios)


def effective_size(draws: Floats) -> float:
    """Effective sample size for the mean, by Geyer's initial monotone sequence."""
    halves = _halves(draws)
    length = halves.shape[1]
    pooled, within = _pooled_and_within(halves)
    if not pooled > 0:
        return float(halves.size)
    spectrum = np.abs(np.fft.rfft(halves - halves.mean(axis=1, keepdims=True), 2 * length)) ** 2
    autocovariance = np.fft.irfft(spectrum.mean(axis=0))[: length - length % 2] / length
    correlation = 1 - (within - autocovariance) / pooled
    correlation[0] = 1
    pairs = np.minimum.accumulate(correlation.reshape(-1, 2).sum(axis=1))
    time = 2 * pairs[pairs > 0].sum() - 1
    return float(halves.size / max(time, 1 / np.log10(halves.size)))


def monte_carlo_error(draws: Floats) -> float:
    """The standard error of the mean of the draws."""
    return float(draws.std() / np.sqrt(effective_size(draws)))
