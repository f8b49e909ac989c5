"""Refuse work that cannot fit in memory, before starting it."""

import os
from contextlib import suppress
from pathlib import Path

from rootn.errors import InputError

ALWAYS_FITS = 64 * 2**20
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def memory_limit() -> float:
    """Bytes that one job may use: ROOTN_MEMORY_GB, else the tightest limit on this process."""
    if setting := os.environ.get("ROOTN_MEMORY_GB"):
        try:
            return float(setting) * 1e9
        except ValueError:
            raise InputError(f"ROOTN_MEMORY_GB must be a number, not {setting!r}.") from None
    limits = [float("inf")]
    with suppress(AttributeError, ValueError, OSError):  # Windows has no sysconf
        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    with suppress(ImportError):
        import resource

        caps = [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
        limits += [cap for cap in caps if cap > 0]
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # absent, or "max"
            limits.append(int(Path(path).read_text()))
    return min(limits)


def require_memory(size: float, what: str) -> None:
    """Refuse `what`, a phrase such as "A matrix of 10 x 10 controls", if `size` bytes won't fit."""
    if size > ALWAYS_FITS and size > (limit := memory_limit()):
        raise InputError(
            f"{what} needs about {size / 1e9:,.1f} GB of memory, and the limit here is "
            f"{limit / 1e9:,.1f} GB. Use fewer rows or columns, or a larger machine."
        )
