"""Interval arithmetic on signed integers. An `i1` counts as 0 or 1."""

from functools import cache
from typing import NamedTuple


class Interval(NamedTuple):
    """Both ends are included. It is empty if `low > high`."""

    low: int
    high: int

    @staticmethod
    @cache
    def of_width(bits: int) -> "Interval":
        return Interval(0, 1) if bits == 1 else Interval(-(1 << bits - 1), (1 << bits - 1) - 1)

    @staticmethod
    def around(*numbers: int) -> "Interval":
        return Interval(min(numbers), max(numbers))

    @property
    def is_empty(self) -> bool:
        return self.low > self.high

    @property
    def magnitude_bits(self) -> int:
        """The bits that its numbers need, besides a sign."""
        return max(self.high, ~self.low, 0).bit_length()

    def within(self, other: "Interval") -> bool:
        return other.low <= self.low and self.high <= other.high

    def fits(self, bits: int) -> bool:
        return self.within(Interval.of_width(bits))

    def join(self, other: "Interval") -> "Interval":
        if self.is_empty or other.is_empty:
            return other if self.is_empty else self
        return Interval(min(self.low, other.low), max(self.high, other.high))

    def meet(self, other: "Interval") -> "Interval":
        return Interval(max(self.low, other.low), min(self.high, other.high))

    def plus(self, other: "Interval") -> "Interval":
        return Interval(self.low + other.low, self.high + other.high)

    def minus(self, other: "Interval") -> "Interval":
        return Interval(self.low - other.high, self.high - other.low)

    def times(self, other: "Interval") -> "Interval":
        return Interval.around(*(a * b for a in self for b in other))

    def shifted_right(self, amount: "Interval") -> "Interval":
        return Interval.around(*(a >> b for a in self for b in amount))

    def shifted_left(self, amount: "Interval") -> "Interval":
        return Interval.around(*(a << b for a in self for b in amount))

    def wrapped(self, bits: int) -> "Interval":
        whole = Interval.of_width(bits)
        laps = (self.low - whole.low) >> bits << bits
        return Interval(self.low - laps, self.high - laps) if self.high - laps <= whole.high else whole

    def unsigned(self, bits: int) -> "Interval":
        if self.low >= 0:
            return self
        return self.plus(point(1 << bits)) if self.high < 0 else Interval(0, (1 << bits) - 1)


EMPTY = Interval(1, 0)


def point(number: int) -> Interval:
    return Interval(number, number)


def shift_amounts(amount: Interval, bits: int) -> Interval:
    """The result of an over-wide shift is unspecified, but it is that of some shift."""
    return amount if amount.within(Interval(0, bits - 1)) else Interval(0, 2 * max(bits, 32) - 1)


def bitwise(name: str, a: Interval, b: Interval) -> Interval:
    if name == "and" and max(a.low, b.low) >= 0:
        return Interval(0, min(one.high for one in (a, b) if one.low >= 0))
    limit = 1 << max(a.magnitude_bits, b.magnitude_bits)
    return Interval(0 if min(a.low, b.low) >= 0 else -limit, limit - 1)


def quotient(a: Interval, b: Interval) -> Interval:
    """Rounded towards zero."""
    if b.low < 0:
        return Interval.around(*a, -a.low, -a.high)
    least = max(b.low, 1)
    return Interval(-(max(-a.low, 0) // least), max(a.high, 0) // least)


def remainder(a: Interval, b: Interval) -> Interval:
    most = max(-b.low, b.high, 1) - 1
    return Interval(max(min(a.low, 0), -most), min(max(a.high, 0), most))


def binary(name: str, bits: int, a: Interval, b: Interval) -> Interval | None:
    """Of an operation's result before it wraps to `bits`. None if nothing is known."""
    match name:
        case "add":
            return a.plus(b)
        case "sub":
            return a.minus(b)
        case "mul":
            return a.times(b)
        case "and" | "or" | "xor":
            return bitwise(name, a, b)
        case "shl":
            return a.shifted_left(shift_amounts(b, bits))
        case "ashr" | "lshr":
            return (a if name == "ashr" else a.unsigned(bits)).shifted_right(shift_amounts(b, bits))
        case "div" | "rem":
            return (quotient if name == "div" else remainder)(a, b)
        case "udiv" | "urem":
            return (quotient if name == "udiv" else remainder)(a.unsigned(bits), b.unsigned(bits))
    return None


def satisfying(a: Interval, predicate: str, b: Interval) -> Interval:
    """The part of `a` for which an `icmp` with some number of `b` can be true."""
    if predicate == "eq":
        return a.meet(b)
    if predicate == "ne":
        return Interval(a.low + (b == point(a.low)), a.high - (b == point(a.high)))
    strict, less = predicate[2] == "t", predicate[1] == "l"
    if predicate[0] == "u":
        if b.low < 0 or (a.low < 0 and not less):
            return a
        a = Interval(max(a.low, 0), a.high)
    return a.meet(Interval(a.low, b.high - strict) if less else Interval(b.low + strict, a.high))
