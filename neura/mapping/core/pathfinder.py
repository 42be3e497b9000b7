"""PathFinder (McMurchie and Ebeling, 1995): routing by negotiated congestion.

Routes may overuse a resource, at a price that grows for as long as they do. Unlike the original, a round rips
up only the congested edges, history fades, and the placement is negotiated too: operations may share a unit
or violate a dependence, and one whose edge stays congested moves to where its routes would be cheapest.
"""

from typing import NamedTuple

import numpy as np

from neura.jit import entry, inline, inner, int64, spliced
from neura.mapping.core.mrrg import UNIT, Mrrg
from neura.mapping.core.occupancy import (
    Routing,
    blame_crosspoints,
    congested,
    empty_routing,
    excess,
    occupy_unit,
    rip_up,
    unit_excess,
    use,
)
from neura.mapping.core.placement import UNROUTED, Placement, broken, degree, overhang
from neura.mapping.core.randomness import below
from neura.mapping.core.relocation import relocate
from neura.mapping.core.router import route

_OVERUSE_PRICE = 260
_FIRST_PENALTY = 380
_PENALTY_RISE = 200
_COUNTER_HISTORY_RISE = 400
_FORGET_EVERY_ROUNDS = 22
_HISTORY_FADE, _PENALTY_FADE = 27, 16
"""In 256ths, what is forgotten each time."""
_ROUTING_ROUNDS = 3
"""Rounds in which a crowded route is only rerouted. After them, one of its ends may move."""
_MOVE_PERCENT = 40

_TUNED_IIS = (4, 16)
_SETTINGS = np.array([(650, 1300), (50, 30), (50, 150), (3, 8), (140, 400)])
"""The price of an overused unit, and then `_Tuning`'s fields, at each of those IIs.

At a large II the few free units are far apart in time, and operations must wander further to find one.
"""


class _Tuning(NamedTuple):
    history_rise: int
    unit_history_rise: int
    usual_degree: int
    """An operation with more edges is dear to move, and is moved less often in proportion."""
    noise: int
    """The most that chance adds to the price of a place."""


class PathFinder:
    """The routes of one placement. `run` may be called again, with more patience or a narrower window."""

    def __init__(self, mrrg: Mrrg, placement: Placement) -> None:
        unit_price, *rest = (round(np.interp(placement.ii, _TUNED_IIS, ends)) for ends in _SETTINGS)
        self._tuning = _Tuning(*rest)
        overuse_price = np.full_like(mrrg.capacity, _OVERUSE_PRICE)
        overuse_price[UNIT : 4 * len(mrrg.distance) : 4] = unit_price
        self.placement, self.routing = placement, empty_routing(mrrg, placement, overuse_price)
        self._violations = np.empty(len(placement.edges) + len(placement.ops), np.int32)
        placement.edges["penalty"] = _FIRST_PENALTY

    @property
    def work(self) -> int:
        return int(self.routing.tally["work"][0])

    def run(self, patience: int, *, move: bool = True, strict: bool = False) -> int:
        """Negotiates. Returns the fewest conflicts that any round had, so 0 once all is legal.

        It gives up when that number has not fallen for `patience` work, and sooner when it is large.
        Operations stay where they are unless `move`, and must keep to the window if `strict`.
        """
        return _negotiate(
            self.placement, self.routing, self._tuning, self._violations, patience, move, strict
        )


@entry
def _negotiate(
    placement: Placement,
    routing: Routing,
    tuning: _Tuning,
    violations: np.ndarray,
    patience: int,
    move: bool,
    strict: bool,
) -> int:
    tally = routing.tally[0]
    if tally["work"] == 0:  # the first run
        for op in placement.ops:
            occupy_unit(routing, op, int64(1))
        for edge in placement.edges:
            route(placement, routing, edge)
    fewest, deadline, rounds = 1 << 30, 0, 0
    while True:
        rounds += 1
        count, conflicts = _list_violations(placement, routing, violations, strict)
        conflicts += _raise_prices(placement, routing, tuning, rounds % _FORGET_EVERY_ROUNDS == 0)
        if conflicts < fewest:
            fewest, deadline = conflicts, tally["work"] + 3 * patience // (2 + conflicts)
        if count == 0 or (tally["work"] > deadline and rounds > 2 * _ROUTING_ROUNDS):
            return fewest
        for done in range(count):
            pick = done + below(placement.random, count - done)
            violation, violations[pick] = violations[pick], violations[done]
            mover = _reroute_or_pick(placement, routing, tuning, violation, rounds > _ROUTING_ROUNDS, strict)
            if move and mover >= 0:
                relocate(placement, routing, mover, tuning.noise, strict)


