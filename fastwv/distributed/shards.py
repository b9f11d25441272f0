"""Divides a corpus into one share for each actor, without reading it.

Shares are consecutive, so words first appear in the order that one machine would meet them in.
"""

import copy
import errno
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import IO, Any, NamedTuple, Protocol

import numpy as np

from fastwv.corpus import Column, LineSentence
from fastwv.corpus.encoder import Chunk
from fastwv.corpus.files import find_files, is_file, is_location
from fastwv.corpus.lexicon import Codec
from fastwv.corpus.readers import BareFiles
from fastwv.corpus.text import TextOptions
from fastwv.formats.streams import compression_of, local_path, open_input, plain_path

_COMPRESSION_RATIO = 3
_BYTES_AT_ONCE = 1 << 16


class Share(Protocol):
    """One actor's part of the corpus."""

    def check(self) -> None:
        """Raise an error if this machine cannot open all of it."""

    def source(self) -> Any:
        """What `encode_corpus` takes."""


class _Shard(NamedTuple):
    """A file; or, given a `span` of its bytes, the lines that begin there."""

    name: str
    size: int | None
    span: tuple[int, int] | None = None


@dataclass(frozen=True)
class _Files:
    reader: LineSentence | Column
    shards: list[_Shard]

    def check(self) -> None:
        for name, size, _ in self.shards:
            try:
                with open_input(name):
                    pass
            except FileNotFoundError:
                advice = "an actor finds no such file; every node must see the shards at one path"
                raise FileNotFoundError(errno.ENOENT, advice, name) from None
            if size is not None and os.path.getsize(name) != size:
                raise OSError(f"{name} has changed, or is not the same file on every node")

    def source(self) -> Any:
        if not self.shards:
            return []
        reader = copy.copy(self.reader)
        if isinstance(reader, Column):
            reader.source = [shard.name for shard in self.shards]
        else:
            vars(reader)["_files"] = self._opened
        return reader

    def _opened(self) -> Iterator[Any]:
        for name, _, span in self.shards:
            if span is None:
                yield name
            else:
                with open(name, "rb") as file:
                    yield _Lines(file, *span)


class _Lines:
    """The lines of a file that begin from byte `start` to before `stop`, as a stream."""

    def __init__(self, file: IO[bytes], start: int, stop: int) -> None:
        self._file = file
        self._end, begin = self._line_start(stop), self._line_start(start)
        self.name = f"{file.name} (from byte {begin:,})" if begin else file.name

    def read(self, size: int) -> bytes:
        return self._file.read(min(size, self._end - self._file.tell()))

    def _line_start(self, position: int) -> int:
        self._file.seek(max(position - 1, 0))
        while position and self._file.readline(_BYTES_AT_ONCE)[-1:] not in (b"", b"\n"):
            pass
        return self._file.tell()


class _Blocks(Column):
    """A column of blocks in Ray's object store, which are fetched one at a time."""

    def chunks(self, options: TextOptions, codec: Codec) -> Iterator[Chunk]:
        import ray

        for reference in self.source:
            if len(table := ray.get(reference)):
                yield from Column(table, self.name).chunks(options, codec)


@dataclass(frozen=True)
class _Rows:
    blocks: list[Any]
    column: str

    def check(self) -> None:
        pass

    def source(self) -> Any:
        return _Blocks(self.blocks, self.column)


class FileCorpus:
    """Files that every node can read."""

    def __init__(self, corpus: Any, encoding: str) -> None:
        self._reader: LineSentence | Column
        if isinstance(corpus, Column):
            self._reader, files = corpus, _find(corpus.source)
        elif getattr(type(corpus), "__iter__", None) is LineSentence.__iter__:
            self._reader, files = corpus, _find(corpus._files())
        else:
            self._reader, files = BareFiles([]), _find(corpus)
        self._shards = [_whole(file) for file in files]
        reader = self._reader
        self._may_cut = (
            isinstance(reader, LineSentence)
            and reader.limit is None
            and not reader._joins_lines
            and b"\n".decode(reader.encoding or encoding, "ignore") == "\n"
        )

    def divide(self, actors: int) -> list[Share]:
        """Shares of about equal size. Only plain text can be cut within a file."""
        shares: list[list[_Shard]] = [[] for _ in range(actors)]
        edges = np.cumsum([0, *self._weights()]).tolist()
        total = edges[-1]
        cuts = [total * actor // actors for actor in range(actors + 1)]
        for shard, (begin, end) in zip(self._shards, pairwise(edges), strict=True):
            if not (self._may_cut and shard.size and plain_path(shard.name)):
                shares[(begin + end) * actors // (2 * total)].append(shard)
                continue
            for share, (first, last) in zip(shares, pairwise(cuts), strict=True):
                start, stop = max(first, begin), min(last, end)
                if start < stop:
                    share.append(shard._replace(span=(start - begin, stop - begin)))
        return [_Files(self._reader, share) for share in shares]

    def _weights(self) -> list[int]:
        """About how much text each file holds. That of a URL is not known without fetching it."""
        known = {
            name: size * (_COMPRESSION_RATIO if compression_of(name) else 1)
            for name, size, _ in self._shards
            if size is not None
        }
        usual = sum(known.values()) // max(len(known), 1)
        return [max(known.get(shard.name, usual), 1) for shard in self._shards]


class DatasetCorpus:
    """One column of a Ray Dataset."""

    def __init__(self, dataset: Any, column: str | None) -> None:
        self._dataset, self._column = dataset, column

    def divide(self, actors: int) -> list[Share]:
        """Compute the dataset, and cut it into equally many rows. They stay in the cluster."""
        dataset = self._dataset
        if self._column is not None:
            dataset = dataset.select_columns([self._column])
        dataset = dataset.materialize()
        if not (rows := dataset.count()):
            return [_Rows([], "")] * actors
        names = dataset.columns()
        if len(names) != 1:
            raise TypeError(
                f"the Dataset has the columns {names!r:.200}; choose one with Column(dataset, name)"
            )
        cuts = [rows * actor // actors for actor in range(1, actors)]
        parts = dataset.split_at_indices(cuts) if cuts else [dataset]
        return [_Rows(part.to_arrow_refs(), names[0]) for part in parts]


def locate(corpus: Any, encoding: str) -> FileCorpus | DatasetCorpus:
    """Find a corpus's shards; an error here needs no cluster."""
    data = sys.modules.get("ray.data")  # Whoever holds a Dataset has imported it.
    source, column = (corpus.source, corpus.name) if isinstance(corpus, Column) else (corpus, None)
    if data is not None and isinstance(source, data.Dataset):
        return DatasetCorpus(source, column)
    return FileCorpus(corpus, encoding)


def _find(source: Any) -> list[str]:
    files: list[str] = []
    several = isinstance(source, list | tuple | Iterator) and not is_file(source)
    for item in source if several else [source]:
        if not is_location(item) or item == "-":
            raise TypeError(
                "each actor reads its own shards, so the corpus must be files, a folder, a glob, "
                f"URLs or a Ray Dataset, not the {type(item).__name__} {item!r:.40}"
            )
        files += map(os.fspath, find_files(item))
    if not files:
        raise ValueError("the list of shards is empty")
    return files


def _whole(file: str) -> _Shard:
    path = local_path(file)
    if path is None:
        return _Shard(file, None)
    size = os.path.getsize(path)
    if not os.path.isfile(path):
        raise ValueError(f"{file} is a pipe or a device, which actors cannot read")
    return _Shard(os.path.abspath(path), size)
