"""What is particular to GloVe; test_models.py has what it shares with the other models."""

import io
import itertools
import threading
import time
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from toy import topic_precision, topic_text

import fastwv
from fastwv import Cooccurrences, DivergenceError, GloVe, cli
from fastwv.formats.errors import FormatError
from fastwv.training import glove, tiles

TEXT = topic_text()
WALKS = np.random.default_rng(0).zipf(1.05, (500, 40)) % 2500

make = partial(GloVe, vector_size=16, epochs=4)


def fitted_cost(model, matrix):
    cells = matrix.tocoo()
    scores = (model.word_vectors[cells.row] * model.context_vectors[cells.col]).sum(axis=1)
    scores += model.word_biases[cells.row] + model.context_biases[cells.col]
    weights = np.minimum(cells.data / model.x_max, 1) ** model.power
    return np.mean(weights * (scores - np.log(cells.data)) ** 2) / 2


def test_learns_on_every_kernel_set(kernel_set):
    model = GloVe(TEXT, vector_size=20)
    assert topic_precision(model.wv) == 1
    assert model.history[-1] < 0.03


@pytest.mark.parametrize("symmetric", [True, False])
def test_a_seed_gives_the_same_bits_with_any_workers_or_budget(monkeypatch, symmetric):
    monkeypatch.setattr(glove, "_LEAST_WORK_PER_WORKER", 1)
    first, *others = (
        make(WALKS, min_count=1, epochs=2, symmetric=symmetric, workers=workers, max_memory=budget)
        for workers, budget in [(1, None), (2, None), (8, None), (3, 300_000)]
    )
    for other in others:
        assert other.history == first.history
        np.testing.assert_array_equal(other.wv.vectors, first.wv.vectors)


@pytest.mark.parametrize("workers", [2, 8])
def test_workers_never_share_a_group(monkeypatch, workers):
    train_tiles, lock = glove.GloveTrainer._train_tiles, threading.Lock()
    under_way, overlaps, seen = [], [], []

    def watched(trainer, worker, steps):
        groups = {("row", s.row_group) for s in steps} | {("column", s.column_group) for s in steps}
        with lock:
            overlaps.extend(len(groups & other) for other in under_way)
            under_way.append(groups)
            seen.extend(step[:2] for step in steps)
        time.sleep(0.01 if steps[0].seed % 4 == 0 else 0)
        with lock:
            under_way.remove(groups)
        return train_tiles(trainer, worker, steps)

    monkeypatch.setattr(glove, "_LEAST_WORK_PER_WORKER", 1)
    monkeypatch.setattr(tiles, "group_count", lambda words: 9)
    monkeypatch.setattr(glove.GloveTrainer, "_train_tiles", watched)
    make(TEXT, epochs=1, workers=workers)
    assert set(overlaps) == {0}
    assert sorted(seen) == list(itertools.product(range(9), repeat=2))


@pytest.mark.parametrize("symmetric", [True, False])
def test_the_history_is_the_weighted_cost_of_the_exposed_arrays(monkeypatch, symmetric):
    monkeypatch.setattr(tiles, "group_count", lambda words: 4)
    counts = Cooccurrences.from_corpus(TEXT, symmetric=symmetric)
    model = make(counts, x_max=300, power=0.5)
    model._word_squares[:] = model._context_squares[:] = 1e30  # Nothing moves any more.
    model.train(counts, epochs=1)
    assert model.history[-1] == pytest.approx(fitted_cost(model, counts.to_sparse()), rel=1e-3)


def test_factorises_a_matrix_of_ones_own():
    rng = np.random.default_rng(0)
    rows, columns = rng.normal(0, 0.7, (2, 300, 3))
    matrix = sparse.csr_array(np.exp(3 + rows @ columns.T) * (rng.random((300, 300)) < 0.3))
    model = GloVe(matrix, vector_size=6, epochs=30)
    assert model.wv.index_to_key == list(range(300))
    unseen = model.word_vectors @ model.context_vectors.T
    unseen += model.word_biases[:, None] + model.context_biases
    assert np.abs(unseen - 3 - rows @ columns.T).mean() < 0.05


def test_counts_train_like_their_text():
    settings = {"window": 3, "symmetric": False, "distance_weighting": False, "min_count": 400}
    counts = Cooccurrences.from_corpus(TEXT, **settings)
    model, expected = make(counts), make(TEXT, **settings)
    assert model.wv.index_to_key == expected.wv.index_to_key
    np.testing.assert_array_equal(model.wv.vectors, expected.wv.vectors)


def test_counts_are_matched_to_the_vocabulary_by_key():
    model = make(epochs=15)
    model.build_vocab(TEXT)
    before = model.wv.vectors.copy()
    model.train(Cooccurrences.from_corpus(TEXT, vocabulary=model.wv.index_to_key[:0:-1]))
    assert (model.wv.vectors != before).any(axis=1).tolist() == [False] + [True] * 29
    assert topic_precision(model.wv) > 0.9

    foreign = Cooccurrences.from_sparse([[0, 2], [3, 0]], ["0:0", "new"])
    with pytest.raises(ValueError, match=r"lacks 'new'.*update"):
        model.train(foreign)
    with pytest.raises(ValueError, match="2 rows, but the vocabulary has 30"):
        model.train(foreign.to_sparse())
    model.update(foreign)
    assert model.wv.index_to_key[30:] == ["new"]


def test_a_bare_matrix_is_ambiguous_beside_integer_keys():
    model = make([[0, 1, 1]], min_count=1)
    with pytest.raises(ValueError, match="from_sparse"):
        model.train(sparse.csr_array([[0, 2], [3, 0]]))


