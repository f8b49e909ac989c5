"""Short simulations; benchmarks/slope_coverage.py has the long ones."""

import numpy as np
import pytest
from scipy import stats

import rootn
from rootn.problems.slope.worlds import SingletonGroups


def from_prior(sizes, rng):
    group = np.repeat(np.arange(len(sizes)), sizes)
    g, h = (rng.standard_normal((2, 2)) @ rng.standard_normal((2, len(sizes))))[:, group]
    w, *noise = rng.standard_normal((3, len(group))) * np.abs(rng.standard_normal((3, 1)))
    x = g + w + noise[0]
    return h + x - w + noise[1], x, group, w


@pytest.mark.parametrize("method", [rootn.SlopeBayes((1, 1), 400), rootn.SlopeBayesAdjusted(400)])
def test_posterior_is_calibrated_under_its_own_prior(method):
    rng, sizes = np.random.default_rng(0), [1] * 30 + [2] * 6 + [5]
    fits = (rootn.slope(*from_prior(sizes, rng), method=method, rng=rng) for _ in range(400))
    ranks = np.array([np.mean(fit.draws < 1) for fit in fits])
    assert stats.kstest(ranks, "uniform").pvalue > 0.005
    assert stats.kstest(2 * np.abs(ranks - 0.5), "uniform").pvalue > 0.005


@pytest.mark.parametrize(("correlation", "bias"), [(0.5, 0.0422), (0.0, 0.0)])
def test_bayes_has_its_theoretical_bias_and_gain(correlation, bias):
    """Singletons and pairs give a second estimate, with 17% of the weight and a bias of 0.25."""
    sample = SingletonGroups(400_000, correlation=correlation)(np.random.default_rng(0))
    within, bayes = (rootn.slope(*sample.arrays, method=m) for m in ("within", "bayes"))
    assert abs(within.estimate - sample.truth) < 3 * within.stderr
    assert bayes.estimate - within.estimate == pytest.approx(bias, abs=0.004)
    assert bayes.stderr / within.stderr == pytest.approx(0.912, abs=0.04)


@pytest.mark.parametrize(("x_sd", "y_sd"), [(0, 0), (0, 1), (1, 0), (1e4, 1), (1, 1e4), (None, 1)])
def test_chains_mix_at_the_edges_of_the_model(x_sd, y_sd):
    rng = np.random.default_rng(1)
    group = np.arange(40_000) // 2
    g, h = rng.standard_normal((2, 20_000))[:, group]
    x = np.arange(40_000) % 2 if x_sd is None else x_sd * g + rng.standard_normal(40_000)
    fit = rootn.slope(x + y_sd * h + rng.standard_normal(40_000), x, group, method="bayes")
    assert fit.diagnostics["rhat"] < 1.02
    assert fit.diagnostics["effective_draws"] > 500
    assert abs(fit.estimate - 1) < 4 * fit.stderr


def test_default_covers_with_eight_unequal_groups():
    rng = np.random.default_rng(0)
    group = np.repeat(np.arange(8), 2 ** np.arange(1, 9))
    covered = {"robust": 0, "classic": 0}
    for _ in range(500):
        x, noise = rng.standard_normal((2, len(group)))
        y = x * rng.standard_normal(8)[group] + noise
        for errors in covered:
            covered[errors] += rootn.slope(y, x, group, errors=errors).pvalue > 0.05
    assert covered["robust"] > 0.93 * 500 > 0.85 * 500 > covered["classic"]


def test_audit_convicts_bayes_and_clears_the_default():
    fit = rootn.slope(*SingletonGroups(12_000)(np.random.default_rng(1)).arrays)
    options = {"workers": 1, "progress": False}
    assert rootn.audit(fit, reps=200, **options).worst_coverage > 0.9
    found = rootn.audit(fit, rootn.SlopeBayes(draws=400), reps=50, **options)
    assert found.worst_coverage < 0.5
    assert "singletons" in found.description


def test_audit_gives_a_procedure_the_arrays_and_finds_unequal_slopes():
    rng = np.random.default_rng(0)
    group, x, w = np.arange(600) // 10, *rng.standard_normal((2, 600))
    fit = rootn.slope(x * rng.standard_normal(60)[group] + w + rng.random(600), x, group, w)

    def independent_errors(y, x, group, controls):
        return rootn.slope(y, x, group, controls, method="bayes-adjusted").draws

    options = {"reps": 100, "workers": 1, "progress": False}
    assert rootn.audit(fit, independent_errors, **options).coverage < 0.85
    assert rootn.audit(fit, **options).worst_coverage > 0.88
