"""What is read before it is set is zero, in native code as on the array."""

from dataclasses import replace

from neura.ir import Type
from neura.llvm.instruction import LlvmInstruction
from neura.llvm.module import LlvmModule
from neura.llvm.syntax import size_of, with_token_replaced


def zeroed_scalars(module: LlvmModule) -> LlvmModule:
    """Clang leaves some out, such as the result of a function that ends without `return`."""

    def zeroed(instruction: LlvmInstruction) -> list[LlvmInstruction]:
        if instruction.opcode == "alloca" and len(fields := instruction.fields) == 2 and fields[0].isalnum():
            return [
                instruction,
                *instruction.beside(f"store {fields[0]} zeroinitializer, ptr {instruction.result}"),
            ]
        if "undef" in instruction.operands.replace("noundef", ""):
            operands = with_token_replaced(instruction.operands, "undef", "zeroinitializer")
            return [replace(instruction, operands=operands)]
        return [instruction]

    return module.rewritten(zeroed)


def without_array_fills(module: LlvmModule) -> LlvmModule:
    """They cost an array cycles, and matter only to a kernel that reads what it has not set."""
    return module.rewritten(
        lambda one: [] if "annotation" in one.metadata and "memset" in one.callee else [one]
    )


def zeroed_arrays(module: LlvmModule) -> LlvmModule:
    """With fills that `without_array_fills` keeps."""

    def zeroed(one: LlvmInstruction) -> list[LlvmInstruction]:
        if one.opcode == "alloca" and not isinstance(type := module.tokens(one.operands).type(), Type):
            return [
                one,
                *one.beside(f"call void @llvm.memset(ptr {one.result}, i8 0, i64 {size_of(type)}, i1 0)"),
            ]
        return [] if one.callee.startswith("llvm.lifetime.") else one.beside(str(replace(one, metadata={})))

    return module.rewritten(zeroed)
