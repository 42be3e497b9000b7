"""Unroll-and-jam (Callahan, Carr and Kennedy): unrolls an outer loop, and fuses the copies' inner loops.

The copies' accumulators hide each other's latency, and store forwarding then shares their loads. There is no
remainder loop: a copy past the end is guarded. Where a bound of an inner loop moves with the outer index, as
in a triangular nest, the fused loop covers the widest copy; the others are guarded, and hold their sums.
"""

from collections import Counter as Tally
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, product

from neura.ir import I1, Const, Operand, Value
from neura.ir.opcodes import LOADS
from neura.passes.optimise.linear import Linear, Sums
from neura.passes.optimise.nest import (
    Guard,
    Item,
    Loop,
    Step,
    Test,
    append,
    bodies,
    count_uses,
    live_outs,
    loops,
    merge,
    steps,
    tested,
    walk,
)
from neura.passes.optimise.unroll_factors import Factors


def varying_with(loop: Loop) -> set[Operand]:
    """The values in `loop` that may differ between its iterations."""
    varying: set[Operand] = {
        *loop.defines(),
        *(step.value for step in steps(loop.body) if step.name in LOADS),
    }
    size = 0
    while size != len(varying):
        size = len(varying)
        for item, _ in walk(loop.body):
            if isinstance(item, Loop):
                varying.update(c.value for c in item.carried if c.init in varying or c.next in varying)
            elif item.result and not varying.isdisjoint(item.uses()):
                varying.add(item.result)
    return varying


def has_jammable_shape(loop: Loop, body: list[Item], sums: Sums) -> bool:
    """All that unroll-and-jam needs, apart from the dependences through memory."""
    uses = count_uses(body)
    if loop.is_innermost or not loop.counter or loop.proceed or loop.carried or live_outs(loop, uses):
        return False
    varying = varying_with(loop)
    for inner in loops(loop.body):
        if not inner.counter or inner.proceed or not varying.isdisjoint(tested(inner.guard)):
            return False
        bounds = [
            sums.of(bound).without(loop.counter.index) for bound in (inner.counter.start, inner.counter.end)
        ]
        moves = slopes(loop, inner, sums)
        if any(not varying.isdisjoint(bound.terms) for bound in bounds) or all(moves):
            return False
        if any(moves) and (abs(inner.counter.step) != 1 or not _only_accumulates(inner, uses)):
            return False
    return True


def _only_accumulates(loop: Loop, uses: Tally[Operand]) -> bool:
    """Whether all that it leaves behind are carried values, which a copy can hold once it has ended."""
    computed = {step.result for step in loop.body if isinstance(step, Step)}
    return {carried.next for carried in loop.carried} & computed >= set(live_outs(loop, uses))


def slopes(outer: Loop, inner: Loop, sums: Sums) -> list[int]:
    """How far the inner loop's start and end move from one iteration of the outer loop to the next."""
    assert outer.counter and inner.counter
    bounds = inner.counter.start, inner.counter.end
    return [sums.of(bound).terms.get(outer.counter.index, 0) * outer.counter.step for bound in bounds]


def unroll_and_jam(body: list[Item], factors: Factors) -> None:
    """Outer loops first. One whose factor is its trip count disappears."""
    for header in [loop.header for loop in loops(body) if factors.get(loop.header, 1) > 1]:
        loop = next(loop for loop in loops(body) if loop.header == header)
        around = next(items for items in bodies(body) if loop in items)
        position = around.index(loop)
        around[position : position + 1] = _Jammer(loop, factors[header], Sums(body)).jam()


