"""Counts against a naive counter, and the ways in and out of `Cooccurrences`."""

import copy
import errno
import gzip
import io
import pickle
import struct
import tempfile
import threading
import zlib
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import fastwv
from fastwv import Cooccurrences, GloVe
from fastwv.corpus import Piece
from fastwv.formats import native
from fastwv.formats.errors import FormatError
from fastwv.training import tiles
from fastwv.training.cooccurrence import CountSettings, count_pieces

TINY = 100_000  # bytes, in which WALKS spill both their partial counts and their tiles
WALKS = (np.random.default_rng(0).zipf(1.1, (300, 40)) % 900).tolist()


def naive_counts(sentences, known, window, symmetric=True, distance_weighting=True):
    counts = Counter()
    for sentence in sentences:
        words = [word for word in sentence if word in known]
        for i, word in enumerate(words):
            for distance, later in enumerate(words[i + 1 : i + 1 + window], 1):
                weight = 1 / distance if distance_weighting else 1
                counts[word, later] += weight
                if symmetric:
                    counts[later, word] += weight
    return counts


def cells_of(counts):
    matrix = counts.to_sparse().tocoo()
    assert matrix.nnz == counts.nnz
    triples = zip(matrix.row.tolist(), matrix.col.tolist(), matrix.data.tolist(), strict=True)
    return {(counts.keys[row], counts.keys[column]): count for row, column, count in triples}


def assert_close(found, expected):
    assert found.keys() == expected.keys()
    np.testing.assert_allclose([found[cell] for cell in expected], list(expected.values()), 2e-7)


def assert_equal(counts, other):
    assert counts.keys == other.keys
    assert not (counts.to_sparse() != other.to_sparse()).nnz


@pytest.fixture(scope="module")
def counts():
    return Cooccurrences.from_corpus(WALKS, window=4, min_count=2)


@pytest.fixture
def temporary_files(monkeypatch):
    """Every temporary file that the test opens."""
    files, make = [], tempfile.TemporaryFile

    def record(**options):
        files.append(make(**options))
        return files[-1]

    monkeypatch.setattr(tempfile, "TemporaryFile", record)
    return files


@given(
    pieces=st.lists(st.lists(st.lists(st.integers(0, 11), max_size=25), max_size=4), max_size=3),
    words=st.integers(1, 12),
    groups=st.integers(1, 5),
    window=st.sampled_from([1, 2, 3, 7, 2**31 - 1]),
    symmetric=st.booleans(),
    by_distance=st.booleans(),
    budget=st.sampled_from([64, 100, 500, 5000, 10**7]),
    workers=st.integers(1, 3),
)
def test_equals_the_naive_counter_however_the_work_is_cut(
    pieces, words, groups, window, symmetric, by_distance, budget, workers
):
    rows = np.array([i if i < words else -1 for i in range(12)], np.int32)
    encoded = [
        Piece(
            np.array([word for sentence in piece for word in sentence], np.int32),
            np.cumsum([0, *map(len, piece)], dtype=np.int64),
            rows,
        )
        for piece in pieces
    ]
    settings = CountSettings(window, symmetric, by_distance, budget, workers)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tiles, "group_count", lambda words: min(groups, words))
        result = count_pieces(encoded, words, settings)
    found = [cell for part in result.coordinates() for cell in zip(*part, strict=True)]
    sentences = [sentence for piece in pieces for sentence in piece]
    expected = naive_counts(sentences, range(words), window, symmetric, by_distance)
    assert len(found) == len(result) == len(expected)
    assert_close({(row, column): count for row, column, count in found}, expected)


@pytest.mark.parametrize("symmetric", [True, False])
@pytest.mark.parametrize("kind", ["lists", "array", "stream", "file", "one line"])
def test_every_kind_of_corpus_counts_alike(kind, symmetric, tmp_path, monkeypatch):
    class Stream:
        def __iter__(self):
            return iter(WALKS)

    monkeypatch.setattr("fastwv.corpus.streaming._PIECE_SIZE", 1000)
    sentences, corpus = WALKS, {"array": np.array(WALKS), "stream": Stream()}.get(kind, WALKS)
    if kind in ("file", "one line"):
        corpus, end = tmp_path / "text", "\n" if kind == "file" else " "
        corpus.write_text(end.join(" ".join(map(str, walk)) for walk in WALKS))
        sentences = [line.split() for line in corpus.read_text().splitlines()]
    counts = Cooccurrences.from_corpus(corpus, window=3, symmetric=symmetric, max_memory=TINY)
    seen = Counter(word for sentence in sentences for word in sentence)
    known = {word: count for word, count in seen.items() if count >= 5}
    assert dict(zip(counts.keys, counts.word_counts, strict=True)) == known
    assert_close(cells_of(counts), naive_counts(sentences, known, 3, symmetric))


