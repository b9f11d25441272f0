"""An actor's part in GloVe: it counts its shards, then keeps and trains the tiles of its groups."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

from fastwv import parallel
from fastwv._native.cooccurrence import make_tile
from fastwv._native.glove import TileWorker
from fastwv.arrays import Key, aligned_zeros
from fastwv.corpus import EncodedCorpus
from fastwv.machine import usable_cores
from fastwv.training.cooccurrence import CountSettings, count_into, memory_budget
from fastwv.training.glove import Group, Step, Totals, train_tile
from fastwv.training.shelf import Shelf
from fastwv.training.tiles import Cells, Entries, TileBuilder, Tiles, joined_entries

Finished: TypeAlias = dict[tuple[int, int], Cells]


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


class Block(NamedTuple):
    """The weights of one actor's range of groups, on one side."""

    first: int
    groups: Group

    def group(self, number: int) -> Group:
        """One of them."""
        return Group(*(array[number - self.first] for array in self.groups))


class Keeper:
    """Holds the words of its groups, and whichever block of contexts is passing through."""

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
        self._workers = [TileWorker(job.dim, job.x_max, job.power) for _ in range(self._threads)]
        self._room: list[Group] = []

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

    def begin(self, words: Block, contexts: Block) -> None:
        """Take the weights of this actor's groups."""
        if not self._room:  # Blocks differ by a group at most. Large arrays get large pages.
            shapes = [(len(array) + 1, *array.shape[1:]) for array in words.groups]
            self._room = [Group(*(aligned_zeros(*shape) for shape in shapes)) for _ in range(2)]
        self._words, self._contexts = map(_copy_into, self._room, (words, contexts))

    def round_off(self) -> None:
        """Round trained words as a model does between epochs, by storing word + context."""
        rows = self._words.groups.rows, self._contexts.groups.rows
        for words, contexts in zip(*rows, strict=True):  # A group at a time, for the cache.
            words += contexts
            words -= contexts

    def train(
        self, diagonals: list[list[Step]], arrived: Block | None, leaves: bool
    ) -> tuple[dict[Step, Totals], Block | None]:
        """Train the contexts against the words. The steps of a diagonal share no group.

        The block is the one that `arrived`, or else the one at hand. It is returned if it `leaves`.
        """
        if arrived is not None:
            self._contexts = _copy_into(self._room[1], arrived)

        def train(worker: TileWorker, step: Step) -> Totals:
            sides = self._words.group(step.row_group), self._contexts.group(step.column_group)
            return train_tile(worker, self.tiles, step, *sides)

        totals: dict[Step, Totals] = {}
        for steps in diagonals:
            totals.update(zip(steps, parallel.run_with(self._workers, train, steps), strict=True))
        return totals, self._contexts if leaves else None

    def weights(self) -> tuple[Block, Block]:
        """The words and the contexts."""
        return self._words, self._contexts


def _foreign_bytes(parcels: Sequence[Mapping[Any, Cells | Entries]], actor: int) -> int:
    foreign = (parcel for other, parcel in enumerate(parcels) if other != actor)
    return sum(array.nbytes for parcel in foreign for array in parcel.values())


def _copy_into(room: Group, block: Block) -> Block:
    copy = Group(*(array[: len(block.groups.rows)] for array in room))
    copy.rows[...], copy.states[...] = block.groups
    return Block(block.first, copy)
