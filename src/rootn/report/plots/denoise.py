"""The shrinkage curve: each estimate and its interval against the value observed."""

import numpy as np
from matplotlib.axes import Axes

from rootn.problems.denoise.result import Denoised
from rootn.report.plots.style import BLUE, GREY, ORANGE, literal, tidy

MOST_POINTS = 2000


def draw(fit: Denoised, ax: Axes) -> None:
    rows = np.argsort(fit.x)[: fit.nobs]  # missing rows sort last
    if len(rows) > MOST_POINTS:
        # Evenly along the axis, so that the few large values all show.
        marks = np.linspace(fit.x[rows[0]], fit.x[rows[-1]], MOST_POINTS)
        rows = rows[np.unique(fit.x[rows].searchsorted(marks))]
    x = fit.x[rows]
    ax.axline((0, 0), slope=1, color=GREY, linestyle=":", linewidth=1, label="no shrinkage")
    band = f"{100 * fit.level:g}% {fit.interval} interval"
    ax.vlines(x, fit.low[rows], fit.high[rows], color="#bcd9ea", linewidth=1, label=band, zorder=1)
    if fit.interval == "credible":
        ax.plot(x, fit.median[rows], ".", color=ORANGE, markersize=3, label="posterior median")
    label = "posterior mean" if fit.interval == "credible" else "estimate"
    ax.plot(x, fit.mean[rows], ".", color=BLUE, markersize=3, label=label)
    ax.set(xlabel=f"{literal(fit.target)}, as observed", ylabel="denoised", title=fit.method)
    ax.legend(frameon=False, loc="upper left")
    tidy(ax)
