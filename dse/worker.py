"""What a Ray task does: hand its job to this worker's sandbox.

Jobs travel as bytes, so only the sandbox loads the compiler, and only once the versions are known to agree.
"""

import pickle
import sys
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock

from dse.sandbox import UNLIMITED, Allowance, Failure, Sandbox
from dse.scratch import scratch
from dse.version import compiler_version, digest, installation


class Job(NamedTuple):
    """A call that takes, as its first argument, a large value that many jobs share."""

    allowance: Allowance
    call: bytes

    @staticmethod
    def of(allowance: Allowance, call: Callable[[Any], Any]) -> "Job":
        return Job(allowance, pickle.dumps(call))


class Runner:
    """Keeps a sandbox with the compiler loaded, and replaces it when a job has ended it."""

    def __init__(self) -> None:
        self._sandbox: Sandbox | None = None

    def prepare(self) -> Sandbox | Failure:
        """Outside any job's allowance. Raises if this machine can run no job at all."""
        if self._sandbox is None or not self._sandbox.alive:
            self._sandbox = Sandbox()
            if failure := self._sandbox.call(UNLIMITED, _warm_up):
                if failure.status == "lost":
                    return failure
                raise RuntimeError(f"it cannot load the compiler: {failure.message}")
        return self._sandbox

    def run(self, job: Job, shared: bytes) -> Any:
        """The job's result, or a `Failure`."""
        sandbox = self.prepare()
        return (
            sandbox
            if isinstance(sandbox, Failure)
            else sandbox.call(job.allowance, _perform, job.call, shared)
        )

    def close(self) -> None:
        if self._sandbox:
            self._sandbox.close()


_runner = Runner()


def work(driver: tuple[str, str], job: bytes, shared: bytes) -> Any:
    """`driver` is the driver's `installation`."""
    (place, version), (drivers_place, drivers_version) = installation(), driver
    if place != drivers_place and version != drivers_version:
        raise RuntimeError(f"it has neura-dse {version}, and the driver has {drivers_version}")
    return _runner.run(pickle.loads(job), shared)


def is_warm() -> bool:
    """Whether numba's code has been compiled on this machine."""
    return _warm_marker().exists()


def _warm_up() -> None:
    """The first process on a machine compiles numba's code; the others wait, then load it side by side."""
    from dse import jobs

    with FileLock(_warm_marker().with_suffix(".lock")):
        if not is_warm():
            jobs.flow.warm_up()
            _warm_marker().touch()
            return
    jobs.flow.warm_up()


def _warm_marker() -> Path:
    return scratch() / f"{digest(compiler_version(), sys.executable, __file__)}.warm"


def _perform(call: bytes, shared: bytes) -> Any:
    return pickle.loads(call)(_unpickled(shared))


_unpickled = lru_cache(maxsize=64)(pickle.loads)
