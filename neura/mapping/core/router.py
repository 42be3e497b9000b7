"""Adds one edge to its value's routing tree: maze expansion at the current prices, then a trace back."""

import numpy as np

from neura.jit import inline, inner, int64, spliced
from neura.mapping.core.maze import UNREACHED, due_time, expand_from_source, ready_time
from neura.mapping.core.mrrg import READ, REGISTER, UNIT, WRITE
from neura.mapping.core.occupancy import HOLD, ROOT, Routing, grow, rip_up, step_excess, step_resource
from neura.mapping.core.placement import UNROUTED, Placement, shortfall
from neura.mapping.core.randomness import below

_MAX_REPLANS = 64


@inner
def route(placement: Placement, routing: Routing, edge: np.void) -> None:
    """Joins an edge to its value's tree. Leaves it unrouted when no path has the right length."""
    if not edge["routed"] or shortfall(placement, edge) > 0:
        return
    goal, due = int64(placement.ops[edge["target"]]["tile"]), due_time(placement, edge)
    for replans in range(_MAX_REPLANS + 1):
        start = expand_from_source(placement, routing, edge, goal, int64(0), due, due)
        crowded = routing.tally[0]["fresh_node"] + (due - start) * routing.hops > len(routing.nodes)
        if crowded or routing.costs[due - start, goal] >= UNREACHED:
            rip_up(routing, edge)
            return
        if _follow(
            placement, routing, edge, _trace(placement, routing, start, goal, due), replans < _MAX_REPLANS
        ):
            return


@inline
def _trace(placement: Placement, routing: Routing, start: int, tile: int, due: int) -> int:
    """Writes the cheapest path to `routing.path`, last step first and then its origin. Returns its steps.

    Each step's `chain` is left as the most links by which it may arrive, if it goes on in the same cycle.
    """
    row, steps, links, following = due - start, 0, 0, int64(UNIT)
    while True:
        step = routing.path[steps]
        step["tile"], step["time"], step["chain"] = tile, start + row, links
        cost = int64(routing.chained[row, links - 1, tile] if links else routing.costs[row, tile])
        if cost == 0:
            return steps
        tile, links = _step_back(placement, routing, step, row, cost, following)
        step["slot"] = routing.slots[row - step["cycles"] + 1]
        step["users"], following = step_excess(routing, step), step_resource(step)
        row, steps = row if links else row - step["cycles"], steps + 1


@inline
def _step_back(
    placement: Placement, routing: Routing, step: np.void, row: int, cost: int, following: int
) -> tuple[int, int]:
    """Fills in one of the ways to reach `step` at that cost, at random, of those that lead on if any does.

    Returns the tile that it leaves, and the links that may come before it in the same cycle, or 0 for none.
    """
    costs, price, slots, tile = routing.costs, routing.price, routing.slots, step["tile"]
    origin, ties, links, spare = int64(tile), 0, 0, (step["chain"] or routing.hops) - 1
    for index in range(routing.first_port[0, tile], routing.first_port[0, tile + 1]):
        port = routing.ports[0, index]
        before, neighbour = row - port["latency"], int64(port["tile"])
        if before < 0 or (step["chain"] and port["latency"] > 1):
            continue
        rest = cost - price[slots[before + 1], port["resource"]]
        direct = costs[before, neighbour] == rest
        if direct or (spare and port["latency"] == 1 and routing.chained[row, spare - 1, neighbour] == rest):
            is_chosen, ties = _draw(placement, routing, int64(port["resource"]), following, ties)
            if is_chosen:
                step["link"], step["cycles"] = port["resource"], port["latency"]
                origin, links = neighbour, 0 if direct else spare
    longest_hold = placement.ii if routing.capacity[4 * tile + WRITE] and not step["chain"] else 0
    held = price[slots[row], 4 * tile + READ]
    for cycles in range(1, min(row, longest_hold) + 1):
        slot = slots[row - cycles + 1]
        held += price[slot, 4 * tile + REGISTER]
        if costs[row - cycles, tile] + price[slot, 4 * tile + WRITE] + held == cost:
            is_chosen, ties = _draw(placement, routing, int64(4 * tile + WRITE), following, ties)
            if is_chosen:
                step["link"], step["cycles"], origin, links = HOLD, cycles, int64(tile), 0
    return origin, links


@inline
def _draw(placement: Placement, routing: Routing, way: int, following: int, ties: int) -> tuple[bool, int]:
    """Reservoir sampling, in which a way with no crosspoint to the next step is only the last resort."""
    if len(routing.missing) and routing.missing[way, following]:
        return ties == 0, int64(ties)
    return below(placement.random, ties + 1) == 0, int64(ties + 1)


@inline
def _follow(placement: Placement, routing: Routing, edge: np.void, steps: int, may_stop: bool) -> bool:
    """Takes the traced path. It stops where the path meets itself an II later, which expansion missed."""
    node = _node_at(placement, routing, edge, routing.path[steps])
    if node != ROOT:
        routing.nodes[node]["users"] += 1
    left = steps
    while left:
        step = routing.path[left - 1]
        if may_stop and step["users"] < 0 <= step_excess(routing, step):
            break
        if routing.path[left]["time"] == step["time"]:
            step["chain"] = routing.nodes[node]["chain"] + 1
        else:
            step["chain"] = step["link"] != HOLD and step["cycles"] == 1
        node, left = grow(routing, node, step), left - 1
    rip_up(routing, edge)
    edge["leaf"] = node
    return left == 0


@inline
def _node_at(placement: Placement, routing: Routing, edge: np.void, place: np.void) -> int:
    if place["time"] > ready_time(placement, edge):
        for sibling in range(edge["first_sibling"], edge["end_sibling"]):
            index = int64(placement.edges[sibling]["leaf"])
            while index != ROOT and routing.nodes[index]["time"] >= place["time"]:
                node = routing.nodes[index]
                fits = not place["chain"] or 0 < node["chain"] <= place["chain"]
                if fits and node["time"] == place["time"] and node["tile"] == place["tile"]:
                    return index
                index = int64(node["parent"])
    return int64(ROOT)


@spliced
def route_operation(placement: Placement, routing: Routing, index: int) -> None:
    """Routes an operation's unrouted edges to those that are placed."""
    op = placement.ops[index]
    for position in range(op["first_edge"], op["end_edge"]):
        edge = placement.edges[placement.incident[position]]
        if (
            edge["leaf"] == UNROUTED
            and min(placement.ops[edge["source"]]["tile"], placement.ops[edge["target"]]["tile"]) >= 0
        ):
            route(placement, routing, edge)


@inner
def rip_up_operation(placement: Placement, routing: Routing, index: int) -> None:
    op = placement.ops[index]
    for position in range(op["first_edge"], op["end_edge"]):
        rip_up(routing, placement.edges[placement.incident[position]])
