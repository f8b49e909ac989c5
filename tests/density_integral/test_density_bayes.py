"""The posteriors against brute force and simulation-based calibration, and the audit."""

import pickle

import numpy as np
import pytest
from scipy import special, stats

import rootn
from rootn.problems.density_integral.audit import direction

UNIT = (0, 1)


def smooth_prior(rng):
    return rng.dirichlet(np.full(rng.choice([2, 3, 4, 6, 8, 12, 16, 24, 32]), 0.5))


def rough_prior(rng):
    bins, square = rng.choice([2, 4, 8]), rng.uniform(-2 * np.sqrt(2 * 64) / 40, 4)
    inside = rng.dirichlet(np.full(64 // bins, 1 / max(square, 1e-12)), bins)  # flat if below 0
    return (rng.dirichlet(np.full(bins, 0.5))[:, None] * inside).ravel()


@pytest.mark.parametrize(
    ("prior", "method", "power"),
    [
        (smooth_prior, rootn.DensityBayes(draws=99), 2),
        (rough_prior, rootn.DensityBayesAdjusted(draws=99, cells=64), 2),
        (rough_prior, rootn.DensityBayesAdjusted(draws=99, cells=64), 1.5),
    ],
)
def test_calibrated_under_its_own_prior(prior, method, power):
    rng, ranks = np.random.default_rng(0), []
    for _ in range(400):
        masses = prior(rng)
        x = (rng.choice(len(masses), 40, p=masses) + rng.random(40)) / len(masses)
        fit = rootn.density_integral(x, power=power, support=UNIT, method=method, rng=rng)
        ranks.append((fit.draws < np.mean((len(masses) * masses) ** power)).sum())
    assert stats.chisquare(np.bincount(np.array(ranks) // 10, minlength=10)).pvalue > 0.005


def test_the_adjusted_posterior_mean_equals_the_sum_over_its_models():
    x = np.random.default_rng(1).beta(2, 4, 60)
    cells = np.histogram(x, 64, UNIT)[0]
    log_weights, means = [], []
    for bins in (2, 4, 8):
        inside = cells.reshape(bins, -1)
        totals = inside.sum(axis=1)
        outer = stats.dirichlet_multinomial.logpmf(totals, np.full(bins, 0.5), 60)
        squares = (totals + 0.5) * (totals + 1.5) / (60 + bins / 2) / (61 + bins / 2)
        outer += special.gammaln(totals + 1).sum()
        log_weights.append(outer - 60 * np.log(64 / bins) + np.log(2 * np.sqrt(2 * 64) / 60))
        means.append(bins * squares.sum())
        for amplitude in np.arange(0.005, 2, 0.01):
            alpha = np.full(64 // bins, amplitude**-2)
            shape, total = inside + alpha, totals + alpha.sum()
            inner = special.gammaln(shape).sum() - 64 * special.gammaln(alpha[0])
            inner += (special.gammaln(alpha.sum()) - special.gammaln(total)).sum()
            log_weights.append(outer + inner + np.log(0.02 * amplitude))
            means.append(64 * squares @ ((shape * (shape + 1)).sum(axis=1) / total / (total + 1)))
    method = rootn.DensityBayesAdjusted(cells=64, draws=50_000)
    fit = rootn.density_integral(x, support=UNIT, method=method)
    exact = special.softmax(log_weights) @ means
    assert fit.estimate == pytest.approx(exact, abs=4 * fit.stderr / 50_000**0.5)


def test_the_adjusted_posterior_covers_a_smooth_density():
    rng, method = np.random.default_rng(5), rootn.DensityBayesAdjusted(draws=400)
    fits = (rootn.density_integral(rng.normal(size=300), method=method) for _ in range(300))
    assert np.mean([fit.ci[0] < 0.5 / np.pi**0.5 < fit.ci[1] for fit in fits]) > 0.92


@pytest.mark.parametrize("method", ["bayes", "bayes-adjusted"])
def test_heavy_tails_and_a_weight(method):
    x = np.random.default_rng(2).standard_cauchy(20_000)
    fit = rootn.density_integral(x, weight=lambda t: t > 0, method=method)
    assert fit.estimate == pytest.approx(0.25 / np.pi, abs=3.5 * fit.stderr)
    assert fit.stderr < 0.002


def test_the_audit_convicts_bayes_and_clears_the_default_from_one_data_set():
    rng = np.random.default_rng(3)
    options = {"workers": 1, "progress": False}
    for x in (rootn.worlds.RoughDensity(1000)(rng).arrays[0], rng.normal(size=1000)):
        fit = rootn.density_integral(x)
        assert (
            rootn.audit(fit, rootn.DensityBayes(draws=200), reps=40, **options).worst_coverage < 0.5
        )
        assert rootn.audit(fit, reps=150, **options).worst_coverage > 0.9


def test_an_audit_worlds_truth_is_that_of_its_samples():
    rng = np.random.default_rng(4)
    data = rootn.density_integral(rng.gamma(3, size=2000), weight=np.sqrt).source.data
    worlds = pickle.loads(pickle.dumps(direction(data, rng)))
    shape = {"bumps": max(worlds.knobs["bumps"])}
    fitted, rough = (worlds.world(shape, strength) for strength in (0, 1))
    assert rough.truth > 1.05 * fitted.truth
    for world in (fitted, rough):
        x = np.concatenate([world(rng).arrays[0] for _ in range(200)])
        cells, counts = np.unique(np.floor(x / 1e-4), return_counts=True)
        pairs = np.sqrt(np.abs(cells * 1e-4)) @ (counts * (counts - 1)) / (1e-4 * len(x) ** 2)
        assert pairs == pytest.approx(world.truth, rel=0.01)
