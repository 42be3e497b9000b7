"""What is read before it is set is zero, in native code as on the array."""

from dataclasses import replace

from neura.ir import Type
from neura.llvm.structure.function import LlvmFunction
from neura.llvm.structure.instruction import LlvmInstruction
from neura.llvm.structure.module import LlvmModule
from neura.llvm.structure.syntax import size_of, with_token_replaced

_IMPLICIT = {"annotation": '!{!"auto-init"}'}
"""Marks a fill that the source does not ask for, as clang does. `fills` removes most of them again."""


def zeroed(module: LlvmModule) -> LlvmModule:
    """Clang leaves some variables out, such as a missing result, and other people's LLVM IR has no fills."""
    functions = {name: _zeroed(module, function) for name, function in module.functions.items()}
    return replace(module, functions=functions)


def _zeroed(module: LlvmModule, function: LlvmFunction) -> LlvmFunction:
    variables = {one.result: one for one in function.instructions() if one.opcode == "alloca"}
    starts = {
        one: one.arguments[-1].value for one in function.instructions() if "lifetime.start" in one.callee
    }
    scoped = set(starts.values())
    filled = {one.arguments[0].value for one in function.instructions() if is_implicit_fill(one)}

    def fill(place: LlvmInstruction, variable: LlvmInstruction) -> list[LlvmInstruction]:
        type, name = module.tokens(variable.operands).type(), variable.result
        _, *count, _alignment = variable.fields
        if isinstance(type, Type) and not count:
            store = f"store {variable.fields[0]} zeroinitializer, ptr {name}"
            return place.beside(store) if place is variable else []
        length = count[0].split()[-1] if count else "1"
        if (name in scoped and (place is variable or name in filled)) or not length.isdigit():
            return []
        (call,) = place.beside(
            f"call void @llvm.memset(ptr {name}, i8 0, i64 {size_of(type) * int(length)}, i1 0)"
        )
        return [replace(call, metadata={**call.metadata, **_IMPLICIT})]

    def rewrite(one: LlvmInstruction) -> list[LlvmInstruction]:
        if variable := variables.get(starts.get(one, one.result)):
            return [one, *fill(one, variable)]
        if "undef" in one.operands.replace("noundef", ""):
            return [replace(one, operands=with_token_replaced(one.operands, "undef", "zeroinitializer"))]
        return [one]

    return function.rewritten(rewrite)


def is_implicit_fill(instruction: LlvmInstruction) -> bool:
    return "annotation" in instruction.metadata and instruction.callee.startswith("llvm.memset")
