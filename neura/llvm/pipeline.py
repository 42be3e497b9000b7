"""LLVM's part of the compilation: -O2 on the kernel alone, without the passes that suit only a CPU."""

import re
from dataclasses import replace
from functools import cache

from neura.ir.opcodes import MATH
from neura.llvm.calls import OPAQUE, operation
from neura.llvm.clang import EMIT_IR, run_clang
from neura.llvm.module import LINKAGE, Definition, Module, references
from neura.llvm.syntax import NAME, Type
from neura.llvm.unset import without_array_fills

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


def inlined_size(module: Module, kernel: str) -> int:
    """The instructions that `optimise` starts from. Helpers that call helpers can multiply them."""

    @cache
    def size(name: str) -> int:
        own = len(re.findall(r"(?m)^  [%a-z]", module.functions[name].body))
        return own + sum(size(used) for used in module.uses(name) if used in module.functions)

    return size(kernel)


def optimise(module: Module, kernel: str) -> Module:
    text = _alone(module, kernel)
    optimised = _run(module, text, _OPTIONS)
    if re.search(r"\bi6[5-9]\b", optimised):  # a 64-bit loop's closed form
        optimised = _run(module, text, (*_OPTIONS, "-replexitval=never"))
    return Module(optimised, module.path)


def _run(module: Module, text: str, options: tuple[str, ...]) -> str:
    flags = [flag for option in options for flag in ("-mllvm", option)]
    return run_clang(module.path, "-O2", *flags, *EMIT_IR, "-x", "ir", "-", text=text)


def _alone(module: Module, kernel: str) -> str:
    """The kernel and its helpers, with no caller to specialise for, and variables that anyone may set."""
    used = [name for name in module.reachable([kernel]) if name in module.functions]
    functions = {name: _inlined(module.functions[name]) for name in used}
    text = module.rewritten({**functions, kernel: _exported(module, kernel)})
    for name in set(references(text)) - {*module.functions, *module.variables}:
        if operation(name) in _INEXACT:
            text = text.replace(f"@{name}(", f"@{OPAQUE}{name}(")
    text = without_array_fills(text)
    return re.sub(rf"(?m)^(@{NAME} = ){LINKAGE}(?=[^\"\n]*?\bglobal )", r"\1", text)


def _inlined(helper: Definition) -> Definition:
    header = re.sub(rf"^define {LINKAGE}(?:dso_local )?(?:hidden )?", "define internal ", helper.header)
    return replace(helper, header=re.sub(r"^(.*\)(?: \w*unnamed_addr)?)", r"\1 alwaysinline", header))


def _exported(module: Module, kernel: str) -> Definition:
    """Each pointer parameter is its own buffer."""
    header = re.sub(rf"^define {LINKAGE}", "define ", module.functions[kernel].header)
    for parameter in module.signature(kernel).parameters:
        if isinstance(parameter.type, Type) and parameter.type.kind == "ptr":
            header = re.sub(rf"(?= {re.escape(parameter.name)}[,)])", " noalias", header)
    return replace(module.functions[kernel], header=header)
