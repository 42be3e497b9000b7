"""From a placement to a finished mapping: the router as strategies use it."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from neura.mapping.fabric import REGISTER
from neura.mapping.negotiation import Negotiation
from neura.mapping.problem import Layout, Problem
from neura.mapping.registers import assign_registers
from neura.mapping.resources import HOLD, ROOT, used_nodes
from neura.mapping.result import Hop, Mapping

_PATIENCE_PER_EDGE = 5_000
_REGISTER_RETRIES = 4


def route_placement(
    problem: Problem, ii: int, tiles: Sequence[int], times: Sequence[int], *, move: bool = False
) -> Mapping | None:
    """Routes operations placed on `tiles` at `times`, or returns None. With `move`, it may shift some."""
    if ii < problem.bounds.mii or not set(tiles) <= set(range(len(problem.array.tiles))):
        return None
    start = min(times)
    layout = problem.layout(ii, spare=max(times) - start)
    layout.ops["tile"], layout.ops["time"] = tiles, [int(layout.window[0]) + time - start for time in times]
    negotiation = Negotiation(problem.fabric, layout)
    patience = _PATIENCE_PER_EDGE * len(layout.edges)
    return None if negotiation.run(patience, move=move) else finish(problem, negotiation, patience, move=move)


def finish(problem: Problem, negotiation: Negotiation, patience: int, *, move: bool) -> Mapping | None:
    """The mapping of a settled negotiation. A tile whose holds do not pack must make do with fewer."""
    for _ in range(_REGISTER_RETRIES):
        found = extract(problem, negotiation.layout, used_nodes(negotiation.traffic))
        if isinstance(found, Mapping):
            return found
        for tile in found:
            resource = 4 * tile + REGISTER
            negotiation.traffic.capacity[resource] = negotiation.traffic.users[:, resource].max() - 1
        if negotiation.run(patience, move=move):
            break
    return None


def extract(problem: Problem, layout: Layout, trees: np.ndarray) -> Mapping | list[int]:
    """The mapping of a layout that has no conflicts, or the tiles whose holds do not pack."""
    nodes = trees.tolist()
    start, first_link = int(layout.ops["time"].min()), 4 * len(problem.array.tiles)
    hops: dict[int, Hop] = {}
    holds: defaultdict[int, dict[int, tuple[int, int]]] = defaultdict(dict)
    for index, (tile, end, cycles, link, _, users, _) in enumerate(nodes):
        if users and link == HOLD:
            holds[tile][index] = end - cycles - start, cycles
        elif users:
            hops[index] = Hop(True, link - first_link, end - cycles - start, cycles)
    crowded = []
    for tile, spans in holds.items():
        registers = assign_registers(list(spans.values()), layout.ii, problem.array.tiles[tile].registers)
        if registers is None:
            crowded.append(tile)
        else:
            hops |= {i: Hop(False, r, *span) for (i, span), r in zip(spans.items(), registers, strict=True)}
    if crowded:
        return crowded
    routes = []
    for index in layout.edges["leaf"][problem.edge_rows].tolist():
        backwards = []
        while index != ROOT:
            backwards.append(hops[index])
            index = nodes[index][4]
        routes.append(tuple(reversed(backwards)))
    times = layout.ops["time"] - start
    return Mapping(layout.ii, tuple(layout.ops["tile"].tolist()), tuple(times.tolist()), tuple(routes))
