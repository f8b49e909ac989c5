"""Intervals for more controls than rows: without sparsity, or with it unless the data object."""

from dataclasses import replace

import numpy as np
from scipy.special import stdtr

from rootn.inference.intervals import covering, t_quantile
from rootn.inference.ratios import ratio_set, ratio_statistic
from rootn.linear.least_squares import least_squares
from rootn.linear.responses import Responses
from rootn.nuisance import tuning
from rootn.nuisance.dense.remainder import Remainder
from rootn.nuisance.subsets.averaged import Chains
from rootn.nuisance.subsets.candidates import Pool
from rootn.result import Estimate

DENSE_NOTE = "No small set of controls explains these data, so the interval allows for all of them."
UNINFORMATIVE = (
    "These data can hardly tell dense confounding from noise. The interval ends where under a "
    "tenth of the treatment's remaining variation would be its own."
)


def warmed_up(responses: Responses, pool: Pool) -> Chains:
    """Unlike sets can fit alike, so a fixed seed keeps the choice among them out of `rng`."""
    return Chains.of(responses, pool, np.random.default_rng(0))


def remainder(chains: Chains, dtype: type = np.float64) -> Remainder:
    count = len(chains.joint.design.columns)
    return Remainder.of(chains.whitened, count, chains.plain_confounders(), dtype)


def dense_evidence(chains: Chains) -> tuple[float, float]:
    """Measured without sampling weights, whose heavy rows would pass for a dense part."""
    whitened, design = chains.whitened, chains.joint.design
    roots, columns = design.partialled.roots, whitened.columns
    if roots is not None and not columns.is_gram and columns.rows.shape[1] == design.n:
        whitened = replace(
            whitened,
            columns=replace(columns, rows=columns.rows / roots),
            responses=whitened.responses / roots,
            design_effect=whitened.design_effect if design.cluster else 1.0,
        )
    return remainder(replace(chains, whitened=whitened), np.float32).evidence()


def dense_estimate(chains: Chains, level: float) -> Estimate:
    joint, plain = chains.joint, chains.plain_confounders()
    fit = least_squares(joint.data, plain)  # refuses a treatment that they determine
    rest = remainder(chains)
    start, unit = joint.start + joint.unit * rest.start, joint.unit * rest.unit
    products, covariance, df = rest.moments()
    if chains.whitened.columns is joint.columns:  # the noise may follow the treatment
        covariance = covariance * max(fit.variance_ratio("robust")[0] / rest.design_effect, 1)
    quantile, most = t_quantile(level, df), tuning.MOST_DENSE_BIAS
    pieces = np.clip(ratio_set(products, covariance, quantile), -most, most)
    pieces = pieces[pieces[:, 0] < pieces[:, 1]]
    low, high = (pieces.min(), pieces.max()) if len(pieces) else (-most, most)
    slope = np.clip(products[1] / products[0], low, high) if products[0] > 0 else (low + high) / 2
    ci = float(start + unit * low), float(start + unit * high)
    pvalue = 2 * stdtr(df, -abs(ratio_statistic(products, covariance, -start / unit)))
    return Estimate(
        estimate=float(start + unit * slope),
        stderr=(ci[1] - ci[0]) / (2 * quantile),
        ci=ci,
        pvalue=float(pvalue if abs(start) < most * unit else 0),
        level=level,
        method="dense",
        diagnostics={
            "degrees_of_freedom": df,
            "plain_confounders": [joint.design.names[j] for j in plain],
        },
        notes=(UNINFORMATIVE,) if max(-low, high) == most else (),
    )


def sparse_or_dense(
    chains: Chains, level: float, errors: str, rng: np.random.Generator, doubt: float = 0.0
) -> Estimate:
    """The average over sets, or `dense_estimate` if the test finds a dense part."""
    seen, most = dense_evidence(chains)
    excess = seen - max(tuning.DENSE_Z, tuning.DENSE_Z_WITHOUT_POWER - most / 2)
    if excess <= 0:
        chains.sampler.reseed(rng)
        averaged = chains.averaged()
        allowance = float(np.hypot(doubt, averaged.unseen_bias()))
        return replace(averaged.estimate(level, errors, allowance), method="weighting")
    if excess > tuning.SURELY_DENSE:
        fit = dense_estimate(chains, level)
    else:  # either answer may be the right one, so the interval holds both
        plain = least_squares(chains.joint.data, chains.plain_confounders())
        fit = dense_estimate(chains, level**tuning.DOUBTFUL_DENSE_POWER)
        fit = covering(plain.interval(level, errors), fit)
    return replace(fit, notes=(DENSE_NOTE, *fit.notes))
