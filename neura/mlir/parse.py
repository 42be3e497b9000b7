"""MLIR text to xDSL operations. Each dialect is imported when a file first names it."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from functools import cache, partial
from importlib import import_module
from math import prod
from typing import Any

from xdsl.context import Context
from xdsl.dialects import builtin, func
from xdsl.dialects.builtin import FileLineColLoc, IntAttr, LocationAttr, StringAttr
from xdsl.dialects.utils import parse_func_op_like
from xdsl.ir import Attribute, Dialect, Operation, SSAValue
from xdsl.ir.affine import AffineMap
from xdsl.irdl import IRDLOperation
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.utils.lexer import Span

from neura.ir.opcodes import OPERATIONS
from neura.mlir.llvm_syntax import UnknownSyntax
from neura.mlir.operations import NeuraOp, PlainOp, neura_op
from neura.mlir.types import DataType
from neura.mlir.written import OUTSIDE_LLVM, written_op
from userfiles.errors import unknown

MAX_NESTING = 64
MAX_ELEMENTS = 1 << 24
_DIALECTS = {
    "builtin": "Builtin",
    "func": "Func",
    "arith": "Arith",
    "math": "Math",
    "cf": "Cf",
    "scf": "Scf",
    "affine": "Affine",
    "memref": "MemRef",
}
_ALIGNMENT = re.compile(r"(?<![{,]) alignment = \d+")
"""As current MLIR writes it on buffers. It means nothing to an array."""
_TOKENS = re.compile(r'"(?:[^"\\\n]|\\.)*"|//.*|[][(){}\n]')


def _load(name: str) -> Dialect:
    return getattr(import_module(f"xdsl.dialects.{name}"), _DIALECTS[name])


@cache
def context() -> Context:
    """One for all files, since xDSL tells `!llvm.ptr` of one context from that of another."""
    known = Context(allow_unregistered=True)
    known.load_dialect(Dialect("neura", [], [DataType]))
    for name in _DIALECTS:
        known.register_dialect(name, partial(_load, name))
    return known


class Declaration(PlainOp):
    """A top-level `llvm` operation that is never rewritten: a global, or a function that only a host runs."""

    name = "llvm.declaration"


class ModuleParser(Parser):
    """Beyond xDSL's parser, it notes each operation's line and keeps the host's code as it was written."""

    def __init__(self, text: str, derived: bool = False) -> None:
        """A `derived` text is not the user's: their file is the source that its locations name."""
        self.text = text = _ALIGNMENT.sub("", text)
        self.derived = derived
        self.line_starts = [0, *(found.end() for found in re.finditer("\n", text))]
        self.depth = 0
        self.early_uses: dict[str, UnresolvedOperand] = {}
        self.aliases: list[str] = []
        self.verbatim: dict[Operation, str] = {}
        self.names: dict[SSAValue, str] = {}
        super().__init__(context(), text)

    def line(self, position: int) -> int:
        return bisect_right(self.line_starts, position)

    def parse_operation(self) -> Operation:
        start = self.pos
        self.depth += 1
        if self.depth > MAX_NESTING:
            self.raise_error(f"operations nest more than {MAX_NESTING} deep")
        if re.fullmatch(
            r"llvm\.(func|mlir\.global\w*|comdat|module_flags|linker_options)", self._current_token.text
        ):
            op = self._host_operation(start)
        else:
            op = super().parse_operation()
        self.depth -= 1
        if self.derived and isinstance(op, IRDLOperation):  # newer MLIR has more of them, all hints
            op.properties = {
                key: op.properties[key] for key in op.properties.keys() & op.get_irdl_definition().properties
            }
        if isinstance(op, NeuraOp):
            op.tidy()
        elif isinstance(op, func.FuncOp):
            self._refuse_undefined_values()
        # The column holds the line in this file; the line is the kernel's source's, where a `loc` gives it.
        source_line = op.location.line.data if isinstance(op.location, FileLineColLoc) else 0
        lines = (0, source_line) if self.derived else (source_line, self.line(start))
        op.location = FileLineColLoc(StringAttr(""), *map(IntAttr, lines))
        for loop in op.walk() if "parallel" in op.attributes else ():
            loop.location = loop.location if isinstance(loop.location, FileLineColLoc) else op.location
        return op

    def _register_ssa_definition(self, name: str, values: Sequence[SSAValue], span: Span) -> None:
        super()._register_ssa_definition(name, values, span)
        self.names |= dict.fromkeys(values, name)

    def resolve_operand(self, operand: UnresolvedOperand, type: Any) -> SSAValue[Any]:
        if operand.operand_name not in self.ssa_values:
            self.early_uses.setdefault(operand.operand_name, operand)
        return super().resolve_operand(operand, type)

    def _refuse_undefined_values(self) -> None:
        """xDSL would say so only at the end of the file, or take a later function's value of that name."""
        for name in self.forward_ssa_references:
            self.raise_error(f"%{name} is not defined", self.early_uses[name].span)
        self.early_uses.clear()

    def parse_optional_location(self) -> LocationAttr | None:
        if self._current_token.text != "loc":
            return None
        start, end = self.pos, self._balanced_end(self.pos, ")")
        self._resume_from(end)
        # We call the kernel's source by this name. A line of any other file is no line of one that we show.
        line = re.search(r'"source":(\d+):\d+', self.text[start:end])
        return FileLineColLoc(StringAttr(""), IntAttr(int(line[1]) if line else 0), IntAttr(0))

    def parse_affine_map_of_ssa_ids(self) -> tuple[AffineMap, Sequence[SSAValue[builtin.IndexType]]]:
        from neura.mlir.affine_syntax import SubscriptParser

        subscripts, spans = SubscriptParser(self._parser_state).parse_affine_map_of_ssa_ids()
        return subscripts, [
            self.resolve_operand(UnresolvedOperand(span, 0), builtin.IndexType()) for span in spans
        ]

    def _parse_alias_def(self) -> None:
        start = self.pos
        end = self._balanced_end(start, "\n")
        if re.match(r"#\w+\s*=\s*(loc\(|distinct\[)", self.text[start:end]):
            self.attribute_aliases[self._current_token.text] = builtin.UnknownLoc()
            self._resume_from(end)
        else:
            super()._parse_alias_def()
        self.aliases.append(re.sub(r"(?m)^\s*//.*", "", self.text[start : self.pos]).strip())

    def _parse_dense_literal_type(self) -> Any:
        return self._within_limit(super()._parse_dense_literal_type())

    def parse_dense_int_or_fp_elements_attr(self, type: Any) -> builtin.DenseIntOrFPElementsAttr:
        return super().parse_dense_int_or_fp_elements_attr(None if type is None else self._within_limit(type))

    def _within_limit(self, type: Any) -> Any:
        """One number may fill a whole tensor, so a short file could take any amount of memory."""
        if prod(type.get_shape()) > MAX_ELEMENTS:
            self.raise_error(f"{type} has more than {MAX_ELEMENTS} elements")
        return type

    def _get_op_by_name(self, name: str) -> type[Operation]:
        full = {"return": "func.return", "call": "func.call", "module": "builtin.module"}.get(name, name)
        dialect, _, mnemonic = (full if "." in full else f"builtin.{full}").partition(".")
        if dialect == "llvm" or name in OUTSIDE_LLVM:
            return written_op(name)
        if dialect == "neura":
            if mnemonic in OPERATIONS:
                return neura_op(mnemonic)
            self.raise_error(unknown("operation", name, (f"neura.{known}" for known in OPERATIONS)))
        if dialect not in _DIALECTS:
            self.raise_error(unknown("dialect", dialect, [*_DIALECTS, "llvm", "neura"]))
        known = _operations(dialect)
        if (op := known.get(f"{dialect}.{mnemonic}")) is None:
            self.raise_error(unknown("operation", name, known))
        return op

    def _balanced_end(self, start: int, closer: str) -> int:
        depth = 0
        for token in _TOKENS.finditer(self.text, start):
            depth += (token[0] in "([{") - (token[0] in ")]}")
            if depth <= 0 and token[0] == closer:
                return token.end()
        return len(self.text)

    def _host_operation(self, start: int) -> Operation:
        kind = self._consume_token().text
        while self.parse_optional_identifier():  # linkage, visibility, calling convention
            pass
        op = (
            self._function(start)
            if kind == "llvm.func"
            else self._declaration(start, kind == "llvm.mlir.global")
        )
        if not any(isinstance(inner, NeuraOp) for inner in op.walk()):
            written = re.sub(r"(\n\s*//.*|\s)+\Z", "", self.text[start : self.pos])
            self.verbatim[op] = written
        return op

    def _function(self, start: int) -> Operation:
        header_end = self.text.find("\n", start)
        scope = dict(self.ssa_values), self.blocks, self.forward_block_references, self.depth
        symbol = self._current_token.text[1:].strip('"')
        try:
            name, inputs, outputs, body, attrs, arg_attrs, res_attrs, _ = parse_func_op_like(
                self, reserved_attr_names=(), allow_variadic=True
            )
        except UnknownSyntax as refusal:
            line = IntAttr(self.line(self.pos))
            self.ssa_values, self.blocks, self.forward_block_references, self.depth = scope
            self.forward_ssa_references = {}
            if 'accelerator = "neura"' in self.text[start:header_end]:
                raise
            self._resume_from(self._balanced_end(start, "\n"))
            found: dict[str, Attribute] = {
                "sym_name": StringAttr(symbol),
                "refusal": StringAttr(str(refusal)),
            }
            return Declaration.create(properties=found | {"line": line})
        self.parse_optional_location()
        op = func.FuncOp(name, (inputs, outputs), body, arg_attrs=arg_attrs, res_attrs=res_attrs)
        op.attributes |= attrs.data if attrs else {}
        return op

    def parse_optional_attr_dict_with_keyword(
        self, reserved_attr_names: Any = ()
    ) -> builtin.DictionaryAttr | None:
        if self.parse_optional_keyword("comdat"):  # C++ inline functions have one before their attributes
            with self.in_parens():
                self.parse_attribute()
        return super().parse_optional_attr_dict_with_keyword(reserved_attr_names)

    def _declaration(self, start: int, is_global: bool) -> Operation:
        end = self._balanced_end(start, "\n")
        found: dict[str, Attribute] = {}
        if is_global:
            found["sym_name"] = self.parse_symbol_name()
            with self.in_parens():
                if (value := self.parse_optional_attribute()) is not None:
                    found["value"] = value
            self.parse_optional_attr_dict_with_keyword()
            self.parse_optional_attr_dict()
            if self.parse_optional_punctuation(":"):
                found["global_type"] = self.parse_type()
            if set(re.findall(r"= (llvm[\w.]+)", self.text[self.pos : end])) - {
                "llvm.mlir.zero",
                "llvm.mlir.undef",
            }:
                found["refusal"] = StringAttr("its initialiser is computed; give its value as an attribute")
        self._resume_from(end)
        return Declaration.create(properties=found)


@cache
def _operations(dialect: str) -> dict[str, type[Operation]]:
    known = {op.name: op for op in _load(dialect).operations}
    for syntax in {"affine": ("affine_syntax", "parallel_syntax"), "scf": ("parallel_syntax",)}.get(
        dialect, ()
    ):
        known |= import_module(f"neura.mlir.{syntax}").OPERATIONS
    return known
