"""What a Ray task does: hand its job to this worker's sandbox.

Jobs travel as bytes, so only the sandbox loads the compiler, and only once the versions are known to agree.
"""

import pickle
import sys
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock

from dse.runtime.sandbox import UNLIMITED, Allowance, Failure, Sandbox
from dse.version import compiler_version, digest, installation
from neura.options import MapOptions
from userfiles.folders import scratch


class SandboxJob(NamedTuple):
    allowance: Allowance
    call: bytes
    """A pickled function of one argument: a large value that many jobs share."""
    mapper: str = MapOptions.mapper
    """The built-in mapper whose code it runs."""


class Runner:
    """Keeps a sandbox with the compiler loaded, and replaces it when a job has ended it."""

    def __init__(self) -> None:
        self._sandbox: Sandbox | None = None
        self._loaded: set[str] = set()

    def prepare(self, job: SandboxJob) -> Sandbox | Failure:
        """Loads the job's code, outside its allowance. Raises if this machine cannot."""
        if self._sandbox is None or not self._sandbox.alive:
            self._sandbox, self._loaded = Sandbox(), set()
        if job.mapper not in self._loaded:
            if failure := self._sandbox.call(UNLIMITED, _warm_up, job.mapper):
                if failure.status == "lost":
                    return failure
                raise RuntimeError(f"it cannot load the compiler: {failure.message}")
            self._loaded.add(job.mapper)
        return self._sandbox

    def run(self, job: SandboxJob, shared: bytes) -> Any:
        """The job's result, or a `Failure`."""
        if isinstance(sandbox := self.prepare(job), Failure):
            return sandbox
        return sandbox.call(job.allowance, _perform, job.call, shared)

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


def is_warm(mapper: str = MapOptions.mapper) -> bool:
    """Whether numba's code has been compiled on this machine."""
    return _warm_marker(mapper).exists()


def _warm_up(mapper: str) -> None:
    """The first process on a machine compiles numba's code; the others wait, then load it side by side."""
    from dse.runtime import jobs

    with FileLock(_warm_marker(mapper).with_suffix(".lock")):
        if not is_warm(mapper):
            jobs.flow.warm_up(mapper)
            _warm_marker(mapper).touch()
            return
    jobs.flow.warm_up(mapper)


def _warm_marker(mapper: str) -> Path:
    return scratch() / f"{digest(compiler_version(), sys.executable, __file__, mapper)}.warm"


def _perform(call: bytes, shared: bytes) -> Any:
    return pickle.loads(call)(_unpickled(shared))


_unpickled = lru_cache(maxsize=64)(pickle.loads)
