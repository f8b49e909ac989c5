"""Arrow columns as a pandas frame whose numbers lie in one block, so that they are copied once."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from rootn.data.limits import require_memory
from rootn.data.views import without_copies

CELLS_AT_ONCE = 2**22


def to_frame(
    rows: int, numeric: Sequence[bool], read: Callable[[list[int]], Sequence[pa.ChunkedArray]]
) -> tuple[pd.DataFrame, list[int]]:
    """A frame, numbers first, and each column's place in it. `read` fetches a few at a time.

    `numeric` says of each column whether it is wanted only as numbers, never as labels.
    """
    width = len(numeric)
    require_memory(8 * rows * width, f"A table of {rows:,} rows and {width:,} columns")
    block = np.empty((width, rows))
    in_block: list[int] = []
    others = {}
    step = max(1, CELLS_AT_ONCE // max(rows, 1))
    for start in range(0, width, step):
        positions = list(range(start, min(start + step, width)))
        for position, column in zip(positions, read(positions), strict=True):
            if _fill(block[len(in_block)], column, numeric[position]):
                in_block.append(position)
            else:
                others[position] = _series(column)
    frame = pd.DataFrame(block[: len(in_block)].T, columns=in_block, copy=False)
    if others:
        with without_copies():
            frame = pd.concat([frame, pd.DataFrame(others, copy=False)], axis=1)
    return frame, np.argsort([*in_block, *others]).tolist()


def _fill(out: np.ndarray, column: pa.ChunkedArray, numeric: bool) -> bool:
    """Write the column into `out` if it is wanted as numbers, or if float64 loses nothing of it."""
    kind = column.type
    whole = pa.types.is_boolean(kind) or pa.types.is_integer(kind)
    if pa.types.is_decimal(kind) or (numeric and whole):
        column = column.cast(pa.float64(), safe=False)
    elif pa.types.is_integer(kind):
        try:
            column = column.cast(pa.float64())
        except pa.ArrowInvalid:  # identifiers beyond 2**53
            return False
    elif not pa.types.is_floating(kind):
        return False
    start = 0
    for chunk in column.chunks:
        out[start : start + len(chunk)] = chunk.to_numpy(zero_copy_only=False)
        start += len(chunk)
    return True


def _series(column: pa.ChunkedArray) -> pd.Series:
    kind = column.type
    if pa.types.is_dictionary(kind):
        return column.cast(pa.dictionary(pa.int32(), kind.value_type)).to_pandas()
    if pa.types.is_integer(kind):
        return column.to_pandas(types_mapper=pd.ArrowDtype)
    return column.to_pandas()
