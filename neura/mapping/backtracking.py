"""Places and routes operations one at a time, each at its cheapest free place, and takes some back."""

from typing import NamedTuple

import numpy as np

from neura.jit import entry, inline, inner, int64, spliced
from neura.mapping.fabric import Fabric
from neura.mapping.problem import NEARBY, Layout, broken, other_end
from neura.mapping.relocation import Places, survey
from neura.mapping.resources import Traffic, congested, empty_traffic, occupy_unit, unit_excess
from neura.mapping.router import rip_up_operation, route_operation

DELAY_PRICE = 48
PARTNER_PRICE = 80
SCARCITY_PRICE = 200
EXTRA_CYCLES = 3

_FORBIDDEN = 1 << 16
_MAX_LOCATIONS = 256


class _Stack(NamedTuple):
    order: np.ndarray
    options: np.ndarray
    """For each depth, the places still to try as tile and cycle, the best first."""
    option_count: np.ndarray
    tried: np.ndarray
    first: np.ndarray
    """With `last`, the starts that the placed operations leave to each operation."""
    last: np.ndarray


def schedule(
    fabric: Fabric, layout: Layout, order: list[int], locations: int, depth: int, budget: int
) -> tuple[bool, Traffic]:
    """Tries up to `locations` places for each operation, and goes back at most `depth` operations."""
    traffic = empty_traffic(fabric, layout, np.full_like(fabric.capacity, _FORBIDDEN))
    layout.edges["penalty"] = _FORBIDDEN
    options = np.empty((len(order), min(locations, _MAX_LOCATIONS), 2), np.int32)
    option_count, tried, first, last = np.zeros((4, len(order)), np.int64)
    stack = _Stack(np.array(order), options, option_count, tried, first, last)
    return _search(layout, traffic, stack, depth, budget), traffic


@entry
def _search(layout: Layout, traffic: Traffic, stack: _Stack, depth: int, budget: int) -> bool:
    """At a dead end it starts again, with the operation that was stuck, and so its recurrences, later."""
    level = deepest = stuck_time = 0
    ranked = False
    while level < len(stack.order) and traffic.tally[0]["work"] < budget:
        index = stack.order[level]
        if not ranked:
            stack.option_count[level], stack.tried[level] = _rank(layout, traffic, stack, level), 0
            if level >= deepest:
                deepest, stuck_time = level, stack.first[index]
        if stack.tried[level] < stack.option_count[level]:
            option = stack.options[level, stack.tried[level]]
            stack.tried[level] += 1
            ranked = not _put(layout, traffic, index, option[0], option[1])
            level += not ranked
        elif level > max(0, deepest - depth):
            level, ranked = level - 1, True
            _lift(layout, traffic, stack.order[level])
        else:
            for index in stack.order[:level]:
                _lift(layout, traffic, index)
            layout.ops[stack.order[deepest]]["earliest"] = stuck_time + 1
            level, deepest, ranked = 0, 0, False
    return level == len(stack.order)


@spliced
def _put(layout: Layout, traffic: Traffic, index: int, tile: int, time: int) -> bool:
    op = layout.ops[index]
    op["tile"], op["time"] = tile, time
    occupy_unit(traffic, op, int64(1))
    route_operation(layout, traffic, index)
    fits = unit_excess(traffic, op) <= 0
    for position in range(op["first_edge"], op["end_edge"]):
        edge = layout.edges[layout.incident[position]]
        if layout.ops[other_end(edge, index)]["tile"] >= 0:
            fits = fits and not broken(layout, edge) and not congested(traffic, edge)
    if not fits:
        _lift(layout, traffic, index)
    return fits


@inner
def _lift(layout: Layout, traffic: Traffic, index: int) -> None:
    rip_up_operation(layout, traffic, index)
    occupy_unit(traffic, layout.ops[index], int64(-1))
    layout.ops[index]["tile"] = -1


