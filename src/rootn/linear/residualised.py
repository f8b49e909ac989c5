"""Columns less their fit on the partialled-out regressors, computed by blocks and never stored."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from rootn.arrays import Floats, Ints
from rootn.data.controls import Controls
from rootn.kernels.blocks import join_blocks, row_blocks, sum_blocks
from rootn.linear import row_block
from rootn.linear.partialled import Partialled
from rootn.linear.row_block import Removal, RowBlock
from rootn.linear.terms import TermColumns
from rootn.tolerances import ROUNDING

FAR_FROM_ZERO = 1e3
ROWS_A_LEVEL = 8  # in a block of sums by level, so that its table is small beside it
PREPARING = "Preparing the controls"
NOTHING_KNOWN = np.empty((0, 0))


@dataclass(frozen=True, eq=False)
class Residualised:
    data: RowBlock
    removal: Removal
    explained: Floats  # each column's sum of squares that the removal takes away

    @classmethod
    def of(
        cls, columns: Controls, partialled: Partialled, terms: TermColumns | None = None
    ) -> Residualised:
        data = RowBlock(
            columns.values.T,
            columns.categoricals,
            partialled.factors,
            partialled.roots,
            partialled.kept,
            terms,
        )
        centres = _centres(data, partialled.weights)
        found = cls(data, Removal(centres), np.zeros(len(centres)))
        if partialled.factors and found.width:
            effects, explained = partialled.absorbed.solve(found._level_sums())
            found = cls(data, found.removal._replace(effects=effects), explained)
        if len(partialled.kept) and found.width:
            fit = found.products(partialled.kept).T
            removal = found.removal._replace(coefficients=fit)
            found = replace(found, removal=removal, explained=found.explained + (fit**2).sum(1))
        return found

    @property
    def n(self) -> int:
        return self.data.numbers.shape[1]

    @property
    def width(self) -> int:
        return len(self.explained)

    @property
    def blocks(self) -> list[slice]:
        return row_blocks(self.n, self.width, least=64)

    @property
    def rounding(self) -> Floats:
        """The sum of squares that rounding alone could give each column."""
        return self.n * (ROUNDING * self.removal.centres) ** 2

    def read(self, rows: slice | Ints) -> Floats:
        """The chosen rows, as a width x len(rows) matrix."""
        return row_block.residualise(self.data[rows], self.removal)

    def whole(self) -> Floats:
        """All rows, as a C-ordered width x n matrix."""
        blocks = row_blocks(self.n, max(self.width, 8), least=8)
        return join_blocks(self.read, blocks, (self.width,), PREPARING)

    def gram(self, corner: Floats = NOTHING_KNOWN) -> Floats:
        """`whole() @ whole().T`, of which a leading square may be known."""
        known, blocks = len(corner), row_blocks(self.n, self.width, least=2 * self.width)
        rest = sum_blocks(
            lambda rows: row_block.gram(self.data[rows], self.removal, known), blocks, PREPARING
        )
        return np.block([[corner, rest[:, :known].T], [rest]]) if known else rest

    def products(self, vectors: Floats) -> Floats:
        """`vectors @ whole().T`."""
        return sum_blocks(
            lambda rows: vectors[..., rows] @ self.read(rows).T, self.blocks, PREPARING
        )

    def totals(self, weights: Floats) -> Floats:
        """The weighted sum of each column as it was given."""
        data = replace(self.data, roots=np.sqrt(weights))
        return sum_blocks(lambda rows: row_block.totals(data[rows]), self.blocks, PREPARING)

    def _level_sums(self) -> Floats:
        levels = sum(factor.count for factor in self.data.factors)
        blocks = row_blocks(self.n, self.width, least=ROWS_A_LEVEL * levels)
        centres = self.removal.centres
        return sum_blocks(
            lambda rows: row_block.level_sums(self.data[rows], centres), blocks, PREPARING
        )


def project(vectors: Floats, partialled: Partialled) -> Floats:
    """A vector, or each row of a matrix, less its fit on the partialled-out regressors."""
    columns = Controls.of(np.atleast_2d(np.asarray(vectors, float)).T)
    return Residualised.of(columns, partialled).whole().reshape(np.shape(vectors))


def _centres(data: RowBlock, weights: Floats | None) -> Floats:
    numbers = data.numbers
    count, n = numbers.shape
    blocks = row_blocks(n, count + len(data.terms or ()), least=64)
    centres = sum_blocks(lambda rows: row_block.totals(data[rows]), blocks, PREPARING) / n
    # Summing loses the digits of a column far from 0, so that a constant would seem to vary.
    far = abs(centres[:count]) > FAR_FROM_ZERO * abs(numbers[:, 0] - centres[:count])
    for j in np.flatnonzero(far):
        centres[j] += np.average(numbers[j] - centres[j], weights=weights)
    return centres
