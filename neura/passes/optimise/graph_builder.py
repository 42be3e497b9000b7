"""Builds a dataflow block, and tracks the waves in which each value is valid and each signal is true.

A signal is a predicate: it holds when it is valid and true. Factors are a conjunction of signals. Waves
outside `care` are don't-cares, so a factor that matters only there costs no operation.
"""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from neura.ir import I1, Const, Op, Operand, Type, Value
from neura.ir.comparisons import FLOAT_INVERSE, INVERSE
from neura.passes.optimise.wave_sets import Conditions, WaveSet
from neura.passes.target import FAN_IN


class Wire(NamedTuple):
    operand: Operand
    valid: WaveSet
    true: WaveSet
    """Meaningful for signals only."""
    depth: int = 0
    """Roughly how late in a wave it arrives."""


Factors = Sequence[Wire]


class GraphBuilder:
    def __init__(self, conditions: Conditions, first_wave: WaveSet, operations: frozenset[str]) -> None:
        self.conditions, self.operations = conditions, operations
        self.always = conditions.always
        self.ops: list[Op] = []
        self.line = 0
        self._made: dict[Operand, Op] = {}
        self._shared: dict[Hashable, Value] = {}
        self._carried: dict[Operand, tuple[Operand, int]] = {}
        self.true = self.immediate(Const(I1, 1))
        self.once = self.op("grant_once", I1, [self.true])._replace(valid=first_wave, true=first_wave)

    def immediate(self, operand: Operand) -> Wire:
        return Wire(operand, self.always, self.always)

    def add(self, name: str, types: Sequence[Type], inputs: Factors, attrs: dict[str, Any]) -> Op:
        """An operation that is never shared, as it has state or touches memory."""
        op = Op(
            name,
            [wire.operand for wire in inputs],
            [Value(type) for type in types],
            dict(attrs),
            line=self.line,
        )
        self.ops.append(op)
        self._made.update(dict.fromkeys(op.results, op))
        return op

    def op(self, name: str, type: Type, inputs: Factors, **attrs: Any) -> Wire:
        attrs.pop("nsw", None)
        key = name, type, tuple(wire.operand for wire in inputs), repr(attrs)
        if key not in self._shared:
            self._shared[key] = self.add(name, [type], inputs, attrs).result
        return self.output(self._shared[key], inputs)

    def output(self, value: Value, inputs: Factors) -> Wire:
        """A result that is valid when all its inputs are."""
        valid = self.all_valid(inputs)
        return Wire(value, valid, valid, 1 + max(wire.depth for wire in inputs))

    def all_valid(self, wires: Factors) -> WaveSet:
        valid = self.always
        for wire in wires:
            valid &= wire.valid
        return valid

    def reserve(self, type: Type) -> Wire:
        """A value from an earlier wave, which `carry` supplies."""
        return self.immediate(self.add("reserve", [type], [], {}).result)

    def carry(self, wire: Wire, reserved: Wire, distance: int = 1) -> None:
        self._carried[reserved.operand] = self._routed(wire).operand, distance

    def delay(self, wire: Wire, distance: int) -> Operand:
        key = "delay", wire.operand, distance
        if key not in self._shared:
            self._shared[key] = self.add("reserve", [wire.operand.type], [], {}).result
            self.carry(wire, self.immediate(self._shared[key]), distance)
        return self._shared[key]

    def phi(self, wires: Factors) -> Wire:
        """The first of `wires` that is valid."""
        valid = true = self.conditions.never
        for wire in wires:
            valid, true = valid | wire.valid, true | wire.true & ~valid
        *first, last = map(self._routed, wires)
        inner = self._made[last.operand]
        if len(wires) > FAN_IN:
            inputs = [*first[: FAN_IN - 1], self.phi(wires[FAN_IN - 1 :])]
        elif inner.name == "phi" and len(first) + len(inner.operands) <= FAN_IN and self._forward(inner):
            inputs = [*first, *(last._replace(operand=o, depth=last.depth - 1) for o in inner.operands)]
        else:
            inputs = [*first, last]
        return self.op("phi", last.operand.type, inputs)._replace(valid=valid, true=true)

    def opposite(self, wire: Wire) -> Wire:
        """For a comparison, the opposite comparison, which arrives a cycle before a `not` would."""
        made = self._made.get(wire.operand)
        if made and made.name in ("icmp", "fcmp"):
            inverse = (INVERSE if made.name == "icmp" else FLOAT_INVERSE).get(made.attrs["cmpType"])
            if inverse:
                inputs = [self.immediate(operand) for operand in made.operands]
                return wire._replace(operand=self.op(made.name, I1, inputs, cmpType=inverse).operand)
        if "not" in self.operations:
            return self.op("not", I1, [wire])
        return self.op("icmp", I1, [wire, self.immediate(Const(I1, 0))], cmpType="eq")

    def needed(self, factors: Factors, care: WaveSet) -> list[Wire]:
        """Enough of `factors`, earlier ones for choice, to tell whether they all hold where it matters."""
        before = [care]
        for factor in factors:
            before.append(before[-1] & factor.true)
        kept: list[Wire] = []
        after = self.always
        for position in reversed(range(len(factors))):
            if before[position] & after is not before[-1]:
                kept.insert(0, factors[position])
                after &= factors[position].true
        return kept

    def signal(self, factors: Factors, care: WaveSet) -> Wire:
        both, *rest = sorted(self.needed(factors, care), key=lambda wire: wire.depth) or [self.true]
        for factor in rest:
            joined = (
                self.op("and", I1, [both, factor]) if "and" in self.operations else self._grant(both, factor)
            )
            both = joined._replace(true=both.true & factor.true)
        return both

    def either(self, options: Sequence[Factors], care: WaveSet) -> Wire:
        signals = sorted((self.signal(option, care) for option in options), key=lambda wire: wire.depth)
        signals = [wire for wire in signals if not care <= ~wire.true]
        if not signals:
            return self.immediate(Const(I1, 0))._replace(true=self.conditions.never)
        if len(signals) > 1 and not (care <= self.all_valid(signals) and "or" in self.operations):
            signals.sort(key=lambda wire: not care & wire.valid <= wire.true)
            return self.phi([*(self.token(wire, care) for wire in signals[:-1]), signals[-1]])
        any_one, *rest = signals
        for wire in rest:
            joined = self.op("or", I1, [any_one, wire])
            any_one = joined._replace(true=joined.valid & (any_one.true | wire.true))
        return any_one

    def token(self, signal: Wire, care: WaveSet) -> Wire:
        """The same signal, invalid where it does not hold."""
        return signal if care & signal.valid <= signal.true else self._grant(signal, signal)

    def gate(self, wire: Wire, factors: Factors, care: WaveSet, urgent: bool = False) -> Wire:
        """`wire`, valid only where `factors` hold. `urgent` spends an operation to save a cycle."""
        needed = sorted(self.needed(factors, care & wire.valid), key=lambda factor: factor.depth)
        if self.once in needed and self.once.true <= wire.valid:
            needed.remove(self.once)
            first = self.op("grant_once", wire.operand.type, [wire])
            wire = first._replace(valid=self.once.true, true=wire.true & self.once.true)
        if urgent and len(needed) > 1 and needed[-1].depth > max(wire.depth, needed[-2].depth):
            wire, needed = self.gate(wire, needed[:-1], self.always), needed[-1:]
        return self._grant(wire, self.signal(needed, self.always)) if needed else wire

    def finish(self) -> list[Op]:
        moves = []
        for reserved, (source, distance) in self._carried.items():
            while source in self._carried:
                source, further = self._carried[source]
                distance += further
            moves.append(
                Op("ctrl_mov", [source, reserved], attrs={"distance": distance} if distance > 1 else {})
            )
        return [*self.ops, *moves]

    def _grant(self, wire: Wire, signal: Wire) -> Wire:
        granted = self.op("grant_predicate", wire.operand.type, [wire, signal])
        return granted._replace(valid=wire.valid & signal.true, true=wire.true & signal.true)

    def _routed(self, wire: Wire) -> Wire:
        if isinstance(wire.operand, Value):
            return wire
        name = "constant" if "constant" in self.operations else "grant_always"
        return wire._replace(operand=self.op(name, wire.operand.type, [wire]).operand)

    def _forward(self, phi: Op) -> bool:
        """Whether a `phi` only merges values of this wave, so that another can take over its operands."""
        return all(self._made[operand].name != "reserve" for operand in phi.operands)
