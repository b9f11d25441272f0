"""Character n-grams, their hash buckets, and the table that gives each bucket a row."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fastwv import parallel
from fastwv._native.ngrams import BucketIndex, BucketRows, hash_words
from fastwv.arrays import Counts, Floats, Ids, Key, aligned_zeros
from fastwv.limits import MAX_BUCKETS, MAX_NGRAM_LENGTH, MAX_TOKEN_BYTES

END_OF_LINE = b"</s>"
"""fastText's word for a line break, which has no n-grams."""

# Numbers that one task writes or averages into: some tens of milliseconds.
_FLOATS_PER_BLOCK = 1 << 22
_FLOATS_PER_AVERAGE = 1 << 19


class WordBuckets(NamedTuple):
    """Word w has the n-grams in ``buckets[starts[w] : starts[w + 1]]``."""

    starts: Counts
    buckets: Ids

    @classmethod
    def of_words(cls, words: list[bytes], min_n: int, max_n: int, bucket: int) -> "WordBuckets":
        """Hash every n-gram of ``<word>``, by start and then by length, as fastText does."""
        check_settings(min_n, max_n, bucket)
        if (longest := max(map(len, words), default=0)) > MAX_TOKEN_BYTES:
            raise ValueError(f"a word of {longest:,} bytes exceeds the limit, {MAX_TOKEN_BYTES:,}")
        starts, buckets = hash_words(words, min_n, max_n, bucket)
        if END_OF_LINE not in words:
            return cls(starts, buckets)
        wanted, sizes = np.array([word != END_OF_LINE for word in words]), np.diff(starts)
        return cls(np.append(0, np.cumsum(sizes * wanted)), buckets[np.repeat(wanted, sizes)])

    @classmethod
    def of_lists(cls, lists: list[Any], bucket: int) -> "WordBuckets":
        """Join one list of buckets for each word."""
        buckets = np.concatenate([[], *lists])
        if not ((buckets >= 0) & (buckets < bucket)).all():
            raise ValueError(f"buckets_word must hold numbers from 0 to below bucket={bucket}")
        return cls(np.cumsum([0, *map(len, lists)], dtype=np.int64), buckets.astype(np.int32))

    def lists(self) -> list[Any]:
        """A new uint32 array for each word."""
        return np.split(self.buckets.astype(np.uint32), self.starts[1:])[:-1]


def check_settings(min_n: int, max_n: int, bucket: int) -> None:
    """Raise an error that names the setting that is out of range."""
    for name, value, most in (
        ("min_n", min_n, MAX_NGRAM_LENGTH),
        ("max_n", max_n, MAX_NGRAM_LENGTH),
        ("bucket", bucket, MAX_BUCKETS),
    ):
        if not isinstance(value, int | np.integer):
            raise TypeError(f"{name} must be a whole number, not {value!r}")
        if not 0 <= value <= most:
            raise ValueError(f"{name} must be from 0 to {most:,}, not {value}")


def spell(key: Key, encoding: str = "utf-8") -> bytes:
    """The bytes whose n-grams a key has. Any other key than a string or bytes is printed first."""
    if isinstance(key, bytes):
        return bytes(key)
    try:
        return str(key).encode(encoding, "surrogateescape")
    except UnicodeEncodeError:
        return str(key).encode(encoding, "backslashreplace")


def spell_all(keys: Iterable[Any], encoding: str) -> list[bytes]:
    """`spell` for each key."""
    keys = list(keys)
    try:
        return [str.encode(key, encoding) for key in keys]
    except (TypeError, UnicodeEncodeError):
        return [spell(key, encoding) for key in keys]


def ft_ngram_hashes(word: Key, minn: int, maxn: int, num_buckets: int) -> list[int]:
    """The bucket of each n-gram of `word`, from `minn` to `maxn` characters long."""
    check_settings(minn, maxn, num_buckets)
    return hash_words([spell(word)], minn, maxn, num_buckets)[1].tolist()  # type: ignore[no-any-return]


