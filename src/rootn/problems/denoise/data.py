"""The checked input of `denoise`."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from rootn.arrays import Floats
from rootn.problems.denoise.slabs import Slab
from rootn.problems.method import Checked


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class DenoiseData(Checked):
    """Values `x`, with one standard error for all of them or one each."""

    x: Floats
    stderr: Floats | float
    prior: Slab | None = None

    problem: ClassVar[str] = "denoise"

    @property
    def arrays(self) -> tuple[np.ndarray, ...]:
        return self.x, np.broadcast_to(self.stderr, self.x.shape)

    @property
    def keywords(self) -> Mapping[str, Any]:
        return {} if self.prior is None else {"prior": self.prior}

    @cached_property
    def size(self) -> Floats:
        """Each value's distance from zero, in standard errors."""
        return np.abs(self.x) / self.stderr

    @cached_property
    def typical_stderr(self) -> float:
        return float(np.mean(self.stderr))
