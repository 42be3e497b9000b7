"""From how often each result was valid to the events that cost energy."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from arch_space.activity import Activity
from neura.codegen.program import Place, Program
from neura.ir import Op
from neura.ir.opcodes import LOADS, STORES, UNITS
from neura.ir.operation import Operation
from neura.mapping.timing import latency

_OVERHEAD_UNITS = frozenset({"phi", "grant", "constant", "return", "loop_control"})


def least_activity(ops: Sequence[Op], counts: np.ndarray, cycles: int) -> Activity:
    """What any mapping of `Graph.ops` does, given the dataflow interpreter's `result_counts`: no routing."""
    return _work([Operation.of(op) for op in ops], counts, cycles)


def _work(operations: Sequence[Operation], counts: np.ndarray, cycles: int) -> Activity:
    by_unit: Counter[tuple[str, int]] = Counter()
    loads = stores = 0
    for operation, count in zip(operations, counts.max(axis=1).tolist(), strict=True):
        if operation.name in LOADS:
            loads += count
        elif operation.name in STORES:
            stores += count
        elif count:
            bits = max((type.bits for type in operation.operand_types + operation.result_types), default=1)
            for unit in UNITS[operation.name]:
                by_unit[unit, bits] += count
    return Activity(cycles, dict(by_unit), loads, stores, (), 0, 0)


def activity(program: Program, counts: np.ndarray, cycles: int) -> Activity:
    """A route is the same in every wave, so each step of it happens as often as its value is valid."""
    valid = counts.tolist()
    transfers = [0] * len(program.array.links)
    held: dict[tuple[int, Place], list[tuple[int, int]]] = {}  # each register's writes: cycle and count
    writes = [(m.tile, m.time, m.target, valid[m.value[0]][m.value[1]]) for m in program.moves]
    reads = {(m.tile, m.time % program.ii, m.source) for m in program.moves}
    for one in program.instructions:
        last = (
            one.time + latency(one.operation.name, program.array) - 1 if program.array.timings else one.time
        )
        writes += [
            (one.tile, last, p, valid[one.id][n]) for n, places in enumerate(one.targets) for p in places
        ]
        reads.update((one.tile, one.time % program.ii, p) for p in one.sources if isinstance(p, Place))
    for tile, time, place, count in writes:
        if place.is_link:
            transfers[place.number] += count
        else:
            held.setdefault((tile, place), []).append((time, count))
    register_reads = sum(
        min(((slot - time - 1) % program.ii, count) for time, count in held[tile, place])[
            1
        ]  # the latest write
        for tile, slot, place in reads
        if (tile, place) in held
    )
    return replace(
        _work([one.operation for one in program.instructions], counts, cycles),
        link_transfers=tuple(transfers),
        register_writes=sum(count for register in held.values() for _, count in register),
        register_reads=register_reads,
    )


def total_activity(phases: Sequence[Activity]) -> Activity:
    return Activity(
        sum(phase.cycles for phase in phases),
        dict(sum((Counter(phase.operations) for phase in phases), Counter[tuple[str, int]]())),
        sum(phase.loads for phase in phases),
        sum(phase.stores for phase in phases),
        tuple(map(sum, zip(*(phase.link_transfers for phase in phases), strict=True))),
        sum(phase.register_writes for phase in phases),
        sum(phase.register_reads for phase in phases),
        sum(phase.idle_cycles for phase in phases),
        sum(phase.dram_bytes for phase in phases),
        sum(phase.config_loads for phase in phases),
    )


def useful_operations(program: Program, counts: np.ndarray) -> int:
    """Valid arithmetic and memory operations: all but those that only steer values."""
    useful = [one.id for one in program.instructions if _OVERHEAD_UNITS.isdisjoint(UNITS[one.operation.name])]
    return int(counts[useful, 0].sum())
