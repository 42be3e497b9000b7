"""The dependence constraints of a modulo schedule: RecMII, and ASAP and ALAP times, by Bellman-Ford."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import repeat
from typing import NamedTuple

from arch_space.spec import Array
from neura.errors import Unmappable
from neura.mapping.graph import Graph
from neura.mapping.timing import Timings, latency_under, order_delay


class Arc(NamedTuple):
    """`target`, `distance` waves later, starts at least `delay` cycles after `source` does."""

    source: int
    target: int
    delay: int
    distance: int


@dataclass(frozen=True, eq=False)
class Precedence:
    latencies: tuple[int, ...]
    arcs: tuple[Arc, ...]
    """Sorted, so that one pass over them settles every path that runs forward in the graph."""
    _lengths: dict[int, int] = field(default_factory=dict)

    @cached_property
    def recurrence(self) -> tuple[int, tuple[int, ...]]:
        """The least II that every cycle allows, and the operations of a cycle that needs it."""
        ii, critical = 1, list[Arc]()
        while cycle := _relax([0] * len(self.latencies), self.arcs, ii):
            waves = sum(arc.distance for arc in cycle)
            if not waves:
                raise Unmappable("operations wait for each other within one wave")
            ii, critical = -(-sum(arc.delay for arc in cycle) // waves), cycle
        return ii, tuple(arc.source for arc in critical)

    def earliest(self, ii: int, floors: Iterable[int] | None = None) -> list[int]:
        """The first cycle in which each operation can start, if none starts before its floor."""
        times = [0] * len(self.latencies) if floors is None else list(floors)
        _relax(times, self.arcs, ii)
        return times

    def remaining(self, ii: int, early_waves: Iterable[int] | None = None) -> list[int]:
        """The least number of cycles from each operation's start to the end of the schedule.

        An operation that last matters some `early_waves` before a run's end may end so many IIs later.
        """
        waves = early_waves or repeat(0)
        times = [latency - early * ii for latency, early in zip(self.latencies, waves, strict=False)]
        _relax(times, self._reversed, ii)
        return times

    def least_length(self, ii: int) -> int:
        if ii not in self._lengths:
            self._lengths[ii] = max(self.remaining(ii))
        return self._lengths[ii]

    @cached_property
    def _reversed(self) -> list[Arc]:
        return [Arc(target, source, *rest) for source, target, *rest in reversed(self.arcs)]


def precedence(graph: Graph, array: Array) -> Precedence:
    return _precedence(graph, array.timings)


@lru_cache(maxsize=256)
def _precedence(graph: Graph, timings: Timings) -> Precedence:
    by_name = {name: latency_under(name, timings) for name in {op.name for op in graph.ops}}
    latencies = tuple(by_name[op.name] for op in graph.ops)
    arcs = {Arc(e.source, e.target, latencies[e.source], e.distance) for e in graph.edges}
    arcs |= {Arc(o.source, o.target, order_delay(graph.ops[o.source].name), o.distance) for o in graph.orders}
    return Precedence(latencies, tuple(sorted(arcs)))


def _relax(times: list[int], arcs: Iterable[Arc], ii: int) -> list[Arc]:
    """Bellman-Ford: raises `times` until every arc holds, or returns a cycle that `ii` is too short for."""
    causes: dict[int, Arc] = {}
    while True:
        settled = True
        for arc in arcs:
            source, target, delay, distance = arc
            time = times[source] + delay - distance * ii
            if time > times[target]:
                times[target], causes[target], settled = time, arc, False
        if settled:
            return []
        if cycle := _cycle(causes):
            return cycle


def _cycle(causes: dict[int, Arc]) -> list[Arc]:
    reached_from: dict[int, int] = {}
    for start in causes:
        op = start
        while op in causes and op not in reached_from:
            reached_from[op] = start
            op = causes[op].source
        if reached_from.get(op) == start:
            cycle = [causes[op]]
            while cycle[-1].source != op:
                cycle.append(causes[cycle[-1].source])
            first = cycle.index(min(cycle))
            return cycle[first::-1] + cycle[:first:-1]
    return []
