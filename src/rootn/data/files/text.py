"""CSV and TSV, plain or gzipped.

Arrow's parser reads the body because it refuses a row with too many or too few cells, even when
only some columns are read. pandas shifts such a row's cells into the wrong columns unremarked.
"""

import csv
import gzip
import io
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.csv

from rootn.arrays import Ints
from rootn.data.cells import MISSING
from rootn.data.files import DataFile
from rootn.data.files.header import ROWS_SEARCHED, Header, find_header, named_columns
from rootn.data.files.notation import decimal_mark
from rootn.data.files.typed import TypedTable
from rootn.data.limits import require_memory
from rootn.errors import InputError

SAMPLE_BYTES = 2**18
LONGEST_LINE = 2**25
CELLS_INSPECTED = 5000
_NO_SEPARATOR = "\x1f"


def open_table(file: DataFile, wanted: Sequence[str]) -> TypedTable:
    return _TextTable(file, wanted)


class _TextTable(TypedTable):
    def __init__(self, file: DataFile, wanted: Sequence[str]) -> None:
        with open(file.path, "rb") as raw:
            self.gzipped = raw.read(2) == b"\x1f\x8b"
        self.encoding, lines = _first_lines(file, self.gzipped)
        self.separator, rows, header = _layout(file, lines, wanted)
        names, body = rows[header.row], rows[header.row + 1 :]
        self.skipped = _lines_used(lines, self.separator, header.row + 1)
        self.line_bytes = sum(map(len, lines)) / len(lines)
        self.width = _width(names, body)
        self.first_row = next((row for row in body if any(row)), [])
        cells = islice(chain.from_iterable(body), CELLS_INSPECTED)
        decimal = file.decimal or decimal_mark(cells, doubt_points=self.separator == ";")
        super().__init__(file, named_columns(names[: self.width], body), decimal)

    def read(self, places: list[int]) -> tuple[list[pa.ChunkedArray], Ints]:
        rows = self._bytes() / self.line_bytes
        what = f"Reading about {rows:,.0f} rows of {len(places):,} columns"
        require_memory(16 * rows * len(places), what)
        blank: list[int] = []
        try:
            table = self._parse(places)
        except pa.ArrowInvalid:
            table = self._parse_with_care(places, blank)
        columns = table.columns
        if any(pa.types.is_binary(kind) for kind in table.schema.types):
            if self.encoding == "cp1252" or self.file.encoding is not None:
                raise self.file.wrong_encoding()
            self.encoding = "cp1252"  # the first accent lay beyond the sample
            return self.read(places)
        lines = np.arange(table.num_rows + len(blank)) + self.skipped + 1
        lines = np.delete(lines, np.array(blank, int) - self.skipped - 1)
        if len(lines) and self._holds_rows(columns[places.index(max(places))][-1].as_py()):
            raise InputError(f"Line {lines[-1]:,} opens a quotation mark that is never closed.")
        return columns, lines

    def _holds_rows(self, cell: object) -> bool:
        """Whether the very last cell has swallowed the rest of the file."""
        rest = cell.splitlines()[1:] if isinstance(cell, str) else []
        return bool(rest) and rest[0].count(self.separator) >= self.width - 1 > 0

    def _bytes(self) -> int:
        size = os.path.getsize(self.file.path)
        if not self.gzipped:
            return size
        with open(self.file.path, "rb") as raw:
            raw.seek(-4, os.SEEK_END)  # gzip ends with the full size, modulo 4 GB
            return max(size, int.from_bytes(raw.read(), "little"))

    def _parse_with_care(self, places: list[int], blank: list[int]) -> pa.Table:
        """On one thread, where line numbers are known: skip blank lines, and name a ragged one."""
        ragged: list[Any] = []

        def judge(row: Any) -> str:
            empty = not row.text.replace(self.separator, "").strip(' \t"\x1a')
            (blank if empty else ragged).append(row.number if empty else row)
            return "skip" if empty else "error"

        try:
            return self._parse(places, judge)
        except pa.ArrowInvalid as error:
            if not ragged:
                raise (
                    InputError("The data have no rows.") if "Empty" in str(error) else error
                ) from None
            row = ragged[0]
            raise InputError(
                f"Line {row.number:,} has {row.actual_columns:,} cell(s), but the header has "
                f"{row.expected_columns:,}: {row.text[:60]!r}. Mend or remove that line."
            ) from error

    def _fractional(self, places: list[int]) -> dict[str, pa.DataType]:
        """Columns that start with a fraction: telling Arrow spares it trying six other types."""
        fraction = re.compile(rf"\s*-?\d+[{self.decimal or '.'}]\d+(e[-+]?\d+)?\s*")
        cells, number = self.first_row, pa.float64()
        return {
            str(at): number for at in places if at < len(cells) and fraction.fullmatch(cells[at])
        }

    def _parse(self, places: list[int], judge: Any = None) -> pa.Table:
        block = int(min(max(2**21, 250 * self.line_bytes), 2**28))
        reading = pa.csv.ReadOptions(
            use_threads=judge is None and self._bytes() > block,
            block_size=block,
            skip_rows=self.skipped,
            column_names=list(map(str, range(self.width))),
            encoding=self.encoding,
        )
        parsing = pa.csv.ParseOptions(
            delimiter=self.separator,
            newlines_in_values=judge is not None,
            ignore_empty_lines=False,
            invalid_row_handler=judge,
        )
        converting = pa.csv.ConvertOptions(
            include_columns=list(map(str, places)),
            column_types=self._fractional(places) if judge is None else None,
            null_values=list(MISSING),
            strings_can_be_null=True,
            decimal_point=self.decimal or ".",
        )
        path = os.fspath(self.file.path)
        with pa.input_stream(pa.OSFile(path), "gzip" if self.gzipped else None) as stream:
            return pa.csv.read_csv(stream, reading, parsing, converting)


