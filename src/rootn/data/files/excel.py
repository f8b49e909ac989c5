"""Excel and OpenDocument workbooks."""

import zipfile
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import CalamineWorkbook

from rootn.arrays import Ints
from rootn.data import options
from rootn.data.files import DataFile
from rootn.data.files.header import ROWS_SEARCHED, find_header, named_columns
from rootn.data.files.notation import decimal_mark
from rootn.data.files.typed import TypedTable
from rootn.data.limits import require_memory
from rootn.errors import InputError

CELLS_SEARCHED = 50_000


def open_table(file: DataFile, wanted: Sequence[str]) -> TypedTable:
    """The first sheet that holds the most wanted names."""
    if zipfile.is_zipfile(file.path):
        with zipfile.ZipFile(file.path) as archive:
            unpacked = sum(entry.file_size for entry in archive.infolist())
        require_memory(3 * unpacked, f"The workbook {file.path}")
    best = None
    with open(file.path, "rb") as raw:
        book = CalamineWorkbook.from_filelike(raw)
    names = book.sheet_names
    for name in names if file.sheet is None else [options.choice("sheet", file.sheet, names)]:
        sheet = book.get_sheet_by_name(name)
        searched = min(ROWS_SEARCHED, 8 + CELLS_SEARCHED // max(sheet.width, 1))
        head = [list(map(_text, row)) for row in sheet.to_python(nrows=searched)]
        header = find_header(head, wanted)
        if header and (best is None or header.hits > best[2].hits):
            best = sheet, head, header
            if header.hits == len(set(wanted)):
                break
    if best is None:
        raise InputError(f"{file.path} holds no table.")
    table = _Sheet(file, best[0], best[1], best[2].row)
    if len(names) > 1 and file.sheet is None:
        table.notes.append(f"Read the sheet {best[0].name!r}; --sheet chooses another.")
    return table


class _Sheet(TypedTable):
    def __init__(self, file: DataFile, sheet: Any, head: list[list[str]], header: int) -> None:
        self.first_line = sheet.start[0] + header + 2
        self.body = sheet.to_python()[header + 1 :]
        typed = (cell for row in self.body[: len(head)] for cell in row if isinstance(cell, str))
        decimal = file.decimal or decimal_mark(typed)
        super().__init__(file, named_columns(head[header], head[header + 1 :]), decimal)

    def read(self, places: list[int]) -> tuple[list[pa.ChunkedArray], Ints]:
        columns = [self._column([row[place] for row in self.body]) for place in places]
        return columns, np.arange(len(self.body)) + self.first_line

    def _column(self, cells: list[Any]) -> pa.ChunkedArray:
        if all(type(cell) in (float, int) or cell == "" for cell in cells):
            return pa.chunked_array(
                [[None if cell == "" else cell for cell in cells]], pa.float64()
            )
        # A true number among text is written in the text's notation, to be read back with it.
        mark = self.decimal or "."
        texts = [_text(c).replace(".", mark) if type(c) is float else _text(c) for c in cells]
        return pa.chunked_array([texts], pa.string())


def _text(cell: Any) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
