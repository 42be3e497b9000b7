"""The cheapest way for a value to be on each tile in each cycle, by dynamic programming.

A flood fills `Traffic.costs` one cycle a row: forward in time from a value's tree of routes, or
backward from one of its consumers. It keeps to the tiles near the straight way to its goal.
"""

import numpy as np

from neura.jit import inline, inner, int64
from neura.mapping.fabric import READ, REGISTER, WRITE
from neura.mapping.problem import Layout
from neura.mapping.resources import LINK_PRICE, REGISTER_PRICE, ROOT, Traffic

UNREACHED = 1 << 29
DETOUR = 2
LOOK_BACK = 2


@inline
def ready_time(layout: Layout, edge: np.void) -> int:
    return layout.ops[edge["source"]]["time"] + edge["delay"] - 1


@inline
def due_time(layout: Layout, edge: np.void) -> int:
    return layout.ops[edge["target"]]["time"] + edge["waves"] * layout.ii


@inner
def flood_from_value(
    layout: Layout, traffic: Traffic, edge: np.void, goal: int, radius: int, first: int, last: int
) -> int:
    """Prices arrivals within `radius` of `goal` in cycles `first` to `last`. Returns row 0's cycle."""
    root, ready = int64(layout.ops[edge["source"]]["tile"]), ready_time(layout, edge)
    anchor, anchor_time = _anchor(layout, traffic, edge, goal, first)
    start = max(ready, anchor_time - layout.ii - LOOK_BACK * traffic.stride)
    rows = last - start + 1
    _clear(traffic, rows)
    if start == ready:
        traffic.costs[0, root] = 0
    for sibling in range(edge["first_sibling"], edge["end_sibling"]):
        index = layout.edges[sibling]["leaf"]
        while index != ROOT and traffic.nodes[index]["time"] >= start:
            node = traffic.nodes[index]
            if node["time"] <= last:
                if traffic.costs[node["time"] - start, node["tile"]] == 0:
                    break
                traffic.costs[node["time"] - start, node["tile"]] = 0
            index = node["parent"]
    reach = layout.distance[anchor, goal] + _detour(layout, traffic, radius, last - anchor_time)
    for tile in range(len(layout.distance)):
        if layout.distance[anchor, tile] + layout.distance[tile, goal] <= reach:
            onward = max(0, layout.distance[tile, goal] - radius)
            _include(traffic, tile, ready + layout.distance[root, tile] - start, rows - 1 - onward)
    _flood(traffic, start, rows, 0)
    return start


@inner
def flood_from_consumer(
    layout: Layout, traffic: Traffic, edge: np.void, goal: int, radius: int, first: int
) -> None:
    """Prices departures within `radius` of `goal` from cycle `first` on. Row 0 is the cycle of the use."""
    consumer, due = layout.ops[edge["target"]]["tile"], due_time(layout, edge)
    rows = due - first + 1
    _clear(traffic, rows)
    traffic.costs[0, consumer] = 0
    reach = layout.distance[goal, consumer] + _detour(layout, traffic, radius, rows)
    for tile in range(len(layout.distance)):
        if layout.distance[goal, tile] + layout.distance[tile, consumer] <= reach:
            onward = max(0, layout.distance[goal, tile] - radius)
            _include(traffic, tile, layout.distance[tile, consumer], rows - 1 - onward)
    _flood(traffic, due, rows, 1)


@inline
def _anchor(layout: Layout, traffic: Traffic, edge: np.void, goal: int, due: int) -> tuple[int, int]:
    """The tile and cycle in a value's tree from which the way to `goal` looks cheapest."""
    tile, time = int64(layout.ops[edge["source"]]["tile"]), ready_time(layout, edge)
    least = LINK_PRICE * layout.distance[tile, goal] + 2 * REGISTER_PRICE * (due - time)
    for sibling in range(edge["first_sibling"], edge["end_sibling"]):
        index = layout.edges[sibling]["leaf"]
        while index != ROOT:
            node = traffic.nodes[index]
            hops = layout.distance[node["tile"], goal]
            if node["time"] + hops <= due:
                estimate = LINK_PRICE * hops + 2 * REGISTER_PRICE * (due - node["time"])
                if estimate < least:
                    least, tile, time = estimate, int64(node["tile"]), int64(node["time"])
                break
            index = node["parent"]
    return tile, time


@inline
def _detour(layout: Layout, traffic: Traffic, radius: int, cycles: int) -> int:
    """A value that waits many IIs needs the registers of many tiles."""
    return max(2 * radius, (DETOUR + cycles // (4 * layout.ii) * 2) * traffic.stride)


@inline
def _clear(traffic: Traffic, rows: int) -> None:
    traffic.tally[0]["region_size"] = 0
    for row in range(rows):
        for tile in range(traffic.costs.shape[1]):
            traffic.costs[row, tile] = UNREACHED


@inline
def _include(traffic: Traffic, tile: int, first_row: int, last_row: int) -> None:
    tally = traffic.tally[0]
    if first_row <= last_row:
        member = traffic.region[tally["region_size"]]
        member["tile"], member["first"], member["last"] = tile, first_row, last_row
        member["held"], member["age"] = UNREACHED, 0
        tally["region_size"] += 1
        tally["work"] += last_row - max(first_row, 0) + 1


@inner
def _flood(traffic: Traffic, origin: int, rows: int, backward: int) -> None:
    costs, price, slots, ii = traffic.costs, traffic.price, traffic.slots, len(traffic.price)
    opening, closing = (READ, WRITE) if backward else (WRITE, READ)
    traffic.tally[0]["work"] += 20
    for row in range(1, rows):
        slot = slots[row] = (origin - row if backward else origin + row - 1) % ii
        for position in range(traffic.tally[0]["region_size"]):
            member = traffic.region[position]
            if not member["first"] <= row <= member["last"]:
                continue
            tile = member["tile"]
            best = costs[row, tile]
            if traffic.capacity[4 * tile + WRITE]:
                if member["age"] == ii:
                    _renew_hold(traffic, member, row, opening)
                fresh = costs[row - 1, tile] + price[slot, 4 * tile + opening]
                member["age"] = 1 if fresh <= member["held"] else member["age"] + 1
                member["held"] = min(fresh, member["held"]) + price[slot, 4 * tile + REGISTER]
                best = min(best, member["held"] + price[slot, 4 * tile + closing])
            for index in range(traffic.first_port[backward, tile], traffic.first_port[backward, tile + 1]):
                port = traffic.ports[backward, index]
                before = row - port["latency"]
                if before >= 0:
                    entered = slot if backward else slots[before + 1]
                    best = min(best, costs[before, port["tile"]] + price[entered, port["resource"]])
            costs[row, tile] = best


@inline
def _renew_hold(traffic: Traffic, member: np.void, row: int, opening: int) -> None:
    """A register keeps a value for one II at most, so the best open hold gives way to a younger one."""
    tile, registers = member["tile"], 0
    member["held"] = UNREACHED
    for age in range(1, len(traffic.price)):
        slot = traffic.slots[row - age]
        registers += traffic.price[slot, 4 * tile + REGISTER]
        held = traffic.costs[row - age - 1, tile] + traffic.price[slot, 4 * tile + opening] + registers
        if held < member["held"]:
            member["held"], member["age"] = held, age
    if member["held"] == UNREACHED:
        member["age"] = 0
