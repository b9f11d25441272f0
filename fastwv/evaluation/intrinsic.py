"""Accuracy on analogies, and correlation with people's ratings of word pairs."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from fastwv import search
from fastwv.arrays import Counts, Doubles, Flags
from fastwv.evaluation.files import Analogy, WordPair
from fastwv.features import has_subwords, look_up

ANALOGY_METHODS = ("3CosAdd", "3CosMul")


class Vectors(Protocol):
    """What scoring needs of a set of vectors, such as KeyedVectors."""

    index_to_key: list[Any]
    vectors: NDArray[Any]


@dataclass(frozen=True)
class Section:
    """The outcome of a group of analogies. Words are in upper case if case was ignored."""

    name: str
    correct: list[Analogy]
    incorrect: list[Analogy]
    #: How many questions have four known words, and how many there are.
    covered: int
    total: int

    @property
    def accuracy(self) -> float:
        """The share of right answers, or NaN if no question was asked."""
        asked = len(self.correct) + len(self.incorrect)
        return len(self.correct) / asked if asked else math.nan


@dataclass(frozen=True)
class AnalogyScore:
    """The outcome of each section, and of all together."""

    sections: list[Section]
    overall: Section
    #: For each question in order, whether its words are known, and whether it was answered right.
    known: Flags
    right: Flags
    #: The words without a vector, as written, once for each time that they occur.
    unknown: list[str]

    @property
    def accuracy(self) -> float:
        """The share of right answers in all sections."""
        return self.overall.accuracy

    @property
    def covered(self) -> int:
        """How many questions have four known words."""
        return self.overall.covered

    @property
    def total(self) -> int:
        """How many questions there are."""
        return self.overall.total


@dataclass(frozen=True)
class PairScore:
    """How cosines follow ratings. The correlations are SciPy's: a `statistic` and a `pvalue`."""

    pearson: Any
    spearman: Any
    #: How many pairs have two known words, and how many there are.
    covered: int
    total: int
    #: The cosine of each pair, or NaN where a word is unknown.
    cosines: Doubles


def score_analogies(
    vectors: Vectors,
    sections: Mapping[str, Sequence[Analogy]],
    *,
    restrict_vocab: int | None = None,
    ignore_case: bool = True,
    method: str = "3CosAdd",
    unknown_is_wrong: bool = False,
) -> AnalogyScore:
    """Answer analogies by "3CosAdd" or "3CosMul", within the first `restrict_vocab` keys.

    A question's own words, in any case, are never its answer. A question with an unknown word
    is skipped, unless `unknown_is_wrong`.
    """
    if method.lower() not in map(str.lower, ANALOGY_METHODS):
        raise ValueError(f"analogies are answered by '3CosAdd' or '3CosMul', not {method!r}")
    lookup = _Lookup(vectors, restrict_vocab, ignore_case)
    written = list(chain.from_iterable(chain.from_iterable(sections.values())))
    words = lookup.fold(written)
    questions = list(zip(words[::4], words[1::4], words[2::4], words[3::4], strict=True))
    rows = lookup.rows(words).reshape(-1, 4)
    known = rows.min(axis=1) >= 0
    right = np.zeros(len(rows), bool)
    if known.any():
        answers = search.complete_analogies(
            lookup.matrix, rows[known, :3], lookup.labels(), multiply=method.lower() == "3cosmul"
        )
        right[known] = answers == rows[known, 3]
    wrong = ~right & (known | unknown_is_wrong)

    def outcome(name: str, start: int, stop: int) -> Section:
        correct, incorrect = (
            [questions[i] for i in (start + np.flatnonzero(flags[start:stop])).tolist()]
            for flags in (right, wrong)
        )
        return Section(name, correct, incorrect, int(known[start:stop].sum()), stop - start)

    bounds = np.cumsum([0, *map(len, sections.values())]).tolist()
    parts = list(map(outcome, sections, bounds, bounds[1:]))
    unknown = [written[i] for i in np.flatnonzero(rows < 0).tolist()]
    return AnalogyScore(parts, outcome("Total accuracy", 0, len(rows)), known, right, unknown)


def score_word_pairs(
    vectors: Vectors,
    pairs: Sequence[WordPair],
    *,
    restrict_vocab: int | None = None,
    ignore_case: bool = True,
    unknown_is_zero: bool = False,
) -> PairScore:
    """Correlate each pair's cosine with its rating, within the first `restrict_vocab` keys.

    A pair with an unknown word is skipped, unless `unknown_is_zero`. Fewer than two pairs to
    correlate raise ValueError.
    """
    from scipy import stats

    cosines, known, _ = pair_cosines(vectors, pairs, restrict_vocab, ignore_case)
    used = known | unknown_is_zero
    if used.sum() < 2:
        raise ValueError(
            f"the vectors cover {known.sum()} of the {len(pairs)} word pairs, "
            "and a correlation needs two"
        )
    compared = np.array([pair[2] for pair in pairs])[used], np.where(known, cosines, 0)[used]
    correlations = stats.pearsonr(*compared), stats.spearmanr(*compared)
    return PairScore(*correlations, int(known.sum()), len(pairs), cosines)


def pair_cosines(
    vectors: Vectors,
    pairs: Sequence[WordPair],
    restrict_vocab: int | None,
    ignore_case: bool,
    subwords: bool = False,
) -> tuple[Doubles, Flags, list[str]]:
    """Each pair's cosine or NaN, whether both its words are known, and the unknown words.

    With `subwords`, a word outside the vocabulary gets any vector that its n-grams give it.
    """
    lookup = _Lookup(vectors, restrict_vocab, ignore_case)
    words = [word for pair in pairs for word in pair[:2]]
    rows = lookup.rows(lookup.fold(words))
    found = rows >= 0
    matrix = np.zeros((len(words), lookup.matrix.shape[1]))
    matrix[found] = lookup.matrix[rows[found]]
    if subwords and has_subwords(vectors):
        unseen = [words[i] for i in np.flatnonzero(~found).tolist()]
        matrix[~found], found[~found] = look_up(vectors, unseen)
    known = found[::2] & found[1::2]
    units = search.unit(matrix)
    # Rounded, so that equal pairs, such as a word with itself, share a rank.
    cosines = np.where(known, np.einsum("ij,ij->i", units[::2], units[1::2]).round(12), np.nan)
    return cosines, known, [words[i] for i in np.flatnonzero(~found).tolist()]


class _Lookup:
    """Finds words among the first rows. Of keys that differ only in case, the first stands."""

    def __init__(self, vectors: Vectors, restrict_vocab: int | None, ignore_case: bool) -> None:
        self._ignore_case = ignore_case
        self.matrix = vectors.vectors[:restrict_vocab]
        keys = vectors.index_to_key[:restrict_vocab]
        self._keys = self.fold([key if isinstance(key, str) else str(key) for key in keys])
        self._index = dict(zip(reversed(self._keys), reversed(range(len(keys))), strict=True))

    def fold(self, words: list[str]) -> list[str]:
        return list(map(str.upper, words)) if self._ignore_case else words

    def rows(self, folded: list[str]) -> Counts:
        """The row of each word, or -1."""
        return np.array([self._index.get(word, -1) for word in folded], np.int64)

    def labels(self) -> Counts:
        """For each row, the row that stands for its key."""
        distinct = len(self._index) == len(self._keys)
        return np.arange(len(self._keys), dtype=np.int64) if distinct else self.rows(self._keys)
