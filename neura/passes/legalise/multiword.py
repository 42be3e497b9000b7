"""Multiple-precision arithmetic (Knuth, TAOCP 4.3.1) as operations on words, on as few as each range needs.

Every word of a result is built. Dead-code elimination then drops those that nothing reads.
"""

from collections.abc import Iterator, Sequence
from functools import partial, reduce
from typing import NamedTuple

from neura.ir import I1, Const, Operand
from neura.passes.legalise.intervals import Interval, bitwise, point
from neura.passes.legalise.words import WordBuilder

EXACT = 1 << 10
"""A width at which no result wraps."""


class Integer(NamedTuple):
    """Its words come from the lowest. Those above are its sign, which is zero if `range` says so."""

    words: tuple[Operand, ...]
    range: Interval


class Multiword:
    def __init__(self, build: WordBuilder) -> None:
        self.build, self.bits = build, build.bits
        self.zero = Const(build.type, 0)

    def length(self, interval: Interval) -> int:
        """In words."""
        return max(1, -(-(interval.magnitude_bits + (interval.low < 0)) // self.bits))

    def constant(self, number: int) -> Integer:
        shifts = range(0, self.length(point(number)) * self.bits, self.bits)
        return Integer(tuple(Const.of(self.build.type, number >> shift) for shift in shifts), point(number))

    def word(self, a: Integer, position: int) -> Operand:
        if position < 0 or (position >= len(a.words) and a.range.low >= 0):
            return self.zero
        return (
            a.words[position]
            if position < len(a.words)
            else self.build.op("ashr", a.words[-1], self.bits - 1)
        )

    def narrowed(self, a: Integer, known: Interval) -> Integer:
        interval = a.range.meet(known)
        return a if interval.is_empty else Integer(a.words[: self.length(interval)], interval)

    def truncated(self, a: Integer, bits: int) -> Integer:
        return self._wrapped([self.word(a, at) for at in self._positions(a.range, bits)], a.range, bits)

    def unsigned(self, a: Integer, bits: int) -> Integer:
        """Its low `bits` as a natural number."""
        if a.range.low >= 0:
            return a
        words = [self.word(a, position) for position in range(-(-bits // self.bits))]
        if bits % self.bits:
            words[-1] = self.build.zero_extend(words[-1], bits % self.bits)
        return self.narrowed(Integer(tuple(words), Interval(0, (1 << bits) - 1)), a.range.unsigned(bits))

    def add(self, a: Integer, b: Integer, bits: int = EXACT) -> Integer:
        exact = a.range.plus(b.range)
        columns = [[self.word(a, at), self.word(b, at)] for at in self._positions(exact, bits)]
        return self._wrapped(self._sum(columns, [[] for _ in columns]), exact, bits)

    def subtract(self, a: Integer, b: Integer, bits: int = EXACT) -> Integer:
        exact = a.range.minus(b.range)
        added, taken = ([[self.word(x, at)] for at in self._positions(exact, bits)] for x in (a, b))
        return self._wrapped(self._sum(added, taken), exact, bits)

    def multiply(self, a: Integer, b: Integer, bits: int = EXACT) -> Integer:
        a, b = (b, a) if a.range.low == a.range.high else (a, b)
        if b.range.low == b.range.high and (
            b.range.low.bit_count() <= 1 or "mul" not in self.build.operations
        ):
            return self._shift_and_add(a, b.range.low, bits)
        op, exact = self.build.op, a.range.times(b.range)
        count = len(self._positions(exact, bits))
        if a.range.fits(self.bits) and b.range.fits(self.bits):
            halves = [op(name, a.words[0], b.words[0]) for name in ("mul", "mul_high")]
            return self._wrapped(halves[:count], exact, bits)
        added: list[list[Operand]] = [[] for _ in range(count + 1)]
        taken: list[list[Operand]] = [[] for _ in range(count)]
        for i, x in enumerate(a.words):
            for j, y in enumerate(b.words[: max(0, count - i)]):
                added[i + j].append(op("mul", x, y))
                added[i + j + 1].append(op("umul_high", x, y))
        # Read as unsigned words, a negative factor is too large by one unit of the word above them.
        for factor, other in ((a, [self.word(b, at) for at in range(count)]), (b, a.words)):
            if factor.range.low < 0:
                negative = self.build.compare("slt", factor.words[-1], self.zero)
                for column, word in zip(taken[len(factor.words) :], other, strict=False):
                    column.append(self.build.select(negative, word, self.zero))
        return self._wrapped(self._sum(added[:count], taken), exact, bits)

    def bitwise(self, name: str, a: Integer, b: Integer) -> Integer:
        exact = bitwise(name, a.range, b.range)
        words = (self.build.op(name, self.word(a, at), self.word(b, at)) for at in range(self.length(exact)))
        return Integer(tuple(words), exact)

    def shift_left(self, a: Integer, amount: Integer, bits: int = EXACT) -> Integer:
        exact = a.range.shifted_left(amount.range)
        words = [self.word(a, position) for position in self._positions(exact, bits)]
        for by, chosen in self._word_shifts(amount):
            moved = [*[self.zero] * by, *words]
            words = [self.build.select(chosen, new, old) for new, old in zip(moved, words, strict=False)]
        funnel = partial(self._funnel, "shl", "lshr", self._bit_shift(amount))
        return self._wrapped(list(map(funnel, words, [self.zero, *words])), exact, bits)

    def shift_right(self, a: Integer, amount: Integer) -> Integer:
        """Rounds down, as an arithmetic shift does."""
        words, sign = list(a.words), self.word(a, len(a.words))
        for by, chosen in self._word_shifts(amount):
            moved = [*words[by:], *[sign] * by]
            words = [self.build.select(chosen, new, old) for new, old in zip(moved, words, strict=False)]
        while len(words) > 1 and words[-1] == sign:
            words.pop()
        within = self._bit_shift(amount)
        is_signed = a.range.low < 0 or a.range.fits(self.bits)
        top = self.build.op("ashr" if is_signed else "lshr", words[-1], within)
        lower = map(partial(self._funnel, "lshr", "shl", within), words, words[1:])
        exact = a.range.shifted_right(amount.range)
        return Integer((*lower, top, *[sign] * len(a.words))[: self.length(exact)], exact)

    def compare(self, predicate: str, a: Integer, b: Integer) -> Operand:
        """As `icmp` does at any width that holds both."""
        build, both = self.build, a.range.join(b.range)
        if a.words == b.words and a.range == b.range:
            return Const(I1, int(predicate[1:] in ("q", "le", "ge")))
        pairs = [(self.word(a, at), self.word(b, at)) for at in range(self.length(both))]
        if predicate in ("eq", "ne"):
            joined = partial(build.op, "and" if predicate == "eq" else "or", type=I1)
            return reduce(joined, (build.compare(predicate, x, y) for x, y in pairs))
        order = predicate[1]
        result: Operand = Const(I1, int(predicate[2] == "e"))  # if all lower words are equal
        for position, (x, y) in enumerate(pairs):
            sign = predicate[0] if position == len(pairs) - 1 and both.low < 0 else "u"
            if not isinstance(result, Const):
                differs = build.compare(f"{sign}{order}t", x, y)
                result = build.select(build.compare("eq", x, y), result, differs, I1)
            elif sign == "s" or y != Const(y.type, 0 if (order == "l") != result.word else -1):
                result = build.compare(f"{sign}{order}{'te'[result.word]}", x, y)
        return result

    def select(self, condition: Operand, then: Integer, otherwise: Integer) -> Integer:
        both = then.range.join(otherwise.range)
        pairs = ((self.word(then, at), self.word(otherwise, at)) for at in range(self.length(both)))
        return Integer(tuple(self.build.select(condition, x, y) for x, y in pairs), both)

    def negated(self, a: Integer, bits: int = EXACT) -> Integer:
        return self.subtract(self.constant(0), a, bits)

    def _positions(self, exact: Interval, bits: int) -> range:
        return range(min(self.length(exact), -(-bits // self.bits)))

    def _wrapped(self, words: Sequence[Operand], exact: Interval, bits: int) -> Integer:
        """`words` are the low ones of a number in `exact`."""
        if exact.fits(bits):
            return Integer(tuple(words), exact)
        *lower, top = words
        if bits % self.bits:
            top = self.build.sign_extend(top, bits % self.bits)
            if bits % self.bits == 1 < bits:  # here the bit is a sign
                top = self.build.op("sub", self.zero, top)
        return self.narrowed(Integer((*lower, top), Interval.of_width(bits)), exact.wrapped(bits))

    def _sum(self, added: list[list[Operand]], taken: list[list[Operand]]) -> list[Operand]:
        """Of columns of unsigned words. There are no flags, so a comparison finds each carry."""
        op, compare = self.build.op, self.build.compare
        totals: list[Operand] = []
        carry: Operand = self.zero
        borrow: Operand = self.zero
        for addends, subtrahends in zip(added, taken, strict=True):
            # An accumulator comes last, so that its recurrence holds one addition.
            addends = sorted(
                (word for word in (*addends, carry) if not _is_zero(word)), key=self.build.is_merge
            )
            total, *rest = addends or [self.zero]
            subtrahends = [word for word in (*subtrahends, borrow) if not _is_zero(word)]
            carry = borrow = self.zero
            for word in rest:
                before, total = total, op("add", total, word)
                if isinstance(word, Const):
                    carry = op("add", carry, compare("ugt", before, Const(self.build.type, ~word.word)))
                else:
                    carry = op("add", carry, compare("ult", total, before))
            for word in subtrahends:
                borrow, total = op("add", borrow, compare("ult", total, word)), op("sub", total, word)
            totals.append(total)
        return totals

    def _shift_and_add(self, a: Integer, factor: int, bits: int) -> Integer:
        """By the factor's canonical signed digits, of which no two in a row are other than zero."""
        digits, rest = [], factor
        while rest:
            lowest = rest & -rest
            digits.append(-lowest if rest & lowest << 1 else lowest)
            rest -= digits[-1]
        total = self.constant(0)
        for digit in sorted(digits, reverse=True):
            term = self.shift_left(a, self.constant(abs(digit).bit_length() - 1), bits)
            total = (self.add if digit > 0 else self.subtract)(total, term, bits)
        return self.narrowed(total, a.range.times(point(factor)).wrapped(bits))

    def _word_shifts(self, amount: Integer) -> Iterator[tuple[int, Operand]]:
        """The stages of a barrel shifter on whole words: how far each moves them, and whether it does."""
        for stage in range((amount.range.high // self.bits).bit_length()):
            bit = self.build.op("and", amount.words[0], self.bits << stage)
            yield 1 << stage, self.build.compare("ne", bit, self.zero)

    def _bit_shift(self, amount: Integer) -> Operand:
        word = amount.words[0]
        return word if amount.range.high < self.bits else self.build.op("and", word, self.bits - 1)

    def _funnel(self, shift: str, opposite: str, by: Operand, word: Operand, neighbour: Operand) -> Operand:
        """`word` shifted, with the bits that its neighbour loses."""
        op = self.build.op
        if isinstance(by, Const):
            entering = op(opposite, neighbour, self.bits - by.word) if by.word else self.zero
        else:  # in two steps, since no shift moves a whole word's width
            rest = op("sub", Const(self.build.type, self.bits - 1), by)
            entering = op(opposite, op(opposite, neighbour, 1), rest)
        return op("add", op(shift, word, by), entering)


def _is_zero(word: Operand) -> bool:
    return isinstance(word, Const) and word.word == 0
