"""Ratios, quantiles, shares, comparisons of domains and replicate weights under the default."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import rootn
from rootn.worlds import UnequalClusters

rng = np.random.default_rng(0)
N = 300
Y, X, W = rng.normal(size=N), rng.lognormal(size=N), rng.uniform(1, 5, N)
CLUSTER, GROUP = rng.integers(30, size=N), rng.integers(3, size=N)
JACKKNIFE = (CLUSTER[:, None] != np.arange(30)) * W[:, None] * 30 / 29


@pytest.mark.parametrize("target", ["ratio", "quantile"])
def test_coverage_with_few_unequal_clusters(target):
    study = rootn.study({"w": UnequalClusters(20, target)}, [_default(target)], reps=300, workers=1)
    assert study["w", _default(target)].coverage > 0.91


def _default(target):
    return {"ratio": "delta", "quantile": "woodruff"}[target]


def test_a_ratio_is_the_mean_of_the_quotients_weighted_by_the_denominator():
    ratio = rootn.ratio(Y, X, weights=W, cluster=CLUSTER)
    mean = rootn.mean(Y / X, weights=W * X, cluster=CLUSTER)
    assert (ratio.estimate, *ratio.ci) == pytest.approx((mean.estimate, *mean.ci))


@pytest.mark.parametrize(("shift", "count"), [(3.0, 0), (0.0, 2)])
def test_fiellers_set_ends_where_a_t_test_rejects(shift, count):
    x = stats.zscore(X) + shift + 0.01
    fit = rootn.ratio(Y + 2, x, method="fieller", errors="classic")
    ends = [end for piece in fit.pieces or [fit.ci] for end in piece if np.isfinite(end)]
    assert len(fit.pieces) == count
    assert [stats.ttest_1samp(Y + 2 - end * x, 0).pvalue for end in ends] == pytest.approx(
        [0.05] * 2
    )
    assert rootn.ratio(Y + 2, x).method == ("delta" if shift else "fieller")


def test_a_row_without_a_denominator_leaves_both_totals():
    x = np.where(GROUP == 0, np.nan, X)
    assert rootn.ratio(Y, x).estimate == pytest.approx(Y[GROUP > 0].sum() / X[GROUP > 0].sum())


@pytest.mark.parametrize(("n", "q"), [(300, 0.5), (77, 0.1), (40, 0.9), (5, 0.5), (20, 0.99)])
def test_with_equal_weights_a_quantile_has_the_exact_interval(n, q):
    fit, exact = rootn.quantile(Y[:n], q), stats.quantile_test(Y[:n], p=q)
    low, high = exact.confidence_interval()
    assert fit.estimate == np.quantile(Y[:n], q, method="inverted_cdf")
    assert fit.ci == (np.nan_to_num(low, nan=-np.inf), np.nan_to_num(high, nan=np.inf))


@pytest.mark.parametrize("q", [0.001, 0.5, 0.97])
@pytest.mark.parametrize("clusters", [8, 5000])
def test_sorting_only_rows_near_the_quantile_changes_nothing(q, clusters, monkeypatch):
    rng = np.random.default_rng(1)
    cluster = rng.integers(clusters, size=30_000)
    y, w = rng.normal(rng.normal(size=clusters)[cluster]).round(2), rng.lognormal(size=30_000)
    fit = rootn.quantile(y, q, weights=w, cluster=cluster)
    monkeypatch.setattr("rootn.inference.survey.distribution.SORTED_WHOLE", 10**9)
    whole = rootn.quantile(y, q, weights=w, cluster=cluster)
    assert (fit.estimate, fit.ci) == (whole.estimate, whole.ci)


def test_words_give_shares_and_counts_and_a_stray_word_is_still_refused():
    words = np.array(["own", "rent", "other", None])[np.where(Y > 2, 3, GROUP)]
    seen = Y <= 2
    shares, counts = rootn.mean(words, weights=W), rootn.total(words, weights=W)
    assert list(shares.rows) == ["other", "own", "rent"]
    assert shares["own"].ci == rootn.mean(np.where(seen, GROUP == 0, np.nan), weights=W).ci
    assert counts["rent"].estimate == pytest.approx(W[seen & (GROUP == 1)].sum())
    assert np.asarray(shares.covariance).sum(axis=0) == pytest.approx([0] * 3, abs=1e-15)
    assert list(rootn.shares(GROUP, by=Y > 0).rows)[2:4] == ["False, 2", "True, 0"]
    with pytest.raises(rootn.InputError, match="not a number"):
        rootn.mean(["1", "2", "x", "x", "1", "2"])


def test_no_p_value_is_printed_where_zero_is_no_hypothesis():
    for fit in (
        rootn.mean(X),
        rootn.total(Y > 0, weights=W),
        rootn.quantile(X),
        rootn.shares(GROUP),
    ):
        assert "value" not in repr(fit)
    assert "p-value" in repr(rootn.mean(Y))
    assert "p-value" in repr(rootn.mean(X, by=GROUP).contrast(0, 1))


def test_separate_strata_are_compared_as_by_welch():
    table = rootn.mean(Y, by=GROUP, strata=GROUP)
    test = stats.ttest_ind(Y[GROUP == 0], Y[GROUP == 1], equal_var=False)
    fit = table.contrast(0, 1)
    assert (fit.estimate / fit.stderr, fit.df) == pytest.approx((test.statistic, test.df))
    assert fit.nobs == np.count_nonzero(GROUP < 2)


def test_the_robust_covariance_is_the_jackknifes():
    table = pickle.loads(pickle.dumps(rootn.mean(Y, weights=W, cluster=CLUSTER, by=GROUP)))
    means = [[np.average(Y, weights=w * (g == GROUP)) for w in JACKKNIFE.T] for g in range(3)]
    assert np.asarray(table.covariance) == pytest.approx(np.cov(means, bias=True) * 29)


def test_the_test_of_equality_keeps_its_level_with_many_small_domains():
    rng, by = np.random.default_rng(2), np.arange(150) // 10
    pvalues = [rootn.mean(rng.normal(0, 1 + by), by=by).equal().pvalue for _ in range(200)]
    assert 0.01 <= np.mean(np.less(pvalues, 0.05)) <= 0.09


def test_very_many_domains_allow_a_contrast_but_no_matrix(monkeypatch):
    monkeypatch.setattr("rootn.wald.MOST_JOINT", 2)
    table = rootn.mean(Y, by=GROUP)
    assert table.contrast(0, 2).estimate == table[0].estimate - table[2].estimate
    with pytest.raises(rootn.InputError, match="too large"):
        table.equal()


def test_replicates_reveal_the_clusters_behind_them():
    rng, cluster = np.random.default_rng(3), np.arange(120) // 10
    counts = rng.multinomial(11, np.full(12, 1 / 12), 1000).T[cluster] * 12 / 11
    fit = rootn.mean(Y[:120], weights=1, replicates=rootn.Replicates(counts, "bootstrap"))
    assert fit.df == pytest.approx(11, abs=1)
    sized = np.where(CLUSTER == 0, 20, 1)
    given = rootn.Replicates(JACKKNIFE * sized[:, None], "jackknife")
    fit = rootn.total(X, weights=W * sized, replicates=given)
    known = rootn.total(X, weights=W * sized, cluster=CLUSTER)
    assert fit.ci[1] - fit.estimate > 2 * (fit.estimate - fit.ci[0])
    assert fit.ci[1] == pytest.approx(known.ci[1], rel=0.3)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (lambda: {"replicates": JACKKNIFE}, "Say what kind"),
        (lambda: {"replicates": rootn.Replicates(JACKKNIFE, "brr")}, "times the variance"),
        (lambda: {"replicates": rootn.Replicates(JACKKNIFE, "fay")}, "coefficient"),
        (lambda: {"replicates": rootn.Replicates(JACKKNIFE, "jacknife")}, "jackknife"),
        (lambda: {"replicates": rootn.Replicates(JACKKNIFE, scale=[1, 2])}, "2 numbers for 30"),
        (lambda: {"replicates": rootn.Replicates(JACKKNIFE[:, :1], scale=1)}, "2 to 5,000"),
        (lambda: {"weights": 10 * W}, "factors=True"),
        (lambda: {"weights": None}, "give weights"),
        (lambda: {"cluster": CLUSTER}, "leave out cluster"),
        (lambda: {"method": "bayes"}, "cannot honour replicates"),
        (lambda: {"where": CLUSTER == 0}, "no sampling error"),
    ],
)
def test_bad_replicates_are_refused(given, message):
    usual = {"weights": W, "replicates": rootn.Replicates(JACKKNIFE, "jackknife")}
    with pytest.raises(rootn.InputError, match=message):
        rootn.mean(Y, **usual | given())


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: rootn.quantile(Y, 50), "below 1"),
        (lambda: rootn.quantile(Y, []), "Give 1 to"),
        (lambda: rootn.quantile(np.full(9, 2.0)), "constant"),
        (lambda: rootn.ratio(Y, 0 * X), "total of zero"),
        (lambda: rootn.ratio(0.3 * X, X), "no sampling error"),
        (lambda: rootn.shares(pd.Series([None, None])), "No row"),
        (lambda: rootn.shares(np.arange(2000)), "limit is 1,000"),
        (lambda: rootn.audit(rootn.ratio(Y, X)), "ratio cannot be audited"),
        (lambda: rootn.audit(rootn.quantile(Y)), "quantile cannot be audited"),
        (lambda: rootn.mean(Y, by=GROUP, method="bayes").equal(), "without their covariance"),
    ],
)
def test_refusals(attempt, message):
    with pytest.raises(rootn.InputError, match=message):
        attempt()


@pytest.mark.parametrize("call", [rootn.mean, rootn.total])
@pytest.mark.parametrize("where", [None, GROUP == 1])
def test_large_tables_of_replicates_give_the_same_errors(call, where, monkeypatch):
    given = rootn.Replicates(np.asfortranarray(JACKKNIFE), "jackknife")
    small = call(Y, weights=W, replicates=given, where=where)
    monkeypatch.setattr("rootn.inference.survey.replication.COMPILED_CELLS", 0)
    assert call(Y, weights=W, replicates=given, where=where).ci == pytest.approx(small.ci, 1e-10)


@pytest.mark.parametrize(("means", "gap"), [((3.3, 3.55), 0), ((3.65, 3.7), 1)])
def test_contrasts_of_medians_hold_when_values_tie(means, gap):
    by, found = np.arange(300) % 2, []
    for seed in range(100):  # a Poisson's median steps from 3 to 4 at a mean of 3.67
        table = rootn.quantile(np.random.default_rng(seed).poisson(np.take(means, by)), by=by)
        contrast = table.contrast(1, 0)
        low, high = contrast.ci
        assert (contrast.pvalue > 0.05) == (low <= 0 <= high)
        found.append(
            low <= gap <= high and (gap or not contrast.stderr or table.equal().pvalue > 0.04)
        )
    assert np.mean(found) >= 0.93
