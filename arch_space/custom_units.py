"""A custom unit's body: one expression, from which come its meaning, its hardware and its price.

As text it is its inputs and then its steps, of which the last gives the result:

    f32 a; f32 v0 = fabs(a); f32 v1 = fadd(v0, f32 1.0); f32 v2 = fdiv(a, v1)

`table(index)[...]` holds constants, and reads the one at the index's low bits.
"""

import re
from functools import lru_cache
from typing import NamedTuple

CUSTOM_UNITS = tuple(f"custom{number}" for number in range(8))
"""What tiles, latencies and operations call an array's custom units."""
INPUT_NAMES = "abcd"
MAX_STEPS, MAX_TABLE = 64, 1024

_BLOCKS = {
    ("alu", "add"): "add sub",
    ("alu", "logic"): "and or xor not",
    ("alu", "shift"): "shl lshr ashr",
    ("alu", "cmp"): "icmp",
    ("alu", "sel"): "sel",
    ("alu", "type_conv"): "sext zext cast.trunc cast.bitcast",
    ("multiplier", "add"): "mul mul_add",  # the multiplier that has no high half
    ("multiplier", "mul"): "mul_high umul_high",
    ("float_arithmetic", "fadd"): "fadd fsub",
    ("float_arithmetic", "fmul"): "fmul",
    ("float_arithmetic", "fmul_fadd"): "fmul_fadd",
    ("float_arithmetic", "fadd_fadd"): "fadd_fadd",
    ("float_divider", "fdiv"): "fdiv fsqrt",
    ("float_comparator", "cmp"): "fcmp",
    ("float_comparator", "fadd"): "fneg fabs fmin fmax",
    (
        "float_converter",
        "type_conv",
    ): "cast.sitofp cast.uitofp cast.fptosi cast.fptoui cast.fpext cast.fptrunc",
    ("table", ""): "table",
}
STEP_BLOCKS = {name: block for block, names in _BLOCKS.items() for name in names.split()}
"""For each operation that a body may hold, the kind of block that does it and the unit that it brings."""

_TYPE = r"(?:i1|i8|i16|i32|i64|f32|f64)"
_STEP = re.compile(rf"({_TYPE}) v(\d+) = ([a-z_.]+)\((.+)\)(?:\[([-\d, ]+)\])?")
_LITERAL = re.compile(r"i\d+ -?\d+|f\d+ -?(?:inf|nan|\d+\.?\d*(?:e[-+]?\d+)?)")


class Term(NamedTuple):
    """An input, an earlier step or a number."""

    type: str
    text: str

    @property
    def bits(self) -> int:
        return int(self.type[1:])

    @property
    def is_literal(self) -> bool:
        return self.text not in INPUT_NAMES and not self.text.startswith("v")

    def __str__(self) -> str:
        return f"{self.type} {self.text}" if self.is_literal else self.text


class BodyStep(NamedTuple):
    result: Term
    operation: str
    """With its predicate, cast type or NaN semantic after a dot."""
    operands: tuple[Term, ...]
    table: tuple[int, ...] = ()
    """Words. Its length is a power of two."""

    @property
    def block(self) -> tuple[str, str]:
        return STEP_BLOCKS.get(self.operation) or STEP_BLOCKS[self.operation.partition(".")[0]]

    @property
    def is_wiring(self) -> bool:
        """It only moves or drops bits."""
        by_constant = self.operation in ("shl", "lshr", "ashr", "and", "or") and self.operands[-1].is_literal
        return by_constant or self.block == ("alu", "type_conv") or self.operation in ("fabs", "fneg")

    def __str__(self) -> str:
        table = f"[{', '.join(map(str, self.table))}]" if self.table else ""
        operands = ", ".join(map(str, self.operands))
        return f"{self.result.type} {self.result} = {self.operation}({operands}){table}"


class Body(NamedTuple):
    inputs: tuple[Term, ...]
    steps: tuple[BodyStep, ...]

    @property
    def terms(self) -> list[Term]:
        return [*self.inputs, *(term for step in self.steps for term in (step.result, *step.operands))]

    def __str__(self) -> str:
        return "; ".join([*(f"{one.type} {one}" for one in self.inputs), *map(str, self.steps)])


class CustomUnit(NamedTuple):
    name: str
    body: Body


@lru_cache(maxsize=256)
def parse_body(text: str) -> Body:
    """Raises `ValueError` with the cause."""
    known: dict[str, Term] = {}
    steps: list[BodyStep] = []
    for statement in (" ".join(part.split()) for part in text.split(";")):
        if not steps and re.fullmatch(rf"{_TYPE} {INPUT_NAMES[len(known) :][:1] or '-'}", statement):
            known[statement[-1]] = Term(*statement.split())
        elif (found := _STEP.fullmatch(statement)) and found[2] == str(len(steps)) and known:
            operands = tuple(_term(operand.strip(), known) for operand in found[4].split(","))
            table = tuple(map(int, found[5].split(","))) if found[5] else ()
            steps.append(_checked(BodyStep(Term(found[1], f"v{found[2]}"), found[3], operands, table)))
            known[f"v{found[2]}"] = steps[-1].result
        else:
            raise ValueError(f"'{statement[:60]}' is neither the next input nor the next step")
    if not 0 < len(steps) <= MAX_STEPS:
        raise ValueError(f"a unit has 1 to {MAX_STEPS} operations, not {len(steps)}")
    return Body(tuple(known.values())[: -len(steps)], tuple(steps))


def _term(text: str, known: dict[str, Term]) -> Term:
    if text not in known and not (_LITERAL.fullmatch(text) and re.match(f"{_TYPE} ", text)):
        raise ValueError(f"'{text[:60]}' is no input, earlier step or typed number")
    return known.get(text) or Term(*text.split())


def _checked(step: BodyStep) -> BodyStep:
    if not {step.operation, step.operation.partition(".")[0]} & STEP_BLOCKS.keys() or len(step.operands) > 3:
        raise ValueError(f"a unit cannot hold `{step.operation}`")
    if (step.operation == "table") != (len(step.table).bit_count() == 1) or len(step.table) > MAX_TABLE:
        raise ValueError(f"a table, and only a table, has 1, 2, 4 and so on up to {MAX_TABLE} entries")
    return step
