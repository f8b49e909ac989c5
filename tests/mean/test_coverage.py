"""Short simulations; benchmarks/mean_coverage.py has the long ones."""

import numpy as np
import pandas as pd
import pytest

import rootn
from rootn.worlds import MissingPatients, UnequalSampling


@pytest.mark.parametrize("world", [UnequalSampling(1000), MissingPatients(1000)])
def test_only_the_exchangeable_prior_fails_in_the_hard_worlds(world):
    methods = ["hajek", rootn.MeanBayes(draws=400), rootn.MeanBayesAdjusted(draws=400)]
    named = dict(zip(("hajek", "bayes", "adjusted"), methods, strict=True))
    study = rootn.study({"hard": world}, named, reps=250, workers=1, progress=False)
    assert study["hard", "hajek"].coverage >= 0.92
    assert study["hard", "adjusted"].coverage >= 0.90
    assert study["hard", "bayes"].coverage < 0.45


@pytest.mark.parametrize("count", [15, 40])
def test_default_covers_when_drawing_districts(count, shared):
    schools = pd.read_csv(shared / "data" / "apipop.csv.gz")
    y, district = schools.api00.to_numpy(float), pd.factorize(schools.dnum)[0]
    rng, covered = np.random.default_rng(0), {"robust": [], "classic": []}
    for _ in range(500):
        rows = np.isin(district, rng.choice(757, count, replace=False))
        for errors, hits in covered.items():
            low, high = rootn.mean(y[rows], cluster=district[rows], fpc=757, errors=errors).ci
            hits.append(low < y.mean() < high)
    assert np.mean(covered["robust"]) >= 0.93
    assert np.mean(covered["classic"]) < 0.88


def test_default_covers_an_outcome_that_follows_lognormal_weights():
    # Weighting by exp(y) moves a standard normal's mean to 1.
    samples = np.random.default_rng(0).normal(size=(1500, 100))
    low, high = np.transpose([rootn.mean(y, weights=np.exp(y)).ci for y in samples])
    assert np.mean((low < 1) & (high > 1)) >= 0.945


def test_the_posterior_of_a_total_covers_with_clusters_of_very_unequal_size():
    rng, method, fits = np.random.default_rng(0), rootn.MeanBayesAdjusted(draws=400), []
    for _ in range(400):
        cluster = np.repeat(np.arange(20), rng.geometric(0.5, 20) ** 2)  # 6 rows on average
        y, weights = rng.normal(5, size=len(cluster)), np.full(len(cluster), 10.0)
        fits.append(rootn.total(y, weights=weights, cluster=cluster, method=method, rng=rng))
    assert np.mean([fit.ci[0] < 6000 < fit.ci[1] for fit in fits]) >= 0.92
    assert np.mean([fit.estimate for fit in fits]) == pytest.approx(6000, rel=0.05)
