"""Raw text: splitting, encodings, tokenizers and gensim's readers."""

import codecs
import gzip
import io
import re
import sys
import unicodedata

import pytest
from corpus_sources import as_bytes, blocks_of, make_sentences, written
from hypothesis import given
from hypothesis import strategies as st

from fastwv._native import text_scan
from fastwv.corpus import (
    LineSentence,
    PathLineSentences,
    Text8Corpus,
    blocks,
    encode_corpus,
    split_words,
)
from fastwv.formats.errors import FormatError
from fastwv.limits import MAX_TOKEN_BYTES

SENTENCES = make_sentences(60)
CLEAN = as_bytes(SENTENCES)
CHARACTERS = [chr(c) for c in range(1, sys.maxunicode + 1) if not 0xD800 <= c <= 0xDFFF]
TEXTS = st.text("ab\x01\x7fé日😀,。" + " \n\n\r\t\x0b\x1c\x85\xa0\u2028\u3000", max_size=150)
BLOCK_SIZES = st.sampled_from([1, 2, 3, 7, 64, 1000])


def lines(text):
    found = re.split("\r\n|\r|\n", text)
    return found if found[-1] else found[:-1]


def in_pieces(tokens, length):
    return [tokens[start : start + length] for start in range(0, len(tokens), length)]


def test_whitespace_is_exactly_that_of_str_split():
    text = "x".join(CHARACTERS[:0x3100] + CHARACTERS[0x3100::97])
    sentences = encode_corpus(io.BytesIO(text.encode()))
    assert [token for sentence in sentences for token in sentence] == text.split()


@given(TEXTS, BLOCK_SIZES, st.sampled_from(["utf-8", "utf-16"]), st.booleans())
def test_any_text_in_any_blocks(text, size, encoding, keep_blank):
    splits = {None: str.split, "words": split_words, lambda line: line.split(): str.split}
    with blocks_of(size):
        for tokenizer, split in splits.items():
            file = io.BytesIO(text.encode(encoding))
            options = {"encoding": encoding, "tokenizer": tokenizer, "keep_blank": keep_blank}
            expected = [split(line) for line in lines(text) if keep_blank or line.split()]
            assert list(encode_corpus(file, **options)) == expected


@given(TEXTS, BLOCK_SIZES, st.integers(1, 4), st.none() | st.integers(0, 5))
def test_readers_cut_alike_natively_and_in_python(text, size, length, limit):
    file = io.BytesIO(text.encode())
    by_line = [piece for line in lines(text)[:limit] for piece in in_pieces(line.split(), length)]
    with blocks_of(size):
        reader = LineSentence(file, length, limit)
        assert list(reader) == list(encode_corpus(reader)) == by_line
        reader = Text8Corpus(file, length)
        assert list(reader) == list(encode_corpus(reader)) == in_pieces(text.split(), length)


def test_readers_agree_with_gensims(tmp_path):
    theirs = pytest.importorskip("gensim.models.word2vec")
    path = str(written(tmp_path / "a.txt", CLEAN.replace(b"\n", b"\n\n", 3)))
    written(tmp_path / "b.gz", gzip.compress(CLEAN))
    assert list(LineSentence(path, 7, 20)) == list(theirs.LineSentence(path, 7, 20))
    assert list(Text8Corpus(path, 50)) == list(theirs.Text8Corpus(path, 50))
    folder = str(tmp_path)
    assert list(PathLineSentences(folder, 9, 5)) == list(theirs.PathLineSentences(folder, 9, 5))
    with pytest.raises(ValueError, match="absent"):
        PathLineSentences(tmp_path / "absent")


def test_a_subclass_that_overrides_iteration_is_iterated():
    class Upper(LineSentence):
        def __iter__(self):
            return ([token.upper() for token in tokens] for tokens in super().__iter__())

    assert list(encode_corpus(Upper(io.BytesIO(b"a b")))) == [["A", "B"]]


def test_one_long_line_is_one_sentence_in_many_blocks():
    data = b"ab c " * 300_000
    assert encode_corpus(io.BytesIO(data)).offsets.tolist() == [0, 600_000]
    parts = blocks.read_utf8(io.BytesIO(data), "", "utf-8")
    assert max(len(b.text) for b in blocks.cut_blocks(parts, "whitespace", "")) < len(data) / 2


@pytest.mark.parametrize(
    "data",
    [
        codecs.BOM_UTF8 + CLEAN,
        codecs.BOM_UTF8 + CLEAN.replace(b"\n", b"\n" + codecs.BOM_UTF8, 5),
        CLEAN.replace(b"\n", b"\r\n"),
        CLEAN.replace(b"\n", b"\r"),
        CLEAN.replace(b" ", b"\t"),
        CLEAN.replace(b" ", b"  ").replace(b"\n", b" \n"),
        b"\n" + CLEAN.replace(b"\n", b"\n \n\n"),
        CLEAN.rstrip(),
    ],
    ids=["BOM", "joined BOMs", "CRLF", "CR", "tabs", "spaces", "blank lines", "no final newline"],
)
def test_files_as_people_save_them(data, tmp_path):
    path = written(tmp_path / "text", data)
    assert list(encode_corpus(path)) == list(LineSentence(path)) == SENTENCES
    with open(path, encoding="utf-8") as file:
        assert list(encode_corpus(file)) == SENTENCES


