"""What the array does in each slot of the II, and the way that each value takes."""

from typing import Any, NamedTuple

from arch_space.spec import Array
from dashboards.measures import count
from dashboards.viewer.array_drawing import element_id, place
from neura.mapping.graph import Edge, Graph
from neura.mapping.legality import claims
from neura.mapping.result import Hop, Mapping
from neura.mapping.timing import latency


class TileWork(NamedTuple):
    state: str
    """`starts` or `continues` an operation, or `moves` or `holds` a result of it."""
    op: int
    cycle: int = 0
    """Of the operation's own, from 0."""


def describe_slots(graph: Graph, mapping: Mapping, array: Array) -> list[dict[str, Any]]:
    """For each slot, what each tile does, and whose value each link and register has."""
    tiles: list[dict[int, TileWork]] = [{} for _ in range(mapping.ii)]
    values: list[dict[str, int]] = [{} for _ in range(mapping.ii)]
    # Each kind of work is drawn over the kinds before it.
    held = list(claims(graph, array, mapping))
    for wanted, state in [("register", "holds"), ("link", "moves")]:
        for kind, position, slot, owner in held:
            if kind == wanted and isinstance(owner, tuple):
                values[slot][element_id(kind, *position)] = owner[0]
                tile = array.links[position[0]].source if kind == "link" else position[0]
                tiles[slot][tile] = TileWork(state, owner[0])
    cycles = [(cycle, at) for at, op in enumerate(graph.ops) for cycle in range(latency(op.name, array))]
    for cycle, at in sorted(cycles, reverse=True):
        work = TileWork("continues" if cycle else "starts", at, cycle)
        tiles[(mapping.times[at] + cycle) % mapping.ii][mapping.tiles[at]] = work
    return [
        {
            "tiles": {element_id("tile", tile): work._asdict() for tile, work in works.items()},
            "values": owners,
        }
        for works, owners in zip(tiles, values, strict=True)
    ]


def describe_route(array: Array, tile: int, edge: Edge, route: tuple[Hop, ...]) -> dict[str, Any]:
    """`tile` is the producer's."""
    ids, steps = [], [place(array, tile)]
    for hop in route:
        if hop.is_link:
            tile = array.links[hop.resource].target
            ids.append(element_id("link", hop.resource))
            steps.append(place(array, tile) + ("" if hop.cycles else " and on in the same cycle"))
        else:
            ids.append(element_id("register", tile, hop.resource))
            steps.append(f"register {hop.resource} for {count(hop.cycles, 'cycle')}")
    return {**edge._asdict(), "resources": ids, "route": " → ".join(steps)}
