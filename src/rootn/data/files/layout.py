"""How a text file is laid out, from its first lines: encoding, separator, header and width."""

import csv
import gzip
import io
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import charset_normalizer

from rootn.data.files import DataFile
from rootn.data.files.header import ROWS_SEARCHED, Header, find_header
from rootn.errors import InputError

SAMPLE_BYTES = 2**18
SAMPLES_SEARCHED = 256
LONGEST_LINE = 2**25
_NO_SEPARATOR = "\x1f"


def first_lines(file: DataFile, gzipped: bool) -> tuple[str, list[str]]:
    """The encoding, and enough whole lines to find the header and see some rows."""
    opener: Any = gzip.open if gzipped else open
    encoding = file.encoding or _encoding(file, opener)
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


def _encoding(file: DataFile, opener: Any) -> str:
    """Judged on the first stretch with an accent, since plain ASCII suits every encoding."""
    with opener(file.path, "rb") as raw:
        first = raw.read(SAMPLE_BYTES)
        later = islice(iter(lambda: raw.read(SAMPLE_BYTES), b""), SAMPLES_SEARCHED - 1)
        sample = next((one for one in chain([first], later) if not one.isascii()), first)
    while len(sample) > SAMPLE_BYTES / 2 and (sample[-1] > 127 or len(sample) % 2):
        sample = sample[:-1]  # end between characters
    known = ["utf_8", "utf_16", "cp1252"]
    matches = charset_normalizer.from_bytes(sample, threshold=9, cp_isolation=known)
    possible = [name for match in matches for name in match.could_be_from_charset]
    if not possible:
        raise file.wrong_encoding()
    return min(possible, key=known.index)  # valid UTF-8 is no accident, however odd it reads


def _rows(lines: list[str], separator: str) -> Any:
    return csv.reader(io.StringIO("".join(lines)), delimiter=separator, skipinitialspace=True)


def lines_used(lines: list[str], separator: str, rows: int) -> int:
    reader = _rows(lines[: rows + ROWS_SEARCHED], separator)
    list(islice(reader, rows))
    return reader.line_num


def find_layout(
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


def row_width(header: list[str], body: list[list[str]]) -> int:
    """The cells in a row: the header's, unless only the rows or only it end in a separator."""
    first = next((row for row in body if any(map(str.strip, row))), header)
    extra = first[len(header) :] + header[len(first) :]
    return len(header) if any(map(str.strip, extra)) else len(first)
