"""A contrast's prior, between the extremes that reordering the same values gives."""

import numpy as np
from matplotlib.axes import Axes

from rootn.report.plots.style import BLUE, ORANGE, tidy
from rootn.simulate.claims import Claims


def draw(result: Claims, ax: Axes) -> None:
    low, high = np.quantile(result.draws, [0.005, 0.995])
    span = min(low, result.smallest), max(high, result.largest)
    ax.hist(result.draws, 120, range=span, color=ORANGE, label="the prior")
    ax.axvline(result.smallest, color=BLUE, label="the same values,\nin the most extreme order")
    ax.axvline(result.largest, color=BLUE)
    ax.set(xlabel=result.contrast, ylabel="prior density", yticks=[])
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
    tidy(ax)
