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


def share_between_clusters(responses: Responses) -> float:
    """The treatment's, as given or as projected: kept controls may add variation within them."""
    design, cluster = responses.design, responses.design.cluster
    forms = [design.partialled.unweighted(responses.projected[0])]
    if not design.partialled.factors:  # which may have taken away what the clusters shared
        forms.append(responses.values[0])
    return max(map(cluster.correlation_within, forms)) if cluster else 0.0


def treats_whole_clusters(responses: Responses) -> bool:
    return share_between_clusters(responses) > tuning.CLUSTER_LEVEL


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
