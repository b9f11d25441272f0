"""Shares of a corpus add up to the corpus."""

import gzip
import json
import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from local_team import fit, write_shards
from toy import topic_text

from fastwv import (
    Column,
    LineSentence,
    NothingToTrainError,
    PathLineSentences,
    Text8Corpus,
    Word2Vec,
    distributed,
    encode_corpus,
)
from fastwv.distributed import corpus as sharded
from fastwv.distributed import fitting, shards
from fastwv.formats.errors import FormatError

TEXT = topic_text(3000)


def shares_of(corpus, actors, encoding="utf-8"):
    shares = shards.locate(corpus, encoding).divide(actors)
    return [list(encode_corpus(share.source(), workers=1, encoding=encoding)) for share in shares]


def assert_same_sentences(corpus, actors, encoding="utf-8"):
    shares = shares_of(corpus, actors, encoding)
    whole = list(encode_corpus(corpus, workers=1, encoding=encoding))
    assert [sentence for share in shares for sentence in share] == whole
    return list(map(len, shares))


PIECES = st.sampled_from(["a", "é", "日本", " ", "\n", "\r\n", "\r", "\n\ufeff", "\n\n"])


@given(st.lists(st.lists(PIECES, max_size=20), min_size=1, max_size=3), st.integers(1, 7))
def test_files_can_be_cut_anywhere(files, actors):
    with tempfile.TemporaryDirectory() as folder:
        for number, pieces in enumerate(files):
            Path(folder, f"{number}.txt").write_bytes("".join(pieces).encode())
        assert_same_sentences(folder, actors)


@pytest.mark.parametrize("files", [1, 3, 20])
def test_plain_text_is_shared_evenly(tmp_path, files):
    sizes = assert_same_sentences(write_shards(tmp_path, TEXT, files), 4)
    assert max(sizes) - min(sizes) <= 1


def test_other_files_stay_whole(tmp_path):
    for path in write_shards(tmp_path, TEXT, 6):
        text = path.read_text()
        path.with_suffix(".gz").write_bytes(gzip.compress(text.encode()))
        path.with_suffix(".utf16").write_text(text, "utf-16")
        rows = (json.dumps({"text": line}) + "\n" for line in text.splitlines())
        path.with_suffix(".jsonl").write_text("".join(rows))
    assert assert_same_sentences(f"{tmp_path}/*.gz", 3) == [100] * 3
    assert assert_same_sentences(Column(f"{tmp_path}/*.jsonl", "text"), 3) == [100] * 3
    assert sorted(assert_same_sentences(f"{tmp_path}/*.utf16", 4, "utf-16")) == [50, 50, 100, 100]


def test_readers_keep_their_settings(tmp_path):
    write_shards(tmp_path, TEXT, 3)
    assert sum(assert_same_sentences(LineSentence(tmp_path, max_sentence_length=4), 5)) == 900
    assert sum(assert_same_sentences(PathLineSentences(tmp_path, limit=7), 5)) == 21
    assert sum(assert_same_sentences(Text8Corpus(tmp_path, 300), 5)) == 12


def test_an_uneven_division_is_pointed_out(tmp_path, monkeypatch):
    monkeypatch.setattr(sharded, "_WORDS_WORTH_A_WARNING", 0)
    with pytest.warns(UserWarning, match="one of 3 actors holds 100%"):
        fit(Word2Vec(vector_size=4), Text8Corpus(write_shards(tmp_path, TEXT, 1)[0]), 3)


@pytest.mark.parametrize(
    ("corpus", "error", "message"),
    [
        (TEXT, TypeError, "each actor reads its own shards"),
        ("-", TypeError, "each actor reads its own shards"),
        (Column({"text": ["a b"]}, "text"), TypeError, "each actor reads its own shards"),
        ([], ValueError, "list of shards is empty"),
        ([__file__, "missing.txt"], FileNotFoundError, "missing.txt"),
        ("missing-*.txt", FileNotFoundError, "missing-"),
        (os.devnull, ValueError, "a pipe or a device"),
    ],
)
def test_a_corpus_that_actors_cannot_read_is_refused_before_ray_starts(
    monkeypatch, corpus, error, message
):
    monkeypatch.delattr(fitting.cluster, "connect")
    with pytest.raises(error, match=message):
        distributed.fit(Word2Vec(), corpus, 2)


def test_an_endless_iterator_is_refused_at_its_first_sentence():
    with pytest.raises(TypeError, match="each actor reads its own shards"):
        shards.locate(iter(lambda: ["a", "b"], None), "utf-8")


def test_an_actor_notices_a_file_that_differs_from_the_drivers(tmp_path):
    first, second = write_shards(tmp_path, TEXT, 2)
    [share] = shards.locate(tmp_path.glob("*.txt"), "utf-8").divide(1)
    share.check()
    second.write_text("shorter")
    with pytest.raises(OSError, match=r"part-01\.txt has changed"):
        share.check()
    second.unlink()
    first.unlink()
    with pytest.raises(FileNotFoundError, match="every node must see the shards"):
        share.check()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("z.txt", b"a b\n" * 9000 + b"\xff\n", r"z\.txt \(from byte [\d,]+\), line \d+ holds"),
        ("z.gz", gzip.compress(b"a b\n" * 9000)[:-9], r"z\.gz cannot be decompressed"),
    ],
    ids=["bytes", "truncated"],
)
def test_a_damaged_shard_leaves_the_model_untouched(tmp_path, name, content, message):
    write_shards(tmp_path, TEXT, 2)
    (tmp_path / name).write_bytes(content)
    model = Word2Vec()
    with pytest.raises(FormatError, match=message):
        fit(model, tmp_path, 3)
    assert not len(model.wv)


def test_empty_shards_are_an_empty_corpus(tmp_path):
    with pytest.raises(NothingToTrainError, match="empty"):
        fit(Word2Vec(), write_shards(tmp_path, [], 3), 2)
