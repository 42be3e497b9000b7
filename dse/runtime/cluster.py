"""Ray: starting or joining a cluster, and running jobs on it."""

import logging
import os
import pickle
import socket
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import Any
from unittest.mock import patch

from dse.runtime.address import is_loopback
from dse.runtime.janitor import watched_folder
from dse.runtime.sandbox import Failure
from dse.runtime.worker import SandboxJob
from dse.version import installation
from userfiles.errors import InputError

# Ray reads these as it is imported. With its defaults it reports usage to its makers.
os.environ.update(
    RAY_USAGE_STATS_ENABLED="0", RAY_USAGE_STATS_REPORT_URL="disabled", RAY_ENABLE_UV_RUN_RUNTIME_ENV="0"
)
import ray

log = logging.getLogger("dse")
Shared = ray.ObjectRef | bytes
INLINE_BYTES = 32 * 2**10
"""Up to this size, sending a value with each task costs less than a look-up in the object store."""
RAY_RETRIES = 20
"""How often Ray runs a task again whose worker or node went away."""
ATTEMPTS = 3
"""A job that is killed from outside this often, as by a system short of memory, is taken to be the cause."""
CENSUS_SECONDS = 1
_PRIVATE = {
    "num_gpus": 0,
    "resources": {"TPU": 0},  # or Ray asks a metadata service
    "include_dashboard": False,
    "object_store_memory": 512 * 2**20,
}


@contextmanager
def session(address: str | None, workers: int | None) -> Iterator[None]:
    """Ray at `address`, or on this machine's loopback. A connection that the process already has is used."""
    if ray.is_initialized():
        yield
        return
    with ExitStack() as stack:
        if address is None or is_loopback(address):  # or Ray looks for a route to a public address
            stack.enter_context(patch.dict(os.environ, RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0"))
            stack.enter_context(patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False))
        if address:
            _start(stack, address=address)
        else:
            folder, started = stack.enter_context(watched_folder())
            _start(stack, address="local", num_cpus=workers, _temp_dir=folder, **_PRIVATE)
            started()
        yield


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
    def task(driver: tuple[str, str], job: bytes, shared: bytes) -> tuple[Any, ...]:
        try:
            from dse.runtime.worker import work

            return None, work(driver, job, shared)
        except Exception as error:
            return (
                ray.get_runtime_context().get_node_id(),
                f"the worker on {socket.gethostname()} is refused: {error}",
            )

    return task


@dataclass(eq=False)
class _Task:
    ticket: Any
    job: bytes
    shared: Shared
    losses: int = 0


class Cluster:
    """Runs jobs in an open `session`, and gives each result back with its ticket."""

    def __init__(self, workers: int | None) -> None:
        self._workers = workers
        options: dict[str, Any] = {"num_cpus": 1, "max_retries": RAY_RETRIES, "enable_task_events": False}
        self._remote = self._function = ray.remote(**options)(_entry_point())
        self._running: dict[_Task, ray.ObjectRef] = {}
        self._finished: SimpleQueue[tuple[_Task, Future]] = SimpleQueue()
        self._refused: set[str] = set()
        self._take_census()

    def __len__(self) -> int:
        return len(self._running)

    @property
    def cores(self) -> int:
        return min(self._cores, self._workers or self._cores)

    def capacity(self, depth: int) -> int:
        """How many tasks to keep in flight, `depth` for each core."""
        if self._workers and self._workers < self._cores:
            return self._workers  # Ray would run all that it is given
        return depth * max(
            self._cores, 1
        )  # with no cores, waiting tasks are what makes an autoscaler add some

    def share(self, value: bytes) -> Shared:
        return value if len(value) <= INLINE_BYTES else ray.put(value)

    def submit(self, ticket: Any, job: SandboxJob, shared: Shared) -> None:
        self._launch(_Task(ticket, pickle.dumps(job), shared))

    def collect(self, seconds: float) -> Iterator[tuple[Any, Any]]:
        """All that has finished, after waiting at most so long for the first. Lost work is started again."""
        if time.monotonic() - self._counted > CENSUS_SECONDS:
            self._take_census()
        with suppress(Empty):
            self._finished.put(self._finished.get(timeout=seconds))
        for _ in range(self._finished.qsize()):
            task, future = self._finished.get()
            del self._running[task]
            if (result := self._verdict(task, future)) is None:
                self._launch(task)
            else:
                yield task.ticket, result

    def cancel(self) -> None:
        for reference in self._running.values():
            ray.cancel(reference, force=True)

    def _launch(self, task: _Task) -> None:
        self._running[task] = reference = self._remote.remote(installation(), task.job, task.shared)
        reference.future().add_done_callback(lambda future: self._finished.put((task, future)))

    def _verdict(self, task: _Task, future: Future) -> Any:
        """The task's result, or None if it is to run again."""
        try:
            unfit_node, result = future.result()
        except ray.exceptions.RayError as error:
            unfit_node, result = None, Failure("lost", f"Ray reported {type(error).__name__}")
        if unfit_node:
            self._refuse(unfit_node, result)
            return None
        if isinstance(result, Failure) and result.status == "lost":
            task.losses += 1
            return (
                Failure("crashed", f"{result.message}, {ATTEMPTS} times") if task.losses == ATTEMPTS else None
            )
        return result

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
