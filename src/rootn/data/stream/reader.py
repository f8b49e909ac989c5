"""Roles, chosen once, and the pure function from a block of the table to its checked rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from rootn.arrays import Floats
from rootn.data.columns import convert
from rootn.data.columns.column import from_arrow
from rootn.data.controls import Controls
from rootn.data.labels import Labels
from rootn.data.missing import Gaps
from rootn.data.place import LARGEST, Place, missing_cells
from rootn.data.roles import Rows
from rootn.data.selection import Selection, label_columns
from rootn.data.stream.lookup import Lookup, distinct_cells
from rootn.data.tables.arrow import holds_numbers
from rootn.data.tables.blocks import BlockTable, Origin, Scan
from rootn.errors import InputError, cannot_stream
from rootn.kernels.blocks import BLOCK_CELLS

MOST_CELLS, MOST_LEVELS, MOST_UNITS = 100_000, 100, 10_000_000
UNITS = ("cluster", "strata")
MATRICES = ("keep", "controls")
_RULES: dict[str, tuple[Callable[[Floats], Any], str]] = {
    "where": (lambda x: (x != 0) & (x != 1) & (x == x), "where must be 0 or 1"),
    "weights": (lambda x: x < 0, "weights cannot be negative"),
    "probs": (lambda x: (x <= 0) | (x > 1), "probabilities must lie in (0, 1]"),
}


class Field(NamedTuple):
    role: str
    name: str
    lookup: Lookup | None

    @property
    def levels(self) -> Any:
        return self.lookup and self.lookup.levels


@dataclass(frozen=True, eq=False, repr=False)
class Reader:
    """A block is read into `cells`: a row of numbers or of codes for each field.

    With `whole_design`, rows outside the domain stay, with NaN as their outcome.
    """

    fields: list[Field]
    whole_design: bool

    def at(self, role: str) -> int | None:
        return next((at for at, field in enumerate(self.fields) if field.role == role), None)

    def cells(self, block: pa.Table, origin: Origin) -> tuple[Floats, dict[str, Any]]:
        """The rows that are used, and a count of those that are not."""
        cells = np.empty((len(self.fields), len(block)))
        for row, (role, name, lookup) in zip(cells, self.fields, strict=True):
            row[:] = lookup(block[name]) if lookup else _numbers(block[name], name)
            if role in _RULES and (bad := _RULES[role][0](row)).any():
                first = int(bad.argmax())
                raise Place(name, origin).refusal(first, row.item(first), f"but {_RULES[role][1]}.")
        where, weights = self.at("where"), self.at("weights")
        domain = np.ones(len(block), bool) if where is None else cells[where] == 1
        wanted = np.ones(len(block), bool) if self.whole_design else domain
        kept, counts = wanted.copy(), Counter[str]()
        with np.errstate(all="ignore"):
            suspects = [at for at, row in enumerate(cells) if not row @ row < LARGEST**2]
        for at in suspects:
            role, name, _ = self.fields[at]
            absent = missing_cells(cells[at], Place(name, origin))
            if absent is not None and not (self.whole_design and role in ("y", "where")):
                counts[name] = int(np.count_nonzero(absent & wanted))
                kept &= ~absent
        rows, complete = np.count_nonzero(wanted), np.count_nonzero(kept)
        if weights is not None:
            kept &= cells[weights] != 0
        used = np.count_nonzero(kept)
        tally = {"rows": rows, "missing": rows - complete, "weightless": complete - used}
        if self.whole_design:
            tally["domain"] = np.count_nonzero(domain & kept)
            cells[0, ~domain] = np.nan
        return cells if used == len(block) else cells.compress(kept, 1), tally | {"columns": counts}

    def rows(self, cells: Floats) -> Rows:
        """Every block's labels have all the table's levels, though it may lack some."""
        numbers, labels, matrices, names = {}, {}, {}, {}

        def coded(at: int) -> Labels:
            _, name, _ = field = self.fields[at]
            return Labels(cells[at].astype(np.intp), len(field.levels), name, field.levels)

        for role in dict.fromkeys(field.role for field in self.fields):
            own = [at for at, field in enumerate(self.fields) if field.role == role]
            plain = [at for at in own if self.fields[at].levels is None]
            if role in MATRICES:
                values, columns = (
                    cells[own[0] :][: len(plain)].T,
                    [self.fields[at].name for at in plain],
                )
                matrices[role] = Controls(values, columns, tuple(map(coded, own[len(plain) :])))
                continue
            names[role] = self.fields[own[0]].name
            if plain:
                numbers[role] = cells[own[0]]
            else:
                labels[role] = coded(own[0])
        parts: dict[str, Any] = {role: (one,) for role, one in labels.items()}
        return Rows(cells.shape[1], numbers, labels, parts, matrices, names, None, ())


@dataclass(frozen=True, eq=False, repr=False)
class Stream:
    """`swept` names the controls that nobody named outright."""

    table: BlockTable
    reader: Reader
    notes: list[str]
    swept: Collection[str]

    @classmethod
    def of(
        cls,
        table: BlockTable,
        singles: Mapping[str, Any],
        matrices: Mapping[str, Any] | None = None,
        exclude: Any = None,
        arms: bool = False,
    ) -> Stream:
        """The outcome comes first among the `singles`. With no `matrices`, this is a survey."""
        named = {role: _one_name(role, one) for role, one in singles.items() if one is not None}
        responses = [named[role] for role in ("y", "d", "where") if role in named]
        chooser = Selection(table, list(named.values()), responses)
        chosen, swept = [(role, table.position(name)) for role, name in named.items()], set[str]()
        for role, value in (matrices or {}).items():
            chooser.exclude(exclude if role == "controls" else None)
            if value is not None or role == "controls":
                if (choice := chooser.choose(role, value)) is None or choice.formula:
                    raise cannot_stream(f"{role} as a formula or an array")
                chosen += [(role, at) for at in choice.positions]
                swept.update(table.names[at] for at in choice.swept)
        conversions: dict[str, convert.Conversion] = {
            **dict.fromkeys(UNITS, convert.to_labels),
            **dict.fromkeys(MATRICES, convert.to_control),
            "d": convert.to_arms if arms else convert.to_treatment,
            **({"y": convert.to_numbers_or_words} if matrices is None else {}),
        }
        labelled = (*UNITS, "d") if arms else UNITS
        coded = [(role, at) for role, at in chosen if role in labelled or _is_written(table, at)]
        limits = {table.names[at]: MOST_CELLS for _, at in coded}
        limits |= {table.names[at]: MOST_UNITS for role, at in coded if role in UNITS}
        counted, notes, fields = distinct_cells(table, limits), chooser.notes, []
        for role, at in chosen:
            name, conversion, lookup = (
                table.names[at],
                conversions.get(role, convert.to_numbers),
                None,
            )
            if (role, at) in coded:
                lookup = Lookup.of(table, at, counted[name], conversion, notes)
            else:  # for its notes
                conversion(from_arrow(pa.array([], table.types[at]), name), notes)
            fields.append(field := Field(role, name, lookup))
            if role not in UNITS and field.levels is not None and len(field.levels) > MOST_LEVELS:
                raise cannot_stream(
                    f"{name!r}, a categorical with over {MOST_LEVELS} levels; exclude it"
                )
        roles = [role for role, _ in chosen]
        fields.sort(key=lambda field: (roles.index(field.role), field.levels is not None))
        return cls(table, Reader(fields, matrices is None), notes, swept)

    @property
    def width(self) -> int:
        """The columns once categorical controls are expanded."""
        expanded = (
            one for one in self.reader.fields if one.role in MATRICES and one.levels is not None
        )
        return len(self.reader.fields) + sum(len(one.levels) - 1 for one in expanded)

    def without(self, names: Collection[str]) -> Stream:
        fields = [
            one for one in self.reader.fields if one.role != "controls" or one.name not in names
        ]
        return replace(self, reader=replace(self.reader, fields=fields))

    def sum(self, function: Callable[[Rows], Any], description: str, width: int = 0) -> Any:
        """The sum of a pure function of each block's rows, which makes `width` columns of them."""
        return self.tallied(partial(_of_rows, self.reader, function), description, width)[0]

    def tallied(
        self, function: Callable[[Floats, Origin], Any], description: str, width: int = 0
    ) -> tuple[Any, Gaps, dict[str, Any]]:
        """The same for a function of the cells, with what was left out, and the counts."""
        fields = self.reader.fields
        names = list(dict.fromkeys(field.name for field in fields))
        # A block's sums by cluster must be small beside it.
        cells = BLOCK_CELLS * (1 if self.reader.at("cluster") is None else 4)
        rows = max(cells // max(width or self.width, 8), 8 * width)
        scan = Scan(names, {field.name for field in fields if field.lookup}, rows)
        found = self.table.sum(partial(_of_cells, self.reader, function), scan, description)
        if not found.get("domain", found["rows"]) and (where := self.reader.at("where")):
            raise InputError(f"The domain is empty: {fields[where].name} selects no rows.")
        gaps = Gaps(int(found["rows"]))
        counts = {name: count for name, count in found["columns"].items() if count}
        gaps.leave_out(int(found["missing"]), counts, counts.get(fields[0].name, 0))
        gaps.leave_out_weightless(int(found["weightless"]))
        return found["sum"], gaps, found


def _of_cells(
    reader: Reader, function: Callable[[Floats, Origin], Any], block: pa.Table, origin: Origin
) -> dict[str, Any]:
    cells, tally = reader.cells(block, origin)
    return tally | {"sum": function(cells, origin) if cells.size else None}


def _of_rows(reader: Reader, function: Callable[[Rows], Any], cells: Floats, _: Origin) -> Any:
    return function(reader.rows(cells))


def _numbers(column: pa.ChunkedArray, name: str) -> Floats:
    if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
        return column.to_numpy()
    return convert.to_numbers(from_arrow(column, name), [])


def _one_name(role: str, value: Any) -> str:
    columns = label_columns(value, named=True)
    if len(columns) != 1 or not isinstance(columns[0], str):
        raise cannot_stream(f"{role} as anything but one column's name")
    return columns[0]


def _is_written(table: BlockTable, at: int) -> bool:
    """Whether its type alone does not say what numbers the column holds."""
    kind = table.types[at]
    typed = holds_numbers(kind) or pa.types.is_temporal(kind) or pa.types.is_decimal(kind)
    return at in table.pandas_types or not typed
