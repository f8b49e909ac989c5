"""The responses' linear predictors, offered as variables: products cannot bend a long sum."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rootn.arrays import Floats, Ints
from rootn.data.controls import Controls
from rootn.kernels.blocks import join_blocks, row_blocks
from rootn.linear.responses import Responses

FEWEST_IN_AN_INDEX = 2.0  # variables, counted as Kish counts weights
MOST_TANGENTS = 30


class LinearFits(NamedTuple):
    """Each response's slopes on the variables, given the responses before it."""

    slopes: Floats
    sizes: Floats  # the same for variables of unit length

    @classmethod
    def of(cls, responses: Responses, subset: Ints | None, left_out: list[int]) -> LinearFits:
        """The variables are the design's controls, then its kept ones."""
        design, fits = responses.design, responses.on(subset)
        products = fits.residuals @ fits.residuals.T + 1e-14 * np.diag(responses.squares)
        mixing = np.linalg.inv(np.linalg.cholesky(products))
        chosen = np.arange(len(design.columns)) if subset is None else subset
        width, kept = design.expanded.width, design.kept
        slopes, sizes = np.zeros((2, len(mixing), width + (kept.width if kept else 0)))
        sizes[:, design.columns[chosen]] = mixing @ fits.coefficients
        slopes[:, design.columns[chosen]] = mixing @ fits.coefficients / design.scales[chosen]
        if kept:
            left = mixing @ np.array(responses.values) - _combined([design.expanded], slopes).T
            sizes[:, width + kept.columns] = Responses(kept, list(left)).on(None).coefficients
            slopes[:, width + kept.columns] = sizes[:, width + kept.columns] / kept.scales
        slopes[:, left_out] = sizes[:, left_out] = 0
        return cls(slopes, sizes)

    def ranked(self) -> Ints:
        """The variables that have a slope, those that matter most first."""
        squares = np.sum(self.sizes**2, axis=0)
        return np.argsort(-squares, kind="stable")[: np.count_nonzero(squares)]

    def spread(self) -> list[int]:
        """The responses whose predictor is more than one variable."""
        first, second = (np.sum(self.sizes**power, axis=1) for power in (2, 4))
        return np.flatnonzero(first**2 > FEWEST_IN_AN_INDEX * second).tolist()

    def ingredients(self, response: int) -> Ints:
        sizes = abs(self.sizes[response])
        return np.argsort(-sizes)[: min(np.count_nonzero(sizes), MOST_TANGENTS)]

    def indexes(self, parts: Sequence[Controls], names: Sequence[str]) -> Controls:
        spread = self.spread()
        labels = [f"(linear predictor of {names[at]})" for at in spread]
        return Controls(_combined(parts, self.slopes[spread]), labels)


def _combined(parts: Sequence[Controls], slopes: Floats) -> Floats:
    """A column for each row of slopes on the variables."""
    total, start = np.zeros((len(parts[0].values), len(slopes))), 0
    for part in parts:
        total += _times(part.values, slopes[:, start : (start := start + len(part.names))]).T
        for labels in part.categoricals:
            total += slopes[:, start : (start := start + labels.count)].T[labels.codes]
    return total


def _times(values: Floats, slopes: Floats) -> Floats:
    """`slopes @ values.T`, a row of slopes at a time, since BLAS copies `values` for a matrix."""
    return join_blocks(
        lambda rows: np.array([values[rows] @ one for one in slopes]),
        row_blocks(len(values), 4 * values.shape[1], least=64),
        (len(slopes),),
        "Predicting",
    )
