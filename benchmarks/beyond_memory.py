"""Memory and time on a simulated folder of 50 million rows by 30 columns, and on Dask's workers.

    python benchmarks/beyond_memory.py [local] [workers] [average] [coverage]

The folder takes 11 GB. It is written once, under BIG_FOLDER or else the temporary directory.
"""

import os
import resource
import signal
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from harness import main, row

import rootn

FILES, ROWS_A_FILE, FILES_ON_DASK = 100, 500_000, 20
FOLDER = Path(os.environ.get("BIG_FOLDER", Path(tempfile.gettempdir(), "big")), "50000000")
CALLS = {
    "pyarrow, reading": lambda: sum(len(batch) for batch in ds.dataset(FOLDER).to_batches()),
    "effect, ols": lambda: rootn.effect("y", "d", data=FOLDER, method="ols").ci,
    "effect": lambda: rootn.effect("y", "d", data=FOLDER).ci,
    "average_effect": lambda: rootn.average_effect("y", "d", data=FOLDER).ci,
    "mean": lambda: rootn.mean("y", data=FOLDER, strata="region").ci,
}


def files() -> list[Path]:
    """The effect is 1. The confounding is curved, and x0 drifts from the first file to the last."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    paths = [FOLDER / f"part-{at:04}.parquet" for at in range(FILES)]
    for at, path in enumerate(paths):
        if path.exists():
            continue
        rng = np.random.default_rng([7, at])
        x = rng.standard_normal((27, ROWS_A_FILE))
        x[0] += at / FILES - 0.5
        region = rng.integers(5, size=ROWS_A_FILE)
        shared = x[0] + 0.5 * x[1] ** 2 + 0.3 * region
        d = (shared - 1 + rng.logistic(size=ROWS_A_FILE) > 0).astype(float)
        y = d + shared + x[2] * x[3] + rng.standard_normal(ROWS_A_FILE)
        names = pa.array(["north", "south", "east", "west", "centre"]).take(region)
        columns = {"y": y, "d": d, "region": names} | {f"x{j}": one for j, one in enumerate(x)}
        unfinished = path.with_suffix(".tmp")
        pq.write_table(
            pa.table(columns), unfinished, ROWS_A_FILE // 4, use_dictionary=["region", "d"]
        )
        unfinished.rename(path)
    return paths


def measured(name: str) -> tuple[float, float, object]:
    start = time.perf_counter()
    answer = CALLS[name]()
    took = time.perf_counter() - start
    return took, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9, answer  # Linux


def local() -> None:
    beside_the_read("effect, ols", "effect", "mean")


def average() -> None:
    beside_the_read("average_effect")


def beside_the_read(*names: str) -> None:
    """Each call in a fresh process. A first read fills the system's cache, if the files fit."""
    for path in files():
        path.read_bytes()
    row("Call", "Seconds", "Times the read", "Peak GB", "Answer")
    read = 0.0
    for name in ("pyarrow, reading", *names):
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            took, peak, answer = process.submit(measured, name).result()
        read = read or took
        row(name, took, took / read, peak, np.round(answer, 5))


def workers() -> None:
    """`ols` on a Dask frame of some of the files, with one thread a worker."""
    import dask.dataframe as dd
    from distributed import Client

    os.environ["ROOTN_LOAD_MB"] = "0"
    paths = [str(path) for path in files()[:FILES_ON_DASK]]

    def timed(some: list[str]) -> tuple[float, tuple[float, float]]:
        start = time.perf_counter()
        fit = rootn.effect("y", "d", data=dd.read_parquet(some), method="ols")
        return time.perf_counter() - start, fit.ci

    row("Workers", "Seconds", "Speed-up", "The same interval")
    for count in (1, 2):
        with Client(n_workers=count, threads_per_worker=1, dashboard_address=None) as client:
            timed(paths[:4])  # the workers' imports
            took, ci = timed(paths)
            if count == 1:
                alone, expected = took, ci
            row(count, took, alone / took, ci == expected)
            if count == 2:
                victim = min(client.run(os.getpid).values())
                threading.Timer(took / 3, os.kill, (victim, signal.SIGKILL)).start()
                took, ci = timed(paths)
                row("2, one killed", took, alone / took, ci == expected)


def coverage() -> None:
    """Terms come from a seventh of the rows, and one product is too faint for them to show."""
    os.environ["ROOTN_LOAD_MB"], n, found = "0", 200_000, []
    with tempfile.TemporaryDirectory() as folder:
        for rep in range(200):
            rng = np.random.default_rng([8, rep])
            x = rng.standard_normal((6, n))
            x[0].sort()
            shared = np.sin(x[0]) + (x[1] > 0.3) + 0.015 * x[2] * x[3]
            d = 1.0 * (shared + rng.logistic(size=n) > 0.4)
            frame = pd.DataFrame(x.T).add_prefix("x")
            frame.assign(d=d, y=d + shared + rng.standard_normal(n)).to_parquet(f"{folder}/0.pq")
            fits = (call("y", "d", data=folder) for call in (rootn.effect, rootn.average_effect))
            found.append([fit.ci[0] <= 1 <= fit.ci[1] for fit in fits])
    row("Coverage of effect and of average_effect", *np.mean(found, axis=0))


if __name__ == "__main__":
    main(local, workers, average, coverage)
