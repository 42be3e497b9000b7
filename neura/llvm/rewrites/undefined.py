"""Arithmetic that C leaves undefined for some operands: noticing it in a run, and giving it a meaning."""

from typing import NamedTuple

from neura.llvm.structure.instruction import LlvmInstruction, TypedValue
from neura.llvm.structure.module import LlvmModule

FLAG = "neura.undefined"
"""An `i64` that `describe` reads."""
_CAUSES = (
    "signed overflow",
    "a shift by the width or more",
    "counting the zeros of 0",
    "a float out of an integer's range",
)
_OVERFLOW, _SHIFT, _COUNT, _CONVERSION = range(len(_CAUSES))


class _Hazard(NamedTuple):
    cause: int
    test: list[str]
    """Instructions that end with an `i1`, true if the result is undefined."""
    defined: list[str]
    """The same operation, with a result for all operands."""


def defined(module: LlvmModule) -> LlvmModule:
    """Signed integers wrap, shift counts wrap, and conversions go through 64 bits."""
    return module.rewritten(
        lambda one: one.beside(*found.defined) if (found := _hazard(one, "defined")) else [one]
    )


def watched(module: LlvmModule) -> LlvmModule:
    """The module sets FLAG whenever one of its results is undefined."""

    def watch(instruction: LlvmInstruction) -> list[LlvmInstruction]:
        if (hazard := _hazard(instruction, "watch")) is None:
            return [instruction]
        now, before, ever = (instruction.fresh(name) for name in ("watch", "before", "ever"))
        code = 1 + hazard.cause + len(_CAUSES) * module.debug.own_place(instruction).line
        record = (
            f"{before} = load i64, ptr @{FLAG}",
            f"{ever} = select i1 {now}, i64 {code}, i64 {before}",
            f"store i64 {ever}, ptr @{FLAG}",
        )
        return [*instruction.beside(*hazard.test, *record), instruction]

    return module.rewritten(watch)


def describe(flag: int) -> str:
    """Empty if nothing was undefined."""
    line, cause = divmod(flag - 1, len(_CAUSES))
    return _CAUSES[cause] + (f" at line {line}" if line else "") if flag else ""


def _hazard(instruction: LlvmInstruction, purpose: str) -> _Hazard | None:
    opcode, result = instruction.opcode, instruction.result
    if not result or not (opcode == "call" or instruction.operands.startswith(("i", "float", "double"))):
        return None
    own, part = instruction.fresh(purpose), instruction.fresh(f"{purpose}.part")
    if (
        opcode in ("add", "sub", "mul")
        and "nsw" in instruction.flags
        and not instruction.operands.startswith("i128")
    ):
        a, b = TypedValue.parse(instruction.fields[0]), instruction.fields[1]
        pair = f"{{ {a.type}, i1 }}"
        checked = f"{part} = call {pair} @llvm.s{opcode}.with.overflow({a}, {a.type} {b})"
        return _Hazard(
            _OVERFLOW, [checked, f"{own} = extractvalue {pair} {part}, 1"], [f"{result} = {opcode} {a}, {b}"]
        )
    if opcode in ("shl", "lshr", "ashr") and instruction.operands.startswith(("i32 ", "i64 ")):
        a, count = TypedValue.parse(instruction.fields[0]), instruction.fields[1]
        against_width = f"{a.type} {count}, {a.type[1:]}"
        wrapped = [f"{own} = urem {against_width}", f"{result} = {opcode} {a}, {own}"]
        return (
            _Hazard(_SHIFT, [f"{own} = icmp uge {against_width}"], wrapped) if count.startswith("%") else None
        )
    if instruction.callee.startswith(("llvm.ctlz.i", "llvm.cttz.i")):
        x, zero_is_poison = instruction.arguments
        call = f"{result} = call {x.type} @{instruction.callee}({x}, i1 false)"
        return (
            _Hazard(_COUNT, [f"{own} = icmp eq {x}, 0"], [call]) if zero_is_poison.value == "true" else None
        )
    if opcode in ("fptosi", "fptoui") and instruction.operands.endswith((" i8", " i16", " i32")):
        real, _, type = instruction.operands.rpartition(" to ")
        end = 2 ** (int(type[1:]) - (opcode == "fptosi"))
        below = -1 if opcode == "fptoui" else -end - (256 if type == "i32" else 1)  # a `float` holds it
        low, high = instruction.fresh(f"{purpose}.low"), instruction.fresh(f"{purpose}.high")
        tests = f"{low} = fcmp ule {real}, {below}.0", f"{high} = fcmp oge {real}, {end}.0"
        wide = [f"{own} = fptosi {real} to i64", f"{result} = trunc i64 {own} to {type}"]
        return _Hazard(_CONVERSION, [*tests, f"{own} = or i1 {low}, {high}"], wide)
    return None
