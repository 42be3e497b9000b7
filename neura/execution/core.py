"""A list of operations and their state as flat arrays: what all three machines run on.

A cell holds a word and a valid bit. Operation `i` writes its results to the cells from `RESULTS * i` on;
the rest are immediates and whatever storage a machine adds.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from neura.errors import CompileError
from neura.execution.memory import Memory
from neura.ir import Argument, Const, Function, Immediate, Op, Operand, Type, Value
from neura.ir.encoding import Encoding, address_terms, encode
from neura.ir.operation import Operation

RESULTS = 3

_OPERANDS = ("a", "b", "c", "first", "count")
_OP = np.dtype(
    [
        *((name, np.int32) for name in Encoding._fields),
        *((name, np.uint32) for name in _OPERANDS),
        ("offset", np.int64),
    ],
    align=True,
)
_OPERAND = np.dtype([("cell", np.uint32), ("stride", np.int64), ("mask", np.int64)], align=True)
_LATCHES = np.dtype([(name, np.int64) for name in ("phase", "index", "end", "step")], align=True)


class Core(NamedTuple):
    ops: np.ndarray
    """An `Encoding`, the cells `a`, `b` and `c` of the first operands, and a range of `operands`."""
    operands: np.ndarray
    words: np.ndarray
    valid: np.ndarray
    counts: np.ndarray
    """How often each result has been valid."""
    latches: np.ndarray
    """For each operation: what a counter or a `grant_once` remembers."""
    memory: np.ndarray
    starts: np.ndarray
    """Where each buffer starts in `memory`, and where the last one ends."""

    def value(self, cell: int, type: Type) -> Const | None:
        return Const(type, int(self.words[cell])) if self.valid[cell] else None


class Cells:
    """Hands out cells, then builds the core."""

    def __init__(self, memory: Memory, operations: int) -> None:
        self.memory = memory
        self._count = RESULTS * operations
        self._constants: dict[int, int] = {}
        self._unused = self._constant(0)

    def fresh(self) -> int:
        """A cell that is invalid until it is written."""
        self._count += 1
        return self._count - 1

    def immediate(self, immediate: Immediate) -> int:
        return self._constant(self.memory.word(immediate))

    def _constant(self, word: int) -> int:
        if word not in self._constants:
            self._constants[word] = self.fresh()
        return self._constants[word]

    def core(self, operations: Sequence[Operation], sources: Sequence[list[int]]) -> Core:
        """`sources` has the cell of each operand of each operation."""
        ops = []
        operands: list[tuple[int, int, int]] = []
        padding = [self._unused] * 3
        for operation, cells in zip(operations, sources, strict=True):
            encoding, offset = encode(operation), operation.attrs.get("offset", 0)
            ops.append((*encoding, *(cells + padding)[:3], len(operands), len(cells), offset))
            operands += ((cell, *term) for cell, term in zip(cells, address_terms(operation), strict=True))
        words, valid = np.zeros(self._count, np.int64), np.zeros(self._count, np.bool_)
        constants = list(self._constants.values())
        words[constants], valid[constants] = list(self._constants), True
        counts, latches = np.zeros(RESULTS * len(ops), np.int64), np.zeros(len(ops), _LATCHES)
        tables = np.array(ops, _OP), np.array(operands, _OPERAND)
        return Core(*tables, words, valid, counts, latches, self.memory.bytes, self.memory.starts)


class ValueCells(Cells):
    """One cell for each of a function's values."""

    def __init__(self, function: Function, ops: Sequence[Op], memory: Memory) -> None:
        super().__init__(memory, len(ops))
        self._cells = {
            value: RESULTS * i + n for i, op in enumerate(ops) for n, value in enumerate(op.results)
        }
        for index, param in enumerate(function.entry.params):
            self._cells[param] = self.immediate(Argument(param.type, index))
        for block in list(function.blocks.values())[1:]:
            self._cells.update((param, self.fresh()) for param in block.params)
        self._name = function.name

    def of(self, operand: Operand) -> int:
        if not isinstance(operand, Value):
            return self.immediate(operand)
        if operand not in self._cells:
            raise CompileError(f"{self._name} uses a value that nothing defines")
        return self._cells[operand]
