"""What FastText adds to the behaviour in test_models.py."""

import pickle
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from toy import topic_precision, topic_text

import fastwv
from fastwv import CallbackAny2Vec, FastText, FastTextKeyedVectors, KeyedVectors
from fastwv.limits import MAX_TOKEN_BYTES
from fastwv.models.fasttext import ft_ngram_hashes

STEMS = ["walk", "größ", "книг", "日本語", "paint", "κόσμ"]
ENDINGS = ["ing", "ed", "er", "ers", "s"]
TEXT = [
    [STEMS[int(word[0])] + ENDINGS[int(word[2])] for word in sentence] for sentence in topic_text()
]
UNSEEN = ["walkable", "größte", "книгами", "x", "", "🚑🚒"]

make = partial(FastText, vector_size=12, sample=0, epochs=2, workers=1, bucket=5000)


@pytest.fixture
def model():
    return make(TEXT)


def by_hand(wv, word):
    rows = list(wv.vectors_ngrams[ft_ngram_hashes(word, wv.min_n, wv.max_n, wv.bucket)])
    if word in wv.key_to_index:
        rows.append(wv.vectors_vocab[wv.key_to_index[word]])
    return np.mean(rows, axis=0) if rows else np.zeros(wv.vector_size)


@pytest.mark.parametrize("sg", [0, 1])
@pytest.mark.parametrize("loss", [{}, {"hs": 1, "negative": 0}, {"softmax": True}], ids=str)
def test_an_unseen_word_lands_beside_its_stem(sg, loss):
    wv = make(TEXT, sg=sg, **loss).wv
    for stem in STEMS:
        assert all(word.startswith(stem) for word, _ in wv.most_similar(f"{stem}ung", topn=5))


def test_vectors_are_means_of_rows_however_they_are_asked_for(model):
    wv = model.wv
    words = [*UNSEEN, *wv.index_to_key[:5], "walkable"]
    together, singly = wv[words], [wv[word] for word in words]
    assert_array_equal(together, singly)
    assert_array_equal(wv[UNSEEN], together[: len(UNSEEN)])
    assert_allclose(together, [by_hand(wv, word) for word in words], atol=1e-6)
    assert_array_equal(wv[words], together)
    assert np.linalg.norm(wv.get_vector("walkable", norm=True)) == pytest.approx(1)
    units = [wv.get_vector(word, norm=True) for word in words]
    assert_allclose(wv.get_sentence_vector(words), np.mean(units, axis=0), atol=1e-6)
    with pytest.raises(TypeError, match="split"):
        wv.get_sentence_vector("walks walked")


def test_a_large_batch_equals_single_lookups(model):
    words = [f"walk{i}" for i in range(100_000)]
    assert_array_equal(model.wv[words][::997], [model.wv[word] for word in words[::997]])


def test_odd_keys(model):
    wv = model.wv
    assert "anything" in wv
    assert not wv.has_index_for("anything")
    assert not wv[""].any()
    assert wv["x"].any()
    assert not make(TEXT, min_n=5).wv["xy"].any()
    assert_array_equal(wv["größte".encode()], wv["größte"])
    assert_array_equal(wv[[3, "x"]], [wv.vectors[3], wv["x"]])
    for key in (None, 1.5, 10**6):
        assert key not in wv
        for query in (key, ["x", key]):
            with pytest.raises(KeyError):
                wv[query]
    longest = "a" * MAX_TOKEN_BYTES
    assert_allclose(wv[longest], by_hand(wv, "a" * 5000), rtol=0.05, atol=1e-3)
    with pytest.raises(ValueError, match="limit"):
        wv[longest + "a"]


def test_integer_tokens_have_the_ngrams_of_their_digits():
    ids = np.random.default_rng(0).integers(1000, 1020, (200, 10))
    numbers, strings = make(ids).wv, make(ids.astype(str).tolist()).wv
    assert_array_equal(numbers.vectors, strings.vectors)
    with pytest.raises(KeyError):
        numbers[999]


@pytest.mark.parametrize("settings", [{"bucket": 0}, {"max_n": 0}], ids=str)
def test_without_ngrams_it_is_word2vec(settings):
    wv = make(TEXT, **settings).wv
    plain = fastwv.Word2Vec(TEXT, vector_size=12, sample=0, epochs=2, workers=1).wv
    assert_array_equal(wv.vectors, plain.vectors)
    assert wv.vectors_ngrams.shape == (0, 12)
    assert "walkable" not in wv
    with pytest.raises(KeyError):
        wv[["walks", "walkable"]]


@pytest.mark.parametrize(
    ("name", "value"),
    [("min_n", -1), ("max_n", 10**6), ("max_n", "6"), ("bucket", 2**31), ("word_ngrams", 2)],
)
def test_an_invalid_setting_is_named(name, value):
    with pytest.raises((TypeError, ValueError, NotImplementedError), match=name):
        FastText(**{name: value})


def test_the_saved_file_follows_the_buckets_in_use(tmp_path):
    model = make(TEXT, bucket=200_000)
    expected = model.wv[UNSEEN]
    for _ in ("as trained", "after the full array was asked for"):
        model.save(tmp_path / "model")
        assert (tmp_path / "model").stat().st_size < 40_000
        assert_array_equal(fastwv.load(tmp_path / "model").wv[UNSEEN], expected)
        assert model.wv.vectors_ngrams.shape == (200_000, 12)
    assert len(pickle.dumps(make(TEXT, bucket=2**31 - 1))) < 40_000


def test_writing_to_the_ngram_rows_counts(model, tmp_path):
    wv = model.wv
    wv.vectors_ngrams[:] = wv.vectors_vocab[:] = 2
    wv.adjust_vectors()
    wv.save(tmp_path / "vectors")
    assert_allclose(FastTextKeyedVectors.load(tmp_path / "vectors")[["walks", "other"]], 2, 1e-6)
    wv.vectors_ngrams = np.ones((3, 12))
    with pytest.raises(ValueError, match=r"vectors_ngrams.*5000"):
        wv["other"]


