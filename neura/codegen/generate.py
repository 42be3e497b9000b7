"""From a mapping to instructions."""

from arch_space.spec import Array
from neura.codegen.program import Instruction, Move, Place, Program
from neura.errors import Mismatch
from neura.ir import Argument, Function, Immediate, Interface, Operand, Value
from neura.ir.operation import Operation
from neura.mapping.graph import Graph
from neura.mapping.result import Mapping


def generate(graph: Graph, mapping: Mapping, array: Array) -> Program:
    """The producer writes a route's first place, the user reads its last, and moves join them."""
    routed: dict[tuple[int, int], Place] = {}
    targets: list[list[list[Place]]] = [[[] for _ in op.results] for op in graph.ops]
    moves = []
    written = set()  # routes of one value share their common part
    for edge, route in zip(graph.edges, mapping.routes, strict=True):
        value, tile, previous = (edge.source, edge.result), mapping.tiles[edge.source], None
        bypasses = False
        for hop in route:
            place = Place(hop.is_link, hop.resource)
            if place != previous and (write := (value, tile, place, hop.time)) not in written:
                written.add(write)
                if previous is None:
                    targets[edge.source][edge.result].append(place)
                else:
                    moves.append(Move(tile, hop.time, previous, place, edge.distance > 0, value, bypasses))
            tile, previous = array.links[hop.resource].target if hop.is_link else tile, place
            bypasses = hop.cycles == 0
        if previous is None:
            raise Mismatch(
                f"operand {edge.slot} of {Operation.of(graph.ops[edge.target]).label} has no route"
            )
        routed[edge.target, edge.slot] = previous

    immediates = _immediates(graph.function)
    instructions = []
    for index, op in enumerate(graph.ops):
        sources = tuple(
            routed[index, slot] if (index, slot) in routed else immediates[x] if isinstance(x, Value) else x
            for slot, x in enumerate(op.operands)
        )
        place_and_time = mapping.tiles[index], mapping.times[index]
        results = tuple(map(tuple, targets[index]))
        instructions.append(Instruction(index, *place_and_time, Operation.of(op), sources, results))
    return Program(Interface.of(graph.function), array, mapping.ii, tuple(instructions), tuple(moves))


def _immediates(function: Function) -> dict[Operand, Immediate]:
    """The values that need no route: the kernel's arguments, and moves of those and of constants."""
    found: dict[Operand, Immediate] = {
        param: Argument(param.type, index) for index, param in enumerate(function.entry.params)
    }
    for op in function.ops():
        if op.name == "data_mov":
            source = found.get(op.operands[0], op.operands[0])
            if not isinstance(source, Value):
                found[op.result] = source
    return found
