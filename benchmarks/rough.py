"""Simulated surfaces that no short list of terms describes."""

import numpy as np


def standard(values):
    return (values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-12)


def rough_surfaces(rng, table, count, shares):
    """Sums of `count` products of up to three lines, cubics, steps, hinges and waves.

    There is a surface of variance 1 for each of `shares`, which has about that share of the terms.
    """
    x = standard(table[:, abs(standard(table)).max(axis=0) < 10]).T
    x = x[rng.choice(len(x), min(14, len(x)), replace=False)]

    def factor():
        a = rng.choice(x)
        knot = np.quantile(a, rng.uniform(0.15, 0.85))
        cubic = np.polyval(rng.normal(0, [0.1, 0.4, 1, 0]), a)
        return rng.choice([a, a, cubic, (a > knot) - 0.5, np.maximum(a - knot, 0), np.sin(1.5 * a)])

    sizes = rng.choice([1, 2, 3], count, p=[0.6, 0.28, 0.12])
    terms = np.array([np.prod([factor() for _ in range(size)], axis=0) for size in sizes])
    slopes = rng.standard_t(4, count) * (rng.random((len(shares), count)) < np.c_[shares])
    return standard(np.clip(standard(terms.T), -8, 8) @ slopes.T).T
