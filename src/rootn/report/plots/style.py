"""What the figures share: colours that colour-blind readers can tell apart, and plain labels."""

from collections.abc import Iterable

from matplotlib.axes import Axes

from rootn.report.text import harmless

BLUE, ORANGE, GREEN, GREY = "#0072b2", "#d55e00", "#009e73", "#666666"
COLOURS = (BLUE, ORANGE, GREEN, "#cc79a7", "#e69f00", "#56b4e9", "#000000")
MARKERS = "osD^vPX*"
LONGEST_LABEL = 70
MOST_LABELS = 40


def literal(text: object) -> str:
    """A user's label, which matplotlib must not read as mathematics between two `$`."""
    shown = harmless(text)
    if len(shown) > LONGEST_LABEL:
        shown = shown[: LONGEST_LABEL - 1] + "…"
    return shown.replace("$", r"\$")


def label_rows(ax: Axes, labels: Iterable[object]) -> None:
    """Name the rows at heights 0, 1, ..., from the top down; of very many, only some."""
    names = list(labels)
    rows = range(0, len(names), len(names) // MOST_LABELS + 1)
    ax.set_yticks(rows, [literal(names[row]) for row in rows])
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)


def tidy(ax: Axes) -> None:
    ax.spines[["top", "right"]].set_visible(False)
