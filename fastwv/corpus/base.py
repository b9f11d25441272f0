"""What a trainer sees of a corpus, whatever its source."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from numpy.typing import ArrayLike

from fastwv.arrays import Counts, Ids, Key
from fastwv.corpus.lexicon import Lexicon


@dataclass(frozen=True)
class Piece:
    """Whole sentences, ready for a kernel.

    Sentence ``i`` is ``ids[offsets[i]:offsets[i + 1]]``, and may be empty. ``rows[id]`` is that
    token's row in the vocabulary, or -1. `ids` may be read-only.
    """

    ids: Ids
    offsets: Counts
    rows: Ids


@dataclass(frozen=True)
class Census:
    """How often each token occurs. Tokens have ids in order of first appearance."""

    counts: Counts
    sentences: int
    words: int
    _lexicon: Lexicon = field(repr=False)
    blanks: int = field(default=0, kw_only=True)
    """The sentences that are empty."""

    def keys(self, ids: ArrayLike) -> list[Key]:
        """The tokens with these ids. Python objects are made for them alone."""
        return self._lexicon.keys(ids)


class Corpus(ABC):
    """Sentences of token ids. `open_corpus` makes one from any source."""

    @abstractmethod
    def census(self) -> Census:
        """Count the tokens, once."""

    @abstractmethod
    def reader(self, key_to_index: Mapping[Key, int]) -> Callable[[], Iterator[Piece]]:
        """Prepare to read against a vocabulary. Each call of the result is one pass."""
