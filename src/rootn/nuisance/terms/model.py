"""The responses' regressions on the terms chosen so far."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import numpy as np

from rootn.arrays import Bools, Floats, Ints
from rootn.kernels.blocks import each_block, inner_products, row_blocks
from rootn.kernels.terms.selection import LEAST_OWN, LEAST_PIVOT, add_and_drop, jackknife_ratios
from rootn.linear.basis import inverse_root, outside, squares, unit
from rootn.linear.responses import Responses
from rootn.linear.terms import Term
from rootn.nuisance import tuning
from rootn.nuisance.size import sizes
from rootn.nuisance.terms.variables import Variables
from rootn.tolerances import NEARLY_DEPENDENT, TIED

MOST_MEMBERS, LARGEST_SHARE_OF_ROWS = 200, 0.25
SEARCHING = "Searching for curves"


class TermModel:
    """Each response is regressed on the terms and on the responses before it.

    So an outcome is searched given the treatment: terms chosen for it alone would fit the
    treatment's noise. Whatever has a number for each row is in single precision, which is twice as
    fast; candidates are projected explicitly, so that this loses no digits that matter to a choice.

    Attributes:
        df: The degrees of freedom that the linear part leaves.
        room: Those for terms: `df`, or fewer if whole clusters are treated.
        members: The terms in the model.
        margins: The evidence for each term of the last pool, less its price.
        basis: Orthonormal rows for the linear part, then for what the members add.
        residuals: A row for each response, at unit length.
        coefficients: Those of the members as they are, in the units of `residuals`.
        unexplained: The product of the shares that the members leave of the responses.
    """

    def __init__(self, responses: Responses, variables: Variables, every_control: bool) -> None:
        design = self.design = responses.design
        self.variables, self.every_control = variables, every_control
        self.df = design.df - (design.rank if every_control else 0)
        self.room = min(size.units - size.controls * every_control for size in sizes(responses))
        self.members: list[Term] = []
        self.margins: dict[Term, float] = {}
        self._tried: dict[Term, float] = {}
        linear = [design.partialled.basis, *([design.span.rough_basis] if every_control else [])]
        self.basis = np.concatenate(linear, dtype=np.float32)
        left = responses.on(None).residuals if every_control else responses.projected
        self._totals = np.sqrt(squares(left))
        self._responses = unit(left).astype(np.float32)
        self._coordinates: Floats = np.empty((0, 0))  # of the members, at length 1
        self._lengths: Floats = np.empty(0)
        self._refit()

    @property
    def exact(self) -> bool:
        """Whether the terms leave so little of some response that nothing more can be learnt."""
        return self.unexplained < NEARLY_DEPENDENT

    @property
    def curves(self) -> list[Term]:
        """The members other than straight lines."""
        return [t for t in self.members if t != (self.variables.line(t[0].variable),)]

    def near_misses(self) -> list[Term]:
        """The terms that were tried and left out, the best first."""
        return sorted(self._tried.keys() - self.members, key=lambda t: (-self._tried[t], t))

    def shifts(self, among: list[Term]) -> Floats:
        """How far the members that barely got in moved each later response's slope on the first.

        They may be noise, or the first of many that just missed. Either way the slope may be off
        by about as much.
        """
        margins = [max(self.margins[t], 0) if t in among else np.inf for t in self.members]
        own = self.coefficients * self._lengths / np.linalg.norm(self._duals, axis=1)
        weights = 1 / (1 + np.array(margins) / tuning.DOUBTFUL_MARGIN)
        return self._root[1:, 1:] @ (own[0] * own[1:] @ weights) / self._root[0, 0]

    def project(self, terms: list[Term], *bases: Floats) -> tuple[Floats, Floats, Floats]:
        """The terms at unit length: their parts outside `bases`, their coordinates, and scales."""
        own, partialled = self.variables.values(terms), self.design.partialled
        if partialled.factors:
            own = self.design.project(own).astype(np.float32)
        elif partialled.roots is not None:
            own *= partialled.roots.astype(np.float32)
        coordinates = np.hstack([_take_out(own, basis) for basis in bases])
        # A term's mean is no part of its length, but its rounding error is that of the whole.
        whole = squares(own) + squares(coordinates)
        lengths = whole - (0 if partialled.factors else coordinates[:, 0] ** 2)
        lengths = np.where(lengths > LEAST_PIVOT * whole + 1e-8, np.sqrt(abs(lengths)), np.inf)
        own *= (1 / lengths[:, None]).astype(np.float32)
        return own, coordinates / lengths[:, None], lengths

    def consider(self, candidates: Iterable[Term], price: Callable[[Term], float]) -> float:
        """Add, drop and swap among the members and the candidates, and return the gain in fit."""
        known = set(self.members)
        fresh = sorted(set(candidates) - known, key=lambda term: (len(term), term))
        if not fresh:
            return 0.0
        size, start = len(known), len(self.basis) - len(known)
        own, coordinates, lengths = self.project(fresh, self.basis)
        leanings = coordinates[:, start:] @ self._duals.T
        terms, gram = self.members + fresh, inner_products(own, own, SEARCHING)
        is_member, margins = np.arange(len(terms)) < size, np.empty(len(terms))
        cluster = self.design.cluster
        add_and_drop(
            self._table(own, gram, leanings),
            self._pool_ratios(own, gram.diagonal() < LEAST_OWN, leanings),
            np.array([price(term) for term in terms]),
            is_member,
            self.df - len(self.residuals) + 1,
            cluster.count - 1 if cluster else self.df,
            tuning.RESPONSE_PRICE,
            min(MOST_MEMBERS, int(LARGEST_SHARE_OF_ROWS * self.room)),
            margins,
        )
        self.margins = dict(zip(terms, coarse(margins).tolist(), strict=True))
        self._tried |= self.margins
        added, before = is_member[size:], self.unexplained
        if not added.any() and is_member[:size].all():
            return 0.0
        mixed = np.vstack([self._coordinates, coordinates[:, start:]])[is_member]
        chosen = np.flatnonzero(is_member)[self._rebase(mixed, own[added], start)]
        self.members = [terms[at] for at in chosen]
        self._lengths = np.append(self._lengths, lengths)[chosen]
        self._refit()
        return self.df * abs(np.log(before / self.unexplained))

    def _table(self, own: Floats, gram: Floats, leanings: Floats) -> Floats:
        """The cross-products of responses, members and candidates, swept on the members."""
        cross, slopes = self.residuals @ own.T, self.coefficients * self._lengths
        return np.block(
            [
                [np.eye(len(cross)), slopes, cross],
                [slopes.T, -self._duals @ self._duals.T, leanings.T],
                [cross.T, leanings, gram],
            ]
        )

    def _rebase(self, mixed: Floats, own: Floats, start: int) -> Ints:
        """The chosen terms are `mixed` in the old basis, and the last few have parts of their own.

        Returns those that stay, since rounding can let in one that the others span.
        """
        precise = own.astype(float)
        values, vectors = np.linalg.eigh(precise @ precise.T)
        # After a swap, the new members' own parts need not be independent.
        vectors, roots = vectors[:, values > 1e-9], np.sqrt(values[values > 1e-9])
        whole = np.zeros((len(mixed), len(roots)))
        whole[len(mixed) - len(own) :] = vectors * roots
        whole = np.hstack([mixed, whole])
        independent = np.sort(inverse_root(whole @ whole.T, LEAST_PIVOT / 1000)[1])
        rotation, triangle = np.linalg.qr(whole[independent].T)
        further = (vectors / roots).T.astype(np.float32) @ own
        further = outside(self.basis, further)  # again, against rounding
        spanning = rotation.T.astype(np.float32) @ np.vstack([self.basis[start:], further])
        self.basis, self._coordinates = np.vstack([self.basis[:start], spanning]), triangle.T
        return independent

    def _refit(self) -> None:
        members = self.basis[len(self.basis) - len(self.members) :]
        coordinates = self._responses @ members.T
        left = outside(members, self._responses - coordinates @ members).astype(float)
        root = np.linalg.cholesky(left @ left.T + 1e-15 * np.eye(len(left)))
        mixing = np.linalg.inv(root)
        self._duals = np.linalg.inv(self._coordinates).T
        self.residuals = (mixing @ left).astype(np.float32)
        self.coefficients = mixing @ coordinates @ self._duals.T / self._lengths
        self._root = root * self._totals[:, None]
        self.unexplained = float(root.diagonal().prod() ** 2)

    def _pool_ratios(self, own: Floats, spanned: Bools, leanings: Floats) -> Floats:
        """The members' ratios, and then the candidates'.

        A `spanned` candidate has only rounding error of its own, but may come to replace a member.
        So it takes the ratios of those that span it.
        """
        basis = self.basis[len(self.basis) - len(self.members) :]
        members = self._ratios(self._duals.astype(np.float32) @ basis, is_member=True)
        candidates = self._ratios(own, is_member=False)
        shares = leanings[spanned] ** 2 / squares(self._duals)
        candidates[spanned] = 1 + shares @ (members - 1) / (shares.sum(axis=1)[:, None] + LEAST_OWN)
        return np.vstack([members, candidates])

    def _ratios(self, own: Floats, is_member: bool) -> Floats:
        """How many times its usual size each term's gain from noise would be.

        Skewed, heteroskedastic or clustered noise would otherwise be taken for curves.
        """
        cluster, residuals = self.design.cluster, self.residuals
        starts: Ints = np.empty(0, np.int64)
        least: Floats = np.ones(1)
        if cluster:  # a few clusters can give a small jackknife by chance, but not a small model
            shared = [max(cluster.correlation_within(one), 0) for one in residuals]
            bunched = squares(cluster.sums(own)) / np.maximum(squares(own), 1e-30)
            least = np.maximum(1 + np.outer(bunched - 1, shared), 1)
            own, residuals = (a.take(cluster.order, axis=1) for a in (own, residuals))
            starts = cluster.starts
        ratios = np.empty((len(own), len(residuals)))
        jackknife_ratios(own, residuals, is_member, starts, ratios)
        return np.maximum(ratios, least)


def coarse(scores: Floats) -> Floats:
    """Rounded, so that those which are tied compare as equal."""
    step = 4 * TIED
    return np.sinh(np.rint(np.arcsinh(scores) / step) * step)


def _take_out(own: Floats, basis: Floats) -> Floats:
    """Subtract the rows' projections on an orthonormal basis, and return their coordinates."""
    coordinates = inner_products(own, basis, SEARCHING)

    def remove(rows: slice) -> None:
        own[:, rows] -= coordinates @ basis[:, rows]

    each_block(remove, row_blocks(own.shape[1], (len(own) + len(basis)) // 2), SEARCHING)
    return coordinates
