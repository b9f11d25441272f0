"""Token lists, arrays and iterators; counting, pruning, spilling and saving."""

import enum
import functools
import http.server
import io
import itertools
import os
import pickle
import sys
import tempfile
import threading
from collections import Counter

import numpy as np
import pytest
from corpus_sources import (
    SOURCES,
    Repeatable,
    as_bytes,
    blocks_of,
    make_sentences,
    plain,
    texts,
    written,
)
from hypothesis import given
from hypothesis import strategies as st

from fastwv import load
from fastwv.corpus import EncodedCorpus, Ragged, encode_corpus, encoder, open_corpus, spool
from fastwv.formats import native
from fastwv.formats.errors import FormatError
from fastwv.limits import MAX_TOKEN_BYTES

SENTENCES = make_sentences()


def assert_encodes(corpus, sentences):
    counts = Counter(itertools.chain.from_iterable(sentences))
    index = {key: i for i, key in enumerate(counts)}
    census = corpus.census()
    assert corpus.keys == census.keys(np.arange(len(counts))) == list(counts)
    assert census.counts.tolist() == list(counts.values())
    assert (census.sentences, census.words) == (len(sentences), counts.total())
    assert (corpus.ids.dtype, corpus.offsets.dtype) == (np.int32, np.int64)
    assert corpus.ids.tolist() == [index[token] for sentence in sentences for token in sentence]
    assert corpus.offsets.tolist() == [0, *itertools.accumulate(map(len, sentences))]


def rows_read(read):
    return [
        piece.rows[piece.ids[start:stop]].tolist()
        for piece in read()
        for start, stop in itertools.pairwise(piece.offsets)
    ]


@pytest.mark.parametrize("kind", SOURCES)
def test_every_source_gives_the_same_ids(kind, tmp_path):
    assert_encodes(encode_corpus(SOURCES[kind](SENTENCES, tmp_path)), SENTENCES)


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(as_bytes(SENTENCES))))
    assert_encodes(encode_corpus("-"), SENTENCES)


def test_http(tmp_path, monkeypatch):
    pytest.importorskip("requests")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    name = SOURCES["gzip"](SENTENCES, tmp_path).name
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            corpus = encode_corpus(f"http://127.0.0.1:{server.server_port}/{name}")
        finally:
            server.shutdown()
    assert_encodes(corpus, SENTENCES)


@pytest.mark.parametrize("workers", [1, 3, 64])
def test_ids_do_not_depend_on_workers_or_their_tables(workers, tmp_path, monkeypatch):
    monkeypatch.setattr(encoder, "_SCANNER_TOKENS", 60)
    with blocks_of(500):
        assert_encodes(encode_corpus(plain(SENTENCES, tmp_path), workers=workers), SENTENCES)


def test_many_similar_tokens_stay_distinct():
    tokens = [f"{'a' * (i % 23)}{i}" for i in range(150_000)] + ["a" * n for n in range(40)]
    tokens += ["a" + "\0" * n for n in range(1, 20)]
    sentences = [tokens, [], tokens[::-1]]
    assert_encodes(encode_corpus(sentences), sentences)


KEYS = st.one_of(
    st.text(st.characters(), max_size=14),
    st.integers(-3, 3),
    st.integers(-(2**65), 2**65),
    st.binary(max_size=3),
    st.tuples(st.integers(0, 2), st.text(max_size=1)),
    st.floats(allow_nan=False),
    st.booleans(),
)


@given(st.lists(st.lists(KEYS, max_size=8), max_size=8))
def test_any_hashable_is_a_token(sentences):
    assert_encodes(encode_corpus(sentences), sentences)


def test_keys_keep_their_type():
    colour = enum.Enum("Colour", {"RED": "red"}, type=str)
    tokens = ["1", 2, 3.0, True, b"1", (1,), 2**70, colour.RED, np.int16(7), np.str_("x")]
    kinds = [str, int, float, bool, bytes, tuple, int, colour, int, str]
    assert [type(key) for key in encode_corpus([tokens]).keys] == kinds


def test_a_generator_may_reuse_its_list():
    def walks():
        walk = [0, 0]
        for walk[1] in range(5):
            yield walk

    assert list(encode_corpus(walks())) == [[0, step] for step in range(5)]


@pytest.mark.parametrize("dtype", ["i1", "u2", ">i4", "i8", "u8"])
@pytest.mark.parametrize("shape", [(40, 7), (2, 140_000), (3, 0), (0, 3)])
def test_integer_matrices(dtype, shape):
    walks = np.random.default_rng(0).integers(0, 100, shape[::-1]).astype(dtype).T
    assert_encodes(encode_corpus(walks), walks.tolist())


def test_ids_beyond_int64_keep_their_value():
    walks = np.array([[2**64 - 1, 5, 2**63]], np.uint64)
    assert encode_corpus(walks).keys == walks[0].tolist()


