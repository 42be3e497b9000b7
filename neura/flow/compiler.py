"""Compiles a kernel into the dataflow graphs that an array may choose from, and checks each one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from arch_space.activity import Activity
from neura.errors import Mismatch, Trap
from neura.execution import dataflow
from neura.execution.activity import least_activity
from neura.execution.compare import difference
from neura.flow.demands import Demands, demands_of
from neura.frontend.load import Kernel
from neura.ir.size import MAX_OPERATIONS, check_size
from neura.mapping.graph import Graph
from neura.options import CompileOptions
from neura.passes.legalise.legaliser import legalise
from neura.passes.optimise.if_conversion import Unstructured
from neura.passes.optimise.optimiser import Optimiser
from neura.passes.optimise.plans import Candidate, Planner, recurrence_of
from neura.passes.pipelines import baseline
from neura.passes.target import Target

REASSOCIATION_TOLERANCE = 1e-4
"""With `reassociate`, a float may be off by this share of the largest magnitude in its buffer."""

_SHORT_RECURRENCE = 4
"""Plain flattening gives no loop a shorter one."""
_LONG_KERNEL = 200_000_000
"""Operations. Past this, interpreting every candidate would take seconds, so only the likeliest stay."""


@dataclass(frozen=True)
class Variant:
    graph: Graph
    unroll: int
    """The iterations of the hottest source loop that one wave does."""
    run: dataflow.Run

    @cached_property
    def last_waves(self) -> list[int]:
        return self.run.last_waves.tolist()

    @cached_property
    def activity(self) -> Activity:
        """What it does on any array, routing and time aside."""
        return least_activity(self.graph.ops, self.run.result_counts, 0)

    def cycles(self, ii: int, times: Sequence[int]) -> int:
        """To the last store or return, if operations start at `times`."""
        ends = zip(self.last_waves, times, strict=True)
        return max(wave * ii + time + 1 for wave, time in ends if wave >= 0)


@dataclass(frozen=True)
class Compiled:
    kernel: Kernel
    variants: tuple[Variant, ...]
    demands: Demands
    tolerance: float
    fault: str = ""
    """How a graph's run differs from the native one, which would be a fault of the compiler."""


def compile_kernel(kernel: Kernel, options: CompileOptions, target: Target) -> Compiled:
    tolerance = REASSOCIATION_TOLERANCE if options.reassociate and options.opt == "full" else 0
    compiled = Compiled(kernel, (), demands_of(kernel), tolerance)
    try:
        candidates = _candidates(kernel, options, target) if options.opt == "full" else []
    except Unstructured:
        candidates = []
    try:
        variants = [Variant(c.graph, c.unroll, _check(c.graph, compiled)) for c in candidates]
        if graph := _plainly_flattened(kernel, options, target, candidates):
            variants.append(Variant(graph, 1, _check(graph, compiled)))
    except (Mismatch, Trap) as fault:
        return replace(compiled, fault=f"in the interpreter, {fault}")
    return replace(compiled, variants=tuple(variants))


def _plainly_flattened(
    kernel: Kernel, options: CompileOptions, target: Target, candidates: list[Candidate]
) -> Graph | None:
    """If the optimiser gave nothing, or a longer recurrence, as it may round loops that depend on data."""
    if not candidates:
        return Graph.of(legalise(baseline(kernel.function), target))
    if options.unroll not in ("auto", 1) or candidates[0].recurrence <= _SHORT_RECURRENCE:
        return None
    graph = Graph.of(legalise(baseline(kernel.function), target))
    is_shorter = (
        len(graph.ops) <= MAX_OPERATIONS
        and recurrence_of(graph, candidates[0].target) < candidates[0].recurrence
    )
    return graph if is_shorter else None


def _candidates(kernel: Kernel, options: CompileOptions, target: Target) -> list[Candidate]:
    optimiser = Optimiser(kernel.function, target, options.reassociate)
    planner = Planner(optimiser, kernel.block_counts)
    candidates = planner.candidates(options.unroll)
    if sum(candidate.waves * len(candidate.graph.ops) for candidate in candidates) <= _LONG_KERNEL:
        return candidates
    # The plainest stays, for an array that holds no other; the smallest of the fast ones maps best.
    fastest = min(candidate.cycles for candidate in candidates)
    fast = [candidate for candidate in candidates if candidate.cycles <= 1.1 * fastest]
    smallest = min(fast, key=lambda candidate: len(candidate.graph.ops))
    return [candidates[0]] if smallest is candidates[0] else [candidates[0], smallest]


def _check(graph: Graph, compiled: Compiled) -> dataflow.Run:
    kernel = compiled.kernel
    check_size(f"as a dataflow graph, '{kernel.function.name}'", len(graph.ops))
    # No plan takes more than a few waves for each block that the kernel runs.
    run = dataflow.interpret(
        graph.function, kernel.inputs, max_waves=16 * sum(kernel.block_counts.values()) + 100
    )
    if cause := difference(kernel.expected, run.state, compiled.tolerance):
        raise Mismatch(cause)
    if run.overrun:
        raise Mismatch(f"{run.overrun[0].label} acts in wave {run.overrun[1]}, after the return")
    return run
