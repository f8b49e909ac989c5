"""Frames in memory as tables."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from threading import RLock
from typing import TYPE_CHECKING, Any

import numpy as np

from rootn.arrays import Floats
from rootn.data.columns.column import Column, column_of, is_numeric
from rootn.data.tables.table import CELLS_AT_ONCE, MOST_CAPTIONS, MOST_ROWS_CAPTIONED, Table
from rootn.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

ROWS_AT_ONCE = 4096
_SWITCHING = RLock()  # pandas' options are global, so threads must restore them in turn


class PandasTable(Table):
    borrowed = True

    def __init__(self, frame: pd.DataFrame) -> None:
        self.frame = self.given = frame
        self.names = list(map(str, frame.columns.tolist()))
        self.rows, self.index = len(frame), frame.index
        self.dtypes = frame.dtypes.tolist()
        numeric = {dtype: is_numeric(dtype) for dtype in set(self.dtypes)}
        others = [] if all(numeric.values()) else self.dtypes
        self.others = dict.fromkeys(at for at, dtype in enumerate(others) if not numeric[dtype])
        if self.rows <= MOST_ROWS_CAPTIONED:
            self.captions = [at for at in self.others if others[at].kind in "OU"][:MOST_CAPTIONS]

    def column(self, position: int) -> Column:
        frame, label = self.frame, self.frame.columns[position]
        by_name = isinstance(label, str) and frame.columns.is_unique  # which is faster
        return column_of(frame[label] if by_name else frame.iloc[:, position], self.names[position])

    def plain(self, positions: list[int]) -> list[int]:
        return [at for at in positions if at not in self.others]

    def block(self, positions: list[int]) -> Floats:
        import pandas as pd

        first, width = positions[0], len(positions)
        if positions == list(range(first, first + width)):
            # pandas 3 shares memory by itself; pandas 2 does so only under copy-on-write.
            old = pd.__version__.startswith("2.")
            with (
                _SWITCHING,
                pd.option_context("mode.copy_on_write", True) if old else nullcontext(),
            ):
                return self._numbers(slice(first, first + width))
        if self.rows * width <= CELLS_AT_ONCE:
            return self._numbers(positions)
        matrix = np.empty((self.rows, width), order="F")
        if self.rows > ROWS_AT_ONCE and all(
            isinstance(self.dtypes[at], np.dtype) for at in positions
        ):
            # By blocks of rows, since a file's columns may lie interleaved.
            columns = [self.frame.iloc[:, at].to_numpy() for at in positions]
            for start in range(0, self.rows, ROWS_AT_ONCE):
                rows = slice(start, start + ROWS_AT_ONCE)
                np.stack([column[rows] for column in columns], out=matrix[rows].T)
            return matrix
        step = max(1, CELLS_AT_ONCE // self.rows)
        for start in range(0, width, step):
            matrix[:, start : start + step] = self._numbers(positions[start : start + step])
        return matrix

    def _numbers(self, positions: slice | list[int]) -> Floats:
        frame = self.frame.iloc[:, positions]
        if all(isinstance(dtype, np.dtype) for dtype in set(frame.dtypes.tolist())):
            return frame.to_numpy(float)
        return frame.to_numpy(float, na_value=np.nan)


def is_frame(value: object) -> bool:
    """A data frame of any library, or a numpy array with named fields."""
    return hasattr(type(value), "columns") or _has_fields(value)


def _has_fields(value: Any) -> bool:
    return bool(getattr(getattr(value, "dtype", None), "names", None))


def as_table(data: Any, wanted: Sequence[str] = ()) -> Table:
    """Data in memory as a table, with the `wanted` levels of a frame's index as columns."""
    if isinstance(data, Table):
        return data
    if hasattr(type(data), "npartitions") and is_frame(data):
        from rootn.data.tables.blocks import DaskTable

        return DaskTable(data)
    if isinstance(data, Mapping) or _has_fields(data):
        data = _frame_of(data)
    if hasattr(data, "iloc") and data.ndim == 2:
        # Panels keep their groups in the index.
        levels = [name for name in data.index.names if name in wanted and name not in data.columns]
        added = {name: data.index.get_level_values(name) for name in levels}
        return PandasTable(data.assign(**added) if added else data)
    from rootn.data.tables.arrow import FrameTable

    return FrameTable(data)


def _frame_of(columns: Any) -> pd.DataFrame:
    import pandas as pd

    if isinstance(columns, Mapping):
        shared_index({str(name): column for name, column in columns.items()})
    try:
        return pd.DataFrame(columns)
    except (TypeError, ValueError) as error:
        raise InputError(f"data must hold columns of equal length: {error}") from error


def shared_index(parts: Mapping[str, Any]) -> Any:
    """The index of the pandas objects among `parts`, refusing to pair rows that differ in it."""
    indexed = [(name, part.index) for name, part in parts.items() if hasattr(part, "iloc")]
    for name, index in indexed[1:]:
        if not index.equals(indexed[0][1]):
            raise InputError(
                f"{indexed[0][0]} and {name} have different indexes, so their rows may not "
                "correspond. Align them, or pass .to_numpy() to pair rows by position."
            )
    return indexed[0][1] if indexed else None
