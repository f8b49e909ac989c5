"""The default: all controls where that is cheap or called for, and weighting otherwise."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from scipy.special import fdtrc

from rootn.problems.effect.data import EffectData
from rootn.problems.effect.ols import OLS
from rootn.problems.effect.regress import Fit, least_squares
from rootn.problems.method import Method, Request
from rootn.result import Estimate

# Shares of the rows. So many controls lengthen the interval about 1.2, 1.6 and 2.6 times.
CHEAP, AFFORDABLE, BEARABLE = 1 / 3, 0.6, 0.85
DENSE_PVALUE = 0.1
USUALLY_IN = 0.5


@dataclass(frozen=True)
class Auto(Method[EffectData]):
    """`ols` needs no sparsity, so it runs unless `weighting` is both shorter and credible."""

    name: ClassVar[str] = "auto"
    honours: ClassVar[frozenset[str]] = OLS.honours

    def fit(self, data: EffectData, request: Request) -> Estimate:
        design = data.design
        freedom, p = design.n - design.base_rank, len(design.columns)
        if p <= CHEAP * freedom:
            return _all_controls(data, request)
        from rootn.problems.effect.weighting import Averaged  # spares `ols` the import of numba

        averaged = Averaged.of(data, request.rng)
        if p <= min(BEARABLE * freedom, freedom - 6):
            usual = np.flatnonzero(averaged.draws.inclusion(p) > USUALLY_IN)
            some, every = (least_squares(data, subset) for subset in (usual, None))
            if _confounded(some, every):
                fit = _all_controls(data, request)
                note = "No small set of controls explains these data, so all were included."
                return replace(fit, notes=(*fit.notes, note))
        return replace(averaged.estimate(request), method="weighting")


def _all_controls(data: EffectData, request: Request) -> Estimate:
    return replace(OLS().fit(data, request), method=OLS.name)


def _confounded(some: Fit, every: Fit) -> bool:
    """Whether the further controls predict the treatment and move the effect.

    Where they are affordable, it is enough that they predict the treatment and the outcome.
    """
    further, left = every.rank - some.rank, len(every.d_residual) - every.rank
    d_before, y_before, d_after, y_after = (
        float(residual @ residual)
        for fit in (some, every)
        for residual in (fit.d_residual, fit.y_residual)
    )
    if not (further and d_before > d_after and y_after > 0):
        return False
    in_d = fdtrc(further, left + 1, (d_before / d_after - 1) * (left + 1) / further)
    in_y = fdtrc(further, left, max(y_before / y_after - 1, 0) * left / further)
    hausman = (some.estimate - every.estimate) ** 2 / (
        y_after / left * (1 / d_after - 1 / d_before)
    )
    moved = fdtrc(1, left, hausman) < DENSE_PVALUE
    affordable = every.rank <= AFFORDABLE * len(every.d_residual)
    return bool(in_d < DENSE_PVALUE and (moved or (affordable and in_y < DENSE_PVALUE)))
