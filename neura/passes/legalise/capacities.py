"""Moves what one instruction cannot hold into operations of its own."""

from collections.abc import Hashable

from neura.ir import PTR, Function, Op, Operand, Value
from neura.ir.capacities import base_position, constants_of, routed_strides, term_limit
from neura.passes.legalise.address_sums import AddressSum
from neura.passes.target import Target


def split_wide_addresses(function: Function, terms: int) -> None:
    """Leaves an address at most `terms` routed terms, which is at least 2. A `gep` sums the first ones."""
    for block in function.blocks.values():
        ops: list[Op] = []
        partial_sums: dict[Hashable, Value] = {}
        for op in block.ops:
            while "strides" in op.attrs and len(routed_strides(op)) > term_limit(op.name, terms):
                base, indices, offset = AddressSum.of(op)
                indices.sort(key=lambda term: isinstance(term[0], Value))
                taken = (
                    sum(not isinstance(index, Value) for index, _ in indices)
                    + terms
                    - isinstance(base, Value)
                )
                first = AddressSum(base, indices[:taken], 0)
                if (key := (base, *first.terms)) not in partial_sums:
                    ops.append(Op("gep", first.operands, [Value(PTR)], first.attrs, line=op.line))
                    partial_sums[key] = ops[-1].result
                rest = AddressSum(partial_sums[key], indices[taken:], offset)
                op.operands[base_position(op) :], op.attrs = rest.operands, op.attrs | rest.attrs
            ops.append(op)
        block.ops = ops


def route_spare_constants(function: Function, target: Target) -> None:
    name = "constant" if "constant" in target.operations else "grant_always"
    routed: dict[Operand, Op] = {}
    ops = []
    for op in function.ops():
        while len(op.operands) > target.constants and len(constants := constants_of(op)) > target.constants:
            spare = next((constant for constant in constants if constant in routed), constants[-1])
            if spare not in routed:
                routed[spare] = Op(name, [spare], [Value(spare.type)], line=op.line)
                ops.append(routed[spare])
            data = op.operands[: base_position(op)]
            op.operands[: len(data)] = [routed[spare].result if x == spare else x for x in data]
        ops.append(op)
    function.entry.ops = ops
