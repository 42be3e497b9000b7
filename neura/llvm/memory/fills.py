"""Removes the fills that make unset local arrays zero, wherever no input could tell.

A fill is dead if the kernel writes each byte before it reads it. That is shown by partial evaluation: the
graph is followed from the fill with only constants known, and whatever depends on inputs is stepped over.
A fill that runs once, before any access, is left to the buffer's initial contents instead.
"""

import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

from neura.ir import Address, Const, Function, Jump, Op, Operand
from neura.llvm.loops import blocks_after
from neura.llvm.memory.bulk import BulkCall
from neura.llvm.memory.pointers import Pointers
from neura.passes.rewrite import jumps_from

_MAX_STEPS = 40_000
"""Blocks followed for one fill: about a quarter of a second."""
_END = -1
_ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "xor")},
    **{"and": operator.and_, "or": operator.or_, "shl": lambda a, b: a << (b & 63)},
}


def needed_fills(function: Function, fills: Sequence[BulkCall]) -> list[BulkCall]:
    """Takes the others out of the function. Each fill is a `memset` that has not been expanded."""
    graph, needed = _AccessGraph(function), []
    for fill in fills:
        label = next(label for label, block in function.blocks.items() if fill.op in block.ops)
        buffer, start = graph.pointers.base_and_offset(fill.op.operands[0])
        length = fill.op.operands[2]
        if (
            not (isinstance(buffer, Address) and isinstance(length, Const))
            or function.globals[buffer.name].observable
        ):
            needed.append(fill)
        elif _PartialEvaluation(graph, buffer, fill.op, range(start, start + length.word)).writes_first(
            label
        ):
            function.blocks[label].ops.remove(fill.op)
        elif graph.comes_first(buffer, fill.op, label):
            function.blocks[label].ops.remove(fill.op)
            function.globals[buffer.name] = replace(function.globals[buffer.name], zeroed=True)
        else:
            needed.append(fill)
    return needed


class _AccessGraph:
    def __init__(self, function: Function) -> None:
        self.function, self.pointers = function, Pointers(function)
        self._accesses = [
            (label, op, self.pointers.buffers(op.operands[op.name == "store"]))
            for label, block in function.blocks.items()
            for op in block.ops
            if op.name in ("load", "store", "memset")
        ]

    def accesses(self, buffer: Address) -> dict[int, list[Op]]:
        found: dict[int, list[Op]] = {}
        for label, op, buffers in self._accesses:
            if buffer in buffers:
                found.setdefault(label, []).append(op)
        return found

    def comes_first(self, buffer: Address, fill: Op, label: int) -> bool:
        accesses = self.accesses(buffer)
        return accesses[label][0] is fill and not any(
            label in blocks_after(self.function, at) for at in accesses
        )

    @cached_property
    def joins(self) -> dict[int, int]:
        """Each block's immediate post-dominator."""
        import networkx as nx  # it takes long to import

        backwards: nx.DiGraph = nx.DiGraph()
        backwards.add_node(_END)
        for label, block in self.function.blocks.items():
            backwards.add_edges_from((jump.label, label) for jump in jumps_from(block) or [Jump(_END)])
        return dict(nx.immediate_dominators(backwards, _END))


