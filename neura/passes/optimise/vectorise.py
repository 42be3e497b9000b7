"""Loop vectorisation for packed arithmetic: an innermost loop on narrow data does several trips at once.

It takes loops that walk through memory element by element, with a known number of trips and aligned
accesses. Stored values are computed lane by lane at the width that is stored, and a sum of products becomes a
`dot`. Integer arithmetic wraps, so results do not change, and the trips that fill no word can go first.
"""

from contextlib import suppress
from dataclasses import replace
from math import gcd

from neura.ir import I32, Const, Operand, Type, Value
from neura.ir.opcodes import LANE_OPERATIONS, LANE_WIDTHS, LOADS, STORES
from neura.passes.optimise.linear import Sums, access_type
from neura.passes.optimise.monomials import Monomial, monomials
from neura.passes.optimise.nest import Carried, Item, Loop, Step, bodies, count_uses, live_outs, steps
from neura.passes.optimise.unroll import peel_last
from neura.passes.target import Target

_BITWISE = frozenset({"and", "or", "xor"})


class _Scalar(Exception):
    """The loop stays as it is."""


def vectorise(body: list[Item], target: Target) -> dict[int, int]:
    """Gives the lanes of each loop that it changed, by header."""
    sums, uses, vectorised = Sums(body), count_uses(body), {}
    placed = [(items, item) for items in bodies(body) for item in items if isinstance(item, Loop)]
    for items, loop in placed:
        ends = {carried.next for carried in loop.carried}
        if loop.is_innermost and not loop.proceed and ends.issuperset(live_outs(loop, uses)):
            with suppress(_Scalar):
                vectoriser, position = _Vectoriser(loop, sums, target), items.index(loop)
                items[position:position] = vectoriser.rewrite()
                vectorised[loop.header] = vectoriser.lanes
    return vectorised


