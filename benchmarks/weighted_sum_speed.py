"""Speed of `weighted_sum`, from a data frame.

python benchmarks/weighted_sum_speed.py [methods] [larger] [command]
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import main, row, seconds

import rootn

METHODS = ("minimax", "truncated", "clipped", "bayes", "bayes-adjusted")


def terms(n, decaying=False):
    """Simulated terms in random order, with bounds of the order of the noise or decaying."""
    rng = np.random.default_rng(0)
    index = rng.permutation(n) + 1.0
    weights = index**-0.25 if decaying else rng.standard_normal(n)
    bounds = index**-1.25 if decaying else rng.lognormal(size=n)
    stderr = rng.uniform(0.5, 1.5, n) * (1e-4 if decaying else 1)
    x = bounds * rng.uniform(-1, 1, n) + stderr * rng.standard_normal(n)
    return pd.DataFrame({"x": x, "stderr": stderr, "weights": weights, "bounds": bounds})


def report(work, fit, names=METHODS):
    times = (seconds(partial(fit, method=method), repeats=1) for method in names)
    row(work, *(f"{time:.3g} s" for time in times))


def library(frame):
    return partial(rootn.weighted_sum, *frame.columns, data=frame)


def methods():
    report("1000 terms", library(terms(1000)))
    report("1e6 terms", library(terms(10**6)))
    report("1e7 terms", library(terms(10**7)))
    report("1e7 decaying terms", library(terms(10**7, decaying=True)))


def larger():
    report("1e8 terms", library(terms(10**8)), ["minimax"])


def run(path, method):
    roles = [word for role in ("x", "stderr", "weights", "bounds") for word in (f"--{role}", role)]
    program = [Path(sys.executable).with_name("rootn"), "weighted-sum", path, "--method", method]
    subprocess.run([*program, *roles], check=True, capture_output=True)


def command():
    for n in (1000, 10**6):
        with tempfile.TemporaryDirectory() as folder:
            terms(n).to_parquet(path := Path(folder, "terms.parquet"))
            report(f"command, {n:,} terms", partial(run, path))


if __name__ == "__main__":
    main(methods, larger, command)
