"""Behaviour that every model shares, checked on each."""

import copy
import io
import itertools
import multiprocessing
import os
import pickle
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from toy import topic_precision, topic_text

import fastwv
from fastwv import (
    CallbackAny2Vec,
    Checkpoint,
    DivergenceError,
    Doc2Vec,
    EarlyStopping,
    FastText,
    GloVe,
    Word2Vec,
)

MODELS = {
    "skipgram": partial(Word2Vec, sg=1, sample=0),
    "cbow-hs": partial(Word2Vec, hs=1, sample=0),
    "fasttext": partial(FastText, sg=1, sample=0),
    "glove": GloVe,
    "doc2vec": partial(Doc2Vec, sample=0),
}
TEXT = topic_text()


@pytest.fixture(params=MODELS)
def make(request, any_number_of_workers, documents_numbered):
    return partial(MODELS[request.param], vector_size=16, epochs=4, workers=1)


class OnEpochEnd(CallbackAny2Vec):
    def __init__(self, action):
        self.on_epoch_end = action


def assert_same(model, other):
    assert model.wv.index_to_key == other.wv.index_to_key
    np.testing.assert_array_equal(model.wv.vectors, other.wv.vectors)
    if isinstance(model, Doc2Vec):
        np.testing.assert_array_equal(model.dv.vectors, other.dv.vectors)
    assert model.history == pytest.approx(other.history, rel=1e-6)


@pytest.mark.parametrize("workers", [1, 2, 64, -1])
def test_learns_the_topics(make, workers):
    model = make(TEXT, workers=workers)
    assert topic_precision(model.wv) > 0.95
    assert len(model.history) == 4
    assert 0 < model.history[-1] < model.history[0]
    assert model.wv.vectors.dtype == np.float32
    assert model.wv.vectors.flags.c_contiguous


def test_the_loss_does_not_depend_on_the_workers(make):
    assert make(TEXT, workers=2).history[-1] == pytest.approx(make(TEXT).history[-1], rel=0.05)


def test_a_seed_gives_the_same_bytes_in_another_process(make, tmp_path):
    (tmp_path / "job").write_bytes(pickle.dumps(partial(make, corpus_file=TEXT)))
    code = "import pickle, sys; sys.stdout.buffer.write(pickle.load(sys.stdin.buffer)().wv.vectors)"
    with open(tmp_path / "job", "rb") as job:
        environment = {**os.environ, "PYTHONHASHSEED": "123"}
        output = subprocess.check_output([sys.executable, "-c", code], stdin=job, env=environment)
    assert output == make(TEXT).wv.vectors.tobytes()
    assert output != make(TEXT, seed=2).wv.vectors.tobytes()
    assert output != make(TEXT, seed=None).wv.vectors.tobytes()


def test_separate_steps_equal_the_constructor_even_on_a_generator(make):
    model, sentences = make(), iter(TEXT)
    model.build_vocab(sentences)
    assert (model.corpus_count, model.corpus_total_words) == (2000, 20_000)
    assert model.train(sentences)[1] == 4 * 20_000
    assert_same(model, make(TEXT))


def test_train_leaves_the_settings_alone(make):
    model = make(TEXT)
    before = model.alpha, model.min_alpha, model.epochs
    model.train(TEXT, epochs=1, start_alpha=0.01, end_alpha=0.01)
    assert (model.alpha, model.min_alpha, model.epochs) == before
    assert (len(model.history), model.train_count) == (5, 2)


def test_callbacks_run_in_order_on_the_callers_thread_and_can_query(make):
    events = []

    class Recorder:
        def __getattr__(self, event):
            def record(model):
                assert threading.current_thread() is threading.main_thread()
                assert max(abs(score) for _, score in model.wv.most_similar("0:0")) <= 1 + 1e-6
                events.append((event, len(model.history), model.wv["0:0"].tobytes()))

            return record

    model = make(TEXT, epochs=2, callbacks=[Recorder()])
    assert [event[:2] for event in events] == [
        ("on_train_begin", 0),
        *[("on_epoch_begin", 0), ("on_epoch_end", 1), ("on_epoch_begin", 1), ("on_epoch_end", 2)],
        ("on_train_end", 2),
    ]
    assert len({event[2] for event in events}) == 3
    assert events[-2][2] == model.wv["0:0"].tobytes()


