"""What terms are made of: controls and linear predictors, each with its range and its bins."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from itertools import chain

import numpy as np

from rootn.arrays import Bools, Floats, Ints
from rootn.data.controls import Controls
from rootn.kernels.blocks import map_blocks, row_blocks
from rootn.kernels.terms.products import LINEAR, LOG, NO_FACTOR, OVER, SIGN, SQUARE, UNDER
from rootn.kernels.terms.scan import fill_bins, widen_ends
from rootn.kernels.threads import map_threads
from rootn.linear.terms import MOST_FACTORS, Factor, Term, TermColumns
from rootn.nuisance import tuning

SLOTS = MOST_FACTORS + 1
TILE = 256  # variables whose bins stay in the processor's cache together
ROWS_A_BIN, FEWEST_BINS, MOST_BINS, FEWEST_IN_TAIL = 25, 8, 64, 5
SKEWED = 1.8  # the ratio of a variable's two tails from which its logarithm is offered


@dataclass(frozen=True, eq=False, repr=False)
class Marginals:
    """An entry, or a row, for each variable. `means`, `logs` and `steps` are standardised."""

    ranges: Floats
    medians: Floats
    fences: Floats  # below and above; NaN on a side with no wild cell
    origins: Floats  # of the logarithm; NaN if the variable is not skewed
    bins: Ints
    edges: Floats  # each bin's upper end, in the user's units
    steps: Floats
    means: Floats
    logs: Floats

    def __getitem__(self, some: slice) -> Marginals:
        return Marginals(*(getattr(self, f.name)[some] for f in fields(self)))

    @classmethod
    def joined(cls, parts: Sequence[Marginals]) -> Marginals:
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))


@dataclass(frozen=True, eq=False, repr=False)
class Variables:
    """The columns of `parts` in turn, on the rows that are searched."""

    parts: tuple[Controls, ...]
    marginals: Marginals
    tiles: tuple[Ints, ...]  # each row's bins, for a run of variables
    indexes: dict[int, Ints] = field(default_factory=dict)  # each one's main ingredients

    @classmethod
    def of(cls, parts: Sequence[Controls], whole: Sequence[Controls]) -> Variables:
        """`whole` has the same columns on all rows, so that no wild cell goes unseen."""
        found = [tile for pair in zip(parts, whole, strict=True) for tile in _binned(*pair)]
        marginals, tiles = zip(*found, strict=True)
        return cls(tuple(parts), Marginals.joined(marginals), tiles)

    def with_indexes(self, here: Controls, whole: Controls, ingredients: list[Ints]) -> Variables:
        added = Variables.of([here], [whole])
        return Variables(
            (*self.parts, here),
            Marginals.joined([self.marginals, added.marginals]),
            self.tiles + added.tiles,
            dict(enumerate(ingredients, len(self))),
        )

    def __len__(self) -> int:
        return len(self.marginals.bins)

    @cached_property
    def names(self) -> list[str]:
        return list(chain.from_iterable(part.dense_names for part in self.parts))

    @cached_property
    def curved(self) -> Bools:
        """Which variables take enough values to bend."""
        return self.marginals.bins > 2

    @cached_property
    def wild(self) -> list[int]:
        """The controls that have wild cells."""
        fenced = np.flatnonzero(np.isfinite(self.marginals.fences).any(axis=1)).tolist()
        return [j for j in fenced if j not in self.indexes]

    def line(self, j: int) -> Factor:
        """The variable itself."""
        if self.marginals.bins.item(j) == 2:
            return Factor(j, OVER, self.marginals.edges.item(j, 0))
        return Factor(j, LINEAR, self.marginals.medians.item(j))

    def bend(self, j: int, logged: bool) -> Factor:
        if logged:
            return Factor(j, LOG, float(self.marginals.origins[j]))
        return Factor(j, SQUARE, float(self.marginals.medians[j]))

    def sign(self, j: int) -> Factor:
        return self.line(j)._replace(shape=SIGN)

    def at_edge(self, j: int, shape: int, edge: int) -> Factor:
        return Factor(j, shape, float(self.marginals.edges[j, edge]))

    def wild_cells(self, j: int) -> list[Factor]:
        """Indicators of the variable's wild cells, on each side that has some."""
        sides = zip((UNDER, OVER), self.marginals.fences[j].tolist(), strict=True)
        return [Factor(j, shape, fence) for shape, fence in sides if fence == fence]

    def values(self, terms: Sequence[Term]) -> Floats:
        """A row for each term, in single precision."""
        return self.columns(terms).values(np.float32)

    def take(self, chosen: Ints) -> Floats:
        """A row for each chosen variable; they must be in rising order."""
        return take_columns(self.parts, chosen) if self._held is None else self._held[chosen]

    @cached_property
    def _held(self) -> Floats | None:
        """Narrow data are read in every round, so they are gathered once."""
        if len(self) > TILE:
            return None
        held = np.empty((len(self), len(self.tiles[0])))
        return np.concatenate([part.dense().T for part in self.parts], out=held)

    def columns(self, terms: Sequence[Term], parts: Sequence[Controls] = ()) -> TermColumns:
        """The terms here, or on the rows of `parts`, which must have the same columns."""
        padding = ((0, NO_FACTOR, 0.0),) * SLOTS
        flat = chain.from_iterable(chain.from_iterable((t + padding)[:SLOTS] for t in terms))
        table = np.fromiter(flat, float).reshape(len(terms), SLOTS, 3)
        variables, shapes = table[..., 0].astype(np.intp), table[..., 1].astype(np.intp)
        knots = table[..., 2].copy()
        if not parts and self._held is not None:
            return TermColumns(self._held, self.marginals.ranges, variables, shapes, knots)
        used = np.unique(variables[shapes != NO_FACTOR])
        return TermColumns(
            take_columns(parts or self.parts, used),
            self.marginals.ranges[used],
            used.searchsorted(variables),
            shapes,
            knots,
        )


