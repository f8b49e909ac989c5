"""Against numerical optimisation, enumeration, quadrature and scipy's distributions."""

from itertools import product

import numpy as np
import pytest
from scipy import optimize, special, stats

import rootn
from rootn.problems.weighted_sum.worlds import ValuesAtBounds


def terms(n, seed=0):
    rng = np.random.default_rng(seed)
    stderr, bounds = rng.lognormal(size=(2, n))
    x = bounds * rng.uniform(-1, 1, n) + stderr * rng.standard_normal(n)
    return x, stderr, rng.standard_normal(n), bounds


def risk(fit):
    return fit.stderr**2 + fit.diagnostics["worst_case_bias"] ** 2


@pytest.mark.parametrize("seed", range(3))
def test_minimax_has_the_least_worst_risk(seed):
    x, stderr, a, c = terms(9, seed)
    x[0] = np.nan

    def worst(shares):
        return (np.abs(a) * c @ (1 - shares)) ** 2 + np.sum((shares * a * stderr) ** 2)

    limits = [(0, 0)] + [(0, 1)] * 8
    best = optimize.minimize(worst, np.zeros(9), bounds=limits, tol=1e-14)
    fit = rootn.weighted_sum(x, stderr, a, c)
    assert risk(fit) == pytest.approx(best.fun, rel=1e-8)
    assert fit.estimate == pytest.approx((best.x * a)[1:] @ x[1:], abs=1e-3)
    assert (fit.nobs, fit.diagnostics["terms_never_observed"]) == (8, 1)


def test_minimax_finds_its_root_in_long_arrays():
    x, stderr, a, c = terms(50_000)
    c /= 100
    fit = rootn.weighted_sum(x, stderr, a, c)
    t = optimize.brentq(lambda t: np.maximum(np.abs(a) - t * c / stderr**2, 0) @ c - t, 0, 1e5)
    assert fit.diagnostics["worst_case_bias"] == pytest.approx(t, rel=1e-10)


@pytest.mark.parametrize("level", [0.01, 0.5, 0.95, 0.9999])
@pytest.mark.parametrize("unseen", [0, 0.3, 50])
def test_half_width_is_a_folded_normal_quantile(level, unseen):
    fit = rootn.weighted_sum([3, np.nan], 2, bounds=[1e9, unseen], level=level)
    folded = stats.foldnorm(unseen / 2, scale=2)
    assert folded.cdf(fit.ci[1] - 3) == pytest.approx(level, abs=1e-7)
    assert fit.pvalue == pytest.approx(folded.sf(3))


def test_truncated_keeps_the_first_terms_or_the_best():
    x, stderr, a, c = terms(8)
    fit = rootn.weighted_sum(x, stderr, a, c, method=rootn.Truncated(3))
    assert fit.estimate == pytest.approx(a[:3] @ x[:3])
    assert fit.diagnostics["worst_case_bias"] == pytest.approx(np.abs(a[3:]) @ c[3:])
    subsets = np.array(list(product([0, 1], repeat=8)))
    risks = ((1 - subsets) @ (np.abs(a) * c)) ** 2 + subsets @ (a * stderr) ** 2
    assert risk(rootn.weighted_sum(x, stderr, a, c, method="truncated")) == pytest.approx(
        risks.min()
    )


@pytest.mark.parametrize("bound", [0.01, 1, 6])
def test_clipped_states_its_worst_bias_and_variance(bound):
    noise = 2 * special.ndtri((np.arange(200_000) + 0.5) / 200_000)
    values = np.linspace(0, bound, 6)
    clipped = np.clip(values[:, None] + noise, -bound, bound)
    fit = rootn.weighted_sum([9.0], 2, -3, bound, method="clipped")
    assert fit.estimate == -3 * bound
    worst = np.max(values - clipped.mean(axis=1))
    assert fit.diagnostics["worst_case_bias"] == pytest.approx(3 * worst, rel=1e-3)
    assert fit.stderr == pytest.approx(3 * clipped.std(axis=1).max(), rel=1e-3)


def test_bayes_is_a_sum_of_truncated_normals():
    x, stderr, a, c = terms(40)
    posteriors = stats.truncnorm((-c - x) / stderr, (c - x) / stderr, x, stderr)
    fit = rootn.weighted_sum([*x, np.nan], [*stderr, np.nan], [*a, 2], [*c, 3], method="bayes")
    assert fit.estimate == pytest.approx(a @ posteriors.mean())
    assert fit.stderr**2 == pytest.approx(a**2 @ posteriors.var() + 12)
    rng = np.random.default_rng(0)
    exact = posteriors.rvs((2000, 40), rng) @ a + rng.uniform(-6, 6, 2000)
    assert stats.ks_2samp(fit.draws, exact).pvalue > 0.005


def test_bayes_far_outside_the_bounds():
    fit = rootn.weighted_sum([1e4 + 1], 1, bounds=1, method="bayes")
    assert (1 - fit.estimate, fit.stderr) == pytest.approx((1e-4, 1e-4), rel=1e-6)
    assert "outside their bounds" in fit.notes[0]


@pytest.mark.parametrize("method", ["bayes", "bayes-adjusted"])
def test_posterior_is_calibrated_under_its_own_prior(method):
    rng = np.random.default_rng(0)
    a, c = np.array([1, -2, 1, 1, -1]), np.array([4, 5, 0.2, 0.1, 0.15])
    ranks = []
    for _ in range(500):
        values = c * rng.uniform(-1, 1, 5)
        if method == "bayes-adjusted":
            values = np.where(c > 1, rng.normal(0, 3) * a, rng.choice([-1, 1]) * np.sign(a) * c)
        fit = rootn.weighted_sum(values + rng.standard_normal(5), 1, a, c, method=method, rng=rng)
        ranks.append(np.mean(fit.draws < a @ values))
    assert stats.kstest(ranks, "uniform").pvalue > 0.005
    assert stats.kstest(2 * np.abs(np.array(ranks) - 0.5), "uniform").pvalue > 0.005


def test_hard_world_parts_the_methods():
    world = ValuesAtBounds(1000)
    assert world(np.random.default_rng(0)).truth == pytest.approx(special.zeta(1.5))
    methods = ["minimax", "truncated", "clipped", "bayes-adjusted", "bayes"]
    study = rootn.study({"": world}, methods, reps=400, workers=1, progress=False)
    *holding, bayes = (study["", method].coverage for method in methods)
    assert min(holding) > 0.92
    assert bayes < 0.05


def test_audit_convicts_bayes_and_clears_the_default():
    rng = np.random.default_rng(0)  # values from the prior itself, under which bayes looks fine
    x = rng.uniform(-1, 1, 300) + 3 * rng.standard_normal(300)
    fit, options = rootn.weighted_sum(x, 3, bounds=1), {"workers": 1, "progress": False}

    def bayes(x, stderr, weights, bounds):
        return rootn.weighted_sum(x, stderr, weights, bounds, method="bayes")

    assert rootn.audit(fit, reps=300, **options).worst_coverage > 0.92
    found = rootn.audit(fit, bayes, reps=50, **options)
    assert found.worst_coverage < 0.3
    assert np.abs(found.world.values).max() <= 1
    assert abs(np.sum(x - found.world.values)) <= 2.001 * 3 * 300**0.5
