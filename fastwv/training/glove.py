"""The driver that factorises a matrix of co-occurrence counts.

Workers train tiles that share no group of rows or columns, so they never touch the same row, and
every row meets its tiles in an order that the seed alone decides.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial, reduce
from operator import add
from typing import NamedTuple, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from fastwv import parallel
from fastwv._native.glove import TileWorker, row_stride
from fastwv.arrays import Floats, aligned_zeros
from fastwv.training.epoch import DivergenceError, Tally
from fastwv.training.progress import Report
from fastwv.training.settings import Run, Schedule
from fastwv.training.tiles import Tiles

Totals: TypeAlias = tuple[int, float, float, float]
"""Of some tiles: the cells, the loss, the loss of zero weights, and the cells' total weight."""
Tell: TypeAlias = Callable[[Totals], None]
"""Told an epoch's totals so far."""

# Cells times dimensions below which another thread costs more than it saves.
_LEAST_WORK_PER_WORKER = 5_000_000
# Training has diverged once its loss is this many times the worst that it could have begun with.
_DIVERGED_LOSS = 5
# The columns of a row's state: fwv_row_state.
_BIAS, _SQUARES, _LOCK = 0, slice(1, 3), 3


class Side(NamedTuple):
    """The weights of the words, or of the contexts."""

    vectors: Floats
    biases: Floats
    squares: Floats
    """AdaGrad's sums for each row: of its bias, and of its vector."""
    locks: Floats


@dataclass(frozen=True)
class Factors:
    """The arrays that an epoch updates. If `summed`, the words' vectors include the contexts'."""

    words: Side
    contexts: Side
    summed: bool


class Step(NamedTuple):
    """One tile's turn."""

    row_group: int
    column_group: int
    rate: float
    seed: int


class Group(NamedTuple):
    """The padded vectors of a group of words or contexts, and their states; or of several."""

    rows: Floats
    states: Floats


def epoch_steps(groups: int, run: Run, seeds: np.random.SeedSequence) -> list[Step]:
    """Every tile once, diagonal by diagonal, each with a seed for the order of its cells.

    The groups keep their order, so that machines can each keep a range of them.
    """
    diagonal, row_group = np.divmod(np.arange(groups**2), groups)
    schedule = Schedule.for_next_epoch(run)
    columns = (
        row_group,
        (row_group + diagonal) % groups,
        np.linspace(schedule.first_rate, schedule.last_rate, groups**2, endpoint=False),
        np.random.default_rng(seeds).integers(2**63, size=groups**2),
    )
    return list(map(Step, *(column.tolist() for column in columns)))


def train_tile(
    worker: TileWorker, tiles: Tiles, step: Step, words: Group, contexts: Group
) -> Totals:
    """Take a step, given the weights of its two groups."""
    tile = step.row_group, step.column_group
    if tiles.symmetric and step.row_group > step.column_group:
        # The step treats both sides alike, so they can swap to suit the mirrored tile.
        tile, words, contexts = (step.column_group, step.row_group), contexts, words
    if tile not in tiles.tickets:
        return 0, 0, 0, 0
    cells = tiles.shelf.get(tiles.tickets[tile])
    return len(cells), *worker.train(cells, words, contexts, step.rate, step.seed)


def total_of(totals: Iterable[Totals]) -> Totals:
    """Their sum, taken in order."""
    return cast(Totals, tuple(reduce(add, each) for each in zip(*totals, strict=True)))


