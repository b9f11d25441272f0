"""Reads text files of vectors, with or without a header, on all cores."""

import codecs
import dataclasses
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fastwv import parallel
from fastwv._native import vector_rows
from fastwv.formats.detect import Format, format_of_bytes
from fastwv.formats.errors import FormatError, TruncatedError
from fastwv.formats.streams import Source, bytes_left, name_of, open_input
from fastwv.formats.word2vec import layout
from fastwv.formats.word2vec.rows import BLOCK_BYTES, DECODING_ADVICE, ReadOptions, Rows
from fastwv.limits import MAX_TOKEN_BYTES, MAX_VECTOR_SIZE
from fastwv.machine import usable_cores

_MAX_LINE_BYTES = MAX_TOKEN_BYTES + 32 * MAX_VECTOR_SIZE
# Beyond this many, the one thread that reads the file cannot keep them busy.
_MAX_WORKERS = 6


class _Block(NamedTuple):
    """The rows of some whole lines, up to the first bad one. Lines count from 0."""

    keys: list[bytes]
    vectors: NDArray[Any]
    row_lines: NDArray[np.intp]
    good_lines: int
    problem: str | None


def read_text(
    source: Source, options: ReadOptions, *, no_header: bool = False
) -> tuple[dict[str, int], NDArray[Any]]:
    """Each key's row, and the vectors. `no_header` says that a doubtful first line is a row."""
    name = name_of(source)
    with open_input(source) as stream:
        size = bytes_left(stream)
        chunks = iter(partial(stream.read, BLOCK_BYTES), b"")
        if "0 \n".encode(options.encoding) != b"0 \n":  # Such as UTF-16.
            chunks = _as_utf8(stream, name, options)
            options = dataclasses.replace(options, encoding="utf8")
        head = next(chunks, b"")
        if (found := format_of_bytes(head)) is not Format.TEXT:
            raise FormatError(f"{name} is not a text file of vectors: it is {found.value}")

        texts = _whole_lines(chain([head.removeprefix(codecs.BOM_UTF8)], chunks), name)
        first = bytes(next(texts, b""))
        shape = layout.find_layout(first, name, no_header)
        rows = Rows(name, shape.count, shape.dim, options)
        rows.allocate(size, 2 * shape.dim)

        precise = np.dtype(options.dtype).itemsize > 4
        parse = partial(_parse, dim=shape.dim, dtype=np.float64 if precise else np.float32)
        # Full double precision takes the GIL, which threads would only fight over.
        workers = 1 if precise else min(usable_cores(), _MAX_WORKERS)
        line = 1 + len(layout.LINE.findall(first, 0, shape.start))
        bodies = filter(None, chain([memoryview(first)[shape.start :]], texts))
        with parallel.imap(parse, bodies, workers) as blocks:
            for block in blocks:
                if not _take(rows, block, line):
                    break
                line += block.good_lines
    return rows.finish()


def _as_utf8(stream: BinaryIO, name: str, options: ReadOptions) -> Iterator[bytes]:
    chunks = iter(partial(stream.read, BLOCK_BYTES), b"")
    try:
        for text in codecs.iterdecode(chunks, options.encoding, options.unicode_errors):
            yield text.encode()
    except UnicodeError as error:
        raise FormatError(f"{name}: {error}; {DECODING_ADVICE}") from error


def _whole_lines(chunks: Iterator[bytes], name: str) -> Iterator[memoryview]:
    """Regroups `chunks` so that each ends with a line, and no CRLF is cut in two."""
    text = next(chunks)
    for chunk in chunks:
        cut = (text.rfind(b"\n") + 1) or (text.rfind(b"\r", 0, -1) + 1)
        if cut:
            yield memoryview(text)[:cut]
        elif len(text) > _MAX_LINE_BYTES:
            raise FormatError(f"{name} has a line of over {_MAX_LINE_BYTES:,} bytes: not a vector")
        text = text[cut:] + chunk
    yield memoryview(text + b"\n")


def _parse(text: memoryview, dim: int, dtype: DTypeLike) -> _Block:
    # A number takes two bytes at the least. Pages that stay unused cost nothing.
    vectors = np.empty((len(text) // (2 * dim) + 1, dim), dtype)
    keys, row_lines, good_lines, taken = vector_rows.parse_text(text, vectors)
    problem = None
    if taken < len(text):
        problem = layout.explain_bad_row(bytes(text[taken:]).splitlines()[0], dim)

    joined = b"".join(keys)
    if b" " in joined or b"\t" in joined or b"\0" in joined:
        lines = bytes(text).splitlines()
        for row, key in enumerate(keys):
            if doubt := _doubt_about(key, lines[row_lines[row]], dim):
                keys, good_lines, problem = keys[:row], int(row_lines[row]), doubt
                break
    return _Block(keys, vectors[: len(keys)], row_lines, good_lines, problem)


def _doubt_about(key: bytes, line: bytes, dim: int) -> str | None:
    if b"\0" in key and key != b"\0":  # Alone, it is word2vec's null word.
        return "the key holds a NUL byte, so the file is damaged or needs another encoding="
    if layout.GAP.search(key) and layout.ends_in_stray_number(line, dim):
        return layout.explain_long_row(line, dim)
    return None


def _take(rows: Rows, block: _Block, first_line: int) -> bool:
    """Add the block's rows, and say whether more are wanted."""

    def place(row: int) -> str:
        return f"{rows.name}, line {first_line + block.row_lines[row]:,}"

    keys = block.keys
    room = len(keys) if rows.wanted is None else rows.wanted - rows.seen
    if rows.limited:
        keys = keys[:room]
    elif keys and len(keys) > room and (room < 0 or keys[room:] != [b"<unk>"]):
        # GloVe's header leaves out its last row, <unk>.
        raise FormatError(
            f"{place(max(room, 0))}: the file goes on after the {rows.count:,} vectors that its "
            "header announces; correct the header, or remove it"
        )
    rows.next_vectors(len(keys))[:] = block.vectors[: len(keys)]
    rows.add_keys(keys, place)
    if rows.limited and rows.seen == rows.wanted:
        return False
    if block.problem:
        # gensim's users catch EOFError for a file that was cut, which mostly happens in a row.
        kind = TruncatedError if rows.seen < (rows.count or 0) else FormatError
        raise kind(f"{rows.name}, line {first_line + block.good_lines:,}: {block.problem}")
    return True
