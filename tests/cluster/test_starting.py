"""The Ray that fastwv starts, and clusters that it cannot join."""

import os
import signal
import socket
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from pathlib import Path

import pytest

from fastwv import Word2Vec, distributed, load

_LISTENING = "0A"
_LOOPBACK = {"0100007F", "0000000000000000FFFF00000100007F", "00000000000000000000000001000000"}


def processes_marked(mark):
    """The command line of each live process that runs in the folder of this name."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.readlink(folder / "cwd").endswith(mark):
                found.append((folder / "cmdline").read_text())
    return found


def listening_addresses():
    tables = (Path("/proc/net", name).read_text() for name in ("tcp", "tcp6"))
    rows = (line.split() for table in tables for line in table.splitlines())
    return {row[1].partition(":")[0] for row in rows if row[3] == _LISTENING}


@pytest.mark.parametrize("ending", [None, signal.SIGINT, signal.SIGKILL])
def test_a_local_ray_keeps_to_loopback_and_ends_with_its_driver(shards, tmp_path, ending):
    # Every process that Ray starts inherits the driver's folder, which so marks it.
    mark = uuid.uuid4().hex
    folder = tmp_path / mark
    folder.mkdir()
    command = [sys.executable, "-m", "fastwv", "train", *shards, "-o", "out.fastwv", "--ray"]
    command += ["--actors", "2", "--checkpoint", "checkpoint", "--epochs", "999" if ending else "9"]
    environment = os.environ | {"PYTHONPATH": str(Path(distributed.__file__).parents[2])}
    with subprocess.Popen(command, cwd=folder, env=environment) as driver:
        while not (folder / "checkpoint").exists() and driver.poll() is None:
            time.sleep(0.01)
        running, addresses = "\n".join(processes_marked(mark)), listening_addresses()
        if ending:
            driver.send_signal(ending)
    assert driver.returncode == {None: 0, signal.SIGINT: 130, signal.SIGKILL: -9}[ending]
    assert "raylet" in running
    assert "ray::Actor" in running
    assert "dashboard.py" not in running
    assert addresses
    assert addresses <= _LOOPBACK
    deadline = time.monotonic() + 20
    while processes_marked(mark) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert processes_marked(mark) == []
    if not ending:
        assert len(load(folder / "out.fastwv").history) == 9


@pytest.mark.parametrize("listens", [False, True], ids=["closed", "silent"])
def test_an_unreachable_cluster_is_an_error(shards, monkeypatch, listens):
    import ray

    # As a user with a cluster on loopback must, so that Ray does not look for a LAN address.
    monkeypatch.setattr("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False)
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if listens:
            port.listen()
        address = f"127.0.0.1:{port.getsockname()[1]}"
        with pytest.raises(distributed.ClusterError, match=f"cannot join .* at {address}"):
            distributed.fit(Word2Vec(), shards, 2, address=address)
    assert not ray.is_initialized()


@pytest.mark.parametrize("address", ["127.0.0.1", "127.0.0.1:port", ":6379"])
def test_a_malformed_address_is_an_error(shards, address):
    with pytest.raises(distributed.ClusterError, match="cannot join"):
        distributed.fit(Word2Vec(), shards, 2, address=address)
