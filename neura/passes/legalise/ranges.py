"""Value range analysis of a dataflow function: what each integer can be, on any input, when it is valid.

It is abstract interpretation over intervals, with widening to thresholds (Cousot and Cousot, 1977). In place
of branches there are conditions on validity: a value is bounded by each comparison that is true, and each
access that happens, in all the waves in which it is valid.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable
from functools import partial, reduce

from neura.ir import Const, Function, Op, Operand, Value
from neura.ir.comparisons import INVERSE, SWAPPED
from neura.ir.opcodes import LOADS, PHIS, STORES
from neura.passes.buffers import accessed_type
from neura.passes.legalise.address_sums import AddressSum, index_bounds, reach
from neura.passes.legalise.intervals import EMPTY, Interval, binary, point, satisfying
from neura.passes.legalise.validity import Conditions, Validity, implies
from neura.passes.rewrite import producers_of
from neura.passes.target import Target

_Fact = tuple[Conditions, Callable[[Interval], Interval]]
"""When the conditions hold, a value lies in what the function leaves of its interval."""
_DEPTH = 2
"""Operations between a value and one that a fact is about."""


class Ranges:
    def __init__(self, function: Function, target: Target) -> None:
        self.function, self.target = function, target
        self.validity, self.producers = Validity(function), producers_of(function)
        self._ops = [op for op in function.ops() if op.results and op.result.type.kind == "int"]
        self._facts: dict[Operand, list[_Fact]] = defaultdict(list)
        self._known: dict[Operand, Interval] = {}
        edges = (1 << target.word_bits - 2, 1 << target.word_bits - 1, 1 << 30, 1 << 31, 1 << 62, 1 << 200)
        self._thresholds = {0, *(edge - 1 for edge in edges), *(-edge for edge in edges)}
        # Bounds cost time, and matter only where they save a word.
        if any(op.result.type.bits > target.word_bits for op in self._ops):
            self._gather_facts()
        self._solve()

    def __getitem__(self, operand: Operand) -> Interval:
        """A value that is never valid counts as zero."""
        interval = self._interval(operand)
        return point(0) if interval.is_empty else interval

    def as_sum(self, operand: Operand) -> tuple[Operand, int]:
        """Another operand and a constant that add up to this one without wrapping."""
        made = self.producers.get(operand)
        if not (made and made.name == "add" and isinstance(addend := made.operands[1], Const)):
            return operand, 0
        is_exact = self[made.operands[0]].plus(point(addend.word)).fits(operand.type.bits)
        return (made.operands[0], addend.word) if is_exact else (operand, 0)

    def _interval(self, operand: Operand) -> Interval:
        if isinstance(operand, Const):
            return point(operand.word)
        return self._known.get(operand) or Interval.of_width(operand.type.bits)

    def _gather_facts(self) -> None:
        for op in self.function.ops():
            if op.name == "icmp" and op.operands[0].type.kind == "int" and op.operands[0].type.bits > 1:
                (a, b), predicate = op.operands, op.attrs["cmpType"]
                for value, relation, other in ((a, predicate, b), (b, SWAPPED[predicate], a)):
                    fact = self.validity.true(op.result), partial(self._compared, relation, other)
                    self._facts[value].append(fact)
                if predicate == "ne" and isinstance(b, Const):
                    self._thresholds |= {b.word - 1, b.word, b.word + 1}
            elif op.name in LOADS or op.name in STORES:
                address = AddressSum.of(op).through_geps(self.producers)
                total = reach(
                    self.function.globals,
                    self.function.params,
                    address.base,
                    accessed_type(op).size,
                    self.target.address_bits,
                )
                happens = self.validity.all_valid(op.operands)
                for position, (index, stride) in enumerate(address.terms):
                    if stride:
                        self._facts[index].append((happens, partial(self._inside, address, position, total)))

    def _compared(self, predicate: str, other: Operand, interval: Interval) -> Interval:
        return satisfying(interval, predicate, self._interval(other))

    def _inside(self, address: AddressSum, position: int, total: Interval, interval: Interval) -> Interval:
        others = [
            (self._interval(x), stride) for at, (x, stride) in enumerate(address.terms) if at != position
        ]
        return interval.meet(
            index_bounds(total.minus(point(address.offset)), address.terms[position][1], others)
        )

    def _solve(self) -> None:
        """Each round starts afresh from what earlier waves can hand on, so no fact rests on itself."""
        moves = [op.operands for op in self.function.ops() if op.name == "ctrl_mov"]
        sources = {
            reserved: source
            for source, reserved in moves
            if reserved.type.kind == "int" and reserved.type.bits > self.target.word_bits
        }
        carried, thresholds = dict.fromkeys(sources, EMPTY), sorted(self._thresholds)
        while True:
            self._known = dict(carried)
            for op in self._ops:
                if op.name != "reserve":
                    self._known[op.result] = self._result(op)
            before = dict(carried)
            for reserved, source in sources.items():
                widened = _widened(carried[reserved], self._interval(source), thresholds)
                carried[reserved] = widened.meet(Interval.of_width(reserved.type.bits))
            if carried == before:
                return

    def _result(self, op: Op) -> Interval:
        interval = self._evaluate(op, [self._interval(operand) for operand in op.operands])
        if self._facts and (op.name == "grant_predicate" or not interval.fits(self.target.word_bits - 1)):
            return self._refined(op.result, interval, self.validity.valid(op.result), _DEPTH)
        return interval

    def _refined(self, value: Operand, interval: Interval, holding: Conditions, depth: int) -> Interval:
        op = self.producers.get(value) if depth and isinstance(value, Value) else None
        if op and op.name not in ("reserve", "loop_control", "grant_always") and op.name not in LOADS:
            operands = [self._refined(x, self._interval(x), holding, depth - 1) for x in op.operands]
            interval = interval.meet(self._evaluate(op, operands))
        for conditions, bound in self._facts.get(value, ()):
            if implies(holding, conditions):
                interval = bound(interval)
        return interval

    def _evaluate(self, op: Op, operands: list[Interval]) -> Interval:
        name, bits = op.attrs.get("cast_type", op.name), op.result.type.bits
        whole = Interval.of_width(bits)
        if bits == 1 or any(operand.type.kind != "int" for operand in op.operands):
            return whole
        if name in PHIS:
            return reduce(Interval.join, operands)
        if name == "grant_always":
            return operands[0].join(point(0))
        if any(operand.is_empty for operand in operands[: 4 if name == "loop_control" else None]):
            return EMPTY
        if name in ("constant", "grant_once", "grant_predicate"):
            return operands[0].meet(whole)
        if name == "loop_control":
            return _indices(op, *operands[1:4]).meet(whole)
        if name == "sel":
            return self._selected(op, *operands[1:])
        source_bits = op.operands[0].type.bits
        if name in ("sext", "trunc"):
            return (point(0).minus(operands[0]) if source_bits == 1 else operands[0]).wrapped(bits)
        if name == "zext":
            return operands[0].unsigned(source_bits).wrapped(bits)
        exact = binary(name, bits, *operands) if len(operands) == 2 else None
        return exact.wrapped(bits) if exact else whole

    def _selected(self, op: Op, then: Interval, otherwise: Interval) -> Interval:
        """Knows a minimum or a maximum."""
        test = self.producers.get(op.operands[0])
        if test and test.name == "icmp" and {*test.operands} == {*op.operands[1:]}:
            predicate = test.attrs["cmpType"]
            predicate = predicate if test.operands[0] == op.operands[1] else SWAPPED[predicate]
            return satisfying(then, predicate, otherwise).join(
                satisfying(otherwise, SWAPPED[INVERSE[predicate]], then)
            )
        return then.join(otherwise)


def _indices(counter: Op, start: Interval, end: Interval, step: Interval) -> Interval:
    if counter.attrs.get("iterationType") == "decrement":
        low, high = end.low + 1, start.high
        return Interval(low + (high - low) % -step.low if _are_points(start, step) else low, high)
    low, high = start.low, end.high - 1
    return Interval(low, high - (high - low) % step.low if _are_points(start, step) else high)


def _are_points(*intervals: Interval) -> bool:
    return all(interval.low == interval.high for interval in intervals)


def _widened(old: Interval, new: Interval, thresholds: list[int]) -> Interval:
    if old.is_empty or new.is_empty:
        return old.join(new)
    low = old.low if new.low >= old.low else thresholds[bisect_right(thresholds, new.low) - 1]
    return Interval(low, old.high if new.high <= old.high else thresholds[bisect_left(thresholds, new.high)])
