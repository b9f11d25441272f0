"""GloVe on several machines, with the very result of one.

Each actor keeps a range of the groups of words, and their tiles. The groups of contexts go round
the ring of actors in blocks, so that every group meets its tiles in the order of `epoch_steps`.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from fastwv import parallel
from fastwv._native.cooccurrence import make_tile
from fastwv._native.glove import TileWorker
from fastwv.arrays import Key, aligned_copy
from fastwv.corpus import EncodedCorpus
from fastwv.distributed.team import Pending, Team
from fastwv.machine import usable_cores
from fastwv.training.cooccurrence import CountSettings, count_into, memory_budget
from fastwv.training.glove import Group, GroupedTrainer, Step, Totals, total_of, train_tile
from fastwv.training.shelf import Shelf
from fastwv.training.tiles import (
    Cells,
    Entries,
    TileBuilder,
    Tiles,
    group_count,
    joined_entries,
)

Finished: TypeAlias = dict[tuple[int, int], Cells]

_WAVES_AHEAD = 1


class Job(NamedTuple):
    """What every actor needs for a run."""

    settings: CountSettings
    own_budget: bool
    """Whether the budget is left to each actor's machine."""
    key_to_index: dict[Key, int]
    owners: list[int]
    """The actor that keeps each group of words."""
    dim: int
    x_max: float
    power: float


