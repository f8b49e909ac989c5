"""Time rootn beside its peers, in one run and on equal threads."""

import argparse
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"
SLOW_SECONDS = 3.0


class Measured(float):
    """Seconds that a call measured for itself, as an R script does to leave out its start-up."""


def seconds(call: Callable[[], object], repeats: int = 5) -> float:
    """The median warm time. A slow call runs once, since warming up is lost in it."""

    def once() -> float:
        start = time.perf_counter()
        result = call()
        return result if isinstance(result, Measured) else time.perf_counter() - start

    first = once()
    if first > SLOW_SECONDS:
        return first
    return float(np.median([once() for _ in range(repeats if first < 0.5 else 1)]))


def side_by_side(
    work: str, ours: Callable[[], object], peers: Mapping[str, Callable[[], object]]
) -> None:
    """Print one Markdown row: the work, our time, and each peer's time and ratio."""
    ours()  # compile
    own = seconds(ours)
    cells = []
    for name, peer in peers.items():
        try:
            theirs = seconds(peer)
            cells.append(f"{name} {theirs:.3g} s ({theirs / own:.1f}x)")
        except ImportError:
            cells.append(f"{name} not installed")
    row(work, f"{own:.3g} s", "; ".join(cells))


def in_r(setup: str, call: str, **arrays: np.ndarray) -> Callable[[], Measured]:
    """A peer in R: `arrays` become variables, `setup` runs, and `call` alone is timed."""

    def run() -> Measured:
        if shutil.which("Rscript") is None:
            raise ImportError("Rscript")
        with tempfile.TemporaryDirectory() as folder:
            lines = []
            for name, array in arrays.items():
                path = Path(folder, name)
                np.asarray(array, float).T.tofile(path)
                lines.append(f"{name} <- readBin('{path.as_posix()}', 'double', {array.size})")
                if array.ndim == 2:
                    lines.append(f"dim({name}) <- c{array.shape}")
            script = Path(folder, "peer.R")
            timed = f"cat('\\n', system.time({{{call}}})[['elapsed']])"
            script.write_text("\n".join([*lines, setup, timed]))
            done = subprocess.run(["Rscript", script], capture_output=True, text=True)
        if "there is no package" in done.stderr:
            raise ImportError(done.stderr)
        if done.returncode:
            raise RuntimeError(done.stderr)
        return Measured(done.stdout.split()[-1])

    return run


def row(*cells: object) -> None:
    """Print one row of a Markdown table, with floats to three decimals."""
    texts = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)


def main(*parts: Callable[..., None], reps: int | None = None) -> None:
    """Run the parts named on the command line, or all; with `reps`, each is given `--reps`."""
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(by_name))
    if reps:
        parser.add_argument("--reps", type=int, default=reps)
    args = parser.parse_args()
    for name in args.parts or by_name:
        by_name[name](*([args.reps] if reps else []))