def test_resuming_from_a_checkpoint_equals_the_whole_run(make, tmp_path):
    whole = make(TEXT, callbacks=[Checkpoint(tmp_path / "epoch-{epoch}", every=2)])
    assert sorted(os.listdir(tmp_path)) == ["epoch-2", "epoch-4"]
    for name in ("epoch-2", "epoch-4"):
        resumed = fastwv.load(tmp_path / name)
        resumed.resume(TEXT)
        assert_same(resumed, whole)
        assert resumed.get_latest_training_loss() == pytest.approx(whole.get_latest_training_loss())


def test_a_stopped_run_can_be_resumed(make):
    model = make(TEXT, callbacks=[OnEpochEnd(lambda model: setattr(model, "stop_training", True))])
    assert len(model.history) == 1
    model.resume(TEXT)
    assert_same(model, make(TEXT))


def test_stops_on_a_plateau(make):
    history = make(TEXT, epochs=50, callbacks=[EarlyStopping(tolerance=0.2, patience=2)]).history
    assert 2 < len(history) < 50
    assert min(history[-2:]) > 0.8 * min(history[:-2])


@pytest.mark.parametrize("way", ["file", "mmap", "pickle", "deepcopy"])
def test_a_copy_trains_on_like_the_original(make, way, tmp_path):
    model = make(TEXT)
    model.save(tmp_path / "model")
    saved = (tmp_path / "model").read_bytes()
    twin = {
        "file": lambda: type(model).load(tmp_path / "model"),
        "mmap": lambda: fastwv.load(tmp_path / "model", mmap="r"),
        "pickle": lambda: pickle.loads(pickle.dumps(model)),
        "deepcopy": lambda: copy.deepcopy(model),
    }[way]()
    assert_same(twin, model)
    for each in (model, twin):
        each.train(TEXT, epochs=1)
    assert_same(twin, model)
    assert (tmp_path / "model").read_bytes() == saved


def test_update_adds_words_and_keeps_the_old(make):
    model = make(topic_text(topics=4))
    keys, vectors = list(model.wv.index_to_key), model.wv.vectors.copy()
    count = model.wv.get_vecattr("0:0", "count")
    model.build_vocab([["0:0", "rare"]] + [["new"]] * 5, update=True)
    assert model.wv.index_to_key == [*keys, "new"]
    assert model.wv.get_vecattr("0:0", "count") == count + 1
    np.testing.assert_allclose(model.wv.vectors[:-1], vectors, atol=1e-6)
    model.update(iter(TEXT))
    assert len(model.wv) == 31
    assert topic_precision(model.wv) > 0.9


@pytest.mark.parametrize("freeze", [False, True])
def test_starts_from_pretrained_vectors(make, freeze, tmp_path):
    source = make(topic_text(topics=4)).wv
    source.save_word2vec_format(tmp_path / "vectors.bin", binary=True)
    model = make(pretrained=tmp_path / "vectors.bin", freeze=freeze, workers=2)
    model.build_vocab(TEXT)
    np.testing.assert_allclose(model.wv[source.index_to_key], source.vectors, atol=1e-5)
    other = model.wv["5:0"].copy()
    model.train(TEXT)
    assert np.allclose(model.wv[source.index_to_key], source.vectors, atol=1e-5) == freeze
    assert not np.allclose(model.wv["5:0"], other)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pretrained": {"0:0": np.ones(3)}}, "size 3, but vector_size is 16"),
        ({"pretrained": {"elsewhere": np.ones(16)}}, "no word of the vocabulary"),
        ({"freeze": True}, "pretrained"),
        ({"min_count": 10**6}, "min_count=1000000 removes every word"),
    ],
)
def test_settings_that_do_not_fit_the_text(make, options, message):
    with pytest.raises(ValueError, match=message):
        make(TEXT, **options)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *itertools.product(["vector_size", "window", "epochs", "workers"], [0, -2, 1.5, "3"]),
        *itertools.product(["alpha", "min_count"], [-1, float("nan"), "x"]),
        ("vector_size", 10**9),
        ("seed", -1),
        ("max_final_vocab", 0),
    ],
)
def test_an_invalid_setting_is_named(make, name, value):
    with pytest.raises((TypeError, ValueError), match=name):
        make(**{name: value})


