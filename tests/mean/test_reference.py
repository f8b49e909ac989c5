"""Agreement with R's survey 4.5 on its own data."""

import numpy as np
import pandas as pd
import pytest

import rootn

STRAT = {"strata": "stype", "weights": "pw", "fpc": "fpc"}
CLUS1 = {"cluster": "dnum", "weights": "pw", "fpc": "fpc"}
NHANES = {"cluster": "SDMVPSU", "strata": "SDMVSTRA", "weights": "WTMEC2YR"}
GREG = {"population": 6194, "totals": {"api99": 3914069}}
API = {
    "strat_fpc": ("apistrat", STRAT),
    "strat_nofpc": ("apistrat", {"strata": "stype", "weights": "pw"}),
    "weights_only": ("apistrat", {"weights": "pw"}),
    "clus1_fpc": ("apiclus1", CLUS1),
    "clus1_nofpc": ("apiclus1", {"cluster": "dnum", "weights": "pw"}),
    "clus2_fpc": (
        "apiclus2",
        {"cluster": ["dnum", "snum"], "weights": "pw", "fpc": ["fpc1", "fpc2"]},
    ),
    "clus2_ultimate": ("apiclus2", {"cluster": "dnum", "weights": "pw"}),
    "clus2_fpc1_only": ("apiclus2", {"cluster": "dnum", "weights": "pw", "fpc": "fpc1"}),
}
CASES = {
    **{f"{name}_mean": (file, "api00", design) for name, (file, design) in API.items()},
    **{f"{name}_total": (file, "enroll", design) for name, (file, design) in API.items()},
    "poisson_mean": ("poisson", "api00", {"probs": "pi"}),
    "poisson_total": ("poisson", "api00", {"probs": "pi"}),
    "poisson_as_wr_mean": ("poisson", "api00", {"weights": "pw"}),
    "poisson_as_wr_total": ("poisson", "api00", {"weights": "pw"}),
    "strat_domain_mean": ("apistrat", "api00", STRAT | {"where": "poor"}),
    "clus1_domain_mean": ("apiclus1", "api00", CLUS1 | {"where": "high"}),
    "nhanes_mean": ("nhanes", "HI_CHOL", NHANES),
    "nhanes_total": ("nhanes", "HI_CHOL", NHANES),
    "nhanes_domain_mean": ("nhanes", "HI_CHOL", NHANES | {"where": "chosen"}),
    "nhanes_weights_only": ("nhanes", "HI_CHOL", {"weights": "WTMEC2YR"}),
    "strat_greg_mean": ("apistrat", "api00", STRAT | GREG),
    "clus1_greg_mean": ("apiclus1", "api00", CLUS1 | GREG),
    "strat_difference_total": ("apistrat", "gain", STRAT),
}


@pytest.fixture(scope="module")
def frames(shared):
    frames = {
        name: pd.read_csv(shared / "data" / f"{name}.csv")
        for name in ("apistrat", "apiclus1", "apiclus2", "nhanes")
    }
    frames["apistrat"]["poor"] = frames["apistrat"].meals > 50
    frames["apistrat"]["gain"] = frames["apistrat"].api00 - frames["apistrat"].api99
    frames["apiclus1"]["high"] = frames["apiclus1"].stype == "H"
    frames["nhanes"]["chosen"] = (frames["nhanes"].race == 4) & (frames["nhanes"].agecat == "60+")
    schools = pd.read_csv(shared / "data" / "apipop.csv.gz")
    schools["pi"] = np.minimum(1, 400 * schools["api.stu"] / schools["api.stu"].sum())
    schools["pw"] = 1 / schools.pi
    return frames | {"poisson": schools[schools.snum * 0.6180339887498949 % 1 < schools.pi]}


def assert_agrees(fit, expected):
    assert fit.estimate == pytest.approx(expected["estimate"], rel=1e-8)
    assert fit.stderr == pytest.approx(expected["se"], rel=1e-8)
    assert fit.diagnostics["degrees_of_freedom"] == expected["degf"]
    assert fit.ci == pytest.approx(expected["ci_t_degf"], rel=1e-8)


def test_every_case_is_listed(reference):
    assert set(CASES) == set(reference["survey"]) - {"notes"}


@pytest.mark.parametrize("case", CASES)
def test_classic_errors_equal_r(case, frames, reference):
    file, outcome, design = CASES[case]
    call = rootn.total if case.endswith("total") else rootn.mean
    fit = call(outcome, data=frames[file], errors="classic", **design)
    assert_agrees(fit, reference["survey"][case])


def test_domains_by_label_equal_r(frames, reference):
    table = rootn.mean("api00", data=frames["apiclus1"], by="stype", errors="classic", **CLUS1)
    assert list(table.rows) == ["E", "H", "M"]
    assert_agrees(table["H"], reference["survey"]["clus1_domain_mean"])
    by = ["race", "agecat"]
    table = rootn.mean("HI_CHOL", data=frames["nhanes"], by=by, errors="classic", **NHANES)
    assert_agrees(table["4, 60+"], reference["survey"]["nhanes_domain_mean"])


def test_two_stages_as_arrays_with_weights_derived_from_fpc(frames, reference):
    schools = frames["apiclus2"]
    fpc = [757, schools.fpc2.to_numpy()]
    for cluster in (schools.dnum.to_numpy(), [schools.dnum.to_numpy(), schools.snum.to_numpy()]):
        fit = rootn.total(schools.enroll.to_numpy(), cluster=cluster, fpc=fpc, errors="classic")
        assert_agrees(fit, reference["survey"]["clus2_fpc_total"])
