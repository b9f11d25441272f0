"""Joins known phrases: in lists of tokens, and natively on a corpus's way to a model."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from fastwv._native.matcher import Matcher, replace_runs
from fastwv._native.pairs import join_runs
from fastwv.arrays import Counts, Key
from fastwv.corpus.encoder import Chunk, Layout, carrying, pack
from fastwv.corpus.files import is_file
from fastwv.corpus.lexicon import Lexicon, Packed, as_token_list
from fastwv.corpus.sources import Rewritten, sentences_of
from fastwv.corpus.text import TextOptions
from fastwv.limits import MAX_PHRASE_LENGTH

_INNER_STATES = 1 << 30  # Those within a phrase come after any word's number.


class Phrase(NamedTuple):
    """Two words with any connectors between them, and the token that they become."""

    words: Sequence[str]
    text: str
    score: float


def reader(delimiter: str, connectors: Collection[str]) -> Callable[[str], Iterator[list[str]]]:
    """A function that gives each way in which a text is two words with only connectors between.

    There can be several, since a word may hold the delimiter.
    """
    connector_reach = max(map(len, connectors), default=-1) + len(delimiter)

    def readings(text: str) -> Iterator[list[str]]:
        begun: list[tuple[list[str], str]] = [([], text)] if len(text) <= MAX_PHRASE_LENGTH else []
        # Bounded, since connectors that are made of delimiters multiply the readings.
        for words, rest in islice(begun, MAX_PHRASE_LENGTH):
            if words and rest not in connectors:
                yield [*words, rest]
            reach = connector_reach if words else len(rest)
            cut = rest.find(delimiter, 0, reach)
            while cut >= 0:
                if (rest[:cut] in connectors) == bool(words):
                    begun.append(([*words, rest[:cut]], rest[cut + len(delimiter) :]))
                cut = rest.find(delimiter, cut + 1, reach)

    return readings


class Joiner:
    """A fixed set of phrases, ready to be found."""

    def __init__(
        self, phrases: Iterable[Phrase], delimiter: str, connectors: Collection[str]
    ) -> None:
        self._gap = delimiter.encode("utf-8", "surrogatepass")
        # No container is kept for each phrase, which would set off the garbage collector.
        self._texts: list[str] = []
        self._scores: list[float] = []
        words = self._words = {word: number for number, word in enumerate(connectors)}
        edges: dict[int, int] = {}
        for (first, *between, last), text, score in phrases:
            state = words.setdefault(first, len(words))
            for connector in between:
                state = edges.setdefault(state << 32 | words[connector], _INNER_STATES + len(edges))
            edges[state << 32 | words.setdefault(last, len(words))] = len(self._texts)
            self._texts.append(text)
            self._scores.append(score)
        self._table = Lexicon(words).table
        self._matcher = Matcher(words, self._table, len(connectors), edges, self._texts)
        self.join = self._matcher.join

    def analyze(self, tokens: list[str]) -> Iterator[tuple[str, float | None]]:
        """Each token after joining, with its score if it is a phrase."""
        words = np.array([self._words.get(token, len(self._words)) for token in tokens], np.int32)
        found, _ = self._matcher.find(words, np.array([len(tokens)], np.int64))
        at = 0
        for first, last, number in found.tolist():
            yield from ((token, None) for token in tokens[at:first])
            yield self._texts[number], self._scores[number]
            at = last + 1
        yield from ((token, None) for token in tokens[at:])

    def occurring(self, chunks: Iterable[Chunk], workers: int) -> dict[str, float]:
        """The phrases that a pass over a corpus joins, with their scores."""
        entries = list(zip(self._texts, self._scores, strict=True))
        scores: dict[str, float] = {}
        with closing(pack(chunks, workers)) as batches:
            for found in carrying(batches, self._find):
                scores.update(map(entries.__getitem__, found[:, 2].tolist()))
        return scores

    def rewrite(self, chunks: Iterable[Chunk], workers: int) -> Iterator[Chunk]:
        """A pass over a corpus, with its phrases joined."""
        with closing(pack(chunks, workers)) as batches:
            yield from carrying(batches, self._rewrite)

    def _find(self, batch: Packed) -> tuple[Counts, int]:
        return self._matcher.find(self._table.find(batch.data, batch.spans), batch.ends)

    def _rewrite(self, batch: Packed) -> tuple[Chunk, int]:
        found, done = self._find(batch)

        def joined() -> Packed:
            data, spans, ends = batch
            text, text_spans = join_runs(data, spans, found, self._gap)
            spans = replace_runs(spans[:done], found, text_spans + np.uint32(len(data)))
            saved = np.concatenate([[0], np.cumsum(found[:, 1] - found[:, 0])])
            ends = ends - saved[found[:, 0].searchsorted(ends)]
            return Packed(np.concatenate([data, text]), spans, ends)

        return Chunk(joined, Layout()), done


class JoinedCorpus(Rewritten):
    """A corpus whose phrases are joined as it is read. It can be read as often as its source."""

    def __init__(
        self, source: Any, joiner: Callable[[], Joiner], options: TextOptions, workers: int
    ) -> None:
        self.source, self._joiner = source, joiner
        self._options, self._workers = options, workers

    def __iter__(self) -> Iterator[list[Key]]:
        return map(self._joiner().join, sentences_of(self.source, self._options))

    def __len__(self) -> int:
        return len(self._in_memory())

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, index: int | slice) -> list[Any]:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        return self._joiner().join(as_token_list(self._in_memory()[index], index))

    def options(self, readers: TextOptions) -> TextOptions:
        """Text is split as it was when the phrases were learned, unless that was the default."""
        own, default = vars(self._options), vars(TextOptions())
        return replace(readers, **{name: own[name] for name in own if own[name] != default[name]})

    def rewrite(self, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
        """One pass, from one pass over the source."""
        return self._joiner().rewrite(chunks, self._workers)

    def _in_memory(self) -> Any:
        source = self.source
        if is_file(source) or (type(source) in (list, tuple) and source and is_file(source[0])):
            raise TypeError("a corpus of files or raw texts has no length or index; iterate it")
        return source


class JoinedIterator(JoinedCorpus):
    """The same over a one-shot iterator, which a model must know to keep for replaying."""

    def __next__(self) -> list[Key]:
        return next(self._sentences)

    def __iter__(self) -> Iterator[list[Key]]:
        return self._sentences

    @cached_property
    def _sentences(self) -> Iterator[list[Key]]:
        return super().__iter__()