class _PartialEvaluation:
    def __init__(self, graph: _AccessGraph, buffer: Address, fill: Op, filled: range) -> None:
        self._graph, self._buffer, self._fill, self._filled = graph, buffer, fill, filled
        self._accesses = graph.accesses(buffer)
        self._written, self._unwritten = bytearray(len(filled)), len(filled)
        self._params: dict[Operand, int | None] = {}
        self._results: dict[Operand, int | None] = {}
        self._regions: dict[int, tuple[set[str], dict[Operand, int | None]]] = {}

    def writes_first(self, label: int) -> bool:
        accesses = self._accesses[label]
        accesses = accesses[accesses.index(self._fill) + 1 :]
        for _ in range(_MAX_STEPS if len(self._filled) <= 64 * _MAX_STEPS else 0):
            for op in accesses:
                if op is self._fill or not self._unwritten:
                    return True
                if not self._follow(op):
                    return False
            following = self._next(label) if self._unwritten else _END
            if following in (None, _END):
                return following == _END
            label = following or 0
            accesses = self._accesses.get(label, [])
        return False

    def _follow(self, access: Op) -> bool:
        """False if it may read what has not been written."""
        offset = self._value(access.operands[-1]) if access.name != "memset" else None
        if offset is None:
            return access.name == "store"
        size = (access.results or access.operands)[0].type.size
        start, end = (
            min(max(at - self._filled.start, 0), len(self._filled)) for at in (offset, offset + size)
        )
        missing = self._written.count(0, start, end)
        if access.name == "store":
            self._written[start:end], self._unwritten = b"\1" * (end - start), self._unwritten - missing
        return access.name == "store" or not missing

    def _next(self, label: int) -> int | None:
        blocks = self._graph.function.blocks
        if not (jumps := (branch := blocks[label].ops[-1]).jumps):
            return _END
        taken = 1 if len(jumps) == 1 else self._value(branch.operands[0])
        kinds, params = self._region(label) if len(jumps) == 2 else ({"store"}, {})
        if kinds and taken is not None:
            jump = jumps[not taken]
            self._params.update(zip(blocks[jump.label].params, [*map(self._value, jump.args)], strict=True))
            self._results = {}
            return jump.label
        self._params.update(params)
        self._results = {}
        return self._graph.joins.get(label) if kinds <= {"store"} else None

    def _region(self, label: int) -> tuple[set[str], dict[Operand, int | None]]:
        """The kinds of access between a branch and its join, and what the parameters there are afterwards."""
        if label not in self._regions:
            function, join = self._graph.function, self._graph.joins.get(label, _END)
            inside = blocks_after(function, label, [join])
            kinds = {op.name for at in inside for op in self._accesses.get(at, ())}
            params: dict[Operand, int | None] = {p: None for at in inside for p in function.blocks[at].params}
            jumps = [j for at in {label, *inside} for j in jumps_from(function.blocks[at]) if j.label == join]
            for position, param in enumerate(function.blocks[join].params if jumps else ()):
                first, *others = {jump.args[position] for jump in jumps}
                params[param] = self._value(first) if isinstance(first, Const) and not others else None
            self._regions[label] = kinds, params
        return self._regions[label]

    def _value(self, operand: Operand, depth: int = 0) -> int | None:
        """A number, or an offset into the buffer, if it is the same for all inputs."""
        if isinstance(operand, Const):
            return operand.word if operand.type.kind == "int" else None
        if (op := self._graph.pointers.producers.get(operand)) is None:
            return 0 if operand == self._buffer else self._params.get(operand)
        if operand not in self._results:
            values = (
                [] if op.name == "load" or depth > 30 else [self._value(x, depth + 1) for x in op.operands]
            )
            known = [value for value in values if value is not None]
            result = _evaluated(op, known) if len(known) == len(op.operands) else None
            self._results[operand] = None if result is None else Const.of(op.result.type, result).word
        return self._results[operand]


def _evaluated(op: Op, values: list[int]) -> int | None:
    source = op.operands[0].type
    if op.name in _ARITHMETIC:
        return _ARITHMETIC[op.name](*values)
    if op.name == "gep":
        return values[0] + op.attrs["offset"] + sum(map(operator.mul, values[1:], op.attrs["strides"]))
    if op.name == "icmp" and (source.bits > 1 or op.attrs["cmpType"] in ("eq", "ne")):
        a, b = (value % 2**64 if op.attrs["cmpType"][0] == "u" else value for value in values)
        return getattr(operator, op.attrs["cmpType"][-2:])(a, b)
    if op.name == "zext" or op.attrs.get("cast_type") == "trunc":
        return values[0] % 2**source.bits
    return values[0] if op.name == "sext" and source.bits > 1 else None
