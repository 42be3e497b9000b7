"""An xDSL function of `neura` operations as a plain `Function`."""

from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np
from xdsl import ir
from xdsl.dialects import builtin, func

from neura.errors import Unsupported
from neura.ir import Address, Argument, Block, Const, Function, Jump, Op, Operand, Ordering, Param, Value
from neura.ir.opcodes import RETURNS
from neura.ir.records import BYTE
from neura.mlir import attributes
from neura.mlir.module import Module, lines_of
from neura.mlir.operations import NO_PREDICATE, NeuraOp
from neura.mlir.syntax import ACCESSES, BASE_SLOTS
from neura.mlir.types import (
    DataType,
    dtype_of,
    machine_type,
    memref_bytes,
    memref_strides,
    payload,
    returned_types,
)
from neura.mlir.verify import fault_in
from neura.mlir.write import plain_dtype
from neura.passes.buffers import accessed_type, address_of, buffers_of
from userfiles.errors import unknown

_OWN_ATTRIBUTES = ("accelerator", "dataflow_mode", "neura.globals", "neura.orderings", "neura.returns")
_OWN_ARG_ATTRIBUTES = ("neura.name", "neura.dtype", "neura.extent")


def convert(module: Module, source: func.FuncOp) -> Function:
    with module.blaming(source):
        return _Converter(module, source).convert()


