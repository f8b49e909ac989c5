"""Numbers as each country writes them: the decimal mark, and marks between thousands."""

import re
from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from rootn.errors import InputError

_SPACES = "'’ \u00a0\u202f"
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 may be a thousand or one


def _pattern(mark: str) -> tuple[str, str]:
    """The marks between thousands that go with a decimal mark, and a number written with them."""
    between = f"[{'.' if mark == ',' else ','}{_SPACES}]"
    whole = f"(?:[1-9][0-9]{{0,2}}(?:{between}[0-9]{{3}})+|[0-9]*)"
    return between, f"^[-+]?{whole}(?:[{mark}][0-9]+)?(?:[eE][-+]?[0-9]+)?$"


def decimal_mark(cells: Iterable[str], doubt_points: bool = False) -> str | None:
    """The mark that most of the telling cells use; None if no cell tells.

    With `doubt_points`, a file in which only cells such as 1.234 have a mark is refused.
    """
    patterns = {mark: re.compile(_pattern(mark)[1]) for mark in ".,"}
    votes, doubtful = dict.fromkeys(patterns, 0), None
    for cell in (cell.strip() for cell in cells if "." in cell or "," in cell):
        if _EITHER.fullmatch(cell):
            doubtful = cell
            continue
        for mark, pattern in patterns.items():
            votes[mark] += bool(pattern.match(cell))
    if any(votes.values()):
        return max(votes, key=votes.__getitem__)
    if doubtful and doubt_points:
        raise InputError(
            f"In this file {doubtful} could have a decimal mark or a thousands mark. "
            "Give the decimal mark: --decimal . or --decimal ,"
        )
    return None


def plainly_written(cells: pa.Array, mark: str) -> pa.Array:
    """Cells that are numbers under this decimal mark, rewritten as 1234.5; others unchanged."""
    between, number = _pattern(mark)
    plain = pc.replace_substring(pc.replace_substring_regex(cells, between, ""), mark, ".")
    return pc.if_else(pc.match_substring_regex(cells, number), plain, cells)
