"""Long passes over the data, a block at a time."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rootn import progress
from rootn.kernels.threads import map_threads

BLOCK_CELLS = 2**19
BLOCKS_AT_ONCE = 64


def row_blocks(n: int, width: int, least: int = 1) -> list[slice]:
    """Runs of at least `least` rows that otherwise fit in the processor's cache."""
    size = max(BLOCK_CELLS // max(width, 1), least)
    return [slice(start, min(start + size, n)) for start in range(0, n, size)]


def sum_blocks(function: Callable[[slice], Any], blocks: Sequence[slice], description: str) -> Any:
    """Run `function` on each block, on several cores, and add up what it returns, if anything."""
    if len(blocks) == 1:
        return function(blocks[0])
    # Freeing one large array teaches glibc to reuse the blocks' memory, not to map it afresh.
    np.empty(6 * BLOCK_CELLS)
    total = 0.0
    with progress.task(description, len(blocks)) as report:
        for start in range(0, len(blocks), BLOCKS_AT_ONCE):
            parts = map_threads(function, blocks[start : start + BLOCKS_AT_ONCE])
            total = sum((part for part in parts if part is not None), total)
            report(start + BLOCKS_AT_ONCE)
    return total