class _Jammer:
    def __init__(self, loop: Loop, factor: int, sums: Sums) -> None:
        assert loop.counter
        self.loop, self.counter, self.factor, self.sums = loop, loop.counter, factor, sums
        self.varying = varying_with(loop)
        self.names: list[dict[Operand, Operand]] = [{} for _ in range(factor)]
        self.in_range: list[Guard] = [()] * factor
        self.outer = loop.guard if self.counter.trips == factor else ()
        """The guard of a loop that disappears passes to what was in it."""

    def jam(self) -> list[Item]:
        old, type = self.counter, self.counter.index.type
        if old.trips == self.factor:
            assert isinstance(old.start, Const)
            for copy, names in enumerate(self.names):
                names[old.index] = Const.of(type, old.start.word + copy * old.step)
            return self._body(self.loop.body, [()] * self.factor, self.outer)
        head: list[Item] = []
        index, sign = Value(type), 1 if old.step > 0 else -1
        left = ((self.sums.of(old.end) - Linear({index: 1})) * sign).build(head)
        for copy, names in enumerate(self.names):
            names[old.index] = append(head, "add", type, index, Const.of(type, copy * old.step), nsw=True)
            if copy and (old.trips is None or copy == old.trips % self.factor):
                self.in_range[copy:] = [_exceeds(left, copy * abs(old.step), head)] * (self.factor - copy)
        body = head + self._body(self.loop.body, [()] * self.factor, ())
        return [replace(self.loop, body=body, counter=replace(old, index=index, step=old.step * self.factor))]

    def _body(self, body: list[Item], ragged: list[Guard], outer: Guard) -> list[Item]:
        """`ragged` says, for each copy, whether the fused loops round `body` are within its own bounds."""
        jammed: list[Item] = []
        for is_loop, run in groupby(body, key=lambda item: isinstance(item, Loop)):
            items = list(run)
            if is_loop:
                for loop in items:
                    assert isinstance(loop, Loop)
                    jammed += self._fuse(loop, ragged, outer)
            else:
                for copy in range(self.factor):
                    jammed += (self._copy(step, copy, ragged, outer) for step in steps(items))
        return jammed

    def _copy(self, step: Step, copy: int, ragged: list[Guard], outer: Guard) -> Step:
        names = self.names[copy]
        copied = step.resolved(lambda operand: names.get(operand, operand))
        copied.origins = tuple(origin.in_copy(self.loop.header, copy) for origin in step.origins)
        guard = self.in_range[copy] + ragged[copy]
        if step.name in LOADS and self.varying.isdisjoint(step.uses()) and not any(ragged):
            guard = ()  # the first copy makes this very load
        copied.safe &= not guard and not any(ragged)
        copied.restrict(outer + guard)
        if step.result:
            names[step.result] = copied.result = Value(step.result.type)
        return copied

    def _fuse(self, loop: Loop, ragged: list[Guard], outer: Guard) -> Iterator[Item]:
        assert loop.counter
        index, sign = loop.counter.index, 1 if loop.counter.step > 0 else -1
        start_moves, end_moves = slopes(self.loop, loop, self.sums)
        widest = self.factor - 1 if (end_moves - start_moves) * sign > 0 else 0
        fused = loop.resolved(lambda operand: self.names[widest].get(operand, operand))
        assert fused.counter
        head: list[Item] = []
        if start_moves or end_moves:
            here = Linear({index: sign})
            room = (
                here - _sum(fused.counter.start) * sign + 1
                if start_moves
                else _sum(fused.counter.end) * sign - here
            )
            distance, moves = room.build(head), abs(start_moves or end_moves)
            ragged = [
                guard + (_exceeds(distance, abs(copy - widest) * moves, head) if copy != widest else ())
                for copy, guard in enumerate(ragged)
            ]
            if fused.nonempty:
                before: list[Item] = []
                span = (_sum(fused.counter.end) - _sum(fused.counter.start)) * sign
                fused.nonempty = _exceeds(span.build(before), 0, before)
                yield from before
        for names in self.names:
            names.update({carried.value: Value(carried.value.type) for carried in loop.carried})
        fused.body = head + self._body(loop.body, ragged, ())
        fused.guard = outer + fused.guard
        fused.carried = [
            replace(c, value=value, init=names.get(c.init, c.init), next=names.get(c.next, c.next))
            for names in self.names
            for c in loop.carried
            if isinstance(value := names[c.value], Value)
        ]
        if start_moves or end_moves:
            self._hold_when_idle(fused, loop, ragged)
        yield fused

    def _hold_when_idle(self, fused: Loop, loop: Loop, ragged: list[Guard]) -> None:
        """Outside its own bounds, a copy's carried values stay as they are."""
        computed = {step.result for step in loop.body if isinstance(step, Step)}
        sources = product(zip(self.names, ragged, strict=True), loop.carried)
        for carried, ((names, guard), source) in zip(fused.carried, sources, strict=True):
            if guard:
                held = merge(Value(carried.value.type), [(guard, carried.next)], carried.value)
                fused.body.append(held)
                carried.next = held.value
                if source.next in computed:
                    names[source.next] = held.value


def _sum(bound: Operand) -> Linear:
    return Linear({}, bound.word) if isinstance(bound, Const) else Linear({bound: 1})


def _exceeds(number: Operand, limit: int, body: list[Item]) -> Guard:
    return (Test(append(body, "icmp", I1, number, Const.of(number.type, limit), cmpType="sgt")),)
