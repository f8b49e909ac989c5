"""The default: add the terms that the data call for, and assume sparsity only where it must."""

from dataclasses import dataclass, replace
from typing import ClassVar

from rootn.inference.intervals import covering
from rootn.kernels.threads import own_threads
from rootn.linear.least_squares import LeastSquares, least_squares
from rootn.linear.moments import SummedFit
from rootn.nuisance import tuning
from rootn.nuisance.dense.estimate import sparse_or_dense, warmed_up
from rootn.nuisance.size import controls_per_row
from rootn.problems.effect.curves import Curved, with_terms
from rootn.problems.effect.data import EVERY_OPTION, EffectData
from rootn.problems.method import Method, Request
from rootn.result import Estimate

Fit = LeastSquares | SummedFit


@dataclass(frozen=True)
class Auto(Method[EffectData]):
    """`ols` while the rows allow it; beyond that `weighting`, or `dense` if the data object."""

    name: ClassVar[str] = "auto"
    supports: ClassVar[frozenset[str]] = EVERY_OPTION

    @own_threads()
    def fit(self, data: EffectData, request: Request) -> Estimate:
        every_control = controls_per_row(data.responses) <= tuning.BEARABLE
        linear = data if every_control else data.with_whole_groups
        curved = with_terms(linear, every_control, kept=not every_control)
        solve = _all_controls if every_control else _some_controls
        with curved.explaining_refusals():
            if every_control and curved.data is not linear and _immaterial(curved, linear):
                curved = curved.without_terms(linear)
            fit = solve(curved.data, request, curved.doubt)
        if curved.data is linear:
            return curved.described(fit)
        if every_control:
            return curved.described(fit, least_squares(linear.responses).estimate)
        plain = solve(linear, request, 0.0)
        overturned = not fit.ci[0] < plain.estimate < fit.ci[1]
        if overturned and curved.found and curved.found.tentative:  # either answer may be right
            fit = covering(plain, fit)
        return curved.described(fit, plain.estimate)


def _immaterial(curved: Curved, linear: EffectData) -> bool:
    fits = least_squares(curved.data.responses), least_squares(linear.responses)
    return immaterial(*fits, curved.doubt)


def immaterial(curved: Fit, linear: Fit, doubt: float) -> bool:
    """Whether the terms neither move the estimate nor change its precision."""
    stderr, plain = curved.plain_variance**0.5, linear.plain_variance**0.5
    shift = abs(curved.estimate - linear.estimate) + doubt
    return shift < tuning.IMMATERIAL * stderr and abs(stderr / plain - 1) < tuning.IMMATERIAL / 10


def _all_controls(data: EffectData, request: Request, doubt: float) -> Estimate:
    fit = least_squares(data.responses)
    facts = {"independent_controls": data.design.rank}
    found = fit.interval(request.level, request.errors, facts, allowance=doubt)
    return replace(found, method="ols")


def _some_controls(data: EffectData, request: Request, doubt: float) -> Estimate:
    chains = warmed_up(data.responses, data.pool)
    return sparse_or_dense(chains, request.level, request.errors, request.rng, doubt)
