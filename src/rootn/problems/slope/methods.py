"""The table of methods for `slope`."""

from rootn.problems.method import Problem
from rootn.problems.slope.data import SlopeData

SLOPE: Problem[SlopeData] = Problem(
    "slope",
    {
        "within": "slope.within:Within",
        "random-effects": "slope.random_effects:RandomEffects",
        "bayes": "slope.bayes:SlopeBayes",
        "bayes-adjusted": "slope.bayes_adjusted:SlopeBayesAdjusted",
    },
)


def problem_for(data: SlopeData) -> Problem[SlopeData]:
    return SLOPE
