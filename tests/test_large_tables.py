"""Tables that are read a block at a time give the answers of the same tables in memory."""

import json

import numpy as np
import pandas as pd
import pytest

import rootn
from rootn import InputError
from rootn.cli import main
from rootn.inference import summed

ROWS, FILES = 24_000, 6
CONTROLS = ["x0", "x1", "x2", "x3", "region", "grade", "code"]


def simulated(n=ROWS, seed=0):
    """Sorted by x0, so that no file is like the whole. The effect is 1 + x1 / 2."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((n, 4))
    x[:, 0].sort()
    region = rng.integers(4, size=n)
    firm = rng.integers(150, size=n)
    shared = x[:, 0] + 0.6 * x[:, 1] ** 2 + 0.3 * region
    d = (shared - 1 + 1.5 * rng.logistic(size=n) > 0).astype(int)
    y = (
        d * (1 + x[:, 1] / 2)
        + shared
        + rng.standard_normal(n)
        + 0.2 * rng.standard_normal(150)[firm]
    )
    frame = pd.DataFrame(x, columns=CONTROLS[:4]).assign(
        y=y,
        d=d,
        arm=np.array(["placebo", "drug"])[d],
        region=np.array(["north", "south", "east", "west"])[region],
        grade=pd.Categorical.from_codes(rng.integers(3, size=n), ["low", "mid", "high"]),
        code=np.where(x[:, 0] < 0.5, rng.choice(["1", "2"], n), rng.choice(["1", "K"], n)),
        firm=[f"f{at}" for at in firm],
        pair=np.arange(n) // 7,
        layer=rng.integers(5, size=n),
        w=rng.lognormal(1, 0.5, n) + 1,
        p=rng.uniform(0.2, 0.6, n),
        adult=(x[:, 0] > -0.6) & (rng.random(n) < 0.8),
        sick=(rng.random(n) < 0.02).astype(int),
        answer=rng.integers(1, 3, size=n),
        spend=rng.lognormal(0, 2, n),
    )
    frame["listed"] = rng.random(n) < 0.9
    frame["trio"] = frame.arm.where(frame.listed, "other")
    frame.loc[n - 3 :, "region"] = "island"
    frame.loc[rng.random(n) < 0.02, "y"] = np.nan
    frame.loc[rng.random(n) < 0.02, "region"] = None
    frame.loc[: n // FILES, "x2"] = np.nan  # all of the first file
    frame.loc[5000:5010, "w"] = 0
    return frame


def saved(frame, folder, files=FILES):
    for at, rows in enumerate(np.array_split(np.arange(len(frame)), files)):
        frame.iloc[rows].to_parquet(folder / f"part-{at}.parquet", row_group_size=1500)
    return folder


@pytest.fixture(scope="module")
def frame():
    return simulated()


@pytest.fixture(scope="module")
def folder(frame, tmp_path_factory):
    return saved(frame, tmp_path_factory.mktemp("table"))


@pytest.fixture(autouse=True)
def load_nothing(monkeypatch):
    monkeypatch.setenv("ROOTN_LOAD_MB", "0")


def assert_same(streamed, held, rel=1e-9, ends=1e-9):
    assert streamed.diagnostics["read_in_blocks"]
    assert (streamed.estimate, streamed.stderr) == pytest.approx((held.estimate, held.stderr), rel)
    assert streamed.ci == pytest.approx(held.ci, ends)
    assert (streamed.nobs, streamed.title, streamed.method) == (held.nobs, held.title, held.method)
    assert sorted(streamed.notes) == sorted(held.notes)
    for fact in ("clusters", "strata", "rows_left_out", "independent_controls"):
        assert streamed.diagnostics.get(fact) == held.diagnostics.get(fact)


@pytest.mark.parametrize("errors", ["robust", "classic"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"controls": []},
        {"d": "arm", "weights": "w", "where": "adult"},
        {"cluster": "firm", "weights": "w"},
        {"cluster": "pair", "keep": ["x0", "grade"]},
        {"cluster": "layer", "y": "spend"},
        {"y": "spend", "d": "sick"},
    ],
    ids=str,
)
def test_ols_equals_the_answer_in_memory(frame, folder, options, errors):
    options = {"y": "y", "d": "d", "controls": CONTROLS, "errors": errors} | options
    streamed, held = (rootn.effect(data=one, method="ols", **options) for one in (folder, frame))
    assert_same(streamed, held, ends=1e-4 if options["d"] == "sick" else 1e-9)


@pytest.mark.parametrize(("cells", "rel"), [(100_000, 1e-6), (10, 1e-3)])
def test_very_many_clusters_get_a_cheaper_leverage_correction(
    frame, folder, monkeypatch, cells, rel
):
    monkeypatch.setattr(summed, "MOST_CELLS", cells)
    options = {"cluster": "pair", "method": "ols"}
    fits = (rootn.effect("y", "d", CONTROLS, data=one, **options) for one in (folder, frame))
    assert_same(*fits, rel, rel)


def test_a_domain_that_a_first_sample_misses_is_sampled_again(frame, tmp_path, monkeypatch):
    monkeypatch.setattr("rootn.nuisance.tuning.ROWS_SEARCHED", 50)
    table = frame.assign(few=frame.index % 600 == 0)
    options = {"where": "few", "method": "ols"}
    fits = (
        rootn.effect("y", "d", "x0", data=one, **options) for one in (saved(table, tmp_path), table)
    )
    assert_same(*fits, ends=0.01)


def test_awkward_controls_are_handled_as_in_memory(frame, tmp_path):
    year = 2000 + frame.x3
    awkward = frame[["y", "d", "x0", "x1"]].assign(
        far=frame.x2 + 1e7, one=0.1, copy=-2 * frame.x0, both=frame.x0 + frame.x1, year=year
    )
    awkward = awkward.assign(
        quarter=pd.period_range("2020", periods=3, freq="Q")[frame.index % 3],
        square=year**2,
        day=pd.Timestamp("2020") + pd.to_timedelta(frame.layer, "D"),
    )
    fits = (
        rootn.effect("y", "d", data=one, method="ols")
        for one in (saved(awkward, tmp_path), awkward)
    )
    assert_same(*fits)


@pytest.mark.parametrize("errors", ["robust", "classic"])
@pytest.mark.parametrize("call", [rootn.mean, rootn.total])
@pytest.mark.parametrize("y", ["y", "spend", "sick", "answer"])
@pytest.mark.parametrize(
    "design",
    [
        {"weights": "w"},
        {"probs": "p", "where": "adult"},
        {"weights": "w", "strata": "region", "where": "adult"},
        {"weights": "w", "cluster": "firm"},
        {"probs": "p", "cluster": "pair", "strata": "layer", "where": "adult"},
    ],
    ids=str,
)
def test_means_and_totals_equal_those_in_memory(frame, folder, design, y, call, errors):
    assert_same(*(call(y, data=one, errors=errors, **design) for one in (folder, frame)))


@pytest.mark.parametrize("options", [{}, {"cluster": "firm", "weights": "w", "keep": ["x3"]}])
def test_the_default_finds_the_curve_in_a_sorted_table(frame, folder, options):
    streamed, held = (
        rootn.effect("y", "d", CONTROLS, data=one, **options) for one in (folder, frame)
    )
    assert abs(streamed.estimate - held.estimate) < 0.3 * held.stderr
    assert streamed.stderr == pytest.approx(held.stderr, 0.03)
    assert abs(streamed.diagnostics["linear_estimate"] - held.estimate) > 10 * held.stderr


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"controls": []},
        {"estimand": "att", "weights": "w", "cluster": "firm"},
        {"estimand": "ato", "scope": "sample", "keep": ["grade"], "d": "arm"},
        {"estimand": "atc", "d": "trio", "where": "listed", "y": "sick"},
    ],
    ids=str,
)
def test_an_average_effect_equals_that_in_memory_if_all_rows_are_searched(
    frame, folder, monkeypatch, options
):
    monkeypatch.setattr("rootn.nuisance.tuning.ROWS_SEARCHED", ROWS)
    monkeypatch.setattr("rootn.data.stream.sample._extremes", lambda _, parts: parts[0][:0])
    options = {"y": "y", "d": "d", "controls": CONTROLS} | options
    streamed, held = (rootn.average_effect(data=one, **options) for one in (folder, frame))
    assert_same(streamed, held, 1e-5, 1e-5)
    assert streamed.diagnostics["mean_outcomes"] == pytest.approx(
        held.diagnostics["mean_outcomes"], 1e-5
    )


@pytest.mark.parametrize("estimand", ["att", "ato"])
def test_a_rare_arm_is_sampled_more_heavily(tmp_path, estimand):
    rng = np.random.default_rng(2)
    x = rng.standard_normal((200_000, 2))
    d = x[:, 0] + x[:, 1] ** 2 / 2 + rng.logistic(size=len(x)) > 5
    y = d * (1 + x[:, 0]) + x[:, 0] + x[:, 1] ** 2 + rng.standard_normal(len(x))
    table = pd.DataFrame(x).add_prefix("x").assign(d=d, y=y).sort_values("d")
    streamed, held = (
        rootn.average_effect("y", "d", data=one, estimand=estimand)
        for one in (saved(table, tmp_path), table)
    )
    assert abs(streamed.estimate - held.estimate) < 0.5 * held.stderr
    assert streamed.stderr == pytest.approx(held.stderr, 0.1)


def test_a_wild_cell_that_no_sample_would_draw_does_not_hide_its_control(tmp_path, monkeypatch):
    monkeypatch.setattr("rootn.nuisance.tuning.ROWS_SEARCHED", 1000)
    monkeypatch.setattr("rootn.nuisance.tuning.ROWS_A_ROOT", 1.0)
    rng = np.random.default_rng(1)
    x = rng.standard_normal((60_000, 3))
    d = x[:, 0] + rng.standard_normal(len(x))
    table = pd.DataFrame(x).add_prefix("x").assign(d=d, y=d + x[:, 0] + rng.standard_normal(len(x)))
    table.loc[41_234, "x0"] = 99_999
    fit = rootn.effect("y", "d", data=saved(table, tmp_path))
    assert abs(fit.estimate - 1) < 3 * fit.stderr < 0.02
    assert fit.diagnostics["linear_estimate"] > 1.4


def test_a_dask_frame_and_a_client_give_the_folders_answer(frame, folder):
    dask_frames, distributed = map(pytest.importorskip, ("dask.dataframe", "distributed"))
    lazy = dask_frames.from_pandas(frame, npartitions=5)
    options = {"cluster": "firm", "weights": "w"}
    held = rootn.effect("y", "d", CONTROLS, data=frame, method="ols", **options)
    assert_same(rootn.effect("y", "d", CONTROLS, data=lazy, method="ols", **options), held)
    local = rootn.effect("y", "d", CONTROLS, data=folder)
    with distributed.Client(processes=False, n_workers=2, dashboard_address=None):
        assert_same(rootn.effect("y", "d", CONTROLS, data=folder), local)
        assert_same(*(rootn.mean("y", data=one, weights="w") for one in (lazy, frame)))


def test_columns_in_the_paths_are_categories(frame, tmp_path):
    frame[["y", "d", "x0", "layer"]].to_parquet(tmp_path, partition_cols=["layer"])
    (tmp_path / "README.txt").write_text("Simulated.")
    held = rootn.effect("y", "d", "~ x0 + C(layer)", data=frame, method="ols")
    assert_same(rootn.effect("y", "d", data=tmp_path, method="ols"), held)
    assert_same(*(rootn.mean("y", data=one, strata="layer") for one in (tmp_path, frame)))


def test_a_small_folder_or_dask_frame_takes_every_option(frame, folder, monkeypatch):
    monkeypatch.delenv("ROOTN_LOAD_MB")
    lazy = pytest.importorskip("dask.dataframe").from_pandas(frame, npartitions=3)
    options = {"absorb": "firm", "method": "ols"}
    held = rootn.effect("y", "d", CONTROLS, data=frame, **options)
    for data in (folder, lazy):
        assert rootn.effect("y", "d", CONTROLS, data=data, **options).ci == pytest.approx(held.ci)
        assert rootn.quantile("spend", data=data).ci == rootn.quantile("spend", data=frame).ci


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda data: rootn.effect("y", "d", "x*", data=data, method="dml"), "method='dml'"),
        (lambda data: rootn.effect("y", "d", "x*", data=data, absorb="firm"), "absorb='firm'"),
        (lambda data: rootn.effect("y", "d", "x*", data=data, cluster=["firm", "pair"]), "cluster"),
        (lambda data: rootn.effect("y", "d", "~ x0 * x1", data=data), "formula"),
        (lambda data: rootn.effect("y", "d", ["firm"], data=data), "'firm', a categorical"),
        (lambda data: rootn.effect("y", "grade", "x*", data=data), "more than two levels"),
        (lambda data: rootn.effect("y", "d", ["x0", "arm"], data=data, method="ols"), "same as"),
        (lambda data: rootn.effect("y", "d", ["x0", "arm"], data=data), "same as"),
        (lambda data: rootn.effect("y", "d", "x*", data=data, weights="x0"), "row 0 of .*part-"),
        (lambda data: rootn.average_effect("y", "trio", "x*", data=data), "more than two arms"),
        (lambda data: rootn.average_effect("y", "d", "x*", data=data, method="ipw"), "'ipw'"),
        (lambda data: rootn.average_effect("y", "d", [], data=data).balance, "balance"),
        (lambda data: rootn.mean("y", data=data, by="region"), "by='region'"),
        (lambda data: rootn.mean("listed", data=data, weights=20), "weights as anything but"),
        (lambda data: rootn.mean("pair", data=data, strata="pair"), "no sampling error"),
        (lambda data: rootn.mean("region", data=data), "words"),
        (lambda data: rootn.quantile("y", data=data), "Only effect, average_effect, mean and"),
        (lambda data: rootn.audit(rootn.mean("y", data=data)), "audit"),
        (lambda data: rootn.compare(rootn.mean("y", data=data)), "compare"),
    ],
)
def test_what_cannot_be_done_is_refused_by_name(folder, call, words):
    with pytest.raises(InputError, match=words):
        call(folder)


def test_a_damaged_or_unlike_file_is_named(frame, tmp_path):
    saved(frame[["y", "w"]], tmp_path, 2)
    frame[["y"]].to_parquet(tmp_path / "short.parquet")
    with pytest.raises(InputError, match=r"short\.parquet has w"):
        rootn.mean("y", data=tmp_path)
    (tmp_path / "short.parquet").write_bytes(b"PAR1 cut off")
    with pytest.raises(InputError, match=r"short\.parquet"):
        rootn.mean("y", data=tmp_path)


def test_the_command_line_refuses_an_audit_before_reading(folder, capsys, monkeypatch):
    monkeypatch.delattr("rootn.data.tables.blocks.BlockTable.sum")
    with pytest.raises(SystemExit, match="2"):
        main(["audit", "mean", str(folder), "--outcome", "y"])
    assert "cannot take audit" in capsys.readouterr().err


def test_the_command_line_refuses_a_plot_of_the_rows_before_reading(folder, capsys, monkeypatch):
    monkeypatch.delattr("rootn.data.tables.blocks.BlockTable.sum")
    roles = ["--outcome", "y", "--treatment", "d", "--controls", "x*"]
    with pytest.raises(SystemExit, match="2"):
        main(["average-effect", str(folder), *roles, "--balance", str(folder / "balance.png")])
    assert "cannot take --balance" in capsys.readouterr().err


def test_families_that_change_nothing_are_spared_the_last_pass(tmp_path, monkeypatch):
    monkeypatch.setattr("rootn.nuisance.tuning.FAMILY_Z", (-99, -99))
    rng = np.random.default_rng(0)
    a, b, c, u, e = rng.standard_normal((5, 60_000))
    frame = pd.DataFrame({"a": a, "b": b, "c": c, "d": a * b + u, "y": 2 * a * b + u + e})
    saved(frame, tmp_path)
    fit = rootn.effect("y", "d", data=tmp_path)
    known = rootn.effect("y", "d", "~ a * b + c", data=frame, method="ols")
    assert fit.diagnostics["terms_added"] == len(fit.diagnostics["terms"])  # a family has one name
    assert fit.ci == pytest.approx(known.ci, abs=0.2 * known.stderr)


def test_the_command_line_reads_a_folder(frame, folder, capsys):
    roles = ["--outcome", "y", "--treatment", "d", "--controls", "x*", "--method", "ols"]
    main(["effect", str(folder), *roles, "--json"])
    held = rootn.effect("y", "d", "x*", data=frame, method="ols")
    assert json.loads(capsys.readouterr().out)["ci"] == pytest.approx(held.ci, 1e-9)
