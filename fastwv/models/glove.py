"""GloVe (Pennington, Socher and Manning, 2014)."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastwv import vocab
from fastwv.arrays import Floats, Ids, Key
from fastwv.corpus import Census, Corpus, Piece
from fastwv.corpus.lexicon import Lexicon
from fastwv.formats import stanford
from fastwv.formats.atomic import atomic_write
from fastwv.formats.streams import Source
from fastwv.models import weights
from fastwv.models.base import EmbeddingModel, EpochTrainer
from fastwv.models.callbacks import CallbackAny2Vec
from fastwv.models.cooccurrences import Cooccurrences
from fastwv.models.keyedvectors import KeyedVectors
from fastwv.training.backends import Backend
from fastwv.training.cooccurrence import CountSettings
from fastwv.training.epoch import Tally
from fastwv.training.glove import Factors, GloveTrainer, GroupedTrainer, Side
from fastwv.training.settings import Run, real_number, switch, worker_count

_ARRAYS = ("context_vectors", "word_biases", "context_biases", "_word_squares", "_context_squares")


@dataclass(frozen=True)
class _FixedCensus(Census):
    """The census of ready-made counts, whose vocabulary was chosen when they were made."""

    vocabulary: vocab.Vocabulary


class _Counted(Corpus):
    """Ready-made counts, in the place of a corpus."""

    def __init__(self, counts: Cooccurrences) -> None:
        if len(counts.keys) != counts._tiles.words or len(set(counts.keys)) != len(counts.keys):
            raise ValueError(f"the counts need {counts._tiles.words:,} distinct keys, one a row")
        self.counts = counts

    def census(self) -> Census:
        vocabulary = vocab.Vocabulary(list(self.counts.keys), self.counts.word_counts.copy())
        words = max(int(vocabulary.counts.sum()), 1)
        return _FixedCensus(vocabulary.counts, 0, words, Lexicon(), vocabulary)

    def reader(self, key_to_index: Mapping[Key, int]) -> Callable[[], Iterator[Piece]]:
        raise TypeError("co-occurrence counts hold no sentences")


class GloVe(EmbeddingModel):
    """Word vectors whose dot products fit the logarithms of co-occurrence counts.

    Given a corpus, the constructor builds the vocabulary, counts and trains. The vectors are then
    in `wv`, and each epoch's mean cost is in `history`. The same seed gives the same vectors with
    any `workers` and `max_memory`.

    Args:
        sentences: Token lists or any other kind of corpus; or counts, as `Cooccurrences` or a
            `scipy.sparse` matrix, which are used whole, whatever `min_count` and `window` say.
        corpus_file: A text file with one sentence a line; also a folder, a glob or a URL.
        vector_size: Numbers in each vector.
        window: The farthest apart that two words co-occur, once rare words are dropped.
        x_max: Counts below this weigh less in the loss.
        power: A count's weight is ``min(count / x_max, 1) ** power``.
        alpha: AdaGrad's learning rate.
        min_alpha: If given, the rate falls linearly to this over the run.
        epochs: Passes over the counts.
        symmetric: Counts both sides of a word; otherwise cell (i, j) counts i to the left of j.
        distance_weighting: Words d apart count 1/d, instead of 1.
        add_context: `wv` holds word + context vectors, instead of the word vectors alone.
        min_count: Rarer words are ignored.
        max_vocab_size: Bounds the memory for the vocabulary, by pruning rare tokens on the way.
        max_final_vocab: Raises `min_count` until at most this many words are left.
        trim_rule: ``rule(word, count, min_count)``, which can overrule `min_count`.
        max_memory: Bytes for counting and counts, beyond which they go to a temporary file; by
            default, a quarter of the memory.
        seed: Of the first weights and the order of the cells.
        workers: Threads; by default, one for each core that this process may use.
        callbacks: `CallbackAny2Vec` objects for the training that the constructor starts.
        pretrained: Vectors (KeyedVectors, a model, a dict or a path) for known words to start from.
        freeze: Keeps the `pretrained` vectors fixed, so that only other words move.
        tokenizer: How raw text is split, if not at whitespace.
        encoding: Of text files.
        progress: Shows or hides the progress bar; by default, only people see it.
    """

    context_vectors: Floats
    """The vector of each word as a column of the counts."""
    word_biases: Floats
    """The bias of each word as a row."""
    context_biases: Floats
    """The bias of each word as a column."""
    _word_squares: Floats
    _context_squares: Floats

    def __init__(
        self,
        sentences: Any = None,
        corpus_file: Any = None,
        *,
        vector_size: int = 100,
        window: int = 10,
        x_max: float = 10,
        power: float = 0.75,
        alpha: float = 0.1,
        min_alpha: float | None = None,
        epochs: int = 15,
        symmetric: bool = True,
        distance_weighting: bool = True,
        add_context: bool = True,
        min_count: float = 5,
        max_vocab_size: int | None = None,
        max_final_vocab: int | None = None,
        trim_rule: vocab.TrimRule | None = None,
        max_memory: float | None = None,
        seed: int | None = 1,
        workers: int | None = None,
        callbacks: Iterable[CallbackAny2Vec] = (),
        pretrained: Any = None,
        freeze: bool = False,
        tokenizer: Any = None,
        encoding: str = "utf-8",
        progress: bool | None = None,
    ) -> None:
        self.vector_size, self.alpha, self.min_alpha = vector_size, alpha, min_alpha
        self.epochs, self.seed, self.workers = epochs, seed, worker_count(workers)
        self.min_count, self.max_final_vocab = min_count, max_final_vocab
        self.max_vocab_size, self.max_memory = max_vocab_size, max_memory
        self.window, self.symmetric, self.distance_weighting = window, symmetric, distance_weighting
        self.x_max, self.power = x_max, power
        self.tokenizer, self.encoding, self.progress = tokenizer, encoding, progress
        self._summed = switch("add_context", add_context)
        super().__init__(pretrained, freeze)
        self.wv = KeyedVectors(int(vector_size))
        self._add_rows(vocab.Vocabulary([], np.zeros(0, np.int64)), kept=0)
        if sentences is not None or corpus_file is not None:
            self.update(sentences, corpus_file, trim_rule=trim_rule, callbacks=callbacks)

    @property
    def add_context(self) -> bool:
        """Whether `wv` holds word + context vectors. Setting it changes `wv` at once."""
        return self._summed

    @add_context.setter
    def add_context(self, summed: bool) -> None:
        if switch("add_context", summed) != self._summed:
            self.wv.vectors = (np.add if summed else np.subtract)(
                self.wv.vectors, self.context_vectors
            )
            self._summed = bool(summed)

    @property
    def word_vectors(self) -> Floats:
        """The vector of each word as a row of the counts: a read-only copy, derived from `wv`."""
        vectors: Floats = self.wv.vectors - (self.context_vectors if self._summed else 0)
        vectors.flags.writeable = False
        return vectors

    def save_stanford(self, vocab_file: Source, parameter_file: Source) -> None:
        """Write the vocabulary, and all vectors and biases as Stanford's ``glove -binary 1`` does.

        For its text format, call ``wv.save_word2vec_format(path, write_header=False)``.
        """
        self._check_can_train()
        sides = (self.word_vectors, self.word_biases), (self.context_vectors, self.context_biases)
        with atomic_write(vocab_file) as words, atomic_write(parameter_file) as parameters:
            stanford.write_vocabulary(words, self.wv.index_to_key, self._counts())
            stanford.write_parameters(parameters, sides)

    @classmethod
    def from_stanford(cls, vocab_file: Source, parameter_file: Source, **settings: Any) -> "GloVe":
        """The model that Stanford's ``glove -binary 1`` wrote; `settings` go to the constructor."""
        keys, counts = stanford.read_vocabulary(vocab_file, settings.get("encoding", "utf-8"))
        (words, contexts), biases = stanford.read_parameters(parameter_file, len(keys))
        model = cls(vector_size=words.shape[1], **settings)
        model._install(vocab.Vocabulary(keys, counts), kept=0)
        model.wv.vectors[...] = words + contexts if model.add_context else words
        model.context_vectors[...] = contexts
        model.word_biases[...], model.context_biases[...] = biases
        model.train_count = 1
        return model

    def _count_settings(self) -> CountSettings:
        return CountSettings.checked(
            self.window, self.symmetric, self.distance_weighting, self.max_memory, self.workers
        )

    def _check_settings(self) -> None:
        super()._check_settings()
        self._count_settings()
        real_number("power", self.power, 0)
        if real_number("x_max", self.x_max) <= 0:
            raise ValueError(f"x_max must be above 0, not {self.x_max!r}")

    def _open(self, corpus_iterable: Any, corpus_file: Any, *, remember: bool = False) -> Corpus:
        source = corpus_iterable
        sparse = sys.modules.get("scipy.sparse")  # Whoever holds such a matrix has imported it.
        is_matrix = sparse is not None and sparse.issparse(source)
        if corpus_file is not None or not (is_matrix or isinstance(source, Cooccurrences)):
            return super()._open(corpus_iterable, corpus_file, remember=remember)
        if self._opened is not None and self._opened[0] is source:
            return self._opened[1]
        if is_matrix:
            keys = self.wv.index_to_key or None
            if keys and isinstance(keys[0], int) and keys != list(range(len(keys))):
                raise ValueError(
                    "the model's keys are integers, so the matrix's rows could be in their order "
                    "or in that of wv.index_to_key: pass Cooccurrences.from_sparse(matrix, keys)"
                )
            options: dict[str, Any] = {"max_memory": self.max_memory, "workers": self.workers}
            corpus = _Counted(Cooccurrences.from_sparse(source, keys, **options))
        else:
            corpus = _Counted(source)
        self._opened = (source, corpus) if remember else None
        return corpus

    def _choose_words(
        self,
        tokens: vocab.Counted,
        update: bool,
        keep_raw_vocab: bool,
        trim_rule: vocab.TrimRule | None,
        min_count: float | None = None,
        dry_run: bool = False,
    ) -> None:
        if not isinstance(tokens, _FixedCensus):
            super()._choose_words(tokens, update, keep_raw_vocab, trim_rule, min_count, dry_run)
        elif not dry_run:
            chosen = tokens.vocabulary
            if update:
                counts = dict(zip(chosen.keys, chosen.counts.tolist(), strict=True))
                chosen = vocab.extend(self._vocabulary(), vocab.Frequencies(counts), 0, None)
            self._install(chosen, kept=len(self.wv.index_to_key) if update else 0)

    def _weight_bytes(self, words: int) -> dict[str, int]:
        matrix, states = 4 * words * int(self.vector_size), 32 * words
        return {"vectors": matrix, "context_vectors": matrix, "training": 2 * (matrix + states)}

    def _add_rows(self, vocabulary: vocab.Vocabulary, kept: int) -> None:
        wv, words, dim = self.wv, len(vocabulary.keys), int(self.vector_size)
        seed = None if self.seed is None else int(self.seed)
        # A stream of its own, since equal word and context vectors would stay equal.
        context_seed = None if seed is None else seed + 2**128
        old = self.context_vectors if kept else None
        vectors = weights.random_rows(wv.vectors, kept, words, dim, seed)
        contexts = weights.random_rows(old, kept, words, dim, context_seed)
        if self._summed:
            vectors[kept:] += contexts[kept:]
        arrays = {"context_vectors": contexts}
        for name, shape in self._shapes(words).items():
            if name not in arrays:
                arrays[name] = np.full(shape, name.endswith("squares"), np.float32)
                if kept:
                    arrays[name][:kept] = weights.checked(
                        name, getattr(self, name), (kept, *shape[1:])
                    )
        wv.vectors_lockf = weights.grown_locks(weights.locks(wv, "vectors_lockf"), kept, words)
        wv.vectors = vectors
        vars(self).update(arrays)

    def _shapes(self, words: int) -> dict[str, tuple[int, ...]]:
        shapes = (words, int(self.vector_size)), (words,), (words,), (words, 2), (words, 2)
        return dict(zip(_ARRAYS, shapes, strict=True))

    def _start_from(self, rows: Ids, vectors: Floats, freeze: bool) -> None:
        wv = self.wv
        wv.vectors[rows] = vectors
        if self._summed:
            self.context_vectors[rows] = vectors / 2
        if freeze:
            wv.vectors_lockf = weights.frozen(wv.vectors_lockf, rows, len(wv.vectors))

    def _factors(self) -> Factors:
        shapes = self._shapes(len(self.wv.index_to_key))
        contexts, word_biases, context_biases, word_squares, context_squares = (
            weights.trainable(self, name, shape) for name, shape in shapes.items()
        )
        vectors = weights.trainable(self.wv, "vectors", contexts.shape)
        locks = weights.locks(self.wv, "vectors_lockf")
        context_locks = locks if self._summed else np.ones(1, np.float32)
        return Factors(
            Side(vectors, word_biases, word_squares, locks),
            Side(contexts, context_biases, context_squares, context_locks),
            self._summed,
        )

    def _trainer(self, corpus: Corpus, run: Run, backend: Backend) -> EpochTrainer:
        trainer = self._glove_trainer(corpus, backend)
        if trainer is None:
            return lambda run, seeds, report: Tally(raw_words=run.words)
        # The arrays are fetched for each epoch, since a callback may have rebound them.
        return lambda run, seeds, report: trainer.train_epoch(self._factors(), run, seeds, report)

    def _glove_trainer(self, corpus: Corpus, backend: Backend) -> GroupedTrainer | None:
        """None if nothing co-occurs."""
        objective = int(self.vector_size), self.x_max, self.power
        if not isinstance(corpus, _Counted):
            counting = corpus, self._count_settings(), self.wv.key_to_index
            return backend.glove_trainer(*counting, *objective)
        tiles, rows = corpus.counts._tiles, self._rows_of(corpus.counts.keys)
        workers = worker_count(self.workers)
        return GloveTrainer(tiles, rows, *objective, workers) if tiles.tickets else None

    def _rows_of(self, keys: list[Key]) -> NDArray[np.intp]:
        try:
            return np.fromiter(map(self.wv.key_to_index.__getitem__, keys), np.intp, len(keys))
        except KeyError as error:
            raise ValueError(
                f"the counts do not match the model's vocabulary, which lacks {error.args[0]!r}; "
                "call update(counts) to add their words"
            ) from None

    def _weight_state(self) -> dict[str, Any]:
        return {name.lstrip("_"): getattr(self, name) for name in _ARRAYS}

    def _restore_weights(self, state: dict[str, Any]) -> None:
        # Rows may since have been added to wv alone; `train` checks the count.
        for name, shape in self._shapes(len(state["context_vectors"])).items():
            setattr(self, name, weights.checked(name, state[name.lstrip("_")], shape))
