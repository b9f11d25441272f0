"""Subword training against a NumPy twin, and its stability where words share many rows."""

import numpy as np
import pytest
import twins
from simulation import simulated_workers
from test_kernels import LOSSES, WORDS, hot
from toy import topic_precision, topic_text

from fastwv import FastText, sampling
from fastwv._native.rows import HogwildRows as Rows
from fastwv._native.sgd import Worker
from fastwv._native.subword_window import NgramLists, SubwordWindow
from fastwv.corpus import Piece
from fastwv.limits import MAX_TOKEN_BYTES
from fastwv.training.holding import Holding
from fastwv.training.settings import Schedule, SgdSettings

WINDOW = 5
STARTS = np.cumsum([0, *(np.arange(WORDS) * 7 % 23)], dtype=np.int64)
HOLDS = {"none": (0, 0), "short": (14, 99), "cramped": (99, 3), "whole": (999, 99)}


def train_twin(sentence, rows_of, inputs, outputs, tiles, rate, skip_gram):
    """fastText's own rule: average the rows afresh for each step, and give each the whole error."""
    total = 0.0
    for centre, word in enumerate(sentence):
        context = sentence[max(centre - WINDOW, 0) : centre] + sentence[centre + 1 :][:WINDOW]
        groups = [rows_of[each] for each in context]
        groups = groups if skip_gram else [np.concatenate(groups)]
        pooled = np.array([inputs[rows].mean(axis=0) for rows in groups])
        start, every = pooled.copy(), np.arange(len(groups))
        for loss, rows, labels in tiles(word):
            total += twins.step(loss, pooled, every, outputs, rows, labels, rate)
        for rows, change in zip(groups, pooled - start, strict=True):
            np.add.at(inputs, rows, change)
    return total


def window_over(words, ngrams, lists, holding):
    return SubwordWindow(Rows(words, hot()), Rows(ngrams, hot()), lists, holding, 1)


def train(window, objective, sentence, skip_gram, rate):
    walk = SgdSettings(skip_gram, WINDOW, False, True, False, 0, 0, False, 0, 1)
    keep = sampling.keep_thresholds(np.ones(WORDS, np.int64), 0)
    piece = Piece(np.int32(sentence), np.int64([0, len(sentence)]), np.arange(WORDS, dtype="i4"))
    worker = Worker(window, [objective], keep, walk, 1)
    worker.train(piece, 0, len(sentence), Schedule(rate, rate, 1), 0)
    window.flush()


def compare(sentence, ngram_rows, dim, loss, skip_gram, hold, rate, tolerance):
    tiles, objective_for = loss
    start = np.random.default_rng(dim).normal(size=(2 * WORDS + STARTS[-1], dim)) / dim**0.25
    actual = start.astype(np.float32)
    start, expected = actual.copy(), actual.astype(np.float64)
    rows_of = [[w, *(WORDS + ngram_rows[STARTS[w] : STARTS[w + 1]])] for w in range(WORDS)]
    expected_loss = train_twin(
        sentence, rows_of, expected[:-WORDS], expected[-WORDS:], tiles, rate, skip_gram
    )

    words, ngrams, outputs = np.split(actual, [WORDS, -WORDS])
    holding = Holding(*hold, np.ones(WORDS + len(ngram_rows), np.float32))
    window = window_over(words, ngrams, NgramLists(STARTS, ngram_rows), holding)
    objective = objective_for(Rows(outputs, hot()))
    train(window, objective, sentence, skip_gram, rate)

    for part in (slice(-WORDS), slice(-WORDS, None)):
        change = (expected - start)[part]
        limit = tolerance * np.abs(change).max() + 1e-6
        np.testing.assert_allclose((actual - start)[part], change, atol=limit)
    assert objective.take_losses()[0] == pytest.approx(expected_loss, rel=tolerance)


@pytest.mark.parametrize("hold", HOLDS)
@pytest.mark.parametrize("skip_gram", [True, False], ids=["skipgram", "cbow"])
@pytest.mark.parametrize("loss", LOSSES)
def test_words_with_rows_of_their_own_match_the_twin(kernel_set, loss, skip_gram, hold):
    # Words come back, but never within a window, so that holding them changes nothing.
    sentence = [*range(25), *range(5, 17), *range(30, 40), *range(3, 9)]
    rows = np.random.default_rng(0).permutation(STARTS[-1]).astype(np.int32)
    for dim in (13, 130):
        compare(sentence, rows, dim, LOSSES[loss], skip_gram, HOLDS[hold], 0.05, 2e-4)


