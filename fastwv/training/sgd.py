"""The driver of every model that is trained by stochastic gradient descent."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastwv import sampling
from fastwv._native.objectives import HierarchicalSoftmax, NegativeSampling, Objective
from fastwv._native.round_rows import RoundRows
from fastwv._native.rows import HogwildRows, Rows
from fastwv._native.sgd import Worker
from fastwv._native.subword_window import SubwordWindow
from fastwv._native.window import DirectWindow, Window
from fastwv.arrays import Floats
from fastwv.corpus import Piece
from fastwv.training.crew import Member, hogwild, in_rounds
from fastwv.training.epoch import DivergenceError, Tally
from fastwv.training.holding import Holding
from fastwv.training.hot_rows import HotRows
from fastwv.training.progress import Report
from fastwv.training.settings import Run, Schedule, SgdSettings
from fastwv.training.workload import Workload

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
    tags: Floats | None = None
    tag_locks: Floats | None = None


class Task(NamedTuple):
    """The tokens of a piece that a worker trains in one call."""

    piece: Piece
    start: int
    stop: int
    done: int
    """Tokens of the epoch before this task."""


class SgdTrainer:
    """Holds the tables of one run, and trains its epochs."""

    def __init__(
        self, settings: SgdSettings, workload: Workload, read_epoch: Callable[[], Iterator[Piece]]
    ) -> None:
        self._settings, self._workload, self._read_epoch = settings, workload, read_epoch

    def train_epoch(
        self, weights: Weights, run: Run, seeds: np.random.SeedSequence, report: Report
    ) -> Tally:
        """Train the run's next epoch."""
        keep = self._workload.keep
        tally = self._sweep(weights, run, seeds, report, keep)
        if not tally.predictions and self._settings.sample:
            # Subsampling can leave nothing of a few short sentences.
            everything = np.full_like(keep, sampling.ALWAYS_KEEP)
            tally = self._sweep(weights, run, seeds, lambda words, loss: None, everything)
        return tally

    def sentence_losses(self, weights: Weights) -> Floats:
        """The loss of each sentence, from a pass at a rate of zero."""
        seeds, standstill = [np.random.SeedSequence(0)], Schedule(0, 0, 1)
        [member] = self._members(HogwildRows, weights, self._workload.keep, seeds, 0)
        losses = []
        for piece in self._read_epoch():
            for start, stop in pairwise(piece.offsets.tolist()):
                if start < stop:
                    member.worker.train(piece, start, stop, standstill, 0)
                losses.append(member.take_losses()[0])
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

        def train(member: Member[Any], task: Task) -> Tally:
            piece, start, stop, done = task
            words, predictions = member.worker.train(piece, start, stop, schedule, done)
            loss, chance_loss = member.take_losses()
            if not loss <= _DIVERGED_LOSS * chance_loss + _DIVERGED_MARGIN:
                raise DivergenceError.at_rate(run.first_rate)
            return Tally(loss, predictions, words, stop - start)

        workload, dim = self._workload, weights.words.shape[1]
        racing = partial(hogwild, threads=not workload.is_brief(dim))
        kind, work = (RoundRows, in_rounds) if workload.in_rounds else (HogwildRows, racing)
        each_seeds = seeds.spawn(workload.workers)
        members = self._members(kind, weights, keep, each_seeds, schedule.first_rate)
        total = Tally()
        with work(members, train, self._tasks(dim)) as tallies:
            for tally in tallies:
                total.add(tally)
                report(tally.raw_words, total.mean_loss)
        return total

    def _tasks(self, dim: int) -> Iterator[Task]:
        size, done = self._workload.task_tokens(dim), 0
        for piece in self._read_epoch():
            tokens = len(piece.ids)
            for start in range(0, tokens, size):
                yield Task(piece, start, min(start + size, tokens), done + start)
            done += tokens

    def _members(
        self,
        kind: type[Rows],
        weights: Weights,
        keep: NDArray[np.uint32],
        seeds: list[np.random.SeedSequence],
        rate: float,
    ) -> list[Member[Any]]:
        holding = None
        if self._workload.ngrams is not None:
            holding = self._workload.holding(rate, weights.word_locks, weights.ngram_locks)
        return [self._member(kind, weights, keep, each, holding) for each in seeds]

    def _member(
        self,
        kind: type[Rows],
        weights: Weights,
        keep: NDArray[np.uint32],
        seeds: np.random.SeedSequence,
        holding: Holding | None,
    ) -> Member[Any]:
        settings, workload = self._settings, self._workload
        walk_seed, noise_seed, window_seed = seeds.generate_state(3, np.uint64).tolist()
        matrices: list[Rows] = []

        def rows(matrix: Floats | None, hot: HotRows, locks: Floats | None = None) -> Rows:
            assert matrix is not None
            matrices.append(kind(matrix, hot, locks))
            return matrices[-1]

        words = rows(weights.words, workload.hot_words, weights.word_locks)
        if holding is None:
            window = self._window(words, weights.word_locks)
        else:
            ngrams = rows(weights.ngrams, workload.hot_words)
            window = SubwordWindow(words, ngrams, workload.ngram_lists, holding, window_seed)

        objectives: list[Objective] = []
        if workload.tree is not None:
            nodes = rows(weights.nodes, workload.hot_nodes)
            objectives.append(HierarchicalSoftmax(nodes, *workload.tree.paths))
        if weights.outputs is not None:
            outputs = rows(weights.outputs, workload.hot_outputs)
            if settings.full_softmax:
                from fastwv._native.softmax import FullSoftmax  # loads SciPy

                objectives.append(FullSoftmax(outputs))
            else:
                noise = workload.noise_table, settings.negative, workload.noise_uses, noise_seed
                objectives.append(NegativeSampling(outputs, *noise, workload.noise_lap))
        worker = self._worker(window, objectives, keep, walk_seed, weights, rows)
        return Member(worker, window, objectives, matrices)

    def _window(self, words: Rows, locks: Floats | None) -> Window:
        free = locks is None or (locks == 1).all()
        return DirectWindow(words) if free and self._workload.has_short_tiles else Window(words)

    def _worker(
        self,
        window: Window,
        objectives: list[Objective],
        keep: NDArray[np.uint32],
        seed: int,
        weights: Weights,
        rows: Callable[..., Rows],
    ) -> Worker:
        """A subclass with further inputs among the `weights` reaches them through `rows`."""
        return Worker(window, objectives, keep, self._settings, seed, self._workload.tile_height)
