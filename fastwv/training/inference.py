"""Finds the vectors of new documents, against a model's frozen weights."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from fastwv._native.inference import Inferrer
from fastwv._native.inputs import Inputs
from fastwv._native.rows import FrozenRows, HogwildRows
from fastwv.arrays import Floats, aligned_zeros
from fastwv.corpus import Piece
from fastwv.parallel import imap_with
from fastwv.training import tuning
from fastwv.training.documents import Documents, DocumentSettings
from fastwv.training.plan import plan_training
from fastwv.training.settings import Run
from fastwv.training.sgd import Weights, make_objectives


class Inference:
    """Only reads the weights, from any number of threads. `rate` sets the size of its steps."""

    def __init__(self, source: Documents, weights: Weights, rate: float, seed: int) -> None:
        if source.settings.skip_gram:  # Words that are trained beside the tag do not bear on it.
            source = replace(source, documents=DocumentSettings(uses_words=False))
        self._source, self._weights, self._seed = source, weights, seed
        run = Run(1, rate, rate, int(source.tables.counts.sum()))
        self._workload = source.workload(run)
        plan = plan_training(self._workload, run)
        # All positions have the same tag, so each is a block by itself, with its own noise words.
        [(name, blocks)] = plan.blocks.items()
        alone = replace(blocks, height=1, lanes=1)
        self._plan = replace(plan, blocks={name: alone})
        self._all_rows = np.arange(len(source.tables.counts), dtype=np.int32)
        self._idle: list[Inferrer] = []

    def infer_one(self, rows: list[int], run: Run) -> Floats:
        """The vector of a document of vocabulary rows, in which -1 is an unknown word."""
        ids, offsets = np.array(rows, np.int32), np.array([0, len(rows)], np.int64)
        vectors = np.empty((1, self._source.dim), np.float32)
        inferrer = self._inferrer()
        inferrer.infer(
            ids, offsets, self._all_rows, vectors, run.epochs, run.first_rate, run.last_rate
        )
        self._idle.append(inferrer)
        return vectors.reshape(-1)

    def infer(self, piece: Piece, run: Run, workers: int) -> Floats:
        """A row for each sentence of the piece, the same as `infer_one` gives."""
        offsets = piece.offsets
        vectors = np.empty((len(offsets) - 1, self._source.dim), np.float32)
        tokens = max(self._plan.task_tokens // (2 * run.epochs), 1)
        cuts = offsets.searchsorted(np.arange(tokens, offsets[-1], tokens))
        tasks = list(pairwise(np.unique([0, *cuts, len(vectors)]).tolist()))
        inferrers = [self._inferrer() for _ in range(min(workers, max(len(tasks), 1)))]

        def infer(inferrer: Inferrer, task: tuple[int, int]) -> None:
            first, last = task
            arrays = piece.ids, offsets[first : last + 1], piece.rows, vectors[first:last]
            inferrer.infer(*arrays, run.epochs, run.first_rate, run.last_rate)

        def stop() -> None:
            for inferrer in inferrers:
                inferrer.stop()

        with imap_with(inferrers, infer, tasks, interrupt=stop) as results:
            list(results)
        self._idle += inferrers
        return vectors

    def _inferrer(self) -> Inferrer:
        try:
            return self._idle.pop()
        except IndexError:
            pass
        source, plan = self._source, self._plan
        tags = aligned_zeros(source.documents.concatenated_tags or 1, source.dim)
        rows = {
            name: HogwildRows(tags, each)
            if name == "tags"
            else FrozenRows(self._weights[name], each)
            for name, each in plan.matrices.items()
        }
        inputs = {name: Inputs(rows[name]) for name in self._workload.inputs}
        [examples] = source.examples(
            plan, inputs, make_objectives(self._workload, plan, rows, 0), 0
        )
        return Inferrer(source.batch(0), examples, tags, self._seed, tuning)
