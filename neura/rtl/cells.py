"""Yosys's word-level cells as LLVM instructions, as its `simlib.v` defines them. Undefined bits are 0."""

from collections.abc import Callable
from typing import Any, NamedTuple


class Bits(NamedTuple):
    """An LLVM integer: a name or a literal."""

    text: str
    width: int

    def __str__(self) -> str:
        return f"i{self.width} {self.text}"


_ARITHMETIC = {f"${name}": name for name in ("add", "sub", "mul", "and", "or", "xor")}
_COMPARISONS = {"$eq": "eq", "$ne": "ne", "$lt": "lt", "$le": "le", "$gt": "gt", "$ge": "ge"}


class Instructions:
    """The body of one LLVM function."""

    def __init__(self) -> None:
        self.lines: list[str] = []

    def emit(self, instruction: str, width: int) -> Bits:
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = {instruction}")
        return Bits(name, width)

    def binary(self, opcode: str, a: Bits, b: Bits | int) -> Bits:
        return self.emit(
            f"{opcode} {a}, {b if isinstance(b, int) else b.text}", 1 if "icmp" in opcode else a.width
        )

    def select(self, condition: Bits, then: Bits, otherwise: Bits) -> Bits:
        return self.emit(f"select {condition}, {then}, {otherwise}", then.width)

    def resized(self, value: Bits, width: int, signed: bool = False) -> Bits:
        cast = "trunc" if width < value.width else "sext" if signed else "zext"
        return value if width == value.width else self.emit(f"{cast} {value} to i{width}", width)

    def cell(self, cell: dict[str, Any], read: Callable[[list[Any]], Bits]) -> Bits:
        """Its output `Y`. `read` gives the value of a list of the netlist's bits."""
        kind, ports, width = cell["type"], cell["connections"], len(cell["connections"]["Y"])
        signs = [bool(int(cell["parameters"].get(f"{port}_SIGNED", "0"), 2)) for port in "AB"]
        a = read(ports["A"])
        if kind in ("$mux", "$pmux"):
            for number, select in enumerate(ports["S"]):
                a = self.select(read([select]), read(ports["B"][number * width :][:width]), a)
            return a
        if "B" not in ports:
            return self.resized(self._unary(kind, a, width, signs[0]), width)
        if "sh" in kind:
            return self.resized(
                self._shift(kind, self.resized(a, max(a.width, width), signs[0]), read(ports["B"]), *signs),
                width,
            )
        return self.resized(self._binary(kind, a, read(ports["B"]), width, all(signs)), width)

    def _unary(self, kind: str, a: Bits, width: int, signed: bool) -> Bits:
        match kind:
            case "$pos" | "$buf":
                return self.resized(a, width, signed)
            case "$not":
                return self.binary("xor", self.resized(a, width, signed), -1)
            case "$neg":
                return self.binary("sub", Bits("0", width), self.resized(a, width, signed))
            case "$reduce_or" | "$reduce_bool":
                return self.binary("icmp ne", a, 0)
            case "$logic_not" | "$reduce_and":
                return self.binary("icmp eq", a, -(kind == "$reduce_and"))
            case "$reduce_xor":
                return self.resized(self.emit(f"call i{a.width} @llvm.ctpop.i{a.width}({a})", a.width), 1)
        raise NotImplementedError(kind)

    def _binary(self, kind: str, a: Bits, b: Bits, width: int, signed: bool) -> Bits:
        if kind in ("$logic_and", "$logic_or"):
            return self.binary(
                kind.removeprefix("$logic_"), self.binary("icmp ne", a, 0), self.binary("icmp ne", b, 0)
            )
        common = width if kind in _ARITHMETIC else max(a.width, b.width)
        a, b = self.resized(a, common, signed), self.resized(b, common, signed)
        if kind in _ARITHMETIC:
            return self.binary(_ARITHMETIC[kind], a, b)
        if kind in _COMPARISONS:
            return self.binary(
                f"icmp {'us'[signed] * (kind not in ('$eq', '$ne'))}{_COMPARISONS[kind]}", a, b
            )
        raise NotImplementedError(kind)

    def _shift(self, kind: str, a: Bits, by: Bits, signed: bool, signed_amount: bool) -> Bits:
        if (
            kind in ("$shift", "$shiftx") and signed_amount
        ):  # to the right, or by a negative amount to the left
            by = self.resized(by, by.width + 1, signed=True)
            left = self._shift("$shl", a, self.binary("sub", Bits("0", by.width), by), False, False)
            return self.select(self.binary("icmp slt", by, 0), left, self._shift("$shr", a, by, False, False))
        opcode = "shl" if kind.endswith("l") else "ashr" if kind == "$sshr" and signed else "lshr"
        shifted = self.binary(opcode, a, self.resized(by, a.width))
        if 1 << by.width <= a.width:
            return shifted
        beyond = self.binary("ashr", a, a.width - 1) if opcode == "ashr" else Bits("0", a.width)
        return self.select(self.binary("icmp ult", by, a.width), shifted, beyond)
