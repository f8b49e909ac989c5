"""`effect` on a table beyond memory: one pass for the cross-products, and one for the scores."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NoReturn

import numpy as np

from rootn.arrays import Floats, Ints, Seed
from rootn.data.controls import Controls
from rootn.data.roles import Rows
from rootn.data.stream.reader import Stream
from rootn.data.stream.sample import Sample
from rootn.data.tables.blocks import BlockTable
from rootn.errors import InputError, cannot_stream
from rootn.inference.intervals import skewed_estimate
from rootn.inference.summed import SummedScores, block_sums
from rootn.linear.basis import residual_moments
from rootn.linear.collinearity import originals_by_gram
from rootn.linear.moments import Moments, SummedFit
from rootn.linear.row_block import Removal, RowBlock, residualise
from rootn.linear.screening import dropped_columns
from rootn.nuisance import tuning
from rootn.nuisance.terms.found import FoundTerms
from rootn.nuisance.terms.portable import PortableTerms
from rootn.nuisance.terms.search import find_terms
from rootn.problems.effect.assembly import effect_data, screened
from rootn.problems.effect.curves import Curved
from rootn.problems.effect.data import EffectData
from rootn.problems.effect.methods import EFFECT
from rootn.problems.effect.methods.auto import immaterial
from rootn.problems.effect.treatments import Regressors
from rootn.problems.method import Request
from rootn.problems.streaming import labelled
from rootn.result import Estimate
from rootn.tolerances import DEPENDENT, EXACT_FIT


def effect(
    y: Any,
    d: Any,
    controls: Any,
    data: BlockTable,
    keep: Any,
    exclude: Any,
    cluster: Any,
    weights: Any,
    where: Any,
    baseline: Any,
    errors: str,
    method: Any,
    level: float,
    rng: Seed,
) -> Estimate:
    method = EFFECT.method(method)
    if method.name not in ("auto", "ols"):
        raise cannot_stream(f"method={method.name!r}")
    request = Request.of(level, errors, rng)
    singles = {"y": y, "d": d, "weights": weights, "where": where, "cluster": cluster}
    stream = Stream.of(
        data, singles, {"keep": keep, "controls": controls}, exclude, baseline is not None
    )
    if (levels := stream.reader.fields[1].levels) is not None and len(levels) > 2:
        raise cannot_stream("a categorical treatment with more than two levels")
    columns, found = _Columns(baseline), None
    if method.name == "ols":  # only the checks need a sample
        sample = Sample.of(stream, lambda _: tuning.ROWS_SEARCHED, also=columns.moments)
        checked, moments = _checked(sample, baseline), sample.sums
    else:
        wanted = partial(tuning.rows_searched, width=stream.width)
        sample = Sample.of(stream, wanted, tuning.ROWS_SEARCHED // 2)
        checked = _checked(sample, baseline)
        screened(checked)
        found = find_terms(checked.responses, True, [checked.target, checked.outcome])
        width = stream.width + len(found.terms if found else ())
        if found and found.terms:
            columns = _Columns(baseline, PortableTerms.of(found, found.terms))
        moments = sample.stream.sum(columns.moments, "Summing cross-products", width)
    return _estimate(sample, checked, columns, moments, found, request)


def _estimate(
    sample: Sample,
    checked: EffectData,
    columns: _Columns,
    moments: Moments,
    found: FoundTerms | None,
    request: Request,
) -> Estimate:
    stream, given, errors = sample.stream, _all_controls(sample.rows), request.errors
    free, notes = _screened(moments, given)

    def fitted(terms: int, exactly: bool) -> SummedFit:
        """With the first so many terms. To be exact may take a pass over the table."""
        own, cut = moments.leading(2 + given.width + terms), columns.with_first(terms)

        def measured(contrasts: Floats) -> Floats:
            if not exactly:
                return np.vstack([np.eye(len(own.gram)), contrasts]) @ own.gram @ contrasts.T
            return stream.sum(partial(cut.refined, own, contrasts), "Fitting the controls")

        chosen = np.append(free, np.arange(2 + given.width, len(own.gram)))
        fit = SummedFit.of(own, own.whiten(chosen, measured))
        if own.lengths.constant[:2].any() or fit.square <= DEPENDENT * own.gram[1, 1]:
            _refuse(checked)
        return fit

    fit = linear = fitted(0, exactly=True)
    curved = Curved(checked, found, found.doubt if found and found.terms else 0.0)
    if found and found.terms:  # the last pass costs the square of their number, so few are better
        whole, singles = fitted(len(found.terms), exactly=False), len(found.members)
        if immaterial(whole, linear, curved.doubt):
            curved = curved.without_terms(checked)
        elif immaterial(whole, fitted(singles, exactly=False), 0.0):
            curved = replace(curved, found=replace(found, families=[]))
    if used := len(curved.found.terms) if curved.found else 0:
        fit = fitted(used, exactly=True)
    columns, moments = columns.with_first(used), moments.leading(2 + given.width + used)
    scores = partial(columns.scores, moments, fit)
    sums = SummedScores.of(stream.sum(scores, "Summing the scores", len(moments.gram)))
    variance, df = sums.variance(errors, len(fit.whiten) + 1)
    if min(sums.noise / moments.gram[0, 0], variance * sums.rows / sums.noise) <= EXACT_FIT:
        _refuse(checked)
    jump = 0.0 if errors == "classic" else sums.jump * fit.square**-0.5
    facts = {"independent_controls": _rank(fit, checked)}
    variance = variance / fit.square + curved.doubt**2
    estimate = fit.estimate + sums.drift * fit.square**-0.5
    result = skewed_estimate(estimate, variance, jump, request.level, df, facts, notes)
    result = curved.described(
        replace(result, method="ols"), None if fit is linear else linear.estimate
    )
    return labelled(result, checked, "effect", sums.rows, clusters=sums.clusters or None)


@dataclass(frozen=True, eq=False)
class _Columns:
    """The outcome, the treatment, the controls and the terms, with functions of a block of them."""

    baseline: Any
    terms: PortableTerms | None = None

    def with_first(self, terms: int) -> _Columns:
        return replace(self, terms=self.terms.first(terms) if self.terms and terms else None)

    def block(self, rows: Rows) -> RowBlock:
        (d,) = Regressors.of(rows, ["d"], self.baseline).columns
        parts = [rows.matrices.get(role) for role in ("controls", "keep")]
        given = list(filter(None, parts))
        weights = rows.numbers.get("weights")
        return RowBlock(
            np.vstack([rows.numbers["y"], d, *(part.values.T for part in given)]),
            tuple(one for part in given for one in part.categoricals),
            (),
            None if weights is None else np.sqrt(weights),
            np.empty((0, rows.count)),
            self.terms.on(*parts) if self.terms else None,
        )

    def moments(self, rows: Rows) -> Moments:
        return Moments.of(self.block(rows))

    def refined(self, moments: Moments, contrasts: Floats, rows: Rows) -> Floats:
        return residual_moments(residualise(self.block(rows), Removal(moments.centres)), contrasts)

    def scores(self, moments: Moments, fit: SummedFit, rows: Rows) -> dict[str, Any]:
        block, cluster = self.block(rows), rows.labels.get("cluster")
        values = residualise(block, Removal(moments.centres))
        hat = moments.hat(values, block.roots, fit.whiten, held=cluster is not None)
        return block_sums(fit.whiten[-1] @ values, fit.residual @ values, None, hat, cluster)


def _checked(sample: Sample, baseline: Any) -> EffectData:
    regressors = Regressors.of(sample.rows, ["d"], baseline)
    data = effect_data(sample.rows, regressors, 0)
    pool = replace(data.pool, design=replace(data.design, drawn_from=int(sample.sizes.sum())))
    return replace(data, pool=pool, notes=(*data.notes, *regressors.notes))


def _all_controls(rows: Rows) -> Controls:
    """Their names and levels, with no rows."""
    parts = [rows.matrices[role] for role in ("controls", "keep") if role in rows.matrices]
    names = [name for part in parts for name in part.names]
    return Controls(
        np.empty((0, len(names))), names, tuple(c for part in parts for c in part.categoricals)
    )


def _screened(moments: Moments, controls: Controls) -> tuple[Ints, tuple[str, ...]]:
    """The columns of the controls that add something, and notes on the others."""
    own = slice(2, 2 + controls.width)
    lengths = Moments(moments.n, moments.mass, moments.centres[own], moments.gram[own, own]).lengths
    originals = originals_by_gram(moments.gram[own, own] / np.outer(lengths.scales, lengths.scales))
    free = ~lengths.constant & (originals == np.arange(controls.width))
    for owner in range(len(controls.names), len(controls.columns)):
        levels = np.flatnonzero(controls.owners == owner)
        if (
            np.count_nonzero(moments.centres[own][levels]) > 2
        ):  # spares a pass to find them collinear
            free[levels[moments.centres[own][levels].argmax()]] = False
        lengths.constant[levels] &= moments.centres[own][levels] > 0  # unused levels are no news
    return 2 + np.flatnonzero(free), tuple(dropped_columns(controls, lengths, originals, ""))


def _rank(fit: SummedFit, checked: EffectData) -> int:
    """That of the free controls."""
    return len(fit.whiten) - checked.design.partialled.rank


def _refuse(sample: EffectData) -> NoReturn:
    """What holds exactly in the table holds in its sample, where the usual refusal names it."""
    screened(sample)
    raise InputError(
        "The controls determine the treatment or the outcome, so there is no error to measure."
    )
