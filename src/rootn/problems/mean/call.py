"""`rootn.mean`, `total`, `shares`, `ratio` and `quantile`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from inspect import signature
from typing import Any

import numpy as np

from rootn.arrays import Seed
from rootn.data import options
from rootn.errors import InputError
from rootn.problems.mean.data import MeanData
from rootn.problems.mean.domains import solve
from rootn.problems.mean.survey import Survey, has_both_signs, read_survey
from rootn.problems.method import Method
from rootn.problems.streaming import streams
from rootn.result import Estimate, Estimates

MOST_QUANTILES = 1000
_DESCRIBING = [*signature(read_survey).parameters][1:]


@streams
def mean(
    y: Any,
    *,
    data: Any = None,
    weights: Any = None,
    probs: Any = None,
    strata: Any = None,
    cluster: Any = None,
    fpc: Any = None,
    replicates: Any = None,
    where: Any = None,
    by: Any = None,
    population: float | None = None,
    totals: Mapping[str, Any] | None = None,
    method: str | Method[MeanData] | None = None,
    errors: str = "robust",
    level: float = 0.95,
    rng: Seed = 0,
) -> Estimate | Estimates:
    """Estimate a population's mean, or a proportion, from a sample with unequal probabilities.

    Each of the arguments from `y` to `by` is a column's name in `data`, or an array. For
    `weights`, `probs` and `fpc`, a single number serves for every row.

    Args:
        y: The outcome. If it has two values, the interval stays between them. Rows where it is
            missing are left out of the estimate but stay in the design. If it holds words, the
            result is their `shares`.
        data: A pandas, polars or Arrow frame, a dict of columns, or a file's path. A folder of
            Parquet files or a Dask frame may be larger than memory.
        weights: How many members of the population each row stands for. With no `strata`,
            `cluster` or `fpc`, the rows count as drawn with replacement.
        probs: Each row's probability of being sampled, instead of `weights`. With no `strata`,
            `cluster` or `fpc`, members count as sampled independently (Poisson sampling).
        strata: The groups that were sampled separately, or a list with one entry a stage.
        cluster: The groups that were drawn whole, or a list with one entry a stage.
        fpc: The number of units in each row's stratum in the population, or the fraction of them
            drawn; or a list with one entry a stage.
        replicates: `Replicates`, for a file that has replicate weights in place of strata and
            clusters.
        where: A mask or a 0/1 column that selects a domain. Use it instead of dropping rows,
            since the variance needs the whole design.
        by: A column of labels, or a list of them, with a domain for each label.
        population: The number of members in the population, for the methods that can use it.
            It is no finite-population correction; that is `fpc`.
        totals: Known population totals to calibrate on, by column name: `{"income": 5.2e9}` for
            numbers, `{"sex": {"f": 5100, "m": 4900}}` for labels.
        method: `"hajek"`, `"horvitz-thompson"`, `"augmented"`, `"unweighted"`, `"bayes"` or
            `"bayes-adjusted"`; or `MeanBayes` or `MeanBayesAdjusted` with settings. By default
            `"hajek"`, or `"augmented"` if there are `totals`.
        errors: `"robust"` corrects for leverage and uses effective degrees of freedom.
            `"classic"` is the linearised error of R's survey, with t on the design's degrees of
            freedom. Neither assumes equal variances.
        level: The interval's level.
        rng: The seed of the posterior draws.

    Returns:
        An `Estimate`; with `by`, `Estimates` with a row for each domain, whose
        `contrast(a, b)` and `equal()` compare the domains.

    Raises:
        InputError: If the data or an option cannot be used.

    Examples:
        >>> rootn.mean([3.0, 5.0, 4.0, 9.0], weights=[10, 10, 20, 10]).estimate
        5.0
    """
    survey = _read("mean", locals())
    return solve(survey, _for_means(survey) if method is None else method, level, errors, rng)


@streams
def total(
    y: Any,
    *,
    data: Any = None,
    weights: Any = None,
    probs: Any = None,
    strata: Any = None,
    cluster: Any = None,
    fpc: Any = None,
    replicates: Any = None,
    where: Any = None,
    by: Any = None,
    population: float | None = None,
    totals: Mapping[str, Any] | None = None,
    method: str | Method[MeanData] | None = None,
    errors: str = "robust",
    level: float = 0.95,
    rng: Seed = 0,
) -> Estimate | Estimates:
    """Estimate a population's total, or a count, from a sample with unequal probabilities.

    The arguments and the result are those of `mean`. Here the scale of `weights` matters, and one
    of `weights`, `probs`, `fpc` and `population` is needed. The default method is
    `"horvitz-thompson"`, or `"augmented"` if there is a `population` or there are `totals`. An
    outcome of words gives a count for each.

    Examples:
        >>> rootn.total([3.0, 5.0, 4.0, 9.0], weights=[10, 10, 20, 10]).estimate
        250.0
    """
    survey = _read("total", locals())
    default = "horvitz-thompson" if survey.whole.size is None else "augmented"
    return solve(survey, default if method is None else method, level, errors, rng)


def shares(
    y: Any,
    *,
    data: Any = None,
    weights: Any = None,
    probs: Any = None,
    strata: Any = None,
    cluster: Any = None,
    fpc: Any = None,
    replicates: Any = None,
    where: Any = None,
    by: Any = None,
    population: float | None = None,
    totals: Mapping[str, Any] | None = None,
    method: str | Method[MeanData] | None = None,
    errors: str = "robust",
    level: float = 0.95,
    rng: Seed = 0,
) -> Estimates:
    """Estimate the share of the population in each category of `y`, be it words or codes.

    The arguments are those of `mean`. The result has a row for each category; with `by`, for each
    domain and category, labelled as in `"north, owner"`. A domain's shares sum to 1.

    Examples:
        >>> found = rootn.shares(["own", "rent", "own", "rent"], weights=[30, 10, 30, 10])
        >>> found["rent"].estimate
        0.25
    """
    survey = _read("shares", locals())
    found = solve(survey, _for_means(survey) if method is None else method, level, errors, rng)
    assert isinstance(found, Estimates)
    return found


def ratio(
    y: Any,
    x: Any,
    *,
    data: Any = None,
    weights: Any = None,
    probs: Any = None,
    strata: Any = None,
    cluster: Any = None,
    fpc: Any = None,
    replicates: Any = None,
    where: Any = None,
    by: Any = None,
    population: float | None = None,
    totals: Mapping[str, Any] | None = None,
    method: str | Method[MeanData] | None = None,
    errors: str = "robust",
    level: float = 0.95,
    rng: Seed = 0,
) -> Estimate | Estimates:
    """Estimate the population's total of `y` over its total of `x`.

    The other arguments and the result are those of `mean`. A row that lacks either value is left
    out of both totals. `method` is `"delta"`, the linearised interval, or `"fieller"`, which holds
    however near zero the total of `x` is and may be unbounded. The default is `"delta"`, or
    `"fieller"` if `x` has both signs and the errors are robust.

    Examples:
        >>> rootn.ratio([3.0, 5.0, 4.0, 9.0], [1, 2, 2, 3], weights=[10, 10, 20, 10]).estimate
        2.5
    """
    if x is None:
        raise InputError("x must be the denominator: a column's name or an array.")
    survey = _read("ratio", locals())
    if method is None:
        signed = errors == "robust" and has_both_signs(survey.whole.arrays[1])
        method = "fieller" if signed else "delta"
    return solve(survey, method, level, errors, rng)


def quantile(
    y: Any,
    q: float | Sequence[float] = 0.5,
    *,
    data: Any = None,
    weights: Any = None,
    probs: Any = None,
    strata: Any = None,
    cluster: Any = None,
    fpc: Any = None,
    replicates: Any = None,
    where: Any = None,
    by: Any = None,
    population: float | None = None,
    totals: Mapping[str, Any] | None = None,
    method: str | Method[MeanData] | None = None,
    errors: str = "robust",
    level: float = 0.95,
    rng: Seed = 0,
) -> Estimate | Estimates:
    """Estimate the least value that a share `q` of the population does not exceed.

    The other arguments are those of `mean`, and the one method is `"woodruff"`. A list in `q` gives
    `Estimates` with a row for each. The interval's ends are values in the sample; an end that the
    sample is too small to bound is infinite.

    Examples:
        >>> fit = rootn.quantile(range(1, 101), 0.5)
        >>> fit.estimate, fit.ci
        (50.0, (40.0, 61.0))
    """
    given = np.asarray(q, object)
    if not 0 < given.size <= MOST_QUANTILES:
        raise InputError(f"Give 1 to {MOST_QUANTILES:,} numbers as q, not {given.size:,}.")
    levels = [options.number("q", one, 0, 1) for one in given.ravel().tolist()]
    survey = _read("quantile", locals())
    whole = replace(survey.whole, quantile=levels[0])
    survey = replace(survey, whole=whole, quantiles=levels if given.ndim else ())
    return solve(survey, "woodruff" if method is None else method, level, errors, rng)


def _read(call: str, given: Mapping[str, Any]) -> Survey:
    """From the call's own arguments, whose names the calls share."""
    return read_survey(call, **{name: given[name] for name in _DESCRIBING if name in given})


def _for_means(survey: Survey) -> str:
    calibration = survey.whole.calibration
    return "augmented" if calibration and calibration.totals else "hajek"
