"""Moves one operation to the place nearby where its unit and its routes are cheapest."""

from typing import NamedTuple

import numpy as np

from neura.jit import inline, inner, int64, spliced
from neura.mapping.fabric import UNIT
from neura.mapping.flood import UNREACHED, flood_from_consumer, flood_from_value, ready_time
from neura.mapping.problem import NEARBY, Layout, least_slack, other_end, overhang
from neura.mapping.randomness import below
from neura.mapping.resources import LINK_PRICE, Traffic, occupy_unit
from neura.mapping.router import rip_up_operation, route_operation

_RADIUS = 2
_SPAN = 2
_WIDE_PERCENT = 35
_NOISE = 140
_OVERHANG_PRICE = 22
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
def relocate(layout: Layout, traffic: Traffic, index: int, strict: bool) -> None:
    """With `strict`, the operation ends inside the schedule's window."""
    op = layout.ops[index]
    rip_up_operation(layout, traffic, index)
    occupy_unit(traffic, op, int64(-1))
    _choose(layout, traffic, index, strict)
    occupy_unit(traffic, op, int64(1))
    route_operation(layout, traffic, index)


@inner
def _choose(layout: Layout, traffic: Traffic, index: int, strict: bool) -> None:
    op = layout.ops[index]
    places = _places_around(layout, traffic, op, strict)
    survey(layout, traffic, index, places)
    least = 1 << 62
    for time in range(places.first, places.last + 1):
        outside = _OVERHANG_PRICE * overhang(layout, op, time)
        for candidate in range(places.tile_count):
            score = traffic.scores[time - places.first, candidate] + outside
            if score < least:
                score += below(layout.random, _NOISE)
            if score < least:
                least, op["tile"], op["time"] = score, places.tiles[candidate], time


@inline
def _places_around(layout: Layout, traffic: Traffic, op: np.void, strict: bool) -> Places:
    centre, radius = int64(layout.nearby[op["kind"], op["tile"], 0]), _RADIUS * traffic.stride
    tiles, count = layout.nearby[op["kind"], centre], 0
    while count < min(NEARBY, layout.host_count[op["kind"]]):
        distance = layout.distance[centre, tiles[count]]
        if distance > radius and count >= _LEAST_TILES:
            break
        count, radius = count + 1, max(radius, min(distance, _MAX_RADIUS * traffic.stride))
    early, late = 0, layout.cycles - 1
    if strict:
        early, late = (
            max(early, layout.window[0] + op["earliest"]),
            min(late, layout.window[1] - op["remaining"]),
        )
    time = min(max(op["time"], early), late)
    span = _SPAN + (below(layout.random, layout.ii) if below(layout.random, 100) < _WIDE_PERCENT else 0)
    return Places(tiles, count, centre, radius, max(early, time - span), min(late, time + span))


@inner
def survey(layout: Layout, traffic: Traffic, index: int, places: Places) -> None:
    """Fills `traffic.scores` with what a lifted operation would pay, by cycle and tile of `places`."""
    op = layout.ops[index]
    traffic.tally[0]["work"] += places.tile_count * (places.last - places.first + 1)
    for row in range(places.last - places.first + 1):
        traffic.scores[row, : places.tile_count] = 0
        for cycle in range(op["busy"]):
            slot = (places.first + row + cycle) % layout.ii
            for candidate in range(places.tile_count):
                traffic.scores[row, candidate] += traffic.price[slot, 4 * places.tiles[candidate] + UNIT]
    for position in range(op["first_edge"], op["end_edge"]):
        edge = layout.edges[layout.incident[position]]
        if edge["source"] != edge["target"] and layout.ops[other_end(edge, index)]["tile"] >= 0:
            incoming = edge["target"] == index
            _add_edge(
                layout,
                traffic,
                edge,
                incoming,
                places,
                _flood_towards(layout, traffic, edge, incoming, places),
            )


@inline
def _flood_towards(layout: Layout, traffic: Traffic, edge: np.void, incoming: bool, places: Places) -> int:
    """Floods from the edge's other end, if any place leaves it slack. Returns row 0's slack."""
    centre, radius, first, last = places.centre, places.radius, places.first, places.last
    if not edge["routed"]:
        return 0
    if incoming and last - layout.ops[edge["source"]]["time"] + edge["lead"] > 0:
        waves = edge["waves"] * layout.ii
        start = flood_from_value(layout, traffic, edge, centre, radius, first + waves, last + waves)
        return start - ready_time(layout, edge)
    if not incoming and layout.ops[edge["target"]]["time"] - first + edge["lead"] > 0:
        flood_from_consumer(layout, traffic, edge, centre, radius, first + edge["delay"] - 1)
    return 0


@inline
def _add_edge(
    layout: Layout, traffic: Traffic, edge: np.void, incoming: bool, places: Places, skipped: int
) -> None:
    """A flood from a consumer sees no sibling's route, so only the edge's share of it counts."""
    other = layout.ops[edge["source"] if incoming else edge["target"]]
    sign, share = (1, 16) if incoming else (-1, int64(edge["share"]))
    for candidate in range(places.tile_count):
        tile = places.tiles[candidate]
        ends = (other["tile"], tile) if incoming else (tile, other["tile"])
        need = least_slack(layout, edge, ends[0], ends[1])
        estimate = LINK_PRICE * need * edge["share"] >> 4
        for time in range(places.first, places.last + 1):
            cycles = sign * (time - other["time"]) + edge["lead"]
            cost = estimate + edge["penalty"] * max(1, need - cycles)
            if cycles >= need:
                found = traffic.costs[cycles - skipped, tile] if edge["routed"] else 0
                cost = found * share >> 4 if found < UNREACHED else cost
            traffic.scores[time - places.first, candidate] += cost
