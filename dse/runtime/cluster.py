"""Ray: starting or joining a cluster, and running jobs on it."""

import logging
import os
import pickle
import secrets
import socket
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import Any
from unittest.mock import patch
from uuid import uuid4

import numpy as np

from dse.runtime.address import is_loopback
from dse.runtime.janitor import watched_folder
from dse.runtime.job_queue import Batch, JobQueue, QueuedJob
from dse.runtime.worker import SandboxJob
from dse.version import installation
from userfiles.errors import InputError

# Ray reads these as it is imported. With its defaults it reports usage to its makers.
os.environ.update(
    RAY_USAGE_STATS_ENABLED="0", RAY_USAGE_STATS_REPORT_URL="disabled", RAY_ENABLE_UV_RUN_RUNTIME_ENV="0"
)
import ray
from ray._private.authentication.authentication_token_setup import AuthenticationTokenLoader

log = logging.getLogger("dse")
INLINE_BYTES = 32 * 2**10
"""Up to this size, sending a value with each task costs less than a look-up in the object store."""
CENSUS_SECONDS = 1
_TASKS_PER_CORE = 2
_PRIVATE = {
    "num_gpus": 0,
    "resources": {"TPU": 0},  # or Ray asks a metadata service
    "include_dashboard": False,
    "object_store_memory": 512 * 2**20,
}


