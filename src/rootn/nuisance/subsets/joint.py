"""The treatment and the outcome as the subset sampler sees them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from rootn.arrays import Floats
from rootn.errors import InputError, listing
from rootn.kernels.sampler.weight import Columns, Draws, SubsetWeight
from rootn.linear.design import Design
from rootn.linear.responses import Responses
from rootn.nuisance.size import treats_whole_clusters
from rootn.nuisance.subsets.candidates import Candidates
from rootn.nuisance.subsets.response import Response

LEAST_DF = 4
NOTHING_LEFT = 1e-9  # of the treatment's variation
CONTROLS_SHOWN = 6


@dataclass(frozen=True, eq=False)
class Joint:
    """The treatment, and what it leaves of the outcome, each of unit length.

    That frees the sampler from units. A slope b between the two is an effect of start + unit·b.
    """

    data: Responses
    candidates: Candidates
    responses: Floats
    cross: Floats
    df: int
    start: float
    unit: float

    @classmethod
    def of(cls, data: Responses, candidates: Candidates) -> Joint:
        design = data.design
        df = design.df
        if df < LEAST_DF:
            raise InputError(
                f"{design.n} rows are too few: beside the {design.partialled.rank} terms that are "
                f"always included, this method needs {LEAST_DF} more."
            )
        d, y = data.projected
        start = (d @ y) / (d @ d)
        responses = np.array([d, y - start * d])
        lengths = np.linalg.norm(responses, axis=1)
        responses /= np.where(lengths, lengths, 1)[:, None]
        cross = candidates.extend(design.products(responses).T)
        return cls(data, candidates, responses, cross, df, start, lengths[1] / lengths[0])

    @property
    def design(self) -> Design:
        return self.data.design

    @property
    def columns(self) -> Columns:
        return self.candidates.columns

    def weight(self, size_prior: Floats, **shape: Any) -> SubsetWeight:
        return SubsetWeight(self.columns, self.cross, np.eye(2), size_prior, **shape)

    def slopes(self, draws: Draws, floor: float = 0.0) -> tuple[Floats, Floats]:
        """Each set's least-squares effect, and its variance under independent, equal noise."""
        first, mixed, second = draws.residual_products(floor * np.eye(2))
        slope = mixed / first
        spread = np.maximum(second / first - slope**2, 0)
        return self.start + self.unit * slope, self.unit**2 * spread

    def refuse_explained_treatment(self, draws: Draws) -> None:
        """The sampler may find that some controls add up to the treatment."""
        left = draws.residual_products()[0]
        if left.min() < NOTHING_LEFT:
            at = np.unravel_index(left.argmin(), left.shape)
            used = self.candidates.controls(draws.sets[at][np.abs(draws.coefficients[at]) > 1e-4])
            names = listing([repr(self.design.names[j]) for j in used])
            raise InputError(
                f"The treatment {self.data.name!r} is a combination of the controls {names}, so "
                "its effect cannot be told from theirs. Exclude those that restate it."
            )

    def facts(self, draws: Draws) -> dict[str, Any]:
        """The controls most often in the sets, with their shares, and the mean size of a set."""
        names, shares = self.design.names, self.candidates.inclusion(draws)
        top = np.argsort(-shares, kind="stable")[:CONTROLS_SHOWN]
        return {
            "top_controls": {names[j]: round(float(shares[j]), 2) for j in top if shares[j]},
            "mean_set_size": round(float(draws.sizes.mean()), 1),
        }


def responses_of(data: Responses, columns: Columns) -> list[Response]:
    """The treatment and the outcome, each to be regressed on the free controls.

    If whole clusters are treated, cluster-level controls could fit the treatment exactly. So the
    df of both variables is then divided by their design effects (Kish).
    """
    design, cluster = data.design, data.design.cluster
    effects = np.ones(2)
    if cluster and treats_whole_clusters(data):
        shared = [*map(cluster.correlation_within, design.partialled.unweighted(data.projected))]
        effects += np.maximum(shared, 0) * (design.n / cluster.count - 1)
    return [
        Response(columns, design.products(v[None])[0], float(v @ v), max(int(df), 1))
        for v, df in zip(data.projected, design.df / effects, strict=True)
    ]
