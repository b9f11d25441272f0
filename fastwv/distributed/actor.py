"""What runs in each actor's process. It knows nothing of Ray."""

import zlib
from collections.abc import Callable
from typing import Any, NamedTuple

from fastwv._version import __version__
from fastwv.arrays import Counts, Key
from fastwv.corpus import EncodedCorpus, encode_corpus
from fastwv.distributed.shards import Share


class ActorLostError(Exception):
    """An actor has died, or is the replacement of one and lacks what that held."""


class Summary(NamedTuple):
    """Of one actor's share of the corpus."""

    words: int
    sentences: int
    checksum: int
    """Of the tokens' counts, so that a replacement is known to have read the same text."""


class Actor:
    """Keeps a share of the corpus, and an object that has some role in training on it."""

    def __init__(self) -> None:
        self._corpus: EncodedCorpus | None = None
        self._role: object = None

    def version(self) -> str:
        """The version of fastwv on this actor's node."""
        return __version__

    def check(self, share: Share) -> None:
        """Fail early if the share's files cannot be read here."""
        if self._corpus is None:
            share.check()

    def encode(self, share: Share, options: dict[str, Any]) -> Summary:
        """Read the share, unless that is done."""
        if self._corpus is None:
            self._corpus = encode_corpus(share.source(), **options)
        census = self._corpus.census()
        return Summary(census.words, census.sentences, zlib.crc32(census.counts.data))

    def tokens(self) -> tuple[list[Key], Counts]:
        """The distinct tokens in order of first appearance, and their counts."""
        census = self._encoded().census()
        return census.keys(range(len(census.counts))), census.counts

    def take_role(self, kind: Callable[..., object], *arguments: Any) -> None:
        """Build, on the encoded share, the object whose methods `act` calls."""
        self._role = None  # So that two are never in memory at once.
        self._role = kind(self._encoded(), *arguments)

    def act(self, method: Callable[..., Any], *arguments: Any) -> Any:
        """Call a method of the role."""
        if self._role is None:
            raise ActorLostError("an actor was restarted")
        return method(self._role, *arguments)

    def _encoded(self) -> EncodedCorpus:
        if self._corpus is None:
            raise ActorLostError("an actor was restarted")
        return self._corpus
