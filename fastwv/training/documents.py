"""What the SGD driver needs beyond words for documents: tags, and inference."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastwv import sampling
from fastwv._native.documents import (
    SPAN_TOKENS,
    DocumentWorker,
    Inferrer,
    UnusedWindow,
)
from fastwv._native.objectives import Objective
from fastwv._native.rows import FrozenRows, Rows
from fastwv._native.window import DirectWindow, Window
from fastwv.arrays import Counts, Doubles, Floats
from fastwv.corpus import Piece
from fastwv.parallel import imap_with
from fastwv.training.hot_rows import HotRows, plan_hot_rows
from fastwv.training.settings import Run, SgdSettings
from fastwv.training.sgd import SgdTrainer, Weights
from fastwv.training.workload import Workload

# A tag that is pooled with words has only a faint signal, which a noise word that came back within
# its document would drown.
_POOLED_NOISE_LAP = 128


@dataclass(frozen=True)
class DocumentSettings:
    """What stands beside a document's tags in predicting each of its words."""

    uses_words: bool
    """The window's words do: as further inputs of a skip-gram, or else pooled with the tags."""
    pieces: int = 0
    """If not 0, the tags and words are concatenated instead, and are this many."""
    padding_word: int = 0
    """The row that fills a concatenation beyond the document's ends."""


class DocumentWorkload(Workload):
    """Adds the tags, of which `tag_documents` and `tag_words` count the text."""

    def __init__(
        self,
        settings: SgdSettings,
        documents: DocumentSettings,
        run: Run,
        counts: Counts,
        tree: sampling.Tree | None,
        tag_documents: Counts,
        tag_words: Counts,
    ) -> None:
        # A lone tag loads the outputs as CBOW's one pooled vector does.
        alike = settings if documents.uses_words else replace(settings, skip_gram=False)
        super().__init__(alike, run, counts, tree, None)
        self.documents, self._pieces = documents, max(documents.pieces, 1)
        if not settings.skip_gram:
            self.noise_lap = _POOLED_NOISE_LAP
        # A worker takes a tag's row for one span at a time.
        self._tag_spans: Doubles = np.maximum(tag_documents, tag_words / SPAN_TOKENS)

    def task_tokens(self, dim: int) -> int:
        """Fewer, since a token may train several vectors."""
        return super().task_tokens(dim * self._pieces)

    @cached_property
    def hot_words(self) -> HotRows:
        """None, in a mode that leaves the word vectors alone."""
        return self._plan_inputs(self._centres if self.documents.uses_words else np.zeros(0))

    @cached_property
    def hot_tags(self) -> HotRows:
        """Such as a class label, which every worker trains at once."""
        span = min(self._all_centres / max(self._run.sentences, 1), SPAN_TOKENS)
        pairs, held = span * self._outputs_per_step, span / self._all_centres
        return plan_hot_rows(self._tag_spans, pairs, self._run, self.workers, held, steady=True)

    def _plan_outputs(self, visits: Doubles) -> HotRows:
        plan = super()._plan_outputs(visits)
        return replace(plan, stiffness=plan.stiffness * self._pieces)


class DocumentTrainer(SgdTrainer):
    """Trains tags along with words. Its pieces must have tags."""

    _workload: DocumentWorkload

    def _window(self, words: Rows, locks: Floats | None) -> Window:
        uses_words = self._workload.documents.uses_words
        return super()._window(words, locks) if uses_words else UnusedWindow(words)

    def _worker(
        self,
        window: Window,
        objectives: list[Objective],
        keep: NDArray[np.uint32],
        seed: int,
        weights: Weights,
        rows: Callable[..., Rows],
    ) -> DocumentWorker:
        tags = Window(rows(weights.tags, self._workload.hot_tags, weights.tag_locks))
        settings, height = (self._settings, self._workload.documents), self._workload.tile_height
        return DocumentWorker(window, tags, objectives, keep, *settings, seed, height)


class _InferenceWorkload(Workload):
    """That of one worker, for whom each step has one input."""

    def __init__(self, settings: SgdSettings, counts: Counts, tree: sampling.Tree | None) -> None:
        self.alone = replace(settings, skip_gram=False, workers=1)
        self._lone_tag = settings.skip_gram
        super().__init__(self.alone, Run(1, 0, 0, int(counts.sum())), counts, tree, None)

    @property
    def noise_uses(self) -> int:
        """Fewer: here all of the lumpy noise falls on one vector. A lone tag bears some."""
        return self._uses(words_per_use=8000, most=4) if self._lone_tag else 1


class Inference(SgdTrainer):
    """Finds the vectors of new documents. It only reads the weights, from any number of threads."""

    def __init__(
        self,
        settings: SgdSettings,
        documents: DocumentSettings,
        counts: Counts,
        tree: sampling.Tree | None,
        weights: Weights,
        seed: int,
    ) -> None:
        workload = _InferenceWorkload(settings, counts, tree)
        super().__init__(workload.alone, workload, lambda: iter(()))
        # Words that a skip-gram trains beside the tag do not bear on it.
        self._documents = DocumentSettings(uses_words=False) if settings.skip_gram else documents
        self.weights, self._seed = weights, seed
        self._dim = weights.words.shape[1]
        self._all_rows = np.arange(len(counts), dtype=np.int32)
        self._idle: list[Inferrer] = []

    def infer_one(self, rows: list[int], run: Run) -> Floats:
        """The vector of a document of vocabulary rows, in which -1 is an unknown word."""
        ids, offsets = np.array(rows, np.int32), np.array([0, len(rows)], np.int64)
        vectors = np.empty((1, self._dim), np.float32)
        inferrer = self._inferrer()
        inferrer.infer(
            ids, offsets, self._all_rows, vectors, run.epochs, run.first_rate, run.last_rate
        )
        self._idle.append(inferrer)
        return vectors.reshape(-1)

    def infer(self, piece: Piece, run: Run, workers: int) -> Floats:
        """A row for each sentence of the piece, the same as `infer_one` gives."""
        offsets = piece.offsets
        vectors = np.empty((len(offsets) - 1, self._dim), np.float32)
        width = self._dim * max(self._documents.pieces, 1)
        tokens = max(self._workload.task_tokens(width) // run.epochs, 1)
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

    def _inferrer(self) -> Any:
        try:
            return self._idle.pop()
        except IndexError:
            seeds = np.random.SeedSequence(self._seed)
            return self._member(FrozenRows, self.weights, self._workload.keep, seeds, None).worker

    def _window(self, words: Rows, locks: Floats | None) -> Window:
        return DirectWindow(words) if self._documents.uses_words else UnusedWindow(words)

    def _worker(
        self, window: Any, objectives: list[Objective], keep: NDArray[np.uint32], seed: int, *_: Any
    ) -> Inferrer:
        return Inferrer(window, objectives, keep, self._settings, self._documents, seed)
