"""Long passes over the data: a pure function of each block of rows, summed or joined."""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import chain
from operator import iadd
from typing import TypeVar

import numpy as np
from numpy.typing import DTypeLike

from rootn import progress
from rootn.arrays import Floats
from rootn.kernels.threads import map_threads

Part = TypeVar("Part")

BLOCK_CELLS = 2**19
BLOCKS_AT_ONCE = 64

# Freeing one large array teaches glibc to reuse the memory of smaller ones, not to map each afresh.
np.empty(31 * 2**20, np.uint8)


def row_blocks(n: int, width: int, least: int = 1) -> list[slice]:
    """Runs of at least `least` rows that otherwise fit in the processor's cache."""
    size = max(BLOCK_CELLS // max(width, 1), least)
    return [slice(start, min(start + size, n)) for start in range(0, n, size)]


def map_blocks(
    function: Callable[[slice], Part], blocks: Sequence[slice], description: str
) -> Iterator[Part]:
    """`function` of each block in turn, computed on several cores."""
    if len(blocks) == 1:
        return iter([function(blocks[0])])
    return chain.from_iterable(_rounds(function, blocks, description))


def sum_blocks(
    function: Callable[[slice], Floats], blocks: Sequence[slice], description: str
) -> Floats:
    return reduce(iadd, map_blocks(function, blocks, description))


def join_blocks(
    function: Callable[[slice], Floats],
    blocks: Sequence[slice],
    shape: tuple[int, ...],
    description: str,
    dtype: DTypeLike = float,
) -> Floats:
    """The results, each of `shape` by its block's rows, side by side in C order."""
    if len(blocks) == 1:
        return np.ascontiguousarray(function(blocks[0]))
    joined = np.empty((*shape, blocks[-1].stop), dtype)
    # Each part is placed while it is still in the cache, so that they are never all held.
    each_block(lambda rows: np.copyto(joined[..., rows], function(rows)), blocks, description)
    return joined


def inner_products(left: Floats, right: Floats, description: str) -> Floats:
    """`left @ right.T`, on several cores where BLAS is held to one."""
    blocks = row_blocks(left.shape[1], (len(left) + len(right)) // 2, least=4 * len(left))
    return sum_blocks(lambda rows: left[:, rows] @ right[:, rows].T, blocks, description)


def each_block(
    function: Callable[[slice], object], blocks: Sequence[slice], description: str
) -> None:
    """For a function that writes its block's part of a result in place."""
    list(map_blocks(function, blocks, description))


def _rounds(
    function: Callable[[slice], Part], blocks: Sequence[slice], description: str
) -> Iterator[list[Part]]:
    with progress.task(description, len(blocks)) as report:
        for start in range(0, len(blocks), BLOCKS_AT_ONCE):
            yield map_threads(function, blocks[start : start + BLOCKS_AT_ONCE])
            report(start + BLOCKS_AT_ONCE)
