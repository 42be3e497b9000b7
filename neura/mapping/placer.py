"""Places and schedules by simulated annealing, on an estimate of what the routes will cost."""

from typing import NamedTuple

import numpy as np

from neura.mapping.fabric import Fabric
from neura.mapping.jit import below, entry, inline, inner
from neura.mapping.problem import NEARBY, Layout, degree, other_end, overhang, shortfall, slack

HOP_COST = 64
WAIT_COST = 6
OVERHANG_COST = 131
OVERLAP_COST = 1500
FIRST_PENALTY = 169
PENALTY_STEP = 62
HOT = 591
COLD = 51
STAGES = 44
NEAR_TILES = 6
FAR_TILES = 12
P_TILE = 15
P_TIME = 37
P_PUSH = 60
CROWD_COST = 11
PENALTY_RAMP = 8
VISITS = 8
CONVEX = 24
REPAIR_SHARE = 100
REPAIR_FADE = 2
REPAIR_STEP = 100
REPAIR_MOVES = 40
REPAIR_HEAT = 100
REPAIR_REACH = 3
CLOSE = 53

_FREE = -1
_ALLOWANCES = np.round(-256 * np.log((np.arange(1024) + 0.5) / 1024)).astype(np.int32)
"""Exponential quantiles in 256ths: times the temperature, the rise in cost that a move may bring."""


class Board(NamedTuple):
    occupant: np.ndarray
    """The operation that starts on each tile in each slot."""
    cover: np.ndarray
    """How many keep each tile busy in each slot. Empty when none takes a tile for more than a cycle."""
    pins: np.ndarray
    """For each tile, the values that enter and leave its operations."""
    pin_cost: np.ndarray
    """What the square of that number costs, in 256ths: more on a tile with few links."""
    trial_costs: np.ndarray
    unmet: np.ndarray
    slot: np.ndarray
    """Each cycle modulo the II."""


def place(fabric: Fabric, layout: Layout, moves: int) -> tuple[int, int]:
    """Gives every operation a tile and a start. Returns the moves tried, and the edges left short of slack."""
    shape = len(layout.distance), layout.ii
    cover = np.zeros(shape if layout.ops["busy"].max() > 1 else (0, 0), np.int32)
    links = np.diff(fabric.first_port).sum(axis=0)
    board = Board(
        occupant=np.full(shape, _FREE, np.int32),
        cover=cover,
        pins=np.zeros(shape[0], np.int64),
        pin_cost=256 * 8 * CROWD_COST // (layout.ii * np.maximum(links, 1)),
        trial_costs=np.zeros(len(layout.edges), np.int32),
        unmet=np.zeros(len(layout.edges), np.int32),
        slot=np.arange(layout.cycles, dtype=np.int32) % layout.ii,
    )
    kinds = layout.ops["kind"]
    to_hosts = np.take_along_axis(layout.distance, layout.nearby[:, :, 0].T, axis=1)
    home = (to_hosts @ np.bincount(kinds)).argmin()
    layout.edges["penalty"] = FIRST_PENALTY
    temperatures = np.geomspace(HOT, COLD, STAGES).round().astype(np.int64)
    scarce_first = np.argsort(layout.host_count[kinds], kind="stable")
    return _anneal(
        layout, board, scarce_first, np.argsort(layout.distance[home], kind="stable"), temperatures, moves
    )


