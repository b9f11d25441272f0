"""Many workers must learn what one does, also where rows are hottest."""

import numpy as np
import pytest
from simulation import simulated_workers
from toy import topic_precision, topic_text

from fastwv import Word2Vec
from fastwv._native.rows import Rows
from fastwv.training import hot_rows
from fastwv.training.settings import Run

RUN = Run(epochs=5, first_rate=0.025, last_rate=0, words=10**7)
ZIPF = 10**6 / np.arange(1, 50_001)

CASES = {
    "30 words": ({"tokens": 200_000}, {"epochs": 1}),
    "1,000 words": ({"tokens": 50_000, "topics": 50, "words_per_topic": 20}, {"epochs": 20}),
    "wide windows": ({"tokens": 30_000, "length": 300}, {"window": 200, "epochs": 1}),
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("loss", [{}, {"hs": 1, "negative": 0}], ids=["negatives", "tree"])
@pytest.mark.parametrize("sg", [0, 1])
def test_simulated_workers_learn_what_one_does(case, loss, sg):
    shape, settings = CASES[case]
    text, settings = topic_text(**shape), dict(settings, **loss, sg=sg, sample=0, vector_size=24)
    alone = Word2Vec(text, workers=1, **settings)
    for workers in (8, 64):
        with simulated_workers():
            model = Word2Vec(text, workers=workers, **settings)
        assert topic_precision(model.wv) > topic_precision(alone.wv) - 0.03
        assert np.abs(model.wv.vectors).max() < 3 * np.abs(alone.wv.vectors).max()


def test_rows_are_chosen_by_their_touches_not_their_place():
    order = np.random.default_rng(0).permutation(len(ZIPF))
    plan = hot_rows.plan_hot_rows(ZIPF[order], 6, RUN, workers=2)
    assert order[plan.rows].tolist() == list(range(len(plan.rows))) != []
    assert plan.slot_of[plan.rows].tolist() == list(range(1, len(plan.rows) + 1))
    assert np.count_nonzero(plan.slot_of) == len(plan.rows)


def test_staleness_shrinks_as_workers_grow():
    totals = [hot_rows.plan_hot_rows(ZIPF, 6, RUN, workers).periods.sum() for workers in (2, 8, 64)]
    assert totals[0] > totals[1] > totals[2] > 0


def test_a_plan_for_another_matrix_is_refused():
    plan = hot_rows.plan_hot_rows(ZIPF, 6, RUN, workers=2)
    with pytest.raises(ValueError, match="do not fit"):
        Rows(np.zeros((10, 4), np.float32), plan)
