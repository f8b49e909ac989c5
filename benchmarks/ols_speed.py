"""Least squares on tall data, with robust errors, beside pyfixest."""

import time
import tracemalloc
import warnings

import numpy as np
import pandas as pd
from harness import main, row, side_by_side

import rootn

CASES = {
    "plain": {},
    "weights": {"weights": "weight"},
    "50,000 clusters": {"cluster": "firm"},
    "50,000 absorbed groups": {"absorb": ["firm"]},
    "50,000 groups and 20 years absorbed, clustered": {
        "absorb": ["year", "firm"],
        "cluster": "firm",
    },
    "a categorical control with 3,000 levels": {"category": "place"},
}


def simulated(n, p):
    rng = np.random.default_rng(0)
    w = np.empty((p, n))
    rng.standard_normal(out=w)
    frame = pd.DataFrame(w.T, columns=[f"w{j}" for j in range(p)], copy=False)
    d = w[:5].sum(0) + rng.standard_normal(n)
    with warnings.catch_warnings(action="ignore"):
        frame["d"], frame["y"] = d, d + w[3:8].sum(0) + rng.standard_normal(n)
        frame["firm"], frame["year"] = rng.integers(0, 50_000, n), rng.integers(0, 20, n)
        frame["place"] = pd.Categorical(rng.integers(0, 3000, n))
        frame["weight"] = rng.lognormal(size=n)
    return frame, list(frame.columns[:p])


def ours(frame, controls, category=None, **roles):
    names = [*controls, category] if category else controls
    return lambda: rootn.effect("y", "d", names, data=frame, method="ols", **roles)


def pyfixest(frame, controls, category=None, absorb=(), cluster=None, weights=None):
    def fit():
        import pyfixest as pf

        factors = "+".join([category] if category else absorb)  # absorbing is its fastest way
        formula = "y ~ " + "+".join(["d", *controls]) + (factors and f" | {factors}")
        vcov = {"CRV1": cluster} if cluster else "HC1"
        with warnings.catch_warnings(action="ignore"):
            pf.feols(formula, frame, vcov=vcov, weights=weights, lean=True, copy_data=False)

    return fit


def panel():
    frame, controls = simulated(200_000, 100)
    pyfixest(frame[:5000], controls[:2], absorb=["year"], cluster="year")()  # warm up
    for name, roles in CASES.items():
        peers = {"pyfixest": pyfixest(frame, controls, **roles)}
        side_by_side(f"200,000 x 100, {name}", ours(frame, controls, **roles), peers)


def huge():
    """Time, and peak memory as a multiple of the frame's size."""
    frame, controls = simulated(5_000_000, 100)
    size = frame.memory_usage().sum()
    for name, roles in CASES.items():
        ours(frame[:200_000], controls, **roles)()  # compile
        tracemalloc.start()
        start = time.perf_counter()
        ours(frame, controls, **roles)()
        took, extra = time.perf_counter() - start, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        row(f"5,000,000 x 100, {name}", f"{took:.2g} s", f"{1 + extra / size:.2f}")


if __name__ == "__main__":
    main(panel, huge)
