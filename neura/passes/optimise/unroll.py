"""Loop unrolling, full or partial. The remainder runs under guards in the last wave, with no epilogue."""

from dataclasses import replace

from neura.ir import I1, I64, Const, Operand, Value
from neura.passes.optimise.linear import Linear
from neura.passes.optimise.nest import (
    Carried,
    Counter,
    Guard,
    Item,
    Lane,
    Loop,
    Test,
    append,
    bodies,
    count_uses,
    live_outs,
    loops,
    merge,
    negate,
    resolve_guard,
    steps,
)
from neura.passes.optimise.simplify import identity
from neura.passes.optimise.unroll_factors import Factors

Names = dict[Operand, Operand]
"""What each of a loop's values is called in one copy of its body."""


def unroll(body: list[Item], factors: Factors) -> None:
    uses = count_uses(body)
    escaping = {loop: live_outs(loop, uses) for loop in loops(body)}
    for items in bodies(body):
        for loop in [item for item in items if isinstance(item, Loop) and item.is_innermost]:
            factor, position = factors[loop.header], items.index(loop)
            if loop.counter and loop.counter.trips == factor:
                items[position : position + 1] = _Copier(loop, escaping[loop]).unroll_fully(factor)
            elif factor > 1:
                items[position:position] = _Copier(loop, escaping[loop]).unroll_by(factor)


def peel_last(loop: Loop, count: int) -> list[Item]:
    """Takes a counted loop's last trips out, as a straight line to go before it. They must commute."""
    counter = loop.counter
    assert counter and counter.trips and isinstance(counter.start, Const)
    kept, copier = counter.trips - count, _Copier(loop, [])
    last = copier.copy_trips(range(kept, counter.trips))
    for carried in loop.carried:
        carried.init = last[carried.value]
    counter.end = Const.of(counter.index.type, counter.start.word + kept * counter.step)
    return copier.body


