"""Skip-gram and CBOW on character n-grams (Bojanowski et al., 2017), and fastText's files."""

import codecs
import math
import weakref
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import chain
from typing import Any, cast

import numpy as np

from fastwv import sampling
from fastwv.arrays import Floats, Ids, Key
from fastwv.corpus import MAX_WORDS_IN_BATCH, Corpus
from fastwv.formats import facebook
from fastwv.formats.errors import FormatError
from fastwv.formats.facebook import Kind, Loss
from fastwv.formats.streams import Source, name_of
from fastwv.models import weights
from fastwv.models.base import EpochTrainer
from fastwv.models.callbacks import CallbackAny2Vec
from fastwv.models.subword_vectors import FastTextKeyedVectors
from fastwv.models.word2vec import Word2Vec
from fastwv.subwords import NgramTable, WordBuckets, ft_ngram_hashes, spell_all
from fastwv.training.backends import Backend
from fastwv.training.settings import Run, SgdSettings, whole_number
from fastwv.training.sgd import Weights
from fastwv.training.sources import WordWindows
from fastwv.training.vocabularies import RowLists
from fastwv.vocab import TrimRule, Vocabulary

__all__ = [
    "FastText",
    "FastTextKeyedVectors",
    "ft_ngram_hashes",
    "load_facebook_model",
    "load_facebook_vectors",
    "save_facebook_model",
]

# A generous guess at the buckets that a word adds to those of the others.
_BUCKETS_PER_WORD = 10


