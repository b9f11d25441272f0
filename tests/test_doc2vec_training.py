"""Each mode of Doc2Vec, on every kernel set, against the NumPy twins."""

import numpy as np
import pytest
import twins
from simulation import simulated_workers
from test_kernels import NOISE_WORD, in_sixes
from toy import topic_text

from fastwv import Doc2Vec, TaggedDocument

MODES = {
    "dbow": {"dm": 0},
    "dbow-words": {"dm": 0, "dbow_words": 1},
    "dm-mean": {},
    "dm-sum": {"dm_mean": 0},
    "dm-concat": {"dm_concat": 1, "dm_tag_count": 2},
}
LOSSES = {
    "tree": {"hs": 1, "negative": 0},
    # All noise is then the commonest word, so the twin knows the draws.
    "negatives": {"negative": 7, "ns_exponent": 20},
    "full": {"softmax": True},
}
DOCUMENTS = [
    TaggedDocument([0, 1, 2, 3, 4, 5, 6, 17, 8, 9, 10, 11, 7], [0, 3]),
    TaggedDocument([], [1, 3]),
    TaggedDocument([12], [2, 3]),
    TaggedDocument([13, 2, 14], [3, 0]),
]
WINDOW, RATE = 5, 0.05


def prepared(mode, loss, dim):
    """A model with random weights, in which word i is in row i; its outputs; and their tiles."""
    settings = {"window": WINDOW, "shrink_windows": False, "sample": 0, "sorted_vocab": 0}
    settings |= {"alpha": RATE, "min_alpha": RATE, "epochs": 1, "min_count": 1}
    model = Doc2Vec(vector_size=dim, **settings, **MODES[mode], **LOSSES[loss])
    text = [*range(18), *[NOISE_WORD] * 50]
    model.build_vocab([TaggedDocument(text, [0, 1, 2, 3])])
    outputs, rng = model.syn1 if loss == "tree" else model.syn1neg, np.random.default_rng(dim)
    for matrix in (model.dv.vectors, model.wv.vectors, outputs):
        matrix[:] = rng.normal(size=matrix.shape) / (2 * outputs.shape[1] ** 0.25)

    def tiles(word):
        if loss == "full":
            return [(twins.SOFTMAX, np.arange(len(outputs)), np.eye(len(outputs))[word])]
        if loss == "negatives":
            noise = [NOISE_WORD] * 7 * (word != NOISE_WORD)
            return in_sixes([word, *noise], [1] + [0] * len(noise))
        starts, branches = model._tree_in_use().paths
        path = branches[starts[word] : starts[word + 1]]
        return in_sixes(path >> 1, path & 1)

    return model, outputs, tiles


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("mode", MODES)
def test_training_matches_the_twin(kernel_set, mode, loss):
    for dim in (3, 16, 21, 130):
        model, outputs, tiles = prepared(mode, loss, dim)
        actual = model.dv.vectors, model.wv.vectors, outputs
        tags, *others = expected = [matrix.astype(np.float64) for matrix in actual]
        total = sum(
            twins.train_document(words, tags, rows, *others, tiles, RATE, window=WINDOW, mode=mode)
            for words, rows in DOCUMENTS
        )
        model.train(DOCUMENTS)
        for ours, twin in zip(actual, expected, strict=True):
            np.testing.assert_allclose(ours, twin, atol=2e-5)
        assert model.get_latest_training_loss() == pytest.approx(total, rel=2e-4)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("mode", MODES)
def test_inference_matches_the_twin_and_changes_no_weight(kernel_set, mode, loss):
    words = DOCUMENTS[0].words
    for dim in (3, 21, 130):
        model, outputs, tiles = prepared(mode, loss, dim)
        if mode == "dm-concat":  # So that the second tag's start, which is not shown, is moot.
            outputs[:, dim : 2 * dim] = 0
        frozen = [matrix.astype(np.float64) for matrix in (model.wv.vectors, outputs)]
        start = model.infer_vector(words, alpha=0, min_alpha=0)
        assert 0 < np.abs(start).max() < 0.003 / dim
        vector = np.tile(start.astype(np.float64), (1 + (mode == "dm-concat"), 1))
        rates = 0.06 + np.array([0.04, 0, -0.04]) * len(words) * 3 * 0.06 / 20
        rates = np.repeat(rates / 4, 4)  # A short document's passes are flattened and split.
        twins.infer_document(words, vector, *frozen, tiles, rates, window=WINDOW, mode=mode)
        np.testing.assert_allclose(model.infer_vector(words, 0.1, 0.02, 3), vector[0], atol=2e-5)
        np.testing.assert_array_equal(model.wv.vectors, frozen[0])
        np.testing.assert_array_equal(outputs, frozen[1])


@pytest.mark.parametrize("mode", ["dbow", "dm-mean", "dm-concat"])
def test_tags_that_all_workers_share_are_learned(mode, any_number_of_workers):
    text = topic_text(60_000, length=60)
    topics = [max("012345", key=[word[0] for word in words].count) for words in text]
    documents = [TaggedDocument(words, [i, topics[i]]) for i, words in enumerate(text)]
    options = {"vector_size": 16, "sample": 0, "epochs": 4, **MODES[mode]}
    alone = Doc2Vec(documents, workers=1, **options)
    with simulated_workers():
        crowd = Doc2Vec(documents, workers=32, **options)
    assert crowd.history[-1] < 1.1 * alone.history[-1]
    labels = list("012345")
    assert np.abs(crowd.dv[labels]).max() < 3 * np.abs(alone.dv[labels]).max()


def test_a_long_document_trains_its_tag_on_every_word():
    words = [word for sentence in topic_text(30_000) for word in sentence]
    model = Doc2Vec(vector_size=8, dm=0, sample=0, epochs=1)
    model.build_vocab([TaggedDocument([*words, *["last"] * 300], ["long"])])
    assert model.train([TaggedDocument([*words, *["last"] * 300], ["long"])]) == (30_300, 30_300)
    assert np.argmax(model.syn1neg @ model.dv["long"]) == model.wv.key_to_index["last"]
