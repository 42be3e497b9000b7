"""The `neura` operations in xDSL: their custom syntax, and what makes one well formed."""

from collections.abc import Sequence
from functools import cache
from typing import Self

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Attribute, Block, Operation, OpTraits, SSAValue
from xdsl.parser import Parser, UnresolvedOperand

from neura.errors import Unsupported
from neura.ir.opcodes import ANY, OPERATIONS, RETURNS, STORES
from neura.mlir.syntax import OperationText, immediate_slot

NO_PREDICATE = "no operation has a predicate operand: the valid bit lives in !neura.data<T, i1>"
_NO_RESULT = STORES | RETURNS | {"memset", "ctrl_mov", "yield", "br", "cond_br"}
_REQUIRED = {"icmp": "cmpType", "fcmp": "cmpType", "cast": "cast_type", "loop_control": "iterationType"}


class PlainOp(Operation):
    """An operation that is checked by hand: declaring a hundred in IRDL would slow every start."""

    traits = OpTraits(lambda: ())


class NeuraOp(PlainOp):
    """All attributes are kept in `attributes`; printing says which of them are properties."""

    @property
    def mnemonic(self) -> str:
        return self.name.removeprefix("neura.")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        form = _Form(parser)
        form.read(cls.name.removeprefix("neura."))
        return cls.create(
            operands=form.operands, result_types=form.results, attributes=form.attrs, successors=form.labels
        )

    def tidy(self) -> None:
        """Drops what says nothing: upstream's old `predicate`, and sizes that the operands imply."""
        merged = self.properties | self.attributes
        self.properties = {}
        self.attributes = {
            key: merged[key] for key in merged if key not in ("predicate", "operandSegmentSizes")
        }

    def immediates(self) -> dict[int, str]:
        """The attributes that stand for operands, by the operand's place."""
        slots = ((immediate_slot(self.mnemonic, key), key) for key in self.attributes)
        return {slot: key for slot, key in slots if slot is not None}

    def check(self) -> None:
        name, immediates = self.mnemonic, self.immediates()
        fewest, most = OPERATIONS[name].operands
        if len(self.successors) != {"br": 1, "cond_br": 2}.get(name, 0) or self.regions:
            raise Unsupported(f"{self.name} has the wrong number of successors or regions")
        if self.successors:
            fewest = most = fewest + sum(len(block.args) for block in self.successors)
        count = len(self.operands) + len(immediates)
        if not fewest <= count <= most:
            wanted = f"at least {fewest}" if most == ANY else " or ".join(map(str, sorted({fewest, most})))
            message = f"{self.name} takes {wanted} operand{'s' * (wanted[-2:].strip() != '1')}, not {count}"
            raise Unsupported(f"{message}; {NO_PREDICATE}" if count > most else message)
        if stray := [key for slot, key in immediates.items() if slot >= count or self.successors]:
            raise Unsupported(f"{self.name} has no operand for '{stray[0]}' to stand for")
        if len(self.results) not in ((2, 3) if name == "loop_control" else (name not in _NO_RESULT,)):
            raise Unsupported(f"{self.name} cannot have {len(self.results)} results")
        if name in _REQUIRED and not isinstance(self.attributes.get(_REQUIRED[name]), StringAttr):
            raise Unsupported(f"{self.name} needs the text attribute '{_REQUIRED[name]}'")

    def statement(self, attrs: dict[str, str]) -> OperationText:
        types, results = [str(type) for type in self.operand_types], [str(type) for type in self.result_types]
        jumps = [(block, len(block.args)) for block in self.successors]
        return OperationText(self.mnemonic, list(self.operands), types, results, attrs, jumps)


@cache
def neura_op(mnemonic: str) -> type[NeuraOp]:
    return type(mnemonic, (NeuraOp,), {"name": f"neura.{mnemonic}"})