class FastText(Word2Vec):
    """Word2Vec in which a word is the mean of its own row and those of its character n-grams.

    So `wv` gives a vector to any word, seen or not. The keywords are those of `Word2Vec`, in the
    order of gensim's FastText, and these:

    Args:
        min_n, max_n: The shortest and longest n-grams of ``<word>``, in characters. There are
            none if `max_n` is less than `min_n`.
        bucket: N-grams are hashed into this many rows; only those in use take memory.
        word_ngrams: Must be 1, as in gensim.
        freeze: Also keeps the n-grams of the `pretrained` words fixed.
    """

    wv: FastTextKeyedVectors
    _ngrams: tuple[WordBuckets, "weakref.ref[NgramTable]", RowLists | None] | None = None

    def __init__(
        self,
        sentences: Any = None,
        corpus_file: Any = None,
        sg: int = 0,
        hs: int = 0,
        vector_size: int = 100,
        alpha: float | None = None,
        window: int = 5,
        min_count: float = 5,
        max_vocab_size: int | None = None,
        word_ngrams: int = 1,
        sample: float = 1e-3,
        seed: int | None = 1,
        workers: int | None = None,
        min_alpha: float = 1e-4,
        negative: int = 5,
        ns_exponent: float = 0.75,
        cbow_mean: int = 1,
        hashfxn: Callable[[Any], int] = hash,
        epochs: int = 5,
        null_word: int = 0,
        min_n: int = 3,
        max_n: int = 6,
        sorted_vocab: int = 1,
        bucket: int = 2_000_000,
        trim_rule: TrimRule | None = None,
        batch_words: int = MAX_WORDS_IN_BATCH,
        callbacks: Iterable[CallbackAny2Vec] = (),
        max_final_vocab: int | None = None,
        shrink_windows: bool = True,
        *,
        compute_loss: bool = False,
        comment: str | None = None,
        softmax: bool = False,
        cbow_exact: bool = False,
        deterministic: bool = False,
        pretrained: Any = None,
        freeze: bool = False,
        tokenizer: Any = None,
        encoding: str = "utf-8",
        progress: bool | None = None,
    ) -> None:
        shared = dict(locals())
        for name in ("self", "__class__", "word_ngrams", "min_n", "max_n", "bucket"):
            del shared[name]
        if word_ngrams != 1:
            raise NotImplementedError("word_ngrams must be 1: only classifiers use longer ones")
        self.word_ngrams, self.callbacks = word_ngrams, callbacks
        self.min_n, self.max_n = whole_number("min_n", min_n, 0), whole_number("max_n", max_n, 0)
        self.bucket = whole_number("bucket", bucket, 0) if max_n >= min_n else 0
        super().__init__(**shared)

    def _empty_vectors(self) -> FastTextKeyedVectors:
        return FastTextKeyedVectors(int(self.vector_size), self.min_n, self.max_n, self.bucket)

    def _weight_bytes(self, words: int) -> dict[str, int]:
        sizes = super()._weight_bytes(words)
        stored = len(self.wv._table.rows)
        unstored_words = max(words - len(self.wv), 0) if stored else words
        rows = min(stored + _BUCKETS_PER_WORD * unstored_words, self.wv.bucket)
        ngram_bytes = 4 * rows * int(self.vector_size)
        return sizes | {"vectors_vocab": sizes["vectors"], "vectors_ngrams": ngram_bytes}

    def _add_input_rows(self, vocabulary: Vocabulary, kept: int) -> None:
        wv, words, dim = self.wv, len(vocabulary.keys), int(self.vector_size)
        locks = weights.grown_locks(weights.locks(wv, "vectors_vocab_lockf"), kept, words)
        wv.vectors_vocab = weights.random_rows(wv.vectors_vocab, kept, words, dim, self.seed)
        wv.vectors_vocab_lockf, wv.buckets_word = locks, None
        if not kept:
            wv._table = NgramTable.untouched(dim, None if self.seed is None else int(self.seed))

    def _start_from(self, rows: Ids, vectors: Floats, freeze: bool) -> None:
        self.wv._fit_own_rows(rows.tolist(), vectors, freeze)

    def _refresh_vectors(self) -> None:
        super()._refresh_vectors()
        self.wv.adjust_vectors()

    def _ngram_rows(self) -> RowLists | None:
        """Each word's rows in the table, found again only when the buckets or the table change."""
        wv = self.wv
        buckets, table = wv._word_buckets(), wv._checked_table()
        known = self._ngrams
        if not (known and known[0] is buckets and known[1]() is table and table.rows.flags.carray):
            wv._table, rows = table.storing(buckets.buckets, wv.bucket)
            lists = RowLists(buckets.starts, rows) if len(rows) else None
            known = self._ngrams = buckets, weakref.ref(wv._table), lists
        return known[2]

    def _examples(self, settings: SgdSettings, run: Run) -> WordWindows:
        names = "vectors_vocab_lockf", "vectors_ngrams_lockf"
        locked = any((weights.locks(self.wv, name) != 1).any() for name in names)
        return replace(super()._examples(settings, run), locked=locked)

    def _input_weights(self) -> Weights:
        wv = self.wv
        table, locks = wv._checked_table(), weights.locks(wv, "vectors_ngrams_lockf")
        if len(locks) > 1 and table.buckets is not None and len(table.buckets):
            locks = locks[table.buckets % len(locks)]
        return Weights(
            {
                "words": weights.trainable(wv, "vectors_vocab", self._shape()),
                "features": table.rows,
            },
            {"words": weights.locks(wv, "vectors_vocab_lockf"), "features": locks},
        )

    def _trainer(self, corpus: Corpus, run: Run, backend: Backend) -> EpochTrainer:
        prepare = super()._trainer
        train_epoch, table = prepare(corpus, run, backend), self.wv._table

        def train_on_present_table(*arguments: Any) -> Any:
            nonlocal train_epoch, table
            if self.wv._table is not table:  # A callback has asked for vectors_ngrams.
                train_epoch, table = prepare(corpus, run, backend), self.wv._table
            return train_epoch(*arguments)

        return train_on_present_table

    @classmethod
    def _from_gensim(cls, attributes: dict[str, Any]) -> "FastText":
        settings = {name: getattr(attributes["wv"], name) for name in ("min_n", "max_n", "bucket")}
        return cast(FastText, super()._from_gensim(attributes | settings))


def load_facebook_vectors(
    path: Source, encoding: str = "utf-8", *, mmap: str | None = None
) -> FastTextKeyedVectors:
    """The vectors in a ``.bin`` file of Facebook's fastText, which may be compressed.

    A word that is not valid in `encoding` gets backslash escapes in its key, and keeps its vector.
    With ``mmap="r"`` the file is mapped, and only the rows that are looked up are ever read.
    """
    return _vectors_of(facebook.read(path, outputs=False, mmap=mmap), encoding)


def load_facebook_model(
    path: Source, encoding: str = "utf-8", *, mmap: str | None = None
) -> FastText:
    """As `load_facebook_vectors`, but the whole model, which can be trained further.

    The file keeps no learning rate or noise exponent, so those take `FastText`'s defaults.
    """
    saved = facebook.read(path, mmap=mmap)
    settings, tree_loss = saved.settings, saved.settings.loss == Loss.HIERARCHICAL
    try:
        model = FastText(
            sg=int(settings.kind == Kind.SKIP_GRAM),
            hs=int(tree_loss),
            softmax=settings.loss == Loss.SOFTMAX,
            negative=settings.negative if tree_loss else settings.negative or 5,
            vector_size=settings.dim,
            window=settings.window,
            epochs=max(settings.epochs, 1),
            min_count=settings.min_count,
            # From 1 on, fastText drops no word, where gensim takes the number for a count.
            sample=settings.sample if settings.sample < 1 else 0,
            min_n=settings.min_n,
            max_n=settings.max_n,
            bucket=settings.bucket,
        )
    except ValueError as error:
        raise FormatError(f"{name_of(path)} is damaged: {error}") from error
    model.wv = _vectors_of(saved, encoding)
    model.corpus_total_words, model.train_count = saved.dictionary.tokens, 1
    if tree_loss and len(model.wv):
        model._tree = sampling.Tree.huffman(saved.dictionary.counts)
    if model._has_output_rows():
        model.syn1neg = weights.zero_rows(None, 0, *model._shape())
    setattr(model, "syn1" if tree_loss else "syn1neg", saved.outputs)
    model._set_sample_int()
    return model


