"""What a function that was read from text must satisfy before anything works on it."""

from collections.abc import Iterator
from operator import eq, ge, le
from typing import NamedTuple

from neura.ir import Function, Op, Operand, Value
from neura.ir.opcodes import CASTS, OPERATIONS, RETURNS
from neura.mlir.syntax import BASE_SLOTS
from neura.mlir.write import plain_dtype, type_text
from neura.passes.live_in import live_ins
from neura.passes.normalise import LOOSE_PREDICATES
from userfiles.errors import unknown

INT_PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
FLOAT_PREDICATES = (
    *("false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord"),
    *("ueq", "ugt", "uge", "ult", "ule", "une", "uno", "true"),
)
"""In the order of their numbers in `arith` and `llvm`."""
_CHOICES = {
    "icmp": ("cmpType", INT_PREDICATES),
    "fcmp": ("cmpType", (*FLOAT_PREDICATES, *LOOSE_PREDICATES)),
    "fmin": ("nan_semantic", ("minnum", "minimum")),
    "fmax": ("nan_semantic", ("maxnum", "maximum")),
    "loop_control": ("iterationType", ("increment", "decrement")),
}
_WIDTHS = {"sext": ge, "zext": ge, "fpext": ge, "trunc": le, "fptrunc": le, "bitcast": eq}
MAX_DISTANCE = 1024


class Fault(NamedTuple):
    op: Op | None
    message: str


def fault_in(function: Function) -> Fault | None:
    """The first, if there is one."""
    faults = (Fault(op, message) for op in function.ops() for message in _operation_faults(function, op))
    return next(faults, None) or next(_flow_faults(function), None)


def _type_faults(function: Function, op: Op) -> Iterator[str]:
    cast = op.attrs["cast_type"] if op.name == "cast" else None
    definition = CASTS.get(cast, OPERATIONS[op.name]) if cast else OPERATIONS[op.name]
    for values, allowed in ((op.operands, definition.takes), (op.results, definition.gives)):
        yield from (
            f"neura.{op.name} does not work on {type_text(x.type)}"
            for x in values
            if allowed and x.type.kind not in allowed
        )
    if (
        (how := cast or op.name) in _WIDTHS
        and not _WIDTHS[how](op.result.type.bits, op.operands[0].type.bits)
        and op.name != "trunc"
    ):
        yield f"{how} cannot make {type_text(op.result.type)} from {type_text(op.operands[0].type)}"
    alike: list[list[Operand]] = []
    if definition.one_type:
        alike.append([*op.results, *op.operands])
    elif op.name in ("icmp", "fcmp"):
        alike.append(op.operands)
    elif op.name in ("sel", "grant_predicate"):
        alike.append([op.result, *(op.operands[1:] if op.name == "sel" else op.operands[:1])])
    alike += (
        [a, b]
        for jump in op.jumps
        for a, b in zip(jump.args, function.blocks[jump.label].params, strict=True)
    )
    for first, *others in alike:
        for other in others:
            # Upstream folds a constant at whatever width it had, and an array holds integers sign-extended.
            any_width = not isinstance(other, Value) or (function.dataflow and first.type.kind == "int")
            if other.type != first.type and not (any_width and other.type.kind == first.type.kind):
                yield f"neura.{op.name} mixes {type_text(first.type)} and {type_text(other.type)}"


def _operation_faults(function: Function, op: Op) -> Iterator[str]:
    yield from _type_faults(function, op)
    if op.name in _CHOICES:
        key, known = _CHOICES[op.name]
        if op.attrs.get(key, known[0]) not in known:
            yield unknown(key, str(op.attrs[key]), known)
    if op.name in BASE_SLOTS and any(x.type.kind != "int" for x in op.operands[BASE_SLOTS[op.name] + 1 :]):
        yield f"the indices of neura.{op.name} must be integers"
    if len(op.attrs.get("elements", ())) not in (0, *(result.type.lanes for result in op.results)):
        yield f"neura.{op.name} has the wrong number of elements for its type"
    if op.attrs.get("distance", 1) not in range(1, MAX_DISTANCE + 1):
        yield f"a distance is 1 to {MAX_DISTANCE} waves"
    if op.name in RETURNS and (dtype := function.returns) is not None:
        given = plain_dtype(op.operands[0].type) if op.operands and op.name != "return_void" else None
        if given is None or (given.itemsize, given.kind == "f") != (dtype.itemsize, dtype.kind == "f"):
            yield f"{function.name} must return a value of its declared type"


def _flow_faults(function: Function) -> Iterator[Fault]:
    reserves = {op.result for op in function.ops() if op.name == "reserve"}
    written: set[Operand] = set()
    for op in function.ops():
        if op.name == "ctrl_mov":
            if op.operands[1] not in reserves or (function.dataflow and op.operands[1] in written):
                yield Fault(op, "neura.ctrl_mov must write to a neura.reserve of its own")
            written.add(op.operands[1])
        if any(function.blocks[jump.label] is function.entry for jump in op.jumps):
            yield Fault(op, "the entry block cannot be branched to")
    if function.dataflow and (len(function.blocks) > 1):
        yield Fault(None, "a dataflow function has one block")
    for block in () if function.dataflow else function.blocks.values():
        ends = [op for op in block.ops if op.jumps or op.name == "return"]
        if ends != block.ops[-1:] or not ends:
            yield Fault(next(iter(ends or block.ops[-1:]), None), "a block ends with one branch or return")
    for early in live_ins(function)[next(iter(function.blocks))]:
        user = next(
            op for op in function.ops() if early in op.operands or any(early in j.args for j in op.jumps)
        )
        yield Fault(user, f"neura.{user.name} uses a value before it is defined")
