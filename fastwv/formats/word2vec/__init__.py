"""word2vec's text and binary files, fastText's ``.vec``, and GloVe's headerless text."""

from fastwv.formats.word2vec.binary import read_binary
from fastwv.formats.word2vec.counts import read_counts
from fastwv.formats.word2vec.rows import ReadOptions
from fastwv.formats.word2vec.text import read_text
from fastwv.formats.word2vec.writing import encode_keys, write_counts, write_vectors

__all__ = [
    "ReadOptions",
    "encode_keys",
    "read_binary",
    "read_counts",
    "read_text",
    "write_counts",
    "write_vectors",
]
