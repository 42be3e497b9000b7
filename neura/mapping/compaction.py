"""Shortens a legal schedule a cycle at a time, by narrowing its window and negotiating again."""

import numpy as np

from neura.mapping.core.occupancy import used_nodes
from neura.mapping.core.pathfinder import PathFinder
from neura.mapping.problem import Problem
from neura.mapping.result import Mapping
from neura.mapping.routing import extract

_ALL_STEPS = 4
"""The budget for the whole, in multiples of one step's patience."""


def compact(problem: Problem, pathfinder: PathFinder, patience: int, waves: int) -> Mapping | None:
    """The mapping that it reaches with the fewest cycles, the stalls of `waves` included.

    Returns None if none beats the given one. Its last routes may be illegal.
    """
    placement, routing = pathfinder.placement, pathfinder.routing
    ops, reached = placement.ops, []

    def cycles(ops: np.ndarray) -> float:
        span = (ops["time"] + ops["remaining"]).max() - (ops["time"] - ops["earliest"]).min()
        return span + waves * problem.stalls(placement.ii, ops["time"])

    given = cycles(ops)
    shortest, deadline = (ops["earliest"] + ops["remaining"]).max(), pathfinder.work + _ALL_STEPS * patience
    while pathfinder.work < deadline:
        starts, ends = ops["time"] - ops["earliest"], ops["time"] + ops["remaining"]
        start, end = starts.min(), ends.max()
        if end - start <= shortest:
            break
        cut_start = np.count_nonzero(starts == start) < np.count_nonzero(ends == end)
        placement.window[:] = (start + 1, end) if cut_start else (start, end - 1)
        if pathfinder.run(patience, strict=True):
            break
        if cycles(ops) < given:
            copy = placement._replace(ops=ops.copy(), edges=placement.edges.copy())
            reached.append((copy, used_nodes(routing)))
    for settled in sorted(reached, key=lambda settled: cycles(settled[0].ops)):
        if isinstance(found := extract(problem, *settled), Mapping):
            return found
    return None
