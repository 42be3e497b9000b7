"""What a Ray task does: hand its jobs to this worker's sandbox.

Jobs travel as bytes, so only the sandbox loads the compiler, and only once the versions are known to agree.
"""

import pickle
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, NamedTuple

from filelock import FileLock

from dse.runtime.sandbox import UNLIMITED, Allowance, Failure, Sandbox
from dse.version import compiler_version, digest, installation
from neura.options import MapOptions
from userfiles.folders import scratch

TASK_SECONDS = 0.25
"""A task starts no further job after this long, so that one slow job does not hold up others."""
_MOST_HELD = 256


class SandboxJob(NamedTuple):
    allowance: Allowance
    call: bytes
    """A pickled function."""
    arguments: tuple[str, ...] = ()
    """Its arguments by their keys: large values that many jobs share."""
    mapper: str | None = MapOptions.mapper
    """The built-in mapper whose code it runs; None if it runs no part of the flow."""


class Timed(NamedTuple):
    result: Any
    """What the function returned, or a `Failure`."""
    seconds: float


class Runner:
    """Keeps a sandbox with the compiler loaded, and replaces it when a job has ended it."""

    def __init__(self) -> None:
        self._sandbox: Sandbox | None = None
        self._loaded: set[str | None] = set()
        self._held: set[str] = set()

    def run(self, job: SandboxJob, pickled: Mapping[str, Any]) -> Timed:
        """Loading the job's code and its arguments counts neither as its time nor against its allowance."""
        if self._sandbox is None or not self._sandbox.alive:
            self._sandbox, self._loaded, self._held = Sandbox(), {None}, set()
        if failure := self._load(self._sandbox, job.mapper) or self._hand_over(self._sandbox, job, pickled):
            return Timed(failure, 0)
        start = time.perf_counter()
        result = self._sandbox.call(job.allowance, _perform, job.call, job.arguments)
        return Timed(result, time.perf_counter() - start)

    def close(self) -> None:
        if self._sandbox:
            self._sandbox.close()

    def _load(self, sandbox: Sandbox, mapper: str | None) -> Failure | None:
        """Raises if this machine cannot."""
        if mapper not in self._loaded and (failure := sandbox.call(UNLIMITED, _warm_up, mapper)):
            if failure.status == "lost":
                return failure
            raise RuntimeError(f"it cannot load the compiler: {failure.message}")
        self._loaded.add(mapper)
        return None

    def _hand_over(self, sandbox: Sandbox, job: SandboxJob, pickled: Mapping[str, Any]) -> Failure | None:
        """Through a file, from which the sandbox unpickles without a second copy in memory."""
        if len(self._held) > _MOST_HELD:
            self._held.clear()
        for key in set(job.arguments) - self._held:
            with NamedTemporaryFile(dir=scratch()) as file:
                file.write(pickled[key])
                file.flush()
                if failure := sandbox.call(UNLIMITED, _hold, key, file.name, bool(self._held)):
                    return failure
            self._held.add(key)
        return None


_runner = Runner()


def work(driver: tuple[str, str], jobs: bytes, pickled: Mapping[str, Any]) -> list[Timed]:
    """The results of the first few jobs. `driver` is the driver's `installation`."""
    (place, version), (drivers_place, drivers_version) = installation(), driver
    if place != drivers_place and version != drivers_version:
        raise RuntimeError(f"it has neura-dse {version}, and the driver has {drivers_version}")
    done: list[Timed] = []
    for job in pickle.loads(jobs):
        if sum(each.seconds for each in done) < TASK_SECONDS:
            done.append(_runner.run(job, pickled))
    return done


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


_values: dict[str, Any] = {}
"""In the sandbox: the shared values that it holds."""


def _hold(key: str, path: str, keep_others: bool) -> None:
    if not keep_others:
        _values.clear()
    with open(path, "rb") as file:
        _values[key] = pickle.load(file)


def _perform(call: bytes, keys: tuple[str, ...]) -> Any:
    return pickle.loads(call)(*(_values[key] for key in keys))
