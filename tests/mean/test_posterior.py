"""Both Bayesian fits: closed forms, and simulation-based calibration under their own priors."""

import numpy as np
import pytest
from scipy import stats

import rootn

PRIOR_ROWS = 6


def from_the_prior(kind, binary, draws, rng):
    """The truth's rank among the posterior's draws, from 0 to 1, for 90 rows in three classes."""
    weights = np.repeat([1.0, 3.0, 9.0], 30) if binary else np.sort(rng.lognormal(0, 0.7, 90))
    adjusted = kind is rootn.MeanBayesAdjusted
    classes = weights.reshape(3, 30) if adjusted else np.ones((1, 90))
    worth = PRIOR_ROWS * classes.sum(axis=1, keepdims=True) / classes.sum()
    if binary:
        means = rng.beta(0.3 * worth, 0.7 * worth) + 0 * classes
        y = rng.random(means.shape) < means
        method = kind(center=0.3, prior_rows=PRIOR_ROWS, draws=draws)
    else:
        sd = 2 * np.sqrt(PRIOR_ROWS / rng.chisquare(PRIOR_ROWS, worth.shape))
        z = stats.zscore(classes, axis=1) if adjusted else 0 * classes
        means = rng.normal(5, sd / worth**0.5) + rng.normal(0, sd / worth**0.5) * z
        y = rng.normal(means, sd)
        method = kind(center=5, scale=2, prior_rows=PRIOR_ROWS, draws=draws)
    truth = np.average(means, weights=classes * rng.exponential(size=classes.shape))
    return np.mean(rootn.mean(y.ravel(), weights=weights, method=method, rng=rng).draws < truth)


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("kind", [rootn.MeanBayes, rootn.MeanBayesAdjusted])
def test_ranks_of_the_truth_are_uniform(kind, binary):
    rng = np.random.default_rng(0)
    ranks = np.array([from_the_prior(kind, binary, 200, rng) for _ in range(400)])
    assert stats.kstest(ranks, "uniform").pvalue > 0.01
    assert np.mean(abs(ranks - 0.5) < 0.25) == pytest.approx(0.5, abs=0.07)


def test_bayes_on_a_rate_is_the_beta_posterior_whatever_the_weights():
    y, weights = np.arange(40) < 7, np.random.default_rng(1).lognormal(size=40)
    fit = rootn.mean(y, weights=weights, method=rootn.MeanBayes(draws=100_000))
    assert fit.interval == "credible"
    assert fit.ci == pytest.approx(stats.beta.interval(0.95, 7.5, 33.5), rel=0.02)


def test_bayes_with_its_flat_prior_is_students_interval():
    y = np.random.default_rng(2).normal(size=12)
    fit = rootn.mean(y, method=rootn.MeanBayes(draws=100_000))
    assert fit.ci == pytest.approx(tuple(stats.ttest_1samp(y, 0).confidence_interval()), abs=0.01)


@pytest.mark.parametrize("call", [rootn.mean, rootn.total])
@pytest.mark.parametrize("design", ["weights", "probs", "cluster"])
@pytest.mark.parametrize("binary", [True, False])
def test_bayes_adjusted_nears_the_design_based_answer(call, design, binary):
    rng = np.random.default_rng(3)
    probs, cluster = rng.uniform(0.05, 0.9, 5000), np.arange(5000) % 250
    y = 3 * probs + rng.normal(size=250)[cluster] + rng.normal(size=5000)
    options = {
        "weights": {"weights": 1 / probs},
        "probs": {"probs": probs},
        "cluster": {"probs": probs, "cluster": cluster},
    }[design]
    y = y > 1 if binary else y
    fit, bayes = call(y, **options), call(y, method="bayes-adjusted", **options)
    assert bayes.estimate == pytest.approx(fit.estimate, abs=0.1 * fit.stderr)
    assert bayes.stderr == pytest.approx(fit.stderr, rel=0.1)


@pytest.mark.parametrize("method", ["bayes", "bayes-adjusted"])
def test_no_successes_leave_an_interval(method):
    low, high = rootn.mean(np.zeros(50), probs=np.linspace(0.1, 0.5, 50), method=method).ci
    assert 0 <= low < 0.001 < 0.03 < high < 0.15


def test_a_prior_that_does_not_suit_the_outcome_is_refused():
    for y, prior in [
        ([0, 1, 1], {"scale": 1}),
        ([0, 1, 1], {"center": 2}),
        ([1, 2, 4], {"center": 2}),
        ([1, 2, 4], {"prior_rows": 5}),
    ]:
        with pytest.raises(rootn.InputError, match="center"):
            rootn.mean(y, method=rootn.MeanBayes(**prior))
