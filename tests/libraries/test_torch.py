"""`to_torch` with PyTorch, and the projector's files with TensorBoard."""

import json
import pickle

import numpy as np
import pytest

from fastwv import FastText, KeyedVectors, plot

torch = pytest.importorskip("torch")

WV = KeyedVectors(3)
WV.add_vectors(["cat", "Paris", "<pad>"], np.random.default_rng(0).normal(size=(3, 3)))


def test_the_encoder_matches_the_embedding():
    embedding, encoder = WV.to_torch()
    batch = pickle.loads(pickle.dumps(encoder))(["Cat zz paris", "", "cat"])
    assert batch.tolist() == [[2, 1, 3], [0, 0, 0], [2, 0, 0]]
    rows = embedding(batch).detach().numpy()
    np.testing.assert_allclose(rows[0], [WV["cat"], WV.vectors.mean(axis=0), WV["Paris"]], 1e-6)
    assert not rows[1].any()
    assert encoder.decode(batch) == [["cat", "<unk>", "Paris"], [], ["cat"]]
    assert encoder([["<pad>", "cat", "cat"]], max_length=2).tolist() == [[4, 2]]
    assert encoder([""]).tolist() == [[0]]
    assert encoder.unknown_words(["zz cat zz"]) == {"zz": 2}


def test_training_moves_neither_the_padding_nor_the_original():
    embedding, encoder = WV.to_torch()
    before = WV.vectors.copy()
    embedding(encoder(["cat", ""])).sum().backward()
    torch.optim.SGD(embedding.parameters(), lr=1).step()
    np.testing.assert_allclose(embedding.weight.detach()[[0, 2]], [np.zeros(3), before[0] - 1])
    np.testing.assert_array_equal(WV.vectors, before)
    assert not WV.to_torch(freeze=True)[0].weight.requires_grad


def test_a_tasks_own_words(caplog):
    embedding, encoder = WV.to_torch(["x", "paris", "y", "x"], freeze=True)
    assert encoder.keys == ["<pad>", "<unk>", "x", "paris", "y"]
    np.testing.assert_array_equal(embedding.weight[3], WV["Paris"])
    assert len(embedding.weight.unique(dim=0)) == 5
    assert "'x', 'y'" in caplog.text
    wv = FastText([["cat"] * 9], vector_size=3, bucket=9, workers=1).wv
    np.testing.assert_array_equal(wv.to_torch(["cats"], freeze=True)[0].weight[2], wv["cats"])


def test_integer_keys_are_not_row_numbers():
    wv = KeyedVectors(1)
    wv.add_vectors([7, 0], [[1], [2]])
    assert wv.to_torch()[1](np.array([[0, 7, 1]])).tolist() == [[3, 2, 1]]


def test_tensorboard_reads_the_projectors_files(tmp_path):
    projector = pytest.importorskip("tensorboard.plugins.projector.projector_plugin")
    from tensorboard.backend.event_processing import data_provider, plugin_event_multiplexer
    from tensorboard.plugins.base_plugin import TBContext
    from werkzeug.test import Client

    plot.write_projector(WV, tmp_path)
    runs = plugin_event_multiplexer.EventMultiplexer()
    provider = data_provider.MultiplexerDataProvider(runs, str(tmp_path))
    plugin = projector.ProjectorPlugin(TBContext(logdir=str(tmp_path), data_provider=provider))

    def get(route):
        return Client(plugin.get_plugin_apps()[route]).get("?run=.&name=fastwv").data

    assert json.loads(get("/info"))["embeddings"][0]["tensorShape"] == [3, 3]
    np.testing.assert_allclose(np.frombuffer(get("/tensor"), np.float32), WV.vectors.ravel(), 1e-5)
    assert get("/metadata").decode().split() == WV.index_to_key
