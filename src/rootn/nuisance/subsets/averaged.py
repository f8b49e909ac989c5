"""Least squares averaged over sampled sets of controls."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from rootn.arrays import Floats, Ints
from rootn.inference.chains import monte_carlo_error
from rootn.inference.intervals import skewed_estimate
from rootn.kernels.sampler.ensemble import Sampler
from rootn.kernels.sampler.weight import Draws
from rootn.kernels.threads import own_threads
from rootn.linear.least_squares import least_squares
from rootn.linear.responses import Responses
from rootn.nuisance import tuning
from rootn.nuisance.subsets.candidates import Pool
from rootn.nuisance.subsets.joint import Joint
from rootn.nuisance.subsets.likelihood import Whitened
from rootn.result import Estimate

WORST_MONTE_CARLO_SHARE = 0.1
DRAWS = 64, 100_000  # the fewest and the most
# Chains that need more draws than this wander between unlike sets, and understate their error.
SLOW_DRAWS = 8000
LEAST_SANDWICHES, MOST_SANDWICHES, DRAWS_PER_SANDWICH = 4, 64, 64


@dataclass(frozen=True, eq=False)
class Chains:
    """The sampler after its warm-up."""

    joint: Joint
    whitened: Whitened
    sampler: Sampler

    @classmethod
    @own_threads()
    def of(cls, responses: Responses, pool: Pool, rng: np.random.Generator) -> Chains:
        joint = Joint.of(responses, pool.with_gaps)
        whitened = Whitened.of(joint, rng)
        return cls(joint, whitened, Sampler(whitened.weight(), rng))

    def plain_confounders(self) -> Ints:
        """The controls that plainly matter, in the chain that now has the most of them."""
        sampler = self.sampler
        sets = (one.stable_members(sampler.weight, tuning.PLAIN_LOG_ODDS) for one in sampler.chains)
        return self.joint.candidates.controls(max(sets, key=len))

    @own_threads()
    def averaged(self) -> Averaged:
        joint, sampler, weight = self.joint, self.sampler, self.sampler.weight
        on_rows = weight if weight.columns is joint.columns else joint.weight(weight.size_prior)

        def summarise(draws: Draws) -> Averaged:
            joint.refuse_explained_treatment(draws)
            effects, spreads = joint.slopes(draws)
            variances = spreads / (joint.df - 1 - draws.sizes)
            return Averaged(joint, draws, effects, variances, sampler.stable_sets)

        return summarise(sampler.draw_until(lambda so: summarise(so).shortfall(), on_rows, DRAWS))


@dataclass(frozen=True, eq=False)
class Averaged:
    """Sampled sets, each with its least-squares effect and that effect's plain variance."""

    joint: Joint
    draws: Draws
    effects: Floats
    variances: Floats
    stable_sets: list[Ints]

    def shortfall(self) -> float:
        """The factor by which the draws are too few."""
        allowed = tuning.MONTE_CARLO_SHARE**2 * (self.variances.mean() + self.effects.var())
        if self.effects.shape[1] > SLOW_DRAWS:
            allowed /= 2
        return monte_carlo_error(self.effects) ** 2 / allowed if allowed > 0 else 0.0

    def unseen_bias(self) -> float:
        """That from one confounder which fits no better than the best of the idle controls."""
        excess = (
            np.log(len(self.joint.design.columns) + 1) ** 2 / self.joint.df - tuning.COVERED_BIAS**2
        )
        return float(np.sqrt(max(excess, 0) * self.variances.mean()))

    def estimate(self, level: float, errors: str, allowance: float = 0.0) -> Estimate:
        ratio, df, jump, scores = self._sandwich(errors)
        within = ratio * self.variances.mean()
        variance = within + tuning.BETWEEN_SETS * self.effects.var() + allowance**2
        error = monte_carlo_error(self.effects)
        notes: tuple[str, ...] = ()
        if error > WORST_MONTE_CARLO_SHARE * variance**0.5:
            notes = (
                "Very different sets of controls fit, and the chains mixed slowly among them.",
            )
        # The spread between sets is known from many draws, so it adds no doubt about the variance.
        df *= variance / within
        facts = self.joint.facts(self.draws) | {"monte_carlo_error": error}
        fit = skewed_estimate(self.effects.mean(), variance, jump, level, df, facts, notes)
        return replace(fit, scores=scores)

    def _sandwich(self, errors: str) -> tuple[float, float, float, Floats]:
        """The ratio of the sandwich to the plain variance, its df, the jump and the scores.

        Null controls get into a set by fitting the largest residuals, hiding heteroskedasticity.
        So these are measured without them.
        """
        data, candidates = self.joint.data, self.joint.candidates
        affordable = self.effects.shape[1] // DRAWS_PER_SANDWICH
        wanted = min(max(affordable, LEAST_SANDWICHES), MOST_SANDWICHES, len(self.stable_sets))
        spaced = np.linspace(len(self.stable_sets) - 1, 0, wanted).astype(int)
        counts = Counter(tuple(candidates.controls(self.stable_sets[at])) for at in spaced)
        terms, scores = [], np.zeros(data.design.n)
        for members, count in counts.items():
            fit = least_squares(data, np.array(members, np.int64))
            ratio, df = fit.variance_ratio(errors)
            terms.append((ratio, 1 / df, fit.jump(errors)))
            scores += count / wanted * fit.scores
        ratio, doubt, jump = np.average(np.array(terms), axis=0, weights=list(counts.values()))
        return ratio, 1 / doubt, jump, scores
