"""Run an experiment's replicates in short batches, here or on workers."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import chain
from typing import Any, TypeAlias

import numpy as np

from rootn.data import options
from rootn.errors import InputError
from rootn.kernels.threads import thread_count
from rootn.simulate.experiment import Experiment
from rootn.simulate.scores import OUTCOME, Outcomes
from rootn.simulate.workers import Batch, Done, Processes, Team, Unsendable, run_batch

Job: TypeAlias = tuple[Any, range]  # a world's key, and the replicates to run in it
Workers: TypeAlias = Any  # None, a number of processes or a Dask client

BATCH_SECONDS = 0.1
FASTEST_GROWTH = 8
SECONDS_BEFORE_WORKERS = 1.0  # about what starting them costs
MOST_WORKERS = 1024


class Runner:
    """Runs rounds of jobs on one experiment, which each worker receives once.

    Use it in a `with` block. `workers` is a number of processes (1 is this one, -1 one a core) or
    a Dask client. With None the work starts here and spreads over the cores if it lasts.
    """

    def __init__(self, experiment: Experiment, workers: Workers = None) -> None:
        self.experiment = experiment
        self._workers = checked_workers(workers)
        self._patience = SECONDS_BEFORE_WORKERS if workers is None else 0.0
        self._team: Team | None = None
        self._stack = ExitStack()

    def __enter__(self) -> Runner:
        return self

    def __exit__(self, *error: object) -> None:
        self._stack.close()

    def run(
        self,
        jobs: Sequence[Job],
        receive: Callable[[Done], None],
        deadline: float = math.inf,
    ) -> None:
        """Pass each finished batch to `receive`, in no fixed order.

        No batch starts after `deadline`, a time on `time.monotonic`.
        """
        plan = _Plan(jobs, deadline)
        with closing(self._finish(iter(plan))) as finished:
            for done in finished:
                plan.learn(done)
                receive(done)

    def collect(
        self,
        jobs: Sequence[Job],
        report: Callable[[float], None] = lambda done: None,
        deadline: float = math.inf,
    ) -> list[Outcomes]:
        """Each job's outcomes, a row a replicate in order. `report` gets the count so far."""
        parts = [[np.empty((0, len(self.experiment.procedures)), OUTCOME)] for _ in jobs]
        count = 0

        def receive(done: Done) -> None:
            nonlocal count
            parts[done.job].append(done.outcomes)
            count += len(done.outcomes)
            report(count)

        self.run(jobs, receive, deadline)
        return [in_order(part) for part in parts]

    def _finish(self, batches: Iterator[Batch]) -> Generator[Done, None, None]:
        while self._team is None:
            batch = next(batches, None)
            if batch is None:
                return
            if self._patience <= 0 and self._workers != 1 and self._start_team():
                batches = chain([batch], batches)
                break
            done = run_batch(self.experiment, batch)
            self._patience -= done.seconds
            yield done
        assert self._team is not None
        yield from self._team.finish(batches)

    def _start_team(self) -> bool:
        if self._workers is not None:
            self._team = self._stack.enter_context(_team(self.experiment, self._workers))
            return True
        cores = thread_count()
        try:
            if cores > 1:
                self._team = self._stack.enter_context(_team(self.experiment, cores))
        except Unsendable:
            pass  # nobody asked for workers, and the answer is the same without them
        self._workers = 1 if self._team is None else cores
        return self._team is not None


def checked_workers(workers: Workers) -> Workers:
    """None, a positive number of processes, or a Dask client."""
    if workers is None or hasattr(workers, "scheduler_info"):
        return workers
    if isinstance(workers, int) and workers == -1:
        from joblib import cpu_count

        return cpu_count()
    try:
        return options.count("workers", workers, most=MOST_WORKERS)
    except InputError as error:
        raise InputError(f"{error} It may also be -1, for all cores, or a Dask client.") from None


def in_order(parts: Iterable[Outcomes]) -> Outcomes:
    """Batches of outcomes joined, by replicate."""
    outcomes = np.concatenate(list(parts))
    return outcomes[np.argsort(outcomes["replicate"][:, 0], kind="stable")]


def _team(experiment: Experiment, workers: Workers) -> Team:
    if isinstance(workers, int):
        return Processes(experiment, workers)
    from rootn.simulate.cluster import Cluster

    return Cluster(experiment, workers)


class _Plan:
    """Cuts jobs into batches of about `BATCH_SECONDS`, learning each job's pace as it runs."""

    def __init__(self, jobs: Sequence[Job], deadline: float) -> None:
        self.jobs = jobs
        self.deadline = deadline
        self.sizes = [1] * len(jobs)

    def __iter__(self) -> Iterator[Batch]:
        for job, (key, left) in enumerate(self.jobs):
            while left and time.monotonic() < self.deadline:
                size = self.sizes[job]
                yield Batch(job, key, left[:size])
                left = left[size:]

    def learn(self, done: Done) -> None:
        growth = min(BATCH_SECONDS / max(done.seconds, 1e-9), FASTEST_GROWTH)
        self.sizes[done.job] = math.ceil(len(done.outcomes) * growth)
