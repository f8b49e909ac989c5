import itertools
import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import rootn

DRAWS = np.random.default_rng(0).standard_normal((4000, 100))
MASK = np.arange(100) < 20


def test_the_spread_of_a_subset_is_the_closed_form():
    claims = rootn.prior_claims(3 * DRAWS, MASK)
    exact = 3 * np.sqrt(1 / 20 + 1 / 80)
    assert abs(claims.sd - exact) < 4 * claims.sd_mcse
    assert claims.exchangeable_sd == pytest.approx(exact, rel=0.005)
    assert claims.largest == pytest.approx(3 * 0.27996 * (1 / 0.2 + 1 / 0.8), rel=0.02)
    assert json.loads(json.dumps(claims.to_dict()))["sd"] == claims.to_frame()["sd"].item()


@pytest.mark.parametrize(
    ("contrast", "value"),
    [
        ([0, 3], lambda v: v[[0, 3]].mean() - v[[1, 2, 4]].mean()),
        ([1.0, 2, 7, 1, 3], lambda v: np.average(v, weights=[1, 2, 7, 1, 3]) - v.mean()),
        ([0.5, -2, 0, 1, 3], lambda v: v @ [0.5, -2, 0, 1, 3]),
    ],
)
def test_against_every_reordering(contrast, value):
    orders = np.array(list(itertools.permutations([0.3, -1.2, 4.0, 0.0, 2.5])))
    values = np.array([value(order) for order in orders])
    claims = rootn.prior_claims(orders, contrast)
    np.testing.assert_allclose(claims.draws, values, atol=1e-12)
    assert (claims.smallest, claims.largest) == pytest.approx((values.min(), values.max()))
    assert claims.exchangeable_sd == pytest.approx(values.std())


def test_a_prior_that_lets_the_subset_differ_claims_little():
    shifted = DRAWS + 5 * np.random.default_rng(1).standard_normal((4000, 1)) * MASK
    assert rootn.prior_claims(shifted, MASK).share > 0.95
    assert rootn.prior_claims(DRAWS, MASK).share < 0.3


def test_labelled_draws_give_the_same_answer():
    import arviz

    names = [f"h{j}" for j in range(100)]
    chains = DRAWS.reshape(2, 2000, 100)
    group = xr.Dataset(
        {"theta": (("chain", "draw", "unit"), chains), "tau": (("chain", "draw"), chains[..., 0])},
        coords={"unit": names},
    )
    tree = xr.DataTree.from_dict({"prior": group})
    own = arviz.InferenceData(prior=group) if arviz.__version__.startswith("0.") else tree
    expected = rootn.prior_claims(DRAWS, MASK).draws
    labelled = [own, tree, tree["prior"], group, group.theta.T, pd.DataFrame(DRAWS, columns=names)]
    for draws in labelled:
        for contrast in (MASK, names[:20], pd.Series(MASK, names)[::-1]):
            np.testing.assert_allclose(rootn.prior_claims(draws, contrast).draws, expected)
    for draws in (chains, {"theta": DRAWS, "tau": DRAWS[:, 0]}):
        np.testing.assert_allclose(rootn.prior_claims(draws, range(20)).draws, expected)
    with pytest.raises(rootn.InputError, match="no prior group"):
        rootn.prior_claims(xr.DataTree.from_dict({"posterior": group}), MASK)
    with pytest.raises(rootn.InputError, match="Did you mean 'theta'"):
        rootn.prior_claims(tree, MASK, variable="theat")


@pytest.mark.parametrize(
    ("draws", "contrast", "message"),
    [
        (DRAWS, MASK[1:], "99 entries"),
        (DRAWS, MASK[1:].astype(int), "with repeats"),
        (DRAWS, [3, 100], "no value 100"),
        (DRAWS, np.ones(100), "alike"),
        (DRAWS[0], MASK, "shape"),
        (DRAWS * np.inf, MASK, "infinite"),
        ({"a": DRAWS, "b": DRAWS}, MASK, "which variable"),
    ],
)
def test_refusals(draws, contrast, message):
    with pytest.raises(rootn.InputError, match=message):
        rootn.prior_claims(draws, contrast)
