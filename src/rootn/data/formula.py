"""Controls from a formula: formulaic parses it and evaluates functions; products are made here.

Multiplying here keeps categories unexpanded, and is quick for thousands of terms.
"""

from __future__ import annotations

import keyword
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import formulaic
import numpy as np
import pandas as pd
from formulaic.parser.types import Factor, Term

from rootn.arrays import Bools
from rootn.data.cells import LARGEST, Place, surely_finite
from rootn.data.controls import Controls, require_matrix
from rootn.data.labels import Labels, encode, joint
from rootn.data.table import Table
from rootn.errors import InputError

_DECLARED = re.compile(r"C\(\s*(?:`([^`]+)`|([\w.]+))\s*\)")
_NAME = re.compile(r"""`([^`]+)`|'[^']*'|"[^"]*"|(?<![\w.])([^\W\d]\w*)\b(?!\s*(?:\(|=[^=]))""")


@dataclass(frozen=True)
class Formula:
    """The terms of a formula, each a product of factors."""

    text: str
    terms: list[tuple[Factor, ...]]

    @classmethod
    def parse(cls, text: str, rest: Sequence[str]) -> Formula:
        """`.` stands for the columns in `rest`."""
        body = text.strip().removeprefix("~")
        try:
            context = {"__formulaic_variables_available__": rest}
            parsed: Any = formulaic.Formula(body, _context=context, _ordering="none")
        except (formulaic.errors.FormulaicError, SyntaxError, AttributeError) as error:
            raise _unusable(text, error) from error
        if not isinstance(parsed, formulaic.SimpleFormula):
            raise InputError(
                f"Give only the controls in the formula, as in '~ a * b', not {text!r}."
            )
        terms = [
            tuple(one for one in term.factors if one.eval_method != Factor.EvalMethod.LITERAL)
            for term in parsed
        ]
        return cls(text, [term for term in terms if term])

    @property
    def factors(self) -> list[Factor]:
        return list(dict.fromkeys(factor for term in self.terms for factor in term))

    def positions(self, table: Table, with_roles: Collection[int]) -> list[int]:
        """The columns that the formula reads, none of which may be the outcome or a treatment."""
        names = [name for factor in self.factors for name in _variables(factor)]
        positions = list(dict.fromkeys(map(table.position, names)))
        for name in names:
            if name not in table.names:
                known = table.names[table.position(name)]
                raise InputError(f"In a formula, spell {name!r} as its header does: {known!r}.")
        for position in set(positions).intersection(with_roles):
            raise InputError(
                f"Column {table.names[position]!r} already has another role or is excluded, "
                "so it cannot also be in the formula."
            )
        return positions

    @property
    def categorical(self) -> set[str]:
        """The columns that appear only as `C(name)`."""
        declared = {name for one in self.factors if (name := _declared(one))}
        return declared.difference(*(_variables(one) for one in self.factors if not _declared(one)))

    def expand(self, columns: Controls, kept: Bools | None, index: Any) -> Controls:
        """The terms' values, from the checked columns."""
        rows = len(columns.values)
        index = index if kept is None or index is None else index[kept]
        known: dict[str, Labels | Controls] = {one.name: one for one in columns.categoricals}
        for at, name in enumerate(columns.names):
            known[name] = Controls(columns.values[:, at : at + 1], [name])
        values = {one: self._evaluate(one, known, index) for one in self.factors}
        products: list[list[Any]] = [[values[factor] for factor in term] for term in self.terms]
        grouped = [joint(term) for term in products if _all_labels(term)]
        products = [_numeric_parts(term, rows) for term in products if not _all_labels(term)]
        widths = [int(np.prod([part.width for part in term], dtype=float)) for term in products]
        require_matrix(rows, sum(widths))
        matrix, names = np.empty((rows, sum(widths)), order="F"), list[str]()
        with np.errstate(all="ignore"):
            for term, width in zip(products, widths, strict=True):
                product = reduce(_product, term)
                matrix[:, len(names) : len(names) + width] = product.dense()
                names += product.dense_names
        if not surely_finite(matrix):
            for row, column in np.argwhere(~(np.abs(matrix) < LARGEST))[:1]:
                why = "so the formula cannot be evaluated there."
                raise Place(names[column], index).refusal(row, float(matrix[row, column]), why)
        return Controls(matrix, names, tuple(grouped))

    def _evaluate(self, factor: Factor, known: dict[str, Any], index: Any) -> Labels | Controls:
        if factor.eval_method == Factor.EvalMethod.LOOKUP:
            return known[factor.expr]
        if name := _declared(factor):
            if isinstance(known[name], Labels):
                return known[name]
            return encode(known[name].values[:, 0], Place(name, index)).finish(None)
        frame = pd.DataFrame({name: _column(known[name]) for name in _variables(factor)})
        try:
            with np.errstate(all="ignore"):
                made = formulaic.SimpleFormula([Term([factor])]).get_model_matrix(
                    frame, context={}, ensure_full_rank=False, na_action="ignore"
                )
            values = made.to_numpy(float)
        except (formulaic.errors.FormulaicError, TypeError, ValueError) as error:
            raise _unusable(self.text, error) from error
        if not len(frame):
            raise InputError(f"The term {factor.expr} uses no column.")
        return Controls(values, list(made.columns))


def _unusable(text: str, error: Exception) -> InputError:
    return InputError(f"Cannot use the formula {text!r}: {str(error).splitlines()[0]}")


def _declared(factor: Factor) -> str | None:
    match = _DECLARED.fullmatch(factor.expr)
    return match and (match[1] or match[2])


def _variables(factor: Factor) -> list[str]:
    """The names in a factor, less functions, keywords, attributes and quoted text."""
    if factor.eval_method == Factor.EvalMethod.LOOKUP:
        return [factor.expr]
    if name := _declared(factor):
        return [name]
    names = (quoted or plain for quoted, plain in _NAME.findall(factor.expr))
    return [name for name in names if name and name != "np" and not keyword.iskeyword(name)]


def _column(one: Labels | Controls) -> Any:
    if isinstance(one, Labels):
        return pd.Categorical.from_codes(one.codes, pd.Index(one.levels))
    return one.values[:, 0]


def _all_labels(parts: Sequence[Labels | Controls]) -> bool:
    return all(isinstance(part, Labels) for part in parts)


def _numeric_parts(parts: Sequence[Labels | Controls], rows: int) -> list[Controls]:
    none = np.empty((rows, 0))
    return [Controls(none, (), (one,)) if isinstance(one, Labels) else one for one in parts]


def _product(left: Controls, right: Controls) -> Controls:
    values = left.dense()[:, :, None] * right.dense()[:, None, :]
    names = [f"{one}:{other}" for one in left.dense_names for other in right.dense_names]
    return Controls(values.reshape(len(values), -1), names)
