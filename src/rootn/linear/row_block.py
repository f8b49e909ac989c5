"""The pure functions of one block of rows, whose sums and joins make up least squares."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rootn.arrays import Floats, Ints
from rootn.kernels.blocks import row_blocks
from rootn.kernels.grouped.groups import Groups
from rootn.linear.terms import TermColumns


@dataclass(frozen=True, eq=False)
class RowBlock:
    """Some rows of the data, along the last axis. The arrays may be the user's: never write."""

    numbers: Floats
    categoricals: tuple[Groups, ...]  # expanded into a column for each level
    factors: tuple[Groups, ...]  # absorbed
    roots: Floats | None  # of the weights
    kept: Floats
    terms: TermColumns | None = None

    def __getitem__(self, rows: slice | Ints) -> RowBlock:
        if isinstance(rows, slice) or not self.numbers.flags.c_contiguous:
            numbers = self.numbers.T[rows].T
        else:
            numbers = self.numbers.take(rows, axis=1)
        return RowBlock(
            numbers,
            tuple(Groups(one.codes[rows], one.count) for one in self.categoricals),
            tuple(Groups(one.codes[rows], one.count) for one in self.factors),
            None if self.roots is None else self.roots[rows],
            self.kept[:, rows],
            self.terms and self.terms[rows],
        )


class Removal(NamedTuple):
    """The columns' fit on the partialled-out regressors, each part fitted after those before it."""

    centres: Floats
    effects: tuple[Floats, ...] = ()  # for each factor, levels x columns
    coefficients: Floats | None = None  # on the kept controls


def totals(block: RowBlock) -> Floats:
    """Each column's weighted sum."""
    weights = np.ones(block.numbers.shape[1]) if block.roots is None else block.roots**2
    sums = [block.numbers @ weights, *(one.sums(weights) for one in block.categoricals)]
    if block.terms:
        sums.append(block.terms.values() @ weights)
    return np.concatenate(sums)


def residualise(block: RowBlock, removal: Removal) -> Floats:
    """The columns less their fit, times the weights' roots, in whichever order is fastest."""
    values = _centred(block, removal.centres)
    for factor, effects in zip(block.factors, removal.effects, strict=False):
        factor.subtract(effects, values)
    if block.roots is not None:
        values *= block.roots
    if removal.coefficients is not None:
        values -= removal.coefficients @ block.kept
    return values


def gram(block: RowBlock, removal: Removal, known: int = 0) -> Floats:
    """The Gram matrix's rows after the first `known`."""
    values = residualise(block, removal)
    return values[known:] @ values.T


def level_sums(block: RowBlock, centres: Floats) -> Floats:
    """The centred columns' weighted sums, a row for each level of each factor in turn."""
    ends = np.cumsum([factor.count for factor in block.factors])
    sums = np.zeros((ends[-1], len(centres)))
    least = 64 + 4 * ends[-1] // len(centres)  # with few columns a step passes over all levels
    for rows in row_blocks(block.numbers.shape[1], len(centres), least):
        part = block[rows]
        values = _centred(part, centres)
        if part.roots is not None:
            values *= part.roots**2
        for factor, table in zip(part.factors, np.split(sums, ends[:-1]), strict=True):
            factor.accumulate(values, table)
    return sums


def _centred(block: RowBlock, centres: Floats) -> Floats:
    numbers = block.numbers
    start, rows = numbers.shape
    by_column = numbers.strides[1] <= numbers.strides[0] or 2 * start < len(centres)
    values = np.empty((len(centres), rows), order="C" if by_column else "F")
    np.subtract(numbers, centres[:start, None], out=values[:start])
    for labels in block.categoricals:
        levels = slice(start, start := start + labels.count)
        values[levels] = -centres[levels, None]
        values[levels][labels.codes, np.arange(rows)] += 1
    if block.terms:
        np.subtract(block.terms.values(), centres[start:, None], out=values[start:])
    return values
