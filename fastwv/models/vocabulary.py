"""The part of every model that reads a corpus and keeps a vocabulary."""

import logging
import os
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from fastwv import vocab
from fastwv.arrays import Counts, Floats, Ids, Key
from fastwv.corpus import Corpus, open_corpus
from fastwv.limits import MAX_VECTOR_SIZE
from fastwv.machine import usable_memory
from fastwv.models.keyedvectors import KeyedVectors
from fastwv.models.persistence import Saveable
from fastwv.training.settings import real_number, whole_number, worker_count

logger = logging.getLogger(__name__)

# A key, its places in a list and a dict, and its entries in the training tables.
_BYTES_PER_WORD = 200


class NothingToTrainError(ValueError, RuntimeError):
    """The corpus or vocabulary is empty. It is a RuntimeError too, which gensim's users expect."""


class VocabularyModel(Saveable):
    """Builds and updates the vocabulary; subclasses give each word its rows of weights."""

    wv: KeyedVectors
    vector_size: int
    min_count: float
    max_vocab_size: int | None
    max_final_vocab: int | None
    workers: int
    tokenizer: Any
    encoding: str
    sorted_vocab: int = 1
    null_word: int = 0

    def __init__(self, pretrained: Any, freeze: bool) -> None:
        if freeze and pretrained is None:
            raise ValueError("freeze=True needs the vectors to freeze: pass pretrained= too")
        self.corpus_count = 0
        self.corpus_total_words = 0
        self._blank_share = 0.0  # of the counted sentences
        self.effective_min_count = self.min_count
        self.raw_vocab: dict[Key, int] = {}
        self.history: list[float] = []
        self.train_count = 0
        self._pretrained, self._freeze = pretrained, freeze
        self._opened: tuple[object, Corpus] | None = None

    @property
    def _is_trained(self) -> bool:
        # A model imported from another tool has a count of runs, but no history.
        return bool(self.history or self.train_count)

    def _check_settings(self) -> None:
        """Raise an error that names the first invalid attribute."""
        whole_number("vector_size", self.vector_size, 1, MAX_VECTOR_SIZE)
        real_number("min_count", self.min_count or 0, 0)
        worker_count(self.workers)
        for name in ("max_vocab_size", "max_final_vocab"):
            if getattr(self, name) is not None:
                whole_number(name, getattr(self, name), 1, 2**63)

    def _weight_bytes(self, words: int) -> dict[str, int]:
        """The size of each weight array for a vocabulary of this many words."""
        raise NotImplementedError

    def _add_rows(self, vocabulary: vocab.Vocabulary, kept: int) -> None:
        """Size the weights for `vocabulary`, keeping the first `kept` rows; `wv` is not yet set."""
        raise NotImplementedError

    def _start_from(self, rows: Ids, vectors: Floats, freeze: bool) -> None:
        """Make these the vectors of those rows."""
        raise NotImplementedError

    def build_vocab(
        self,
        corpus_iterable: Any = None,
        corpus_file: Any = None,
        update: bool = False,
        progress_per: int = 10000,
        keep_raw_vocab: bool = False,
        trim_rule: vocab.TrimRule | None = None,
        *,
        min_count: float | None = None,
        sample: float | None = None,
        dry_run: bool = False,
    ) -> None:
        """Count a corpus, choose the vocabulary and give each word initial weights.

        With `update`, known words keep their rows and weights, and words that reach `min_count`
        in this corpus are appended. `trim_rule(word, count, min_count)` can overrule `min_count`.
        `min_count` and `sample` replace the model's own; `dry_run` only logs the outcome.
        """
        self._check_can_build(update)
        census = self._open(corpus_iterable, corpus_file).census()
        if not census.words:
            raise NothingToTrainError("the corpus is empty: it holds no tokens")
        if sample is not None and not dry_run:
            self.sample = real_number("sample", sample, 0)
        self._choose_words(census, update, keep_raw_vocab, trim_rule, min_count, dry_run)
        if not dry_run:
            self.corpus_count, self.corpus_total_words = census.sentences, census.words
            self._blank_share = census.blanks / max(census.sentences, 1)

    def build_vocab_from_freq(
        self,
        word_freq: Mapping[Key, int],
        keep_raw_vocab: bool = False,
        corpus_count: int | None = None,
        trim_rule: vocab.TrimRule | None = None,
        update: bool = False,
    ) -> None:
        """`build_vocab` from a mapping of each word to its count."""
        self._check_can_build(update)
        self._choose_words(vocab.Frequencies(word_freq), update, keep_raw_vocab, trim_rule)
        self.corpus_count, self.corpus_total_words = corpus_count or 0, 0

    def reset_from(self, other_model: "VocabularyModel") -> None:
        """Take another model's vocabulary, with fresh weights, to try new settings on its text."""
        self._install(other_model._vocabulary(), kept=0)
        self.history, self.train_count = [], 0
        self.corpus_count = other_model.corpus_count
        self.corpus_total_words = other_model.corpus_total_words

    def estimate_memory(
        self, vocab_size: int | None = None, report: dict[str, int] | None = None
    ) -> dict[str, int]:
        """Bytes for the vocabulary and each weight array, and their ``"total"``."""
        words = vocab_size or len(self.wv.index_to_key)
        report = {} if report is None else report
        report.pop("total", None)
        report.update(vocab=words * _BYTES_PER_WORD, **self._weight_bytes(words))
        report["total"] = sum(report.values())
        return report

    def _open(self, corpus_iterable: Any, corpus_file: Any, *, remember: bool = False) -> Corpus:
        """The corpus for whichever argument was given; an iterator's is kept for replaying."""
        if (corpus_iterable is None) == (corpus_file is None):
            raise TypeError("pass the corpus as either an iterable of sentences or corpus_file")
        source = corpus_file if corpus_iterable is None else corpus_iterable
        if self._opened is not None and self._opened[0] is source:
            return self._opened[1]
        corpus = self._read(
            source,
            as_file=corpus_iterable is None,
            workers=worker_count(self.workers),
            tokenizer=self.tokenizer,
            encoding=self.encoding,
            max_vocab_size=self.max_vocab_size,
        )
        self._opened = (source, corpus) if remember or isinstance(source, Iterator) else None
        return corpus

    def _read(self, source: Any, *, as_file: bool, **reading: Any) -> Corpus:
        """Open what was given as the corpus, or `as_file`, as ``corpus_file``."""
        return open_corpus(source, **reading)

    def _counts(self) -> Counts:
        counts = np.asarray(self.wv.expandos["count"], np.int64)
        if counts.shape != (len(self.wv.index_to_key),):
            raise ValueError("wv must hold one count for each of its keys")
        return counts

    def _vocabulary(self) -> vocab.Vocabulary:
        return vocab.Vocabulary(list(self.wv.index_to_key), self._counts().copy())

    def _check_can_build(self, update: bool) -> None:
        self._check_settings()
        if update and not self.wv.index_to_key:
            raise RuntimeError("there is no vocabulary to update: call build_vocab without update")
        if self._is_trained and not update:
            raise RuntimeError(
                "this model is trained, and a new vocabulary would wipe it: "
                "pass update=True to add words, or make a new model"
            )

    def _choose_words(
        self,
        tokens: vocab.Counted,
        update: bool,
        keep_raw_vocab: bool,
        trim_rule: vocab.TrimRule | None,
        min_count: float | None = None,
        dry_run: bool = False,
    ) -> None:
        min_count = (self.min_count or 0) if min_count is None else min_count
        floor = vocab.count_floor(tokens.counts, min_count, self.max_final_vocab)
        if update:
            chosen = vocab.extend(self._vocabulary(), tokens, floor, trim_rule)
        else:
            chosen = vocab.select(tokens, floor, trim_rule, by_count=bool(self.sorted_vocab))
        logger.info("%d words kept of %d distinct tokens", len(chosen.keys), len(tokens.counts))
        if dry_run:
            return
        if not chosen.keys:
            cause = "max_final_vocab" if floor > min_count else f"min_count={min_count}"
            raise NothingToTrainError(
                f"{cause}{' with trim_rule' if trim_rule else ''} removes every word: "
                f"the commonest occurs {tokens.counts.max(initial=0)} times"
            )
        if self.null_word and "\0" not in chosen.keys:
            chosen = vocab.Vocabulary([*chosen.keys, "\0"], np.append(chosen.counts, 1))
        self._install(chosen, kept=len(self.wv.index_to_key) if update else 0)
        self.min_count, self.effective_min_count = min_count, floor
        self.raw_vocab = vocab.as_dict(tokens) if keep_raw_vocab else {}

    def _install(self, vocabulary: vocab.Vocabulary, kept: int) -> None:
        """Make this the vocabulary. Whatever can fail comes before the first change."""
        words = len(vocabulary.keys)
        needed, available = self.estimate_memory(words)["total"], usable_memory()
        if needed > available:
            raise MemoryError(
                f"{words:,} words of {self.vector_size} dimensions need {needed / 1e9:.1f} GB, "
                f"and this process may use {available / 1e9:.1f} GB: "
                "raise min_count, set max_final_vocab or lower vector_size"
            )
        pretrained = None if self._pretrained is None else self._find_pretrained(vocabulary, kept)
        self._add_rows(vocabulary, kept)

        wv = self.wv
        wv.vector_size = int(self.vector_size)
        wv.index_to_key = vocabulary.keys
        wv.key_to_index = dict(zip(vocabulary.keys, range(words), strict=True))
        wv.expandos = {
            name: np.concatenate([values[:kept], np.zeros(words - kept, values.dtype)])
            for name, values in wv.expandos.items()
            if kept
        } | {"count": vocabulary.counts}
        if pretrained is not None:
            self._start_from(*pretrained, self._freeze)
            self._pretrained = None
        self._refresh_vectors()

    def _refresh_vectors(self) -> None:
        """Bring whatever `wv` derives from the weights and counts up to date."""
        self.wv.norms = None

    def _find_pretrained(self, vocabulary: vocab.Vocabulary, kept: int) -> tuple[Ids, Floats]:
        """The new rows that `pretrained` has a vector for, and those vectors."""
        source = self._pretrained
        if isinstance(source, str | os.PathLike):
            from fastwv.loading import load  # which imports every model

            source = load(source)
        source = getattr(source, "wv", source)
        known = getattr(source, "key_to_index", source)
        rows = [row for row, key in enumerate(vocabulary.keys) if row >= kept and key in known]
        if not rows:
            raise ValueError("pretrained has a vector for no word of the vocabulary")
        vectors = np.array([source[key] for key in map(vocabulary.keys.__getitem__, rows)])
        if vectors.shape[1:] != (self.vector_size,):
            raise ValueError(
                f"pretrained has vectors of size {vectors.shape[-1]}, "
                f"but vector_size is {self.vector_size}"
            )
        if not np.isfinite(vectors).all():
            raise ValueError("pretrained holds values that are not finite")
        logger.info("%d of %d words start from pretrained", len(rows), len(vocabulary.keys))
        return np.array(rows, np.int32), vectors.astype(np.float32, copy=False)