@pytest.mark.parametrize(("workers", "budget"), [(1, None), (8, None), (1, TINY), (8, 10 * TINY)])
def test_the_bits_depend_on_neither_workers_nor_budget(counts, workers, budget, temporary_files):
    other = Cooccurrences.from_corpus(
        WALKS, window=4, min_count=2, workers=workers, max_memory=budget
    )
    assert_equal(other, counts)
    assert len(temporary_files) == 0 if budget is None else len(temporary_files) > 0
    del other
    assert all(file.closed for file in temporary_files)


def test_a_given_vocabulary_keeps_its_order():
    counts = Cooccurrences.from_corpus([["a", "x", "b"]], vocabulary=["b", "unseen", "a"])
    assert counts.word_counts.tolist() == [1, 0, 1]
    assert counts.to_sparse().toarray().tolist() == [[0, 0, 1], [0, 0, 0], [1, 0, 0]]


@pytest.mark.parametrize("corpus", [[], [["rare", "words"]], [["alone"]] * 5])
def test_no_cooccurrences_is_an_error(corpus):
    with pytest.raises(ValueError, match="vocabulary"):
        Cooccurrences.from_corpus(corpus)


def test_a_full_disk_is_named_and_leaves_no_file(monkeypatch):
    class Full(io.BytesIO):
        def write(self, data):
            raise OSError(errno.ENOSPC, "No space left on device")

    disk = Full()
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **options: disk)
    with pytest.raises(OSError, match=r"No space.*TMPDIR.*max_memory") as caught:
        GloVe(WALKS, max_memory=TINY)
    assert caught.value.errno == errno.ENOSPC
    assert disk.closed


def test_ctrl_c_while_spilling_leaves_no_file_or_thread(monkeypatch, temporary_files):
    def finish_one_group(builder, group, finish=tiles.TileBuilder.finish):
        finish(builder, group)
        raise KeyboardInterrupt

    monkeypatch.setattr(tiles.TileBuilder, "finish", finish_one_group)
    threads = threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        GloVe(WALKS, max_memory=TINY)
    assert [file.closed for file in temporary_files] == [True, True]
    assert threading.active_count() == threads


@pytest.mark.parametrize("budget", [None, TINY])
@pytest.mark.parametrize("way", ["file", "mmap", "gzip", "pickle", "deepcopy", "sparse"])
def test_round_trips(counts, way, budget, tmp_path):
    source = Cooccurrences.from_corpus(WALKS, window=4, min_count=2, max_memory=budget)
    path = tmp_path / ("counts.gz" if way == "gzip" else "counts")
    source.save(path)
    twin = {
        "file": lambda: fastwv.load(path),
        "mmap": lambda: Cooccurrences.load(path, mmap="r"),
        "gzip": lambda: Cooccurrences.load(path),
        "pickle": lambda: pickle.loads(pickle.dumps(source)),
        "deepcopy": lambda: copy.deepcopy(source),
        "sparse": lambda: Cooccurrences.from_sparse(
            source.to_sparse(), source.keys, max_memory=budget
        ),
    }[way]()
    assert_equal(twin, counts)
    vectors = [GloVe(each, vector_size=4, epochs=1).wv.vectors for each in (twin, counts)]
    np.testing.assert_array_equal(*vectors)


def float_bits(value):
    return int(np.float32(value).view(np.uint32))


@pytest.mark.parametrize(
    ("part", "value", "message"),
    [
        ("last cell", 0xFFFF << 48 | float_bits(1), "outside the vocabulary"),
        ("last cell", float_bits(1), "out of order"),
        ("last count", float_bits(-1), "positive, finite"),
        ("last count", float_bits(np.nan), "positive, finite"),
        ("checksum", 0, "checksum"),
        ("groups", 2, "table of tiles"),
        ("tiles", np.array([[0, 0, 10**9]]), "table of tiles"),
        ("tiles", "text", "damaged"),
        ("word_counts", np.ones(3, np.int64), "word counts"),
    ],
)
def test_a_damaged_file_is_refused(counts, part, value, message, tmp_path):
    state = counts._state()
    cells = state["cells"]
    if part.startswith("last"):
        key = int(cells[-1, 0]) >> 32 << 32 if part == "last count" else 0
        cells[-1] = key | value
        part, value = "checksum", zlib.crc32(cells.data)
    native.write(tmp_path / "counts", native.Record("Cooccurrences", state | {part: value}))
    with pytest.raises(FormatError, match=message):
        fastwv.load(tmp_path / "counts")


def test_a_truncated_file_is_refused(counts, tmp_path):
    counts.save(tmp_path / "counts")
    (tmp_path / "counts").write_bytes((tmp_path / "counts").read_bytes()[:-100])
    with pytest.raises(FormatError, match="truncated"):
        fastwv.load(tmp_path / "counts")


def test_a_matrix_adds_up_repeats_and_drops_zeros():
    rows, columns = [0, 0, 1, 2, 2], [1, 1, 1, 0, 2]
    matrix = sparse.coo_matrix(([1, 2, 0, 4, 1e-60], (rows, columns)))
    assert cells_of(Cooccurrences.from_sparse(matrix)) == {(0, 1): 3, (2, 0): 4}
    assert cells_of(Cooccurrences.from_sparse([[0, 2], [1, 0]], ["a", "b"])) == {
        ("a", "b"): 2,
        ("b", "a"): 1,
    }
    assert matrix.nnz == 5


