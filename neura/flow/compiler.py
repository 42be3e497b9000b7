"""Compiles a kernel into the partitions that an array may choose from."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from neura.errors import Mismatch, Unmappable
from neura.execution import control_flow
from neura.flow.demands import Demands, demands_of
from neura.flow.partitions import KernelVersion, Partition, PartitionBuilder
from neura.flow.variants import Proposal, Variant
from neura.frontend.load import Kernel
from neura.ir import Function
from neura.ir.sequence import RunPhase
from neura.options import CompileOptions
from neura.passes.nests.promises import check_promises
from neura.passes.nests.rewrites import rewrites
from neura.passes.phases.cutting import Cut, Cutter
from neura.passes.phases.loop_forest import add_preheaders
from neura.passes.phases.outlining import Outlined, PhaseCode, outline
from neura.passes.rewrite import copy_function, remove_unreachable
from neura.passes.target import Target

REASSOCIATION_TOLERANCE = 1e-4
"""With `reassociate`, a float may be off by this share of the largest magnitude in its buffer."""

_HOPELESS_RATIO, _HOPELESS_CYCLES = 1.6, 1000
"""A coarser cut needs fewer configuration words, so it is compiled unless it seems slower by both."""
_WORTH_OPENING = 0.9
_RELOAD_CYCLES = 200
_SHORT_KERNEL = 1000
"""Blocks that run."""
_MAX_SHRINKINGS = 12


@dataclass(frozen=True)
class Compiled:
    """What small memories need is compiled when an array first asks for it, so `Target` can ignore them."""

    builder: PartitionBuilder
    demands: Demands
    partitions: tuple[Partition, ...]
    """For arrays that hold all the data."""
    fault: str = ""
    """How a graph's run differs from the native one, which would be a fault of the compiler."""
    _streamed: dict[int, KernelVersion] = field(default_factory=dict)

    @property
    def kernel(self) -> Kernel:
        return self.builder.kernel

    @cached_property
    def variants(self) -> tuple[Variant, ...]:
        return tuple(v for partition in self.partitions for phase in partition.phases for v in phase.variants)

    @cached_property
    def version(self) -> KernelVersion:
        return _profiled(self.kernel.function, self.kernel)

    def streamed(self, capacity: int) -> KernelVersion:
        """The kernel with enough of its data in DRAM for that scratchpad. Raises `Unmappable`."""
        raise Unmappable(
            f"needs {self.demands.memory_bytes:,} bytes of scratchpad, the array has {capacity:,}"
        )

    def partitions_of(self, version: KernelVersion) -> list[Partition]:
        return _partitions(self.builder, version)

    def shortened(
        self, version: KernelVersion, excess: Callable[[list[Proposal], float], float]
    ) -> Partition | None:
        """Cuts ever finer, until no phase is too long.

        `excess` takes a phase's variants and its size before unrolling, and says by what factor it is.
        """
        cutter = Cutter(version.with_preheaders, version.block_counts, self.builder.target.tiles)
        for _ in range(_MAX_SHRINKINGS):
            code = _outlined(version, cutter, cutter.cut(open_loops=False))
            factors = {
                p.region: excess(self.builder.proposals(p), cutter.size(p.region)) for p in code.phases
            }
            if not (shares := {region: 1 / factor for region, factor in factors.items() if factor > 1}):
                return self.builder.build(version, code)
            if not cutter.shrink(shares):
                break
        return None


def compile_kernel(kernel: Kernel, options: CompileOptions, target: Target) -> Compiled:
    tolerance = REASSOCIATION_TOLERANCE if options.reassociate and options.opt == "full" else 0
    builder = PartitionBuilder(kernel, options, target, max(tolerance, kernel.tolerance))
    demands = demands_of(kernel)
    try:
        if options.opt == "baseline":
            version = KernelVersion(kernel.function, kernel.function, kernel.block_counts)
            return Compiled(builder, demands, (builder.build(version, _uncut(version)),))
        check_promises(kernel.function, kernel.inputs)
        partitions = (p for f in _forms(kernel) for p in _partitions(builder, _profiled(f, kernel)))
        return Compiled(builder, demands, tuple(partitions))
    except Mismatch as fault:
        return Compiled(builder, demands, (), str(fault))


def _forms(kernel: Kernel) -> list[Function]:
    """A copy for the inputs' sizes costs only its test, so it replaces a kernel that is not short."""
    if kernel.layers:  # its loops were generated in the order that its weights have
        return [kernel.function]
    forms = rewrites(kernel.function, kernel.inputs)
    is_versioned = any(form.blocks.keys() >= kernel.function.blocks.keys() for form in forms)
    return (
        forms
        if is_versioned and sum(kernel.block_counts.values()) > _SHORT_KERNEL
        else [kernel.function, *forms]
    )


def outermost_phases(kernel: Kernel, target: Target) -> Outlined:
    """The kernel cut between its outermost loops."""
    version = _profiled(kernel.function, kernel)
    cutter = Cutter(version.with_preheaders, version.block_counts, target.tiles)
    return _outlined(version, cutter, cutter.cut(open_loops=False))


def _profiled(function: Function, kernel: Kernel) -> KernelVersion:
    prepared = copy_function(function)
    add_preheaders(prepared)
    counts = control_flow.interpret(prepared, kernel.inputs).block_counts
    remove_unreachable(prepared)
    return KernelVersion(function, prepared, counts)


def _partitions(builder: PartitionBuilder, version: KernelVersion) -> list[Partition]:
    """No cut, one between the outermost loops, and one inside them, if they differ and have a chance."""
    cutter = Cutter(version.with_preheaders, version.block_counts, builder.target.tiles)
    finest, coarse = cutter.cut(open_loops=True), cutter.cut(open_loops=False)
    has_chance = cutter.uncut_cycles() <= _HOPELESS_RATIO * coarse.cycles + _HOPELESS_CYCLES
    is_rewrite = version.function is not builder.kernel.function and cutter.is_substantial(coarse)
    codes = [_uncut(version)] if has_chance and not is_rewrite else []
    cuts = [coarse] if not codes or cutter.is_substantial(coarse) else []
    if finest.cycles + _RELOAD_CYCLES * cutter.runs(finest) < _WORTH_OPENING * coarse.cycles:
        cuts = []  # the finest wins even if its phases never stay loaded
    cuts += [finest] if finest.cycles < _WORTH_OPENING * coarse.cycles else []
    codes += [_outlined(version, cutter, cut) for cut in cuts]
    return list(dict.fromkeys(builder.build(version, code) for code in codes))


def _uncut(version: KernelVersion) -> Outlined:
    phase = PhaseCode(version.function, version.block_counts, ())
    return Outlined((phase,), (RunPhase(0),))


def _outlined(version: KernelVersion, cutter: Cutter, cut: Cut) -> Outlined:
    if len(cut.regions) == 1:
        (phase,), sequence = _uncut(version)
        return Outlined((phase._replace(region=cut.regions[0]),), sequence)
    return outline(cutter.function, cutter.counts, cut.regions)
