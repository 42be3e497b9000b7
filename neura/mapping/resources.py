"""Who uses each link, port, register and unit in each slot, and what one more user would pay."""

from typing import NamedTuple

import numpy as np

from neura.mapping.fabric import READ, REGISTER, UNIT, WRITE, Fabric
from neura.mapping.jit import inline, inner, record
from neura.mapping.problem import UNROUTED, Layout

LINK_PRICE = 32
PORT_PRICE = 3
REGISTER_PRICE = 2
HISTORY_SHARE = 8

NODE = record("tile time cycles link parent users")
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
    clash_price: int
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


def empty_traffic(fabric: Fabric, layout: Layout, clash_price: int) -> Traffic:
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
    )


@inline
def use(traffic: Traffic, slot: int, resource: int, change: int) -> None:
    traffic.users[slot, resource] += change
    history = traffic.history[slot, resource]
    excess = max(0, traffic.users[slot, resource] + 1 - traffic.capacity[resource])
    price = (
        traffic.base_price[resource]
        + history * HISTORY_SHARE // 16
        + excess * (traffic.clash_price + history)
    )
    traffic.price[slot, resource] = min(price, 1 << 16)


@inline
def excess(traffic: Traffic, slot: int, resource: int) -> int:
    return traffic.users[slot, resource] - traffic.capacity[resource]


@inner
def occupy_unit(traffic: Traffic, op: np.void, change: int) -> None:
    for time in range(op["time"], op["time"] + op["busy"]):
        use(traffic, time % len(traffic.users), 4 * op["tile"] + UNIT, change)


@inner
def unit_excess(traffic: Traffic, op: np.void) -> int:
    worst = -1
    for time in range(op["time"], op["time"] + op["busy"]):
        worst = max(worst, excess(traffic, time % len(traffic.users), 4 * op["tile"] + UNIT))
    return worst


@inline
def occupy_step(traffic: Traffic, node: np.void, change: int) -> None:
    ii, start, tile = len(traffic.users), node["time"] - node["cycles"], 4 * node["tile"]
    if node["link"] != HOLD:
        use(traffic, start % ii, node["link"], change)
        return
    use(traffic, start % ii, tile + WRITE, change)
    use(traffic, (node["time"] - 1) % ii, tile + READ, change)
    for time in range(start, node["time"]):
        use(traffic, time % ii, tile + REGISTER, change)


@inline
def step_excess(traffic: Traffic, node: np.void) -> int:
    """By how many users the fullest of a step's resources is over its capacity."""
    ii, start, tile = len(traffic.users), node["time"] - node["cycles"], 4 * node["tile"]
    if node["link"] != HOLD:
        return excess(traffic, start % ii, node["link"])
    worst = max(
        excess(traffic, start % ii, tile + WRITE), excess(traffic, (node["time"] - 1) % ii, tile + READ)
    )
    for time in range(start, node["time"]):
        worst = max(worst, excess(traffic, time % ii, tile + REGISTER))
    return worst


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
    occupy_step(traffic, step, 1)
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
        occupy_step(traffic, node, -1)
        parent = node["parent"]
        node["parent"], traffic.tally[0]["free_node"] = traffic.tally[0]["free_node"], index
        index = parent