class _Converter:
    def __init__(self, module: Module, source: func.FuncOp) -> None:
        self.module, self.source = module, source
        self.ops = [op for block in source.body.blocks for op in block.ops]
        self.labels = {block: label for label, block in enumerate(source.body.blocks)}
        self.values: dict[ir.SSAValue, Value] = {}
        self.origins: dict[Op, ir.Operation] = {}
        self.argument_types = [self.value(argument).type for argument in source.args]
        self.has_source_lines = any(lines_of(op)[0] for op in self.ops)
        self.function = Function(source.sym_name.data, [], self.returned_dtype(), {})

    def value(self, value: ir.SSAValue) -> Value:
        if value not in self.values:
            self.values[value] = Value(machine_type(value.type))
        return self.values[value]

    def convert(self) -> Function:
        function, source = self.function, self.source
        function.predicated = any(isinstance(type, DataType) for op in self.ops for type in op.result_types)
        signs = {"neura.return_value", "neura.return_void", "neura.ctrl_mov"}
        waves = function.predicated and len(self.labels) == 1 and any(op.name in signs for op in self.ops)
        function.dataflow = waves or "dataflow_mode" in source.attributes
        function.attrs = {
            key: attributes.raw(value)
            for key, value in source.attributes.items()
            if key not in _OWN_ATTRIBUTES
        }
        if "mapping_info" in source.attributes:
            function.attrs["mapping_info"] = attributes.plain(source.attributes["mapping_info"])
        self.read_own("neura.globals", self.read_globals)
        for block, label in self.labels.items():
            function.blocks[label] = Block([self.value(argument) for argument in block.args])
            for op in block.ops:
                with self.module.blaming(op):
                    if op.name != "neura.yield":
                        function.blocks[label].ops.append(self.operation(op))
        if fault := fault_in(function):
            with self.module.blaming(self.origins.get(fault.op, source) if fault.op else source):
                raise Unsupported(fault.message)
        self.read_params()
        self.read_own("neura.orderings", self.read_orderings)
        return function

    def returned_dtype(self) -> np.dtype | None:
        types = returned_types(self.source.function_type)
        if types and (named := self.source.attributes.get("neura.returns")):
            return attributes.named_dtype(attributes.plain(named))
        return dtype_of(types[0]) if types else None

    def read_own(self, key: str, read: Any) -> None:
        try:
            if key in self.source.attributes:
                read(attributes.plain(self.source.attributes[key]))
        except (AttributeError, LookupError, TypeError, ValueError):
            raise Unsupported(f"the attribute '{key}' is malformed") from None

    def read_globals(self, entries: dict[str, dict[str, Any]]) -> None:
        self.function.globals = {name: attributes.carried_buffer(entry) for name, entry in entries.items()}

    def read_orderings(self, entries: list[list[int]]) -> None:
        accesses = dict(enumerate(op for op in self.function.ops() if op.name in ACCESSES))
        self.function.orderings = [
            Ordering(accesses[a], accesses[b], range(1 << 16).index(waves)) for a, b, waves in entries
        ]

    def read_params(self) -> None:
        stated = [dict(entry.data) for entry in self.source.arg_attrs or ()] or [{} for _ in self.source.args]
        buffers = buffers_of(self.function)
        accesses = [op for op in self.function.ops() if op.name in ACCESSES - {"memset"}]
        for index, (argument, attrs) in enumerate(zip(self.source.args, stated, strict=True)):
            type, declared, extent = self.argument_types[index], payload(argument.type), 0
            if isinstance(declared, builtin.MemRefType):
                dtype, extent = dtype_of(declared.element_type), memref_bytes(declared)
            elif type.kind == "ptr":  # opaque, so its accesses tell what it holds
                own = (op for op in accesses if Argument(type, index) in buffers(address_of(op)))
                dtype = next((plain_dtype(accessed_type(op)) for op in own), BYTE)
            else:
                dtype = dtype_of(declared)
            ours = {key: attributes.plain(attrs[key]) for key in _OWN_ARG_ATTRIBUTES if key in attrs}
            dtype = attributes.named_dtype(ours["neura.dtype"]) if "neura.dtype" in ours else dtype
            if not isinstance(extent := ours.get("neura.extent", extent), int):
                raise Unsupported("the attribute 'neura.extent' is malformed")
            self.function.params.append(
                Param(str(ours.get("neura.name", f"arg{index}")), type, dtype, extent)
            )
        others = [
            {key: attributes.raw(attrs[key]) for key in attrs if key not in _OWN_ARG_ATTRIBUTES}
            for attrs in stated
        ]
        if any(others):
            self.function.attrs["arg_attrs"] = others

    def operation(self, source: ir.Operation) -> Op:
        if not isinstance(source, NeuraOp):
            raise Unsupported(f"an array cannot run {source.name}")
        immediates = source.immediates()
        attrs = {
            key: attributes.plain(value)
            for key, value in source.attributes.items()
            if key not in immediates.values()
        }
        operands: list[Operand] = [self.value(operand) for operand in source.operands]
        op = Op(source.mnemonic, operands, [self.value(result) for result in source.results], attrs)
        op.line = lines_of(source)[not self.has_source_lines]
        self.origins[op] = source
        for slot in sorted(immediates):
            self.add_immediate(op, slot, source.attributes[immediates[slot]])
        for block in reversed(source.successors):
            first = len(operands) - len(block.args)
            op.jumps.insert(0, Jump(self.labels[block], operands[first:]))
            del operands[first:]
        if op.name in BASE_SLOTS:
            self.add_strides(op, source)
        elif op.name == "alloca" and not self.function.dataflow:
            self.make_local(op, payload(source.result_types[0]))
        elif op.name in RETURNS and not self.function.dataflow:
            op.name = "return"
            del operands[
                self.function.returns is not None :
            ]  # a trigger says nothing where blocks run in turn
        return op

    def add_immediate(self, op: Op, slot: int, attribute: ir.Attribute) -> None:
        is_source = op.name in ("constant", "grant_once", "grant_always")
        if is_source and isinstance(attribute, builtin.DenseIntOrFPElementsAttr):
            op.attrs["elements"] = attributes.elements(attribute)
            return
        operand = attributes.immediate(attribute, self.argument_types)
        if is_source and isinstance(operand, Const) and operand.type.kind in ("int", op.result.type.kind):
            operand = Const.of(replace(op.result.type, spelling=""), operand.number)
        if isinstance(operand, Address) and operand.name not in self.function.globals:
            if (symbol := self.module.symbol(operand.name)) is None or isinstance(symbol, func.FuncOp):
                raise Unsupported(unknown("global", operand.name, self.module.global_names() or ["none"]))
            self.module.refuse(symbol)
            self.function.globals[operand.name] = attributes.declared_buffer(symbol)
        op.operands.insert(slot, operand)

    def add_strides(self, op: Op, source: ir.Operation) -> None:
        slot = BASE_SLOTS[op.name]
        base, indices = op.operands[slot], op.operands[slot + 1 :]
        if "strides" not in op.attrs:
            routed = {self.value(value): value for value in source.operands}
            typed = self.source.args[base.index] if isinstance(base, Argument) else routed.get(base)  # type: ignore[arg-type]
            if typed is None or not isinstance(type := payload(typed.type), builtin.MemRefType):
                return
            op.attrs["strides"], offset = memref_strides(type)
            op.attrs |= {"offset": offset} if offset else {}
        numbers = op.attrs["strides"]
        if not isinstance(numbers, list) or not all(
            isinstance(n, int) for n in (*numbers, op.attrs.get("offset", 0))
        ):
            raise Unsupported(f"the strides and offset of neura.{op.name} must be integers")
        if len(indices) != len(numbers):
            hint = f"; {NO_PREDICATE}" * (len(indices) > len(numbers))
            raise Unsupported(f"neura.{op.name} has {len(indices)} indices, not {len(numbers)}{hint}")

    def make_local(self, op: Op, type: ir.Attribute) -> None:
        """A local array of known size is a buffer of its own. Upstream's `alloca` may not give its size."""
        if isinstance(type, builtin.MemRefType) and memref_bytes(type):
            buffer = attributes.new_buffer(memref_bytes(type), dtype_of(type.element_type), False)
        elif "bytes" in op.attrs:
            buffer = attributes.new_buffer(
                op.attrs["bytes"], attributes.named_dtype(op.attrs.get("dtype", "uint8")), False
            )
        else:
            return
        taken = {*self.function.globals, *self.module.global_names()}
        name = next(name for number in count() if (name := f"local.{number}") not in taken)
        self.function.globals[name] = buffer
        op.name, op.operands, op.attrs = "constant", [Address(name)], {}
