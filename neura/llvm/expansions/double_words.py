"""128-bit integers as two words, the low one first: enough to form a product and take it apart."""

from collections.abc import Sequence

from neura.errors import Unsupported
from neura.ir import I64, Const, Operand
from neura.llvm.expansions.builder import Builder

_Words = Sequence[Operand]
_ZERO = Const(I64, 0)


class DoubleWords:
    def __init__(self, build: Builder) -> None:
        self._build = build
        self._signs: dict[Operand, Operand] = {}
        """For a high word that only extends a sign, the low word."""

    def extended(self, value: Operand, signed: bool) -> list[Operand]:
        low = self._build.resize(value, 64, signed)
        return [low, self._sign(low) if signed else _ZERO]

    def compare(self, predicate: str, a: _Words, b: _Words) -> Operand:
        build = self._build
        low = build.compare(predicate if predicate in ("eq", "ne") else "u" + predicate[1:], a[0], b[0])
        return build.select(build.compare("eq", a[1], b[1]), low, build.compare(predicate, a[1], b[1]))

    def binary(self, name: str, a: _Words, b: _Words) -> list[Operand]:
        build = self._build
        if name in ("and", "or", "xor"):
            return [self._bitwise(name, x, y) for x, y in zip(a, b, strict=True)]
        if name in ("add", "sub"):
            low = build.binary(name, a[0], b[0])
            carry = build.compare("ult" if name == "add" else "ugt", low, a[0])
            return [low, build.binary(name, build.binary(name, a[1], b[1]), build.resize(carry, 64))]
        if name == "mul":
            return [build.binary("mul", a[0], b[0]), self._high_product(a, b)]
        if name not in ("shl", "lshr", "ashr"):
            raise Unsupported("128-bit division is not supported")
        if isinstance(b[0], Const):
            return self._shifted(name, a, b[0].word % 128)
        for step in (1 << bit for bit in range(7)):  # a barrel shifter
            wanted = build.compare("ne", build.binary("and", b[0], step), 0)
            a = [build.select(wanted, *pair) for pair in zip(self._shifted(name, a, step), a, strict=True)]
        return list(a)

    def _sign(self, word: Operand) -> Operand:
        sign = self._build.binary("ashr", word, 63)
        self._signs[sign] = word
        return sign

    def _is_sign_extended(self, value: _Words) -> bool:
        low, high = value
        return high == Const(I64, low.word >> 63) if isinstance(low, Const) else self._signs.get(high) == low

    def _bitwise(self, name: str, a: Operand, b: Operand) -> Operand:
        if _ZERO in (a, b):
            return _ZERO if name == "and" else a if b == _ZERO else b
        return self._build.binary(name, a, b)

    def _high_product(self, a: _Words, b: _Words) -> Operand:
        build = self._build
        if self._is_sign_extended(a) and self._is_sign_extended(b):
            return build.binary("mul_high", a[0], b[0])
        high = build.binary("umul_high", a[0], b[0])
        for low, other in ((a[0], b[1]), (b[0], a[1])):
            high = high if other == _ZERO else build.binary("add", high, build.binary("mul", low, other))
        return high

    def _shifted(self, name: str, value: _Words, count: int) -> list[Operand]:
        def shift(how: str, word: Operand, by: int) -> Operand:
            return self._build.binary(how, word, by) if by and word != _ZERO else word

        low, high = value
        if count == 0:
            return [low, high]
        if count >= 64 and name == "shl":
            return [_ZERO, shift(name, low, count - 64)]
        if count >= 64:
            return self.extended(shift(name, high, count - 64), signed=name == "ashr")
        if name == "shl":
            return [
                shift(name, low, count),
                self._bitwise("or", shift(name, high, count), shift("lshr", low, 64 - count)),
            ]
        return [
            self._bitwise("or", shift("lshr", low, count), shift("shl", high, 64 - count)),
            shift(name, high, count),
        ]
