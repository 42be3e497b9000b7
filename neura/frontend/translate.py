"""From a source file to the kernel's control-flow graph, without running anything."""

from dataclasses import dataclass, replace

from neura.errors import CompileError, Unsupported
from neura.frontend.generate import declared_length
from neura.frontend.prototype import Prototype, find_kernel, read_prototype, typed_by_use
from neura.ir import PTR, Argument, Function
from neura.ir.size import check_size, likely_size
from neura.llvm import clang, undefined
from neura.llvm.calls import refuse_impossible_calls
from neura.llvm.importer import import_function
from neura.llvm.module import LlvmModule
from neura.llvm.pipeline import inlined_size, optimise
from neura.llvm.pointers import Pointers
from neura.llvm.portable import portable
from neura.llvm.unset import zeroed_arrays, zeroed_scalars
from neura.options import KernelSource
from userfiles.errors import InputError
from userfiles.text import read_text, suffix_of

MAX_SOURCE_BYTES = 16 << 20
MAX_INSTRUCTIONS = 100_000


@dataclass(frozen=True)
class Translation:
    text: str
    module: LlvmModule
    """Unoptimised."""
    prototype: Prototype
    function: Function


def read_source(source: KernelSource) -> str:
    text = read_text(source.path, MAX_SOURCE_BYTES)
    if suffix_of(source.path) not in clang.KERNEL_SUFFIXES:
        raise InputError(f"{source.path}: a kernel is C (.c), C++ (.cpp), LLVM IR (.ll) or MLIR (.mlir)")
    for folder in source.includes:
        if not folder.is_dir():
            raise InputError(f"{folder}: no such folder of headers")
    return text


def translate(source: KernelSource, all_defined: bool = False) -> Translation:
    """With `all_defined`, what C leaves undefined has a meaning, which may cost operations."""
    text = read_source(source)
    try:
        module, prototype = _unoptimised(source, text)
    except Unsupported as reason:
        raise CompileError(f"{source.path}: {reason}") from None
    if all_defined:
        module = zeroed_arrays(undefined.defined(module))
    refuse_impossible_calls(module, prototype.symbol)
    subject = module.subject(prototype.symbol)
    if (size := inlined_size(module, prototype.symbol)) > MAX_INSTRUCTIONS:
        raise CompileError(
            f"{subject} has {size:,} LLVM instructions once inlined, and the limit is {MAX_INSTRUCTIONS:,}"
        )
    optimised = optimise(module, prototype.symbol)
    function = import_function(optimised, prototype.symbol, prototype.params, prototype.returns)
    check_size(subject, likely_size(op.name for op in function.ops()))
    if prototype.untyped:  # again, since copies and fills go by the types of the buffers
        prototype = replace(prototype, params=typed_by_use(function, prototype.untyped))
        function = import_function(optimised, prototype.symbol, prototype.params, prototype.returns)
    _refuse_stored_pointers(source, function)
    return Translation(text, module, prototype, function)


def _unoptimised(source: KernelSource, text: str) -> tuple[LlvmModule, Prototype]:
    if suffix_of(source.path) == ".mlir":
        from neura.frontend.mlir import to_llvm  # xDSL takes long to import

        text, symbol, params, returns = to_llvm(source)
        prototype = Prototype(symbol, params, returns, [declared_length(param) for param in params])
        return _module(source, clang.reprint(source.path, text)), prototype
    if suffix_of(source.path) == ".ll":
        module = _module(source, clang.reprint(source.path, text))
    else:
        module = _compiled(source)
    return module, read_prototype(source, module, find_kernel(module, source.function))


def _compiled(source: KernelSource) -> LlvmModule:
    """A static kernel may have no caller. Keeping all such functions of the C++ library is a last resort."""
    if clang.LANGUAGES[suffix_of(source.path)] == "c++":
        module = _module(source, clang.compile_source(source, unused_functions=False))
        name = (source.function or "kernel").rpartition("::")[2].lower()
        if any(name in symbol.lower() for symbol in module.functions):
            return module
    return _module(source, clang.compile_source(source, unused_functions=True))


def _module(source: KernelSource, text: str) -> LlvmModule:
    return zeroed_scalars(portable(LlvmModule.parse(text, source.path)))


def _refuse_stored_pointers(source: KernelSource, function: Function) -> None:
    """An address means nothing outside the run, so it can be neither an input nor a result."""
    pointers = Pointers(function)
    for op in function.ops():
        if op.name in ("load", "store") and (op.results or op.operands)[0].type == PTR:
            names = [
                function.params[buffer.index].name if isinstance(buffer, Argument) else buffer.name
                for buffer in pointers.buffers(op.operands[-1])
                if isinstance(buffer, Argument) or function.globals[buffer.name].observable
            ]
            if len(names) == len(pointers.buffers(op.operands[-1])) > 0:
                place = f"{source.path}:{op.line}" if op.line else source.path
                raise CompileError(
                    f"{place}: '{min(names)}' holds pointers; pass flat arrays and indices instead"
                )
