"""Predicts the size, II and cycles of a nest under any unroll factors, without compiling it.

A wave does a box of iterations. A step is needed once for each combination of the indices that it depends on,
and an access once for each distinct address, which is why a square box beats a long one.
"""

from collections import Counter as Tally
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from math import ceil, prod
from typing import NamedTuple

from arch_space.units import Timing
from neura.ir import Operand
from neura.ir.opcodes import FUSIONS, LOADS, STORES, UNITS
from neura.passes.optimise.exact_dependence import ExactDependences
from neura.passes.optimise.min_max import MIN_MAX
from neura.passes.optimise.nest import Item, Loop, Step, count_uses, steps, tested, walk
from neura.passes.optimise.reductions import associative
from neura.passes.optimise.unroll_and_jam import slopes
from neura.passes.optimise.unroll_factors import Factors
from neura.passes.target import Target

FILL = 0.94
"""The share of an array's slots that a mapper can usually fill."""
_SIBLING_LOOPS, _MOVING_BOUNDS = 6, 4
"""The recurrences of counters that start each other: one after another, or one inside another."""
_HOLDING_OPS = 3
"""A test, a guarded load and a selection."""
_FREE = frozenset({"sext", "zext", "gep", "return"})
"""Steps that usually fold into others."""


class WaveEstimate(NamedTuple):
    cycles: float
    ii: float
    operations: float


class _Accesses(NamedTuple):
    """Loads or stores in one loop whose addresses differ by constants."""

    offsets: frozenset[int]
    strides: tuple[tuple[int, int], ...]
    """By header, the bytes from one iteration to the next."""
    irregular: frozenset[int]
    """The headers of loops that move the address in some other way."""
    stored_in: Loop | None


