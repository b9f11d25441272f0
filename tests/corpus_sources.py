"""One text, as every kind of source."""

import bz2
import csv
import gzip
import io
import json
import lzma
from contextlib import contextmanager
from functools import partial
from unittest import mock

import numpy as np
import pytest

from fastwv.corpus import Column, LineSentence, PathLineSentences, encode_corpus
from fastwv.formats.atomic import atomic_write


def make_sentences(count=300, seed=0):
    random = np.random.default_rng(seed)
    stems = ["w", "naïve", "日本", "a-rather-long-token-", 'say"', "x,"]
    words = [f"{stems[i % len(stems)]}{i}" for i in range(200)]
    lengths = random.integers(1, 30, count)
    return [[words[i % 200] for i in random.zipf(1.3, length)] for length in lengths]


def texts(sentences):
    return [" ".join(sentence) for sentence in sentences]


def as_bytes(sentences):
    return "".join(f"{text}\n" for text in texts(sentences)).encode()


def written(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


@contextmanager
def blocks_of(size):
    """Makes a short text cross many of the boundaries that a long one would."""
    with (
        mock.patch("fastwv.corpus.blocks.BLOCK_BYTES", size),
        mock.patch("fastwv.corpus.text.BLOCK_BYTES", size),
    ):
        yield


class Repeatable:
    """Neither a list nor an iterator, so it is read on every pass."""

    def __init__(self, sentences):
        self.sentences, self.passes = sentences, 0

    def __iter__(self):
        self.passes += 1
        return iter(self.sentences)


def plain(sentences, folder):
    return written(folder / "text.txt", as_bytes(sentences))


def compressed(suffix, compress, sentences, folder):
    return written(folder / f"text{suffix}", compress(as_bytes(sentences)))


def zstd(sentences, folder):
    with atomic_write(folder / "text.zst") as file:
        file.write(as_bytes(sentences))
    return folder / "text.zst"


def parts(sentences, folder):
    written(folder / "parts" / ".hidden.txt", b"never read\n")
    return [
        written(folder / "parts" / "a.txt", as_bytes(sentences[:100]).rstrip()),
        written(folder / "parts" / "b.txt.gz", gzip.compress(as_bytes(sentences[100:]))),
    ]


def csv_column(sentences, folder):
    with open(folder / "table.csv", "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("id", "text"), *enumerate(texts(sentences))])
    return Column(folder / "table.csv", "text")


def jsonl_column(rows, folder):
    lines = "".join(json.dumps({"text": row}) + "\n" for row in rows)
    return Column(written(folder / "table.jsonl.gz", gzip.compress(lines.encode())), "text")


def parquet_column(rows, folder):
    parquet = pytest.importorskip("pyarrow.parquet")
    parquet.write_table(arrow().table({"text": rows}), folder / "t.parquet", row_group_size=70)
    return Column(folder / "t.parquet", "text")


def saved(sentences, folder):
    encode_corpus(sentences).save(folder / "text.corpus")
    return folder / "text.corpus"


def arrow():
    return pytest.importorskip("pyarrow")


def pandas():
    return pytest.importorskip("pandas")


def dataset(rows):
    table = arrow().table({"text": rows, "again": rows})
    return pytest.importorskip("datasets").Dataset(table, fingerprint="test")


SOURCES = {
    "path": plain,
    "str": lambda s, folder: str(plain(s, folder)),
    "file URL": lambda s, folder: f"file://{plain(s, folder)}",
    "binary file": lambda s, _: io.BytesIO(as_bytes(s)),
    "text file": lambda s, _: io.StringIO(as_bytes(s).decode()),
    "gzip": partial(compressed, ".gz", gzip.compress),
    "bz2": partial(compressed, ".bz2", bz2.compress),
    "xz": partial(compressed, ".xz", lzma.compress),
    "zstd": zstd,
    "list of paths": parts,
    "list of names": lambda s, folder: [str(path) for path in parts(s, folder)],
    "iterator of paths": lambda s, folder: iter(parts(s, folder)),
    "folder": lambda s, folder: parts(s, folder)[0].parent,
    "glob": lambda s, folder: str(parts(s, folder)[0].parent / "*.txt*"),
    "LineSentence": lambda s, folder: LineSentence(plain(s, folder)),
    "iterated LineSentence": lambda s, folder: iter(LineSentence(plain(s, folder))),
    "PathLineSentences": lambda s, folder: PathLineSentences(parts(s, folder)[0].parent),
    "lists": lambda s, _: s,
    "tuples": lambda s, _: tuple(map(tuple, s)),
    "arrays of str": lambda s, _: [np.array(sentence) for sentence in s],
    "generator": lambda s, _: (iter(sentence) for sentence in s),
    "re-iterable": lambda s, _: Repeatable(s),
    "CSV": csv_column,
    "JSON Lines of text": lambda s, folder: jsonl_column(texts(s), folder),
    "JSON Lines of lists": jsonl_column,
    "Parquet of text": lambda s, folder: parquet_column(texts(s), folder),
    "Parquet of lists": parquet_column,
    "pandas text": lambda s, _: pandas().Series(texts(s)),
    "pandas lists": lambda s, _: pandas().Series(s, index=range(len(s), 0, -1)),
    "pandas Arrow lists": lambda s, _: pandas().Series(
        s, dtype=pandas().ArrowDtype(arrow().list_(arrow().string()))
    ),
    "DataFrame": lambda s, _: Column(pandas().DataFrame({"id": 1, "text": texts(s)}), "text"),
    "Arrow text": lambda s, _: arrow().chunked_array([texts(s[:7]), texts(s[7:])]),
    "Arrow lists": lambda s, _: arrow().array([["sliced off"], *s])[1:],
    "Arrow table": lambda s, _: arrow().table({"tokens": s}),
    "Polars text": lambda s, _: pytest.importorskip("polars").Series(texts(s)),
    "Polars lists": lambda s, _: Column(pytest.importorskip("polars").DataFrame({"t": s}), "t"),
    "dataset": lambda s, _: Column(dataset(s), "text"),
    "dataset column": lambda s, _: dataset(texts(s))["text"],
    "streamed dataset": lambda s, _: Column(dataset(texts(s)).to_iterable_dataset(), "text"),
    "dicts": lambda s, _: Column([{"text": text} for text in texts(s)], "text"),
    "encoded": lambda s, _: encode_corpus(s),
    "saved": saved,
}
