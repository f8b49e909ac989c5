"""Tables that people typed or edited, in text files and spreadsheets alike."""

import unicodedata
from abc import abstractmethod
from collections.abc import Container, Mapping
from contextlib import suppress
from functools import reduce

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rootn.arrays import Ints
from rootn.data import totals
from rootn.data.arrow import to_frame
from rootn.data.cells import MISSING, Place
from rootn.data.files import DataFile
from rootn.data.files.header import FileTable
from rootn.data.files.notation import plainly_written

MOST_LEVELS_RESPELT = 10_000


class TypedTable(FileTable):
    """Drops blank rows, reads numbers in the file's notation, and refuses a row of totals."""

    def __init__(self, file: DataFile, columns: Mapping[int, str], decimal: str | None) -> None:
        self.file, self.decimal = file, decimal
        self.places, self.names = list(columns), list(columns.values())
        self.notes: list[str] = []

    @abstractmethod
    def read(self, places: list[int]) -> tuple[list[pa.ChunkedArray], Ints]:
        """The columns at these places in the file, and each row's line number."""

    def load(
        self, positions: list[int], numbers: Container[int] = ()
    ) -> tuple[pd.DataFrame, list[int]]:
        asked = len(positions)
        # The outer columns tell a blank row from missing values, and label a row of totals.
        positions = list(dict.fromkeys([*positions, 0, len(self.names) - 1]))
        with self.file.reading():
            columns, lines = self.read([self.places[at] for at in positions])
        texts = [at for at, column in enumerate(columns) if pa.types.is_string(column.type)]
        for at in texts:
            columns[at] = self._tidied(columns[at], self.names[positions[at]])
        filled = slice(None)
        if all(column.null_count for column in columns):
            filled = reduce(np.logical_or, (one.is_valid().to_numpy() for one in columns))
            columns = [column.filter(filled) for column in columns]
        index = pd.Index(lines[filled], name="line")
        for at in texts:
            _refuse_totals(columns[at], Place(self.names[positions[at]], index))
        frame, places = to_frame(
            len(index),
            [at in numbers for at in positions],
            lambda part: [columns[at] for at in part],
        )
        frame.index = index
        return frame, places[:asked]

    def _tidied(self, column: pa.ChunkedArray, name: str) -> pa.ChunkedArray:
        """Text as numbers if it all is, working on the distinct cells."""
        coded = column.combine_chunks().dictionary_encode()
        cells = pc.utf8_trim_whitespace(coded.dictionary)
        cells = pc.if_else(pc.is_in(cells, pa.array(MISSING)), None, cells)
        numbers = pc.replace_substring(cells, "−", "-")
        if self.decimal is not None:
            numbers = plainly_written(numbers, self.decimal)
        for kind in (pa.int64(), pa.float64()):
            with suppress(pa.ArrowInvalid):
                return pa.chunked_array([numbers.cast(kind).take(coded.indices)])
        if len(numbers) <= MOST_LEVELS_RESPELT:
            numbers = self._respelt(numbers.to_pylist(), name)
        return pa.chunked_array([numbers.take(coded.indices)])

    def _respelt(self, cells: list[str | None], name: str) -> pa.Array:
        """One spelling for words that differ only in Unicode form, letter case or a full stop."""
        first: dict[str, str] = {}
        spelt, merged = [], None
        for cell in cells:
            if cell is not None:
                cell = unicodedata.normalize("NFKC" if cell.isalpha() else "NFC", cell)
                if (usual := first.setdefault(_word(cell), cell)) != cell:
                    merged, cell = f"{cell!r} and {usual!r}", usual
            spelt.append(cell)
        if merged:
            self.notes.append(f"In {name}, spellings such as {merged} are taken as one label.")
        return pa.array(spelt, pa.string())


def _word(cell: str) -> str:
    """Words in lower case; codes such as Aa or x7F, in which case may matter, as they are."""
    word = cell.removesuffix(".")
    usual = word in (word.lower(), word.upper(), word.title(), word.capitalize())
    return word.lower() if usual and len(word) > 2 and word.replace(" ", "").isalpha() else cell


def _refuse_totals(column: pa.ChunkedArray, place: Place) -> None:
    for row in (len(column) - 1, 0)[: len(column)]:
        cell = column[row].as_py()
        if totals.says_total(cell) and pc.sum(pc.equal(column, cell)).as_py() == 1:
            raise totals.refusal(place, row, f"{place.name} is {cell!r} there")
