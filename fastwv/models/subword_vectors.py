"""Vectors for any word, seen or not, from its character n-grams."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from fastwv import search, subwords
from fastwv.arrays import Floats, Key
from fastwv.formats.streams import Source
from fastwv.models import weights
from fastwv.models.keyedvectors import KeyedVectors
from fastwv.models.vector_store import as_list
from fastwv.subwords import NgramTable, WordBuckets

Vectors = TypeVar("Vectors", bound="FastTextKeyedVectors")


class FastTextKeyedVectors(KeyedVectors):
    """The vectors of a FastText model.

    A known word's vector is the mean of its own row, in `vectors_vocab`, and the rows of its
    n-grams. Any other string gets the mean of its n-grams' rows, or zeros if it has none; so
    ``word in wv`` is always true, and `has_index_for` tests the vocabulary.
    """

    #: N-grams hash as in Facebook's fastText, which those of early gensim did not.
    compatible_hash = True

    _unsaved = KeyedVectors._unsaved | {"vectors", "ngrams", "spellings"}
    _vectors: NDArray[Any] | None

    def __init__(
        self,
        vector_size: int,
        min_n: int,
        max_n: int,
        bucket: int,
        count: int = 0,
        dtype: DTypeLike = np.float32,
    ) -> None:
        subwords.check_settings(min_n, max_n, bucket)
        super().__init__(vector_size, count, dtype)
        self.min_n, self.max_n, self.bucket = min_n, max_n, bucket
        #: In which keys are spelled before their n-grams are hashed.
        self.encoding = "utf-8"
        #: Each known word's own row.
        self.vectors_vocab: Floats = np.zeros((count, vector_size), np.float32)
        #: Scales training's updates to each bucket's row, or to all if it has one element.
        self.vectors_ngrams_lockf: Floats = np.ones(1, np.float32)
        self._table = NgramTable.untouched(vector_size, 0)
        # The bytes of the keys that stand for words which could not be decoded.
        self._spellings: dict[Key, bytes] = {}
        self._buckets: WordBuckets | list[Any] | None = None

    @property
    def vectors(self) -> NDArray[Any]:
        """The vectors of the known words, composed when first needed after training."""
        if self._vectors is None:
            own = np.ascontiguousarray(self.vectors_vocab, np.float32)
            self._vectors = self._checked_table().average(self._word_buckets(), own)
        return self._vectors

    @vectors.setter
    def vectors(self, vectors: NDArray[Any]) -> None:
        self._vectors = vectors

    @property
    def vectors_ngrams(self) -> Floats:
        """The row of every bucket. Only those in use take memory until you ask for this array."""
        self._table = self._table.full(self.bucket)
        return self._table.rows

    @vectors_ngrams.setter
    def vectors_ngrams(self, rows: Floats) -> None:
        rows = np.ascontiguousarray(rows, np.float32) if isinstance(rows, np.ndarray) else rows
        self._table = NgramTable(rows, None, self._table.seed)

    @property
    def vectors_vocab_lockf(self) -> Floats:
        """Scales training's updates to the words' own rows; another name for `vectors_lockf`."""
        return self.vectors_lockf

    @vectors_vocab_lockf.setter
    def vectors_vocab_lockf(self, locks: Floats) -> None:
        self.vectors_lockf = locks

    @property
    def buckets_word(self) -> list[Any]:
        """An array of buckets for each known word. Training follows what you put here."""
        if not (isinstance(self._buckets, list) and len(self._buckets) == len(self)):
            self._buckets = self._word_buckets().lists()
        return self._buckets

    @buckets_word.setter
    def buckets_word(self, lists: Iterable[Any] | None) -> None:
        self._buckets = None if lists is None else list(lists)

    def recalc_char_ngram_buckets(self) -> None:
        """Find `buckets_word` from the keys. A subclass can set it to n-grams of its own."""
        self._buckets = self._hash(self.index_to_key)

    def adjust_vectors(self) -> None:
        """Compose `vectors` anew; call this after changing `vectors_vocab` or `vectors_ngrams`."""
        self._vectors = self.norms = None

    def __contains__(self, key: Key) -> bool:
        return self._can_compose(key) or self.has_index_for(key)

    def get_vector(self, key: Key, norm: bool = False) -> NDArray[Any]:
        """The vector of any string, read-only; with `norm`, scaled to length 1."""
        if key in self.key_to_index or not self._can_compose(key):
            return super().get_vector(key, norm)
        word = subwords.spell(key, self.encoding)
        vector = self._checked_table().average_one(word, self.min_n, self.max_n, self.bucket)
        if norm:
            vector = search.unit(vector).astype(np.float32, copy=False)
        vector.setflags(write=False)
        return vector

    def get_sentence_vector(self, sentence: Iterable[Key]) -> NDArray[Any]:
        """The mean of the unit vectors of a list of tokens."""
        if isinstance(sentence, str | bytes):
            raise TypeError("get_sentence_vector takes a list of tokens, such as sentence.split()")
        return self.get_mean_vector(sentence)

    def add_vectors(
        self,
        keys: Key | Iterable[Key],
        weights: ArrayLike,
        extras: Mapping[str, Sequence[Any]] | None = None,
        replace: bool = False,
    ) -> None:
        """As in `KeyedVectors`. Each word's own row makes up for what its n-grams add."""
        single = self._is_one_key(keys) or (isinstance(keys, tuple) and np.ndim(weights) == 1)
        listed: list[Any] = [keys] if single else as_list(keys)
        chosen = {key for key in listed if replace or key not in self.key_to_index}
        super().add_vectors(listed, weights, extras, replace)
        rows = [self.key_to_index[key] for key in chosen]
        self._fit_own_rows(rows, self.vectors[rows])

    def intersect_word2vec_format(
        self, fname: Source, lockf: float = 0.0, *options: Any, **named: Any
    ) -> None:
        """As in `KeyedVectors`. A `lockf` of 0 freezes those words' n-grams too."""
        locks = np.resize(self.vectors_lockf, len(self))
        # No lock is NaN, which therefore marks the rows that the file has.
        super().intersect_word2vec_format(fname, np.nan, *options, **named)
        rows = np.flatnonzero(np.isnan(self.vectors_lockf)).tolist()
        locks[rows] = lockf
        self.vectors_lockf = locks
        self._fit_own_rows(rows, self.vectors[rows], freeze=lockf == 0)

    def resize_vectors(self, seed: int | None = 0) -> None:
        """Give each entry of `index_to_key` a row of its own; new ones are small and random."""
        self.vectors = self.vectors_vocab
        super().resize_vectors(seed)
        self.vectors_vocab, self._buckets = self.vectors, None
        self.adjust_vectors()

    def sort_by_descending_frequency(self) -> None:
        """Reorder the rows so that the commonest keys come first."""
        before = self.key_to_index
        super().sort_by_descending_frequency()
        order = [before[key] for key in self.index_to_key]
        self.vectors_vocab, lists = self.vectors_vocab[order], self._buckets
        self._buckets = [lists[row] for row in order] if isinstance(lists, list) else None

    @classmethod
    def load_word2vec_format(cls, *arguments: Any, **options: Any) -> Any:
        """Plain `KeyedVectors`, since such a file holds no n-grams."""
        return KeyedVectors.load_word2vec_format(*arguments, **options)

    def _can_compose(self, key: Key) -> bool:
        return self.bucket > 0 and isinstance(key, (str, bytes))

    def _vectors_of(self, keys: Sequence[Key]) -> NDArray[Any]:
        if type(self).get_vector is not FastTextKeyedVectors.get_vector:
            return super()._vectors_of(keys)
        find = self.key_to_index.get
        rows = np.array([find(key, -1) for key in keys], np.intp)
        if self.bucket == 0 or not set(map(type, keys)) <= {str}:
            rows[:] = [self.get_index(key, -1 if self._can_compose(key) else None) for key in keys]
        unseen = rows < 0
        if not unseen.any():
            return np.asarray(self.vectors).take(rows, axis=0)
        words = [keys[i] for i in np.flatnonzero(unseen).tolist()]
        composed = self._checked_table().average(self._hash(words))
        if len(words) == len(keys):
            return composed
        vectors = np.asarray(self.vectors).take(rows, axis=0)
        vectors[unseen] = composed
        return vectors

    def _spell(self, keys: Sequence[Key]) -> list[bytes]:
        words = subwords.spell_all(keys, self.encoding)
        return list(map(self._spellings.get, keys, words)) if self._spellings else words

    def _hash(self, keys: Sequence[Key]) -> WordBuckets:
        return WordBuckets.of_words(self._spell(keys), self.min_n, self.max_n, self.bucket)

    def _word_buckets(self) -> WordBuckets:
        """The buckets of the known words, found again only when the keys have changed."""
        known = self._buckets
        if known is None or len(self) != len(known if isinstance(known, list) else known[0][1:]):
            self.recalc_char_ngram_buckets()
        if isinstance(self._buckets, WordBuckets):
            return self._buckets
        return WordBuckets.of_lists(self._buckets or [], self.bucket)

    def _checked_table(self) -> NgramTable:
        self._table.check(self.bucket, self.vector_size)
        return self._table

    def _fit_own_rows(self, rows: list[int], vectors: NDArray[Any], freeze: bool = False) -> None:
        """Set these words' own rows so that, with their n-grams, they have those vectors."""
        own_rule = (
            type(self).recalc_char_ngram_buckets is FastTextKeyedVectors.recalc_char_ngram_buckets
        )
        if own_rule and not isinstance(self._buckets, list):
            words = self._hash([self.index_to_key[row] for row in rows])
        else:
            words = WordBuckets.of_lists([self.buckets_word[row] for row in rows], self.bucket)
        sizes = np.diff(words.starts)[:, np.newaxis]
        own = (sizes + 1) * vectors - sizes * self._checked_table().average(words)
        self.vectors_vocab[rows] = own
        if freeze:
            own_rows = np.array(rows, np.int32)
            self.vectors_lockf = weights.frozen(self.vectors_lockf, own_rows, len(self))
        if freeze and self.bucket:
            locks = self.vectors_ngrams_lockf
            self.vectors_ngrams_lockf = weights.frozen(locks, words.buckets, self.bucket)

    def _append(self, keys: list[Key]) -> None:
        super()._append(keys)
        if keys:
            self.vectors_vocab = self._resized("vectors_vocab", self.vectors_vocab, len(self))
            self._buckets = None

    def _state(self) -> dict[str, Any]:
        table = self._checked_table().compact()
        return super()._state() | {
            "min_n": self.min_n,
            "max_n": self.max_n,
            "bucket": self.bucket,
            "encoding": self.encoding,
            "spellings": self._spellings,
            "vectors_vocab": self.vectors_vocab,
            "vectors_ngrams_lockf": self.vectors_ngrams_lockf,
            "ngrams": {"rows": table.rows, "buckets": table.buckets, "seed": table.seed},
        }

    def _restore(self, state: dict[str, Any]) -> None:
        settings = state["min_n"], state["max_n"], state["bucket"]
        FastTextKeyedVectors.__init__(self, state["vectors"].shape[-1], *settings)
        super()._restore(state)
        self.encoding, self._spellings = state["encoding"], dict(state["spellings"])
        shape = len(self), self.vector_size
        self.vectors_vocab = weights.checked("vectors_vocab", state["vectors_vocab"], shape)
        self.vectors_ngrams_lockf = np.asarray(state["vectors_ngrams_lockf"], np.float32)
        self._table = NgramTable(**state["ngrams"])
        self._checked_table().take(np.empty(0, np.int32))  # Reading checks the buckets.

    @classmethod
    def _from_gensim(cls: type[Vectors], attributes: dict[str, Any]) -> Vectors:
        if not attributes.get("compatible_hash", False):
            raise ValueError("its n-grams have the faulty hashes of gensim before 3.7")
        state = dict(attributes)
        keys, own = state["index_to_key"], state["vectors_vocab"]
        for derived in ("buckets_word", "compatible_hash"):
            state.pop(derived, None)
        rows = state.pop("vectors_ngrams", None)
        table = NgramTable.untouched(own.shape[1], 0) if rows is None else NgramTable(rows)
        state["vectors_lockf"] = state.pop("vectors_vocab_lockf", [1.0])
        state.setdefault("vectors_ngrams_lockf", [1.0])
        wv = super()._from_gensim(
            state
            | {
                "vectors": own,
                "encoding": "utf-8",
                # gensim takes the n-grams of a bytes key from its printed form.
                "spellings": {k: repr(k).encode() for k in keys if isinstance(k, bytes)},
                "ngrams": {"rows": table.rows, "buckets": table.buckets, "seed": table.seed},
            }
        )
        if (row := wv.key_to_index.get("</s>")) is not None:
            # gensim gives this word n-grams; here its own row is its whole vector.
            hashes = subwords.ft_ngram_hashes("</s>", wv.min_n, wv.max_n, wv.bucket)
            wv.vectors_vocab = own.copy()
            [wv.vectors_vocab[row]] = table.average(
                WordBuckets.of_lists([hashes], wv.bucket), own[[row]]
            )
        wv.adjust_vectors()
        return wv