@inner
def _list_violations(
    placement: Placement, routing: Routing, violations: np.ndarray, strict: bool
) -> tuple[int, int]:
    """Lists each edge `e` and operation `~o` that breaks a rule, and returns their number.

    The second result leaves out those that only overuse a resource, which `_raise_prices` counts.
    """
    count = others = 0
    for index, edge in enumerate(placement.edges):
        unmet = broken(placement, edge)
        if unmet:
            edge["penalty"] += _PENALTY_RISE
        if unmet or congested(routing, edge):
            violations[count], count, others = index, count + 1, others + unmet
    for index, op in enumerate(placement.ops):
        misplaced = _misplaced(placement, routing, op, strict)
        if misplaced or unit_excess(routing, op) > 0:
            violations[count], count, others = ~index, count + 1, others + misplaced
    routing.tally[0]["work"] += 1 + len(placement.edges) + len(placement.ops) // 2 + routing.users.size // 8
    return count, others


@inner
def _raise_prices(placement: Placement, routing: Routing, tuning: _Tuning, forget: bool) -> int:
    """Adds to the history costs, and returns the total overuse. Unfaded, they would make every place dear."""
    total = 0
    for slot in range(placement.ii):
        for resource in range(len(routing.capacity)):
            over = max(0, excess(routing, slot, resource))
            if over or (forget and routing.history[slot, resource]):
                kept = routing.history[slot, resource] * (256 - _HISTORY_FADE * forget) >> 8
                is_unit = resource < 4 * len(placement.distance) and resource % 4 == UNIT
                rise = tuning.unit_history_rise if is_unit else tuning.history_rise
                routing.history[slot, resource] = kept + rise * over
                use(routing, slot, resource, int64(0))
                total += over
    if len(routing.missing):
        for edge in placement.edges:
            total += blame_crosspoints(routing, edge, int64(tuning.history_rise)) > 0
    for tile in range(len(routing.counters)):
        kept = routing.counter_history[tile] * (256 - _HISTORY_FADE * forget) >> 8
        short = routing.counters[tile] > placement.counters
        routing.counter_history[tile] = kept + _COUNTER_HISTORY_RISE * short
    if forget:
        for edge in placement.edges:
            edge["penalty"] -= (edge["penalty"] - _FIRST_PENALTY) * _PENALTY_FADE >> 8
    return total


@inline
def _misplaced(placement: Placement, routing: Routing, op: np.void, strict: bool) -> bool:
    if op["counter"] and routing.counters[op["tile"]] > placement.counters:
        return True
    return not placement.can_run[op["kind"], op["tile"]] or (
        strict and overhang(placement, op, op["time"]) > 0
    )


@spliced
def _reroute_or_pick(
    placement: Placement, routing: Routing, tuning: _Tuning, violation: int, impatient: bool, strict: bool
) -> int:
    """Reroutes a violating edge. Returns the operation to move if that is no cure, or else -1."""
    if violation < 0:
        index, op = ~violation, placement.ops[~violation]
        if _misplaced(placement, routing, op, strict):
            return index
        if unit_excess(routing, op) <= 0:
            return -1
    else:
        edge = placement.edges[violation]
        if congested(routing, edge):
            _reroute(placement, routing, edge)
            if not (impatient and congested(routing, edge) and below(placement.random, 100) < _MOVE_PERCENT):
                return -1
        else:
            if edge["leaf"] == UNROUTED:
                route(placement, routing, edge)
            if not broken(placement, edge):
                return -1
        index = edge["source"] if below(placement.random, 2) else edge["target"]
    return index if below(placement.random, degree(placement.ops[index])) < tuning.usual_degree else -1


@spliced
def _reroute(placement: Placement, routing: Routing, edge: np.void) -> None:
    """Siblings that share the crowded step must all leave it, or it would stay free for each of them."""
    for sibling in range(edge["first_sibling"], edge["end_sibling"]):
        if congested(routing, placement.edges[sibling]):
            rip_up(routing, placement.edges[sibling])
    count = edge["end_sibling"] - edge["first_sibling"]
    offset = below(placement.random, count)
    for turn in range(count):
        waiting = placement.edges[edge["first_sibling"] + (offset + turn) % count]
        if waiting["leaf"] == UNROUTED:
            route(placement, routing, waiting)
