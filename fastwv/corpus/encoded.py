"""A corpus that has been turned into ids once and for all."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import cached_property
from itertools import pairwise
from typing import IO, Any

import numpy as np
from numpy.typing import ArrayLike

from fastwv._native.token_table import TokenTable
from fastwv.arrays import Counts, Ids, Key
from fastwv.corpus.arrays import checked_offsets, even_chunks, integer_vector
from fastwv.corpus.base import Census, Corpus, Piece
from fastwv.corpus.encoder import Batch, Chunk, Layout, Source, Tally, count, merge, scan
from fastwv.corpus.lexicon import Codec, Lexicon, Packed
from fastwv.corpus.spool import Spool
from fastwv.corpus.text import sentence_chunks
from fastwv.formats import native
from fastwv.formats.errors import FormatError
from fastwv.formats.streams import Location, name_of, plain_path

_KIND = "EncodedCorpus"
_IDS_AT_ONCE = 1 << 24


class EncodedCorpus(Corpus):
    """Sentences as one array of token ids, which any model takes without reading text again.

    `encode_corpus` makes one from any source. Sentence ``i`` is ``ids[offsets[i]:offsets[i + 1]]``,
    and an id is a position in `keys`. Where `max_vocab_size` pruned a token, its id is
    ``len(keys)``. Iterating gives lists of tokens.
    """

    ids: Ids
    offsets: Counts

    def __init__(self, keys: Sequence[Key], ids: ArrayLike, offsets: ArrayLike) -> None:
        lexicon = Lexicon(keys)
        if len(lexicon) != len(keys):
            raise ValueError("keys must be distinct")
        values = integer_vector(ids, "ids")
        if len(values) and not 0 <= values.min() <= values.max() <= len(keys):
            raise ValueError(f"ids must be positions in keys, of which there are {len(keys)}")
        self._lexicon = lexicon
        self._census: Census | None = None
        self.ids = np.require(values, np.int32, ["C", "A"])
        self.offsets = checked_offsets(offsets, len(values))

    @classmethod
    def _encode(cls, source: Source, workers: int, max_vocab_size: int | None) -> "EncodedCorpus":
        lexicon = Lexicon()
        bounded = max_vocab_size is not None
        with closing(scan(source(lexicon.codec), workers, standalone=bounded)) as batches:
            if not bounded:
                return cls._collect(merge(batches, lexicon, grow=True), lexicon)
            # Which tokens survive is known only at the end, and the source may not repeat.
            with tempfile.TemporaryFile(prefix="fastwv-") as file:
                count(_record(batches, file), lexicon, max_vocab_size)
                return cls._collect(merge(_replay(file), lexicon, grow=False), lexicon)

    @classmethod
    def _collect(cls, batches: Iterable[tuple[Ids, Counts]], lexicon: Lexicon) -> "EncodedCorpus":
        corpus, counter = cls.__new__(cls), Tally(lexicon)
        with Spool(np.int32) as all_ids, Spool(np.int64) as offsets:
            offsets.append(np.zeros(1, np.int64))
            for ids, ends in batches:
                all_ids.append(ids)
                offsets.append(ends + counter.words)
                counter.add(ids, ends)
            corpus.ids, corpus.offsets = all_ids.finish(), offsets.finish()
        corpus._lexicon, corpus._census = lexicon, counter.census()
        return corpus

    @cached_property
    def keys(self) -> list[Key]:
        """The distinct tokens, by id."""
        return self._lexicon.keys(np.arange(len(self._lexicon)))

    def census(self) -> Census:
        """How often each token occurs."""
        if self._census is None:
            counter = Tally(self._lexicon)
            counter.add(self.ids[:0], self.offsets[1:])
            for first in range(0, len(self.ids), _IDS_AT_ONCE):
                counter.add(self.ids[first : first + _IDS_AT_ONCE], self.offsets[:0])
            self._census = counter.census()
        return self._census

    def reader(self, key_to_index: Mapping[Key, int]) -> Callable[[], Iterator[Piece]]:
        """Prepare to read against a vocabulary. Each pass is a single piece."""
        piece = Piece(self.ids, self.offsets, self._lexicon.rows(key_to_index))
        return lambda: iter([piece])

    def chunks(self, codec: Codec) -> Iterable[Chunk]:
        """One pass over the tokens, for work that needs their text again."""
        if self.ids.max(initial=0) >= len(self._lexicon):  # Pruned tokens have no text.
            return sentence_chunks(self, codec, Layout())
        table = TokenTable()
        for data, spans, _ in codec.pack([self.keys]):
            table.add(data, spans)

        def pack(start: int, stop: int, ends: Counts) -> Packed:
            return Packed(*table.take(self.ids[start:stop].astype(np.int64)), ends)

        return even_chunks(pack, len(self.ids), self.offsets[1:])

    def save(self, path: Location) -> None:
        """Write the corpus to one file. `load` reads it, and so does any model given its path."""
        # As columns, since the format maps only matrices.
        arrays = {"ids": self.ids[:, None], "offsets": self.offsets[:, None]}
        native.write(path, native.Record(_KIND, {"keys": native.Keys(self.keys), **arrays}))

    @classmethod
    def load(cls, path: Location) -> "EncodedCorpus":
        """Read what `save` wrote. An uncompressed local file is mapped, so it may exceed memory."""
        return cls._from_record(native.read(path, "r" if plain_path(path) else None), name_of(path))

    @classmethod
    def _from_record(cls, record: native.Record, name: str) -> "EncodedCorpus":
        if record.kind != _KIND:
            raise FormatError(f"{name} holds a saved {record.kind}, not a corpus")
        try:
            state = record.state
            return cls(state["keys"], np.ravel(state["ids"]), np.ravel(state["offsets"]))
        except (KeyError, TypeError, ValueError) as error:
            raise FormatError(f"{name} is damaged: {error}") from error

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[list[Key]]:
        keys, pruned = self.keys, len(self._lexicon)
        for start, stop in pairwise(self.offsets):
            yield [keys[i] for i in self.ids[start:stop].tolist() if i != pruned]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.keys, np.asarray(self.ids), np.asarray(self.offsets))

    def __repr__(self) -> str:
        return (
            f"<EncodedCorpus: {len(self):,} sentences, {len(self.ids):,} tokens, "
            f"{len(self._lexicon):,} distinct>"
        )


def _record(batches: Iterable[Batch], file: IO[bytes]) -> Iterator[Batch]:
    for batch in batches:
        for array in (batch.ids, batch.ends, batch.new_data, batch.new_spans):
            np.save(file, array)
        yield batch


def _replay(file: IO[bytes]) -> Iterator[Batch]:
    size = file.tell()
    file.seek(0)
    while file.tell() < size:
        yield Batch(*(np.load(file) for _ in range(4)))