class Form:
    """The parts of an operation in custom syntax, gathered as they are read."""

    def __init__(self, parser: Parser) -> None:
        self.parser = parser
        self.operands: list[SSAValue] = []
        self.results: list[Attribute] = []
        self.attrs: dict[str, Attribute] = {}
        self.labels: list[Block] = []

    def expect(self, text: str) -> None:
        self.parser.parse_characters(text)

    def accept(self, text: str) -> bool:
        return self.parser.parse_optional_characters(text) is not None

    def line_ends(self) -> bool:
        text, position = self.parser.lexer.input.content, self.parser.pos
        return not text[text.rfind("\n", 0, position) + 1 : position].strip()

    def names(self) -> list[UnresolvedOperand]:
        first, other = self.parser.parse_optional_unresolved_operand, self.parser.parse_unresolved_operand
        return self.parser.parse_optional_undelimited_comma_separated_list(first, other) or []

    def types(self) -> list[Attribute]:
        return self.parser.parse_comma_separated_list(Parser.Delimiter.NONE, self.parser.parse_type)

    def resolve(self, names: Sequence[UnresolvedOperand], types: Sequence[Attribute]) -> None:
        self.operands += self.parser.resolve_operands(names, types, self.parser.pos)

    def typed_operands(self) -> None:
        """`%a, %b : T, U`, or nothing."""
        if names := self.names():
            self.expect(":")
            self.resolve(names, self.types())

    def attributes(self, then: str = "") -> None:
        self.attrs |= self.parser.parse_optional_attr_dict()
        if then:
            self.expect(then)

    def result(self, after: str = "") -> None:
        if after:
            self.expect(after)
        self.results.append(self.parser.parse_type())


class _Form(Form):
    def read(self, name: str) -> None:
        match name:
            case "reserve":
                self.attributes()
                self.result(":")
            case "grant_predicate" | "phi_start" | "sext" | "zext":
                names = self.names()
                self.attributes(":")
                self.resolve(names, self.types())
                self.result("->")
            case "ctrl_mov":
                names = self.names()
                self.expect("->")
                names += self.names()
                self.attributes(":")
                self.resolve(names, [self.parser.parse_type(), self.parser.parse_type()])
            case "return_value" | "return_void" | "yield" | "alloca":
                if not self.line_ends():
                    self.typed_operands()
                    self.attributes()
                if name == "alloca":
                    self.result("->")
            case "fmin" | "fmax":
                self.extremum()
            case "load_indexed" | "store_indexed":
                self.indexed(stores=name == "store_indexed")
            case "br" | "cond_br":
                self.branch(("then", "else") if name == "cond_br" else ())
            case _:
                self.parser.raise_error(
                    f'neura.{name} is written "neura.{name}"(operands) : (types) -> types'
                )

    def extremum(self) -> None:
        with self.parser.in_angle_brackets():
            self.attrs["nan_semantic"] = StringAttr(self.parser.parse_str_literal())
        with self.parser.in_parens():
            names = self.names()
            others = self.types() if self.accept(":") else []
        self.attributes(":")
        self.resolve(names, [self.parser.parse_type(), *others])
        self.result("->")

    def indexed(self, stores: bool) -> None:
        value = self.names() if stores else []
        if stores:
            self.expect("to")
        base = self.names()
        with self.parser.in_square_brackets():
            indices = self.names()
            index_types = self.types() if self.accept(":") and indices else []
        base_types = [self.parser.parse_type()] if base else []
        self.attributes(":")
        element = [self.parser.parse_type()]
        self.results += [] if stores else element
        self.resolve([*value, *base, *indices], [*element * stores, *base_types, *index_types])

    def branch(self, keywords: Sequence[str]) -> None:
        self.typed_operands()
        for keyword in keywords or [""]:
            if keyword:
                self.expect(keyword)
                self.typed_operands()
            self.expect("to")
            self.labels.append(self.parser.parse_successor())
        self.attributes()
