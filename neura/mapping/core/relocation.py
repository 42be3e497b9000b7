"""Moves one operation to the place nearby where its unit and its routes are cheapest."""

from typing import NamedTuple

import numpy as np

from neura.jit import inline, inner, int64, spliced
from neura.mapping.core.maze import UNREACHED, expand_from_sink, expand_from_source, ready_time
from neura.mapping.core.mrrg import UNIT
from neura.mapping.core.occupancy import LINK_PRICE, Routing, occupy_unit
from neura.mapping.core.placement import NEARBY, Placement, collision_price, least_slack, other_end, overhang
from neura.mapping.core.randomness import below
from neura.mapping.core.router import rip_up_operation, route_operation

_RADIUS = 2
_SPAN = 2
_WIDE_PERCENT = 35
_OVERHANG_PRICE = 22
_COUNTER_WEIGHT = 4
_LEAST_TILES = 3
_MAX_RADIUS = 8


class Places(NamedTuple):
    """The first `tile_count` of `tiles`, within `radius` of `centre`, in the cycles `first` to `last`."""

    tiles: np.ndarray
    tile_count: int
    centre: int
    radius: int
    first: int
    last: int


@spliced
def relocate(placement: Placement, routing: Routing, index: int, noise: int, strict: bool) -> None:
    """With `strict`, the operation ends inside the schedule's window."""
    op = placement.ops[index]
    rip_up_operation(placement, routing, index)
    occupy_unit(routing, op, int64(-1))
    _choose(placement, routing, index, noise, strict)
    occupy_unit(routing, op, int64(1))
    route_operation(placement, routing, index)


@inner
def _choose(placement: Placement, routing: Routing, index: int, noise: int, strict: bool) -> None:
    op = placement.ops[index]
    places = _places_around(placement, routing, op, strict)
    price_places(placement, routing, index, places)
    least = 1 << 62
    for time in range(places.first, places.last + 1):
        outside = _OVERHANG_PRICE * overhang(placement, op, time)
        for candidate in range(places.tile_count):
            score = routing.scores[time - places.first, candidate] + outside
            if score < least:
                score += below(placement.random, noise)
            if score < least:
                least, op["tile"], op["time"] = score, places.tiles[candidate], time


@inline
def _places_around(placement: Placement, routing: Routing, op: np.void, strict: bool) -> Places:
    centre, radius = int64(placement.nearby[op["kind"], op["tile"], 0]), _RADIUS * routing.stride
    tiles, count = placement.nearby[op["kind"], centre], 0
    while count < min(NEARBY, placement.host_count[op["kind"]]):
        distance = placement.distance[centre, tiles[count]]
        if distance > radius and count >= _LEAST_TILES:
            break
        count, radius = count + 1, max(radius, min(distance, _MAX_RADIUS * routing.stride))
    early, late = 0, placement.cycles - 1
    if strict:
        early, late = (
            max(early, placement.window[0] + op["earliest"]),
            min(late, placement.window[1] - op["remaining"]),
        )
    time = min(max(op["time"], early), late)
    span = _SPAN + (
        below(placement.random, placement.ii) if below(placement.random, 100) < _WIDE_PERCENT else 0
    )
    return Places(tiles, count, centre, radius, max(early, time - span), min(late, time + span))


@inner
def price_places(placement: Placement, routing: Routing, index: int, places: Places) -> None:
    """Fills `routing.scores` with what an unplaced operation would pay, by cycle and tile of `places`."""
    op = placement.ops[index]
    routing.tally[0]["work"] += places.tile_count * (places.last - places.first + 1)
    for row in range(places.last - places.first + 1):
        routing.scores[row, : places.tile_count] = 0
        for cycle in range(op["busy"]):
            slot = (places.first + row + cycle) % placement.ii
            for candidate in range(places.tile_count):
                routing.scores[row, candidate] += routing.price[slot, 4 * places.tiles[candidate] + UNIT]
    if op["counter"]:
        _add_counters(placement, routing, places)
    if op["access"] >= 0:
        _add_collisions(placement, routing, index, places)
    for position in range(op["first_edge"], op["end_edge"]):
        edge = placement.edges[placement.incident[position]]
        if edge["source"] != edge["target"] and placement.ops[other_end(edge, index)]["tile"] >= 0:
            incoming = edge["target"] == index
            _add_edge(
                placement,
                routing,
                edge,
                incoming,
                places,
                _expand_towards(placement, routing, edge, incoming, places),
            )


@inline
def _add_counters(placement: Placement, routing: Routing, places: Places) -> None:
    """A counter is taken in all slots, so a tile that is out of them costs several times an overused unit."""
    for candidate in range(places.tile_count):
        tile = places.tiles[candidate]
        is_full = routing.counters[tile] >= placement.counters
        price = routing.counter_history[tile] + is_full * _COUNTER_WEIGHT * routing.overuse_price[UNIT]
        for row in range(places.last - places.first + 1):
            routing.scores[row, candidate] += price


@inline
def _add_collisions(placement: Placement, routing: Routing, index: int, places: Places) -> None:
    op, ii = placement.ops[index], placement.ii
    for position, other in enumerate(placement.ops):
        if other["access"] >= 0 and other["tile"] >= 0 and position != index:
            for time in range(places.first + (other["time"] - places.first) % ii, places.last + 1, ii):
                price = collision_price(placement, op, other, (other["time"] - time) // ii)
                for candidate in range(places.tile_count):
                    routing.scores[time - places.first, candidate] += price


@inline
def _expand_towards(
    placement: Placement, routing: Routing, edge: np.void, incoming: bool, places: Places
) -> int:
    """Expands from the edge's other end, if any place leaves it slack. Returns row 0's slack."""
    centre, radius, first, last = places.centre, places.radius, places.first, places.last
    if not edge["routed"]:
        return 0
    if incoming and last - placement.ops[edge["source"]]["time"] + edge["lead"] > 0:
        waves = edge["waves"] * placement.ii
        start = expand_from_source(placement, routing, edge, centre, radius, first + waves, last + waves)
        return start - ready_time(placement, edge)
    if not incoming and placement.ops[edge["target"]]["time"] - first + edge["lead"] > 0:
        expand_from_sink(placement, routing, edge, centre, radius, first + edge["delay"] - 1)
    return 0


@inline
def _add_edge(
    placement: Placement, routing: Routing, edge: np.void, incoming: bool, places: Places, skipped: int
) -> None:
    """An expansion from a consumer sees no sibling's route, so only the edge's share of it counts."""
    other = placement.ops[edge["source"] if incoming else edge["target"]]
    sign, share = (1, 16) if incoming else (-1, int64(edge["share"]))
    for candidate in range(places.tile_count):
        tile = places.tiles[candidate]
        ends = (other["tile"], tile) if incoming else (tile, other["tile"])
        need = least_slack(placement, edge, ends[0], ends[1])
        estimate = LINK_PRICE * max(1, placement.distance[ends] * edge["routed"]) * edge["share"] >> 4
        for time in range(places.first, places.last + 1):
            cycles = sign * (time - other["time"]) + edge["lead"]
            cost = estimate + edge["penalty"] * max(1, need - cycles)
            if cycles >= need:
                found = routing.costs[cycles - skipped, tile] if edge["routed"] else 0
                cost = found * share >> 4 if found < UNREACHED else cost
            routing.scores[time - places.first, candidate] += cost
