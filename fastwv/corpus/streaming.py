"""A corpus that is read again on every pass, since its source may yield fresh sentences."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing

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
        lexicon = Lexicon(key_to_index)
        rows = lexicon.rows(key_to_index)

        def read() -> Iterator[Piece]:
            # One worker keeps up with a Python iterator, and the trainer wants the other cores.
            with closing(scan(self._source(lexicon.codec.copy()), 1)) as batches:
                for ids, offsets in _whole_sentences(merge(batches, lexicon, grow=False)):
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
