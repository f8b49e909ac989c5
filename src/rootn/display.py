"""How a result shows itself: it describes a `Summary`, and `rootn.report` renders that."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Summary:
    """What to show, as raw values: the renderers round numbers and escape text."""

    title: str
    facts: Mapping[str, Any] = field(default_factory=dict)
    table: Sequence[Mapping[str, Any]] = ()
    notes: Sequence[str] = ()


class Displayed(ABC):
    """Gives a result its text, its HTML and its plot.

    The report layer sits above the results and is slow to import, so it is loaded by name when
    a result is first shown.
    """

    figure: ClassVar[str]  # a module in rootn.report.plots

    @abstractmethod
    def summary(self) -> Summary:
        """The content of the printed summary."""

    def __repr__(self) -> str:
        return import_module("rootn.report.text").render(self.summary())

    def _repr_html_(self) -> str:
        return import_module("rootn.report.html").render(self.summary())

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the result on `ax`, or on a new figure, and return the axes."""
        if ax is None:
            ax = import_module("matplotlib.pyplot").subplots(layout="constrained")[1]
        import_module(f"rootn.report.plots.{self.figure}").draw(self, ax)
        return ax
