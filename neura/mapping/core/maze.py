"""Maze expansion (Lee, 1961) on the MRRG: the least price for a value to be on each tile in each cycle.

Every step takes time, so the graph is acyclic and dynamic programming replaces Dijkstra's queue. It fills
`Routing.costs` one cycle a row, forward from a value's tree or backward from a consumer, near the direct way.
Where a value may cross several links in a cycle, as on HyCUBE, each row has a layer for each further link.
"""

import numpy as np

from neura.jit import inline, inner, int64
from neura.mapping.core.mrrg import READ, REGISTER, WRITE
from neura.mapping.core.occupancy import LINK_PRICE, REGISTER_PRICE, ROOT, Routing
from neura.mapping.core.placement import Placement

UNREACHED = 1 << 29
DETOUR = 2
LOOK_BACK = 2


@inline
def ready_time(placement: Placement, edge: np.void) -> int:
    return placement.ops[edge["source"]]["time"] + edge["delay"] - 1


@inline
def due_time(placement: Placement, edge: np.void) -> int:
    return placement.ops[edge["target"]]["time"] + edge["waves"] * placement.ii


@inner
def expand_from_source(
    placement: Placement, routing: Routing, edge: np.void, goal: int, radius: int, first: int, last: int
) -> int:
    """Prices arrivals within `radius` of `goal` in cycles `first` to `last`. Returns row 0's cycle."""
    root, ready = int64(placement.ops[edge["source"]]["tile"]), ready_time(placement, edge)
    anchor, anchor_time = _anchor(placement, routing, edge, goal, first)
    start = max(ready, anchor_time - placement.ii - LOOK_BACK * routing.stride)
    rows = last - start + 1
    _clear(routing, rows)
    if start == ready:
        routing.costs[0, root] = 0
    for sibling in range(edge["first_sibling"], edge["end_sibling"]):
        index = placement.edges[sibling]["leaf"]
        while index != ROOT and routing.nodes[index]["time"] >= start:
            node = routing.nodes[index]
            if node["time"] <= last:
                if routing.costs[node["time"] - start, node["tile"]] == 0:
                    break
                routing.costs[node["time"] - start, node["tile"]] = 0
                if node["chain"]:
                    routing.chained[node["time"] - start, node["chain"] - 1 :, node["tile"]] = 0
            index = node["parent"]
    reach = placement.distance[anchor, goal] + _detour(placement, routing, radius, last - anchor_time)
    for tile in range(len(placement.distance)):
        if placement.distance[anchor, tile] + placement.distance[tile, goal] <= reach:
            onward = max(0, placement.transit[tile, goal] - radius)
            _include(routing, tile, ready + placement.transit[root, tile] - start, rows - 1 - onward)
    _expand(routing, start, rows, 0)
    return start


@inner
def expand_from_sink(
    placement: Placement, routing: Routing, edge: np.void, goal: int, radius: int, first: int
) -> None:
    """Prices departures within `radius` of `goal` from cycle `first` on. Row 0 is the cycle of the use."""
    consumer, due = placement.ops[edge["target"]]["tile"], due_time(placement, edge)
    rows = due - first + 1
    _clear(routing, rows)
    routing.costs[0, consumer] = 0
    reach = placement.distance[goal, consumer] + _detour(placement, routing, radius, rows)
    for tile in range(len(placement.distance)):
        if placement.distance[goal, tile] + placement.distance[tile, consumer] <= reach:
            onward = max(0, placement.transit[goal, tile] - radius)
            _include(routing, tile, placement.transit[tile, consumer], rows - 1 - onward)
    _expand(routing, due, rows, 1)


@inline
def _anchor(placement: Placement, routing: Routing, edge: np.void, goal: int, due: int) -> tuple[int, int]:
    """The tile and cycle in a value's tree from which the way to `goal` looks cheapest."""
    tile, time = int64(placement.ops[edge["source"]]["tile"]), ready_time(placement, edge)
    least = LINK_PRICE * placement.distance[tile, goal] + 2 * REGISTER_PRICE * (due - time)
    for sibling in range(edge["first_sibling"], edge["end_sibling"]):
        index = placement.edges[sibling]["leaf"]
        while index != ROOT:
            node = routing.nodes[index]
            if node["time"] + placement.transit[node["tile"], goal] <= due:
                hops = placement.distance[node["tile"], goal]
                estimate = LINK_PRICE * hops + 2 * REGISTER_PRICE * (due - node["time"])
                if estimate < least:
                    least, tile, time = estimate, int64(node["tile"]), int64(node["time"])
                break
            index = node["parent"]
    return tile, time


