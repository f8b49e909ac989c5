"""The outcome's surface in each arm: a regression on terms, which the arms share in part."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property

import numpy as np
from scipy.linalg import helmert

from rootn.arrays import Floats, Ints
from rootn.data.controls import Controls
from rootn.data.limits import require_memory
from rootn.errors import InputError
from rootn.inference.hat import Hat
from rootn.linear.design import Design
from rootn.linear.residualised import Residualised, project
from rootn.linear.ridge import Posterior, Ridge
from rootn.linear.terms import TermColumns
from rootn.problems.average_effect.data import AverageData, Target
from rootn.problems.average_effect.means import Means
from rootn.tolerances import DEPENDENT


class Kind(IntEnum):
    """Why a column is in the regression, which decides its prior."""

    FREE = 0  # the arms themselves, kept controls and subgroups
    LINE = 1
    FOR_OUTCOME = 2
    VARYING = 3  # found as a product with the treatment
    FOR_TREATMENT = 4
    PROPENSITY = 5
    FAINT = 6  # found for neither, and the same in every arm


@dataclass(frozen=True, eq=False, repr=False)
class Layout:
    """The columns: each term as the arms share it, then its contrasts between arms.

    Attributes:
        kinds: Each column's `Kind`.
        terms: Each column's place among the shared ones.
        spreads: The standard deviation of each column's term.
        outcome_sd: That of the outcome.
    """

    kinds: Ints
    terms: Ints
    spreads: Floats
    outcome_sd: float

    @property
    def is_contrast(self) -> np.ndarray:
        return self.terms != np.arange(len(self.terms))


# From the last round's coefficients to their prior sds, both for terms of standard deviation 1.
Prior = Callable[[Layout, Posterior], Floats]


@dataclass(frozen=True, eq=False, repr=False)
class Surface:
    data: AverageData
    ridge: Ridge
    layout: Layout
    shared: TermColumns
    contrasts: Floats  # a column for each arm

    @classmethod
    def of(
        cls, data: AverageData, shared: TermColumns, kinds: Ints, prior: Prior, rounds: int
    ) -> Surface:
        """The first of the `shared` terms is the constant."""
        design = data.design
        partialled = Design(
            design.controls, absorb=design.factors, weights=design.weights
        ).partialled
        contrasts, varied, terms = crossing(kinds, data.arms.count)
        nothing = Controls.of(np.empty((design.n, 0)))
        columns = shared.crossed(varied, contrasts[:, data.arms.codes])
        source = Residualised.of(nothing, partialled, columns)
        gram, y = source.gram(), project(data.y, partialled)
        if not y @ y > DEPENDENT * design.n * data.y.var():
            raise InputError(f"{data.outcome} does not vary, so there is no effect to estimate.")
        variances = (gram.diagonal() + source.explained) / design.n
        layout, in_raw_units = laid_out(
            kinds, terms, source.removal.centres, variances, float(np.sqrt(y @ y / design.n)), prior
        )
        ridge = Ridge.of(source, partialled, gram, y, in_raw_units, rounds)
        return cls(data, ridge, layout, shared, contrasts)

    def means(self, data: AverageData, target: Target) -> Means:
        """The fit averaged over the target, with every row given each of the two arms in turn."""
        ridge, terms = self.ridge, self.layout.terms
        roots, weights = ridge.partialled.constant(), target.weights
        seen = ridge.source.totals(weights)
        count = len(self.shared)
        given = np.tile(seen, (2, 1))
        repeated = self.contrasts[:, data.pair].T.repeat(
            (len(terms) - count) // len(self.contrasts), 1
        )
        given[:, count:] = repeated * seen[terms[count:]]
        # The intercept and the fixed effects are fitted apart from the columns.
        level = weights / roots - ridge.projected((weights / roots)[None])[0]
        influence, biases = ridge.functionals(given - seen + ridge.source.products(weights / roots))
        influence += level
        centre = float(weights @ data.y)
        values = centre + influence @ ((data.y - centre) * roots)
        predicted = self._common + self.contrasts[:, data.pair].T @ self._differences
        further = target.sway * (predicted - (predicted @ weights)[:, None])
        return Means(data, values, influence, ridge.residuals, further, biases, self._hat)

    @cached_property
    def _differences(self) -> Floats:
        """Each row's fitted value of each contrast between arms."""
        count, varied = len(self.shared), self.layout.terms[len(self.shared) :]
        slopes = np.zeros((len(self.contrasts), count))
        rows = np.arange(len(slopes)).repeat(len(varied) // len(slopes))
        slopes[rows, varied] = self.ridge.posterior.coefficients[count:]
        return self.shared.combined(slopes)

    @cached_property
    def _common(self) -> Floats:
        """Each row's fitted value, averaged over the arms."""
        fitted = self.data.y - self.ridge.partialled.unweighted(self.ridge.residuals)
        return fitted - np.sum(self.contrasts[:, self.data.arms.codes] * self._differences, axis=0)

    @cached_property
    def _hat(self) -> Hat:
        return self.ridge.hat()


def crossing(kinds: Ints, arms: int) -> tuple[Floats, Ints, Ints]:
    """The contrasts between arms, the terms that have them, and each column's term."""
    contrasts = helmert(arms) / np.sqrt(2)  # for two arms, ±1/2
    varied = np.flatnonzero(kinds != Kind.FAINT)
    terms = np.concatenate([np.arange(len(kinds)), np.tile(varied, len(contrasts))])
    require_memory(64 * len(terms) ** 2, f"A regression on {len(terms):,} terms")
    return contrasts, varied, terms


def laid_out(
    kinds: Ints, terms: Ints, means: Floats, variances: Floats, outcome_sd: float, prior: Prior
) -> tuple[Layout, Callable[[Posterior], Floats]]:
    """The layout, and the prior in the columns' own units."""
    constant = variances[terms] <= DEPENDENT * (1 + means[terms] ** 2)
    spreads = np.sqrt(np.where(constant, 1.0, variances[terms]))
    layout = Layout(kinds[terms], terms, spreads, outcome_sd)

    def in_raw_units(last: Posterior) -> Floats:
        sds = prior(layout, last._replace(coefficients=last.coefficients * spreads)) / spreads
        return np.where(constant & (terms > 0), DEPENDENT * outcome_sd, sds)

    return layout, in_raw_units


def unclipped(columns: TermColumns) -> TermColumns:
    """The same terms with wild cells taken as they are."""
    ranges = columns.ranges.copy()
    ranges[:, :2] = -np.inf, np.inf
    return replace(columns, ranges=ranges)
