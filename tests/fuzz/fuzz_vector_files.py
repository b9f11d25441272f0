"""word2vec's text, binary and count files.

An input's first byte picks the reader, and its second the options.
"""

import io
from contextlib import suppress

import numpy as np

import fastwv
from fastwv.formats.errors import FormatError
from fastwv.formats.word2vec import ReadOptions, read_counts, text

REFUSALS = (FormatError, UnicodeDecodeError)


def written(wv, **options):
    stream = io.BytesIO()
    wv.save_word2vec_format(stream, **options)
    return stream.getvalue()


def read(data, **options):
    return fastwv.KeyedVectors.load_word2vec_format(io.BytesIO(data), **options)


def vector_file(data, options):
    """What is read must be whole, and must come back the same if it can be written."""
    text.BLOCK_BYTES = 200 if options & 128 else 1 << 20
    binary = bool(options & 1)
    settings = {"binary": binary, "datatype": np.float64 if options & 2 else np.float32}
    try:
        wv = read(
            data,
            no_header=bool(options & 4) and not binary,
            limit=2 if options & 8 else None,
            unicode_errors="replace" if options & 16 else "strict",
            encoding="utf-16-le" if options & 96 == 96 else "utf8",
            **settings,
        )
    except REFUSALS:
        return
    assert len(wv.vectors) == len(wv.index_to_key) == len(wv.key_to_index)
    text.BLOCK_BYTES = 1 << 20
    try:
        again = written(wv, binary=binary)
    except ValueError:
        return
    back = read(again, **settings)
    assert back.index_to_key == wv.index_to_key
    assert np.array_equal(back.vectors, wv.vectors, equal_nan=True)


def numerals(data, options):
    """The native conversion must accept what Python's does, and give the same number."""
    fields = data.split()
    if not fields or b"_" in data:
        return
    dtype = np.float64 if options & 1 else np.float32
    try:
        expected = np.array([[float(field) for field in fields]]).astype(dtype)
    except ValueError:
        expected = None
    try:
        found = read(b"1 %d\nkey %b" % (len(fields), b" ".join(fields)), datatype=dtype).vectors
    except REFUSALS:
        assert expected is None
    else:
        assert np.array_equal(found, expected, equal_nan=True)


def count_file(data, _):
    with suppress(*REFUSALS):
        read_counts(io.BytesIO(data), ReadOptions())


READERS = [vector_file, numerals, count_file, vector_file]


def seeds():
    rows = "a 0.5 -1e-3 2\r\nweb 2.0\t0.123456789 nan 1234.5678 \n\n<unk> 1 2 3"
    for content in (f"\ufeffTitle\n2 3\n{rows}", rows, f"word 0 1 2\n{rows}"):
        for start in ([0, 0], [0, 2], [0, 132]):
            yield bytes(start) + content.encode()
    yield b"\0\1" + written(read(b"a 1.5 2.5\nb 0.1 0.2"), binary=True)
    for options in range(2):
        yield bytes([1, options]) + b"-0.00012345678901234567 1.00000005960464478 +3e-44 .5E9 inf"
    yield b"\2\0word count\na b 5\nc\t3\r\n"


def fuzz_one(data):
    if len(data) >= 2:
        READERS[data[0] % len(READERS)](data[2:], data[1])
