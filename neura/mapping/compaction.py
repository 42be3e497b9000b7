"""Shortens a legal schedule a cycle at a time, by narrowing its window and negotiating again."""

import numpy as np

from neura.mapping.negotiation import Negotiation
from neura.mapping.problem import Problem
from neura.mapping.resources import used_nodes
from neura.mapping.result import Mapping
from neura.mapping.routing import extract

_ALL_STEPS = 4
"""The budget for the whole, in multiples of one step's patience."""


def compact(problem: Problem, negotiation: Negotiation, patience: int) -> Mapping | None:
    """The shortest mapping that it reaches, or None if none is shorter. Leaves the negotiation unsettled."""
    layout, traffic = negotiation.layout, negotiation.traffic
    ops, reached = layout.ops, []
    shortest, deadline = (ops["earliest"] + ops["remaining"]).max(), negotiation.work + _ALL_STEPS * patience
    while negotiation.work < deadline:
        starts, ends = ops["time"] - ops["earliest"], ops["time"] + ops["remaining"]
        start, end = starts.min(), ends.max()
        if end - start <= shortest:
            break
        cut_start = np.count_nonzero(starts == start) < np.count_nonzero(ends == end)
        layout.window[:] = (start + 1, end) if cut_start else (start, end - 1)
        if negotiation.run(patience, strict=True):
            break
        reached.append((layout._replace(ops=ops.copy(), edges=layout.edges.copy()), used_nodes(traffic)))
    for settled in reversed(reached):
        if isinstance(found := extract(problem, *settled), Mapping):
            return found
    return None
