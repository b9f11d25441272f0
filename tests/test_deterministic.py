"""Deterministic rounds: the same bytes whatever the timing, and no less learned."""

import io
import random
import threading
import time
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import twins
from toy import topic_precision, topic_text
from twin_runs import LOSSES, PLAIN, Replanned, counts_for, randomize

from fastwv import DivergenceError, Doc2Vec, FastText, Word2Vec, encode_corpus
from fastwv.parallel import lockstep
from fastwv.training.scheduling import WorkerState

pytestmark = pytest.mark.usefixtures("any_number_of_workers", "documents_numbered")

TEXT = encode_corpus(topic_text(100_000, topics=20, words_per_topic=10))
MODELS = {
    "skipgram": partial(Word2Vec, sg=1),
    "cbow-both-losses": partial(Word2Vec, hs=1),
    "fasttext": partial(FastText, sg=1),
    "fasttext-cbow": partial(FastText, alpha=0.1),
    "doc2vec": Doc2Vec,
    "doc2vec-dbow": partial(Doc2Vec, dm=0, dbow_words=1),
    "full-softmax": partial(Word2Vec, softmax=True, alpha=0.05),
}


def train(name, text=TEXT, **settings):
    defaults = {"vector_size": 20, "sample": 0, "epochs": 3, "deterministic": True}
    return MODELS[name](text, **defaults | settings)


def weights_of(model):
    arrays = [model.wv.vectors, model.syn1neg, getattr(model, "syn1", 0), model.history]
    arrays += [model.dv.vectors] if isinstance(model, Doc2Vec) else []
    return [np.asarray(array).tobytes() for array in arrays]


def add_jitter(monkeypatch):
    take_tally = WorkerState.take_tally

    def late(*arguments):
        time.sleep(random.random() / 1000)
        return take_tally(*arguments)

    monkeypatch.setattr(WorkerState, "take_tally", late)


@pytest.mark.parametrize("workers", [2, 5])
@pytest.mark.parametrize("name", MODELS)
def test_timing_does_not_change_a_byte(name, workers, monkeypatch):
    model = train(name, workers=workers)
    add_jitter(monkeypatch)
    assert weights_of(train(name, workers=workers)) == weights_of(model)
    assert topic_precision(model.wv) > topic_precision(train(name, workers=1).wv) - 0.03


def test_without_the_option_it_would(monkeypatch):
    add_jitter(monkeypatch)
    first, second = (train("skipgram", workers=5, deterministic=False) for _ in range(2))
    assert weights_of(first) != weights_of(second)


@pytest.mark.parametrize("name", ["skipgram", "fasttext"])
def test_rounds_that_touch_very_many_rows_repeat(name):
    text = topic_text(200_000, topics=2000, words_per_topic=10)
    first, second = (train(name, text, workers=2, min_count=1, negative=30) for _ in range(2))
    assert weights_of(first) == weights_of(second)
    assert first.history[-1] < first.history[0]


def test_a_resumed_run_equals_the_whole_one():
    class Pause:
        def __getattr__(self, event):
            return lambda model: setattr(model, "stop_training", bool(model.history))

    train("skipgram", workers=3, callbacks=[Pause()]).save(file := io.BytesIO())
    resumed = Word2Vec.load(io.BytesIO(file.getvalue()))
    assert len(resumed.history) == 1
    resumed.resume(TEXT)
    assert weights_of(resumed) == weights_of(train("skipgram", workers=3))


def test_frozen_rows_keep_their_bytes():
    start = {"0:0": np.full(20, 0.1, np.float32)}
    model = train("skipgram", workers=4, pretrained=start, freeze=True)
    assert model.wv["0:0"].tobytes() == start["0:0"].tobytes()


def test_divergence_is_reported():
    with pytest.raises(DivergenceError):
        train("skipgram", workers=3, alpha=50)


@pytest.mark.parametrize("curvature", [0, 40])
def test_a_round_merges_what_each_worker_would_have_done_alone(kernel_set, curvature):
    words, rate, sentences = 12, 0.05, [[0, 1, 2, 3], [2, 3, 4, 5], [3, 9, 2, 10]]

    def in_rounds(plan):
        matrices = {
            name: replace(each, curvature=curvature, workers=3)
            for name, each in plan.matrices.items()
        }
        return replace(plan, workers=3, in_rounds=True, task_tokens=4, matrices=matrices)

    def trained(text, backend):
        model = Word2Vec(vector_size=21, sg=1, window=3, **PLAIN, **LOSSES["tree"])
        model.build_vocab_from_freq(counts_for(words))
        randomize([model.wv.vectors, model.syn1], 21)
        start = np.stack([model.wv.vectors, model.syn1])
        model.train(text, epochs=1, start_alpha=rate, end_alpha=rate, backend=backend)
        return np.stack([model.wv.vectors, model.syn1]) - start, model._tables[1].outputs

    shape = {"height": 1, "lanes": 1, "lane_length": 4}
    actual, labels = trained(sentences, Replanned(change=in_rounds, **shape))
    alone = np.stack([trained([sentence], Replanned(**shape))[0] for sentence in sentences])
    # Each word predicts three others, and is predicted by three.
    pairs, (starts, branches, _) = np.zeros((3, 2, words, 1)), labels.paths
    for worker, sentence in enumerate(sentences):
        for word in sentence:
            pairs[worker, 0, word] += 3 * labels.path_length
            pairs[worker, 1, branches[starts[word] : starts[word + 1]] >> 1] += 3
    progress = curvature * rate * pairs
    expected = (twins.merge_factor(progress, progress.sum(axis=0)) * alone).sum(axis=0)
    np.testing.assert_allclose(actual, expected, atol=1e-5)


def test_lockstep_deals_items_in_order_and_ends_each_stage_before_the_next():
    log = []

    def work(state, item):
        time.sleep(random.random() / 2000)
        log.append("work")
        return state, item

    stages = [lambda _: log.append("first"), lambda _: log.append("second")]
    with lockstep("abc", work, stages, range(61), lambda: None) as results:
        assert list(results) == [("abc"[item % 3], item) for item in range(61)]
    after = ["first"] * 3 + ["second"] * 3
    assert [step for step in log if step != "work"] == after * 21
    works_before = [log[:at].count("work") for at, step in enumerate(log) if step == "first"]
    assert works_before == [min(3 * (at // 3 + 1), 61) for at in range(63)]


def test_a_failure_in_lockstep_reaches_the_caller_and_ends_every_thread():
    threads = threading.active_count()
    with (
        pytest.raises(ZeroDivisionError),
        lockstep("abc", lambda _, item: 1 / (item - 31), [id], range(99), lambda: None) as results,
    ):
        list(results)
    assert threading.active_count() == threads
