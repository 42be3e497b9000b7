"""The users of each MRRG node, its price (PathFinder's base, present and history costs), and the routes."""

from typing import NamedTuple

import numpy as np

from neura.jit import inline, inner, int64, record
from neura.mapping.core.mrrg import READ, REGISTER, UNIT, WRITE, Mrrg
from neura.mapping.core.placement import NEARBY, UNROUTED, Placement

LINK_PRICE = 128
PORT_PRICE = 14
REGISTER_PRICE = 16

NODE = record("tile time cycles link parent users slot chain")
"""A step in a value's tree of routes: it ends on `tile` at `time`, by `link` or, when HOLD, in a register.

`chain` counts the links of latency 1 that the value has crossed in this cycle, this step included. Above 1,
the step is in the same cycle as its parent.
"""

HOLD = -1
ROOT = -1
_REGION = record("tile first last held age")
_TALLY = record("work fresh_node free_node region_size")
_MAX_NODES = 1 << 22


class Routing(NamedTuple):
    users: np.ndarray
    """By slot and resource, as are `history` and `price`."""
    history: np.ndarray
    price: np.ndarray
    capacity: np.ndarray
    base_price: np.ndarray
    overuse_price: np.ndarray
    """What it costs at first to be one user too many."""
    counters: np.ndarray
    """How many are in use on each tile. An operation keeps one for all slots."""
    counter_history: np.ndarray
    nodes: np.ndarray
    tally: np.ndarray
    ports: np.ndarray
    first_port: np.ndarray
    stride: int
    hops: int
    missing: np.ndarray
    costs: np.ndarray
    """The router's table, by row and tile. It and the rest are scratch space."""
    chained: np.ndarray
    """By row, `k` and tile: the price of arriving by at most `k` + 1 links in a cycle, if `hops` allows 2."""
    slots: np.ndarray
    region: np.ndarray
    path: np.ndarray
    scores: np.ndarray


def empty_routing(mrrg: Mrrg, placement: Placement, overuse_price: np.ndarray) -> Routing:
    tiles = len(mrrg.distance)
    base_price = np.zeros_like(mrrg.capacity)
    base_price[: 4 * tiles].reshape(tiles, 4)[:, [WRITE, READ]] = PORT_PRICE
    base_price[REGISTER : 4 * tiles : 4] = REGISTER_PRICE
    base_price[mrrg.ports[0]["resource"]] = LINK_PRICE * mrrg.ports[0]["latency"]
    price = np.tile(base_price, (placement.ii, 1))
    rows = placement.cycles + int(placement.edges["lead"].max(initial=0)) + 1
    return Routing(
        users=np.zeros_like(price),
        history=np.zeros_like(price),
        price=price,
        capacity=mrrg.capacity.copy(),
        base_price=base_price,
        overuse_price=overuse_price,
        counters=np.zeros(tiles, np.int32),
        counter_history=np.zeros(tiles, np.int32),
        nodes=np.empty(min(_MAX_NODES, 2 * rows * mrrg.hops * (len(placement.edges) + 1)), NODE),
        tally=np.array([(0, 0, ROOT, 0)], [(name, np.int64) for name in _TALLY.names or ()]),
        ports=mrrg.ports,
        first_port=mrrg.first_port,
        stride=mrrg.stride,
        hops=mrrg.hops,
        missing=mrrg.missing,
        costs=np.empty((rows, tiles), np.int32),
        chained=np.empty((rows, mrrg.hops if mrrg.hops > 1 else 0, tiles), np.int32),
        slots=np.empty(rows, np.int32),
        region=np.empty(tiles, _REGION),
        path=np.empty(rows * mrrg.hops, NODE),
        scores=np.empty((placement.cycles, NEARBY), np.int64),
    )


def used_nodes(routing: Routing) -> np.ndarray:
    """A copy of the trees. A node with no users is in none."""
    return routing.nodes[: routing.tally["fresh_node"][0]].copy()


@inline
def use(routing: Routing, slot: int, resource: int, change: int) -> None:
    routing.users[slot, resource] += change
    history = routing.history[slot, resource]
    excess = max(0, routing.users[slot, resource] + 1 - routing.capacity[resource])
    price = routing.base_price[resource] + history + excess * (routing.overuse_price[resource] + history)
    routing.price[slot, resource] = min(price, 1 << 17)


@inline
def excess(routing: Routing, slot: int, resource: int) -> int:
    return routing.users[slot, resource] - routing.capacity[resource]


