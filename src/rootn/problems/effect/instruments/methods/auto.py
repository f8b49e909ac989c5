"""The default with instruments: add the terms that the data call for, and invert a test."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from rootn.arrays import Floats, Ints
from rootn.data.controls import Controls
from rootn.kernels.threads import own_threads
from rootn.linear.basis import squares
from rootn.linear.responses import Responses
from rootn.nuisance import tuning
from rootn.nuisance.groups_whole import with_whole_groups
from rootn.nuisance.lasso.plug_in_penalty import select
from rootn.nuisance.terms.found import FoundTerms
from rootn.nuisance.terms.search import find_terms
from rootn.problems.effect.curves import Curved
from rootn.problems.effect.instruments.data import WITH_INSTRUMENTS, InstrumentedData
from rootn.problems.effect.instruments.first_stage import FirstStage
from rootn.problems.effect.instruments.methods.anderson_rubin import anderson_rubin
from rootn.problems.effect.instruments.reduced_form import ReducedForm, instrument_of
from rootn.problems.effect.methods.auto import Auto
from rootn.problems.method import Method, Request
from rootn.result import Estimate

DETERMINED = "The instruments and controls determine the treatment, so it is its own instrument."


@dataclass(frozen=True)
class AutoIV(Method[InstrumentedData]):
    """`anderson-rubin` for one instrument or classic errors, and `jackknife` for several."""

    name: ClassVar[str] = "auto"
    supports: ClassVar[frozenset[str]] = WITH_INSTRUMENTS

    @own_threads()
    def fit(self, data: InstrumentedData, request: Request) -> Estimate:
        every_control = data.rows_allow_all
        linear = data if every_control else _with_plain_controls_kept(data)
        subset = None if every_control else np.arange(0)
        stage = FirstStage.of(linear, subset)
        if stage.exact:
            fit = Auto().fit(data, request)
            return replace(fit, notes=(DETERMINED, *fit.notes))
        responses = Responses(linear.design, (_index(linear, stage, subset), data.d, data.y))
        found = find_terms(responses, every_control, ["the instruments", data.target, data.outcome])
        if found is None or not found.terms:
            return Curved(linear, found).described(_solve(linear, stage, every_control, request))
        design = linear.design
        design = design.with_terms(found.columns()) if every_control else found.kept_in(design)
        bent = linear.on(design)
        curved = Curved(bent, found)
        with curved.explaining_refusals():
            after = FirstStage.of(bent, subset)
            if every_control and _immaterial(stage, after, found):
                return curved.without_terms(linear).described(_solve(linear, stage, True, request))
            fit = _solve(bent, after, every_control, request, found)
        slopes = stage.regression(instrument_of(stage))[1]
        return curved.described(fit, slopes[1] / slopes[0] if every_control else None)


def _with_plain_controls_kept(data: InstrumentedData) -> InstrumentedData:
    """Those that a strict lasso selects for d or y, beside which the first stage is fitted."""
    data = data.on(with_whole_groups(replace(data.z, values=(data.z.values[0], data.y))))
    design = data.design
    if not len(chosen := np.union1d(*select(design, data.responses.projected))):
        return data
    values = design.expanded.dense_columns(design.columns[chosen]).T
    plain = Controls(values, [design.names[j] for j in chosen])
    return data.on(replace(design, keep=design.keep.beside(plain) if design.keep else plain))


def _index(data: InstrumentedData, stage: FirstStage, subset: Ints | None) -> Floats:
    """The one instrument with its fit on the controls put back, so that the search can bend it."""
    varying, instrument = data.varying(subset), instrument_of(stage)
    unweighted = data.design.partialled.unweighted
    left, loadings = data.z.on(subset).residuals, stage.basis @ stage.instruments.T
    slopes = np.zeros(len(left))
    slopes[varying] = np.linalg.lstsq(loadings, stage.basis @ instrument, rcond=None)[0]
    slopes[varying] /= np.sqrt(squares(left)[varying])
    return unweighted(instrument - slopes @ left) + data.instruments.dense() @ slopes


def _solve(
    data: InstrumentedData,
    stage: FirstStage,
    every_control: bool,
    request: Request,
    found: FoundTerms | None = None,
) -> Estimate:
    if not every_control:
        form = ReducedForm.by_choosing(data, stage, request)
    elif request.errors == "classic":
        return anderson_rubin(stage, request)
    else:
        form = ReducedForm.by_least_squares(stage, request.errors)
    if found is not None:
        form = form.with_bias(found.shifts)
    return form.estimate(stage, request)


def _immaterial(before: FirstStage, after: FirstStage, found: FoundTerms) -> bool:
    """Whether the terms move no combination of the two slopes, nor change its precision."""
    slopes, covariances = [], []
    for stage in before, after:
        instrument = instrument_of(stage)
        _, own, residuals = stage.regression(
            instrument * np.sign(instrument @ instrument_of(before))
        )
        slopes.append(own)
        covariances.append(residuals @ residuals.T / (stage.room * squares(instrument)))
    if after.exact:
        return False
    whiten = np.linalg.inv(np.linalg.cholesky(covariances[1]))
    shift = sum(np.linalg.norm(whiten @ one) for one in (slopes[1] - slopes[0], found.shifts))
    sds = np.sqrt(np.linalg.eigvalsh(whiten @ covariances[0] @ whiten.T))
    return bool(shift < tuning.IMMATERIAL and abs(sds - 1).max() < tuning.IMMATERIAL / 10)
