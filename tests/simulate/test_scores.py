import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from rootn.simulate import scores


def outcomes(estimate, stderr, truth):
    rows = np.zeros(len(estimate), scores.OUTCOME)
    rows["truth"], rows["estimate"], rows["stderr"] = truth, estimate, stderr
    rows["low"], rows["high"] = estimate - 1.959964 * stderr, estimate + 1.959964 * stderr
    return rows


def test_equals_rsimsum(shared, reference):
    z = pd.read_csv(shared / "data" / "prostate_z.csv")["z"].to_numpy()[:500]
    stderr = 0.1 * (1 + (np.arange(1, 501) % 5 - 2) / 10)
    ours = scores.score(outcomes(1 + z / 10, stderr, 1.0))
    theirs = {
        row["stat"]: (row.get("est"), row.get("mcse")) for row in reference["monte_carlo"]["values"]
    }
    assert (ours.bias, ours.bias_mcse) == pytest.approx(theirs["bias"])
    assert (ours.coverage, ours.coverage_mcse) == pytest.approx(theirs["cover"])
    assert (ours.rmse**2, 2 * ours.rmse * ours.rmse_mcse) == pytest.approx(theirs["mse"])
    assert (ours.stderr, ours.stderr_mcse) == pytest.approx(theirs["modelse"])
    assert ours.sd == pytest.approx(theirs["empse"][0])
    assert ours.sd_mcse == pytest.approx(theirs["empse"][1], rel=0.02)  # these tails are normal


def test_the_error_of_the_sd_holds_under_heavy_tails():
    samples = np.random.default_rng(0).exponential(size=(600, 2000))
    sds, errors = np.transpose([scores.standard_deviation(sample) for sample in samples])
    assert errors.mean() == pytest.approx(sds.std(), rel=0.1)
    assert errors.mean() > 1.8 / np.sqrt(2 * 1999)  # normal theory


@pytest.mark.parametrize("hits", [0, 1, 17, 40])
def test_wilson_equals_scipy(hits):
    expected = binomtest(hits, 40).proportion_ci(method="wilson")
    assert scores.wilson(hits, 40) == pytest.approx(tuple(expected))


@pytest.mark.parametrize(
    ("value", "mcse", "text"),
    [(0.94512, 0.0072, "0.9451 ± 0.0072"), (7017.5, 140, "7018 ± 140"), (3.92, 4e-17, "3.92")],
)
def test_figures_are_rounded_to_their_error(value, mcse, text):
    assert str(scores.Measured(value, mcse)) == text
