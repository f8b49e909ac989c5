"""The frequentist methods against counting by hand and closed forms."""

import numpy as np
import pytest
from scipy import stats

import rootn

UNIT = (0, 1)


def normal_integral(power):
    return (2 * np.pi) ** ((1 - power) / 2) / np.sqrt(power)


def coverage(draw, truth, reps=200, **options):
    rng = np.random.default_rng(0)
    ends = np.array([rootn.density_integral(draw(rng), **options).ci for _ in range(reps)])
    return np.mean((ends[:, 0] <= truth) & (truth <= ends[:, 1]))


def test_given_bins_it_is_the_mean_over_pairs_and_triples():
    x = np.append(np.random.default_rng(0).beta(2, 3, 58), UNIT)
    cell = np.minimum(np.floor(7 * x), 6)
    same = (cell[:, None] == cell) & ~np.eye(60, dtype=bool)
    triples = (same[:, :, None] & same[:, None, :] & same[None]).sum()
    options = {"support": UNIT, "method": rootn.UStatistic(bins=7)}
    assert rootn.density_integral(x, **options).estimate == pytest.approx(7 * same.sum() / 60 / 59)
    cubed = rootn.density_integral(x, power=3, **options)
    assert cubed.estimate == pytest.approx(49 * triples / (60 * 59 * 58))
    weighted = rootn.density_integral(x, weight=np.cos, **options)
    assert weighted.estimate == pytest.approx(7 * (np.cos(x) @ same).sum() / 60 / 59)
    heights = np.histogram(x, 7, UNIT, density=True)[0]
    plugged = rootn.density_integral(x, support=UNIT, power=2.5, method=rootn.PlugIn(bins=7))
    assert plugged.estimate == pytest.approx(np.mean(heights**2.5))


@pytest.mark.parametrize(("method", "sd"), [(rootn.UStatistic, 0.0158), (rootn.Split, 0.05)])
def test_on_a_uniform_density_the_counting_noise_is_all_there_is(method, sd):
    rng = np.random.default_rng(1)
    options = {"support": UNIT, "method": method(bins=500), "rng": rng}
    fits = [rootn.density_integral(rng.random(2000), **options) for _ in range(300)]
    estimates = np.array([fit.estimate for fit in fits])
    assert estimates.mean() == pytest.approx(1, abs=3.5 * sd / 300**0.5)
    assert estimates.std() == pytest.approx(sd, rel=0.15)
    assert np.mean([fit.stderr for fit in fits]) == pytest.approx(sd, rel=0.15)


@pytest.mark.parametrize("power", [1.1, 1.5, 2, 3, 4.5])
def test_any_power_is_accurate_and_efficient(power):
    x = np.random.default_rng(2).normal(size=200_000)
    fit, truth = rootn.density_integral(x, power=power), normal_integral(power)
    bound = power * np.sqrt((normal_integral(2 * power - 1) - truth**2) / len(x))
    assert fit.estimate == pytest.approx(truth, abs=3.5 * bound)
    assert fit.stderr == pytest.approx(bound, rel=0.1)
    entropy = np.log([fit.estimate, *fit.ci[::-1]]) / (1 - power)
    facts = fit.diagnostics
    assert [facts["renyi_entropy"], *facts["renyi_entropy_ci"]] == pytest.approx(entropy)


@pytest.mark.parametrize(
    ("draw", "truth", "options"),
    [
        (lambda rng: rng.random(500), 1, {}),
        (lambda rng: rng.exponential(size=500), 0.5, {}),
        (lambda rng: rng.standard_cauchy(500), 0.5 / np.pi, {}),
        (lambda rng: rng.standard_cauchy(500), 2 / np.pi**1.5, {"power": 1.5}),
        (lambda rng: rng.normal(size=5000).round(1), normal_integral(2), {}),
        (lambda rng: np.log(rng.lognormal(4, size=5000).round() + 0.1), normal_integral(2), {}),
        (lambda rng: rng.exponential(size=5000).round(1), 0.5, {}),
        (lambda rng: rng.exponential(size=5000).round(1), 0.5, {"support": (0, None)}),
        (lambda rng: rng.normal(size=500), normal_integral(2) / 2, {"weight": np.square}),
        (lambda rng: rng.normal(-1, size=500), -normal_integral(2), {"weight": lambda t: t}),
    ],
)
def test_the_default_covers(draw, truth, options):
    assert coverage(draw, truth, **options) >= 0.92


def test_in_the_hard_world_only_bayes_fails():
    world = rootn.worlds.RoughDensity(5000)
    sample = world(np.random.default_rng(0))

    def covers(method, reps):
        return coverage(lambda rng: world(rng).arrays[0], sample.truth, reps, method=method)

    assert covers("u-statistic", 200) >= 0.92
    assert covers(rootn.DensityBayesAdjusted(draws=400), 100) >= 0.87
    assert covers(rootn.DensityBayes(draws=400), 20) == 0


def test_the_hard_worlds_truth_is_its_densitys():
    world, rng = rootn.worlds.RoughDensity(20_000), np.random.default_rng(3)
    samples = [world(rng) for _ in range(30)]
    counts = np.array([np.histogram(s.arrays[0], 2 * world.bumps, UNIT)[0] for s in samples])
    squares = 2 * world.bumps * (counts * (counts - 1)).sum(axis=1) / 20_000 / 19_999
    assert squares.mean() == pytest.approx(samples[0].truth, abs=3.5 * stats.sem(squares))


@pytest.mark.parametrize(
    ("rounded", "step"),
    [
        (lambda x, u: x.round(1), 0.1),
        (lambda x, u: x.round(1).astype(np.float32), 0.1),
        (lambda x, u: ((60 * x).round() / 60).round(3), 1 / 60),
        (lambda x, u: np.where(u < 0.5, x.round(1), x), 0.1),
        (lambda x, u: np.where(u < 0.1, x.round(1), x.round(2)), 0.1),
        (lambda x, u: np.array([float(f"{value:.3g}") for value in x + 3]), 0.01),
    ],
)
def test_rounding_is_found_and_does_no_harm(rounded, step):
    rng = np.random.default_rng(4)
    fit = rootn.density_integral(rounded(rng.normal(size=20_000), rng.random(20_000)))
    assert fit.diagnostics["rounded_to"] == pytest.approx(step, rel=0.01)
    assert fit.diagnostics["renyi_entropy"] == pytest.approx(1.2655, abs=0.02)


@pytest.mark.parametrize(("column", "step", "bandwidth"), [(0, 1 / 60, 0.08), (1, 1, 2)])
def test_old_faithful_agrees_with_a_kernel_estimate(shared, column, step, bandwidth):
    x = np.loadtxt(shared / "data" / "faithful.csv", delimiter=",", skiprows=1)[:, column]
    smooth = stats.norm.pdf(x[:, None] - x, scale=bandwidth)[~np.eye(len(x), dtype=bool)].mean()
    fit = rootn.density_integral(x)
    assert fit.diagnostics["rounded_to"] == pytest.approx(step, rel=0.01)
    assert fit.ci[0] < smooth < fit.ci[1] < 2 * smooth


def test_an_infinite_integral_is_pointed_out():
    fit = rootn.density_integral(np.random.default_rng(5).gamma(0.3, size=5000))
    assert "infinite" in " ".join(fit.notes)
