"""The ``.bin`` files of Facebook's fastText: versions 11 and 12, and those before any version."""

import enum
import struct
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastwv import parallel
from fastwv.arrays import Counts, Floats, aligned_zeros
from fastwv.formats.atomic import atomic_write
from fastwv.formats.detect import HEAD_BYTES, Format, format_of_bytes
from fastwv.formats.errors import FormatError, TruncatedError
from fastwv.formats.native import check_mmap
from fastwv.formats.streams import Source, bytes_left, name_of, open_input, plain_path
from fastwv.limits import MAX_NGRAM_LENGTH, MAX_TOKEN_BYTES, MAX_VECTOR_SIZE
from fastwv.machine import usable_cores, usable_memory

_MAGIC = struct.pack("<i", 793712314)
_VERSION = 12
_SETTINGS = "<12id"
_DICTIONARY = "<3iq"
_SHAPE = "<2q"
# What follows a word's bytes: the NUL that ends it, its count, and 1 if it is a label.
_ENTRY_TAIL = np.dtype([("end", "u1"), ("count", "<i8"), ("label", "u1")])
_BLOCK_BYTES = 1 << 24


class Loss(enum.IntEnum):
    """The file's number for each loss."""

    HIERARCHICAL = 1
    NEGATIVE = 2
    SOFTMAX = 3
    ONE_VS_ALL = 4


class Kind(enum.IntEnum):
    """The file's number for each model."""

    CBOW = 1
    SKIP_GRAM = 2
    SUPERVISED = 3


class Settings(NamedTuple):
    """The settings that a file keeps, in its order. The learning rate is not among them."""

    dim: int
    window: int
    epochs: int
    min_count: int
    negative: int
    word_ngrams: int
    loss: int
    kind: int
    bucket: int
    min_n: int
    max_n: int
    lr_update_rate: int
    sample: float


@dataclass(frozen=True)
class Dictionary:
    """The words as their bytes, their counts, and the length of the corpus."""

    words: list[bytes]
    counts: Counts
    tokens: int


@dataclass(frozen=True)
class Model:
    """What a file holds."""

    settings: Settings
    dictionary: Dictionary
    inputs: Floats
    """A row for each word, then one for each bucket."""
    outputs: Floats | None


class ClassifierError(FormatError, NotImplementedError):
    """The file is a text classifier. It is a NotImplementedError too, as in gensim."""


def read(source: Source, *, outputs: bool = True, mmap: str | None = None) -> Model:
    """Read a model, with or without its output rows. `mmap` maps the matrices instead."""
    with open_input(source) as stream:
        check_mmap(source, mmap)
        file = _Reader(stream, source, mmap)
        versioned = _read_version(file)
        settings = Settings(*file.unpack(_SETTINGS))
        _check_settings(settings, file)
        dictionary = _read_dictionary(file, versioned)
        if settings.kind == Kind.SUPERVISED:
            raise ClassifierError(
                f"{file.name} is a supervised model, a text classifier; fastwv reads the word "
                "vectors that `fasttext skipgram` and `fasttext cbow` train"
            )

        words, dim = len(dictionary.words), settings.dim
        file.expect_shape(words + settings.bucket, dim, "input")
        file.expect_rest(4 * dim * (2 * words + settings.bucket) + versioned + 16)
        inputs = file.matrix(words + settings.bucket, dim)
        file.read(versioned)  # "The output is quantized", which counts only if the input is.
        file.expect_shape(words, dim, "output")
        return Model(settings, dictionary, inputs, file.matrix(words, dim) if outputs else None)


