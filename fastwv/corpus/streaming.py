"""A corpus that is read again on every pass, since its source may yield fresh sentences."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from itertools import chain, islice

import numpy as np

from fastwv.arrays import Counts, Ids, Key
from fastwv.corpus.base import Census, Corpus, Piece
from fastwv.corpus.encoded import EncodedCorpus
from fastwv.corpus.encoder import Source, count, merge, scan
from fastwv.corpus.lexicon import Lexicon

_PIECE_SIZE = 250_000  # Tokens and sentences together, so that empty sentences cannot pile up.


class StreamingCorpus(Corpus):
    """Keeps no ids: memory holds only the distinct tokens and the piece under way."""

    def __init__(self, source: Source, workers: int, max_vocab_size: int | None) -> None:
        self._source, self._workers, self._max_vocab_size = source, workers, max_vocab_size
        self._census: Census | None = None

    def census(self) -> Census:
        """Count the tokens of one pass."""
        if self._census is None:
            lexicon, bounded = Lexicon(), self._max_vocab_size is not None
            chunks = self._source(lexicon.codec)
            with closing(scan(chunks, self._workers, standalone=bounded)) as batches:
                self._census = count(batches, lexicon, self._max_vocab_size)
        return self._census

    def reader(self, key_to_index: Mapping[Key, int]) -> Callable[[], Iterator[Piece]]:
        """Prepare to read against a vocabulary. Each call of the result iterates the source."""
        vocabulary: tuple[Lexicon, Ids] | None = None

        def read() -> Iterator[Piece]:
            nonlocal vocabulary
            lexicon = Lexicon() if vocabulary is None else vocabulary[0]
            codec = lexicon.codec if vocabulary is None else lexicon.codec.copy()
            # One worker keeps up with a Python iterator, and the trainer wants the other cores.
            with closing(scan(self._source(codec), 1)) as rest:
                first = list(islice(rest, 2))
                if vocabulary is None and len(first) < 2:
                    # So short a pass numbers its own tokens, not the whole vocabulary.
                    batches: Iterable[tuple[Ids, Counts]] = list(merge(first, lexicon, grow=True))
                    rows = lexicon.rows(key_to_index)
                else:
                    if vocabulary is None:
                        lexicon.add(key_to_index)
                        vocabulary = lexicon, lexicon.rows(key_to_index)
                    batches, rows = merge(chain(first, rest), lexicon, grow=False), vocabulary[1]
                for ids, offsets in _whole_sentences(batches):
                    yield Piece(ids, offsets, rows)

        return read

    def encode(self) -> EncodedCorpus:
        """The sentences of one pass."""
        return EncodedCorpus._encode(self._source, self._workers, self._max_vocab_size)


def _whole_sentences(batches: Iterable[tuple[Ids, Counts]]) -> Iterator[tuple[Ids, Counts]]:
    """Regroup batches, which may end within a sentence, as ids and offsets that do not."""
    start = np.zeros(1, np.int64)
    held_ids, held_ends, words, sentences = [], [start], 0, 0
    for ids, ends in batches:
        held_ids.append(ids)
        held_ends.append(ends + words)
        words, sentences = words + len(ids), sentences + len(ends)
        if sentences and words + sentences >= _PIECE_SIZE:
            ids, offsets = np.concatenate(held_ids), np.concatenate(held_ends)
            whole = int(offsets[-1])
            yield ids[:whole], offsets
            held_ids, held_ends, words, sentences = [ids[whole:]], [start], words - whole, 0
    if sentences:
        yield np.concatenate(held_ids), np.concatenate(held_ends)