class Keeper:
    """An actor's part: it counts its shards, then keeps and trains the tiles of its groups."""

    def __init__(self, corpus: EncodedCorpus, job: Job) -> None:
        settings, words = job.settings, len(job.key_to_index)
        if job.own_budget:  # Other actors may share the machine.
            budget = memory_budget(None) * min(settings.workers / usable_cores(), 1)
            settings = replace(settings, budget=int(budget))
        self._job, self._threads = job, settings.workers
        self._counted = TileBuilder(words, settings.symmetric, settings.budget)
        count_into(self._counted, corpus.reader(job.key_to_index)(), words, settings, finish=False)
        shelf = Shelf(settings.budget * 3 // 4)
        self.tiles = Tiles(words, len(job.owners), settings.symmetric, {}, shelf)
        self._words: dict[int, Group] = {}

    def hand_over(self, group: int) -> dict[int, Entries]:
        """What this actor's shards add to a group of rows, for each group of columns."""
        return dict(self._counted.take(group))

    def add_up(
        self, group: int, actor: int, *counted: dict[int, Entries]
    ) -> tuple[int | Finished, ...]:
        """Make a group's tiles from every actor's entries; this actor has that number.

        Returns the bytes that travel for it; then for each owner, the tiles that it needs.
        """

        def add_up(column_group: int) -> Cells:
            parts = [each[column_group] for each in counted if column_group in each]
            return make_tile(joined_entries(parts, sum(map(len, parts))), self.tiles.group_size)

        owners, columns = self._job.owners, sorted(set().union(*counted))
        needed: list[Finished] = [{} for _ in range(owners[-1] + 1)]
        made = parallel.run(add_up, columns, self._threads)
        for column, cells in zip(columns, made, strict=True):
            needed[owners[group]][group, column] = cells
            if self.tiles.symmetric:
                needed[owners[column]][group, column] = cells
        return _foreign_bytes(counted, actor) + _foreign_bytes(needed, actor), *needed

    def keep(self, *finished: Finished) -> None:
        """Store tiles."""
        for each in finished:
            for tile, cells in each.items():
                self.tiles.tickets[tile] = self.tiles.shelf.put(cells.copy())

    def cells(self, actor: int) -> int:
        """The matrix's cells in the rows of this actor, which has that number."""
        owners, mirrored = self._job.owners, self.tiles.symmetric
        return sum(
            ticket.size * sum(owners[group] == actor for group in set(tile[: 1 + mirrored]))
            for tile, ticket in self.tiles.tickets.items()
        )

    def begin(self, words: dict[int, Group]) -> None:
        """Take the weights of this actor's groups."""
        self._words = _writable(words)

    def train(
        self, diagonals: list[list[Step]], block: dict[int, Group]
    ) -> tuple[dict[Step, Totals], dict[int, Group]]:
        """Train a block of contexts against the words. The steps of a diagonal share no group."""
        job, contexts = self._job, _writable(block)
        totals: dict[Step, Totals] = {}
        workers = [TileWorker(job.dim, job.x_max, job.power) for _ in range(self._threads)]

        def train(worker: TileWorker, step: Step) -> Totals:
            sides = self._words[step.row_group], contexts[step.column_group]
            return train_tile(worker, self.tiles, step, *sides)

        for steps in diagonals:
            with parallel.imap_with(workers, train, steps, ahead=len(steps)) as results:
                totals.update(zip(steps, results, strict=True))
        return totals, contexts

    def end(self) -> dict[int, Group]:
        """Give the weights back."""
        return self._words


def _foreign_bytes(parcels: Sequence[Mapping[Any, Cells | Entries]], actor: int) -> int:
    foreign = (parcel for other, parcel in enumerate(parcels) if other != actor)
    return sum(array.nbytes for parcel in foreign for array in parcel.values())


def _writable(groups: dict[int, Group]) -> dict[int, Group]:
    return {number: Group(*map(aligned_copy, group)) for number, group in groups.items()}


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
    """Stands in for `GloveTrainer`."""

    def __init__(self, team: Team, job: Job, cells: int) -> None:
        rows = np.arange(len(job.key_to_index))
        super().__init__(cells, len(job.owners), rows, job.dim, usable_cores())
        self._team, self._job, self._counted = team, job, True

    @classmethod
    def counting(
        cls,
        team: Team,
        settings: CountSettings,
        own_budget: bool,
        key_to_index: Mapping[Key, int],
        dim: int,
        x_max: float,
        power: float,
    ) -> "RingTrainer | None":
        """Count the team's corpus; None if nothing co-occurs."""
        groups = group_count(len(key_to_index))
        owners = [group * min(team.size, groups) // groups for group in range(groups)]
        settings = replace(settings, workers=team.threads)
        job = Job(settings, own_budget, dict(key_to_index), owners, dim, x_max, power)
        cells = team.persevere(partial(count, team, job))
        return cls(team, job, cells) if cells else None

    def _sweep(self, steps: list[Step], tell: Callable[[Totals], None]) -> Totals:
        def attempt() -> Totals:
            counted, self._counted = self._counted, False
            if not counted:
                count(self._team, self._job)
            totals = self._go_round(steps, tell)
            self._counted = True
            return totals

        return self._team.persevere(attempt)

    def _go_round(self, steps: list[Step], tell: Callable[[Totals], None]) -> Totals:
        team, owners = self._team, self._job.owners
        ring = range(owners[-1] + 1)
        begun, blocks = [], []
        for actor in ring:
            # The first diagonal pairs each group of words with the contexts that start beside it.
            own = [step for step in steps[: self._groups] if owners[step.row_group] == actor]
            words = {step.row_group: self._group(0, step.row_group) for step in own}
            begun.append(team.call(actor, "act", Keeper.begin, words))
            blocks.append({step.column_group: self._group(1, step.column_group) for step in own})

        tallied = []
        for hop, diagonals in enumerate(_phases(steps, owners)):
            phase = []
            for actor in ring:
                block = (actor + hop) % len(ring)
                arguments = Keeper.train, diagonals[actor], blocks[block]
                totals, blocks[block] = team.call(actor, "act", *arguments, returns=2)
                phase.append(totals)
            tallied.append(phase)
        ends = [team.call(actor, "act", Keeper.end) for actor in ring]

        team.get(begun)
        done: dict[Step, Totals] = {}
        for phase in tallied:
            for each in team.get(phase):
                done.update(each)
            tell(total_of(done.values()))
        for place, groups in enumerate(team.get([*ends, *blocks])):
            for number, group in groups.items():
                side = place // len(ring)
                self._rows[side, number], self._states[side, number] = group
        one_side = (self._rows.nbytes + self._states.nbytes) // 2
        team.exchanged_bytes += one_side * (4 + len(ring) * (len(ring) > 1))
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