class _Copier:
    def __init__(self, loop: Loop, escaping: list[Value]) -> None:
        self.loop, self.escaping = loop, escaping
        self.source = steps(loop.body)
        self.body: list[Item] = []
        self.copies: list[Names] = []
        self.entries: list[Guard] = []
        """For each copy, when it runs, given that the one before it did."""
        self.overshoots = False
        """The latest copy's index can be valid past the loop's end."""

    def unroll_fully(self, trips: int) -> list[Item]:
        """The whole loop as a straight line."""
        self.copy_trips(range(trips))
        self._name_results(self.escaping, self.loop.guard)
        return self.body

    def copy_trips(self, trips: range) -> Names:
        """Gives the carried values after them."""
        counter = self.loop.counter
        assert counter and isinstance(counter.start, Const)
        carried: Names = {c.value: c.init for c in self.loop.carried}
        for trip in trips:
            index = Const.of(counter.index.type, counter.start.word + trip * counter.step)
            carried = self._copy({**carried, counter.index: index}, self._proceeds(), self.loop.guard)
        return carried

    def unroll_by(self, factor: int) -> list[Item]:
        """Changes the loop to do `factor` iterations a wave. Gives the steps that must go before it."""
        loop, old = self.loop, self.loop.counter
        before: list[Item] = []
        fresh = [replace(c, value=Value(c.value.type)) for c in loop.carried]
        carried: Names = {c.value: new.value for c, new in zip(loop.carried, fresh, strict=True)}
        summed = [c for c in loop.carried if c.reduction and old and not loop.proceed]
        counter = old and Counter(Value(old.index.type), old.start, old.end, old.step * factor)
        for copy in range(factor):
            entry = self._proceeds()
            if old and counter:
                carried[old.index], in_range = self._index(old, counter, copy, before)
                entry += in_range
            carried.update({c.value: _identity_of(c) for c in summed})
            carried = self._copy(carried, entry, ())
        proceed = sum(self.entries, ()) + self._proceeds() if loop.proceed else ()
        for original, new in zip(loop.carried, fresh, strict=True):
            new.next = self._total(original, new.value) if original in summed else carried[original.value]
        totals = {
            original.next: new.next
            for original, new in zip(loop.carried, fresh, strict=True)
            if original in summed
        }
        self.body += [merge(value, [], totals[value]) for value in self.escaping if value in totals]
        self._name_results([value for value in self.escaping if value not in totals], ())
        loop.body, loop.carried, loop.counter, loop.proceed = self.body, fresh, counter, proceed
        return before

    def _proceeds(self) -> Guard:
        """When the latest copy goes on to another iteration."""
        names = self.copies[-1] if self.copies else None
        return resolve_guard(self.loop.proceed, lambda value: names.get(value, value)) if names else ()

    def _copy(self, names: Names, entry: Guard, outer: Guard) -> Names:
        """Adds one copy of the body, and gives the carried values for the next."""
        self.entries.append(entry)
        guard = sum(self.entries, outer)
        for step in self.source:
            copied = step.resolved(lambda operand: names.get(operand, operand))
            copied.origins = tuple(o.in_copy(self.loop.header, len(self.copies)) for o in step.origins)
            copied.safe &= not self.overshoots
            copied.restrict(guard)
            if step.result:
                names[step.result] = copied.result = Value(step.result.type)
            self.body.append(copied)
        self.copies.append(names)
        return {carried.value: names.get(carried.next, carried.next) for carried in self.loop.carried}

    def _index(self, old: Counter, counter: Counter, copy: int, before: list[Item]) -> tuple[Operand, Guard]:
        """A copy's index, and a guard if the last wave can stop just before that copy."""
        lanes, ahead, type = self.loop.lanes, copy * old.step, old.index.type
        remainder = None if old.trips is None else old.trips % (counter.step // old.step)
        may_stop = copy > 0 and remainder in (None, copy)
        if may_stop and not self.loop.proceed:
            first = Linear({}, old.start.word) if isinstance(old.start, Const) else Linear({old.start: 1})
            lane = Counter(Value(type), (first + ahead).build(before), old.end, counter.step)
            lanes.append(Lane(lane, ahead, Value(I1)))
            return lane.index, (Test(lanes[-1].running),)
        base, offset = (lanes[-1].counter.index, ahead - lanes[-1].ahead) if lanes else (counter.index, ahead)
        index = append(self.body, "add", type, base, Const.of(type, offset), nsw=not self.loop.proceed)
        if not may_stop:
            return index, ()
        self.overshoots = True
        assert isinstance(
            old.end, Const
        )  # a loop that may leave early has a counter only if its bounds are fixed
        limit = Const.of(I64, old.end.word - ahead)
        wide = base if type == I64 else append(self.body, "sext", I64, base)
        return index, (
            Test(append(self.body, "icmp", I1, wide, limit, cmpType="slt" if old.step > 0 else "sgt")),
        )

    def _total(self, carried: Carried, total: Operand) -> Operand:
        """The accumulator after every copy. Copies that run or stop together share one merge."""
        groups: list[tuple[Guard, Operand]] = []
        for position, names in enumerate(self.copies):
            part = names.get(carried.next, carried.next)
            if groups and not self.entries[position]:
                guard, earlier = groups.pop()
                groups.append((guard, append(self.body, carried.reduction, total.type, earlier, part)))
            else:
                groups.append((sum(self.entries[: position + 1], ()), part))
        for guard, part in groups:
            self.body.append(chosen := merge(Value(total.type), [(guard, part)], _identity_of(carried)))
            total = append(self.body, carried.reduction, total.type, total, chosen.value)
        return total

    def _name_results(self, values: list[Value], guard: Guard) -> None:
        """Gives each of `values` what it was in the last copy that ran."""
        # Copies after which the loop can stop: all but the last are followed by one with a condition.
        stops = [copy for copy, entry in enumerate(self.entries[1:]) if entry]
        for value in values:
            if self.loop.proceed:
                arms = [(negate(self.entries[copy + 1]), self.copies[copy][value]) for copy in stops]
                default = self.copies[-1][value]
            else:
                *later, first = reversed([*stops, len(self.copies) - 1])
                arms = [(sum(self.entries[: copy + 1], ()), self.copies[copy][value]) for copy in later]
                default = self.copies[first][value]
            self.body.append(merge(value, arms, default, guard))


def _identity_of(carried: Carried) -> Const:
    neutral = identity(carried.reduction, carried.value)
    assert neutral
    return neutral
