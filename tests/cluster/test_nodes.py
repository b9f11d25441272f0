"""Training on a cluster of eight nodes."""

import os
import signal
import subprocess
import sys
import threading
import time

import clusters
import numpy as np
import pytest
from toy import topic_precision

from fastwv import Column, FastText, GloVe, Word2Vec, distributed, load
from fastwv.distributed.cluster import RayTeam
from fastwv.distributed.replica import Replica
from fastwv.formats.errors import FormatError

SMALL = {"vector_size": 32, "workers": 1}


@pytest.fixture(scope="module", autouse=True)
def cluster():
    with clusters.cluster(8) as started, distributed.connect(started.address):
        yield started


def assert_same(model, expected):
    assert model.wv.index_to_key == expected.wv.index_to_key
    assert model.history == expected.history
    np.testing.assert_array_equal(model.wv.vectors, expected.wv.vectors)


@pytest.mark.parametrize(
    ("kind", "actors", "margin"), [(Word2Vec, 4, 0.015), (Word2Vec, 8, 0.03), (FastText, 4, 0.015)]
)
def test_vocabulary_and_quality_are_those_of_one_machine(shards, kind, actors, margin):
    model, alone = kind(sg=1, **SMALL), kind(shards, sg=1, **SMALL)
    outcome = distributed.fit(model, shards, actors)
    assert model.wv.index_to_key == alone.wv.index_to_key
    np.testing.assert_array_equal(model.wv.expandos["count"], alone.wv.expandos["count"])
    assert (outcome.raw_words, outcome.recoveries) == (5 * 300_000, 0)
    assert topic_precision(alone.wv) > 0.5
    assert topic_precision(model.wv) > topic_precision(alone.wv) - margin


def test_glove_is_that_of_one_machine_and_takes_every_node(shards):
    model = GloVe(epochs=3, **SMALL)
    assert distributed.fit(model, f"{shards[0].parent}/*.txt").actors == 8
    assert_same(model, GloVe(shards, epochs=3, **SMALL))


@pytest.mark.parametrize("kind", [Word2Vec, GloVe])
def test_an_actor_killed_in_an_epoch_is_replaced(shards, monkeypatch, kind):
    expected, model = (kind(epochs=3, **SMALL) for _ in range(2))
    distributed.fit(expected, shards, 2)
    calls, real_call = iter(range(10**6)), RayTeam.call

    def call_and_kill(team, actor, name, *arguments, **options):
        if model.history and next(calls) == 5:
            [pid] = team.get([real_call(team, actor, "act", lambda role: os.getpid())])
            os.kill(pid, signal.SIGKILL)
        return real_call(team, actor, name, *arguments, **options)

    monkeypatch.setattr(RayTeam, "call", call_and_kill)
    assert distributed.fit(model, shards, 2).recoveries >= 1
    assert_same(model, expected)


def test_a_killed_driver_resumes_from_its_checkpoint(shards, cluster, tmp_path):
    checkpoint, output = tmp_path / "checkpoint.fastwv", tmp_path / "out.fastwv"
    command = [sys.executable, "-m", "fastwv", "train", *shards, "-o", output, "--ray"]
    command += ["--address", cluster.address, "--actors", "2", "--checkpoint", checkpoint]
    command += ["--vector-size", "32", "--epochs", "12"]
    with subprocess.Popen(command) as driver:
        while not checkpoint.exists() and driver.poll() is None:
            time.sleep(0.01)
        driver.kill()
    assert 0 < len(load(checkpoint).history) < 12
    subprocess.run([*command, "--resume"], check=True)
    expected = Word2Vec(sg=1, epochs=12, **SMALL)
    distributed.fit(expected, shards, 2)
    assert_same(load(output), expected)


def test_a_dataset_trains_like_its_files(shards):
    data = pytest.importorskip("ray.data")
    lines = [line for shard in shards for line in shard.read_text().splitlines()]
    rows = [{"text": line, "tokens": line.split()} for line in lines]
    table, expected = data.from_items(rows, override_num_blocks=5), GloVe(shards, epochs=2, **SMALL)
    with pytest.raises(TypeError, match="choose one with Column"):
        distributed.fit(GloVe(), table, 2)
    for corpus in (table.select_columns(["text"]), Column(table, "tokens")):
        model = GloVe(epochs=2, **SMALL)
        distributed.fit(model, corpus, 3)
        assert_same(model, expected)


def test_more_actors_than_fit_are_refused_after_the_timeout(shards):
    model = Word2Vec()
    with pytest.raises(distributed.ClusterError, match=r"placed \d of 9 actors in 3 s.*has 8"):
        distributed.fit(model, shards, 9, timeout=3)
    with pytest.raises(distributed.ClusterError, match=r"placed 0 of 1 actors.*needs 2 free"):
        distributed.fit(model, shards, 1, threads=2, timeout=1)
    assert not len(model.wv)


def test_a_damaged_shard_is_named_without_waiting_for_the_others(shards, tmp_path):
    def endless(line):
        threading.Event().wait()

    damaged = tmp_path / "damaged.txt.gz"
    damaged.write_bytes(b"not gzip" * 100_000)
    model = Word2Vec(tokenizer=endless)
    with pytest.raises(FormatError, match=r"damaged\.txt\.gz cannot be decompressed"):
        distributed.fit(model, [*shards, damaged], 2)
    assert not len(model.wv)


def test_a_lost_node_is_made_up_for_by_a_spare_one(shards, cluster, monkeypatch):
    import ray

    expected, model = (Word2Vec(epochs=3, **SMALL) for _ in range(2))
    distributed.fit(expected, shards, 2)
    nodes, real_call = {node.node_id: node for node in cluster.worker_nodes}, RayTeam.call

    def call_and_remove(team, actor, name, *arguments, **options):
        if model.history and len(cluster.worker_nodes) == 8 and Replica.merge in arguments[:1]:
            asked = real_call(team, actor, "act", lambda _: ray.get_runtime_context().get_node_id())
            cluster.remove_node(nodes[team.get([asked])[0]])
        return real_call(team, actor, name, *arguments, **options)

    monkeypatch.setattr(RayTeam, "call", call_and_remove)
    assert distributed.fit(model, shards, 2).recoveries >= 1
    assert_same(model, expected)
    clusters.add_node(cluster)
