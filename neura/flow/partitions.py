"""A kernel cut into phases in one way, with each phase's variants checked against the native run."""

import pickle
from dataclasses import dataclass, replace

from neura.codegen.layout import Storage
from neura.errors import Mismatch, Trap
from neura.execution import phased
from neura.execution.compare import difference
from neura.execution.dataflow import Run
from neura.flow.overlays import Overlays
from neura.flow.variants import Proposal, Variant, likeliest, propose
from neura.flow.versions import KernelVersion
from neura.frontend.load import Kernel
from neura.ir import PTR, Const, Function, Interface
from neura.ir.sequence import Command
from neura.options import CompileOptions
from neura.passes.phases.outlining import Outlined, PhaseCode
from neura.passes.target import Target

_LONG_KERNEL = 200_000_000
"""Operations. Past this, interpreting every variant would take seconds, so only the likeliest stay."""
_OPERATIONS_PER_RUN = 2000
"""Starting a phase takes the interpreter as long as these."""


@dataclass(frozen=True)
class Phase:
    variants: tuple[Variant, ...]
    lines: range
    """Of the source; empty if unknown."""


@dataclass(frozen=True, eq=False)
class Partition:
    interface: Interface
    phases: tuple[Phase, ...]
    overlays: Overlays
    storage: Storage

    @property
    def sequence(self) -> tuple[Command, ...]:
        """Without `Configure`: where those go depends on the phases' IIs."""
        return tuple(self.overlays.sequence)


class PartitionBuilder:
    """Compiles each phase, and checks each partition, only once."""

    def __init__(self, kernel: Kernel, options: CompileOptions, target: Target, tolerance: float) -> None:
        self.kernel, self.options, self.target, self.tolerance = kernel, options, target, tolerance
        self._work = _work(kernel.function, kernel.block_counts)
        self._proposals: dict[bytes, list[Proposal]] = {}
        self._partitions: dict[tuple[object, ...], Partition] = {}

    def proposals(self, phase: PhaseCode) -> list[Proposal]:
        if (key := _fingerprint(phase)) not in self._proposals:
            share = _work(phase.function, phase.block_counts) / self._work
            self._proposals[key] = propose(
                phase.function, phase.block_counts, self.options, self.target, share
            )
        return self._proposals[key]

    def build(self, version: KernelVersion, code: Outlined) -> Partition:
        """Raises `Mismatch` if a variant's run differs from the native one: a fault of the compiler."""
        if (key := (*map(_fingerprint, code.phases), code.sequence, version.remote)) not in self._partitions:
            try:
                self._partitions[key] = self._build(version, code)
            except (Mismatch, Trap) as fault:
                raise Mismatch(f"in the interpreter, {fault}") from None
        return self._partitions[key]

    def _build(self, version: KernelVersion, code: Outlined) -> Partition:
        proposed = [self.proposals(phase) for phase in code.phases]
        runs = sum(next(iter(phase.block_counts.values())) for phase in code.phases)
        work = sum(one[0].work for one in proposed) + _OPERATIONS_PER_RUN * runs
        if work * max(map(len, proposed)) > _LONG_KERNEL:
            proposed = [likeliest(one) for one in proposed]
        graphs = [proposal.graph for one in proposed for proposal in one]
        interface = version.interface(
            code, {n: g for graph in graphs for n, g in graph.function.globals.items()}
        )
        variants: list[list[Variant]] = [[] for _ in proposed]
        # One run checks one variant of every phase.
        for turn in range(max(map(len, proposed))):
            chosen = [one[min(turn, len(one) - 1)] for one in proposed]
            run = self._check(interface, chosen, code)
            reference = self._kept(run.first_runs[0]) if len(code.sequence) == 1 else None
            for number, (graph, unroll, _, _, fallback) in enumerate(chosen):
                if turn < len(proposed[number]):
                    variants[number].append(Variant(graph, unroll, fallback, run.profiles[number], reference))
        knows_null = any(Const(PTR, 0) in op.operands for graph in graphs for op in graph.ops)
        storage = replace(version.storage(code, interface, self.kernel.inputs), knows_null=knows_null)
        phases = tuple(
            Phase(tuple(own), _lines(one.function)) for own, one in zip(variants, code.phases, strict=True)
        )
        return Partition(interface, phases, Overlays(code.sequence, run.transitions), storage)

    def _kept(self, run: Run) -> Run | None:
        """Of a run too long to simulate. Every variant keeps one, so it shares the kernel's buffers."""
        if not run.checkpoint:
            return None
        checkpoint = run.checkpoint._replace(state=run.checkpoint.state.sharing(self.kernel.inputs))
        return replace(run, state=run.state.sharing(self.kernel.expected), checkpoint=checkpoint)

    def _check(self, interface: Interface, chosen: list[Proposal], code: Outlined) -> phased.PhasedRun:
        functions = [proposal.graph.function for proposal in chosen]
        # No plan takes more than a few waves for each block that the kernel runs.
        limit = 16 * sum(count for phase in code.phases for count in phase.block_counts.values()) + 100
        run = phased.interpret(interface, functions, code.sequence, self.kernel.inputs, max_waves=limit)
        if cause := difference(self.kernel.expected, run.state, self.tolerance):
            raise Mismatch(cause)
        for overrun in filter(None, (first.overrun for first in run.first_runs.values())):
            raise Mismatch(f"{overrun[0].label} acts in wave {overrun[1]}, after the return")
        return run


def _work(function: Function, counts: dict[int, int]) -> int:
    return sum(len(block.ops) * counts.get(label, 0) for label, block in function.blocks.items())


def _fingerprint(phase: PhaseCode) -> bytes:
    """Values compare by identity, but pickle numbers them as they come."""
    sizes = [len(buffer.data) for buffer in phase.function.globals.values()]
    return pickle.dumps((phase.function.blocks, phase.block_counts, sizes))


def _lines(function: Function) -> range:
    """From the first branch on: what is inlined from a helper above says little about where a phase is."""
    lines = [op.line for op in function.ops() if op.line and op.name not in ("br", "return")]
    branches = [op.line for op in function.ops() if op.line and op.name == "cond_br"]
    return range(min(branches or lines), max(lines) + 1) if lines else range(0)
