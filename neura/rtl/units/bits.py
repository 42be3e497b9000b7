"""Small circuits of whole-word operators, which keep the Verilog short and quick to run.

Amaranth builds an expression anew for each use, so these are best given signals.
"""

from functools import reduce
from itertools import pairwise
from operator import or_

from amaranth.hdl import Cat, Const, Mux, Value

from arch_space.instruction_format import SIZES
from neura.rtl.units.pipeline import Scope


def ones(width: int) -> Value:
    return Const(2**width - 1, width)


def zeros(width: int) -> Value:
    return Const(0, width)


def at_top(value: Value, width: int) -> Value:
    return Cat(zeros(width - len(value)), value)


def one_of(*choices: tuple[Value, Value]) -> Value:
    """The value whose condition holds, or zero. At most one may hold."""
    return reduce(or_, (Mux(condition, value, 0) for condition, value in choices))


def negated_if(condition: Value, value: Value) -> Value:
    return (Mux(condition, ~value, value) + condition)[: len(value)]


def sign_of(value: Value, size: Value) -> Value:
    return one_of(*((size == at, value[bits - 1]) for at, bits in enumerate(SIZES) if bits <= len(value)))


def extended(value: Value, size: Value, fill: Value | int = 0) -> Value:
    """With `fill` in every bit above `size`."""
    fields = [(at, value[low:high]) for at, (low, high) in enumerate(pairwise(SIZES)) if high <= len(value)]
    return Cat(value[0], *(Mux(size > at, bits, Mux(fill, ones(len(bits)), 0)) for at, bits in fields))


def wrapped(value: Value, size: Value) -> Value:
    """As links carry it: sign-extended from `size`, but for a single bit."""
    return extended(value, size, sign_of(value, size) & size.any()).as_signed()


def count_leading_zeros(scope: Scope, value: Value) -> None:
    """Into `scope.zeros`, with any count for zero. A parallel-prefix OR isolates the highest one."""
    width = len(value)
    levels = range((width - 1).bit_length())
    scope.filled = value
    for level in levels:
        scope.filled |= scope.filled[2**level :]
    scope.highest = scope.filled & ~Cat(scope.filled[1:], 0)
    masks = (sum(1 << at for at in range(width) if (width - 1 - at) >> level & 1) for level in levels)
    scope.zeros = Cat((scope.highest & Const(mask, width)).any() for mask in masks)


def shifted_left(value: Value, amount: Value) -> Value:
    return (value << amount)[: len(value)]


def shifted_right_sticky(value: Value, amount: Value, kept: int) -> Value:
    """The low `kept` bits of the result, above one more that says whether any one was shifted out."""
    levels = len(value).bit_length()
    amount = Mux(amount[levels:].any(), ones(levels), amount[:levels])
    lost = value & ~shifted_left(ones(len(value)), amount)
    return Cat(lost.any(), (value >> amount)[:kept])
