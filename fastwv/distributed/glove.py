"""GloVe on several machines, with the very result of one.

Each actor keeps a range of the groups of words, and their tiles. The groups of contexts go round
the ring of actors in blocks, so that every group meets its tiles in the order of `epoch_steps`.
After an epoch each block is home again, beside the words of the same groups.
"""

import time
from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from fastwv.arrays import Key
from fastwv.distributed.keeper import Block, Job, Keeper
from fastwv.distributed.team import Pending, Team
from fastwv.machine import usable_cores
from fastwv.training.cooccurrence import CountSettings
from fastwv.training.epoch import Tally
from fastwv.training.glove import (
    Factors,
    GroupedTrainer,
    Step,
    Tell,
    Totals,
    epoch_steps,
    total_of,
)
from fastwv.training.progress import Report
from fastwv.training.settings import Run
from fastwv.training.tiles import group_count

_WAVES_AHEAD = 1
# An epoch can take less time than moving the weights, so they stay for this many times as long.
_STAY_PER_TRANSFER = 50


def count(team: Team, job: Job) -> int:
    """Leave each actor with its tiles, and return the number of cells."""
    actors, owners = range(team.size), range(job.owners[-1] + 1)
    stored = team.put(job)
    team.get([team.call(actor, "take_role", Keeper, stored) for actor in actors])
    # In waves of one group for each actor, and only so many at once, which bounds the memory.
    waves: deque[list[Pending]] = deque()
    for first in range(0, len(job.owners), team.size):
        groups = range(first, min(first + team.size, len(job.owners)))
        counted = [[team.call(a, "act", Keeper.hand_over, g) for a in actors] for g in groups]
        made = [
            team.call(a, "act", Keeper.add_up, first + a, a, *each, returns=1 + len(owners))
            for a, each in enumerate(counted)
        ]
        sizes, *needed = zip(*made, strict=True)
        waves.append([*sizes, *(team.call(a, "act", Keeper.keep, *needed[a]) for a in owners)])
        while len(waves) > (_WAVES_AHEAD if groups.stop < len(job.owners) else 0):
            team.exchanged_bytes += sum(filter(None, team.get(waves.popleft())))
    return sum(team.get([team.call(owner, "act", Keeper.cells, owner) for owner in owners]))


