"""Skip-gram and CBOW (Mikolov et al., 2013)."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from operator import is_
from typing import Any

import numpy as np

from fastwv import sampling
from fastwv.arrays import Floats, Ids, Key
from fastwv.corpus import MAX_WORDS_IN_BATCH, Corpus, LineSentence, PathLineSentences, Text8Corpus
from fastwv.models import weights
from fastwv.models.base import EmbeddingModel, EpochTrainer
from fastwv.models.callbacks import CallbackAny2Vec
from fastwv.models.keyedvectors import KeyedVectors
from fastwv.models.vocabulary import NothingToTrainError
from fastwv.training.backends import Backend
from fastwv.training.plan import plan_training
from fastwv.training.settings import (
    Losses,
    Run,
    SgdSettings,
    Sharing,
    real_number,
    switch,
    whole_number,
    worker_count,
)
from fastwv.training.sgd import SgdTrainer, Weights
from fastwv.training.sources import WordWindows
from fastwv.training.vocabularies import RowLists, WordTables
from fastwv.vocab import TrimRule, Vocabulary

__all__ = [
    "FAST_VERSION",
    "MAX_WORDS_IN_BATCH",
    "KeyedVectors",
    "LineSentence",
    "PathLineSentences",
    "Text8Corpus",
    "Word2Vec",
]

FAST_VERSION = 1
"""Libraries read this to learn that training is compiled."""

_DEFAULT_RATE = 0.025
_EXACT_CBOW_RATE = 0.075
_MOST_NEGATIVES = 100_000
# A call compares the counts with those of its tables only if that costs little beside training.
_COUNTS_CHECKED_PER_TOKEN = 100


class Word2Vec(EmbeddingModel):
    """Word vectors by skip-gram or CBOW, with the keywords and defaults of gensim's class.

    Given a corpus, the constructor builds the vocabulary and trains. The vectors are then in
    `wv`, and the mean loss of each epoch is in `history`.

    Args:
        sentences: Token lists, or any other kind of corpus.
        corpus_file: A text file with one sentence a line; also a folder, a glob or a URL.
        vector_size: Numbers in each vector.
        alpha: The first learning rate: 0.025, or 0.075 with `cbow_exact`.
        window: The farthest that a context word lies from the centre.
        min_count: Rarer words are ignored.
        max_vocab_size: Bounds the memory for counting, by pruning rare tokens on the way.
        sample: Words above this frequency are randomly thinned; 0 keeps all.
        seed: With one worker or `deterministic`, the same seed gives the same vectors.
        workers: Threads; by default, one for each core that this process may use.
        min_alpha: The last learning rate.
        sg: 1 for skip-gram, 0 for CBOW.
        hs: 1 for the hierarchical softmax, beside negative sampling unless `negative` is 0.
        negative: Noise words for each prediction.
        ns_exponent: Noise words are drawn in proportion to their counts to this power.
        cbow_mean: CBOW takes the mean of the context (1) or its sum (0).
        epochs: Passes over the corpus.
        null_word: 1 adds the key ``"\\0"``.
        trim_rule: ``rule(word, count, min_count)``, which can overrule `min_count`.
        sorted_vocab: 1 orders words by count, 0 by first appearance.
        callbacks: `CallbackAny2Vec` objects for the training that the constructor starts.
        comment: Free text that is saved with the model.
        max_final_vocab: Raises `min_count` until at most this many words are left.
        shrink_windows: Draws each window's radius from 1 to `window`, favouring near words.
        hashfxn, batch_words, compute_loss: Accepted for gensim's sake; they have no effect.
        softmax: The exact softmax instead of negative sampling; its cost grows with the vocabulary.
        cbow_exact: CBOW's true gradient, where gensim gives each context word the whole error.
        deterministic: The same seed and number of workers give the same bytes, at some cost
            in speed.
        pretrained: Vectors (KeyedVectors, a model, a dict or a path) for known words to start from.
        freeze: Keeps the `pretrained` vectors fixed, so that only other words move.
        tokenizer: How raw text is split, if not at whitespace.
        encoding: Of text files.
        progress: Shows or hides the progress bar; by default, only people see it.
    """

    syn1neg: Floats
    """The output rows of negative sampling or the full softmax."""
    syn1: Floats
    """The node rows of the hierarchical softmax."""

    def __init__(
        self,
        sentences: Any = None,
        corpus_file: Any = None,
        vector_size: int = 100,
        alpha: float | None = None,
        window: int = 5,
        min_count: float = 5,
        max_vocab_size: int | None = None,
        sample: float = 1e-3,
        seed: int | None = 1,
        workers: int | None = None,
        min_alpha: float = 1e-4,
        sg: int = 0,
        hs: int = 0,
        negative: int = 5,
        ns_exponent: float = 0.75,
        cbow_mean: int = 1,
        hashfxn: Callable[[Any], int] = hash,
        epochs: int = 5,
        null_word: int = 0,
        trim_rule: TrimRule | None = None,
        sorted_vocab: int = 1,
        batch_words: int = MAX_WORDS_IN_BATCH,
        compute_loss: bool = False,
        callbacks: Iterable[CallbackAny2Vec] = (),
        comment: str | None = None,
        max_final_vocab: int | None = None,
        shrink_windows: bool = True,
        *,
        softmax: bool = False,
        cbow_exact: bool = False,
        deterministic: bool = False,
        pretrained: Any = None,
        freeze: bool = False,
        tokenizer: Any = None,
        encoding: str = "utf-8",
        progress: bool | None = None,
    ) -> None:
        if alpha is None:
            alpha = _EXACT_CBOW_RATE if cbow_exact and not sg else _DEFAULT_RATE
        self.vector_size, self.alpha, self.min_alpha = vector_size, alpha, min_alpha
        self.epochs, self.seed, self.workers = epochs, seed, worker_count(workers)
        self.min_count, self.max_final_vocab = min_count, max_final_vocab
        self.max_vocab_size, self.sorted_vocab = max_vocab_size, sorted_vocab
        self.null_word, self.sample = null_word, sample
        self.sg, self.window, self.shrink_windows = sg, window, shrink_windows
        self.cbow_mean, self.cbow_exact, self.deterministic = cbow_mean, cbow_exact, deterministic
        self.hs, self.softmax, self.negative, self.ns_exponent = hs, softmax, negative, ns_exponent
        self.tokenizer, self.encoding, self.progress = tokenizer, encoding, progress
        self.hashfxn, self.batch_words = hashfxn, batch_words
        self.compute_loss, self.comment = compute_loss, comment
        self._tree: sampling.Tree | None = None
        self._tables: tuple[tuple[Any, ...], WordTables] | None = None
        super().__init__(pretrained, freeze)
        self.wv = self._empty_vectors()
        if sentences is not None or corpus_file is not None:
            self.update(sentences, corpus_file, trim_rule=trim_rule, callbacks=callbacks)

    @property
    def layer1_size(self) -> int:
        """The width of the output rows."""
        return int(self.vector_size)

    def predict_output_word(
        self, context_words_list: Iterable[Key], topn: int = 10
    ) -> list[tuple[Key, float]] | None:
        """The likeliest centre words for a context, with probabilities; None if it is unknown."""
        if not hasattr(self, "syn1neg"):
            raise RuntimeError("predict_output_word needs a model with negative > 0 or softmax")
        rows = [self.wv.get_index(w) for w in context_words_list if self.wv.has_index_for(w)]
        if not rows:
            return None
        context = self.wv.vectors[rows]
        scores = self.syn1neg @ (context.mean(axis=0) if self.cbow_mean else context.sum(axis=0))
        odds = np.exp(scores - scores.max())
        best = np.argsort(-odds, kind="stable")[: max(topn, 0)]
        keys = map(self.wv.index_to_key.__getitem__, best)
        return list(zip(keys, (odds[best] / odds.sum()).tolist(), strict=True))

    def score(
        self,
        sentences: Any,
        total_sentences: int = 1_000_000,
        chunksize: int = 100,
        queue_factor: int = 2,
        report_delay: float = 1,
    ) -> Floats:
        """Each sentence's log-probability under the hierarchical softmax, over full windows.

        Unknown words are skipped. The other options of gensim have no effect.
        """
        if not self.hs:
            raise RuntimeError("score needs a model that was trained with hs=1")
        self._check_can_train()
        settings = replace(self._sgd_settings(), sample=0, shrink_windows=False, losses=Losses(0))
        corpus, run = self._open(sentences, None), Run(1, 0, 0)
        source = self._examples(settings, run)
        workload = source.workload(run)
        trainer = SgdTrainer(source, workload, plan_training(workload, run), source.reader(corpus))
        return -trainer.sentence_losses(self._weights())

    def _empty_vectors(self) -> KeyedVectors:
        return KeyedVectors(int(self.vector_size))

    def _sgd_settings(self) -> SgdSettings:
        average = switch("cbow_mean", self.cbow_mean)
        return SgdSettings(
            skip_gram=switch("sg", self.sg),
            window=whole_number("window", self.window, 1),
            shrink_windows=switch("shrink_windows", self.shrink_windows),
            average_context=average,
            # The gradient of a mean is divided and that of a sum is not; gensim has it reversed.
            divide_error=average == switch("cbow_exact", self.cbow_exact),
            losses=Losses(
                whole_number("negative", self.negative, 0, _MOST_NEGATIVES),
                switch("softmax", self.softmax),
            ),
            noise_exponent=real_number("ns_exponent", self.ns_exponent),
            sample=real_number("sample", self.sample or 0, 0),
        )

    def _sharing(self) -> Sharing:
        return Sharing(worker_count(self.workers), switch("deterministic", self.deterministic))

    def _check_settings(self) -> None:
        super()._check_settings()
        self._sgd_settings(), self._sharing()
        if not (switch("hs", self.hs) or self._has_output_rows()):
            raise ValueError("hs and negative are both 0, which leaves no loss to train on")

    def _has_output_rows(self) -> bool:
        return bool(self.negative or self.softmax)

    def _outputs_in_use(self) -> dict[str, str]:
        """For each matrix of outputs that training names, the attribute that holds it."""
        outputs = {"outputs": "syn1neg"} if self._has_output_rows() else {}
        return ({"nodes": "syn1"} if self.hs else {}) | outputs

    def _weight_bytes(self, words: int) -> dict[str, int]:
        outputs = dict.fromkeys(self._outputs_in_use().values(), 4 * words * self.layer1_size)
        return {"vectors": 4 * words * int(self.vector_size), **outputs}

    def _add_rows(self, vocabulary: Vocabulary, kept: int) -> None:
        shape = len(vocabulary.keys), self.layer1_size
        outputs = {
            name: weights.zero_rows(getattr(self, name, None), kept, *shape)
            for name, in_use in (("syn1", self.hs), ("syn1neg", self._has_output_rows()))
            if in_use or hasattr(self, name)
        }
        self._add_input_rows(vocabulary, kept)
        vars(self).update(outputs)
        self._tree = self._tree.grown(vocabulary.counts) if self._tree and kept else None

    def _add_input_rows(self, vocabulary: Vocabulary, kept: int) -> None:
        wv, words = self.wv, len(vocabulary.keys)
        wv.vectors = weights.random_rows(wv.vectors, kept, words, int(self.vector_size), self.seed)
        wv.vectors_lockf = weights.grown_locks(weights.locks(wv, "vectors_lockf"), kept, words)

    def _start_from(self, rows: Ids, vectors: Floats, freeze: bool) -> None:
        wv = self.wv
        wv.vectors[rows] = vectors
        if freeze:
            wv.vectors_lockf = weights.frozen(wv.vectors_lockf, rows, len(wv.vectors))

    def _install(self, vocabulary: Vocabulary, kept: int) -> None:
        super()._install(vocabulary, kept)
        self._tables = None
        self._set_sample_int()

    def _set_sample_int(self) -> None:
        """Give `wv` gensim's attribute for each word's chance of surviving subsampling."""
        self.wv.expandos["sample_int"] = sampling.keep_thresholds(self._counts(), self.sample)

    def _shape(self) -> tuple[int, int]:
        return len(self.wv.index_to_key), int(self.vector_size)

    def _input_weights(self) -> Weights:
        words = weights.trainable(self.wv, "vectors", self._shape())
        return Weights({"words": words}, {"words": weights.locks(self.wv, "vectors_lockf")})

    def _output_weights(self, name: str) -> Floats:
        shape = len(self.wv.index_to_key), self.layer1_size
        if not hasattr(self, name):  # Its loss was switched on after build_vocab.
            setattr(self, name, weights.zero_rows(None, 0, *shape))
        return weights.trainable(self, name, shape)

    def _weights(self) -> Weights:
        inputs = self._input_weights()
        outputs = {
            name: self._output_weights(array) for name, array in self._outputs_in_use().items()
        }
        return Weights(inputs.matrices | outputs, inputs.locks)

    def _ngram_rows(self) -> RowLists | None:
        return None

    def _tree_in_use(self) -> sampling.Tree | None:
        if self.hs and self._tree is None:
            self._tree = sampling.Tree.huffman(self._counts())
        return self._tree if self.hs else None

    def _word_tables(self, settings: SgdSettings, run: Run) -> WordTables:
        """The tables of the last run, unless something that they follow from has changed."""
        counts, tree, ngrams = self._counts(), self._tree_in_use(), self._ngram_rows()
        numbers, objects = (settings.sample, settings.noise_exponent), (counts, tree, ngrams)
        if self._tables is not None:
            (old_numbers, *old_objects), tables = self._tables
            if numbers == old_numbers and all(map(is_, objects, old_objects)):
                is_small = run.words * _COUNTS_CHECKED_PER_TOKEN < len(counts)
                if is_small or np.array_equal(counts, tables.counts):
                    return tables
        tables = WordTables(counts, *numbers, tree, ngrams)
        self._tables = (numbers, *objects), tables
        return tables

    def _examples(self, settings: SgdSettings, run: Run) -> WordWindows:
        tables = self._word_tables(settings, run)
        return WordWindows(settings, tables, self.wv.key_to_index, int(self.vector_size))

    def _trainer(self, corpus: Corpus, run: Run, backend: Backend) -> EpochTrainer:
        if len(self.wv.index_to_key) == 1 and (self.softmax or not self.negative):
            raise NothingToTrainError("a softmax over a vocabulary of one word cannot learn")
        source = self._examples(self._sgd_settings(), run)
        trainer = backend.sgd_trainer(source, corpus, run, self._sharing())
        self.wv.expandos["sample_int"] = source.tables.keep
        # The arrays are fetched for each epoch, since a callback may have rebound them.
        return lambda run, seeds, report: trainer.train_epoch(self._weights(), run, seeds, report)

    def _weight_state(self) -> dict[str, Any]:
        state = {name: getattr(self, name) for name in ("syn1neg", "syn1") if hasattr(self, name)}
        return state | ({"tree": self._tree.parents} if self._tree else {})

    def _restore_weights(self, state: dict[str, Any]) -> None:
        for name in ("syn1neg", "syn1"):
            if state.get(name) is not None:
                # Rows may since have been added to wv alone; `train` checks the count.
                shape = len(state[name]), self.layer1_size
                setattr(self, name, weights.checked(name, state[name], shape))
        if "tree" in state:
            self._tree = sampling.Tree(np.array(state["tree"], np.int32).reshape(2, -1))

    @classmethod
    def _from_gensim(cls, attributes: dict[str, Any]) -> "Word2Vec":
        expandos = attributes["wv"].expandos
        if "point" in expandos:
            nodes, codes = expandos.pop("point"), expandos.pop("code")
            tree = sampling.Tree.from_paths(nodes, [1 - np.asarray(code) for code in codes])
            attributes = attributes | {"tree": tree.parents}
        return cls._from_state(attributes)
