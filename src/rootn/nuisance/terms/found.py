"""The terms that a search found: as columns of a design, and in the user's words."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any

from rootn.arrays import Floats
from rootn.data.controls import Controls
from rootn.errors import listing
from rootn.kernels.terms.products import FALL, LINEAR, LOG, OVER, RISE, SIGN, SQUARE
from rootn.linear.design import Design
from rootn.linear.terms import Factor, Term, TermColumns
from rootn.nuisance.terms.families import Family
from rootn.nuisance.terms.indexes import LinearFits
from rootn.nuisance.terms.variables import Variables
from rootn.report.text import number

WILD_SHOWN = 4


@dataclass(frozen=True, eq=False, repr=False)
class FoundTerms:
    """The result of a search.

    Attributes:
        variables: What the terms are made of, on the rows that were searched.
        whole: The same on all rows.
        members: The single terms that the data call for, the strongest first.
        families: Those that came in together.
        shifts: How far the members that barely got in moved later responses' slopes on the first.
        lines: The controls that plainly matter as they are, if the search chose among those.
        leading: The variables that matter most, in order.
        linear: The fits whose predictors are the last variables.
        near_misses: The terms that were tried and left out, the best first.
    """

    variables: Variables
    whole: tuple[Controls, ...]
    members: list[Term]
    families: list[Family]
    shifts: Floats
    lines: list[Term]
    leading: list[int]
    linear: LinearFits | None = None
    near_misses: Sequence[Term] = ()

    @cached_property
    def terms(self) -> list[Term]:
        return list(dict.fromkeys(chain(self.members, *(one.terms for one in self.families))))

    @property
    def tentative(self) -> bool:
        """Whether all the terms came in on a family's test, which chance passes now and then."""
        return not self.members and all(one.tested for one in self.families)

    @property
    def doubt(self) -> float:
        """The size of the last response's shift."""
        return float(abs(self.shifts[-1]))

    def columns(self) -> TermColumns:
        names = [self.name(term) for term in self.terms]
        return replace(self.variables.columns(self.terms, self.whole), names=names)

    def kept_in(self, design: Design) -> Design:
        """The design with the terms always kept, and with them the lines that they bend."""
        used = dict.fromkeys(factor.variable for term in self.terms for factor in term)
        lines = [(self.variables.line(j),) for j in used if j not in self.variables.indexes]
        columns = replace(self, members=[*self.members, *lines]).columns()
        added = Controls(columns.values().T, columns.names)
        return replace(design, keep=design.keep.beside(added) if design.keep else added)

    def facts(self) -> dict[str, Any]:
        if not self.terms:
            return {"terms_added": 0}
        names = dict.fromkeys([*map(self.name, self.members), *(one.name for one in self.families)])
        return {"terms_added": len(self.terms), "terms": list(names)}

    def notes(self) -> list[str]:
        """On the cells that hold most of their column's variation by themselves."""
        marginals, parts = self.variables.marginals, self.whole
        found = []
        for j in self.variables.wild:
            (values,) = self.variables.columns([(Factor(j, LINEAR, 0.0),)], parts).inputs
            distances = (values - marginals.medians[j]) ** 2
            if distances.max() > 0.75 * distances.sum():
                found.append(f"{self.variables.names[j]} ({number(values[distances.argmax()])})")
        if not found:
            return []
        return [
            f"One cell lies far from all the others in {listing(found, WILD_SHOWN)}. Check it; "
            "it was kept from hiding its control."
        ]

    def name(self, term: Term) -> str:
        """An index has no units that the user knows, so its knots are not shown."""
        indexes = [factor for factor in term if factor.variable in self.variables.indexes]
        words = [self._factor_name(factor) for factor in term if factor not in indexes]
        for j in dict.fromkeys(factor.variable for factor in indexes):
            straight = [f.shape for f in indexes if f.variable == j] == [LINEAR]
            words.append(self.variables.names[j] if straight else f"curve{self.variables.names[j]}")
        return " * ".join(words)

    def _factor_name(self, factor: Factor) -> str:
        j, shape, knot = factor
        name, marginals = self.variables.names[j], self.variables.marginals
        shown = number(knot, 100 * float(marginals.ranges[j, 2])) if knot % 1 else f"{knot:,.0f}"
        shifted = f"{name} - {shown}".replace("- -", "+ ") if knot else name
        if shape >= OVER and marginals.ranges[j, :2].tolist() == [0, 1] and marginals.bins[j] == 2:
            return name if shape == OVER else f"(not {name})"
        words = {
            LINEAR: name,
            SQUARE: f"{name}^2",
            LOG: f"log({shifted})" if knot < marginals.medians[j] else f"log({shown} - {name})",
            SIGN: f"(1 if {name} > {shown} else -1)",
            RISE: f"max({shifted}, 0)",
            FALL: f"max({shown} - {name}, 0)",
            OVER: f"({name} > {shown})",
        }
        return words.get(shape, f"({name} <= {shown})")
