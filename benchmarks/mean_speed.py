"""Time `mean` and `total` beside svy and R's survey, from a frame with unsorted labels.

python benchmarks/mean_speed.py [main] [options] [large] [r] [methods] [command]
"""

import subprocess
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

import harness
import numpy as np
import pandas as pd
from harness import in_r, seconds, side_by_side

import rootn
from rootn.problems.mean.methods import MEAN

DESIGN = {"weights": "w", "strata": "stratum", "cluster": "psu"}


@cache
def survey(rows, text=False):
    """A simulated survey with 100 strata of 20 clusters, in random order."""
    rng = np.random.default_rng(0)
    psu = rng.integers(2000, size=rows)
    x = rng.normal(size=rows)
    y = x + rng.normal(size=2000)[psu] + rng.normal(size=rows)
    frame = pd.DataFrame({"y": y, "x": x, "w": rng.lognormal(3, 0.5, rows), "yes": 1 * (y > 1)})
    frame = frame.assign(psu=psu, stratum=psu // 20, region=rng.integers(50, size=rows))
    if text:
        for name in ("psu", "stratum"):
            frame[name] = pd.Series([f"{name}-{at}" for at in range(2000)]).array[frame[name]]
    return frame.assign(p=1 / (1 + frame.w), chosen=x > 0, area=rng.integers(2000, size=rows))


def in_svy(frame, design, call="mean", outcome="y", **options):
    """svy on its own kind of frame, converted beforehand; building the design is timed."""
    names = {"weights": "wgt", "strata": "stratum", "cluster": "psu"}

    @cache
    def converted():
        import polars

        return polars.from_pandas(frame[[outcome, *design.values(), *options.values()]])

    def run():
        import svy

        plan = svy.Design(**{names[role]: column for role, column in design.items()})
        return getattr(svy.Sample(converted(), plan).estimation, call)(outcome, **options)

    return run


def against_svy(work, frame, design=DESIGN, call="mean", outcome="y", peer=None, **options):
    ours = partial(getattr(rootn, call), outcome, data=frame, **design, **options)
    side_by_side(work, ours, {"svy": in_svy(frame, design, peer or call, outcome, **options)})


def main():
    against_svy("1e6 rows, numbers as labels", survey(10**6))
    against_svy("1e6 rows, text as labels", survey(10**6, text=True))
    against_svy("about 500 rows", survey(5000).query("stratum < 10").eval("psu = psu // 5"))


def options():
    frame = survey(10**6)
    against_svy("total", frame, call="total")
    against_svy("proportion", frame, outcome="yes", peer="prop")
    against_svy("weights alone", frame, {"weights": "w"})
    against_svy("strata, no clusters", frame, {"weights": "w", "strata": "stratum"})
    against_svy("50 domains", frame, by="region")
    against_svy("2,000 domains, 1e5 rows", survey(10**5), by="area")


def large():
    against_svy("1e7 rows", survey(10**7))


def r():
    frame = survey(10**6)
    columns = {name: frame[name].to_numpy() for name in ("y", "w", "psu", "stratum")}
    setup = "library(survey); d <- data.frame(y, w, psu, stratum)"
    call = "svymean(~y, svydesign(id=~psu, strata=~stratum, weights=~w, data=d))"
    ours = partial(rootn.mean, "y", data=frame, **DESIGN)
    side_by_side("1e6 rows", ours, {"R survey": in_r(setup, call, **columns)})


def methods():
    """Every method and option on its own, at the usual size and at a tenth of it."""
    known = {"population": 10**8, "totals": {"x": 0}}
    cases = {name: DESIGN | {"method": name} for name in MEAN.methods} | {
        "augmented": DESIGN | known,
        "classic errors": DESIGN | {"errors": "classic"},
        "Poisson sampling": {"probs": "p"},
        "two stages with fpc": DESIGN | {"fpc": [100, 10**5]},
        "where": DESIGN | {"where": "chosen"},
        "2,000 domains": DESIGN | {"by": "area"},
        "50 domains, calibrated": DESIGN | known | {"by": "region"},
    }
    for name, case in cases.items():
        calls = [partial(rootn.mean, "y", data=survey(10**power), **case) for power in (5, 6)]
        print(f"| {name} |", *(f"{seconds(call, 3):.2g} s |" for call in calls), flush=True)


def command():
    """The whole command, with start-up and reading the file."""
    flags = [word for role, column in DESIGN.items() for word in (f"--{role}", column)]
    program = Path(sys.executable).with_name("rootn")
    with tempfile.TemporaryDirectory() as folder:
        for rows, kind in ((10**4, "csv"), (10**6, "csv"), (10**6, "parquet")):
            path = Path(folder, f"survey.{kind}")
            getattr(survey(rows)[["y", *DESIGN.values()]], f"to_{kind}")(path, index=False)
            line = [program, "mean", path, "--outcome", "y", *flags]
            time = seconds(partial(subprocess.run, line, check=True, capture_output=True))
            print(f"| `rootn mean`, {rows:,} rows of {kind} | {time:.2g} s |", flush=True)


if __name__ == "__main__":
    harness.main(main, options, large, r, methods, command)
