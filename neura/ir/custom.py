"""Between a custom unit's body and the IR's operations."""

from collections.abc import Mapping, Sequence

from arch_space.custom_units import INPUT_NAMES, STEP_BLOCKS, Body, BodyStep, Term
from neura.ir.function import Op
from neura.ir.operation import Operation
from neura.ir.values import Const, Operand, Type

_VARIANTS = {
    "icmp": "cmpType",
    "fcmp": "cmpType",
    "cast": "cast_type",
    "fmin": "nan_semantic",
    "fmax": "nan_semantic",
}


def type_of(term: Term) -> Type:
    return Type("float" if term.type[0] == "f" else "int", term.bits)


def constant_of(term: Term) -> Const:
    return Const.of(type_of(term), float(term.text) if term.type[0] == "f" else int(term.text))


def spelling(op: Op) -> str:
    """Its name in a body."""
    if op.name not in _VARIANTS:
        return op.name
    return f"{op.name}.{op.attrs.get(_VARIANTS[op.name], f'{op.name[1:]}num')}"


def can_join(op: Op) -> bool:
    """Whether a body may hold it: it is pure, cannot trap, and works on no pointer."""
    is_known = spelling(op) in STEP_BLOCKS or op.name in STEP_BLOCKS
    return is_known and all(value.type.kind != "ptr" for value in (*op.results, *op.operands))


def operation_of(step: BodyStep) -> Operation:
    name, _, variant = step.operation.partition(".")
    attrs = {_VARIANTS[name]: variant} if name in _VARIANTS else {}
    return Operation(name, tuple(map(type_of, step.operands)), (type_of(step.result),), attrs)


def body_of(ops: Sequence[Op], inputs: Sequence[Operand]) -> Body:
    """`ops` lists producers first. Their operands are `inputs`, each other's results, or constants."""

    def term(operand: Operand, text: object) -> Term:
        return Term(f"{operand.type.kind[0]}{operand.type.bits}", str(text))

    given: Mapping[Operand, Term] = {x: term(x, name) for x, name in zip(inputs, INPUT_NAMES, strict=False)}
    known, steps = dict(given), []
    for number, op in enumerate(ops):
        operands = tuple(
            term(x, x.number) if isinstance(x, Const) and x not in known else known[x] for x in op.operands
        )
        known[op.result] = term(op.result, f"v{number}")
        steps.append(BodyStep(known[op.result], spelling(op), operands, op.attrs.get("table", ())))
    return Body(tuple(given.values()), tuple(steps))
