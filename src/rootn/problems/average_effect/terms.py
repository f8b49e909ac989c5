"""The terms of the outcome's surface, and the propensity that goes with them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np

from rootn.arrays import Floats, Ints
from rootn.data.controls import Controls
from rootn.kernels.blocks import join_blocks, row_blocks
from rootn.kernels.grouped.groups import Groups
from rootn.kernels.terms.products import LINEAR, RISE
from rootn.linear.design import Design
from rootn.linear.responses import Responses
from rootn.linear.terms import Factor, Term, TermColumns
from rootn.nuisance import tuning
from rootn.nuisance.propensity import Logit
from rootn.nuisance.size import controls_per_row
from rootn.nuisance.terms.found import FoundTerms
from rootn.nuisance.terms.proposals import times
from rootn.nuisance.terms.search import find_terms, no_terms
from rootn.problems.average_effect.data import AverageData
from rootn.problems.average_effect.surface import Kind

MOST_SEARCHED_ARMS = 3
ROWS_AN_ARM = 20_000  # for the propensity; more would not change which rows are alike
PROPENSITY_KNOTS = 0.05, 0.25, 0.5, 0.75, 0.95
BENT, PAIRED = 30, 6  # the leading controls whose squares and products are always there
NEAR_MISSES, ROWS_A_NEAR_MISS = 60, 50  # some are real, and shrunk together they cost little


def kept_design(data: AverageData, leading: Controls | None = None) -> Design:
    """The design with these columns first among the kept controls, and with the subgroups."""
    keep = data.design.keep
    if data.by is not None:
        groups = Controls(np.empty((data.nobs, 0)), [], (data.by,))
        keep = keep.beside(groups) if keep else groups
    if leading is not None:
        keep = leading.beside(keep) if keep else leading
    return data.design if keep is data.design.keep else replace(data.design, keep=keep)


def rows_allow_all(data: AverageData) -> bool:
    """Whether every control can be in the regression."""
    responses = Responses(data.design, (data.dummies[data.arm], data.y))
    return controls_per_row(responses) <= tuning.BEARABLE


def lines(variables: range | list[int], found: FoundTerms) -> list[Term]:
    return [(Factor(j, LINEAR, found.variables.marginals.medians.item(j)),) for j in variables]


@dataclass(frozen=True, eq=False, repr=False)
class Assignment:
    """How rows came by their arms: `propensity` has a row an arm, and `found` is its search."""

    propensity: Floats
    found: FoundTerms | None = None
    model: Logit | None = None
    terms: Sequence[Term] = ()  # the model's features

    @classmethod
    def of(cls, data: AverageData, every_control: bool) -> Assignment:
        if data.propensity is not None:
            return cls(data.propensity)
        design, order = kept_design(data), np.argsort(-data.arms.sizes, kind="stable")
        if not design.width and not design.kept:
            shares = data.dummies @ design.partialled.constant() ** 2 / data.nobs
            return cls(np.broadcast_to(shares[:, None], data.dummies.shape))
        responses = Responses(design, [*data.dummies[order[1 : 1 + MOST_SEARCHED_ARMS]]])
        names = [data.target] * len(responses.values)
        found = find_terms(responses, every_control, names, thorough=False) or no_terms(design)
        count = len(found.variables) - len(found.variables.indexes)
        straight = lines(range(0 if every_control else design.width, count), found)
        terms = [*straight, *found.lines, *found.members]
        features = found.variables.columns(terms, found.whole)
        model, chances = _fitted_chances(features, data.arms, design.weights)
        return cls(chances, found, model, terms)

    def log_odds(self, data: AverageData, arm: int) -> Floats:
        """Against the baseline. Beyond the range that both arms share, their size means nothing."""
        odds = np.log(self.propensity[arm] / self.propensity[data.baseline])
        low, high = odds[data.arms.codes == arm].min(), odds[data.arms.codes == data.baseline].max()
        return np.clip(odds, min(low, high), max(low, high))


def _fitted_chances(
    features: TermColumns, arms: Groups, weights: Floats | None
) -> tuple[Logit, Floats]:
    """A large arm is thinned, and its rows then count for those left out."""
    kept = np.minimum(ROWS_AN_ARM / arms.sizes, 1)[arms.codes]
    rows = np.flatnonzero(np.random.default_rng(0).random(len(kept)) < kept)
    counts = (1 if weights is None else weights[rows]) / kept[rows]
    model = Logit.of(features[rows].values(), Groups(arms.codes[rows], arms.count), counts, True)
    return model, join_blocks(
        lambda some: model.chances(features[some].values()),
        row_blocks(len(kept), len(features)),
        (arms.count,),
        "Fitting the propensity",
    )


@dataclass(frozen=True, eq=False, repr=False)
class SurfaceTerms:
    """Each term of the surface with its `Kind`, the constant first."""

    found: FoundTerms
    kinds: dict[Term, Kind]
    near_misses: int = 0

    @classmethod
    def of(
        cls, data: AverageData, every_control: bool, assignment: Assignment | None
    ) -> SurfaceTerms:
        """With no `assignment`, the terms are those of the outcome alone."""
        others = [arm for arm in range(data.arms.count) if arm != data.baseline]
        names = (
            [data.target]
            if len(others) == 1
            else [f"{data.target}[{data.arms.levels[a]}]" for a in others]
        )
        leading = data.dummies[others]
        if assignment is not None:
            odds = np.array([assignment.log_odds(data, arm) for arm in others])
            leading = np.vstack([leading, odds[np.ptp(odds, axis=1) > 1e-6]])
            names += ["(log odds of treatment)"] * (len(leading) - len(others))
        design = kept_design(data, Controls(leading.T, names))
        discount = tuning.OUTCOME_DISCOUNT * design.n / (design.n + tuning.DISCOUNT_ROWS)
        responses = Responses(design, [data.y])
        found = find_terms(
            responses, every_control, [data.outcome], range(len(others)), False, discount
        ) or no_terms(design)

        width, variables = design.width, found.variables
        arms, scores = (
            range(width, width + len(others)),
            range(width + len(others), width + len(leading)),
        )
        kept = range(scores.stop, len(variables) - len(variables.indexes))
        kinds = dict.fromkeys([(), *lines(kept, found)], Kind.FREE)

        def add(terms: Any, kind: Kind) -> None:
            for term in terms:
                kinds.setdefault(term, kind)

        stripped = [tuple(f for f in term if f.variable not in arms) for term in found.members]
        changed = [own for own, term in zip(stripped, found.members, strict=True) if own != term]
        add((_as_line(term, found) for term in changed), Kind.VARYING)
        add((_as_line(term, found) for term in [*stripped, *found.lines]), Kind.FOR_OUTCOME)
        add((term for family in found.families for term in family.terms), Kind.FOR_OUTCOME)
        add(lines(range(width * every_control), found), Kind.LINE)
        if assignment is not None:
            for j, values in zip(scores, leading[len(others) :], strict=True):
                knots = np.unique(np.quantile(values, PROPENSITY_KNOTS)).tolist()
                add(
                    [*lines([j], found), *((Factor(j, RISE, knot),) for knot in knots)],
                    Kind.PROPENSITY,
                )
            borrowed = _moved(assignment.found, width, len(leading))
            add((_as_line(term, found) for term in borrowed), Kind.FOR_TREATMENT)
            ranked = _ranked([found, assignment.found], width)
            add(_faint(found, ranked, design.df), Kind.FAINT)
            missed = [t for t in found.near_misses if not any(f.variable in arms for f in t)]
            missed = [term for term in missed if _as_line(term, found) not in kinds]
            add(missed := missed[: min(NEAR_MISSES, design.df // ROWS_A_NEAR_MISS)], Kind.FAINT)
            return cls(found, kinds, len(missed))
        return cls(found, kinds)

    def optimism(self, df: int) -> float:
        """How much too small the search leaves the residuals."""
        searched = len(self.found.members) + len(self.found.lines)
        searched += self.near_misses // 2  # they fit less of the noise, and are shrunk
        rows = tuning.ROWS_A_TERM_FOUND * math.log(len(self.found.variables) + 1)
        return (1 + rows * searched / df) ** 0.5

    def columns(self) -> tuple[TermColumns, Ints]:
        columns = self.found.variables.columns(list(self.kinds), self.found.whole)
        return columns, np.array(list(self.kinds.values()))


def _as_line(term: Term, found: FoundTerms) -> Term:
    """A 0/1 variable, or its complement, in the form that its line has among the other terms."""
    if len(term) == 1 and found.variables.marginals.bins[term[0].variable] == 2:
        return lines([term[0].variable], found)[0]
    return term


def _moved(found: FoundTerms | None, width: int, shift: int) -> list[Term]:
    """The treatment's terms among the outcome's variables, which have further kept ones first."""
    if found is None:
        return []
    terms = [*found.lines, *found.members]
    own = (t for t in terms if not any(f.variable in found.variables.indexes for f in t))
    return [
        tuple(f._replace(variable=f.variable + shift * (f.variable >= width)) for f in t)
        for t in own
    ]


def _ranked(searches: list[FoundTerms | None], width: int) -> list[int]:
    """The controls that matter most to the outcome and to the treatment, in turn."""
    places: dict[int, int] = {}
    for found in filter(None, searches):
        for place, j in enumerate(found.leading):
            places[j] = min(places.get(j, place), place)
    return sorted((j for j in places if j < width), key=places.__getitem__)


def _faint(found: FoundTerms, ranked: list[int], df: int) -> list[Term]:
    variables = found.variables
    logged = np.isfinite(variables.marginals.origins)
    bends: list[Term] = [(variables.bend(j, logged[j]),) for j in ranked if variables.curved[j]]
    pairs = combinations(map(variables.line, ranked[:PAIRED]), 2)
    return [*bends[: min(BENT, df // 10)], *(times((one,), other) for one, other in pairs)]
