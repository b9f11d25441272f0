"""Many workers must learn what one does, also where rows are hottest."""

from functools import partial

import numpy as np
import pytest
from simulation import simulated_workers
from toy import topic_precision, topic_text

from fastwv import Word2Vec, encode_corpus
from fastwv._native.rows import HogwildRows
from fastwv.training import hot_rows
from fastwv.training.settings import Run

RUN = Run(epochs=5, first_rate=0.025, last_rate=0, words=10**7)
ZIPF = 10**6 / np.arange(1, 50_001)

CASES = {
    "30 words": ({"tokens": 200_000}, {"epochs": 1}),
    "1,000 words": ({"tokens": 50_000, "topics": 50, "words_per_topic": 20}, {"epochs": 10}),
    "wide windows": ({"tokens": 30_000, "length": 300}, {"window": 200, "epochs": 1}),
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("loss", [{}, {"hs": 1, "negative": 0}], ids=["negatives", "tree"])
@pytest.mark.parametrize("sg", [0, 1])
def test_simulated_workers_learn_what_one_does(any_number_of_workers, case, loss, sg):
    shape, settings = CASES[case]
    corpus = encode_corpus(topic_text(**shape))
    train = partial(Word2Vec, corpus, sg=sg, sample=0, vector_size=24, **settings, **loss)
    alone = train(workers=1)
    for workers in (8, 64):
        with simulated_workers():
            together = train(workers=workers)
        assert topic_precision(together.wv) > topic_precision(alone.wv) - 0.03
        assert together.history[-1] < 1.2 * alone.history[-1]


def test_without_damping_they_would_not(any_number_of_workers, monkeypatch):
    monkeypatch.setattr(hot_rows, "CURVATURE", 1e-9)
    with simulated_workers():
        model = Word2Vec(topic_text(tokens=200_000), sg=1, sample=0, workers=64, epochs=1)
    assert topic_precision(model.wv) < 0.8


@pytest.mark.parametrize("sg", [0, 1])
@pytest.mark.parametrize(
    ("shape", "settings"),
    [
        ({"tokens": 50_000, "topics": 40, "words_per_topic": 25, "noise": 0.5}, {}),
        ({"tokens": 20_000, "noise": 0.7}, {}),
        (
            {"tokens": 8000, "length": 200, "topics": 10, "words_per_topic": 10, "noise": 0.3},
            {"window": 200, "sample": 0, "epochs": 1},
        ),
    ],
    ids=["50,000 tokens", "30 words", "window=200"],
)
def test_as_good_as_gensim_on_awkward_corpora(shape, settings, sg):
    gensim = pytest.importorskip("gensim")
    text, settings = topic_text(**shape), dict(settings, sg=sg, vector_size=24)
    theirs = gensim.models.Word2Vec(text, workers=1, **settings)
    with simulated_workers():
        ours = Word2Vec(text, workers=64, **settings)
    assert topic_precision(ours.wv) > topic_precision(theirs.wv) - 0.03


def test_rows_are_chosen_by_their_touches_not_their_place():
    order = np.random.default_rng(0).permutation(len(ZIPF))
    plan = hot_rows.plan_hot_rows(ZIPF[order], 6, RUN, workers=2)
    assert order[plan.rows].tolist() == list(range(len(plan.rows))) != []


def test_staleness_shrinks_as_workers_grow():
    totals = [hot_rows.plan_hot_rows(ZIPF, 6, RUN, workers).periods.sum() for workers in (2, 8, 64)]
    assert totals[0] > totals[1] > totals[2] > 0


def test_a_plan_for_another_matrix_is_refused():
    plan = hot_rows.plan_hot_rows(ZIPF, 6, RUN, workers=2)
    with pytest.raises(ValueError, match="do not fit"):
        HogwildRows(np.zeros((10, 4), np.float32), plan)
