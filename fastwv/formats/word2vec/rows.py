"""What the readers share: their options, and the growing table of keys and vectors."""

import logging
from collections.abc import Callable, Container
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fastwv.formats.errors import FormatError, TruncatedError
from fastwv.limits import MAX_VECTOR_SIZE

logger = logging.getLogger(__name__)

BLOCK_BYTES = 1 << 20
DECODING_ADVICE = "pass the file's encoding=, or unicode_errors='replace'"


@dataclass(frozen=True)
class ReadOptions:
    """How to decode keys, how many rows to read, which keys to keep, and the vectors' type."""

    encoding: str = "utf8"
    unicode_errors: str = "strict"
    limit: int | None = None
    dtype: DTypeLike = np.float32
    only: Container[str] | None = None

    def __post_init__(self) -> None:
        if self.limit is not None and self.limit < 0:
            raise ValueError(f"limit must be None or at least 0, not {self.limit}")
        if np.dtype(self.dtype).kind != "f":
            raise ValueError(f"datatype must be a floating-point type, not {self.dtype}")
        try:
            b"\xff".decode(self.encoding, "ignore")
        except LookupError:
            raise ValueError(f"encoding={self.encoding!r} is not a text encoding") from None


class Rows:
    """Collects a file's rows. Memory follows the rows that arrive, not the header's claim."""

    def __init__(self, name: str, count: int | None, dim: int, options: ReadOptions) -> None:
        if not 0 < dim <= MAX_VECTOR_SIZE:
            raise FormatError(
                f"{name} has vectors of {dim:,} numbers; fastwv takes 1 to {MAX_VECTOR_SIZE:,}"
            )
        self.name = name
        self.count = count
        self.dim = dim
        self.options = options
        #: How many of the file's rows have been read, kept or not.
        self.seen = 0
        self._keys: list[str] = []
        self._vectors = np.empty((0, dim), options.dtype)
        #: Whether reading stops at the caller's limit, and leaves the rest of the file unchecked.
        self.limited = bool(options.limit) and (count is None or (options.limit or 0) < count)
        self.wanted = options.limit if self.limited else count

    def allocate(self, available: int | None, least_row_bytes: int) -> None:
        """Make room for every row at once, if the file's size bears the header out."""
        if available is None or self.wanted is None or self.count is None:
            return
        if self.wanted * least_row_bytes <= available and self.options.only is None:
            self._vectors = np.empty((self.wanted, self.dim), self.options.dtype)

    def next_vectors(self, count: int) -> NDArray[Any]:
        """The place for the next `count` vectors, valid until the next call."""
        start, stop = len(self._keys), len(self._keys) + count
        if stop > len(self._vectors):
            roomy = min(stop + stop // 16, self.wanted or 2 * stop)
            self._resize(max(stop, roomy))
        return self._vectors[start:stop]

    def add_keys(self, keys: list[bytes], place: Callable[[int], str]) -> None:
        """Decode the keys of the vectors just filled in. `place` says where the nth was found."""
        encoding, errors = self.options.encoding, self.options.unicode_errors
        try:
            decoded = [key.decode(encoding, errors) for key in keys]
        except UnicodeDecodeError as error:
            where = place(keys.index(error.object))
            error.reason += f" in the key {error.object[:40]!r} ({where}); {DECODING_ADVICE}"
            raise
        self.seen += len(keys)
        if (only := self.options.only) is not None:
            kept = [row for row, key in enumerate(decoded) if key in only]
            vectors = self.next_vectors(len(keys))
            vectors[: len(kept)] = vectors[kept]
            decoded = [decoded[row] for row in kept]
        self._keys += decoded

    def finish(self) -> tuple[dict[str, int], NDArray[Any]]:
        """Each key's row, and the vectors. Of a repeated key, the first row is kept."""
        if self.count is not None and self.seen < (self.wanted or 0):
            raise TruncatedError(
                f"{self.name} ends after {self.seen:,} of the {self.count:,} vectors that its "
                "header announces: it is truncated, or the header is wrong"
            )
        index = dict(zip(self._keys, range(len(self._keys)), strict=True))
        if len(index) < len(self._keys):
            index = self._drop_repeats()
        self._resize(len(index))
        return index, self._vectors

    def _drop_repeats(self) -> dict[str, int]:
        index: dict[str, int] = {}
        for row, key in enumerate(self._keys):
            if key in index:
                repeated = key
            else:
                self._vectors[len(index)] = self._vectors[row]
                index[key] = len(index)
        logger.warning(
            "%s repeats %d keys, such as %r; the first vector of each is kept",
            *(self.name, len(self._keys) - len(index), repeated),
        )
        return index

    def _resize(self, count: int) -> None:
        # In place, through realloc, which moves pages rather than copying them.
        self._vectors.resize((count, self.dim), refcheck=False)
