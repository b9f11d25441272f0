"""`fastwv.load`: telling the formats apart, fastwv's own files, and gensim's pickles."""

import io
from contextlib import suppress

import numpy as np

import fastwv
from fastwv.formats.errors import FormatError


def fuzz_one(data):
    with suppress(FormatError, UnicodeDecodeError, FileNotFoundError):
        fastwv.load(io.BytesIO(data))


def seeds():
    import gensim.models

    for library in (fastwv, gensim.models):
        vectors = library.KeyedVectors(3)
        vectors.add_vectors(["é", 7, (b"a", 1)], np.linspace(-2, 3e5, 9).reshape(3, 3))
        vectors.set_vecattr("é", "count", 4)
        vectors.set_vecattr("é", "tag", [1])
        tiny = {"sentences": [["a", "bc"]] * 9, "vector_size": 2, "workers": 1}
        for saved in (vectors, library.Word2Vec(**tiny, hs=1), library.FastText(**tiny, bucket=2)):
            saved.save(file := io.BytesIO())
            yield file.getvalue()
    yield from (b"2 1\na 1\nb 2\n", b"1 1\na \0\0\0\0\n")
