"""Rows of totals, which are not data."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping

import numpy as np

from rootn.arrays import Floats
from rootn.data.cells import Place
from rootn.data.labels import Coded
from rootn.data.matrix import Matrix
from rootn.errors import InputError

FEWEST_ROWS = 10  # with fewer, these patterns arise by chance
_TOTAL = re.compile(
    r"(?i)\s*((grand|sub)[ -]?)?(totals?|totale?|sum|summe|gesamt|average|mean)\s*:?\s*"
)


def says_total(cell: object) -> bool:
    return isinstance(cell, str) and bool(_TOTAL.fullmatch(cell))


def refusal(place: Place, position: int, sign: str) -> InputError:
    row = place.row(position)
    return InputError(
        f"{row[0].upper()}{row[1:]} looks like a row of totals, not data: {sign}. Remove that row "
        "or, if it is data, move it among the others."
    )


def refuse_totals(
    numbers: Mapping[str, Floats],
    matrices: Mapping[str, Matrix],
    labels: Mapping[str, list[Coded]],
    place: Place,
    rows: int,
) -> None:
    """Refuse a first or last row that is labelled as a total, or that sums the others."""
    if rows < FEWEST_ROWS:
        return
    coded = [one for each in labels.values() for one in each]
    coded += [one for matrix in matrices.values() for one in matrix.categoricals]
    totals = [(column, _total(column)) for column in numbers.values()]
    for row in (rows - 1, 0):
        for one in coded:
            code = one.codes[row]
            named = code >= 0 and says_total(one.levels[code])
            if named and np.count_nonzero(one.codes == code) == 1:
                raise refusal(place, row, f"{one.name} is {one.levels[code]!r} there")
        if place.index is not None and says_total(place.index[row]):
            raise refusal(place, row, "its label says so")
        if sum(_evidence_of_total(column, total, row) for column, total in totals) >= 2:
            raise refusal(place, row, "it holds the sums of the other rows")


def _total(column: Floats) -> float:
    total = float(column.sum())
    return float(np.nansum(column)) if math.isnan(total) else total


def _evidence_of_total(column: Floats, total: float, row: int) -> int:
    """0 if the cell is not the sum of the rest, 1 if it could be so by chance, else 2."""
    cell = float(column[row])
    rest = total - cell
    if not cell or not abs(cell - rest) <= 1e-4 * abs(cell):
        return 0
    others = np.abs(np.nan_to_num(np.delete(column, row)))
    if np.count_nonzero(others) < 4:
        return 0
    if abs(cell) > 3 * others.max():
        return 2
    # Few distinct values, such as +1 and -1, add up by chance; 1/2, 1/4, 1/8, ... by design.
    steps = np.diff(column)
    if abs(cell) in others or (steps > 0).all() or (steps < 0).all():
        return 0
    many_digits = not math.isclose(cell, float(f"{cell:.5g}"), rel_tol=1e-9)
    return 2 if many_digits and math.isclose(cell, rest, rel_tol=1e-9) else 1
