"""Gives a module one meaning, whichever processor and compiler flags it was written for."""

import re
from dataclasses import replace
from typing import TypeVar

from neura.llvm.structure.function import LlvmFunction
from neura.llvm.structure.instruction import FAST_MATH, LlvmInstruction
from neura.llvm.structure.module import LlvmModule, LlvmVariable

_TUNING = re.compile(r'noinline|optnone|optsize|minsize|"(target-\w+|tune-cpu|[\w-]+-fp-math)"=.*')
_Symbol = TypeVar("_Symbol", LlvmFunction, LlvmVariable)


def portable(module: LlvmModule) -> LlvmModule:
    groups = {
        key: tuple(word for word in words if not _TUNING.fullmatch(word)) or ("nounwind",)
        for key, words in module.attribute_groups.items()
    }
    functions = {name: _kept(function).rewritten(_exact) for name, function in module.functions.items()}
    variables = {name: _kept(variable) for name, variable in module.variables.items()}
    return replace(module, attribute_groups=groups, functions=functions, variables=variables)


def _kept(symbol: _Symbol) -> _Symbol:
    """Nothing else is linked in, so `inline` functions and the like must keep their bodies."""
    flags = tuple("linkonce_odr" if flag == "available_externally" else flag for flag in symbol.flags)
    return replace(symbol, flags=flags)


def _exact(instruction: LlvmInstruction) -> list[LlvmInstruction]:
    """Floating point that rounds after each operation."""
    if not FAST_MATH.isdisjoint(instruction.flags):
        instruction = replace(instruction, flags=())
    result, callee = instruction.result, instruction.callee
    if callee.startswith("llvm.fmuladd."):
        (first, second, addend), product = instruction.arguments, instruction.fresh("product")
        return instruction.beside(
            f"{product} = fmul {first}, {second.value}",
            f"{result} = fadd {first.type} {product}, {addend.value}",
        )
    if callee.startswith("llvm.pow.") and instruction.arguments[1].value == "2.000000e+00":
        base = instruction.arguments[0]  # as gcc has it, and it needs no `fmath` unit
        return instruction.beside(f"{result} = fmul {base}, {base.value}")
    if callee.startswith(("llvm.minnum.", "llvm.maxnum.")):
        first, second = instruction.arguments  # these may give either zero; the machine puts -0.0 below 0.0
        return instruction.beside(f"{result} = call {first.type} @{callee[:8]}imumnum({first}, {second})")
    return [instruction]
