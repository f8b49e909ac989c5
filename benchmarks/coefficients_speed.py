"""Time `coefficients` beside hidimstat, and at ten times its usual size, on simulated data.

python benchmarks/coefficients_speed.py [peer] [growth]
"""

from functools import partial

from harness import main, row, seconds, side_by_side
from lasso_speed import simulated

import rootn


def peer():
    """Small, since hidimstat cross-validates a lasso for each column."""
    y, _, x = simulated(71, 150)

    def hidimstat():
        from hidimstat import DesparsifiedLasso

        DesparsifiedLasso(n_jobs=2).fit_importance(x, y)

    side_by_side("71 x 150", partial(rootn.coefficients, y, x), {"hidimstat": hidimstat})


def growth():
    for n, p in ((200, 1000), (2000, 1001), (200, 10_000), (20_000, 200), (200_000, 200)):
        y, _, x = simulated(n, p)
        row(f"{n:,} x {p:,}", f"{seconds(partial(rootn.coefficients, y, x), repeats=1):.2g} s")


if __name__ == "__main__":
    main(peer, growth)
