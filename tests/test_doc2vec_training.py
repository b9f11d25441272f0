"""Each mode of Doc2Vec, on every kernel set, against the NumPy twins."""

import numpy as np
import pytest
import twin_runs
import twins
from simulation import simulated_workers
from toy import topic_text
from twin_runs import LOSSES, PLAIN, Replanned, output_matrices, randomize

from fastwv import Doc2Vec, TaggedDocument
from fastwv.training import tuning

MODES = {
    "dbow": {"dm": 0},
    "dbow-words": {"dm": 0, "dbow_words": 1},
    "dm-mean": {},
    "dm-sum": {"dm_mean": 0},
    "dm-concat": {"dm_concat": 1, "dm_tag_count": 2},
}
POOLINGS = {"dm-mean": lambda size: (1 / size, 1), "dm-sum": lambda size: (1, 1 / size)}
WORDS, NOISE_WORD = 18, 3
DOCUMENTS = [
    TaggedDocument([0, 1, 2, 3, 4, 5, 6, 17, 8, 9, 10, 11, 7], [0, 3]),
    TaggedDocument([], [1, 3]),
    TaggedDocument([12], [2, 3]),
    TaggedDocument([13, 2, 14], [3, 0]),
]
WINDOW, RATE = 5, 0.05


def prepared(mode, loss, dim, **settings):
    """A model in which word i is in row i, and the padding word comes last."""
    model = Doc2Vec(
        vector_size=dim, window=WINDOW, **PLAIN, **MODES[mode], **LOSSES[loss], **settings
    )
    model.build_vocab([TaggedDocument([*range(WORDS), *[NOISE_WORD] * 50], [0, 1, 2, 3])])
    return model


def train_twin(mode, documents, inputs, first_tag, losses, blocks, rate, first_learning=0):
    """The rows of `inputs` are those of the words, and from `first_tag` on those of the tags."""
    tags = [[first_tag + tag for tag in each.tags] for each in documents]
    positions = twins.positions_of([each.words for each in documents], WINDOW, tags)
    if "skip-gram" in blocks:
        twins.train_skip_gram(positions, inputs, lambda w: [w], losses, blocks["skip-gram"], rate)
    if "DBOW" in blocks:
        twins.train_tags(positions, inputs, losses, blocks["DBOW"], rate)
    else:
        [plan], pooling = blocks.values(), POOLINGS.get(mode)
        options = pooling, WORDS, first_learning
        twins.train_windows(positions, inputs, lambda w: [w], losses, plan, rate, *options)


@pytest.mark.parametrize("shape", [{}, {"height": 3, "lanes": 3, "lane_length": 4}], ids=str)
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("mode", MODES)
def test_training_matches_the_twin(kernel_set, mode, loss, shape):
    documents, first_tag = DOCUMENTS * 2, WORDS + (mode == "dm-concat")

    def twin(inputs, losses, blocks):
        train_twin(mode, documents, inputs, first_tag, losses, blocks, RATE)

    for dim in (3, 16, 21, 130):
        model = prepared(mode, loss, dim)
        inputs = [model.wv.vectors, model.dv.vectors]
        twin_runs.compare(model, documents, inputs, twin, Replanned(**shape), RATE)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("mode", MODES)
def test_inference_matches_the_twin_and_changes_no_weight(kernel_set, mode, loss, monkeypatch):
    monkeypatch.setattr(tuning, "MAX_PROGRESS", np.inf)
    words, tag_count = DOCUMENTS[0].words, 1 + (mode == "dm-concat")
    for dim in (3, 21, 130):
        # All noise is then the commonest word, so the twin knows the draws.
        model = prepared(mode, loss, dim, ns_exponent=20)
        weights = [model.wv.vectors, *output_matrices(model)]
        randomize(weights, model.layer1_size)
        known, *outputs = frozen = [matrix.astype(float) for matrix in weights]
        start = model.infer_vector(words, alpha=0, min_alpha=0)
        assert 0 < np.abs(start).max() < 0.003 / dim
        if mode == "dm-concat":  # So that the second tag's start, which is not shown, is moot.
            for matrix in (*outputs, *weights[1:]):
                matrix[:, dim : 2 * dim] = 0

        losses = twin_runs.twin_losses(model, outputs, (1, 1))
        for each in losses:
            each.frozen = True
        blocks = model._inference[1]._plan.blocks
        inputs = np.concatenate([known, np.tile(start, (tag_count, 1))])
        rates = 0.06 + np.array([0.04, 0, -0.04]) * len(words) * 3 * 0.06 / 20
        document = TaggedDocument(words, range(tag_count))
        for rate in np.repeat(rates / 4, 4):  # A short document's passes are flattened and split.
            train_twin(mode, [document], inputs, len(known), losses, blocks, rate, len(known))
        vector = model.infer_vector(words, 0.1, 0.02, 3)
        np.testing.assert_allclose(vector, inputs[len(known)], atol=2e-5)
        for matrix, before in zip(weights, frozen, strict=True):
            np.testing.assert_array_equal(matrix, before)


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