class GroupedTrainer(ABC):
    """Trains the epochs of one run, on a copy of the weights that is laid out group by group.

    Word i of the counts is row ``rows[i]`` of the weights.
    """

    def __init__(
        self, cells: int, groups: int, rows: NDArray[np.intp], dim: int, workers: int
    ) -> None:
        self._cells, self._groups, self._dim = cells, groups, dim
        self._members = [rows[group::groups] for group in range(groups)]
        worthwhile = cells * dim // _LEAST_WORK_PER_WORKER
        self._workers = max(min(workers, groups - 1, worthwhile), 1)
        # Each group's rows lie together while they train, which spares the cache and the TLB.
        size = len(self._members[0])
        self._rows = aligned_zeros(2, groups, size, row_stride(dim))
        self._states = aligned_zeros(2, groups, size, 4)
        self._first_reach: float | None = None

    @abstractmethod
    def train_epoch(
        self, factors: Factors, run: Run, seeds: np.random.SeedSequence, report: Report
    ) -> Tally:
        """Train the run's next epoch. One that fails or is cut short changes no weight."""

    def _load(self, factors: Factors) -> None:
        parallel.run(partial(self._pack, factors), range(self._groups), self._workers)
        if self._first_reach is None:
            self._first_reach = self._reach()

    def _store(self, factors: Factors, run: Run) -> None:
        # A row that the last steps ruined shows in no loss, but in its sums of squares.
        if not np.isfinite(self._states).all():
            raise DivergenceError.at_rate(run.first_rate)
        parallel.run(partial(self._unpack, factors), range(self._groups), self._workers)

    def _teller(self, run: Run, report: Report) -> Tell:
        told = 0

        def tell(totals: Totals) -> None:
            nonlocal told
            cells, loss, *_ = totals
            if not math.isfinite(loss):
                raise DivergenceError.at_rate(run.first_rate)
            words = max(run.words * cells // self._cells - told, 0)
            report(words, loss / max(cells, 1))
            told += words

        return tell

    def _tally(self, totals: Totals, run: Run) -> Tally:
        """Of a whole epoch, unless that diverged."""
        assert self._first_reach is not None
        cells, loss, loss_at_zero, weight = totals
        worst_start = loss_at_zero + weight * (1 + self._first_reach**2) / 2
        if not loss <= _DIVERGED_LOSS * worst_start:
            raise DivergenceError.at_rate(run.first_rate)
        return Tally(loss, cells, run.words, run.words)

    def _group(self, side: int, which: int | slice) -> Group:
        return Group(self._rows[side, which], self._states[side, which])

    def _pack(self, factors: Factors, group: int) -> None:
        members = self._members[group]
        words, contexts = self._rows[:, group, : len(members), : self._dim]
        contexts[...] = context_vectors = factors.contexts.vectors.take(members, axis=0)
        word_vectors = factors.words.vectors.take(members, axis=0)
        if factors.summed:
            word_vectors -= context_vectors
        words[...] = word_vectors
        self._states[:, group, len(members) :, _SQUARES] = 1
        sides = factors.words, factors.contexts
        for side, states in zip(sides, self._states[:, group, : len(members)], strict=True):
            states[:, _BIAS] = side.biases[members]
            states[:, _SQUARES] = side.squares.take(members, axis=0)
            states[:, _LOCK] = side.locks[members % len(side.locks)]

    def _unpack(self, factors: Factors, group: int) -> None:
        members = self._members[group]
        words, contexts = self._rows[:, group, : len(members), : self._dim]
        factors.words.vectors[members] = words + contexts if factors.summed else words
        factors.contexts.vectors[members] = contexts
        sides = factors.words, factors.contexts
        for side, states in zip(sides, self._states[:, group, : len(members)], strict=True):
            side.biases[members] = states[:, _BIAS]
            side.squares[members] = states[:, _SQUARES]

    def _reach(self) -> float:
        """A bound on the size of any prediction."""
        squared_norms = np.einsum("sgrk,sgrk->sgr", self._rows, self._rows).max(axis=(1, 2))
        biases = np.abs(self._states[..., _BIAS]).max(axis=(1, 2))
        reach = math.sqrt(math.prod(squared_norms.tolist())) + float(biases.sum())
        if not (math.isfinite(reach) and self._states[..., _SQUARES].min() > 0):
            raise ValueError("the model's weights hold values that are not finite")
        return reach


class GloveTrainer(GroupedTrainer):
    """Trains on this machine's threads."""

    def __init__(
        self,
        tiles: Tiles,
        rows: NDArray[np.intp],
        dim: int,
        x_max: float,
        power: float,
        workers: int,
    ) -> None:
        super().__init__(len(tiles), tiles.groups, rows, dim, workers)
        self._tiles, self._x_max, self._power = tiles, x_max, power

    def train_epoch(
        self, factors: Factors, run: Run, seeds: np.random.SeedSequence, report: Report
    ) -> Tally:
        self._load(factors)
        totals = self._sweep(epoch_steps(self._groups, run, seeds), self._teller(run, report))
        tally = self._tally(totals, run)
        self._store(factors, run)
        return tally

    def _sweep(self, steps: list[Step], tell: Tell) -> Totals:
        workers = [TileWorker(self._dim, self._x_max, self._power) for _ in range(self._workers)]

        def stop_all() -> None:
            for worker in workers:
                worker.stop()

        # Any groups - 1 steps in a row are independent, and no more are ever under way.
        independent = max(self._groups - 1, 1)
        ahead = 1 if self._workers == 1 else min(2 * self._workers, independent)
        size = independent // ahead
        tasks = (steps[first : first + size] for first in range(0, len(steps), size))
        total: Totals = 0, 0, 0, 0
        with parallel.imap_with(
            workers, self._train_tiles, tasks, interrupt=stop_all, ahead=ahead
        ) as results:
            for totals in results:
                total = total_of([total, *totals])
                tell(total)
        return total

    def _train_tiles(self, worker: TileWorker, steps: list[Step]) -> list[Totals]:
        group = self._group
        return [
            train_tile(worker, self._tiles, s, group(0, s.row_group), group(1, s.column_group))
            for s in steps
        ]
