"""LLVM's integer intrinsics, written in the machine's operations."""

from collections.abc import Callable
from functools import partial

from neura.ir import Const, Operand
from neura.llvm.expansions.builder import Builder


def _pick(predicate: str, build: Builder, a: Operand, b: Operand) -> Operand:
    return build.select(build.compare(predicate, a, b), a, b)


def _absolute(build: Builder, x: Operand, _minimum_is_poison: Operand) -> Operand:
    return build.select(build.compare("slt", x, 0), build.binary("sub", Const(x.type, 0), x), x)


def _three_way(sign: str, build: Builder, a: Operand, b: Operand) -> Operand:
    above, below = (build.resize(build.compare(sign + order, a, b), 8) for order in ("gt", "lt"))
    return build.binary("sub", above, below)


def _funnel(left: bool, build: Builder, high: Operand, low: Operand, amount: Operand) -> Operand:
    bits = high.type.bits
    if isinstance(amount, Const):
        up = (amount.word if left else -amount.word) % bits
        if up == 0:
            return high if left else low
        return build.binary("or", build.binary("shl", high, up), build.binary("lshr", low, bits - up))
    amount = (
        build.binary("urem", amount, bits) if bits & (bits - 1) else build.binary("and", amount, bits - 1)
    )
    rest = build.binary("sub", Const.of(high.type, bits - 1), amount)
    # The other half moves in two steps, so that no shift is by the whole width.
    if left:
        high, low = (
            build.binary("shl", high, amount),
            build.binary("lshr", build.binary("lshr", low, 1), rest),
        )
    else:
        high, low = build.binary("shl", build.binary("shl", high, 1), rest), build.binary("lshr", low, amount)
    return build.binary("or", high, low)


def _stripes(width: int) -> int:
    """Runs of `width` ones and zeros, starting with ones: 0x5555..., 0x3333..., 0x0f0f..."""
    return (2**64 - 1) // (2**width + 1)


def _widened(build: Builder, x: Operand) -> Operand:
    return build.resize(x, max(8, 1 << (x.type.bits - 1).bit_length()))


def _reverse(unit: int, build: Builder, x: Operand) -> Operand:
    word = _widened(build, x)
    while unit < word.type.bits:
        up = build.binary("shl", build.binary("and", word, _stripes(unit)), unit)
        word = build.binary("or", up, build.binary("and", build.binary("lshr", word, unit), _stripes(unit)))
        unit *= 2
    spare = word.type.bits - x.type.bits
    return build.resize(build.binary("lshr", word, spare), x.type.bits) if spare else word


def _count_ones(build: Builder, x: Operand) -> Operand:
    word = _widened(build, x)
    word = build.binary("sub", word, build.binary("and", build.binary("lshr", word, 1), _stripes(1)))
    upper = build.binary("and", build.binary("lshr", word, 2), _stripes(2))
    word = build.binary("add", build.binary("and", word, _stripes(2)), upper)
    word = build.binary("and", build.binary("add", word, build.binary("lshr", word, 4)), _stripes(4))
    if word.type.bits > 8:
        word = build.binary("lshr", build.binary("mul", word, 0x0101010101010101), word.type.bits - 8)
    return build.resize(word, x.type.bits)


def _leading_zeros(build: Builder, x: Operand, _zero_is_poison: Operand) -> Operand:
    for step in range((x.type.bits - 1).bit_length()):
        x = build.binary("or", x, build.binary("lshr", x, 1 << step))
    return _count_ones(build, build.binary("xor", x, -1))


def _trailing_zeros(build: Builder, x: Operand, _zero_is_poison: Operand) -> Operand:
    return _count_ones(build, build.binary("and", build.binary("xor", x, -1), build.binary("add", x, -1)))


def _checked_sum(name: str, signed: bool, build: Builder, a: Operand, b: Operand) -> list[Operand]:
    result = build.binary(name, a, b)
    if not signed:
        return [result, build.compare("ult" if name == "add" else "ugt", result, a)]
    should_fall = build.compare("slt" if name == "add" else "sgt", b, 0)
    return [result, build.binary("xor", build.compare("slt", result, a), should_fall)]


def _checked_product(signed: bool, build: Builder, a: Operand, b: Operand) -> list[Operand]:
    result, bits = build.binary("mul", a, b), a.type.bits
    if bits <= 32:
        exact = build.binary("mul", build.resize(a, 2 * bits, signed), build.resize(b, 2 * bits, signed))
        return [result, build.compare("ne", exact, build.resize(result, 2 * bits, signed))]
    divisible = build.compare("ugt", build.binary("add", a, 1), 1) if signed else build.compare("ne", a, 0)
    quotient = build.binary("div" if signed else "udiv", result, build.select(divisible, a, 1))
    wrapped = build.binary("and", divisible, build.compare("ne", quotient, b))
    if signed:
        negated_minimum = build.binary(
            "and", build.compare("eq", a, -1), build.compare("eq", b, 1 << bits - 1)
        )
        wrapped = build.binary("or", wrapped, negated_minimum)
    return [result, wrapped]


def _saturating(name: str, signed: bool, build: Builder, a: Operand, b: Operand) -> Operand:
    result, wrapped = _checked_sum(name, signed, build, a, b)
    if not signed:
        return build.select(wrapped, Const.of(a.type, -1 if name == "add" else 0), result)
    top = a.type.bits - 1
    return build.select(wrapped, build.binary("xor", build.binary("ashr", a, top), (1 << top) - 1), result)


_SIGNS = {"s": True, "u": False}
INTEGER_INTRINSICS: dict[str, Callable[..., Operand | list[Operand]]] = {
    **{
        f"{s}{name}": partial(_pick, s + order)
        for s in _SIGNS
        for name, order in (("min", "lt"), ("max", "gt"))
    },
    **{f"{s}cmp": partial(_three_way, s) for s in _SIGNS},
    **{f"{s}{op}.sat": partial(_saturating, op, _SIGNS[s]) for s in _SIGNS for op in ("add", "sub")},
    **{
        f"{s}{op}.with.overflow": partial(_checked_sum, op, _SIGNS[s])
        for s in _SIGNS
        for op in ("add", "sub")
    },
    **{f"{s}mul.with.overflow": partial(_checked_product, _SIGNS[s]) for s in _SIGNS},
    "abs": _absolute,
    "fshl": partial(_funnel, True),
    "fshr": partial(_funnel, False),
    "bswap": partial(_reverse, 8),
    "bitreverse": partial(_reverse, 1),
    "ctpop": _count_ones,
    "ctlz": _leading_zeros,
    "cttz": _trailing_zeros,
}
