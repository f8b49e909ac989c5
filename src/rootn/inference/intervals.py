"""From an estimate and its standard error to an interval and a p-value."""

import math
from collections.abc import Mapping
from typing import Any

from scipy.special import stdtr, stdtrit

from rootn.result import Estimate


def t_quantile(level: float, dof: float = math.inf) -> float:
    """The half-width, in standard errors, of a two-sided interval."""
    return float(stdtrit(dof, 0.5 + level / 2))


def t_estimate(
    estimate: float,
    stderr: float,
    level: float,
    dof: float = math.inf,
    diagnostics: Mapping[str, Any] | None = None,
    notes: tuple[str, ...] = (),
) -> Estimate:
    """The estimate with its t interval, which is the normal one when `dof` is infinite."""
    estimate, stderr = float(estimate), float(stderr)
    half = t_quantile(level, dof) * stderr
    pvalue = 2 * stdtr(dof, -abs(estimate) / stderr) if stderr > 0 else estimate == 0
    freedom = {"degrees_of_freedom": float(dof)} if math.isfinite(dof) else {}
    return Estimate(
        estimate=estimate,
        stderr=stderr,
        ci=(estimate - half, estimate + half),
        pvalue=float(pvalue),
        level=level,
        diagnostics=freedom | dict(diagnostics or {}),
        notes=notes,
    )
