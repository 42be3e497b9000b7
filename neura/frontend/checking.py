"""Runs a kernel on its inputs, in the interpreter and as native code."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from neura.errors import Trap, Unfinished
from neura.frontend.captured.overlaps import Overlap, joined
from neura.frontend.native.isolation import NativeFailure
from neura.frontend.native.reference import NativeRun, run_native
from neura.frontend.origin import ChosenInputs, complete_inputs
from neura.frontend.translate import Translation, translate_parsed
from neura.ir import Address
from neura.ir.records import columns
from neura.llvm.memory.address_space import HEAP, words_of
from neura.options import KernelSource
from neura.state import State


class CheckedRun(NamedTuple):
    translation: Translation
    inputs: ChosenInputs
    expected: State
    block_counts: dict[int, int]


class WentUndefined(Exception):
    """The native run met undefined behaviour, which the optimiser has assumed not to happen."""


def checked_run(
    source: KernelSource, translation: Translation, computed: ChosenInputs, strict: bool
) -> CheckedRun:
    """Raises Trap; and, if `strict`, WentUndefined. It translates again where the inputs call for that."""
    from neura.execution.control_flow import MAX_ITERATIONS  # numba takes long to import
    from neura.frontend.trial import try_inputs

    inputs = complete_inputs(source, translation, computed)
    for overlap in inputs.overlaps:
        if not overlap.offset:
            return checked_run(source, *_as_one_buffer(source, translation, inputs, overlap), strict)
    if translation.pointees:
        translation, inputs = _for_pointers_in(inputs, translation)
    function = translation.function
    try:
        # The interpreter goes first: it names the line of a fault that native code may not even notice.
        run, native = inputs.trial or try_inputs(translation, function, inputs.state, MAX_ITERATIONS)
        native = native or run_native(translation, inputs.state, MAX_ITERATIONS)
    except Trap as trap:
        for overlap in inputs.overlaps:
            if f"outside '{function.params[overlap.outer].name}'" in str(trap):
                return checked_run(source, *_as_one_buffer(source, translation, inputs, overlap), strict)
        if strict and not isinstance(trap, Unfinished):
            with suppress(NativeFailure):
                _raise_if_undefined(run_native(translation, inputs.state, MAX_ITERATIONS))
        raise inputs.trap(source, trap) from None
    except NativeFailure as failure:
        raise inputs.trap(source, f"as native code, '{function.name}' {failure}") from None
    if strict:
        _raise_if_undefined(native)
    expected = _without_unspecified(translation, native.state, run.state)
    return CheckedRun(translation, replace(inputs, trial=None), expected, run.block_counts)


def _as_one_buffer(
    source: KernelSource, translation: Translation, inputs: ChosenInputs, overlap: Overlap
) -> tuple[Translation, ChosenInputs]:
    outer, inner = (translation.function.params[index] for index in overlap[:2])
    if translation.pointees or overlap.offset % inner.dtype.alignment:
        raise inputs.trap(
            source, f"'{outer.name}' and '{inner.name}' overlap, and must be buffers of their own"
        )
    translation, state, overlaps = joined(translation, inputs.state, inputs.overlaps, overlap)
    origin = f"{inputs.origin}, with '{inner.name}' as a part of '{outer.name}'"
    return translation, ChosenInputs(state, origin, overlaps=overlaps)


def _raise_if_undefined(native: NativeRun) -> None:
    if native.undefined:
        raise WentUndefined(native.undefined)


def _for_pointers_in(inputs: ChosenInputs, translation: Translation) -> tuple[Translation, ChosenInputs]:
    """A kernel is first translated for pointers that lead to the heap, and again if these do not."""
    space, state = translation.space, inputs.state
    pointed = set().union(*map(space.pointees, (*state.args, *state.globals.values())))
    if pointed == {HEAP}:
        return translation, inputs
    translation = translate_parsed(translation.source, space, pointed)
    globals = {name: data for name, data in state.globals.items() if name in translation.function.globals}
    return translation, replace(inputs, state=replace(state, globals=globals), trial=None)


def _without_unspecified(translation: Translation, native: State, interpreted: State) -> State:
    """C leaves open the padding of structs and where local memory is, so those are the interpreter's."""
    variables = translation.source.module.variables
    local = [
        one
        for one in translation.pointees
        if isinstance(one, Address) and one.name not in {*variables, HEAP.name}
    ]

    def merged(array: np.ndarray, model: np.ndarray) -> np.ndarray:
        if array.dtype.names is not None:
            array, members = model.copy(), columns(array)
            for target, column in zip(columns(array), members, strict=True):
                target[:] = column
        for buffer in local:
            array = array.copy()
            np.copyto(words_of(array), words_of(model), where=translation.space.points_into(model, buffer))
        return array

    globals = {name: merged(array, interpreted.globals[name]) for name, array in native.globals.items()}
    return State(tuple(map(merged, native.args, interpreted.args)), globals, native.returned)