def save_facebook_model(
    model: FastText,
    path: Source,
    encoding: str | None = None,
    lr_update_rate: int = 100,
    word_ngrams: int = 1,
) -> None:
    """Write a ``.bin`` file for Facebook's fastText, atomically; a suffix like .gz compresses it.

    The file has a row for every bucket. Words keep the bytes that their n-grams were hashed
    from, so an `encoding` that would change those is refused.
    """
    if not isinstance(model, FastText):
        raise TypeError(f"save_facebook_model takes a FastText, not a {type(model).__name__}")
    model._check_not_diverged()
    wv = model.wv
    if not len(wv):
        raise ValueError("the model has no vocabulary: call build_vocab first")
    if encoding and spell_all(wv, encoding) != spell_all(wv, wv.encoding):
        raise ValueError(
            f"the n-grams were hashed in {wv.encoding}, so in {encoding} words would get other "
            "vectors; leave encoding out"
        )
    loss = Loss.HIERARCHICAL if model.hs else Loss.SOFTMAX if model.softmax else Loss.NEGATIVE
    settings = facebook.Settings(
        dim=wv.vector_size,
        window=int(model.window),
        epochs=int(model.epochs),
        min_count=math.ceil(model.min_count or 0),
        negative=int(model.negative),
        word_ngrams=word_ngrams,
        loss=loss,
        kind=Kind.SKIP_GRAM if model.sg else Kind.CBOW,
        bucket=wv.bucket,
        min_n=wv.min_n,
        max_n=wv.max_n if wv.bucket else 0,  # or fastText would divide by zero
        lr_update_rate=lr_update_rate,
        sample=model.sample or 0,
    )
    counts = model._counts()
    dictionary = facebook.Dictionary(wv._spell(wv.index_to_key), counts, model.corpus_total_words)
    own = weights.checked("vectors_vocab", wv.vectors_vocab, model._shape())
    inputs = chain([own], wv._checked_table().blocks(wv.bucket))

    outputs = np.zeros_like(own)
    # The file has no tree, so node rows mean something only in the one that its counts give.
    tree = model._tree if model.hs else None
    if tree is None or np.array_equal(tree.parents, sampling.Tree.huffman(counts).parents):
        trained = getattr(model, "syn1" if model.hs else "syn1neg", outputs)
        outputs[: len(trained)] = trained
    facebook.write(path, settings, dictionary, inputs, outputs)


def _vectors_of(saved: facebook.Model, encoding: str) -> FastTextKeyedVectors:
    settings, words = saved.settings, saved.dictionary.words
    bucket = settings.bucket if settings.max_n >= settings.min_n else 0
    wv = FastTextKeyedVectors(settings.dim, settings.min_n, settings.max_n, bucket)
    wv.encoding = codecs.lookup(encoding).name
    wv.index_to_key, wv._spellings = _keys_of(words, wv.encoding)
    wv.key_to_index = dict(zip(wv.index_to_key, range(len(words)), strict=True))
    wv.expandos["count"] = saved.dictionary.counts
    wv.vectors_vocab = saved.inputs[: len(words)]
    wv._table = NgramTable(saved.inputs[len(words) :][:bucket])
    wv.adjust_vectors()
    return wv


def _keys_of(words: list[bytes], encoding: str) -> tuple[list[str], dict[Key, bytes]]:
    """A distinct key for each word, and the bytes of the keys that do not spell their word."""
    keys = [word.decode(encoding, "backslashreplace") for word in words]
    spelled = spell_all(keys, encoding)
    spellings: dict[Key, bytes] = {}
    if spelled != words:
        taken = {key for key, own, word in zip(keys, spelled, words, strict=True) if own == word}
        for row, word in enumerate(words):
            if spelled[row] != word:
                while keys[row] in taken:
                    keys[row] += f"#{row}"
                taken.add(keys[row])
                spellings[keys[row]] = word
    return keys, spellings
