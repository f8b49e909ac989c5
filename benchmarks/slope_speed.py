"""Speed and memory of `slope`, from a data frame with unsorted labels.

python benchmarks/slope_speed.py [PART ...]
"""

import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import in_r, main, row, seconds, side_by_side

import rootn

METHODS = ("within", "random-effects", "bayes", "bayes-adjusted")
CONTROLS = ["a", "b", "c"]


def panel(n, groups=None):
    """Simulated rows in random order: n / 2 pairs, or else groups of random sizes."""
    rng = np.random.default_rng(0)
    g = rng.permutation(n) // 2 if groups is None else rng.integers(groups, size=n)
    effects = rng.standard_normal(g.max() + 1)[g]
    x = effects + rng.standard_normal(n)
    frame = pd.DataFrame({"y": x + effects + rng.standard_normal(n), "x": x, "g": g})
    return frame.assign(
        **{name: rng.standard_normal(n) for name in CONTROLS}, year=g % 7 + rng.integers(14, size=n)
    )


def feols(frame, formula="y ~ x | g"):
    import pyfixest

    return pyfixest.feols(formula, frame, vcov={"CRV1": "g"})


def against_pyfixest(work, frame, theirs="y ~ x | g", **options):
    ours = partial(rootn.slope, "y", "x", "g", data=frame, **options)
    with suppress(ImportError):
        feols(panel(1000))  # it compiles too
    side_by_side(work, ours, {"pyfixest": partial(feols, frame, theirs)})


def within():
    frame = panel(2_000_000)
    against_pyfixest("2e6 rows in 1e6 pairs", frame)
    against_pyfixest("the same, classic errors", frame, errors="classic")
    against_pyfixest("2e6 rows in 1e6 groups of random size", panel(2_000_000, 1_000_000))


def variants():
    frame = panel(2_000_000)
    against_pyfixest("1000 rows", panel(1000))
    against_pyfixest("2e6 rows in 50 groups", panel(2_000_000, 50))
    against_pyfixest("2e6 rows, sparse numbers as labels", frame.assign(g=frame.g * 1009))
    against_pyfixest("2e6 rows, text labels", frame.assign(g=frame.g.astype(str)))
    against_pyfixest("2e6 rows, 3 controls", frame, "y ~ x + a + b + c | g", controls=CONTROLS)
    against_pyfixest("2e5 rows, 20 years", panel(200_000), "y ~ x | g + year", controls="~ C(year)")
    firms = panel(200_000).assign(firm=lambda frame: (frame.index % 5000).astype(str))
    against_pyfixest("2e5 rows, 5000 firms", firms, "y ~ x | g + firm", controls="firm")


def random_effects():
    frame = panel(200_000)
    setup = "suppressMessages(library(lme4)); d <- data.frame(y, x, g)"
    lmer = in_r(setup, "lmer(y ~ x + (1|g), d, REML = FALSE)", y=frame.y, x=frame.x, g=frame.g)
    fit = partial(rootn.slope, "y", "x", "g", data=frame, method="random-effects")
    for errors in ("robust", "classic"):
        side_by_side(f"2e5 rows, {errors} errors", partial(fit, errors=errors), {"lme4": lmer})


def methods():
    for n, controls in ((1000, None), (2_000_000, None), (2_000_000, CONTROLS), (20_000_000, None)):
        fit = partial(rootn.slope, "y", "x", "g", controls, data=panel(n))
        times = (seconds(partial(fit, method=method), repeats=1) for method in METHODS)
        row(f"{n:,} rows, {len(controls or ())} controls", *(f"{time:.3g} s" for time in times))


def many_levels():
    frame = panel(20_000).assign(firm=lambda frame: (frame.index % 1000).astype(str))
    fit = partial(rootn.slope, "y", "x", "g", "firm", data=frame, method="random-effects")
    row("random-effects, 20,000 rows, 1000 firms", f"{seconds(fit):.2g} s")


def memory():
    """Each in a fresh process, with its imports and the frame."""
    calls = {"rootn": "rootn.slope('y', 'x', 'g', data=frame)", "pyfixest": "feols(frame)"}
    for name, call in calls.items():
        script = (
            f"from slope_speed import *; import resource; frame = panel(2_000_000); {call}; "
            f"print('| {name} |', resource.getrusage(0).ru_maxrss // 1000, 'MB |')"
        )
        subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parent, check=False)


def command():
    program = [Path(sys.executable).with_name("rootn"), "slope"]
    roles = ["--outcome", "y", "--regressor", "x", "--group", "g", "--method"]
    for n in (1000, 2_000_000):
        with tempfile.TemporaryDirectory() as folder:
            panel(n).to_parquet(path := Path(folder, "panel.parquet"))
            run = partial(subprocess.run, check=True, capture_output=True)
            times = (seconds(partial(run, [*program, path, *roles, m]), 1) for m in METHODS)
            row(f"command, {n:,} rows", *(f"{time:.2f} s" for time in times))


if __name__ == "__main__":
    main(within, variants, random_effects, methods, many_levels, memory, command)
