"""The annealer's moves, and its estimate of what a placement's routes will cost."""

from typing import NamedTuple

import numpy as np

from neura.jit import inline, int64
from neura.mapping.fabric import Fabric
from neura.mapping.problem import Layout, degree, least_slack, overhang, slack
from neura.mapping.randomness import below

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


class Board(NamedTuple):
    occupant: np.ndarray
    """The operation that starts on each tile in each slot."""
    covered: np.ndarray
    """How many keep each tile busy in each slot. Empty when none takes a tile for more than a cycle."""
    pins: np.ndarray
    """For each tile, the values that enter and leave its operations."""
    pin_cost: np.ndarray
    """What the square of that number costs, in 256ths."""
    slot: np.ndarray
    """Each cycle modulo the II."""
    trial_costs: np.ndarray
    """Scratch space by edge, as is `unmet`."""
    unmet: np.ndarray


def empty_board(fabric: Fabric, layout: Layout) -> Board:
    shape = len(layout.distance), layout.ii
    links = np.maximum(1, np.diff(fabric.first_port).sum(axis=0))
    return Board(
        occupant=np.full(shape, FREE, np.int32),
        covered=np.zeros(shape if layout.ops["busy"].max() > 1 else (0, 0), np.int32),
        pins=np.zeros(len(links), np.int64),
        pin_cost=256 * _CROWD_COST // (layout.ii * links),
        slot=np.arange(layout.cycles, dtype=np.int32) % layout.ii,
        trial_costs=np.zeros(len(layout.edges), np.int32),
        unmet=np.zeros(len(layout.edges), np.int32),
    )


@inline
def try_move(layout: Layout, board: Board, index: int, temperature: int) -> None:
    """Moves an operation and the one in its way, if the Metropolis rule lets it."""
    op = layout.ops[index]
    if below(layout.random, degree(op)) >= _USUAL_DEGREE:
        return
    old_tile, old_time = op["tile"], op["time"]
    tile, time = _propose(layout, index)
    if not 0 <= time < layout.cycles or (tile == old_tile and time == old_time):
        return
    other = board.occupant[tile, board.slot[time]]
    displaces = other != FREE and other != index
    rival = layout.ops[other if displaces else index]
    rival_time = rival["time"]
    new_tile, new_time = _refuge(layout, board, rival, op) if displaces else (tile, time)
    if not (0 <= new_time < layout.cycles and layout.can_run[rival["kind"], new_tile]):
        return
    rise = _shift(layout, board, op, tile, time)
    if displaces:
        rise += _shift(layout, board, rival, new_tile, new_time) + _rise(layout, board, rival, index)
    rise += _rise(layout, board, op, int64(FREE))
    if rise > temperature * _ALLOWANCES[below(layout.random, len(_ALLOWANCES))] >> 8:
        if displaces:
            _shift(layout, board, rival, tile, rival_time)
        _shift(layout, board, op, old_tile, old_time)
        return
    for moved in (op, rival):
        for position in range(moved["first_edge"], moved["end_edge"]):
            layout.edges[layout.incident[position]]["cost"] = board.trial_costs[layout.incident[position]]
    board.occupant[old_tile, board.slot[old_time]] = FREE
    board.occupant[new_tile, board.slot[new_time]] = other
    board.occupant[tile, board.slot[time]] = index


