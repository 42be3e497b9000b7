"""Gives upstream's loosely spelt operations the one spelling that the machine runs."""

from neura.ir import Const, Function, Op, Type
from neura.ir.opcodes import CASTS

LOOSE_PREDICATES = {"eq": "oeq", "ne": "une", "lt": "olt", "le": "ole", "gt": "ogt", "ge": "oge"}
_ON_FLOATS = {"add": "fadd", "sub": "fsub", "mul": "fmul", "div": "fdiv", "mul_add": "fmul_fadd"}
ARITHMETIC = frozenset([*_ON_FLOATS, *_ON_FLOATS.values(), "rem", "udiv", "urem", "and", "or", "xor"])
_SAME_WIDTH = ARITHMETIC | {"shl", "lshr", "ashr", "icmp", "fcmp"}


def normalise(function: Function) -> None:
    for op in function.ops():
        if op.name in _ON_FLOATS and op.result.type.kind == "float":
            op.name = _ON_FLOATS[op.name]
        elif op.name == "fcmp":
            op.attrs["cmpType"] = LOOSE_PREDICATES.get(op.attrs["cmpType"], op.attrs["cmpType"])
        elif op.name in ("fmin", "fmax"):
            op.attrs.setdefault("nan_semantic", f"{op.name[1:]}num")
        elif op.name == "cast" and op.attrs["cast_type"] not in CASTS:
            _name_cast(op, op.operands[0].type, op.result.type)
        elif op.name == "return" and function.dataflow:
            op.name = "return_void" if function.returns is None else "return_value"
        if op.name in _SAME_WIDTH:
            type = next((x.type for x in op.operands if not isinstance(x, Const)), op.operands[0].type)
            if function.dataflow and type.kind == "int":  # where integers of several widths may meet
                widest = max((x.type for x in op.operands), key=lambda type: type.bits)
                type = widest if op.name == "icmp" else op.result.type
            op.operands = [
                Const.of(type, x.number) if isinstance(x, Const) and x.type != type else x
                for x in op.operands
            ]


def _name_cast(op: Op, source: Type, target: Type) -> None:
    """Upstream has many names for a cast. Beyond the types, they tell only whether it is unsigned."""
    written = op.attrs.pop("cast_type")
    unsigned = source.bits == 1 or "ui" in written or written == "zext"
    kind = ""
    if written.endswith("bool"):
        op.name, op.attrs["cmpType"] = ("fcmp", "une") if source.kind == "float" else ("icmp", "ne")
        op.operands.append(Const(source, 0))
    elif source.kind == "float" and target.kind == "float":
        kind = "fpext" if target.bits > source.bits else "fptrunc" if target.bits < source.bits else "bitcast"
    elif source.kind == "float":
        kind = "fptoui" if unsigned else "fptosi"
    elif target.kind == "float":
        kind = "uitofp" if unsigned else "sitofp"
    elif target.bits > source.bits:
        op.name = "zext" if unsigned else "sext"
    else:
        kind = "trunc" if target.bits < source.bits else "bitcast"
    op.attrs |= {"cast_type": kind} if kind else {}
