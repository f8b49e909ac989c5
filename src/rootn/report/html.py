"""Summaries as HTML, for notebooks and reports."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from rootn.display import Summary
from rootn.report.text import MOST_ROWS, cell, cells, harmless


@cache
def environment() -> Environment:
    """Loads `templates/`, escaping every value. The filter `cell` rounds as the text does."""
    loaded = Environment(
        loader=PackageLoader("rootn.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    loaded.filters["cell"] = cell
    return loaded


def render(summary: Summary) -> str:
    """The title, the facts, the table and the notes, as a fragment of a page."""
    rows = summary.table[:MOST_ROWS]
    return (
        environment()
        .get_template("summary.html")
        .render(
            title=summary.title,
            facts=cells(summary.facts),
            columns=_alignments(rows),
            rows=[cells(row) for row in rows],
            more=len(summary.table) - len(rows),
            notes=summary.notes,
        )
    )


def _alignments(rows: Sequence[Mapping[str, Any]]) -> dict[str, str]:
    """Each column's side: words to the left, numbers to the right."""
    sides: dict[str, str] = {}
    for row in rows:
        for name, value in row.items():
            sides.setdefault(harmless(name), "left" if isinstance(value, str) else "right")
    return sides
