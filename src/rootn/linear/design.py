"""All that depends only on the controls, computed when first needed and kept for every refit."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from rootn.arrays import Floats, Ints
from rootn.data.controls import Controls, require_matrix
from rootn.data.limits import require_memory
from rootn.inference.dependence import INDEPENDENT, Dependence
from rootn.kernels.blocks import join_blocks, row_blocks
from rootn.kernels.grouped.groups import Groups
from rootn.kernels.threads import own_threads
from rootn.linear.absorb import FixedEffects
from rootn.linear.basis import orthonormal, squares
from rootn.linear.collinearity import Lengths, originals_by_fingerprint, originals_by_gram
from rootn.linear.partialled import Partialled
from rootn.linear.residualised import PREPARING, Residualised, project
from rootn.linear.span import HeldSpan, StreamedSpan
from rootn.linear.terms import TermColumns

MOST_LEVELS_EXPANDED = 100
MANY_ROWS = 10_000
# So few columns take no more memory than the responses and their residuals do.
MOST_CELLS_HELD, MOST_COLUMNS_HELD = 2**21, 6


@dataclass(frozen=True, eq=False)
class _Screen:
    """Which columns stay, with the matrix or the Gram matrix on which that was decided."""

    lengths: Lengths
    originals: Ints
    columns: Ints
    array: Floats


@dataclass(frozen=True, eq=False, repr=False)
class Design:
    """The controls, and how the rows are grouped and weighted.

    Methods work on the free controls: those of `controls` that add something, times the root of
    the weights, with the intercept, `absorb` and `keep` partialled out, at unit length.
    A categorical with very many levels is absorbed, rather than expanded.
    """

    controls: Controls
    keep: Controls | None = None
    absorb: tuple[Groups, ...] = ()
    dependence: Dependence = INDEPENDENT
    weights: Floats | None = None
    terms: TermColumns | None = None  # further free controls, after the user's
    drawn_from: int = 0  # the rows of a table of which these are only a sample
    linear: Design | None = field(default=None, init=False)  # the same without its terms

    @classmethod
    def of(cls, controls: Floats) -> Design:
        """The design of a finite n x p matrix."""
        return cls(Controls.of(np.asarray(controls, float)))

    def with_terms(self, terms: TermColumns) -> Design:
        design = replace(self, terms=terms)
        vars(design).update(linear=None if self.terms else self, partialled=self.partialled)
        return design

    def take(self, rows: Ints) -> Design:
        """The design of some of the rows, with the same columns."""

        def by_column(values: Floats) -> Floats:
            blocks = row_blocks(len(rows), 16 * values.shape[1], least=64)
            shape = values.shape[1:]
            return join_blocks(lambda some: values[rows[some]].T, blocks, shape, PREPARING).T

        def cut(controls: Controls) -> Controls:
            labels = (replace(one, codes=one.codes[rows]) for one in controls.categoricals)
            return replace(controls, values=by_column(controls.values), categoricals=tuple(labels))

        return Design(
            cut(self.controls),
            self.keep and cut(self.keep),
            tuple(Groups.of(factor.codes[rows]) for factor in self.absorb),
            self.dependence.take(rows),
            None if self.weights is None else self.weights[rows],
            self.terms and self.terms[rows],
        )

    @property
    def n(self) -> int:
        return len(self.controls.values)

    @property
    def cluster(self) -> Groups | None:
        """The one grouping that searches and folds respect; variances take `dependence`."""
        return self.dependence.cluster

    @property
    def keywords(self) -> dict[str, Any]:
        """The optional parts that are in use, as arrays by their keyword in a call."""
        factors = (*self.absorb, *(many_levelled(self.keep) if self.keep else ()))
        strata = self.dependence.strata
        parts = {
            "keep": self.kept.expanded.dense() if self.kept else None,
            "absorb": _codes(factors),
            "cluster": _codes(self.dependence.ways),
            "strata": strata.codes if strata else None,
            "weights": self.weights,
        }
        return {keyword: part for keyword, part in parts.items() if part is not None}

    @property
    def width(self) -> int:
        """The number of free controls before any is dropped, known without reading them."""
        return self.expanded.width + len(self.terms or ())

    @property
    def tall(self) -> bool:
        """Whether least squares reads blocks of rows, and builds no copy of the controls."""
        large = self.width > MOST_COLUMNS_HELD and self.n * self.width > MOST_CELLS_HELD
        return large and self.n >= 3 * self.width

    @cached_property
    def expanded(self) -> Controls:
        """`controls`, without the categoricals that are absorbed."""
        return _expanded(self.controls)

    @cached_property
    def factors(self) -> tuple[Groups, ...]:
        """`absorb`, and the categoricals with very many levels."""
        kept = many_levelled(self.keep) if self.keep else ()
        return (*self.absorb, *many_levelled(self.controls), *kept)

    @cached_property
    def kept(self) -> Design | None:
        """The design in which the controls of `keep` are the free ones."""
        if self.keep is None:
            return None
        return Design(_expanded(self.keep), None, self.factors, INDEPENDENT, self.weights)

    @cached_property
    def partialled(self) -> Partialled:
        if self.kept:
            return replace(self.kept.partialled, kept=orthonormal(self.kept.matrix))
        weights = None if self.weights is None else self.weights / self.weights.mean()
        return Partialled(
            self.n, weights, FixedEffects(self.factors, weights), np.empty((0, self.n))
        )

    def threads(self) -> AbstractContextManager[None]:
        """The context for a fit: many rows are spread over the cores by blocks, not by BLAS."""
        return own_threads() if self.n > max(8 * self.width, MANY_ROWS) else nullcontext()

    @property
    def df(self) -> int:
        """The degrees of freedom that the partialled-out regressors leave."""
        return self.n - self.partialled.rank

    def project(self, vectors: Floats) -> Floats:
        """A vector, or each row of a matrix, treated as the controls are but not rescaled."""
        return project(vectors, self.partialled)

    @property
    def columns(self) -> Ints:
        """Where each free control stands in `expanded.dense()`."""
        return self.screen.columns

    @cached_property
    def names(self) -> Sequence[str]:
        names = self.expanded.dense_names
        if self.terms:
            names = [*names, *self.terms.names]
        return names if len(self.columns) == len(names) else [names[j] for j in self.columns]

    @cached_property
    def scales(self) -> Floats:
        """The length of each free control after projection, by which it was divided."""
        return self.screen.lengths.scales[self.columns]

    @cached_property
    def matrix(self) -> Floats:
        """p x n and C-ordered, a row for each free control."""
        return self.rows(np.arange(len(self.columns))) if self.tall else self.screen.array

    @cached_property
    def gram(self) -> Floats:
        """`matrix @ matrix.T`."""
        if self.tall:
            return self.screen.array
        require_matrix(len(self.matrix), len(self.matrix))
        return self.matrix @ self.matrix.T

    def products(self, vectors: Floats) -> Floats:
        """`vectors @ matrix.T`."""
        if not self.tall:
            return vectors @ self.matrix.T
        return self.source.products(vectors)[..., self.columns] / self.scales

    def rows(self, subset: Ints) -> Floats:
        """`matrix[subset]`."""
        if not self.tall:
            return self.screen.array[subset]
        require_matrix(self.n, len(subset))
        source, columns, scales = self.source, self.columns[subset], self.scales[subset, None]
        if 4 * len(columns) < self.width and not self.terms:  # so few are cheaper to project afresh
            return self.project(self.expanded.dense_columns(columns)) / scales
        return join_blocks(
            lambda rows: source.read(rows)[columns] / scales,
            source.blocks,
            (len(columns),),
            PREPARING,
        )

    @cached_property
    def span(self) -> HeldSpan | StreamedSpan:
        """The space of all free controls."""
        if self.tall:
            return StreamedSpan.of(self.source, self.columns, self.scales, self.gram)
        size = min(len(self.matrix), self.n)
        require_memory(32 * size * (size + self.n), f"Least squares on {size:,} controls")
        if len(self.matrix) > self.n:
            return HeldSpan.of(orthonormal(self.matrix, most=self.df))
        return HeldSpan.of(self.matrix)

    @property
    def rank(self) -> int:
        """The rank of the free controls, which costs their factorisation."""
        return len(self.span.transform)

    @cached_property
    def screen(self) -> _Screen:
        return self._screen_gram() if self.tall else self._screen_matrix()

    @cached_property
    def source(self) -> Residualised:
        """All the expanded controls, before any is dropped or scaled."""
        return Residualised.of(self.expanded, self.partialled, self.terms)

    @cached_property
    def _products(self) -> Floats:
        """Those of the source's columns. Beside a few terms, the controls' own are not redone."""
        if self.linear and self.linear.tall and 2 * self.width < 3 * self.linear.width:
            return self.source.gram(self.linear._products)
        return self.source.gram()

    def _screen_gram(self) -> _Screen:
        require_memory(48 * self.width**2, f"Least squares on {self.width:,} controls")
        gram = self._products.copy()
        lengths = Lengths.of(self.source, gram.diagonal())
        gram /= np.outer(lengths.scales, lengths.scales)
        originals = originals_by_gram(gram)
        columns = _survivors(lengths, originals)
        return _Screen(lengths, originals, columns, gram[np.ix_(columns, columns)])

    def _screen_matrix(self) -> _Screen:
        require_matrix(self.n, self.width)
        matrix = self.source.whole()
        lengths = Lengths.of(self.source, squares(matrix))
        matrix *= 1 / lengths.scales[:, None]
        originals = originals_by_fingerprint(matrix, lengths.vanished)
        columns = _survivors(lengths, originals)
        for row in np.flatnonzero(columns != np.arange(len(columns))):  # in place: no second copy
            matrix[row] = matrix[columns[row]]
        return _Screen(lengths, originals, columns, matrix[: len(columns)])


def many_levelled(controls: Controls) -> tuple[Groups, ...]:
    """The categoricals that are absorbed, rather than expanded."""
    return tuple(one for one in controls.categoricals if one.count > MOST_LEVELS_EXPANDED)


def _codes(columns: Sequence[Groups]) -> Ints | list[Ints] | None:
    return columns[0].codes if len(columns) == 1 else [one.codes for one in columns] or None


def _expanded(controls: Controls) -> Controls:
    small = (one for one in controls.categoricals if one.count <= MOST_LEVELS_EXPANDED)
    return replace(controls, categoricals=tuple(small))


def _survivors(lengths: Lengths, originals: Ints) -> Ints:
    return np.flatnonzero(~lengths.vanished & (originals == np.arange(len(originals))))
