"""Least squares on deviations from group means, with errors clustered by group."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from rootn.inference import sandwich
from rootn.inference.hat import Hat
from rootn.inference.intervals import t_estimate
from rootn.problems.method import Method, Request
from rootn.problems.slope.data import SlopeData
from rootn.result import Estimate


@dataclass(frozen=True)
class Within(Method[SlopeData]):
    """Assumes nothing about the group effects, so singletons tell it nothing."""

    name: ClassVar[str] = "within"
    honours: ClassVar[frozenset[str]] = frozenset({"controls", "classic"})

    def fit(self, data: SlopeData, request: Request) -> Estimate:
        variance, dof = clustered(data, request.errors)
        notes = data.design.regressors.notes
        return t_estimate(data.within.slope, variance**0.5, request.level, dof, notes=notes)


def clustered(data: SlopeData, errors: str) -> sandwich.Variance:
    """The variance of the within slope."""
    groups, regressors = data.design.groups, data.design.regressors
    basis, residuals = regressors.deviations, data.within.residuals
    x = basis[-1]
    if errors == "classic":
        singletons = int(np.count_nonzero(groups.sizes == 1))  # pyfixest drops them
        counted = len(x) - singletons, groups.count - singletons
        variance, dof = sandwich.classic(x, residuals, len(basis) + 1, groups, counted)
    elif len(basis) == 1:
        variance, dof = sandwich.robust_from_totals(groups.sums(x * residuals), groups.sums(x * x))
    else:
        variance, dof = sandwich.robust(x, residuals, Hat(basis), groups)
    return sandwich.Variance(variance / regressors.length**2, dof)
