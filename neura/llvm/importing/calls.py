"""Which calls a kernel may make, and why it may not make the others."""

import re
from collections.abc import Callable

from neura.errors import CompileError
from neura.ir import Operand
from neura.llvm.expansions.floats import FLOAT_FUNCTIONS
from neura.llvm.expansions.integers import INTEGER_INTRINSICS
from neura.llvm.structure.module import LlvmModule
from neura.llvm.structure.syntax import demangled, references

OPAQUE = "neura."
"""Before the name of a function that LLVM must not recognise."""
BULK = ("memset", "memcpy", "memmove")
HINTS = re.compile(
    r"llvm\.(lifetime|invariant|assume|experimental\.noalias|dbg|prefetch|stack|donothing|side)"
)
"""Intrinsics that compute nothing."""

_INPUT_OUTPUT = re.compile(
    r"(__isoc\d+_)?v?[fs]?n?(printf|scanf)|f?(put|get)(s|c|char)|f?(open|close|read|write|flush|seek)|perror|std(in|out|err)"
    r"|std::(basic_[io]stream|ios_base|c(out|err|in)).*"
)
_ALLOCATION = re.compile(r"(m|c|re|aligned_)alloc|posix_memalign|free|new|delete")
_MATH = re.compile(r"(i?logb|[lt]gamma|fma|modf|frexp|remainder|nextafter|exp10|cabs)f?")


def operation(callee: str) -> str:
    """A function's name without its types: `llvm.smax.i32` is `smax`, and `sinf` is `sin`."""
    callee = callee.removeprefix(OPAQUE)
    if callee.startswith("llvm."):
        return re.sub(r"(\.(v\d+)?[ifp]\d+|\.inline)+$", "", callee.removeprefix("llvm."))
    return callee[:-1] if callee.endswith("f") and callee[:-1] in FLOAT_FUNCTIONS else callee


def expansion(callee: str) -> Callable[..., Operand | list[Operand]] | None:
    """What builds a call's result from a builder and the arguments."""
    name = operation(callee)
    return FLOAT_FUNCTIONS.get(name) or (INTEGER_INTRINSICS.get(name) if callee.startswith("llvm.") else None)


def refusal(name: str, is_variable: bool = False) -> str:
    """Why a kernel cannot use this function or variable, which its files do not define."""
    name = demangled(operation(name))
    if _INPUT_OUTPUT.fullmatch(name):
        return f"an array cannot do input or output ('{name}')"
    if is_variable:
        return (
            f"the variable '{name}' is not defined; add the file that defines it, or pass it as an argument"
        )
    if _ALLOCATION.fullmatch(name):
        return f"an array can only allocate memory of a size that is known at compile time ('{name}')"
    if _MATH.fullmatch(name):
        return f"the array has no operation that computes '{name}' exactly"
    return f"'{name}' is not defined in any of the files, and the array has no such operation"


def refuse_impossible_calls(module: LlvmModule, kernel: str) -> None:
    """Recursion and I/O, in the kernel as it was written: LLVM renames some, and hides others.

    Other undefined functions matter only if they outlive LLVM, as many are in macros' dead branches.
    """
    cleared: set[str] = set()

    def visit(function: str, callers: tuple[str, ...], site: str) -> None:
        for instruction in module.functions[function].instructions():
            for name in references(instruction.operands):
                place = site if module.is_library(function) else module.place(instruction, name)
                if name in callers:
                    raise CompileError(
                        f"{place}: an array cannot run recursion ('{module.source_name(name)}')"
                    )
                if name in module.functions and name not in cleared:
                    visit(name, (*callers, name), place)
                elif name not in module.functions and _is_input_or_output(module, name):
                    raise CompileError(f"{place}: {refusal(name)}")
        cleared.add(function)

    visit(kernel, (kernel,), str(module.path))


def _is_input_or_output(module: LlvmModule, name: str) -> bool:
    if name in module.variables and module.variables[name].defined:
        return False
    return bool(_INPUT_OUTPUT.fullmatch(demangled(name)))
