"""The audit's direction."""

import numpy as np
import pytest

import rootn
from rootn.problems.mean.audit import direction
from rootn.worlds import UnequalSampling

QUICK = {"reps": 120, "progress": False, "workers": 1}


def test_one_data_set_convicts_bayes_and_clears_the_default():
    y, weights = UnequalSampling(500, correlation=0)(np.random.default_rng(0)).arrays
    fit = rootn.mean(y, probs=1 / weights)
    assert rootn.audit(fit, rootn.MeanBayes(draws=400), **QUICK).worst_coverage < 0.6
    assert rootn.audit(fit, **QUICK).worst_coverage > 0.9


def test_a_procedure_that_ignores_the_clusters_is_convicted():
    rng = np.random.default_rng(1)
    cluster = np.arange(400) % 20
    y = rng.normal(size=20)[cluster] + rng.normal(size=400)
    fit = rootn.mean(y, weights=rng.uniform(1, 2, 400), cluster=cluster, strata=cluster % 2)

    def naive(y, weights):
        return rootn.mean(y, weights=weights)

    def aware(y, weights, cluster, strata):
        return rootn.mean(y, weights=weights, cluster=cluster, strata=strata)

    assert rootn.audit(fit, naive, **QUICK).coverage < 0.7
    assert rootn.audit(fit, aware, **QUICK).worst_coverage > 0.88


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize(
    ("call", "options"),
    [
        (rootn.mean, {"probs": "p"}),
        (rootn.total, {"probs": "p"}),
        (rootn.mean, {"probs": "p", "population": 1650, "method": "horvitz-thompson"}),
        (rootn.mean, {"probs": "p", "strata": "s", "cluster": "c", "fpc": [0.7, 0.4]}),
        (rootn.total, {"probs": "p", "cluster": "c", "where": "inside"}),
        (rootn.mean, {"probs": "p", "population": 1650, "totals": {"x": 0}, "where": "inside"}),
    ],
)
def test_in_the_fitted_world_errors_are_as_large_as_the_design_says(call, options, binary):
    rng = np.random.default_rng(2)
    p, x, c = rng.uniform(0.1, 0.9, 600), rng.normal(size=600), np.arange(600) % 100
    y = 3 * p + x + c % 4 + rng.normal(size=100)[c] + rng.normal(size=600)
    frame = {"y": y > 3 if binary else y, "p": p, "x": x, "c": c, "s": c % 4, "inside": x > -1}
    fit = call("y", data=frame, **options)
    found = direction(fit.source.data, rng)
    world = found.world(found.shapes(rng)[0], 0)
    errors = []
    for sample in (world(rng) for _ in range(400)):
        errors.append(fit.source.method.linearise(sample.data).estimate - sample.truth)
    assert np.sqrt(np.mean(np.square(errors))) == pytest.approx(fit.stderr, rel=0.2)
