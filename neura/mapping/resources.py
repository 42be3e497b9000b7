"""Who uses each link, port, register and unit in each slot, and what one more user would pay."""

from typing import NamedTuple

import numpy as np

from neura.jit import inline, inner, int64, record
from neura.mapping.fabric import READ, REGISTER, UNIT, WRITE, Fabric
from neura.mapping.problem import NEARBY, UNROUTED, Layout

LINK_PRICE = 128
PORT_PRICE = 14
REGISTER_PRICE = 16

NODE = record("tile time cycles link parent users slot")
"""A step in a value's tree of routes: it ends on `tile` at `time`, by `link` or, when HOLD, in a register."""

HOLD = -1
ROOT = -1
_REGION = record("tile first last held age")
_TALLY = record("work fresh_node free_node region_size")
_MAX_NODES = 1 << 22


class Traffic(NamedTuple):
    users: np.ndarray
    """By slot and resource, as are `history` and `price`."""
    history: np.ndarray
    price: np.ndarray
    capacity: np.ndarray
    base_price: np.ndarray
    clash_price: np.ndarray
    """What it costs at first to be one user too many."""
    nodes: np.ndarray
    tally: np.ndarray
    ports: np.ndarray
    first_port: np.ndarray
    stride: int
    costs: np.ndarray
    """The router's table, by row and tile. It and the rest are scratch space."""
    slots: np.ndarray
    region: np.ndarray
    path: np.ndarray
    scores: np.ndarray


def empty_traffic(fabric: Fabric, layout: Layout, clash_price: np.ndarray) -> Traffic:
    tiles = len(fabric.distance)
    base_price = np.zeros_like(fabric.capacity)
    base_price[: 4 * tiles].reshape(tiles, 4)[:, [WRITE, READ, REGISTER]] = (
        PORT_PRICE,
        PORT_PRICE,
        REGISTER_PRICE,
    )
    base_price[fabric.ports[0]["resource"]] = LINK_PRICE * fabric.ports[0]["latency"]
    price = np.tile(base_price, (layout.ii, 1))
    rows = layout.cycles + int(layout.edges["lead"].max(initial=0)) + 1
    return Traffic(
        users=np.zeros_like(price),
        history=np.zeros_like(price),
        price=price,
        capacity=fabric.capacity.copy(),
        base_price=base_price,
        clash_price=clash_price,
        nodes=np.empty(min(_MAX_NODES, 2 * rows * (len(layout.edges) + 1)), NODE),
        tally=np.array([(0, 0, ROOT, 0)], [(name, np.int64) for name in _TALLY.names or ()]),
        ports=fabric.ports,
        first_port=fabric.first_port,
        stride=fabric.stride,
        costs=np.empty((rows, tiles), np.int32),
        slots=np.empty(rows, np.int32),
        region=np.empty(tiles, _REGION),
        path=np.empty(rows, NODE),
        scores=np.empty((layout.cycles, NEARBY), np.int64),
    )


def used_nodes(traffic: Traffic) -> np.ndarray:
    """A copy of the trees. A node with no users is in none."""
    return traffic.nodes[: traffic.tally["fresh_node"][0]].copy()


@inline
def use(traffic: Traffic, slot: int, resource: int, change: int) -> None:
    traffic.users[slot, resource] += change
    history = traffic.history[slot, resource]
    excess = max(0, traffic.users[slot, resource] + 1 - traffic.capacity[resource])
    price = traffic.base_price[resource] + history + excess * (traffic.clash_price[resource] + history)
    traffic.price[slot, resource] = min(price, 1 << 17)


@inline
def excess(traffic: Traffic, slot: int, resource: int) -> int:
    return traffic.users[slot, resource] - traffic.capacity[resource]


@inner
def _use_run(traffic: Traffic, slot: int, cycles: int, resource: int, change: int) -> int:
    """Uses a resource for some cycles from `slot` on, and returns the last one's slot."""
    for _ in range(cycles - 1):
        use(traffic, slot, resource, change)
        slot = slot + 1 if slot + 1 < len(traffic.users) else 0
    use(traffic, slot, resource, change)
    return slot


@inline
def _run_excess(traffic: Traffic, slot: int, cycles: int, resource: int) -> tuple[int, int]:
    worst = excess(traffic, slot, resource)
    for _ in range(cycles - 1):
        slot = slot + 1 if slot + 1 < len(traffic.users) else 0
        worst = max(worst, excess(traffic, slot, resource))
    return worst, slot


@inline
def occupy_unit(traffic: Traffic, op: np.void, change: int) -> None:
    _use_run(traffic, op["time"] % len(traffic.users), op["busy"], 4 * op["tile"] + UNIT, change)


@inline
def unit_excess(traffic: Traffic, op: np.void) -> int:
    return _run_excess(traffic, op["time"] % len(traffic.users), op["busy"], 4 * op["tile"] + UNIT)[0]


@inner
def _occupy_step(traffic: Traffic, node: np.void, change: int) -> None:
    slot, tile = int64(node["slot"]), 4 * node["tile"]
    if node["link"] != HOLD:
        use(traffic, slot, node["link"], change)
    else:
        use(traffic, slot, tile + WRITE, change)
        use(traffic, _use_run(traffic, slot, node["cycles"], tile + REGISTER, change), tile + READ, change)


@inline
def step_excess(traffic: Traffic, node: np.void) -> int:
    """By how many users the fullest of a step's resources is over its capacity."""
    slot, tile = int64(node["slot"]), 4 * node["tile"]
    if node["link"] != HOLD:
        return excess(traffic, slot, node["link"])
    worst, last = _run_excess(traffic, slot, node["cycles"], tile + REGISTER)
    return max(worst, excess(traffic, slot, tile + WRITE), excess(traffic, last, tile + READ))


@inner
def congested(traffic: Traffic, edge: np.void) -> bool:
    index = edge["leaf"]
    while index != ROOT:
        if step_excess(traffic, traffic.nodes[index]) > 0:
            return True
        index = traffic.nodes[index]["parent"]
    return False


@inline
def grow(traffic: Traffic, parent: int, step: np.void) -> int:
    """Adds `step` to a tree as a node with one user, in place of one of `parent`'s."""
    tally = traffic.tally[0]
    index = tally["free_node"]
    if index == ROOT:
        index = tally["fresh_node"]
        tally["fresh_node"] += 1
    else:
        tally["free_node"] = traffic.nodes[index]["parent"]
    traffic.nodes[index] = step
    traffic.nodes[index]["parent"], traffic.nodes[index]["users"] = parent, 1
    _occupy_step(traffic, step, int64(1))
    return index


@inner
def rip_up(traffic: Traffic, edge: np.void) -> None:
    """Frees the part of an edge's route that no sibling shares."""
    index, edge["leaf"] = edge["leaf"], UNROUTED
    while index != ROOT:
        node = traffic.nodes[index]
        node["users"] -= 1
        if node["users"]:
            return
        _occupy_step(traffic, node, int64(-1))
        parent = node["parent"]
        node["parent"], traffic.tally[0]["free_node"] = traffic.tally[0]["free_node"], index
        index = parent