@entry
def _anneal(
    layout: Layout, board: Board, ops: np.ndarray, tiles: np.ndarray, temperatures: np.ndarray, moves: int
) -> tuple[int, int]:
    for index in ops:
        _seat(layout, board, index, tiles)
    for temperature in temperatures:
        _raise_penalties(layout, board, np.int64(PENALTY_RAMP), np.int64(PENALTY_STEP))
        index = 0
        for _ in range(moves // len(temperatures)):
            index = index + 1 if index + 1 < len(ops) else 0
            _try_move(layout, board, index, temperature)
    repairs = 0
    while True:
        unmet = _raise_penalties(layout, board, np.int64(-REPAIR_FADE), np.int64(REPAIR_STEP))
        if unmet == 0 or repairs * 100 >= moves * REPAIR_SHARE:
            return moves + repairs, unmet
        for _ in range(REPAIR_MOVES * unmet):
            edge = layout.edges[board.unmet[below(layout.random, unmet)]]
            _try_move(layout, board, _near(layout, edge), np.int64(REPAIR_HEAT))
        repairs += REPAIR_MOVES * unmet + len(layout.edges) // 16


@inner
def _raise_penalties(layout: Layout, board: Board, for_all: int, for_unmet: int) -> int:
    """Lists the edges that lack slack, and returns how many there are."""
    count = 0
    for index, edge in enumerate(layout.edges):
        edge["penalty"] = max(FIRST_PENALTY, edge["penalty"] + for_all)
        if shortfall(layout, edge) > 0:
            edge["penalty"] = min(edge["penalty"] + for_unmet, 1 << 16)
            board.unmet[count], count = index, count + 1
        edge["cost"] = _edge_cost(layout, edge)
    return count


@inline
def _near(layout: Layout, edge: np.void) -> int:
    """An operation at the end of a short random walk from an edge."""
    index = np.int64(edge["source"] if below(layout.random, 2) else edge["target"])
    for _ in range(below(layout.random, REPAIR_REACH)):
        op = layout.ops[index]
        edge = layout.edges[layout.incident[op["first_edge"] + below(layout.random, degree(op))]]
        index = other_end(edge, index)
    return index


@inner
def _seat(layout: Layout, board: Board, index: int, tiles: np.ndarray) -> None:
    """On the first tile with room that can run it, or else on any: the router moves it from there."""
    op = layout.ops[index]
    start = op["time"]
    for anywhere in range(2):
        for tile in tiles:
            if anywhere or layout.can_run[op["kind"], tile]:
                for time in range(start, start + layout.ii):
                    if board.occupant[tile, board.slot[time]] == _FREE:
                        op["tile"], op["time"] = tile, time
                        board.occupant[tile, board.slot[time]] = index
                        board.pins[tile] += op["pins"]
                        if len(board.cover):
                            _cover(board, op, np.int64(1))
                        return


@inner
def _try_move(layout: Layout, board: Board, index: int, temperature: int) -> None:
    op = layout.ops[index]
    if below(layout.random, degree(op)) >= VISITS:
        return
    old_tile, old_time = op["tile"], op["time"]
    tile, time = _propose(layout, index)
    if not 0 <= time < layout.cycles or (tile == old_tile and time == old_time):
        return
    other = board.occupant[tile, board.slot[time]]
    displaces = other not in (_FREE, index)
    rival = layout.ops[other if displaces else index]
    rival_time = rival["time"]
    new_tile, new_time = np.int64(tile), np.int64(time)
    if displaces:
        new_tile, new_time = _refuge(layout, board, rival, op)
        if not (0 <= new_time < layout.cycles and layout.can_run[rival["kind"], new_tile]):
            return
    allowance = temperature * _ALLOWANCES[below(layout.random, len(_ALLOWANCES))] >> 8
    rise = _shift(layout, board, op, tile, time) + _shift(layout, board, rival, new_tile, new_time)
    rise += _rise(layout, board, op, _FREE)
    if displaces:
        rise += _rise(layout, board, rival, index)
    if rise > allowance:
        _shift(layout, board, rival, tile, rival_time)
        _shift(layout, board, op, old_tile, old_time)
        return
    for moved in (op, rival):
        for position in range(moved["first_edge"], moved["end_edge"]):
            layout.edges[layout.incident[position]]["cost"] = board.trial_costs[layout.incident[position]]
    board.occupant[old_tile, board.slot[old_time]] = _FREE
    board.occupant[new_tile, board.slot[new_time]] = other
    board.occupant[tile, board.slot[time]] = index


@inline
def _propose(layout: Layout, index: int) -> tuple[int, int]:
    """A small step in time or space, or a place beside a neighbour at a time that suits their edge."""
    op, random = layout.ops[index], layout.random
    tile, time = np.int64(op["tile"]), np.int64(op["time"])
    choice = below(random, 100)
    if choice < P_TIME:
        step = 1 + below(random, 2) * below(random, max(2, layout.ii))
        return tile, time + (step if below(random, 2) else -step)
    count = min(
        layout.host_count[op["kind"]], NEARBY, NEAR_TILES if below(random, 100) < CLOSE else FAR_TILES
    )
    if choice < P_TIME + P_TILE or degree(op) == 0:
        return np.int64(layout.nearby[op["kind"], tile, below(random, count)]), time
    edge = layout.edges[layout.incident[op["first_edge"] + below(random, degree(op))]]
    incoming = edge["target"] == index
    neighbour = layout.ops[edge["source"] if incoming else edge["target"]]
    tile = np.int64(layout.nearby[op["kind"], neighbour["tile"], below(random, count)])
    first, last = _free_time(layout, index, tile)
    if first > last:
        return tile, last + below(random, first - last + 1)
    wait = below(random, 1 + below(random, min(last - first, layout.ii) + 1))
    return tile, first + wait if incoming else last - wait


@inline
def _free_time(layout: Layout, index: int, tile: int) -> tuple[int, int]:
    """The first and last start on `tile` that leave every edge its slack."""
    op = layout.ops[index]
    first, last = 0, layout.cycles - 1
    for position in range(op["first_edge"], op["end_edge"]):
        edge = layout.edges[layout.incident[position]]
        if edge["source"] != index:
            source = layout.ops[edge["source"]]
            need = max(1, layout.distance[source["tile"], tile] * edge["routed"])
            first = max(first, source["time"] + need - edge["lead"])
        elif edge["target"] != index:
            target = layout.ops[edge["target"]]
            need = max(1, layout.distance[tile, target["tile"]] * edge["routed"])
            last = min(last, target["time"] - need + edge["lead"])
    return first, last


@inline
def _refuge(layout: Layout, board: Board, rival: np.void, op: np.void) -> tuple[int, int]:
    """Where `rival` goes to make room: a free slot next to its own, or the one that `op` leaves."""
    time = np.int64(rival["time"])
    if below(layout.random, 100) < P_PUSH:
        aside = time + 2 * below(layout.random, 2) - 1
        if 0 <= aside < layout.cycles and board.occupant[rival["tile"], board.slot[aside]] == _FREE:
            return np.int64(rival["tile"]), aside
    ahead = board.slot[op["time"]] - board.slot[time]
    ahead += layout.ii if ahead < 0 else 0
    later = 2 * ahead + below(layout.random, 2) <= layout.ii
    return np.int64(op["tile"]), time + (ahead if later or ahead == 0 else ahead - layout.ii)


@inline
def _rise(layout: Layout, board: Board, op: np.void, counted: int) -> int:
    """The change in the cost of an operation's edges, but for those that it shares with `counted`."""
    total = 0
    for position in range(op["first_edge"], op["end_edge"]):
        index = layout.incident[position]
        edge = layout.edges[index]
        cost = board.trial_costs[index] = _edge_cost(layout, edge)
        total += (cost - edge["cost"]) * ((edge["source"] != counted) & (edge["target"] != counted))
    return total


@inline
def _edge_cost(layout: Layout, edge: np.void) -> int:
    hops = (
        layout.distance[layout.ops[edge["source"]]["tile"], layout.ops[edge["target"]]["tile"]]
        * edge["routed"]
    )
    spare = slack(layout, edge) - max(1, hops)
    route = edge["share"] * HOP_COST * hops + edge["wait_share"] * WAIT_COST * max(0, spare)
    short = max(0, -spare)
    return (route >> 2) + edge["penalty"] * short + CONVEX * min(short, 64) ** 2


@inline
def _shift(layout: Layout, board: Board, op: np.void, tile: int, time: int) -> int:
    """Moves an operation, and returns the change in every cost but its edges'."""
    rise = OVERHANG_COST * (overhang(layout, op, time) - overhang(layout, op, op["time"]))
    pins, old_tile = op["pins"], op["tile"]
    board.pins[old_tile] -= pins
    rise -= board.pin_cost[old_tile] * pins * (2 * board.pins[old_tile] + pins) >> 8
    rise += board.pin_cost[tile] * pins * (2 * board.pins[tile] + pins) >> 8
    board.pins[tile] += pins
    if len(board.cover):
        rise -= OVERLAP_COST * _cover(board, op, np.int64(-1))
    op["tile"], op["time"] = tile, time
    if len(board.cover):
        rise += OVERLAP_COST * _cover(board, op, np.int64(1))
    return rise


@inner
def _cover(board: Board, op: np.void, change: int) -> int:
    """Adds or removes an operation's busy cycles, and counts the others' that they meet."""
    met = 0
    for time in range(op["time"], op["time"] + op["busy"]):
        slot = time % board.cover.shape[1]
        met += board.cover[op["tile"], slot] + min(change, 0)
        board.cover[op["tile"], slot] += change
    return met
