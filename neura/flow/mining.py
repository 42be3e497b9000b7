"""Finds the custom units that do most for some kernels: instruction-set extension by greedy selection.

Candidates are cones, that is, expressions with one result, as in Atasu, Pozzi and Ienne (DAC 2003). They
are grown from each operation of the mapped graphs and not searched exhaustively, and each is judged by the
bounds on II with it, so that shortening a recurrence counts for what it is worth.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from arch_space.cost import Hardware
from arch_space.custom_entries import UnitEntry, with_custom_units
from arch_space.custom_units import CUSTOM_UNITS, INPUT_NAMES, Body
from arch_space.spec import Array
from arch_space.technology import CostTable, default_table
from neura.errors import Unmappable
from neura.flow.compiler import compile_kernel
from neura.flow.stages import evaluate
from neura.frontend.kernel import Kernel
from neura.ir import Const, Function, Op, Operand, Value
from neura.ir.custom import body_of, can_join
from neura.mapping.bounds import bounds
from neura.mapping.graph import Graph
from neura.options import CompileOptions, MapOptions
from neura.passes.legalise.custom import as_table, use_custom_units
from neura.passes.rewrite import copy_function, producers_of
from neura.passes.target import FAN_IN, Target

_MAX_STEPS, _CONES_A_ROOT, _SHORTLIST = 8, 24, 10
_LATENCIES = (1, 2, 3, 4, 6)
_PLACEMENTS = ("one_tile", "checkerboard", "all")
_LEAST_SHARE = 0.02
_BUILT_IN = ("shl", "lshr", "ashr", "and", "or")
"""Their constants are part of a unit, since they then cost no logic. Others' are operands, for more uses."""


@dataclass(frozen=True)
class FoundUnit:
    entry: UnitEntry
    time_saved: float
    """The share of the kernels' time that it is predicted to save, beside the units found before it."""
    added_area: float
    """As a share of the array's, with those units."""


class _Loop(NamedTuple):
    function: Function
    share: float
    """Of all the kernels' time, for each cycle of the bound on its II."""


def find_units(
    kernels: Sequence[Kernel], array: Array, count: int, table: CostTable | None = None
) -> list[FoundUnit]:
    """At most `count`, the best first. Kernels weigh equally, and one that does not map has no say."""
    table, found = table or default_table(), []
    loops = [loop for kernel in kernels for loop in _loops(kernel, array, 1 / len(kernels))]
    for number in range(min(count, len(CUSTOM_UNITS) - len(array.custom_units))):
        hardware = Hardware(array, table)
        offers = [
            offer
            for body in _shortlist(loops, array)
            for offer in _offers(UnitEntry(name=f"found{number}", body=str(body)), loops, hardware)
        ]
        if not (gainful := [offer for offer in offers if offer.time_saved > 0]):
            break
        found.append(min(gainful, key=lambda one: (1 - one.time_saved) * (1 + one.added_area)))
        array = with_custom_units(array, [found[-1].entry])
        loops = [loop._replace(function=with_units_used(loop.function, array)) for loop in loops]
    return found


def _loops(kernel: Kernel, array: Array, weight: float) -> Iterator[_Loop]:
    outcome = evaluate(
        compile_kernel(kernel, CompileOptions(), Target.of(array)), array, MapOptions(effort=0.25)
    )
    for row, (graph, _) in zip(outcome.evaluation.phases, outcome.phases, strict=False):
        share = row.waves * row.ii / (outcome.evaluation.cycles or 1)
        if share >= _LEAST_SHARE:
            yield _Loop(graph.function, weight * min(share, 1) / _least_ii(graph, array))


def _least_ii(graph: Graph, array: Array) -> float:
    """Not rounded up, since unrolling by another factor can use a fraction of a slot."""
    found = bounds(graph, array)
    return max(found.rec_mii, found.bottlenecks[0].slots / found.bottlenecks[0].tiles)


def with_units_used(function: Function, array: Array) -> Function:
    function = copy_function(function)
    use_custom_units(function, array.custom_units)
    return function


def _offers(entry: UnitEntry, loops: Sequence[_Loop], before: Hardware) -> Iterator[FoundUnit]:
    """On several sets of tiles, and at each latency up to the first that leaves the clock as it is."""
    base = before.array
    graphs = [Graph.of(with_units_used(loop.function, with_custom_units(base, [entry]))) for loop in loops]
    old = [_least_ii(Graph.of(loop.function), base) for loop in loops]
    for latency in _LATENCIES:
        for tiles in _PLACEMENTS:
            placed = entry.model_copy(update={"latency": latency, "tiles": tiles})
            after = Hardware(with_custom_units(base, [placed]), before.table)
            try:
                new = [_least_ii(graph, after.array) for graph in graphs]
            except Unmappable:
                continue
            cycles = 1 - sum(loop.share * (a - b) for loop, a, b in zip(loops, old, new, strict=True))
            yield FoundUnit(
                placed, 1 - cycles * after.clock_ns / before.clock_ns, after.area_mm2 / before.area_mm2 - 1
            )
        if after.clock_ns <= before.clock_ns:
            return


def _shortlist(loops: Sequence[_Loop], array: Array) -> list[Body]:
    """By the slots that they free, or the cycles that they take out of a recurrence that sets the II."""
    worth: dict[Body, float] = defaultdict(float)
    for function, share in loops:
        graph = Graph.of(function)
        found = bounds(graph, array)
        recurring = {
            graph.ops[index].results[0] for index in found.critical_cycle if graph.ops[index].results
        }
        for body, results in cones_in(function, recurring):
            if found.rec_mii >= found.res_mii:
                worth[body] += share * max(len(recurring & results) - 1, 0)
            worth[body] += share * (len(results) - 1) / len(array.tiles)
    return sorted(worth, key=lambda body: -worth[body])[:_SHORTLIST]


def cones_in(function: Function, recurring: set[Value]) -> Iterator[tuple[Body, set[Value]]]:
    """A cone takes in an operation that only it uses, or one on the recurrence, which may be done twice."""
    producers = producers_of(function)
    lookups = (
        as_table(op, function.globals, producers) or op for op in function.ops() if len(op.results) == 1
    )
    pure: dict[Operand, Op] = {op.result: op for op in lookups if can_join(op)}
    order = {op: position for position, op in enumerate(pure.values())}
    uses = Counter(operand for op in function.ops() for operand in op.operands)
    for root in pure.values():
        cones = [frozenset({root})]
        for cone in cones:
            ops = sorted(cone, key=order.__getitem__)
            inputs, inside = _inputs(ops), Counter(operand for op in ops for operand in op.operands)
            routed = sum(isinstance(operand, Value) for operand in inputs)
            if len(ops) > 1 and 0 < routed <= FAN_IN and len(inputs) <= len(INPUT_NAMES):
                yield body_of(ops, inputs), {op.result for op in ops}
            for value in inputs if len(ops) < _MAX_STEPS else ():
                joins = value in pure and (inside[value] >= uses[value] or value in recurring)
                if joins and len(cones) < _CONES_A_ROOT and cone | {pure[value]} not in cones:
                    cones.append(cone | {pure[value]})


def _inputs(ops: Sequence[Op]) -> list[Operand]:
    made = {op.result for op in ops}
    operands = (
        operand
        for op in ops
        for operand in op.operands
        if operand not in made and not (isinstance(operand, Const) and op.name in _BUILT_IN)
    )
    return list(dict.fromkeys(operands))
