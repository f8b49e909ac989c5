"""A posterior built for the effect: one set of controls serves both regressions."""

from dataclasses import dataclass
from typing import ClassVar

from rootn.data import options
from rootn.inference import size_priors
from rootn.kernels.subsets import SubsetWeight
from rootn.problems.effect.bayes import Posterior
from rootn.problems.effect.evidence import idle_controls
from rootn.problems.effect.joint import Joint


@dataclass(frozen=True, kw_only=True)
class BayesAdjusted(Posterior):
    """Shared inclusion indicators, under a size prior that admits weak confounders.

    The prior on a set of k controls is `size_priors.generous` times (1 + g)^k. That factor repays
    what the two slabs charge for a member, so they can be wide enough to shrink nothing.

    Attributes:
        idle: About how many useless controls the prior lets in; by default it grows with the rows.
        slab: The prior variance of a control's standardised coefficient, over the noise variance.
        draws: Draws in each chain.
        chains: Chains.
    """

    idle: float | None = None
    slab: float = 1e4

    name: ClassVar[str] = "bayes-adjusted"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.idle is not None:
            options.number("idle", self.idle, above=0)

    def weight(self, joint: Joint) -> SubsetWeight:
        power = (joint.freedom - 1) / 2
        idle = self.idle or idle_controls(joint.freedom)
        prior = size_priors.generous(joint.freedom, len(joint.columns), power, idle)
        floor = 1 / (self.slab * joint.freedom)
        return joint.weight(prior, first_power=1.0, determinant_power=power, floor=floor)
