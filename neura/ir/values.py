"""Types, SSA values and immediates."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from neura.ir.words import real, rounded


@dataclass(frozen=True, slots=True)
class Type:
    kind: Literal["int", "float", "ptr"]
    bits: int
    lanes: int = 0
    """The length of a vector; 0 for a scalar."""
    spelling: str = field(default="", compare=False)
    """The MLIR type this was read from, where it says more: `index`, `memref<?x8xf32>`."""

    @property
    def size(self) -> int:
        """Bytes that a load or store of one scalar touches."""
        return (self.bits + 7) // 8


I1, I8, I32, I64 = (Type("int", bits) for bits in (1, 8, 32, 64))
F32, F64 = Type("float", 32), Type("float", 64)
PTR = Type("ptr", 64)


@dataclass(eq=False, slots=True)
class Value:
    """The result of an operation, or a block's parameter. Values compare by identity."""

    type: Type


@dataclass(frozen=True, slots=True)
class Const:
    """A number, held as the 64-bit word that the machine carries, so 0.0 and -0.0 differ.

    Integers are sign-extended, except that an `i1` is 0 or 1. A float is its bits, sign-extended too.
    """

    type: Type
    word: int

    @staticmethod
    def of(type: Type, number: float) -> "Const":
        if type.kind == "float":
            with np.errstate(over="ignore"):
                return Const(type, int(rounded(number, type.bits)))
        half = 1 << (type.bits - 1)
        return Const(type, int(number) & 1 if type.bits == 1 else (int(number) + half) % (2 * half) - half)

    @property
    def number(self) -> float:
        if self.type.kind == "float":
            return float(real(self.word, self.type.bits))
        return self.word


@dataclass(frozen=True, slots=True)
class Argument:
    """A kernel argument as an immediate: `"%arg0"`."""

    type: Type
    index: int
    part: int | None = None
    """For an integer that is wider than `type`: which of its words, from the lowest. `"%arg0.i16.1"`."""

    @property
    def name(self) -> str:
        return f"arg{self.index}" + ("" if self.part is None else f".i{self.type.bits}.{self.part}")

    def word(self, number: float) -> int:
        """Given the whole argument's value."""
        return Const.of(self.type, int(number) >> self.part * self.type.bits if self.part else number).word


@dataclass(frozen=True, slots=True)
class Address:
    """The start of a global as an immediate: `"@table"`."""

    name: str
    type: Type = PTR


Immediate = Const | Argument | Address
Operand = Value | Immediate