class RingTrainer(GroupedTrainer):
    """Stands in for `GloveTrainer`. Unless `watched`, the actors keep the weights for a while."""

    def __init__(self, team: Team, watched: bool, job: Job, cells: int) -> None:
        rows = np.arange(len(job.key_to_index))
        super().__init__(cells, len(job.owners), rows, job.dim, usable_cores())
        self._team, self._watched, self._job = team, watched, job
        bounds = (bisect_left(job.owners, actor) for actor in range(job.owners[-1] + 2))
        self._ranges = [slice(*pair) for pair in pairwise(bounds)]
        self._side_bytes = (self._rows.nbytes + self._states.nbytes) // 2
        self._counted = True
        self._trained = False
        """Whether the actors have trained since the weights were sent."""
        self._stay = self._fetch_at = 0.0
        self._unfetched: dict[int, tuple[list[Step], Tally]] = {}

    @classmethod
    def counting(
        cls,
        team: Team,
        watched: bool,
        settings: CountSettings,
        own_budget: bool,
        key_to_index: Mapping[Key, int],
        dim: int,
        x_max: float,
        power: float,
    ) -> "RingTrainer | None":
        """Count the team's corpus; None if nothing co-occurs."""
        groups = group_count(len(key_to_index))
        # The first groups hold the most cells, so any shorter ranges come first.
        owners = [((group + 1) * min(team.size, groups) - 1) // groups for group in range(groups)]
        settings = replace(settings, workers=team.threads)
        job = Job(settings, own_budget, dict(key_to_index), owners, dim, x_max, power)
        cells = team.persevere(partial(count, team, job))
        return cls(team, watched, job, cells) if cells else None

    def train_epoch(
        self, factors: Factors, run: Run, seeds: np.random.SeedSequence, report: Report
    ) -> Tally:
        """Train the run's next epoch, which may remain `unfetched`."""
        steps, tell = epoch_steps(self._groups, run, seeds), self._teller(run, report)

        def attempt() -> Tally:
            intact, self._counted = self._counted, False
            if not intact:
                count(self._team, self._job)
            if self._watched or not (intact and self._trained):
                self._send(factors)
                for earlier, _ in self._unfetched.values():
                    self._go_round(earlier, factors.summed, lambda totals: None)
            tally = self._tally(self._go_round(steps, factors.summed, tell), run)
            is_last = run.epochs_done + 1 == run.epochs
            if self._watched or is_last or time.monotonic() >= self._fetch_at:
                self._fetch(factors, run)
            else:
                self._unfetched[run.epochs_done] = steps, tally
            self._counted = True
            return tally

        return self._team.persevere(attempt)

    def unfetched(self, run: Run) -> list[Tally]:
        """The last of the run's finished epochs, which only the actors' weights have had."""
        return [tally for epoch, (_, tally) in self._unfetched.items() if epoch < run.epochs_done]

    def _send(self, factors: Factors) -> None:
        team, began = self._team, time.monotonic()
        self._load(factors)
        blocks = (
            [Block(own.start, self._group(side, own)) for side in range(2)] for own in self._ranges
        )
        team.get([team.call(a, "act", Keeper.begin, *sides) for a, sides in enumerate(blocks)])
        team.exchanged_bytes += 2 * self._side_bytes
        self._trained, self._stay = False, (time.monotonic() - began) * _STAY_PER_TRANSFER
        self._fetch_at = began + self._stay

    def _fetch(self, factors: Factors, run: Run) -> None:
        team = self._team
        held = team.get([team.call(a, "act", Keeper.weights) for a in range(len(self._ranges))])
        for own, sides in zip(self._ranges, held, strict=True):
            for side, block in enumerate(sides):
                self._rows[side, own], self._states[side, own] = block.groups
        team.exchanged_bytes += 2 * self._side_bytes
        self._store(factors, run)
        self._unfetched, self._fetch_at = {}, time.monotonic() + self._stay

    def _go_round(self, steps: list[Step], summed: bool, tell: Tell) -> Totals:
        team, ring = self._team, range(len(self._ranges))
        rounding = ring if summed and self._trained else ()
        rounded = [team.call(actor, "act", Keeper.round_off) for actor in rounding]
        self._trained = True
        blocks: list[Pending] = [None for _ in ring]
        tallied = []
        for hop, diagonals in enumerate(_phases(steps, self._job.owners)):
            phase = []
            for actor in ring:
                block, leaves = (actor + hop) % len(ring), hop < len(ring) > 1
                arguments = Keeper.train, diagonals[actor], blocks[block], leaves
                totals, blocks[block] = team.call(actor, "act", *arguments, returns=2)
                phase.append(totals)
            tallied.append(phase)

        team.get(rounded)
        done: dict[Step, Totals] = {}
        for phase in tallied:
            for each in team.get(phase):
                done.update(each)
            tell(total_of(done.values()))
        team.exchanged_bytes += self._side_bytes * len(ring) * (len(ring) > 1)
        return total_of(done[step] for step in steps)


def _phases(steps: list[Step], owners: list[int]) -> list[list[list[list[Step]]]]:
    """For each hop of the blocks and each actor, its steps by diagonal.

    A block begins with half the tiles of its own actor, visits all others, and ends with the rest.
    """
    groups, ring = len(owners), owners[-1] + 1
    phases: list[list[dict[int, list[Step]]]] = [
        [defaultdict(list) for _ in range(ring)] for _ in range(ring + 1)
    ]
    for index, step in enumerate(steps):
        diagonal, row = divmod(index, groups)
        lap, start = divmod(row + diagonal, groups)
        phases[lap * ring + owners[start] - owners[row]][owners[row]][diagonal].append(step)
    return [[list(each.values()) for each in phase] for phase in phases]
