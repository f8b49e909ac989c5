"""Time the lasso and the methods built on it beside their peers, on simulated data.

python benchmarks/lasso_speed.py [PART ...]
"""

import resource
import time

import numpy as np
from harness import SHARED_DATA, Measured, in_r, main, side_by_side

import rootn

PEER_COLUMNS = 8  # the nodewise regressions that a slow peer is timed on


def simulated(n, p):
    """Neighbouring controls correlate at 0.5, and ten of them drive both d and y."""
    rng = np.random.default_rng(0)
    w = rng.standard_normal((p, n))
    for j in range(1, p):
        w[j] = 0.5 * w[j - 1] + 0.75**0.5 * w[j]
    signal = 0.5 * w[rng.choice(p, 10, replace=False)].sum(axis=0)
    d = signal + rng.standard_normal(n)
    return d + signal + rng.standard_normal(n), d, np.ascontiguousarray(w.T)


def _double_selection(n, p):
    y, d, w = simulated(n, p)

    def hdmpy():
        import hdmpy

        hdmpy.rlassoEffect(w, y, d, method="double selection")

    side_by_side(
        f"double-selection, {n} x {p}",
        lambda: rootn.effect(y, d, w, method="double-selection"),
        {"hdmpy": hdmpy},
    )


def double_selection():
    _double_selection(200, 1000)
    _double_selection(100_000, 200)


def double_selection_large():
    _double_selection(1000, 10_000)


def _extrapolated(fit_column, columns):
    """The time of all the nodewise regressions, from a few that are spread over the columns."""
    fit_column(1)
    start = time.perf_counter()
    for column in np.linspace(0, columns - 1, PEER_COLUMNS).astype(int):
        fit_column(column)
    return Measured((time.perf_counter() - start) * columns / PEER_COLUMNS)


def debiased_lasso():
    y, d, w = simulated(200, 1000)
    x = np.column_stack([d, w])

    def econml():
        from econml.sklearn_extensions.linear_model import _get_theta_coefs_and_tau_sq as nodewise

        return _extrapolated(lambda j: nodewise(j, x, None, "auto", 10, 1000, 1e-4, 0), x.shape[1])

    side_by_side(
        "debiased-lasso, 200 x 1000",
        lambda: rootn.effect(y, d, w, method="debiased-lasso"),
        {"econml DebiasedLasso, extrapolated": econml},
    )


def dml():
    y, d, w = simulated(200, 1000)

    def doubleml():
        from doubleml import DoubleMLData, DoubleMLPLR
        from sklearn.linear_model import LassoCV

        DoubleMLPLR(DoubleMLData.from_arrays(w, y, d), LassoCV(), LassoCV(), n_folds=5).fit()

    side_by_side(
        "dml, 200 x 1000, 5 folds, one split",
        lambda: rootn.effect(y, d, w, method=rootn.DML(repeats=1)),
        {"DoubleML with LassoCV": doubleml},
    )


def coefficients():
    import pandas as pd

    genes = pd.read_csv(SHARED_DATA / "riboflavin.csv.gz")
    x = genes.drop(columns="y").to_numpy()
    x = (x - x.mean(axis=0)) / x.std(axis=0)

    def cross_validated():
        from sklearn.linear_model import LassoCV

        return _extrapolated(lambda j: LassoCV().fit(np.delete(x, j, 1), x[:, j]), x.shape[1])

    side_by_side(
        "coefficients, riboflavin, 71 x 4088",
        lambda: rootn.coefficients("y", data=genes),
        {"a LassoCV for each column, extrapolated": cross_validated},
    )
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000:.0f} MB")


def _worst_gap(x, y, alphas, path):
    """The largest duality gap along a path, relative to the objective at zero."""
    residuals = y[:, None] - x @ path
    penalties = len(y) * alphas
    dual = residuals * np.minimum(1, penalties / np.abs(x.T @ residuals).max(axis=0))
    primal = np.sum(residuals**2, axis=0) / 2 + penalties * np.abs(path).sum(axis=0)
    return np.max(primal - y @ dual + np.sum(dual**2, axis=0) / 2) / (y @ y / 2)


def _path_problem():
    from rootn.sparse.lasso import Lasso

    _, y, x = simulated(1000, 10_000)
    return Lasso(), np.asfortranarray((x - x.mean(axis=0)) / x.std(axis=0)), y - y.mean()


def path_adelie():
    lasso, x, y = _path_problem()

    def adelie(threads):
        import adelie

        glm = adelie.glm.gaussian(y)
        adelie.cv_grpnet(x, glm, n_folds=10, min_ratio=0.01, n_threads=threads, progress_bar=False)

    peers = {"adelie, one thread": lambda: adelie(1), "adelie, two threads": lambda: adelie(2)}
    side_by_side("Lasso, 10 folds, 100 penalties, 1000 x 10000", lambda: lasso.fit(x, y), peers)


def path_glmnet():
    lasso, x, y = _path_problem()
    peers = {"glmnet": in_r("library(glmnet)", "cv.glmnet(x, y)", x=x, y=y)}
    side_by_side("Lasso, 10 folds, 100 penalties, 1000 x 10000", lambda: lasso.fit(x, y), peers)


def path_gap():
    import adelie

    lasso, x, y = _path_problem()
    lasso.fit(x, y)
    peer = adelie.grpnet(x, adelie.glm.gaussian(y), early_exit=False, progress_bar=False)
    print(f"duality gap of rootn {_worst_gap(x, y, lasso.alphas_, lasso.coef_path_):.1e}")
    print(f"duality gap of adelie {_worst_gap(x, y, peer.lmdas, peer.betas.toarray().T):.1e}")


if __name__ == "__main__":
    main(
        double_selection,
        double_selection_large,
        debiased_lasso,
        dml,
        coefficients,
        path_adelie,
        path_glmnet,
        path_gap,
    )
