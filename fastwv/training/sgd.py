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
from fastwv._native.window import Window
from fastwv.arrays import Counts, Doubles, Floats, Ids
from fastwv.corpus import Piece
from fastwv.parallel import imap_with
from fastwv.training.epoch import DivergenceError, Tally
from fastwv.training.hot_rows import HotRows, plan_hot_rows
from fastwv.training.progress import Report
from fastwv.training.settings import Run, Schedule, SgdSettings

# Scored pairs times dimensions: a few tens of milliseconds.
_WORK_PER_TASK = 300_000_000
_LEAST_TASK_TOKENS = 1024
_TASKS_PER_WORKER = 8
# Steps that one noise word serves; see NegativeSampling.
_NOISE_USES = 4
# Training has diverged once its loss is this many times that of zero weights.
_DIVERGED_LOSS = 5


class RowLists(NamedTuple):
    """Word w has the rows ``rows[starts[w] : starts[w + 1]]`` of some matrix."""

    starts: Counts
    rows: Ids

    def spread(self, per_word: Doubles, size: int) -> Doubles:
        """For each of `size` rows, the total over the words that have it."""
        totals = np.bincount(self.rows, np.repeat(per_word, np.diff(self.starts)), size)
        return totals.astype(np.float64, copy=False)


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
    matrices: list[Rows]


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
        self._workers = max(1, min(settings.workers, run.words // _LEAST_TASK_TOKENS))

        # What an epoch is expected to do to each row, if the text resembles the counted one.
        frequencies = np.maximum(counts, 1) / np.maximum(counts, 1).sum()
        kept = run.words * frequencies * (self._keep / sampling.ALWAYS_KEEP)
        kept_words = max(float(kept.sum()), 1)
        sentence_length = max(kept_words / max(run.sentences, 1), 1)
        span = min(2 * settings.window + 1, sentence_length)
        context = min(settings.window + 1 if settings.shrink_windows else span, span)
        steps = -(-context // 10) if settings.skip_gram else 1
        height = context / steps if settings.skip_gram else 1
        width = 0.0

        def plan(touches: Doubles, pairs_per_touch: float, held: float = 0) -> HotRows:
            return plan_hot_rows(touches, pairs_per_touch, run, self._workers, held)

        if settings.full_softmax:
            self._hot_outputs = plan(np.zeros(len(counts)), 1)
            width += 2
        elif settings.negative:
            noise = sampling.noise_probabilities(counts, settings.noise_exponent)
            self._noise = sampling.alias_table(noise)
            touches = kept + settings.negative * kept_words * noise
            self._hot_outputs = plan(steps * touches, height)
            width += 1 + settings.negative
        if tree is not None:
            starts, branches = tree.paths
            touches = RowLists(starts, branches >> 1).spread(kept, len(counts))
            self._hot_nodes = plan(steps * touches, height)
            width += touches.sum() / kept_words
        pairs = context * max(width, 1)
        self._hot_words = plan(kept, pairs, span / kept_words)
        if ngrams is not None:
            touches = ngrams.spread(kept, int(ngrams.rows.max(initial=-1)) + 1)
            self._hot_ngrams = plan(touches, pairs, span / kept_words)
        self._pairs_per_token = height * steps * (len(counts) if settings.full_softmax else width)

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
        state = self._new_worker(weights, self._keep, np.random.SeedSequence(0))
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
        states = [self._new_worker(weights, keep, seed) for seed in seeds.spawn(self._workers)]

        def train(state: _WorkerState, task: Task) -> Tally:
            piece, start, stop, done = task
            words, predictions = state.worker.train(piece, start, stop, schedule, done)
            losses, chance_losses = zip(*(o.take_losses() for o in state.objectives), strict=True)
            if not sum(losses) <= _DIVERGED_LOSS * sum(chance_losses):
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
        by_time = _WORK_PER_TASK / (max(self._pairs_per_token, 1) * (dim + 32))
        by_share = run.words / (_TASKS_PER_WORKER * self._workers)
        size = max(int(min(by_time, by_share)), _LEAST_TASK_TOKENS)
        done = 0
        for piece in self._read_epoch():
            tokens = len(piece.ids)
            for start in range(0, tokens, size):
                yield Task(piece, start, min(start + size, tokens), done + start)
            done += tokens

    def _new_worker(
        self, weights: Weights, keep: NDArray[np.uint32], seeds: np.random.SeedSequence
    ) -> _WorkerState:
        settings = self._settings
        walk_seed, noise_seed = seeds.generate_state(2, np.uint64).tolist()
        matrices: list[Rows] = []

        def rows(matrix: Floats, hot: HotRows, locks: Floats | None = None) -> Rows:
            matrices.append(Rows(matrix, hot, locks))
            return matrices[-1]

        words = rows(weights.words, self._hot_words, weights.word_locks)
        if self._ngrams is None or weights.ngrams is None:
            window = Window(words)
        else:
            in_use = weights.ngrams[: len(self._hot_ngrams.slot_of)]
            window = Window(
                words, rows(in_use, self._hot_ngrams, weights.ngram_locks), *self._ngrams
            )

        objectives: list[Objective] = []
        if self._tree is not None and weights.nodes is not None:
            nodes = rows(weights.nodes, self._hot_nodes)
            objectives.append(HierarchicalSoftmax(nodes, *self._tree.paths))
        if weights.outputs is not None:
            outputs = rows(weights.outputs, self._hot_outputs)
            if settings.full_softmax:
                from fastwv._native.softmax import FullSoftmax  # loads SciPy

                objectives.append(FullSoftmax(outputs))
            else:
                objectives.append(
                    NegativeSampling(
                        outputs, self._noise, settings.negative, _NOISE_USES, noise_seed
                    )
                )
        worker = Worker(window, objectives, keep, settings, walk_seed)
        return _WorkerState(worker, objectives, matrices)
