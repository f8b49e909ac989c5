"""The default: grow terms for the outcome and for the treatment, and balance them all."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache
from typing import ClassVar

import numpy as np

from rootn.arrays import Floats
from rootn.data.controls import Controls
from rootn.kernels.threads import own_threads
from rootn.linear.least_squares import least_squares
from rootn.linear.responses import Responses
from rootn.linear.ridge import Posterior
from rootn.nuisance import tuning
from rootn.nuisance.dense.estimate import sparse_or_dense, warmed_up
from rootn.nuisance.groups_whole import with_whole_groups
from rootn.nuisance.subsets.candidates import Pool
from rootn.problems.average_effect.data import EVERY_OPTION, AverageData, Target
from rootn.problems.average_effect.means import Means
from rootn.problems.average_effect.methods.averaging import AverageMethod, FittedModel
from rootn.problems.average_effect.surface import Kind, Layout, Surface
from rootn.problems.average_effect.terms import Assignment, SurfaceTerms, rows_allow_all
from rootn.problems.method import Request

ROUNDS = 3
FREE_SD = 1e4  # in standard deviations of the outcome


@dataclass(frozen=True)
class Balancing(AverageMethod):
    """A regression whose weights balance the terms, as far as that is worth the variance."""

    name: ClassVar[str] = "auto"
    supports: ClassVar[frozenset[str]] = EVERY_OPTION - {"classic"}
    searches: ClassVar[bool] = True

    @own_threads()
    def model(self, data: AverageData, request: Request) -> FittedModel:
        every_control = rows_allow_all(data)
        assignment = Assignment.of(data, every_control)
        terms = SurfaceTerms.of(data, every_control, assignment)
        surface = Surface.of(data, *terms.columns(), balancing_prior, ROUNDS)
        left_out = cache(lambda arm: _left_out(replace(data, arm=arm), surface, request))
        optimism = terms.optimism(data.design.df)

        def means(asked: AverageData, target: Target) -> Means:
            found = surface.means(asked, target)
            found = replace(found, residuals=found.residuals * optimism)
            if asked.propensity is not None:
                return _with_known_weights(found, surface, target)
            if every_control:
                return found
            # The arm that lies further from the target takes more of the correction.
            share = float(target.weights @ asked.dummies[asked.arm])
            shift, sd = left_out(asked.arm)
            parts = np.array([-share, 1 - share])
            return replace(found, values=found.values + shift * parts).with_bias(sd * parts)

        return FittedModel(
            assignment.propensity, means, terms.found.facts(), tuple(terms.found.notes())
        )


def balancing_prior(layout: Layout, last: Posterior) -> Floats:
    """Terms that matter are balanced all but exactly. The others' spread is learnt, above a floor.

    A floor keeps what the outcome does not visibly follow from being left unbalanced for free.
    """
    kinds, contrast, whole = layout.kinds, layout.is_contrast, layout.outcome_sd
    groups = 2 * kinds + contrast
    sizes = np.bincount(groups)
    determined = np.maximum(np.bincount(groups, last.determined), 1)
    learnt = np.sqrt(np.bincount(groups, last.coefficients**2) / determined)
    faint = tuning.FAINT_SPREAD * last.noise / np.sqrt(np.maximum(sizes, tuning.FEWEST_FAINT))
    sds = np.maximum(learnt, faint)[groups]

    sds[~contrast & (kinds <= Kind.VARYING)] = whole
    sds[contrast & (kinds == Kind.VARYING)] = tuning.VARYING_SPREAD * whole
    along = kinds == Kind.PROPENSITY
    sds[along] = np.maximum(sds, np.take(tuning.PROPENSITY_SPREAD, contrast) * last.noise)[along]
    # An effect tends to vary with what the outcome follows.
    shared = np.minimum(abs(last.coefficients[layout.terms]), whole / 2)
    sds = np.hypot(sds, tuning.EFFECT_OVER_SLOPE * shared * contrast)
    # Heavy tails, so that what is large in one arm alone is not passed on to the others.
    sds = np.hypot(sds, last.coefficients * (contrast & (kinds == Kind.VARYING)))
    return np.where(kinds == Kind.FREE, FREE_SD * whole, sds)


def _with_known_weights(means: Means, surface: Surface, target: Target) -> Means:
    """The residuals weighted by the known chances are added, so that no model need be right."""
    data, ridge = means.data, surface.ridge
    assert data.propensity is not None
    weights = (
        target.tilt * (data.dummies / data.propensity)[data.pair] / ridge.partialled.constant()
    )
    further = ridge.left_of(weights)
    values = means.values + weights @ ridge.residuals
    return replace(means, values=values, influence=means.influence + further)


def _left_out(data: AverageData, surface: Surface, request: Request) -> tuple[float, float]:
    """How far the controls that were too many to include move the effect, and the doubt in that.

    They are taken to shift every arm alike, so `effect`'s default can measure it.
    """
    kinds = surface.layout.kinds[: len(surface.shared)]
    chosen = surface.shared.values()[(kinds != Kind.FAINT) & (kinds != Kind.PROPENSITY)][1:]
    others = np.delete(data.dummies, data.pair, axis=0)
    design = replace(data.design, keep=Controls.of(np.vstack([others, chosen]).T, "term"))
    responses = Responses(design, (data.dummies[data.arm], data.y), data.target)
    short = least_squares(responses, np.arange(0)).interval(request.level, "robust")
    responses = replace(responses, design=with_whole_groups(responses))
    chains = warmed_up(responses, Pool(responses.design))
    long = sparse_or_dense(chains, request.level, "robust", request.rng)
    shift = long.estimate - short.estimate  # what was found is a guide to what was missed
    return shift, (shift**2 + max(long.stderr**2 - short.stderr**2, 0)) ** 0.5
