"""`--convert-scf-to-cf`: xDSL's own lowering, and `scf.while`, which it lacks."""

from xdsl.dialects import arith, builtin, cf, func, scf
from xdsl.ir import Operation
from xdsl.pattern_rewriter import (
    GreedyRewritePatternApplier,
    PatternRewriter,
    PatternRewriteWalker,
    RewritePattern,
)
from xdsl.rewriter import BlockInsertPoint, InsertPoint, Rewriter
from xdsl.transforms.convert_scf_to_cf import ForLowering, IfLowering, SwitchLowering

from neura.errors import Unsupported
from neura.mlir.module import Module, lines_of


class _WhileLowering(RewritePattern):
    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter) -> None:
        if not isinstance(op, scf.WhileOp) or op.parent is None:
            return
        before, (head, body) = op.parent, (region.block for region in op.regions)
        test, again = head.last_op, body.last_op
        assert isinstance(test, scf.ConditionOp) and again is not None
        after = before.split_before(op, arg_types=op.result_types)
        before.add_op(cf.BranchOp(head, *op.operands))
        rewriter.replace(test, cf.ConditionalBranchOp(test.condition, body, test.args, after, test.args))
        rewriter.replace(again, cf.BranchOp(head, *again.operands))
        for region in op.regions:
            rewriter.inline_region(region, BlockInsertPoint.before(after))
        rewriter.replace(op, [], after.args)


def lower_scf(module: Module, function: func.FuncOp) -> None:
    for op in function.walk():
        known = scf.ForOp | scf.IfOp | scf.WhileOp | scf.IndexSwitchOp | scf.YieldOp | scf.ConditionOp
        with module.blaming(op):
            if op.dialect_name() == "affine" and op.regions:
                raise Unsupported("--convert-scf-to-cf needs --lower-affine first")
            if op.dialect_name() == "scf" and not isinstance(op, known):
                raise Unsupported(f"an array cannot run {op.name}")
    markers = [
        _mark_latch(op)
        for op in list(function.walk())
        if isinstance(op, scf.ForOp) and "parallel" in op.attributes
    ]
    patterns = [SwitchLowering(), IfLowering(), ForLowering(), _WhileLowering()]
    PatternRewriteWalker(GreedyRewritePatternApplier(patterns, dce_enabled=False)).rewrite_region(
        function.body
    )
    for marker in markers:
        assert marker.parent is not None and marker.parent.last_op is not None
        marker.parent.last_op.attributes["parallel"] = marker.value
        Rewriter.erase_op(marker)


def _mark_latch(loop: scf.ForOp) -> arith.ConstantOp:
    """The loop's line, in what will be the block that branches back."""
    marker, end = arith.ConstantOp(builtin.IntegerAttr(lines_of(loop)[1], 64)), loop.body.block.last_op
    assert end is not None
    Rewriter.insert_op(marker, InsertPoint.before(end))
    return marker
