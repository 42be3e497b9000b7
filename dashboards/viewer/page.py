"""The viewer's page: the array slot by slot, the dataflow graph and the source."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from arch_space.spec import Array
from dashboards.measures import count, number
from dashboards.page import packed, render
from dashboards.viewer import array_drawing, graph_drawing
from dashboards.viewer.array_drawing import place
from neura.flow.evaluation import PhaseRow
from neura.ir import Address, Argument, Const, Operand
from neura.mapping.bounds import bounds
from neura.mapping.graph import Edge, Graph
from neura.mapping.legality import claims
from neura.mapping.result import Hop, Mapping
from neura.mapping.utilization import utilization
from userfiles.errors import InputError


class Mapped(NamedTuple):
    """A legal mapping, and what it was made from."""

    kernel: str
    graph: Graph
    mapping: Mapping
    array: Array
    source: str
    design: str = ""
    run: PhaseRow | None = None
    phase: tuple[int, int] = (0, 1)
    """Its number, and how many the kernel has."""


def choose_phase(number: int, phases: int) -> int:
    if number not in range(phases):
        raise InputError(f"the kernel has no phase {number}; choose from 0 to {phases - 1}")
    return number


def viewer_html(mapped: Mapped) -> str:
    _, graph, mapping, array, *_ = mapped
    bound = bounds(graph, array)
    cycle = bound.critical_cycle
    slots = _slots(mapped)
    registers = {claim.place for claim in claims(graph, array, mapping) if claim.kind == "register"}
    used = utilization(graph, array, mapping)
    run, (phase, phases) = mapped.run, mapped.phase
    facts = {
        **({"phase": f"{phase} of 0–{phases - 1}"} if phases > 1 else {}),
        "II": f"{mapping.ii}",
        "RecMII": f"{bound.rec_mii}",
        "ResMII": f"{bound.res_mii}",
        **({"unrolled": f"×{run.unroll_factor}", "cycles": number(run.cycles)} if run else {}),
        "operations": f"{len(graph.ops)}",
        "units busy": f"{used.fu:.0%}",
        "links busy": f"{used.link:.0%}",
        "registers busy": f"{used.register:.0%}",
    }
    data = {
        "slots": slots,
        "ops": list(_operations(mapped)),
        "edges": [
            _edge(mapped, edge, route) for edge, route in zip(graph.edges, mapping.routes, strict=True)
        ],
        "critical": cycle,
    }
    return render(
        "viewer.html",
        mapped=mapped,
        facts=facts,
        board=array_drawing.draw_array(array, registers),
        flow=graph_drawing.draw_graph(graph, mapping),
        tile_size=array_drawing.TILE,
        node_size=graph_drawing.NODE,
        cycle=cycle,
        critical_edges=set(zip(cycle, (*cycle[1:], *cycle[:1]), strict=True)),
        lines=mapped.source.rstrip().split("\n") if mapped.source else [],
        used_lines={op.line for op in graph.ops},
        data=packed(data),
    )


def _key(kind: str, *position: int) -> str:
    """The id of a tile, link or register in the page."""
    return "-".join([kind, *map(str, position)])


def _slots(mapped: Mapped) -> list[dict[str, int]]:
    """In each slot, the operation that runs on a tile, or made the value on a link or in a register."""
    slots: dict[int, dict[str, int]] = defaultdict(dict)
    for kind, position, slot, owner in claims(mapped.graph, mapped.array, mapped.mapping):
        if isinstance(owner, tuple):  # not a register file's port
            slots[slot][_key(kind, *position)] = owner[0]
    return [slots[slot] for slot in range(mapped.mapping.ii)]


def _operations(mapped: Mapped) -> Iterator[dict[str, Any]]:
    graph, mapping = mapped.graph, mapped.mapping
    routed = {(edge.target, edge.slot) for edge in graph.edges}
    for index, (op, tile, time) in enumerate(zip(graph.ops, mapping.tiles, mapping.times, strict=True)):
        immediates = [
            _immediate(graph, each) for slot, each in enumerate(op.operands) if (index, slot) not in routed
        ]
        yield {
            "name": op.name,
            "tile": _key("tile", tile),
            "place": place(mapped.array, tile),
            "time": time,
            "line": op.line,
            "variant": op.attrs.get("cmpType") or op.attrs.get("cast_type") or "",
            "immediates": immediates,
        }


def _immediate(graph: Graph, operand: Operand) -> str:
    match operand:
        case Const():
            return f"{operand.number:.9g}" if operand.type.kind == "float" else str(operand.number)
        case Address():
            return operand.name
        case Argument():
            return graph.function.params[operand.index].name
        case _:
            return graph.function.params[graph.function.entry.params.index(operand)].name


def _edge(mapped: Mapped, edge: Edge, route: tuple[Hop, ...]) -> dict[str, Any]:
    array, tile = mapped.array, mapped.mapping.tiles[edge.source]
    keys, steps = [], [place(array, tile)]
    for hop in route:
        if hop.is_link:
            tile = array.links[hop.resource].target
            keys.append(_key("link", hop.resource))
            steps.append(place(array, tile))
        else:
            keys.append(_key("register", tile, hop.resource))
            steps.append(f"register {hop.resource} for {count(hop.cycles, 'cycle')}")
    return {**edge._asdict(), "resources": keys, "route": " → ".join(steps)}
