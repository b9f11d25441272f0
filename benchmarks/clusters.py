"""A Ray cluster of several nodes on this machine, cut off from every network.

As a program, runs a command in a new network namespace that has only loopback (Linux):

    python benchmarks/clusters.py pytest tests/cluster
"""

import os
import secrets
import socket
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NoReturn
from unittest import mock

NOT_ISOLATED = "Ray is started only where loopback is the sole network; see benchmarks/clusters.py"

_ENTERED = "FASTWV_OWN_NAMESPACE"
_RESTARTS = 3
_STORE_BYTES = 800_000_000
# Many nodes on a few cores answer late, and workers of low priority would not run at all.
_PATIENCE = {
    "worker_niceness": 0,
    "health_check_timeout_ms": 120_000,
    "agent_register_timeout_ms": 300_000,
    "worker_register_timeout_seconds": 300,
    "gcs_rpc_server_reconnect_timeout_s": 300,
}


def is_isolated() -> bool:
    """Whether loopback is the only network that this process has."""
    return sys.platform == "linux" and [name for _, name in socket.if_nameindex()] == ["lo"]


def run_isolated(command: Sequence[str]) -> NoReturn:
    """Become the command, in a namespace of its own."""
    if sys.platform != "linux" or os.environ.get(_ENTERED):  # A new one has other networks too.
        sys.exit(NOT_ISOLATED)
    os.environ[_ENTERED] = "1"
    unshare = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])]
    os.execvp("unshare", [*unshare, "sh", "-c", 'ip link set lo up && exec "$@"', "sh", *command])


@contextmanager
def private_ray() -> Iterator[None]:
    """Within the block, Ray keeps its files in a temporary folder and uses a fresh token."""
    if not is_isolated():
        raise RuntimeError(NOT_ISOLATED)
    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as folder:
        settings = {"RAY_TMPDIR": folder, "RAY_AUTH_TOKEN": secrets.token_hex(16)}
        with mock.patch.dict(os.environ, settings):
            os.environ.pop("RAY_ADDRESS", None)
            yield


@contextmanager
def cluster(nodes: int) -> Iterator[Any]:
    """A head without cores and so many one-core nodes, each with its raylet and object store."""
    from fastwv.distributed.cluster import loopback_only

    with private_ray(), loopback_only():
        from ray.cluster_utils import Cluster

        started = Cluster()
        try:
            add_node(started, num_cpus=0, no_monitor=True, _system_config=_PATIENCE)
            for _ in range(nodes):
                add_node(started)
            yield started
        finally:
            started.shutdown()


def add_node(started: Any, **options: Any) -> Any:
    """Add a one-core node to a `cluster`."""
    usual = {"num_cpus": 1, "resources": {"TPU": 0}, "object_store_memory": _STORE_BYTES}
    for _ in range(_RESTARTS):
        with suppress(Exception):  # On a crowded machine, a node can miss Ray's fixed deadline.
            return started.add_node(**usual | options)
    return started.add_node(**usual | options)


if __name__ == "__main__":
    run_isolated(sys.argv[1:])
