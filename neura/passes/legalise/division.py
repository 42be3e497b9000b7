"""Division of integers that are wider than a word, or by a constant on an array without a divider."""

from neura.ir import Operand
from neura.passes.legalise.intervals import Interval, quotient, remainder
from neura.passes.legalise.multiword import Integer, Multiword


def divide(multi: Multiword, a: Integer, b: Integer) -> tuple[Integer, Integer]:
    """The quotient, rounded towards zero, and the remainder."""
    quotients, remainders = quotient(a.range, b.range), remainder(a.range, b.range)
    is_constant = b.range.low == b.range.high != 0
    if "div" in multi.build.operations or not is_constant:
        is_signed = all(interval.fits(multi.bits) for interval in (a.range, b.range, quotients))
        if is_signed or all(x.range.low >= 0 and len(x.words) == 1 for x in (a, b)):
            whole, rest = (
                multi.build.op(name if is_signed else f"u{name}", a.words[0], b.words[0])
                for name in ("div", "rem")
            )
            return Integer((whole,), quotients), Integer((rest,), remainders)
    if is_constant:
        result = multi.narrowed(_by_constant(multi, a, b.range.low), quotients)
        return result, multi.narrowed(multi.subtract(a, multi.multiply(result, b)), remainders)
    result, left = _restoring(multi, _magnitude(multi, a), _magnitude(multi, b))
    return _signed_like(multi, _signed_like(multi, result, a), b), _signed_like(multi, left, a)


def _by_constant(multi: Multiword, a: Integer, divisor: int) -> Integer:
    """Multiplies by a reciprocal (Granlund and Montgomery, PLDI 1994)."""
    if divisor < 0:
        return multi.negated(_by_constant(multi, a, -divisor))
    shift, negative = (divisor - 1).bit_length(), multi.compare("slt", a, zero := multi.constant(0))
    if divisor.bit_count() == 1:
        biased = multi.add(a, multi.select(negative, multi.constant(divisor - 1), zero))
        # Only what is negative is biased, so the sum is no wider than `a`.
        biased = multi.narrowed(biased, Interval(a.range.low, max(a.range.high, divisor - 1)))
        return multi.shift_right(biased if a.range.low < 0 else a, multi.constant(shift))
    shift += a.range.magnitude_bits
    product = multi.multiply(a, multi.constant((1 << shift) // divisor + 1))
    floor = multi.shift_right(product, multi.constant(shift))
    return multi.add(floor, Integer((negative,), Interval(0, 1))) if a.range.low < 0 else floor


def _restoring(multi: Multiword, a: Integer, b: Integer) -> tuple[Integer, Integer]:
    """Of natural numbers: one trial subtraction for each bit of `a`."""
    op = multi.build.op
    digits: list[Operand] = [multi.zero] * len(a.words)
    left = multi.constant(0)
    for position in reversed(range(a.range.high.bit_length())):
        at, shift = divmod(position, multi.bits)
        (lowest, *higher), doubled = multi.shift_left(left, multi.constant(1))
        lowest = op("add", lowest, op("and", op("ashr", a.words[at], shift), 1))
        left = Integer((lowest, *higher), Interval(0, doubled.high + 1))
        goes = multi.compare("uge", left, b)
        smaller = multi.narrowed(multi.subtract(left, b), left.range)
        left = multi.narrowed(multi.select(goes, smaller, left), Interval(0, b.range.high - 1))
        digits[at] = op("add", digits[at], op("shl", goes, shift))
    return Integer(tuple(digits), Interval(0, a.range.high)), left


def _magnitude(multi: Multiword, a: Integer) -> Integer:
    return multi.narrowed(_signed_like(multi, a, a), Interval(0, max(-a.range.low, a.range.high)))


def _signed_like(multi: Multiword, a: Integer, model: Integer) -> Integer:
    """`a`, negated if `model` is negative."""
    if model.range.low >= 0:
        return a
    return multi.select(multi.compare("slt", model, multi.constant(0)), multi.negated(a), a)