@inline
def _rank(layout: Layout, traffic: Traffic, stack: _Stack, level: int) -> int:
    """Fills the level's options, and returns how many there are."""
    index = stack.order[level]
    places = _open_places(layout, traffic, stack, index)
    if places.first > places.last:
        return 0
    survey(layout, traffic, index, places)
    span = places.last - places.first + 1
    for candidate in range(places.tile_count):
        foresight = _foresight(layout, index, places.tiles[candidate])
        for delay in range(span):
            traffic.scores[delay, candidate] += foresight + DELAY_PRICE * delay
    for rank in range(stack.options.shape[1]):
        least, best, best_delay = _FORBIDDEN, 0, 0
        for delay in range(span):
            for candidate in range(places.tile_count):
                if traffic.scores[delay, candidate] < least:
                    least, best, best_delay = traffic.scores[delay, candidate], candidate, delay
        if least == _FORBIDDEN:
            return rank
        traffic.scores[best_delay, best] = _FORBIDDEN
        stack.options[level, rank, 0], stack.options[level, rank, 1] = (
            places.tiles[best],
            places.first + best_delay,
        )
    return stack.options.shape[1]


@inline
def _open_places(layout: Layout, traffic: Traffic, stack: _Stack, index: int) -> Places:
    """The tiles near a placed neighbour, in the first cycles that the placed operations allow."""
    op = layout.ops[index]
    centre = int64(layout.nearby[layout.host_count.argmin(), 0, 0])
    for position in range(op["first_edge"], op["end_edge"]):
        edge = layout.edges[layout.incident[position]]
        tile = layout.ops[other_end(edge, index)]["tile"]
        if edge["routed"] and tile >= 0:
            centre = int64(tile)
    tiles, count = layout.nearby[op["kind"], centre], min(NEARBY, layout.host_count[op["kind"]])
    radius = int64(layout.distance[centre, tiles[count - 1]])
    _propagate(layout, traffic, stack)
    first = stack.first[index]
    last = min(stack.last[index], first + layout.ii + radius + EXTRA_CYCLES)
    return Places(tiles, count, centre, radius, first, last)


@inline
def _propagate(layout: Layout, traffic: Traffic, stack: _Stack) -> None:
    for index, op in enumerate(layout.ops):
        placed = op["tile"] >= 0
        stack.first[index] = op["time"] if placed else op["earliest"]
        stack.last[index] = op["time"] if placed else layout.cycles - 1
    settled = False
    while not settled:
        settled = True
        traffic.tally[0]["work"] += 1 + len(layout.edges) // 2
        for edge in layout.edges:
            source, target, gap = edge["source"], edge["target"], 1 - edge["lead"]
            if layout.ops[target]["tile"] < 0 and stack.first[source] + gap > stack.first[target]:
                stack.first[target], settled = stack.first[source] + gap, False
            if layout.ops[source]["tile"] < 0 and stack.last[target] - gap < stack.last[source]:
                stack.last[source], settled = stack.last[target] - gap, False


@inline
def _foresight(layout: Layout, index: int, tile: int) -> int:
    """Stay near the placed neighbours of unplaced consumers, and off the tiles that others need more."""
    op, price = layout.ops[index], 0
    for kind in range(len(layout.host_count)):
        if layout.can_run[kind, tile] and layout.host_count[kind] < layout.host_count[op["kind"]]:
            price = SCARCITY_PRICE
    for position in range(op["first_edge"], op["end_edge"]):
        edge = layout.edges[layout.incident[position]]
        consumer = layout.ops[edge["target"]]
        if edge["source"] != index or consumer["tile"] >= 0 or not edge["routed"]:
            continue
        hops = layout.distance[tile, layout.nearby[consumer["kind"], tile, 0]]
        for other in range(consumer["first_edge"], consumer["end_edge"]):
            sibling = layout.edges[layout.incident[other]]
            partner = layout.ops[other_end(sibling, edge["target"])]["tile"]
            if sibling["routed"] and partner >= 0:
                hops += layout.distance[tile, partner]
        price += min(PARTNER_PRICE * hops * edge["share"] >> 4, _FORBIDDEN // 16)
    return min(price, _FORBIDDEN // 4)
