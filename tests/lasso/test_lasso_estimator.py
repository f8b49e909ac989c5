import numpy as np
import pytest
from sklearn.linear_model import LassoCV, LinearRegression, lasso_path
from sklearn.model_selection import KFold, TimeSeriesSplit
from sklearn.utils.estimator_checks import check_estimator

from rootn import InputError
from rootn.sparse.lasso import Lasso


def sample(n, p):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((n, p)) * rng.uniform(0.5, 3, p) + 5
    return x, x[:, :3] @ [1, -1, 0.5] + 2 * rng.standard_normal(n)


def test_passes_scikit_learns_estimator_checks():
    results = check_estimator(Lasso(alphas=10, cv=3), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


@pytest.mark.parametrize(
    ("n", "p", "cv"), [(50, 80, KFold(4)), (900, 6, KFold(5)), (900, 6, TimeSeriesSplit(3))]
)
def test_path_and_cross_validation_equal_scikit_learns(n, p, cv):
    x, y = sample(n, p)
    ours = Lasso(alphas=15, cv=cv, standardize=False).fit(x, y)
    exact = {"alphas": ours.alphas_, "tol": 1e-13, "max_iter": 10**5}
    peer = LassoCV(cv=cv, **exact).fit(x, y)
    assert ours.alpha_ == peer.alpha_
    assert ours.intercept_ == pytest.approx(peer.intercept_)
    np.testing.assert_allclose(ours.mse_path_, peer.mse_path_, rtol=1e-7)
    np.testing.assert_allclose(ours.predict(x), peer.predict(x), atol=1e-7)
    path = lasso_path(x - x.mean(axis=0), y - y.mean(), **exact)[1]
    np.testing.assert_allclose(ours.coef_path_, path, atol=1e-7)
    assert np.count_nonzero(ours.coef_path_, axis=0)[0] == 0 < np.count_nonzero(path[:, 1])


def test_units_and_constant_columns_do_not_matter():
    x, y = sample(60, 20)
    other = np.column_stack([x[:, :1] * 1e6, x[:, 1:] + 1e9, np.full(60, 0.1)])
    fit = Lasso().fit(other, y)
    expected = np.r_[Lasso().fit(x, y).coef_, 0]
    np.testing.assert_allclose(fit.coef_ * np.r_[1e6, np.ones(20)], expected, atol=1e-5)


def test_no_penalty_is_least_squares():
    x, y = sample(40, 8)
    np.testing.assert_allclose(Lasso(0).fit(x, y).coef_, LinearRegression().fit(x, y).coef_)


def test_nothing_to_fit_gives_the_mean():
    x, y = sample(30, 4)
    assert Lasso().fit(np.ones((30, 2)), y).predict([[1, 1]]) == pytest.approx(y.mean())
    assert not Lasso().fit(x, np.ones(30)).coef_.any()


@pytest.mark.parametrize(
    "settings",
    [{"alpha": -1}, {"alphas": 0}, {"alphas": []}, {"alphas": [np.nan]}, {"cv": 1}, {"cv": "ten"}],
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(InputError):
        Lasso(**settings).fit(*sample(30, 4))
