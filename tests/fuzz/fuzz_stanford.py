"""Stanford's files. An input is a vocabulary, a form feed, and then cells or parameters."""

import io

import numpy as np

from fastwv import Cooccurrences, GloVe
from fastwv.formats import stanford
from fastwv.formats.errors import FormatError
from fastwv.models.vocabulary import NothingToTrainError


def written(counts):
    words, cells = io.BytesIO(), io.BytesIO()
    counts.save_stanford(words, cells)
    return words.getvalue(), cells.getvalue()


def read(words, cells):
    return Cooccurrences.from_stanford(io.BytesIO(words), io.BytesIO(cells), workers=1)


def fuzz_one(data):
    """Cells must add up as they do in SciPy, and parameters be finite and whole."""
    words, _, rest = data.partition(b"\f")
    try:
        keys, _ = stanford.read_vocabulary(io.BytesIO(words), "utf-8")
        if len(words) % 2:
            vectors, biases = stanford.read_parameters(io.BytesIO(rest), len(keys))
            assert vectors.shape[:2] == biases.shape == (2, len(keys))
            assert np.isfinite(vectors).all()
            return
        counts = read(words, rest)
    except (FormatError, UnicodeDecodeError, NothingToTrainError):
        return
    expected = np.zeros((len(keys), len(keys)))
    for rows, columns, values in stanford.read_cells(io.BytesIO(rest), len(keys), 99):
        np.add.at(expected, (rows, columns), values)
    np.testing.assert_allclose(counts.to_sparse().toarray(), expected, rtol=1e-4, atol=1e-30)


def seeds():
    counts = Cooccurrences.from_corpus([["a", "é", "c", "a"]], min_count=1)
    words, cells = written(counts)
    model = GloVe(counts, vector_size=2, epochs=1)
    stanford.write_parameters(file := io.BytesIO(), [(model.wv.vectors, np.ones(3))] * 2)
    for vocabulary in (words, words + b"\n", b"\xef\xbb\xbf" + words.replace(b"\n", b"\r\n")):
        yield from (vocabulary + b"\f" + rest for rest in (cells, cells * 2, file.getvalue()))