def test_a_callback_may_ask_for_the_full_array(model):
    seen = []

    class Peek(CallbackAny2Vec):
        def on_epoch_end(self, model):
            seen.append(model.wv.vectors_ngrams.copy())

    assert_allclose(make(TEXT, callbacks=[Peek()]).wv.vectors, model.wv.vectors, atol=1e-4)
    assert not np.array_equal(*seen)


@pytest.mark.parametrize("full", [False, True])
def test_locks_freeze_their_rows_only(full):
    model, fresh = make(), make()
    for each in (model, fresh):
        each.build_vocab(TEXT)
    wv, before = model.wv, fresh.wv.vectors_ngrams
    if full:
        wv.vectors_ngrams = before.copy()
    wv.vectors_ngrams_lockf = np.arange(5000) % 2
    wv.vectors_vocab_lockf = np.arange(30) >= 10
    model.train(TEXT)
    moved = np.flatnonzero((wv.vectors_ngrams != before).any(axis=1))
    assert set(moved) == {bucket for bucket in np.concatenate(wv.buckets_word) if bucket % 2}
    assert_array_equal(
        (wv.vectors_vocab != fresh.wv.vectors_vocab).any(axis=1), np.arange(30) >= 10
    )


def test_a_subclass_can_supply_the_ngrams():
    class ByTopic(FastTextKeyedVectors):
        def recalc_char_ngram_buckets(self):
            self.buckets_word = [None] * len(self)
            for row, word in enumerate(self.index_to_key):
                self.buckets_word[row] = np.uint32([int(word[0])])

    model = make()
    model.wv = wv = ByTopic(12, 0, 0, 10)
    model.build_vocab(topic_text())
    before = wv.vectors_ngrams.copy()
    model.train(topic_text())
    assert (wv.vectors_ngrams != before).any(axis=1).tolist() == [True] * 6 + [False] * 4
    own = wv.vectors_vocab[wv.key_to_index["4:1"]]
    assert_allclose(wv["4:1"], (own + wv.vectors_ngrams[4]) / 2, atol=1e-6)
    assert topic_precision(wv) > 0.95
    wv.buckets_word[0] = [10]
    with pytest.raises(ValueError, match="buckets_word"):
        model.train(topic_text())


def test_added_and_reordered_vectors_survive_being_composed_again(model, tmp_path):
    wv, other = model.wv, KeyedVectors(12)
    expected = {key: wv[key].copy() for key in wv} | {"walks": 1, "new": 2, "walked": 3}
    wv.add_vectors(["walks", "new"], np.repeat([[1], [2]], 12, axis=1), replace=True)
    wv.add_vector("walker", np.zeros(12))
    other["walked"] = np.full(12, 3)
    other.save_word2vec_format(tmp_path / "other.txt")
    wv.intersect_word2vec_format(tmp_path / "other.txt")
    wv.set_vecattr("new", "count", 10**6)
    wv.sort_by_descending_frequency()
    wv.index_to_key.append("last")
    wv.resize_vectors()
    assert (wv.index_to_key[0], len(wv.vectors)) == ("new", 32)
    assert [key for key, lock in zip(wv, wv.vectors_vocab_lockf, strict=True) if not lock] == [
        "walked"
    ]
    for key, vector in expected.items():
        assert_allclose(wv[key], vector, atol=1e-5)


def test_scores_sentences():
    model = make(hs=1, negative=0)
    model.build_vocab(TEXT)
    sentences = [["walks", "walked"], ["walks", "painted"]]
    assert len(model.score(sentences)) == 2
    model.train(TEXT)
    alike, unlike = model.score(sentences)
    assert alike > unlike


@pytest.mark.parametrize("mmap", [None, "r"])
def test_imports_gensims_saved_model(tmp_path, mmap):
    models = pytest.importorskip("gensim.models")
    text = [[*sentence, "</s>", b"bytes"] for sentence in TEXT[:300]]
    theirs = models.FastText(text, vector_size=12, hs=1, min_n=2, max_n=4, bucket=999, workers=1)
    theirs.save(str(tmp_path / "model"), sep_limit=1000)
    theirs.wv.save(str(tmp_path / "vectors"))
    words = [*theirs.wv.index_to_key, *UNSEEN]
    expected = [theirs.wv.get_vector(word) for word in words]
    ours = fastwv.load(tmp_path / "model", mmap=mmap)
    assert (type(ours), ours.min_n, ours.max_n, ours.bucket) == (FastText, 2, 4, 999)
    assert_allclose(ours.wv[words], expected, atol=1e-6)
    assert_allclose(fastwv.load(tmp_path / "vectors")[words], expected, atol=1e-6)
    ours.update(TEXT)
    ours.save(tmp_path / "again")
    assert_array_equal(fastwv.load(tmp_path / "again").wv[words], ours.wv[words])


def test_a_version_1_file_still_gives_its_vectors():
    model = fastwv.load(Path(__file__).parent / "data" / "fasttext-v1.fastwv")
    # The last word's buckets are not in the file, so this also pins how the seed fills them.
    expected = [
        [0.2066862, -0.5940989, -0.1854537, 0.814397, -0.3291877],
        [0.036293, -0.3291138, -0.0640204, 0.3929953, -0.1997462],
        [-0.0177413, -0.016338, -0.0068193, 0.0132513, 0.0300271],
    ]
    assert_allclose(model.wv[["größer", "größte", "unseen"]], expected, atol=1e-6)
    model.update([["größer", "kleiner"]] * 5)
