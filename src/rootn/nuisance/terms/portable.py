"""Terms that were found on a sample, in a form that is small to send and works on other rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rootn.arrays import Ints
from rootn.data.controls import Controls
from rootn.linear.terms import Term, TermColumns
from rootn.nuisance.terms.found import FoundTerms
from rootn.nuisance.terms.indexes import LinearFits
from rootn.nuisance.terms.variables import take_columns


@dataclass(frozen=True, eq=False, repr=False)
class PortableTerms:
    columns: TermColumns  # with no rows
    used: Ints  # the variables that are their inputs
    linear: LinearFits | None

    @classmethod
    def of(cls, found: FoundTerms, terms: Sequence[Term]) -> PortableTerms:
        used = sorted({factor.variable for term in terms for factor in term})
        columns = found.variables.columns(terms, found.variables.parts)[np.arange(0)]
        indexed = any(j in found.variables.indexes for j in used)
        return cls(columns, np.array(used, np.intp), found.linear if indexed else None)

    def first(self, count: int) -> PortableTerms:
        own = self.columns
        tables = own.variables[:count], own.shapes[:count], own.knots[:count]
        return replace(self, columns=TermColumns(own.inputs, own.ranges, *tables))

    def on(self, *controls: Controls | None) -> TermColumns:
        """Give the free controls and the kept ones, with the columns that the search saw."""
        parts = [part for part in controls if part and part.width]
        if self.linear:
            parts.append(self.linear.indexes(parts, [""] * len(self.linear.slopes)))
        return replace(self.columns, inputs=take_columns(parts, self.used))
