"""How much a set of controls weighs, allowing for clusters and sampling weights.

The weight det(S)^(-n/2) trusts the rows to be independent and alike. Where they are not, noise
would pass for evidence. So sets are judged on rows with their cluster's shared part taken out, and
the count of rows is deflated by what dependence or heteroskedasticity remains.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from rootn.arrays import Floats
from rootn.kernels.grouped.groups import Groups
from rootn.kernels.sampler.ensemble import Sampler
from rootn.kernels.sampler.weight import Columns, SubsetWeight
from rootn.linear.basis import orthonormal, outside, unit
from rootn.nuisance import tuning
from rootn.nuisance.size import treats_whole_clusters
from rootn.nuisance.subsets import size_priors
from rootn.nuisance.subsets.joint import Joint

PILOT_DRAWS = 12
PROBES = 128  # controls on which the design effect is measured
ROWS_PER_BLOCK = 1024


@dataclass(frozen=True, eq=False, repr=False)
class Whitened:
    """The candidates and the two responses, in `dimensions` that are as independent as may be."""

    columns: Columns
    cross: Floats
    responses: Floats
    totals: Floats
    dimensions: int
    design_effect: float = 1.0

    @classmethod
    def of(cls, joint: Joint, rng: np.random.Generator) -> Whitened:
        design = joint.design
        if not len(joint.columns) or (design.cluster is None and design.weights is None):
            return cls(joint.columns, joint.cross, joint.responses, np.eye(2), joint.df)
        # The noise is first taken to be all of each response, then what the stable members leave.
        pilot = Sampler(_for_noise(joint, joint.responses).weight(), rng, chains=2)
        pilot.draw(PILOT_DRAWS)
        stable = joint.candidates.rows(design, reduce(np.intersect1d, pilot.stable_sets))
        return _for_noise(joint, _less_fit(joint.responses, stable))

    def weight(self) -> SubsetWeight:
        """The weight on sets of controls that `weighting` samples."""
        df = int(self.dimensions / self.design_effect)
        power = tuning.LIKELIHOOD_POWER * df / 2
        prior = size_priors.generous(df, len(self.columns), power, tuning.null_controls(df))
        return SubsetWeight(self.columns, self.cross, self.totals, prior, determinant_power=power)


def _less_fit(values: Floats, on: Floats) -> Floats:
    return outside(orthonormal(unit(on)), values)


def _for_noise(joint: Joint, residuals: Floats) -> Whitened:
    noise = np.array([residuals[0], _less_fit(residuals[1:], residuals[:1])[0]])
    design, p = joint.design, len(joint.columns)
    probes = joint.candidates.rows(design, np.unique(np.linspace(0, p - 1, PROBES).astype(int)))
    cluster = design.cluster
    roots = design.partialled.constant()
    whiten = (
        Whitener.of(cluster, roots, treats_whole_clusters(joint.data), noise) if cluster else None
    )
    if whiten is None:
        effect = _design_effect(probes, noise, cluster)
        return Whitened(joint.columns, joint.cross, joint.responses, np.eye(2), joint.df, effect)
    partialled = np.linalg.qr(whiten(design.partialled.basis).T)[0].T

    def transform(values: Floats) -> Floats:
        return outside(partialled, whiten(values))

    responses = transform(joint.responses)
    matrix = np.empty((p, responses.shape[1]))
    for start in range(0, p, ROWS_PER_BLOCK):
        block = transform(
            joint.candidates.rows(design, np.arange(start, min(start + ROWS_PER_BLOCK, p)))
        )
        lengths = np.linalg.norm(block, axis=1, keepdims=True)
        matrix[start : start + len(block)] = block / np.where(lengths > 1e-8, lengths, np.inf)
    if whiten.collapses:
        df, effect = responses.shape[1] - len(partialled), 1.0
    else:
        df, effect = joint.df, _design_effect(transform(probes), transform(noise), cluster)
    totals = responses @ responses.T + 1e-30 * np.eye(2)
    return Whitened(Columns.of(matrix), matrix @ responses.T, responses, totals, df, effect)


def _design_effect(probes: Floats, noise: Floats, cluster: Groups | None) -> float:
    """How many times more a control's product with the noise varies than independence implies."""
    effects = [1.0]
    for values in noise:
        scores = probes * values if cluster is None else cluster.sums(probes * values)
        independent = np.vdot(probes, probes) * np.mean(values**2)
        effects.append(np.vdot(scores, scores) / independent if independent > 0 else 1.0)
    return max(effects)


@dataclass(frozen=True, eq=False)
class Whitener:
    """Shrinks cluster means until noise with this correlation within clusters is independent."""

    cluster: Groups
    roots: Floats
    correlation: float
    collapses: bool  # the treatment does not vary within clusters, so only their means count

    @classmethod
    def of(cls, cluster: Groups, roots: Floats, whole: bool, noise: Floats) -> Whitener | None:
        """`whole` says whether whole clusters are treated."""
        in_d, in_y = (cluster.correlation_within(values / roots) for values in noise)
        collapses = whole or in_d > tuning.CLUSTER_LEVEL
        if not collapses and max(in_d, in_y) < 0.1 * cluster.count / len(roots):
            return None
        return cls(cluster, roots, min(max(in_d, in_y), tuning.CLUSTER_LEVEL), collapses)

    @cached_property
    def mass(self) -> Floats:
        return self.cluster.sums(self.roots**2)

    def __call__(self, values: Floats) -> Floats:
        means = self.cluster.sums(values * self.roots) / self.mass
        if self.collapses:
            return means
        odds = self.correlation / (1 - self.correlation)
        removed = means * (1 - (1 + odds * self.cluster.sizes) ** -0.5)
        return values - removed[:, self.cluster.codes] * self.roots