@contextmanager
def session(address: str | None, workers: int | None) -> Iterator[bool]:
    """Ray at `address`, or on this machine's loopback. A connection that the process already has is used.

    Gives whether the cluster is this session's own.
    """
    if ray.is_initialized():
        yield False
        return
    with ExitStack() as stack:
        if address is None or is_loopback(address):  # or Ray looks for a route to a public address
            stack.enter_context(patch.dict(os.environ, RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0"))
            stack.enter_context(patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False))
        if address:
            _start(stack, address=address)
        else:
            _provide_token(stack)
            folder, started = stack.enter_context(watched_folder())
            _start(stack, address="local", num_cpus=workers, _temp_dir=folder, **_PRIVATE)
            started()
        yield not address


def connect(stack: ExitStack, address: str | None, workers: int | None) -> "Cluster":
    """The cluster's work is cancelled, and a private Ray ends, when the stack closes."""
    cluster = Cluster(workers, stack.enter_context(session(address, workers)))
    stack.callback(cluster.cancel)
    if not cluster.cores:
        log.warning("the cluster has no cores yet; waiting for a node to join")
    return cluster


def _provide_token(stack: ExitStack) -> None:
    """Or Ray would write one in the user's home, which may be read-only, and say so."""
    tokens = AuthenticationTokenLoader.instance()
    if not tokens.has_token(ignore_auth_mode=True):
        stack.callback(tokens.reset_cache)
        stack.enter_context(patch.dict(os.environ, RAY_AUTH_TOKEN=secrets.token_hex(32)))
        tokens.reset_cache()


def _start(stack: ExitStack, **options: Any) -> None:
    stack.callback(ray.shutdown, wait_for_processes=True)
    with (
        patch("ray._private.node.Node.start_api_server"),  # it probes cloud metadata services
        # Each of these two ends the process on SIGTERM, perhaps before what has finished is stored.
        patch("ray._private.utils.set_sigterm_handler"),
        patch("ray._private.ray_constants.RAY_DISABLE_FAILURE_SIGNAL_HANDLER", True),
    ):
        try:
            ray.init(**options, log_to_driver=False, logging_level=logging.ERROR)
        except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
            raise InputError(f"Ray address '{options['address']}': {error}") from None


def _entry_point() -> Callable[..., tuple[Any, ...]]:
    # A nested function travels by value, so it runs where this package is another version, or absent.
    def task(driver: tuple[str, str], jobs: bytes, keys: list[str], *shared: Any) -> tuple[Any, ...]:
        try:
            from dse.runtime.worker import work

            return None, work(driver, jobs, dict(zip(keys, shared, strict=True)))
        except Exception as error:
            return (
                ray.get_runtime_context().get_node_id(),
                f"the worker on {socket.gethostname()} is refused: {error}",
            )

    return task


class Cluster:
    """Runs jobs in an open `session`, and gives each result back with its ticket."""

    def __init__(self, workers: int | None, is_own: bool = False) -> None:
        self._workers = workers
        # Ray runs all the tasks that it is given, and an autoscaler adds nodes for those that wait.
        self._most_tasks = workers if workers and not is_own else None
        # With any retries, Ray would repeat for ever a task that its memory monitor kills.
        options: dict[str, Any] = {"num_cpus": 1, "max_retries": 0, "enable_task_events": False}
        self._remote = self._function = ray.remote(**options)(_entry_point())
        self._shared: dict[str, Any] = {}
        self._queue = JobQueue()
        self._running: dict[Batch, ray.ObjectRef] = {}
        self._finished: SimpleQueue[tuple[Batch, Future]] = SimpleQueue()
        self._refused: set[str] = set()
        self._take_census()

    def __len__(self) -> int:
        """The jobs that have not finished."""
        return len(self._queue.waiting) + sum(map(len, self._running))

    @property
    def cores(self) -> int:
        return min(self._cores, self._workers or self._cores)

    @property
    def appetite(self) -> int:
        """How many unfinished jobs keep every core busy."""
        return 2 * self._task_limit * self._queue.batch_size

    def share(self, value: Any) -> str:
        """The key by which jobs name the value as an argument."""
        data, key = pickle.dumps(value, pickle.HIGHEST_PROTOCOL), uuid4().hex
        # A worker reads an array in the object store without copying it.
        self._shared[key] = data if len(data) <= INLINE_BYTES else ray.put(np.frombuffer(data, np.uint8))
        return key

    def submit(self, ticket: Any, job: SandboxJob, *, alone: bool = False) -> None:
        """A job that is `alone` shares no task."""
        self._queue.waiting.append(QueuedJob(ticket, job, alone))

    def collect(self, seconds: float) -> Iterator[tuple[Any, Any]]:
        """All that has finished, after waiting at most so long for the first. Lost work is started again."""
        if time.monotonic() - self._counted > CENSUS_SECONDS:
            self._take_census()
        self._dispatch()
        with suppress(Empty):
            self._finished.put(self._finished.get(timeout=seconds))
        for _ in range(self._finished.qsize()):
            batch, future = self._finished.get()
            del self._running[batch]
            yield from self._results(batch, future)
        self._dispatch()

    def cancel(self) -> None:
        for reference in self._running.values():
            ray.cancel(reference, force=True)

    @property
    def _task_limit(self) -> int:
        """With no cores, waiting tasks are what makes an autoscaler add some."""
        wanted = _TASKS_PER_CORE * max(self._cores, 1)
        return min(wanted, self._most_tasks or wanted)

    def _dispatch(self) -> None:
        while self._queue.waiting and (free := self._task_limit - len(self._running)) > 0:
            self._launch(self._queue.take(free))

    def _launch(self, batch: Batch) -> None:
        keys = list({key for queued in batch for key in queued.job.arguments})
        jobs = pickle.dumps([queued.job for queued in batch])
        reference = self._remote.remote(installation(), jobs, keys, *map(self._shared.get, keys))
        self._running[batch] = reference
        reference.future().add_done_callback(lambda future: self._finished.put((batch, future)))

    def _results(self, batch: Batch, future: Future) -> Iterator[tuple[Any, Any]]:
        try:
            unfit_node, done = future.result()
        except ray.exceptions.RayError as error:
            with_node = isinstance(error, ray.exceptions.NodeDiedError)
            return self._queue.lose(batch, f"Ray reported {type(error).__name__}", with_node=with_node)
        if unfit_node:
            self._refuse(unfit_node, done)
        return self._queue.finish(batch, [] if unfit_node else done)

    def _refuse(self, node: str, message: str) -> None:
        if node in self._refused:
            return
        self._refused.add(node)
        self._take_census()
        if not self._cores:
            raise InputError(f"{message}; no other node has cores")
        log.warning("%s; the sweep goes on without that node", message)
        self._remote = self._function.options(
            label_selector={"ray.io/node-id": f"!in({','.join(self._refused)})"}
        )

    def _take_census(self) -> None:
        usable = [node for node in ray.nodes() if node["Alive"] and node["NodeID"] not in self._refused]
        self._cores = sum(int(node["Resources"].get("CPU", 0)) for node in usable)
        self._counted = time.monotonic()
