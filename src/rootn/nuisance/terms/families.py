"""Terms that enter as a family: each is too faint to see, but together they could leave a bias."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from rootn.arrays import Floats
from rootn.kernels.blocks import each_block, inner_products, row_blocks
from rootn.kernels.terms.products import FALL, LINEAR, OVER, RISE
from rootn.kernels.terms.selection import LEAST_PIVOT
from rootn.linear.basis import outside, scattered_inverse_root, squares, unit
from rootn.linear.terms import MOST_FACTORS, Factor, Term
from rootn.nuisance import tuning
from rootn.nuisance.terms.model import SEARCHING, TermModel
from rootn.nuisance.terms.proposals import times
from rootn.nuisance.terms.variables import Variables

MOST_IN_A_FAMILY, KNOTS, KNOTS_IN_A_PRODUCT, INTERACTING = 200, 6, 2, 5
NEAR_MISSES = "terms that nearly got in"
PAIRED = 5, 20  # the leading variables whose products are tried, first the few and then the many


class Family(NamedTuple):
    name: str
    terms: list[Term]
    tested: bool = True


def chosen_families(model: TermModel, ranked: list[int]) -> list[Family]:
    """`ranked` has the variables that matter most first."""
    bases, residuals = [model.basis], model.residuals  # apart, since joining them would copy them
    chosen, known = [], set(model.members)
    room = int(tuning.FAMILY_SHARE_OF_ROWS * model.room)
    for name, terms, tested in _families(model, ranked):
        fresh = [term for term in dict.fromkeys(terms) if term not in known]
        fresh = fresh[: min(room, MOST_IN_A_FAMILY)]
        if not fresh:
            continue
        added = _orthonormal(model.project(fresh, *bases)[0])
        df = model.df - len(model.members) - sum(map(len, bases[1:]))
        needed = tuning.FAMILY_Z[model.every_control] + tuning.FAMILY_COST * len(added) / model.room
        if len(added) and (not tested or excess_fit(model, added, residuals, df) > needed):
            chosen.append(Family(name, fresh))
            known.update(fresh)
            bases.append(added)
            residuals = unit(outside(added, residuals))
            room -= len(added)
        del added  # before the next is made
    return chosen


def wild_cells(model: TermModel, used: list[int]) -> list[Family]:
    """A control's line without its wild cells, and a term that sets their rows apart."""
    variables, wild = model.variables, model.variables.wild
    if not model.every_control or len(wild) > tuning.WILD_SHARE_OF_ROWS * model.df:
        wild = [j for j in wild if j in used]
    terms: list[Term] = [(f,) for j in wild for f in (variables.line(j), *variables.wild_cells(j))]
    return [Family("wild cells", terms, tested=False)] if terms else []


def _orthonormal(own: Floats) -> Floats:
    """In single precision, which is enough for a test, and in the memory of `own`."""
    gram = inner_products(own, own, SEARCHING).astype(float)
    whiten = scattered_inverse_root(gram, 100 * LEAST_PIVOT).astype(np.float32)
    basis, blocks = own[: len(whiten)], row_blocks(own.shape[1], len(own))
    each_block(lambda rows: np.copyto(basis[:, rows], whiten @ own[:, rows]), blocks, SEARCHING)
    return basis


def excess_fit(model: TermModel, basis: Floats, residuals: Floats, df: int) -> float:
    """How much more the orthonormal rows explain of the unit residuals than noise would, as a z."""
    cluster, n, k = model.design.cluster, model.design.n, len(basis)
    if cluster is None:
        own = residuals**2 @ squares(basis.T)
    else:
        own = np.array([np.square(cluster.sums(basis * one)).sum() for one in residuals])
    ratios = squares(residuals @ basis.T) / np.maximum(own * n / df, k / df)
    return float(np.sum(ratios - 1) * np.sqrt(k / (2 * len(ratios) * max(1 - k / df, 0.1))))


def _families(model: TermModel, ranked: list[int]) -> Iterator[Family]:
    variables, members = model.variables, model.members
    yield Family("errors in the linear predictors", _tangents(variables, members), tested=False)
    bent = [t[0].variable for t in members if len(t) == 1 and t[0].shape != LINEAR]
    knots = [term for j in dict.fromkeys(bent) for term in _splines(variables, (), j, KNOTS)]
    yield Family("further knots", knots)
    yield Family("other shapes of the products", _reshaped(variables, members))

    curved = [j for j in ranked if variables.curved[j]]
    logged = np.isfinite(variables.marginals.origins)
    yield Family("a bend in each control", [(variables.bend(j, logged[j]),) for j in curved])
    for count in PAIRED:
        lines = [variables.line(j) for j in ranked[:count]]
        pairs = sorted(combinations(range(len(lines)), 2), key=max)
        yield Family("products of pairs", [times((lines[i],), lines[j]) for i, j in pairs])

    used = (f.variable for term in members if len(term) > 1 for f in term)
    joint = [j for j in dict.fromkeys([*used, *bent]) if j not in variables.indexes]
    for size in (2, 3):
        yield Family("further products", _products(variables, joint[:INTERACTING], size))

    # Without every control they would be mostly lines that fit the noise. A third response is an
    # instrument, whose tie to the noise they would strengthen.
    if model.every_control and len(model.residuals) == 2:
        count = min(tuning.MISSES_A_CURVE * len(model.curves), model.room // 10)
        yield Family(NEAR_MISSES, model.near_misses()[:count], tested=False)


def _tangents(variables: Variables, members: list[Term]) -> list[Term]:
    """How each curve in a linear predictor would change with that predictor's slopes."""
    indexes, tangents = variables.indexes, []
    for term in members:
        for at, (j, shape, knot) in enumerate(term):
            rest = term[:at] + term[at + 1 :]
            if j in indexes and len(rest) < MOST_FACTORS - 1 and shape != LINEAR:
                slope = Factor(j, OVER, knot) if shape in (RISE, FALL) else variables.line(j)
                for place, own in enumerate(indexes[j].tolist()):
                    tangents.append((place, times(times(rest, slope), variables.line(own))))
    return [term for _, term in sorted(tangents)]


def _reshaped(variables: Variables, members: list[Term]) -> list[Term]:
    """Each product with one factor left out, straightened, or bent elsewhere."""
    reshaped: list[Term] = []
    for term in (term for term in members if len(term) > 1):
        for at, factor in enumerate(term):
            rest = term[:at] + term[at + 1 :]
            reshaped += [rest, times(rest, variables.line(factor.variable))]
            reshaped += _splines(variables, rest, factor.variable, KNOTS_IN_A_PRODUCT)
    return reshaped


def _products(variables: Variables, joint: list[int], size: int) -> list[Term]:
    """Those of so many of the variables, each straight or bent at its median."""
    halves = {j: [variables.line(j)] for j in joint}
    for j in filter(variables.curved.__getitem__, joint):
        halves[j].append(Factor(j, RISE, float(variables.marginals.medians[j])))
    groups = sorted(combinations(range(len(joint)), size), key=max)
    products = [product(*(halves[joint[at]] for at in group)) for group in groups]
    return [tuple(sorted(term)) for one in products for term in one]


def _splines(variables: Variables, parent: Term, j: int, knots: int) -> list[Term]:
    """The parent times hinges at evenly spread knots of a variable."""
    edges = np.linspace(0, variables.marginals.bins[j] - 2, knots + 2)[1:-1].round().astype(int)
    hinges = [variables.at_edge(j, RISE, edge) for edge in edges] if variables.curved[j] else []
    return [times(parent, hinge) for hinge in hinges]
