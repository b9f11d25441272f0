"""Rotates one set of vectors onto another, to compare languages, periods or runs."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fastwv import features, search
from fastwv.arrays import Counts, Flags, Floats, Key
from fastwv.evaluation import Report, Score, intervals, read_dictionary
from fastwv.formats.streams import name_of
from fastwv.models.keyedvectors import KeyedVectors, with_vectors
from fastwv.training.settings import whole_number

__all__ = ["Alignment", "align"]

logger = logging.getLogger(__name__)

_METHODS = ("cosine", "csls")
# CSLS measures a hub by so many neighbours, among so many of the source's first keys.
_CSLS_NEIGHBOURS = 10
_CSLS_SOURCES = 20_000
_SCORES_AT_ONCE = 1 << 24


@dataclass(frozen=True, eq=False)
class Alignment:
    """Two sets of vectors in one space. `align` makes it."""

    source: KeyedVectors
    target: KeyedVectors
    #: The orthogonal matrix by which the source's rows were multiplied.
    rotation: Floats
    #: The pairs that it was fitted on, as the vectors spell them, and the words without a vector.
    pairs: list[tuple[Key, Key]]
    unknown: list[Key]

    def translate(
        self, word: Key, topn: int = 5, method: str = "cosine"
    ) -> list[tuple[Key, float]]:
        """The target's nearest keys to a source word, with their scores.

        "csls" (Conneau et al. 2018) handicaps the hubs that are near to everything. It is more
        accurate, and its first use compares each target word with 20,000 source words.
        """
        rows = features.rows_of(self.source.key_to_index, [word])
        if rows[0] < 0:
            raise KeyError(f"Key {word!r} not present in the source")
        best = search.best(next(self._scores(rows, method)), whole_number("topn", topn, 1))
        return [(self.target.index_to_key[row], score) for row, score in best]

    def evaluate(
        self,
        pairs: Any,
        k: int | Sequence[int] = (1, 5, 10),
        method: str = "cosine",
        encoding: str = "utf8",
    ) -> Report:
        """Precision at `k`: the share of source words with a translation among their k nearest.

        `pairs` is as in `align`. Source words that the rotation was fitted on are left out, as
        they would flatter it, and so are those with no translation that the target knows.
        """
        cutoffs = [whole_number("k", each, 1) for each in np.atleast_1d(k).tolist()]
        name = os.path.basename(name_of(pairs)) if _is_file(pairs) else "pairs"
        listed = _listed(pairs, encoding)
        rows, known, unknown = _rows(self.source, self.target, listed)
        answers: dict[int, list[int]] = {}
        for row, answer in rows[known].tolist():
            answers.setdefault(row, []).append(answer)
        fitted = {self.source.key_to_index[word] for word, _ in self.pairs}
        asked = np.array([row for row in answers if row not in fitted], np.int64)
        if answers and not len(asked):
            raise ValueError("the rotation was fitted on all these words; hold some pairs out")
        ranks = np.array(
            [
                _rank(scores, answers[row])
                for row, scores in zip(asked.tolist(), self._scores(asked, method), strict=True)
            ]
        )
        total = len({word for word, _ in listed})
        report = Report()
        report.note_unknown(name, method, unknown)
        for cutoff in cutoffs:
            estimate = intervals.share(ranks <= cutoff)
            counts = len(asked), len(answers), total
            report.scores.append(Score(name, "", f"P@{cutoff}", method, *estimate, *counts))
        return report

    def drift(self, topn: int = 10, restrict_vocab: int | None = 10_000) -> list[tuple[Key, float]]:
        """The keys that moved furthest between the sets, with their cosine distances.

        Only keys among the first `restrict_vocab` of both count, since rare words move by chance.
        """
        common = set(self.target.index_to_key[:restrict_vocab])
        keys = [key for key in self.source.index_to_key[:restrict_vocab] if key in common]
        before, after = (search.unit(wv[keys]) for wv in (self.source, self.target))
        distances = (1 - np.einsum("ij,ij->i", before, after)).astype(np.float32)
        return [(keys[i], far) for i, far in search.best(distances, whole_number("topn", topn, 1))]

    def _scores(self, rows: Counts, method: str) -> Iterator[Floats]:
        """For each row of the source, a score for every row of the target."""
        if method not in _METHODS:
            raise ValueError(f"method must be one of {_METHODS}, not {method!r}")
        step = max(_SCORES_AT_ONCE // len(self.target), 1)
        for first in range(0, len(rows), step):
            scores = search.unit(self.source.vectors[rows[first : first + step]]) @ self._targets.T
            if method == "csls":  # Less the query's own term, which changes no rank.
                scores -= self._hubness / 2
            yield from scores

    @cached_property
    def _targets(self) -> Floats:
        return search.unit(self.target.vectors)

    @cached_property
    def _hubness(self) -> Floats:
        sources = self.source.vectors[:_CSLS_SOURCES]
        nearest = search.nearest(sources, list(self._targets), _CSLS_NEIGHBOURS)
        return np.array(nearest, np.float32)[:, :, 1].mean(axis=1)  # type: ignore[no-any-return]


def align(
    source: Any, target: Any, pairs: Any = None, *, normalize: bool = True, encoding: str = "utf8"
) -> Alignment:
    """Find the rotation that best takes the `source` word of each pair to its `target` word.

    Neither model is changed.

    Args:
        source, target: Models or their vectors, of one `vector_size`.
        pairs: Pairs of words, a dict from a word to one or several, or a file of two columns. By
            default each key that both have is paired with itself, as suits periods and runs.
        normalize: First centres both sets and scales their vectors to length 1, which translates
            better. Without it the target stays as it is, and the source is only rotated.
        encoding: Of the file.
    """
    from scipy.linalg import orthogonal_procrustes

    source, target = features.vectors_of(source), features.vectors_of(target)
    if source.vector_size != target.vector_size:
        raise ValueError(
            f"the source has vectors of {source.vector_size} numbers and the target of "
            f"{target.vector_size}; train both with one vector_size"
        )
    if pairs is None:
        pairs = [(key, key) for key in source.index_to_key if key in target.key_to_index]
    listed = _listed(pairs, encoding)
    rows, known, unknown = _rows(source, target, listed)
    if not known.any():
        raise ValueError(
            f"none of the {len(listed)} pairs has its first word in the source and its second in "
            "the target" + (f"; {unknown[0]!r} is unknown" if unknown else "")
        )
    unknown = features.warn_of_unknown(unknown, f"{known.sum()} of {len(known)} pairs are used")
    if known.sum() < source.vector_size:
        logger.warning(
            "%d pairs cannot fix a rotation in %d dimensions", known.sum(), source.vector_size
        )
    moving, fixed = (_prepared(wv.vectors, normalize) for wv in (source, target))
    first, second = rows[known].T
    rotation = orthogonal_procrustes(moving[first].astype(np.float64), fixed[second])[0]
    rotation = rotation.astype(np.float32)
    used = [(source.index_to_key[i], target.index_to_key[j]) for i, j in rows[known].tolist()]
    spaces = with_vectors(source, moving @ rotation), with_vectors(target, fixed)
    return Alignment(*spaces, rotation, used, unknown)


def _is_file(pairs: Any) -> bool:
    return isinstance(pairs, str | os.PathLike) or hasattr(pairs, "read")


def _listed(pairs: Any, encoding: str) -> Sequence[tuple[Key, Key]]:
    if _is_file(pairs):
        return read_dictionary(pairs, encoding)
    if isinstance(pairs, Mapping):
        return [(word, other) for word, others in pairs.items() for other in _several(others)]
    return features.as_pairs(pairs)


def _several(words: Any) -> Iterable[Key]:
    return words if isinstance(words, list | set | frozenset | tuple) else [words]


def _rows(
    source: Any, target: Any, pairs: Sequence[tuple[Key, Key]]
) -> tuple[Counts, Flags, list[Key]]:
    """Both rows of each pair, whether it has both, and the words that have none."""
    sides = [
        features.rows_of(wv.key_to_index, [pair[side] for pair in pairs])
        for side, wv in enumerate((source, target))
    ]
    rows = np.column_stack(sides)
    unknown = [pairs[i][side] for i, side in np.argwhere(rows < 0).tolist()]
    return rows, rows.min(axis=1) >= 0, unknown


def _rank(scores: Floats, answers: list[int]) -> int:
    """The place of the best answer, from 1. A tie counts against it."""
    best = scores[answers].max()
    return 1 + int(np.count_nonzero(scores >= best) - np.count_nonzero(scores[answers] >= best))


def _prepared(vectors: Any, normalize: bool) -> Floats:
    matrix = features.finite_copy(vectors)
    if not normalize:
        return matrix
    matrix = search.unit(matrix)
    return search.unit(matrix - matrix.mean(axis=0))
