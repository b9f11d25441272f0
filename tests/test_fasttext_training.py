"""Subword training against a NumPy twin, and its stability where words share many rows."""

from dataclasses import replace

import numpy as np
import pytest
import twin_runs
import twins
from simulation import simulated_workers
from toy import topic_precision, topic_text
from twin_runs import LOSSES, PLAIN, Replanned, counts_for

from fastwv import FastText
from fastwv._native.pooled_inputs import FeatureLists
from fastwv.limits import MAX_TOKEN_BYTES

WORDS, WINDOW = 40, 5
SIZES = np.arange(WORDS) * 7 % 23
# The words whose means are kept, and the pairs between their renewals.
KEPT = {"none": (0, 0), "renewed": (12, 60), "whole": (WORDS, 1e9)}


def model_with(ngram_lists, dim, **settings):
    bucket = max(max(each, default=0) for each in ngram_lists) + 1
    model = FastText(vector_size=dim, window=WINDOW, bucket=int(bucket), **PLAIN, **settings)
    model.build_vocab_from_freq(counts_for(len(ngram_lists)))
    model.wv.buckets_word = ngram_lists
    return model


def keeping(count, period, curvature=0, **fields):
    """A change of plan. Without curvature nothing is damped."""

    def change(plan):
        kept = {"kept": np.arange(count, dtype="i4"), "periods": np.full(count, period, "f4")}
        features = replace(plan.matrices["features"], curvature=curvature)
        means = replace(plan.means, **kept, **fields)
        return replace(plan, means=means, matrices=plan.matrices | {"features": features})

    return change


def compare(sentence, rows, dim, loss, sg, kept, rate, tolerance):
    lists = np.split(rows, np.cumsum(SIZES)[:-1])
    model = model_with(lists, dim, sg=sg, **LOSSES[loss])
    positions = twins.positions_of([sentence], WINDOW)

    def rows_of(word):
        return [word, *(WORDS + lists[word])]

    def train_twin(inputs, losses, blocks):
        """fastText's rule: average the rows afresh for each step, and give each the whole error."""
        [plan] = blocks.values()
        if sg:
            twins.train_skip_gram(positions, inputs, rows_of, losses, plan, rate)
        else:
            twins.train_windows(
                positions, inputs, rows_of, losses, plan, rate, lambda n: (1 / n, 1)
            )

    backend = Replanned(change=keeping(*KEPT[kept]), height=4, lanes=1, lane_length=8)
    inputs = [model.wv.vectors_vocab, model.wv.vectors_ngrams]
    twin_runs.compare(model, [sentence], inputs, train_twin, backend, rate, tolerance)


@pytest.mark.parametrize("kept", KEPT)
@pytest.mark.parametrize("sg", [0, 1])
@pytest.mark.parametrize("loss", LOSSES)
def test_words_with_rows_of_their_own_match_the_twin(kernel_set, loss, sg, kept):
    sentence = [*range(25), *range(5, 17), 5, 5, *range(30, 40), *range(3, 9)]
    rows = np.random.default_rng(0).permutation(SIZES.sum())
    for dim in (13, 130):
        compare(sentence, rows, dim, loss, sg, kept, 0.025, 2e-4)


@pytest.mark.parametrize("kept", KEPT)
@pytest.mark.parametrize("sg", [0, 1])
def test_updates_of_shared_rows_add_up(kernel_set, sg, kept):
    # A mean sees other words' updates late, which matters to second order in the rate.
    rng = np.random.default_rng(1)
    rows = np.concatenate([rng.choice(50, size, replace=False) for size in SIZES])
    compare(rng.integers(12, size=60).tolist(), rows, 20, "tree", sg, kept, 2e-5, 0.02)


def test_a_rows_load_is_the_frequency_of_the_words_that_have_it():
    lists = FeatureLists(np.int64([0, 2, 5]), np.int32([0, 1, 1, 2, 2]), np.array([0.75, 0.25]))
    assert lists.row_frequencies.tolist() == [0.75, 1, 0.25]


@pytest.mark.parametrize("min_factor", [1e-9, 0.5])
def test_a_row_that_all_words_share_takes_a_damped_change(min_factor):
    model, rate = model_with([[0]] * WORDS, 4, sg=1), 1e-7
    model.wv.vectors_vocab[:], model.wv.vectors_ngrams[:], model.syn1neg[:] = 0, 0, 1
    change = keeping(0, 0, curvature=1, pending_pairs=10 / rate, min_factor=min_factor)
    text, rates = [list(range(WORDS))] * 200, {"start_alpha": rate, "end_alpha": rate}
    model.train(text, epochs=1, backend=Replanned(change=change), **rates)
    expected = twins.merge_factor(0, 10) * model.wv.vectors_vocab[:, 0].sum()
    # With a least factor, the row takes a fifth of the changes, five times as large.
    tolerance = 0.1 if min_factor == 0.5 else 1e-3
    assert model.wv.vectors_ngrams[0, 0] == pytest.approx(expected, rel=tolerance)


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
