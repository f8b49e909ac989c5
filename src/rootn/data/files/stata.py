"""Stata's .dta files."""

import os
from collections.abc import Container, Sequence
from contextlib import suppress

import pandas as pd

from rootn.data.files import DataFile
from rootn.data.files.header import FileTable
from rootn.data.limits import require_memory


def open_table(file: DataFile, wanted: Sequence[str]) -> FileTable:
    return _Stata(file)


class _Stata(FileTable):
    def __init__(self, file: DataFile) -> None:
        self.file = file
        require_memory(3 * os.path.getsize(file.path), f"The Stata file {file.path}")
        with open(file.path, "rb") as raw, pd.read_stata(raw, iterator=True) as reader:
            self.names = list(reader.variable_labels())
            self.labelled = bool(reader.value_labels())

    def load(
        self, positions: list[int], numbers: Container[int] = ()
    ) -> tuple[pd.DataFrame, list[int]]:
        """A variable whose every value has a label is categorical, and keeps its numeric codes."""
        names = [self.names[at] for at in positions]
        with self.file.reading():
            frame = self._read(names, labels=False)
            with suppress(ValueError):  # pandas refuses labels that repeat
                for name, column in self._read(names, labels=True).items() if self.labelled else ():
                    if (
                        column.dtype == "category"
                        and column.cat.categories.inferred_type == "string"
                    ):
                        frame[name] = frame[name].astype("category")
        return frame, list(range(len(positions)))

    def _read(self, names: list[str], labels: bool) -> pd.DataFrame:
        with open(self.file.path, "rb") as raw:
            return pd.read_stata(raw, columns=names, convert_categoricals=labels)
