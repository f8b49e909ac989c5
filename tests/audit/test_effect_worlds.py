"""The effect's direction: its worlds resemble the data, and its bound means what it says."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

import rootn
from rootn.lookalike.regressions import FittedRegressions
from rootn.simulate.audit.call import fitted_direction


def worlds_of(*arrays, **options):
    fit = rootn.effect(*arrays, method="ols", **options)
    return fitted_direction(fit.source.data, 0)


def draws(world, count):
    samples = [world(np.random.default_rng(r)) for r in range(count)]
    return np.array([s.data.y for s in samples]), np.array([s.data.d for s in samples])


def leftover(vector, *columns):
    terms = np.column_stack([np.ones(len(vector)), *columns])
    return vector - terms @ np.linalg.lstsq(terms, vector, rcond=None)[0]


@pytest.fixture(scope="module")
def plain():
    rng = np.random.default_rng(1)
    w = rng.standard_normal((240, 60))
    w[:, 11] = 0.9 * w[:, 10] + 0.3 * w[:, 11]
    d = w[:, :4].sum(axis=1) * 0.6 + rng.standard_normal(240)
    y = d + w[:, 3:6].sum(axis=1) + rng.standard_normal(240)
    return (y, d, w), *worlds_of(y, d, w)


def test_the_fit_finds_the_strong_controls_and_offers_every_kind(plain):
    arrays, direction, shapes = plain
    responses = rootn.effect(*arrays, method="ols").source.data.responses
    fits = FittedRegressions(responses, "dy", False, np.random.default_rng(0))
    assert sorted(fits.treatment.members) == [0, 1, 2, 3]
    assert sorted(fits.outcome.members) == [3, 4, 5]
    kinds = {"treatment", "outcome", "crossed", "idle", "pairs", "curves", "spread"}
    assert {shape["columns"] for shape in shapes[:7]} == kinds
    words = direction.describe({"columns": "treatment", "count": 3, "sign": 1}, 1.0)
    assert all(name in words for name in ("x0", "x1", "x2"))


def test_every_world_reproduces_the_plain_fit_and_only_curves_bend_it(plain):
    (y, d, w), direction, shapes = plain
    seen = leftover(d, w[:, 3:6])
    for shape in shapes:
        model = direction.world(shape, 1.0).model
        for mean in model.outcome(0.0), model.treatment_mean:
            assert (np.abs(leftover(mean, w)).max() > 1e-8) == (shape["columns"] == "curves")
        assert seen @ model.outcome(d) == pytest.approx(seen @ y)


def test_the_faint_part_replaces_noise_rather_than_adding_to_it(plain):
    (_, d, w), direction, _ = plain
    _, ds = draws(direction.world({"columns": "idle", "count": 32, "sign": 1}, 1.0), 200)
    simulated = np.mean([leftover(row, w[:, :4]).var() for row in ds])
    assert simulated == pytest.approx(leftover(d, w[:, :4]).var(), rel=0.04)


@pytest.mark.parametrize("count", [1, 4, 32])
def test_at_the_bound_textbook_tests_see_the_confounders_sometimes_but_not_usually(plain, count):
    (_, _, w), direction, _ = plain
    _, ds = draws(direction.world({"columns": "idle", "count": count, "sign": 1}, 1.0), 200)
    seen = []
    idle = np.column_stack([leftover(column, w[:, :4]) for column in w[:, 4:].T])
    idle /= np.linalg.norm(idle, axis=0)
    for d in ds:
        short, long = leftover(d, w[:, :4]), leftover(d, w)
        f = (short @ short - long @ long) / 56 / (long @ long / 179)
        t = np.abs(short @ idle).max() / np.sqrt(short @ short / 235)
        seen.append(f > stats.f.isf(0.025, 56, 179) or t > stats.t.isf(0.0125 / 56, 235))
    assert 0.25 < np.mean(seen) < 0.62


def test_the_real_data_do_not_reject_a_faint_effect_of_the_treatments_predictors(plain):
    (y, d, w), direction, _ = plain
    for sign in (1, -1):
        world = direction.world({"columns": "treatment", "count": 3, "sign": sign}, 1.0)
        full = rootn.effect(y, d, w[:, :6], method="ols")
        assert abs(world.effect - full.estimate) < 2.2 * full.stderr


def test_a_two_valued_treatment_keeps_its_values_its_share_and_each_arms_spread():
    rng = np.random.default_rng(2)
    w = rng.standard_normal((600, 10))
    d = np.where(w[:, 0] + rng.standard_normal(600) > 1, 5.0, 2.0)
    y = d + w[:, 1] + rng.standard_normal(600) * np.where(d == 5, 3, 1)
    direction, shapes = worlds_of(y, d, w)
    world = direction.world(shapes[0], 0.0)
    ys, ds = draws(world, 60)
    noise = ys - world.model.outcome(ds)
    assert set(np.unique(ds)) == {2.0, 5.0}
    assert (ds == 5).mean() == pytest.approx((d == 5).mean(), abs=0.03)
    assert np.corrcoef(ds.mean(axis=0), w[:, 0])[0, 1] > 0.7  # the liberal search adds noise
    assert noise[ds == 5].std() / noise[ds == 2].std() == pytest.approx(3, rel=0.2)


def test_heavy_tails_are_kept():
    rng = np.random.default_rng(3)
    w, d, noise = rng.standard_normal((800, 5)), rng.standard_normal(800), rng.standard_t(3, 800)
    direction, shapes = worlds_of(d + noise, d, w)
    ys, ds = draws(direction.world(shapes[0], 0.0), 40)
    assert stats.kurtosis((ys - ds).ravel()) == pytest.approx(stats.kurtosis(noise), rel=0.4)


def test_a_treatment_given_to_whole_clusters_stays_so():
    rng = np.random.default_rng(4)
    cluster = np.arange(300) // 10
    w, d = rng.standard_normal((300, 8)), (rng.random(30) < 0.4)[cluster] * 1.0
    y = d + rng.standard_normal(30)[cluster] + rng.standard_normal(300)
    direction, shapes = worlds_of(y, d, w, cluster=cluster)
    _, ds = draws(direction.world(shapes[0], 1.0), 30)
    assert (ds.reshape(30, 30, 10).std(axis=2) == 0).all()
    assert ds.std(axis=0).min() > 0


def test_with_weights_keep_and_absorb_the_true_effect_is_the_least_squares_one():
    rng = np.random.default_rng(6)  # no term stands out by chance
    group, weights = np.arange(200) // 5, rng.uniform(0.2, 3, 200)
    w, kept = rng.standard_normal((200, 12)), rng.standard_normal(200)
    d = w[:, 0] + kept + rng.standard_normal(40)[group] + rng.standard_normal(200)
    y = d + w[:, 1] - kept + rng.standard_normal(40)[group] + rng.standard_normal(200)
    direction, shapes = worlds_of(y, d, w, keep=kept, absorb=group, weights=weights)
    for shape in (shape for shape in shapes if "curves" not in shape["columns"]):
        world = direction.world(shape, 1.0)
        assert np.abs(leftover(world.model.outcome(0.0), w, kept, np.eye(40)[group])).max() < 1e-7


def test_worlds_follow_the_units(plain):
    (y, d, w), direction, shapes = plain
    rescaled, _ = worlds_of(1e6 * y, d, w * 1e6 + 1e9)
    for shape in shapes[:4]:
        expected = 1e6 * direction.world(shape, 1.0).effect
        assert rescaled.world(shape, 1.0).effect == pytest.approx(expected, rel=1e-3)


TYPES = {
    "0/1": lambda mean, rng: 1.0 * (rng.random(len(mean)) < expit(mean)),
    "counts": lambda mean, rng: 1.0 * rng.poisson(np.exp(mean)),
    "mostly zero": lambda mean, rng: (rng.random(len(mean)) < 0.3) * rng.exponential(np.exp(mean)),
    "positive": lambda mean, rng: rng.lognormal(mean),
    "a scale": lambda mean, rng: np.clip(np.round(rng.normal(3 + mean)), 1, 5),
    "whole": lambda mean, rng: np.round(rng.normal(5 * mean, 5)),
}


@pytest.mark.parametrize("kind", TYPES)
def test_outcomes_keep_their_type_and_the_truth_is_what_least_squares_finds(kind):
    rng = np.random.default_rng(6)
    w, d = rng.standard_normal((1200, 2)), 1.0 * (rng.random(1200) < 0.4)
    y = TYPES[kind](0.5 * d + 0.5 * w[:, 0], rng)
    direction, shapes = worlds_of(y, d, w)
    world = direction.world(shapes[0], 0.0)
    ys, ds = draws(world, 200)
    assert (ys % 1 == 0).all() == (y % 1 == 0).all()
    assert (ys.min() >= 0) == (y.min() >= 0)
    assert np.mean(ys == 0) == pytest.approx(np.mean(y == 0), abs=0.04)
    assert ys.std() == pytest.approx(y.std(), rel=0.1)
    if kind in ("0/1", "a scale"):
        assert set(np.unique(ys)) == set(y)
    gaps = [one[arm == 1].mean() - one[arm == 0].mean() for one, arm in zip(ys, ds, strict=True)]
    assert abs(np.mean(gaps) - world.effect) < 3.5 * stats.sem(gaps)


def test_with_a_dose_and_a_bounded_outcome_the_truth_is_the_regressions_slope():
    rng = np.random.default_rng(7)
    w, d = rng.standard_normal((1000, 2)), rng.standard_normal(1000)
    direction, shapes = worlds_of(TYPES["0/1"](1.5 * d + w[:, 0], rng), d, w)
    world = direction.world(shapes[0], 0.0)
    slopes = [np.polyfit(dose, y, 1)[0] for y, dose in zip(*draws(world, 200), strict=True)]
    assert abs(np.mean(slopes) - world.effect) < 4 * stats.sem(slopes)


def test_the_world_holds_a_surface_that_the_default_does_not_fit():
    rng = np.random.default_rng(8)
    w = rng.uniform(-1, 1, (4000, 4))
    surface = np.sin(3 * np.linalg.norm(w, axis=1)) + np.cos(2 * w @ [1, -1, 1, 1]) + w.sum(axis=1)
    d = rng.standard_normal(4000)
    responses = rootn.effect(surface + 0.2 * rng.standard_normal(4000), d, w).source.data.responses
    fits = FittedRegressions(responses, "dy", False, rng)
    assert "a smooth surface in y" in [fits.pool.names[j] for j in fits.outcome.members]
    assert np.corrcoef(fits.mean(fits.outcome)(0.0), surface)[0, 1] > 0.99


def test_large_weights_are_not_taken_for_curves():
    rng = np.random.default_rng(9)
    sizes = []
    for _ in range(8):
        y, d, *w = rng.standard_normal((6, 400))
        fit = rootn.effect(y, d, np.transpose(w), weights=rng.lognormal(size=400), method="ols")
        fits = FittedRegressions(fit.source.data.responses, "dy", False, rng)
        sizes.append(len(fits.treatment.members) + len(fits.outcome.members))
    assert np.mean(sizes) < 1.5
