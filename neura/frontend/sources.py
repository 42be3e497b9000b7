"""The texts of a kernel's source files, and their one unoptimised LLVM module."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from neura.errors import CompileError, Unsupported
from neura.frontend.kernel import Kernel
from neura.frontend.prototype import Prototype, find_kernel, read_prototype
from neura.llvm import clang
from neura.llvm.in_process import linked
from neura.llvm.loops import LoopStart, promised_loops
from neura.llvm.rewrites import undefined
from neura.llvm.rewrites.data_layout import DataLayout, retargeted
from neura.llvm.rewrites.library import with_library
from neura.llvm.rewrites.portable import portable
from neura.llvm.rewrites.unset import zeroed
from neura.llvm.structure.module import LlvmModule
from neura.llvm.structure.source_map import SourceMap
from neura.options import KernelSource
from userfiles.errors import InputError
from userfiles.text import read_text, suffix_of

MAX_SOURCE_BYTES = 16 << 20
_LOWERED_RUN = "the native run of its lowered code"


@dataclass(frozen=True)
class SourceTexts:
    written: dict[Path, str]
    preprocessed: list[str]
    """Of each C or C++ file that uses the preprocessor."""

    @staticmethod
    def read(source: KernelSource) -> "SourceTexts":
        written = {path: read_text(path, MAX_SOURCE_BYTES) for path in source.paths}
        for path in written:
            if suffix_of(path) not in clang.KERNEL_SUFFIXES:
                raise InputError(
                    f"{path}: a kernel is C (.c), C++ (.cpp), LLVM IR (.ll), MLIR (.mlir) "
                    "or a model (.tflite, .onnx)"
                )
            if source.others and suffix_of(path) not in clang.LANGUAGES:
                raise InputError(f"{path}: only C and C++ files can be linked with others")
        for folder in source.includes:
            if not folder.is_dir():
                raise InputError(f"{folder}: no such folder of headers")
        expanded = [
            clang.preprocess(replace(source, path=path))
            for path, text in written.items()
            if suffix_of(path) in clang.LANGUAGES and re.search("#|%:|_Pragma", text)
        ]
        return SourceTexts(written, expanded)


@dataclass(frozen=True)
class ParsedSource:
    module: LlvmModule
    prototype: Prototype
    file: Path
    """Where the kernel is written."""
    text: str
    """Of that file."""
    promised: frozenset[LoopStart] = frozenset()
    """The loops whose pragmas say that their iterations are independent."""
    reference: LlvmModule | None = None
    """What runs as native code instead of `module`, if that has been through a lowering of ours."""
    reference_name: str = Kernel.reference

    def with_all_defined(self) -> "ParsedSource":
        """What C leaves undefined has a meaning, which may cost operations."""
        reference = self.reference and undefined.defined(self.reference)
        return replace(self, module=undefined.defined(self.module), reference=reference)


def parse_source(source: KernelSource, texts: SourceTexts) -> ParsedSource:
    try:
        if suffix_of(source.path) in clang.LANGUAGES:
            return _from_c(source, texts)
        return _from_mlir(source, texts) if suffix_of(source.path) == ".mlir" else _from_llvm(source, texts)
    except Unsupported as reason:
        raise CompileError(f"{source.path}: {reason}") from None


def _module(text: str, sources: SourceMap) -> LlvmModule:
    return portable(LlvmModule.parse(text, sources))


def _from_c(source: KernelSource, texts: SourceTexts) -> ParsedSource:
    compiled = {path: _compiled(replace(source, path=path)) for path in texts.written}
    module = _module(linked(compiled) if source.others else compiled[source.path], SourceMap(texts.written))
    symbol = find_kernel(module, source.function)
    definition = re.compile(rf'(?m)^define .*@"?{re.escape(symbol)}"?\(')
    unit = next((path for path, text in compiled.items() if definition.search(text)), source.path)
    prototype = read_prototype(replace(source, path=unit), module, symbol)
    file = module.debug.own_place(module.functions[symbol]).file
    if file not in texts.written and not file.is_file():  # a header's `#line` may name any file
        file = unit
    text = texts.written[file] if file in texts.written else read_text(file, MAX_SOURCE_BYTES)
    module = zeroed(with_library(module, symbol))
    return ParsedSource(module, prototype, file, text, promised_loops(module, texts.preprocessed))


def _compiled(source: KernelSource) -> str:
    """A static kernel may have no caller. Keeping all such functions of the C++ library is a last resort."""
    if clang.LANGUAGES[suffix_of(source.path)] == "c++":
        text = clang.compile_source(source, unused_functions=False)
        name = (source.function or "kernel").rpartition("::")[2]
        if source.others or re.search(rf"(?mi)^define [^@]*@[^(]*{re.escape(name)}", text):
            return text
    return clang.compile_source(source, unused_functions=True)


def _from_llvm(source: KernelSource, texts: SourceTexts) -> ParsedSource:
    text = texts.written[source.path]
    layout = _stated_layout(source.path, text)
    module = _module(clang.reprint(source.path, text), SourceMap({source.path: ""}))
    module = retargeted(module, layout) if layout else module
    symbol = find_kernel(module, source.function)
    prototype = read_prototype(source, module, symbol)
    if not layout or layout.pointer_bits == 64:  # the library's sizes are 64 bits wide
        module = with_library(module, symbol)
    return ParsedSource(zeroed(module), prototype, source.path, text)


def _stated_layout(path: Path, text: str) -> DataLayout | None:
    stated = dict(re.findall(r'(?m)^\s*target\s+(\w+)\s*=\s*"([^"]+)"', text))
    if "datalayout" in stated:
        return DataLayout(stated["datalayout"])
    return (
        _stated_layout(path, clang.layout_of_target(path, stated["triple"])) if "triple" in stated else None
    )


def _from_mlir(source: KernelSource, texts: SourceTexts) -> ParsedSource:
    from neura.frontend.mlir import to_llvm  # xDSL takes long to import

    text, prototype, reference = to_llvm(source)
    sources, written = SourceMap({source.path: ""}), texts.written[source.path]
    module = zeroed(_module(clang.reprint(source.path, text), sources))
    if reference is None:
        return ParsedSource(module, prototype, source.path, written, reference_name=_LOWERED_RUN)
    independent = _module(clang.compile_text(source.path, reference), sources)
    return ParsedSource(module, prototype, source.path, written, reference=independent)
