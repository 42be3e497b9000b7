"""The instruction set `upstream`: what the code generator of upstream Neura can write."""

from arch_space.spec import Array
from neura.ir.function import Op
from neura.ir.opcodes import PHIS, RETURNS, WIRING
from neura.ir.values import Argument, Value

OPERATIONS = frozenset(
    {"constant", "add", "sub", "mul", "div", "rem", "mul_add", "and", "or", "not", "shl", "icmp", "sel"}
    | {"fadd", "fsub", "fneg", "fmul", "fdiv", "fmax", "fmin", "fcmp", "fadd_fadd", "fmul_fadd"}
    | {"cast", "sext", "zext", "gep", "load", "store", "load_indexed", "store_indexed", "alloca", "memset"}
    | {"vadd", "vmul", "vfadd", "vfmul", "vector.reduce.add", "grant_predicate", "grant_once", "grant_always"}
    | PHIS
    | RETURNS
    | WIRING
)
"""It writes `loop_control` too, but without the bounds."""
_UNWRITTEN = ("offset", "memory_bits", "unsigned_indices")


def holds_immediate(op: Op, position: int) -> bool:
    """Upstream folds a constant into `lhs_value` or `rhs_value`, and nowhere else."""
    return position in (0, 1 if op.name == "store_indexed" else len(op.operands) - 1)


def operation_fault(op: Op) -> str | None:
    lack = _lack(op)
    return lack and f"the instruction set `upstream` has no {lack}"


def routing_fault(array: Array) -> str | None:
    """A link is known by its compass direction alone, and a move takes a cycle."""
    ends = ((array.tiles[link.source], array.tiles[link.target]) for link in array.links)
    if any(max(abs(a.x - b.x), abs(a.y - b.y)) > 1 for a, b in ends):
        return "the instruction set `upstream` has no name for a link between tiles that are not neighbours"
    return "the instruction set `upstream` has no moves for `hops` above 1" if array.hops > 1 else None


def _lack(op: Op) -> str | None:
    if op.name not in OPERATIONS:
        return f"`{op.name}`"
    if field := next((field for field in _UNWRITTEN if op.attrs.get(field)), None):
        return f"`{field}` on `{op.name}`"
    if len(op.attrs.get("strides", ())) > 1:
        return f"`strides` on `{op.name}`"
    if op.attrs.get("nan_semantic") in ("minimum", "maximum"):
        return f"`{op.name}` that keeps a NaN"
    for position, operand in enumerate(op.operands):
        if not isinstance(operand, Value) and not holds_immediate(op, position):
            return f"immediate as operand {position} of `{op.name}`"
        if isinstance(operand, Argument) and operand.part is not None:
            return "argument that is wider than a word"
    return None
