from functools import partial

import numpy as np
import pytest

import rootn
from rootn.simulate.procedure import Procedure

DATA = (np.arange(5.0),)


@pytest.mark.parametrize(
    "returned", [(1, 3), [1.0, 3.0], np.array([[1.0, 3.0]]), (np.array([1.0]), np.float32(3))]
)
def test_a_pair_is_an_interval(returned):
    assert Procedure(lambda x: returned)(DATA) == pytest.approx((2, 1 / 1.959964, 1, 3))


@pytest.mark.parametrize("shape", [(-1,), (7, -1), (-1, 1)])
def test_draws_give_their_quantiles(shape):
    draws = np.linspace(0, 1, 1001)
    answer = Procedure(lambda x: draws.reshape(shape), level=0.8)(DATA)
    assert answer == pytest.approx((0.5, draws.std(ddof=1), 0.1, 0.9))


@pytest.mark.parametrize(
    "returned",
    [None, 1.5, np.float64(1), (1, 0, 2), [1, 0, 2], (3, 1), (np.nan, 1), np.zeros((500, 3))],
)
def test_anything_else_is_refused(returned):
    with pytest.raises(rootn.InputError):
        Procedure(lambda x: returned)(DATA)


def test_a_function_gets_the_keywords_that_it_names():
    rng = np.random.default_rng(0)
    cluster = np.arange(60) // 3
    y, d, w = rng.normal(size=60), rng.normal(size=60), rng.normal(size=(60, 2))
    fit = rootn.effect(y, d, w, cluster=cluster, method="ols", level=0.9)
    data = fit.source.data

    def names_them(y, d, controls, cluster=None, *, rng, level, weights="absent"):
        return len(np.unique(cluster)), level, weights, rng.random()

    drawn = np.random.default_rng(7).random()
    assert Procedure(names_them, 0.9).fit(data, 7) == (20, 0.9, "absent", drawn)
    assert Procedure(partial(names_them, level=0.5), 0.9).fit(data)[1] == 0.5
    assert Procedure(lambda y, d, cluster: cluster.shape).fit(data) == (60, 2)
    for same in ("ols", fit.source.method, partial(rootn.effect, method="ols")):
        assert Procedure(same, 0.9)(data)[2:] == pytest.approx(fit.ci)


def test_a_function_cannot_spoil_the_data():
    Procedure(lambda x: x.fill(0)).fit(DATA)
    assert DATA[0].sum() == 10
