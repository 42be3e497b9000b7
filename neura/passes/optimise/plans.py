"""Proposes the plans that are worth compiling: each set of optional passes, at growing unroll factors."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil
from typing import Literal

from arch_space.custom_units import Body
from arch_space.spec import Array
from neura.ir.opcodes import LOADS, STORES
from neura.mapping.graph import Graph
from neura.mapping.precedence import precedence
from neura.passes.optimise.if_conversion import Unstructured
from neura.passes.optimise.nest import Item, Loop, loops, steps
from neura.passes.optimise.optimiser import Optimiser, Plan
from neura.passes.optimise.register_blocking import blocking_factors
from neura.passes.optimise.unroll_factors import (
    Factors,
    copies,
    disappears,
    exact_factors,
    fitted_factors,
    jammed,
)
from neura.passes.optimise.wave_model import FILL, WaveModel
from neura.passes.target import OPTIONAL, Target

_FACTORS = (2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256)
_MAX_PAUSE = 3
_LONG_RUN, _ITERATIONS_PER_TILE = 64, 128
"""From this many waves or iterations, the slots that are saved are worth more than a shorter schedule."""
_MAX_OPERATIONS = 1_000
_NESTED_OPS_PER_TILE = 18
"""Past this, only register blocking proposes graphs for a nest."""
_OVERLOADED = 1.25
"""A unit whose tiles need this many times the II of the others."""


def recurrence_of(graph: Graph, target: Target) -> int:
    """RecMII."""
    return precedence(graph, Array(0, 0, (), (), timings=target.timings)).recurrence[0]


def _is_plain_arithmetic(body: Body) -> bool:
    """Ordinary units do each of its steps in one slot, and with no memory port."""
    return all(step.is_wiring or step.block[0] in ("alu", "multiplier") for step in body.steps)


@dataclass(frozen=True)
class Candidate:
    graph: Graph
    plan: Plan
    unroll: int
    """The iterations of the hottest loop that one wave does."""
    waves: float
    """An estimate, from how often each block ran."""
    target: Target

    @property
    def recurrence(self) -> int:
        return recurrence_of(self.graph, self.target)

    @cached_property
    def fractional_ii(self) -> float:
        ops, target = self.graph.ops, self.target
        accesses = sum(op.name in LOADS or op.name in STORES for op in ops)
        return max(self.recurrence, len(ops) / target.tiles, accesses / target.memory_tiles)

    @cached_property
    def custom_slots(self) -> dict[str, float]:
        """Of a wave, on each tile that has the custom unit."""
        uses = Counter(op.name for op in self.graph.ops)
        return {name: uses[name] / tiles for name, tiles in self.target.custom_holders.items()}

    @property
    def cycles(self) -> float:
        """A rough figure."""
        return self.waves * ceil(self.fractional_ii)


class Planner:
    def __init__(self, optimiser: Optimiser, block_counts: Mapping[int, int]) -> None:
        self.optimiser, self.target = optimiser, optimiser.target
        self.counts = {label: count // optimiser.lanes.get(label, 1) for label, count in block_counts.items()}
        self.max_ops = min(_MAX_OPERATIONS, int(FILL * self.target.tiles * self.target.config_words))
        self.body = optimiser.body
        headers = [loop.header for loop in reversed(loops(self.body))]
        self.hottest = max(headers, key=lambda header: block_counts.get(header, 0), default=None)

    def candidates(self, unroll: int | Literal["auto"]) -> list[Candidate]:
        """The plainest comes first."""
        styles = self._styles(Plan(exact_factors(self.body, 1 if unroll == "auto" else unroll)))
        if unroll != "auto" or self.hottest is None:
            return styles
        every = loops(self.body)
        counted = [loop for loop in every if loop.counter and not loop.proceed]
        nested = any(not loop.is_innermost for loop in counted)
        found = list(self._blocked(styles)) if nested else []
        # The model knows least about what the styles do, and about loops that wait for a changing inner one.
        jams = any(jammed(every, candidate.plan.factors) for candidate in found)
        modelled = nested and counted == every and (jams or all(c.counter and c.counter.trips for c in every))
        limit = min(self.max_ops, _NESTED_OPS_PER_TILE * self.target.tiles) if nested else self.max_ops
        for style in styles:
            if not modelled or style.plan.forward or style.plan.reuse:
                known = [candidate.plan for candidate in found]
                found += (wider for wider in self._unrolled(style, limit) if wider.plan not in known)
        if "sel" in self.target.operations and self._scatters():
            found += self._unrolled(replace(styles[0], plan=replace(styles[0].plan, bypass=True)), limit)
        return styles + found

    @property
    def _fusion_matters(self) -> bool:
        sums = any(step.name in ("fadd", "fsub") for step in steps(self.body))
        return sums and self.optimiser.unfused != self.target

    def _scatters(self) -> bool:
        """Whether an innermost loop updates an element that is no linear function of its index."""
        exact = self.optimiser.dependences
        return any(
            load.name in LOADS and exact.sums.address(load) == exact.sums.address(store)
            for loop in loops(self.body)
            if loop.is_innermost
            for load, store in exact.conflicts(loop)
            if any(
                exact.sums.varies_in(t, loop) and t in exact.sums.steps
                for t in exact.sums.address(load).terms
            )
        )

    def _blocked(self, styles: list[Candidate]) -> Iterator[Candidate]:
        """The nest under each proposal of register blocking, in the style that shortened its recurrence."""
        optimiser = self.optimiser
        targets = [self.target, *[optimiser.unfused] * self._fusion_matters]
        models = [
            WaveModel(self.body, optimiser.dependences, self.counts, target, optimiser.reassociate)
            for target in targets
        ]
        forward, pause = any(s.plan.forward for s in styles), any(s.plan.pause for s in styles)
        for factors, model in blocking_factors(models, self.max_ops):
            if (plan := Plan(factors, fused=model is models[0])).factors == styles[0].plan.factors:
                continue
            try:
                best = (forward and self._compile(replace(plan, forward=True))) or self._compile(plan)
                assert best
                waiting = pause and best.cycles == best.waves * best.recurrence
                paused = self._compile(replace(best.plan, pause=1)) if waiting else None
            except Unstructured:
                return
            yield paused if paused and paused.cycles < best.cycles else best

    def _compile(self, plan: Plan) -> Candidate | None:
        candidate = self._candidate(replace(plan, quotas=()))
        is_unrolled = max(plan.factors.values(), default=1) > 1
        return self._rationed(candidate) if candidate and is_unrolled else candidate

    def _rationed(self, greedy: Candidate) -> Candidate:
        """A scarce custom unit that would set the II gets only the uses that it has time for."""
        target, enough = self.target, ceil(greedy.fractional_ii)
        quotas = tuple(
            (name, enough * tiles)
            for (name, tiles), unit in zip(target.custom_holders.items(), target.custom_units, strict=True)
            if greedy.custom_slots[name] > _OVERLOADED * enough and _is_plain_arithmetic(unit.body)
        )
        if not quotas or not (rationed := self._candidate(replace(greedy.plan, quotas=quotas))):
            return greedy
        lacking = OPTIONAL.difference(target.operations).intersection(op.name for op in rationed.graph.ops)
        before, after = (max(one.fractional_ii, *one.custom_slots.values()) for one in (greedy, rationed))
        return rationed if _OVERLOADED * after < before and not lacking else greedy

    def _candidate(self, plan: Plan) -> Candidate | None:
        each = copies(self.body, plan.factors)
        unroll, iterations = (
            (1, 0) if self.hottest is None else (each[self.hottest], self.counts.get(self.hottest, 0))
        )
        is_long = iterations >= min(_LONG_RUN * unroll, _ITERATIONS_PER_TILE * self.target.tiles)
        plan = replace(plan, run=16 if is_long else 4)
        if not (optimised := self.optimiser.optimise(plan)):
            return None
        function, body = optimised
        unroll *= 1 if self.hottest is None else self.optimiser.lanes.get(self.hottest, 1)
        return Candidate(
            Graph.of(function), plan, unroll, self._waves(body, plan.factors, each, 1), self.target
        )

    def _waves(self, body: list[Item], factors: Factors, each: Factors, entries: float) -> float:
        """Estimates the waves of `entries` runs of `body`: one each, and one for each back edge taken."""
        waves = entries
        for loop in (item for item in body if isinstance(item, Loop)):
            factor, trips = factors[loop.header], loop.counter and loop.counter.trips
            passes = self.counts.get(loop.header, 0) / each[loop.header] + entries * (factor - 1) / (
                2 * factor
            )
            if trips and not (loop.guard or loop.proceed):
                passes = entries * trips
            waves += max(0, self._waves(loop.body, factors, each, passes) + passes * loop.pause - entries)
        return waves

    def _styles(self, plan: Plan) -> list[Candidate]:
        """The plain plan, one with shorter recurrences and one with fewer loads, where those exist."""
        plain = best = self._compile(plan)
        assert plain and best
        for pause in range(_MAX_PAUSE + 1):
            if pause and best.recurrence <= 2:
                break
            other = self._compile(replace(best.plan, pause=pause) if pause else replace(plan, forward=True))
            if other and other.waves * other.recurrence < best.waves * best.recurrence:
                best = other
        if self._fusion_matters and best.recurrence > 2:
            unfused = self._compile(replace(best.plan, fused=False))
            best = unfused if unfused and unfused.recurrence < best.recurrence else best
        reusing = self._compile(replace(plan, reuse=True))
        return [plain, *([best] if best is not plain else []), *([reusing] if reusing else [])]

    def _unrolled(self, style: Candidate, max_ops: int) -> Iterator[Candidate]:
        """Stops when two factors in a row gain nothing, unless a larger one makes a loop disappear."""
        best, latest, misses = style.cycles, style, 0
        # Copies share their neighbours' loads anyway, so reuse pays at small factors only.
        for wanted in _FACTORS[:1] if style.plan.reuse else _FACTORS:
            factors = fitted_factors(self.body, wanted, self.counts)
            if factors == latest.plan.factors or (
                misses >= 2 and self._whole(factors) <= self._whole(latest.plan.factors)
            ):
                continue
            growth = max(factors[header] / factor for header, factor in latest.plan.factors.items())
            if len(latest.graph.ops) * growth > 4 * max_ops:
                return
            try:
                wider = self._compile(replace(style.plan, factors=factors))
            except Unstructured:
                return
            if not wider or len(wider.graph.ops) > max_ops:
                return
            cycles = wider.cycles
            # While a whole II wastes slots, a larger factor may still fill them.
            misses = misses + 1 if wider.waves * wider.fractional_ii > 0.95 * best else 0
            if cycles < 1.25 * best:
                yield wider
            best, latest = min(best, cycles), wider

    def _whole(self, factors: dict[int, int]) -> int:
        """How many loops disappear."""
        return sum(disappears(loop, factors) for loop in loops(self.body))
