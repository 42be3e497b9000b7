"""The `llvm` dialect as `mlir-translate --import-llvm` writes it, much of which xDSL's own cannot read.

Operations get the properties of their generic form.
"""

from xdsl.dialects import builtin
from xdsl.dialects.builtin import DenseArrayBase, IntegerAttr, StringAttr, SymbolRefAttr, i1, i32, i64
from xdsl.parser import Parser

from neura.mlir.operations import Form
from neura.mlir.verify import FLOAT_PREDICATES, INT_PREDICATES

DYNAMIC = -(1 << 31)
"""In `rawConstantIndices`: the index is the next operand."""
SAME_TYPE = (
    *("add", "sub", "mul", "sdiv", "udiv", "srem", "urem", "and", "or", "xor", "shl", "lshr", "ashr"),
    *("fadd", "fsub", "fmul", "fdiv", "frem", "fneg", "freeze"),
)
CONVERSIONS = (
    *("trunc", "zext", "sext", "sitofp", "uitofp", "fptosi", "fptoui", "fpext", "fptrunc"),
    *("bitcast", "ptrtoint", "inttoptr"),
)
HINTS = ("intr.lifetime.", "intr.assume", "intr.dbg.", "intr.experimental.noalias.scope.decl")
_FLAGS = ("exact", "disjoint", "nneg", "volatile", "inbounds", "nuw", "nusw", "tail", "fastcc", "ccc")


class UnknownSyntax(Exception):
    """An `llvm` operation that no kernel may hold. A host function that has one is kept as text."""


class LlvmForm(Form):
    def read(self, name: str) -> None:
        while self.parser.parse_optional_keyword_in(_FLAGS):
            self.accept("|")
        if name in SAME_TYPE or name in CONVERSIONS:
            self.arithmetic(converts=name in CONVERSIONS)
        elif name in ("icmp", "fcmp"):
            self.comparison(INT_PREDICATES if name == "icmp" else FLOAT_PREDICATES)
        elif name.startswith(HINTS):
            self.hint()
        elif name.startswith("intr.") or name == "call":
            self.call(named=name == "call")
        elif name in ("br", "cond_br", "switch", "return", "unreachable"):
            self.terminator(name)
        elif name.startswith("mlir."):
            self.constant(name)
        elif name in ("select", "load", "store"):
            names = self.names()
            self.attributes(":")
            types = self.types()
            if name == "load":
                self.result("->")
            self.results += types[1:] if name == "select" else []
            self.resolve(names, types + types[1:] * (name == "select"))
        elif name in ("alloca", "getelementptr"):
            self.address(name)
        else:
            raise UnknownSyntax(f"an array cannot run llvm.{name}")

    def arithmetic(self, converts: bool) -> None:
        names = self.names()
        if self.accept("overflow"):
            flags = self.parser.parse_comma_separated_list(
                Parser.Delimiter.ANGLE, self.parser.parse_identifier
            )
            self.attrs["overflowFlags"] = StringAttr(" ".join(flags))
        self.attributes(":")
        type = self.parser.parse_type()
        self.resolve(names, [type] * len(names))
        if converts:
            self.result("to")
        else:
            self.results.append(type)

    def comparison(self, predicates: tuple[str, ...]) -> None:
        if (predicate := self.parser.parse_str_literal().lstrip("_")) not in predicates:
            self.parser.raise_error(f"'{predicate}' is not one of {', '.join(predicates)}")
        self.attrs["predicate"] = IntegerAttr(predicates.index(predicate), i64)
        self.arithmetic(converts=False)
        type = self.results.pop()
        self.results.append(
            builtin.VectorType(i1, type.get_shape()) if isinstance(type, builtin.VectorType) else i1
        )

    def hint(self) -> None:
        """These tell an optimiser things and do nothing, so only their operands are read."""
        while not self.line_ends() and not (names := self.names()):
            if not (self.accept(",") or self.accept("=")):
                self.parser.parse_attribute()
        if not self.line_ends():
            self.attributes(":")
            self.resolve(names, self.types())

    def call(self, named: bool) -> None:
        if named:
            if (callee := self.parser.parse_optional_symbol_name()) is None:
                raise UnknownSyntax("an array cannot call through a pointer")
            self.attrs["callee"] = SymbolRefAttr(callee)
        if not self.accept("("):
            raise UnknownSyntax("an array cannot run this intrinsic")
        names = self.names()
        self.expect(")")
        if self.accept("vararg"):
            with self.parser.in_parens():
                self.parser.parse_type()
        self.signature(names)

    def signature(self, names: list) -> None:
        def marked_type() -> builtin.Attribute:
            type = self.parser.parse_type()
            self.parser.parse_optional_attr_dict()
            return type

        self.attributes(":")
        self.resolve(names, self.parser.parse_comma_separated_list(Parser.Delimiter.PAREN, marked_type))
        self.expect("->")
        several = self.parser.parse_optional_comma_separated_list(Parser.Delimiter.PAREN, marked_type)
        self.results += [self.parser.parse_type()] if several is None else several

    def constant(self, name: str) -> None:
        if name == "mlir.constant":
            with self.parser.in_parens():
                self.attrs["value"] = self.parser.parse_attribute()
        elif name == "mlir.addressof":
            self.attrs["global_name"] = SymbolRefAttr(self.parser.parse_symbol_name())
        self.attributes()
        self.result(":")

    def address(self, name: str) -> None:
        names = [self.parser.parse_unresolved_operand()]
        if name == "alloca":
            self.expect("x")
            self.attrs["elem_type"] = self.parser.parse_type()
            self.signature(names)
            return

        def index() -> int:
            if (operand := self.parser.parse_optional_unresolved_operand()) is None:
                return self.parser.parse_integer()
            names.append(operand)
            return DYNAMIC

        indices = self.parser.parse_comma_separated_list(Parser.Delimiter.SQUARE, index)
        self.attrs["rawConstantIndices"] = DenseArrayBase.from_list(i32, indices)
        self.signature(names)
        self.expect(",")
        self.attrs["elem_type"] = self.parser.parse_type()

    def jump(self) -> None:
        self.labels.append(self.parser.parse_successor())
        if self.accept("("):
            self.typed_operands()
            self.expect(")")

    def terminator(self, name: str) -> None:
        if name == "cond_br":
            self.resolve([self.parser.parse_unresolved_operand()], [i1])
            if self.accept("weights"):
                with self.parser.in_parens():
                    self.parser.parse_attribute()
            for _ in range(2):
                self.expect(",")
                self.jump()
        elif name == "br":
            self.jump()
        elif name == "switch":
            self.switch()
        elif name == "return":
            self.typed_operands()
        self.attributes()

    def switch(self) -> None:
        def case() -> int:
            value = self.parser.parse_integer()
            self.expect(":")
            self.jump()
            return value

        names = self.names()
        self.expect(":")
        self.resolve(names, [self.parser.parse_type()])
        self.expect(",")
        self.jump()
        values = self.parser.parse_comma_separated_list(Parser.Delimiter.SQUARE, case)
        self.attrs["case_values"] = DenseArrayBase.from_list(i64, values)