class WaveModel:
    def __init__(
        self,
        body: list[Item],
        exact: ExactDependences,
        counts: Mapping[int, float],
        target: Target,
        reassociate: bool,
    ) -> None:
        self.body, self.exact, self.sums, self.target = body, exact, exact.sums, target
        self.associative = associative(reassociate)
        self.loops = {loop: path for loop, path in walk(body) if isinstance(loop, Loop)}
        self.inner = {loop: [item for item in loop.body if isinstance(item, Loop)] for loop in self.loops}
        self.fixed = {loop: loop.counter and loop.counter.trips for loop in self.loops}
        self.trips = {
            loop: counts.get(loop.header, 0) / ((path and counts.get(path[-1].header)) or 1)
            for loop, path in self.loops.items()
        }
        """On average, for each iteration of the loop round it."""
        self.ragged = {
            loop: [
                outer
                for outer in path
                if outer.counter and loop.counter and any(slopes(outer, loop, self.sums))
            ]
            for loop, path in self.loops.items()
        }
        self.varies = self._variation()
        self.fused = self._fused_steps()
        self.work = self._arithmetic()
        self.accesses = self._access_groups()
        self.chains = {loop: self._chain(loop) for loop in self.loops}
        self.depth = max(self._arrivals(steps(body), None).values(), default=0)

    def estimate(self, factors: Factors) -> WaveEstimate:
        remaining = {loop for loop in self.loops if factors[loop.header] != self.fixed[loop]}
        outer = {around for loop in remaining for around in self.loops[loop]}
        operations: float = sum(
            slots * prod(factors[h] for h in headers) for headers, slots in self.work.items()
        )
        accesses = 0
        for group in self.accesses:
            box = tuple((stride, factors[header]) for header, stride in group.strides)
            count = _distinct(group.offsets, box) * prod(factors[header] for header in group.irregular)
            accesses += count
            if (loop := group.stored_in) and (loop in outer or self.ragged[loop]):
                operations += count / 2
        recurrence, depth = 1.0, self.depth
        for loop in self.loops:
            factor, (carried, through_memory) = factors[loop.header], self.chains[loop]
            depth += (factor - 1) * max(carried, through_memory)
            if loop in remaining:
                operations += self._control(loop, factors, loop in outer)
                if loop.carried:
                    recurrence = max(recurrence, 1 + max(1, self._carried_chain(loop, factors)))
                inside = [inner for inner in remaining if loop in self.loops[inner]]
                steady = all(self.fixed[inner] for inner in inside)
                in_turn = sum(inner in remaining for inner in self.inner[loop]) > 1
                recurrence = max(recurrence, _SIBLING_LOOPS if in_turn else 1 if steady else _MOVING_BOUNDS)
                if through_memory and not (inside and steady):
                    diagonal = sum((factors[o.header] - 1) * self.chains[o][1] for o in self.loops[loop])
                    recurrence = max(recurrence, 2 + factor * through_memory + diagonal)
        operations += accesses
        res_mii = max(operations / (FILL * self.target.tiles), accesses / self.target.memory_tiles)
        ii = max(recurrence, res_mii)
        waves = self._waves([loop for loop, path in self.loops.items() if not path], factors, 1)
        # On the hopeful side: what it proposes is compiled, and judged again.
        length = max(depth, res_mii) + min(depth, res_mii) / 4
        return WaveEstimate((waves - 1) * ii + length, ii, operations)

    def _waves(self, siblings: list[Loop], factors: Factors, entries: float) -> float:
        waves = entries
        for loop in siblings:
            factor, trips = factors[loop.header], self.trips[loop]
            if fixed := self.fixed[loop]:
                passes = ceil(fixed / factor) * trips / fixed
            else:
                trips += sum(factors[outer.header] - 1 for outer in self.ragged[loop]) / 2
                passes = (trips + (factor - 1) / 2) / factor
            waves += max(0, self._waves(self.inner[loop], factors, entries * passes) - entries)
        return waves

    def _control(self, loop: Loop, factors: Factors, holds_others: bool) -> float:
        """The counters, the tests for a remainder, and each carried value's `phi`, grant and merges."""
        factor, fixed = factors[loop.header], self.fixed[loop]
        stops = bool(fixed % factor) if fixed else factor - 1
        copies = sum(
            prod(factors[header] for header in self.varies[carried.value] - {loop.header})
            for carried in loop.carried
        )
        tests = sum(2 * (factors[outer.header] - 1) for outer in self.ragged[loop])
        holding = _HOLDING_OPS * factor * self._holds_sums(loop, factors)
        return (3 + 3 * stops if holds_others else 1 + stops) + tests + copies * (2 + stops + holding)

    def _holds_sums(self, loop: Loop, factors: Factors) -> bool:
        """Whether jammed copies of it differ in length, so that each sum passes through a selection."""
        return bool(loop.carried) and any(factors[outer.header] > 1 for outer in self.ragged[loop])

    def _carried_chain(self, loop: Loop, factors: Factors) -> float:
        inside = (self._carried_chain(inner, factors) for inner in self.inner[loop] if inner.carried)
        own = self.chains[loop][0]
        selects = own >= 1 and self._holds_sums(loop, factors)
        return factors[loop.header] * (own + selects + max(inside, default=0))

    def _variation(self) -> dict[Operand, frozenset[int]]:
        """For each value, the headers of the loops round it whose copies cannot share it."""
        varies: dict[Operand, frozenset[int]] = defaultdict(frozenset)
        stores = [step for step in self.exact.paths if step.name in STORES]
        flows: list[tuple[Operand, list[Operand]]] = []
        for item, path in walk(self.body):
            if isinstance(item, Loop):
                varies.update(dict.fromkeys(item.defines(), frozenset([item.header])))
                flows += ((carried.value, [carried.init, carried.next]) for carried in item.carried)
            elif item.result:
                flows.append((item.result, list(item.uses())))
                if item.name in LOADS:
                    varies[item.result] = frozenset(
                        loop.header
                        for depth, loop in enumerate(path)
                        if any(
                            loop in self.exact.paths[s] and self.exact.collide(s, item, depth) for s in stores
                        )
                    )
        for _ in range(2 + max(map(len, self.loops.values()), default=0)):
            for value, sources in flows:
                around = {loop.header for loop in self.sums.paths[value]}
                varies[value] = varies[value].union(*(varies[source] & around for source in sources))
        return varies

    def _fused_steps(self) -> dict[Step, str]:
        """Those that become part of their only user, with the operation that the two make."""
        uses, fused = count_uses(self.body), dict[Step, str]()
        for step in (step for step in steps(self.body) if step.result):
            for first in filter(None, map(self.sums.steps.get, step.operands)):
                pair = first.name, {"sub": "add", "fsub": "fadd"}.get(step.name, step.name)
                whole = first not in fused and fused.keys().isdisjoint(
                    map(self.sums.steps.get, first.operands)
                )
                private = uses[first.value] == 1 and self.varies[first.value] == self.varies[step.value]
                if FUSIONS.get(pair) in self.target.operations and whole and private:
                    fused[first] = FUSIONS[pair]
                    break
        return fused

    def _arithmetic(self) -> Tally[frozenset[int]]:
        """The slots that one iteration takes, accesses and address sums aside, by what they vary with."""
        waiting: list[Operand] = [use for loop in self.loops for use in loop.uses()]
        for access in self.exact.paths:
            waiting += (*self.sums.address(access).terms, *tested(access.guard))
        waiting += (use for end in steps(self.body) if not end.result for use in end.operands[:1])
        work, seen = Tally[frozenset[int]](), set[Step]()
        while waiting:
            if (step := self.sums.steps.get(waiting.pop())) and step not in seen and not step.touches_memory:
                seen.add(step)
                waiting += step.uses()
                if step.name not in _FREE and step not in self.fused:
                    timing = self._timing(step)
                    slots = 2 if step.name in MIN_MAX else 1 if timing.pipelined else timing.cycles
                    work[self.varies[step.value]] += slots
        return work

    def _access_groups(self) -> list[_Accesses]:
        offsets: dict[object, set[int]] = defaultdict(set)
        shapes: dict[object, _Accesses] = {}
        for step, path in self.exact.paths.items():
            address = self.sums.address(step)
            counters = {loop.counter.index: (loop.header, loop.counter.step) for loop in path if loop.counter}
            strides = tuple(
                (header, address.terms[index] * by)
                for index, (header, by) in counters.items()
                if index in address.terms
            )
            others = frozenset[int]().union(*(self.varies[t] for t in address.terms if t not in counters))
            group = _Accesses(
                frozenset(), strides, others, path[-1] if path and step.name in STORES else None
            )
            shapes[path, address.shape, step.name in STORES] = group
            offsets[path, address.shape, step.name in STORES].add(address.offset)
        return [group._replace(offsets=frozenset(offsets[key])) for key, group in shapes.items()]

    def _chain(self, loop: Loop) -> tuple[float, float]:
        """The cycles that each iteration adds to a recurrence through carried values, and through memory."""
        own, depth = [item for item in loop.body if isinstance(item, Step)], len(self.loops[loop])
        carried = max((self._arrivals(own, c.value).get(c.next, 0) for c in loop.carried), default=0)
        through_memory = 0.0
        for pair in self.exact.conflicts(loop):
            load, store = sorted(pair, key=lambda step: step.name in STORES)
            if load.name in LOADS and self.exact.collide(load, store, depth):
                arrivals = self._arrivals(steps(loop.body), load.value)
                through_memory = max(through_memory, arrivals.get(store.operands[0], 0))
        return carried, through_memory

    def _arrivals(self, line: list[Step], source: Operand | None) -> dict[Operand, float]:
        """How long after `source` each value that depends on it is ready; with None, after the start."""
        ready: dict[Operand, float] = {source: 0} if source else {}
        reducing = source not in self.sums.steps
        for step in line:
            times = [ready[use] for use in step.uses() if use in ready]
            if step.result and (times or not source):
                # The copies of an associative step make a tree, off the recurrence.
                free = (
                    step in self.fused
                    or step.name in _FREE
                    or (reducing and step.name in self.associative and len(times) == 1)
                )
                ready[step.result] = max(times, default=0) + (0.01 if free else self._latency(step))
        return ready

    def _latency(self, step: Step) -> int:
        parts = (self.sums.steps.get(operand) for operand in step.operands)
        name = next((self.fused[part] for part in parts if part in self.fused), step.name)
        return (
            2 if name in MIN_MAX else max(self.target.timing(unit).cycles for unit in UNITS.get(name, [""]))
        )

    def _timing(self, step: Step) -> Timing:
        return self.target.timing(UNITS.get(step.name, ("",))[-1])


@lru_cache(maxsize=4096)
def _distinct(offsets: frozenset[int], box: tuple[tuple[int, int], ...]) -> int:
    """How many addresses the offsets reach, when each (stride, copies) of `box` repeats them."""
    reached = set(offsets)
    for stride, copies in box:
        reached = {address + stride * copy for address in reached for copy in range(copies)}
    return len(reached)
