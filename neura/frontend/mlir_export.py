"""Writes a control-flow graph of machine operations as LLVM IR."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from neura.errors import CompileError
from neura.ir import F64, I64, PTR, Address, Argument, Const, Function, Global, Op, Operand, Type, Value
from neura.ir.opcodes import LOADS, MATH, OPERATIONS, STORES
from neura.mlir.syntax import BASE_SLOTS, quoted
from neura.passes.buffers import address_of, buffers_of
from neura.passes.rewrite import remove_unreachable

_BINARY = {
    **{
        name: name
        for name in ("add", "sub", "mul", "udiv", "urem", "and", "or", "xor", "shl", "lshr", "ashr")
    },
    **{"div": "sdiv", "rem": "srem", "fadd": "fadd", "fsub": "fsub", "fmul": "fmul", "fdiv": "fdiv"},
}
_COPIES = ("constant", "data_mov", "grant_always")
_FIRST_LOCATION = 6


def llvm_text(function: Function, path: Path) -> str:
    remove_unreachable(function)
    return "\n".join(_Exporter(function, path).module()) + "\n"


def _type(type: Type) -> str:
    return {"ptr": "ptr", "int": f"i{type.bits}", "float": "float" if type.bits == 32 else "double"}[
        type.kind
    ]


def _literal(constant: Const) -> str:
    if constant.type.kind == "ptr":
        return f"inttoptr (i64 {constant.word} to ptr)" if constant.word else "null"
    if constant.type.kind == "float":
        return f"0x{Const.of(F64, constant.number).word % 2**64:016X}"
    return str(constant.word)


def _storage(buffer: Global) -> tuple[str, str]:
    """The type and the initialiser."""
    numbers = np.frombuffer(buffer.data, buffer.dtype if buffer.dtype.kind in "iuf" else np.uint8)
    type = Type("float" if numbers.dtype.kind == "f" else "int", 8 * numbers.itemsize)
    array = f"[{numbers.size} x {_type(type)}]"
    if not any(buffer.data):
        return array, "zeroinitializer"
    return array, f"[{', '.join(f'{_type(type)} {_literal(Const.of(type, x))}' for x in numbers.tolist())}]"


class _Exporter:
    def __init__(self, function: Function, path: Path) -> None:
        self.function, self.path = function, path
        self.names: dict[Operand, str] = {
            param: f"%arg{index}" for index, param in enumerate(function.entry.params)
        }
        self.locals = {
            name: b for name, b in function.globals.items() if not b.observable and not any(b.data)
        }
        self.declarations: dict[str, None] = {}
        self.locations: dict[int, int] = {}
        self.loops: list[str] = []
        self.incoming: dict[Value, list[str]] = defaultdict(list)
        self.lines: list[str] = []
        self.line = 0

    def name(self, operand: Operand) -> str:
        if isinstance(operand, Const):
            return _literal(operand)
        if isinstance(operand, Argument):
            return f"%arg{operand.index}"
        if isinstance(operand, Address):
            return (
                f"%{quoted('@' + operand.name)}"
                if operand.name in self.locals
                else f"@{quoted(operand.name)}"
            )
        return self.names.setdefault(operand, f"%v{len(self.names)}")

    def typed(self, *operands: Operand) -> str:
        return ", ".join(f"{_type(operand.type)} {self.name(operand)}" for operand in operands)

    def location(self, line: int) -> int:
        return self.locations.setdefault(line, _FIRST_LOCATION + len(self.locations) + len(self.loops))

    def promise(self, line: int) -> str:
        """Marks a branch as that of a loop with independent iterations."""
        start, node = self.location(line), _FIRST_LOCATION + len(self.locations) + len(self.loops)
        self.loops.append(f'!{node} = distinct !{{!{node}, !{start}, !{{!"llvm.loop.parallel_accesses"}}}}')
        return f", !llvm.loop !{node}"

    def emit(self, text: str, result: Value | None = None) -> None:
        location = self.location(self.line)
        self.lines.append(f"  {f'{self.name(result)} = ' if result else ''}{text}, !dbg !{location}")

    def temporary(self, text: str, type: Type) -> Value:
        self.emit(text, result := Value(type))
        return result

    def module(self) -> Iterator[str]:
        function = self.function
        pointed = buffers_of(function)
        written = set().union(
            *(pointed(address_of(op)) for op in function.ops() if op.name in STORES | {"memset"})
        )
        unwritten = {name for name in function.globals if written.isdisjoint((Address(name), None))}
        bodies: dict[int, list[str]] = {}
        for label, block in function.blocks.items():
            self.lines = bodies[label] = []
            for op in block.ops:
                self.line = op.line
                self.operation(op, label)
        for name, buffer in function.globals.items():
            if name not in self.locals:
                linkage = "global" if buffer.observable or name not in unwritten else "internal constant"
                yield f"@{quoted(name)} = {linkage} {' '.join(_storage(buffer))}, align 16"
        params = ", ".join(f"{_type(param.type)} %arg{index}" for index, param in enumerate(function.params))
        returned = next(
            (_type(op.operands[0].type) for op in function.ops() if op.name == "return" and op.operands),
            "void",
        )
        yield f"define {returned} @{quoted(function.name)}({params}) !dbg !3 {{"
        yield from (
            f"  {self.name(Address(name))} = alloca {_storage(b)[0]}, align 16"
            for name, b in self.locals.items()
        )
        yield f"  br label %b{next(iter(function.blocks))}"
        for label, block in function.blocks.items():
            yield f"b{label}:"
            for param in () if block is function.entry else block.params:
                yield f"  {self.name(param)} = phi {_type(param.type)} {', '.join(self.incoming[param])}"
            yield from bodies[label]
        yield "}"
        yield from self.declarations
        yield from self.debug_information()
        yield from self.loops

    def debug_information(self) -> Iterator[str]:
        yield "!llvm.dbg.cu = !{!0}\n!llvm.module.flags = !{!2}"
        yield "!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: LineTablesOnly)"
        yield f'!1 = !DIFile(filename: {quoted(str(self.path.absolute()))}, directory: "")'
        yield '!2 = !{i32 2, !"Debug Info Version", i32 3}'
        fields = "file: !1, type: !4, spFlags: DISPFlagDefinition, unit: !0"
        yield f"!3 = distinct !DISubprogram(name: {quoted(self.function.name)}, {fields})"
        yield "!4 = !DISubroutineType(types: !5)\n!5 = !{}"
        yield from (
            f"!{node} = !DILocation(line: {line}, scope: !3)" for line, node in self.locations.items()
        )

    def operation(self, op: Op, label: int) -> None:
        if op.jumps:
            self.branch(op, label)
        elif op.name == "return":
            self.emit(f"ret {self.typed(*op.operands) or 'void'}")
        elif op.name in STORES:
            self.emit(f"store {self.typed(op.operands[0], self.address(op))}")
        elif op.name == "memset":
            intrinsic = f"llvm.memset.p0.{_type(op.operands[2].type)}"
            self.emit(self.call("void", intrinsic, *op.operands, Const(Type("int", 1), 0)))
        else:
            self.emit(self.expression(op), op.results[0])

    def branch(self, op: Op, label: int) -> None:
        """Each jump passes through a block of its own, as both may have one target and different values."""
        ways = [f"b{label}.{way}" for way in range(len(op.jumps))]
        self.emit("br " + ", ".join([*map(self.typed, op.operands), *(f"label %{way}" for way in ways)]))
        for way, jump in zip(ways, op.jumps, strict=True):
            self.lines.append(f"{way}:")
            self.emit(
                f"br label %b{jump.label}"
                + (self.promise(op.attrs["parallel"]) if "parallel" in op.attrs else "")
            )
            for param, arg in zip(self.function.blocks[jump.label].params, jump.args, strict=True):
                self.incoming[param].append(f"[{self.name(arg)}, %{way}]")

    def call(self, returned: str, callee: str, *operands: Operand) -> str:
        self.declarations[f"declare {returned} @{callee}({', '.join(_type(x.type) for x in operands)})"] = (
            None
        )
        return f"call {returned} @{callee}({self.typed(*operands)})"

    def address(self, op: Op) -> Operand:
        address, *indices = op.operands[BASE_SLOTS.get(op.name, op.name in STORES) :]
        if len(indices) != len(op.attrs.get("strides", ())) or address.type != PTR:
            raise self.refusal(op, "has lost its element type, so it can be mapped but not run")
        steps = [
            *zip(indices, op.attrs.get("strides", ()), strict=True),
            (Const(I64, op.attrs.get("offset", 0)), 1),
        ]
        for index, stride in steps:
            if stride < 0:
                index = self.temporary(f"sub {_type(index.type)} 0, {self.name(index)}", index.type)
            address = self.temporary(
                f"getelementptr inbounds [{abs(stride)} x i8], {self.typed(address, index)}", PTR
            )
        return address

    def expression(self, op: Op) -> str:
        name, operands, type = op.name, op.operands, op.result.type if op.results else PTR
        pair = f"{self.typed(operands[0])}, {self.name(operands[1])}" if len(operands) > 1 else ""
        if name in _BINARY:
            return f"{_BINARY[name]}{' nsw' * bool(op.attrs.get('nsw'))} {pair}"
        if body := OPERATIONS[name].body:
            inner = self.temporary(f"{body[0]} {pair}", type)
            return f"{body[1]} {self.typed(inner)}, {self.name(operands[2])}"
        if name in ("icmp", "fcmp"):
            return f"{name} {op.attrs['cmpType']} {pair}"
        if name in ("sel", "fneg"):
            return f"{'select' if name == 'sel' else name} {self.typed(*operands)}"
        if name == "not":
            zero = self.temporary(f"icmp eq {self.typed(*operands)}, 0", Type("int", 1))
            return f"select {self.typed(zero, Const(type, 1), Const(type, 0))}"
        if name in LOADS:
            return f"load {_type(type)}, {self.typed(self.address(op))}"
        if name in (*_COPIES, "gep", "cast", "sext", "zext"):
            source = self.address(op) if name == "gep" else operands[0]
            kind = {("ptr", "int"): "ptrtoint", ("int", "ptr"): "inttoptr"}.get((source.type.kind, type.kind))
            kind = kind or ("bitcast" if source.type == type else op.attrs.get("cast_type", name))
            return f"{kind} {self.typed(source)} to {_type(type)}"
        if name in ("fmin", "fmax", "fabs", "fsqrt"):
            return self.call(
                _type(type),
                f"llvm.{op.attrs.get('nan_semantic', name.replace('fs', 's'))}.f{type.bits}",
                *operands,
            )
        if name in MATH:
            return self.call(_type(type), name + "f" * (type.bits == 32), *operands)
        raise self.refusal(op, "cannot be part of a kernel that is to be compiled; use neura interpret")

    def refusal(self, op: Op, cause: str) -> CompileError:
        return CompileError(f"{self.path}:{op.line}: neura.{op.name} {cause}")
