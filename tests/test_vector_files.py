"""word2vec and GloVe files: exact numbers, files as people save them, and damaged ones."""

import gzip
import io
import random
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastwv
from fastwv import KeyedVectors
from fastwv.formats.errors import FormatError
from fastwv.formats.word2vec import binary, text

CLEAN = "3 3\nking 0.125 -1.5 2.0\nwoman 3.25 0.004 -5.5\nnaïve 6.5 7.75 1e-05\n"
KEYS = ["king", "woman", "naïve"]
NUMBERS = np.array([[0.125, -1.5, 2], [3.25, 0.004, -5.5], [6.5, 7.75, 1e-5]], np.float32)
HEADERLESS = CLEAN.partition("\n")[2]
RECORDS = [key.encode() + b" " + row.tobytes() for key, row in zip(KEYS, NUMBERS, strict=True)]
BINARY = b"3 3\n" + b"".join(RECORDS)


def vectors_of(keys, matrix):
    wv = KeyedVectors(matrix.shape[1], dtype=matrix.dtype)
    wv.add_vectors(keys, matrix)
    return wv


def sample(count=500, dim=20):
    matrix = np.random.default_rng(0).standard_normal((count, dim), np.float32)
    return vectors_of([f"wörd{i}" for i in range(count)], matrix)


def written(wv, **options):
    stream = io.BytesIO()
    wv.save_word2vec_format(stream, **options)
    return stream.getvalue()


def read(content, **options):
    data = content.encode() if isinstance(content, str) else content
    return KeyedVectors.load_word2vec_format(io.BytesIO(data), **options)


def assert_same(wv, other):
    assert wv.index_to_key == other.index_to_key
    assert wv.key_to_index == other.key_to_index
    np.testing.assert_array_equal(wv.vectors, other.vectors)


