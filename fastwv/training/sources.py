"""Sources of examples: what a model's inputs and labels are, and how often each is used."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fastwv import sampling
from fastwv._native.batch import Batch
from fastwv._native.cbow import CbowExamples
from fastwv._native.examples import Examples
from fastwv._native.inputs import Inputs
from fastwv._native.objectives import Objective
from fastwv._native.skip_gram import SkipGramExamples
from fastwv._native.worker import Worker
from fastwv.arrays import Key
from fastwv.corpus import Corpus, Piece
from fastwv.training.plan import Plan
from fastwv.training.settings import Run, SgdSettings
from fastwv.training.vocabularies import WordTables
from fastwv.training.workload import ExampleKind, InputUse, Workload


class ExampleSource(ABC):
    """What makes one SGD model differ from another. The trainer does everything else."""

    @abstractmethod
    def workload(self, run: Run) -> Workload:
        """Say what the examples are, and how often they touch each row."""

    @abstractmethod
    def reader(self, corpus: Corpus) -> Callable[[], Iterator[Piece]]:
        """Prepare to read a corpus. Each call of the result is one pass."""

    @abstractmethod
    def worker(
        self, plan: Plan, inputs: Mapping[str, Inputs], objectives: Sequence[Objective], seed: int
    ) -> Worker:
        """Make what turns pieces into examples, from one worker's `inputs` and `objectives`."""

    def unsampled(self) -> "ExampleSource | None":
        """The same source without subsampling, if it has any."""
        return None


@dataclass(frozen=True)
class WordWindows(ExampleSource):
    """Skip-gram or CBOW over the sentences of a text."""

    settings: SgdSettings
    tables: WordTables
    key_to_index: Mapping[Key, int]
    dim: int
    locked: bool = False
    """Whether some rows of a word that is a mean take less than their whole updates."""
    subsamples: bool = True

    def workload(self, run: Run) -> Workload:
        """Each word is an input as often as it is a label."""
        kind = self._word_examples(run)
        words = InputUse(self.tables.inputs, 1, self._context(run) * kind.input_gain, self.locked)
        return self._workload([kind], {"words": words})

    def reader(self, corpus: Corpus) -> Callable[[], Iterator[Piece]]:
        """Prepare to read the corpus against the vocabulary."""
        return corpus.reader(self.key_to_index)

    def worker(
        self, plan: Plan, inputs: Mapping[str, Inputs], objectives: Sequence[Objective], seed: int
    ) -> Worker:
        """Make a worker that slides a window over each sentence."""
        examples = self._window_examples(plan, inputs, objectives, seed)
        return Worker(self._batch(self.settings.window, 2, seed), [examples])

    def unsampled(self) -> "WordWindows | None":
        """The same source, in which every word is kept."""
        return replace(self, subsamples=False) if self.settings.sample else None

    def _sentence_length(self, run: Run) -> float:
        return max(self.tables.kept_share * run.words / max(run.sentences, 1), 2)

    def _context(self, run: Run) -> float:
        """The mean number of words in a window, apart from its centre."""
        window = self.settings.window
        whole = window + 1 if self.settings.shrink_windows else 2 * window
        return min(whole, self._sentence_length(run) - 1)

    def _word_examples(self, run: Run) -> ExampleKind:
        settings, context = self.settings, self._context(run)
        if settings.skip_gram:
            return ExampleKind("skip-gram", context)
        return ExampleKind(
            "CBOW",
            labels=1,
            pooled=context,
            input_gain=context ** (1 - settings.average_context - settings.divide_error),
            vector_gain=1 if settings.average_context else context,
        )

    def _workload(self, kinds: list[ExampleKind], inputs: dict[str, InputUse]) -> Workload:
        tables, losses = self.tables, self.settings.losses
        return Workload(tables.kept_share, tuple(kinds), inputs, tables.outputs, losses, self.dim)

    def _batch(self, radius: int, min_words: int, seed: int) -> Batch:
        everything = np.full(1, sampling.ALWAYS_KEEP, np.uint32)
        keep = self.tables.short_keep if self.subsamples else everything
        # Skip-gram shrinks its windows itself.
        shrinks = self.settings.shrink_windows and not self.settings.skip_gram
        return Batch(len(self.tables.keep), keep, radius, shrinks, min_words, seed)

    def _window_examples(
        self, plan: Plan, inputs: Mapping[str, Inputs], objectives: Sequence[Objective], seed: int
    ) -> Examples:
        settings, words = self.settings, inputs["words"]
        if settings.skip_gram:
            max_radius = settings.window * settings.shrink_windows
            return SkipGramExamples(words, objectives, plan.blocks["skip-gram"], max_radius, seed)
        pooling = settings.average_context, settings.divide_error
        return CbowExamples(words, inputs.get("tags"), objectives, plan.blocks["CBOW"], *pooling)
