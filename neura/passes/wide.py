"""Splits an address with more indices than a tile can take in."""

from neura.ir import PTR, Function, Op, Value
from neura.ir.opcodes import MAX_ROUTED_OPERANDS


def split_wide_addresses(function: Function) -> None:
    for block in function.blocks.values():
        ops = []
        for op in block.ops:
            while (
                "strides" in op.attrs and sum(isinstance(x, Value) for x in op.operands) > MAX_ROUTED_OPERANDS
            ):
                base, indices = int(op.name == "store_indexed"), MAX_ROUTED_OPERANDS - 1
                part, strides = slice(base, base + 1 + indices), list(op.attrs["strides"])
                ops.append(
                    Op("gep", op.operands[part], [Value(PTR)], {"strides": strides[:indices]}, line=op.line)
                )
                op.operands[part], op.attrs["strides"] = [ops[-1].result], strides[indices:]
            ops.append(op)
        block.ops = ops
