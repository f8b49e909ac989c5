"""The words that point at a bad cell, and the check that a column's numbers are finite."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rootn.arrays import Bools, Floats
from rootn.errors import InputError
from rootn.kernels.threads import map_threads

THREADED_CELLS = 2**22
LARGEST = 1e100  # products of two sums of squares of larger values overflow


@dataclass(frozen=True)
class Place:
    """Where a column came from, for messages: its name, and the index of its rows if any."""

    name: str
    index: Any = None

    def row(self, position: int) -> str:
        """A row as its owner knows it: a file's line, a frame's index, an array's position."""
        if self.index is None:
            return f"position {position}"
        return f"{'line' if self.index.name == 'line' else 'row'} {self.index[position]}"

    def refusal(self, position: int, value: object, why: str) -> InputError:
        shown = f"{value:g}" if isinstance(value, float) else repr(str(value)[:60])
        return InputError(f"Column {self.name!r} has {shown} at {self.row(position)}, {why}")


def surely_finite(values: Floats) -> bool:
    """One quick pass that clears nearly all real data of NaN, infinity and huge values."""
    by_row = values.T if values.flags.f_contiguous else values

    def squares(part: Floats) -> float:
        # Not BLAS: its idle threads spin after a call, which slows the threaded work that follows.
        with np.errstate(all="ignore"):
            return np.einsum("i,i" if values.ndim == 1 else "ij,ij", part, part)

    parts = np.array_split(by_row, 4) if values.size > THREADED_CELLS else [values]
    return bool(sum(map_threads(squares, parts)) < LARGEST**2)


def missing_cells(values: Floats, place: Place) -> Bools | None:
    """Where one column is missing, if anywhere, refusing infinite and huge values."""
    if surely_finite(values):
        return None
    if (huge := np.abs(values) >= LARGEST).any():
        first = int(huge.argmax())
        why = f"but values must be finite and below {LARGEST:g} in size."
        raise place.refusal(first, float(values[first]), why)
    return absent if (absent := np.isnan(values)).any() else None