@inner
def _use_run(routing: Routing, slot: int, cycles: int, resource: int, change: int) -> int:
    """Uses a resource for some cycles from `slot` on, and returns the last one's slot."""
    for _ in range(cycles - 1):
        use(routing, slot, resource, change)
        slot = slot + 1 if slot + 1 < len(routing.users) else 0
    use(routing, slot, resource, change)
    return slot


@inline
def _run_excess(routing: Routing, slot: int, cycles: int, resource: int) -> tuple[int, int]:
    worst = excess(routing, slot, resource)
    for _ in range(cycles - 1):
        slot = slot + 1 if slot + 1 < len(routing.users) else 0
        worst = max(worst, excess(routing, slot, resource))
    return worst, slot


@inline
def occupy_unit(routing: Routing, op: np.void, change: int) -> None:
    routing.counters[op["tile"]] += change * op["counter"]
    _use_run(routing, op["time"] % len(routing.users), op["busy"], 4 * op["tile"] + UNIT, change)


@inline
def unit_excess(routing: Routing, op: np.void) -> int:
    return _run_excess(routing, op["time"] % len(routing.users), op["busy"], 4 * op["tile"] + UNIT)[0]


@inner
def _occupy_step(routing: Routing, node: np.void, change: int) -> None:
    slot, tile = int64(node["slot"]), 4 * node["tile"]
    if node["link"] != HOLD:
        use(routing, slot, node["link"], change)
    else:
        use(routing, slot, tile + WRITE, change)
        use(routing, _use_run(routing, slot, node["cycles"], tile + REGISTER, change), tile + READ, change)


@inline
def step_excess(routing: Routing, node: np.void) -> int:
    """By how many users the fullest of a step's resources is over its capacity."""
    slot, tile = int64(node["slot"]), 4 * node["tile"]
    if node["link"] != HOLD:
        return excess(routing, slot, node["link"])
    worst, last = _run_excess(routing, slot, node["cycles"], tile + REGISTER)
    return max(worst, excess(routing, slot, tile + WRITE), excess(routing, last, tile + READ))


@inner
def congested(routing: Routing, edge: np.void) -> bool:
    index = edge["leaf"]
    while index != ROOT:
        if step_excess(routing, routing.nodes[index]) > 0:
            return True
        index = routing.nodes[index]["parent"]
    return len(routing.missing) > 0 and blame_crosspoints(routing, edge, int64(0)) > 0


@inline
def step_resource(node: np.void) -> int:
    return int64(node["link"] if node["link"] != HOLD else 4 * node["tile"] + WRITE)


@inner
def blame_crosspoints(routing: Routing, edge: np.void, rise: int) -> int:
    """Counts the steps of a route that lie beside a missing crosspoint, and adds to their history.

    The maze knows a value's tile but not how it came there, so these are negotiated away like congestion.
    """
    count, following, index = 0, int64(UNIT), edge["leaf"]
    while index != ROOT:
        node = routing.nodes[index]
        resource, index = step_resource(node), node["parent"]
        preceding = int64(UNIT) if index == ROOT else step_resource(routing.nodes[index])
        if routing.missing[preceding, resource] or routing.missing[resource, following]:
            count += 1
            routing.history[node["slot"], resource] += rise
            use(routing, int64(node["slot"]), resource, int64(0))
        following = resource
    return count


@inline
def grow(routing: Routing, parent: int, step: np.void) -> int:
    """Adds `step` to a tree as a node with one user, in place of one of `parent`'s."""
    tally = routing.tally[0]
    index = tally["free_node"]
    if index == ROOT:
        index = tally["fresh_node"]
        tally["fresh_node"] += 1
    else:
        tally["free_node"] = routing.nodes[index]["parent"]
    routing.nodes[index] = step
    routing.nodes[index]["parent"], routing.nodes[index]["users"] = parent, 1
    _occupy_step(routing, step, int64(1))
    return index


@inner
def rip_up(routing: Routing, edge: np.void) -> None:
    """Frees the part of an edge's route that no sibling shares."""
    index, edge["leaf"] = edge["leaf"], UNROUTED
    while index != ROOT:
        node = routing.nodes[index]
        node["users"] -= 1
        if node["users"]:
            return
        _occupy_step(routing, node, int64(-1))
        parent = node["parent"]
        node["parent"], routing.tally[0]["free_node"] = routing.tally[0]["free_node"], index
        index = parent
