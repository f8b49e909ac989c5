"""Explain tied values: find the grid that they were rounded to, or else spread them out."""

import math
from typing import NamedTuple

import numpy as np

from rootn.arrays import Floats, Ints
from rootn.errors import InputError

HEAPS_EXAMINED = 64
CELLS_EXAMINED = 3000  # on each side of a heap
FEWEST_CELLS = 3  # counted as one over the chance that two values tie


class Grid(NamedTuple):
    """Cells of width `step`, one of which starts at `edge`."""

    step: float
    edge: float


class Untied(NamedTuple):
    """Ordered values, with the even grid that their ties heap on. Without one, the ties are too
    few to matter or, as for the logarithms of rounded values, have been spread over their cells."""

    ordered: Floats
    grid: Grid | None = None
    spread_pairs: float = 0


def runs(ordered: Floats) -> Ints:
    """Where each run of equal values starts, followed by the length."""
    changes = np.ones(len(ordered) + 1, bool)
    np.not_equal(ordered[1:], ordered[:-1], out=changes[1:-1])
    return np.flatnonzero(changes)


def untied(ordered: Floats, name: str) -> Untied:
    """Explain the ties, or refuse them."""
    count = len(ordered)
    if not (ordered[1:] == ordered[:-1]).any():
        return Untied(ordered)
    starts = runs(ordered)
    values, sizes = ordered[starts[:-1]], np.diff(starts)
    ties = sizes * (sizes - 1)
    if ties.sum() <= max(math.sqrt(count) / 2, 2):
        return Untied(ordered)
    step, heap = _usual_step(values, sizes)
    if step > (values[-1] - values[0]) / 2 or ties.sum() * FEWEST_CELLS > count**2:
        raise InputError(
            f"{sizes.max():,} of the {count:,} values of {name} equal {values[sizes.argmax()]:g}. "
            "A point mass has no density: leave those rows out, or measure them more finely."
        )
    offsets, weights = values[sizes > 1] - values[heap], ties[sizes > 1]
    if _evenness(offsets / step, weights) < 0.999:
        step = _refined(step, np.diff(values[3 * sizes >= sizes[heap]]))
    units = step, np.diff(values).min(), np.diff(offsets).min(initial=step)
    if max(_evenness(offsets / unit, weights) for unit in units) < 0.8 or len(offsets) < 3:
        spread = _spread(values, sizes)
        if _clumped(spread, ties.sum() / 2):
            raise InputError(
                f"{count - len(values):,} of the {count:,} values of {name} repeat another, more "
                "than rounding explains. The values must be independent: drop repeated rows."
            )
        return Untied(spread, None, ties.sum() / 2)
    while (favoured := _favoured(np.round((values - values[heap]) / step), sizes)) > 1:
        step *= favoured
    # Slightly off centre, so that values from a finer grid never lie on an edge.
    return Untied(ordered, Grid(step, float(values[heap]) - 0.499 * step))


def _usual_step(values: Floats, sizes: Ints) -> tuple[float, int]:
    """The usual distance from a heap to the next of a like size, and a heap that has it.

    A greatest common divisor would fail on data that were rounded twice, or only in part.
    """
    tied = np.flatnonzero(sizes > 1)
    heaps = tied[np.argsort(-sizes[tied], kind="stable")[:HEAPS_EXAMINED]]
    distances = np.array([_to_next_heap(values, sizes, heap) for heap in heaps])
    order = np.argsort(distances)
    weight = np.cumsum((sizes[heaps] * (sizes[heaps] - 1))[order])
    usual = order[weight.searchsorted(weight[-1] / 2)]
    return float(distances[usual]), int(heaps[usual])


def _evenness(cells: Floats, ties: Ints) -> float:
    """1 if all ties lie at whole numbers of cells, and about 0 if they lie anywhere."""
    return float(ties @ (np.cos(2 * np.pi * cells) * (np.abs(cells) < 1e12)) / ties.sum())


def _spread(values: Floats, sizes: Ints) -> Floats:
    """Tied values moved at random, up to half-way to their neighbours. The seed is fixed, so
    that every method sees the same values."""
    gaps = np.diff(values) / 2
    below, above = np.append(0, gaps), np.append(gaps, 0)
    # A neighbour beyond an empty stretch says nothing of the cell's width.
    widest = 3 * np.minimum(np.append(gaps[0], gaps), np.append(gaps, gaps[-1])) * (sizes > 1)
    low, high = values - np.minimum(below, widest), values + np.minimum(above, widest)
    return np.sort(np.random.default_rng(0).uniform(low.repeat(sizes), high.repeat(sizes)))


def _clumped(spread: Floats, tied_pairs: float) -> bool:
    """Whether the tied pairs are extra. Rounding only moves pairs that were close already."""
    count = len(spread)
    lag = math.ceil(max(16 * tied_pairs / count, 4))
    if 30 * lag > count:
        return False
    width, centred = np.median(spread[lag:] - spread[:-lag]), spread - spread[count // 2]
    sizes = [np.diff(runs(np.floor(centred / (times * width)))) for times in (1, 4)]
    close, near = (size @ (size - 1) / 2 for size in sizes)
    return bool(close - near / 4 > max(tied_pairs / 3, 4 * math.sqrt(0.75 * close)))


def _to_next_heap(values: Floats, sizes: Ints, heap: int) -> float:
    reach = 16
    while True:
        near = slice(max(heap - reach, 0), heap + reach + 1)
        gaps = np.abs(values[near][3 * sizes[near] >= sizes[heap]] - values[heap])
        if len(gaps) > 1 or reach > len(values):
            return float(gaps[gaps > 0].min(initial=math.inf))
        reach *= 16


def _refined(step: float, gaps: Floats) -> float:
    """The step averaged over many gaps, as for sixtieths that were printed to three places."""
    steps = np.round(gaps / step)
    on_grid = (steps >= 1) & (steps <= 4) & (np.abs(gaps / step - steps) < 0.15)
    return float(gaps[on_grid].sum() / steps[on_grid].sum()) if on_grid.any() else step


def _favoured(cells: Floats, sizes: Ints) -> int:
    """2, 3, 5 or 10 if cells that far apart stand above their neighbours, as ages do; else 1."""
    near = np.abs(cells) <= CELLS_EXAMINED
    counts = np.bincount((cells[near] - cells[near][0]).astype(int), sizes[near])
    middle, sides = counts[1:-1], counts[:-2] + counts[2:]
    places = np.flatnonzero(middle + sides >= 6)
    if len(places) < 20:
        return 1
    # Clipped, so that it takes a pattern, not one peak or one edge.
    peaks = np.clip((2 * middle - sides)[places] / np.sqrt(2 * (middle + sides)[places]), -3, 3)
    peaks -= peaks.mean()
    scores = {1: 5.0}
    for period in (2, 3, 5, 10):
        sums, cells_each = np.bincount(places % period, peaks), np.bincount(places % period)
        # Next-but-one cells share a neighbour, which adds to the variance at period 2.
        scores[period] = (sums / np.sqrt(cells_each + 1)).max() / (1.2 if period == 2 else 1)
    return max(scores, key=scores.__getitem__)
