"""Rows and columns that are probably not data: totals and identifiers."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from rootn.arrays import Floats
from rootn.data.cells import Place
from rootn.data.controls import Controls
from rootn.data.labels import Coded
from rootn.data.matrix import Matrix
from rootn.errors import InputError, listing

FEWEST_ROWS = 10  # with fewer, these patterns arise by chance
UNIQUE_SHARE = 0.9
_TOTAL = re.compile(
    r"(?i)\s*((grand|sub)[ -]?)?(totals?|totale?|sum|summe|gesamt|average|mean)\s*:?\s*"
)
_IDENTIFIER = re.compile(
    r"(?i:(.*[\W_])?id|id[\W_].*|index|row[\W_]?(names?|num|number)?|obs|unnamed: \d+)|.*[a-z]I[dD]"
)


def says_total(cell: object) -> bool:
    return isinstance(cell, str) and bool(_TOTAL.fullmatch(cell))


def totals_refusal(place: Place, position: int, sign: str) -> InputError:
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
                raise totals_refusal(place, row, f"{one.name} is {one.levels[code]!r} there")
        if place.index is not None and says_total(place.index[row]):
            raise totals_refusal(place, row, "its label says so")
        if sum(_evidence_of_total(column, total, row) for column, total in totals) >= 2:
            raise totals_refusal(place, row, "it holds the sums of the other rows")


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


def identifiers(controls: Controls, counters: list[str], swept: bool, notes: list[str]) -> Controls:
    """Point out identifiers, and drop those that would give each row a control of its own."""
    rows = len(controls.values)
    if rows < FEWEST_ROWS:
        return controls
    sparse = [one.name for one in controls.categoricals if 0.6 < one.count / rows <= UNIQUE_SHARE]
    if swept and (found := counters + sparse):
        notes.append(
            f"{listing(found)} may be an identifier or a row number, yet is used as a control. "
            "If so, exclude it."
        )
    unique = [one.name for one in controls.categoricals if one.count / rows > UNIQUE_SHARE]
    if not unique:
        return controls
    if not swept:
        raise InputError(
            f"{listing(unique)} has a different label in nearly every row, "
            "so it cannot be a control."
        )
    notes.append(
        f"{listing(unique)} is left out: it is an identifier, different in nearly every row."
    )
    kept = tuple(one for one in controls.categoricals if one.name not in unique)
    return replace(controls, categoricals=kept)


def numbered(matrix: Matrix) -> list[str]:
    """Whole-number columns that are named like identifiers or that count the rows."""
    values, names = matrix.values, matrix.names
    whole = np.flatnonzero((values[0] == np.rint(values[0])) & (values[-1] == np.rint(values[-1])))
    if not len(whole):
        return []
    head = np.sort(values[:64, whole], axis=0)
    counting = whole[(np.diff(head, axis=0) >= 1).all(axis=0)]
    found = {column for column in counting.tolist() if _counts_rows(values[:, column])}
    found.update(at for at in whole.tolist() if _IDENTIFIER.fullmatch(names[at]))
    return [names[column] for column in sorted(found)]


def _counts_rows(column: Floats) -> bool:
    """Distinct whole numbers that rise down the rows, or fill most of their range."""
    if (np.diff(column) >= 1).all():
        return bool((column == np.rint(column)).all())
    return bool(np.ptp(column) < 2 * len(column) and (np.diff(np.sort(column)) >= 1).all())
