"""Scales, subgroups, overlap, balance and refusals of `average_effect`."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import rootn
from rootn.cli import main


@pytest.fixture(scope="module")
def table():
    y, d, w = rootn.worlds.VaryingEffects(1500, 4)(np.random.default_rng(1)).arrays
    frame = pd.DataFrame(w, columns=list("abce"))
    return frame.assign(y=y, d=d, side=np.where(w[:, 0] > 0, "right", "left"))


@pytest.mark.parametrize("method", ["auto", "regression", "ipw"])
def test_the_weights_give_the_estimate_and_the_effective_rows(table, method):
    fit = rootn.average_effect("y", "d", data=table, method=method)
    assert fit.weights @ (table.y * (2 * table.d - 1)) == pytest.approx(fit.estimate)
    treated = fit.weights[table.d == 1]
    assert treated.sum() == pytest.approx(1)
    kish = treated.sum() ** 2 / (treated @ treated)
    assert fit.diagnostics["effective_rows"]["1"] == pytest.approx(kish, abs=0.06)


def test_balance_is_the_standardised_difference_and_is_drawn(table):
    fit = rootn.average_effect("y", "d", data=table)
    arms, found = table.groupby("d").a, fit.balance.to_frame()
    before = arms.mean().diff().iloc[1] / arms.var(ddof=0).mean() ** 0.5
    assert found.before["a"] == pytest.approx(before)
    assert found.after.abs().max() < 0.01 < 0.5 < before
    assert fit.balance.plot().get_yticklabels()[0].get_text() in found.index
    assert sum(bar.get_height() for bar in fit.overlap.plot().patches) == len(table)


def test_subgroups_have_their_own_effects_which_average_to_the_whole(table):
    fits = rootn.average_effect("y", "d", data=table, by="side")
    for side, rows in table.groupby("side"):
        truth = (1 + rows.a + rows.c / 2).mean()
        assert abs(fits[side].estimate - truth) < 3 * fits[side].stderr < 0.35
    whole = rootn.average_effect("y", "d", data=table)
    pooled = sum(fit.estimate * fit.nobs for fit in fits.rows.values()) / len(table)
    assert pooled == pytest.approx(whole.estimate, abs=0.5 * whole.stderr)
    assert fits.equal().pvalue < 1e-9
    assert fits.contrast("right", "left").ci[0] > 1


def two_by_two(events, rows=(400, 300)):
    y = np.concatenate([np.arange(n) < k for k, n in zip(events, rows, strict=True)])
    return y, np.repeat([0, 1], rows)


@pytest.mark.parametrize("scale", ["ratio", "odds-ratio"])
def test_ratios_agree_with_katz_and_woolf(scale):
    fit = rootn.average_effect(*two_by_two((120, 135)), scale=scale)
    if scale == "ratio":
        centre, variance = 0.45 / 0.3, 1 / 120 - 1 / 400 + 1 / 135 - 1 / 300
    else:
        centre, variance = 135 / 165 / (120 / 280), 1 / 120 + 1 / 280 + 1 / 135 + 1 / 165
    assert fit.estimate == pytest.approx(centre)
    assert fit.ci == pytest.approx(centre * np.exp(np.array([-1.96, 1.96]) * variance**0.5), 0.02)


@pytest.mark.parametrize("events", [(0, 3), (3, 0), (1, 1), (400, 297), (1, 300)])
@pytest.mark.parametrize("scale", ["difference", "ratio", "odds-ratio"])
def test_few_events_give_an_interval_inside_its_range(events, scale):
    fit = rootn.average_effect(*two_by_two(events), scale=scale)
    low, high = (-1, 1) if scale == "difference" else (0, np.inf)
    assert low <= fit.ci[0] <= fit.estimate <= fit.ci[1] <= high
    assert fit.ci[0] < fit.ci[1]
    if events in ((3, 0), (1, 1)):  # Fisher's test finds nothing either
        assert fit.ci[0] < (scale != "difference") < fit.ci[1]


def separated(sharpness):
    rng = np.random.default_rng(0)
    w = rng.standard_normal((2000, 3))
    d = rng.random(2000) < expit(sharpness * w[:, 0])
    return d + w[:, 0] + rng.standard_normal(2000), d, w


def test_poor_overlap_widens_the_interval_and_names_ato():
    good, poor = (rootn.average_effect(*separated(sharpness)) for sharpness in (0.5, 6))
    assert not good.notes
    assert "ato" in poor.notes[0]
    assert poor.stderr > 3 * good.stderr
    assert rootn.average_effect(*separated(6), estimand="ato").stderr < poor.stderr / 1.5


@pytest.mark.parametrize("method", ["auto", "regression", "aipw", "bayes"])
def test_no_overlap_is_refused(method):
    with pytest.raises(rootn.InputError, match="ato"):
        rootn.average_effect(*separated(1e6), estimand="att", method=method)


def test_missing_controls_need_not_cost_the_row(table):
    holed = table.assign(e=table.e.mask(table.index % 3 == 0))
    assert rootn.average_effect("y", "d", data=holed).nobs == 1000
    kept, whole = (
        rootn.average_effect("y", "d", data=data, missing="indicator") for data in (holed, table)
    )
    assert kept.nobs == 1500
    assert kept.estimate == pytest.approx(whole.estimate, abs=0.3 * whole.stderr)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"d": "a"}, "rootn.effect"),
        ({"estimand": "atet"}, "att"),
        ({"scale": "ratio"}, "at least 0"),
        ({"propensity": 1.0}, "strictly between"),
        ({"baseline": 7}, "7"),
        ({"errors": "classic"}, "classic"),
    ],
)
def test_what_cannot_be_done_is_refused(table, options, message):
    with pytest.raises(rootn.InputError, match=message):
        rootn.average_effect(**{"y": "y", "d": "d", "data": table} | options)


def test_the_command_gives_the_calls_answer_and_its_plots(table, tmp_path, capsys):
    table.to_csv(path := tmp_path / "rows.csv", index=False)
    roles = [str(path), "--outcome", "y", "--treatment", "d", "--estimand", "att", "--json"]
    main(["average-effect", *roles, "--balance", str(tmp_path / "balance.png")])
    expected = rootn.average_effect("y", "d", data=table, estimand="att")
    assert json.loads(capsys.readouterr().out)["estimate"] == pytest.approx(expected.estimate)
    assert (tmp_path / "balance.png").stat().st_size > 1000
    assert len(rootn.compare(expected).rows) == 6


@pytest.mark.parametrize(("sample", "most"), [("cps", 1000), ("psid", 1600)])
def test_lalondes_comparison_groups_hold_the_experiments_answer(shared, sample, most):
    men = pd.read_csv(shared / "data" / "lalonde.csv.gz")
    men = men[(men["sample"] == sample) | (men.treat == 1)].drop(columns="sample")
    fit = rootn.average_effect("re78", "treat", data=men, estimand="att")
    assert fit.ci[0] < 1794 < fit.ci[1]
    assert fit.stderr < most
