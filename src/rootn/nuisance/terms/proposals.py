"""Which terms are worth an exact look: there are far too many to list, so they are grown."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from itertools import combinations, product

import numpy as np

from rootn.arrays import Floats, Ints
from rootn.kernels.terms import scan as kinds
from rootn.kernels.terms.products import FALL, LINEAR, OVER, RISE, SIGN, SQUARE, UNDER
from rootn.kernels.terms.scan import KINDS, LANES, scan
from rootn.kernels.threads import map_threads
from rootn.linear.terms import MOST_FACTORS, Factor, Term
from rootn.nuisance import tuning
from rootn.nuisance.terms.model import TermModel, coarse
from rootn.nuisance.terms.pure_products import pair_gains, triple_gains

# A round's work: cells scanned (but a few parents at least), and (parent, variable) pairs pooled.
CELLS_A_ROUND, CELLS_A_SCORE, FEWEST_PARENTS = 4e7, 600, 8
PAIRS_POOLED, POOLED_A_VARIABLE, POOLED_A_PARENT = 28, 4, 5
NEAR_MISSES, NEAR = 4, 6.0  # candidates this near their price are worth following up
HOPELESS, THREADED_CELLS = -10.0, 1e6
FEWEST_PAIRED, PAIRED_CELLS, PAIRS_PROPOSED, LEADING_PAIRED = 150, 4e8, 8, 4
MOST_TRIPLED, TRIPLED_CELLS, TRIPLES_PROPOSED = 40, 1e8, 3
MIRRORED = {RISE: FALL, FALL: RISE, OVER: UNDER, UNDER: OVER}


def times(term: Term, factor: Factor) -> Term:
    if factor.shape == LINEAR and factor in term:
        return times(tuple(f for f in term if f != factor), factor._replace(shape=SQUARE))
    return tuple(sorted((*term, factor)))


class Proposer:
    """Offers candidates to a model, and prices them. Treatments and indexes are free to name."""

    def __init__(self, model: TermModel, treatments: Iterable[int], discount: float = 0) -> None:
        self.model, variables = model, model.variables
        self.treatments = list(treatments)
        self.favoured = [*self.treatments, *variables.indexes]
        naming = math.log(len(variables) + 1)
        self.naming = np.full(len(variables), naming)
        self.naming[self.favoured] = 0
        # With few rows to spare, a term that fits only noise does more harm.
        self._beyond_line = tuning.CURVE_NAMING * naming
        scarcity = tuning.SCARCE_ROWS_PRICE / max(model.room, 1)
        self.base = naming + self._beyond_line + tuning.TERM_PRICE + scarcity - discount
        self._costs = np.outer(variables.curved, tuning.SHAPE_PRICES) + self.naming[:, None]
        self._prices: dict[Term, float] = {}
        self._scanned: dict[Term, tuple[float, float]] = {}  # the best score, and the fit then
        self._refined: set[Term] = set()

    def price(self, term: Term) -> float:
        if term not in self._prices:
            self._prices[term] = self.base + sum([self._costs.item(f[:2]) for f in term])
            if term and term == (self.model.variables.line(term[0].variable),):
                self._prices[term] -= self._beyond_line - tuning.LINE_PRICE
        return self._prices[term]

    def products(self, leading: Ints) -> Iterator[Term]:
        """The best products of some variable with the members, their parts, or `leading`."""
        lanes, parents = self._lanes(), self._due(self._parents(leading))
        gains, knots = self._scan(parents, lanes)
        costs = self._costs[:, [0, 1, 2, RISE, OVER]]
        values = gains - costs - np.array([self.price(one) for one in parents])[:, None, None]
        values[..., 1:] += np.maximum(gains[..., :1] - tuning.RESPONSE_PRICE, 0)
        values[gains == 0] = -np.inf
        best = coarse(values.max(axis=2))
        for parent, score in zip(parents, best.max(axis=1).tolist(), strict=True):
            self._scanned[parent] = score, self.model.unexplained
        for at, j in _spread(best, [not parent for parent in parents]):
            parent, value = parents[at], values[at, j].tolist()
            least = max(max(value[1:]) - NEAR / 2, 2 * HOPELESS)
            yield from filter(None, [parent, times(parent, self.model.variables.line(j))])
            for kind in [kind for kind in range(1, KINDS) if value[kind] >= least]:
                for factor in self._factors(j, kind, int(knots[at, j, kind]), parent):
                    yield times(parent, factor)
            if parent and not self.model.variables.curved[j]:
                yield times(parent, _mirrored(self.model.variables.line(j)))

    def pairs(self) -> Iterator[Term]:
        """The best products of two variables, neither of which need matter alone."""
        variables, lanes = self.model.variables, self._lanes()
        most = int(min(max(len(lanes), FEWEST_PAIRED), (PAIRED_CELLS / len(lanes)) ** 0.5 + 64))
        chosen = self._noisiest(np.arange(len(variables)), most, lanes)
        gains = pair_gains(variables, chosen, lanes[:, : 1 + len(self.model.residuals)])
        for at in _largest(gains.ravel(), PAIRS_PROPOSED):
            i, j = chosen[list(divmod(at, len(chosen)))].tolist()
            if i != j:
                yield variables.line(i), variables.line(j)

    def triples(self) -> Iterator[Term]:
        """The best products of three controls, no one or two of which need matter."""
        variables, lanes = self.model.variables, self._lanes()
        controls = np.arange(len(variables) - len(variables.indexes))
        most = min(MOST_TRIPLED, int((TRIPLED_CELLS / len(lanes)) ** (1 / 3)))
        chosen = self._noisiest(controls, most, lanes)
        gains = triple_gains(variables, chosen, lanes[:, : 1 + len(self.model.residuals)])
        for at in _largest(gains.ravel(), TRIPLES_PROPOSED):
            if gains.item(at) > max(self.base, 0):
                three = chosen[list(np.unravel_index(at, gains.shape))].tolist()
                yield from product(*((variables.line(j), variables.sign(j)) for j in three))

    def refinements(self) -> Iterator[Term]:
        """New members with a knot moved or a factor taken out, which the bins cannot judge."""
        model, marginals = self.model, self.model.variables.marginals
        fresh = [(at, t) for at, t in enumerate(model.members) if t not in self._refined]
        self._refined.update(model.members)
        for at, term in fresh:
            for place, (j, shape, knot) in enumerate(term):
                rest = term[:place] + term[place + 1 :]
                if rest:
                    yield rest
                if shape < SIGN or not model.variables.curved[j]:
                    continue
                edges = marginals.edges[j, : marginals.bins[j] - 1]
                edge = int(edges.searchsorted(knot))
                if shape not in (RISE, FALL):
                    yield times(rest, self._best_step(at, rest, term[place], edges, edge))
                    continue
                for other in edges[[max(edge - 2, 0), min(edge + 2, len(edges) - 1)]].tolist():
                    yield times(rest, Factor(j, shape, other))

    def _best_step(self, at: int, rest: Term, step: Factor, edges: Floats, edge: int) -> Factor:
        """The step at the best value nearby, since a bin's width of error would leave a bias."""
        model, (j, shape, knot) = self.model, step
        (x,) = model.variables.take(np.array([j]))
        low, high = np.concatenate([[-np.inf] * 2, edges, [np.inf] * 3])[[edge, edge + 4]]
        rows = np.flatnonzero((low <= x) & (x <= high))
        rows = rows[np.argsort(x[rows])]
        heights = (model.variables.values([rest])[0] * model.design.partialled.constant())[rows]
        jumps = np.outer(model.coefficients[:, at], heights * (2 if shape == SIGN else 1))
        x = x[rows]
        without = model.residuals[:, rows] + jumps * ((x > knot) != (shape == UNDER))
        gains = np.cumsum(np.sum(jumps * (2 * without - jumps), axis=0))
        ends = np.flatnonzero(np.diff(x) > 0)
        if not len(ends):
            return step
        best = ends[np.argmax(gains[ends]) if shape == UNDER else np.argmin(gains[ends])]
        return Factor(j, shape, float(x[best]))

    def _factors(self, j: int, kind: int, edge: int, parent: Term) -> list[Factor]:
        variables = self.model.variables
        if kind < kinds.HINGE:
            return [variables.bend(j, logged=kind == kinds.LOGGED)]
        sides = (RISE, FALL) if kind == kinds.HINGE else (OVER, UNDER)
        if not parent and (kind == kinds.STEP or self.model.every_control):
            # Both sides then add the same, and the smaller makes the better parent.
            lower = variables.marginals.edges[j, edge] < variables.marginals.medians[j]
            return [variables.at_edge(j, sides[int(lower)], edge)]
        return [variables.at_edge(j, shape, edge) for shape in sides]

    def _parents(self, leading: Ints) -> Iterable[Term]:
        model, variables = self.model, self.model.variables
        ranked = sorted(model.margins, key=model.margins.__getitem__, reverse=True)
        members = set(model.members)
        misses = [t for t in ranked if t not in members and model.margins[t] > -NEAR][:NEAR_MISSES]
        parents: list[Term] = [(), *((variables.line(j),) for j in self.favoured)]
        for term in [t for t in ranked if t in members] + misses:
            for size in range(min(len(term), MOST_FACTORS), 0, -1):
                parents += filter(self._can_grow, combinations(term, size))
        arms = [variables.line(j) for j in self.treatments]
        parents += [times(one, arm) for one in parents[1:] for arm in arms if _lacks(one, arm)]
        parents += [(variables.line(j),) for j in leading.tolist()]
        lines = [variables.line(j) for j in leading[:LEADING_PAIRED].tolist()]
        parents += [times((one,), other) for one, other in combinations(lines, 2)]
        parents = list(dict.fromkeys(parents))
        used = dict.fromkeys(factor.variable for one in parents for factor in one)
        parents += [(variables.line(j),) for j in used]
        parents += [
            times(one[:at] + one[at + 1 :], _mirrored(factor))
            for one in parents
            for at, factor in enumerate(one)
            if factor.shape >= RISE
        ]
        return dict.fromkeys(parents)

    def _can_grow(self, term: Term) -> bool:
        return len(term) < MOST_FACTORS or any(
            factor.variable in self.treatments for factor in term
        )

    def _due(self, parents: Iterable[Term]) -> list[Term]:
        """New parents first; old ones again if they came near, or might now that less is left."""
        fresh, again = [], {}
        for parent in parents:
            if parent not in self._scanned:
                fresh.append(parent)
            else:
                score, then = self._scanned[parent]
                growth = then / self.model.unexplained
                again[parent] = (score + self.base) * growth - self.base + 20 * (growth - 1)
        again = {parent: hope for parent, hope in again.items() if hope > -NEAR / 2}
        old = sorted(again, key=again.__getitem__, reverse=True)
        variables, n = self.model.variables, self.model.design.n
        cells = min(CELLS_A_ROUND, 1e4 * n)
        most = int(cells / (len(variables) * (n + CELLS_A_SCORE)))
        most = max(min(most, 30 + 2 * len(self.model.members)), FEWEST_PARENTS)
        due = [*old[: most // 3], *fresh, *old[most // 3 :]][:most]
        return due or [()]

    def _lanes(self) -> Floats:
        """For each row, a blend of its own and the usual variance, and its residuals."""
        model = self.model
        roots = model.design.partialled.constant()
        scores = model.residuals * (roots * (model.df - len(model.members)) ** 0.5)
        lanes = np.zeros((len(roots), LANES), np.float32)
        lanes[:, 0] = (roots**2 + np.mean(scores**2, axis=0)) / 2
        lanes[:, 1 : 1 + len(scores)] = scores.T
        return lanes

    def _scan(self, parents: list[Term], lanes: Floats) -> tuple[Floats, Ints]:
        variables = self.model.variables
        values = variables.values(parents)
        starts = np.cumsum([0, *(tile.shape[1] for tile in variables.tiles)])

        def part(own: Floats) -> tuple[Floats, Ints]:
            gains, knots = [], []
            for tile, start in zip(variables.tiles, starts, strict=False):
                m = variables.marginals[start : start + tile.shape[1]]
                gains.append(np.zeros((len(own), tile.shape[1], KINDS)))
                knots.append(np.zeros(gains[-1].shape, np.uint8))
                scan(own, lanes, tile, m.means, m.logs, m.steps, m.bins, gains[-1], knots[-1])
            return np.hstack(gains), np.hstack(knots)

        pieces = 2 if values.size * len(variables) > THREADED_CELLS else 1
        gains, knots = zip(*map_threads(part, np.array_split(values, pieces)), strict=True)
        return np.vstack(gains), np.vstack(knots)

    def _noisiest(self, among: Ints, most: int, lanes: Floats) -> Ints:
        if len(among) <= most:
            return among
        return np.sort(among[np.argsort(-self._spreading(lanes[:, 0])[among])[:most]])

    def _spreading(self, variances: Floats) -> Floats:
        """How much the noise grows with each variable's size, as under an unseen interaction."""
        lanes = np.zeros((len(variances), LANES), np.float32)
        lanes[:, 0], lanes[:, 1] = 1, variances - variances.mean()
        (gains,), _ = self._scan([()], lanes)
        return np.where(self.model.variables.curved, gains[:, kinds.SQUARED], gains[:, kinds.LINE])


def _lacks(term: Term, arm: Factor) -> bool:
    return len(term) == 1 and term[0].variable != arm.variable


def _mirrored(factor: Factor) -> Factor:
    return Factor(factor.variable, MIRRORED.get(factor.shape, factor.shape), factor.knot)


def _largest(values: Floats, count: int) -> list[int]:
    top = np.argpartition(-values, count)[:count] if count < len(values) else np.arange(len(values))
    return top[np.lexsort((top, -coarse(values[top])))].tolist()


def _spread(scores: Floats, unlimited: list[bool]) -> Iterator[tuple[int, int]]:
    """The best (parent, variable) pairs, with few for each, since those tend to say the same."""
    parents, variables, count = [0] * scores.shape[0], [0] * scores.shape[1], 0
    for flat in _largest(scores.ravel(), 8 * PAIRS_POOLED):
        at, j = divmod(flat, scores.shape[1])
        if count == PAIRS_POOLED or scores.item(flat) < HOPELESS:
            return
        if variables[j] < POOLED_A_VARIABLE and (unlimited[at] or parents[at] < POOLED_A_PARENT):
            parents[at], variables[j], count = parents[at] + 1, variables[j] + 1, count + 1
            yield at, j
