"""The audit: does an interval hold in the worlds that the user's data cannot rule out?"""

from __future__ import annotations

import inspect
import math
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rootn.arrays import Seed
from rootn.data import options
from rootn.errors import InputError
from rootn.problems.method import Checked, Problem, part_of, problem_of, source_of
from rootn.problems.world import Direction, Shape
from rootn.progress import shown, task
from rootn.result import Estimate
from rootn.simulate.audit import doubts, verdict
from rootn.simulate.audit.budget import (
    COSTLY_ROWS,
    FITS_A_REP,
    SEARCH_SHARE,
    SIDE_SHARE,
    Trials,
    planned_reps,
)
from rootn.simulate.audit.result import Audit
from rootn.simulate.audit.search import Point, candidates, worst_of
from rootn.simulate.experiment import Experiment, isolated, whole_seed
from rootn.simulate.procedure import Procedure, ProcedureLike
from rootn.simulate.runner import Runner, Workers, checked_workers
from rootn.simulate.scores import Outcomes, Scores, failed, score
from rootn.simulate.workers import as_sent

CURVE_STRENGTHS = (0.0, 0.25, 0.5, 0.75, 1.0)
# Replicates from here on serve the search, so the final measurement shares none with it.
SEARCH_START = 10**8
PILOT_FITS = 2
HOPELESS_FITS = 10
SCALE_REPS = 40
ALTERNATIVE_REPS, FEWEST_ALTERNATIVE_REPS = 100, 30


def audit(
    fit: Estimate,
    procedure: ProcedureLike | None = None,
    *,
    reps: int | None = None,
    fits: int | None = None,
    seconds: float | None = None,
    workers: Workers = None,
    progress: bool = True,
    rng: Seed = 0,
) -> Audit:
    """Measure an interval's coverage in worlds that resemble the data behind `fit`.

    The audit keeps the design, fits the nuisance and the noise, and adds departures too faint
    for these data to detect. It searches them for the lowest coverage, then measures the worst
    again on fresh draws.

    Args:
        fit: An estimate from `effect`, `average_effect`, `mean`, `total`, `slope`, `weighted_sum`
            or `density_integral`. Its level is the coverage promised.
        procedure: What to audit; by default the fit's own method, with its options. Give another
            method, or a function of the problem's arrays, such as `(y, d, controls)`, that
            returns an `Estimate`, a `(low, high)` tuple or posterior draws. It also gets `rng`,
            `level`, and options in use such as `cluster`, if its signature names them.
        reps: The replicates in each of the fitted and the worst world. By default 300, or 100
            for `auto` on 3,000 rows or more, and up to 1200 for a close call. The whole audit makes
            about five times as many fits.
        fits: The most fits to make in all.
        seconds: About the most time to take. The answer then depends on the machine's speed.
        workers: A number of processes, or a Dask client. By default long work uses every core.
            The answer is the same on any number.
        progress: Whether long work shows its progress on standard error.
        rng: The seed.

    Returns:
        The findings: `status`, `coverage`, `worst_coverage`, `verdict` and more.

    Examples:
        >>> y, weights = rootn.worlds.UnequalSampling(200)(np.random.default_rng(0)).arrays
        >>> found = rootn.audit(rootn.mean(y, weights=weights), reps=20, workers=1)
        >>> found.coverage > 0.8
        True
    """
    source, seed = source_of(fit), whole_seed(rng)
    allowed = math.inf if seconds is None else options.number("seconds", seconds, above=0)
    deadline, workers = time.monotonic() + allowed, checked_workers(workers)
    tested = Procedure(source.method if procedure is None else procedure, fit.level, source.errors)
    tested.check(source.data)
    problem, open_ended = problem_of(source.data), reps is None and fits is None
    is_auto = tested.is_method and tested.name == "auto"  # which searches for terms in every fit
    brief = open_ended and is_auto and source.data.nobs >= COSTLY_ROWS
    planned = planned_reps(reps, fits, brief)
    direction, shapes = fitted_direction(source.data, seed)
    sent = as_sent(direction)
    experiment = Experiment(lambda point: sent.world(*point), [tested], seed)
    with (
        shown(progress),
        task(f"Auditing {tested.name}", planned * FITS_A_REP) as report,
        Runner(experiment, workers) as runner,
    ):
        trials = Trials(runner, report, deadline, math.inf if fits is None else fits - 1)
        answer = fit if procedure is None else _answer_on(source.data, trials, Point(shapes[0], 0))
        found, tried = _search(trials, shapes, planned)
        outcomes, limit = _measure(trials, found, direction.limit, planned, brief)
        doubt = direction.disagreement or doubts.of_answer(answer, outcomes[0.0])
        trials.settle(found.shape, outcomes, fit.level, open_ended and not doubt, brief)
        curve = {strength: score(own) for strength, own in outcomes.items()}
        doubt = doubts.of_failures(outcomes, fit.level) or doubt
        if not tested.is_method and verdict.convicted([curve[0.0]], fit.level):
            doubt = _on_another_scale(trials, direction, outcomes[0.0]) or doubt
    worst, alternative = Point(found.shape, verdict.lowest(curve)), None
    fails = not doubt and verdict.convicted(curve.values(), fit.level)
    if fails and (count := trials.spare(min(planned, ALTERNATIVE_REPS))) >= FEWEST_ALTERNATIVE_REPS:
        alternative = _alternative(
            experiment, problem, source.data, worst, count, workers, deadline
        )
    return Audit(
        fit=fit,
        procedure=tested.name,
        subject=direction.subject or fit.target,
        answer=answer,
        curve=curve,
        shape=worst.shape,
        strength=worst.strength,
        world=direction.world(*worst),
        description=direction.describe(worst.shape, worst.strength or found.strength),
        bound=direction.bound,
        doubt=doubt,
        untested=direction.untested,
        widening=verdict.widening(outcomes[worst.strength], fit.level),
        alternative=alternative,
        limit=limit,
        limit_description=direction.describe(direction.limit, 1.0) if direction.limit else "",
        worlds_tried=tried,
        fits=trials.fits,
        errors=dict(Counter(trials.errors).most_common()),
        call=_call(procedure, tested.name, reps=reps, fits=fits, seconds=seconds, rng=seed),
        notes=(*_withheld(tested, source.data), *direction.caveats(worst.shape)),
    )


