"""Finds what kernels need of an array, from the plainest graph of each phase. Nothing is mapped."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, reduce
from itertools import takewhile
from operator import or_
from typing import NamedTuple

from arch_space.build import build_array
from arch_space.spec import Array
from arch_space.units import FLOAT
from neura.codegen.layout import Storage, scratchpad_bytes
from neura.errors import CompileError
from neura.flow.needs import Needs, fitted
from neura.flow.variants import propose
from neura.flow.versions import KernelVersion
from neura.frontend.kernel import Kernel
from neura.garbage import seldom_collected
from neura.ir import I1, Op
from neura.ir.capacities import computes_on_floats, encoding_fault, routed_strides
from neura.ir.opcodes import LOADS, OPERATIONS, STORES, UNITS
from neura.mapping.timing import busy_cycles
from neura.options import CompileOptions
from neura.passes.optimise.plans import recurrence_of
from neura.passes.phases.outlining import PhaseCode
from neura.passes.target import Target

LATENCIES = "realistic"

_WORTHWHILE = 1.5
"""How many times longer a kernel may take on words of half the width, which nearly halve the area."""
_HOT_PHASES = 3
_HIDDEN_RECURRENCE, _SHORT_RECURRENCE = 4, 24
_CONTROL = frozenset({"loop_control", "phi", "grant", "return"})
_LONG_KERNEL = 20_000
"""Operations that run."""
_RESIDENT_SLOTS = 2000
"""A loop of up to so many gets words for all its pieces, or each of its iterations would reload the array."""
_PADDING = 64
"""Bytes that moving a buffer to the bank of the mapper's choice may take."""


class _Plain(NamedTuple):
    ops: tuple[Op, ...]
    recurrence: int


def needs_of(kernels: Iterable[Kernel]) -> Needs:
    return reduce(or_, map(_needs, kernels))


def fitted_array(kernel: Kernel, options: CompileOptions) -> Array:
    """A 4x4 mesh with what the kernel needs."""
    return build_array(latencies=LATENCIES, **fitted(_needs(kernel), options=options))


@seldom_collected()
def _needs(kernel: Kernel) -> Needs:
    version = KernelVersion.of(kernel.function, kernel.inputs)
    code = version.outermost_phases(Target.of(build_array()).tiles)
    memory_bytes = _memory_bytes(version.storage(code, version.interface(code), kernel.inputs))
    types = {value.type for op in kernel.function.ops() for value in (*op.operands, *op.results)}
    float_bits = max((type.bits for type in types if type.kind == "float"), default=0)

    @cache
    def probe(bits: int) -> Array:
        # Without a divider, a division by a constant becomes a product.
        return build_array(word_bits=bits, memory_bytes=memory_bytes, dividers="none", latencies=LATENCIES)

    @cache
    def plain(phase: int, bits: int) -> _Plain:
        function, counts, _ = code.phases[phase]
        target = Target.of(probe(bits))
        graphs = [proposal.graph for proposal in propose(function, counts, CompileOptions(unroll=1), target)]
        return _Plain(graphs[0].ops, min(recurrence_of(graph, target) for graph in graphs))

    work = Counter({number: _executed(phase) for number, phase in enumerate(code.phases)})
    hot = dict(work.most_common(_HOT_PHASES))

    def holds(phase: int, bits: int) -> bool:
        """Even a phase that seldom runs sets the configuration words."""
        ops, recurrence = plain(phase, bits)
        is_short = recurrence <= _SHORT_RECURRENCE or recurrence <= 2 * plain(phase, 2 * bits).recurrence
        return is_short and not any(encoding_fault(op, probe(bits)) for op in ops)

    def is_worthwhile(bits: int) -> bool:
        try:
            slowdown = sum(count * _slowdown(plain(n, 2 * bits), plain(n, bits)) for n, count in hot.items())
            return slowdown <= _WORTHWHILE * sum(hot.values()) and all(holds(n, bits) for n in work)
        except CompileError:  # split into words, it has too many operations
            return False

    # Floats keep the links and registers wide.
    bits = min(takewhile(is_worthwhile, (32,) if float_bits else (32, 16, 8)), default=64)
    phases = [plain(number, bits) for number in work]
    recurring = [plain(n, bits) for n in work if next(iter(code.phases[n].block_counts.values())) > 1]
    return _summed(phases, recurring, probe(bits), float_bits, work.total())


def _executed(phase: PhaseCode) -> int:
    return sum(len(block.ops) * phase.block_counts.get(at, 0) for at, block in phase.function.blocks.items())


def _slowdown(wide: _Plain, narrow: _Plain) -> float:
    """Unrolling hides a short recurrence, and then only the work on data counts, not the loops' own."""
    count = _data_ops if wide.recurrence < _HIDDEN_RECURRENCE else len
    growth = count(narrow.ops) / max(1, count(wide.ops))
    return max(growth, narrow.recurrence / max(wide.recurrence, _HIDDEN_RECURRENCE))


def _data_ops(ops: Sequence[Op]) -> int:
    conditions = (op for op in ops if op.results and op.result.type == I1)
    return len({op for op in ops if _CONTROL.isdisjoint(UNITS[op.name])}.difference(conditions))


def _memory_bytes(storage: Storage) -> int:
    padded = replace(storage, sizes={key: size + _PADDING for key, size in storage.sizes.items()})
    # A finer cut keeps more values in memory.
    return scratchpad_bytes(padded) + 2 * _PADDING


def _summed(
    phases: list[_Plain], recurring: list[_Plain], array: Array, float_bits: int, executed: int
) -> Needs:
    """The `recurring` phases are the pieces of loops that are too long for one."""
    ops = [op for phase in phases for op in phase.ops]
    # `baseline` fuses nothing, and a fused operation's parts are not always together.
    names = {name for op in ops for name in (op.name, *(OPERATIONS[op.name].body or ()))}
    units = {unit for name in names for unit in UNITS[name]}
    if not units & {"fadd", "fmul"} and (units & FLOAT or any(map(computes_on_floats, ops))):
        units.add("fadd")

    def slots(phase: _Plain, *of: str) -> int:
        return sum(busy_cycles(op.name, array) for op in phase.ops if not of or {*of} & {*UNITS[op.name]})

    in_loops = sum(map(slots, recurring))
    return Needs(
        word_bits=array.word_bits if units & FLOAT else max(array.word_bits, float_bits),
        float_bits=max(float_bits, 32),
        units=" ".join(sorted(units)),
        memory_bytes=array.memory_bytes or 0,
        recurrence=max(
            max(phase.recurrence for phase in phases), *(busy_cycles(name, array) for name in names)
        ),
        slots=max(*map(slots, phases), in_loops * (in_loops <= _RESIDENT_SLOTS)),
        accesses=max(sum(op.name in LOADS | STORES for op in phase.ops) for phase in phases),
        counters=max(slots(phase, "loop_control") for phase in phases),
        address_terms=max(len(routed_strides(op)) for op in ops),
        divider_share=max(slots(phase, "div", "fdiv") / slots(phase) for phase in phases),
        fmath_share=max(slots(phase, "fmath") / slots(phase) for phase in phases),
        all_slots=sum(map(slots, phases)),
        all_recurrences=sum(phase.recurrence for phase in phases),
        is_long=executed >= _LONG_KERNEL,
    )
