"""Operations, blocks and functions. `opcodes` says what each operation takes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from neura.ir.values import Operand, Type, Value

RESULT = "return.value"
"""The local buffer that holds a kernel's result when that is wider than a word."""


@dataclass(slots=True)
class Jump:
    """One way out of a block: the label of the next, and a value for each of its parameters."""

    label: int
    args: list[Operand] = field(default_factory=list)


@dataclass(eq=False, slots=True)
class Op:
    name: str
    operands: list[Operand] = field(default_factory=list)
    results: list[Value] = field(default_factory=list)
    attrs: dict[str, Any] = field(default_factory=dict)
    jumps: list[Jump] = field(default_factory=list)
    line: int = 0
    """In the kernel's source; 0 when unknown."""

    @property
    def result(self) -> Value:
        return self.results[0]


@dataclass(eq=False, slots=True)
class Block:
    params: list[Value] = field(default_factory=list)
    ops: list[Op] = field(default_factory=list)


@dataclass(frozen=True)
class Param:
    """A kernel's parameter, as its source declares it."""

    name: str
    type: Type
    dtype: np.dtype
    """Of the scalar, or of a buffer's elements. It carries the sign that `type` lacks."""
    extent: int = 0
    """Bytes that the buffer is known to hold: no access leaves them, or traps inside them. 0 when unknown."""


@dataclass(frozen=True)
class Global:
    """A buffer that the kernel names itself: a global, a constant table or a local array."""

    data: bytes
    dtype: np.dtype
    observable: bool = True
    """False for a local array, whose final contents are no part of the result."""
    zeroed: bool = False
    """True for a local array that may be read before it is written, so that it must start as `data`."""

    @property
    def is_initialised(self) -> bool:
        """Whether what it holds at the start may matter."""
        return self.observable or self.zeroed or self.data.count(0) < len(self.data)


class Ordering(NamedTuple):
    """`second`, in the wave `distance` later, must touch memory after `first` has."""

    first: Op
    second: Op
    distance: int


@dataclass(eq=False)
class Function:
    """A control-flow graph in SSA form or, once `dataflow`, one block that runs in waves.

    A dataflow block lists producers before their users, `reserve` aside, and memory accesses in
    program order.
    """

    name: str
    params: list[Param]
    returns: np.dtype | None
    blocks: dict[int, Block]
    """By label, the entry first. The entry's parameters, if it has any, are the kernel's arguments."""
    globals: dict[str, Global] = field(default_factory=dict)
    predicated: bool = False
    """Values print as `!neura.data<T, i1>`."""
    dataflow: bool = False
    orderings: list[Ordering] | None = None
    """All that a schedule must respect; None until they have been worked out."""
    attrs: dict[str, Any] = field(default_factory=dict)

    @property
    def entry(self) -> Block:
        return next(iter(self.blocks.values()))

    def ops(self) -> Iterator[Op]:
        return (op for block in self.blocks.values() for op in block.ops)


class Interface(NamedTuple):
    """What a caller sees of a kernel."""

    name: str
    params: Sequence[Param]
    returns: np.dtype | None
    globals: Mapping[str, Global]

    @staticmethod
    def of(function: Function) -> "Interface":
        return Interface(function.name, function.params, function.returns, function.globals)