def fitted_direction(data: Checked, seed: int) -> tuple[Direction, list[Shape]]:
    """The worlds that resemble `data`, and their shapes in the order to search them."""
    rng = np.random.default_rng([seed, 0, 2])
    if (module := part_of(data, "audit")) is None:
        kind = data.problem.replace(".", " with ")
        raise InputError(f"The audit cannot judge {kind}: it has no worlds for that.")
    with isolated():
        direction = module.direction(data, rng)
        return direction, direction.shapes(rng)


def _call(procedure: ProcedureLike | None, name: str, **settings: float | None) -> str:
    """The audit as source code."""
    arguments = ["fit"]
    if procedure is not None:
        arguments.append(name if callable(procedure) else repr(procedure))
    arguments += [f"{key}={value}" for key, value in settings.items() if value is not None]
    return f"rootn.audit({', '.join(arguments)})"


def _withheld(tested: Procedure, data: Checked) -> list[str]:
    """A note on the fit's options that shape the worlds but never reach the user's function."""
    if tested.is_method or not data.keywords:
        return []
    named = inspect.signature(tested.given).parameters
    missing = ", ".join(keyword for keyword in data.keywords if keyword not in named)
    if not missing:
        return []
    return [f"{tested.name} was not given {missing}: its signature must name them."]


def _answer_on(data: Checked, trials: Trials, fitted: Point) -> Estimate | None:
    """The procedure's answer on the real data. One that never works is refused at once."""
    experiment = trials.runner.experiment
    tested = experiment.procedures[0]
    try:
        with isolated():
            returned = tested.fit(data, experiment.procedure_seed(SEARCH_START))
        estimate, stderr, low, high = tested.read(returned)
    except Exception as error:
        [outcomes] = trials.run([(fitted, range(SEARCH_START, SEARCH_START + HOPELESS_FITS))])
        if failed(outcomes).all():
            raise InputError(
                f"Procedure {tested.name!r} failed on these data and on {HOPELESS_FITS} simulated "
                f"sets like them. {type(error).__name__}: {error}"
            ) from error
        return None
    if isinstance(returned, Estimate):
        return returned
    return Estimate(
        estimate=estimate,
        stderr=stderr,
        ci=(low, high),
        pvalue=math.nan,
        level=tested.level,
        interval="confidence" if np.size(returned) == 2 else "credible",
        method=tested.name,
        problem=data.problem,
        target=data.target,
        nobs=data.nobs,
    )


def _search(trials: Trials, shapes: Sequence[Shape], reps: int) -> tuple[Point, int]:
    """The worst point found, and how many were tried."""
    if trials.deadline < math.inf:
        trials.run([(Point(shapes[0], 0.0), range(SEARCH_START, SEARCH_START + PILOT_FITS))])
        trials.require_time()
    fits = SEARCH_SHARE * trials.affordable(reps)
    now = time.monotonic()
    until = now + (trials.deadline - now) * 0.6  # whatever the pace, leave time to measure

    def simulate(points: Sequence[Point], replicates: range) -> list[Outcomes]:
        return trials.run([(point, replicates) for point in points], until)

    points = candidates(shapes, fits)
    return worst_of(points, simulate, fits, SEARCH_START), len(points)


def _measure(
    trials: Trials, worst: Point, limit: Shape | None, reps: int, brief: bool
) -> tuple[dict[float, Outcomes], Scores | None]:
    """Fresh outcomes along the worst shape, most at its two ends, and the scores at the limit."""
    main = (0.0, worst.strength)
    strengths = main if brief else CURVE_STRENGTHS
    shares = [(Point(worst.shape, at), 1 if at in main else SIDE_SHARE) for at in strengths]
    shares += [(Point(limit, 1.0), SIDE_SHARE)] if limit else []
    outcomes = trials.measure(shares, reps)
    return dict(zip(strengths, outcomes, strict=False)), score(outcomes[-1]) if limit else None


def _on_another_scale(trials: Trials, direction: Direction, fitted: Outcomes) -> str:
    """A function that seems to fail may only be estimating something else."""
    count = trials.spare(min(len(fitted), SCALE_REPS))
    if direction.other_effect is None or count <= 0:
        return ""
    [moved] = trials.run([(Point(direction.other_effect, 1.0), range(count))])
    return doubts.of_scale(fitted, moved)


def _alternative(
    experiment: Experiment,
    problem: Problem[Any],
    data: Checked,
    worst: Point,
    reps: int,
    workers: Workers,
    deadline: float,
) -> verdict.Alternative | None:
    """The problem's default in the worst world, unless that is what failed there."""
    tested, default = experiment.procedures[0], problem.method(next(iter(problem.methods)))
    if (tested.is_method and tested.name == default.name) or {*data.keywords} - default.supports:
        return None
    other = replace(experiment, procedures=[Procedure(default, tested.level)])
    with Runner(other, workers) as runner:
        [table] = runner.run([(worst, range(reps))], deadline=deadline)
    enough = len(table) >= FEWEST_ALTERNATIVE_REPS
    return verdict.Alternative(default.name, score(table[:, 0])) if enough else None
