"""Turns a placement into a legal one with routes, by negotiation.

Routes and operations may share what cannot be shared, at a price that grows for as long as they do. So
may an edge lack slack. Each round reroutes the values in trouble, and moves an operation of those that
stay in trouble to the place where its routes would be cheapest.
"""

from typing import NamedTuple

import numpy as np

from neura.mapping.fabric import UNIT, Fabric
from neura.mapping.jit import below, entry, inline, inner, spliced
from neura.mapping.problem import NEARBY, UNROUTED, Layout, broken, overhang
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
from neura.mapping.router import Places, rip_up_operation, route, route_operation, survey

CLASH_PRICE = 326
UNIT_CLASH = 370
PORT_CLASH = 248
UNIT_STEP = 55
P_WANDER = 9
P_EJECT = 27
FORGET = 27
SLACK_FORGET = 18
CURVE = 3
P_WIDE = 42
P_NARROW = 13
HISTORY_STEP = 55
FIRST_SLACK_PENALTY = 325
SLACK_STEP = 163
DECAY_ROUNDS = 16
RADIUS = 2
SPAN = 2
NOISE = 133
OVERHANG_PRICE = 28
P_MOVE = 46
ROUTE_ROUNDS = 2
DEGREE = 3
STAY_PRICE = 17


class _Scratch(NamedTuple):
    troubles: np.ndarray
    """Edges, and operations as their complements."""
    tiles: np.ndarray
    scores: np.ndarray


class Negotiation:
    """The routes of one layout. `run` may be called again, with more patience or a narrower window."""

    def __init__(self, fabric: Fabric, layout: Layout) -> None:
        clash = np.full_like(fabric.capacity, CLASH_PRICE)
        clash[: 4 * len(fabric.distance)] = PORT_CLASH
        clash[UNIT : 4 * len(fabric.distance) : 4] = UNIT_CLASH
        self.layout, self.traffic = layout, empty_traffic(fabric, layout, clash)
        troubles = np.empty(len(layout.edges) + len(layout.ops), np.int32)
        self._scratch = _Scratch(
            troubles, np.empty(NEARBY, np.int32), np.empty((NEARBY, layout.cycles), np.int64)
        )
        layout.edges["penalty"] = FIRST_SLACK_PENALTY

    @property
    def work(self) -> int:
        return int(self.traffic.tally["work"][0])

    def run(self, patience: int, *, move: bool = True, strict: bool = False) -> int:
        """Returns the fewest conflicts that it saw, so 0 for a legal layout.

        It gives up when that number has not fallen for `patience` work, and sooner when it is large.
        Operations stay where they are unless `move`, and must keep to the window if `strict`.
        """
        return _negotiate(self.layout, self.traffic, self._scratch, patience, move, strict)


@entry
def _negotiate(
    layout: Layout, traffic: Traffic, scratch: _Scratch, patience: int, move: bool, strict: bool
) -> int:
    tally = traffic.tally[0]
    if tally["work"] == 0:
        for op in layout.ops:
            occupy_unit(traffic, op, np.int64(1))
        for edge in layout.edges:
            route(layout, traffic, edge)
    fewest, deadline, rounds = 1 << 30, 0, 0
    while True:
        rounds += 1
        count, conflicts = _list_troubles(layout, traffic, scratch.troubles, strict)
        conflicts += _raise_prices(layout, traffic, rounds % DECAY_ROUNDS == 0)
        if conflicts < fewest:
            fewest, deadline = conflicts, tally["work"] + patience * (CURVE + 1) // (CURVE + conflicts)
        if count == 0 or (tally["work"] > deadline and rounds > 2 * ROUTE_ROUNDS):
            return fewest
        for done in range(count):
            pick = done + below(layout.random, count - done)
            trouble, scratch.troubles[pick] = scratch.troubles[pick], scratch.troubles[done]
            culprit = _culprit(layout, traffic, trouble, rounds > ROUTE_ROUNDS, strict)
            while move and culprit >= 0:
                _relocate(layout, traffic, scratch, culprit, strict)
                culprit = _follower(layout, traffic, culprit)


@inner
def _follower(layout: Layout, traffic: Traffic, index: int) -> int:
    op = layout.ops[index]
    if unit_excess(traffic, op) > 0 and below(layout.random, 100) < min(90, P_EJECT):
        for other, rival in enumerate(layout.ops):
            if (
                rival["tile"] == op["tile"]
                and other != index
                and (rival["time"] - op["time"]) % layout.ii == 0
            ):
                return other if below(layout.random, rival["end_edge"] - rival["first_edge"]) < DEGREE else -1
    degree = op["end_edge"] - op["first_edge"]
    if degree and below(layout.random, 100) < min(70, P_WANDER):
        edge = layout.edges[layout.incident[op["first_edge"] + below(layout.random, degree)]]
        other = edge["source"] + edge["target"] - index
        rival = layout.ops[other]
        return other if below(layout.random, rival["end_edge"] - rival["first_edge"]) < DEGREE else -1
    return -1