def test_a_saved_numpy_array_is_a_corpus(tmp_path):
    np.save(tmp_path / "walks.npy", [[5, -1], [7, 5]])
    assert list(encode_corpus(tmp_path / "walks.npy")) == [[5, -1], [7, 5]]


def test_ragged_arrays():
    values = np.random.default_rng(0).integers(-(10**12), 10**12, 300)[np.arange(300_000) % 300]
    ragged = Ragged(values, [0, 0, 5, 2**17, 2**17, 290_000, 300_000, 300_000])
    assert_encodes(encode_corpus(ragged), list(ragged))


@pytest.mark.parametrize("offsets", [[], [1, 3], [0, 2], [0, 4], [0, 2, 1, 3]])
def test_bad_offsets_are_refused(offsets):
    with pytest.raises(ValueError, match="offsets must start at 0"):
        Ragged([1, 2, 3], offsets)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (["a cat sat", "a dog ran"], r"sentence 0 is the str 'a cat sat'.*tokenizer=str\.split"),
        ([".", "cat"], r"sentence 1 is the str 'cat'.*\[tokens\]"),
        ([["a"], "a dog"], r"sentence 1 is the str 'a dog'.*text\.split\(\)"),
        (iter([b"a dog"]), "sentence 0 is the bytes"),
        ([["a"], ["b", None]], "sentence 1 holds None.*remove missing"),
        ([["a", float("nan")]], "sentence 0 holds nan"),
        (np.array([[1.0], [np.nan]], np.float32), "sentence 1 holds nan"),
        ([["a"], None], "sentence 1 is None"),
        ([[["a"]]], "sentence 0 holds a list"),
        ([1, 2, 3], r"sentence 0 is the int 1.*\[tokens\]"),
        ([{"text": "a"}], r"sentence 0 is a record.*Column"),
        ([["a" * (MAX_TOKEN_BYTES + 1)]], "sentence 0 holds a token of 1,048,577 bytes"),
        (None, "a corpus is a path"),
    ],
)
def test_wrong_input_names_the_sentence_and_the_fix(source, message):
    with pytest.raises((TypeError, ValueError), match=message):
        encode_corpus(source)


def test_strings_are_texts_when_a_tokenizer_is_given():
    rows = [*texts(SENTENCES), ".", "http://127.0.0.1/never-opened"]
    assert list(encode_corpus(rows[::-1], tokenizer=str.split)) == [r.split() for r in rows[::-1]]


def test_a_text_that_looks_like_a_path_or_url_is_not_opened(tmp_path):
    name = str(plain(SENTENCES, tmp_path))
    for rows in ([name], ["http://127.0.0.1/a", "http://127.0.0.1/b"]):
        with pytest.raises(ValueError, match="could be a text or the name of a file"):
            encode_corpus(rows, tokenizer=str.split)
        assert encode_corpus(iter(rows), tokenizer=str.split).keys == rows
    assert len(encode_corpus([name, name], tokenizer=str.split)) == 2 * len(SENTENCES)


def test_a_missing_file_in_a_list_is_not_taken_for_text(tmp_path):
    names = [str(tmp_path / "absent.txt"), str(plain(SENTENCES, tmp_path))]
    for source in (names, ["absent.txt", "absent.txt.gz"]):
        with pytest.raises(FileNotFoundError, match=r"absent\.txt"):
            encode_corpus(source, tokenizer="words")


def test_an_iterators_exception_reaches_the_caller_and_leaves_no_thread():
    def failing():
        yield from itertools.repeat(["a"] * 1000, 500)
        raise ZeroDivisionError

    before = threading.active_count()
    with pytest.raises(ZeroDivisionError):
        encode_corpus(failing())
    assert threading.active_count() == before


@pytest.mark.parametrize("sentence", [[], ["a"] * 1000])
def test_ctrl_c_stops_an_endless_corpus(sentence, interrupted):
    corpus = open_corpus(Repeatable(itertools.repeat(sentence)), workers=2)
    with interrupted(after=0.05, patience=30):
        corpus.census()


def test_only_unknown_iterables_are_read_again():
    class Shuffled(list):
        def __iter__(self):
            return reversed(self)

    for source in ([["a"]], iter([["a"]]), map(str.split, "a"), np.ones((1, 1), int)):
        assert isinstance(open_corpus(source, workers=1), EncodedCorpus)
    for source in (Repeatable([["a"]]), Shuffled([["a"]])):
        assert not isinstance(open_corpus(source, workers=1), EncodedCorpus)


