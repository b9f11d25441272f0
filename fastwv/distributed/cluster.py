"""Starts or joins Ray, and runs a team's actors on it. Ray schedules, transports and restarts."""

import logging
import os
import signal
import socket
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any
from unittest import mock
from urllib.parse import urlsplit

from fastwv._version import __version__
from fastwv.distributed.actor import Actor, ActorLostError
from fastwv.distributed.shards import Share
from fastwv.distributed.team import ClusterError, Pending, Team
from fastwv.distributed.warden import guarding
from fastwv.extras import import_extra
from fastwv.machine import usable_cores

_CONNECT_SECONDS = 10
# A local Ray is for trying things out, so it lets actors share cores, up to a point.
_LOCAL_ACTORS_PER_CORE = 4


@contextmanager
def connect(address: str | None = None, *, cpus: int | None = None) -> Iterator[None]:
    """Within the block, this process is connected to Ray. An existing connection is left as it is.

    `address` names a cluster, as ``"host:port"`` or ``"auto"``; so does ``RAY_ADDRESS``. Without
    one, a Ray of `cpus` cores runs for the block, and talks to no other machine.
    """
    ray = import_extra("ray", "ray")
    if ray.is_initialized():
        if address not in (None, "auto", ray.get_runtime_context().gcs_address):
            raise ValueError(
                f"this process is already connected to Ray, so it cannot join {address}: "
                "leave the address out, or call ray.shutdown() first"
            )
        yield
        return
    address = address or os.environ.get("RAY_ADDRESS") or "local"
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():  # Ray takes this signal.
            stack.callback(signal.signal, signal.SIGTERM, signal.getsignal(signal.SIGTERM))
        if address == "local":
            stack.enter_context(guarding(ray, partial(_start, ray, cpus or usable_cores())))
        else:
            _join(ray, address)
        stack.callback(ray.shutdown, wait_for_processes=True)
        yield


@contextmanager
def loopback_only() -> Iterator[None]:
    """A Ray node that is started within the block binds to loopback, and calls nobody."""
    import_extra("ray", "ray")
    settings = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
    with (
        mock.patch.dict(os.environ, settings),
        # Ray read the first setting when it was imported.
        mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        # Even without a dashboard or statistics, this server probes the clouds' metadata addresses.
        mock.patch("ray._private.node.Node.start_api_server", _skip_api_server),
    ):
        yield


def _skip_api_server(node: Any, **options: Any) -> None:
    node._webui_url = None


@loopback_only()
def _start(ray: Any, cpus: int) -> None:
    try:
        ray.init(
            "local",
            num_cpus=cpus,
            resources={"TPU": 0},  # Ray asks a metadata server about any that it finds.
            include_dashboard=False,
            _system_config={"worker_niceness": 0},  # Or any other work would starve the actors.
            logging_level=logging.WARNING,
        )
    except Exception as error:  # Ray raises this very class.
        ray.shutdown()
        raise ClusterError(f"cannot start a local Ray: {error}") from error


def _join(ray: Any, address: str) -> None:
    try:
        if address != "auto":  # Ray would try a closed port for minutes.
            place = urlsplit(address if "://" in address else f"//{address}")
            if not (place.hostname and place.port):
                raise ValueError("an address is host:port, or auto")
            socket.create_connection((place.hostname, place.port), _CONNECT_SECONDS).close()
        with mock.patch("ray._private.ray_constants.NUM_REDIS_GET_RETRIES", 1):
            ray.init(address, logging_level=logging.WARNING)
    except (OSError, ValueError, RuntimeError) as error:
        ray.shutdown()
        raise ClusterError(f"cannot join a Ray cluster at {address}: {error}") from error


def local_cpus(actors: int | None, threads: int | None) -> int:
    """The cores to declare, should Ray be started here."""
    cores = usable_cores()
    return max(cores, min((actors or 1) * (threads or 1), _LOCAL_ACTORS_PER_CORE * cores))


def node_cpus() -> list[int]:
    """The cores of each live node that has any."""
    import ray

    cpus = (int(node["Resources"].get("CPU", 0)) for node in ray.nodes() if node["Alive"])
    return [each for each in cpus if each]


class RayTeam(Team):
    """A team whose actors Ray places within `timeout` seconds, and restarts when they die."""

    def __init__(
        self, shares: list[Share], threads: int, reading: dict[str, Any], timeout: float
    ) -> None:
        super().__init__(shares, threads, reading)
        self._ray, self._timeout = import_extra("ray", "ray"), timeout
        kind = self._ray.remote(Actor).options(
            num_cpus=threads,
            max_restarts=-1,
            scheduling_strategy="SPREAD",
            enable_task_events=False,
        )
        self._actors = [kind.remote() for _ in shares]

    def close(self) -> None:
        """End the actors, also in the middle of a call."""
        for actor in self._actors:
            self._ray.kill(actor)

    def call(self, actor: int, name: str, *arguments: Any, returns: int = 1) -> Pending:
        method = getattr(self._actors[actor], name)
        return method.options(num_returns=returns).remote(*arguments)

    def get(self, pending: Sequence[Pending]) -> list[Any]:
        errors = self._ray.exceptions
        try:
            return list(self._ray.get(list(pending)))
        except errors.RayError as error:
            cause = error
            while isinstance(cause, errors.RayTaskError):
                cause = cause.cause
            losses = errors.RayActorError, errors.ObjectLostError, errors.OutOfMemoryError
            if isinstance(cause, (*losses, errors.NodeDiedError, errors.WorkerCrashedError)):
                raise ActorLostError(str(cause).partition("\n")[0]) from error
            if isinstance(cause, errors.RayError):
                raise ClusterError(f"Ray failed: {cause}") from error
            raise cause from error

    def put(self, value: object) -> Pending:
        return self._ray.put(value)

    def _wait_for_actors(self) -> None:
        ray = self._ray
        # With retries, a call waits for a restart instead of failing.
        calls = [actor.version.options(max_task_retries=-1).remote() for actor in self._actors]
        placed, _ = ray.wait(calls, num_returns=len(calls), timeout=self._timeout)
        try:
            versions = set(ray.get(placed))
        except ray.exceptions.RayError as error:
            raise ClusterError(
                f"an actor cannot start; is fastwv installed on every node? {error}"
            ) from error
        if len(placed) < self.size:
            raise ClusterError(
                f"Ray placed {len(placed)} of {self.size} actors in {self._timeout:g} s: each "
                f"needs {self.threads} free CPUs on one node, and the cluster has "
                f"{sum(node_cpus())} in all; ask for fewer actors or threads, or raise the timeout"
            )
        if versions != {__version__}:
            raise ClusterError(f"this is fastwv {__version__}, but actors run {sorted(versions)}")
