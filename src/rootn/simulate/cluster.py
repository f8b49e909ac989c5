"""The workers of a Dask cluster."""

from __future__ import annotations

import uuid
from collections.abc import Iterator
from functools import partial
from itertools import islice
from threading import Lock
from typing import Any

from distributed import Client, WorkerPlugin, as_completed, get_worker

from rootn.simulate.experiment import Experiment
from rootn.simulate.workers import Batch, Done, Team, packed, run_batch, unpacked

BATCHES_A_THREAD = 3

# Replicates seed numpy's global generator, so the threads of one process take turns.
_turn = Lock()


class _Holder(WorkerPlugin):
    """Carries the experiment. Unlike scattered data, a plugin also reaches replacement workers."""

    def __init__(self, payload: bytes) -> None:
        self.payload = payload
        self.experiment: Experiment | None = None

    def opened(self) -> Experiment:
        if self.experiment is None:
            self.experiment, self.payload = unpacked(self.payload), b""
        return self.experiment


def _work(name: str, batch: Batch) -> Done:
    holder: Any = get_worker().plugins[name]
    with _turn:
        return run_batch(holder.opened(), batch)


class Cluster(Team):
    """Dask reruns the batches of a worker that dies, and each batch is received once."""

    def __init__(self, experiment: Experiment, client: Client) -> None:
        self.client = client
        self.name = f"rootn-{uuid.uuid4().hex}"
        client.register_plugin(_Holder(packed(experiment)), name=self.name)

    def __exit__(self, *error: object) -> None:
        if self.client.status == "running":
            self.client.unregister_worker_plugin(self.name)

    def finish(self, batches: Iterator[Batch]) -> Iterator[Done]:
        running = as_completed(loop=self.client.loop)
        try:
            self._top_up(running, batches)
            for future in running:
                yield future.result()
                self._top_up(running, batches)
        finally:
            self.client.cancel(list(running.futures))

    def _top_up(self, running: as_completed, batches: Iterator[Batch]) -> None:
        threads = max(sum(self.client.nthreads().values()), 1)
        for batch in islice(batches, max(BATCHES_A_THREAD * threads - running.count(), 0)):
            # Bound first, since Dask would search plain arguments for keys and rebuild tuples.
            running.add(self.client.submit(partial(_work, self.name, batch), pure=False))
