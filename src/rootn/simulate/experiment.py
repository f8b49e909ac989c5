"""Replicates: draw from a world, run each procedure, and keep a few numbers."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from rootn.arrays import Seed
from rootn.data import options
from rootn.errors import InputError
from rootn.kernels.threads import one_thread
from rootn.problems.world import Sample
from rootn.simulate.procedure import Data, Procedure
from rootn.simulate.scores import OUTCOME, Outcomes

LONGEST_ERROR = 300
_NO_ANSWER = (math.nan,) * 4


def whole_seed(rng: Seed) -> int:
    """One whole number from which every replicate's generators follow."""
    generator = options.generator(rng)
    return int(rng) if isinstance(rng, Integral) else int(generator.integers(2**63))


@dataclass(frozen=True, eq=False)
class Experiment:
    """Procedures, and the worlds to try them in, each found by a small key.

    Replicate r draws from `default_rng([seed, r])` in every world, so worlds share their random
    numbers, and it depends on no other replicate, world or procedure.
    """

    world: Callable[[Any], Callable[[np.random.Generator], Any]]
    procedures: Sequence[Procedure]
    seed: int

    def run(self, key: Any, replicates: range) -> Outcomes:
        """The outcomes in one world, a row a replicate and a column a procedure."""
        rows: list[tuple[Any, ...]] = []
        with isolated():
            world = self.world(key)
            for replicate in replicates:
                data, truth = self.draw(world, replicate)
                for procedure in self.procedures:
                    if replicate == replicates.start:
                        procedure.check(data)
                    try:
                        answer = procedure(data, self.procedure_seed(replicate))
                        rows.append((replicate, truth, *answer, None))
                    except Exception as error:
                        message = f"{type(error).__name__}: {error}"[:LONGEST_ERROR]
                        rows.append((replicate, truth, *_NO_ANSWER, message))
        return np.array(rows, OUTCOME).reshape(len(replicates), len(self.procedures))

    def draw(self, world: Callable[..., Any], replicate: int) -> tuple[Data, float]:
        """One replicate's data and truth."""
        self._seed_global(2 * replicate)
        return _data_and_truth(world(np.random.default_rng([self.seed, replicate])))

    def procedure_seed(self, replicate: int) -> list[int]:
        """The seed of a procedure that is about to run."""
        self._seed_global(2 * replicate + 1)
        return [self.seed, replicate, 1]

    def _seed_global(self, step: int) -> None:
        """scikit-learn, DoubleML and scipy.stats draw from numpy's global generator by default."""
        np.random.seed((self._global_start + step) % 2**32)  # noqa: NPY002

    @cached_property
    def _global_start(self) -> int:
        return int(np.random.SeedSequence(self.seed).generate_state(1)[0])


@contextmanager
def isolated() -> Iterator[None]:
    """Use one BLAS thread, so sums round alike anywhere, and restore the global generator after."""
    state = np.random.get_state()  # noqa: NPY002
    try:
        with one_thread():
            yield
    finally:
        np.random.set_state(state)  # noqa: NPY002


def _data_and_truth(drawn: Any) -> tuple[Data, float]:
    if isinstance(drawn, Sample):
        drawn = drawn.data, drawn.truth
    elif isinstance(drawn, tuple) and len(drawn) == 2:
        drawn = drawn[0] if isinstance(drawn[0], tuple) else (drawn[0],), drawn[1]
    else:
        raise InputError("A world takes a generator and returns a Sample or (arrays, truth).")
    data, truth = drawn
    if not (isinstance(truth, float) and math.isfinite(truth)):
        if np.size(truth) != 1:
            raise InputError(
                f"This world's truth has {np.size(truth):,} values, and a study scores one. Wrap "
                "the world in a function that returns its arrays and the one number you want."
            )
        truth = options.number("A world's truth, the second thing it returns,", truth)
    return data, truth
