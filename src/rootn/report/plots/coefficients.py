"""The columns with the strongest evidence, an interval a row."""

import numpy as np
from matplotlib.axes import Axes

from rootn.problems.coefficients.result import Coefficients
from rootn.report.plots.style import BLUE, GREY, label_rows, literal, tidy


def draw(result: Coefficients, ax: Axes) -> None:
    shown = result.strongest()
    names = [result.names[column] for column in shown]
    adjust = "holm" if result.adjust == "none" else result.adjust
    found = np.isin(names, result.significant(adjust))
    kinds = {
        f"significant after {adjust}": (found, BLUE, "o"),
        "not significant": (~found, GREY, "s"),
    }
    for label, (members, colour, marker) in kinds.items():
        rows, columns = np.flatnonzero(members), shown[members]
        ax.hlines(rows, result.low[columns], result.high[columns], colour, linewidth=2)
        ax.plot(result.estimate[columns], rows, marker, color=colour, label=label)
    label_rows(ax, names)
    ax.axvline(0, color=GREY, linewidth=0.8, zorder=0)
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.08), ncols=2, frameon=False)
    ax.set_title(literal(result.summary().title))
    tidy(ax)