def test_wv_holds_the_sum_or_the_word_vectors():
    summed, alone = make(TEXT), make(TEXT, add_context=False)
    np.testing.assert_allclose(summed.wv.vectors, alone.wv.vectors + alone.context_vectors, 0, 1e-4)
    np.testing.assert_array_equal(alone.word_vectors, alone.wv.vectors)
    words = summed.word_vectors
    summed.add_context = False
    np.testing.assert_array_equal(summed.wv.vectors, words)
    with pytest.raises(ValueError, match="read-only"):
        words[0] = 0


def test_training_respects_edits_and_locks_on_wv():
    model = make(TEXT)
    model.wv.vectors[3] = 0.25
    model.wv.vectors_lockf = np.arange(30) != 3
    model.train(TEXT)
    np.testing.assert_allclose(model.wv.vectors[3], 0.25, atol=1e-6)


def test_the_rate_is_constant_unless_min_alpha_is_given():
    constant = make(TEXT, alpha=0.2).wv.vectors
    model = make()
    model.build_vocab(TEXT)
    model.train(TEXT, start_alpha=0.2)
    np.testing.assert_array_equal(model.wv.vectors, constant)
    assert not np.allclose(make(TEXT, alpha=0.2, min_alpha=0).wv.vectors, constant, atol=0.01)


@pytest.mark.parametrize("alpha", [30, 1000, 1e30])
def test_a_high_rate_is_an_error_and_leaves_no_nan(alpha):
    model = make(alpha=alpha)
    with pytest.raises(DivergenceError, match="alpha"):
        model.update(TEXT)
    assert np.isfinite(model.wv.vectors).all()


@pytest.mark.parametrize("scale", [1e-30, 1e12])
@pytest.mark.parametrize("words", [1, 10, 200])
def test_the_defaults_are_stable_on_few_words_with_extreme_counts(words, scale):
    noise = np.random.default_rng(0).normal(size=(words, words))
    history = GloVe(sparse.csr_array(scale * np.exp(noise + noise.T))).history
    assert history[-1] <= history[0]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("x_max", 0),
        ("x_max", np.inf),
        ("power", -1),
        ("min_alpha", -1),
        ("max_memory", 4),
        ("max_memory", "4GB"),
        ("symmetric", "left"),
        ("distance_weighting", 2),
        ("add_context", "no"),
    ],
)
def test_an_invalid_setting_is_named(name, value):
    with pytest.raises((TypeError, ValueError), match=name):
        make(**{name: value})


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("context_vectors", np.zeros((29, 16), np.float32), "context_vectors"),
        ("word_biases", np.zeros(30), "word_biases"),
        ("context_biases", np.full(30, np.nan, np.float32), "not finite"),
    ],
)
def test_rebound_arrays_are_checked(name, value, message):
    model = make(TEXT)
    setattr(model, name, value)
    with pytest.raises(ValueError, match=message):
        model.train(TEXT)


def test_stanfords_parameter_file(tmp_path):
    model, paths = make(TEXT), (tmp_path / "vocab.txt", tmp_path / "vectors.bin")
    model.save_stanford(*paths)
    table = np.fromfile(paths[1], "<f8").reshape(2, 30, 17)
    np.testing.assert_array_equal(table[..., :16], [model.word_vectors, model.context_vectors])
    np.testing.assert_array_equal(table[..., 16], [model.word_biases, model.context_biases])

    again = GloVe.from_stanford(*paths, epochs=1)
    assert again.wv.index_to_key == model.wv.index_to_key
    np.testing.assert_allclose(again.wv.vectors, model.wv.vectors, atol=1e-6)
    np.testing.assert_array_equal(again.context_biases, model.context_biases)
    again.train(TEXT)
    assert again.history[0] < model.history[0]


@pytest.mark.parametrize(
    ("values", "message"), [([], "0 bytes"), ([1] * 9, "72 bytes"), ([np.nan] * 8, "not finite")]
)
def test_a_damaged_parameter_file_is_refused(values, message):
    data = np.array(values, "<f8").tobytes()
    with pytest.raises(FormatError, match=message):
        GloVe.from_stanford(io.BytesIO(b"a 2\nb 1\n"), io.BytesIO(data))


def test_a_version_1_file_still_loads_and_trains():
    model = fastwv.load(Path(__file__).parent / "data" / "glove-v1.fastwv")
    assert (type(model), model.window, model.x_max, len(model.history)) == (GloVe, 2, 3, 2)
    assert model.wv.index_to_key == ["b", "a", "c"]
    np.testing.assert_allclose(model.wv["a"], [-0.0715, 0.5666], atol=1e-4)
    np.testing.assert_allclose(model.word_biases, [0.4322, 0.7416, -0.495], atol=1e-4)
    model.train([["a", "b", "c"]])
    assert len(model.history) == 4


def test_the_command_writes_stanfords_text(tmp_path):
    text, output = tmp_path / "text", tmp_path / "vectors.txt"
    text.write_text("\n".join(map(" ".join, TEXT)))
    options = "--model glove --format glove --vector-size 16 --x-max 50 --max-memory 1e6"
    assert not cli.main(["train", str(text), "-o", str(output), *options.split()])
    assert len(output.read_text().splitlines()) == 30
    expected = GloVe(TEXT, vector_size=16, x_max=50).wv.vectors
    np.testing.assert_array_equal(fastwv.load(output).vectors, expected)
