"""Builds operations on single words, from the units that the array has.

An array holds every integer sign-extended, so an operand need not have its operation's width, and `sext`
needs no operation.

Folding an operation can leave a result valid in more waves than the value that it stands for. That is
harmless until a merge or an effect uses it, so each result has the conditions under which it is valid, and
`tied` adds those that are missing.
"""

from collections.abc import Hashable
from typing import Any

from neura.execution.semantics import fold
from neura.ir import I1, Const, Op, Operand, Type, Value
from neura.ir.capacities import INTEGER_WIDTHS
from neura.ir.comparisons import SWAPPED
from neura.ir.opcodes import PHIS
from neura.passes.legalise.emitter import Emitter
from neura.passes.legalise.intervals import point
from neura.passes.legalise.validity import Conditions, implies
from neura.passes.target import OPTIONAL, Target

_COMMUTATIVE = frozenset({"add", "mul", "mul_high", "umul_high", "and", "or", "xor"})
_NEUTRAL = dict.fromkeys(("add", "sub", "or", "xor", "shl", "lshr", "ashr"), 0) | {"mul": 1, "and": -1}


class WordBuilder(Emitter):
    def __init__(self, target: Target) -> None:
        super().__init__()
        self.target, self.operations = target, target.operations
        self.bits, self.type = target.word_bits, Type("int", target.word_bits)
        self.conditions: dict[Operand, Conditions] = {}
        self._made: dict[Operand, Op] = {}
        self._shared: dict[Hashable, Operand] = {}
        self._extensions: dict[Operand, tuple[Operand, int]] = {}
        """For a word that only extends the low bits of another: that one, and how many bits."""

    def add(self, name: str, operands: list[Operand], results: list[Value], attrs: dict[str, Any]) -> Op:
        op = super().add(name, operands, results, attrs)
        for result in results:
            self.conditions[result], self._made[result] = self.all_valid(operands), op
        return op

    def all_valid(self, operands: list[Operand]) -> Conditions:
        conditions = 0
        for operand in operands:
            if isinstance(operand, Value):
                conditions |= self.conditions[operand]
        return conditions

    def is_merge(self, word: Operand) -> bool:
        return isinstance(word, Value) and self._made[word].name in PHIS

    def op(self, name: str, a: Operand, b: Operand | int, type: Type | None = None) -> Operand:
        """Arithmetic, on whole words unless `type` says otherwise; folded or shared if it can be."""
        type = type or self.type
        b = Const.of(type, b) if isinstance(b, int) else b
        if name in _COMMUTATIVE and isinstance(a, Const):
            a, b = b, a
        if isinstance(b, Const):
            if b.word == 0 and name in ("mul", "and", "mul_high", "umul_high"):
                return Const(type, 0)
            if (
                a.type.bits <= type.bits
                and name in _NEUTRAL
                and b.word == Const.of(type, _NEUTRAL[name]).word
            ):
                return a
            if name == "umul_high" and b.word == 1:
                return Const(type, 0)
        elif isinstance(a, Const) and a.word == 0 and name in ("shl", "lshr", "ashr"):
            return Const(type, 0)
        return self.pure(name, type, self.as_type(a, type) if name == "lshr" else a, b)

    def pure(self, name: str, type: Type, *operands: Operand, **attrs: Any) -> Operand:
        key = name, type, operands, *attrs.values()
        if key not in self._shared:
            is_constant = all(isinstance(operand, Const) for operand in operands)
            folded = fold(Op(name, list(operands), [Value(type)], attrs)) if is_constant else None
            self._shared[key] = folded or self.instruction(name, type, *operands, **attrs)
        return self._shared[key]

    def instruction(self, name: str, type: Type, *operands: Operand, **attrs: Any) -> Operand:
        """One operation, or others in its place if the array lacks it. If none can do, it stays."""
        if (
            name in OPTIONAL
            and name not in self.operations
            and (other := self._substitute(name, type, *operands))
        ):
            return other
        return self.emit(name, type, *operands, **attrs)

    def compare(self, predicate: str, a: Operand, b: Operand) -> Operand:
        """The first operand's width is the comparison's."""
        if isinstance(b, Const) and a.type.kind == "int" and point(b.word).fits(a.type.bits):
            b = Const(a.type, b.word)
        if b.type.bits > a.type.bits:
            a, b, predicate = b, a, SWAPPED[predicate]
        if a.type == I1:
            predicate = predicate.replace("s", "u")
        return self.pure("icmp", I1, a, b, cmpType=predicate)

    def select(
        self, condition: Operand, then: Operand, otherwise: Operand, type: Type | None = None
    ) -> Operand:
        if isinstance(condition, Const) or then == otherwise:
            return otherwise if isinstance(condition, Const) and not condition.word else then
        return self.pure("sel", type or self.type, condition, then, otherwise)

    def as_type(self, word: Operand, type: Type) -> Operand:
        """The same word from an operation of that width; if it does not fit, its low bits."""
        if word.type == type or isinstance(word, Const):
            return Const.of(type, word.word) if isinstance(word, Const) else word
        if "cast" not in self.operations:
            return self.pure("add", type, word, Const(type, 0))
        if word.type.bits > type.bits:
            return self.pure("cast", type, word, cast_type="trunc")
        return self.pure("zext" if word.type == I1 else "sext", type, word)

    def low_bits(self, word: Operand, bits: int) -> Operand:
        """The earliest word that has the same low `bits`."""
        while isinstance(word, Value) and self._extensions.get(word, (word, 0))[1] >= bits:
            word = self._extensions[word][0]
        return word

    def sign_extend(self, word: Operand, bits: int) -> Operand:
        """From its low `bits`. A single bit gives 0 or 1."""
        word = self.low_bits(word, bits)
        if word.type.bits <= bits:
            return word
        if bits in INTEGER_WIDTHS:
            extended = self.as_type(word, Type("int", bits))
        else:
            extended = self.op("ashr", self.op("shl", word, self.bits - bits), self.bits - bits)
        self._extensions[extended] = word, bits
        return extended

    def zero_extend(self, word: Operand, bits: int) -> Operand:
        word = self.low_bits(word, bits)
        load = self._made.get(word)
        if load and load.attrs.get("zero_extend") and load.attrs["memory_bits"] <= bits:
            return word
        type = Type("int", next(width for width in INTEGER_WIDTHS if width > bits))
        if word.type.bits == bits and "cast" in self.operations:
            extended = self.pure("zext", type, word)
        else:
            extended = self.op("and", word, (1 << bits) - 1, type)
        self._extensions[extended] = word, bits
        return extended

    def routed(self, word: Operand) -> Value:
        if isinstance(word, Value):
            return word
        return self.emit("constant" if "constant" in self.operations else "grant_always", word.type, word)

    def grant(self, word: Operand, signal: Operand, holds: Conditions) -> Value:
        """`holds` says when the signal is valid and true."""
        key = "grant_predicate", word, signal
        if not isinstance(granted := self._shared.get(key), Value):
            self._shared[key] = granted = self.emit("grant_predicate", word.type, word, signal)
            self.conditions[granted] |= holds
        return granted

    def tied(self, word: Operand, other: Operand) -> Operand:
        """`word`, valid only when `other` is too."""
        own, wanted = self.all_valid([word]), self.all_valid([other])
        if implies(own, wanted):
            return word
        made = self._made[other]
        if made.name == "grant_predicate" and implies(own, self.all_valid(made.operands[:1])):
            return self.grant(word, made.operands[1], wanted)
        if isinstance(word, Const) and word.word == 0 and word.type.kind == other.type.kind == "int":
            return self.pure("sub", word.type, other, other)
        name, always = ("fcmp", "ueq") if other.type.kind == "float" else ("icmp", "eq")
        return self.grant(word, self.pure(name, I1, other, other, cmpType=always), wanted)

    def _substitute(self, name: str, type: Type, *operands: Operand) -> Operand | None:
        if name == "sel":
            return self._merge(type, *operands)
        if name == "not":
            return self.compare("eq", operands[0], Const(I1, 0))
        if name in ("and", "or", "xor") and type == I1:
            a, b = (self.sign_extend(operand, 1) for operand in operands)
            if name == "xor":
                return self.compare("ne", a, b)
            return (
                self.select(a, b, Const(I1, 0), I1) if name == "and" else self.select(a, Const(I1, 1), b, I1)
            )
        if len(operands) == 2 and isinstance(operands[1], Const):
            return self._with_constant(name, type, operands[0], operands[1].word)
        return None

    def _merge(self, type: Type, condition: Operand, then: Operand, otherwise: Operand) -> Value:
        arms = (
            self.emit("grant_predicate", type, self.tied(then, otherwise), condition),
            self.emit("grant_predicate", type, self.tied(otherwise, then), self.pure("not", I1, condition)),
        )
        return self.emit("phi", type, *arms)

    def _with_constant(self, name: str, type: Type, word: Operand, number: int) -> Operand | None:
        if name == "xor" and number == -1:
            return self.op("sub", Const(type, -1), word, type)
        if name == "and" and number > 0 and (number + 1).bit_count() == 1:
            rest = self.op("ashr", self.sign_extend(word, type.bits), number.bit_length(), type)
            return self.op("sub", word, self.op("shl", rest, number.bit_length(), type), type)
        if name not in ("shl", "lshr", "ashr") or not 0 < number < type.bits:
            return None
        if name == "shl" and "mul" not in self.operations:
            return self.op("shl", self.op("add", word, word, type), number - 1, type)
        if name == "shl":
            return self.op("mul", word, 1 << number, type)
        if number == type.bits - 1:
            negative = self.compare("slt", word, Const(type, 0))
            return negative if name == "lshr" else self.op("sub", Const(type, 0), negative, type)
        if "mul" not in self.operations:
            return None
        high = self.op("mul_high" if name == "ashr" else "umul_high", word, 1 << type.bits - number, type)
        # As a signed factor, half the range is negative.
        return self.op("add", high, word, type) if (name, number) == ("ashr", 1) else high