class NgramTable:
    """A row for every bucket, of which only those in use take memory.

    Row i is that of ``buckets[i]``; any other bucket still has its first value, which follows
    from `seed`. A table whose `buckets` is None is full: row b is that of bucket b. Only the
    numbers in `rows` ever change; what changes the layout returns a new table.
    """

    def __init__(self, rows: Floats, buckets: Ids | None = None, seed: int = 0) -> None:
        self.rows, self.buckets, self.seed = rows, buckets, seed

    @classmethod
    def untouched(cls, dim: int, seed: int | None) -> "NgramTable":
        """A table that stores nothing yet."""
        [drawn] = np.random.SeedSequence(seed).generate_state(1, np.uint64).tolist()
        return cls(np.empty((0, dim), np.float32), np.empty(0, np.int32), drawn)

    @cached_property
    def _reader(self) -> BucketRows:
        return BucketRows(self.rows, self.buckets, self.seed)

    def check(self, bucket: int, dim: int) -> None:
        """Raise ValueError unless this is a table of `bucket` rows of `dim` numbers."""
        rows, buckets = self.rows, self.buckets
        shape = (bucket if buckets is None else len(buckets)), dim
        if not isinstance(rows, np.ndarray) or rows.dtype != np.float32 or rows.shape != shape:
            raise ValueError(f"vectors_ngrams must be a float32 array of shape {(bucket, dim)}")

    def take(self, buckets: Ids) -> Floats:
        """A new matrix with the row of each bucket."""
        rows = aligned_zeros(len(buckets), self.rows.shape[1])
        reader = self._reader
        parallel.for_blocks(
            lambda span: reader.take(buckets[span], rows[span]), rows.shape, _FLOATS_PER_BLOCK
        )
        return rows

    def blocks(self, bucket: int) -> Iterator[Floats]:
        """The full table, a few megabytes at a time."""
        for span in parallel.row_blocks(bucket, self.rows.shape[1], _FLOATS_PER_BLOCK):
            if self.buckets is None:
                yield self.rows[span]
            else:
                yield self.take(np.arange(span.start, span.stop, dtype=np.int32))

    def average(self, words: WordBuckets, own: Floats | None = None) -> Floats:
        """Each word's mean of its n-gram rows, and of its `own` row; zeros if it has no row."""
        means = np.empty((len(words.starts) - 1, self.rows.shape[1]), np.float32)
        reader = self._reader

        def average(span: slice) -> None:
            starts = words.starts[span.start : span.stop + 1]
            reader.average(starts, words.buckets, None if own is None else own[span], means[span])

        parallel.for_blocks(average, means.shape, _FLOATS_PER_AVERAGE)
        return means

    def average_one(self, word: bytes, min_n: int, max_n: int, bucket: int) -> Floats:
        """`average` for a single word without a row of its own."""
        if len(word) > MAX_TOKEN_BYTES or word == END_OF_LINE:
            return self.average(WordBuckets.of_words([word], min_n, max_n, bucket)).reshape(-1)
        return self._reader.average_one(word, min_n, max_n, bucket)

    def storing(self, buckets: Ids, bucket: int) -> tuple["NgramTable", Ids]:
        """A table in which these buckets can be trained, and the row of each in it.

        New rows lie in the order of `buckets`. So a word's rows lie together, and, with the words
        sorted by count, those that are used most come first.
        """
        if self.buckets is None:
            return self._writable(), buckets
        index = BucketIndex(len(self.buckets) + min(len(buckets), bucket))
        index.number(self.buckets)
        rows, stored = index.number(buckets), index.buckets
        del index
        if len(stored) == len(self.buckets):
            return self._writable(), rows
        return NgramTable(self.take(stored), stored, self.seed), rows

    def full(self, bucket: int) -> "NgramTable":
        """The same table with every row stored."""
        if self.buckets is None:
            return self
        return NgramTable(self.take(np.arange(bucket, dtype=np.int32)), None, self.seed)

    def compact(self) -> "NgramTable":
        """The same table without the rows that still have their first value, if those are many."""
        if self.buckets is not None:
            return self
        changed = np.flatnonzero(self._reader.changed()).astype(np.int32)
        if 2 * len(changed) >= len(self.rows):
            return self
        return NgramTable(self.take(changed), changed, self.seed)

    def _writable(self) -> "NgramTable":
        if self.rows.flags.carray:
            return self
        return NgramTable(np.array(self.rows, order="C"), self.buckets, self.seed)
