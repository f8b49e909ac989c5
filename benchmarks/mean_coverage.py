"""Coverage of `mean` and `total`, and the checks of their posteriors and of their audit.

python benchmarks/mean_coverage.py [hard] [schools] [calibration] [audit] [--reps 2000]
"""

import argparse
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import pandas as pd
from harness import SHARED_DATA

import rootn
from rootn.worlds import MissingPatients, UnequalSampling

METHODS = ["hajek", "horvitz-thompson", "unweighted", "bayes", "bayes-adjusted"]


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def hard(reps):
    header("World", *METHODS)
    worlds = {f"UnequalSampling({n})": UnequalSampling(n) for n in (100, 1000, 10000)}
    worlds["UnequalSampling(1000, binary=False)"] = UnequalSampling(1000, binary=False)
    worlds |= {f"MissingPatients({n})": MissingPatients(n) for n in (1000, 10000)}
    for name, world in worlds.items():
        study = rootn.study({name: world}, METHODS, reps=reps, progress=False)
        row(f"`{name}`", *(f"{study[name, method].coverage:.3f}" for method in METHODS))


@cache
def population():
    frame = pd.read_csv(SHARED_DATA / "apipop.csv.gz")
    columns = {name: frame[name].to_numpy(float) for name in ("api00", "api99", "api.stu")}
    labels = {name: pd.factorize(frame[name])[0] for name in ("dnum", "stype")}
    flags = {"awards": frame.awards == "Yes", "top": frame.api00 > 900, "high": frame.stype == "H"}
    return columns | labels | {name: flag.to_numpy() for name, flag in flags.items()}


def districts(count, rng, most=None):
    """A simple random sample of districts, with all their schools or with `most` of each."""
    district = population()["dnum"]
    sizes = np.bincount(district)
    chosen = rng.choice(len(sizes), count, replace=False)
    if most is None:
        rows = np.flatnonzero(np.isin(district, chosen))
        return rows, {"cluster": district[rows], "fpc": len(sizes)}
    rows = np.concatenate([rng.permutation(np.flatnonzero(district == d))[:most] for d in chosen])
    return rows, {"cluster": district[rows], "fpc": [len(sizes), sizes[district[rows]]]}


def stratified(rng):
    kind = population()["stype"]
    rows = np.concatenate([rng.choice(np.flatnonzero(kind == k), 30, False) for k in range(3)])
    return rows, {"strata": kind[rows], "fpc": np.bincount(kind)[kind[rows]]}


def by_size(rng):
    pupils = population()["api.stu"]
    probs = 100 * pupils / pupils.sum()
    rows = np.flatnonzero(rng.random(len(probs)) < probs)
    return rows, {"probs": probs[rows]}


@dataclass(frozen=True)
class Schools:
    """Samples from the real population, each as the call that estimates the target."""

    draw: object
    outcome: str
    total: bool = False
    where: str | None = None
    calibrated: bool = False

    def __call__(self, rng):
        everyone = population()
        rows, design = self.draw(rng)
        y = everyone[self.outcome][everyone[self.where] if self.where else slice(None)]
        if self.where:
            design["where"] = everyone[self.where][rows]
        if self.calibrated:
            known = everyone["api99"]
            design |= {"population": len(known), "totals": {"x": known.sum()}}
            design["data"] = {"x": known[rows]}
        call = rootn.total if self.total else rootn.mean
        estimate = partial(call, everyone[self.outcome][rows], **design)
        return (estimate,), float(y.sum() if self.total else y.mean())


def _with(estimate, **options):
    return estimate(**options)


def schools(reps):
    d15, d40 = partial(districts, 15), partial(districts, 40)
    worlds = {
        "15 districts, mean of api00": Schools(d15, "api00"),
        "40 districts, mean of api00": Schools(d40, "api00"),
        "40 districts, then 5 schools": Schools(partial(d40, most=5), "api00"),
        "15 districts, share with awards": Schools(d15, "awards"),
        "15 districts, share above 900 (2%)": Schools(d15, "top"),
        "40 districts, high schools only": Schools(d40, "api00", where="high"),
        "15 districts, calibrated on api99": Schools(d15, "api00", calibrated=True),
        "15 districts, total of pupils": Schools(d15, "api.stu", total=True),
        "40 districts, total of pupils": Schools(d40, "api.stu", total=True),
        "3 strata of 30, mean of api00": Schools(stratified, "api00"),
        "3 strata of 30, share above 900": Schools(stratified, "top"),
        "3 strata of 30, total of pupils": Schools(stratified, "api.stu", total=True),
        "100 by size, mean of api00": Schools(by_size, "api00"),
        "100 by size, total of api00": Schools(by_size, "api00", total=True),
        "100 by size, calibrated on api99": Schools(by_size, "api00", calibrated=True),
    }
    header("Sample and target", "default", "classic", "length, default / classic", "bayes-adjusted")
    for name, world in worlds.items():
        procedures = {"default": _with, "classic": partial(_with, errors="classic")}
        if not world.calibrated:
            procedures["adjusted"] = partial(_with, method="bayes-adjusted")
        study = rootn.study({name: world}, procedures, reps=reps, progress=False)
        cells = [f"{study[name, one].coverage:.3f}" for one in procedures] + ["-"]
        lengths = study.outcomes[name]["high"] - study.outcomes[name]["low"]
        row(name, *cells[:2], f"{np.nanmedian(lengths[:, 0] / lengths[:, 1]):.2f}", cells[2])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (hard, schools)}
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--reps", type=int, default=2000)
    arguments = parser.parse_args()
    for name in arguments.parts or parts:
        parts[name](arguments.reps)