@pytest.mark.parametrize("hold", HOLDS)
@pytest.mark.parametrize("skip_gram", [True, False], ids=["skipgram", "cbow"])
def test_updates_of_shared_rows_add_up(kernel_set, skip_gram, hold):
    # A vector sees other words' updates late, which matters to second order in the rate.
    rng = np.random.default_rng(1)
    sentence, rows = rng.integers(12, size=60).tolist(), rng.integers(50, size=STARTS[-1])
    compare(sentence, np.int32(rows), 20, LOSSES["tree"], skip_gram, HOLDS[hold], 2e-5, 0.02)


def test_a_row_takes_less_of_a_change_the_more_others_are_pending():
    lists = NgramLists(np.int64([0, 2, 5]), np.int32([0, 1, 1, 2, 2]))
    alone = lists.damped_shares(np.zeros(2), 1)
    assert alone.tolist() == [1, 1, 1, 1, 1, 1, 0]
    # An n-gram's others count for a quarter, while few are pending.
    others = np.array([0.5, 0.5 / 4, 1 / 4, 0.25, 1.25 / 4, 0.25 / 4, 0.25 / 4])
    crowded = lists.damped_shares(np.array([0.5, 0.25]), 2)
    np.testing.assert_allclose(crowded, alone / (1 + others), 1e-6)


def test_words_that_share_all_their_rows_get_no_leeway():
    words, size = 1000, 50
    rows = np.tile(np.arange(size, dtype=np.int32), words)
    lists = NgramLists(np.arange(words + 1, dtype=np.int64) * size, rows)
    shares = lists.damped_shares(np.ones(words), 1).reshape(words, -1)
    np.testing.assert_allclose(shares[:, 1:].sum(axis=0), 1, rtol=0.1)


def test_a_small_share_is_a_larger_one_in_fewer_updates():
    starts, rows = np.arange(WORDS + 1, dtype=np.int64), np.zeros(WORDS, np.int32)
    changes = []
    for least_share in (0, 0.5):
        words, ngrams = np.zeros((WORDS, 4), np.float32), np.zeros((1, 4), np.float32)
        holding = Holding(14, 99, np.tile(np.float32([1, 0.1]), WORDS), least_share)
        window = window_over(words, ngrams, NgramLists(starts, rows), holding)
        objective = LOSSES["negatives"][1](Rows(np.ones((WORDS, 4), np.float32), hot()))
        train(window, objective, list(range(WORDS)) * 200, True, 1e-7)
        assert ngrams[0, 0] == pytest.approx(0.1 * words[:, 0].sum(), rel=0.1)
        changes.append(ngrams[0, 0])
    assert changes[0] != changes[1]


TEXT = topic_text(60_000, topics=10, words_per_topic=8)
CROWDS = {
    "plain": (TEXT, {}),
    "tiny-bucket": (TEXT, {"bucket": 7}),
    "wide-window": (
        topic_text(60_000, 10, 8, length=50),
        {"window": 50, "alpha": 0.025, "epochs": 2},
    ),
    "common-suffix": ([[f"{word}-of-the-catalogue" for word in line] for line in TEXT], {}),
}


@pytest.mark.parametrize("crowd", CROWDS)
@pytest.mark.parametrize("sg", [0, 1])
@pytest.mark.usefixtures("any_number_of_workers")
def test_stable_with_eight_workers(sg, crowd):
    text, settings = CROWDS[crowd]
    settings = {"sg": sg, "vector_size": 16, "sample": 0, "alpha": 0.05, **settings}
    alone = FastText(text, workers=1, **settings)
    with simulated_workers():
        crowded = FastText(text, workers=8, **settings)
    assert topic_precision(alone.wv) > 0.9
    assert topic_precision(crowded.wv) > 0.9
    # It may be lower: private rows fit each worker's own stretch of text.
    assert crowded.history[-1] < 1.1 * alone.history[-1]


def test_a_token_of_one_repeated_letter_does_no_harm():
    longest = "0:" + "a" * (MAX_TOKEN_BYTES - 2)
    text = [*topic_text(), *[["0:0", longest, "0:1"]] * 5]
    model = FastText(text, sg=1, vector_size=16, sample=0, epochs=2, workers=1)
    assert topic_precision(model.wv) > 0.9
    assert np.abs(model.wv.vectors).max() < 10
