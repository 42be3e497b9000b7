"""Places and schedules by simulated annealing, on an estimate of what the routes will cost."""

from typing import NamedTuple

import numpy as np

from neura.mapping.fabric import Fabric
from neura.mapping.jit import below, entry, inline, inner
from neura.mapping.problem import NEARBY, Layout, overhang, shortfall, slack

HOP_COST = 64
WAIT_COST = 7
OVERHANG_COST = 118
OVERLAP_COST = 1500
FIRST_PENALTY = 166
PENALTY_STEP = 51
HOT = 649
COLD = 46
STAGES = 46
NEAR_TILES = 6
FAR_TILES = 12
P_TILE = 16
P_TIME = 33
P_PUSH = 63
CROWD_COST = 10
TIGHT_COST = 7
PENALTY_RAMP = 7
VISITS = 8
CLOSE = 55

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
    slot: np.ndarray
    """Each cycle modulo the II."""


def place(fabric: Fabric, layout: Layout, moves: int) -> None:
    """Gives every operation a tile and a start. Some edges may be left short of slack."""
    shape = len(layout.distance), layout.ii
    cover = np.zeros(shape if layout.ops["busy"].max() > 1 else (0, 0), np.int32)
    links = np.diff(fabric.first_port).sum(axis=0)
    board = Board(
        occupant=np.full(shape, _FREE, np.int32),
        cover=cover,
        pins=np.zeros(shape[0], np.int64),
        pin_cost=256 * 8 * CROWD_COST // (layout.ii * np.maximum(links, 1)),
        trial_costs=np.zeros(len(layout.edges), np.int32),
        slot=np.arange(layout.cycles, dtype=np.int32) % layout.ii,
    )
    scarce_first = np.argsort(layout.host_count[layout.ops["kind"]], kind="stable")
    home = layout.can_run[layout.ops["kind"][scarce_first[0]]].argmax()
    layout.edges["penalty"] = FIRST_PENALTY
    temperatures = np.geomspace(HOT, COLD, STAGES).round().astype(np.int64)
    _anneal(
        layout, board, scarce_first, np.argsort(layout.distance[home], kind="stable"), temperatures, moves
    )


@entry
def _anneal(
    layout: Layout, board: Board, ops: np.ndarray, tiles: np.ndarray, temperatures: np.ndarray, moves: int
) -> None:
    for index in ops:
        _seat(layout, board, index, tiles)
    for temperature in temperatures:
        for edge in layout.edges:
            short = shortfall(layout, edge) > 0
            edge["penalty"] += PENALTY_RAMP + PENALTY_STEP * short
            edge["cost"] = _edge_cost(layout, edge)
        index = 0
        for _ in range(moves // len(temperatures)):
            index = index + 1 if index + 1 < len(ops) else 0
            if below(layout.random, layout.ops[index]["end_edge"] - layout.ops[index]["first_edge"]) < VISITS:
                _try_move(layout, board, index, temperature)


@inner
def _seat(layout: Layout, board: Board, index: int, tiles: np.ndarray) -> None:
    """On the first tile with room that can run it, or else on any: the router moves it from there."""
    op = layout.ops[index]
    start = layout.window[0] + op["earliest"]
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


@inline
def _try_move(layout: Layout, board: Board, index: int, temperature: int) -> None:
    op = layout.ops[index]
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
    choice, degree = below(random, 100), op["end_edge"] - op["first_edge"]
    if choice < P_TIME:
        step = 1 + below(random, 2) * below(random, max(2, layout.ii))
        return tile, time + (step if below(random, 2) else -step)
    count = min(
        layout.host_count[op["kind"]], NEARBY, NEAR_TILES if below(random, 100) < CLOSE else FAR_TILES
    )
    if choice < P_TIME + P_TILE or degree == 0:
        return np.int64(layout.nearby[op["kind"], tile, below(random, count)]), time
    edge = layout.edges[layout.incident[op["first_edge"] + below(random, degree)]]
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
    route = HOP_COST * hops + WAIT_COST * max(0, spare) + TIGHT_COST * ((spare <= 0) & (hops > 1))
    return (edge["share"] * route >> 2) + edge["penalty"] * max(0, -spare)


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
