"""Turning evaluations into cluster jobs, and compiling each kernel once for each setting."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

from dse.experiment.design import Design
from dse.experiment.sections import Limits
from dse.runtime import jobs
from dse.runtime.inputs import SweepInputs
from dse.runtime.packing import PackedCompilation
from dse.runtime.sandbox import Allowance, Failure
from dse.runtime.worker import SandboxJob
from neura import flow
from neura.flow.evaluation import Evaluation
from neura.mapping.strategy import BUILT_IN
from neura.options import CompileOptions

if TYPE_CHECKING:
    from dse.runtime.cluster import Cluster

COMPILE_ALLOWANCE = Allowance(600, 4 * 2**30)
"""The least that a compilation gets: it serves many evaluations, so one's limits may be too tight."""
Setting = tuple[CompileOptions, "flow.Target"]
"""All of a design that compiling depends on."""


class Request(NamedTuple):
    design: Design
    kernel: str
    seed: int


@dataclass(eq=False)
class Compilation:
    waiting: list[Request] = field(default_factory=list)
    result: PackedCompilation | Evaluation | None = None
    """None while it runs; an evaluation if it failed."""
    key: str = ""
    """Under which the cluster shares the result."""


def setting_of(design: Design) -> Setting:
    return design.compile_options, flow.Target.of(design.array)


def compile_job(limits: Limits, setting: Setting, kernel_key: str) -> SandboxJob:
    allowance = Allowance(*map(max, COMPILE_ALLOWANCE, (limits.seconds, limits.memory)))
    return SandboxJob(allowance, pickle.dumps(partial(jobs.compile_kernel, *setting)), (kernel_key,))


def evaluation_job(inputs: SweepInputs, design: Design, seed: int, *keys: str) -> SandboxJob:
    """`keys` are the kernel's and its compilation's."""
    limits, mapper = inputs.experiment.limits, design.parameters["mapper"]
    call = pickle.dumps(partial(jobs.evaluate, design, seed, inputs.plugins.get(mapper)))
    job = SandboxJob(Allowance(limits.seconds, limits.memory), call, keys)
    return job._replace(mapper=mapper) if mapper in BUILT_IN else job


class Scheduler:
    """Connects to the cluster when it first has work, so a sweep with nothing left to do starts no Ray."""

    def __init__(self, inputs: SweepInputs, connect: Callable[[], "Cluster"]) -> None:
        self._inputs, self._connect = inputs, connect
        self._adaptive = inputs.experiment.search.sampler not in ("grid", "random")
        self._kernel_keys: dict[str, str] = {}
        self._compilations: dict[Setting, dict[str, Compilation]] = {}
        self._latest: tuple[Design, Setting] | None = None
        self._finished: list[tuple[Request, jobs.Evaluated]] = []
        self._outstanding = 0
        self.cores = 0

    @cached_property
    def _cluster(self) -> "Cluster":
        return self._connect()

    def has_room(self) -> bool:
        """Whether a core could soon be idle. Requests that wait for a compilation occupy none."""
        if not self._outstanding:
            return True
        # An adaptive sampler chooses worse the more designs it has not heard back about.
        capacity = 2 * max(self._cluster.cores, 1) if self._adaptive else self._cluster.appetite
        return len(self._cluster) < capacity and self._outstanding < 4 * capacity

    def has_idle_core(self) -> bool:
        return len(self._cluster) < self._cluster.cores

    def compilations(self, design: Design, kernels: Iterable[str]) -> dict[str, Compilation]:
        """By kernel. Those given start now, if this is the first design that needs them."""
        if self._latest is None or self._latest[0] is not design:
            self._latest = design, setting_of(design)
        setting = self._latest[1]
        started = self._compilations.setdefault(setting, {})
        for name in kernels:
            if name not in started:
                started[name] = Compilation()
                job = compile_job(self._inputs.experiment.limits, setting, self._kernel_key(name))
                self._cluster.submit(started[name], job, alone=True)
        return started

    def submit(self, request: Request) -> None:
        compilation = self.compilations(request.design, [request.kernel])[request.kernel]
        self._outstanding += 1
        if compilation.result is None:
            compilation.waiting.append(request)
        else:
            self._evaluate(request, compilation)

    def collect(self, seconds: float) -> Iterator[tuple[Request, jobs.Evaluated]]:
        """The requests that have finished, after waiting at most so long for one."""
        if not self._compilations:
            return
        for ticket, result in self._cluster.collect(0 if self._finished else seconds):
            if isinstance(ticket, Compilation):
                self._compiled(ticket, result)
            else:
                failed = isinstance(result, Failure)
                self._finished.append(
                    (ticket, jobs.Evaluated(_as_evaluation(result), {}) if failed else result)
                )
        finished, self._finished = self._finished, []
        self._outstanding -= len(finished)
        self.cores = self._cluster.cores
        yield from finished

    def _kernel_key(self, name: str) -> str:
        if name not in self._kernel_keys:
            kernel = self._inputs.kernel(name)  # before Ray starts, since this may fail
            self._kernel_keys[name] = self._cluster.share(kernel)
        return self._kernel_keys[name]

    def _compiled(self, compilation: Compilation, result: Any) -> None:
        compilation.result = _as_evaluation(result, "compiling: ") if isinstance(result, Failure) else result
        if isinstance(result, PackedCompilation):
            # Shared by the driver and not by the task, so that it outlives the node that made it.
            compilation.key = self._cluster.share(result)
        for request in compilation.waiting:
            self._evaluate(request, compilation)
        compilation.waiting.clear()

    def _evaluate(self, request: Request, compilation: Compilation) -> None:
        if isinstance(compilation.result, Evaluation):
            self._finished.append((request, jobs.Evaluated(compilation.result, {})))
            return
        keys = self._kernel_keys[request.kernel], compilation.key
        self._cluster.submit(request, evaluation_job(self._inputs, request.design, request.seed, *keys))


def _as_evaluation(failure: Failure, context: str = "") -> Evaluation:
    return Evaluation("timeout" if failure.status == "timeout" else "crashed", context + failure.message)
