"""Tables that come in pieces: map a pure function over their blocks, and add up the results."""

from __future__ import annotations

import os
import sys
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa

from rootn import progress
from rootn.data.tables.arrow import ArrowTable
from rootn.errors import InputError, TooLargeError
from rootn.kernels.sums import add_up
from rootn.kernels.threads import one_thread, own_threads, thread_count

LOAD_MB = 400
SUMS_AT_ONCE = 8


class Origin(NamedTuple):
    """Where a block lies. It seeds the block's draws, and serves messages as its index."""

    piece: int
    label: str
    start: int
    name: None = None

    def __getitem__(self, row: Any) -> str:  # type: ignore[override]
        return f"{self.start + row} of {self.label}"


Blocks = Iterator[tuple[pa.Table, Origin]]


class Scan(NamedTuple):
    """What a pass reads: columns, those of them that may come as dictionaries, and rows a block."""

    names: Sequence[str]
    coded: Collection[str] = ()
    rows: int = 2**17


class BlockTable(ArrowTable):
    """A small one is loaded as any table is. A large one can only be summed over."""

    label: str
    lazy = False  # whether the pieces are Dask's to compute

    @abstractmethod
    def pieces(self, scan: Scan) -> Sequence[Callable[[], Blocks]]:
        """For each task, a call that yields its blocks."""

    def sum(self, function: Callable[[pa.Table, Origin], Any], scan: Scan, description: str) -> Any:
        """The order of addition is fixed, so the answer does not depend on who does the work."""
        pieces = self.pieces(scan)
        if self.lazy or _has_client():
            return _on_dask(function, pieces)
        from joblib import Parallel, delayed

        with own_threads(), progress.task(description, len(pieces)) as report:
            pool = Parallel(thread_count(), backend="threading", return_as="generator")
            total = None
            for done, part in enumerate(pool(delayed(_sum)(function, one) for one in pieces), 1):
                total = add_up([total, part])
                report(done)
        return total

    def load(self, positions: list[int], written: Collection[int] = ()) -> None:
        size, limit = 8e-6 * self.rows * len(positions), _load_limit()
        if size > limit:
            raise TooLargeError(
                f"The columns needed from {self.label} take {size:,.0f} MB, and at most "
                f"{limit:,.0f} MB are loaded (ROOTN_LOAD_MB).",
                self,
            )
        blocks = self.sum(_listed, Scan([self.names[at] for at in positions]), "Reading")
        if not blocks:
            raise InputError("The data have no rows.")
        table = pa.concat_tables(blocks, promote_options="permissive")
        self.arrays = {at: table[self.names[at]] for at in positions}

    def read(self, positions: list[int]) -> list[pa.ChunkedArray]:
        return [self.arrays[at] for at in positions]


class DaskTable(BlockTable):
    label, lazy = "the Dask frame", True

    def __init__(self, frame: Any) -> None:
        self.frame = frame
        self.describe(_to_arrow(frame._meta).schema, len(frame))

    def pieces(self, scan: Scan) -> Sequence[Callable[[], Blocks]]:
        from dask import delayed

        chosen = self.frame[[self.frame.columns[self.names.index(name)] for name in scan.names]]
        bound = delayed(partial)
        return [bound(_sliced, one, at, scan.rows) for at, one in enumerate(chosen.to_delayed())]


def _to_arrow(frame: Any) -> pa.Table:
    return pa.Table.from_pandas(frame.rename(columns=str), preserve_index=False, nthreads=1)


def _sliced(frame: Any, piece: int, rows: int) -> Blocks:
    table = _to_arrow(frame)
    for start in range(0, len(table), rows):
        yield table.slice(start, rows), Origin(piece, f"partition {piece}", start)


def _listed(block: pa.Table, _: Origin) -> list[pa.Table]:
    return [block]


def _sum(function: Callable[[pa.Table, Origin], Any], piece: Callable[[], Blocks]) -> Any:
    with one_thread():
        return add_up(function(*block) for block in piece())


def _has_client() -> bool:
    try:
        return bool(sys.modules["distributed"].default_client())
    except (KeyError, ValueError):
        return False


def _on_dask(function: Callable[[pa.Table, Origin], Any], pieces: Sequence[Any]) -> Any:
    """Dask reruns whatever a lost worker held."""
    from dask import delayed

    shared = delayed(function, traverse=False)
    sums = [delayed(_sum)(shared, piece) for piece in pieces]
    while len(sums) > 1:
        starts = range(0, len(sums), SUMS_AT_ONCE)
        sums = [delayed(add_up)(sums[at : at + SUMS_AT_ONCE]) for at in starts]
    return sums[0].compute() if sums else None


def _load_limit() -> float:
    try:
        return float(os.environ.get("ROOTN_LOAD_MB") or LOAD_MB)
    except ValueError as error:
        raise InputError(f"ROOTN_LOAD_MB must be a number: {error}.") from None
