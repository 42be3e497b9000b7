"""Places and routes operations one at a time, each at its cheapest free place, and takes some back."""

from typing import NamedTuple

import numpy as np

from neura.jit import entry, inline, inner, int64, spliced
from neura.mapping.core.mrrg import Mrrg
from neura.mapping.core.occupancy import Routing, congested, empty_routing, occupy_unit, unit_excess
from neura.mapping.core.placement import NEARBY, Placement, broken, other_end
from neura.mapping.core.relocation import Places, price_places
from neura.mapping.core.router import rip_up_operation, route_operation

DELAY_PRICE = 48
PARTNER_PRICE = 80
SCARCITY_PRICE = 200
EXTRA_CYCLES = 3

_FORBIDDEN = 1 << 16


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
    mrrg: Mrrg, placement: Placement, order: list[int], locations: int, depth: int, budget: int
) -> tuple[bool, Routing]:
    """Tries up to `locations` places for each operation, and goes back at most `depth` operations."""
    routing = empty_routing(mrrg, placement, np.full_like(mrrg.capacity, _FORBIDDEN))
    placement.edges["penalty"] = _FORBIDDEN
    options = np.empty((len(order), locations, 2), np.int32)
    option_count, tried, first, last = np.zeros((4, len(order)), np.int64)
    stack = _Stack(np.array(order), options, option_count, tried, first, last)
    return _search(placement, routing, stack, depth, budget), routing


@entry
def _search(placement: Placement, routing: Routing, stack: _Stack, depth: int, budget: int) -> bool:
    """At a dead end it starts again, with the operation that was stuck, and so its recurrences, later."""
    level = deepest = stuck_time = 0
    ranked = False
    while level < len(stack.order) and routing.tally[0]["work"] < budget:
        index = stack.order[level]
        if not ranked:
            stack.option_count[level], stack.tried[level] = _rank(placement, routing, stack, level), 0
            if level >= deepest:
                deepest, stuck_time = level, stack.first[index]
        if stack.tried[level] < stack.option_count[level]:
            option = stack.options[level, stack.tried[level]]
            stack.tried[level] += 1
            ranked = not _try_place(placement, routing, index, option[0], option[1])
            level += not ranked
        elif level > max(0, deepest - depth):
            level, ranked = level - 1, True
            _unplace(placement, routing, stack.order[level])
        else:
            for index in stack.order[:level]:
                _unplace(placement, routing, index)
            placement.ops[stack.order[deepest]]["earliest"] = stuck_time + 1
            level, deepest, ranked = 0, 0, False
    return level == len(stack.order)


@spliced
def _try_place(placement: Placement, routing: Routing, index: int, tile: int, time: int) -> bool:
    op = placement.ops[index]
    op["tile"], op["time"] = tile, time
    occupy_unit(routing, op, int64(1))
    route_operation(placement, routing, index)
    fits = unit_excess(routing, op) <= 0
    for position in range(op["first_edge"], op["end_edge"]):
        edge = placement.edges[placement.incident[position]]
        if placement.ops[other_end(edge, index)]["tile"] >= 0:
            fits = fits and not broken(placement, edge) and not congested(routing, edge)
    if not fits:
        _unplace(placement, routing, index)
    return fits


@inner
def _unplace(placement: Placement, routing: Routing, index: int) -> None:
    rip_up_operation(placement, routing, index)
    occupy_unit(routing, placement.ops[index], int64(-1))
    placement.ops[index]["tile"] = -1


@inline
def _rank(placement: Placement, routing: Routing, stack: _Stack, level: int) -> int:
    """Fills the level's options, and returns how many there are."""
    index = stack.order[level]
    places = _open_places(placement, routing, stack, index)
    if places.first > places.last:
        return 0
    price_places(placement, routing, index, places)
    span = places.last - places.first + 1
    for candidate in range(places.tile_count):
        lookahead = _lookahead_price(placement, index, places.tiles[candidate])
        for delay in range(span):
            routing.scores[delay, candidate] += lookahead + DELAY_PRICE * delay
    for rank in range(stack.options.shape[1]):
        least, best, best_delay = _FORBIDDEN, 0, 0
        for delay in range(span):
            for candidate in range(places.tile_count):
                if routing.scores[delay, candidate] < least:
                    least, best, best_delay = routing.scores[delay, candidate], candidate, delay
        if least == _FORBIDDEN:
            return rank
        routing.scores[best_delay, best] = _FORBIDDEN
        stack.options[level, rank, 0], stack.options[level, rank, 1] = (
            places.tiles[best],
            places.first + best_delay,
        )
    return stack.options.shape[1]


@inline
def _open_places(placement: Placement, routing: Routing, stack: _Stack, index: int) -> Places:
    """The tiles near a placed neighbour, in the first cycles that the placed operations allow."""
    op = placement.ops[index]
    centre = int64(placement.nearby[placement.host_count.argmin(), 0, 0])
    for position in range(op["first_edge"], op["end_edge"]):
        edge = placement.edges[placement.incident[position]]
        tile = placement.ops[other_end(edge, index)]["tile"]
        if edge["routed"] and tile >= 0:
            centre = int64(tile)
    tiles, count = placement.nearby[op["kind"], centre], min(NEARBY, placement.host_count[op["kind"]])
    radius = int64(placement.distance[centre, tiles[count - 1]])
    _propagate(placement, routing, stack)
    first = stack.first[index]
    last = min(stack.last[index], first + placement.ii + radius + EXTRA_CYCLES)
    return Places(tiles, count, centre, radius, first, last)


@inline
def _propagate(placement: Placement, routing: Routing, stack: _Stack) -> None:
    for index, op in enumerate(placement.ops):
        placed = op["tile"] >= 0
        stack.first[index] = op["time"] if placed else op["earliest"]
        stack.last[index] = op["time"] if placed else placement.cycles - 1
    settled = False
    while not settled:
        settled = True
        routing.tally[0]["work"] += 1 + len(placement.edges) // 2
        for edge in placement.edges:
            source, target, gap = edge["source"], edge["target"], 1 - edge["lead"]
            if placement.ops[target]["tile"] < 0 and stack.first[source] + gap > stack.first[target]:
                stack.first[target], settled = stack.first[source] + gap, False
            if placement.ops[source]["tile"] < 0 and stack.last[target] - gap < stack.last[source]:
                stack.last[source], settled = stack.last[target] - gap, False


@inline
def _lookahead_price(placement: Placement, index: int, tile: int) -> int:
    """Stay near the placed neighbours of unplaced consumers, and off the tiles that others need more."""
    op, price = placement.ops[index], 0
    for kind in range(len(placement.host_count)):
        if placement.can_run[kind, tile] and placement.host_count[kind] < placement.host_count[op["kind"]]:
            price = SCARCITY_PRICE
    for position in range(op["first_edge"], op["end_edge"]):
        edge = placement.edges[placement.incident[position]]
        consumer = placement.ops[edge["target"]]
        if edge["source"] != index or consumer["tile"] >= 0 or not edge["routed"]:
            continue
        hops = placement.distance[tile, placement.nearby[consumer["kind"], tile, 0]]
        for other in range(consumer["first_edge"], consumer["end_edge"]):
            sibling = placement.edges[placement.incident[other]]
            partner = placement.ops[other_end(sibling, edge["target"])]["tile"]
            if sibling["routed"] and partner >= 0:
                hops += placement.distance[tile, partner]
        price += min(PARTNER_PRICE * hops * edge["share"] >> 4, _FORBIDDEN // 16)
    return min(price, _FORBIDDEN // 4)
