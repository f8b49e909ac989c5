"""Joint exponential weighting: least squares averaged over sets of controls."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from rootn.arrays import Floats, Ints
from rootn.inference.chains import monte_carlo_error
from rootn.inference.intervals import t_estimate
from rootn.kernels.sampler import Sampler
from rootn.kernels.subsets import Draws
from rootn.problems.effect.data import EffectData
from rootn.problems.effect.evidence import joint_weight
from rootn.problems.effect.joint import Joint, refuse_explained_treatment, set_facts
from rootn.problems.effect.regress import regress
from rootn.problems.method import Method, Request
from rootn.result import Estimate

MONTE_CARLO_SHARE = 0.055  # of the standard error
WORST_MONTE_CARLO_SHARE = 0.1
LEAST_RECORDS, MOST_RECORDS = 48, 30_000


@dataclass(frozen=True)
class Weighting(Method[EffectData]):
    """Weighs each set by how well it explains the treatment and the outcome together."""

    name: ClassVar[str] = "weighting"
    honours: ClassVar[frozenset[str]] = frozenset(
        {"keep", "absorb", "cluster", "weights", "classic"}
    )

    def fit(self, data: EffectData, request: Request) -> Estimate:
        return Averaged.of(data, request.rng).estimate(request)


@dataclass(frozen=True, eq=False)
class Averaged:
    """Sampled sets, each with its least-squares effect and that effect's plain variance."""

    data: EffectData
    draws: Draws
    effects: Floats
    variances: Floats
    firm_sets: list[Ints]

    @classmethod
    def of(cls, data: EffectData, rng: np.random.Generator) -> Averaged:
        joint = Joint.of(data)
        weight = joint_weight(data.design, joint, rng)
        on_rows = weight if weight.columns is joint.columns else joint.weight(weight.size_prior)

        def summarise(draws: Draws) -> Averaged:
            refuse_explained_treatment(data, draws)
            effects, spreads = joint.slopes(draws)
            variances = spreads / (joint.freedom - 1 - draws.sizes)
            return cls(data, draws, effects, variances, sampler.firm_sets())

        sampler = Sampler(weight, rng)
        draws = sampler.draw_until(
            lambda draws: (summarise(draws).monte_carlo_share() / MONTE_CARLO_SHARE) ** 2,
            LEAST_RECORDS,
            MOST_RECORDS,
            refit=on_rows,
        )
        return summarise(draws)

    def monte_carlo_share(self) -> float:
        variance = self.variances.mean() + self.effects.var()
        return monte_carlo_error(self.effects) / variance**0.5 if variance > 0 else 0.0

    def estimate(self, request: Request) -> Estimate:
        within, dof = self._sandwich(request.errors)
        variance = within + self.effects.var()
        error = monte_carlo_error(self.effects)
        notes: tuple[str, ...] = ()
        if error > WORST_MONTE_CARLO_SHARE * variance**0.5:
            notes = (
                "Very different sets of controls fit, and the chains mixed slowly among them.",
            )
        # The spread between sets is known from many draws, so it adds no doubt about the variance.
        dof *= variance / within if within > 0 else 1
        facts = set_facts(self.data, self.draws) | {"monte_carlo_error": error}
        return t_estimate(self.effects.mean(), variance**0.5, request.level, dof, facts, notes)

    def _sandwich(self, errors: str) -> tuple[float, float]:
        """The sets' mean sandwich variance, and its freedom.

        Idle controls get into a set by fitting the largest residuals, which hides uneven noise.
        So the ratio of the sandwich to the plain variance is measured without them.
        """
        ratios, dofs = [], []
        for members in {members.tobytes(): members for members in self.firm_sets}.values():
            fit = regress(self.data, members, errors)
            noise = fit.y_residual @ fit.y_residual / (self.data.nobs - fit.rank)
            ratios.append(fit.variance * (fit.d_residual @ fit.d_residual) / noise if noise else 0)
            dofs.append(fit.dof)
        return np.mean(ratios) * self.variances.mean(), 1 / np.mean(
            np.reciprocal(dofs, dtype=float)
        )
