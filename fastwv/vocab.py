"""From counted tokens to the words that a model keeps, in gensim's order."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fastwv.arrays import Counts, Key
from fastwv.utils import RULE_DISCARD, RULE_KEEP

TrimRule: TypeAlias = Callable[[Key, int, float], int | None]
"""``rule(word, count, min_count)`` returns one of the RULE constants."""


class Counted(Protocol):
    """Distinct tokens, numbered in order of first appearance."""

    @property
    def counts(self) -> Counts:
        """How often each token occurs, by id."""

    def keys(self, ids: NDArray[np.intp]) -> list[Key]:
        """The tokens that have these ids."""


class Frequencies:
    """A user's mapping from token to count, as `Counted`."""

    def __init__(self, frequencies: Mapping[Key, int]) -> None:
        self._keys = list(frequencies)
        counts = np.array(list(frequencies.values()), np.float64)
        if not (np.isfinite(counts) & (counts >= 0)).all():
            raise ValueError("word frequencies must be finite and not negative")
        self.counts: Counts = counts.round().astype(np.int64)

    def keys(self, ids: NDArray[np.intp]) -> list[Key]:
        """The tokens that have these ids."""
        return [self._keys[i] for i in ids.tolist()]


@dataclass(frozen=True)
class Vocabulary:
    """Words in row order, and their counts."""

    keys: list[Key]
    counts: Counts


def count_floor(counts: Counts, min_count: float, most_words: int | None) -> float:
    """`min_count`, raised until no more than `most_words` words reach it."""
    if most_words is None:
        return min_count
    fit = most_words >= len(counts)
    first_excluded = 0 if fit else -np.partition(-counts, most_words)[most_words]
    return max(min_count, int(first_excluded) + 1)


def select(
    tokens: Counted, min_count: float, trim_rule: TrimRule | None, *, by_count: bool
) -> Vocabulary:
    """The tokens to keep, as they first appeared or `by_count`, where later ones win ties."""
    kept = tokens.counts >= min_count
    if trim_rule is not None:
        for i, (key, count) in enumerate(as_dict(tokens).items()):
            verdict = trim_rule(key, count, min_count)
            if verdict in (RULE_KEEP, RULE_DISCARD):
                kept[i] = verdict == RULE_KEEP
    ids = np.flatnonzero(kept)
    if by_count:
        ids = ids[np.argsort(tokens.counts[ids], kind="stable")[::-1]]
    return Vocabulary(tokens.keys(ids), tokens.counts[ids])


def extend(
    known: Vocabulary, tokens: Counted, min_count: float, trim_rule: TrimRule | None
) -> Vocabulary:
    """`known` with the new counts added, then the new words that earn a place by those alone."""
    new_counts = as_dict(tokens)
    old_counts = known.counts + np.array([new_counts.pop(key, 0) for key in known.keys], np.int64)
    added = select(Frequencies(new_counts), min_count, trim_rule, by_count=False)
    return Vocabulary(known.keys + added.keys, np.concatenate([old_counts, added.counts]))


def as_dict(tokens: Counted) -> dict[Key, int]:
    """Every token's count."""
    keys = tokens.keys(np.arange(len(tokens.counts)))
    return dict(zip(keys, tokens.counts.tolist(), strict=True))
