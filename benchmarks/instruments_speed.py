"""Instruments and two-way clusters, beside pyfixest, ivmodels and DoubleML."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
from harness import SHARED_DATA, main, side_by_side

import rootn

SIZES = (3000, 14, 2), (200_000, 50, 1), (50_000, 20, 100)  # rows, controls and instruments


def _frame(data):
    (y, d, w), z = data.arrays, data.keywords.get("instruments", np.empty((data.nobs, 0)))
    controls, instruments = (
        [f"{x}{j}" for j in range(m.shape[1])] for x, m in [("w", w), ("z", z)]
    )
    frame = pd.DataFrame(np.column_stack([y, d, w, z]), columns=["y", "d", *controls, *instruments])
    return frame, controls, instruments


def _pyfixest(formula, frame, vcov):
    import pyfixest as pf

    with warnings.catch_warnings(action="ignore"):
        pf.feols(formula, frame, vcov=vcov, lean=True, copy_data=False)


def _ivmodels(frame, controls, instruments):
    from ivmodels.tests import inverse_anderson_rubin_test

    z, d, w = (frame[names].to_numpy() for names in (instruments, ["d"], controls))
    inverse_anderson_rubin_test(z, d, frame["y"].to_numpy(), C=w)


def _boosted(frame, controls, instruments):
    """The one peer that also allows for curves."""
    from doubleml import DoubleMLData, DoubleMLPLIV
    from lightgbm import LGBMRegressor

    trees = LGBMRegressor(verbose=-1)
    with warnings.catch_warnings(action="ignore"):
        DoubleMLPLIV(DoubleMLData(frame, "y", "d", controls, instruments), *[trees] * 3).fit()


def instruments():
    for n, p, k in SIZES:
        world = rootn.worlds.WeakInstruments(n, p, k, strength=50 * k)
        frame, controls, z = _frame(world(np.random.default_rng(1)).data)
        formula = f"y ~ {'+'.join(controls)} | d ~ {'+'.join(z)}"
        pyfixest = {"pyfixest": partial(_pyfixest, formula, frame, "hetero")}
        ivmodels = {"ivmodels": partial(_ivmodels, frame, controls, z)}
        fit = partial(rootn.effect, "y", "d", controls, data=frame, instruments=z)
        work = f"{n:,} x {p}, {k} instruments"
        side_by_side(f"{work}, `2sls`", partial(fit, method="2sls", errors="classic"), pyfixest)
        classic = partial(fit, method="anderson-rubin", errors="classic")
        side_by_side(f"{work}, `anderson-rubin`", classic, ivmodels)
        boosted = {"DoubleML with LightGBM": partial(_boosted, frame, controls, z)} if k < 9 else {}
        side_by_side(f"{work}, default", fit, pyfixest | ivmodels | boosted)


def two_way():
    for firms, years, rows, p in (300, 10, 1, 10), (5000, 20, 2, 50):
        data = rootn.worlds.CrossedClusters(firms, years, rows, p)(np.random.default_rng(0)).data
        frame, controls, _ = _frame(data)
        frame["a"], frame["b"] = data.keywords["cluster"]
        formula = f"y ~ d + {'+'.join(controls)} | a + b"
        peers = {"pyfixest": partial(_pyfixest, formula, frame, {"CRV1": "a+b"})}
        ways = {"absorb": ["a", "b"], "cluster": ["a", "b"]}
        fit = partial(rootn.effect, "y", "d", controls, data=frame, method="ols", **ways)
        for errors in "classic", "robust":
            work = f"{len(frame):,} x {p}, two-way clusters and fixed effects, {errors}"
            side_by_side(work, partial(fit, errors=errors), peers)


def compliers():
    frame = pd.read_csv(SHARED_DATA / "pension.csv.gz")
    controls = ["age", "inc", "educ", "fsize", "marr", "twoearn", "db", "pira", "hown"]

    def doubleml():
        from doubleml import DoubleMLData, DoubleMLIIVM
        from lightgbm import LGBMClassifier, LGBMRegressor

        data = DoubleMLData(frame, "net_tfa", "p401", controls, "e401")
        models = (kind(verbose=-1) for kind in (LGBMRegressor, LGBMClassifier, LGBMClassifier))
        with warnings.catch_warnings(action="ignore"):
            DoubleMLIIVM(
                data, *models, subgroups={"always_takers": False, "never_takers": True}
            ).fit()

    roles = {"data": frame, "instruments": "e401"}
    ours = partial(rootn.average_effect, "net_tfa", "p401", controls, **roles)
    side_by_side("401(k) participation", ours, {"DoubleML with LightGBM": doubleml})


if __name__ == "__main__":
    main(instruments, two_way, compliers)
