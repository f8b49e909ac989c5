"""The data of `effect` with the curves, thresholds and interactions that they call for."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from rootn.errors import InputError
from rootn.nuisance.subsets.candidates import Pool
from rootn.nuisance.terms.found import FoundTerms
from rootn.nuisance.terms.search import find_terms
from rootn.problems.effect.data import EffectData
from rootn.result import Estimate


@dataclass(frozen=True, eq=False, repr=False)
class Curved:
    """`doubt` is a bias that the search leaves open, in the units of the effect."""

    data: EffectData
    found: FoundTerms | None
    doubt: float = 0.0

    def described(self, fit: Estimate, linear_estimate: float | None = None) -> Estimate:
        if self.found is None:
            return fit
        facts: dict[str, Any] = self.found.facts()
        if linear_estimate is not None:
            facts = {"linear_estimate": linear_estimate, **facts}
        notes = (*fit.notes, *self.found.notes())
        return replace(fit, diagnostics={**facts, **fit.diagnostics}, notes=notes)

    def without_terms(self, linear: EffectData) -> Curved:
        return Curved(linear, self.found and replace(self.found, members=[], families=[]))

    @contextmanager
    def explaining_refusals(self) -> Iterator[None]:
        """A refusal may name terms, which the user never gave."""
        try:
            yield
        except InputError as error:
            if not (self.found and self.found.terms):
                raise
            raise InputError(
                f"{error} Curves and thresholds in the controls count as controls here; "
                'method="ols" takes the controls only as they are.'
            ) from None


def with_terms(data: EffectData, every_control: bool, kept: bool) -> Curved:
    """The terms join the free controls or, for a method that chooses among those, the `kept`."""
    found = find_terms(data.responses, every_control, [data.target, data.outcome])
    if found is None or not found.terms:
        return Curved(data, found)
    design = data.design
    design = found.kept_in(design) if kept else design.with_terms(found.columns())
    return Curved(replace(data, pool=Pool(design)), found, found.doubt)