@pytest.mark.parametrize("corpus", [[], [[]], [["alone"], ["apart"]] * 9])
def test_text_with_nothing_to_learn_is_an_error(make, corpus):
    if make.func is Doc2Vec and any(corpus):
        pytest.skip("a tag can learn from one word")
    with pytest.raises(ValueError, match=r"empty|no sentence holds two words"):
        make(corpus)


def test_calls_in_the_wrong_order(make):
    with pytest.raises(RuntimeError, match="build_vocab"):
        make().train(TEXT)
    with pytest.raises(RuntimeError, match="no vocabulary to update"):
        make().build_vocab(TEXT, update=True)
    with pytest.raises(RuntimeError, match="update=True"):
        make(TEXT).build_vocab(TEXT)
    with pytest.raises(TypeError, match="either"):
        make(TEXT, corpus_file="also.txt")


def test_a_failed_update_leaves_the_model_as_it_was(make):
    model = make(TEXT)
    with pytest.raises(ValueError, match="sentence 1"):
        model.update([["fine"] * 9, [None]])
    assert_same(model, make(TEXT))


def test_a_model_too_large_for_memory_is_refused(make):
    model = make(vector_size=60_000, min_count=1)
    with pytest.raises(MemoryError, match=r"GB.*(min_count|some documents)"):
        model.build_vocab(np.arange(3_000_000).reshape(-1, 10))
    assert len(model.wv) == 0


def test_a_diverged_model_is_neither_returned_nor_saved(make, tmp_path):
    model = make()
    model.build_vocab(TEXT)
    with pytest.raises(DivergenceError, match="alpha"):
        model.train(TEXT, start_alpha=1e4)
    with pytest.raises(DivergenceError):
        model.save(tmp_path / "model")
    assert not os.listdir(tmp_path)


def test_a_trained_model_survives_a_diverging_rate(make):
    model, untouched = make(TEXT), make(TEXT)
    wv = model.wv
    with pytest.raises(DivergenceError, match="alpha"):
        model.train(TEXT, start_alpha=1e30)
    assert model.wv is wv
    for each in (model, untouched):
        each.train(TEXT, epochs=1)
    assert_same(model, untouched)


def test_the_iterators_exception_reaches_the_caller(make):
    class Failing:
        passes = 0

        def __iter__(self):
            self.passes += 1
            yield from TEXT
            if self.passes > 1:
                raise ConnectionError("the database went away")

    threads = threading.active_count()
    with pytest.raises(ConnectionError, match="went away"):
        make(Failing(), workers=2)
    assert threading.active_count() == threads


def test_ctrl_c_stops_and_joins_the_workers(make, interrupted):
    # The wide window makes each task long, and would diverge at the usual rate.
    model = make(window=2000, vector_size=1000, workers=3, epochs=10**6, alpha=1e-4)
    text = topic_text(length=10_000)
    model.build_vocab(text)
    threads = set(threading.enumerate())
    with interrupted(after=0.3, patience=2):
        model.train(text)
    # Only a thread that was still starting, and so had no work, may outlive the call.
    before = model.wv.vectors.copy()
    for thread in set(threading.enumerate()) - threads:
        thread.join(1)
    assert set(threading.enumerate()) == threads
    np.testing.assert_array_equal(model.wv.vectors, before)
    assert len(model.wv.most_similar("0:0")) == 10


def test_two_models_train_at_once(make):
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(make, [TEXT, TEXT])
    assert_same(first, second)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_training_goes_on_after_a_fork(make):
    model = make(TEXT, workers=2)
    # A joined thread takes a moment to end, and may hold AddressSanitizer's allocator meanwhile.
    time.sleep(0.3)
    forking = multiprocessing.get_context("fork")
    child = forking.Process(target=model.train, args=(TEXT,), daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("stream", "progress", "shown"),
    [
        (Terminal, None, True),
        (Terminal, False, False),
        (io.StringIO, None, False),
        (io.StringIO, True, True),
    ],
)
def test_only_people_see_the_progress_bar(make, monkeypatch, stream, progress, shown):
    monkeypatch.setattr(sys, "stderr", stream())
    monkeypatch.setattr("fastwv.training.progress._SILENT_SECONDS", 0)
    make(TEXT, progress=progress)
    output = sys.stderr.getvalue()
    assert (
        all(part in output for part in ("100%", "words/s", "loss", "left")) if shown else not output
    )
