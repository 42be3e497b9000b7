"""Proposes the plans that are worth compiling: a few styles, each at growing unroll factors."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from arch_space.spec import Array
from neura.ir.opcodes import LOADS, STORES
from neura.mapping.graph import Graph
from neura.mapping.precedence import precedence
from neura.passes.optimise.nest import Item, Loop, loops
from neura.passes.optimise.pipeline import Optimiser, Plan

_FACTORS = (2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)
_MAX_PAUSE = 3
_LONG_RUN = 64
"""From this many waves, a slot saved in each is worth more than a shorter schedule."""
_UNIT_TIMING = Array(0, 0, (), ())


@dataclass(frozen=True)
class Candidate:
    graph: Graph
    plan: Plan
    copies: dict[int, int]
    """By header, the iterations of each source loop that one wave does."""
    waves: float
    """An estimate, from how often each block ran."""

    @property
    def recurrence(self) -> int:
        return precedence(self.graph, _UNIT_TIMING).recurrence[0]

    def cycles(self, tiles: int) -> float:
        """A rough figure for an array of this many tiles, with memory along two of its sides."""
        accesses = sum(op.name in LOADS or op.name in STORES for op in self.graph.ops)
        ii = max(self.recurrence, len(self.graph.ops) / tiles, accesses / (2 * tiles**0.5 - 1))
        return self.waves * ii


class Planner:
    def __init__(self, optimiser: Optimiser, block_counts: dict[int, int], tiles: int, max_ops: int) -> None:
        self.optimiser, self.counts, self.tiles, self.max_ops = optimiser, block_counts, tiles, max_ops

    def candidates(self, unroll: int | Literal["auto"]) -> list[Candidate]:
        styles = self._styles(1 if unroll == "auto" else unroll)
        if unroll != "auto":
            return styles
        return styles + [wider for style in styles for wider in self._unrolled(style)]

    def _compile(self, plan: Plan) -> Candidate | None:
        hottest = max((self.counts.get(loop.header, 0) for loop in loops(self.optimiser.body)), default=0)
        plan = replace(plan, run=16 if hottest >= _LONG_RUN * plan.unroll else 4)
        if not (optimised := self.optimiser.optimise(plan)):
            return None
        function, body, copies = optimised
        return Candidate(Graph.of(function), plan, copies, self._waves(body, copies, 1))

    def _waves(self, body: list[Item], copies: dict[int, int], entries: float) -> float:
        """Each entry of a body takes a wave, and each further iteration of a loop in it another."""
        waves = entries
        for loop in (item for item in body if isinstance(item, Loop)):
            iterations, trips = self.counts.get(loop.header, 0), loop.counter and loop.counter.trips
            factor = copies[loop.header]
            iterations_left = iterations / factor + entries * (factor - 1) / (2 * factor)
            passes = entries * trips if trips and not (loop.guard or loop.proceed) else iterations_left
            waves += max(0, self._waves(loop.body, copies, passes) + passes * loop.pause - entries)
        return waves

    def _styles(self, factor: int) -> list[Candidate]:
        """The plain plan, one with shorter recurrences and one with fewer loads, where those exist."""
        plain = best = self._compile(Plan(factor))
        assert plain and best
        options = [{"forward": True}, *({"pause": waves} for waves in range(1, _MAX_PAUSE + 1))]
        for option in options:
            if best.recurrence <= 2 and "pause" in option:
                break
            other = self._compile(replace(best.plan, **option))  # type: ignore[arg-type]
            if other and other.waves * other.recurrence < best.waves * best.recurrence:
                best = other
        reusing = self._compile(Plan(factor, reuse=True))
        return [plain, *([best] if best is not plain else []), *([reusing] if reusing else [])]

    def _unrolled(self, style: Candidate) -> Iterator[Candidate]:
        best, latest, misses = style.cycles(self.tiles), style, 0
        for factor in self._factors():
            grown = len(latest.graph.ops) * (1 + factor / latest.plan.unroll) / 2
            if misses >= 2 and factor not in self._whole_trips():
                continue
            if grown > 1.5 * self.max_ops or (style.plan.reuse and factor > 2):
                return
            wider = self._compile(replace(style.plan, unroll=factor))
            if not wider or wider.copies == latest.copies or len(wider.graph.ops) > self.max_ops:
                continue
            cycles = wider.cycles(self.tiles)
            misses = misses + 1 if cycles > 0.97 * best else 0
            if cycles < 1.25 * best:
                yield wider
            best, latest = min(best, cycles), wider

    def _whole_trips(self) -> list[int]:
        """The factors at which the hottest loop disappears, then the loop round it, and so on."""
        found, body, path = [1], self.optimiser.body, []
        while inner := [item for item in body if isinstance(item, Loop)]:
            path.append(max(inner, key=lambda loop: max(self.counts.get(o.header, 0) for o in loops([loop]))))
            body = path[-1].body
        for loop in reversed(path):
            if not (loop.counter and loop.counter.trips):
                break
            found.append(found[-1] * loop.counter.trips)
        return found

    def _factors(self) -> list[int]:
        """Round numbers, each moved to a near one that leaves no remainder if there is one."""
        wholes = self._whole_trips()
        factors = set(wholes)
        for wanted in _FACTORS:
            inner = max(whole for whole in wholes if whole <= wanted)
            outer = min((whole for whole in wholes if whole > wanted), default=0)
            near = [f for f in range(inner, 2 * wanted, inner) if 0.75 * wanted <= f <= 1.25 * wanted]
            exact = [factor for factor in near if outer % factor == 0]
            factors.add(min(exact or near or [inner], key=lambda factor: abs(factor - wanted)))
        return sorted(factor for factor in factors if 1 < factor <= self.max_ops)
