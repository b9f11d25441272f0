"""These tests start Ray, so they run only under ``python benchmarks/clusters.py pytest ...``."""

import importlib.util

import clusters
import pytest
from local_team import write_shards
from toy import topic_text


@pytest.fixture(scope="session", autouse=True)
def private_ray():
    if importlib.util.find_spec("ray") is None:
        pytest.skip("ray is not installed")
    if not clusters.is_isolated():
        pytest.skip(clusters.NOT_ISOLATED)
    with clusters.private_ray():
        yield


@pytest.fixture(scope="session")
def shards(tmp_path_factory):
    """A corpus that is too short to learn perfectly, so that worse training would show."""
    text = topic_text(300_000, topics=100, words_per_topic=20, noise=0.5)
    return write_shards(tmp_path_factory.mktemp("shards"), text, 6)
