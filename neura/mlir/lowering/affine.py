"""`--lower-affine`: `affine` to `scf`, `arith` and `memref`."""

from collections.abc import Sequence
from functools import reduce

from xdsl.dialects import affine, arith, builtin, func, memref, scf
from xdsl.ir import Operation, Region, SSAValue
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineConstraintKind,
    AffineDimExpr,
    AffineExpr,
    AffineMap,
    AffineSet,
    AffineSymExpr,
)
from xdsl.rewriter import Rewriter

from neura.errors import Unsupported
from neura.mlir.module import Module

_ARITHMETIC = {
    AffineBinaryOpKind.Add: arith.AddiOp,
    AffineBinaryOpKind.Mul: arith.MuliOp,
    AffineBinaryOpKind.FloorDiv: arith.FloorDivSIOp,
    AffineBinaryOpKind.CeilDiv: arith.CeilDivSIOp,
}
_PREDICATES = {AffineConstraintKind.ge: "sge", AffineConstraintKind.le: "sle", AffineConstraintKind.eq: "eq"}


def lower_affine(module: Module, function: func.FuncOp) -> None:
    for op in [op for op in function.walk() if op.dialect_name() == "affine"]:
        with module.blaming(op):
            expansion = _Expansion()
            results = expansion.of(op)
        for new in expansion.ops:
            new.location = op.location
        Rewriter.replace_op(op, expansion.ops, results)


class _Expansion:
    def __init__(self) -> None:
        self.ops: list[Operation] = []

    def add(self, op: Operation) -> Sequence[SSAValue]:
        self.ops.append(op)
        return op.results

    def constant(self, number: int) -> SSAValue:
        return self.add(arith.ConstantOp.from_int_and_width(number, builtin.IndexType()))[0]

    def expression(self, expr: AffineExpr, operands: Sequence[SSAValue], dimensions: int) -> SSAValue:
        if isinstance(expr, AffineConstantExpr):
            return self.constant(expr.value)
        if isinstance(expr, AffineDimExpr | AffineSymExpr):
            return operands[expr.position + dimensions * isinstance(expr, AffineSymExpr)]
        assert isinstance(expr, AffineBinaryOpExpr)
        left, right = (self.expression(side, operands, dimensions) for side in (expr.lhs, expr.rhs))
        if expr.kind != AffineBinaryOpKind.Mod:
            return self.add(_ARITHMETIC[expr.kind](left, right))[0]
        (rest,) = self.add(arith.RemSIOp(left, right))  # `mod` is never negative
        (negative,) = self.add(arith.CmpiOp(rest, self.constant(0), "slt"))
        return self.add(arith.SelectOp(negative, self.add(arith.AddiOp(rest, right))[0], rest))[0]

    def apply(self, mapping: AffineMap, operands: Sequence[SSAValue]) -> list[SSAValue]:
        return [self.expression(expr, operands, mapping.num_dims) for expr in mapping.results]

    def extreme(self, largest: bool, mapping: AffineMap, operands: Sequence[SSAValue]) -> SSAValue:
        if not mapping.results:
            raise Unsupported("this affine_map needs a result")
        pick = arith.MaxSIOp if largest else arith.MinSIOp
        return reduce(lambda a, b: self.add(pick(a, b))[0], self.apply(mapping, operands))

    def holds(self, condition: AffineSet, operands: Sequence[SSAValue]) -> SSAValue:
        tests: list[SSAValue] = []
        for constraint in condition.constraints:
            left, right = (
                self.expression(side, operands, condition.num_dims)
                for side in (constraint.lhs, constraint.rhs)
            )
            tests += self.add(arith.CmpiOp(left, right, _PREDICATES[constraint.kind]))
        tests = tests or [*self.add(arith.ConstantOp.from_int_and_width(1, 1))]
        return reduce(lambda a, b: self.add(arith.AndIOp(a, b))[0], tests)

    def of(self, op: Operation) -> Sequence[SSAValue]:
        data = {
            key: value.data
            for key, value in op.properties.items()
            if isinstance(value, builtin.AffineMapAttr | builtin.AffineSetAttr)
        }
        mapping, condition = data.get("map"), data.get("condition")
        regions: list[Region] = [op.detach_region(region) for region in op.regions]
        if isinstance(op, affine.ForOp):
            start = self.extreme(True, op.lowerBoundMap.data, op.lowerBoundOperands)
            stop = self.extreme(False, op.upperBoundMap.data, op.upperBoundOperands)
            loop = scf.ForOp(start, stop, self.constant(op.step.value.data), op.inits, regions[0])
            loop.attributes |= {key: value for key, value in op.attributes.items() if key == "parallel"}
            return self.add(loop)
        if isinstance(condition, AffineSet):
            return self.add(
                scf.IfOp(self.holds(condition, op.operands), op.result_types, regions[0], regions[1])
            )
        if isinstance(op, affine.YieldOp):
            return self.add(scf.YieldOp(*op.operands))
        if isinstance(op, affine.LoadOp):
            return self.add(memref.LoadOp.get(op.memref, self.apply(op.map.data, op.indices)))
        if isinstance(op, affine.StoreOp):
            return self.add(memref.StoreOp.get(op.value, op.memref, self.apply(op.map.data, op.indices)))
        if op.name in ("affine.apply", "affine.min", "affine.max") and isinstance(mapping, AffineMap):
            return [self.extreme(op.name == "affine.max", mapping, op.operands)]
        raise Unsupported(f"an array cannot run {op.name}")
