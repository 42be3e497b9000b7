"""A list of operations and their state as flat arrays: what all three machines run on.

A cell holds a word and a valid bit. Operation `i` writes its results to the cells from `RESULTS * i` on;
the rest are immediates and whatever storage a machine adds.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from arch_space.custom_units import CUSTOM_UNITS, Body, parse_body
from neura.errors import CompileError
from neura.execution.memory import Memory
from neura.ir import Argument, Const, Function, Op, Operand, Type, Value
from neura.ir.custom import constant_of, operation_of
from neura.ir.encoding import Code, Encoding, address_terms, encode
from neura.ir.operation import Operation

RESULTS = 3

_OPERANDS = ("a", "b", "c", "first", "count", "first_step", "steps")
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
    steps: np.ndarray
    """Of custom units, laid out as `ops` are. `first` is the result's cell, and `offset` a table's."""
    words: np.ndarray
    valid: np.ndarray
    counts: np.ndarray
    """How often each result has been valid."""
    latches: np.ndarray
    """For each operation: what a counter or a `grant_once` remembers, or an access's last position."""
    memory: np.ndarray
    starts: np.ndarray
    """Where each buffer starts in `memory`, and where the last one ends."""
    origin: int = 0
    address_mask: int = -1
    """They turn an address in hardware, which has no buffer in it, into a pointer."""

    def value(self, cell: int, type: Type) -> Const | None:
        return Const(type, int(self.words[cell])) if self.valid[cell] else None


class Row(NamedTuple):
    """An operation whose operands are cells."""

    encoding: Encoding
    cells: list[int]
    terms: list[tuple[int, int]]
    """For each operand, its stride and mask in an address."""
    offset: int
    body: Body | None = None


class Cells:
    """Hands out cells, then builds the core."""

    def __init__(self, operations: int) -> None:
        self._count = RESULTS * operations
        self._constants: dict[int, int] = {}
        self._presets: list[tuple[int, int]] = []
        self._unused = self.constant(0)

    def fresh(self) -> int:
        """A cell that is invalid until it is written."""
        self._count += 1
        return self._count - 1

    def constant(self, word: int) -> int:
        if word not in self._constants:
            self._constants[word] = self._table([word])
        return self._constants[word]

    def _table(self, words: Sequence[int]) -> int:
        self._presets += zip(range(self._count, self._count + len(words)), words, strict=True)
        self._count += len(words)
        return self._count - len(words)

    def _steps(self, body: Body, inputs: list[int]) -> Iterator[tuple[int, ...]]:
        cells = dict(zip(body.inputs, inputs, strict=False))
        for step in body.steps:
            operands = [
                self.constant(constant_of(x).word) if x.is_literal else cells[x] for x in step.operands
            ]
            cells[step.result] = self.fresh()
            encoding = Encoding(Code.LOAD, 0, 0, 0) if step.table else encode(operation_of(step))
            table = self._table(step.table)
            yield (
                *encoding,
                *(operands + [self._unused] * 2)[:3],
                cells[step.result],
                len(step.table),
                0,
                0,
                table,
            )

    def core(self, rows: Sequence[Row], memory: np.ndarray, starts: np.ndarray) -> Core:
        ops = []
        operands: list[tuple[int, int, int]] = []
        steps: list[tuple[int, ...]] = []
        padding = [self._unused] * 3
        for encoding, cells, terms, offset, body in rows:
            ranges = len(operands), len(cells), len(steps), len(body.steps) if body else 0
            ops.append((*encoding, *(cells + padding)[:3], *ranges, offset))
            operands += ((cell, *term) for cell, term in zip(cells, terms, strict=True))
            steps += self._steps(body, cells) if body else ()
        words, valid = np.zeros(self._count, np.int64), np.zeros(self._count, np.bool_)
        cells, preset = map(list, zip(*self._presets, strict=True))
        words[cells], valid[cells] = preset, True
        counts, latches = np.zeros(RESULTS * len(ops), np.int64), np.zeros(len(ops), _LATCHES)
        tables = np.array(ops, _OP), np.array(operands, _OPERAND), np.array(steps, _OP)
        return Core(*tables, words, valid, counts, latches, memory, starts)


class ValueCells(Cells):
    """One cell for each of a function's values."""

    def __init__(self, function: Function, ops: Sequence[Op], memory: Memory) -> None:
        super().__init__(len(ops))
        self._ops, self._memory = ops, memory
        self._cells = {
            value: RESULTS * i + n for i, op in enumerate(ops) for n, value in enumerate(op.results)
        }
        for index, param in enumerate(function.entry.params):
            self._cells[param] = self.of(Argument(param.type, index))
        for block in list(function.blocks.values())[1:]:
            self._cells.update((param, self.fresh()) for param in block.params)
        self._name = function.name

    def of(self, operand: Operand) -> int:
        if not isinstance(operand, Value):
            return self.constant(self._memory.word(operand))
        if operand not in self._cells:
            raise CompileError(f"{self._name} uses a value that nothing defines")
        return self._cells[operand]

    def wired(self) -> Core:
        rows = []
        for op in self._ops:
            operation, cells = Operation.of(op), [self.of(operand) for operand in op.operands]
            body = _body(op) if op.name in CUSTOM_UNITS else None
            rows.append(
                Row(encode(operation), cells, address_terms(operation), op.attrs.get("offset", 0), body)
            )
        return self.core(rows, self._memory.bytes, self._memory.starts)


def _body(op: Op) -> Body:
    try:
        body = parse_body(str(op.attrs.get("body", "")))
    except ValueError as cause:
        raise CompileError(f"the body of {Operation.of(op).label}: {cause}") from None
    if len(body.inputs) != len(op.operands):
        raise CompileError(f"{Operation.of(op).label} has not as many operands as its body has inputs")
    return body
