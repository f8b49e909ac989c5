"""The table of methods for `effect`."""

from rootn.problems.effect.data import EffectData
from rootn.problems.method import Problem

EFFECT: Problem[EffectData] = Problem(
    "effect",
    {
        "auto": "effect.auto:Auto",
        "weighting": "effect.weighting:Weighting",
        "ols": "effect.ols:OLS",
        "double-selection": "effect.double_selection:DoubleSelection",
        "law-ritov": "effect.law_ritov:LawRitov",
        "debiased-lasso": "effect.debiased_lasso:DebiasedLasso",
        "dml": "effect.dml:DML",
        "bayes": "effect.bayes:Bayes",
        "bayes-adjusted": "effect.bayes_adjusted:BayesAdjusted",
    },
)


def problem_for(data: EffectData) -> Problem[EffectData]:
    return EFFECT