@inline
def _propose(layout: Layout, index: int) -> tuple[int, int]:
    """A small step in time or space, or a place beside a neighbour at a time that suits their edge."""
    op, random = layout.ops[index], layout.random
    choice = below(random, 100)
    if choice < _STEP_IN_TIME:
        step = 1 + below(random, 2) * below(random, max(2, layout.ii))
        return op["tile"], op["time"] + (step if below(random, 2) else -step)
    rank = below(random, min(layout.host_count[op["kind"]], _NEAR_TILES if below(random, 2) else _FAR_TILES))
    if choice < _STEP_IN_TIME + _STEP_IN_SPACE or degree(op) == 0:
        return layout.nearby[op["kind"], op["tile"], rank], op["time"]
    edge = layout.edges[layout.incident[op["first_edge"] + below(random, degree(op))]]
    incoming = edge["target"] == index
    tile = layout.nearby[op["kind"], layout.ops[edge["source"] if incoming else edge["target"]]["tile"], rank]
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
            first = max(
                first, source["time"] + least_slack(layout, edge, source["tile"], tile) - edge["lead"]
            )
        elif edge["target"] != index:
            target = layout.ops[edge["target"]]
            last = min(last, target["time"] - least_slack(layout, edge, tile, target["tile"]) + edge["lead"])
    return first, last


@inline
def _refuge(layout: Layout, board: Board, rival: np.void, op: np.void) -> tuple[int, int]:
    """Where `rival` goes to make room: a free slot next to its own, or the one that `op` leaves."""
    time = rival["time"]
    if below(layout.random, 100) < _PUSH_ASIDE:
        aside = time + 2 * below(layout.random, 2) - 1
        if 0 <= aside < layout.cycles and board.occupant[rival["tile"], board.slot[aside]] == FREE:
            return rival["tile"], aside
    ahead = board.slot[op["time"]] - board.slot[time]
    ahead += layout.ii if ahead < 0 else 0
    later = 2 * ahead + below(layout.random, 2) <= layout.ii
    return op["tile"], time + (ahead if later or ahead == 0 else ahead - layout.ii)


@inline
def _rise(layout: Layout, board: Board, op: np.void, counted: int) -> int:
    """The change in the cost of an operation's edges, but for those that it shares with `counted`."""
    total = 0
    for position in range(op["first_edge"], op["end_edge"]):
        index = layout.incident[position]
        edge = layout.edges[index]
        cost = board.trial_costs[index] = edge_cost(layout, edge)
        total += (cost - edge["cost"]) * ((edge["source"] != counted) & (edge["target"] != counted))
    return total


@inline
def edge_cost(layout: Layout, edge: np.void) -> int:
    source, target = layout.ops[edge["source"]], layout.ops[edge["target"]]
    hops = layout.distance[source["tile"], target["tile"]] * edge["routed"]
    spare = slack(layout, edge) - max(1, hops)
    route = edge["share"] * _HOP_COST * hops + edge["wait_share"] * _WAIT_COST * max(0, spare)
    short = max(0, -spare)
    capped = min(short, 64)
    return (route >> 4) + edge["penalty"] * short + _SQUARED_SHORTFALL_COST * capped * capped


@inline
def _shift(layout: Layout, board: Board, op: np.void, tile: int, time: int) -> int:
    """Moves an operation, and returns the change in every cost but its edges'."""
    rise = _OVERHANG_COST * (overhang(layout, op, time) - overhang(layout, op, op["time"]))
    pins, old_tile = op["pins"], op["tile"]
    board.pins[old_tile] -= pins
    rise -= board.pin_cost[old_tile] * pins * (2 * board.pins[old_tile] + pins) >> 8
    rise += board.pin_cost[tile] * pins * (2 * board.pins[tile] + pins) >> 8
    board.pins[tile] += pins
    rise -= _OVERLAP_COST * cover(board, op, int64(-1))
    op["tile"], op["time"] = tile, time
    return rise + _OVERLAP_COST * cover(board, op, int64(1))


@inline
def cover(board: Board, op: np.void, change: int) -> int:
    """Adds or removes an operation's busy cycles, and counts the others' that they meet."""
    met, slot = 0, board.slot[op["time"]]
    for _ in range(op["busy"] if len(board.covered) else 0):
        met += board.covered[op["tile"], slot] + min(change, 0)
        board.covered[op["tile"], slot] += change
        slot = slot + 1 if slot + 1 < board.covered.shape[1] else 0
    return met
