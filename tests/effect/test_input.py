"""Each way of giving input to `effect`, against least squares done by hand."""

import numpy as np
import pandas as pd
import pytest

import rootn

N = 120


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(N, 5)), columns=["y", "d", "e", "a", "b"])
    table["d"] += table.a
    table["y"] += 2 * table.d + table.a * table.b
    return table.assign(g=rng.choice(list("pqrs"), N), w=rng.uniform(0.5, 2, N))


def by_hand(y, d, *controls, weights=1.0):
    root = np.sqrt(np.ones(len(y)) * np.asarray(weights))
    design = np.column_stack([d, np.ones(len(y)), *controls]).astype(float)
    return pytest.approx(np.linalg.lstsq(design * root[:, None], y * root, rcond=None)[0][0])


def ols(*roles, **options):
    return rootn.effect(*roles, method="ols", **options)


def test_names_arrays_and_frames_agree(frame):
    expected = by_hand(frame.y, frame.d, frame.a, frame.b)
    pair = frame[["a", "b"]]
    for fit in (
        ols("y", "d", ["a", "b"], data=frame),
        ols("y", "d", data=frame, exclude=["e", "[gw]"]),
        ols("y", "d", "a", data=frame, keep="b"),
        ols(frame.y, frame.d, pair),
        ols(frame.y, frame[["d"]], frame[["a", "b", "e"]], exclude="e"),
        ols(list(frame.y), list(frame.d), pair.to_numpy()),
        ols(frame.y, frame.d, frame.a, keep=frame.b.to_numpy()),
    ):
        assert fit.estimate == expected


def test_no_controls(frame):
    for fit in (ols(frame.y, frame.d), ols("y", "d", [], data=frame), ols(frame.y, frame.d, [])):
        assert fit.estimate == by_hand(frame.y, frame.d)


def test_categories_fixed_effects_formulas_and_weights(frame):
    dummies = pd.get_dummies(frame.g)
    expected = by_hand(frame.y, frame.d, frame.a * frame.b, dummies, weights=frame.w)
    for controls, absorb in (("~ a:b + g", None), ("a:b", "g")):
        assert ols("y", "d", controls, data=frame, absorb=absorb, weights="w").estimate == expected


def test_the_summary_names_the_controls_and_counts_the_rows(frame):
    frame.loc[:4, "a"] = np.nan
    frame.loc[5, "w"] = 0
    fit = ols("y", "d", data=frame, cluster="g", weights="w", keep="e")
    assert (fit.nobs, fit.diagnostics["rows_left_out"]) == (N - 6, 6)
    assert fit.diagnostics["control_columns"] == ["a", "b"]
    assert "5 rows with missing values, in a" in repr(fit)


def test_several_treatments_are_adjusted_for_each_other(frame):
    for fits in (
        ols("y", ["d", "e"], "a", data=frame),
        ols(frame.y, frame[["d", "e"]], frame.a),
        ols(frame.y, frame[["d", "e"]].to_numpy(), frame.a),
    ):
        assert fits[0].estimate == by_hand(frame.y, frame.d, frame.e, frame.a)
        assert fits[1].estimate == by_hand(frame.y, frame.e, frame.d, frame.a)
    assert list(ols("y", ["d", "e"], data=frame).rows) == ["d", "e"]


def test_input_is_not_modified(frame):
    frame.loc[0, "a"] = np.nan
    before = frame.copy()
    ols("y", "d", data=frame, weights="w", absorb="g")
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize(
    ("roles", "options", "message"),
    [
        (("y", "d", ["a", "d"]), {}, "'d' already has another role"),
        (("y", "d"), {"keep": "y"}, "'y' already has another role"),
        (("y", "y"), {}, "'y' cannot be both"),
        (("y", ["d", "d"]), {}, "'d' is given twice"),
        (("y", []), {}, "at least one treatment"),
        (("y", None), {}, "Give both"),
        (("y", "dd"), {}, "Did you mean 'd'"),
        (("y", "d"), {"weights": "a"}, "cannot be negative"),
        (("y", "d"), {"data": None}, "pass the table as data="),
        (("y", "d"), {"data": np.ones((3, 3))}, "data must be"),
        (("y", "d"), {"method": "olss"}, "Did you mean 'ols'"),
    ],
)
def test_refusals(frame, roles, options, message):
    with pytest.raises(rootn.InputError, match=message):
        rootn.effect(*roles, **{"data": frame, "method": "ols"} | options)