def test_a_matrix_of_ones_draws_a_warning():
    with pytest.warns(UserWarning, match="unweighted graph"):
        Cooccurrences.from_sparse(sparse.eye(3, k=1, dtype=bool))


@pytest.mark.parametrize(
    ("matrix", "keys", "message"),
    [
        ([[0, -1], [1, 0]], None, "row 0, column 1.* is -1"),
        ([[0, 1], [np.nan, 0]], None, "row 1, column 0.* is nan"),
        ([[0, np.inf], [np.inf, 0]], None, "is inf"),
        ([[0, 1e39], [1, 0]], None, r"is 1e\+39"),
        (sparse.coo_array(([3e38, 3e38], ([0, 0], [0, 0]))), None, "add up"),
        ([[1j]], None, "real numbers"),
        ([[0, 0], [0, 0]], None, "no co-occurrences"),
        (np.zeros((0, 0)), None, "no co-occurrences"),
        ([[1, 2, 3], [4, 5, 6]], None, "square.*bmat"),
        ([[1, 2], [3, 4]], ["a"], "2 rows, but the vocabulary has 1"),
        ([[1, 2], [3, 4]], ["a", "a"], "distinct"),
        ([[1, 2], [3, 4]], "vocab.txt", "must be a list"),
    ],
)
def test_a_bad_matrix_is_named(matrix, keys, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Cooccurrences.from_sparse(matrix, keys)


def records(*cells):
    return b"".join(struct.pack("<iid", *cell) for cell in cells)


def from_stanford(vocabulary, cells):
    return Cooccurrences.from_stanford(io.BytesIO(vocabulary), io.BytesIO(cells))


@pytest.mark.parametrize(
    "vocabulary", ["é 7\n.\xa0. 5\n", "\ufeffé 7\r\n.\xa0. 5", "é\t7 \n\n.\xa0.  5\n\n"]
)
def test_reads_stanfords_files(vocabulary):
    counts = from_stanford(vocabulary.encode(), records((2, 1, 0.5), (1, 1, 3), (2, 1, 1)))
    assert counts.word_counts.tolist() == [7, 5]
    assert cells_of(counts) == {(".\xa0.", "é"): 1.5, ("é", "é"): 3}


def test_writes_stanfords_files(counts, tmp_path):
    paths = tmp_path / "vocab.txt", tmp_path / "cooccurrence.bin.gz"
    counts.save_stanford(*paths)
    lines = [line.split() for line in paths[0].read_text().splitlines()]
    assert lines == [[str(k), str(n)] for k, n in zip(counts.keys, counts.word_counts, strict=True)]
    cells = struct.iter_unpack("<iid", gzip.decompress(paths[1].read_bytes()))
    keys = [None, *counts.keys]
    assert {(keys[row], keys[column]): count for row, column, count in cells} == cells_of(counts)
    again = Cooccurrences.from_stanford(*paths, max_memory=TINY)
    assert not (again.to_sparse() != counts.to_sparse()).nnz


def test_a_key_that_stanford_cannot_hold_spoils_no_file(tmp_path):
    (tmp_path / "cells").write_text("old")
    counts = Cooccurrences.from_sparse([[0, 1], [2, 0]], ["new york", "city"])
    with pytest.raises(ValueError, match="'new york'"):
        counts.save_stanford(tmp_path / "vocab", tmp_path / "cells")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("vocabulary", "cells", "message"),
    [
        (b"a 2\nb 1\n", records((1, 2, 1), (1, 3, 1)), "vocabulary of 2 words: record 2"),
        (b"a 2\nb 1\n", records((0, 1, 1)), "record 1 gives words 0 and 1"),
        (b"a 2\nb 1\n", records((1, -(2**31), 1)), "record 1"),
        (b"a 2\nb 1\n", records((1, 1, -2)), "count -2"),
        (b"a 2\nb 1\n", records((1, 1, 1e43)), "record 1 gives words 1 and 1"),
        (b"a 2\nb 1\n", records((1, 1, np.nan)), "count nan"),
        (b"a 2\nb 1\n", records((1, 1, 1), (1, 2, 1))[:-1], "middle of record 2"),
        (b"a 2\nb 1\n", b"", "no co-occurrences"),
        (b"a 2\na 1\n", records((1, 1, 1)), "line 2: the word 'a' is listed twice"),
        (b"word count\na 2\n", records((1, 1, 1)), "line 1: expected a word and its count"),
        (b"\xe9 2\n", records((1, 1, 1)), "encoding="),
        (b"", records((1, 1, 1)), "no words"),
    ],
)
def test_damaged_stanford_files_are_named(vocabulary, cells, message):
    with pytest.raises(ValueError, match=message):
        from_stanford(vocabulary, cells)
