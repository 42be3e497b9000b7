"""The `affine` syntax that xDSL lacks: `affine.if`, `affine.max` and `symbol(%n)`."""

from collections.abc import Callable, Sequence
from typing import Self

from xdsl.dialects import affine
from xdsl.dialects.builtin import AffineSetAttr, IndexType
from xdsl.ir import Operation, Region, SSAValue
from xdsl.ir.affine import AffineExpr
from xdsl.parser import Parser
from xdsl.parser.affine_parser import AffineParser
from xdsl.printer import Printer

from neura.mlir.operations import Form, PlainOp


class SubscriptParser(AffineParser):
    def _parse_primary(self, parse_optional_bare_id: Callable[[], AffineExpr | None]) -> AffineExpr:
        self.parse_optional_keyword("symbol")
        return super()._parse_primary(parse_optional_bare_id)


def _read_operands(parser: Parser, wanted: int) -> list[SSAValue]:
    operands: list[SSAValue] = []
    for brackets in (Parser.Delimiter.PAREN, Parser.Delimiter.SQUARE):
        operands += (
            parser.parse_optional_comma_separated_list(brackets, lambda: parser.parse_operand(IndexType()))
            or []
        )
    if len(operands) != wanted:
        parser.raise_error(f"expected {wanted} dimensions and symbols, not {len(operands)}")
    return operands


def _print_operands(printer: Printer, operands: Sequence[SSAValue], dimensions: int) -> None:
    printer.print_operands(operands[:dimensions])
    if operands[dimensions:]:
        with printer.in_square_brackets():
            printer.print_list(operands[dimensions:], printer.print_operand)


class MaxOp(PlainOp):
    name = "affine.max"

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        twin = affine.MinOp.parse(parser)
        twin.verify_()
        operands, twin.operands = list(twin.operands), []
        return cls.create(operands=operands, result_types=twin.result_types, properties=twin.properties)

    def print(self, printer: Printer) -> None:
        printer.print_string(f" {self.properties['map']}")
        _print_operands(printer, self.operands, self.properties["map"].data.num_dims)  # type: ignore[attr-defined]


class IfOp(PlainOp):
    name = "affine.if"

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        form = Form(parser)
        if not isinstance(condition := parser.parse_attribute(), AffineSetAttr):
            parser.raise_error("expected an affine_set")
        operands = _read_operands(parser, condition.data.num_dims + condition.data.num_symbols)
        if form.accept("->"):
            several = parser.parse_optional_comma_separated_list(Parser.Delimiter.PAREN, parser.parse_type)
            form.results += several or [parser.parse_type()]
        regions = [parser.parse_region(()), parser.parse_region(()) if form.accept("else") else Region()]
        for block in (block for region in regions for block in region.blocks):
            if not isinstance(block.last_op, affine.YieldOp):
                block.add_op(affine.YieldOp.get())
        form.attributes()
        return cls.create(
            operands=operands,
            result_types=form.results,
            properties={"condition": condition},
            attributes=form.attrs,
            regions=regions,
        )

    def print(self, printer: Printer) -> None:
        condition = self.properties["condition"]
        assert isinstance(condition, AffineSetAttr)
        printer.print_string(f" {condition}")
        _print_operands(printer, self.operands, condition.data.num_dims)
        if self.results:
            printer.print_string(f" -> ({', '.join(map(str, self.result_types))})")
        for opening, region in zip((" ", " else "), self.regions, strict=True):
            if region.blocks:
                printer.print_string(opening)
                printer.print_region(region, False, False, print_block_terminators=bool(self.results))
        printer.print_op_attributes(self.attributes)


OPERATIONS: dict[str, type[Operation]] = {op.name: op for op in (IfOp, MaxOp)}
