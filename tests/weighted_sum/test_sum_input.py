import json

import numpy as np
import pytest

import rootn
from rootn.cli.commands import run

METHODS = ["minimax", "truncated", "clipped", "bayes", "bayes-adjusted"]


@pytest.mark.parametrize("seed", range(30))
def test_answer_follows_units_signs_and_order(seed):
    rng = np.random.default_rng(seed)
    n = rng.choice([1, 2, 7, 300])
    spread = rng.choice([0, 1, 6])
    stderr, a, c = np.exp(spread * rng.standard_normal((3, 2 * n)))[:, ::2]
    x = c * rng.uniform(-1, 1, n) + stderr * rng.standard_normal(n)
    for column, value in ((x, np.nan), (a, 0), (c, 0)):
        column[1:][rng.random(n - 1) < 0.1] = value
        column.flags.writeable = False
    order, signs = rng.permutation(n), rng.choice([-1, 1], n)
    moved = np.array([1e6 * signs * x, 1e6 * stderr, signs * a / 4, 1e6 * c])[:, order]
    for method in METHODS:
        fit = rootn.weighted_sum(x, stderr, a, c, method=method)
        other = rootn.weighted_sum(*moved, method=method)
        width = fit.ci[1] - fit.ci[0]
        assert 0 < width < np.inf
        assert fit.ci[0] <= fit.estimate <= fit.ci[1]
        assert other.estimate / 2.5e5 == pytest.approx(fit.estimate, abs=1e-6 * width)
        tolerance = 0.15 if method == "bayes" else 1e-6
        assert np.divide(other.ci, 2.5e5) == pytest.approx(fit.ci, abs=tolerance * width)


def test_without_bounds_it_is_the_plain_sum():
    fit = rootn.weighted_sum([1, 2], [3, 2], [1, -2])
    assert (fit.estimate, fit.stderr, fit.diagnostics["worst_case_bias"]) == (-3, 5, 0)
    assert fit.ci == pytest.approx((-3 - 5 * 1.959964, -3 + 5 * 1.959964))
    assert list(rootn.compare(fit).rows) == ["minimax"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"stderr": [1, 0]}, "above 0"),
        ({"stderr": [1, np.nan]}, "above 0"),
        ({"stderr": -1}, "above 0"),
        ({"stderr": [1, 1, 1]}, "has 2 rows"),
        ({"bounds": [1, -1]}, "bound of 0 or more"),
        ({"bounds": [1, np.nan]}, "needs a bound"),
        ({"weights": [1, np.nan]}, "needs a weight"),
        ({"weights": 0}, "exactly 0"),
        ({"x": [1, np.inf]}, "inf"),
        ({"x": [np.nan, np.nan]}, "missing"),
        ({"x": [1, np.nan], "bounds": None}, "needs bounds"),
        ({"bounds": None, "method": "bayes"}, "needs bounds"),
        ({"method": rootn.Truncated(3)}, "from 1 to 2"),
        ({"method": "minmax"}, "Did you mean 'minimax'"),
    ],
)
def test_refusals_name_the_cause(changes, message):
    with pytest.raises(rootn.InputError, match=message):
        rootn.weighted_sum(**{"x": [1, 2], "stderr": 1, "bounds": 3} | changes)


def test_command_keeps_a_term_that_was_never_observed(tmp_path, capsys):
    (path := tmp_path / "terms.csv").write_text("value;w;most\n0,5;1;2\n;2;0,25\n-1;1;1\n")
    roles = ["--x", "value", "--stderr", "0.5", "--weights", "w", "--bounds", "most"]
    run(["weighted-sum", str(path), *roles, "--json"])
    printed = json.loads(capsys.readouterr().out)
    expected = rootn.weighted_sum([0.5, np.nan, -1], 0.5, [1, 2, 1], [2, 0.25, 1])
    assert printed["ci"] == pytest.approx(expected.ci)
    assert printed["diagnostics"]["worst_case_bias"] >= 0.5


def test_a_missing_value_gets_a_note():
    assert not rootn.weighted_sum([1, 2, 3], 1, bounds=5).notes
    (note,) = rootn.weighted_sum([1, np.nan, 3], 1, bounds=5).notes
    assert "missing in 1 of 3 rows" in note
    assert "never observed" in note


def test_a_range_is_not_a_bound():
    with pytest.raises(rootn.InputError, match="A bound is one number c"):
        rootn.weighted_sum([1, 2, 3], 1, bounds=(-5, 5))
    two_terms = rootn.weighted_sum([1, 2], 1, bounds=(5, 5))
    assert two_terms.ci == pytest.approx(rootn.weighted_sum([1, 2], 1, bounds=5).ci)