def write(
    target: Source,
    settings: Settings,
    dictionary: Dictionary,
    inputs: Iterable[Floats],
    outputs: Floats,
) -> None:
    """Write version 12, atomically. `inputs` yields the input matrix in blocks of rows."""
    words = dictionary.words
    for word in words:
        if b"\0" in word:
            raise ValueError(f"a fastText file cannot hold the NUL in the word {word!r}")
    if len(set(words)) < len(words):
        raise ValueError("two keys, such as 1 and '1', would be one word in a fastText file")
    counts = dictionary.counts.tolist()
    head = [
        _MAGIC + struct.pack("<i", _VERSION) + struct.pack(_SETTINGS, *settings),
        struct.pack(f"{_DICTIONARY}q", len(words), len(words), 0, dictionary.tokens, -1),
        *(w + struct.pack("<xqx", count) for w, count in zip(words, counts, strict=True)),
    ]
    with atomic_write(target) as stream:
        stream.write(b"".join(head))
        for rows, blocks in ((len(words) + settings.bucket, inputs), (len(words), [outputs])):
            stream.write(b"\0" + struct.pack(_SHAPE, rows, settings.dim))
            for block in blocks:
                stream.write(np.ascontiguousarray(block, "<f4").reshape(-1).view(np.uint8).data)


