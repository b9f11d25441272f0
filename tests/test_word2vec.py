"""Word2Vec's own features, against gensim where the two should agree."""

import inspect
import logging
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from toy import topic_precision, topic_text

import fastwv
from fastwv import Word2Vec, utils
from fastwv.models import weights

TEXT = topic_text()
sentences = st.lists(st.lists(st.sampled_from("abcdefghij"), max_size=12), min_size=1, max_size=12)


@pytest.fixture(scope="module")
def gensim():
    return pytest.importorskip("gensim")


def counts_of(model):
    return {key: model.wv.get_vecattr(key, "count") for key in model.wv.index_to_key}


@given(
    text=sentences,
    min_count=st.integers(0, 4),
    max_final_vocab=st.none() | st.integers(1, 12),
    sorted_vocab=st.integers(0, 1),
    sample=st.sampled_from([0, 1e-3, 0.05, 2]),
)
def test_the_vocabulary_and_first_weights_are_gensims(gensim, text, **settings):
    text = [*text, ["a"] * 200]
    ours, theirs = Word2Vec(**settings), gensim.models.Word2Vec(**settings)
    ours.build_vocab(text)
    theirs.build_vocab(text)
    assert list(counts_of(ours).items()) == list(counts_of(theirs).items())
    np.testing.assert_array_equal(ours.wv.vectors, theirs.wv.vectors)
    np.testing.assert_array_equal(ours.syn1neg, theirs.syn1neg)
    thresholds = (model.wv.expandos["sample_int"] / 2**32 for model in (ours, theirs))
    np.testing.assert_allclose(*thresholds, atol=1e-8)
    for name in ("corpus_count", "corpus_total_words", "effective_min_count"):
        assert getattr(ours, name) == getattr(theirs, name)


def test_the_constructor_takes_gensims_arguments_in_its_order(gensim):
    ours, theirs = (inspect.signature(c).parameters for c in (Word2Vec, gensim.models.Word2Vec))
    assert list(ours)[: len(theirs)] == list(theirs)
    assert {n for n in theirs if ours[n].default != theirs[n].default} == {"alpha", "workers"}
    assert Word2Vec().alpha == theirs["alpha"].default
    assert Word2Vec(cbow_exact=True).alpha == 0.075


def test_gensims_import_paths():
    assert fastwv.models.word2vec.Word2Vec is fastwv.models.Word2Vec is Word2Vec
    assert fastwv.models.word2vec.LineSentence is fastwv.LineSentence
    assert fastwv.models.callbacks.CallbackAny2Vec is fastwv.CallbackAny2Vec


@pytest.mark.parametrize("sg", [0, 1])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"hs": 1, "negative": 0},
        {"softmax": True},
        {"negative": 15, "ns_exponent": -0.5},
        {"cbow_mean": 0, "shrink_windows": False},
        {"cbow_exact": True, "vector_size": 7},
    ],
    ids=str,
)
def test_every_loss_learns(kernel_set, sg, settings):
    model = Word2Vec(TEXT, sg=sg, sample=0, **{"vector_size": 20, "epochs": 3, **settings})
    assert topic_precision(model.wv) > 0.95


@pytest.mark.parametrize("lengths", [[25_000], [1023, 1024, 1025, 2049, 0, 1, 2], [2] * 3000])
@pytest.mark.parametrize("workers", [1, 3])
def test_every_token_and_pair_is_trained_once_an_epoch(any_number_of_workers, lengths, workers):
    text = [[i % 50 for i in range(length)] for length in lengths]
    model = Word2Vec(sg=1, softmax=True, sample=0, window=3, shrink_windows=False, workers=workers)
    model.build_vocab(text)
    total = sum(lengths)
    # At a vanishing rate the output rows stay zero, so each pair adds the same loss.
    assert model.train(text, epochs=2, start_alpha=1e-12, end_alpha=0) == (2 * total, 2 * total)
    pairs = sum(2 * max(length - gap, 0) for length in lengths for gap in (1, 2, 3))
    assert model.history == pytest.approx([np.log(len(model.wv))] * 2)
    assert model.get_latest_training_loss() == pytest.approx(2 * pairs * np.log(len(model.wv)))


def test_subsampling_keeps_the_expected_share():
    model = Word2Vec(vector_size=4, sample=0.005)
    model.build_vocab(TEXT)
    expected = model.wv.expandos["count"] @ (model.wv.expandos["sample_int"] / 2**32)
    assert model.train(TEXT, epochs=10)[0] == pytest.approx(10 * expected, rel=0.01)


def test_shrunk_windows_have_a_uniform_radius():
    text = [list(range(20)) * 2000]
    model = Word2Vec(
        text, sg=1, softmax=True, sample=0, window=4, alpha=1e-12, min_alpha=0, epochs=1
    )
    assert model.get_latest_training_loss() / np.log(20) / 40_000 == pytest.approx(5, rel=0.01)


