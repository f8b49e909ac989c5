"""P-values adjusted for testing many hypotheses at once."""

import numpy as np

from rootn.arrays import Floats

ADJUSTMENTS = ("none", "holm", "fdr", "fdr-dependent")


def adjusted(pvalues: Floats, adjust: str) -> Floats:
    """Holm's p-values, Benjamini and Hochberg's, or Benjamini and Yekutieli's."""
    if adjust == "none":
        return pvalues
    order = np.argsort(pvalues)
    ranks = np.arange(1, len(order) + 1)
    if adjust == "holm":
        steps = np.maximum.accumulate(pvalues[order] * ranks[::-1])
    else:
        cost = len(order) * (np.sum(1 / ranks) if adjust == "fdr-dependent" else 1)
        steps = np.minimum.accumulate((pvalues[order] * cost / ranks)[::-1])[::-1]
    return np.minimum(steps, 1)[np.argsort(order)]
