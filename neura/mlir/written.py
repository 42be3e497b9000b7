"""Operations whose custom syntax we read for xDSL, and which print as they were written."""

import re
from functools import cache
from typing import Self

from xdsl.dialects import builtin
from xdsl.parser import Parser

from neura.mlir.llvm_syntax import LlvmForm
from neura.mlir.operations import PlainOp

OUTSIDE_LLVM = ("arith.index_castui", "arith.remf", "memref.cast", "memref.copy", "memref.global")
_NAMES = re.compile(r'"(?:[^"\\]|\\.)*"|//.*|[%^][\w$.-]+(?:#\d+)?')


class WrittenOp(PlainOp):
    @classmethod
    def parse(cls, parser: Parser) -> Self:
        form, start = _WrittenForm(parser), parser.pos
        form.read(cls.name.removeprefix("llvm."))
        written = parser.lexer.input.content[start : parser.pos]
        blanked = _NAMES.sub(
            lambda found: {"%": "%_", "^": "^_", "/": ""}.get(found[0][0], found[0]), written
        )
        return cls.create(
            operands=form.operands,
            result_types=form.results,
            properties=form.attrs | {"written": builtin.StringAttr(" ".join(blanked.split()))},
            successors=form.labels,
        )

    def pieces(self, written: str) -> list[object]:
        """Its text, with today's operands and labels in their places."""
        names = {"%_": iter(self.operands), "^_": iter(self.successors)}
        parts = re.split(r'("(?:[^"\\]|\\.)*"|[%^]_)', written)
        opening = self.name if written[:1] in "(" else f"{self.name} "
        return [opening, *(next(names[part]) if part in names else part for part in parts)]


@cache
def written_op(name: str) -> type[WrittenOp]:
    return type(name, (WrittenOp,), {"name": name})


class _WrittenForm(LlvmForm):
    def read(self, name: str) -> None:
        if name == "memref.global":
            self.memref_global()
        elif name == "memref.copy":
            names = self.names()
            self.attributes(":")
            source = self.parser.parse_type()
            self.expect("to")
            self.resolve(names, [source, self.parser.parse_type()])
        elif name in OUTSIDE_LLVM:
            self.arithmetic(converts=name != "arith.remf")
        else:
            super().read(name)

    def memref_global(self) -> None:
        self.parser.parse_optional_str_literal()
        if self.accept("constant"):
            self.attrs["constant"] = builtin.UnitAttr()
        self.attrs["sym_name"] = self.parser.parse_symbol_name()
        self.expect(":")
        if not isinstance(type := self.parser.parse_type(), builtin.MemRefType):
            self.parser.raise_error("expected a memref type")
        self.attrs["type"] = type
        if self.accept("=") and not self.accept("uninitialized"):
            self.expect("dense")
            tensor = builtin.TensorType(type.element_type, type.get_shape())
            self.attrs["initial_value"] = self.parser.parse_dense_int_or_fp_elements_attr(tensor)
        self.attributes()
