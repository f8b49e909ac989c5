"""The ratio of two totals, from the mean of y - ratio * x, which is zero."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from rootn.arrays import Floats
from rootn.errors import InputError
from rootn.inference.intervals import t_estimate, t_quantile
from rootn.inference.ratios import ratio_set
from rootn.inference.survey.stratified import inner
from rootn.problems.mean.data import MeanData
from rootn.problems.mean.methods.augmented import linear_mean
from rootn.problems.mean.methods.frequentist import Linearised, LinearMethod, no_spread
from rootn.problems.method import Request
from rootn.result import Estimate
from rootn.tolerances import CANCELLED


@dataclass(frozen=True)
class Delta(LinearMethod):
    """The linearised ratio: the mean of y/x, weighted by the weights times x."""

    name: ClassVar[str] = "delta"
    supports: ClassVar[frozenset[str]] = LinearMethod.supports | {"totals"}

    def linearise(self, data: MeanData) -> Linearised:
        weights, (y, x) = data.final_weights, data.arrays[:2]
        divisor = weights * x
        total, masses = float(divisor.sum()), np.abs(divisor)
        mass = float(masses.sum())
        if not abs(total) > CANCELLED**0.5 * mass:
            raise InputError(f"The denominator of {data.target} has an estimated total of zero.")
        ratio = inner(weights, y) / total
        residuals = y - ratio * x
        if inner(residuals, residuals) < CANCELLED * inner(y, y):
            raise no_spread(data)
        divisor /= total
        if data.calibration is None:
            residuals *= weights
            linear = Linearised(ratio, residuals / total, divisor, data.design)
        else:
            linear = linear_mean(data, residuals * (weights.sum() / total))
        return replace(linear, estimate=ratio, shares=masses / mass, divisor=divisor)


@dataclass(frozen=True)
class Fieller(Delta):
    """Every r at which a t test finds the mean of y - r * x to be zero (Fieller, 1954)."""

    name: ClassVar[str] = "fieller"

    def estimate(self, data: MeanData, request: Request) -> Estimate:
        fit = super().estimate(data, request)
        if not data.design.sampled:
            return fit
        (y, x), weights = data.arrays[:2], data.final_weights
        robust, shares = request.errors == "robust", self.linearise(data).shares

        def variance(values: Floats) -> float:
            mean = linear_mean(data, values * (weights.sum() / inner(weights, x)))
            return replace(mean, shares=shares).variance(robust)[0]

        # In steps of a standard error from the estimate, the test is a quadratic.
        residuals = (y - fit.estimate * x) / fit.stderr
        at, below, above = (variance(residuals - step * x) for step in (0, -1, 1))
        tilt = (below - above) / 4
        noise = np.array([[(above + below) / 2 - at, tilt], [tilt, at]])
        steps = ratio_set(np.array([1.0, 0.0]), noise, t_quantile(request.level, fit.df))
        pieces = tuple(
            (fit.estimate + low * fit.stderr, fit.estimate + high * fit.stderr)
            for low, high in steps
        )
        ci = pieces[0][0], pieces[-1][1]
        pvalue = t_estimate(fit.estimate, variance(y) ** 0.5, request.level, fit.df).pvalue
        if np.isfinite(ci).all():
            return replace(fit, ci=ci, pvalue=pvalue)
        note = "The denominator's total cannot be told from zero, so the set is unbounded."
        return replace(fit, ci=ci, pieces=pieces, pvalue=pvalue, notes=(*fit.notes, note))
