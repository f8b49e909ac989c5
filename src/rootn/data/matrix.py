"""Many columns at once: from an array or a frame to `Controls`, with as few copies as can be."""

from __future__ import annotations

from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np

from rootn.arrays import Bools, Floats
from rootn.data import cells
from rootn.data.cells import Place, Text
from rootn.data.controls import Controls, numbered, require_matrix
from rootn.data.labels import Coded, encode, from_text
from rootn.data.table import as_table
from rootn.data.views import without_copies
from rootn.errors import InputError

if TYPE_CHECKING:
    from collections.abc import Collection, Sequence

    import pandas as pd

CELLS_AT_ONCE = 2**22
_IF_CATEGORIES = " If it holds categories, give it as C({}) in a formula, or as a categorical."


@dataclass(frozen=True)
class Matrix:
    """Controls before rows are left out: `values` may hold NaN."""

    values: Floats
    names: Sequence[str]
    categoricals: list[Coded] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    borrowed: bool = True  # `values` may be the user's memory

    def missing(self, index: Any) -> tuple[Bools | None, dict[str, int]]:
        """The rows with a missing cell, and each column's count of them. Refuses infinities."""
        gone, counts = np.zeros(len(self.values), bool), {}
        if not cells.surely_finite(self.values):
            with np.errstate(all="ignore"):
                squares = np.einsum("ij,ij->j", self.values, self.values)
            for column in np.flatnonzero(~(squares < cells.LARGEST**2)).tolist():
                name = self.names[column]
                absent = cells.missing_cells(self.values[:, column], Place(name, index))
                gone |= absent
                counts[name] = int(np.count_nonzero(absent))
        for coded in self.categoricals:
            if (unlabelled := coded.missing()) is not None:
                gone |= unlabelled
                counts[coded.name] = int(np.count_nonzero(unlabelled))
        return (gone if counts else None), counts

    def finish(self, kept: Bools | None, in_place: bool = False) -> Controls:
        """The kept rows. `in_place` gives up `values`, and all that shares memory with them."""
        values = self.values
        if kept is not None and not values.flags.f_contiguous:
            values = values[kept]
        elif kept is not None and in_place and not self.borrowed:
            values = _closed_up(values, kept)
        elif kept is not None:
            values = values.T.compress(kept, axis=1).T
        return Controls(values, self.names, tuple(one.finish(kept) for one in self.categoricals))


def _closed_up(values: Floats, kept: Bools) -> Floats:
    """The kept rows of a column-major matrix, moved to the front of its own memory."""
    columns = values.T
    columns.flags.writeable = True  # pandas hands out read-only views
    shape = len(columns), int(np.count_nonzero(kept))
    closed = columns.reshape(-1)[: shape[0] * shape[1]].reshape(shape)
    step = max(1, CELLS_AT_ONCE // len(kept))
    for start in range(0, len(columns), step):
        closed[start : start + step] = columns[start : start + step].compress(kept, axis=1)
    return closed.T


def from_array(value: Any, role: str) -> Matrix:
    """Controls given as an array, a sparse matrix or a Series."""
    if hasattr(value, "categories"):
        value = import_module("pandas").Series(value)
    if hasattr(value, "to_frame"):
        table = as_table(value.to_frame())
        return from_frame(*table.load([0]), [str(value.name or role)])
    if hasattr(value, "toarray"):
        require_matrix(*value.shape)
        value = value.astype(float).toarray()
    array = cells.as_array(value, role)
    if array.ndim not in (1, 2):
        raise InputError(f"{role} must have rows and columns, not the shape {array.shape}.")
    array = array[:, None] if array.ndim == 1 else array
    require_matrix(*array.shape)
    names = array_names(role, array.shape[1])
    if not cells.is_numeric(array.dtype):
        frame = import_module("pandas").DataFrame(array).infer_objects()
        return from_frame(frame, list(range(len(names))), names)
    return Matrix(np.asarray(array, float), names)


def array_names(role: str, count: int) -> Sequence[str]:
    return numbered("x" if role in ("controls", "x") else role, count)


def from_frame(
    frame: pd.DataFrame, positions: list[int], names: Sequence[str], declared: Collection[str] = ()
) -> Matrix:
    """The frame's columns at `positions`; those `declared` are categories whatever they hold."""
    if not len(frame):
        raise InputError("The data have no rows.")
    dtypes = frame.dtypes.tolist()
    numeric = {dtype: cells.is_numeric(dtype) for dtype in set(dtypes)}
    sources: list[int | Floats] = []
    numeric_names, categoricals = [], []
    notes: list[str] = []
    for position, name in zip(positions, names, strict=True):
        source: Any = position
        if name in declared:
            source = encode(frame.iloc[:, position], Place(name, frame.index))
        elif not numeric[dtypes[position]]:
            source = _text_column(frame.iloc[:, position], Place(name, frame.index), notes)
        if isinstance(source, Coded):
            categoricals.append(source)
        else:
            sources.append(source)
            numeric_names.append(name)
    return Matrix(_side_by_side(frame, sources), numeric_names, categoricals, notes)


def _text_column(column: pd.Series, place: Place, notes: list[str]) -> Floats | Coded:
    """Numbers that were stored as text, or else categories."""
    if column.dtype.name == "category" or column.dtype.kind == "M":
        return encode(column, place)
    if column.dtype.kind in "cm":
        return cells.to_numbers(column, place)
    text = Text.of(column)
    if not text.mostly_numbers():
        return from_text(text, place.name)
    numbers = text.numbers(place, _IF_CATEGORIES.format(place.name))
    written = isinstance(column.iloc[int(np.argmax(text.codes >= 0))], str)
    if written and not text.had_markers and text.levels.str.isdecimal().all():
        notes.append(f"{place.name} holds whole numbers stored as text, taken as categories.")
        return from_text(text, place.name)
    return numbers


def _side_by_side(frame: pd.DataFrame, sources: list[int | Floats]) -> Floats:
    """One float64 matrix of the frame's columns and of ready ones: a view, where pandas has one."""
    rows, width = len(frame), len(sources)
    slots = [slot for slot, source in enumerate(sources) if type(source) is int]
    positions: list[Any] = [sources[slot] for slot in slots]
    require_matrix(rows, width)
    if len(slots) == width > 0 and positions == list(range(positions[0], positions[0] + width)):
        with without_copies():
            return _numbers(frame.iloc[:, positions[0] : positions[0] + width])
    if len(slots) == width and rows * width <= CELLS_AT_ONCE:
        return _numbers(frame.iloc[:, positions])
    matrix = np.empty((rows, width), order="F")
    step = max(1, CELLS_AT_ONCE // max(rows, 1))
    for start in range(0, len(slots), step):
        part = slice(start, start + step)
        matrix[:, slots[part]] = _numbers(frame.iloc[:, positions[part]])
    for slot in set(range(width)).difference(slots):
        matrix[:, slot] = sources[slot]
    return matrix


def _numbers(frame: pd.DataFrame) -> Floats:
    if all(isinstance(dtype, np.dtype) for dtype in set(frame.dtypes.tolist())):
        return frame.to_numpy(float)
    return frame.to_numpy(float, na_value=np.nan)
