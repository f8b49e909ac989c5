"""What every `density_integral` method promises, whatever the input."""

import json

import numpy as np
import pandas as pd
import pytest

import rootn
from rootn.cli import main
from rootn.problems.density_integral.methods import DENSITY_INTEGRAL

X = np.random.default_rng(0).gamma(3, size=400)


def awkward_sample(rng):
    n = rng.choice([10, 13, 40, 300])
    x = rng.choice([rng.random(n), rng.normal(size=n), rng.standard_cauchy(n) ** 3])
    spoilt = [
        x,
        x.round(rng.integers(3)),
        np.append(x, x[: rng.choice([1, 3, n])]),
        np.append(x, rng.choice([-1e30, 1e15])),
        np.maximum(x, np.quantile(x, 0.3)),
        np.where(rng.random(n) < 0.5, x + 1e6, x),
        x * rng.choice([1e-100, 1e100]),
    ]
    x = spoilt[rng.integers(len(spoilt))]
    options = {"power": rng.choice([1.2, 2, 2, 3])}
    if rng.random() < 0.3:
        options["support"] = x.min(), rng.choice([x.max(), np.inf])
    if rng.random() < 0.2:
        options["weight"] = lambda t: 2 + np.tanh(t)
    return x, options


@pytest.mark.parametrize("method", DENSITY_INTEGRAL.methods)
def test_awkward_samples_give_a_sensible_result_or_a_refusal(method):
    answered = 0
    for seed in range(120):
        x, options = awkward_sample(np.random.default_rng(seed))
        try:
            fit = rootn.density_integral(x, method=method, **options)
        except rootn.InputError:
            continue
        answered += 1
        assert 0 < fit.stderr < np.inf, seed
        assert -np.inf < fit.ci[0] < fit.ci[1] < np.inf, seed
        assert fit.interval == "credible" or fit.ci[0] <= fit.estimate <= fit.ci[1], seed
    assert answered > 35


@pytest.mark.parametrize("method", DENSITY_INTEGRAL.methods)
@pytest.mark.parametrize("x", [X, X.round(1)], ids=["exact", "rounded"])
def test_units_order_and_seeds(method, x):
    x = x.copy()
    x.flags.writeable = False
    fit = rootn.density_integral(x, method=method)
    assert rootn.density_integral(x[::-1], method=method).ci == fit.ci
    scaled = rootn.density_integral(1e6 * x, method=method)
    assert 1e6 * np.array(scaled.ci) == pytest.approx(fit.ci, rel=1e-6)
    assert rootn.density_integral(x + 1e9, method=method).ci == pytest.approx(fit.ci, rel=1e-3)
    assert rootn.density_integral(x, method=method, level=0.5).ci[0] > fit.ci[0]
    doubled = rootn.density_integral(x, method=method, weight=lambda t: 2)
    assert doubled.estimate == pytest.approx(2 * fit.estimate)
    assert "renyi_entropy" not in doubled.diagnostics


def test_compare_runs_every_method_that_can_take_the_power():
    assert len(rootn.compare(rootn.density_integral(X))) == 5
    assert "cannot honour power" in rootn.compare(rootn.density_integral(X, power=3)).notes[0]


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        (np.ones(50), {}, "point mass"),
        (np.append(X, np.zeros(30)), {}, "30 of the 430 values of x equal 0"),
        (X > 3, {}, "point mass"),
        (np.tile(X, 2), {}, "drop repeated rows"),
        (X[:5], {}, "at least 10"),
        (np.append(X, np.inf), {}, "inf"),
        (X, {"power": 1}, "above 1"),
        (X, {"power": 18}, "at least 648"),
        (X * 1e-140, {"power": 4}, "rescale"),
        (X, {"support": (0, 5)}, r"support is \[0, 5\]"),
        (X, {"support": (5, 0)}, "low below high"),
        (X, {"weight": X}, "function"),
        (X, {"weight": lambda t: np.log(t - 2)}, "not finite"),
        (X, {"weight": lambda t: t[:3]}, "a number for each"),
        (X, {"weight": lambda t: t < 0}, "zero at nearly all"),
        (X, {"method": rootn.UStatistic(10**12)}, "fewer bins"),
        (X, {"method": "ustatistic"}, "Did you mean 'u-statistic'"),
    ],
)
def test_refusals(x, options, message):
    with pytest.raises(rootn.InputError, match=message):
        rootn.density_integral(x, **options)


def test_the_command_equals_the_call_and_counts_missing_rows(tmp_path, capsys):
    pd.DataFrame({"t": np.append(X, np.nan), "k": 1}).to_csv(tmp_path / "t.csv", index=False)
    flags = ["--x", "t", "--power", "3", "--support", "-1", "inf", "--json"]
    main(["density-integral", str(tmp_path / "t.csv"), *flags])
    printed = json.loads(capsys.readouterr().out)
    assert printed["ci"] == pytest.approx(rootn.density_integral(X, power=3, support=(-1, None)).ci)
    assert printed["diagnostics"]["rows_left_out"] == 1


@pytest.mark.parametrize("weight", [None, lambda t: t > 2, lambda t: t - 2])
def test_a_p_value_is_shown_only_if_the_integral_may_be_zero(weight):
    signed = weight is not None and weight(0.0) < 0
    fit = rootn.density_integral(X, weight=weight)
    table = rootn.compare(fit, ["u-statistic", "bayes"])
    shown = "p-value" in repr(fit), "tail mass" in repr(table["bayes"]), "pvalue" in repr(table)
    assert shown == (signed,) * 3
    assert all(0 <= row.pvalue <= 1 for row in table)
