"""Shortens a legal schedule a cycle at a time, by narrowing its window and negotiating again."""

import numpy as np

from neura.mapping.core.occupancy import used_nodes
from neura.mapping.core.pathfinder import PathFinder
from neura.mapping.problem import Problem
from neura.mapping.result import Mapping
from neura.mapping.routing import extract

_ALL_STEPS = 4
"""The budget for the whole, in multiples of one step's patience."""


def compact(problem: Problem, pathfinder: PathFinder, patience: int) -> Mapping | None:
    """The shortest mapping that it reaches, or None if none is shorter. Its last routes may be illegal."""
    placement, routing = pathfinder.placement, pathfinder.routing
    ops, reached = placement.ops, []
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
        reached.append(
            (placement._replace(ops=ops.copy(), edges=placement.edges.copy()), used_nodes(routing))
        )
    for settled in reversed(reached):
        if isinstance(found := extract(problem, *settled), Mapping):
            return found
    return None