@inline
def _detour(placement: Placement, routing: Routing, radius: int, cycles: int) -> int:
    """A value that waits many IIs needs the registers of many tiles."""
    return max(2 * radius, (DETOUR + cycles // (4 * placement.ii) * 2) * routing.stride)


@inline
def _clear(routing: Routing, rows: int) -> None:
    routing.tally[0]["region_size"] = 0
    for row in range(rows):
        for tile in range(routing.costs.shape[1]):
            routing.costs[row, tile] = UNREACHED
    if routing.hops > 1:
        routing.chained[:rows] = UNREACHED


@inline
def _include(routing: Routing, tile: int, first_row: int, last_row: int) -> None:
    tally = routing.tally[0]
    if first_row <= last_row + (routing.hops > 1):  # a chain may still pass through in the row after
        member = routing.region[tally["region_size"]]
        member["tile"], member["first"], member["last"] = tile, first_row, last_row
        member["held"], member["age"] = UNREACHED, 0
        tally["region_size"] += 1
        tally["work"] += (last_row - max(first_row, 0) + 1) * routing.hops


@inner
def _expand(routing: Routing, origin: int, rows: int, backward: int) -> None:
    costs, price, slots, ii = routing.costs, routing.price, routing.slots, len(routing.price)
    opening, closing = (READ, WRITE) if backward else (WRITE, READ)
    routing.tally[0]["work"] += 20
    for row in range(1, rows):
        slot = slots[row] = (origin - row if backward else origin + row - 1) % ii
        for position in range(routing.tally[0]["region_size"]):
            member = routing.region[position]
            if not member["first"] <= row <= member["last"]:
                continue
            tile = member["tile"]
            best = costs[row, tile]
            if routing.capacity[4 * tile + WRITE]:
                if member["age"] == ii:
                    _renew_hold(routing, member, row, opening)
                fresh = costs[row - 1, tile] + price[slot, 4 * tile + opening]
                member["age"] = 1 if fresh <= member["held"] else member["age"] + 1
                member["held"] = min(fresh, member["held"]) + price[slot, 4 * tile + REGISTER]
                best = min(best, member["held"] + price[slot, 4 * tile + closing])
            for index in range(routing.first_port[backward, tile], routing.first_port[backward, tile + 1]):
                port = routing.ports[backward, index]
                before = row - port["latency"]
                if before >= 0:
                    entered = slot if backward else slots[before + 1]
                    best = min(best, costs[before, port["tile"]] + price[entered, port["resource"]])
            costs[row, tile] = best
        if routing.hops > 1:
            _expand_chains(routing, row, backward)


@inline
def _expand_chains(routing: Routing, row: int, backward: int) -> None:
    """Lowers a row's costs where several links in its one cycle are cheaper."""
    prices, chained = routing.price[routing.slots[row]], routing.chained[row]
    for layer in range(routing.hops):
        before = chained[layer - 1] if layer else routing.costs[row - 1]
        for member in routing.region[: routing.tally[0]["region_size"]]:
            if not member["first"] <= row <= member["last"] + 1:
                continue
            tile = member["tile"]
            best = chained[max(0, layer - 1), tile] if chained[layer, tile] else 0
            for index in range(routing.first_port[backward, tile], routing.first_port[backward, tile + 1]):
                port = routing.ports[backward, index]
                if port["latency"] == 1:
                    best = min(best, before[port["tile"]] + prices[port["resource"]])
            chained[layer, tile] = best
            routing.costs[row, tile] = min(routing.costs[row, tile], best)


@inline
def _renew_hold(routing: Routing, member: np.void, row: int, opening: int) -> None:
    """A register keeps a value for one II at most, so the best open hold gives way to a younger one."""
    tile, registers = member["tile"], 0
    member["held"] = UNREACHED
    for age in range(1, len(routing.price)):
        slot = routing.slots[row - age]
        registers += routing.price[slot, 4 * tile + REGISTER]
        held = routing.costs[row - age - 1, tile] + routing.price[slot, 4 * tile + opening] + registers
        if held < member["held"]:
            member["held"], member["age"] = held, age
    if member["held"] == UNREACHED:
        member["age"] = 0