def test_the_rate_falls_linearly_over_the_whole_run():
    # Each pair of words occurs once an epoch; its first step moves the output by rate / 2.
    text = np.arange(40_000).reshape(-1, 2)
    model = Word2Vec(sg=1, min_count=1, sample=0, vector_size=1, negative=1, workers=1)
    model.build_vocab([*text.tolist(), ["noise"] * 10**5])
    model.ns_exponent = 10
    model.wv.vectors[:], model.wv.vectors_lockf = 1, [0]
    model.train(text, epochs=2, start_alpha=2e-4, end_alpha=0)
    moved = model.syn1neg[[model.wv.key_to_index[key] for key in range(0, 40_000, 2)], 0]
    position = np.arange(20_000) // 5000 / 4  # in steps of 10,000 tokens
    np.testing.assert_allclose(2 * moved, 1e-4 * ((2 - position) + (1 - position)), rtol=0.02)


def test_a_few_short_sentences_are_still_trained():
    text = [["cat", "say", "meow"], ["dog", "say", "woof"]]
    model = Word2Vec(text, min_count=1, sample=1e-9)
    assert model.syn1neg.any()


def test_text_without_known_words_trains_nothing_more(caplog):
    model = Word2Vec(TEXT, epochs=1)
    with caplog.at_level(logging.WARNING):
        assert model.train([["hello", "world"]], total_examples=1, epochs=1) == (0, 2)
    assert "nothing was trained" in caplog.text


def test_trim_rule_and_raw_vocabulary():
    verdicts = {"rare": utils.RULE_KEEP, "0:0": utils.RULE_DISCARD}
    model, text = Word2Vec(), [*TEXT, ["rare", "rarer"]]
    model.build_vocab(text, trim_rule=lambda word, *_: verdicts.get(word), keep_raw_vocab=True)
    assert ["rare" in model.wv, "rarer" in model.wv, "0:0" in model.wv] == [True, False, False]
    assert model.raw_vocab == Counter(word for sentence in text for word in sentence)


def test_build_vocab_options():
    model = Word2Vec(null_word=1)
    model.build_vocab(TEXT, dry_run=True, min_count=1)
    assert (len(model.wv), model.min_count) == (0, 5)
    model.build_vocab(TEXT, min_count=1000, sample=0)
    assert (len(model.wv), model.wv.index_to_key[-1], model.sample) == (7, "\0", 0)


def test_a_vocabulary_from_frequencies_then_a_stream():
    class Stream:
        def __iter__(self):
            return iter(TEXT)

    model = Word2Vec(sg=1, sample=0)
    model.build_vocab_from_freq(Counter(word for sentence in TEXT for word in sentence))
    model.train(Stream(), total_examples=len(TEXT))
    assert topic_precision(model.wv) > 0.95
    model.build_vocab_from_freq({"0:0": 1, "new": 5, "rare": 4}, update=True)
    assert model.wv.index_to_key[30:] == ["new"]


def test_a_corpus_that_does_not_restart_is_an_error():
    class Once:
        rest = iter(TEXT)

        def __iter__(self):
            return self.rest

    with pytest.raises(ValueError, match="does not start afresh"):
        Word2Vec(Once())


def test_small_integer_keys_get_their_own_noise_frequencies():
    text = [[0] + [1] * 10 + [2] * 1000] * 5
    as_words = [list(map(str, sentence)) for sentence in text]
    models = [Word2Vec(each, workers=1) for each in (text, as_words)]
    assert models[0].wv.index_to_key == [2, 1, 0]
    np.testing.assert_array_equal(models[0].syn1neg, models[1].syn1neg)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, bool])
def test_locks_freeze_exactly_their_rows(any_number_of_workers, dtype):
    model = Word2Vec(sg=1, sample=0, workers=2)
    model.build_vocab(TEXT)
    before = model.wv.vectors.copy()
    model.wv.vectors_lockf = (np.arange(30) % 3 > 0).astype(dtype)
    model.train(TEXT)
    np.testing.assert_array_equal((model.wv.vectors != before).any(axis=1), np.arange(30) % 3 > 0)


@pytest.mark.parametrize(
    "spoil", [lambda a: a[:-1], lambda a: a[:, :-1], lambda a: a.astype(float), lambda a: None]
)
@pytest.mark.parametrize("name", ["vectors", "syn1neg", "syn1"])
def test_a_rebound_array_that_does_not_fit_is_an_error(name, spoil):
    model = Word2Vec(TEXT, hs=1, epochs=1)
    owner = model.wv if name == "vectors" else model
    setattr(owner, name, spoil(getattr(owner, name)))
    with pytest.raises(ValueError, match=f"{name} must be a float32 array of shape"):
        model.train(TEXT)


