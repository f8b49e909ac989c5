"""`rootn average-effect`."""

from pathlib import Path
from typing import Annotated, Literal

import rootn
from rootn.cli.parameters import Columns, Errors, Level, Rng
from rootn.cli.show import save_plot, writable
from rootn.data.files import DataFile
from rootn.errors import InputError
from rootn.problems.streaming import rows_needed_for
from rootn.result import Estimate, Estimates

Picture = Annotated[Path | None, writable(".png", ".svg", ".pdf")]


def average_effect(
    data: DataFile,
    *,
    outcome: str,
    treatment: str,
    controls: Columns = None,
    estimand: Literal["ate", "att", "atc", "ato"] = "ate",
    scope: Literal["population", "sample"] = "population",
    scale: Literal["difference", "ratio", "odds-ratio"] = "difference",
    baseline: str | None = None,
    propensity: str | None = None,
    instruments: str | None = None,
    by: Columns = None,
    keep: Columns = None,
    exclude: Columns = None,
    absorb: Columns = None,
    cluster: Columns = None,
    strata: Columns = None,
    weights: str | None = None,
    where: str | None = None,
    missing: Literal["drop", "indicator"] = "drop",
    method: str = "auto",
    errors: Errors = "robust",
    level: Level = 0.95,
    rng: Rng = 0,
    balance: Picture = None,
    overlap: Picture = None,
) -> Estimate | Estimates:
    """Estimate the average effect of a treatment with two or more arms.

    Args:
        outcome: The outcome's column.
        treatment: The column of arms.
        controls: Names, patterns such as 'x*', or a formula. By default, every column that has no
            other role; '' for none.
        estimand: Whose effects are averaged: everyone's, the treated rows', the untreated rows',
            or those of rows that could have had either arm.
        scope: Whether the average is over the population, or over these very rows.
        scale: How the arms' means are compared.
        baseline: The arm that the others are compared with.
        propensity: The known chance of treatment: a number, or its column.
        instruments: A column with two values, such as an offer, for the effect on compliers.
        by: Columns of subgroups, which get an effect each.
        keep: Controls that are balanced exactly.
        exclude: Names or patterns of columns that are not to be controls.
        absorb: Columns of groups whose fixed effects are removed.
        cluster: The groups within which outcomes or treatments may be correlated.
        strata: The groups that a survey sampled separately.
        where: A 0/1 column that selects the rows to use.
        weights: The column of sampling weights.
        missing: indicator keeps the rows that lack only controls; drop leaves them out.
        method: auto, regression, ipw, aipw, bayes or bayes-adjusted.
        balance: Save a plot of the controls' balance, before and after weighting.
        overlap: Save a plot of the chance of treatment in each arm.
    """
    known = propensity is not None and propensity.replace(".", "", 1).isdecimal()
    with rows_needed_for("--balance or --overlap" if balance or overlap else ""):
        fit = rootn.average_effect(
            outcome,
            treatment,
            controls,
            data=data,
            estimand=estimand,
            scope=scope,
            scale=scale,
            baseline=baseline,
            propensity=float(propensity or 0) if known else propensity,
            instruments=instruments,
            by=by,
            keep=keep,
            exclude=exclude,
            absorb=absorb,
            cluster=cluster,
            strata=strata,
            weights=weights,
            where=where,
            missing=missing,
            method=method,
            errors=errors,
            level=level,
            rng=rng,
        )
    if (balance or overlap) and isinstance(fit, Estimates):
        raise InputError("--balance and --overlap show one comparison: two arms, without --by.")
    if balance:
        save_plot(fit.balance, balance)
    if overlap:
        save_plot(fit.overlap, overlap)
    return fit
