"""From posterior draws to an estimate."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rootn.arrays import Floats
from rootn.inference.chains import effective_size, rhat
from rootn.result import Estimate

WORST_TRUSTED_RHAT = 1.05


def posterior_estimate(
    draws: Floats,
    level: float,
    diagnostics: Mapping[str, Any] | None = None,
    notes: tuple[str, ...] = (),
) -> Estimate:
    """The posterior mean with its equal-tailed interval.

    Pass Markov chains as (chains, length), which adds their diagnostics, and independent draws
    as one row of numbers.
    """
    mixing: dict[str, Any] = {"chains": 1, "rhat": 1.0, "effective_draws": float(draws.size)}
    if draws.ndim == 2:
        mixing = {
            "chains": len(draws),
            "rhat": rhat(draws),
            "effective_draws": effective_size(draws),
        }
        if mixing["rhat"] > WORST_TRUSTED_RHAT:
            notes += (f"The chains disagree (R-hat {mixing['rhat']:.2f}): ask for more draws.",)
    flat = draws.ravel()
    low, high = np.quantile(flat, [0.5 - level / 2, 0.5 + level / 2])
    beyond_zero = min(np.count_nonzero(flat <= 0), np.count_nonzero(flat >= 0))
    return Estimate(
        estimate=float(flat.mean()),
        stderr=float(flat.std(ddof=1)),
        ci=(float(low), float(high)),
        pvalue=min(1.0, 2 * (int(beyond_zero) + 1) / (flat.size + 1)),
        level=level,
        interval="credible",
        diagnostics=mixing | dict(diagnostics or {}),
        notes=notes,
        draws=flat,
    )