def take_columns(parts: Sequence[Controls], chosen: Ints) -> Floats:
    """A row for each chosen variable; they must be in rising order."""
    found: list[Floats] = []
    start = 0
    for part in parts:
        own = chosen[(start <= chosen) & (chosen < start + part.width)] - start
        if len(own) or not found:
            found.append(part.dense_columns(own))
        start += part.width
    return found[0] if len(found) == 1 else np.vstack(found)


def _binned(part: Controls, whole: Controls) -> Iterator[tuple[Marginals, Ints]]:
    ends = np.tile([0.0, 1.0], (part.width, 1))
    if whole is not part:
        ends[: len(whole.names)] = _ends(whole.values)

    def tile(start: int) -> tuple[Marginals, Ints]:
        chosen = np.arange(start, min(start + size, part.width))
        return _tile(part.dense_columns(chosen), None if whole is part else ends[chosen])

    size = max(min(TILE, 2**20 // len(part.values)), 16)
    yield from map_threads(tile, range(0, part.width, size))


def _ends(values: Floats) -> Floats:
    """Each column's least and largest value, from one reading."""

    def of_block(rows: slice) -> Floats:
        if not values.flags.c_contiguous:
            return np.array([values[rows].min(axis=0), values[rows].max(axis=0)])
        ends = np.array([values[rows.start]] * 2)
        widen_ends(values[rows], *ends)  # numpy is slow across short rows
        return ends

    found = np.vstack([*map_blocks(of_block, row_blocks(len(values), values.shape[1]), "Reading")])
    return np.column_stack([found.min(axis=0), found.max(axis=0)])


def _tile(values: Floats, ends: Floats | None) -> tuple[Marginals, Ints]:
    """`values` is used up."""
    count, n = values.shape
    ordered = np.sort(values, axis=1)
    ends = ordered[:, [0, -1]] if ends is None else ends
    spare = min(max(2, n // 500), (n - 1) // 2)
    inner = ordered[:, [spare, n - 1 - spare]]
    width = np.diff(inner)
    lower = -_fences(-np.hstack([ordered[:, spare:0:-1], ends[:, :1]]), width)
    fences = np.hstack(
        [lower, _fences(np.hstack([ordered[:, n - 1 - spare : -1], ends[:, 1:]]), width)]
    )
    for j in np.flatnonzero(np.isfinite(fences).any(axis=1)):
        tame = ordered[j, ~((ordered[j] < fences[j, 0]) | (ordered[j] > fences[j, 1]))]
        ends[j] = np.where(np.isnan(fences[j]), ends[j], tame[[0, -1]])
        np.clip(values[j], *ends[j], out=values[j])
    span = np.where(width > 0, width / 4, np.diff(ends))
    scales, medians = np.where(span > 0, span, 1), ordered[:, n // 2, None]

    edges = ordered[:, _cuts(n)]
    repeated = np.diff(edges, prepend=-np.inf) == 0
    edges[repeated | (edges >= np.minimum(ordered[:, -1:], ends[:, 1:]))] = np.inf
    edges.sort(axis=1)
    values -= medians
    values /= scales
    steps = (edges - medians) / scales
    codes = np.empty((n, count), np.uint8)
    sums, counts = np.zeros((2, count, edges.shape[1] + 1))
    fill_bins(values, steps, codes, sums, counts)
    means, bins = sums / np.maximum(counts, 1), np.isfinite(edges).sum(axis=1) + 1

    origins = np.where(bins > 3, _origins(ordered, ends), np.nan)
    logs, skewed = np.zeros_like(means), np.flatnonzero(np.isfinite(origins))
    logs[skewed] = np.log(
        abs(means[skewed] - (origins[:, None] - medians)[skewed] / scales[skewed])
    )
    ranges = np.hstack([ends, scales])
    return Marginals(ranges, medians[:, 0], fences, origins, bins, edges, steps, means, logs), codes


def _fences(tail: Floats, width: Floats) -> Floats:
    """Where the first wide gap lies among each variable's largest values; NaN if there is none.

    A long tail is no fault, so a gap is measured against the whole range below it.
    """
    wide = np.diff(tail) > tuning.WILD_RANGES * (width + tail[:, :-1] - tail[:, :1])
    wide &= width > 0
    middles = np.where(wide, (tail[:, 1:] + tail[:, :-1]) / 2, np.nan)
    return np.fmin.reduce(middles, axis=1, keepdims=True, initial=np.nan)


def _cuts(n: int) -> Ints:
    """The ranks that end the bins, which are finer in the tails, where curves are steepest."""
    even = np.linspace(0, 1, min(max(n // ROWS_A_BIN, FEWEST_BINS), MOST_BINS) + 1)[1:-1]
    shares = (even + 3 * np.sin(np.pi * even / 2) ** 2) / 4
    tail = min(FEWEST_IN_TAIL, n // 2)
    return np.clip(np.rint(shares * n).astype(int), tail, n - tail) - 1


def _origins(ordered: Floats, ends: Floats) -> Floats:
    """Where a logarithm must start to make a skewed variable's tails equally long."""
    n = ordered.shape[1]
    low, median, high = ordered[:, [n // 20, n // 2, n - 1 - n // 20]].T
    short, long = np.sort([median - low, high - median], axis=0)
    right = high - median > median - low
    skewed = long > SKEWED * short
    reach = np.where(right, median - ends[:, 0], ends[:, 1] - median) + long / 100
    reach = np.maximum(reach, short * long / np.where(skewed, long - short, 1))
    return np.where(skewed, np.where(right, median - reach, median + reach), np.nan)
