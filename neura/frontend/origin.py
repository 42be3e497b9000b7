"""Where a kernel's inputs come from: a file, else its own `main`, else a seed."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from neura.errors import Trap
from neura.frontend.captured.from_main import constructed_globals, first_call, main_calls
from neura.frontend.captured.overlaps import Overlap
from neura.frontend.inputs import read_inputs
from neura.frontend.native.isolation import NativeFailure
from neura.frontend.translate import Translation
from neura.ir import Argument
from neura.llvm import clang
from neura.llvm.memory.pointers import Pointers
from neura.options import KernelSource
from neura.state import State
from userfiles.errors import InputError
from userfiles.text import suffix_of

if TYPE_CHECKING:
    from neura.frontend.trial import Trial


@dataclass(frozen=True)
class ChosenInputs:
    state: State
    origin: str = ""
    """Reads on from "inputs from". Empty while only some globals are known."""
    advice: str = ""
    trial: "Trial | None" = None
    """The kernel's run on them, if choosing them already took one."""
    overlaps: tuple[Overlap, ...] = ()

    def trap(self, source: KernelSource, cause: object) -> Trap:
        return Trap(f"{source.path}: {cause} (inputs from {self.origin}{self.advice})")


def computed_inputs(source: KernelSource, translation: Translation) -> ChosenInputs:
    """What the program's own code provides: all from `main`, or else the globals that C++ constructs."""
    if not source.inputs and main_calls(translation.source):
        return _from_main(source, translation)
    if source.arguments:
        why = "--inputs is given" if source.inputs else f"no main calls '{translation.function.name}'"
        raise InputError(f"{source.path}: the arguments for main would go unused, since {why}")
    try:
        return ChosenInputs(State((), constructed_globals(translation)))
    except NativeFailure as failure:
        raise Trap(f"{source.path}: the code that initialises its globals {failure}") from None


def complete_inputs(source: KernelSource, translation: Translation, computed: ChosenInputs) -> ChosenInputs:
    if computed.origin:
        inputs = computed
    elif source.inputs:
        state = _from_file(source, translation)
        inputs = ChosenInputs(
            replace(state, globals={**computed.state.globals, **state.globals}), str(source.inputs)
        )
    else:
        from neura.frontend.seeded.from_seed import ADVICE, generated_inputs  # numba takes long to import

        state, trial, remark = generated_inputs(translation, source.input_seed, computed.state.globals)
        inputs = ChosenInputs(state, f"seed {source.input_seed}{remark}", f"; {ADVICE}", trial)
    if pair := Pointers(translation.function).measured_against_each_other():
        advice = f"; '{pair[0]}' and '{pair[1]}' are separate buffers, so pass a length instead of an end"
        return replace(inputs, advice=advice)
    return inputs


def _from_file(source: KernelSource, translation: Translation) -> State:
    assert source.inputs is not None
    signless, function = suffix_of(source.path) not in clang.LANGUAGES, translation.function
    rows = {
        buffer.index: row.dtype
        for buffer, shape in translation.shapes.items()
        if isinstance(buffer, Argument) and shape.size == 8 and (row := shape.links[0][1]) and not row.links
    }
    return read_inputs(source.inputs, function.params, signless, function.globals, rows)


def _from_main(source: KernelSource, translation: Translation) -> ChosenInputs:
    try:
        call = first_call(source, translation)
    except NativeFailure as failure:
        module = translation.source.module
        raise Trap(
            f"{module.place(module.functions['main'])}: before it calls '{translation.function.name}', main "
            f"{failure}; give it its files and arguments (--arg), or give the inputs in a file"
        ) from None
    skipped = f", skipping the undefined {', '.join(call.skipped)}" if call.skipped else ""
    return ChosenInputs(call.inputs, f"main's first call{skipped}", overlaps=call.overlaps)
