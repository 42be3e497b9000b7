"""Splits vector operations into one operation for each lane, since the machine's values are scalars."""

from dataclasses import replace
from functools import reduce

from neura.errors import CompileError
from neura.ir import PTR, Function, Op, Operand, Type, Value
from neura.ir.opcodes import LOADS, RETURNS, STORES

_SCALAR_NAMES = {"vadd": "add", "vmul": "mul", "vfadd": "fadd", "vfmul": "fmul"}


def returned_lanes(function: Function) -> int:
    """0 for a function that returns no vector."""
    return max(
        (op.operands[0].type.lanes for op in function.ops() if op.name in RETURNS and op.operands), default=0
    )


def scalarise(function: Function, returned_lane: int = 0) -> None:
    """A function that returned a vector returns that one lane of it."""
    if any(param.type.lanes for param in function.params):
        raise CompileError(f"{function.name}: a vector cannot be an argument; pass a buffer")
    lanes = _Lanes(returned_lane)
    for block in function.blocks.values():
        block.params = [lane for param in block.params for lane in lanes.of(param)]
        ops = [new for op in block.ops for new in lanes.split(op)]
        if ops != block.ops:
            block.ops, function.orderings = ops, None


def _scalar(type: Type) -> Type:
    return replace(type, lanes=0, spelling="")


class _Lanes:
    def __init__(self, returned: int) -> None:
        self.returned = returned
        self.values: dict[Operand, list[Value]] = {}

    def of(self, value: Value) -> list[Value]:
        if not value.type.lanes:
            return [value]
        return self.values.setdefault(value, [Value(_scalar(value.type)) for _ in range(value.type.lanes)])

    def lane(self, operand: Operand, lane: int) -> Operand:
        return self.of(operand)[lane] if isinstance(operand, Value) and operand.type.lanes else operand

    def split(self, op: Op) -> list[Op]:
        for jump in op.jumps:
            jump.args = [self.lane(arg, lane) for arg in jump.args for lane in range(arg.type.lanes or 1)]
        width = max((x.type.lanes for x in (*op.operands, *op.results)), default=0)
        if not width:
            op.name = _SCALAR_NAMES.get(op.name, op.name)
            return [op]
        if {x.type.lanes for x in (*op.operands, *op.results)} - {0, width} or op.attrs.get(
            "cast_type"
        ) == "bitcast":
            raise CompileError(f"neura.{op.name} on line {op.line} does not work lane by lane")
        if op.name in RETURNS:
            return [self.one_lane(op, self.returned)]
        if op.name == "vector.reduce.add":
            return self.total(op)
        ops = [self.one_lane(op, lane) for lane in range(width)]
        return [part for lane, new in enumerate(ops) for part in self.addressed(new, lane)]

    def one_lane(self, op: Op, lane: int) -> Op:
        attrs = dict(op.attrs)
        operands = (
            [attrs.pop("elements")[lane]]
            if "elements" in attrs
            else [self.lane(x, lane) for x in op.operands]
        )
        results = [self.of(result)[lane if result.type.lanes else 0] for result in op.results]
        return Op(_SCALAR_NAMES.get(op.name, op.name), operands, results, attrs, line=op.line)

    def addressed(self, op: Op, lane: int) -> list[Op]:
        if op.name not in LOADS | STORES:
            return [op]
        slot, size = int(op.name in STORES), (op.results or op.operands)[0].type.size
        step = Op(
            "gep", [op.operands[slot]], [Value(PTR)], {"strides": (), "offset": lane * size}, line=op.line
        )
        op.operands[slot] = step.result
        return [step, op]

    def total(self, op: Op) -> list[Op]:
        ops: list[Op] = []

        def add(a: Operand, b: Operand) -> Operand:
            ops.append(Op("add", [a, b], [Value(op.result.type)], line=op.line))
            return ops[-1].result

        total = reduce(add, (self.lane(op.operands[0], lane) for lane in range(op.operands[0].type.lanes)))
        return [*ops, Op("data_mov", [total], op.results, line=op.line)]