def test_a_rebound_array_that_fits_is_trained():
    model = Word2Vec(TEXT, epochs=1)
    model.wv.vectors = mine = model.wv.vectors.copy()
    before = mine.copy()
    model.syn1neg = np.asfortranarray(model.syn1neg)
    model.train(TEXT)
    assert model.wv.vectors is mine
    assert (mine != before).all()


@pytest.mark.parametrize(
    "settings",
    [{"negative": -1}, {"negative": 0}, {"sample": -1}, {"sg": 2}, {"ns_exponent": np.inf}],
    ids=str,
)
def test_an_invalid_setting_is_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        Word2Vec(**settings)


def test_a_vocabulary_of_one_word():
    assert Word2Vec([["a"] * 99], sample=0).syn1neg.any()
    with pytest.raises(ValueError, match="one word"):
        Word2Vec([["a"] * 99], hs=1, negative=0)


def test_overriding_a_private_hook_of_gensim_is_an_error():
    class Walks(Word2Vec):
        def _do_train_job(self, sentences, alpha, inits):
            raise AssertionError

    with pytest.raises(NotImplementedError, match="_do_train_job"):
        Walks(TEXT)


def test_reset_from_and_estimate_memory():
    trained, fresh = Word2Vec(TEXT, epochs=1), Word2Vec(hs=1, vector_size=8)
    fresh.reset_from(trained)
    assert counts_of(fresh) == counts_of(trained)
    assert not fresh.syn1.any()
    report = fresh.estimate_memory()
    assert report["vectors"] == report["syn1"] == report["syn1neg"] == fresh.syn1.nbytes
    assert report.pop("total") == sum(report.values())


@pytest.mark.parametrize("sg", [0, 1])
def test_a_gensim_model_scores_and_predicts_alike_and_trains_on(gensim, sg, tmp_path):
    theirs = gensim.models.Word2Vec(TEXT, sg=sg, hs=1, vector_size=12, workers=1)
    theirs.save(str(tmp_path / "model"))
    ours = Word2Vec.load(tmp_path / "model")
    probes = [*TEXT[:20], ["0:0", "unknown", "0:1"]]
    # gensim's sigmoid table is shifted by about 0.03, which lowers all its scores.
    np.testing.assert_allclose(ours.score(probes), theirs.score(probes, len(probes)), rtol=0.04)
    np.testing.assert_array_equal(ours.wv.vectors, theirs.wv.vectors)
    expected = dict(theirs.predict_output_word(["0:0", "0:1", "unknown"]))
    assert dict(ours.predict_output_word(["0:0", "0:1", "unknown"])) == pytest.approx(
        expected, 1e-4
    )
    assert ours.predict_output_word(["unknown"]) is None
    ours.update(topic_text(topics=7))
    assert topic_precision(ours.wv) > 0.9


def test_score_prefers_sentences_like_the_text():
    model = Word2Vec(TEXT, hs=1, negative=0, sample=0)
    empty, alike, mixed = model.score([[], ["0:1", "0:2", "0:3"], ["0:1", "1:2", "2:3"]])
    assert 0 == empty > alike > mixed
    with pytest.raises(RuntimeError, match="negative"):
        model.predict_output_word(["0:0"])
    with pytest.raises(RuntimeError, match="hs=1"):
        Word2Vec(TEXT).score(TEXT)


def test_numpy_numbers_as_settings_are_saved(tmp_path):
    model = Word2Vec(TEXT, vector_size=np.int64(8), alpha=np.float32(0.5) / 16, epochs=1.0)
    model.save(tmp_path / "model")
    assert Word2Vec.load(tmp_path / "model").alpha == 1 / 32


def test_version_1_stays_readable():
    model = Word2Vec.load(Path(__file__).parent / "data" / "word2vec-v1.fastwv")
    assert (model.sg, model.hs, model.window, model.comment) == (1, 1, 2, "stopped halfway")
    assert model.wv.index_to_key == [("a", 1), b"bytes", 7, "word"]
    assert model.history == pytest.approx([4.312427, 3.590193])
    assert model.wv["word"] == pytest.approx([0.4064067, 0.6010858, -1.015421])
    sentence = ["word", 7, b"bytes", ("a", 1)]
    assert model.score([sentence]) == pytest.approx([-12.66024], rel=1e-4)
    model.resume([sentence] * 50)
    assert len(model.history) == 4


def test_first_weights_do_not_depend_on_the_blocks_that_fill_them(monkeypatch):
    monkeypatch.setattr(weights, "_FLOATS_PER_BLOCK", 21)
    expected = (np.random.default_rng(5).random((50, 7), np.float32) * 2 - 1) / 7
    np.testing.assert_array_equal(weights.random_rows(None, 0, 50, 7, seed=5), expected)
