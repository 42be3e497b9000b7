"""Places and schedules by simulated annealing. `moves` has the moves and their costs."""

import numpy as np

from neura.jit import entry, inline, inner, int64
from neura.mapping.fabric import Fabric
from neura.mapping.moves import FREE, Board, cover, edge_cost, empty_board, try_move
from neura.mapping.problem import Layout, degree, other_end, shortfall
from neura.mapping.randomness import below

# In the unit of `moves`, where a hop costs 256. A penalty prices a cycle of slack that an edge lacks.
_TEMPERATURES = np.geomspace(600, 50, 44).round().astype(np.int64)
_FIRST_PENALTY = 170
_MAX_PENALTY = 1 << 16
_STAGE_RISE = 8
_STAGE_RISE_IF_UNMET = 62
_REPAIR_TEMPERATURE = 100
_REPAIR_RISE = -2
_REPAIR_RISE_IF_UNMET = 100
_REPAIR_MOVES = 40
"""For each unmet edge, between one rise of the penalties and the next."""
_REPAIR_REACH = 3


def place(fabric: Fabric, layout: Layout, moves: int) -> tuple[int, int]:
    """Gives every operation a tile and a start. Returns the moves tried, and the edges that lack slack."""
    kinds = layout.ops["kind"]
    to_hosts = np.take_along_axis(layout.distance, layout.nearby[:, :, 0].T, axis=1)
    home = (to_hosts @ np.bincount(kinds)).argmin()
    scarce_first = np.argsort(layout.host_count[kinds], kind="stable")
    nearest_first = np.argsort(layout.distance[home], kind="stable")
    layout.edges["penalty"] = _FIRST_PENALTY
    return _anneal(layout, empty_board(fabric, layout), scarce_first, nearest_first, moves)


@entry
def _anneal(layout: Layout, board: Board, ops: np.ndarray, tiles: np.ndarray, moves: int) -> tuple[int, int]:
    for index in ops:
        _seat(layout, board, index, tiles)
    index = int64(0)
    for temperature in _TEMPERATURES:
        _raise_penalties(layout, board, int64(_STAGE_RISE), int64(_STAGE_RISE_IF_UNMET))
        for _ in range(moves // len(_TEMPERATURES)):
            index = index + 1 if index + 1 < len(ops) else 0
            try_move(layout, board, index, temperature)
    repairs, unmet = _repair(layout, board, moves)
    return moves + repairs, unmet


@inline
def _repair(layout: Layout, board: Board, budget: int) -> tuple[int, int]:
    """Moves only operations near the edges that still lack slack, which hands the lack along a chain."""
    moves = 0
    while True:
        unmet = _raise_penalties(layout, board, int64(_REPAIR_RISE), int64(_REPAIR_RISE_IF_UNMET))
        if unmet == 0 or moves >= budget:
            return moves, unmet
        for _ in range(_REPAIR_MOVES * unmet):
            edge = layout.edges[board.unmet[below(layout.random, unmet)]]
            try_move(layout, board, _near(layout, edge), int64(_REPAIR_TEMPERATURE))
        moves += _REPAIR_MOVES * unmet + len(layout.edges) // 16


@inner
def _raise_penalties(layout: Layout, board: Board, for_all: int, for_unmet: int) -> int:
    """Lists the edges that lack slack, and returns how many there are."""
    count = 0
    for index, edge in enumerate(layout.edges):
        edge["penalty"] = max(_FIRST_PENALTY, edge["penalty"] + for_all)
        if shortfall(layout, edge) > 0:
            edge["penalty"] = min(edge["penalty"] + for_unmet, _MAX_PENALTY)
            board.unmet[count], count = index, count + 1
        edge["cost"] = edge_cost(layout, edge)
    return count


@inline
def _near(layout: Layout, edge: np.void) -> int:
    """The operation at the end of a short random walk from an edge."""
    index = other_end(edge, edge["source"] if below(layout.random, 2) else edge["target"])
    for _ in range(below(layout.random, _REPAIR_REACH)):
        op = layout.ops[index]
        onward = layout.edges[layout.incident[op["first_edge"] + below(layout.random, degree(op))]]
        index = other_end(onward, index)
    return index


@inner
def _seat(layout: Layout, board: Board, index: int, tiles: np.ndarray) -> None:
    """On the first tile with room that can run it, or else on any: negotiation moves it from there."""
    op = layout.ops[index]
    for anywhere in range(2):
        for tile in tiles:
            if anywhere or layout.can_run[op["kind"], tile]:
                for time in range(op["time"], op["time"] + layout.ii):
                    if board.occupant[tile, board.slot[time]] == FREE:
                        op["tile"], op["time"] = tile, time
                        board.occupant[tile, board.slot[time]] = index
                        board.pins[tile] += op["pins"]
                        cover(board, op, int64(1))
                        return
