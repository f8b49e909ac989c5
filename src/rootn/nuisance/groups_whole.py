"""Controls that selection must not split: a categorical's levels, and those of clusters."""

from dataclasses import replace

import numpy as np

from rootn.data.controls import Controls
from rootn.data.labels import Labels
from rootn.linear.design import MOST_LEVELS_EXPANDED, Design
from rootn.linear.responses import Responses
from rootn.nuisance import tuning
from rootn.nuisance.size import cluster_level_controls, share_between_clusters


def with_whole_groups(responses: Responses) -> Design:
    """The design with categoricals always kept, and clusters absorbed if controls span them."""
    design = responses.design
    if kept := _kept_whole(responses):
        controls, keep = design.controls, design.keep or Controls.of(np.empty((design.n, 0)))
        rest = tuple(one for one in controls.categoricals if one not in kept)
        design = replace(
            design,
            controls=replace(controls, categoricals=rest),
            keep=replace(keep, categoricals=(*keep.categoricals, *kept)),
        )
    if design.cluster and _spanned_clusters(responses):
        design = replace(design, absorb=(*design.absorb, design.cluster))
    return design


def _kept_whole(responses: Responses) -> list[Labels]:
    """All the categoricals if the rows can bear it, and otherwise those that plainly matter."""
    design = responses.design
    room = tuning.LEVELS_SHARE_OF_ROWS * design.df
    given = [one for one in design.controls.categoricals if one.count <= MOST_LEVELS_EXPANDED]
    if sum(one.count - 1 for one in given) <= room:
        return given
    residuals = np.linalg.qr(responses.projected.T)[0].T * design.df**0.5
    owners = design.expanded.owners[design.columns] - len(design.controls.names)
    gains = np.sum(design.products(residuals) ** 2, axis=0)
    excess, counts = (
        np.bincount(owners[owners >= 0], part[owners >= 0], len(given))
        for part in (gains - 2, np.ones(len(gains)))
    )
    z = excess / np.sqrt(4 * np.maximum(counts, 1))
    order = np.argsort(-z)
    affordable = np.cumsum([given[at].count - 1 for at in order]) <= room
    return [given[at] for at in order[affordable & (z[order] > np.log(len(given)) + 1)]]


def _spanned_clusters(responses: Responses) -> bool:
    """Whether controls could fit any cluster effect, while the treatment varies within clusters.

    Choosing among such controls would rest on the few clusters; comparing within them does not.
    """
    design, cluster = responses.design, responses.design.cluster
    assert cluster is not None
    if share_between_clusters(responses) > tuning.MOST_SHARED_IF_ABSORBED:
        return False
    return cluster_level_controls(design) > tuning.BEARABLE * cluster.count
