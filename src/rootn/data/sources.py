"""Each role's raw values, from a table or as given, checked to describe the same rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rootn.data import cells, matrix
from rootn.data.selection import Choice, Selection, as_names, excluded, is_name
from rootn.data.table import as_table, is_frame, shared_index
from rootn.errors import InputError, listing


class Sources:
    """Fetches the roles' values, and remembers their lengths and indexes."""

    def __init__(
        self,
        data: Any,
        numbers: Mapping[str, Any],
        labels: Mapping[str, Sequence[Any]],
        matrices: Mapping[str, Any],
        rest: str | None,
        exclude: Any,
    ) -> None:
        self._matrices, self._rest, self._exclude = matrices, rest, exclude
        self._lengths: dict[str, int] = {}
        self._given: dict[str, Any] = {}
        self._selection: Selection | None = None
        self.choices: dict[str, Choice] = {}
        self.notes: list[str] = []
        in_frame = rest is not None and is_frame(matrices.get(rest))
        if data is not None:
            chosen = Selection(data, numbers, labels, matrices, rest, None if in_frame else exclude)
            self._selection, self.choices = chosen, chosen.choices
            if chosen.in_use:
                self._lengths["data"] = len(chosen.frame)
                self._given = {"data": chosen.frame} if chosen.table.borrowed else {}
                self.notes += chosen.table.notes
        if exclude is not None and not in_frame and rest not in self.choices:
            raise InputError("exclude needs named columns: pass data=, or the controls as a frame.")

    def _named(self, value: Any, role: str) -> Selection:
        if self._selection is None:
            raise InputError(f"{role} is given by name, {value!r}, so pass the table as data=.")
        return self._selection

    def column(self, value: Any, role: str) -> tuple[str, Any]:
        """A column's name and values."""
        if is_name(value):
            column = self._named(value, role).column(value)
            return column.name, column
        if self._selection is not None and self._selection.has_all(value):
            raise InputError(f"{role} takes one column's name, not a list: {listing(value)}.")
        column = cells.as_column(value, role)
        key = role if role not in self._lengths else f"{role} (part {len(self._lengths)})"
        self._lengths[key], self._given[key] = len(column), column
        name = getattr(column, "name", None) or getattr(value, "name", None)
        return name if isinstance(name, str) and name else role, column

    def matrices(self) -> dict[str, matrix.Matrix]:
        """Every matrix role; call it after the columns."""
        roles = {**self._matrices, **self.choices}
        return {role: self._matrix(self._matrices.get(role), role) for role in roles}

    def _matrix(self, value: Any, role: str) -> matrix.Matrix:
        choice = self.choices.get(role)
        if choice is not None and choice.positions:
            selection = self._named(value, role)
            declared = choice.formula.categorical if choice.formula else ()
            made = matrix.from_frame(selection.frame, *selection.locate(choice.positions), declared)
            return replace(made, borrowed=selection.table.borrowed)
        if choice is not None or (isinstance(value, list | tuple) and not value):
            return matrix.Matrix(np.empty((self.rows()[0], 0)), ())
        value = _by_column(value, role, self.rows()[0])
        if is_frame(value) or isinstance(value, dict):
            table = as_table(value)
            if isinstance(value, dict):
                self._given |= {f"{name} (in {role})": one for name, one in value.items()}
            left_out = set(excluded(table, self._exclude if role == self._rest else None))
            positions = [at for at in range(len(table.names)) if at not in left_out]
            loaded = table.load(positions, numbers=set(positions))
            made = matrix.from_frame(*loaded, [table.names[at] for at in positions])
        else:
            names = as_names(value)
            if names and isinstance(names[0], str) and len(names) != self.rows()[0]:
                self._named(names[0], role)
            made = matrix.from_array(value, role)
        if len(made.values) != self.rows()[0] == made.values.shape[1]:
            raise InputError(f"{role} has a column for each row of the data; transpose it.")
        self._lengths[role], self._given[role] = len(made.values), value
        return made

    def rows(self) -> tuple[int, Any]:
        """The number of rows and their index, refusing roles that differ in either."""
        if not self._lengths:
            raise InputError("No data were given.")
        (first, count), *others = self._lengths.items()
        for name, length in others:
            if length != count:
                raise InputError(f"{first} has {count:,} rows, but {name} has {length:,}.")
        if not count:
            raise InputError("The data have no rows.")
        index = shared_index(self._given)
        if self._selection is not None and "data" in self._lengths:
            index = self._selection.frame.index
        return count, index


def _by_column(value: Any, role: str, rows: int) -> Any:
    """A list of whole columns as a dict of them; anything else, such as a list of rows, as is."""
    if not isinstance(value, list | tuple) or len(value) == rows:
        return value
    if not all(getattr(one, "shape", None) == (rows,) for one in value):
        return value
    names: Sequence[Any] = [getattr(one, "name", None) for one in value]
    if not all(names) or len(set(names)) < len(names):
        names = matrix.array_names(role, len(value))
    return dict(zip(names, value, strict=True))
