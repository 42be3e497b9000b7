"""A kernel with its inputs, and the result that native code gives for them."""

import hashlib
from dataclasses import dataclass, replace

import numpy as np

from arch_space.errors import InputError
from neura.errors import Trap
from neura.frontend import clang
from neura.frontend.from_main import constructed_globals, first_call, main_calls
from neura.frontend.generate import Generator
from neura.frontend.hints import Hint, read_hints
from neura.frontend.inputs import read_inputs
from neura.frontend.native import NativeFailure, run_native
from neura.frontend.records import columns
from neura.frontend.translate import Translation, read_source, translate
from neura.ir import Function
from neura.options import KernelSource
from neura.state import State


@dataclass(frozen=True)
class Kernel:
    name: str
    function: Function
    """A control-flow graph."""
    inputs: State
    inputs_origin: str
    expected: State
    """From the native run."""
    block_counts: dict[int, int]
    """How often each block runs on the inputs, by label."""
    source_text: str
    digest: str


@dataclass(frozen=True)
class _Inputs:
    state: State
    origin: str
    advice: str = ""
    """Follows the message if the kernel traps."""


def load_kernel(source: KernelSource) -> Kernel:
    """Raises CompileError for a kernel that an array cannot run, and Trap for one that fails on its inputs."""
    from neura.execution.control_flow import interpret  # numba takes long to import

    translation = translate(source)
    function, inputs = translation.function, _find_inputs(source, translation)
    try:
        # The interpreter goes first: it names the line of a fault that native code may not even notice.
        run = interpret(function, inputs.state)
        expected = run_native(translation.module, translation.prototype.symbol, function, inputs.state)
    except Trap as trap:
        raise _explained(source, trap, inputs.origin, inputs.advice) from None
    except NativeFailure as failure:
        raise _explained(
            source, f"as native code, '{function.name}' {failure}", inputs.origin, inputs.advice
        ) from None
    pairs = zip(function.params, inputs.state.args, strict=True)
    function.params = [
        param if array.nbytes >= param.extent else replace(param, extent=0) for param, array in pairs
    ]
    name = source.path.stem if function.name == "kernel" else function.name
    expected = _with_padding_of(run.state, expected)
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


def check_source(source: KernelSource) -> None:
    """Raises for all that is wrong with a kernel or its inputs and shows without running it."""
    translation = translate(source)
    if source.inputs:
        _from_file(source, translation)
    elif not main_calls(translation.module, translation.prototype.symbol):
        _hints(source, translation)


def digest(source: KernelSource) -> str:
    """Changes with the source, its headers, its settings and its inputs, but not with where they are kept."""
    text = read_source(source)
    files = clang.headers(source) if source.path.suffix in clang.LANGUAGES and "include" in text else []
    settings = (
        source.path.suffix,
        source.function,
        source.defines,
        None if source.inputs else source.input_seed,
    )
    hashed = hashlib.sha256(repr((*settings, text)).encode())
    for path in [*files, source.inputs] if source.inputs else files:
        try:
            with path.open("rb") as file:
                hashed.update(hashlib.file_digest(file, "sha256").digest())
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
    return hashed.hexdigest()


def _find_inputs(source: KernelSource, translation: Translation) -> _Inputs:
    module, symbol, function = translation.module, translation.prototype.symbol, translation.function
    remark = ""
    if not source.inputs and main_calls(module, symbol):
        try:
            call = first_call(module, symbol, function)
        except NativeFailure as failure:
            remark = f", because main {failure}"
        else:
            shared = " and ".join(f"'{first}' overlapping '{second}'" for first, second in call.neighbours)
            advice = shared and f"; main may pass {shared}, but each must be a buffer of its own"
            return _Inputs(call.inputs, "main's first call", advice)
    try:
        constructed = constructed_globals(module, function)
    except NativeFailure as failure:
        raise Trap(f"{source.path}: the code that initialises its globals {failure}") from None
    if not source.inputs:
        return _generated(source, translation, constructed, f"seed {source.input_seed}{remark}")
    given = _from_file(source, translation)
    return _Inputs(replace(given, globals={**constructed, **given.globals}), str(source.inputs))


def _from_file(source: KernelSource, translation: Translation) -> State:
    assert source.inputs is not None
    signless = source.path.suffix not in clang.LANGUAGES
    return read_inputs(source.inputs, translation.function.params, signless, translation.function.globals)


def _hints(source: KernelSource, translation: Translation) -> dict[str, Hint]:
    function = translation.function
    dtypes = {name: variable.dtype for name, variable in function.globals.items() if variable.observable}
    return read_hints(
        source.path, translation.text, dtypes | {param.name: param.dtype for param in function.params}
    )


def _generated(
    source: KernelSource, translation: Translation, constructed: dict[str, np.ndarray], origin: str
) -> _Inputs:
    from neura.execution.control_flow import interpret

    function = translation.function
    variables = {name: variable for name, variable in function.globals.items() if name not in constructed}
    lengths, hints = translation.prototype.lengths, _hints(source, translation)

    def completed(state: State) -> State:
        return replace(state, globals={**constructed, **state.globals})

    advice = "; give inputs in a file, or their ranges in an '// inputs:' comment"
    try:
        generator = Generator(function.params, source.input_seed, lengths, hints, variables)
        state = generator.accepted_by(lambda state: interpret(function, completed(state)))
    except Trap as trap:
        raise _explained(source, trap, origin, advice) from None
    return _Inputs(completed(state), origin, advice)


def _explained(source: KernelSource, cause: object, origin: str, advice: str) -> Trap:
    return Trap(f"{source.path}: {cause} (inputs from {origin}{advice})")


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
