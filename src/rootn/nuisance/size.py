"""How much of the data's degrees of freedom least squares on all the controls would use."""

from typing import NamedTuple

import numpy as np

from rootn.linear.design import Design
from rootn.linear.responses import Responses
from rootn.nuisance import tuning

PROBES = 8


class Size(NamedTuple):
    """Rows, or clusters if whole ones are treated and that is tighter, and the controls on them."""

    units: int
    controls: int

    @property
    def controls_per_row(self) -> float:
        return self.controls / max(self.units, 1)


def sizes(responses: Responses) -> list[Size]:
    """That of the rows and, for a treatment given to whole clusters, that of the clusters."""
    design = responses.design
    rows = Size(design.df, len(design.columns))
    if design.cluster is None or not treats_whole_clusters(responses):
        return [rows]
    return [rows, Size(design.cluster.count, cluster_level_controls(design))]


def treats_whole_clusters(responses: Responses) -> bool:
    """As given or as projected, since kept controls may add variation within clusters."""
    design, cluster = responses.design, responses.design.cluster
    forms = responses.values[0], design.partialled.unweighted(responses.projected[0])
    return bool(cluster and max(map(cluster.correlation_within, forms)) > tuning.CLUSTER_LEVEL)


def cluster_level_controls(design: Design) -> int:
    """How many are constant within clusters, and so orthogonal to what sums to 0 in each."""
    assert design.cluster is not None
    roots = design.partialled.constant()
    noise = np.random.default_rng(0).standard_normal((PROBES, design.n))
    probes = roots * design.cluster.demean(noise / roots, roots**2)
    varying = np.mean(design.products(probes) ** 2, axis=0)
    return int(np.count_nonzero(varying < 1 - tuning.CLUSTER_LEVEL))


def controls_per_row(responses: Responses) -> float:
    return max(size.controls_per_row for size in sizes(responses))
