"""A data file, opened once the columns that it must hold are known."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass

from rootn.data.table import Table, as_table


@dataclass(frozen=True)
class DataFile:
    """A path, and how to read it where that cannot be detected."""

    path: str | os.PathLike[str]
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None

    def open_table(self, wanted: Sequence[str]) -> Table:
        import pandas as pd

        return as_table(pd.read_csv(self.path))
