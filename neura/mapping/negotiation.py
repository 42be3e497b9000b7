"""Turns a placement into a legal one with routes, by negotiation.

Routes and operations may share what cannot be shared, at a price that grows for as long as they do. So
may an edge lack slack. Each round reroutes the values in trouble, and moves an operation of those that
stay in trouble to the place where its routes would be cheapest.
"""

import numpy as np

from neura.jit import entry, inline, inner, int64, spliced
from neura.mapping.fabric import UNIT, Fabric
from neura.mapping.problem import UNROUTED, Layout, broken, degree, overhang
from neura.mapping.randomness import below
from neura.mapping.relocation import relocate
from neura.mapping.resources import (
    Traffic,
    congested,
    empty_traffic,
    excess,
    occupy_unit,
    rip_up,
    unit_excess,
    use,
)
from neura.mapping.router import route

_CLASH_PRICE = 260
_UNIT_CLASH_PRICE = 650
_HISTORY_RISE = 50
_FIRST_PENALTY = 380
_PENALTY_RISE = 200
_FORGET_EVERY_ROUNDS = 22
_HISTORY_FADE, _PENALTY_FADE = 27, 16
"""In 256ths, what is forgotten each time."""
_ROUTING_ROUNDS = 3
"""Rounds in which a crowded route is only rerouted. After them, one of its ends may move."""
_MOVE_PERCENT = 40
_USUAL_DEGREE = 3
"""An operation with more edges is dear to move, and is moved less often in proportion."""


class Negotiation:
    """The routes of one layout. `run` may be called again, with more patience or a narrower window."""

    def __init__(self, fabric: Fabric, layout: Layout) -> None:
        clash_price = np.full_like(fabric.capacity, _CLASH_PRICE)
        clash_price[UNIT : 4 * len(fabric.distance) : 4] = _UNIT_CLASH_PRICE
        self.layout, self.traffic = layout, empty_traffic(fabric, layout, clash_price)
        self._troubles = np.empty(len(layout.edges) + len(layout.ops), np.int32)
        layout.edges["penalty"] = _FIRST_PENALTY

    @property
    def work(self) -> int:
        return int(self.traffic.tally["work"][0])

    def run(self, patience: int, *, move: bool = True, strict: bool = False) -> int:
        """Returns the fewest conflicts that it saw, so 0 for a legal layout.

        It gives up when that number has not fallen for `patience` work, and sooner when it is large.
        Operations stay where they are unless `move`, and must keep to the window if `strict`.
        """
        return _negotiate(self.layout, self.traffic, self._troubles, patience, move, strict)


@entry
def _negotiate(
    layout: Layout, traffic: Traffic, troubles: np.ndarray, patience: int, move: bool, strict: bool
) -> int:
    tally = traffic.tally[0]
    if tally["work"] == 0:  # the first run
        for op in layout.ops:
            occupy_unit(traffic, op, int64(1))
        for edge in layout.edges:
            route(layout, traffic, edge)
    fewest, deadline, rounds = 1 << 30, 0, 0
    while True:
        rounds += 1
        count, conflicts = _list_troubles(layout, traffic, troubles, strict)
        conflicts += _raise_prices(layout, traffic, rounds % _FORGET_EVERY_ROUNDS == 0)
        if conflicts < fewest:
            fewest, deadline = conflicts, tally["work"] + 3 * patience // (2 + conflicts)
        if count == 0 or (tally["work"] > deadline and rounds > 2 * _ROUTING_ROUNDS):
            return fewest
        for done in range(count):
            pick = done + below(layout.random, count - done)
            trouble, troubles[pick] = troubles[pick], troubles[done]
            culprit = _culprit(layout, traffic, trouble, rounds > _ROUTING_ROUNDS, strict)
            if move and culprit >= 0:
                relocate(layout, traffic, culprit, strict)


@inner
def _list_troubles(layout: Layout, traffic: Traffic, troubles: np.ndarray, strict: bool) -> tuple[int, int]:
    """Lists edges, and operations as complements. Returns how many, and how many are no overuse."""
    count = others = 0
    for index, edge in enumerate(layout.edges):
        unmet = broken(layout, edge)
        if unmet:
            edge["penalty"] += _PENALTY_RISE
        if unmet or congested(traffic, edge):
            troubles[count], count, others = index, count + 1, others + unmet
    for index, op in enumerate(layout.ops):
        astray = _astray(layout, op, strict)
        if astray or unit_excess(traffic, op) > 0:
            troubles[count], count, others = ~index, count + 1, others + astray
    traffic.tally[0]["work"] += 1 + len(layout.edges) + len(layout.ops) // 2 + traffic.users.size // 8
    return count, others


@inner
def _raise_prices(layout: Layout, traffic: Traffic, forget: bool) -> int:
    """Returns the number of users too many. Old troubles fade, or in time every place would look bad."""
    total = 0
    for slot in range(layout.ii):
        for resource in range(len(traffic.capacity)):
            over = max(0, excess(traffic, slot, resource))
            if over or (forget and traffic.history[slot, resource]):
                kept = traffic.history[slot, resource] * (256 - _HISTORY_FADE * forget) >> 8
                traffic.history[slot, resource] = kept + _HISTORY_RISE * over
                use(traffic, slot, resource, int64(0))
                total += over
    if forget:
        for edge in layout.edges:
            edge["penalty"] -= (edge["penalty"] - _FIRST_PENALTY) * _PENALTY_FADE >> 8
    return total


@inline
def _astray(layout: Layout, op: np.void, strict: bool) -> bool:
    return not layout.can_run[op["kind"], op["tile"]] or (strict and overhang(layout, op, op["time"]) > 0)


@spliced
def _culprit(layout: Layout, traffic: Traffic, trouble: int, impatient: bool, strict: bool) -> int:
    """Tries to end a trouble by rerouting. Returns an operation to move instead, or -1."""
    if trouble < 0:
        index, op = ~trouble, layout.ops[~trouble]
        if _astray(layout, op, strict):
            return index
        if unit_excess(traffic, op) <= 0:
            return -1
    else:
        edge = layout.edges[trouble]
        if congested(traffic, edge):
            _reroute(layout, traffic, edge)
            if not (impatient and congested(traffic, edge) and below(layout.random, 100) < _MOVE_PERCENT):
                return -1
        else:
            if edge["leaf"] == UNROUTED:
                route(layout, traffic, edge)
            if not broken(layout, edge):
                return -1
        index = edge["source"] if below(layout.random, 2) else edge["target"]
    return index if below(layout.random, degree(layout.ops[index])) < _USUAL_DEGREE else -1


@spliced
def _reroute(layout: Layout, traffic: Traffic, edge: np.void) -> None:
    """Siblings that share the crowded step must all leave it, or it would stay free for each of them."""
    for sibling in range(edge["first_sibling"], edge["end_sibling"]):
        if congested(traffic, layout.edges[sibling]):
            rip_up(traffic, layout.edges[sibling])
    count = edge["end_sibling"] - edge["first_sibling"]
    offset = below(layout.random, count)
    for turn in range(count):
        waiting = layout.edges[edge["first_sibling"] + (offset + turn) % count]
        if waiting["leaf"] == UNROUTED:
            route(layout, traffic, waiting)
