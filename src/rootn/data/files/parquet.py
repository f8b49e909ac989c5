"""Parquet, read a few columns at a time so that the data are in memory once."""

import os
from collections.abc import Container, Sequence

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from rootn.data.arrow import to_frame
from rootn.data.files import DataFile
from rootn.data.files.header import FileTable


def open_table(file: DataFile, wanted: Sequence[str]) -> FileTable:
    return _Parquet(file)


class _Parquet(FileTable):
    def __init__(self, file: DataFile) -> None:
        self.file = file
        with self._open() as source:
            self.rows, names = source.metadata.num_rows, source.schema_arrow.names
        self.names = [name for name in names if not name.startswith("__index_level_")]

    def _open(self) -> pa.parquet.ParquetFile:
        return pa.parquet.ParquetFile(os.path.abspath(self.file.path))

    def load(
        self, positions: list[int], numbers: Container[int] = ()
    ) -> tuple[pd.DataFrame, list[int]]:
        with self.file.reading(), self._open() as source:

            def read(part: list[int]) -> list[pa.ChunkedArray]:
                names = [self.names[positions[at]] for at in part]
                return source.read(names).select(names).columns

            loaded = to_frame(self.rows, [at in numbers for at in positions], read)
        pa.default_memory_pool().release_unused()
        return loaded
