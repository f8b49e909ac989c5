"""The tables of methods for `mean` and `total`."""

from rootn.problems.mean.data import MeanData
from rootn.problems.method import Problem

_METHODS = {
    "hajek": "mean.hajek:Hajek",
    "horvitz-thompson": "mean.horvitz_thompson:HorvitzThompson",
    "augmented": "mean.augmented:Augmented",
    "unweighted": "mean.unweighted:Unweighted",
    "bayes": "mean.bayes:MeanBayes",
    "bayes-adjusted": "mean.bayes_adjusted:MeanBayesAdjusted",
}
MEAN: Problem[MeanData] = Problem("mean", _METHODS)
TOTAL: Problem[MeanData] = Problem("total", _METHODS)


def problem_for(data: MeanData) -> Problem[MeanData]:
    return TOTAL if data.total else MEAN