@pytest.mark.parametrize("wrap", [list, Repeatable])
def test_readers_map_every_token_to_its_row(wrap):
    sentences = [["a", 1, (2,)], [], ["b", "a"] * 200_000, [(3,), "c"]]
    vocabulary = {"absent": 4, (2,): 0, "a": 2, 1: 1, "c": 3}
    read = open_corpus(wrap(sentences), workers=2).reader(vocabulary)
    expected = [[vocabulary.get(token, -1) for token in sentence] for sentence in sentences]
    assert rows_read(read) == rows_read(read) == expected


def test_a_streaming_corpus_sees_fresh_data_on_each_pass():
    source = Repeatable([["a", "b", "a"]])
    corpus = open_corpus(source, workers=2)
    assert corpus.census().counts.tolist() == corpus.census().counts.tolist() == [2, 1]
    read = corpus.reader({"a": 0, "b": 1})
    source.sentences = [["b", "new"]]
    assert rows_read(read) == [[1, -1]]
    assert source.passes == 2


@pytest.mark.parametrize("wrap", [iter, Repeatable])
def test_max_vocab_size_bounds_the_table_and_keeps_common_tokens(wrap, monkeypatch):
    sizes, add = [], encoder.Tally.add
    monkeypatch.setattr(
        encoder.Tally, "add", lambda self, *a: (sizes.append(len(self._lexicon)), add(self, *a))
    )
    sentences = [[*range(i, i + 1000), "common", "common"] for i in range(0, 600_000, 1000)]
    corpus = open_corpus(wrap(sentences), workers=2, max_vocab_size=100)
    census = corpus.census()
    assert len(census.counts) <= 100
    assert max(sizes) <= 100 + 2**17
    assert census.keys([census.counts.argmax()]) == ["common"]
    assert (census.counts.max(), census.words) == (1200, 601_200)
    assert rows_read(corpus.reader({"common": 0})) == [[-1] * 1000 + [0, 0]] * 600


@pytest.mark.parametrize("memory", [0, 12_000_000])
def test_ids_spill_to_a_file_that_leaves_nothing_behind(memory, tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "usable_memory", lambda: memory)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    walks = np.arange(600_000).reshape(-1, 2) % 1000
    corpus = encode_corpus(walks)
    assert isinstance(corpus.ids, np.memmap)
    assert np.array_equal(corpus.ids, walks.ravel())
    assert np.array_equal(corpus.offsets, np.arange(0, 600_001, 2))
    del corpus
    assert not os.listdir(tmp_path)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_names_the_setting(monkeypatch):
    monkeypatch.setattr(spool, "usable_memory", lambda: 0)
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: open("/dev/full", "wb"))  # noqa: SIM115
    with pytest.raises(OSError, match="TMPDIR"):
        encode_corpus(np.zeros((1000, 1000), int))


@pytest.mark.parametrize("sentences", [[], [[]], [["a", 1, b"b", (2, "c")], [], ["\ud800", 1.5]]])
@pytest.mark.parametrize("name", ["saved", "saved.gz"])
def test_an_encoded_corpus_survives_saving_and_pickling(sentences, name, tmp_path):
    corpus = encode_corpus(sentences)
    corpus.save(tmp_path / name)
    assert_encodes(EncodedCorpus.load(tmp_path / name), sentences)
    assert_encodes(encode_corpus(tmp_path / name), sentences)
    assert_encodes(pickle.loads(pickle.dumps(corpus)), sentences)


@pytest.mark.parametrize(
    "change", [{"ids": np.array([0, 3])}, {"ids": np.array([-1, 0])}, {"keys": ["a", "a"]}]
)
def test_a_damaged_corpus_is_refused(change, tmp_path):
    state = {"keys": ["a", "b"], "ids": np.array([0, 1]), "offsets": np.array([0, 2])}
    native.write(tmp_path / "saved", native.Record("EncodedCorpus", state | change))
    with pytest.raises(FormatError, match="saved is damaged"):
        EncodedCorpus.load(tmp_path / "saved")


def test_folders_are_read_to_any_depth_in_order(tmp_path):
    for name in ("b/x", "a", "b/.git/y", "b/c/z", "Thumbs.db"):
        written(tmp_path / name, name.encode())
    expected = [["a"], ["b/c/z"], ["b/x"]]
    assert list(encode_corpus(tmp_path)) == expected
    assert list(encode_corpus(tmp_path / "**" / "?")) == expected


def test_missing_files_are_named(tmp_path):
    for source in (tmp_path / "absent.txt", tmp_path / "*.txt", tmp_path):
        with pytest.raises(FileNotFoundError) as caught:
            encode_corpus(source)
        assert caught.value.filename == str(source)


def test_load_opens_a_saved_corpus(tmp_path):
    sentences = [["a", 1], [], [("b",)]]
    encode_corpus(sentences).save(tmp_path / "saved.gz")
    assert list(load(tmp_path / "saved.gz")) == sentences