@pytest.mark.parametrize("read", [encode_corpus, lambda path: list(LineSentence(path))])
@pytest.mark.parametrize(
    ("data", "line"),
    [
        (b"a\n" * 400_000 + "café".encode("cp1252"), 400_001),
        (b"a\r\nb\0c", 2),
        ("a b".encode("utf-16"), 1),
        ("a b".encode("utf-16-le"), 1),
    ],
    ids=["cp1252", "NUL", "utf-16", "utf-16-le"],
)
def test_other_bytes_name_the_file_the_line_and_the_option(read, data, line, tmp_path):
    with pytest.raises(FormatError, match=rf"odd\.txt, line {line} .*encoding="):
        read(written(tmp_path / "odd.txt", data))


@given(
    st.lists(st.sampled_from(b"a\x80\x8f\x90\x9f\xa0\xbf\xc1\xc2\xe0\xed\xf0\xf4\xf5"), max_size=4)
)
def test_the_scanner_accepts_exactly_utf8(values):
    for data in (bytes(values), *(bytes([lead, *values]) for lead in b"\xc2\xe0\xed\xf0\xf4")):
        if data.decode(errors="ignore").encode() == data:
            text_scan.split(data)
        else:
            with pytest.raises(text_scan.BadText):
                text_scan.split(data)


def test_an_error_names_the_right_one_of_many_small_files(tmp_path):
    for name, data in {"a": b"x\ny\n", "b": b"x\n\xff", "c": b"x"}.items():
        written(tmp_path / f"{name}.txt", data)
    with pytest.raises(FormatError, match=r"b\.txt, line 2 "):
        encode_corpus(tmp_path)


def test_encodings(tmp_path):
    path = written(tmp_path / "text", "café\xa0€".encode("cp1252"))
    assert list(encode_corpus(path, encoding="cp1252")) == [["café", "€"]]
    assert list(encode_corpus(LineSentence(path, encoding="cp1252"))) == [["café", "€"]]
    with pytest.raises(FormatError, match=r"text holds bytes .*encoding="):
        encode_corpus(path, encoding="ascii")
    with pytest.raises(ValueError, match="encoding='utf-9'"):
        encode_corpus(path, encoding="utf-9")


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("cut.gz", gzip.compress(CLEAN)[:-40], r"cut\.gz cannot be decompressed"),
        ("plain.bz2", CLEAN, r"plain\.bz2 cannot be decompressed"),
        ("packed.txt", gzip.compress(CLEAN), r"packed\.txt is compressed with gzip"),
        ("table.csv", b"id,text\n1,a b\n", r"table\.csv is a table.*Column"),
        ("long", b"a\n" + b"b" * (MAX_TOKEN_BYTES + 1) + b" c", "long, line 2 holds a token"),
        ("endless", b"a\n" + b"b" * 6 * MAX_TOKEN_BYTES, "endless, line 2 holds a token"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 12 else "",
)
def test_files_that_are_not_plain_text(name, data, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        encode_corpus(written(tmp_path / name, data))


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Hello, World!", "hello , world !"),
        ("«Привет»—сказал", "« привет » — сказал"),
        ("你好，世界。", "你好 ， 世界 。"),
        ("नमस्ते दुनिया।", "नमस्ते दुनिया ।"),
        ("مرحبا، كيف؟", "مرحبا ، كيف ؟"),
        ("می\u200cروم", "می\u200cروم"),
        ("ΟΔΟΣ, ΣΟΦΟΣ Σ İ", "οδος , σοφος σ i̇"),
        ("Cafe\u0301's $5", "cafe\u0301 ' s $ 5"),
        ("ok👍🏽❤️yes", "ok 👍🏽 ❤️ yes"),
    ],
)
def test_the_built_in_tokenizer(text, tokens):
    assert split_words(text) == tokens.split()
    assert list(encode_corpus([text], tokenizer="words")) == [tokens.split()]


def test_the_built_in_tokenizer_follows_unicode():
    def twin(c):
        return f" {c} " if unicodedata.category(c)[0] in "PS" else c

    characters = CHARACTERS[:0x1E000:3]
    expected = " ".join(f"a{twin(c)}b" for c in characters).lower().split()
    assert split_words(" ".join(f"A{c}B" for c in characters)) == expected


def test_a_function_is_given_whole_lines_and_rows():
    def tokenizer(text):
        return text.split(",")

    expected = [["new york", "x"], ["y"]]
    assert list(encode_corpus(io.BytesIO(b"new york,x\r\n\r\ny"), tokenizer=tokenizer)) == expected
    assert list(encode_corpus(["new york,x", "", "y"], tokenizer=tokenizer)) == expected


def test_a_row_is_one_sentence_whatever_line_breaks_it_holds():
    rows = ["a\nb\r\nc", "", "d"]
    assert list(encode_corpus(rows, tokenizer=str.split)) == [["a", "b", "c"], ["d"]]
    assert len(encode_corpus(rows, tokenizer=str.split, keep_blank=True)) == 3


@pytest.mark.parametrize(
    ("rows", "tokenizer", "message"),
    [
        (["A b"], str.lower, "must return a list of tokens"),
        (["a b"], "spacy", "tokenizer must be 'whitespace', 'words'"),
        (["a b", "c \ud83d"], "words", "sentence 1 holds a NUL or a lone surrogate"),
        (["a b", "c d", None], "words", "sentence 2 is None"),
    ],
)
def test_tokenizer_mistakes(rows, tokenizer, message):
    with pytest.raises((TypeError, ValueError), match=message):
        encode_corpus(rows, tokenizer=tokenizer)
