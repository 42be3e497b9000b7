"""Gets values from one phase to the next: by rematerialisation where it is cheap, else through memory.

A value that a phase loads costs a slot in every wave, and hides from the optimiser how it was computed. So
addresses, bounds and guards are computed again from the arguments and the few values that must be kept.
"""

from typing import Any

import numpy as np

from neura.ir import I32, I64, PTR, Address, Const, Function, Global, Op, Operand, Type, Value
from neura.ir.opcodes import DIVISIONS, LOADS
from neura.ir.records import integer_dtype
from neura.ir.size import likely_size
from neura.passes.buffers import buffers_of
from neura.passes.phases.loop_forest import constant_indices, cycles_in, forest_of, successors_of
from neura.passes.rewrite import producers_of

SPILLS = Address("neura.spills")
"""The local buffer that holds the values which outlive their phase."""

_MAX_REPEATED_OPS = 3
_TRANSPARENT = frozenset({"constant", "sext", "zext", "cast", "add", "sub", "icmp"})
_I16 = Type("int", 16)


class LiveValues:
    def __init__(self, function: Function) -> None:
        self._producers = producers_of(function)
        self._buffers = buffers_of(function)
        loops = cycles_in(forest_of(successors_of(function)))
        self._indices = dict(constant_indices(function, loops).values())
        self._recipes: dict[Value, tuple[frozenset[Value], float]] = {}
        for label in successors_of(function):
            for op in function.blocks[label].ops:
                self._find_recipe(op)
        self._slots: dict[Value, int] = {}
        self._bytes = 0

    def spilled(self, value: Value) -> frozenset[Value]:
        """What must be in memory for a later phase to have this value."""
        return self._recipes[value][0] if value in self._recipes else frozenset([value])

    def buffer(self) -> dict[str, Global]:
        data = bytes(self._bytes + -self._bytes % 8)
        return {SPILLS.name: Global(data, np.dtype(np.int64), observable=False)} if data else {}

    def restore(
        self, value: Value, ops: list[Op], restored: set[Value], spilled: set[Value], line: int
    ) -> None:
        """Appends operations that define `value`, unless it is among those `restored`.

        The phase may have stored an index's exit value by the time that a wave after its return loads it, so
        the range of one that is `spilled` here has that too: no load is speculated past its buffer.
        """
        if value in restored:
            return
        restored.add(value)
        if value in self._recipes:
            op = self._producers[value]
            for operand in op.operands:
                if isinstance(operand, Value):
                    self.restore(operand, ops, restored, spilled, line)
            ops.append(Op(op.name, [*op.operands], [value], {**op.attrs}, line=line))
            return
        stored, base = self._stored_type(value), self._base(value)
        known = {"range": _ends(self._indices[value], value in spilled)} if value in self._indices else {}
        loaded = _append(ops, "load", stored, [self._slot(value, ops, line)], line, **known)
        if base:
            _append(ops, "gep", PTR, [base, loaded], line, strides=(1,), offset=0)
        elif stored.bits < value.type.bits:
            _append(ops, "sext", value.type, [loaded], line)
        elif stored.bits > value.type.bits:
            _append(ops, "cast", value.type, [loaded], line, cast_type="trunc")
        ops[-1].results = [value]

    def spill(self, value: Value, given: Operand, ops: list[Op], line: int) -> None:
        """Appends operations that put `given` where later phases look for `value`."""
        stored = self._stored_type(value)
        if base := self._base(value):
            ends = [_append(ops, "cast", I64, [end], line, cast_type="bitcast") for end in (given, base)]
            given = _append(ops, "sub", I64, [*ends], line)
        if stored.bits < given.type.bits:
            given = _append(ops, "cast", stored, [given], line, cast_type="trunc")
        elif stored.bits > given.type.bits:
            given = _append(ops, "zext", stored, [given], line)
        ops.append(Op("store", [given, self._slot(value, ops, line)], line=line))

    def _find_recipe(self, op: Op) -> None:
        if not op.results or op.name in LOADS or op.name in DIVISIONS:
            return
        inputs = [operand for operand in op.operands if isinstance(operand, Value)]
        roots = frozenset[Value]().union(*map(self.spilled, inputs))
        size = 1.0 + sum(self._recipes[value][1] for value in inputs if value in self._recipes)
        scales = op.name in ("mul", "shl", "and") and isinstance(op.operands[1], Const)
        is_cheap = not roots or (len(roots) == 1 and (scales or op.name in _TRANSPARENT))
        # What folds into an address is free, but chains of it must end too.
        size -= 0.9 * (not likely_size([op.name]))
        if (is_cheap and size <= _MAX_REPEATED_OPS) or (op.name == "gep" and size <= 4 * _MAX_REPEATED_OPS):
            self._recipes[op.result] = roots, size

    def _base(self, value: Value) -> Operand | None:
        """A pointer into one buffer is kept as an offset: a loaded pointer might alias anything."""
        buffers = self._buffers(value)
        return next(iter(buffers)) if len(buffers) == 1 else None

    def _stored_type(self, value: Value) -> Type:
        if value.type.kind != "int":
            return I32 if self._base(value) else value.type
        whole = Type("int", 8 * integer_dtype(max(8, value.type.bits)).itemsize)
        most = max(map(abs, _ends(self._indices[value], True))) if value in self._indices else 1 << 63
        return next((type for type in (_I16, I32) if most < 1 << type.bits - 1 < 1 << whole.bits), whole)

    def _slot(self, value: Value, ops: list[Op], line: int) -> Value:
        if value not in self._slots:
            size = self._stored_type(value).size
            self._slots[value] = self._bytes + -self._bytes % size
            self._bytes = self._slots[value] + size
        return _append(ops, "gep", PTR, [SPILLS], line, strides=(), offset=self._slots[value])


def _ends(indices: range, with_exit: bool) -> tuple[int, int]:
    last = indices[-1] + with_exit * indices.step
    return min(indices[0], last), max(indices[0], last)


def _append(ops: list[Op], name: str, type: Type, operands: list[Operand], line: int, **attrs: Any) -> Value:
    ops.append(Op(name, operands, [Value(type)], attrs, line=line))
    return ops[-1].result
