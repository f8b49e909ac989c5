"""The subset sampler: several chains, warmed up together and run until they are precise enough."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from rootn import progress
from rootn.arrays import Ints
from rootn.kernels.chain import Chain, Look, Proposal
from rootn.kernels.subsets import Draws, SubsetWeight
from rootn.kernels.threads import map_threads

CHAINS = 4
LOOKS_PER_ROUND = 2
WARM_UP_RECORDS = 12
WARM_UP_ROUNDS = range(3, 41)
# A chain this many of its own deviations below the best in log weight is stuck.
STUCK = 4.0


class Sampler:
    """Warmed-up chains on one weight. A record is about one offer for each member of a set."""

    def __init__(
        self, weight: SubsetWeight, rng: np.random.Generator, chains: int = CHAINS
    ) -> None:
        self.weight = weight
        seeds = np.random.SeedSequence(rng.integers(2**63)).spawn(chains)
        self.chains = [Chain(weight, np.random.default_rng(seed)) for seed in seeds]
        self.turn = 0
        if weight.most_members:
            # An order set by the data keeps the draws from depending on the order of the columns.
            self.order = np.argsort(weight.cross**2 @ (1 / weight.totals.diagonal()))
            self.looks = [self.chains[0].look(weight)]
            self._warm_up()

    def draw(self, records: int) -> Draws:
        """The next records of every chain."""
        if not self.weight.most_members:
            return self.weight.fit(np.empty((len(self.chains), records, 0), np.int32))
        with progress.task("Sampling sets of controls", records) as report:
            return self._run(records, 0, report)

    def draw_until(
        self, shortfall: Callable[[Draws], float], least: int, most: int, refit: SubsetWeight
    ) -> Draws:
        """Draw until `shortfall`, the factor by which the draws are too few, is at most 1.

        The sets come back with the fits that `refit` gives them.
        """

        def fitted(draws: Draws) -> Draws:
            return draws if refit is self.weight else refit.fit(draws.sets)

        draws = fitted(self.draw(least))
        with progress.task("Sampling sets of controls", 1) as report:
            while (have := draws.sizes.shape[1]) < most and (factor := shortfall(draws)) > 1:
                more = min(int(have * np.clip(1.1 * factor - 1, 0.25, 2)), most - have)
                wanted = min(max(factor * have, have + more), most)
                further = self._run(
                    more, LOOKS_PER_ROUND, lambda done, a=have, b=wanted: report((a + done) / b)
                )
                draws = Draws.join([draws, fitted(further)], axis=1)
        return draws

    def firm_sets(self) -> list[Ints]:
        """Each chain's present set, less the members that come and go."""
        return [chain.firm_members(self.weight) for chain in self.chains]

    def _run(self, records: int, looks: int, report: Callable[[float], None]) -> Draws:
        """Advance every chain, after which `looks` of them, taking turns, look around."""
        weight, chains = self.weight, self.chains
        proposal = Proposal(self.looks, self.order, weight.columns.pairs.columns)
        lookers = [chains[(self.turn + at) % len(chains)] for at in range(looks)]
        self.turn += looks
        parts, done = [], 0
        while done < records:
            size = max(chain.size for chain in chains) + proposal.steps // 4
            batch = min(weight.columns.batch(size, proposal.steps), records - done)
            done += batch

            def advance(
                chain: Chain, batch: int = batch, last: bool = done == records
            ) -> tuple[Draws, Look | None]:
                draws = chain.run(weight, proposal.moves(batch, chain.rng))
                return draws, chain.look(weight) if last and chain in lookers else None

            results = map_threads(advance, chains)
            parts.append(Draws.join([draws for draws, _ in results], axis=0))
            self.looks += [look for _, look in results if look]
            report(done)
        return parts[0] if len(parts) == 1 else Draws.join(parts, axis=1)

    def _warm_up(self) -> None:
        """Run until the weight stops climbing, moving stuck chains to the best one."""
        best = -np.inf
        with progress.task("Searching for controls", WARM_UP_ROUNDS[-1]) as report:
            for rounds in range(1, WARM_UP_ROUNDS.stop):
                draws = self._run(WARM_UP_RECORDS, LOOKS_PER_ROUND, lambda done: None)
                self.looks = self.looks[-LOOKS_PER_ROUND * min(rounds, 3) :]
                late = draws.log_weights[:, WARM_UP_RECORDS // 2 :]
                heights, spread = late.mean(axis=1), 1 + late.std(axis=1).mean()
                top = int(heights.argmax())
                for stuck in np.flatnonzero(heights < heights[top] - STUCK * spread):
                    self.chains[stuck].move_to(draws.members(top, -1))
                if rounds in WARM_UP_ROUNDS and heights[top] < best + spread:
                    break
                best = max(best, heights[top])
                report(rounds)
