"""A list of operations and their state as flat arrays: what all three machines run on.

A cell holds a word and a valid bit. Operation `i` writes its results to the cells from `RESULTS * i` on;
the rest are immediates and whatever storage a machine adds.
"""

from collections.abc import Iterator, Mapping, Sequence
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


class Rows(NamedTuple):
    """Operations whose operands are cells."""

    encodings: np.ndarray
    counts: np.ndarray
    """How many operands each has."""
    operands: np.ndarray
    """For each, its cell, and its stride and mask in an address."""
    offsets: np.ndarray
    bodies: Mapping[int, Body]
    """Of the custom units' operations, by position."""


class Cells:
    """Hands out cells, then builds the core."""

    def __init__(self, operations: int) -> None:
        self._count = RESULTS * operations
        self._constants: dict[int, int] = {}
        self._presets: list[tuple[int, int]] = []
        self._unused = self.constant(0)

    def fresh(self, count: int = 1) -> int:
        """The first of some cells that are invalid until they are written."""
        self._count += count
        return self._count - count

    def constant(self, word: int) -> int:
        if word not in self._constants:
            self._constants[word] = self.table([word])
        return self._constants[word]

    def table(self, words: Sequence[int]) -> int:
        """The first of the cells that hold them."""
        first = self.fresh(len(words))
        self._presets += enumerate(words, first)
        return first

    def _steps(self, body: Body, inputs: list[int]) -> Iterator[tuple[int, ...]]:
        cells = dict(zip(body.inputs, inputs, strict=False))
        for step in body.steps:
            operands = [
                self.constant(constant_of(x).word) if x.is_literal else cells[x] for x in step.operands
            ]
            cells[step.result] = self.fresh()
            encoding = Encoding(Code.LOAD, 0, 0, 0) if step.table else encode(operation_of(step))
            table = self.table(step.table)
            yield (
                *encoding,
                *(operands + [self._unused] * 2)[:3],
                cells[step.result],
                len(step.table),
                0,
                0,
                table,
            )

    def core(self, rows: Rows, memory: np.ndarray, starts: np.ndarray) -> Core:
        ops, operands = np.zeros(len(rows.counts), _OP), np.zeros(len(rows.operands), _OPERAND)
        firsts = np.cumsum(rows.counts) - rows.counts
        operands["cell"], operands["stride"], operands["mask"] = rows.operands.T
        ops["first"], ops["count"], ops["offset"] = firsts, rows.counts, rows.offsets
        for name, column in zip(Encoding._fields, rows.encodings.T, strict=True):
            ops[name] = column
        padded = np.append(operands["cell"], self._unused)
        for number, name in enumerate("abc"):
            ops[name] = padded[np.where(number < rows.counts, firsts + number, -1)]
        steps: list[tuple[int, ...]] = []
        for index, body in rows.bodies.items():
            ops["first_step"][index], ops["steps"][index] = len(steps), len(body.steps)
            steps += self._steps(body, padded[firsts[index] :][: rows.counts[index]].tolist())
        words, valid = np.zeros(self._count, np.int64), np.zeros(self._count, np.bool_)
        cells, preset = map(list, zip(*self._presets, strict=True))
        words[cells], valid[cells] = preset, True
        counts, latches = np.zeros(RESULTS * len(ops), np.int64), np.zeros(len(ops), _LATCHES)
        return Core(ops, operands, np.array(steps, _OP), words, valid, counts, latches, memory, starts)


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
        ops, operations = self._ops, [Operation.of(op) for op in self._ops]
        operands = [
            (self.of(operand), *term)
            for op, operation in zip(ops, operations, strict=True)
            for operand, term in zip(op.operands, address_terms(operation), strict=True)
        ]
        rows = Rows(
            np.array([*map(encode, operations)], np.int64).reshape(-1, len(Encoding._fields)),
            np.array([len(op.operands) for op in ops], np.int64),
            np.array(operands, np.int64).reshape(-1, 3),
            np.array([op.attrs.get("offset", 0) for op in ops], np.int64),
            {index: _body(op) for index, op in enumerate(ops) if op.name in CUSTOM_UNITS},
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
