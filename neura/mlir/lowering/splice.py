"""Puts what a `Builder` made in the place of one xDSL operation."""

from collections.abc import Sequence
from functools import cache

from xdsl import ir
from xdsl.dialects import func
from xdsl.parser import Parser
from xdsl.rewriter import InsertPoint, Rewriter

from neura.errors import Unsupported
from neura.ir import Op, Operand, Value
from neura.llvm.expansions.builder import Builder
from neura.mlir.operations import neura_op
from neura.mlir.parse import context
from neura.mlir.types import machine_type
from neura.mlir.write import attribute_text, immediate_text, type_text
from neura.passes.rewrite import uses


@cache
def parsed(text: str) -> ir.Attribute:
    return Parser(context(), text).parse_attribute()


def split_before(op: ir.Operation, types: Sequence[ir.Attribute] = ()) -> ir.Block:
    """The new block, which starts with `op`."""
    if op.parent is None or not isinstance(op.parent_op(), func.FuncOp):
        raise Unsupported(f"lowering {op.name} needs --lower-affine and --convert-scf-to-cf first")
    return op.parent.split_before(op, arg_types=types)


class Splice(Builder):
    """`operands` stand for those of the old operation, and `labels` for its successors."""

    def __init__(self, old: ir.Operation) -> None:
        super().__init__()
        self.old = old
        self.operands: list[Operand] = [Value(machine_type(type)) for type in old.operand_types]
        self.values: dict[Operand, ir.SSAValue] = dict(zip(self.operands, old.operands, strict=True))
        self.types: dict[Operand, ir.Attribute] = {}
        self.labels = [-1 - index for index in range(len(old.successors))]
        self.targets = dict(zip(self.labels, old.successors, strict=True))

    def finish(self, result: Operand | None) -> None:
        old = self.old
        if result is not None and old.results:
            made = {value for block in self.blocks.values() for op in block.ops for value in op.results}
            if not isinstance(result, Value):
                result = self.value("constant", result.type, result)
            elif result not in made and self.values[result].type != old.result_types[0]:
                result = self.value("cast", result.type, result, cast_type="bitcast")
            self.types[result] = old.result_types[0]
        self.make_blocks()
        for label, block in self.blocks.items():
            point = (
                InsertPoint.before(old)
                if self.targets[label] is old.parent
                else InsertPoint.at_end(self.targets[label])
            )
            for op in block.ops:
                self.insert(op, point)
        Rewriter.replace_op(old, [], [self.values[result]] if result is not None and old.results else [])

    def make_blocks(self) -> None:
        """The old operation ends up in the block where the builder stopped."""
        assert self.old.parent is not None
        self.targets[0] = self.old.parent
        last = split_before(self.old) if len(self.blocks) > 1 else self.old.parent
        for label, block in list(self.blocks.items())[1:]:
            self.targets[label] = target = last if block is self.block else ir.Block()
            if target is not last and last.parent is not None:
                last.parent.insert_block_before(target, last)
            for param in block.params:
                self.values[param] = target.insert_arg(parsed(type_text(param.type)), len(target.args))

    def insert(self, op: Op, point: InsertPoint) -> None:
        attrs = {key: parsed(attribute_text(value)) for key, value in op.attrs.items()}
        operands = []
        for operand in uses(op):
            if isinstance(operand, Value):
                operands.append(self.values[operand])
            elif op.name == "constant":
                attrs["value"] = parsed(immediate_text(operand))
            else:
                self.insert(Op("constant", [operand], [constant := Value(operand.type)]), point)
                operands.append(self.values[constant])
        new = neura_op(op.name).create(
            operands=operands,
            result_types=[self.types.get(value) or parsed(type_text(value.type)) for value in op.results],
            attributes=attrs,
            successors=[self.targets[jump.label] for jump in op.jumps],
        )
        new.location = self.old.location
        new.check()
        Rewriter.insert_op(new, point)
        self.values |= zip(op.results, new.results, strict=True)