class _Reader:
    """Reads exactly what is asked for, and never allocates much more than the file has given."""

    def __init__(self, stream: BinaryIO, source: Source, mmap: Any) -> None:
        self._stream, self._path, self._mmap = stream, plain_path(source), mmap
        self.name = name_of(source)
        self._ahead, self._at = b"", 0

    def damaged(self, problem: str) -> FormatError:
        return FormatError(f"{self.name} is damaged: {problem}")

    def truncated(self, problem: str = "it ends before what its header announces") -> FormatError:
        return TruncatedError(f"{self.name} is truncated: {problem}")

    def peek(self, size: int) -> bytes:
        """The next bytes, which are fewer only at the end of the file."""
        while len(self._ahead) - self._at < size and self._read_ahead():
            pass
        return self._ahead[self._at : self._at + size]

    def read(self, size: int) -> bytes:
        data = self.peek(size)
        if len(data) < size:
            raise self.truncated()
        self._at += size
        return data

    def unpack(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack(layout, self.read(struct.calcsize(layout)))

    def entries(self, count: int) -> tuple[list[bytes], Any]:
        """The dictionary's words, and an array of their tails."""
        words: list[bytes] = []
        tails, tail = bytearray(), _ENTRY_TAIL.itemsize
        while True:
            data, at = self._ahead, self._at
            last = max(len(data) - tail + 1, 0)
            for _ in range(count - len(words)):
                if (end := data.find(0, at, last)) < 0:
                    break
                words.append(data[at:end])
                at = end + tail
                tails += data[end:at]
            self._at = at
            if len(words) == count:
                return words, np.frombuffer(tails, _ENTRY_TAIL)
            if last - at > MAX_TOKEN_BYTES:
                raise self.damaged(f"word {len(words) + 1:,} exceeds {MAX_TOKEN_BYTES:,} bytes")
            # Matrices that are misread as words soon give this away.
            if np.frombuffer(tails[-tail * 64 :], _ENTRY_TAIL)["label"].max(initial=0) > 1:
                raise self.damaged(f"it has fewer than the {count:,} words that it announces")
            if not self._read_ahead():
                raise self.truncated(f"it ends in word {len(words) + 1:,} of {count:,}")

    def expect_shape(self, rows: int, dim: int, which: str) -> None:
        if (shape := self.unpack(_SHAPE)) != (rows, dim):
            raise self.damaged(
                f"its header announces an {which} matrix of {rows:,} x {dim:,}, "
                f"but that matrix claims {shape[0]:,} x {shape[1]:,}"
            )

    def expect_rest(self, size: int) -> None:
        """Raise unless `size` bytes are left, as far as that is known, and fit in memory."""
        if (left := bytes_left(self._stream)) is not None:
            left += len(self._ahead) - self._at
            problem = f"its header announces {size:,} bytes of matrices, and {left:,} are there"
            if left < size:
                raise self.truncated(problem)
            if left > size and self._path:
                raise self.damaged(problem)
        if not self._mmap and size > usable_memory():
            raise FormatError(
                f"{self.name} announces {size / 1e9:,.1f} GB of matrices, more than this process "
                "may use; if that is true, load it uncompressed with mmap='r'"
            )

    def matrix(self, rows: int, dim: int) -> Floats:
        size = 4 * rows * dim
        if self._path is None or size == 0:
            return self._streamed(size).view("<f4").reshape(rows, dim)
        offset = self._stream.tell() - (len(self._ahead) - self._at)
        self._stream.seek(offset + size)
        self._ahead, self._at = b"", 0
        if self._mmap:
            return np.memmap(self._path, "<f4", self._mmap, offset, (rows, dim))
        matrix = aligned_zeros(rows, dim)
        data, path = matrix.reshape(-1).view(np.uint8), self._path

        def read_block(start: int) -> None:
            block = data[start : start + _BLOCK_BYTES]
            with open(path, "rb") as file:
                file.seek(offset + start)
                if file.readinto(block.data) < len(block):
                    raise self.truncated()

        parallel.run(read_block, range(0, size, _BLOCK_BYTES), usable_cores())
        return matrix

    def _streamed(self, size: int) -> NDArray[np.uint8]:
        """The next bytes, in an array that grows as they come, since the header may lie."""
        data = np.empty(0, np.uint8)
        while (filled := len(data)) < size:
            data.resize(min(size, filled + filled // 4 + _BLOCK_BYTES), refcheck=False)
            for start in range(filled, len(data), HEAD_BYTES):
                block = self.read(min(HEAD_BYTES, len(data) - start))
                data[start : start + len(block)] = np.frombuffer(block, np.uint8)
        return data

    def _read_ahead(self) -> bool:
        more = self._stream.read(4 * HEAD_BYTES)
        self._ahead, self._at = self._ahead[self._at :] + more, 0
        return bool(more)


def _read_version(file: _Reader) -> bool:
    """Pass the magic number and the version, and say whether the file has them."""
    found = format_of_bytes(file.peek(HEAD_BYTES))
    if found is not Format.FASTTEXT:
        raise FormatError(f"{file.name} is not a fastText model: it is {found.value}")
    if file.peek(4) != _MAGIC:
        return False
    version = file.unpack("<2i")[1]
    if version not in (11, _VERSION):
        raise FormatError(f"{file.name} has fastText's version {version}; fastwv reads 11 and 12")
    return True


def _check_settings(settings: Settings, file: _Reader) -> None:
    ranges = {
        "dim": (1, MAX_VECTOR_SIZE),
        "loss": (min(Loss), max(Loss)),
        "kind": (min(Kind), max(Kind)),
        "min_n": (0, MAX_NGRAM_LENGTH),
        "max_n": (0, MAX_NGRAM_LENGTH),
    }
    for name, value in settings._asdict().items():
        least, most = ranges.get(name, (0, 2**31))
        if not least <= value <= most:
            raise file.damaged(f"its {name} is {value:,}, not from {least:d} to {most:,d}")


def _read_dictionary(file: _Reader, versioned: bool) -> Dictionary:
    """Read up to the shape of the input matrix, which must not be quantized."""
    entries, word_count, label_count, tokens = file.unpack(_DICTIONARY)
    kept_buckets = file.unpack("<q")[0] if versioned else -1
    if min(word_count, label_count, tokens) < 0 or entries != word_count + label_count:
        raise file.damaged(
            f"{word_count:,} words and {label_count:,} labels of {tokens:,} tokens "
            f"do not make {entries:,} entries"
        )
    words, tails = file.entries(entries)
    if (tails["label"] != (np.arange(entries) >= word_count)).any() or (tails["count"] < 0).any():
        raise file.damaged(f"its dictionary is not the {word_count:,} words that it announces")
    # Only quantizing prunes the buckets.
    if kept_buckets >= 0 or (versioned and file.read(1) == b"\1"):
        raise ClassifierError(
            f"{file.name} is a quantized model (.ftz), a compressed text classifier; fastwv reads "
            "the word vectors that `fasttext skipgram` and `fasttext cbow` train"
        )
    del words[word_count:]
    if len(set(words)) < word_count:
        raise file.damaged("its dictionary holds a word twice")
    return Dictionary(words, tails["count"][:word_count].astype(np.int64), tokens)
