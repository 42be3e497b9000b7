"""Retypes LLVM IR that was made for another target, so that on ours each field stays at its offset."""

import re
from collections.abc import Collection
from dataclasses import replace

from neura.errors import CompileError, Unsupported
from neura.ir import Type
from neura.llvm.structure.function import LlvmFunction
from neura.llvm.structure.instruction import LlvmInstruction, TypedValue
from neura.llvm.structure.module import LlvmModule
from neura.llvm.structure.syntax import (
    ArrayType,
    LlvmType,
    Tokens,
    references,
    size_of,
    split,
    with_token_replaced,
)

_DEFAULTS = "p:64:64-i8:8-i16:16-i32:32-i64:32-f32:32-f64:64"
"""LLVM's, for what a layout leaves out."""
_TYPE_OF_CONSTANT_ADDRESS = re.compile(r"getelementptr[a-z ]*\((?!i\d+,|%)")


class DataLayout:
    def __init__(self, text: str) -> None:
        entries = [entry.split(":") for entry in f"{_DEFAULTS}-{text}".split("-")]
        self._entries = {"p" if name == "p0" else name: numbers for name, *numbers in entries}
        if "E" in self._entries:
            raise Unsupported("it is for a big-endian target, and an array is little-endian")
        self.pointer_bits = int(self._entries["p"][0])

    def alignment(self, type: Type) -> int:
        numbers = self._entries.get(f"{type.kind[0]}{type.bits}") if type.kind != "ptr" else None
        return int(numbers[0]) // 8 if numbers else size_of(type)


def retargeted(module: LlvmModule, layout: DataLayout) -> LlvmModule:
    return _Retargeting(module, layout).run()


class _Retargeting:
    """Narrow pointers inside types become integers, and structs with less padding become packed."""

    def __init__(self, module: LlvmModule, layout: DataLayout) -> None:
        self._module, self._layout = module, layout
        self._pointer = "ptr" if layout.pointer_bits == 64 else f"i{layout.pointer_bits}"
        self._declared = {name: self._narrowed(body) for name, body in module.types.items()}
        self._types = dict(self._declared)
        self._refusal = (
            f"{layout.pointer_bits}-bit pointers in memory are not supported; compile for a 64-bit target"
        )

    def run(self) -> LlvmModule:
        # Inner structs first, since packing one can move the fields of another.
        for name in sorted(self._types, key=self._depth):
            if not self._agrees(name) and self._types[name].startswith("{"):
                self._types[name] = f"<{self._types[name]}>"
        variables = {
            name: replace(one, contents=self._contents(one.contents))
            for name, one in self._module.variables.items()
        }
        functions = {name: self._function(function) for name, function in self._module.functions.items()}
        return replace(self._module, types=self._types, variables=variables, functions=functions)

    def _depth(self, name: str) -> int:
        inner = (other for other in re.findall(r'%"[^"]*"|%[-\w$.]+', self._types[name]))
        return 1 + max(map(self._depth, inner), default=0)

    def _narrowed(self, text: str) -> str:
        return with_token_replaced(text, "ptr", self._pointer)

    def _agrees(self, type: str) -> bool:
        theirs = Tokens(type, self._declared, self._layout.alignment).type()
        return _offsets(theirs) == _offsets(Tokens(type, self._types).type())

    def _type(self, text: str) -> str:
        if not self._agrees(narrowed := self._narrowed(text)):
            raise Unsupported(f"its target lays out {text} in a way that is not supported")
        return narrowed

    def _contents(self, contents: str) -> str:
        first, *rest = split(contents, ",")
        if self._pointer != "ptr" and references(first):
            raise Unsupported(self._refusal)
        self._type(split(first, " ")[0])
        return ", ".join([self._constant(first), *rest])

    def _constant(self, text: str) -> str:
        type, *words = split(text, " ")
        value = " ".join(words)
        if brackets := re.fullmatch(r"(<?\{|\[)(.*)(\}>?|\])", value):
            opening, inside, closing = brackets.groups()
            value = f"{opening}{', '.join(map(self._constant, split(inside, ',')))}{closing}"
            value = f"<{value}>" if self._types.get(type) != self._declared.get(type) else value
        return f"{self._narrowed(type)} {'zeroinitializer' if value == 'null' else value}"

    def _function(self, function: LlvmFunction) -> LlvmFunction:
        variables = {
            one.result for one in function.instructions() if one.opcode == "alloca" and one.fields[0] == "ptr"
        }

        def rewrite(one: LlvmInstruction) -> list[LlvmInstruction]:
            try:
                return [self._instruction(one, variables)]
            except Unsupported as reason:
                raise CompileError(f"{self._module.place(one)}: {reason}") from None

        return function.rewritten(rewrite)

    def _instruction(self, one: LlvmInstruction, pointer_variables: Collection[str]) -> LlvmInstruction:
        for address in _TYPE_OF_CONSTANT_ADDRESS.finditer(one.operands):
            if self._type(type := split(one.operands[address.end() :], ",")[0]) != type:
                raise Unsupported(self._refusal)
        if one.opcode in ("load", "store"):
            type = split(one.operands.removeprefix("volatile "), " ")[0].rstrip(",")
            if self._type(type) != type and TypedValue.parse(one.fields[1]).value not in pointer_variables:
                raise Unsupported(self._refusal)
        if one.opcode == "inttoptr" and self._pointer != "ptr":
            raise Unsupported(self._refusal)
        if one.opcode in ("alloca", "getelementptr") and one.result not in pointer_variables:
            type, *rest = one.fields
            return replace(one, operands=", ".join([self._type(type), *rest]))
        return one


def _offsets(type: LlvmType) -> object:
    """Equal for two types if their numbers lie at the same places."""
    if isinstance(type, Type):
        return type
    if isinstance(type, ArrayType):
        return size_of(type), _offsets(type.element)
    return type.size, [(offset, _offsets(field)) for offset, field in type.fields]
