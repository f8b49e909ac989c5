"""A study's coverage, with Wilson intervals, against the level promised."""

from itertools import cycle

from matplotlib.axes import Axes

from rootn.report.plots.style import COLOURS, GREY, MARKERS, label_rows, literal, tidy
from rootn.simulate.results import Study

BAND = 0.7  # of a world's row, shared among its procedures


def draw(result: Study, ax: Axes) -> None:
    several = len(result.worlds) > 1
    marks = []
    styles = zip(result.procedures, cycle(COLOURS), cycle(MARKERS))
    for column, (procedure, colour, marker) in enumerate(styles):
        scores = [result[world, procedure] for world in result.worlds]
        offset = BAND * ((column + 0.5) / len(result.procedures) - 0.5) if several else column
        rows = [row + offset for row in range(len(scores))]
        ax.hlines(rows, [s.coverage_low for s in scores], [s.coverage_high for s in scores], colour)
        marks += ax.plot([s.coverage for s in scores], rows, marker, color=colour, markersize=5)
    label_rows(ax, result.worlds if several else result.procedures)
    if several:
        # Named afterwards: matplotlib 3.9 leaves out a label that starts with an underscore.
        blanks = [""] * len(marks)
        legend = ax.legend(marks, blanks, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        for text, name in zip(legend.get_texts(), result.procedures, strict=True):
            text.set_text(literal(name))
    ax.axvline(result.level, color=GREY, linestyle="--", linewidth=1, zorder=0)
    ax.set_xlabel(f"coverage of {100 * result.level:g}% intervals, {result.reps:,} replicates")
    tidy(ax)