@inner
def _list_troubles(layout: Layout, traffic: Traffic, troubles: np.ndarray, strict: bool) -> tuple[int, int]:
    """Returns how many it listed, and how many of those are not about an overused resource."""
    count = others = 0
    for index in range(len(layout.edges)):
        edge = layout.edges[index]
        unmet = broken(layout, edge)
        if unmet:
            edge["penalty"] += SLACK_STEP
        if unmet or congested(traffic, edge):
            troubles[count], count, others = index, count + 1, others + unmet
    for index in range(len(layout.ops)):
        astray = _astray(layout, layout.ops[index], strict)
        if astray or unit_excess(traffic, layout.ops[index]) > 0:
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
                kept = traffic.history[slot, resource] * (256 - FORGET * forget) // 256
                traffic.history[slot, resource] = (
                    kept
                    + (
                        UNIT_STEP
                        if resource < 4 * len(layout.distance) and resource & 3 == UNIT
                        else HISTORY_STEP
                    )
                    * over
                )
                use(traffic, slot, resource, 0)
                total += over
    if forget:
        for edge in layout.edges:
            edge["penalty"] = (
                FIRST_SLACK_PENALTY + (edge["penalty"] - FIRST_SLACK_PENALTY) * (256 - SLACK_FORGET) // 256
            )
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
            if not (impatient and congested(traffic, edge) and below(layout.random, 100) < P_MOVE):
                return -1
        else:
            if edge["leaf"] == UNROUTED:
                route(layout, traffic, edge)
            if not broken(layout, edge):
                return -1
        index = edge["source"] if below(layout.random, 2) else edge["target"]
    degree = layout.ops[index]["end_edge"] - layout.ops[index]["first_edge"]
    return index if below(layout.random, degree) < DEGREE else -1


@spliced
def _reroute(layout: Layout, traffic: Traffic, edge: np.void) -> None:
    """Siblings that share the crowded step must all leave it, or it would stay free for each of them."""
    for sibling in range(edge["first_sibling"], edge["end_sibling"]):
        if congested(traffic, layout.edges[sibling]):
            rip_up(traffic, layout.edges[sibling])
    count = edge["end_sibling"] - edge["first_sibling"]
    offset = below(layout.random, count)
    for turn in range(count):
        sibling = layout.edges[edge["first_sibling"] + (offset + turn) % count]
        if sibling["leaf"] == UNROUTED:
            route(layout, traffic, sibling)


@spliced
def _relocate(layout: Layout, traffic: Traffic, scratch: _Scratch, index: int, strict: bool) -> None:
    op = layout.ops[index]
    rip_up_operation(layout, traffic, index)
    occupy_unit(traffic, op, np.int64(-1))
    places = _places_around(layout, traffic, op, scratch.tiles, strict)
    survey(layout, traffic, index, places, scratch.scores)
    least, old_tile, old_time = 1 << 62, op["tile"], op["time"]
    for time in range(places.first, places.last + 1):
        outside = OVERHANG_PRICE * overhang(layout, op, time)
        for candidate in range(places.count):
            score = scratch.scores[candidate, time - places.first] + outside + below(layout.random, NOISE)
            if time == old_time and places.tiles[candidate] == old_tile:
                score += STAY_PRICE
            if score < least:
                least, op["tile"], op["time"] = score, places.tiles[candidate], time
    traffic.tally[0]["work"] += places.count * (places.last - places.first + 1)
    occupy_unit(traffic, op, np.int64(1))
    route_operation(layout, traffic, index)


@inline
def _places_around(layout: Layout, traffic: Traffic, op: np.void, tiles: np.ndarray, strict: bool) -> Places:
    centre, radius = (
        np.int64(layout.nearby[op["kind"], op["tile"], 0]),
        (1 if below(layout.random, 100) < P_NARROW else RADIUS) * traffic.stride,
    )
    count = 0
    for rank in range(min(NEARBY, layout.host_count[op["kind"]])):
        tile = layout.nearby[op["kind"], centre, rank]
        if layout.distance[centre, tile] > radius and rank >= 3:
            break
        tiles[count], count = tile, count + 1
        radius = max(radius, min(layout.distance[centre, tile], 8 * traffic.stride))
    early = max(0, layout.window[0] + op["earliest"]) if strict else 0
    late = min(layout.cycles - 1, layout.window[1] - op["remaining"] if strict else layout.cycles)
    time = min(max(op["time"], early), late)
    span = SPAN + (below(layout.random, 100) < P_WIDE) * below(layout.random, layout.ii)
    return Places(tiles, count, centre, radius, max(early, time - span), min(late, time + span))
