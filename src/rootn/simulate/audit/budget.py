"""What an audit may spend, in fits and in seconds, and the simulations that spend it."""

import math
import time
from collections.abc import Callable, Sequence

import numpy as np

from rootn.data import options
from rootn.errors import InputError
from rootn.problems.world import Shape
from rootn.simulate.audit.search import Point
from rootn.simulate.audit.verdict import convicted, lowest, pass_mark, undecided
from rootn.simulate.runner import Runner
from rootn.simulate.scores import Outcomes, score

USUAL_REPS = 300
CLOSE_CALL_REPS = 1200  # with no budget given, a close call gets up to this many
# Where a fit is costly, a smaller first measurement, which a close call still extends.
BRIEF_REPS, COSTLY_ROWS = 100, 3000
GROWTH = 0.4  # of a close call's replicates, at each look
FEWEST_REPS = 4
MOST_REPS = 10**6

# For each of `reps`: the fitted world, the worst, the other worlds measured, and the search.
FITS_A_REP = 5
SIDE_SHARE = 0.25  # for each other point on the curve, and for the limit
SEARCH_SHARE = 2
FEWEST_FITS = FEWEST_REPS * FITS_A_REP


def planned_reps(reps: int | None, fits: int | None, brief: bool) -> int:
    """The replicates of the final measurement: as asked, or as many as `fits` pays for."""
    if reps is not None:
        reps = options.count("reps", reps, FEWEST_REPS, MOST_REPS)
    if fits is None:
        return reps or (BRIEF_REPS if brief else USUAL_REPS)
    spare = options.count("fits", fits, FEWEST_FITS + 1) - 1  # one goes on the real data
    return min(reps or MOST_REPS, spare // FITS_A_REP)


class Trials:
    """Runs one procedure at points of a direction, and keeps count of the fits and the time."""

    def __init__(
        self, runner: Runner, report: Callable[[float], None], deadline: float, most_fits: float
    ) -> None:
        self.most_fits = most_fits
        self.runner = runner
        self.report = report
        self.deadline = deadline
        self.fits = 0
        self.errors: list[str] = []
        self._seconds = 0.0

    def run(self, jobs: Sequence[tuple[Point, range]], until: float = math.inf) -> list[Outcomes]:
        """Each job's outcomes; those after the time `until` are cut short."""
        start = time.monotonic()
        tables = self.runner.run(jobs, lambda done: self.report(self.fits + done), until)
        self._seconds += time.monotonic() - start
        outcomes = [table[:, 0] for table in tables]
        self.fits += sum(map(len, outcomes))
        self.errors += [error for part in outcomes for error in part["error"] if error]
        return outcomes

    def affordable(self, reps: int, share: float = FITS_A_REP) -> int:
        """As many of `reps`, at `share` fits each, as the time left allows at the pace so far."""
        if self.deadline == math.inf:
            return reps
        left = self.deadline - time.monotonic()
        return max(min(reps, int(left * self.fits / (self._seconds * share))), 0)

    def require_time(self) -> None:
        if self.affordable(FEWEST_REPS) < FEWEST_REPS:
            pace = self._seconds / self.fits
            raise InputError(
                f"A fit takes about {pace:.2g} seconds, and too little time is left for the "
                f"smallest audit, of {FEWEST_FITS} fits. Allow more seconds."
            )

    def measure(self, shares: Sequence[tuple[Point, float]], reps: int) -> list[Outcomes]:
        """Each point's share of `reps`. Against a deadline, all grow together until time is up."""
        parts = []
        cost = sum(share for _, share in shares)
        done, step = 0, max(self._step(reps, cost), FEWEST_REPS)
        while step:
            jobs = [(at, range(int(done * s), int((done + step) * s))) for at, s in shares]
            parts.append(self.run(jobs))
            done += step
            step = self._step(reps - done, cost)
        return [np.concatenate(column) for column in zip(*parts, strict=True)]

    def settle(
        self,
        shape: Shape,
        curve: dict[float, Outcomes],
        level: float,
        close_calls: bool,
        brief: bool,
    ) -> None:
        """Give more replicates to the lowest point, until it has as many as the fitted world had.

        With `close_calls`, it and the fitted world also get more while they are too near the pass
        mark to call; if `brief`, only while they lie above it.
        """
        full = len(curve[0.0])
        while True:
            scores = {at: score(outcomes) for at, outcomes in curve.items()}
            at = lowest(scores)
            more = min(max(scores[at].reps, FEWEST_REPS), full - scores[at].reps)
            sinking = brief and scores[at].coverage < pass_mark(level)
            if more <= 0 and close_calls and not sinking and not convicted(scores.values(), level):
                near = (one for one in (at, 0.0) if undecided(scores[one], level))
                if (
                    at := next((one for one in near if scores[one].reps < CLOSE_CALL_REPS), -1)
                ) >= 0:
                    more = min(int(GROWTH * scores[at].reps), CLOSE_CALL_REPS - scores[at].reps)
            if (more := self.spare(more)) <= 0:
                return
            replicates = range(scores[at].reps, scores[at].reps + more)
            curve[at] = np.concatenate([curve[at], *self.run([(Point(shape, at), replicates)])])

    def spare(self, fits: int) -> int:
        """As many of these further fits as the budget allows."""
        return int(min(self._step(fits, 1), self.most_fits - self.fits))

    def _step(self, reps: int, cost: float) -> int:
        """Half of what time allows, in case the pace drops."""
        return self.affordable(reps, 2 * cost)
