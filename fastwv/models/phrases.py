"""Finds words that belong together, and joins them into one token (Mikolov et al., 2013)."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain
from typing import Any, TypeAlias, TypeVar

import numpy as np

from fastwv.corpus import Column, EncodedCorpus, LineSentence
from fastwv.corpus.files import is_file
from fastwv.corpus.joined import JoinedCorpus, JoinedIterator, Joiner, Phrase, reader
from fastwv.corpus.lexicon import Codec, as_token_list
from fastwv.corpus.pair_counts import PairCounts
from fastwv.corpus.sources import chunks_of
from fastwv.corpus.text import TextOptions, Tokenizer
from fastwv.models.persistence import Keys, Saveable
from fastwv.models.phrase_scores import (
    Scorer,
    WatchedScores,
    candidates,
    checked_scorer,
    name_of_scorer,
    npmi_scorer,
    original_scorer,
)
from fastwv.training.settings import real_number, whole_number, worker_count

__all__ = [
    "ENGLISH_CONNECTOR_WORDS",
    "FrozenPhrases",
    "Phraser",
    "Phrases",
    "npmi_scorer",
    "original_scorer",
]

ENGLISH_CONNECTOR_WORDS = frozenset(
    {"a", "an", "the", "and", "or", "at", "by", "for", "from", "in", "of", "on", "to"}
    | {"with", "without"}
)
"""Articles, conjunctions and prepositions that may stand inside a phrase."""

Model = TypeVar("Model", bound="PhraseModel")
_Readings: TypeAlias = Callable[[str], Iterable[list[str]]]

_CORPORA = (os.PathLike, LineSentence, Column, EncodedCorpus, JoinedCorpus)


class PhraseModel(Saveable):
    """What `Phrases` and `FrozenPhrases` share: joining the phrases of sentences and corpora."""

    min_count: float
    threshold: float
    delimiter: str
    connector_words: frozenset[str]
    scoring: Scorer | None
    """None in a loaded model whose scorer was a function of your own."""
    tokenizer: Tokenizer = None
    encoding: str = "utf-8"
    workers: int = -1

    _SETTINGS: tuple[str, ...] = (
        *("min_count", "threshold", "delimiter", "connector_words"),
        *("tokenizer", "encoding", "workers"),
    )
    _ready: Joiner | None = None
    # gensim's users open either class's file with either class.
    _loads_any_model = True

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if hasattr(cls, "score_candidate"):
            raise NotImplementedError(
                f"{cls.__name__} defines score_candidate, which fastwv never calls; pass a "
                "function as scoring=, or edit the phrasegrams of a FrozenPhrases"
            )

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_"):
            self._ready = None
        super().__setattr__(name, value)

    def __getitem__(self, sentence_or_corpus: Any) -> Any:
        """A list of tokens with its phrases joined; or for a corpus, what `apply` returns."""
        given = sentence_or_corpus
        if type(given) is list and given and type(given[0]) is str:
            return self._joiner().join(given)
        if isinstance(given, str | bytes):
            raise TypeError(
                f"{given[:40]!r} is not a list of tokens; pass phrases[text.split()], "
                "or for a file, phrases.apply(path)"
            )
        if isinstance(given, _CORPORA) or is_file(given):
            return self.apply(given)
        rest = iter(given)
        for first in rest:
            items = chain([first], rest)
            if isinstance(first, str):
                return self._joiner().join(items)
            return self.apply(items if rest is given else given)
        return []

    def apply(self, corpus: Any) -> JoinedCorpus:
        """Any corpus, with its phrases joined as it is read. Models read it natively."""
        kind = JoinedIterator if isinstance(corpus, Iterator) else JoinedCorpus
        return kind(corpus, self._joiner, self._options(), worker_count(self.workers))

    def analyze_sentence(self, sentence: Iterable[str]) -> Iterator[tuple[str, float | None]]:
        """Each token after joining, with its score if it is a phrase, and otherwise None."""
        return self._joiner().analyze(as_token_list(sentence, 0))

    def find_phrases(self, sentences: Any) -> dict[str, float]:
        """The phrases that would be joined in a corpus, with their scores."""
        chunks = chunks_of(sentences, self._options(), Codec())
        return self._joiner().occurring(chunks, worker_count(self.workers))

    def _options(self) -> TextOptions:
        return TextOptions(self.tokenizer, self.encoding)

    def _joiner(self) -> Joiner:
        if self._ready is None:
            delimiter, connectors = self.delimiter, _checked_connectors(self.connector_words)
            phrases = self._phrases(reader(delimiter, connectors))
            self._ready = Joiner(phrases, delimiter, connectors)
        return self._ready

    def _phrases(self, read: _Readings) -> Iterable[Phrase]:
        """Every reading of a known text whose score is above the threshold."""
        raise NotImplementedError

    def _state(self) -> dict[str, Any]:
        settings = {name: getattr(self, name) for name in self._SETTINGS}
        settings["scoring"] = name_of_scorer(self.scoring) or self.scoring
        # A function is left to be treated as the user's own attribute.
        return {name: value for name, value in settings.items() if not callable(value)}

    @classmethod
    def _with_settings(cls: type[Model], state: dict[str, Any]) -> Model:
        model = cls.__new__(cls)
        vars(model).update({name: state[name] for name in cls._SETTINGS if name in state})
        model.scoring = checked_scorer(state["scoring"]) if state.get("scoring") else None
        model._check_settings()
        return model

    def _check_settings(self) -> None:
        if real_number("min_count", self.min_count) <= 0:
            raise ValueError(f"min_count must be at least 1, not {self.min_count!r}")
        if self.threshold not in (math.inf, -math.inf):
            real_number("threshold", self.threshold)
        if not isinstance(self.delimiter, str):
            raise TypeError(f"delimiter must be a str, not {self.delimiter!r}")
        if not self.delimiter:
            raise ValueError("delimiter must not be empty, or phrases could not be told from words")
        self.connector_words = _checked_connectors(self.connector_words)
        worker_count(self.workers)
        self._options()


class Phrases(PhraseModel):
    """Counts words and their neighbours, and joins the pairs that score above `threshold`.

    It finds the phrases of gensim's class, with the same scores. ``phrases[tokens]`` joins them in
    a sentence, and ``phrases[corpus]`` in a corpus. A second `Phrases` over that finds longer ones.

    Args:
        sentences: Token lists, or any other kind of corpus.
        min_count: Rarer pairs are no phrases.
        threshold: The score that a phrase must exceed; from -1 to 1 for ``"npmi"``.
        max_vocab_size: The most words and pairs to keep counts of; the rarest are forgotten.
        delimiter: What stands between the words of a phrase.
        progress_per: Accepted for gensim's sake; it has no effect.
        scoring: ``"default"``, ``"npmi"``, or a function with the arguments of `original_scorer`.
        connector_words: Words that may stand inside a phrase, but never at its ends.
        workers: Threads; by default, one for each core that this process may use.
        tokenizer: How raw text is split, if not at whitespace.
        encoding: Of text files.
    """

    _SETTINGS = (
        *PhraseModel._SETTINGS,
        *("max_vocab_size", "progress_per", "min_reduce", "corpus_word_count"),
    )

    def __init__(
        self,
        sentences: Any = None,
        min_count: float = 5,
        threshold: float = 10.0,
        max_vocab_size: int = 40_000_000,
        delimiter: str = "_",
        progress_per: int = 10_000,
        scoring: str | Scorer = "default",
        connector_words: Iterable[str] = frozenset(),
        *,
        workers: int | None = None,
        tokenizer: Tokenizer = None,
        encoding: str = "utf-8",
    ) -> None:
        self.min_count, self.threshold, self.delimiter = min_count, threshold, delimiter
        self.max_vocab_size = whole_number("max_vocab_size", max_vocab_size, 1, 2**63)
        self.scoring = checked_scorer(scoring)
        self.connector_words = _checked_connectors(connector_words)
        self.workers, self.tokenizer, self.encoding = worker_count(workers), tokenizer, encoding
        self.progress_per = progress_per
        self.corpus_word_count = 0
        #: Entries rarer than this have been forgotten, to stay within `max_vocab_size`.
        self.min_reduce = 1
        self._check_settings()
        if scoring == "default" and threshold <= 0:
            raise ValueError(f"threshold must be above 0 for default scoring, not {threshold}")
        if scoring == "npmi" and not -1 <= threshold <= 1:
            raise ValueError(f"threshold must be from -1 to 1 for npmi scoring, not {threshold}")
        self._counts = PairCounts(delimiter)
        if sentences is not None:
            self.add_vocab(sentences)

    @property
    def vocab(self) -> Mapping[str, int]:
        """The count of each word and joined pair. It is read-only, but can be replaced whole."""
        return self._counts

    @vocab.setter
    def vocab(self, counts: Mapping[str, int]) -> None:
        self._counts = PairCounts.of(counts, self.delimiter)

    def add_vocab(self, sentences: Any) -> None:
        """Count more text. If reading it fails, the model is left as it was."""
        self._check_settings()
        most = whole_number("max_vocab_size", self.max_vocab_size, 1, 2**63)
        known, new = self._current_counts(), PairCounts(self.delimiter)
        workers = worker_count(self.workers)
        words, floor = new.count(sentences, self._options(), self.connector_words, most, workers)
        self.corpus_word_count += words
        self.min_reduce = max(self.min_reduce, floor)
        if not known:
            self._counts = new
            return
        known.add(new)
        if len(known) > most:
            self.min_reduce = known.prune(most, self.min_reduce)

    def export_phrases(self) -> dict[str, float]:
        """Every phrase and its score, best first.

        As in gensim, a phrase of three or more words is scored here by its first and last word.
        """
        phrases = self._phrases(lambda text: [text.split(self.delimiter)])
        return {text: -score for score, text in sorted((-p.score, p.text) for p in phrases)}

    def freeze(self) -> "FrozenPhrases":
        """The phrases alone, which take far less room than the counts."""
        return FrozenPhrases(self)

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}<{len(self.vocab)} vocab, min_count={self.min_count}, "
            f"threshold={self.threshold}, max_vocab_size={self.max_vocab_size}>"
        )

    def _current_counts(self) -> PairCounts:
        if self._counts.delimiter != self.delimiter:
            if self._counts:
                raise ValueError(
                    f"the pairs were counted with the delimiter {self._counts.delimiter!r}, "
                    "which cannot be changed afterwards"
                )
            self._counts = PairCounts(self.delimiter)
        return self._counts

    def _phrases(self, read: _Readings) -> Iterator[Phrase]:
        if self.scoring is None:
            raise ValueError("this model's scoring function was not saved; assign it to .scoring")
        counts, scorer = self._current_counts(), checked_scorer(self.scoring)
        corpus = {
            "len_vocab": len(counts),
            "min_count": self.min_count,
            "corpus_word_count": self.corpus_word_count,
        }
        for block in candidates(counts, scorer, self.threshold, **corpus):
            ways = [(words, text, count) for text, count in block for words in read(text)]
            ends = counts.counts_of(way[0][end] for way in ways for end in (0, -1))
            for (words, text, count), (a, b) in zip(
                ways, ends.reshape(-1, 2).tolist(), strict=True
            ):
                if a and b:
                    score = scorer(worda_count=a, wordb_count=b, bigram_count=count, **corpus)
                    if score > self.threshold:
                        yield Phrase(words, text, score)

    def _state(self) -> dict[str, Any]:
        counts = self._current_counts().state()
        texts = Keys(counts.pop("texts"))
        return super()._state() | counts | {"texts": texts}

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> "Phrases":
        model = cls._with_settings(state)
        model._counts = PairCounts.from_state(state, model.delimiter)
        return model

    @classmethod
    def _from_gensim(cls, attributes: dict[str, Any]) -> "Phrases":
        model = cls._with_settings(attributes)
        model.vocab = attributes["vocab"]
        return model


class FrozenPhrases(PhraseModel):
    """The phrases of a `Phrases`, without its counts: small, and quick to save and load."""

    def __init__(self, phrases_model: Phrases) -> None:
        for name in (*self._SETTINGS, "scoring"):
            setattr(self, name, getattr(phrases_model, name))
        self.phrasegrams = phrases_model.export_phrases()

    @property
    def phrasegrams(self) -> dict[str, float]:
        """Each phrase's score. Add an entry to force a phrase, or delete one to forbid it."""
        return self._scores

    @phrasegrams.setter
    def phrasegrams(self, scores: Mapping[str, float]) -> None:
        self._scores = WatchedScores(scores)

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}<{len(self.phrasegrams)} phrases, min_count={self.min_count}, "
            f"threshold={self.threshold}>"
        )

    def _joiner(self) -> Joiner:
        if self._scores.changed:
            self._ready, self._scores.changed = None, False
        return self._ready or super()._joiner()

    def _phrases(self, read: _Readings) -> Iterator[Phrase]:
        for text, score in self.phrasegrams.items():
            if not isinstance(text, str):
                raise TypeError(f"a phrase is a str such as 'new_york', not {text!r}")
            if score > self.threshold:
                yield from (Phrase(words, text, score) for words in read(text))

    def _state(self) -> dict[str, Any]:
        scores = np.array(list(self.phrasegrams.values()), np.float64)
        return super()._state() | {"phrases": Keys(self.phrasegrams), "scores": scores}

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> "FrozenPhrases":
        model = cls._with_settings(state)
        model.phrasegrams = dict(zip(state["phrases"], state["scores"].tolist(), strict=True))
        return model

    @classmethod
    def _from_gensim(cls, attributes: dict[str, Any]) -> "FrozenPhrases":
        model = cls._with_settings(attributes)
        model.phrasegrams = attributes["phrasegrams"]
        return model


Phraser = FrozenPhrases


def _checked_connectors(words: Iterable[str]) -> frozenset[str]:
    if isinstance(words, Iterable) and not isinstance(words, str):
        words = frozenset(words)
        if all(isinstance(word, str) for word in words):
            return words
    raise TypeError(
        f"connector_words must be a collection of strings, such as ['of', 'the'], not {words!r:.60}"
    )
