"""The functions of the controls that a world is made of: lines, terms, and a smooth remainder."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, combinations

import numpy as np
from scipy.special import fdtrc

from rootn.arrays import Floats, Ints
from rootn.data.controls import Controls
from rootn.linear.basis import squares, unit
from rootn.linear.design import Design
from rootn.linear.responses import Responses
from rootn.linear.span import HeldSpan
from rootn.linear.terms import Term
from rootn.lookalike.stepwise import Equation, noise_along, robust_variance
from rootn.nuisance.terms.families import NEAR_MISSES
from rootn.nuisance.terms.found import FoundTerms
from rootn.nuisance.terms.proposals import times
from rootn.nuisance.terms.search import find_terms
from rootn.tolerances import NEARLY_DEPENDENT

# Off the default's price for a term, so that a world holds terms which the default may miss.
DISCOUNT = 2.0
PAIRED, MOST_PAIRED = 6, 12  # the leading variables whose products may confound faintly
SMOOTHED, MOST_CENTRES = 10, 160
BLOCK_ALPHA = 0.002  # for each of the dozen tests of a whole block


@dataclass(frozen=True, eq=False, repr=False)
class Dictionary:
    """Named functions of the controls, a row each, projected and at unit length."""

    rows: Floats
    names: Sequence[str]

    @classmethod
    def of(cls, design: Design, values: Floats, names: Sequence[str]) -> Dictionary:
        """Those of `values`, a row each in the user's units, that projection leaves anything of."""
        if not len(values):
            return cls(np.empty((0, design.n)), [])
        values = values - values.mean(axis=1, keepdims=True)
        rows = design.project(values)
        left = np.flatnonzero(squares(rows) > NEARLY_DEPENDENT * squares(values))
        return cls(unit(rows[left]), [names[at] for at in left.tolist()])

    def __len__(self) -> int:
        return len(self.names)

    def __add__(self, other: Dictionary) -> Dictionary:
        if not len(other):
            return self
        return Dictionary(np.vstack([self.rows, other.rows]), [*self.names, *other.names])

    def take(self, chosen: Ints | Sequence[int]) -> Dictionary:
        return Dictionary(self.rows[np.asarray(chosen, int)], [self.names[at] for at in chosen])


