"""Conversions between floats and integers that are wider than a word, rounded once as the source's are."""

from neura.ir import Const, Operand, Type
from neura.passes.legalise.intervals import Interval
from neura.passes.legalise.multiword import Integer, Multiword

_PRECISION = {32: 24, 64: 53}


def to_float(multi: Multiword, a: Integer, type: Type) -> Operand:
    """Converts two parts exactly, so that only their sum rounds."""
    build, precision, bits = multi.build, _PRECISION[type.bits], a.range.magnitude_bits
    if len(a.words) == 1:
        kind = "sitofp" if a.range.fits(multi.bits) else "uitofp"
        is_plain = kind == "sitofp" and a.words[0].type.bits > 1
        word = a.words[0] if is_plain else build.as_type(a.words[0], build.type)
        return build.pure("cast", type, word, cast_type=kind)
    if bits > 2 * precision:
        return _rounded_to_odd(multi, a, type, bits - 2 * precision + 1)
    whole_words = (cut for cut in range(multi.bits, bits, multi.bits) if max(cut, bits - cut) <= precision)
    cut = next(whole_words, (bits + 1) // 2)
    high, low = (to_float(multi, part, type) for part in _parts(multi, a, cut))
    return build.pure("fadd", type, build.pure("fmul", type, high, Const.of(type, 2.0**cut)), low)


def _parts(multi: Multiword, a: Integer, cut: int) -> tuple[Integer, Integer]:
    return multi.shift_right(a, multi.constant(cut)), multi.bitwise("and", a, multi.constant((1 << cut) - 1))


def _rounded_to_odd(multi: Multiword, a: Integer, type: Type, cut: int) -> Operand:
    """A number too long for two exact parts loses its low bits, which leave a sticky bit behind."""
    high, low = _parts(multi, a, cut)
    sticky = Integer((multi.compare("ne", low, multi.constant(0)),), Interval(0, 1))
    short = multi.narrowed(a, Interval.of_width(high.range.magnitude_bits + 1))
    is_short = multi.compare("eq", multi.truncated(a, high.range.magnitude_bits + 1), a)
    kept = multi.select(is_short, short, multi.bitwise("or", high, sticky))
    scale = multi.build.select(is_short, Const.of(type, 1), Const.of(type, 2.0**cut), type)
    return multi.build.pure("fmul", type, to_float(multi, kept, type), scale)


def from_float(multi: Multiword, real: Operand, bits: int) -> Integer:
    """Peels off digits that fit a signed word, from the highest. Each subtraction is exact."""
    build, type, total = multi.build, real.type, multi.constant(0)
    for shift in reversed(range(0, bits, multi.bits - 1)):
        scaled = build.pure("fmul", type, real, Const.of(type, 2.0**-shift)) if shift else real
        digit = build.pure("cast", build.type, scaled, cast_type="fptosi")
        peeled = build.pure("cast", type, digit, cast_type="sitofp")
        real = build.pure("fsub", type, real, build.pure("fmul", type, peeled, Const.of(type, 2.0**shift)))
        part = multi.shift_left(Integer((digit,), Interval.of_width(multi.bits)), multi.constant(shift), bits)
        total = multi.add(total, part, bits)
    return total
