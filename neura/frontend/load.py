"""A kernel with its inputs, and the result that native code gives for them."""

import hashlib
from dataclasses import replace

import numpy as np

from neura.errors import Trap
from neura.execution.compare import difference
from neura.frontend.kernel import Kernel
from neura.frontend.model import load_model, model_digest
from neura.frontend.native import NativeFailure, run_native
from neura.frontend.origin import find_inputs
from neura.frontend.translate import read_source, translate
from neura.ir.records import columns
from neura.llvm import clang
from neura.options import MODEL_SUFFIXES, KernelSource
from neura.state import State
from userfiles.errors import InputError
from userfiles.text import suffix_of


def load_kernel(source: KernelSource) -> Kernel:
    """Raises CompileError if an array cannot run the kernel, and Trap if it fails on its inputs."""
    if suffix_of(source.path) in MODEL_SUFFIXES:
        return load_model(source)
    return _load(source, all_defined=False)


def _load(source: KernelSource, all_defined: bool) -> Kernel:
    translation = translate(source, all_defined)

    from neura.execution.control_flow import MAX_ITERATIONS  # numba takes long to import
    from neura.frontend.trial import interpreted

    function, inputs = translation.function, find_inputs(source, translation)
    try:
        # The interpreter goes first: it names the line of a fault that native code may not even notice.
        run = inputs.run or interpreted(translation, inputs.state, MAX_ITERATIONS)
        native = run_native(
            translation.module, translation.prototype.symbol, function, inputs.state, MAX_ITERATIONS
        )
    except Trap as trap:
        raise inputs.trap(source, trap) from None
    except NativeFailure as failure:
        raise inputs.trap(source, f"as native code, '{function.name}' {failure}") from None
    expected = _with_padding_of(run.state, native.state)
    # The two runs differ if the kernel reads elements of a local array that it has not set.
    if not all_defined and (native.went_undefined or difference(expected, run.state)):
        return _load(source, all_defined=True)
    pairs = zip(function.params, inputs.state.args, strict=True)
    function.params = [
        replace(param, extent=array.nbytes if 0 < param.extent <= array.nbytes else 0)
        for param, array in pairs
    ]
    name = source.path.stem if function.name == "kernel" else function.name
    return Kernel(
        name,
        function,
        inputs.state,
        inputs.origin,
        expected,
        run.block_counts,
        translation.text,
        digest(source),
    )


def digest(source: KernelSource) -> str:
    """Changes with the source, its headers, its settings and its inputs, but not with where they are kept."""
    if suffix_of(source.path) in MODEL_SUFFIXES:
        return model_digest(source)
    text = read_source(source)
    files = clang.headers(source) if suffix_of(source.path) in clang.LANGUAGES and "include" in text else []
    seed = None if source.inputs else source.input_seed
    hashed = hashlib.sha256(
        repr((suffix_of(source.path), source.function, source.defines, seed, text)).encode()
    )
    for path in [*files, source.inputs] if source.inputs else files:
        try:
            with path.open("rb") as file:
                hashed.update(hashlib.file_digest(file, "sha256").digest())
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
    return hashed.hexdigest()


def _with_padding_of(model: State, state: State) -> State:
    """C leaves the padding of structs undefined, so it must not tell two results apart."""

    def merged(padding: np.ndarray, array: np.ndarray) -> np.ndarray:
        if array.dtype.names is None:
            return array
        result = padding.copy()
        for target, column in zip(columns(result), columns(array), strict=True):
            target[:] = column
        return result

    globals = {name: merged(model.globals[name], array) for name, array in state.globals.items()}
    return State(tuple(map(merged, model.args, state.args)), globals, state.returned)
