"""The default strategy: modulo scheduling by simulated annealing, PathFinder routing, then compaction.

DRESC (Mei et al., 2002) and SPR (Friedman et al., 2009) pair the same two algorithms. Ours anneals on an
estimate and routes only afterwards, and the router may still move operations. IIs are probed upward, in long
steps when a probe ends far from legal, then downward with more patience for as long as success looks near.
"""

from collections import defaultdict
from math import sqrt
from typing import NamedTuple

from neura.mapping.compaction import compact
from neura.mapping.core.annealer import place
from neura.mapping.core.pathfinder import PathFinder
from neura.mapping.problem import Problem
from neura.mapping.result import Mapping
from neura.mapping.routing import finish
from neura.mapping.strategy import Strategy
from neura.options import MapOptions

# Budgets are for each operation, at effort 1. Patience is the work that may pass without progress.
_MOVES = 700
_PROBE_PATIENCE = 8000
_PATIENCE = 23000
_COMPACTION_PATIENCE = 4000
_WORK_PER_II = 35000
_FEW_CONFLICTS = 6
"""Of 100 operations. A trial that ends with no more than these came near."""
_SMALL_GRAPH = 80
"""Smaller graphs get more work for each operation, since they are cheap."""
_FINE_II = 16
"""Above this, one cycle of II gains little, so steps are longer in proportion."""
_GREAT_GAIN = 0.12
"""A smaller II that would save less than this share of a run's cycles gets less work."""
_LEAST_ANNEALING = 0.3
_FULL = 0.9
"""From this share of the scarcest tiles' slots on, annealing gets all its moves."""
_LONG_RUN, _LARGE_ARRAY, _FAR, _SECOND_WIND = 200, 36, 1.1, 4
"""Negotiation settles slowly over long routes. So for that many waves on that many tiles, an II that ends
that far from the bound is attacked again with that many times the effort."""
_WORK_PER_MOVE = 6
_TYPICAL_WAVES = 64
"""Of a run whose length is not given."""


class _Found(NamedTuple):
    pathfinder: PathFinder
    mapping: Mapping


class Anneal(Strategy):
    """Its work is the router's steps, and six for each of the annealer's moves."""

    def __init__(self, problem: Problem, options: MapOptions) -> None:
        super().__init__(problem, options)
        self._ops, self._waves = len(problem.graph.ops), problem.waves or _TYPICAL_WAVES
        self._effort = options.effort
        self._conflicts: defaultdict[int, list[int]] = defaultdict(list)
        """By II, how near each failed trial came."""
        self._widening = 1.0
        self._busy_slots = max(pressure.slots / pressure.tiles for pressure in problem.bounds.bottlenecks)

    def search(self, iis: range) -> Mapping | None:
        ii = iis.start
        while not (best := self._trial(ii, _PROBE_PATIENCE)) and ii < iis[-1]:
            distance = ii * self._conflicts[ii][-1] // (self._ops + 20)
            ii = min(ii + max(1, distance, ii * len(self._conflicts) // _FINE_II // 2), iis[-1])
        best = self._descended(best, iis.start, ii - 1 if best else ii)
        is_large = self._waves >= _LONG_RUN and len(self.problem.array.tiles) >= _LARGE_ARRAY
        if best and is_large and best.mapping.ii > _FAR * iis.start + 1:
            self._effort *= _SECOND_WIND
            self._conflicts.clear()
            best = self._descended(best, iis.start, best.mapping.ii - 1)
        return self._shortened(best) if best else None

    def _descended(self, best: _Found | None, lowest: int, highest: int) -> _Found | None:
        # Over one or two waves a smaller II saves less than its longer schedule costs.
        while lowest <= highest and (not best or self._waves > 2):
            ii = highest - min((highest - lowest + 1) // 2, highest // _FINE_II) if best else highest
            gain = 1 - self._cycles(ii) / self._cycles(best.mapping.ii) if best else 1 / ii
            if better := self._persist(ii, min(1.0, gain / _GREAT_GAIN)):
                best, highest = better, ii - 1
            else:
                lowest = ii + 1
        return best

    def attempt(self, ii: int) -> Mapping | None:
        return self.search(range(ii, ii + 1))

    @property
    def _size(self) -> float:
        """What budgets are multiplied by."""
        return self._effort * self._ops * max(1.0, sqrt(_SMALL_GRAPH / self._ops), sqrt(self._ops / 200))

    def _cycles(self, ii: int) -> int:
        """Of a whole run, roughly."""
        return (self._waves - 1) * ii + self.problem.bounds.length + ii

    def _persist(self, ii: int, worth: float) -> _Found | None:
        """Repeats trials at one II. The budget falls with the square of the conflicts that they leave."""
        start = self.work
        few = _FEW_CONFLICTS * sqrt(self._effort * max(self._ops, _SMALL_GRAPH) / 100)
        budget = _WORK_PER_II * self._size * worth**2
        while True:
            share = min(1.0, few / (1 + min(self._conflicts[ii], default=0)))
            if share < 0.25 or self.work - start >= budget * share * share:
                return None
            if found := self._trial(ii, max(_PROBE_PATIENCE, worth * _PATIENCE)):
                return found

    def _trial(self, ii: int, patience: float) -> _Found | None:
        """Each failure makes all later windows wider."""
        problem, earlier = self.problem, self._conflicts[ii]
        seed = (self.options.seed << 32) + (ii << 16) + len(earlier)
        placement = problem.placement(ii, seed, self._spare(ii))
        # A stall costs a cycle at most, so it is never worth a larger II.
        placement = placement._replace(stall_price=placement.stall_price >> len(earlier) // 2)
        moves, unmet = place(problem.mrrg, placement, round(_MOVES * self._size * self._annealing(ii)))
        pathfinder, patience = PathFinder(problem.mrrg, placement), round(patience * self._size)
        conflicts = pathfinder.run(patience)
        mapping = None if conflicts else finish(problem, pathfinder, patience, move=True)
        self.work += _WORK_PER_MOVE * moves + pathfinder.work
        if mapping:
            return _Found(pathfinder, mapping)
        earlier.append(conflicts)
        self._widening = min(self._widening + (0.3 if 2 * unmet < conflicts else 1.0), 6.0)
        return None

    def _annealing(self, ii: int) -> float:
        """A factor on the moves. A first trial on a half-empty array needs few, and a retry more."""
        if self._widening > 1:
            return min(1 + len(self._conflicts[ii]) / 2, 3)
        return max(_LEAST_ANNEALING, min(1.0, self._busy_slots / ii / _FULL) ** 2)

    def _spare(self, ii: int) -> int:
        """The cycles that a schedule is likely to need beyond its critical path, to cross the array."""
        side = min(sqrt(len(self.problem.array.tiles)), 1.5 * sqrt(self._ops / ii))
        guess = 1.7 + self.problem.bounds.length / 10 + side / 5
        return int(guess * self.problem.mrrg.stride * self._widening)

    def _shortened(self, found: _Found) -> Mapping:
        """A cycle off the schedule is worth more work the shorter the whole run is."""
        worth, before = min(max(80 / self._cycles(found.mapping.ii), 0.3), 1.5), found.pathfinder.work
        shorter = compact(
            self.problem, found.pathfinder, round(_COMPACTION_PATIENCE * self._size * worth), self._waves
        )
        self.work += found.pathfinder.work - before
        return shorter or found.mapping
