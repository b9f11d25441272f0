"""Many workers must learn what one does, also where rows are hottest."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import twins
from simulation import simulated_workers
from toy import topic_precision, topic_text
from twin_runs import Replanned

from fastwv import DivergenceError, Word2Vec, encode_corpus
from fastwv.training import scheduling, tuning

CASES = {
    "30 words": ({"tokens": 200_000}, {"epochs": 1}),
    "1,000 words": ({"tokens": 50_000, "topics": 50, "words_per_topic": 20}, {"epochs": 10}),
    "wide windows": ({"tokens": 30_000, "length": 300}, {"window": 200, "epochs": 1}),
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("loss", [{}, {"hs": 1, "negative": 0}], ids=["negatives", "tree"])
@pytest.mark.parametrize("sg", [0, 1])
def test_simulated_workers_learn_what_one_does(case, loss, sg):
    shape, settings = CASES[case]
    corpus = encode_corpus(topic_text(**shape))
    train = partial(Word2Vec, corpus, sg=sg, sample=0, vector_size=24, **settings, **loss)
    alone = train(workers=1)
    for workers in (8, 64):
        with simulated_workers():
            together = train(workers=workers)
        assert topic_precision(together.wv) > topic_precision(alone.wv) - 0.03
        assert together.history[-1] < 1.2 * alone.history[-1]


@pytest.mark.parametrize("is_damped", [True, False])
def test_stale_copies_need_their_damping(is_damped, monkeypatch):
    def change(plan):
        matrices = {name: replace(each, curvature=0) for name, each in plan.matrices.items()}
        return plan if is_damped else replace(plan, matrices=matrices)

    monkeypatch.setattr(tuning, "MAX_STALE_SHARE", 1)
    model, text = Word2Vec(sg=1, sample=0, workers=64, epochs=2), topic_text(tokens=200_000)
    with simulated_workers(), suppress(DivergenceError):
        model.update(text, backend=Replanned(change=change))
    assert (len(model.history) == 2 and topic_precision(model.wv) > 0.9) == is_damped


def test_damped_changes_add_up_to_those_of_one_row_on_a_parabola():
    progress = np.outer(np.logspace(-3, 3, 25), [1, 2, 0.1, 5])
    total = progress.sum(axis=1, keepdims=True)
    merged = twins.merge_factor(progress, total) * -np.expm1(-progress)
    np.testing.assert_allclose(merged.sum(axis=1, keepdims=True), -np.expm1(-total), rtol=0.025)


@pytest.mark.parametrize("sg", [0, 1])
@pytest.mark.parametrize(
    ("shape", "settings"),
    [
        ({"tokens": 50_000, "topics": 40, "words_per_topic": 25, "noise": 0.5}, {"epochs": 20}),
        ({"tokens": 20_000, "noise": 0.7}, {"epochs": 60}),
        (
            {"tokens": 8000, "length": 200, "topics": 10, "words_per_topic": 10, "noise": 0.3},
            {"window": 200, "sample": 0, "epochs": 20},
        ),
    ],
    ids=["50,000 tokens", "30 words", "window=200"],
)
def test_as_good_as_gensim_on_awkward_corpora(monkeypatch, shape, settings, sg):
    gensim = pytest.importorskip("gensim")
    text, settings = topic_text(**shape), dict(settings, sg=sg, vector_size=24)
    theirs = gensim.models.Word2Vec(text, workers=1, **settings)
    hogwild, started = scheduling.hogwild, set()

    def counted(states, *arguments):
        started.add(len(states))
        return hogwild(states, *arguments)

    monkeypatch.setattr(scheduling, "hogwild", counted)
    with simulated_workers():
        ours = Word2Vec(text, workers=64, **settings)
    assert started == {64}
    assert topic_precision(ours.wv) > topic_precision(theirs.wv) - 0.03
