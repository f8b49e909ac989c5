"""An audit's curve: coverage against strength."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from rootn.report.plots.style import BLUE, GREY, ORANGE, literal, tidy
from rootn.simulate.findings import Audit


def draw(result: Audit, ax: Axes) -> None:
    strengths = list(result.curve)
    coverage, low, high = np.transpose(
        [(at.coverage, at.coverage_low, at.coverage_high) for at in result.curve.values()]
    )
    ax.axhline(result.level, color=GREY, linewidth=1, linestyle="--", label="promised")
    ax.fill_between(strengths, low, high, color=BLUE, alpha=0.15, linewidth=0)
    ax.plot(strengths, coverage, "o-", color=BLUE, label="measured, with its 95% band")
    ax.plot(result.strength, result.worst_coverage, "D", color=ORANGE, ms=8, label="worst found")
    ax.set_xticks(strengths, ["0\nfitted", *(f"{at:g}" for at in strengths[1:-1]), "1\nbound"])
    floor = min(low.min(), result.level - 0.2)
    ax.set(xlabel="strength", ylabel="coverage", ylim=(floor - 0.03, 1.01))
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.set_title(literal(f"Coverage of {result.procedure}"))
    ax.legend(frameon=False)
    tidy(ax)
