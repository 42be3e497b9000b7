"""LLVM's part of the compilation: -O2 on the kernel alone, without the passes that suit only a CPU."""

import re
from dataclasses import replace
from functools import cache

from neura.ir.opcodes import MATH
from neura.llvm.clang import EMIT_IR, run_clang
from neura.llvm.importing.calls import OPAQUE, operation
from neura.llvm.in_process import inlined_in_ssa_form
from neura.llvm.memory.allocation import with_calloc_only
from neura.llvm.rewrites.wrapping import with_wrapping_data
from neura.llvm.structure.function import LlvmFunction
from neura.llvm.structure.instruction import LlvmInstruction
from neura.llvm.structure.module import LlvmModule

_SKIPPED_PASSES = (
    # Our own optimiser shapes loops, knowing the array.
    *("loop-unroll", "loop-unroll-full", "loop-distribute", "loop-vectorize", "slp-vectorizer"),
    # These gather plain operations into vectors, wide loads or calls that we would only take apart.
    *("vector-combine", "loop-idiom", "memcpyopt", "aggressive-instcombine", "div-rem-pairs"),
    "rel-lookup-table-converter",
    # Carrying a value round a loop costs an array more than loading it again; so does load PRE, below.
    "loop-load-elim",
)
_OPTIONS = (f"-opt-disable={','.join(_SKIPPED_PASSES)}", "-enable-load-pre=false")
# LLVM would rewrite and fold these in ways that round differently, so it is not told what they are.
_INEXACT = set(MATH) - {"floor", "ceil", "round", "trunc"}
_LINKAGE = re.compile(r"private|internal|(linkonce|weak)(_odr)?|common|hidden|dso_local")


def inlined_size(module: LlvmModule, kernel: str) -> int:
    """The instructions that `optimise` starts from. Helpers that call helpers can multiply them."""

    @cache
    def size(name: str) -> int:
        own = sum(map(len, module.functions[name].blocks.values()))
        return own + sum(size(used) for used in module.uses(name) if used in module.functions)

    return size(kernel)


def optimise(module: LlvmModule, kernel: str, separate_arguments: bool = True) -> LlvmModule:
    """`separate_arguments`: no pointer in the inputs leads into an argument's buffer."""
    module = with_calloc_only(_with_opaque_maths(_alone(module, kernel, separate_arguments)))
    module = module.reparsed(inlined_in_ssa_form(str(module)))
    text = str(
        replace(module, functions={name: with_wrapping_data(one) for name, one in module.functions.items()})
    )
    optimised = _run(module, text, _OPTIONS)
    if re.search(r"\bi6[5-9]\b", optimised):  # a 64-bit loop's closed form
        optimised = _run(module, text, (*_OPTIONS, "-replexitval=never"))
    return module.reparsed(optimised)


def _run(module: LlvmModule, text: str, options: tuple[str, ...]) -> str:
    flags = [flag for option in options for flag in ("-mllvm", option)]
    return run_clang(module.path, "-O2", *flags, *EMIT_IR, "-x", "ir", "-", text=text)


def _alone(module: LlvmModule, kernel: str, separate_arguments: bool) -> LlvmModule:
    """The kernel and its helpers, with no caller to specialise for, and variables that anyone may set."""
    module = module.only(module.reachable([kernel]))
    functions = {name: _inlined(helper) for name, helper in module.functions.items()}
    variables = {
        name: variable if variable.constant else replace(variable, flags=_unlinked(variable.flags))
        for name, variable in module.variables.items()
    }
    return replace(
        module,
        functions={**functions, kernel: _exported(module.functions[kernel], separate_arguments)},
        variables=variables,
    )


def _unlinked(flags: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(flag for flag in flags if not _LINKAGE.fullmatch(flag))


def _inlined(helper: LlvmFunction) -> LlvmFunction:
    attributes = (word for word in helper.attributes if not word.endswith("unnamed_addr"))
    return replace(
        helper, flags=("internal", *_unlinked(helper.flags)), attributes=("alwaysinline", *attributes)
    )


def _exported(kernel: LlvmFunction, separate_arguments: bool) -> LlvmFunction:
    parameters = tuple(
        parameter._replace(attributes=(*parameter.attributes, "noalias"))
        if parameter.type == "ptr" and separate_arguments
        else parameter
        for parameter in kernel.parameters
    )
    return replace(kernel, flags=_unlinked(kernel.flags), parameters=parameters)


def _with_opaque_maths(module: LlvmModule) -> LlvmModule:
    inexact = {name for name in module.declarations if operation(name) in _INEXACT}

    def renamed(text: str, name: str) -> str:
        return text.replace(f"@{name}(", f"@{OPAQUE}{name}(")

    def opaque(call: LlvmInstruction) -> list[LlvmInstruction]:
        return [
            replace(call, operands=renamed(call.operands, call.callee)) if call.callee in inexact else call
        ]

    twins = {OPAQUE + name: renamed(module.declarations[name], name) for name in sorted(inexact)}
    return replace(module.rewritten(opaque), declarations={**module.declarations, **twins})
