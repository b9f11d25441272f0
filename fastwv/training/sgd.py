"""The driver of every model that is trained by stochastic gradient descent."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastwv import sampling
from fastwv._native.objectives import HierarchicalSoftmax, NegativeSampling, Objective
from fastwv._native.rows import Rows
from fastwv._native.sgd import Worker
from fastwv._native.subword_window import SubwordWindow
from fastwv._native.window import Window
from fastwv.arrays import Counts, Floats
from fastwv.corpus import Piece
from fastwv.parallel import imap_with
from fastwv.training.epoch import DivergenceError, Tally
from fastwv.training.holding import Holding
from fastwv.training.hot_rows import HotRows
from fastwv.training.progress import Report
from fastwv.training.settings import Run, Schedule, SgdSettings
from fastwv.training.workload import RowLists, Workload

# Scored pairs times dimensions: a few tens of milliseconds.
_WORK_PER_TASK = 300_000_000
_LEAST_TASK_TOKENS = 1024
_TASKS_PER_WORKER = 8
# Training has diverged once its loss is this many times that of zero weights. The margin
# lets a confident model meet a few surprising words.
_DIVERGED_LOSS = 5
_DIVERGED_MARGIN = 200


@dataclass(frozen=True)
class Weights:
    """The arrays that an epoch trains in place; None for a part that the model lacks."""

    words: Floats
    word_locks: Floats | None = None
    ngrams: Floats | None = None
    ngram_locks: Floats | None = None
    outputs: Floats | None = None
    nodes: Floats | None = None


class Task(NamedTuple):
    piece: Piece
    start: int
    stop: int
    done: int
    """Tokens of the epoch before this task."""


@dataclass
class _WorkerState:
    worker: Worker
    objectives: list[Objective]
    matrices: list[Window | Rows]


class SgdTrainer:
    """Holds the tables of one run, and trains its epochs."""

    def __init__(
        self,
        settings: SgdSettings,
        run: Run,
        counts: Counts,
        read_epoch: Callable[[], Iterator[Piece]],
        *,
        tree: sampling.Tree | None = None,
        ngrams: RowLists | None = None,
    ) -> None:
        self._settings, self._read_epoch = settings, read_epoch
        self._tree, self._ngrams = tree, ngrams
        self._keep = sampling.keep_thresholds(counts, settings.sample)
        self._workload = Workload(settings, run, counts, tree, ngrams)
        if settings.negative and not settings.full_softmax:
            noise = sampling.noise_probabilities(counts, settings.noise_exponent)
            self._noise = sampling.alias_table(noise)

    def train_epoch(
        self, weights: Weights, run: Run, seeds: np.random.SeedSequence, report: Report
    ) -> Tally:
        """Train the run's next epoch."""
        tally = self._sweep(weights, run, seeds, report, self._keep)
        if not tally.predictions and self._settings.sample:
            # Subsampling can leave nothing of a few short sentences.
            everything = np.full_like(self._keep, sampling.ALWAYS_KEEP)
            tally = self._sweep(weights, run, seeds, lambda words, loss: None, everything)
        return tally

    def sentence_losses(self, weights: Weights) -> Floats:
        """The loss of each sentence, from a pass at a rate of zero."""
        [state] = self._new_workers(weights, self._keep, [np.random.SeedSequence(0)], 0)
        standstill = Schedule(0, 0, 1)
        losses = []
        for piece in self._read_epoch():
            for start, stop in pairwise(piece.offsets.tolist()):
                if start < stop:
                    state.worker.train(piece, start, stop, standstill, 0)
                losses.append(sum(objective.take_losses()[0] for objective in state.objectives))
        return np.array(losses, np.float32)

    def _sweep(
        self,
        weights: Weights,
        run: Run,
        seeds: np.random.SeedSequence,
        report: Report,
        keep: NDArray[np.uint32],
    ) -> Tally:
        schedule = Schedule.for_next_epoch(run)
        each_seeds = seeds.spawn(self._workload.workers)
        states = self._new_workers(weights, keep, each_seeds, schedule.first_rate)

        def train(state: _WorkerState, task: Task) -> Tally:
            piece, start, stop, done = task
            words, predictions = state.worker.train(piece, start, stop, schedule, done)
            losses, chance_losses = zip(*(o.take_losses() for o in state.objectives), strict=True)
            if not sum(losses) <= _DIVERGED_LOSS * sum(chance_losses) + _DIVERGED_MARGIN:
                raise DivergenceError.at_rate(run.first_rate)
            return Tally(sum(losses), predictions, words, stop - start)

        def stop_all() -> None:
            for state in states:
                state.worker.stop()

        total = Tally()
        tasks = self._tasks(run, weights.words.shape[1])
        try:
            with imap_with(states, train, tasks, interrupt=stop_all) as tallies:
                for tally in tallies:
                    total.add(tally)
                    report(tally.raw_words, total.mean_loss)
        finally:
            for state in states:
                for matrix in state.matrices:
                    matrix.flush()
        return total

    def _tasks(self, run: Run, dim: int) -> Iterator[Task]:
        by_time = _WORK_PER_TASK / (self._workload.pairs_per_token * (dim + 32))
        by_share = run.words / (_TASKS_PER_WORKER * self._workload.workers)
        size = max(int(min(by_time, by_share)), _LEAST_TASK_TOKENS)
        done = 0
        for piece in self._read_epoch():
            tokens = len(piece.ids)
            for start in range(0, tokens, size):
                yield Task(piece, start, min(start + size, tokens), done + start)
            done += tokens

    def _new_workers(
        self,
        weights: Weights,
        keep: NDArray[np.uint32],
        seeds: list[np.random.SeedSequence],
        rate: float,
    ) -> list[_WorkerState]:
        holding = None
        if self._ngrams is not None:
            holding = self._workload.holding(rate, weights.word_locks, weights.ngram_locks)
        return [self._new_worker(weights, keep, each, holding) for each in seeds]

    def _new_worker(
        self,
        weights: Weights,
        keep: NDArray[np.uint32],
        seeds: np.random.SeedSequence,
        holding: Holding | None,
    ) -> _WorkerState:
        settings, workload = self._settings, self._workload
        walk_seed, noise_seed, window_seed = seeds.generate_state(3, np.uint64).tolist()
        matrices: list[Rows] = []

        def rows(matrix: Floats, hot: HotRows) -> Rows:
            matrices.append(Rows(matrix, hot))
            return matrices[-1]

        words = Rows(weights.words, workload.hot_words, weights.word_locks)
        if self._ngrams is None or weights.ngrams is None or holding is None:
            window = Window(words)
        else:
            window = SubwordWindow(words, weights.ngrams, *self._ngrams, holding, window_seed)

        objectives: list[Objective] = []
        if self._tree is not None and weights.nodes is not None:
            nodes = rows(weights.nodes, workload.hot_nodes)
            objectives.append(HierarchicalSoftmax(nodes, *self._tree.paths))
        if weights.outputs is not None:
            outputs = rows(weights.outputs, workload.hot_outputs)
            if settings.full_softmax:
                from fastwv._native.softmax import FullSoftmax  # loads SciPy

                objectives.append(FullSoftmax(outputs))
            else:
                objectives.append(
                    NegativeSampling(
                        outputs, self._noise, settings.negative, workload.noise_uses, noise_seed
                    )
                )
        worker = Worker(window, objectives, keep, settings, walk_seed, workload.tile_height)
        return _WorkerState(worker, objectives, [window, *matrices])
