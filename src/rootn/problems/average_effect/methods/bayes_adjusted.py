"""A posterior built for the average effect: its prior attends to what predicts the treatment."""

from dataclasses import dataclass
from typing import ClassVar

from rootn.problems.average_effect.data import AverageData
from rootn.problems.average_effect.methods.auto import Balancing
from rootn.problems.average_effect.methods.averaging import FittedModel
from rootn.problems.average_effect.methods.bayes import NormalPosterior
from rootn.problems.method import Request


@dataclass(frozen=True, kw_only=True)
class AverageBayesAdjusted(NormalPosterior):
    """The default's regression as a posterior: the outcome may follow the propensity.

    Attributes:
        draws: How many posterior draws to make.

    Examples:
        >>> world = rootn.worlds.VaryingEffects()  # simulated; the average effect is 1
        >>> y, d, controls = world(np.random.default_rng(1)).arrays
        >>> method = rootn.AverageBayesAdjusted()
        >>> low, high = rootn.average_effect(y, d, controls, method=method).ci
        >>> low < 1 < high
        True
    """

    name: ClassVar[str] = "bayes-adjusted"
    supports: ClassVar[frozenset[str]] = NormalPosterior.supports | {"propensity"}

    def model(self, data: AverageData, request: Request) -> FittedModel:
        return Balancing().model(data, request)
