"""Equal bins of which only the occupied are stored, so that heavy tails cost nothing."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rootn.arrays import Floats, Ints
from rootn.problems.density_integral.data import DensityData
from rootn.problems.density_integral.rounding import runs


@dataclass(frozen=True, eq=False)
class Histogram:
    """Lengths are in units of 1 / `data.height`, so that densities are near 1 in any units."""

    width: float
    cells: Floats  # the occupied bins' numbers
    starts: Ints  # each one's first place in the ordered values, then the number of values
    ends: tuple[float, float]  # of the support, counted in bins

    @classmethod
    def of(cls, data: DensityData, width: float, edge: float) -> Histogram:
        """Bins of `width` that have an edge at `edge`, both in the units of the data."""
        cells = data.ordered - edge
        np.floor(np.divide(cells, width, out=cells), out=cells)
        low, high = ((end - edge) / width for end in data.ends)
        # A value at the very end of the support belongs to the bin inside it.
        inside = math.floor(low + 1e-6), math.ceil(high - 1e-6) - 1
        starts = runs(np.clip(cells, *map(float, inside), out=cells))
        return cls(width * data.height, cells[starts[:-1]], starts, (low, high))

    @classmethod
    def near(cls, data: DensityData, width: float) -> Histogram:
        """Bins of about `width`, in the histogram's own units, made of whole rounding cells."""
        width /= data.height
        middle, edge = data.ordered[data.nobs // 2], data.ends[0]
        if data.rounding:
            step, anchor = data.rounding
            width = step * max(1, round(width / step))
            edge = anchor + step * math.floor((edge - anchor) / step + 1e-6)
            edge = edge if middle - edge < 1e9 * width else anchor
        # Counting from a far outlier would cost the bulk its digits.
        return cls.of(data, width, edge if middle - edge < 1e9 * width else middle)

    @classmethod
    def counted(cls, data: DensityData, bins: int) -> Histogram:
        """`bins` across the support, or as near to that as the rounding allows."""
        low, high = data.ends
        if data.rounding:
            return cls.near(data, (high - low) / bins * data.height)
        return cls.of(data, (high - low) / bins, low)

    def merged(self) -> Histogram:
        """The histogram with its bins joined in pairs."""
        cells = self.cells * 0.5
        firsts = runs(np.floor(cells, out=cells))
        ends = self.ends[0] / 2, self.ends[1] / 2
        return Histogram(2 * self.width, cells[firsts[:-1]], self.starts[firsts], ends)

    @property
    def counts(self) -> Floats:
        return np.subtract(self.starts[1:], self.starts[:-1], dtype=float)

    @property
    def lengths(self) -> Floats:
        """Each occupied bin's width, with the outermost cut off at the ends of the support."""
        lengths = np.full(len(self.cells), self.width)
        lengths[[0, -1]] = self._outer_lengths()
        return lengths

    def _outer_lengths(self) -> list[float]:
        low, high = self.ends
        inside = (min(high - cell, 1) - max(low - cell, 0) for cell in self.cells[[0, -1]].tolist())
        return [self.width * max(share, 1e-6) for share in inside]

    @cached_property
    def square(self) -> float:
        """The U-statistic for the integral of the squared density."""
        counts, n = self.counts, int(self.starts[-1])
        total = (counts @ counts - n) / self.width
        for at, length in dict(
            zip((0, len(counts) - 1), self._outer_lengths(), strict=True)
        ).items():
            total += counts[at] * (counts[at] - 1) * (1 / length - 1 / self.width)
        return float(total) / (n * (n - 1))

    @property
    def mates(self) -> float:
        """How many others share a value's bin, on average."""
        return self.square * self.width * (int(self.starts[-1]) - 1)

    def each(self, by_bin: Floats) -> Floats:
        """For each ordered value, its bin's entry."""
        return np.repeat(by_bin, np.diff(self.starts))

    def sums(self, by_value: Floats | float) -> Floats:
        """For each bin, the sum over its values."""
        if isinstance(by_value, float):
            return self.counts * by_value
        return np.add.reduceat(by_value, self.starts[:-1])
