"""Variances from replicate weights: the spread of the estimate as each set of weights gives it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from rootn.arrays import Floats, Ints
from rootn.errors import InputError
from rootn.kernels.blocks import join_blocks, row_blocks, sum_blocks

PATTERN_ROWS = 500  # enough to show how the replicates are built
CHECKED_ROWS = 100
COMPILED_CELLS, COLUMNS_AT_ONCE = 2**21, 20
RANK_TOLERANCE = 1e-10
EMPTY = 1e-12  # of the full sample's divisor
_GOLDEN = (5**0.5 - 1) / 2


class HiddenUnits(NamedTuple):
    """The clusters behind replicate weights, as they bear on one estimate."""

    df: float
    effective_count: float
    skewness: float


@dataclass(frozen=True, eq=False, repr=False)
class Replication:
    """The replicate weights of the rows in use."""

    table: Floats  # the whole sample's, n x R; it may be the user's array
    whole_weights: Floats
    scales: Floats  # what multiplies each replicate's squared deviation
    center: str | None  # "estimate", "mean", or None for the kind of errors to decide
    stated_df: float | None
    rows: Ints | None = None

    def restricted(self, rows: Ints) -> Replication:
        return replace(self, rows=rows if self.rows is None else self.rows[rows])

    @property
    def weights(self) -> Floats:
        return self.whole_weights if self.rows is None else self.whole_weights[self.rows]

    def totals(self, *terms: Floats) -> Floats:
        """The sum of each of the weighted `terms` under each replicate's weights."""
        values, rows, description = np.array(terms), self.rows, "Applying the replicate weights"
        values /= self.weights
        count, width = values.shape[1], len(self.scales)
        if self.table.flags.f_contiguous and self.table.size > COMPILED_CELLS:
            from rootn.kernels.grouped.scatter import column_products  # numba is slow to import

            def of_columns(some: slice) -> Floats:
                return column_products(self.table.T[some], rows, values)

            # A scattered row costs a whole cache line.
            blocks = row_blocks(width, count * (1 if rows is None else 4), least=COLUMNS_AT_ONCE)
            return join_blocks(of_columns, blocks, (len(terms),), description)

        def of_rows(some: slice) -> Floats:
            return values[:, some] @ (self.table[some] if rows is None else self._take(rows[some]))

        return sum_blocks(of_rows, row_blocks(count, 2 * width), description)

    def deviations(self, scores: Floats, divisor: Floats | None, robust: bool) -> Floats:
        """Each replicate's term, scaled so that the variance is the sum of their squares.

        For a ratio of totals, `divisor` has each row's share of its denominator, and the result is
        exactly that of estimating anew. A replicate without any of the rows adds nothing.
        """
        if divisor is None:
            gaps, usable = self.totals(scores)[0] - scores.sum(), np.ones(len(self.scales), bool)
        else:
            sums, sizes = self.totals(scores, divisor)
            usable = np.abs(sizes) > EMPTY
            gaps = sums / np.where(usable, sizes, 1)
        if np.count_nonzero(usable) < 2:
            raise InputError("Fewer than two replicates give these rows any weight.")
        if (self.center or ("estimate" if robust else "mean")) == "mean":
            gaps = gaps - gaps[usable & (self.scales > 0)].mean()
        return gaps * usable * np.sqrt(self.scales / (usable.mean() if robust else 1))

    @cached_property
    def df(self) -> float:
        """As stated, or else one less than the rank of the weights, as in R's survey."""
        if self.stated_df is not None:
            return self.stated_df
        rows = self._some_rows(6 * len(self.scales))
        rank = _rank(self._take(rows))
        if rank < len(self.scales) and len(self.weights) > len(rows):
            rank = _rank(self.table if self.rows is None else self._take(self.rows))
        return max(rank - 1, 1)

    def units(self, shares: Floats, deviations: Floats) -> HiddenUnits:
        """What the replicates reveal of the clusters behind them.

        The rows of a cluster share one pattern of factors, and the patterns are nearly orthonormal.
        So the eigenvalues of their second moment, weighted by `shares`, are the clusters' shares;
        and a row's pattern picks its cluster's share from that moment, and its cluster's total from
        the deviations.
        """
        masses, most = np.abs(shares), max(PATTERN_ROWS, 6 * len(self.scales))
        picked = np.arange(len(masses)) if len(masses) <= most else None
        if picked is None:  # drawn in proportion to their shares, so that no heavy row is missed
            running = np.cumsum(masses)
            picked, masses = running.searchsorted(_spread(most) * running[-1]), np.ones(most)
        patterns = self._patterns(picked if self.rows is None else self.rows[picked])
        rooted = patterns * np.sqrt(masses / masses.sum())[:, None]
        moment = _gram(rooted)
        squared = moment @ moment
        if not (second := np.trace(squared)) or not deviations.any():
            return HiddenUnits(1.0, 1.0, 0.0)
        # Satterthwaite's, for a working model in which a cluster's rows move together.
        df = min(max(second**2 / np.sum(squared**2), 1.0), self.stated_df or len(self.scales))
        own = np.einsum("ij,ij->i", rooted, rooted)
        tall = len(rooted) > len(moment)
        together = np.einsum("ij,ij->i", rooted @ moment, rooted) if tall else squared.diagonal()
        parts = own**2 / np.where(together > 0, together, np.inf)  # each row's, of its cluster
        totals = patterns @ (deviations / np.linalg.norm(deviations))
        skew = parts @ totals**3 / max(parts @ totals**2, 1.0) ** 1.5
        return HiddenUnits(float(df), float(np.trace(moment) ** 2 / second), float(skew))

    def typical_factor(self) -> tuple[float, float]:
        """The mean of a typical row's factors, and their scaled variance. Both should be near 1."""
        rows = self._some_rows(CHECKED_ROWS)
        level = self._take(rows).mean(axis=1).sum() / self.whole_weights[rows].sum()
        variances = np.sum(self._patterns(rows) ** 2, axis=1)
        varying = np.sort(variances[variances > 1e-6])  # the others were sampled with certainty
        return float(level), float(varying[len(varying) // 2]) if len(varying) else 0.0

    def _some_rows(self, most: int) -> Ints:
        count = len(self.table if self.rows is None else self.rows)
        picked = np.arange(count) if count <= most else (_spread(most) * count).astype(np.intp)
        return picked if self.rows is None else self.rows[picked]

    def _patterns(self, rows: Ints) -> Floats:
        patterns = self._take(rows)
        patterns *= 1 / self.whole_weights[rows, None]
        patterns -= 1
        patterns *= np.sqrt(self.scales)
        return patterns

    def _take(self, rows: Ints) -> Floats:
        by_column = self.table.flags.f_contiguous
        return self.table.T.take(rows, axis=1).T if by_column else self.table[rows]


@cache
def _spread(count: int) -> Floats:
    """Points all over the unit interval, in step with no cycle that the weights might have."""
    return np.sort(np.arange(1, count + 1) * _GOLDEN % 1)


def _gram(matrix: Floats) -> Floats:
    return matrix.T @ matrix if len(matrix) > matrix.shape[1] else matrix @ matrix.T


def _rank(matrix: Floats) -> int:
    values = np.linalg.eigvalsh(_gram(matrix))
    return int(np.count_nonzero(values > RANK_TOLERANCE * values[-1]))
