"""Turns pointers in memory into the integers of an `AddressSpace`, so that the array never stores an address.

Each pointer gets an integer twin, which is what is stored, compared and subtracted. A loaded integer becomes
a pointer again by choosing among the buffers that could be meant; usually there is one.
"""

from collections.abc import Collection

from neura.ir import I64, PTR, Address, Argument, Const, Function, Op, Operand, Value
from neura.llvm.expansions.builder import Builder
from neura.llvm.memory.address_space import SPAN, AddressSpace, Buffer
from neura.llvm.memory.pointers import Pointers
from neura.passes.buffers import accessed_type, address_of, buffers_of
from neura.passes.dead_code import remove_dead_code
from neura.passes.rewrite import reverse_postorder, substitute

_FEW_POINTEES = 3
"""Each further one costs every loaded pointer a comparison and a choice."""


def shares_pointers(function: Function, declared: bool) -> bool:
    """Whether it may exchange pointers with its caller. `declared`: the types of its inputs hold some."""
    accesses = [op for op in function.ops() if op.name in ("load", "store") and accessed_type(op) == PTR]
    if declared:
        return bool(accesses) or any(op.name == "cast" and op.result.type == PTR for op in function.ops())
    pointers = Pointers(function)
    buffers = {buffer for op in accesses for buffer in pointers.buffers(address_of(op))}
    return any(isinstance(one, Argument) or function.globals[one.name].observable for one in buffers)


def escaping_buffers(function: Function) -> set[Buffer]:
    """Those whose address the function may store, or turn into an integer."""
    pointed = buffers_of(function)
    values = (op.operands[0] for op in function.ops() if op.name in ("store", "cast"))
    return {buffer for value in values if value.type == PTR for buffer in pointed(value) if buffer}


def resolve_loaded_pointers(function: Function, space: AddressSpace) -> None:
    """Of a function that keeps its pointers to itself. A loaded one then no longer aliases every buffer."""
    loads = any(op.name == "load" and op.result.type == PTR for op in function.ops())
    if loads and 0 < len(pointees := escaping_buffers(function)) <= _FEW_POINTEES:
        store_pointers_as_integers(function, space, pointees)


def store_pointers_as_integers(function: Function, space: AddressSpace, pointees: Collection[Buffer]) -> None:
    """`pointees` are all the buffers that a pointer in memory may lead to."""
    _Conversion(function, space, sorted(pointees, key=space.start)).run()
    remove_dead_code(function)


class _Conversion:
    def __init__(self, function: Function, space: AddressSpace, pointees: list[Buffer]) -> None:
        self._function, self._space, self._pointees = function, space, pointees
        self._build, self._pointed = Builder(), buffers_of(function)
        self._twins: dict[Operand, Operand] = {}
        self._replacements: dict[Value, Operand] = {}

    def run(self) -> None:
        blocks = [self._function.blocks[label] for label in reverse_postorder(self._function)]
        for block in blocks:
            twins = {param: Value(I64) for param in block.params if param.type == PTR}
            self._twins.update(twins.items())
            block.params += twins.values()
        for block in blocks:
            ops, block.ops, self._build.block = block.ops, [], block
            for op in ops:
                self._build.line = op.line
                self._convert(op)
        for op in self._function.ops():
            substitute(op, self._replacements)

    def _twin(self, operand: Operand) -> Operand:
        if operand.type != PTR:
            return self._replacements.get(operand, operand) if isinstance(operand, Value) else operand
        if isinstance(operand, Argument | Address):
            return Const(I64, self._space.start(operand))
        return Const(I64, operand.word) if isinstance(operand, Const) else self._twins[operand]

    def _convert(self, op: Op) -> None:
        build, gives_pointer = self._build, bool(op.results) and op.result.type == PTR
        twins = [self._twin(operand) for operand in op.operands]
        if gives_pointer and op.name in ("load", "cast"):
            self._twins[op.result] = build.value("load", I64, *op.operands) if op.name == "load" else twins[0]
            self._replacements[op.result] = self._pointer(self._twins[op.result])
            return
        if op.name == "cast" and op.operands[0].type == PTR:
            self._replacements[op.result] = twins[0]
            return
        if gives_pointer:
            self._twins[op.result] = self._sum(op, twins) if op.name == "gep" else build.select(*twins)
        elif op.name == "store":
            op.operands[0] = twins[0]
        elif op.name == "icmp" and any(x.type == PTR and None in self._pointed(x) for x in op.operands):
            op.operands = twins
        for jump in op.jumps:
            jump.args += [self._twin(argument) for argument in jump.args if argument.type == PTR]
        build.block.ops.append(op)

    def _sum(self, address: Op, twins: list[Operand]) -> Operand:
        build, (total, *indices) = self._build, twins
        for index, stride in zip(indices, address.attrs["strides"], strict=True):
            total = build.binary(
                "add", build.binary("mul", build.resize(index, 64, signed=True), stride), total
            )
        return build.binary("add", total, address.attrs["offset"]) if address.attrs["offset"] else total

    def _pointer(self, twin: Operand) -> Operand:
        build = self._build
        base: Operand = self._pointees[0]
        for buffer in self._pointees[1:]:
            base = build.select(
                build.compare("sge", twin, self._space.start(buffer) - SPAN // 2), buffer, base
            )
        return build.address(base, 0, (build.resize(twin, 32), 1))
