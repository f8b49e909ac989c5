"""A table's means and cross-products, added up over blocks, and least squares from them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rootn.arrays import Floats, Ints
from rootn.inference.hat import Hat, Streamed
from rootn.linear import row_block
from rootn.linear.basis import squares, whitener
from rootn.linear.collinearity import Lengths
from rootn.linear.row_block import Removal, RowBlock
from rootn.linear.span import MILD_TRANSFORM, SMALL_LEVERAGE
from rootn.tolerances import ROUNDING

GLANCE = 128  # rows, from which a block is roughly centred
ROWS_FOR_SINGLE = 10**6  # from here, a leverage in single precision errs by under 1e-10


@dataclass(frozen=True, eq=False, repr=False)
class Moments:
    """`gram` is about the means, so that a column far from zero keeps its digits."""

    n: int
    mass: float
    centres: Floats
    gram: Floats

    @classmethod
    def of(cls, block: RowBlock) -> Moments:
        n = block.numbers.shape[1]
        roots = np.ones(n) if block.roots is None else block.roots
        mass, few = float(roots @ roots), slice(None, None, n // GLANCE + 1)
        rough = row_block.totals(block[few]) / (roots[few] @ roots[few])
        values = row_block.residualise(block, Removal(rough))
        rest = values @ roots / mass
        return cls(n, mass, rough + rest, values @ values.T - mass * np.outer(rest, rest))

    def __add__(self, other: Moments) -> Moments:
        """Chan, Golub and LeVeque's update."""
        mass, gap = self.mass + other.mass, other.centres - self.centres
        share = other.mass / mass
        gram = self.gram + other.gram + self.mass * share * np.outer(gap, gap)
        return Moments(self.n + other.n, mass, self.centres + share * gap, gram)

    def leading(self, count: int) -> Moments:
        """Those of the first so many columns."""
        return Moments(self.n, self.mass, self.centres[:count], self.gram[:count, :count])

    @property
    def lengths(self) -> Lengths:
        own = self.gram.diagonal().clip(0)
        constant = own <= self.mass * (ROUNDING * self.centres) ** 2
        return Lengths(np.where(constant, np.inf, np.sqrt(own)), constant, constant)

    def whiten(self, columns: Ints, moments: Callable[[Floats], Floats]) -> Floats:
        """Combinations of all the columns that are an orthonormal basis for these.

        `moments` is `residual_moments` over the table, a pass that only near collinearity needs.
        """
        units = np.eye(len(self.gram))[columns] / self.lengths.scales

        def measured(contrasts: Floats) -> Floats:
            found = moments(contrasts @ units)
            return np.vstack([units @ found[: len(self.gram)], found[len(self.gram) :]])

        return whitener(units @ self.gram @ units.T, measured) @ units

    def hat(self, values: Floats, roots: Floats | None, whiten: Floats, held: bool) -> Hat:
        """On one block, for a fit on the intercept and on `whiten @ values`."""
        constant = (np.ones(values.shape[1]) if roots is None else roots) * self.mass**-0.5
        if held:
            return Hat(np.vstack([constant, whiten @ values]))
        scales = np.sqrt(self.gram.diagonal().clip(0))
        mild = abs(whiten * scales).max() < MILD_TRANSFORM and abs(whiten).max() < 1e25
        kind = np.float32 if mild and self.n > ROWS_FOR_SINGLE and scales.max() < 1e25 else float
        found = squares((whiten.astype(kind) @ values.astype(kind, copy=False)).T).astype(float)
        again = np.flatnonzero(found > SMALL_LEVERAGE)
        found[again] = squares((whiten @ values[:, again]).T)
        found += constant**2
        return Hat(
            Streamed(
                len(whiten) + 1,
                lambda: found,
                lambda rows: np.vstack([constant[rows], whiten @ values[:, rows]]).T,
            )
        )


@dataclass(frozen=True, eq=False, repr=False)
class SummedFit:
    """The second column's coefficient in a regression of the first. Vectors combine the columns."""

    whiten: Floats  # the controls' basis, and last the regressor's residual at length 1
    square: float  # that residual's sum of squares
    estimate: float
    residual: Floats
    plain_variance: float

    @classmethod
    def of(cls, moments: Moments, whiten: Floats) -> SummedFit:
        gram = moments.gram
        y, d = np.eye(len(gram))[:2] - (gram[:2] @ whiten.T) @ whiten
        square = max(float(d @ gram @ d), np.finfo(float).tiny)
        estimate = float(d @ gram @ y) / square
        residual = y - estimate * d
        noise = max(float(residual @ gram @ residual), 0) / max(moments.n - len(whiten) - 2, 1)
        return cls(
            np.vstack([whiten, d * square**-0.5]), square, estimate, residual, noise / square
        )
