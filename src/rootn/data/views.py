"""Cutting and joining pandas frames without copying their values."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock

_SWITCHING = RLock()  # pandas' options are global, so threads must restore them in turn


@contextmanager
def without_copies() -> Iterator[None]:
    """pandas 3 shares memory by itself; pandas 2 does so only under copy-on-write."""
    import pandas as pd

    if not pd.__version__.startswith("2."):
        yield
        return
    with _SWITCHING, pd.option_context("mode.copy_on_write", True):
        yield
