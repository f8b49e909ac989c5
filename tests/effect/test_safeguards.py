"""Each safeguard of the default has a small simulated world that it alone keeps honest.

Every guard is run with its safeguard on, which must pass, and off, which must fail.
"""

from typing import NamedTuple

import numpy as np
import pytest

import rootn
from rootn.inference import jumps
from rootn.kernels.threads import one_thread
from rootn.nuisance import tuning
from rootn.nuisance.subsets import likelihood, size_priors
from rootn.nuisance.subsets.averaged import Chains
from rootn.nuisance.terms import families, proposals


def linear(n, p, coefficients, twins=0.0):
    def world(rng):
        w, k = rng.standard_normal((p, n)), len(coefficients)
        if twins:
            w[1:k:2] = twins * w[:k:2] + (1 - twins**2) ** 0.5 * w[1:k:2]
        g = np.array(coefficients) @ w[:k]
        d = g + rng.standard_normal(n)
        return {"y": d + g + rng.standard_normal(n), "d": d, "controls": w.T}

    return world


def treated_clusters(rng):
    cluster = np.arange(30).repeat(8)
    drawn = {role: a[cluster] for role, a in linear(30, 150, [1.0, 1.0])(rng).items()}
    return drawn | {"y": drawn["y"] + rng.standard_normal(240) / 2, "cluster": cluster}


def curved(n, g, p=6):
    def world(rng):
        w = rng.standard_normal((p, n))
        d = g(w) + rng.standard_normal(n)
        return {"y": d + g(w) + rng.standard_normal(n), "d": d, "controls": w.T}

    return world


def waves(w):
    return 1.5 * (np.sin(2 * w[:3]) * np.sin(1.5 * w[3:6])).sum(0) + w[:6].sum(0) / 2


def rare_events(rng):
    d = np.arange(1000) < 10
    return {"y": d + 1.0 * (rng.random(1000) < 0.04), "d": d, "controls": rng.random((1000, 2))}


class Guard(NamedTuple):
    world: object
    off: list
    coverage: float = 0.88
    squared_z: float = np.inf  # the mean squared error, in reported variances
    stderr: float = np.inf
    reps: int = 100
    method: str = "auto"


NO_FAMILIES = tuning, "FAMILY_SHARE_OF_ROWS", 0
GUARDS = {
    "variance between sets": Guard(linear(60, 150, [0.4] * 4), [(tuning, "BETWEEN_SETS", 0)]),
    "null controls": Guard(
        linear(60, 150, [0.4] * 4),
        [(tuning, "NULL_CONTROLS_A_ROW", 0.001), (tuning, "TAIL_RATIO", 0.05)],
    ),
    "power below 1": Guard(
        linear(16, 3000, []), [(tuning, "LIKELIHOOD_POWER", 1)], squared_z=0.92, method="weighting"
    ),
    "cost of overload": Guard(
        linear(16, 3000, []),
        [(tuning, "OVERLOAD_COST", 0)],
        stderr=0.44,
        reps=50,
        method="weighting",
    ),
    "gaps in close pairs": Guard(
        linear(100, 300, [1.6, -1.6] * 2, twins=0.98), [(tuning, "CLOSE_PAIR", 1)], squared_z=0.92
    ),
    "all controls while rows allow": Guard(
        linear(200, 168, [0.035] * 168), [(tuning, "BEARABLE", 0.4)], 0.85, 1.3, reps=40
    ),
    "test for a dense part": Guard(
        linear(150, 200, [0.07] * 200), [(tuning, "DENSE_Z", np.inf)], 0.85, reps=20
    ),
    "search for terms": Guard(
        curved(400, lambda w: 0.5 * w[0] ** 2), [(tuning, "TERM_PRICE", 1e6), NO_FAMILIES], reps=20
    ),
    "families of faint terms": Guard(
        curved(600, lambda w: 0.045 * (w**2).sum(0), 25), [NO_FAMILIES], 0.85, reps=40
    ),
    "doubt about marginal terms": Guard(
        curved(500, lambda w: w[:4].max(0)), [(tuning, "DOUBTFUL_MARGIN", 1e-9)], 0.8, 1.35, reps=60
    ),
    "products of three among many controls": Guard(
        curved(1000, lambda w: 0.5 * w[9] * w[10] * w[11] + 0.3 * w[:9].sum(0), 40),
        [(proposals, "TRIPLES_PROPOSED", 0)],
        0.8,
        reps=15,
    ),
    "products of three that show nowhere else": Guard(
        curved(1000, lambda w: 0.4 * np.sign(w[:3].prod(0)), 12),
        [(proposals, "TRIPLES_PROPOSED", 0)],
        0.8,
        reps=15,
    ),
    "one unseen confounder": Guard(
        linear(40, 2000, [0.6] * 2), [(tuning, "COVERED_BIAS", np.inf)], squared_z=1.3
    ),
    "other shapes of the products": Guard(
        curved(1500, waves, 8),
        [(families, "_reshaped", lambda *_: []), (tuning, "MISSES_A_CURVE", 0)],
        0.85,
        reps=10,
    ),
    "rare events": Guard(rare_events, [(jumps, "CLEARLY_SKEWED", np.inf)], reps=20),
    "evidence by cluster": Guard(
        treated_clusters,
        [
            (likelihood.Whitener, "of", lambda *_: None),
            (likelihood, "_design_effect", lambda *_: 1),
        ],
        0.8,
        reps=15,
    ),
}


def passes(guard):
    rows = []
    for seed in range(guard.reps):
        try:
            fit = rootn.effect(**guard.world(np.random.default_rng([7, seed])), method=guard.method)
        except rootn.InputError:
            return False
        rows.append((fit.ci[0] < 1 < fit.ci[1], ((fit.estimate - 1) / fit.stderr) ** 2, fit.stderr))
    coverage, squared_z, stderr = np.mean(rows, axis=0)
    return coverage >= guard.coverage and squared_z <= guard.squared_z and stderr <= guard.stderr


@pytest.fixture(autouse=True)
def fresh_priors():
    size_priors.generous.cache_clear()
    with one_thread():
        yield
    size_priors.generous.cache_clear()


@pytest.mark.parametrize("name", GUARDS)
def test_the_default_holds(name):
    assert passes(GUARDS[name])


@pytest.mark.parametrize("name", GUARDS)
def test_it_fails_without_the_safeguard(name, monkeypatch):
    for change in GUARDS[name].off:
        monkeypatch.setattr(*change)
    assert not passes(GUARDS[name])


def test_kept_controls_do_not_hide_that_whole_clusters_are_treated():
    rng = np.random.default_rng(0)
    drawn = treated_clusters(rng)
    noisy = drawn["d"] + drawn["d"].std() * rng.standard_normal(240)
    data = rootn.effect(**drawn, keep=noisy, method="weighting").source.data
    assert Chains.of(data.responses, data.pool, rng).whitened.dimensions == 30 - 2


def test_heavy_weights_do_not_pass_for_dense_confounding():
    def methods(coefficients):
        rngs = (np.random.default_rng([7, seed]) for seed in range(12))
        drawn = ((linear(150, 200, coefficients)(rng), rng.lognormal(0, 0.7, 150)) for rng in rngs)
        return [rootn.effect(**roles, weights=weights).method for roles, weights in drawn]

    assert methods([0.5] * 4).count("dense") <= 4
    assert methods([0.07] * 200).count("dense") >= 10
