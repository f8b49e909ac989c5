"""The space that some controls span, held in memory or read a block of rows at a time."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rootn.arrays import Floats, Ints
from rootn.inference.hat import Streamed
from rootn.kernels.blocks import join_blocks, sum_blocks
from rootn.linear.basis import residual_moments, squares, whitener, whitener_of
from rootn.linear.residualised import Residualised

FITTING = "Fitting the controls"
# Leverages this small, of a basis this well conditioned, need only single precision, which makes
# a tall fit 1.4 times as fast.
SMALL_LEVERAGE, MILD_TRANSFORM = 0.05, 100.0


@dataclass(frozen=True, eq=False)
class HeldSpan:
    transform: Floats  # from unit controls to the orthonormal basis
    basis: Floats

    @classmethod
    def of(cls, vectors: Floats) -> HeldSpan:
        transform = whitener_of(vectors) if len(vectors) else np.empty((0, 0))
        return cls(transform, transform @ vectors)

    def fit(self, vectors: Floats) -> tuple[Floats, Floats]:
        """The coordinates of each row of `vectors` in the basis, and its residual."""
        coordinates = vectors @ self.basis.T
        return coordinates, vectors - coordinates @ self.basis if len(self.basis) else vectors

    @property
    def rough_basis(self) -> Floats:
        """The basis, to single precision at least."""
        return self.basis

    def combined(self, coordinates: Floats) -> Floats:
        """The vectors that have these coordinates."""
        return coordinates @ self.basis

    def with_rows(self, *rows: Floats) -> Floats:
        """The basis, and further orthonormal rows."""
        parts = [part for part in (self.basis, *rows) if len(part)]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)


class StreamedSpan:
    """The same for the `columns` of `source`, whose lengths are `scales`."""

    def __init__(
        self, source: Residualised, columns: Ints, scales: Floats, transform: Floats
    ) -> None:
        self._source, self._columns, self._scales = source, columns, scales
        self.transform = transform
        self.whiten = self._widened(transform)

    @classmethod
    def of(cls, source: Residualised, columns: Ints, scales: Floats, gram: Floats) -> StreamedSpan:
        empty = cls(source, columns, scales, gram[:0])
        return cls(source, columns, scales, whitener(gram, empty._moments))

    def fit(self, vectors: Floats) -> tuple[Floats, Floats]:
        coordinates = self._source.products(vectors) @ self.whiten.T
        return coordinates, vectors - self.combined(coordinates)

    @property
    def basis(self) -> Floats:
        return self.combined(np.eye(len(self.whiten)))

    @property
    def rough_basis(self) -> Floats:
        return join_blocks(
            lambda rows: self._roughly(self._source.read(rows)),
            self._source.blocks,
            (len(self.whiten),),
            FITTING,
            self._rough_whiten.dtype,
        )

    def with_rows(self, *rows: Floats) -> Streamed:
        further = np.concatenate(rows)
        rank = len(self.whiten)

        def read(chosen: Ints) -> Floats:
            basis = np.empty((len(chosen), rank + len(further)))
            np.matmul(self._source.read(chosen).T, self.whiten.T, out=basis[:, :rank])
            basis[:, rank:] = further[:, chosen].T
            return basis

        return Streamed(rank + len(further), lambda: self.leverage + squares(further.T), read)

    @cached_property
    def leverage(self) -> Floats:
        rounded = self._rough_whiten is not self.whiten

        def of_block(rows: slice) -> Floats:
            block = self._source.read(rows)
            found = squares(self._roughly(block).T).astype(float)
            again = np.flatnonzero(rounded & (found > SMALL_LEVERAGE))
            found[again] = squares((self.whiten @ block[:, again]).T)
            return found

        return join_blocks(of_block, self._source.blocks, (), "Measuring leverage")

    def combined(self, coordinates: Floats) -> Floats:
        source, shape, coefficients = self._source, (len(coordinates),), coordinates @ self.whiten
        return join_blocks(
            lambda rows: coefficients @ source.read(rows), source.blocks, shape, FITTING
        )

    @cached_property
    def _rough_whiten(self) -> Floats:
        scales, centres = self._scales, self._source.removal.centres
        mild = abs(self.transform).max(initial=0) < MILD_TRANSFORM
        mild &= max(abs(np.log10(scales)).max(initial=0), np.log10(abs(centres).max() + 1)) < 25
        return self.whiten.astype(np.float32) if mild else self.whiten

    def _roughly(self, block: Floats) -> Floats:
        return self._rough_whiten @ block.astype(self._rough_whiten.dtype, copy=False)

    def _widened(self, combinations: Floats) -> Floats:
        """Combinations of the unit controls, as combinations of all the source's columns."""
        wide = np.zeros((len(combinations), self._source.width))
        wide[:, self._columns] = combinations / self._scales
        return wide

    def _moments(self, contrasts: Floats) -> Floats:
        source, wide = self._source, self._widened(contrasts)
        moments = sum_blocks(
            lambda rows: residual_moments(source.read(rows), wide), source.blocks, FITTING
        )
        return np.vstack([moments[self._columns] / self._scales[:, None], moments[source.width :]])