class Shapes:
    """What a search more liberal than the default's finds in a treatment and an outcome."""

    def __init__(self, responses: Responses, names: Sequence[str], every_control: bool) -> None:
        self.responses, self.design, self.names = responses, responses.design, names
        self.every_control = every_control
        self.found = find_terms(responses, every_control, names, discount=DISCOUNT)

    def terms(self) -> Dictionary:
        return self._dictionary(self.found, self.found.members if self.found else [])

    def families(self) -> Dictionary:
        """Without the near misses, which would pass any test since the noise chose them."""
        families = self.found.families if self.found else []
        terms = [term for one in families if one.name != NEAR_MISSES for term in one.terms]
        return self._dictionary(self.found, terms)

    def modifiers(self) -> tuple[Floats, list[str]]:
        """Terms, in the user's units, that the outcome needs once its effects may vary."""
        (d, y), design = self.responses.values, self.design
        arm = Controls(d[:, None], self.names[:1])
        kept = replace(design, keep=arm.beside(design.keep) if design.keep else arm)
        found = find_terms(
            Responses(kept, [y]), self.every_control, self.names[1:], [0], False, DISCOUNT
        )
        if found is None:
            return np.empty((0, design.n)), []
        own = design.expanded.width
        terms = [tuple(f for f in term if f.variable != own) for term in found.members]
        return _values(found, list(filter(None, terms)))

    def leading(self, lines: Ints) -> list[int]:
        """The variables of these free controls and of the terms, then the kept controls."""
        if self.found is None:
            return []
        variables = self.found.variables
        used = (factor.variable for term in self.found.members for factor in term)
        kept = range(self.design.expanded.width, len(variables))
        ranked = dict.fromkeys([*self.design.columns[lines].tolist(), *used, *kept])
        return [j for j in ranked if j not in variables.indexes and variables.marginals.bins[j] > 1]

    def bends(self, leading: list[int], most: int) -> Dictionary:
        """A bend in each leading variable, their products, and then the same for the others."""
        if self.found is None:
            return self._dictionary(None, [])
        variables = self.found.variables
        logged = np.isfinite(variables.marginals.origins)

        def bent(some: Sequence[int]) -> list[Term]:
            return [(variables.bend(j, logged[j]),) for j in some if variables.curved[j]]

        def paired(some: Sequence[int]) -> list[Term]:
            lines = [variables.line(j) for j in some]
            pairs = sorted(combinations(range(len(lines)), 2), key=max)
            return [times((lines[i],), lines[j]) for i, j in pairs]

        every = list(dict.fromkeys([*leading, *self.design.columns[: most * self.every_control]]))
        terms = chain(
            bent(leading), paired(leading[:PAIRED]), bent(every), paired(every[:MOST_PAIRED])
        )
        return self._dictionary(self.found, list(dict.fromkeys(terms))[:most])

    def smooth(self, leading: list[int], most: int, rng: np.random.Generator) -> Floats:
        """A Gaussian kernel's components in the leading variables' ranks, the smoothest first.

        No few terms make these, so a world that holds them is not the default's own kind of fit.
        """
        design, count = self.design, min(most, MOST_CENTRES)
        if self.found is None or not leading or count < 2:
            return np.empty((0, design.n))
        values, _ = _values(
            self.found, [(self.found.variables.line(j),) for j in leading[:SMOOTHED]]
        )
        ranks = np.array([_midranks(one) for one in values]).T
        centres = ranks[rng.choice(design.n, min(2 * count, design.n), replace=False)]
        distances = squares(centres)[:, None] + squares(ranks) - 2 * centres @ ranks.T
        kernel = design.project(np.exp(-distances / distances.mean()))
        sizes, vectors = np.linalg.eigh(kernel @ kernel.T)
        kept = np.flatnonzero(sizes > 1e-10 * max(sizes[-1], 1))[::-1][:count]
        return unit(vectors[:, kept].T @ kernel)

    def _dictionary(self, found: FoundTerms | None, terms: list[Term]) -> Dictionary:
        if found is None:
            return Dictionary(np.empty((0, self.design.n)), [])
        return Dictionary.of(self.design, *_values(found, terms))


def _values(found: FoundTerms, terms: list[Term]) -> tuple[Floats, list[str]]:
    if not terms:
        return np.empty((0, len(found.whole[0].values))), []
    columns = replace(found, members=terms, families=[]).columns()
    return columns.values(), list(columns.names)


def _midranks(values: Floats) -> Floats:
    ordered = np.sort(values)
    return (ordered.searchsorted(values) + ordered.searchsorted(values, "right")) / len(values)


def doublings(block: Floats) -> Iterator[Floats]:
    """The whole of an ordered block, its first half, its first quarter and so on."""
    size = len(block)
    while size:
        yield block[:size]
        size = size // 2 if size >= 10 else 0


def joint_fit(
    design: Design, equation: Equation, blocks: Iterator[Floats] | Sequence[Floats]
) -> tuple[Floats, int] | None:
    """The fit of the block that plainly explains more of the residual, as one row, and its rank."""
    best, lowest = None, BLOCK_ALPHA
    df = design.df - len(equation.basis) - equation.spent
    for block in blocks:
        span = HeldSpan.of(equation.leftover(block))
        if not 0 < (rank := len(span.basis)) <= df - 5:
            continue
        (coordinates,), (left,) = span.fit(equation.residual[None])
        noise = noise_along(design, span.basis, left, df - rank).sum()
        if design.cluster is None:
            robust = robust_variance(design, span.basis * left) * design.n / (df - rank)
        else:  # what is left of a few clusters may be nothing
            robust = robust_variance(design, span.basis * equation.residual)
        with np.errstate(divide="ignore"):
            chance = fdtrc(rank, df - rank, coordinates @ coordinates / max(noise, robust))
        if chance < lowest:
            best, lowest = (unit(coordinates @ span.transform @ block), rank), chance
    return best
