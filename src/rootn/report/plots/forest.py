"""Several estimates, an interval a row."""

import numpy as np
from matplotlib.axes import Axes

from rootn.report.plots.style import BLUE, GREY, ORANGE, label_rows, literal, tidy
from rootn.result import Estimates

_KINDS = {"confidence": (BLUE, "o"), "credible": (ORANGE, "s")}


def draw(result: Estimates, ax: Axes) -> None:
    fits = list(result)
    for kind, (colour, marker) in _KINDS.items():
        rows = [row for row, fit in enumerate(fits) if fit.interval == kind]
        if rows:
            low, high = np.transpose([fits[row].ci for row in rows])
            ax.hlines(rows, low, high, colour, linewidth=2)
            estimates = [fits[row].estimate for row in rows]
            ax.plot(estimates, rows, marker, color=colour, label=f"{kind} interval")
    label_rows(ax, result.rows)
    left, right = ax.get_xlim()
    if left < 0 < right:
        ax.axvline(0, color=GREY, linewidth=0.8, zorder=0)
    if len({fit.interval for fit in fits}) > 1:
        ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.08), ncols=2, frameon=False)
    ax.set_title(literal(result.title))
    tidy(ax)
