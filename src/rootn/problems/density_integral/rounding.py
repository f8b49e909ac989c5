"""Find the grid that tied values were rounded to."""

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


def runs(ordered: Floats) -> Ints:
    """Where each run of equal values starts, followed by the length."""
    changes = np.ones(len(ordered) + 1, bool)
    np.not_equal(ordered[1:], ordered[:-1], out=changes[1:-1])
    return np.flatnonzero(changes)


def rounding_of(ordered: Floats, name: str) -> Grid | None:
    """The coarsest grid that the ties heap on, or None if they are too few to matter.

    The step is the usual distance from a heap to the next of a like size, not the greatest
    common divisor, since data are often rounded twice or only in part.
    """
    count = len(ordered)
    if not (ordered[1:] == ordered[:-1]).any():
        return None
    starts = runs(ordered)
    values, sizes = ordered[starts[:-1]], np.diff(starts)
    ties = sizes * (sizes - 1)
    if ties.sum() <= max(math.sqrt(count) / 2, 2):
        return None
    heaps = _tallest(sizes)
    distances = np.array([_to_next_heap(values, sizes, heap) for heap in heaps])
    order = np.argsort(distances)
    weight = np.cumsum(ties[heaps[order]])
    typical = order[weight.searchsorted(weight[-1] / 2)]
    step, heap = float(distances[typical]), heaps[typical]
    if step > (values[-1] - values[0]) / 2 or ties.sum() * FEWEST_CELLS > count**2:
        raise InputError(
            f"{sizes[heaps[0]]:,} of the {count:,} values of {name} equal {values[heaps[0]]:g}. A "
            "point mass has no density: leave those rows out, or measure them more finely."
        )
    step = _refined(step, np.diff(values[3 * sizes >= sizes[heap]]))
    while (favoured := _favoured(np.round((values - values[heap]) / step), sizes)) > 1:
        step *= favoured
    # Slightly off centre, so that values from a finer grid never lie on an edge.
    return Grid(step, float(values[heap]) - 0.499 * step)


def _tallest(sizes: Ints) -> Ints:
    tied = np.flatnonzero(sizes > 1)
    return tied[np.argsort(-sizes[tied], kind="stable")[:HEAPS_EXAMINED]]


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
