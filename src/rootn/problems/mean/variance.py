"""The variance of a sum of scores under a design: the stages' stratified variances, added."""

from collections.abc import Sequence
from itertools import zip_longest

import numpy as np

from rootn.arrays import Floats
from rootn.inference.totals import stratified_dof, stratified_variance
from rootn.problems.mean.design import Design, Stage

MOST_LEVERAGE = 1 - 1e-6  # a unit that is fitted exactly has no residual to inflate


def classic_variance(scores: Floats, design: Design) -> float:
    """The linearised variance, as in R's survey."""
    return sum(
        stratified_variance(
            stage.unseen_part(stage.totals(scores)), stage.strata, stage.factors, stage.drawn
        )
        for stage in design.sampled
    )


def robust_variance(
    scores: Floats,
    weights: Floats,
    design: Design,
    centred: bool = True,
    absorbed: Sequence[Floats] = (),
) -> tuple[float, float]:
    """The variance corrected for leverage (CR3), and its effective degrees of freedom.

    Args:
        scores: Each row's term in the estimate's error.
        weights: Each row's weight in the estimate, on any scale.
        design: How the rows were drawn.
        centred: Whether the scores are residuals from the weighted mean, so that each unit's share
            of the weight is its leverage.
        absorbed: For each sampled stage, the further leverage that covariates give its units.
    """
    shares = weights / weights.sum()
    parts = [
        _robust_stage(scores, shares, stage, centred, extra)
        for stage, extra in zip_longest(design.sampled, absorbed)
    ]
    variance = sum(part for part, _ in parts)
    if not variance > 0:
        return 0.0, parts[0][1] if parts else np.inf
    noise = sum((part / variance) ** 2 / dof for part, dof in parts)
    return variance, 1 / noise if noise else np.inf


def _robust_stage(
    scores: Floats, shares: Floats, stage: Stage, centred: bool, absorbed: Floats | None
) -> tuple[float, float]:
    strata, drawn, shares = stage.strata, stage.drawn, stage.totals(shares)
    totals = stage.unseen_part(stage.totals(scores))
    # The working model has a cluster's rows move together. Taking them as independent gives too
    # many degrees of freedom when clusters differ in size.
    spreads = stage.unseen_part(shares) ** 2
    leverages = np.minimum(shares, MOST_LEVERAGE) if centred else np.zeros(stage.count)
    # With units of equal weight this undoes the inflation, which leaves the exact t interval.
    factors = stage.factors * (1 - strata.sums(leverages) / drawn) ** 2
    kept, freedom = 1 - leverages, 1.0
    if absorbed is not None:
        kept = np.maximum(kept - absorbed, 1 - MOST_LEVERAGE)
        freedom -= absorbed.sum() / stage.count
    variance = stratified_variance(totals / kept, strata, factors, drawn)
    return variance, max(freedom * stratified_dof(spreads, leverages, strata, factors, drawn), 1)


def size_error(scores: Floats, weights: Floats, design: Design) -> tuple[float, float]:
    """How the sum of the weights errs together with an estimate that has these scores.

    Its error is `along` times the estimate's standardised error, plus independent noise whose
    standard deviation is `across`.
    """
    own, size = (classic_variance(values, design) ** 0.5 for values in (scores, weights))
    if not own or not size:
        return 0.0, size
    both = classic_variance(scores / own + weights / size, design)
    correlation = min(max(both / 2 - 1, -1), 1)
    return size * correlation, size * (1 - correlation**2) ** 0.5