def _first_lines(file: DataFile, gzipped: bool) -> tuple[str, list[str]]:
    """The encoding, and enough whole lines to find the header and see some rows."""
    opener: Any = gzip.open if gzipped else open
    encoding = file.encoding
    if encoding is None:
        with opener(file.path, "rb") as raw:
            sample = raw.read(SAMPLE_BYTES)
        while len(sample) > SAMPLE_BYTES / 2 and (sample[-1] > 127 or len(sample) % 2):
            sample = sample[:-1]  # end between characters
        known = ["utf_8", "utf_16", "cp1252"]
        best = charset_normalizer.from_bytes(sample, threshold=9, cp_isolation=known).best()
        if best is None:
            raise file.wrong_encoding()
        encoding = best.encoding
    lines: list[str] = []
    with opener(file.path, "rt", encoding=encoding, errors="replace") as text:
        while len(lines) < ROWS_SEARCHED and (
            len(lines) < 8 or sum(map(len, lines)) < SAMPLE_BYTES
        ):
            if not (line := text.readline(LONGEST_LINE)):
                break
            if len(line) == LONGEST_LINE:
                raise InputError(f"{file.path} has a line of over {LONGEST_LINE:,} characters.")
            lines.append(line if lines else line.removeprefix("\ufeff"))
    if "".join(lines[:3]).count("\0") > 1:
        raise file.wrong_encoding()
    return encoding.replace("utf_8", "utf8"), lines


def _rows(lines: list[str], separator: str) -> Any:
    return csv.reader(io.StringIO("".join(lines)), delimiter=separator, skipinitialspace=True)


def _lines_used(lines: list[str], separator: str, rows: int) -> int:
    reader = _rows(lines[: rows + ROWS_SEARCHED], separator)
    list(islice(reader, rows))
    return reader.line_num


def _layout(
    file: DataFile, lines: list[str], wanted: Sequence[str]
) -> tuple[str, list[list[str]], Header]:
    """The separator under which a row holds the most wanted names, then the most cells."""
    if file.separator is not None:
        candidates = [{"tab": "\t", "\\t": "\t"}.get(file.separator, file.separator)]
        if len(candidates[0]) != 1 or not candidates[0].isascii():
            raise InputError(
                f"The separator must be one character or 'tab', not {file.separator!r}."
            )
    else:
        candidates = [mark for mark in ",;\t| " if any(mark in line for line in lines)]
        if not candidates or len(lines[0]) < 1000:
            candidates.insert(0, _NO_SEPARATOR)
    layouts = []
    for separator in candidates:
        with suppress(csv.Error):
            rows = list(_rows(lines, separator))
            if header := find_header(rows, wanted):
                layouts.append((separator, rows, header))
    if not layouts:
        raise InputError(f"{file.path} holds no table.")
    return max(layouts, key=lambda one: (one[2].hits, one[0] != " ", one[2].width))


def _width(header: list[str], body: list[list[str]]) -> int:
    """The cells in a row: the header's, unless only the rows or only it end in a separator."""
    first = next((row for row in body if any(map(str.strip, row))), header)
    extra = first[len(header) :] + header[len(first) :]
    return len(header) if any(map(str.strip, extra)) else len(first)
