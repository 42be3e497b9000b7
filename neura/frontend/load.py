"""Loads a kernel: its graph, its inputs, and the result that native code gives for them."""

import re
from dataclasses import replace

from neura.frontend.checking import CheckedRun, WentUndefined, checked_run
from neura.frontend.fingerprint import fingerprint
from neura.frontend.kernel import Kernel
from neura.frontend.model import load_model, model_digest
from neura.frontend.origin import computed_inputs
from neura.frontend.sources import SourceTexts, parse_source
from neura.frontend.translate import translate_parsed
from neura.llvm import clang
from neura.llvm.memory.address_space import HEAP, AddressSpace
from neura.llvm.memory.allocation import shrink_pools
from neura.options import MODEL_SUFFIXES, KernelSource
from neura.state import State
from userfiles.text import suffix_of


def load_kernel(source: KernelSource) -> Kernel:
    """Raises CompileError if an array cannot run the kernel, and Trap if it fails on its inputs."""
    if suffix_of(source.path) in MODEL_SUFFIXES:
        return load_model(source)
    texts = SourceTexts.read(source)
    parsed = parse_source(source, texts)
    translation = translate_parsed(parsed, AddressSpace())
    computed = computed_inputs(source, translation)
    try:
        checked, recompiled = checked_run(source, translation, computed, strict=True), ""
    except WentUndefined as cause:
        recompiled = str(cause)
        translation = translate_parsed(parsed.with_all_defined(), AddressSpace())
        checked = checked_run(source, translation, computed_inputs(source, translation), strict=False)
    function, inputs = checked.translation.function, checked.inputs
    _fit_buffers(checked)
    return Kernel(
        source.path.stem if function.name == "kernel" else function.name,
        function,
        inputs.state,
        inputs.origin,
        checked.expected,
        checked.block_counts,
        parsed.text,
        fingerprint(source, texts, computed.state),
        recompiled,
        parsed.reference_name,
    )


def digest(source: KernelSource) -> str:
    """What `load_kernel` would give as `Kernel.digest`. The kernel does not run, though `main` may."""
    if suffix_of(source.path) in MODEL_SUFFIXES:
        return model_digest(source)
    texts, computed = SourceTexts.read(source), State(())
    code = "\n".join([*texts.written.values(), *texts.preprocessed, *source.defines])
    is_cpp = any(clang.LANGUAGES.get(suffix_of(path)) == "c++" for path in source.paths)
    if is_cpp or source.arguments or re.search(r"\b(main|constructor|global_ctors)\b", code):
        computed = computed_inputs(
            source, translate_parsed(parse_source(source, texts), AddressSpace())
        ).state
    return fingerprint(source, texts, computed)


def _fit_buffers(checked: CheckedRun) -> None:
    """Gives the graph the sizes that only the inputs tell."""
    function, inputs = checked.translation.function, checked.inputs.state
    function.params = [
        replace(param, extent=array.nbytes if 0 < param.extent <= array.nbytes else 0)
        for param, array in zip(function.params, inputs.args, strict=True)
    ]
    if HEAP.name in inputs.globals:
        heap = function.globals[HEAP.name]
        function.globals[HEAP.name] = replace(heap, data=bytes(inputs.globals[HEAP.name].nbytes))
    shrink_pools(function, checked.block_counts)
