"""The `heuristic` strategy: list scheduling with backtracking, under upstream's option names.

As in Rau's iterative modulo scheduling, the operation with the longest path to the end goes first. Ours
takes back the latest operations at a dead end, where Rau's evicts those in the way.
"""

from graphlib import TopologicalSorter
from heapq import heappop, heappush

from neura.mapping.core.backtracking import schedule
from neura.mapping.core.occupancy import used_nodes
from neura.mapping.result import Mapping
from neura.mapping.routing import extract
from neura.mapping.strategy import Strategy, backtrack_limits

_WORK_PER_OPERATION = 20_000


class Heuristic(Strategy):
    """Its work is the router's. It draws no random numbers but to break ties."""

    def attempt(self, ii: int) -> Mapping | None:
        placement = self.problem.placement(ii, self.options.seed, spare=len(self.problem.graph.ops) // 4)
        locations, depth = backtrack_limits(self.options.backtrack_config)
        budget = round(_WORK_PER_OPERATION * len(placement.ops) * self.options.effort)
        placed, routing = schedule(self.problem.mrrg, placement, self._order(ii), locations, depth, budget)
        self.work += int(routing.tally["work"][0])
        found = extract(self.problem, placement, used_nodes(routing)) if placed else None
        return found if isinstance(found, Mapping) else None

    def _order(self, ii: int) -> list[int]:
        """Producers first. Of the ready operations, the first in the graph or the most urgent goes next."""
        precedence, critical = self.problem.precedence, set(self.problem.bounds.critical_cycle)
        urgency = [(-remaining, op not in critical) for op, remaining in enumerate(precedence.remaining(ii))]
        by_urgency = self.options.sort_strategy == "critical-path"
        sorter = TopologicalSorter[int](dict.fromkeys(range(len(urgency)), ()))
        for arc in precedence.arcs:
            if not arc.distance:
                sorter.add(arc.target, arc.source)
        sorter.prepare()
        order, ready = [], list[tuple[tuple[int, ...], int]]()
        while sorter.is_active():
            for op in sorter.get_ready():
                heappush(ready, (urgency[op] if by_urgency else (), op))
            order.append(heappop(ready)[1])
            sorter.done(order[-1])
        return order