class _Vectoriser:
    def __init__(self, loop: Loop, sums: Sums, target: Target) -> None:
        if not (loop.counter and loop.counter.trips):
            raise _Scalar
        self.loop, self.counter, self.sums, self.target = loop, loop.counter, sums, target
        self.steps = steps(loop.body)
        self.varying: set[Operand] = set(loop.defines())
        for step in self.steps:
            if step.result and not self.varying.isdisjoint(step.uses()):
                self.varying.add(step.result)
        self.accesses = [
            step
            for step in self.steps
            if step.name in STORES or (step.name in LOADS and step.result in self.varying)
        ]
        self.lane = self._lane_type()
        self.lanes = self._count_lanes()
        self.type = Type("int", self.lanes * self.lane.bits)
        self.packed: dict[Operand, Operand] = {}
        self.after: dict[Step | None, list[Step]] = {step: [] for step in (None, *self.steps)}
        """The new steps, by the old one that they follow, so that accesses keep their order."""

    def rewrite(self) -> list[Item]:
        """Gives the trips that are left over."""
        stores = [step for step in self.accesses if step.name in STORES]
        for store in stores:
            self._check_independent(store)
            self.after[store].append(
                replace(store, operands=[self._pack(store.operands[0]), *store.operands[1:]])
            )
        totals = [self._reduction(carried) for carried in self.loop.carried]
        spare = (self.counter.trips or 0) % self.lanes
        remainder = peel_last(self.loop, spare) if spare else []
        dropped = {*stores, *(self.sums.steps[carried.next] for carried in self.loop.carried)}
        self.loop.body = [
            *self.after[None],
            *(new for step in self.steps for new in (step, *self.after[step]) if new not in dropped),
            *totals,
        ]
        self.counter.step *= self.lanes
        return remainder

    def _lane_type(self) -> Type:
        types = {access_type(step) for step in self.accesses}
        if len(types) != 1 or (lane := types.pop()).kind != "int" or lane.bits not in LANE_WIDTHS:
            raise _Scalar
        return lane

    def _count_lanes(self) -> int:
        """As many as the array has, every access is aligned for, and leave few trips over."""
        counter, size = self.counter, self.lane.size
        lanes, trips = min(self.target.lanes, self.target.word_bits // self.lane.bits), counter.trips or 1
        while trips % lanes > trips // lanes:
            lanes //= 2
        for access in self.accesses:
            address = self.sums.address(access)
            base, stride = address.base, address.terms.get(counter.index, 0)
            first = address.without(counter.index) + self.sums.of(counter.start) * stride
            if access.guard or not base or isinstance(base, Value) or stride * counter.step != size:
                raise _Scalar
            if not self.varying.isdisjoint(first.terms):
                raise _Scalar
            offset, factors = first.offset, []
            for term, factor in first.without(base).terms.items():
                outer = self.sums.counters.get(term)
                if outer and isinstance(outer.start, Const):
                    offset, factor = offset + factor * outer.start.word, factor * outer.step
                factors.append(factor)
            lanes = gcd(lanes * size, offset, *factors) // size
        if lanes < 2:
            raise _Scalar
        return lanes

    def _check_independent(self, store: Step) -> None:
        """No trip touches what another stores."""
        own = self.sums.address(store)
        for address in (self.sums.address(step) for step in self.steps if step.touches_memory):
            if address != own and (address.base in (None, own.base) or isinstance(address.base, Value)):
                raise _Scalar

    def _add(self, follows: Step | None, name: str, type: Type, *operands: Operand, **attrs: object) -> Value:
        line = follows.line if follows else self.loop.line
        step = Step(name, list(operands), Value(type), attrs, line=line)
        self.after[follows].append(step)
        return step.value

    def _pack(self, value: Operand) -> Operand:
        """A word that holds the value's low bits in each of the trips."""
        if value not in self.packed:
            self.packed[value] = self._lanes_of(value) if value in self.varying else self._splat(value)
        return self.packed[value]

    def _splat(self, value: Operand) -> Operand:
        ones, mask = sum(1 << lane * self.lane.bits for lane in range(self.lanes)), (1 << self.lane.bits) - 1
        if isinstance(value, Const):
            return Const.of(self.type, (value.word & mask) * ones)
        made = self.sums.steps.get(value)
        follows = made if made in self.after else None
        if value.type != self.lane:
            value = self._add(follows, "cast", self.lane, value, cast_type="trunc")
        return self._add(
            follows, "mul", self.type, self._add(follows, "zext", self.type, value), Const(self.type, ones)
        )

    def _lanes_of(self, value: Operand) -> Operand:
        step = self.sums.steps.get(value)
        if not step or value.type.kind != "int" or value.type.bits < self.lane.bits:
            raise _Scalar
        if step.name in LOADS:
            self.after[step].append(load := replace(step, result=Value(self.type)))
            return load.value
        if any(operand.type.kind != "int" or operand.type.bits < self.lane.bits for operand in step.operands):
            raise _Scalar
        if step.name in ("sext", "zext", "cast"):
            return self._pack(step.operands[0])
        operands = [self._pack(operand) for operand in step.operands]
        if step.name in _BITWISE:
            return self._add(step, step.name, self.type, *operands)
        if step.name in ("add", "sub") or (step.name in LANE_OPERATIONS and value.type == self.lane):
            return self._add(
                step, "packed", self.type, *operands, lane_bits=self.lane.bits, lane_operation=step.name
            )
        raise _Scalar

    def _reduction(self, carried: Carried) -> Step:
        """The step that gives an accumulator's next value."""
        last, own = self.sums.steps.get(carried.next), Monomial(1, (carried.value,))
        terms = monomials(carried.next, self.sums, self.varying)
        if not last or terms.count(own) != 1 or not 1 < len(terms) <= 2 * self.lanes + 1:
            raise _Scalar
        type = carried.value.type
        total, *rest = (self._sum_over_lanes(last, term, type) for term in terms if term != own)
        for other in rest:
            total = self._add(last, "add", type, total, other)
        return Step("add", [carried.value, total], last.result, line=last.line)

    def _sum_over_lanes(self, follows: Step, term: Monomial, type: Type) -> Operand:
        factors = [factor for factor in term.factors if factor in self.varying]
        is_narrow = self.lane.bits == 8 and type.bits > 32 and self.target.is_native(I32)
        if (
            len(factors) > 2
            or "dot" not in self.target.operations
            or not (self.target.is_native(type) or is_narrow)
        ):
            raise _Scalar
        a, b, *_ = *factors, Const(self.lane, 1), Const(self.lane, 1)
        attrs = {"lane_bits": self.lane.bits, "lane_signs": self._sign(a) + self._sign(b)}
        held = type if self.target.is_native(type) else I32
        total = self._add(follows, "dot", held, self._pack(a), self._pack(b), **attrs)
        total = total if held == type else self._add(follows, "sext", type, total)
        for scale in (Const.of(type, term.scale), *(x for x in term.factors if x not in self.varying)):
            wide = scale if scale.type == type else self._add(follows, "sext", type, scale)
            total = self._add(follows, "mul", type, total, wide)
        return total

    def _sign(self, factor: Operand) -> str:
        """Whether a factor is its lane as a signed or an unsigned number."""
        low, high = self.sums.range(self.sums.of(factor))
        half = 1 << self.lane.bits - 1
        if not (-half <= low and high < half) and not (low >= 0 and high < 2 * half):
            raise _Scalar
        return "s" if high < half else "u"
