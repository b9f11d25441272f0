"""Writes word2vec's text and binary files, and their vocabulary files."""

import codecs
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from fastwv import parallel
from fastwv._native import vector_rows
from fastwv.arrays import Counts, Key
from fastwv.formats.word2vec.layout import GAP, NUMBER
from fastwv.machine import usable_cores

_BLOCK_VALUES = 1 << 17
_MAX_WORKERS = 6
_SPECIAL = re.compile(rb"[ \t\r\n\0]|\xef\xbb\xbf")


def encode_keys(keys: Iterable[Key], *, binary: bool, prefix: str = "") -> list[bytes]:
    """Each key as the file will spell it. One that would not be read back raises ValueError."""
    keys = list(keys)
    all_strings = set(map(type, keys)) <= {str}
    try:
        if all_strings and not prefix:
            spelt = list(map(str.encode, keys))  # type: ignore[arg-type]
        else:
            start = prefix.encode()
            spelt = [start + (k if isinstance(k, bytes) else str(k).encode()) for k in keys]
    except UnicodeEncodeError as error:
        raise _refusal(error.object, "is not valid Unicode") from None

    if _SPECIAL.search(b"".join(spelt)):
        for row, key in enumerate(spelt):
            if _SPECIAL.search(key) and (fault := _fault(key, binary, first=row == 0)):
                raise _refusal(keys[row], fault)
    if not all_strings and len(set(spelt)) < len(spelt):
        [(twice, _)] = Counter(spelt).most_common(1)
        raise _refusal(keys[spelt.index(twice)], "is spelt like another key, of another type")
    return spelt


def write_vectors(
    stream: BinaryIO,
    keys: list[bytes],
    vectors: NDArray[Any],
    order: Counts,
    *,
    binary: bool,
    header_count: int | None,
) -> None:
    """Write ``keys[i]`` with ``vectors[order[i]]``, under a header unless its count is None."""
    dim = vectors.shape[1]
    if header_count is not None:
        stream.write(b"%d %d\n" % (header_count, dim))
    step = _BLOCK_VALUES // dim + 1
    in_order = np.array_equal(order, np.arange(len(vectors)))

    def spell(start: int) -> bytes | memoryview:
        part = slice(start, start + step)
        block = vectors[part] if in_order else vectors[order[part]]
        if block.dtype.itemsize > 4 and not binary:
            return _spell_doubles(keys[part], block)
        return vector_rows.format_rows(keys[part], np.ascontiguousarray(block, np.float32), binary)

    starts = range(0, len(keys), step)
    if binary:  # Only copies, and is fastest while the block is still in this core's cache.
        for start in starts:
            stream.write(spell(start))
        return
    with parallel.imap(spell, starts, min(usable_cores(), _MAX_WORKERS)) as blocks:
        for block in blocks:
            stream.write(block)


def write_counts(stream: BinaryIO, keys: list[bytes], counts: Sequence[Any]) -> None:
    """Write a vocabulary file."""
    for key, count in zip(keys, counts, strict=True):
        stream.write(key + f" {count}\n".encode())


def _spell_doubles(keys: list[bytes], vectors: NDArray[Any]) -> bytes:
    numbers = (" ".join(map(repr, row)).encode() for row in vectors.astype(float).tolist())
    return b"".join(b"%b %b\n" % row for row in zip(keys, numbers, strict=True))


def _fault(key: bytes, binary: bool, first: bool) -> str | None:
    if b"\n" in key or (b"\r" in key and not binary):
        return "holds a line break"
    if binary:
        return "holds a space" if b" " in key else None
    if b"\0" in key and key != b"\0":
        return "holds a NUL"
    if first and key.startswith(codecs.BOM_UTF8):
        return "begins with a byte-order mark"
    *before, last = GAP.split(key)
    if before and not (before[0] and last):
        return "begins or ends with a space or a tab"
    if before and NUMBER.fullmatch(last):
        return "ends in a space and a number"
    return None


def _refusal(key: Key, fault: str) -> ValueError:
    return ValueError(
        f"the key {key!r} {fault}, so this word2vec format cannot hold it; "
        "rename the key, or use save(), which holds any key"
    )
