"""The annealer's moves, and its estimate of what a placement's routes will cost."""

from typing import NamedTuple

import numpy as np

from neura.jit import inline, int64
from neura.mapping.core.mrrg import Mrrg
from neura.mapping.core.placement import Placement, collision_price, degree, least_slack, overhang, slack
from neura.mapping.core.randomness import below

_HOP_COST = 256
_WAIT_COST = 24
_OVERHANG_COST = 200
_OVERLAP_COST = 1500
_CROWD_COST = 88
"""Of the square of a tile's pins, over its links and the II. Without it, operations clump and jam."""
_SQUARED_SHORTFALL_COST = 24
"""Spreads one edge's large lack of slack over its neighbours."""

_STEP_IN_TIME, _STEP_IN_SPACE = 37, 15
"""Percent of moves. The rest jump to a neighbour in the graph."""
_PUSH_ASIDE = 60
_NEAR_TILES, _FAR_TILES = 6, 12
_USUAL_DEGREE = 8
"""An operation with more edges is dear to move, and is tried less often in proportion."""

FREE = -1
_ALLOWANCES = np.round(-256 * np.log((np.arange(1024) + 0.5) / 1024)).astype(np.int32)
"""Exponential quantiles in 256ths: times the temperature, the rise in cost that a move may bring."""


class Reservations(NamedTuple):
    """The modulo reservation table of the units, and the running totals of the estimate."""

    occupant: np.ndarray
    """The operation that starts on each tile in each slot."""
    covered: np.ndarray
    """How many keep each tile busy in each slot. Empty when none takes a tile for more than a cycle."""
    pins: np.ndarray
    """For each tile, the values that enter and leave its operations."""
    pin_cost: np.ndarray
    """What the square of that number costs, in 256ths."""
    counters: np.ndarray
    """How many are in use on each tile."""
    memory_tiles: np.ndarray
    slot: np.ndarray
    """Each cycle modulo the II. All are 0 when tiles are not shared in time."""
    stage: np.ndarray
    trial_costs: np.ndarray
    """Scratch space by edge, as is `unmet`."""
    unmet: np.ndarray


def empty_reservations(mrrg: Mrrg, placement: Placement) -> Reservations:
    shape = len(placement.distance), placement.ii
    links = np.maximum(1, np.diff(mrrg.first_port).sum(axis=0))
    stage, slot = np.divmod(np.arange(placement.cycles, dtype=np.int32), placement.ii)
    overlaps = placement.ops["busy"].max() > 1 and not placement.spatial_only
    memory_kinds = placement.ops["kind"][placement.ops["access"] >= 0]
    return Reservations(
        occupant=np.full(shape, FREE, np.int32),
        covered=np.zeros(shape if overlaps else (0, 0), np.int32),
        pins=np.zeros(len(links), np.int64),
        pin_cost=256 * _CROWD_COST // (placement.ii * links),
        counters=np.zeros(len(links), np.int64),
        memory_tiles=np.flatnonzero(placement.can_run[memory_kinds].any(axis=0)),
        slot=np.zeros_like(slot) if placement.spatial_only else slot,
        stage=stage,
        trial_costs=np.zeros(len(placement.edges), np.int32),
        unmet=np.zeros(len(placement.edges), np.int32),
    )


@inline
def try_move(placement: Placement, table: Reservations, index: int, temperature: int) -> None:
    """Moves an operation and the one in its way, if the Metropolis rule lets it."""
    op = placement.ops[index]
    if below(placement.random, degree(op)) >= _USUAL_DEGREE:
        return
    old_tile, old_time = op["tile"], op["time"]
    tile, time = _propose(placement, index)
    if not 0 <= time < placement.cycles or (tile == old_tile and time == old_time):
        return
    other = table.occupant[tile, table.slot[time]]
    displaces = other != FREE and other != index
    rival = placement.ops[other if displaces else index]
    rival_time = rival["time"]
    new_tile, new_time = _displaced_place(placement, table, rival, op) if displaces else (tile, time)
    if not (0 <= new_time < placement.cycles and placement.can_run[rival["kind"], new_tile]):
        return
    retimes_access = (op["access"] >= 0 and time != old_time) or (rival["access"] >= 0 and displaces)
    rise = -_stall_cost(placement, table, index, other if displaces else FREE) if retimes_access else 0
    rise += _shift(placement, table, op, tile, time)
    if displaces:
        rise += _shift(placement, table, rival, new_tile, new_time)
        rise += _edge_cost_change(placement, table, rival, index)
    rise += _edge_cost_change(placement, table, op, int64(FREE))
    allowance = temperature * _ALLOWANCES[below(placement.random, len(_ALLOWANCES))] >> 8
    if retimes_access and rise <= allowance:
        rise += _stall_cost(placement, table, index, other if displaces else FREE)
    if rise > allowance:
        if displaces:
            _shift(placement, table, rival, tile, rival_time)
        _shift(placement, table, op, old_tile, old_time)
        return
    for moved in (op, rival):
        for position in range(moved["first_edge"], moved["end_edge"]):
            edge = placement.incident[position]
            placement.edges[edge]["cost"] = table.trial_costs[edge]
    table.occupant[old_tile, table.slot[old_time]] = FREE
    table.occupant[new_tile, table.slot[new_time]] = other
    table.occupant[tile, table.slot[time]] = index


