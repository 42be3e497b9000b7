"""Fits counters to the word. From the cheapest: as it is, with its bounds clamped and its index shifted,
counting trips in place of the index, or as a recurrence on several words."""

from neura.ir import I1, Const, Function, Op, Operand, Type, Value
from neura.passes.legalise.emitter import Emitter
from neura.passes.legalise.intervals import Interval, point
from neura.passes.legalise.ranges import Ranges

_EXACT = Type("int", 72)
"""No sum of two bounds wraps at this width. Only the words that its range needs are built."""
_FALSE = Const(I1, 0)


def fit_counters(function: Function, ranges: Ranges) -> Function:
    """`function` itself if all its counters fit."""
    word = Type("int", ranges.target.word_bits)
    long = {
        op
        for op in function.ops()
        if op.name == "loop_control" and not all(ranges[bound].fits(word.bits) for bound in op.operands[1:4])
    }
    if not long:
        return function
    rewriter = _CounterRewriter(ranges, word)
    for op in function.ops():
        rewriter.line = op.line
        if op not in long:
            rewriter.ops.append(op)
        elif not (rewriter.shift(op, ranges[op.result]) or rewriter.count_trips(op)):
            rewriter.expand(op)
    return rewriter.finish(function)


class _CounterRewriter(Emitter):
    def __init__(self, ranges: Ranges, word: Type) -> None:
        super().__init__()
        self.ranges, self.word, self.limits = ranges, word, Interval.of_width(word.bits)

    def shift(self, counter: Op, indices: Interval) -> bool:
        """Clamping the bounds changes nothing if every index is short of the word's limit."""
        go, start, end, step, *advance = counter.operands
        descends = counter.attrs.get("iterationType") == "decrement"
        low, high = indices.low - descends, indices.high + (not descends)
        bias = max(high - self.limits.high, 0) or min(low - self.limits.low, 0)
        if not (
            Interval(low - bias, high - bias).within(self.limits) and self.ranges[step].within(self.limits)
        ):
            return False
        index = Value(self.word) if bias else counter.result
        operands = [go, self._clamped(start, -bias), self._clamped(end, -bias), step, *advance]
        self.add(counter.name, operands, [index, *counter.results[1:]], counter.attrs)
        if bias:
            self.add("add", [index, Const(_EXACT, bias)], counter.results[:1], {})
        return True

    def count_trips(self, counter: Op) -> bool:
        go, start, end, step, *advance = counter.operands
        if not (isinstance(start, Const) and isinstance(end, Const) and isinstance(step, Const)):
            return False
        trips = max(0, -((start.word - end.word) // step.word))
        first = min(0, self.limits.high - trips)
        if first < self.limits.low:
            return False
        trip, bounds = Value(self.word), [Const(self.word, number) for number in (first, first + trips, 1)]
        attrs = counter.attrs | {"iterationType": "increment"}
        self.add(counter.name, [go, *bounds, *advance], [trip, *counter.results[1:]], attrs)
        origin = Const(_EXACT, start.word - first * step.word)
        self.add("add", [self.emit("mul", _EXACT, trip, step), origin], counter.results[:1], {})
        return True

    def expand(self, counter: Op) -> None:
        """The counter's states as a recurrence: it is idle when no index comes from the wave before."""
        go, start, end, step, *advance = counter.operands
        index, flag, *last = counter.results
        short = "sgt" if counter.attrs.get("iterationType") == "decrement" else "slt"
        restarts = counter.attrs.get("restart")
        first = self._with(self._with(self._grant(start, go), end), step)
        first = first if restarts else self.emit("grant_once", start.type, first)
        stepped, before = self.emit("reserve", _EXACT), self.emit("reserve", index.type)
        running, closed = stepped, (closing := self.emit("reserve", I1))
        if advance:
            moves = self.emit("phi", I1, advance[0], self._routed(_FALSE))
            stays = self._grant(before, self.emit("not", I1, moves))
            running, closed = (
                self.emit("phi", _EXACT, stays, self._grant(stepped, moves)),
                self._grant(closed, moves),
            )
        current = self.emit("phi", _EXACT, running, first)
        end, step = self._latched(end, running), self._latched(step, running)
        following = self.emit("add", _EXACT, current, step)
        counting, goes_on = self.test(short, current, end), self.test(short, following, end)
        self.add("grant_predicate", [current, counting], [index], {})
        ends = self.add("not", [goes_on], last or [Value(I1)], {}).result
        if restarts:
            self.add("icmp", [current, end], [flag], {"cmpType": short})
        else:
            self.add("phi", [counting, closed], [flag], {})
        self.add("ctrl_mov", [self._grant(following, goes_on), stepped], [], {})
        self.add("ctrl_mov", [index, before], [], {})
        self.add("ctrl_mov", [self._grant(self._grant(_FALSE, counting), ends), closing], [], {})

    def _clamped(self, bound: Operand, addend: int) -> Operand:
        """`bound + addend`, or the word's nearest limit."""
        if isinstance(bound, Const):
            return Const(self.word, min(max(bound.word + addend, self.limits.low), self.limits.high))
        interval = self.ranges[bound].plus(point(addend))
        bound, constant = self.ranges.as_sum(bound)  # the rest may be a word shorter to compare
        addend += constant
        total = self.emit("add", _EXACT, bound, Const(_EXACT, addend))
        clamped = self.emit("cast", self.word, total, cast_type="trunc")
        for beyond, limit, passes in (
            ("slt", self.limits.low, interval.low < self.limits.low),
            ("sgt", self.limits.high, interval.high > self.limits.high),
        ):
            if passes:
                outside = self.test(beyond, bound, Const(_EXACT, limit - addend))
                clamped = self.emit("sel", self.word, outside, Const(self.word, limit), clamped)
        return clamped

    def _latched(self, bound: Operand, running: Value) -> Operand:
        if not isinstance(bound, Value):
            return bound
        before = self.emit("reserve", bound.type)
        held = self.emit("phi", bound.type, self._with(before, running), bound)
        self.add("ctrl_mov", [held, before], [], {})
        return held

    def _grant(self, operand: Operand, signal: Operand) -> Value:
        return self.emit("grant_predicate", operand.type, operand, signal)

    def _with(self, value: Value, other: Operand) -> Value:
        """`value`, valid only when `other` is too."""
        return self._grant(value, self.test("eq", other, other)) if isinstance(other, Value) else value

    def _routed(self, constant: Const) -> Value:
        return self.emit("grant_always", constant.type, constant)
