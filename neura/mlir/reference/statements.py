"""C for MLIR's functions, control flow and memory accesses."""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce

from xdsl.dialects import builtin, func
from xdsl.ir import Block, Operation, Region, SSAValue

from neura.mlir.attributes import plain, symbol_name
from neura.mlir.llvm_syntax import HINTS
from neura.mlir.module import Module, lines_of
from neura.mlir.reference import memory
from neura.mlir.reference.expressions import (
    PRELUDE,
    NoReference,
    affine_expression,
    bits_of,
    expression,
    held_type,
    signed,
    stored_type,
    wrapped,
)
from neura.state import RETURNED

_VIEWS = ("cast", "subview", "reinterpret_cast", "collapse_shape", "expand_shape", "assume_alignment")
_RELATIONS = {"ge": ">=", "le": "<=", "eq": "=="}
_Lines = Iterator[str]


def c_source(module: Module, kernel: func.FuncOp) -> str | None:
    """Defines the kernel under its own symbol. None if something in it has no spelling in C."""
    try:
        return _Program(module, kernel).text()
    except NoReference:
        return None


class _Program:
    def __init__(self, module: Module, kernel: func.FuncOp) -> None:
        self._module, self._kernel = module, kernel
        self._names: dict[object, str] = {}
        self._definitions: dict[str, str] = {}

    def text(self) -> str:
        self._symbol(self._kernel.sym_name.data)
        return "\n".join([PRELUDE, *self._definitions.values(), ""])

    def _name(self, item: object) -> str:
        return self._names.setdefault(item, f"v{len(self._names)}")

    def _all(self, values: Iterable[SSAValue]) -> list[str]:
        return [*map(self._name, values)]

    def _symbol(self, symbol: str) -> str:
        """Defines it, after all that it uses."""
        if symbol not in self._definitions:
            if (op := self._module.symbol(symbol)) is None:
                raise NoReference
            is_function = isinstance(op, func.FuncOp)
            definition = (
                self._function(op)
                if is_function
                else memory.global_definition(self._name(symbol), symbol, op)
            )
            self._definitions[symbol] = definition
        return self._name(symbol)

    def _function(self, function: Operation) -> str:
        assert isinstance(function, func.FuncOp)
        symbol, entry = function.sym_name.data, function.body.first_block
        outputs = [type for type in function.function_type.outputs if str(type) != "!llvm.void"]
        if entry is None or len(outputs) > 1:
            types = ", ".join(map(stored_type, function.function_type.inputs))
            result = stored_type(outputs[0]) if outputs else "void"
            return f'{result} {self._name(symbol)}({types}) __asm__("{symbol}");'
        declared = [f"{held_type(value.type)} {self._name(value)}" for value in entry.args]
        head = f"{held_type(outputs[0]) if outputs else 'void'} {self._name(symbol)}({', '.join(declared)})"
        blocks = (block for op in function.walk() for region in op.regions for block in region.blocks)
        values = [value for block in blocks if block is not entry for value in block.args]
        values += [value for op in function.walk() for value in op.results]
        lines = [f'{head} __asm__("{symbol}");', f"{head} {{"]
        lines += (f"{held_type(value.type)} {self._name(value)};" for value in values)
        lines += (self._set(value, self._name(value)) for value in entry.args)
        return "\n".join([*lines, *self._region(function.body, ()), "}"])

    def _set(self, value: SSAValue, source: str) -> str:
        return f"{self._name(value)} = {wrapped(source, value.type)};"

    def _pass(self, targets: Sequence[SSAValue], sources: Sequence[SSAValue]) -> str:
        """All at once, since a source may also be a target."""
        copies = (f"{held_type(value.type)} t{at} = {self._name(value)};" for at, value in enumerate(sources))
        return " ".join(
            ["{", *copies, *(f"{self._name(value)} = t{at};" for at, value in enumerate(targets)), "}"]
        )

    def _region(self, region: Region, yielded: Sequence[SSAValue]) -> _Lines:
        for block in region.blocks:
            yield f"{self._name(block)}:;"
            for op in block.ops:
                yield f"#line {lines_of(op)[1] or 1}"
                dialect, _, name = op.name.partition(".")
                if name == "yield":
                    yield self._pass(yielded, op.operands)
                elif dialect == "neura":
                    raise NoReference
                elif op.regions:
                    yield from self._structured(op, name)
                elif not name.startswith((*HINTS, "assert")):
                    yield (
                        self._branch(op, name)
                        if op.successors
                        else self._simple(op, name.removeprefix("intr."))
                    )

    def _structured(self, op: Operation, name: str) -> _Lines:
        operands, first = self._all(op.operands), op.regions[0].block
        if name == "for":
            start, end, step = self._limits(op)
            index, carried = first.args[0], first.args[1:]
            yield self._pass(carried, op.operands[len(op.operands) - len(carried) :])
            yield f"for ({self._set(index, start)} {signed(self._name(index), index.type)} < {end};"
            yield f"{self._set(index, f'{self._name(index)} + {step}')[:-1]}) {{"
            yield from (*self._region(op.regions[0], carried), "}", self._pass(op.results, carried))
        elif name == "if":
            yield f"if ({self._holds(op) if 'condition' in op.properties else operands[0]}) {{"
            yield from (
                *self._region(op.regions[0], op.results),
                "} else {",
                *self._region(op.regions[1], op.results),
                "}",
            )
        elif name == "while":
            yield self._pass(first.args, op.operands) + " for (;;) {"
            yield from (*self._region(op.regions[0], ()), *self._region(op.regions[1], first.args), "}")
        elif name == "index_switch":
            for case, region in zip(plain(op.properties["cases"]), op.regions[1:], strict=True):
                yield from (f"if ({operands[0]} == {case}l) {{", *self._region(region, op.results), "} else")
            yield from ("{", *self._region(op.regions[0], op.results), "}")
        else:
            raise NoReference

    def _limits(self, loop: Operation) -> list[str]:
        if loop.name == "scf.for":
            return [signed(self._name(value), value.type) for value in loop.operands[:3]]
        lower, upper = (loop.properties[f"{side}BoundMap"] for side in ("lower", "upper"))
        assert isinstance(lower, builtin.AffineMapAttr)
        split = lower.data.num_dims + lower.data.num_symbols
        starts, ends = (
            self._applied(lower, loop.operands[:split]),
            self._applied(upper, loop.operands[split:]),
        )
        return [_folded("most", starts), _folded("least", ends), str(plain(loop.properties["step"]))]

    def _applied(self, mapping: object, operands: Sequence[SSAValue]) -> list[str]:
        if not isinstance(mapping, builtin.AffineMapAttr):
            return self._all(operands)
        return [
            affine_expression(one, self._all(operands), mapping.data.num_dims) for one in mapping.data.results
        ]

    def _holds(self, op: Operation) -> str:
        condition, tests = op.properties["condition"], ["1"]
        assert isinstance(condition, builtin.AffineSetAttr)
        for one in condition.data.constraints:
            left, right = (
                affine_expression(x, self._all(op.operands), condition.data.num_dims)
                for x in (one.lhs, one.rhs)
            )
            tests.append(f"{left} {_RELATIONS[one.kind.name]} {right}")
        return " && ".join(tests)

    def _branch(self, op: Operation, name: str) -> str:
        passed, jumps = list(op.operands[name != "br" :]), []
        block: Block
        for block in op.successors:
            jumps.append(
                f"{{ {self._pass(block.args, passed[: len(block.args)])} goto {self._name(block)}; }}"
            )
            del passed[: len(block.args)]
        if name == "br":
            return jumps[0]
        tested = self._name(op.operands[0])
        if name == "cond_br":
            return f"if ({tested}) {jumps[0]} else {jumps[1]}"
        cases = (
            wrapped(f"{case}l", op.operand_types[0])
            for case in plain(op.properties.get("case_values") or builtin.ArrayAttr([]))
        )
        return (
            "".join(f"if ({tested} == ({case})) {jump} " for case, jump in zip(cases, jumps[1:], strict=True))
            + jumps[0]
        )

    def _simple(self, op: Operation, name: str) -> str:
        operands, parent = self._all(op.operands), op.parent_op()
        if name == "condition" and parent:
            leave = f"if (!{operands[0]}) {{ {self._pass(parent.results, op.operands[1:])} break; }}"
            return leave + self._pass(parent.regions[1].block.args, op.operands[1:])
        if name in ("return", "unreachable"):
            return self._return(op) if operands else "return;"
        if name == "store":
            return f"{self._accessed(op, 1)} = {operands[0]};"
        if name in ("memset", "memcpy", "memmove"):
            return f"__builtin_{name}({', '.join(operands[:3])});"
        if op.name == "memref.copy":
            size = memory.size_in_bytes(op.operand_types[0])
            return f"__builtin_memmove({operands[1]}, {operands[0]}, {size});"
        if name == "dealloc":
            return f"__builtin_free({operands[0]});"
        value = self._value(op, name, operands)
        return self._set(op.results[0], value) if op.results else f"{value};"

    def _return(self, op: Operation) -> str:
        value, type = self._name(op.operands[0]), op.operand_types[0]
        if op.parent_op() is not self._kernel or not isinstance(type, builtin.MemRefType):
            return f"return {signed(value, type) if bits_of(type) > 1 else value};"
        size = memory.size_in_bytes(type)
        self._definitions[RETURNED] = f'char returned[{size}] __asm__("{RETURNED}");'
        return f"return __builtin_memmove(returned, {value}, {size});"

    def _accessed(self, op: Operation, position: int) -> str:
        buffer, indices = op.operands[position], op.operands[position + 1 :]
        if op.dialect_name() == "llvm":
            return f"*({stored_type((op.results or op.operands)[0].type)} *){self._name(buffer)}"
        return memory.element(
            self._name(buffer), buffer.type, self._applied(op.properties.get("map"), indices)
        )

    def _value(self, op: Operation, name: str, operands: list[str]) -> str:
        properties, dialect = op.properties, op.dialect_name()
        if name == "load":
            return self._accessed(op, 0)
        if name == "call":
            return f"{self._symbol(symbol_name(properties['callee']))}({', '.join(operands)})"
        if name in ("get_global", "mlir.addressof"):
            return "(char *)&" + self._symbol(
                symbol_name(properties.get("name", properties.get("global_name")))
            )
        if name == "getelementptr":
            return memory.address(op, operands)
        if name in ("alloc", "alloca"):
            element = properties.get("elem_type")
            size = (
                f"{operands[0]} * sizeof({stored_type(element)})"
                if element
                else memory.size_in_bytes(op.result_types[0])
            )
            return f"__builtin_calloc(1, {size})"
        if dialect == "affine":
            return _folded(
                "most" if name == "max" else "least", self._applied(properties["map"], op.operands)
            )
        if dialect == "memref" and name in _VIEWS:
            return operands[0]
        if op.name == "memref.dim" and isinstance(type := op.operand_types[0], builtin.MemRefType):
            return f"(long[]){{{', '.join(map(str, type.get_shape()))}}}[{operands[1]}]"
        return expression(op, name, operands)


def _folded(function: str, terms: Sequence[str]) -> str:
    return reduce(lambda a, b: f"{function}({a}, {b})", terms)
