"""A checked set of controls: a matrix of numbers, and categories that are not yet expanded."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from rootn.arrays import Floats, Ints
from rootn.data.labels import Labels
from rootn.data.limits import require_memory


@lru_cache(maxsize=8)
def numbered(prefix: str, count: int) -> tuple[str, ...]:
    """Names for an array's columns."""
    return tuple(f"{prefix}{column}" for column in range(count))


@dataclass(frozen=True, eq=False, repr=False)
class Controls:
    """`values` is n x k, finite float64 in any layout. It may be the user's array: never write."""

    values: Floats
    names: Sequence[str]
    categoricals: tuple[Labels, ...] = ()

    @classmethod
    def of(cls, values: Floats, prefix: str = "x") -> Controls:
        """The controls in a matrix that needs no checks."""
        return cls(values, numbered(prefix, values.shape[1]))

    @property
    def width(self) -> int:
        """The columns of `dense()`."""
        return self.values.shape[1] + sum(labels.count for labels in self.categoricals)

    @property
    def columns(self) -> list[str]:
        """The names as the user knows them, one for each categorical."""
        return [*self.names, *(labels.name for labels in self.categoricals)]

    @property
    def owners(self) -> Ints:
        """For each column of `dense()`, its place among `columns`."""
        widths = [1] * len(self.names) + [labels.count for labels in self.categoricals]
        return np.repeat(np.arange(len(widths)), widths)

    @cached_property
    def dense_names(self) -> Sequence[str]:
        if not self.categoricals:
            return self.names
        dummies = (f"{one.name}[{level}]" for one in self.categoricals for level in one.levels)
        return [*self.names, *dummies]

    def beside(self, other: Controls) -> Controls:
        values = np.concatenate([self.values.T, other.values.T]).T
        return Controls(values, [*self.names, *other.names], self.categoricals + other.categoricals)

    def dense(self) -> Floats:
        """The numbers, then a 0/1 column for every level, so that no level is special."""
        if not self.categoricals:
            return self.values
        rows, start = self.values.shape
        require_matrix(rows, self.width)
        matrix = np.zeros((rows, self.width), order="F")
        matrix[:, :start] = self.values
        for labels in self.categoricals:
            matrix[np.arange(rows), start + labels.codes] = 1
            start += labels.count
        return matrix

    def dense_columns(self, columns: Ints) -> Floats:
        """`dense().T[columns]`, without expanding the rest."""
        start = self.values.shape[1]
        if (columns < start).all():
            return np.ascontiguousarray(self.values.T[columns])
        found = np.empty((len(columns), len(self.values)))
        found[columns < start] = self.values.T[columns[columns < start]]
        for labels in self.categoricals:
            own = (start <= columns) & (columns < start + labels.count)
            found[own] = labels.codes == columns[own, None] - start
            start += labels.count
        return found


def require_matrix(rows: int, columns: int) -> None:
    require_memory(8 * rows * columns, f"A matrix of {rows:,} rows and {columns:,} controls")
