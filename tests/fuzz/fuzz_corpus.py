"""The corpus parsers, against plain Python where there is a twin.

An input's first byte picks the parser, and its second the options.
"""

import csv
import io
import re
from contextlib import suppress
from itertools import product

import atheris

from fastwv._native import text_scan
from fastwv._native.token_table import TokenTable
from fastwv.corpus import (
    Column,
    LineSentence,
    Text8Corpus,
    blocks,
    encode_corpus,
    split_words,
    table_files,
    text,
)
from fastwv.corpus.lexicon import Codec
from fastwv.formats.errors import FormatError


def as_text(data, encoding="utf-8"):
    """The decoded bytes, or None if a reader should refuse them."""
    with suppress(UnicodeError):
        decoded = data.decode(encoding)
        return None if "\0" in decoded else decoded
    return None


def scanner(data, options):
    words, decoded = bool(options & 1), as_text(data)
    assert text_scan.count_lines(data) == data.count(b"\n")
    cut = text_scan.last_break(data, words)
    try:
        clean, spans, ends = text_scan.split(data, words)
    except text_scan.BadText:
        assert decoded is None
        return
    table = TokenTable()
    ids = table.add(clean, spans)
    assert (table.find(clean, spans) == ids).all()
    tokens = Codec().unpack(*table.take(ids.astype("i8")))
    split = split_words if words else str.split
    assert tokens == split(decoded) == split(data[:cut].decode()) + split(data[cut:].decode())
    assert (len(table), len(ends)) == (len(set(tokens)), decoded.count("\n"))
    if words:
        assert fold("".join(tokens)) == fold("".join(decoded.lower().split()))


def fold(string):
    return string.replace("ς", "σ")


def text_files(data, options):
    blocks.BLOCK_BYTES = text.BLOCK_BYTES = max([1, 5, 64, 4096][options & 3], len(data) // 30)
    encoding = ["utf-8", "utf-8", "utf-16-le", "cp1252"][options >> 2 & 3]
    length, decoded = [1, 3, 10_000, 10_000][options >> 4 & 3], as_text(data, encoding)
    kind = Text8Corpus if options & 64 else LineSentence
    reader = kind(io.BytesIO(data), length, encoding=encoding)
    try:
        found = list(encode_corpus(reader, workers=1))
    except FormatError as error:
        if decoded is None or "the open file is " in str(error):  # Such as "is a zip archive".
            return
        raise
    lines = [line.removeprefix("\ufeff").split() for line in re.split("[\r\n]", decoded)]
    if kind is Text8Corpus:
        lines = [[token for line in lines for token in line]]
    expected = [line[at : at + length] for line in lines for at in range(0, len(line), length)]
    assert found == list(reader) == expected


def tables(data, options):
    blocks.BLOCK_BYTES = text.BLOCK_BYTES = 256
    kind = ["csv", "tsv", "jsonl", "jsonl"][options & 3]
    column = Column(io.BytesIO(data), "text", format=kind, quotes=not options & 4)
    try:
        encode_corpus(column, workers=1, tokenizer="words" if options & 8 else None)
    except (TypeError, ValueError) as error:
        if "the open file" not in str(error):
            raise


def csv_round_trip(data, options):
    blocks.BLOCK_BYTES = 256
    cells = re.sub("[\0\r\ufeff]", "", data.decode(errors="ignore")).split("\1")
    file = io.StringIO()
    writer = csv.writer(file, delimiter=",;\t|"[options & 3])
    writer.writerows([("id", "text"), *enumerate(cells)])
    file.seek(0)
    found = table_files.csv_rows(file, "text", "utf-8", ",", quotes=True)
    assert [(cell or "").split() for cell in found] == [cell.split() for cell in cells]


def token_lists(data, _):
    source = atheris.FuzzedDataProvider(data)
    makers = [
        lambda: source.ConsumeUnicode(source.ConsumeIntInRange(0, 20)),
        lambda: source.ConsumeInt(source.ConsumeIntInRange(1, 9)),
        lambda: source.ConsumeBytes(2),
        lambda: source.ConsumeInt(1) / 2,
    ]
    tokens = []
    while source.remaining_bytes():
        tokens.append(makers[source.ConsumeIntInRange(0, 3)]())
    codec, table = Codec(), TokenTable()
    (packed,) = codec.pack([tokens])
    ids = table.add(packed.data, packed.spans)
    assert codec.unpack(*table.take(ids.astype("i8"))) == tokens
    assert len(table) == len(set(tokens))


PARSERS = [scanner, text_files, tables, csv_round_trip, token_lists]
SEEDS = [
    "\ufeffOne two\r\n\r\nthree\tfour \rİ ΟΔΟΣ, 你好。\u3000a\u0301\xa0👍🏽 a-rather-long-token",
    " ".join(map(str, range(300))),
    'Title\nid;text\n1;"a ""b""\nc"\n2;\n3;d\n',
    "text\tid\n['a', 'b']\t1\n",
    '{"text": "a b"}\n\n{"Text": null}\n{"text": "\\u00e9"}',
    '{"text": ["a", 1, 2.5, true]}\n{"text": []}\n',
]


def fuzz_one(data):
    if len(data) >= 2:
        PARSERS[data[0] % len(PARSERS)](data[2:], data[1])


def seeds():
    for parser, options, seed in product(range(len(PARSERS)), range(3), SEEDS):
        yield bytes([parser, options]) + seed.encode()
