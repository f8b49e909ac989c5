"""Grow the terms that some responses need, as in Friedman's MARS."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rootn.arrays import Ints
from rootn.data.controls import Controls
from rootn.kernels.threads import own_threads
from rootn.linear.design import Design
from rootn.linear.responses import Responses
from rootn.nuisance import tuning
from rootn.nuisance.terms.families import chosen_families, wild_cells
from rootn.nuisance.terms.found import FoundTerms
from rootn.nuisance.terms.indexes import LinearFits
from rootn.nuisance.terms.model import TermModel
from rootn.nuisance.terms.proposals import Proposer
from rootn.nuisance.terms.variables import Variables

FEWEST_DF = 20
MOST_ROUNDS, LINES_POOLED, LEADING = 16, 16, 8
PAIRING_ROUNDS = 0, 3  # the second finds the products that strong terms had drowned
SETTLED = 20.0  # a round that gains less has added one marginal term at most
SMALL_GROUP = 50


@own_threads()
def find_terms(
    responses: Responses,
    every_control: bool,
    names: Sequence[str],
    treatments: Sequence[int] = (),
    thorough: bool = True,
    discount: float = 0.0,
) -> FoundTerms | None:
    """The terms that up to three responses need beyond straight lines; None if rows are too few.

    With `every_control` all those lines are taken to be in the model; otherwise the search
    chooses among them too. `treatments` are places among the kept controls; any term may be
    multiplied by one. `discount` comes off every term's price. A `thorough` search also adds
    families of faint terms.
    """
    whole, sample = _parts(responses.design), _sampled(responses)
    design = sample.design
    if not whole or design.df - (design.rank if every_control else 0) < FEWEST_DF:
        return None
    variables = Variables.of(whole if sample is responses else _parts(design), whole)
    model = TermModel(sample, variables, every_control)
    special = [design.expanded.width + at for at in treatments]
    linear = LinearFits.of(sample, None if every_control else _choose_lines(model), special)
    if spread := linear.spread():
        on_all = linear.indexes(whole, names)
        here = on_all if sample is responses else linear.indexes(variables.parts, names)
        ingredients = [linear.ingredients(at) for at in spread]
        model.variables = variables = variables.with_indexes(here, on_all, ingredients)
        whole = (*whole, on_all)

    ranked = linear.ranked()
    ranked = ranked[variables.marginals.bins[ranked] > 1]
    proposer, triples_due = Proposer(model, special, discount), every_control
    for done in range(MOST_ROUNDS):
        candidates = [*proposer.products(ranked[:LEADING]), *proposer.refinements()]
        if done in PAIRING_ROUNDS:
            candidates += proposer.pairs()
        gain = model.consider(candidates, proposer.price)
        if gain < SETTLED and triples_due and not model.exact:  # costly, so they come last
            gain = model.consider(proposer.triples(), proposer.price)
            triples_due = gain > 0
        if gain < SETTLED or model.exact:
            break

    members = sorted(model.members, key=model.margins.__getitem__, reverse=True)
    used = [factor.variable for term in members for factor in term]
    leading = [j for j in dict.fromkeys([*used, *ranked.tolist()]) if j not in proposer.favoured]
    families = chosen_families(model, leading) if thorough and not model.exact else []
    curves = sorted(model.curves, key=members.index)
    families += wild_cells(model, used)
    lines = [term for term in members if term not in curves]
    shifts = model.shifts(curves)
    missed = model.near_misses()
    return FoundTerms(variables, whole, curves, families, shifts, lines, leading, linear, missed)


def no_terms(design: Design) -> FoundTerms:
    """The variables of a design that has some, with nothing found."""
    whole = _parts(design)
    return FoundTerms(Variables.of(whole, whole), whole, [], [], np.empty(0), [], [])


def _parts(design: Design) -> tuple[Controls, ...]:
    parts = [design.expanded, *([design.kept.expanded] if design.kept else [])]
    return tuple(part for part in parts if part.width)


def _sampled(responses: Responses) -> Responses:
    design = responses.design
    wanted = tuning.rows_searched(design.n, design.width)
    if design.n < 1.25 * wanted or design.drawn_from:
        return responses
    rng = np.random.default_rng(0)
    small = [one for one in design.partialled.factors if SMALL_GROUP * one.count > design.n]
    if small:  # a few rows of each group would all be spent on its effect
        chosen = (rng.random(small[0].count) < wanted / design.n)[small[0].codes]
    else:
        chosen = rng.random(design.n) < wanted / design.n
    rows = np.flatnonzero(chosen)
    return replace(responses, design=design.take(rows), values=[v[rows] for v in responses.values])


def _choose_lines(model: TermModel) -> Ints:
    """Bring in the free controls that plainly matter, and return them."""
    design, variables = model.design, model.variables
    price, hidden = Proposer(model, ()).price, variables.wild
    for _ in range(MOST_ROUNDS):
        scores = np.sum(design.products(model.residuals.astype(float)) ** 2, axis=0)
        pooled = design.columns[np.argsort(-scores)[: LINES_POOLED + 2 * len(model.members)]]
        lines = [(variables.line(j),) for j in [*pooled.tolist(), *hidden]]
        if model.consider(lines, price) < 2 * SETTLED or model.exact:
            break
        hidden = []
    return np.flatnonzero(np.isin(design.columns, [term[0].variable for term in model.members]))
