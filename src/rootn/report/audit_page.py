"""An audit as one self-contained web page."""

from base64 import b64encode
from importlib.metadata import version
from io import BytesIO

from matplotlib import rc_context
from matplotlib.figure import Figure

from rootn.display import Displayed
from rootn.report import html
from rootn.report.text import cells
from rootn.result import Estimates
from rootn.simulate import verdict
from rootn.simulate.findings import Audit

FIGURE_WIDTH = 7.5


def render(audit: Audit, methods: Estimates, command: str | None = None) -> str:
    """The verdict, the curve, `methods` side by side, and how to rerun it."""
    summary = audit.summary()
    intervals = [
        {"method": label, "estimate": fit.estimate, "stderr": fit.stderr, "interval": fit.ci}
        for label, fit in methods.rows.items()
    ]
    return (
        html.environment()
        .get_template("audit.html")
        .render(
            audit=audit,
            percent=verdict.percent,
            pass_mark=verdict.pass_mark(audit.level),
            curve=[cells(row) for row in summary.table],
            curve_figure=_picture(audit, 3.6),
            intervals=[cells(row) for row in intervals],
            forest_figure=_picture(methods, 1.2 + 0.33 * len(methods)),
            notes=summary.notes,
            method_notes=methods.summary().notes,
            rerun=command or audit.call,
            version=version("rootn"),
        )
    )


def _picture(result: Displayed, height: float) -> str:
    """The result's plot as the address of an image, in which no label can act as markup."""
    figure = Figure(figsize=(FIGURE_WIDTH, height), layout="constrained")
    result.plot(figure.add_subplot()).set_title("")
    svg = BytesIO()
    with rc_context({"svg.hashsalt": "rootn"}):  # the same audit gives the same bytes
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{b64encode(svg.getvalue()).decode()}"
