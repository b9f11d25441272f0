"""Sources, from end to end: through a model to its vectors."""

import os
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from corpus_sources import SOURCES, as_bytes, make_sentences, plain, texts, written

import fastwv
from fastwv import Ragged, Word2Vec

SENTENCES = make_sentences()
SETTINGS = {"vector_size": 8, "min_count": 2, "epochs": 2, "workers": 1, "sg": 1}


@pytest.fixture(scope="module")
def expected():
    return Word2Vec(SENTENCES, **SETTINGS).wv


def assert_same(found, expected):
    assert found.index_to_key == expected.index_to_key
    np.testing.assert_array_equal(found.vectors, expected.vectors)


@pytest.mark.parametrize("kind", SOURCES)
def test_every_source_gives_the_same_vectors(kind, expected, tmp_path):
    assert_same(Word2Vec(SOURCES[kind](SENTENCES, tmp_path), **SETTINGS).wv, expected)


@pytest.mark.parametrize("kind", ["re-iterable", "path"])
def test_sources_agree_over_many_pieces(kind, tmp_path):
    sentences = SENTENCES * 130
    settings = SETTINGS | {"sg": 0, "epochs": 1, "window": 2, "negative": 1}
    found = Word2Vec(SOURCES[kind](sentences, tmp_path), **settings)
    assert_same(found.wv, Word2Vec(sentences, **settings).wv)


def test_blank_lines_and_empty_sentences_change_nothing(expected, tmp_path):
    path = written(tmp_path / "text", as_bytes(SENTENCES).replace(b"\n", b"\r\n\r\n"))
    assert_same(Word2Vec(corpus_file=path, **SETTINGS).wv, expected)
    spaced = [each for sentence in SENTENCES for each in (sentence, [])]
    assert_same(Word2Vec(spaced, **SETTINGS).wv, expected)
    assert_same(Word2Vec(SOURCES["re-iterable"](spaced, tmp_path), **SETTINGS).wv, expected)
    fastwv.encode_corpus(spaced).save(tmp_path / "encoded")
    assert_same(Word2Vec(tmp_path / "encoded", **SETTINGS).wv, expected)


def test_tokenizer_and_encoding_reach_the_reader(expected, tmp_path):
    shouted = [text.upper() for text in texts(SENTENCES)]
    path = written(tmp_path / "text", "\n".join(shouted).encode("utf-16"))
    options = {"tokenizer": lambda text: text.lower().split(), "encoding": "utf-16"}
    assert_same(Word2Vec(path, **options, **SETTINGS).wv, expected)
    assert_same(Word2Vec(shouted, **options, **SETTINGS).wv, expected)


def test_walks_train_alike_as_a_matrix_ragged_or_lists():
    walks = np.random.default_rng(0).integers(0, 50, (200, 10))
    expected = Word2Vec(walks.tolist(), **SETTINGS).wv
    for source in (walks, list(walks), Ragged(walks.ravel(), np.arange(0, 2001, 10))):
        assert_same(Word2Vec(source, **SETTINGS).wv, expected)


@pytest.mark.parametrize("kind", ["generator", "binary file"])
def test_a_one_shot_source_serves_the_vocabulary_and_training(kind, expected, tmp_path):
    source, model = SOURCES[kind](SENTENCES, tmp_path), Word2Vec(**SETTINGS)
    model.build_vocab(source)
    model.train(source)
    assert_same(model.wv, expected)


def test_a_bad_file_leaves_the_model_as_it_was(expected, tmp_path):
    model = Word2Vec(SENTENCES, **SETTINGS)
    with pytest.raises(ValueError, match="bad, line 2"):
        model.update([plain(SENTENCES, tmp_path), written(tmp_path / "bad", b"new\n\xff")])
    assert_same(model.wv, expected)
    assert model.train(SENTENCES)[0] > 0


UNDER_A_CAP = """
import itertools, re, resource
from fastwv import Word2Vec

used = int(re.search(r"VmData:\\s*(\\d+)", open("/proc/self/status").read())[1]) << 10
cap = used + (110 << 20)
resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
sentences = cap // 4 // 1000 + 1
corpus = itertools.repeat(list(range(10)) * 100, sentences)
model = Word2Vec(corpus, vector_size=8, sample=1e-6, epochs=1, workers=2)
assert 4 * model.corpus_total_words > cap and model.history[0] > 0
"""


@pytest.mark.caps_memory
@pytest.mark.skipif(sys.platform != "linux", reason="other systems ignore RLIMIT_DATA")
@pytest.mark.skipif("LD_PRELOAD" in os.environ, reason="a sanitizer reserves terabytes")
def test_training_finishes_with_more_ids_than_memory(tmp_path):
    environment = os.environ | {"TMPDIR": str(tmp_path), "OPENBLAS_NUM_THREADS": "1"}
    root = Path(fastwv.__file__).parents[1]
    subprocess.run([sys.executable, "-c", UNDER_A_CAP], check=True, env=environment, cwd=root)
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize("form", ["file", "lists", "array"])
def test_short_sentences_cost_no_python_call_each(form, tmp_path):
    walks = np.random.default_rng(0).integers(0, 50, (50_000, 4))
    path = tmp_path / "text"
    np.savetxt(path, walks, "%d")
    source, calls = {"file": path, "lists": walks.tolist(), "array": walks}[form], []
    Word2Vec(walks[:99], **SETTINGS)  # for the imports

    def count(frame, event, argument):
        calls.append(event == "call")

    threading.setprofile(count)
    sys.setprofile(count)
    try:
        Word2Vec(source, **SETTINGS)
    finally:
        sys.setprofile(None)
        threading.setprofile(None)
    assert 0 < sum(calls) < len(walks) / 5
