"""The driver that factorises a matrix of co-occurrence counts.

Workers train tiles that share no group of rows or columns, so they never touch the same row, and
every row meets its tiles in an order that the seed alone decides.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastwv import parallel
from fastwv._native.glove import TileWorker, row_stride
from fastwv.arrays import Floats, aligned_zeros
from fastwv.training.epoch import DivergenceError, Tally
from fastwv.training.progress import Report
from fastwv.training.settings import Run, Schedule
from fastwv.training.tiles import Tiles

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


class _Step(NamedTuple):
    row_group: int
    column_group: int
    rate: float
    seed: int


class GloveTrainer:
    """Trains the epochs of one run. Word i of the `tiles` is row ``rows[i]`` of the weights."""

    def __init__(
        self,
        tiles: Tiles,
        rows: NDArray[np.intp],
        dim: int,
        x_max: float,
        power: float,
        workers: int,
    ) -> None:
        self._tiles, self._dim, self._x_max, self._power = tiles, dim, x_max, power
        self._cells = len(tiles)
        groups = tiles.groups
        self._members = [rows[group::groups] for group in range(groups)]
        worthwhile = self._cells * dim // _LEAST_WORK_PER_WORKER
        self._workers = max(min(workers, groups - 1, worthwhile), 1)
        # Each group's rows lie together while they train, which spares the cache and the TLB.
        self._rows = aligned_zeros(2, groups, tiles.group_size, row_stride(dim))
        self._states = aligned_zeros(2, groups, tiles.group_size, 4)
        self._first_reach: float | None = None

    def train_epoch(
        self, factors: Factors, run: Run, seeds: np.random.SeedSequence, report: Report
    ) -> Tally:
        """Train the run's next epoch. One that fails or is cut short changes no weight."""
        groups = self._tiles.groups
        parallel.run(lambda group: self._pack(factors, group), range(groups), self._workers)
        if self._first_reach is None:
            self._first_reach = self._reach()
        workers = [TileWorker(self._dim, self._x_max, self._power) for _ in range(self._workers)]

        def stop_all() -> None:
            for worker in workers:
                worker.stop()

        # Any groups - 1 steps in a row are independent, and no more are ever under way.
        independent = max(groups - 1, 1)
        ahead = 1 if self._workers == 1 else min(2 * self._workers, independent)
        tasks = self._tasks(run, seeds, independent // ahead)
        loss = loss_at_zero = weight = 0.0
        cells = 0
        with parallel.imap_with(
            workers, self._train_tiles, tasks, interrupt=stop_all, ahead=ahead
        ) as results:
            for totals in results:
                told = run.words * cells // self._cells
                for tile_cells, tile_loss, tile_loss_at_zero, tile_weight in totals:
                    cells, loss = cells + tile_cells, loss + tile_loss
                    loss_at_zero, weight = loss_at_zero + tile_loss_at_zero, weight + tile_weight
                if not math.isfinite(loss):
                    raise DivergenceError.at_rate(run.first_rate)
                report(run.words * cells // self._cells - told, loss / max(cells, 1))

        worst_start = loss_at_zero + weight * (1 + self._first_reach**2) / 2
        # A row that the last steps ruined shows in no loss, but in its sums of squares.
        if not (loss <= _DIVERGED_LOSS * worst_start and np.isfinite(self._states).all()):
            raise DivergenceError.at_rate(run.first_rate)
        parallel.run(lambda group: self._unpack(factors, group), range(groups), self._workers)
        return Tally(loss, cells, run.words, run.words)

    def _tasks(self, run: Run, seeds: np.random.SeedSequence, size: int) -> Iterator[list[_Step]]:
        """Every tile once, diagonal by diagonal, with the groups in a random order."""
        groups = self._tiles.groups
        random = np.random.default_rng(seeds)
        row_groups, column_groups = random.permutation(groups), random.permutation(groups)
        diagonal, place = np.divmod(np.arange(groups**2), groups)
        schedule = Schedule.for_next_epoch(run)
        columns = (
            row_groups[place],
            column_groups[(place + diagonal) % groups],
            np.linspace(schedule.first_rate, schedule.last_rate, groups**2, endpoint=False),
            random.integers(2**63, size=groups**2),
        )
        for first in range(0, groups**2, size):
            yield list(map(_Step, *(column[first : first + size].tolist() for column in columns)))

    def _train_tiles(
        self, worker: TileWorker, steps: list[_Step]
    ) -> list[tuple[int, float, float, float]]:
        tiles, totals = self._tiles, []
        for row_group, column_group, rate, seed in steps:
            tile = row_group, column_group
            words = self._rows[0, row_group], self._states[0, row_group]
            contexts = self._rows[1, column_group], self._states[1, column_group]
            if tiles.symmetric and row_group > column_group:
                # The step treats both sides alike, so they can swap to suit the mirrored tile.
                tile, words, contexts = (column_group, row_group), contexts, words
            if tile in tiles.tickets:
                cells = tiles.shelf.get(tiles.tickets[tile])
                totals.append((len(cells), *worker.train(cells, words, contexts, rate, seed)))
        return totals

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
