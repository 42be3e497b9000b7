"""A modulo schedule in the making: each operation's tile and start, and what they leave each edge."""

from typing import NamedTuple

import numpy as np

from neura.jit import inline, record

OP = record("tile time kind busy pins first_edge end_edge earliest remaining access counter")
"""`earliest` is its ASAP time, `remaining` its height, and `pins` its values in and out.

`tile` is -1 until it is placed. Its edges are `Placement.incident[first_edge:end_edge]`. `access` is its
row in `Placement.collisions`, or -1. `counter` is 1 if it takes one of its tile's counters.
"""

EDGE = record(
    "source target lead routed share wait_share penalty delay waves first_sibling end_sibling cost leaf"
)
"""A value's way to one consumer or, when not `routed`, an ordering.

`lead` is its slack when both ends start in one cycle. Siblings carry the same value, so they can share
a route: `share` is the part of its length, in sixteenths, that each is charged. `penalty` prices a
cycle of missing slack, and `leaf` is the last node of its route.
"""

NEARBY = 32
UNROUTED = -1


class Placement(NamedTuple):
    ii: int
    cycles: int
    """Operations start in cycles 0 to `cycles` - 1."""
    window: np.ndarray
    """The cycles in which the schedule should start and end."""
    ops: np.ndarray
    edges: np.ndarray
    incident: np.ndarray
    """Each operation's edges, the incoming ones first."""
    distance: np.ndarray
    transit: np.ndarray
    can_run: np.ndarray
    """By kind of operation, and tile."""
    nearby: np.ndarray
    """By kind and tile, the nearest tiles that can run it."""
    host_count: np.ndarray
    random: np.ndarray
    spatial_only: bool
    counters: int
    """How many each tile has."""
    collisions: np.ndarray
    """Of bank conflicts, as `conflicts.tabulate_collisions` fills it."""
    stall_price: int
    """Of two accesses that collide in every wave."""


@inline
def degree(op: np.void) -> int:
    return op["end_edge"] - op["first_edge"]


@inline
def other_end(edge: np.void, index: int) -> int:
    return edge["source"] + edge["target"] - index


@inline
def slack(placement: Placement, edge: np.void) -> int:
    """Cycles from the producer's last to the consumer's first."""
    return placement.ops[edge["target"]]["time"] - placement.ops[edge["source"]]["time"] + edge["lead"]


@inline
def least_slack(placement: Placement, edge: np.void, source_tile: int, target_tile: int) -> int:
    return max(1, placement.transit[source_tile, target_tile] * edge["routed"])


@inline
def shortfall(placement: Placement, edge: np.void) -> int:
    tiles = placement.ops[edge["source"]]["tile"], placement.ops[edge["target"]]["tile"]
    return least_slack(placement, edge, tiles[0], tiles[1]) - slack(placement, edge)


@inline
def broken(placement: Placement, edge: np.void) -> bool:
    return edge["leaf"] == UNROUTED if edge["routed"] else shortfall(placement, edge) > 0


@inline
def overhang(placement: Placement, op: np.void, time: int) -> int:
    """By how many cycles starting at `time` pushes the schedule out of its window."""
    early, late = placement.window[0] + op["earliest"], placement.window[1] - op["remaining"]
    return max(0, early - time) + max(0, time - late)


@inline
def collision_price(placement: Placement, op: np.void, other: np.void, stages: int) -> int:
    """Of two accesses in one slot, when `other` is some `stages` later."""
    middle = placement.collisions.shape[2] // 2
    lag = middle + max(-middle, min(stages, middle))
    return placement.stall_price * placement.collisions[op["access"], other["access"], lag] >> 8