@inline
def _propose(placement: Placement, index: int) -> tuple[int, int]:
    """A small step in time or space, or a place beside a neighbour at a time that suits their edge."""
    op, random = placement.ops[index], placement.random
    choice = below(random, 100)
    if choice < _STEP_IN_TIME:
        step = 1 + below(random, 2) * below(random, max(2, placement.ii))
        return op["tile"], op["time"] + (step if below(random, 2) else -step)
    rank = below(
        random, min(placement.host_count[op["kind"]], _NEAR_TILES if below(random, 2) else _FAR_TILES)
    )
    if choice < _STEP_IN_TIME + _STEP_IN_SPACE or degree(op) == 0:
        return placement.nearby[op["kind"], op["tile"], rank], op["time"]
    edge = placement.edges[placement.incident[op["first_edge"] + below(random, degree(op))]]
    incoming = edge["target"] == index
    tile = placement.nearby[
        op["kind"], placement.ops[edge["source"] if incoming else edge["target"]]["tile"], rank
    ]
    first, last = _free_time(placement, index, tile)
    if first > last:
        return tile, last + below(random, first - last + 1)
    wait = below(random, 1 + below(random, min(last - first, placement.ii) + 1))
    return tile, first + wait if incoming else last - wait


@inline
def _free_time(placement: Placement, index: int, tile: int) -> tuple[int, int]:
    """The first and last start on `tile` that leave every edge its slack."""
    op = placement.ops[index]
    first, last = 0, placement.cycles - 1
    for position in range(op["first_edge"], op["end_edge"]):
        edge = placement.edges[placement.incident[position]]
        if edge["source"] != index:
            source = placement.ops[edge["source"]]
            first = max(
                first, source["time"] + least_slack(placement, edge, source["tile"], tile) - edge["lead"]
            )
        elif edge["target"] != index:
            target = placement.ops[edge["target"]]
            last = min(
                last, target["time"] - least_slack(placement, edge, tile, target["tile"]) + edge["lead"]
            )
    return first, last


@inline
def _displaced_place(
    placement: Placement, table: Reservations, rival: np.void, op: np.void
) -> tuple[int, int]:
    """Where `rival` goes to make room: a free slot next to its own, or the one that `op` leaves."""
    time = rival["time"]
    if below(placement.random, 100) < _PUSH_ASIDE:
        aside = time + 2 * below(placement.random, 2) - 1
        if 0 <= aside < placement.cycles and table.occupant[rival["tile"], table.slot[aside]] == FREE:
            return rival["tile"], aside
    ahead = table.slot[op["time"]] - table.slot[time]
    ahead += placement.ii if ahead < 0 else 0
    later = 2 * ahead + below(placement.random, 2) <= placement.ii
    return op["tile"], time + (ahead if later or ahead == 0 else ahead - placement.ii)


@inline
def _edge_cost_change(placement: Placement, table: Reservations, op: np.void, counted: int) -> int:
    """Over an operation's edges, leaving out those to operation `counted`."""
    total = 0
    for position in range(op["first_edge"], op["end_edge"]):
        index = placement.incident[position]
        edge = placement.edges[index]
        cost = table.trial_costs[index] = edge_cost(placement, edge)
        total += (cost - edge["cost"]) * ((edge["source"] != counted) & (edge["target"] != counted))
    return total


@inline
def _stall_cost(placement: Placement, table: Reservations, index: int, displaced: int) -> int:
    """Of the bank conflicts of the one or two operations that move. A conflict between them counts once."""
    total = 0
    for mover in (int64(index), int64(displaced)):
        op = placement.ops[mover]
        if mover == FREE or op["access"] < 0:
            continue
        for tile in table.memory_tiles:
            found = table.occupant[tile, table.slot[op["time"]]]
            other = placement.ops[found]
            if found != FREE and found != index and found != mover and other["access"] >= 0:
                stages = table.stage[other["time"]] - table.stage[op["time"]]
                if other["time"] - op["time"] == stages * placement.ii:
                    total += collision_price(placement, op, other, stages)
    return total


@inline
def edge_cost(placement: Placement, edge: np.void) -> int:
    source, target = placement.ops[edge["source"]], placement.ops[edge["target"]]
    hops = placement.distance[source["tile"], target["tile"]] * edge["routed"]
    spare = slack(placement, edge) - least_slack(placement, edge, source["tile"], target["tile"])
    route = edge["share"] * _HOP_COST * hops + edge["wait_share"] * _WAIT_COST * max(0, spare)
    short = max(0, -spare)
    capped = min(short, 64)
    return (route >> 4) + edge["penalty"] * short + _SQUARED_SHORTFALL_COST * capped * capped


@inline
def _shift(placement: Placement, table: Reservations, op: np.void, tile: int, time: int) -> int:
    """Moves an operation, and returns the change in every cost but its edges'."""
    rise = _OVERHANG_COST * (overhang(placement, op, time) - overhang(placement, op, op["time"]))
    pins, old_tile = op["pins"], op["tile"]
    table.pins[old_tile] -= pins
    rise -= table.pin_cost[old_tile] * pins * (2 * table.pins[old_tile] + pins) >> 8
    rise += table.pin_cost[tile] * pins * (2 * table.pins[tile] + pins) >> 8
    table.pins[tile] += pins
    if op["counter"]:
        table.counters[old_tile] -= 1
        rise -= _OVERLAP_COST * (table.counters[old_tile] >= placement.counters)
        rise += _OVERLAP_COST * (table.counters[tile] >= placement.counters)
        table.counters[tile] += 1
    rise -= _OVERLAP_COST * cover(table, op, int64(-1))
    op["tile"], op["time"] = tile, time
    return rise + _OVERLAP_COST * cover(table, op, int64(1))


@inline
def cover(table: Reservations, op: np.void, change: int) -> int:
    """Adds or removes an operation's busy cycles, and counts the others' that they meet."""
    met, slot = 0, table.slot[op["time"]]
    for _ in range(op["busy"] if len(table.covered) else 0):
        met += table.covered[op["tile"], slot] + min(change, 0)
        table.covered[op["tile"], slot] += change
        slot = slot + 1 if slot + 1 < table.covered.shape[1] else 0
    return met
