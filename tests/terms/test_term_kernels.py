"""The term search's kernels, against their definitions in plain least squares."""

from itertools import combinations

import numpy as np
import pytest

from rootn.data.controls import Controls
from rootn.kernels.terms import products as shapes
from rootn.kernels.terms import scan as kinds
from rootn.linear.design import Design
from rootn.linear.responses import Responses
from rootn.linear.terms import Factor
from rootn.nuisance import tuning
from rootn.nuisance.terms.model import TermModel
from rootn.nuisance.terms.pure_products import CAP, triple_gains
from rootn.nuisance.terms.variables import Variables


def variables_of(w):
    parts = (Controls.of(w),)
    return Variables.of(parts, parts)


def left(values, *on):
    basis = np.column_stack(on)
    return values - basis @ np.linalg.lstsq(basis, values, rcond=None)[0]


def test_each_shape_is_its_formula():
    w = np.random.default_rng(0).random((50, 2)) + 1
    x, z = w.T
    variables = variables_of(w)
    unit = variables.marginals.ranges[0, 2]
    u = (x - 1.4) / unit
    expected = [u, u**2, np.log(abs(u)), np.sign(u), u.clip(0), (-u).clip(0), x > 1.4, x <= 1.4]
    terms = [(Factor(0, shape, 1.4), Factor(1, shapes.OVER, 1.5)) for shape in range(8)]
    assert variables.columns(terms).values() == pytest.approx(np.array(expected) * (z > 1.5))


def test_the_scan_gives_the_exact_gains_when_bins_hold_single_values():
    rng = np.random.default_rng(1)
    x, parent = rng.integers(0, 6, 600) * 1.0, rng.standard_normal(600) * (rng.random(600) < 0.7)
    residuals = rng.standard_normal((600, 3)) + (parent * (x > 2))[:, None]
    variables = variables_of(x[:, None])
    m, lanes = variables.marginals, np.column_stack([np.ones(600), residuals]).astype("f")
    gains, knots = np.zeros((1, 1, kinds.KINDS)), np.zeros((1, 1, kinds.KINDS), np.uint8)
    arguments = variables.tiles[0], m.means, m.logs, m.steps, m.bins, gains, knots
    kinds.scan(parent[None].astype("f"), lanes, *arguments)

    def gain(factor, *given):
        own = left(parent * factor, parent, *given)
        return np.sum((own @ residuals) ** 2) / (own @ own)

    steps = [gain(x > t, parent * x) for t in range(5)]
    hinges = [gain((x - t).clip(0), parent * x) for t in range(1, 5)]
    found = gains[0, 0, [kinds.LINE, kinds.SQUARED, kinds.HINGE, kinds.STEP]]
    assert found == pytest.approx([gain(x), gain(x**2, parent * x), max(hinges), max(steps)], 1e-3)
    assert m.edges[0, knots[0, 0, kinds.STEP]] == np.argmax(steps) == 2


@pytest.mark.parametrize("seed", range(4))
def test_the_model_is_least_squares_on_members_that_no_single_change_improves(seed):
    rng = np.random.default_rng(seed)
    w = rng.standard_normal((500, 5))
    d = w[:, 0] ** 2 + (w[:, 1] > 0.5) + rng.standard_normal(500)
    y = d + abs(w[:, 2]) * w[:, 3] + rng.standard_normal(500)
    variables = variables_of(w)
    model = TermModel(Responses(Design.of(w), (d, y)), variables, every_control=True)
    singles = [Factor(j, s, t) for j in range(5) for s in (1, 3, 5) for t in (0.0, 0.5)]
    pool = [(f,) for f in singles] + [(f, Factor(3, shapes.LINEAR, 0.0)) for f in singles[:18]]
    for some in pool[::2], pool[1::2], pool:
        model.consider(some, lambda term: 12.0)

    def residuals(terms):
        in_d, in_y = left(np.c_[d, y], np.ones(500), w, variables.columns(terms).values().T).T
        return np.array([in_d, left(in_y, in_d)])

    now = residuals(model.members)
    assert model.residuals == pytest.approx(now / np.linalg.norm(now, axis=1)[:, None], abs=1e-5)
    for term in pool:
        other = residuals(list(set(model.members) ^ {term}))
        gains = abs(490 * np.log(np.sum(now**2, axis=1) / np.sum(other**2, axis=1)))
        evidence = np.maximum(gains - tuning.RESPONSE_PRICE, 0).sum()
        assert evidence > 11 if term in model.members else evidence < 18


def test_each_triples_gain_is_its_squared_score_over_its_variance():
    rng = np.random.default_rng(2)
    w, lanes = rng.standard_normal((300, 5)), rng.random((300, 3)).astype("f")
    variables = variables_of(w)
    x = ((w - variables.marginals.medians) / variables.marginals.ranges[:, 2]).clip(-CAP, CAP)
    expected = np.zeros((5, 5, 5))
    for three in combinations(range(5), 3):
        term = (x - x.mean(axis=0))[:, three].prod(axis=1)
        expected[three] = np.sum((term @ lanes[:, 1:]) ** 2) / (term**2 @ lanes[:, 0])
    assert triple_gains(variables, np.arange(5), lanes) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(("in_outcome", "wanted"), [(1, True), (0, False)])
def test_a_term_on_one_row_enters_only_if_the_row_stands_out_in_both(in_outcome, wanted):
    rng = np.random.default_rng(3)
    w, (d, noise) = rng.standard_normal((500, 2)), rng.standard_normal((2, 500))
    far = 14.0 * (w[:, 0] == w[:, 0].max())
    responses = Responses(Design(Controls.of(w)), [d + far, d + far + noise + in_outcome * far])
    model = TermModel(responses, variables_of(w), True)
    model.consider([(Factor(0, shapes.OVER, np.sort(w[:, 0])[-4]),)], lambda _: 12.0)
    assert bool(model.members) == wanted
