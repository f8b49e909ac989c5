"""Output files: written whole or not at all, with users' text staying text."""

from __future__ import annotations

import os
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from rootn.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

TABLE_FORMATS = (".csv", ".tsv", ".parquet")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def check_writable(path: str | os.PathLike[str], suffixes: Sequence[str] = ()) -> Path:
    """The file that `path` stands for, refused unless it can be written and ends as wanted."""
    target = Path(os.path.realpath(path))
    if suffixes and Path(path).suffix.lower() not in suffixes:
        raise InputError(f"Cannot write {path}: its name must end in {' or '.join(suffixes)}.")
    if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
        raise InputError(f"Cannot write {path}: it is a folder, a device or read-only.")
    if not (target.parent.is_dir() and os.access(target.parent, os.W_OK)):
        raise InputError(f"Cannot write {path}: its folder does not exist or is read-only.")
    return target


@contextmanager
def whole_file(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a hidden path with the same suffix, which becomes `path` if the block succeeds."""
    target = check_writable(path)
    partial = target.with_name(f".partial-{uuid.uuid4().hex}{Path(path).suffix}")
    try:
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            partial.chmod(target.stat().st_mode)
        partial.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        partial.unlink(missing_ok=True)


def write_table(frame: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Save a frame, with its index, as CSV, TSV or Parquet."""
    check_writable(path, TABLE_FORMATS)
    suffix = Path(path).suffix.lower()
    with whole_file(path) as partial:
        if suffix == ".parquet":
            frame.to_parquet(partial)
        else:
            _inert(frame).to_csv(partial, sep="\t" if suffix == ".tsv" else ",")


def _inert(frame: pd.DataFrame) -> pd.DataFrame:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def quoted(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell

    frame = frame.rename(columns=quoted, index=quoted if frame.index.dtype.kind == "O" else None)
    frame.index = frame.index.set_names([quoted(name) for name in frame.index.names])
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind == "O":
            frame.isetitem(position, frame.iloc[:, position].map(quoted))
    return frame
