"""What the study runner costs, how it scales over workers, and how fast it stops.

python benchmarks/study_speed.py [overhead] [workers] [cluster] [memory] [interrupt]
"""

import signal
import subprocess
import sys
import tempfile
import time
import tracemalloc
from functools import partial

import numpy as np
from harness import in_r, main, row, seconds, side_by_side

import rootn

study = partial(rootn.study, progress=False)


def empty_world(rng):
    return (), 0.0


def empty_procedure():
    return -1.0, 1.0


def regression(rng):
    x = rng.standard_normal((400, 100))
    return (x[:, 0] + rng.standard_normal(400), x), 1.0


def least_squares(y, x):
    slope = np.linalg.lstsq(x, y, rcond=None)[0][0]
    return slope - 0.11, slope + 0.11


def overhead():
    """A world and a procedure that do nothing, so all the time is the runner's."""
    reps = 20_000
    run = partial(study, empty_world, empty_procedure, reps=reps, workers=1)

    def saved():
        with tempfile.TemporaryDirectory() as folder:
            run(folder=folder)

    simdesign = in_r(
        "library(SimDesign)\n"
        "draw <- function(condition, fixed_objects) 0\n"
        "fit <- function(condition, dat, fixed_objects) c(low = -1, high = 1)\n"
        "score <- function(condition, results, fixed_objects) colMeans(results)",
        f"runSimulation(createDesign(n = 1), {reps}, draw, fit, score, verbose = FALSE,"
        " save = FALSE)",
    )
    side_by_side(f"{reps:,} empty replicates", run, {"SimDesign": simdesign})
    for name, call in [("in memory", run), ("saved to a folder", saved)]:
        row(f"A replicate, {name}", f"{1e3 * seconds(call, 3) / reps:.4f} ms")


def _once(reps, workers):
    start = time.perf_counter()
    study(regression, least_squares, reps=reps, workers=workers)
    return time.perf_counter() - start


def workers():
    reps = 10_000
    _once(5, 1)
    one, cold, warm = _once(reps, 1), _once(reps, 2), _once(reps, 2)
    row(f"{reps:,} regressions, one worker", f"{one:.2f} s")
    row("two workers, already started", f"{warm:.2f} s ({one / warm:.2f}x)")
    row("two workers, with their start", f"{cold:.2f} s ({one / cold:.2f}x)")


def cluster():
    import dask
    from distributed import Client

    # By default Dask's workers hand freed memory straight back, which slows every large array.
    dask.config.set({"distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None})
    reps = 2500
    with Client(n_workers=2, threads_per_worker=1, dashboard_address=None) as client:
        _once(20, client)
        one, two = _once(reps, 1), _once(reps, client)
    row(f"{reps:,} regressions, two Dask workers", f"{two:.2f} s ({one / two:.2f}x)")


def memory():
    """Each fit returns 0.8 MB of draws."""
    draws = np.linspace(-1, 1, 100_000)
    study(empty_world, lambda: draws, reps=1)
    for reps in (100, 1000):
        tracemalloc.start()
        study(empty_world, lambda: draws + 0, reps=reps, workers=1)
        row(f"Peak memory, {reps:,} fits", f"{tracemalloc.get_traced_memory()[1] / 1e6:.2f} MB")
        tracemalloc.stop()


def interrupt():
    script = (
        "import os, sys, rootn\n"
        "def busy():\n"
        "    os.write(1, b'.')\n"
        "    while True: pass\n"
        "rootn.study(lambda rng: ((), 0.0), busy, workers=int(sys.argv[1]))"
    )
    for count in (1, 2):
        command = [sys.executable, "-c", script, str(count)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as run:
            run.stdout.read(count)
            start = time.perf_counter()
            run.send_signal(signal.SIGINT)
            run.communicate()
        row(f"Ctrl-C to exit, {count} busy", f"{time.perf_counter() - start:.2f} s")


if __name__ == "__main__":
    main(overhead, workers, cluster, memory, interrupt)
