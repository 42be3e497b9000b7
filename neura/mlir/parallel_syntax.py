"""`affine.parallel` and `scf.parallel`, read as nests of plain loops that carry the attribute `parallel`."""

from collections.abc import Callable, Sequence
from functools import partial

from xdsl.dialects import affine, scf
from xdsl.dialects.builtin import AffineMapAttr, IndexType, UnitAttr
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.ir.affine import AffineMap
from xdsl.parser import Parser, UnresolvedOperand

from neura.mlir.affine_syntax import SubscriptParser
from neura.mlir.operations import PlainOp

_Loop = Callable[[Region], Operation]
"""Makes one loop around a body."""


def _in_parens(parser: Parser, read: Callable[[], object]) -> list:
    return parser.parse_comma_separated_list(Parser.Delimiter.PAREN, read)


def _indices(parser: Parser) -> list[Parser.Argument]:
    indices = _in_parens(parser, lambda: parser.parse_argument(expect_type=False).resolve(IndexType()))
    parser.parse_punctuation("=")
    return indices


def _nest(
    parser: Parser, indices: list[Parser.Argument], loops: Sequence[_Loop], end: Callable[[], Operation]
) -> Operation:
    if parser.parse_optional_keyword_in(("reduce", "init")):
        parser.raise_error("a parallel loop with a reduction is not supported; write it as a plain loop")
    if not indices or len(indices) != len(loops):
        parser.raise_error("a parallel loop needs two bounds and a step for each index")
    region = parser.parse_region(indices)
    parser.parse_optional_attr_dict()
    body = region.block
    if not isinstance(body.last_op, affine.YieldOp | scf.YieldOp):
        body.add_op(end())
    outer = [Block(arg_types=[IndexType()]) for _ in loops[1:]]
    for index, block in zip(body.args[:-1], outer, strict=True):
        index.replace_all_uses_with(block.args[0])
        body.erase_arg(index)
    nest = [loops[-1](region)]
    for make, block in reversed(list(zip(loops, outer, strict=False))):
        block.add_ops([nest[-1], end()])
        nest.append(make(Region(block)))
    for loop in nest:
        loop.attributes["parallel"] = UnitAttr()
    return nest[-1]


class _BoundParser(SubscriptParser):
    def bound(self, parser: Parser) -> tuple[AffineMapAttr, Sequence[SSAValue]]:
        """An expression, or the `max` or `min` of several."""
        value, symbols, spans = self._get_parse_optional_ssa_value()
        read = partial(self._parse_affine_expr, value)
        results = _in_parens(parser, read) if self.parse_optional_keyword_in(("max", "min")) else [read()]
        operands = [parser.resolve_operand(UnresolvedOperand(span, 0), IndexType()) for span in spans]
        return AffineMapAttr(AffineMap(0, len(symbols), tuple(results))), operands


class AffineParallelOp(PlainOp):
    name = "affine.parallel"

    @classmethod
    def parse(cls, parser: Parser) -> Operation:  # type: ignore[override]
        indices, read = _indices(parser), partial(_BoundParser(parser._parser_state).bound, parser)
        starts, _, ends = _in_parens(parser, read), parser.parse_keyword("to"), _in_parens(parser, read)
        steps = (
            _in_parens(parser, parser.parse_integer)
            if parser.parse_optional_keyword("step")
            else [1] * len(ends)
        )
        loops = [
            partial(affine.ForOp.from_region, lower_operands, upper_operands, (), (), lower, upper, step=step)
            for (lower, lower_operands), (upper, upper_operands), step in zip(
                starts, ends, steps, strict=True
            )
        ]
        return _nest(parser, indices, loops, affine.YieldOp.get)


class ScfParallelOp(PlainOp):
    name = "scf.parallel"

    @classmethod
    def parse(cls, parser: Parser) -> Operation:  # type: ignore[override]
        indices, operands = (
            _indices(parser),
            partial(_in_parens, parser, lambda: parser.parse_operand(IndexType())),
        )
        starts, _, ends, _, steps = (
            operands(),
            parser.parse_keyword("to"),
            operands(),
            parser.parse_keyword("step"),
            operands(),
        )
        loops = [partial(scf.ForOp, *limits, ()) for limits in zip(starts, ends, steps, strict=True)]
        return _nest(parser, indices, loops, scf.YieldOp)


class ScfReduceOp(PlainOp):
    """Ends the body of an `scf.parallel`."""

    name = "scf.reduce"

    @classmethod
    def parse(cls, parser: Parser) -> Operation:  # type: ignore[override]
        return scf.YieldOp()


OPERATIONS: dict[str, type[Operation]] = {
    op.name: op for op in (AffineParallelOp, ScfParallelOp, ScfReduceOp)
}
