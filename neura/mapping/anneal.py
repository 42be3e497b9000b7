"""The default strategy: anneal a placement, negotiate its routes, then shorten its schedule.

It probes IIs upward, in long steps when a probe ends far from legal, and then works back down with more
effort for as long as success looks near.
"""

from math import sqrt

from neura.mapping.compaction import compact
from neura.mapping.negotiation import Negotiation
from neura.mapping.placer import place
from neura.mapping.problem import Problem
from neura.mapping.result import Mapping
from neura.mapping.routing import finish
from neura.mapping.strategy import Strategy
from neura.options import MapOptions

MOVES = 562
PATIENCE = 22969
SPARE_BASE = 17
SPARE_PATH = 10
SPARE_SIDE = 21
X_PROBE = 6000
X_BUDGET = 60000
X_COMPACT = 8000
X_WIDEN = 30
X_GROW = 50
X_HOPE = 12
X_FLOOR = 60
X_SKIP = 100
_WORK_PER_MOVE = 6


class Anneal(Strategy):
    """Its work is the router's table cells, and six for each of the annealer's moves."""

    def __init__(self, problem: Problem, options: MapOptions) -> None:
        super().__init__(problem, options)
        ops = len(problem.graph.ops)
        self._size = options.effort * max(X_FLOOR, ops) * max(1.0, sqrt(ops / 200))
        self._conflicts: dict[int, list[int]] = {}
        """How near each failed trial came, by II."""
        self._width = 100
        """The window's spare cycles, in percent of the first guess. Edges that lack slack ask for more."""

    def search(self, iis: range) -> Mapping | None:
        ii = iis.start
        while not (best := self._trial(ii, X_PROBE)) and ii < iis[-1]:
            step = ii * X_SKIP * self._conflicts[ii][-1] // (100 * (len(self.problem.graph.ops) + 20))
            ii = min(ii + max(1, step), iis[-1])
        for smaller in range(ii - bool(best), iis.start - 1, -1):
            if not (better := self._persist(smaller)):
                break
            best = better
        return best and self._shortened(*best)

    def attempt(self, ii: int) -> Mapping | None:
        return self.search(range(ii, ii + 1))

    def _persist(self, ii: int) -> tuple[Negotiation, Mapping] | None:
        start, ops = self.work, len(self.problem.graph.ops)
        while True:
            nearest = min(self._conflicts.get(ii, [0]))
            hope = X_HOPE * self.options.effort * sqrt(max(ops, X_FLOOR) / 100) / (1 + nearest)
            if self.work - start >= X_BUDGET * self._size * min(1.0, hope * hope / 4) or hope < 0.5:
                return None
            if found := self._trial(ii, PATIENCE):
                return found

    def _trial(self, ii: int, patience: int) -> tuple[Negotiation, Mapping] | None:
        problem, earlier = self.problem, self._conflicts.setdefault(ii, [])
        seed = (self.options.seed << 32) + (ii << 16) + len(earlier)
        layout = problem.layout(ii, seed, self._spare(ii) * self._width // 10_000)
        moves = round(MOVES * self._size * (100 + X_GROW * min(len(earlier), 4)) / 100)
        moves, unmet = place(problem.fabric, layout, moves)
        negotiation, patience = Negotiation(problem.fabric, layout), round(patience * self._size)
        conflicts = negotiation.run(patience)
        mapping = None if conflicts else finish(problem, negotiation, patience, move=True)
        self.work += _WORK_PER_MOVE * moves + negotiation.work
        if mapping:
            return negotiation, mapping
        earlier.append(conflicts)
        self._width = min(self._width + (X_WIDEN if 2 * unmet < conflicts else 100), 600)
        return None

    def _spare(self, ii: int) -> int:
        """Hundredths of a cycle that a schedule will need beyond its critical path, to cross the array."""
        side = min(sqrt(len(self.problem.array.tiles)), 1.5 * sqrt(len(self.problem.graph.ops) / ii))
        return (
            round(10 * SPARE_BASE + SPARE_PATH * self.problem.bounds.length + SPARE_SIDE * side)
            * self.problem.fabric.stride
        )

    def _shortened(self, negotiation: Negotiation, mapping: Mapping) -> Mapping:
        before = negotiation.work
        shorter = compact(self.problem, negotiation, round(X_COMPACT * self._size))
        self.work += negotiation.work - before
        return shorter or mapping
