"""The driver of every model that is trained by stochastic gradient descent."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from fastwv._native.inputs import Inputs
from fastwv._native.objectives import HierarchicalSoftmax, NegativeSampling, Objective
from fastwv._native.pooled_inputs import PooledInputs
from fastwv._native.round_rows import RoundRows
from fastwv._native.rows import HogwildRows, Rows
from fastwv.arrays import Floats
from fastwv.corpus import Piece
from fastwv.training import scheduling
from fastwv.training.epoch import DivergenceError, Tally
from fastwv.training.plan import Plan
from fastwv.training.progress import Report
from fastwv.training.scheduling import WorkerState
from fastwv.training.settings import Run, Schedule
from fastwv.training.sources import ExampleSource
from fastwv.training.workload import Workload


@dataclass(frozen=True)
class Weights:
    """The arrays that an epoch trains in place.

    The inputs are "words" and "tags", and "features" are the rows that inputs share. The outputs
    are "outputs", and "nodes" for a tree.
    """

    matrices: dict[str, Floats]
    locks: dict[str, Floats] = field(default_factory=dict)
    """For some of the matrices, a factor on the updates of each row, or one for all."""

    def __getitem__(self, name: str) -> Floats:
        return self.matrices[name]


class Task(NamedTuple):
    """The tokens of a piece that a worker trains in one call."""

    piece: Piece
    start: int
    stop: int
    done: int
    """The tokens of the epoch before this task."""


class SgdTrainer:
    """Trains the examples of a source, an epoch at a time, as a plan says."""

    def __init__(
        self,
        source: ExampleSource,
        workload: Workload,
        plan: Plan,
        read_epoch: Callable[[], Iterator[Piece]],
    ) -> None:
        self._source, self._workload, self.plan = source, workload, plan
        self._read_epoch = read_epoch

    def train_epoch(
        self, weights: Weights, run: Run, seeds: np.random.SeedSequence, report: Report
    ) -> Tally:
        """Train the run's next epoch."""
        tally = self._sweep(self._source, weights, run, seeds, report)
        if not tally.predictions and (unsampled := self._source.unsampled()):
            # Subsampling can leave nothing of a few short sentences.
            tally = self._sweep(unsampled, weights, run, seeds, lambda words, loss: None)
        return tally

    def sentence_losses(self, weights: Weights) -> Floats:
        """The loss of each sentence, from a pass at a rate of zero."""
        state = self._worker_state(self._source, weights, [0, 0, 0], 0)
        losses = []
        for piece in self._read_epoch():
            for start, stop in pairwise(piece.offsets.tolist()):
                if start < stop:
                    state.worker.train(piece, start, stop, Schedule(0, 0, 1), 0)
                    state.worker.finish()
                losses.append(state.take_tally().loss)
        return np.array(losses, np.float32)

    def _sweep(
        self,
        source: ExampleSource,
        weights: Weights,
        run: Run,
        seeds: np.random.SeedSequence,
        report: Report,
    ) -> Tally:
        plan, schedule = self.plan, Schedule.for_next_epoch(run)

        def train(state: WorkerState[Any], task: Task | None) -> Tally:
            if task is not None:
                state.worker.train(task.piece, task.start, task.stop, schedule, task.done)
            if task is None or plan.workers > 1:
                state.worker.finish()
            tally = state.take_tally(0 if task is None else task.stop - task.start)
            if tally.has_diverged:
                raise DivergenceError.at_rate(run.first_rate)
            return tally

        each_seeds = seeds.generate_state(3 * plan.workers, np.uint64).reshape(-1, 3).tolist()
        states = [
            self._worker_state(source, weights, each, schedule.first_rate) for each in each_seeds
        ]
        if plan.in_rounds:
            work = scheduling.in_rounds(states, train, self._tasks())
        else:
            work = scheduling.hogwild(states, train, self._tasks(), plan.needs_threads)
        total = Tally()
        with work as tallies:
            for tally in tallies:
                total.add(tally)
                report(tally.raw_words, total.mean_loss)
        return total

    def _tasks(self) -> Iterator[Task | None]:
        """A lone worker's batches run across tasks, so that its vectors do not depend on how the
        corpus is cut. A last task of None has it train the words that are left.
        """
        size, done = self.plan.task_tokens, 0
        for piece in self._read_epoch():
            tokens = len(piece.ids)
            for start in range(0, tokens, size):
                yield Task(piece, start, min(start + size, tokens), done + start)
            done += tokens
        if self.plan.workers == 1:
            yield None

    def _worker_state(
        self, source: ExampleSource, weights: Weights, seeds: list[int], rate: float
    ) -> WorkerState[Any]:
        plan, (walk_seed, noise_seed, means_seed) = self.plan, seeds
        kind = RoundRows if plan.in_rounds else HogwildRows
        rows = {
            name: kind(weights[name], each, weights.locks.get(name))
            for name, each in plan.matrices.items()
        }
        inputs: dict[str, Inputs] = {}
        for name, (vocabulary, *_) in self._workload.inputs.items():
            if vocabulary.features is None:
                inputs[name] = Inputs(rows[name])
            else:
                assert plan.means is not None
                lists = vocabulary.feature_lists(plan.means.saturation(rate))
                inputs[name] = PooledInputs(
                    rows[name], rows["features"], lists, plan.means, means_seed
                )
        objectives = make_objectives(self._workload, plan, rows, noise_seed)
        worker = source.worker(plan, inputs, objectives, walk_seed)
        return WorkerState(worker, list(inputs.values()), objectives, list(rows.values()))


def make_objectives(
    workload: Workload, plan: Plan, rows: Mapping[str, Rows], seed: int
) -> list[Objective]:
    """Make one worker's losses, over its access to the output matrices."""
    labels, losses = workload.outputs, workload.losses
    objectives: list[Objective] = []
    if labels.tree is not None:
        objectives.append(HierarchicalSoftmax(rows["nodes"], labels.paths))
    if losses.full_softmax:
        from fastwv._native.softmax import FullSoftmax  # loads SciPy

        objectives.append(FullSoftmax(rows["outputs"]))
    elif losses.negative:
        noise = labels.noise_table, losses.negative, plan.noise
        objectives.append(NegativeSampling(rows["outputs"], *noise, seed))
    return objectives
