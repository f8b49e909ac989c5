"""Progress on standard error: long work announces itself, and is seen only inside `shown`."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

QUIET_SECONDS = 1.0

_visible = ContextVar("visible", default=False)


@contextmanager
def shown(visible: bool = True) -> Iterator[None]:
    """Show, or hide, the progress of the work done inside."""
    token = _visible.set(visible)
    try:
        yield
    finally:
        _visible.reset(token)


@contextmanager
def task(description: str, total: float) -> Iterator[Callable[[float], None]]:
    """Yield a function to call with the amount done so far. Nested tasks stay silent."""
    if not _visible.get():
        yield lambda done: None
        return
    start = time.monotonic()
    update: Callable[[float], None] | None = None
    with ExitStack() as stack, shown(False):

        def report(done: float) -> None:
            nonlocal update
            if update is None and time.monotonic() - start > QUIET_SECONDS:
                update = stack.enter_context(_bar(description, total))
            if update is not None:
                update(done)

        yield report


@contextmanager
def _bar(description: str, total: float) -> Iterator[Callable[[float], None]]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    console = Console(stderr=True)
    if not (console.is_terminal or console.is_jupyter):
        print(f"{description} ...", file=sys.stderr)
        yield lambda done: None
        return
    with Progress(console=console, transient=True, redirect_stdout=False) as bar:
        row = bar.add_task(escape(description), total=total)
        yield lambda done: bar.update(row, completed=done)
