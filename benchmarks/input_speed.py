"""Time rootn's input layer: start-up, checks, file reading, and memory on a large Parquet file.

All data are simulated, except the growth file.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from harness import SHARED_DATA, main, seconds, side_by_side

from rootn.data.roles import gather


def _frame(rows, columns):
    values = np.random.default_rng(0).normal(size=(rows, columns)).round(6)
    return pd.DataFrame(values, columns=[f"x{j}" for j in range(columns)])


def _checked(data, controls=None):
    numbers, matrices = {"y": "x0", "d": "x5"}, {"controls": controls}
    return gather(data, numbers=numbers, matrices=matrices, rest="controls")


def _command(*arguments):
    return lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True)


def startup():
    growth = [SHARED_DATA / "growth.csv", "--outcome", "Outcome", "--treatment", "gdpsh465"]
    for work, call in {
        "import rootn": _command("-c", "import rootn"),
        "rootn --help": _command("-m", "rootn", "--help"),
        "rootn effect --help": _command("-m", "rootn", "effect", "--help"),
        "rootn effect growth.csv": _command("-m", "rootn", "effect", *growth),
    }.items():
        call()
        print(f"| `{work}` | {seconds(call, 3):.2f} s |", flush=True)


def checks():
    values = np.random.default_rng(0).normal(size=(200, 1002))
    y, d, controls = values[:, 0].copy(), values[:, 1].copy(), values[:, 2:].copy()
    wide, tall = _frame(100, 100_000), _frame(1_000_000, 20)
    for work, call in {
        "arrays, 200 x 1,000": lambda: gather(
            None, numbers={"y": y, "d": d}, matrices={"controls": controls}, rest="controls"
        ),
        "pandas, 100 x 100,000": lambda: _checked(wide),
        "pandas, 1,000,000 x 20": lambda: _checked(tall),
    }.items():
        print(f"| {work} | {1000 * seconds(call):.3g} ms |", flush=True)


def formula():
    import formulaic

    frame = _frame(1000, 62)
    text = f"({' + '.join(frame.columns.drop(['x0', 'x5']))}) ** 2"
    peers = {"formulaic": lambda: formulaic.model_matrix(text, frame)}
    side_by_side("formula of 1,830 terms, 1,000 rows", lambda: _checked(frame, text), peers)


def files():
    with tempfile.TemporaryDirectory() as folder:
        for name, rows, columns, write, read in [
            ("tall.csv", 500_000, 20, _write_csv, pd.read_csv),
            ("wide.csv", 300, 20_000, _write_csv, pd.read_csv),
            ("tall.parquet", 500_000, 20, pd.DataFrame.to_parquet, pd.read_parquet),
            ("tall.dta", 500_000, 20, _write_stata, pd.read_stata),
        ]:
            path = Path(folder, name)
            write(_frame(rows, columns), path)
            side_by_side(
                f"{path.suffix[1:]}, {rows:,} x {columns:,}",
                lambda path=path: _checked(path),
                {"pandas": lambda path=path, read=read: read(path).to_numpy()},
            )


def _write_csv(frame, path):
    pa.csv.write_csv(pa.Table.from_pandas(frame, preserve_index=False), path)


def _write_stata(frame, path):
    frame.to_stata(path, write_index=False)


def memory():
    """Peak memory of `rootn effect` on ROWS (default 5 million) rows by 100 columns, with gaps."""
    rows, batch = int(os.environ.get("ROWS", 5_000_000)), 250_000
    rng = np.random.default_rng(0)
    names = ["y", "d", *(f"x{j}" for j in range(98))]
    schema = pa.schema([(name, pa.float64()) for name in names])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "large.parquet")
        with pa.parquet.ParquetWriter(path, schema, use_dictionary=False) as writer:
            for _ in range(rows // batch):
                values = rng.normal(size=(100, batch))
                values[1] += values[2]
                values[0] += 0.5 * values[1] + values[2]
                values[50, ::100] = np.nan
                writer.write_table(pa.table(list(values), names))
        start = time.perf_counter()
        command = ["-m", "rootn", "effect", path, "--outcome", "y", "--treatment", "d"]
        usage = os.wait4(subprocess.Popen([sys.executable, *command]).pid, 0)[2]
    size, peak = 800 * rows / 1e9, usage.ru_maxrss * 1024 / 1e9
    print(
        f"| {rows:,} x 100 | data {size:.2f} GB | peak {peak:.2f} GB ({peak / size:.2f}x) "
        f"| {time.perf_counter() - start:.1f} s, {usage.ru_utime + usage.ru_stime:.1f} s of CPU |"
    )


if __name__ == "__main__":
    main(startup, checks, formula, files, memory)
