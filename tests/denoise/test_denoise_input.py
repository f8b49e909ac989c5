"""What every `denoise` method promises, whatever the input."""

import json

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import rootn
from rootn.cli import main
from rootn.problems.denoise.methods import DENOISE

ARRAYS = ("mean", "median", "inclusion", "low", "high")
METHODS = [
    *DENOISE.methods,
    rootn.Soft("sure"),
    rootn.Soft("decay", decay=1),
    rootn.DenoiseBayesAdjusted(rootn.Complexity()),
]


def random_case(seed, method):
    rng = np.random.default_rng(seed)
    p = rng.choice([1, 2, 7, 150])
    stderr = np.exp(rng.normal(size=p) * rng.choice([0, 0.3, 2]))
    signal = rng.standard_cauchy(p) * (rng.random(p) < rng.choice([0, 0.1, 1]))
    x = (signal * rng.choice([1, 1e4]) + stderr * rng.normal(size=p)) * (rng.random(p) < 0.9)
    soft = getattr(method, "name", method) == "soft"
    priors = ["laplace", "normal"]
    if method == "empirical-bayes":
        priors += [rootn.Laplace("estimate"), rootn.Normal("estimate")]
    return x, stderr, {"method": method, "prior": None if soft else priors[seed % len(priors)]}


@pytest.mark.parametrize("method", METHODS, ids=str)
def test_results_are_sensible_and_follow_units_signs_and_order(method):
    for seed in range(30):
        x, stderr, options = random_case(seed, method)
        x.flags.writeable = stderr.flags.writeable = False
        fit = rootn.denoise(x, stderr, **options)
        assert all(np.isfinite(getattr(fit, name)).all() for name in ARRAYS)
        assert ((fit.inclusion >= 0) & (fit.inclusion <= 1)).all()
        assert ((fit.low <= fit.median) & (fit.median <= fit.high)).all()
        assert ((fit.mean * x >= 0) & (np.abs(fit.mean) <= np.abs(x) + 1e-9)).all()
        other = rootn.denoise(-1e6 * x[::-1], 1e6 * stderr[::-1], **options)
        for ours, theirs in (("mean", "mean"), ("median", "median"), ("low", "high")):
            back = getattr(other, theirs)[::-1] / -1e6
            assert back == pytest.approx(getattr(fit, ours), rel=1e-4, abs=1e-4), seed


@pytest.mark.parametrize("method", DENOISE.methods)
def test_types_and_level(method):
    x = np.array([0, 1, -2, 9, 0, 4])
    fit = rootn.denoise(x.astype(float), method=method)
    for same in (x, x.astype(np.float32), x.tolist(), pd.Series(x)):
        assert np.array_equal(rootn.denoise(same, method=method, rng=5).mean, fit.mean)
    assert fit.method == method
    assert rootn.denoise(x, method=method, level=0.5).high[3] < fit.high[3]


def test_missing_rows_keep_their_place():
    frame = pd.DataFrame({"z": [5, np.nan, 0.2, 1], "se": [1, 1, 2, np.nan]}, index=list("abcd"))
    fit = rootn.denoise("z", "se", data=frame)
    table = fit.to_frame()
    assert (fit.nobs, fit.diagnostics["rows_left_out"]) == (2, 2)
    assert table.loc[["b", "d"]].isna().all(axis=None)
    assert table.loc[["a", "c"], "mean"].tolist() == rootn.denoise([5, 0.2], [1, 2]).mean.tolist()
    assert json.loads(json.dumps(fit.to_dict(), allow_nan=False))["mean"][1] is None
    assert "2 rows" in repr(fit)
    assert len(fit.plot(Figure().subplots()).lines[-1].get_xdata()) == 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rootn.denoise([1, np.inf]), "inf"),
        (lambda: rootn.denoise([1, 2], 0), "stderr must be"),
        (lambda: rootn.denoise([1, 2], [1, -1]), "must be positive"),
        (lambda: rootn.denoise([1, 2], [1, 1, 1]), "rows"),
        (lambda: rootn.denoise([0, 0, 3], None), "give stderr"),
        (lambda: rootn.denoise([1, 0], 1e-150), "standard errors from zero"),
        (lambda: rootn.denoise([1, 2], prior="laplce"), "Did you mean 'laplace'"),
        (lambda: rootn.denoise([1, 2], method="soft", prior="normal"), "cannot honour prior"),
        (lambda: rootn.denoise([1, 2], method="bayes", prior=rootn.Normal("estimate")), "Only"),
        (lambda: rootn.denoise([1, 2], prior=rootn.Normal(1e-12)), "units of x"),
        (lambda: rootn.denoise([1, 2], method=rootn.DenoiseBayesAdjusted(lambda s, p: 0)), "each"),
        (lambda: rootn.denoise(np.ones(200_001), method=METHODS[-1]), "at most 200,000"),
        (lambda: rootn.Soft("decay"), "decay must be"),
        (lambda: rootn.Soft(decay=1), "belong to"),
        (lambda: rootn.DenoiseBayes(share=1), "share must be"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(rootn.InputError, match=message):
        call()


def test_the_command_equals_the_call(tmp_path, capsys):
    frame = pd.DataFrame({"z": [7.0, 0.3, -1.2, 2.5], "se": [1, 2, 1, 0.5]})
    frame.to_csv(tmp_path / "z.csv", index=False)
    for flags, options in (
        ("--stderr se --prior normal --scale 3", {"stderr": "se", "prior": rootn.Normal(3)}),
        ("--stderr 2 --method soft --threshold 1", {"stderr": 2, "method": rootn.Soft(1)}),
    ):
        main(["denoise", str(tmp_path / "z.csv"), "--x", "z", "--json", *flags.split()])
        expected = rootn.denoise("z", data=frame, **options).mean
        assert json.loads(capsys.readouterr().out)["mean"] == pytest.approx(expected)
