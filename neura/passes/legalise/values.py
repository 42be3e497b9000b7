"""The words that stand for each value of the function that is being split."""

from neura.ir import Argument, Const, Op, Operand, Value
from neura.passes.legalise.intervals import Interval, point
from neura.passes.legalise.multiword import Integer, Multiword
from neura.passes.legalise.ranges import Ranges
from neura.passes.legalise.validity import Conditions, implies
from neura.passes.legalise.words import WordBuilder


class SplitValues:
    def __init__(self, ranges: Ranges) -> None:
        self.ranges, self.validity = ranges, ranges.validity
        self.build = WordBuilder(ranges.target)
        self.multi = Multiword(self.build)
        self._integers: dict[Value, Integer] = {}
        self._witnesses: dict[Conditions, Operand] = {}
        """For the conditions of each value, the earliest word that is valid exactly when they hold."""

    def __getitem__(self, operand: Operand) -> Integer:
        if isinstance(operand, Value):
            return self._integers[operand]
        if operand.type.kind != "int" or self.build.target.is_native(operand.type):
            return self.whole(operand)
        if isinstance(operand, Const):
            return self.multi.constant(operand.word)
        assert isinstance(operand, Argument)
        whole = Interval.of_width(operand.type.bits)
        parts = (Argument(self.build.type, operand.index, part) for part in range(self.multi.length(whole)))
        return Integer(tuple(parts), whole)

    def whole(self, word: Operand) -> Integer:
        """One operand, of which only the type is known."""
        if word.type.kind != "int":
            return self.opaque(word)
        return Integer(
            (word,), point(word.word) if isinstance(word, Const) else Interval.of_width(word.type.bits)
        )

    def opaque(self, word: Operand) -> Integer:
        """A float or a pointer, which is only ever moved whole."""
        return Integer((word,), point(0))

    def define(self, op: Op, value: Value, integer: Integer) -> None:
        if value.type.kind == "int":
            integer = self.multi.narrowed(integer, self.ranges[value])
        self._integers[value] = integer
        conditions, witness = self.validity.valid(value), integer.words[0]
        if conditions and conditions not in self._witnesses:
            is_exact = self.build.all_valid([witness]) == conditions
            self._witnesses[conditions] = witness if is_exact else self.during(op, witness)

    def define_merged(self, op: Op, value: Value, words: list[Value]) -> None:
        """Of words that are valid exactly when `value` is, whatever their operands are."""
        self.build.conditions.update(dict.fromkeys(words, self.validity.valid(value)))
        self.define(op, value, Integer(tuple(words), self.range(value)))

    def range(self, operand: Operand) -> Interval:
        return self.ranges[operand] if operand.type.kind == "int" else point(0)

    def exactly(self, operand: Operand, position: int = 0) -> Operand:
        """A word of the operand that is valid only when the operand is."""
        return self._tied(self.multi.word(self[operand], position), operand)

    def covers(self, op: Op, words: list[Operand]) -> bool:
        """Whether the words are all valid only when the operands of `op` are."""
        return implies(self.build.all_valid(words), self.validity.all_valid(op.operands))

    def during(self, op: Op, word: Operand) -> Operand:
        """`word`, valid only when all the operands of `op` are."""
        for operand in op.operands:
            word = self._tied(word, operand)
        return word

    def without_addend(self, index: Operand) -> tuple[Operand, int]:
        """Parts a constant from a sum that it alone takes beyond a word."""
        (rest, addend), bits = self.ranges.as_sum(index), self.multi.bits
        return (
            (rest, addend)
            if self.ranges[rest].fits(bits) and not self.ranges[index].fits(bits)
            else (index, 0)
        )

    def _tied(self, word: Operand, operand: Operand) -> Operand:
        conditions = self.validity.valid(operand)
        return self.build.tied(word, self._witnesses[conditions]) if conditions else word
