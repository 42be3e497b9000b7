"""Routes one edge at the current prices and takes routes up again."""

import numpy as np

from neura.jit import inline, inner, int64, spliced
from neura.mapping.fabric import READ, REGISTER, WRITE
from neura.mapping.flood import UNREACHED, due_time, flood_from_value, ready_time
from neura.mapping.problem import UNROUTED, Layout, shortfall
from neura.mapping.randomness import below
from neura.mapping.resources import HOLD, ROOT, Traffic, grow, rip_up, step_excess

_MAX_REPLANS = 64


@inner
def route(layout: Layout, traffic: Traffic, edge: np.void) -> None:
    """Joins an edge to its value's tree. Leaves it unrouted when no path has the right length."""
    if not edge["routed"] or shortfall(layout, edge) > 0:
        return
    goal, due = int64(layout.ops[edge["target"]]["tile"]), due_time(layout, edge)
    for replans in range(_MAX_REPLANS + 1):
        start = flood_from_value(layout, traffic, edge, goal, int64(0), due, due)
        crowded = traffic.tally[0]["fresh_node"] + due - start > len(traffic.nodes)
        if crowded or traffic.costs[due - start, goal] >= UNREACHED:
            rip_up(traffic, edge)
            return
        if _follow(layout, traffic, edge, _trace(layout, traffic, start, goal, due), replans < _MAX_REPLANS):
            return


@inline
def _trace(layout: Layout, traffic: Traffic, start: int, tile: int, due: int) -> int:
    """Writes the cheapest path to `traffic.path`, last step first and then its origin. Returns its steps."""
    row, steps = due - start, 0
    while True:
        step = traffic.path[steps]
        step["tile"], step["time"] = tile, start + row
        if traffic.costs[row, tile] == 0:
            return steps
        tile = _step_back(layout, traffic, step, row)
        step["slot"] = traffic.slots[row - step["cycles"] + 1]
        step["users"] = step_excess(traffic, step)
        row, steps = row - step["cycles"], steps + 1


@inline
def _step_back(layout: Layout, traffic: Traffic, step: np.void, row: int) -> int:
    """Fills in one of the cheapest ways to reach `step`, at random, and returns the tile that it leaves."""
    costs, price, slots, tile = traffic.costs, traffic.price, traffic.slots, step["tile"]
    origin, ties = int64(tile), 0
    for index in range(traffic.first_port[0, tile], traffic.first_port[0, tile + 1]):
        port = traffic.ports[0, index]
        before = row - port["latency"]
        if (
            before >= 0
            and costs[before, port["tile"]] + price[slots[before + 1], port["resource"]] == costs[row, tile]
        ):
            ties += 1
            if below(layout.random, ties) == 0:
                step["link"], step["cycles"], origin = (
                    port["resource"],
                    port["latency"],
                    int64(port["tile"]),
                )
    held = price[slots[row], 4 * tile + READ]
    for cycles in range(1, min(row, layout.ii if traffic.capacity[4 * tile + WRITE] else 0) + 1):
        slot = slots[row - cycles + 1]
        held += price[slot, 4 * tile + REGISTER]
        if costs[row - cycles, tile] + price[slot, 4 * tile + WRITE] + held == costs[row, tile]:
            ties += 1
            if below(layout.random, ties) == 0:
                step["link"], step["cycles"], origin = HOLD, cycles, int64(tile)
    return origin


@inline
def _follow(layout: Layout, traffic: Traffic, edge: np.void, steps: int, may_stop: bool) -> bool:
    """Takes the traced path. A flood cannot see a path meet itself an II later, so this stops there."""
    node = _node_at(layout, traffic, edge, traffic.path[steps])
    if node != ROOT:
        traffic.nodes[node]["users"] += 1
    left = steps
    while left:
        step = traffic.path[left - 1]
        if may_stop and step["users"] < 0 <= step_excess(traffic, step):
            break
        node, left = grow(traffic, node, step), left - 1
    rip_up(traffic, edge)
    edge["leaf"] = node
    return left == 0


@inline
def _node_at(layout: Layout, traffic: Traffic, edge: np.void, place: np.void) -> int:
    if place["time"] > ready_time(layout, edge):
        for sibling in range(edge["first_sibling"], edge["end_sibling"]):
            index = int64(layout.edges[sibling]["leaf"])
            while index != ROOT and traffic.nodes[index]["time"] >= place["time"]:
                if (
                    traffic.nodes[index]["time"] == place["time"]
                    and traffic.nodes[index]["tile"] == place["tile"]
                ):
                    return index
                index = int64(traffic.nodes[index]["parent"])
    return int64(ROOT)


@spliced
def route_operation(layout: Layout, traffic: Traffic, index: int) -> None:
    """Routes an operation's unrouted edges to those that are placed."""
    op = layout.ops[index]
    for position in range(op["first_edge"], op["end_edge"]):
        edge = layout.edges[layout.incident[position]]
        if (
            edge["leaf"] == UNROUTED
            and min(layout.ops[edge["source"]]["tile"], layout.ops[edge["target"]]["tile"]) >= 0
        ):
            route(layout, traffic, edge)


@inner
def rip_up_operation(layout: Layout, traffic: Traffic, index: int) -> None:
    op = layout.ops[index]
    for position in range(op["first_edge"], op["end_edge"]):
        rip_up(traffic, layout.edges[layout.incident[position]])
