"""The audit's plain fit of one regression: the controls that stand out, and what is left."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy.special import ndtri

from rootn.arrays import Floats, Ints
from rootn.problems.effect.design import Design

ALPHA = 0.05
SPANNED = 1e-6  # the squared length below which a unit column has nothing new
PATIENCE = 10  # steps past the best fit, since strong controls can mask one another
MOST_STEPS = 200


@dataclass(frozen=True, eq=False)
class Equation:
    """A regression on the projected scale. `basis` has orthonormal rows and spans its terms."""

    members: Ints
    basis: Floats
    residual: Floats

    def leftover(self, vectors: Floats) -> Floats:
        """What the regression does not explain of a vector, or of each row."""
        return outside(self.basis, vectors)


def outside(basis: Floats, vectors: Floats) -> Floats:
    return vectors - (vectors @ basis.T) @ basis


def unit(vectors: Floats) -> Floats:
    """A vector, or each row, at length 1; zero stays zero."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.where(lengths > 0, lengths, 1)


def room(pool: Floats, basis: Floats) -> Floats:
    """The squared length of each of the pool's unit rows outside the basis."""
    return 1 - np.square(pool @ basis.T).sum(axis=1)


def forward(pool: Floats, response: Floats, basis: Floats) -> Iterator[tuple[int, Floats]]:
    """Each next row of the pool that explains most, with the unit direction that it adds."""
    free = room(pool, basis)
    scores = pool @ outside(basis, response)
    while (open_rows := free > SPANNED).any():
        best = int(np.argmax(np.where(open_rows, scores**2 / np.maximum(free, SPANNED), -1)))
        added = unit(outside(basis, outside(basis, pool[best])))  # twice, against rounding
        added *= math.copysign(1, added @ response)
        yield best, added
        overlaps = pool @ added
        free, scores = free - overlaps**2, scores - overlaps * (added @ response)
        basis = np.vstack([basis, added])


def fit_equation(design: Design, response: Floats, given: Floats) -> Equation:
    """Regress on `given` (orthonormal rows) and on the controls that pass a Bonferroni test."""
    freedom = design.n - design.base_rank - len(given)
    price = ndtri(ALPHA / (2 * max(len(design.matrix), 1))) ** 2
    residual = outside(given, response)
    path: list[tuple[int, Floats]] = []
    merits = [0.0]
    for step in islice(forward(design.matrix, response, given), min(freedom // 3, MOST_STEPS)):
        path.append(step)
        size = step[1] @ residual
        residual = residual - size * step[1]
        left = freedom - len(path)
        variance = max(residual @ residual / left, _robust_variance(design, step[1] * residual))
        gain = left * math.log1p(size**2 / (left * variance)) if variance else math.inf
        merits.append(merits[-1] + gain - price)
        if len(path) - np.argmax(merits) >= PATIENCE:
            break
    kept = path[: np.argmax(merits)]
    basis = np.vstack([given, *(added for _, added in kept)])
    return Equation(np.array([row for row, _ in kept], int), basis, outside(basis, response))


def _robust_variance(design: Design, scores: Floats) -> float:
    totals = scores if design.cluster is None else design.cluster.sums(scores)
    return float(totals @ totals)
