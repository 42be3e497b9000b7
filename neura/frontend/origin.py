"""Where a kernel's inputs come from: a file, else its own `main`, else a seed."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from neura.errors import Trap
from neura.frontend.from_main import constructed_globals, first_call, main_calls
from neura.frontend.generate import Generator
from neura.frontend.hints import Hint, read_hints
from neura.frontend.inputs import read_inputs
from neura.frontend.native import NativeFailure
from neura.frontend.translate import Translation
from neura.llvm import clang
from neura.llvm.pointers import Pointers
from neura.options import KernelSource
from neura.state import State
from userfiles.errors import InputError
from userfiles.text import suffix_of

if TYPE_CHECKING:
    from neura.execution.control_flow import Run

_TRIAL_ITERATIONS = 20_000_000


@dataclass(frozen=True)
class ChosenInputs:
    state: State
    origin: str
    """Reads on from "inputs from"."""
    advice: str = ""
    run: "Run | None" = None
    """The interpreter's, if choosing the inputs already took one."""

    def trap(self, source: KernelSource, cause: object) -> Trap:
        return Trap(f"{source.path}: {cause} (inputs from {self.origin}{self.advice})")


def find_inputs(source: KernelSource, translation: Translation) -> ChosenInputs:
    inputs = _first_that_applies(source, translation)
    if pair := Pointers(translation.function).measured_against_each_other():
        advice = f"; '{pair[0]}' and '{pair[1]}' are separate buffers, so pass a length instead of an end"
        return replace(inputs, advice=advice)
    return inputs


def _first_that_applies(source: KernelSource, translation: Translation) -> ChosenInputs:
    module, symbol, function = translation.module, translation.prototype.symbol, translation.function
    remark = ""
    if not source.inputs and main_calls(module, symbol):
        try:
            return _from_main(translation)
        except NativeFailure as failure:
            remark = f", because main {failure}"
    try:
        constructed = constructed_globals(module, function)
    except NativeFailure as failure:
        raise Trap(f"{source.path}: the code that initialises its globals {failure}") from None
    if not source.inputs:
        advice = "; give inputs in a file, or their ranges in an '// inputs:' comment"
        state, run = _generated(source, translation, constructed)
        return ChosenInputs(state, f"seed {source.input_seed}{remark}", advice, run)
    return ChosenInputs(_over(constructed, _from_file(source, translation)), str(source.inputs))


def _from_file(source: KernelSource, translation: Translation) -> State:
    assert source.inputs is not None
    signless = suffix_of(source.path) not in clang.LANGUAGES
    return read_inputs(source.inputs, translation.function.params, signless, translation.function.globals)


def _from_main(translation: Translation) -> ChosenInputs:
    call = first_call(translation.module, translation.prototype.symbol, translation.function)
    skipped = f", skipping the undefined {', '.join(call.skipped)}" if call.skipped else ""
    shared = " and ".join(f"'{first}' overlapping '{second}'" for first, second in call.neighbours)
    advice = shared and f"; main may pass {shared}, but each must be a buffer of its own"
    return ChosenInputs(call.inputs, f"main's first call{skipped}", advice)


def _hints(source: KernelSource, translation: Translation) -> dict[str, Hint]:
    function = translation.function
    dtypes = {name: variable.dtype for name, variable in function.globals.items() if variable.observable}
    dtypes |= {param.name: param.dtype for param in function.params}
    return read_hints(source.path, translation.text, dtypes)


def _generated(
    source: KernelSource, translation: Translation, constructed: Mapping[str, np.ndarray]
) -> "tuple[State, Run | None]":
    from neura.execution.control_flow import MAX_ITERATIONS  # numba takes long to import
    from neura.frontend.trial import interpreted

    function, limit, run = translation.function, MAX_ITERATIONS, None

    def runs(state: State) -> bool:
        nonlocal limit, run
        try:
            run = interpreted(translation, _over(constructed, state), limit)
        except Trap:
            return False
        finally:
            limit = _TRIAL_ITERATIONS  # only the first choice is worth a long wait
        return True

    variables = {name: variable for name, variable in function.globals.items() if name not in constructed}
    lengths, hints = translation.prototype.lengths, _hints(source, translation)
    read_only = Pointers(function).unwritten_globals()
    generator = Generator(function.params, source.input_seed, lengths, hints, variables, read_only)
    try:
        state = generator.best(runs)
    except InputError as error:
        raise InputError(f"{source.path}: {error}") from None
    return _over(constructed, state), run  # the best inputs are the last that ran


def _over(constructed: Mapping[str, np.ndarray], state: State) -> State:
    return replace(state, globals={**constructed, **state.globals})
