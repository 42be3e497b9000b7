"""Predicts, from the graph alone, the address that each load and store has in a given wave.

An address is a buffer plus an affine function of loop counters, which are followed through their nest. What
cannot be known (loaded data, a `phi`, a scalar argument) gets a pseudo-random stand-in, equal wherever it is
the same value. So `a[i + k]` and `a[i + k + 1]` are still neighbours. Only speed depends on these guesses.
"""

from collections.abc import Callable
from typing import NamedTuple
from zlib import crc32

import numpy as np

from neura.ir import Address, Argument, Const
from neura.ir.opcodes import LOADS, STORES
from neura.mapping.graph import Graph

Buffer = int | str
"""An argument's position, or a global's name."""

_FOREVER = 1 << 40
_LAST = 2
_WIDEST_ELEMENT = 8
_ARITHMETIC: dict[str, Callable[..., np.ndarray]] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "mul_add": lambda a, b, c: a * b + c,
    "shl": lambda a, b: a << (b & 63),
    "ashr": lambda a, b: a >> (b & 63),
    "lshr": lambda a, b: a >> (b & 63),
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    **dict.fromkeys(("constant", "cast", "sext", "zext", "grant_always"), lambda a: a),
}


class Predicted(NamedTuple):
    """One value in many waves. For a pointer, `numbers` count bytes from the start of `buffer`."""

    numbers: np.ndarray
    valid: np.ndarray
    buffer: Buffer | None = None
    exact: bool = False
    """It rests on no stand-in, so it may serve as a predicate."""


def predict_addresses(graph: Graph, waves: np.ndarray, run_length: int) -> dict[int, Predicted]:
    """By operation. Each column of `waves` gets its own stand-ins for what stays the same during a run."""
    predictor = _Predictor(graph, waves, (waves >= 0) & (waves < run_length))
    return {
        index: predictor.address(index) for index, op in enumerate(graph.ops) if op.name in LOADS | STORES
    }


class _Predictor:
    def __init__(self, graph: Graph, waves: np.ndarray, running: np.ndarray) -> None:
        self._ops, self._waves, self._running = graph.ops, waves, running
        self._edges = {(edge.target, edge.slot): edge for edge in graph.edges}
        self._run = np.broadcast_to(np.arange(waves.shape[-1]), waves.shape)
        self._values: dict[tuple[int, int], Predicted] = {}
        for index in self._address_slice():
            for result, value in enumerate(self._evaluate(index)):
                self._values[index, result] = value

    def address(self, index: int) -> Predicted:
        op = self._ops[index]
        base, *indices = (self._operand(index, slot) for slot in self._address_slots(index))
        numbers, valid = base.numbers + op.attrs.get("offset", 0), base.valid
        strides = op.attrs.get("strides") or [_WIDEST_ELEMENT] * len(indices)
        for term, stride in zip(indices, strides, strict=False):
            numbers, valid = numbers + stride * term.numbers, valid & term.valid
        return Predicted(numbers, valid, base.buffer)

    def _address_slots(self, index: int) -> range:
        return range(self._ops[index].name in STORES, len(self._ops[index].operands))

    def _address_slice(self) -> list[int]:
        """The operations that addresses are computed from within one wave, producers first."""
        needed: set[int] = set()
        for index, op in reversed(list(enumerate(self._ops))):
            if index in needed or op.name in LOADS or op.name in STORES:
                edges = (self._edges.get((index, slot)) for slot in self._address_slots(index))
                needed.update(edge.source for edge in edges if edge and not edge.distance)
        return sorted(needed)

    def _operand(self, index: int, slot: int) -> Predicted:
        operand = self._ops[index].operands[slot]
        if edge := self._edges.get((index, slot)):
            known = None if edge.distance else self._values.get((edge.source, edge.result))
            return known or self._varying(edge.source, edge.distance)
        zeros = np.zeros_like(self._waves)
        if isinstance(operand, Const):
            return Predicted(zeros + operand.word, self._running, exact=True)
        if isinstance(operand, Address):
            return Predicted(zeros, self._running, operand.name)
        position = operand.index if isinstance(operand, Argument) else None
        if operand.type.kind == "ptr":
            return Predicted(zeros, self._running, position)
        return Predicted(_stand_in(f"argument {position}", self._run), self._running)

    def _varying(self, index: int, distance: int = 0) -> Predicted:
        numbers = _stand_in(f"operation {index}", self._waves - distance)
        is_pointer = any(result.type.kind == "ptr" for result in self._ops[index].results)
        return Predicted(numbers * (_WIDEST_ELEMENT if is_pointer else 1), self._running)

    def _evaluate(self, index: int) -> list[Predicted]:
        op = self._ops[index]
        if op.name == "loop_control" and len(op.operands) >= 4:
            return self._count(index)
        if op.name == "gep" and op.operands:
            return [self.address(index)]
        if op.name in LOADS and op.operands and op.result.type.kind != "ptr":
            address = self.address(index)
            return [Predicted(_stand_in(f"data of {address.buffer}", address.numbers), address.valid)]
        operands = [self._operand(index, slot) for slot in range(len(op.operands))]
        if op.name == "grant_predicate":
            value, condition = operands
            granted = condition.valid & ((condition.numbers != 0) | (not condition.exact))
            return [value._replace(valid=value.valid & granted)]
        if op.name not in _ARITHMETIC or not operands:
            return [self._varying(index)]
        numbers = _ARITHMETIC[op.name](*(operand.numbers for operand in operands))
        valid = np.logical_and.reduce([operand.valid for operand in operands])
        return [Predicted(numbers, valid, operands[0].buffer, all(operand.exact for operand in operands))]

    def _count(self, index: int) -> list[Predicted]:
        """A counter's index, flag and `last`."""
        start, step = self._operand(index, 1), self._operand(index, 3)
        period, trips = self._period(index), self._trips(index)
        if period < _FOREVER:
            trip = self._waves // period % trips
        else:
            trip = _stand_in(f"operation {index}", self._run) % trips
        exact = period * trips < _FOREVER
        return [
            Predicted(start.numbers + step.numbers * trip, self._running, exact=exact),
            Predicted(np.ones_like(trip), self._running, exact=True),
            Predicted((trip == trips - 1).astype(np.int64), self._running, exact=exact),
        ]

    def _trips(self, index: int) -> int:
        start, end, step = self._ops[index].operands[1:4]
        if isinstance(start, Const) and isinstance(end, Const) and isinstance(step, Const) and step.word:
            return min(max(1, -((start.word - end.word) // step.word)), _FOREVER)
        return _FOREVER

    def _period(self, index: int, outer: frozenset[int] = frozenset()) -> int:
        """The waves between two steps of a counter, or between two in which an `and` of `last`s is true."""
        slots = (
            range(4, len(self._ops[index].operands)) if self._ops[index].name == "loop_control" else (0, 1)
        )
        period = 1
        for edge in (self._edges.get((index, slot)) for slot in slots):
            if not edge or edge.source in outer:
                return _FOREVER
            if edge.result != _LAST and self._ops[edge.source].name != "and":
                return _FOREVER
            inner = self._period(edge.source, outer | {index})
            period = max(period, inner * (self._trips(edge.source) if edge.result == _LAST else 1))
        return min(period, _FOREVER)


def _stand_in(name: str, numbers: np.ndarray) -> np.ndarray:
    """A 16-bit hash."""
    mixed = (numbers + crc32(name.encode())) * 0x2545F4914F6CDD1D
    return (mixed ^ mixed >> 29) * 0x2545F4914F6CDD1D >> 40 & 0xFFFF
