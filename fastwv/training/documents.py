"""Documents as a source of examples: their tags are further inputs (Le and Mikolov, 2014)."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from fastwv._native.batch import Batch
from fastwv._native.cbow import ConcatenatedExamples
from fastwv._native.examples import Examples
from fastwv._native.inputs import Inputs
from fastwv._native.objectives import Objective
from fastwv._native.skip_gram import TagExamples
from fastwv._native.worker import Worker
from fastwv.arrays import Key
from fastwv.corpus import Corpus, Piece
from fastwv.corpus.tagged import TaggedCorpus
from fastwv.training import tuning
from fastwv.training.plan import Plan
from fastwv.training.settings import Run
from fastwv.training.sources import WordWindows
from fastwv.training.vocabularies import InputVocabulary
from fastwv.training.workload import ExampleKind, InputUse, Workload


@dataclass(frozen=True)
class DocumentSettings:
    """What stands beside a document's tags in predicting each of its words."""

    uses_words: bool
    """The window's words do: as further inputs of a skip-gram, or else pooled with the tags."""
    concatenated_tags: int = 0
    """If not 0, every document has this many tags, which are concatenated with the window."""
    padding_word: int = 0
    """The row that fills a concatenation beyond the document's ends."""


@dataclass(frozen=True, kw_only=True)
class Documents(WordWindows):
    """DBOW if the settings say skip-gram, and otherwise DM."""

    documents: DocumentSettings
    tags: InputVocabulary
    tag_to_index: Mapping[Key, int]

    def workload(self, run: Run) -> Workload:
        """Every position trains the tags of its document."""
        words = super().workload(run)
        [kind], inputs = words.kinds, words.inputs
        if self.settings.skip_gram:
            kinds = [kind, ExampleKind("DBOW", 1, has_tags=True)]
            if not self.documents.uses_words:
                kinds, inputs = kinds[1:], {}
        elif tag_count := self.documents.concatenated_tags:
            pieces = tag_count + 2 * self.settings.window
            kinds = [ExampleKind("concatenation", 1, pieces, has_tags=True, pieces=pieces)]
        else:
            kinds = [replace(kind, has_tags=True)]
        run_length = min(self._sentence_length(run), tuning.LANE_LENGTH)
        tags = InputUse(self.tags, 1 / run_length, run_length * kinds[-1].input_gain)
        return self._workload(kinds, inputs | {"tags": tags})

    def reader(self, corpus: Corpus) -> Callable[[], Iterator[Piece]]:
        """Prepare to read the corpus against the vocabulary and the tags."""
        assert isinstance(corpus, TaggedCorpus)
        tag_count = self.documents.concatenated_tags or None
        return corpus.tagged_reader(self.key_to_index, self.tag_to_index, tag_count)

    def worker(
        self, plan: Plan, inputs: Mapping[str, Inputs], objectives: Sequence[Objective], seed: int
    ) -> Worker:
        """Make a worker for pieces that have tags."""
        examples = self.examples(plan, inputs, objectives, seed)
        return Worker(self.batch(seed), examples, len(self.tags.occurrences))

    def batch(self, seed: int) -> Batch:
        """Make what subsamples the documents, and gives each word its window."""
        return self._batch(self.settings.window * self.documents.uses_words, 1, seed)

    def examples(
        self, plan: Plan, inputs: Mapping[str, Inputs], objectives: Sequence[Objective], seed: int
    ) -> list[Examples]:
        """Make each kind of example that a batch gives."""
        documents = self.documents
        if documents.concatenated_tags:
            layout = self.settings.window, documents.concatenated_tags, documents.padding_word
            blocks = plan.blocks["concatenation"]
            return [
                ConcatenatedExamples(inputs["words"], inputs["tags"], objectives, blocks, *layout)
            ]
        kinds = (
            [self._window_examples(plan, inputs, objectives, seed)] if documents.uses_words else []
        )
        if self.settings.skip_gram:
            kinds.append(TagExamples(inputs["tags"], objectives, plan.blocks["DBOW"]))
        return kinds
