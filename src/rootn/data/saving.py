"""Write a file whole or not at all."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rootn.errors import InputError


@contextmanager
def whole(path: Path) -> Iterator[Path]:
    """Yield a hidden draft, with the same suffix, that replaces `path` once the block succeeds."""
    draft = path.with_name(f".{uuid.uuid4().hex[:12]}-{path.name}")
    try:
        try:
            yield draft
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