def test_every_kind_of_float_survives_text():
    bits = np.random.default_rng(0).integers(0, 2**32, 200_000, np.uint32)
    edges = (np.arange(256, dtype=np.int64)[:, None] << 23) + np.array([0, 1, 2**23 - 1, 2**31])
    floats = np.concatenate([bits, edges.ravel().astype(np.uint32)]).view(np.float32)
    wv = vectors_of([f"k{i}" for i in range(len(floats) // 8)], floats.reshape(-1, 8))
    assert_same(read(written(wv)), wv)


def test_ordinary_floats_are_written_as_numpy_prints_them():
    draw = np.random.default_rng(0)
    floats = (draw.uniform(-1, 1, 20_000) * 10.0 ** draw.integers(-1, 6, 20_000)).astype("f")
    floats = np.concatenate([floats[abs(floats) > 2e-4], np.float32([0, -0.0, 1, 0.5, 10, 0.1])])
    spelt = written(vectors_of(["k"], floats[np.newaxis]), write_header=False).decode().split()
    assert spelt[1:] == [np.format_float_positional(value, trim="0") for value in floats]


def test_any_numeral_is_read_as_python_reads_it():
    draw = random.Random(0)

    def digits(most):
        return "".join(draw.choices("0000123456789", k=draw.randint(1, most)))

    numerals = [
        draw.choice(["", "-", "+"])
        + draw.choice(["0", digits(3), digits(22)])
        + draw.choice(["", ".", f".{digits(12)}", f".{digits(25)}"])
        + draw.choice(["", "", f"e{digits(3)}", f"E-{digits(2)}", f"e+{digits(1)}"])
        for _ in range(20_000)
    ]
    # The last two lie just either side of a tie between two floats.
    numerals += [".5", "0.000000000000000000000123", "1.00000005960464478", "1.00000005960464477"]
    content = f"1 {len(numerals)}\nkey {' '.join(numerals)}\n"
    expected = np.array([[float(numeral) for numeral in numerals]])
    np.testing.assert_array_equal(read(content, datatype=np.float64).vectors, expected)
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(read(content).vectors, expected.astype(np.float32))


@pytest.mark.parametrize("suffix", ["", ".gz"])
@pytest.mark.parametrize("is_binary", [False, True])
def test_each_library_reads_the_others_files(tmp_path, is_binary, suffix):
    theirs = pytest.importorskip("gensim").models.KeyedVectors
    wv, path, vocab = sample(), str(tmp_path / f"vectors{suffix}"), str(tmp_path / "vocab")
    wv.expandos["count"] = np.arange(500, 0, -1) // 2 * 7
    wv.save_word2vec_format(path, vocab, is_binary)
    other = theirs.load_word2vec_format(path, vocab, is_binary)
    assert_same(other, wv)
    other.save_word2vec_format(path, vocab, is_binary)
    back = fastwv.load(path, fvocab=vocab)
    assert_same(back, wv)
    assert (back.expandos["count"] == wv.expandos["count"]).all()


@pytest.mark.parametrize("name", ["v.bz2", "v.xz", "v.zst"])
def test_other_compressions(tmp_path, name):
    sample().save_word2vec_format(tmp_path / name)
    assert b"500 20\n" not in (tmp_path / name).read_bytes()[:9]
    assert_same(fastwv.load(tmp_path / name), sample())


@pytest.mark.parametrize("dtype", [np.float16, np.float64])
def test_other_precisions(dtype):
    wv = vectors_of(KEYS, (NUMBERS.astype(float) / 3).astype(dtype))
    assert_same(read(written(wv), datatype=dtype), wv)
    assert (
        read(BINARY, binary=True, datatype=dtype).vectors.tolist() == NUMBERS.astype(dtype).tolist()
    )


VARIANTS = {
    "bom": lambda s: "\ufeff" + s,
    "crlf": lambda s: s.replace("\n", "\r\n"),
    "cr": lambda s: s.replace("\n", "\r"),
    "tabs": lambda s: s.replace(" ", "\t"),
    "doubled spaces": lambda s: s.replace(" ", "  "),
    "trailing spaces": lambda s: s.replace("\n", " \n"),
    "indented": lambda s: " " + s.replace("\n", "\n "),
    "blank lines": lambda s: "\n" + s.replace("\n", "\n \n\n"),
    "no final newline": lambda s: s.rstrip(),
    "title": lambda s: "Vectors of May 2024\n# version 1.2\n\n" + s,
}


@pytest.mark.parametrize("clean", [CLEAN, HEADERLESS], ids=["header", "headerless"])
@pytest.mark.parametrize("variant", VARIANTS)
def test_files_as_people_save_them(clean, variant):
    data = VARIANTS[variant](clean).encode()
    assert_same(fastwv.load(io.BytesIO(data)), vectors_of(KEYS, NUMBERS))
    assert_same(read(data, no_header=True), vectors_of(KEYS, NUMBERS))


@pytest.mark.parametrize("heading", ["word x y z", "\t0\t1\t2", "word 0 1 2"])
def test_column_headings_are_no_vector(heading):
    assert_same(read(f"{heading}\n{HEADERLESS}"), vectors_of(KEYS, NUMBERS))


def test_no_header_settles_vectors_of_one_number():
    assert read("2 1\n7 1\n8 2\n").index_to_key == ["7", "8"]
    assert read("2 1\n7 1\n8 2\n", no_header=True).index_to_key == ["2", "7", "8"]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_lines_are_counted_across_blocks(monkeypatch, ending):
    monkeypatch.setattr(text, "BLOCK_BYTES", 1013)
    lines = written(sample()).decode().splitlines()
    assert_same(read(ending.join(lines)), sample())
    assert_same(read(ending.join(lines[1:])), sample())
    lines[400] += "x"
    with pytest.raises(FormatError, match="line 401:"):
        read(ending.join(lines))
    assert len(read(ending.join(lines), limit=399)) == 399


def test_records_are_joined_across_blocks(monkeypatch):
    monkeypatch.setattr(binary, "BLOCK_BYTES", 1 << 16)
    monkeypatch.setattr(binary, "MAX_TOKEN_BYTES", 100)
    wv = sample(5000)
    assert_same(read(written(wv, binary=True), binary=True), wv)
    assert read(written(wv, binary=True), binary=True, limit=3333).vectors.shape == (3333, 20)


def test_the_c_tools_files():
    expected = vectors_of(KEYS, NUMBERS)
    assert_same(fastwv.load(io.BytesIO(b"3 3\n" + b"\n".join(RECORDS) + b"\n")), expected)
    assert read(CLEAN + "<unk> 1 2 3\n").index_to_key == [*KEYS, "<unk>"]
    assert np.isnan(read("1 2\nkey -nan nan\n").vectors).all()


@pytest.mark.parametrize(
    "key", [". . .", ".\xa0.", "\u2028", "\x85", "at name@domain.com", "web 2.0", "", "\t", "\0"]
)
def test_odd_keys_are_read(key):
    row = " 0.123456 0.234567 0.345678\n"
    assert read(f"{key}{row}next{row}last{row}").index_to_key == [key, "next", "last"]


@given(
    st.lists(st.text(" \t\r\n\0\ufeffa1.é#", max_size=4), min_size=1, unique=True),
    st.booleans(),
    st.booleans(),
)
def test_a_key_round_trips_or_is_refused(keys, is_binary, header):
    wv = vectors_of(keys, np.random.default_rng(0).random((len(keys), 3), np.float32))
    stream = io.BytesIO()
    try:
        wv.save_word2vec_format(stream, binary=is_binary, write_header=header or is_binary)
    except ValueError:
        assert stream.getvalue() == b""
        assert not all(key.isalnum() for key in keys)
    else:
        assert_same(read(stream.getvalue(), binary=is_binary), wv)


def test_integer_keys_are_written_once_and_never_confused():
    assert read(written(vectors_of([0, 1, b"c"], NUMBERS))).index_to_key == ["0", "1", "c"]
    with pytest.raises(ValueError, match="spelt like another"):
        written(vectors_of([1, "1", 2], NUMBERS))


def test_rows_are_written_by_descending_count():
    wv = vectors_of(KEYS, NUMBERS)
    wv.expandos["count"] = np.array([2, 2, 9], np.uint32)
    back = read(written(wv))
    assert back.index_to_key == ["naïve", "king", "woman"]
    assert (back[KEYS] == NUMBERS).all()


@pytest.mark.parametrize("name", ["joined", "joined.gz"])
def test_appending_joins_two_sets(tmp_path, name):
    wv = vectors_of(KEYS, NUMBERS)
    wv.save_word2vec_format(tmp_path / name, total_vec=6)
    wv.save_word2vec_format(tmp_path / name, write_header=False, prefix="*", append=True)
    assert fastwv.load(tmp_path / name).index_to_key == KEYS + [f"*{key}" for key in KEYS]


def test_of_a_repeated_key_the_first_is_kept(caplog):
    wv = read("3 2\na 1 2\na 3 4\nb 5 6\n")
    assert_same(wv, vectors_of(["a", "b"], np.float32([[1, 2], [5, 6]])))
    assert "repeats 1 keys, such as 'a'" in caplog.text


def test_encodings():
    for encoding in ("latin-1", "utf-16", "utf-8-sig"):
        assert read(CLEAN.encode(encoding), encoding=encoding).index_to_key == KEYS
    with pytest.raises(UnicodeDecodeError, match=r"line 4.*encoding="):
        read(CLEAN.encode("latin-1"))
    with pytest.raises(FormatError, match="encoding="):
        read(CLEAN.encode("utf-16"))
    cut = BINARY.replace("ïve".encode(), b"\xc3")
    with pytest.raises(UnicodeDecodeError, match=r"vector 3.*unicode_errors="):
        read(cut, binary=True)
    assert read(cut, binary=True, unicode_errors="replace").index_to_key[2] == "na\ufffd"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.replace("3.25 0.004 -5.5", "3.0"), "line 3: 'woman' has 1 of the 3 numbers"),
        (HEADERLESS.replace(" -1.5 2.0", ""), "line 1: 'king' has 1 of the 3"),
        (CLEAN.replace("-5.5", "-5.5 1.5"), "line 3: 'woman' has 4 numbers"),
        (CLEAN.replace("0.004", "0.0x4"), "line 3: .*found '0.0x4'"),
        (CLEAN.replace(".", ","), "line 2: .*decimal point"),
        (HEADERLESS.replace(" ", ","), "line 1: .*separated by spaces"),
        (CLEAN.replace("3 3", "2 3"), "line 4: the file goes on after the 2 vectors"),
        (CLEAN.replace("3 3", "3 2"), "line 2: 'king' has 3 numbers"),
        (CLEAN.replace("3 3", "3 4"), "line 2: 'king' has 3 of the 4"),
        (CLEAN.replace("3 3", "999999999999 3"), "ends after 3 of the 999,999,999,999"),
        (CLEAN.replace("3 3", "3 999999999999"), "fastwv takes 1 to"),
        (CLEAN.replace("woman", "wo\0man"), "line 3: .*NUL"),
        ("just some text\nof a corpus\n", "line 1: expected a header"),
        ("x" * 5_000_000, "line"),
        ("", "empty"),
        (BINARY, "binary=True"),
        (gzip.compress(CLEAN.encode()), "suffix .gz"),
        (b"\x80\x04\x95", "fastwv.load"),
        (b"\xba\x16\x4f\x2f\x0c\0\0\0", "load_facebook"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_damaged_text_names_the_place_and_the_cause(tmp_path, content, cause):
    path = tmp_path / "damaged"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    with pytest.raises(FormatError, match=f"damaged.*{cause}"):
        KeyedVectors.load_word2vec_format(path)


@pytest.mark.parametrize("suffix", ["", ".gz"])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (BINARY[:-1], "truncated"),
        (BINARY.replace(b"3 3", b"2 3"), "goes on after the 2 vectors"),
        (BINARY.replace(b"3 3", b"3 2"), "header"),
        (BINARY.replace(b"3 3", b"3000000000 300"), "header is wrong"),
        (CLEAN.encode(), "binary=False"),
    ],
    ids=["cut", "low count", "low size", "huge", "text"],
)
def test_damaged_binary_is_refused_before_any_large_allocation(tmp_path, content, cause, suffix):
    path = tmp_path / f"damaged{suffix}"
    path.write_bytes(gzip.compress(content) if suffix else content)
    tracemalloc.start()
    with pytest.raises(ValueError, match=f"damaged.*{cause}"):
        KeyedVectors.load_word2vec_format(path, binary=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6


def test_a_cut_file_is_an_eof_error_as_in_gensim(tmp_path):
    (tmp_path / "cut.gz").write_bytes(gzip.compress(written(sample()))[:-200])
    with pytest.raises(EOFError, match=r"cut\.gz"):
        fastwv.load(tmp_path / "cut.gz")
    with pytest.raises(EOFError):
        read(CLEAN[:-12])


@pytest.mark.parametrize("content", [CLEAN.encode(), BINARY])
def test_intersecting_takes_shared_rows_and_locks_them(content):
    wv = vectors_of(["naïve", "other", "king"], np.ones((3, 3), np.float32))
    wv.intersect_word2vec_format(io.BytesIO(content), binary=content is BINARY)
    assert wv.vectors.tolist() == [NUMBERS[2].tolist(), [1, 1, 1], NUMBERS[0].tolist()]
    assert wv.vectors_lockf.tolist() == [0, 1, 0]
    with pytest.raises(FormatError, match="vector_size is 20"):
        sample().intersect_word2vec_format(io.BytesIO(content), binary=content is BINARY)


@pytest.mark.parametrize("form", ["text", "binary", "native"])
def test_loading_holds_no_second_copy(tmp_path, form):
    wv, path = KeyedVectors(2000), tmp_path / "vectors"
    wv.add_vectors([f"w{row}" for row in range(5000)], np.ones((5000, 2000)))
    wv.save(path) if form == "native" else wv.save_word2vec_format(path, binary=form == "binary")
    tracemalloc.start()
    loaded = fastwv.load(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert loaded.vectors.shape == wv.vectors.shape
    assert peak < 1.6 * wv.vectors.nbytes
