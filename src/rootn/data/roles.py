"""From whatever the user passes to checked arrays, a role each, with missing rows left out."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any

import numpy as np

from rootn.arrays import Bools, Floats
from rootn.data import cells, identifiers, matrix, totals
from rootn.data.cells import Place
from rootn.data.controls import Controls
from rootn.data.labels import Coded, Labels, encode, joint
from rootn.data.missing import Gaps
from rootn.data.selection import Choice, label_columns
from rootn.data.sources import Sources

_NONE: Mapping[str, Any] = MappingProxyType({})


@dataclass(frozen=True, eq=False, repr=False)
class Rows:
    """The rows that are used. A role that was not given is absent from each mapping.

    Arrays may be the user's own, read-only or strided: never write to them.
    """

    count: int
    numbers: dict[str, Floats]
    labels: dict[str, Labels]
    parts: dict[str, tuple[Labels, ...]]
    matrices: dict[str, Controls]
    names: dict[str, str]  # for numbers and labels: the column's name, or else the role
    kept: Bools | None  # which of the original rows these are; None for all
    index: Any  # the original rows' index, if they came with one
    facts: dict[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def require(self, role: str, valid: Bools, rule: str) -> None:
        """Refuse the first row of a number role that is not `valid`: "..., but {rule}."."""
        if not valid.all():
            first = int(valid.argmin())
            original = first if self.kept is None else int(np.flatnonzero(self.kept)[first])
            place = Place(self.names[role], self.index)
            raise place.refusal(original, float(self.numbers[role][first]), f"but {rule}.")


def gather(
    data: Any,
    *,
    numbers: Mapping[str, Any],
    labels: Mapping[str, Any] = _NONE,
    matrices: Mapping[str, Any] = _NONE,
    rest: str | None = None,
    exclude: Any = None,
    separate: Collection[str] = (),
    optional_missing: Collection[str] = (),
    weights: str | None = None,
) -> Rows:
    """Check and align every role. A role's value of None skips it.

    Args:
        data: None, a frame, a dict of columns, a path or a `DataFile`. Only needed columns load.
        numbers: A column name or an array for each role.
        labels: The same, or a list of them, which is coded jointly.
        matrices: For each role an array, a frame, column names, patterns or a formula.
        rest: The matrix role that, when None, takes every column without a role.
        exclude: Names or patterns that `rest` leaves out.
        separate: Label roles whose columns stay apart, in `Rows.parts`, such as stages.
        optional_missing: Roles whose missing rows stay: as NaN, or as a last level of None.
        weights: The number role that may not be negative, and whose zeros are left out.
    """
    numbers, matrices = _given(numbers), _given(matrices)
    label_parts = {
        role: each
        for role, value in _given(labels).items()
        if (each := label_columns(value, data is not None))
    }
    source = Sources(data, numbers, label_parts, matrices, rest, exclude)
    columns = {role: source.column(value, role) for role, value in numbers.items()}
    tags = {
        role: [source.column(one, role) for one in parts] for role, parts in label_parts.items()
    }
    raw = source.matrices()
    count, index = source.rows()

    places = {role: Place(name, index) for role, (name, _) in columns.items()}
    values = {role: cells.to_numbers(one, places[role]) for role, (_, one) in columns.items()}
    coded = {
        role: [encode(one, Place(name, index)) for name, one in parts]
        for role, parts in tags.items()
    }
    for role in coded.keys() & set(optional_missing):
        coded[role] = [one.with_unlabelled() for one in coded[role]]
    gaps = _gaps(Gaps(count), values, places, coded, raw, optional_missing)
    totals.refuse_totals(values, raw, coded, Place("", index), count)
    if weights in values:
        gaps.add_weights(values[weights], places[weights])
    kept = gaps.kept()

    notes = [*source.notes, *gaps.notes]
    values = {role: one if kept is None else one[kept] for role, one in values.items()}
    parts = {role: tuple(one.finish(kept) for one in each) for role, each in coded.items()}
    controls = _controls(raw, source.choices, rest, kept, index, notes)
    names = {role: place.name for role, place in places.items()}
    return Rows(
        count - gaps.count,
        values,
        {role: joint(each) for role, each in parts.items() if role not in separate},
        parts,
        controls,
        names | {role: ", ".join(one.name for one in each) for role, each in parts.items()},
        kept,
        index,
        {"rows_left_out": gaps.count} if gaps.count else {},
        tuple(notes),
    )


def _controls(
    raw: Mapping[str, matrix.Matrix],
    choices: Mapping[str, Choice],
    rest: str | None,
    kept: Bools | None,
    index: Any,
    notes: list[str],
) -> dict[str, Controls]:
    """Each matrix role's kept rows. The largest comes last, as it may overwrite what was loaded."""
    controls = {}
    order = sorted(raw, key=lambda role: raw[role].values.size)
    for role in order:
        one, choice = raw[role], choices.get(role, Choice([], swept=True))
        numbered = identifiers.numbered(one) if choice.swept else []
        controls[role] = one.finish(kept, in_place=role == order[-1])
        if choice.formula is not None:
            controls[role] = choice.formula.expand(controls[role], kept, index)
        elif role == rest or choice.swept:
            controls[role] = identifiers.screened(controls[role], numbered, choice.swept, notes)
        notes += one.notes
    return controls


def _given(roles: Mapping[str, Any]) -> dict[str, Any]:
    return {role: value for role, value in roles.items() if value is not None}


def _gaps(
    gaps: Gaps,
    values: Mapping[str, Floats],
    places: Mapping[str, Place],
    coded: Mapping[str, list[Coded]],
    raw: Mapping[str, matrix.Matrix],
    optional: Collection[str],
) -> Gaps:
    index = next((place.index for place in places.values()), None)
    for role, column in values.items():
        if not cells.surely_finite(column):
            absent = cells.missing_cells(column, places[role])
            if role not in optional:
                gaps.add_column(places[role].name, absent)
    for parts in coded.values():
        for part in parts:
            gaps.add_column(part.name, part.missing())
    for one in raw.values():
        gaps.add(*one.missing(index))
    return gaps
