"""Chooses new loops for a polyhedral model: distribution, fusion, interchange and skewing.

It is Allen and Kennedy's recursion: each strongly connected component of the dependence graph gets a loop of
its own, and the dependences that this loop carries are dropped. Theirs keeps the loops in order. Here each
statement may offer any index, or a skewed sum of two, and a search looks for inner loops that are parallel,
since those can be unrolled or jammed to fill an array of any size. The source's order wins a tie.
"""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import networkx as nx

from neura.passes.nests.scop import Relations, Statement, pairs
from neura.passes.optimise.nest import loops, steps, walk

Row = dict[int, int]
"""A loop's index as a sum of a statement's dimensions. The first of them is used up."""
Remaining = dict[Statement, tuple[int, ...]]
"""The dimensions that each statement has no loop for yet."""

_TYPICAL_TRIPS = 16
_MAX_TRIALS = 300
"""After so many, only the source's order is tried."""
_MAX_MIXED = 4
"""In a larger component, all statements offer their index of the same depth."""


class Band(NamedTuple):
    """A loop."""

    rows: dict[Statement, Row]
    parallel: bool
    body: "Schedule"


Schedule = list[Band | Statement]


def schedule(statements: list[Statement], dependences: Relations, skewing: bool = False) -> Schedule | None:
    remaining = {statement: tuple(range(len(statement.loops))) for statement in statements}
    return _Search(skewing).sequence(remaining, dependences, False)


def serial_work(body: Schedule, inside: Band | None = None, jammable: bool = False) -> float:
    """Roughly, the iterations that have no parallel loop right round them or one further out."""
    total = 0.0
    for node in body:
        if isinstance(node, Band):
            total += serial_work(node.body, node, bool(inside and inside.parallel and len(body) == 1))
        elif not (jammable or (inside and inside.parallel)):
            fixed = len(node.domain.affine_hull().get_constraints())
            nested = max(len(path) for _, path in walk(node.items))
            total += _TYPICAL_TRIPS ** (len(node.loops) - fixed + nested)
    return total


class _Search:
    def __init__(self, skewing: bool) -> None:
        self.skewing, self.trials = skewing, 0

    def sequence(self, remaining: Remaining, dependences: Relations, jammable: bool) -> Schedule | None:
        graph: nx.DiGraph = nx.DiGraph(list(dependences))
        graph.add_nodes_from(remaining)
        components, position = nx.condensation(graph), list(remaining).index
        order = nx.lexicographical_topological_sort(
            components, key=lambda node: min(map(position, components.nodes[node]["members"]))
        )
        result: Schedule = []
        previous: Remaining = {}
        for node in order:
            group = {
                each: left for each, left in remaining.items() if each in components.nodes[node]["members"]
            }
            if not any(group.values()) and len(group) == 1:
                result += group
                previous = {}
                continue
            if not (band := self._band(group, dependences, jammable and len(group) == len(remaining))):
                return None
            if previous and (joined := self._joined(previous, group, dependences, [result[-1], band])):
                result[-1], previous = joined, previous | group
            else:
                result.append(band)
                previous = group
        return result

    def _joined(
        self, first: Remaining, second: Remaining, dependences: Relations, apart: Schedule
    ) -> Band | None:
        """One loop for two components, if a loop of their own would gain nothing."""
        both = first | second
        in_one_loop = len({statement.loops[left[0]] for statement, left in both.items()}) == 1
        straight = any(_is_straight(group, 1) for group in (first, second))
        if not (in_one_loop and straight) and not _can_fuse(first, second):
            return None
        joined = self._band(both, dependences, False)
        if not joined or serial_work([joined]) > serial_work(apart):
            return None
        return joined if (in_one_loop and straight) or _is_perfect(joined) else None

    def _band(self, group: Remaining, dependences: Relations, jammable: bool) -> Band | None:
        """The best loop round a whole group, with all that is in it."""
        inside = {pair: relation for pair, relation in dependences.items() if group.keys() >= set(pair)}
        best, least = None, float("inf")
        for rows in _choices(group, self.skewing):
            self.trials += 1
            if band := self._try(group, rows, inside):
                innermost = all(isinstance(node, Statement) for node in band.body)
                work = 0 if jammable and innermost else serial_work([band])
                if work < least / 2:
                    best, least = band, work
            if not least or self.trials > _MAX_TRIALS:
                break
        return best

    def _try(self, group: Remaining, rows: dict[Statement, Row], dependences: Relations) -> Band | None:
        left: Relations = {}
        parallel = True
        for (source, sink), relation in dependences.items():
            early, late = row_text(rows[source], "a"), row_text(rows[sink], "b")
            if not (relation & pairs(source, sink, f"{early} > {late}")).is_empty():
                return None
            parallel = parallel and (relation & pairs(source, sink, f"{early} < {late}")).is_empty()
            if not (same := relation & pairs(source, sink, f"{early} = {late}")).is_empty():
                left[source, sink] = same
        inner = {each: tuple(d for d in group[each] if d != next(iter(rows[each]))) for each in group}
        body = self.sequence(inner, left, parallel)
        return Band(rows, parallel, body) if body else None


def row_text(row: Row, letter: str) -> str:
    return " + ".join(f"{factor}*{letter}{dimension}" for dimension, factor in row.items())


def _choices(group: Remaining, skewing: bool) -> Iterator[dict[Statement, Row]]:
    """The source's order first."""

    def row(statement: Statement, *terms: tuple[int, int]) -> Row:
        counters = [loop.counter for loop in statement.loops if loop.counter]
        return {dimension: times if counters[dimension].step > 0 else -times for dimension, times in terms}

    combine = product if len(group) <= _MAX_MIXED else zip
    for chosen in combine(*group.values()):
        yield {each: row(each, (dimension, 1)) for each, dimension in zip(group, chosen, strict=True)}
    for skew in (1, 2) if skewing and all(len(left) == 2 for left in group.values()) else ():
        yield {each: row(each, (inner, 1), (outer, skew)) for each, (outer, inner) in group.items()}


def _is_straight(group: Remaining, depth: int) -> bool:
    """Its statements need just `depth` more loops, and hold none."""
    return all(len(left) == depth and not loops(statement.items) for statement, left in group.items())


def _can_fuse(first: Remaining, second: Remaining) -> bool:
    """They run over the same domain and use a buffer in common, so fusing them saves accesses."""
    (one, left), other = next(iter(first.items())), next(iter(second))
    if not _is_straight(first | second, len(left)) or len(one.loops) != len(other.loops):
        return False
    pointers = [
        {
            use
            for each in group
            for step in steps(each.items)
            for use in step.operands
            if use.type.kind == "ptr"
        }
        for group in (first, second)
    ]
    return one.domain == other.domain and not pointers[0].isdisjoint(pointers[1])


def _is_perfect(band: Band) -> bool:
    inner = [node for node in band.body if isinstance(node, Band)]
    return not inner or (len(band.body) == 1 and _is_perfect(inner[0]))
