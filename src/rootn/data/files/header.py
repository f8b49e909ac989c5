"""Finding the header among a file's first rows, and matching its names forgivingly."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from rootn.data.table import Table

ROWS_SEARCHED = 100


def folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


class FileTable(Table):
    """A file's columns, whose names match in any letter case."""

    key = staticmethod(folded)


@dataclass(frozen=True)
class Header:
    """The row that names the columns, and how many of the wanted names it holds."""

    row: int
    hits: int
    width: int


def find_header(rows: Sequence[Sequence[str]], wanted: Sequence[str]) -> Header | None:
    """The first row with the most wanted names; a title that mentions one is too short to win."""
    filled = [len(row) - row.count("") for row in rows]
    if not any(filled):
        return None
    names, fullest = set(map(folded, wanted)), max(filled)
    best, best_rank = Header(0, 0, 0), (-1, False)
    for position, row in enumerate(rows):
        hits, full = len(names.intersection(map(folded, row))), 2 * filled[position] > fullest
        if filled[position] and (hits, full) > best_rank:
            best, best_rank = Header(position, hits, filled[position]), (hits, full)
        if best_rank == (len(names), True):
            break
    return best


def named_columns(header: Sequence[str], body: Sequence[Sequence[str]]) -> dict[int, str]:
    """Each column's name by position. One with no name counts only if it holds something."""
    names = {}
    for position, cell in enumerate(header):
        if cell.strip():
            names[position] = cell.strip()
        elif any(position < len(row) and row[position].strip() for row in body):
            names[position] = f"Unnamed: {position}"
    return names
