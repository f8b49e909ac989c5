"""Identifiers and row numbers that were swept in as controls."""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np

from rootn.arrays import Floats
from rootn.data.controls import Controls
from rootn.data.matrix import Matrix
from rootn.errors import InputError, listing

FEWEST_ROWS = 10  # with fewer, any column may look like one
UNIQUE_SHARE = 0.9
_IDENTIFIER = re.compile(
    r"(?i:(.*[\W_])?id|id[\W_].*|index|row[\W_]?(names?|num|number)?|obs|unnamed: \d+)|.*[a-z]I[dD]"
)


def screened(controls: Controls, counters: list[str], swept: bool, notes: list[str]) -> Controls:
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
