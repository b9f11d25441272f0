"""The plan follows from the counts and the settings, and any source of examples gets one."""

import logging
import tracemalloc
from dataclasses import dataclass

import numpy as np
import pytest
from toy import topic_precision, topic_text

from fastwv import Doc2Vec, FastText, TaggedDocument, Word2Vec
from fastwv._native.batch import Batch
from fastwv._native.skip_gram import TagExamples
from fastwv._native.worker import Worker
from fastwv.corpus.tagged import TaggedPiece
from fastwv.sampling import ALWAYS_KEEP
from fastwv.training import tuning
from fastwv.training.backends import Backend
from fastwv.training.plan import plan_training
from fastwv.training.settings import ALONE, Losses, Run, Sharing
from fastwv.training.sgd import Weights
from fastwv.training.sources import ExampleSource
from fastwv.training.vocabularies import InputVocabulary, OutputVocabulary, RowLists
from fastwv.training.workload import ExampleKind, InputUse, Workload

ZIPF = 10**6 // np.arange(1, 20_001)
FLAT = np.full(20_000, 500)


def plan_for(counts, workers=1, kind=Word2Vec, **settings):
    model = kind(vector_size=4, sorted_vocab=0, **settings)
    model.build_vocab_from_freq(dict(enumerate(counts)))
    run = Run(model.epochs, model.alpha, 0, int(counts.sum()), int(counts.sum()) // 100)
    source = model._examples(model._sgd_settings(), run)
    return plan_training(source.workload(run), run, Sharing(workers))


def test_only_a_large_vocabulary_that_follows_zipfs_law_gets_tall_blocks():
    heights = [plan_for(c, sg=1).blocks["skip-gram"].height for c in (ZIPF, FLAT, ZIPF[:2000])]
    assert heights == [tuning.TEXT_SKIP_GRAM.height, *[tuning.DENSE_SKIP_GRAM.height] * 2]


def test_a_higher_rate_gets_smaller_steps():
    low, high = (plan_for(ZIPF, sg=1, alpha=rate).blocks["skip-gram"] for rate in (0.025, 0.5))
    assert high.height < low.height
    assert high.targets_per_step < low.targets_per_step


def test_rows_are_chosen_by_their_visits_not_their_place():
    order = np.random.default_rng(0).permutation(len(ZIPF))
    hot = plan_for(ZIPF[order], workers=2).matrices["words"].hot_rows
    assert sorted(order[hot]) == list(range(len(hot))) != []


def test_staleness_shrinks_as_workers_grow():
    totals = [plan_for(ZIPF, n, sg=1).matrices["words"].periods.sum() for n in (2, 8, 64)]
    assert totals[0] > totals[1] > totals[2] > 0


def test_the_plan_is_printable_and_logged(caplog):
    text = str(plan_for(ZIPF, workers=2, kind=FastText))
    assert all(part in text for part in ("workers: 2", "CBOW: blocks of 16", "kept means"))
    with caplog.at_level(logging.DEBUG, "fastwv"):
        Word2Vec(topic_text(), sg=1, epochs=1)
    assert "skip-gram: blocks of 4" in caplog.text


@pytest.mark.parametrize("exponent", [0.75, 0, -0.5])
@pytest.mark.parametrize("sg", [0, 1])
@pytest.mark.parametrize("counts", [ZIPF, ZIPF[:200]], ids=["text", "dense"])
def test_each_word_is_noise_as_often_as_its_count_to_the_exponent_says(counts, sg, exponent):
    """At a vanishing rate, an output row moves by half the rate for each example that it is in."""
    model = Word2Vec(vector_size=1, sg=sg, window=2, shrink_windows=False, sample=0, workers=1)
    model.build_vocab_from_freq(dict(enumerate(counts)))
    model.ns_exponent, model.wv.vectors[:], model.wv.vectors_lockf = exponent, 1, [0]
    text, rate = np.random.default_rng(0).integers(20, 120, size=(30_000, 10)), 1e-9
    model.train(text, epochs=1, start_alpha=rate, end_alpha=rate)

    at_place = np.array([2, 3, 4, 4, 4, 4, 4, 4, 3, 2]) if sg else np.ones(10)
    as_label = np.bincount(text.ravel(), np.tile(at_place, len(text)), len(counts))
    as_noise = as_label - 2 * model.syn1neg[:, 0] / rate
    chances = counts**exponent / (counts**exponent).sum()
    # A word is never noise for itself.
    expected = model.negative * chances * (as_label.sum() - as_label)
    tenths = np.unique(np.cumsum(chances).searchsorted(np.arange(10) / 10))
    np.testing.assert_allclose(*(np.add.reduceat(n, tenths) for n in (as_noise, expected)), 0.04)


@pytest.mark.parametrize("sg", [0, 1])
@pytest.mark.parametrize("kind", [Word2Vec, FastText])
def test_long_runs_of_one_token_do_no_harm_in_tall_blocks(kind, sg, monkeypatch):
    monkeypatch.setattr(tuning, "TEXT_MIN_WORDS", 0)
    monkeypatch.setattr(tuning, "TEXT_MIN_HEAD_SHARE", 0)
    text = topic_text(40_000, topics=20)
    for place in range(0, len(text), 400):
        text[place] = [f"padding{place}:0"] * 500
    model = kind(text, sg=sg, vector_size=24, sample=0, workers=1)
    assert topic_precision(model.wv) > 0.95
    lengths = np.linalg.norm(model.wv.vectors, axis=1)
    assert lengths.max() < 4 * np.median(lengths)  # as in gensim


@dataclass
class Attributes(ExampleSource):
    """Items, each pooled with its attributes, that predict labels of a vocabulary of their own."""

    items: InputVocabulary
    labels: OutputVocabulary
    piece: TaggedPiece

    def workload(self, run):
        kinds, inputs = (
            (ExampleKind("labels", 1, has_tags=True),),
            {"tags": InputUse(self.items, 1, 1)},
        )
        return Workload(1, kinds, inputs, self.labels, Losses(0, full_softmax=True), 8)

    def reader(self, corpus):
        return lambda: iter([self.piece])

    def worker(self, plan, inputs, objectives, seed):
        batch = Batch(len(self.labels.frequencies), np.uint32([ALWAYS_KEEP]), 0, False, 1, seed)
        examples = TagExamples(inputs["tags"], objectives, plan.blocks["labels"])
        return Worker(batch, [examples], len(self.items.occurrences))


def test_a_source_with_vocabularies_of_its_own_needs_no_other_trainer():
    rng, count = np.random.default_rng(0), 300
    attributes = rng.integers(12, size=count, dtype=np.int32)
    labels, numbers = attributes % 3, np.arange(count + 1)
    # The last hundred items are never seen, so only their attributes can tell their labels.
    piece = TaggedPiece(
        labels[:200], numbers[:201], np.int32([0, 1, 2]), np.int32(numbers[:200]), numbers[:201]
    )
    label_counts = np.bincount(labels)
    source = Attributes(
        InputVocabulary(np.ones(count), RowLists(numbers, attributes)),
        OutputVocabulary(label_counts / count, label_counts, 0),
        piece,
    )
    sizes = {"tags": count, "features": 12, "outputs": 3}
    weights = Weights({name: np.float32(rng.normal(0, 0.01, (n, 8))) for name, n in sizes.items()})
    run = Run(1, 0.2, 0.2, 200, 200)
    trainer = Backend().sgd_trainer(source, None, run, ALONE)
    for epoch in range(20):
        trainer.train_epoch(weights, run, np.random.SeedSequence(epoch), lambda *_: None)
    scores = (weights["tags"] + weights["features"][attributes]) @ weights["outputs"].T
    assert (scores.argmax(axis=1) == labels)[200:].all()


class Streamed:
    def __init__(self, sentences):
        self.sentences = sentences

    def __iter__(self):
        return iter(self.sentences)


@pytest.mark.parametrize("source", [list, Streamed])
@pytest.mark.parametrize("kind", [Word2Vec, FastText, Doc2Vec])
def test_a_small_call_builds_nothing_of_the_size_of_the_vocabulary(kind, source):
    def peak_bytes(words):
        model, text = kind(vector_size=4, min_count=1, hs=1), [list(range(50))]
        if kind is Doc2Vec:
            model.build_vocab([TaggedDocument([word], [word]) for word in range(words)])
            text = [TaggedDocument(text[0], [7])]
        else:
            model.build_vocab([list(range(words))])
        model.train(source(text), total_examples=1, total_words=50, epochs=1)
        tracemalloc.start()
        model.train(source(text), total_examples=1, total_words=50, epochs=1)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return peak

    assert peak_bytes(60_000) < peak_bytes(10_000) + 30_000


def test_a_small_call_follows_changed_counts_and_settings():
    def words_trained():
        return model.train([[0, 1] * 5 + [2, 3]], epochs=100)[0]

    model = Word2Vec(vector_size=4, min_count=1)
    model.build_vocab([list(range(20_000))])
    assert words_trained() == 1200
    model.wv.set_vecattr(0, "count", 10**9)
    assert words_trained() < 800
    model.sample = 0
    assert words_trained() == 1200


def test_a_short_stream_trains_what_a_list_does():
    text = [[("a", 1), 2.5, "known", "unknown", 7, True]] * 3
    models = [Word2Vec(vector_size=4, min_count=1, sample=0) for _ in range(2)]
    for model, source in zip(models, (text, Streamed(text)), strict=True):
        model.build_vocab([[*range(100), "known", 2.5, ("a", 1)]])
        assert model.train(source, total_examples=3, total_words=18, epochs=2) == (30, 36)
    np.testing.assert_array_equal(models[0].syn1neg, models[1].syn1neg)
