"""KeyedVectors: a set of vectors with its queries, its files and its scores."""

import logging
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fastwv.arrays import Key
from fastwv.corpus import Tokenizer
from fastwv.evaluation import read_analogies, read_word_pairs, score_analogies, score_word_pairs
from fastwv.formats import word2vec
from fastwv.formats.atomic import atomic_write
from fastwv.formats.errors import FormatError
from fastwv.formats.streams import Source, name_of
from fastwv.models.persistence import Keys, Saveable
from fastwv.models.vector_queries import VectorQueries
from fastwv.models.vector_store import as_list
from fastwv.torch import Encoder, to_torch

__all__ = ["REAL", "KeyedVectors"]

logger = logging.getLogger(__name__)

REAL = np.float32

Vectors = TypeVar("Vectors", bound="KeyedVectors")

_ANALOGY_METHODS = {"most_similar": "3CosAdd", "most_similar_cosmul": "3CosMul"}


class Evaluation(tuple[Any, ...]):
    """The tuple that gensim returns, which also knows how many items the vectors covered."""

    covered: int
    total: int


class KeyedVectors(VectorQueries, Saveable):
    """Vectors looked up by key: words, ids, or anything hashable.

    ``KeyedVectors(vector_size)`` is empty; `count` sets rows aside for keys to be added.
    `mapfile_path` has no effect, as in gensim.
    """

    _unsaved = frozenset({"key_to_index", "norms", "mapfile_path", "vector_size"})
    # gensim's users often open a whole model this way, and then take its `wv`.
    _loads_any_model = True

    @classmethod
    def load_word2vec_format(
        cls: type[Vectors],
        fname: Source,
        fvocab: Source | None = None,
        binary: bool = False,
        encoding: str = "utf8",
        unicode_errors: str = "strict",
        limit: int | None = None,
        datatype: DTypeLike = REAL,
        no_header: bool = False,
    ) -> Vectors:
        """Read a word2vec text or binary file, a fastText ``.vec`` file, or GloVe's text.

        `limit` reads only the first rows. Counts come from the vocabulary file `fvocab`, or are
        made up in descending order. A missing header is noticed without `no_header`, which
        matters only for vectors of one number.
        """
        options = word2vec.ReadOptions(encoding, unicode_errors, limit, datatype)
        counts = None if fvocab is None else word2vec.read_counts(fvocab, options)
        index, vectors = _read_vectors(fname, options, binary, no_header)
        wv = cls(vectors.shape[1])
        wv.index_to_key, wv.key_to_index, wv.vectors = list(index), index, vectors
        if counts is None:
            wv.expandos["count"] = np.arange(len(index), 0, -1, dtype=np.int64)
            return wv
        if missing := [key for key in index if key not in counts]:
            logger.warning("fvocab lacks %d keys, such as %r: count 0", len(missing), missing[0])
        wv.expandos["count"] = np.array([counts.get(key, 0) for key in index], np.int64)
        return wv

    def save_word2vec_format(
        self,
        fname: Source,
        fvocab: Source | None = None,
        binary: bool = False,
        total_vec: int | None = None,
        write_header: bool = True,
        prefix: str = "",
        append: bool = False,
        sort_attr: str = "count",
    ) -> None:
        """Write a word2vec file, atomically, in descending order of `sort_attr` if there is one.

        `fvocab` receives that attribute. ``write_header=False`` gives GloVe's format. To join
        sets in one file, give the first the `total_vec` of all, and `append` the others without
        a header. A key that the format cannot hold raises ValueError before anything is written.
        """
        count = self._span(None).stop
        order = np.arange(count, dtype=np.int64)
        if (column := self.expandos.get(sort_attr)) is not None:
            # Reversed twice, for a descending order in which equals keep their places.
            order = order[::-1][np.argsort(column[:count][::-1], kind="stable")[::-1]]
        elif fvocab is not None:
            raise AttributeError(f"cannot write fvocab, since the keys have no {sort_attr!r}")
        keys = word2vec.encode_keys(
            map(self.index_to_key.__getitem__, order.tolist()), binary=binary, prefix=prefix
        )
        announced = (count if total_vec is None else total_vec) if write_header else None
        with ExitStack() as files:
            if fvocab is not None:
                stream = files.enter_context(atomic_write(fvocab, append=append))
                word2vec.write_counts(stream, keys, self.expandos[sort_attr][order].tolist())
                stream.flush()
            stream = files.enter_context(atomic_write(fname, append=append))
            word2vec.write_vectors(
                stream, keys, self.vectors, order, binary=binary, header_count=announced
            )

    def intersect_word2vec_format(
        self,
        fname: Source,
        lockf: float = 0.0,
        binary: bool = False,
        encoding: str = "utf8",
        unicode_errors: str = "strict",
    ) -> None:
        """Overwrite the vectors of the keys that a word2vec file also has; add no keys.

        Their `vectors_lockf` becomes `lockf`: 0 freezes them in training, and 1 leaves them free.
        """
        # Files spell integer keys as numerals.
        own = {
            str(k): row for k, row in self.key_to_index.items() if isinstance(k, int | np.integer)
        }
        own.update(self.key_to_index)
        options = word2vec.ReadOptions(encoding, unicode_errors, dtype=self.vectors.dtype, only=own)
        index, vectors = _read_vectors(fname, options, binary)
        if vectors.shape[1] != self.vector_size:
            raise FormatError(
                f"{name_of(fname)} has vectors of {vectors.shape[1]} numbers, "
                f"but vector_size is {self.vector_size}"
            )
        rows = [own[key] for key in index]
        self.vectors[rows] = vectors
        self.vectors_lockf = np.resize(self.vectors_lockf, len(self)).astype(np.float32)
        self.vectors_lockf[rows] = lockf
        self.norms = None
        logger.info("took %d of %d vectors from %s", len(rows), len(self), name_of(fname))

    def vectors_for_all(
        self, keys: Iterable[Key], allow_inference: bool = True, copy_vecattrs: bool = False
    ) -> "KeyedVectors":
        """A new set with the vectors of `keys`, in their order, less unknown and repeated keys.

        `allow_inference` includes the vectors that a subword model makes up for unseen words.
        """
        has = self.__contains__ if allow_inference else self.key_to_index.__contains__
        chosen = list(filter(has, dict.fromkeys(as_list(keys))))
        subset = KeyedVectors(self.vector_size, dtype=self.vectors.dtype)
        subset.add_vectors(chosen, self._vectors_of(chosen))
        subset.expandos["count"] = np.arange(len(chosen), 0, -1, dtype=np.int64)
        if copy_vecattrs:
            rows = np.array([self.get_index(key, -1) for key in chosen], np.intp)
            for name, column in self.expandos.items():
                subset.expandos[name] = column[rows]
                subset.expandos[name][rows < 0] = 0
        return subset

    def evaluate_word_analogies(
        self,
        analogies: Source,
        restrict_vocab: int | None = 300_000,
        case_insensitive: bool = True,
        dummy4unknown: bool = False,
        similarity_function: str = "most_similar",
        *,
        encoding: str = "utf8",
    ) -> Evaluation:
        """Answer a file of analogies among the first `restrict_vocab` keys.

        Returns the accuracy and a list of sections, the last of which is the total. Each is a
        dict of its "section" name and its "correct" and "incorrect" questions. A question with
        an unknown word is skipped, or with `dummy4unknown` is wrong. The result's `covered` and
        `total` count the questions that could be asked, and all of them.
        ``similarity_function="most_similar_cosmul"`` answers by 3CosMul.
        """
        score = score_analogies(
            self,
            read_analogies(analogies, encoding),
            restrict_vocab=restrict_vocab,
            ignore_case=case_insensitive,
            method=_ANALOGY_METHODS.get(similarity_function, similarity_function),
            unknown_is_wrong=dummy4unknown,
        )
        sections: list[dict[str, Any]] = [
            {"section": part.name, "correct": part.correct, "incorrect": part.incorrect}
            for part in (*score.sections, score.overall)
        ]
        accuracy = score.accuracy if score.covered else 0.0
        return _report((accuracy, sections), accuracy, score.covered, score.total, analogies)

    def evaluate_word_pairs(
        self,
        pairs: Source,
        delimiter: str = "\t",
        encoding: str = "utf8",
        restrict_vocab: int | None = 300_000,
        case_insensitive: bool = True,
        dummy4unknown: bool = False,
    ) -> Evaluation:
        """Correlate cosines with a file of word pairs and their ratings.

        Returns SciPy's Pearson and Spearman results, and the percentage of pairs with a word
        outside the first `restrict_vocab` keys. Such a pair is skipped, or with `dummy4unknown`
        has cosine 0. The result's `covered` and `total` count the known pairs, and all of them.
        """
        score = score_word_pairs(
            self,
            read_word_pairs(pairs, delimiter, encoding),
            restrict_vocab=restrict_vocab,
            ignore_case=case_insensitive,
            unknown_is_zero=dummy4unknown,
        )
        parts = (score.pearson, score.spearman, 100 * (score.total - score.covered) / score.total)
        return _report(parts, score.spearman[0], score.covered, score.total, pairs)

    def to_torch(
        self,
        keys: Iterable[Key] | None = None,
        *,
        freeze: bool = False,
        tokenizer: Tokenizer = None,
        seed: int | None = 0,
    ) -> tuple[Any, Encoder]:
        """A `torch.nn.Embedding` with a copy of the vectors, and the encoder of texts for it.

        Row 0 is padding, row 1 is the mean vector, for unknown words, and the keys follow. Give
        `keys`, such as your task's words, for just those rows; any without a vector is logged, and
        gets a random one from `seed`. `freeze` keeps the rows fixed in training.
        """
        return to_torch(self, keys, freeze=freeze, tokenizer=tokenizer, seed=seed)

    def _state(self) -> dict[str, Any]:
        return {
            "index_to_key": Keys(self.index_to_key),
            "vectors": self.vectors,
            "expandos": dict(self.expandos),
            "vectors_lockf": self.vectors_lockf,
            "aliases": self._aliases(),
        }

    def _aliases(self) -> dict[Any, int]:
        """Where `key_to_index` differs from `index_to_key`; -1 marks a key that it lacks."""
        keys, index = self.index_to_key, self.key_to_index
        if list(index) == keys and list(index.values()) == list(range(len(keys))):
            return {}
        implied = {key: row for row, key in enumerate(keys)}
        changed = {key: int(row) for key, row in index.items() if implied.get(key) != row}
        return changed | {key: -1 for key in implied if key not in index}

    @classmethod
    def _from_state(cls: type[Vectors], state: dict[str, Any]) -> Vectors:
        wv = cls.__new__(cls)
        wv._restore(state)
        return wv

    def _restore(self, state: dict[str, Any]) -> None:
        """Take on a state, without calling a subclass's constructor."""
        keys, vectors = list(state["index_to_key"]), state["vectors"]
        if vectors.ndim != 2 or len(vectors) != len(keys):
            raise ValueError(f"{len(keys)} keys do not fit vectors of shape {vectors.shape}")
        KeyedVectors.__init__(self, vectors.shape[1])
        self.index_to_key, self.vectors = keys, vectors
        self.key_to_index = dict(zip(keys, range(len(keys)), strict=True))
        for key, row in state["aliases"].items():
            if row == -1:
                del self.key_to_index[key]
            else:
                self.key_to_index[key] = range(len(keys)).index(row)
        self.expandos = dict(state["expandos"])
        self.vectors_lockf = np.asarray(state["vectors_lockf"], np.float32).reshape(-1)
        for name, column in self.expandos.items():
            if column.shape[:1] != (len(keys),):
                raise ValueError(f"{len(keys)} keys do not fit {name!r} of shape {column.shape}")

    @classmethod
    def _from_gensim(cls: type[Vectors], attributes: dict[str, Any]) -> Vectors:
        keys, index = attributes["index_to_key"], attributes["key_to_index"]
        state = {"vectors_lockf": [1.0], "aliases": {}, **attributes}
        # gensim lets an attribute fall behind the keys that are added after it.
        wv = cls._from_state(state | {"index_to_key": keys, "expandos": {}})
        wv.expandos = dict(attributes.get("expandos") or {})
        wv.allocate_vecattrs()
        wv.key_to_index = {key: range(len(keys)).index(int(row)) for key, row in index.items()}
        wv._adopt({k: v for k, v in attributes.items() if k != "next_index"})
        return wv


def with_vectors(wv: Any, matrix: NDArray[Any]) -> KeyedVectors:
    """A new set with the keys and the attributes of `wv`, and `matrix` as its vectors."""
    changed = KeyedVectors(matrix.shape[1])
    changed.index_to_key, changed.key_to_index = list(wv.index_to_key), dict(wv.key_to_index)
    changed.vectors = matrix
    changed.expandos = {name: column.copy() for name, column in wv.expandos.items()}
    return changed


def _read_vectors(
    source: Source, options: word2vec.ReadOptions, binary: bool, no_header: bool = False
) -> tuple[dict[str, int], NDArray[Any]]:
    if not binary:
        return word2vec.read_text(source, options, no_header=no_header)
    if no_header:
        raise NotImplementedError("no_header is for text files: a binary file needs its header")
    return word2vec.read_binary(source, options)


def _report(
    parts: tuple[Any, ...], score: float, covered: int, total: int, source: Source
) -> Evaluation:
    level = logging.WARNING if 2 * covered < total else logging.INFO
    logger.log(level, "%s: %.4f on %d of its %d items", name_of(source), score, covered, total)
    result = Evaluation(parts)
    result.covered, result.total = covered, total
    return result
