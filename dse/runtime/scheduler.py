"""Turning evaluations into cluster tasks, and compiling each kernel once for each setting."""

import pickle
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

from dse.experiment.definition import Limits
from dse.experiment.space import Design
from dse.runtime import jobs
from dse.runtime.inputs import SweepInputs
from dse.runtime.sandbox import Allowance, Failure
from dse.runtime.worker import SandboxJob
from neura import flow
from neura.flow.evaluation import Evaluation
from neura.mapping.strategy import BUILT_IN
from neura.options import CompileOptions

if TYPE_CHECKING:
    from dse.runtime.cluster import Cluster, Shared

COMPILE_ALLOWANCE = Allowance(600, 4 * 2**30)
"""The least that a compilation gets: it serves many evaluations, so one's limits may be too tight."""


class Request(NamedTuple):
    design: Design
    kernel: str
    seed: int


@dataclass(eq=False)
class Compilation:
    waiting: list[Request] = field(default_factory=list)
    result: bytes | Evaluation | None = None
    """None while it runs; an evaluation if it failed."""
    shared: "Shared | None" = None

    @cached_property
    def compiled(self) -> flow.Compiled:
        assert isinstance(self.result, bytes)
        return pickle.loads(self.result)


def compile_job(limits: Limits, options: CompileOptions, target: flow.Target) -> SandboxJob:
    allowance = Allowance(*map(max, COMPILE_ALLOWANCE, (limits.seconds, limits.memory)))
    return SandboxJob(allowance, pickle.dumps(partial(jobs.compile_kernel, options, target)))


def evaluation_job(inputs: SweepInputs, design: Design, seed: int) -> SandboxJob:
    limits, mapper = inputs.experiment.limits, design.parameters["mapper"]
    call = pickle.dumps(partial(jobs.evaluate, design, seed, inputs.plugins.get(mapper)))
    job = SandboxJob(Allowance(limits.seconds, limits.memory), call)
    return job._replace(mapper=mapper) if mapper in BUILT_IN else job


class Scheduler:
    """Connects to the cluster when it first has work, so a sweep with nothing left to do starts no Ray."""

    def __init__(self, inputs: SweepInputs, connect: Callable[[], "Cluster"]) -> None:
        self._inputs, self._connect = inputs, connect
        # An adaptive sampler chooses worse the more designs it has not heard back about.
        self._depth = 8 if inputs.experiment.search.sampler in ("grid", "random") else 2
        self._kernels: dict[str, Shared] = {}
        self._compilations: dict[tuple[CompileOptions, flow.Target], dict[str, Compilation]] = {}
        self._latest: tuple[Design | None, dict[str, Compilation]] = None, {}
        self._ready: deque[tuple[Request, Compilation]] = deque()
        self._outstanding = 0
        self.cores = 0

    @cached_property
    def _cluster(self) -> "Cluster":
        cluster = self._connect()
        self._kernels = {
            name: cluster.share(pickle.dumps(kernel)) for name, kernel in self._inputs.kernels.items()
        }
        return cluster

    def has_room(self) -> bool:
        """Whether a core could soon be idle. Requests that wait for a compilation occupy none."""
        if not self._outstanding:
            return True
        capacity = self._cluster.capacity(self._depth)
        return len(self._cluster) + len(self._ready) < capacity and self._outstanding < 4 * capacity

    def compilations(self, design: Design) -> dict[str, Compilation]:
        """By kernel. They start if this is the first design that needs them."""
        if design is not self._latest[0]:
            setting = design.compile_options, flow.Target.of(design.array)
            if setting not in self._compilations:
                self._compilations[setting] = self._compile(
                    compile_job(self._inputs.experiment.limits, *setting)
                )
            self._latest = design, self._compilations[setting]
        return self._latest[1]

    def submit(self, request: Request) -> None:
        compilation = self.compilations(request.design)[request.kernel]
        self._outstanding += 1
        if compilation.result is None:
            compilation.waiting.append(request)
        else:
            self._ready.append((request, compilation))

    def collect(self, seconds: float) -> Iterator[tuple[Request, Evaluation]]:
        """The requests that have finished, after waiting at most so long for one."""
        if not self._compilations:
            return
        finished = self._dispatch()
        for ticket, result in self._cluster.collect(0 if finished else seconds):
            if isinstance(ticket, Request):
                finished.append((ticket, _as_evaluation(result)))
            else:
                self._compiled(ticket, result)
        self._outstanding -= len(finished)
        self.cores = self._cluster.cores
        yield from finished

    def _compile(self, job: SandboxJob) -> dict[str, Compilation]:
        cluster, started = self._cluster, {name: Compilation() for name in self._inputs.kernels}
        for name, compilation in started.items():
            cluster.submit(compilation, job, self._kernels[name])
        return started

    def _compiled(self, compilation: Compilation, result: Any) -> None:
        if isinstance(result, bytes):
            # Shared by the driver and not by the task, so that it outlives the node that made it.
            compilation.result, compilation.shared = result, self._cluster.share(result)
        else:
            compilation.result = _as_evaluation(result, "compiling: ")
        self._ready.extend((request, compilation) for request in compilation.waiting)
        compilation.waiting.clear()

    def _dispatch(self) -> list[tuple[Request, Evaluation]]:
        """Starts as many requests as fit, and returns those whose kernel did not compile."""
        failed = []
        while self._ready and len(self._cluster) < self._cluster.capacity(self._depth):
            request, compilation = self._ready.popleft()
            if isinstance(compilation.result, Evaluation):
                failed.append((request, compilation.result))
            else:
                assert compilation.shared is not None
                job = evaluation_job(self._inputs, request.design, request.seed)
                self._cluster.submit(request, job, compilation.shared)
        return failed


def _as_evaluation(result: Evaluation | Failure, context: str = "") -> Evaluation:
    if isinstance(result, Evaluation):
        return result
    return Evaluation("timeout" if result.status == "timeout" else "crashed", context + result.message)
