"""One estimate: its interval, under the posterior's histogram if it has one."""

import numpy as np
from matplotlib.axes import Axes

from rootn.report.plots import forest
from rootn.report.plots.style import ORANGE, literal, tidy
from rootn.report.text import cell
from rootn.result import Estimate, Estimates


def draw(result: Estimate, ax: Axes) -> None:
    title = f"{result.problem}: {result.target}"
    if result.draws is None or not np.ptp(result.draws) > 0:
        forest.draw(Estimates(title=title, rows={result.method: result}), ax)
    else:
        low, high = np.quantile(result.draws, [0.001, 0.999])
        heights, *_ = ax.hist(
            result.draws, 50, range=(low, high), density=True, color=ORANGE, alpha=0.35
        )
        below = -0.05 * float(np.max(heights))
        ax.hlines(below, *result.ci, ORANGE, linewidth=2)
        ax.plot(result.estimate, below, "s", color=ORANGE)
        ax.set(title=literal(title), ylabel=f"posterior density ({result.method})", yticks=[])
        ax.set_ylim(bottom=2 * below)
        tidy(ax)
    ax.set_xlabel(f"{100 * result.level:g}% {result.interval} interval {cell(result.ci)}")
