"""Simulation-based calibration: if a posterior is right, the truth's rank in it is uniform."""

from collections.abc import Callable

import numpy as np
from harness import row
from scipy import stats

COLUMNS = ("50% covers", "95% covers", "p-value of uniform ranks")


def calibration_row(*labels: str, rank: Callable[[np.random.Generator], float], reps: int) -> None:
    """`rank` draws a truth and data from the prior, and gives the posterior's share below it."""
    rng = np.random.default_rng(0)
    ranks = np.array([rank(rng) for _ in range(reps)])
    covers = (float(np.mean(abs(ranks - 0.5) < level / 2)) for level in (0.5, 0.95))
    row(*labels, *covers, f"{stats.kstest(ranks, 'uniform').pvalue:.2f}")
