"""Workers that hold one experiment and run batches of it; here, joblib's processes."""

from __future__ import annotations

import pickle
import sys
import tempfile
import time
import warnings
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, suppress
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, TypeVar

from rootn.errors import InputError
from rootn.simulate.experiment import Experiment
from rootn.simulate.fingerprint import is_installed
from rootn.simulate.scores import Outcomes

Value = TypeVar("Value")


class Batch(NamedTuple):
    job: int
    key: Any
    replicates: range


class Done(NamedTuple):
    job: int  # its index among the round's jobs
    outcomes: Outcomes
    seconds: float


class Unsendable(InputError):
    """The worlds or procedures cannot leave this process."""


class Team(AbstractContextManager["Team"]):
    """Workers that each hold the experiment while the context is open."""

    @abstractmethod
    def finish(self, batches: Iterator[Batch]) -> Iterator[Done]:
        """Run the batches, taking only a few ahead, and yield each as it ends."""


def run_batch(experiment: Experiment, batch: Batch) -> Done:
    start = time.perf_counter()
    outcomes = experiment.run(batch.key, batch.replicates)
    return Done(batch.job, outcomes, time.perf_counter() - start)


def packed(experiment: Experiment) -> bytes:
    """The experiment as bytes, with the user's own code as it stands in this process."""
    import cloudpickle

    # A worker that imported the user's modules itself would miss a reload or a changed setting.
    # Only if their globals cannot be pickled is it left to do so.
    with suppress(Exception), ExitStack() as registered:
        for name in set(sys.modules) - cloudpickle.list_registry_pickle_by_value():
            module = sys.modules[name]
            if _is_users_source(name, module):
                cloudpickle.register_pickle_by_value(module)
                registered.callback(cloudpickle.unregister_pickle_by_value, module)
        return cloudpickle.dumps(experiment)
    try:
        return cloudpickle.dumps(experiment)
    except Exception as error:
        raise _unsendable(error) from error


def as_sent(value: Value) -> Value:
    """`value` as a worker gets it, strided arrays made contiguous, so that sums round alike."""
    import cloudpickle

    buffers: list[pickle.PickleBuffer] = []  # contiguous arrays are shared, not copied
    with suppress(Exception):  # what cannot be sent is only ever used here
        return pickle.loads(cloudpickle.dumps(value, 5, buffers.append), buffers=buffers)
    return value


def _is_users_source(name: str, module: object) -> bool:
    own = vars(module) if type(module) is ModuleType else {}
    is_source = own.get("__name__") == name and str(own.get("__file__")).endswith(".py")
    return is_source and not is_installed(name)


def unpacked(payload: bytes) -> Experiment:
    try:
        return pickle.loads(payload)
    except Exception as error:
        raise _unsendable(error) from error


def _unsendable(error: Exception) -> Unsendable:
    return Unsendable(f"A world or procedure cannot be sent to workers ({error}). Use workers=1.")


class Processes(Team):
    """joblib's processes, which outlive a study, so each reads the experiment from a file once."""

    def __init__(self, experiment: Experiment, count: int) -> None:
        self.count = count
        payload = packed(experiment)
        self.folder = tempfile.TemporaryDirectory(prefix="rootn-")
        self.path = Path(self.folder.name, "experiment")
        self.path.write_bytes(payload)

    def __enter__(self) -> Team:
        try:
            list(self._parallel()([(_prepare, (self.path, sys.path), {})] * self.count))
        except BaseException:
            self.folder.cleanup()
            raise
        return self

    def __exit__(self, *error: object) -> None:
        self.folder.cleanup()

    def finish(self, batches: Iterator[Batch]) -> Iterator[Done]:
        results = self._parallel()((_work, (self.path, sys.path, batch), {}) for batch in batches)
        try:
            for done in results:  # noqa: UP028  (`yield from` would close it outside the filter)
                yield done
        finally:
            # Closing early stops the workers, which is the point, and warns that it did.
            with warnings.catch_warnings(action="ignore"):
                results.close()

    def _parallel(self) -> Any:
        from joblib import Parallel, parallel_config

        with parallel_config("loky", inner_max_num_threads=1):
            return Parallel(self.count, batch_size=1, return_as="generator_unordered")


@lru_cache(maxsize=1)
def _load(path: Path) -> Experiment:
    return unpacked(path.read_bytes())


def _prepare(path: Path, import_path: list[str]) -> None:
    sys.path[:] = list(import_path)  # a reused worker started with an older one
    _load(path)


def _work(path: Path, import_path: list[str], batch: Batch) -> Done:
    _prepare(path, import_path)
    return run_batch(_load(path), batch)
