"""Places and schedules by simulated annealing, with a fixed geometric cooling schedule.

A dependence may be violated, at a penalty that rises for as long as it is. `moves` has the moves and costs.
"""

import numpy as np

from neura.jit import entry, inline, inner, int64
from neura.mapping.core.moves import FREE, Reservations, cover, edge_cost, empty_reservations, try_move
from neura.mapping.core.mrrg import Mrrg
from neura.mapping.core.placement import Placement, degree, other_end, shortfall
from neura.mapping.core.randomness import below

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


def place(mrrg: Mrrg, placement: Placement, moves: int) -> tuple[int, int]:
    """Gives every operation a tile and a start. Returns the moves tried, and the edges that lack slack."""
    kinds = placement.ops["kind"]
    to_hosts = np.take_along_axis(placement.distance, placement.nearby[:, :, 0].T, axis=1)
    home = (to_hosts @ np.bincount(kinds)).argmin()
    scarce_first = np.argsort(placement.host_count[kinds], kind="stable")
    nearest_first = np.argsort(placement.distance[home], kind="stable")
    placement.edges["penalty"] = _FIRST_PENALTY
    return _anneal(placement, empty_reservations(mrrg, placement), scarce_first, nearest_first, moves)


@entry
def _anneal(
    placement: Placement, table: Reservations, ops: np.ndarray, tiles: np.ndarray, moves: int
) -> tuple[int, int]:
    for index in ops:
        _place_initially(placement, table, index, tiles)
    index = int64(0)
    for temperature in _TEMPERATURES:
        _raise_penalties(placement, table, int64(_STAGE_RISE), int64(_STAGE_RISE_IF_UNMET))
        for _ in range(moves // len(_TEMPERATURES)):
            index = index + 1 if index + 1 < len(ops) else 0
            try_move(placement, table, index, temperature)
    repairs, unmet = _repair(placement, table, moves)
    return moves + repairs, unmet


@inline
def _repair(placement: Placement, table: Reservations, budget: int) -> tuple[int, int]:
    """Moves only operations near the edges that still lack slack, which hands the lack along a chain."""
    moves = 0
    while True:
        unmet = _raise_penalties(placement, table, int64(_REPAIR_RISE), int64(_REPAIR_RISE_IF_UNMET))
        if unmet == 0 or moves >= budget:
            return moves, unmet
        for _ in range(_REPAIR_MOVES * unmet):
            edge = placement.edges[table.unmet[below(placement.random, unmet)]]
            try_move(placement, table, _near(placement, edge), int64(_REPAIR_TEMPERATURE))
        moves += _REPAIR_MOVES * unmet + len(placement.edges) // 16


@inner
def _raise_penalties(placement: Placement, table: Reservations, for_all: int, for_unmet: int) -> int:
    """Lists the edges that lack slack, and returns how many there are."""
    count = 0
    for index, edge in enumerate(placement.edges):
        edge["penalty"] = max(_FIRST_PENALTY, edge["penalty"] + for_all)
        if shortfall(placement, edge) > 0:
            edge["penalty"] = min(edge["penalty"] + for_unmet, _MAX_PENALTY)
            table.unmet[count], count = index, count + 1
        edge["cost"] = edge_cost(placement, edge)
    return count


@inline
def _near(placement: Placement, edge: np.void) -> int:
    """The operation at the end of a short random walk from an edge."""
    index = other_end(edge, edge["source"] if below(placement.random, 2) else edge["target"])
    for _ in range(below(placement.random, _REPAIR_REACH)):
        op = placement.ops[index]
        onward = placement.edges[placement.incident[op["first_edge"] + below(placement.random, degree(op))]]
        index = other_end(onward, index)
    return index


@inner
def _place_initially(placement: Placement, table: Reservations, index: int, tiles: np.ndarray) -> None:
    """On the first tile with room that can run it, or else on any: PathFinder moves it from there."""
    op = placement.ops[index]
    for anywhere in range(2):
        for tile in tiles:
            if anywhere or placement.can_run[op["kind"], tile]:
                for time in range(op["time"], op["time"] + placement.ii):
                    if table.occupant[tile, table.slot[time]] == FREE:
                        op["tile"], op["time"] = tile, time
                        table.occupant[tile, table.slot[time]] = index
                        table.pins[tile] += op["pins"]
                        table.counters[tile] += op["counter"]
                        cover(table, op, int64(1))
                        return
