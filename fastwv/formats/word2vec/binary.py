"""Reads word2vec's binary files: a text header, then records of a key, a space and floats."""

from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from fastwv._native import vector_rows
from fastwv.formats.detect import HEAD_BYTES, HEADER, Format, format_of_bytes
from fastwv.formats.errors import FormatError, TruncatedError
from fastwv.formats.streams import Source, bytes_left, name_of, open_input
from fastwv.formats.word2vec.rows import BLOCK_BYTES, ReadOptions, Rows
from fastwv.limits import MAX_TOKEN_BYTES


def read_binary(source: Source, options: ReadOptions) -> tuple[dict[str, int], NDArray[Any]]:
    """Each key's row, and the vectors."""
    name = name_of(source)
    with open_input(source) as stream:
        head = stream.read(HEAD_BYTES)
        header = HEADER.match(head)
        found = format_of_bytes(head)
        if header is None or (found is not Format.BINARY and _has_text_row(head, header.end())):
            raise FormatError(f"{name} is not a word2vec binary file: it is {found.value}")
        rows = Rows(name, int(header[1]), int(header[2]), options)
        pending = head[header.end() :]
        _allocate(rows, bytes_left(stream), len(pending))
        try:
            rest = _read_records(stream, pending, rows)
        except UnicodeDecodeError as error:
            error.reason += ", unless the file is damaged or its header's vector size is wrong"
            raise
        if not rows.limited and rows.seen == rows.count and (rest + stream.read(64)).strip():
            raise FormatError(
                f"{name} goes on after the {rows.count:,} vectors of {rows.dim} numbers that its "
                "header announces: the header is wrong, or two files were joined"
            )
    return rows.finish()


def _has_text_row(head: bytes, start: int) -> bool:
    """Whether a number follows the first key. Floats can be printable, but are hardly numerals."""
    fields = head[start:].split(maxsplit=2)
    try:
        float(fields[1])
    except (IndexError, ValueError):
        return False
    return True


def _allocate(rows: Rows, unread: int | None, pending: int) -> None:
    if unread is None:
        return
    least = 4 * rows.dim + 1
    if (rows.wanted or 0) * least > unread + pending:
        raise TruncatedError(
            f"{rows.name} has {unread + pending:,} bytes after its header, too few for the "
            f"{rows.count:,} vectors of {rows.dim} numbers that it announces: "
            "it is truncated, or the header is wrong"
        )
    rows.allocate(unread + pending, least)


def _read_records(stream: BinaryIO, pending: bytes, rows: Rows) -> bytes:
    """Read the wanted rows or as many as there are, and return the bytes read beyond them."""
    record_bytes = 4 * rows.dim + 1
    buffer = np.empty(max(BLOCK_BYTES, MAX_TOKEN_BYTES + record_bytes), np.uint8).data
    buffer[: len(pending)] = pending
    size = len(pending)
    while missing := (rows.wanted or 0) - rows.seen:
        place = rows.next_vectors(min(missing, size // record_bytes))
        floats = place if place.dtype == np.float32 else np.empty(place.shape, np.float32)
        keys, taken = vector_rows.parse_binary(buffer[:size], floats)
        if floats is not place:
            place[: len(keys)] = floats[: len(keys)]
        rows.add_keys(keys, lambda nth: f"{rows.name}, vector {rows.seen + nth + 1:,}")
        buffer[: size - taken] = buffer[taken:size]
        size -= taken
        if size == len(buffer):
            raise FormatError(
                f"{rows.name}, vector {rows.seen + 1:,}: the key is longer than "
                f"{MAX_TOKEN_BYTES:,} bytes, so the file is damaged"
            )
        arrived = stream.readinto(buffer[size:])  # type: ignore[attr-defined]
        if not arrived:
            break
        size += arrived
    return bytes(buffer[:size])
