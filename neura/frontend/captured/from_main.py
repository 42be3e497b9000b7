"""Inputs from the program's own `main`: it runs as native code, until it first calls the kernel."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from neura.errors import CompileError
from neura.frontend.captured.interception import (
    CONSTRUCTORS,
    Interception,
    Sighting,
    after_constructors,
    at_first_call,
    kernel_variables,
    may_hold_pointers,
)
from neura.frontend.captured.overlaps import Overlap
from neura.frontend.captured.snapshot import Relocation
from neura.frontend.sources import ParsedSource
from neura.frontend.translate import Translation
from neura.ir import PTR, Address, Argument, Param
from neura.llvm.memory.address_space import HEAP
from neura.options import KernelSource
from neura.state import State


@dataclass(frozen=True)
class FirstCall:
    inputs: State
    overlaps: tuple[Overlap, ...]
    skipped: list[str]
    """The functions that `main` called and no file defines."""


def main_calls(source: ParsedSource) -> bool:
    module, symbol = source.module, source.prototype.symbol
    return symbol != "main" and "main" in module.functions and symbol in module.reachable(["main"])


def first_call(source: KernelSource, translation: Translation) -> FirstCall:
    """Raises NativeFailure if `main` does not get that far."""
    module, function = translation.source.module, translation.function
    file = translation.source.file if translation.source.file in source.paths else source.path
    report = at_first_call(translation, source.arguments, file.parent)
    args = [report.seen[Argument(param.type, index)] for index, param in enumerate(function.params)]
    pointers = [
        (param.name, at) for param, at in zip(function.params, args, strict=True) if param.type == PTR
    ]
    variables = {buffer.name: at for buffer, at in report.seen.items() if isinstance(buffer, Address)}
    _refuse_shared(
        f"{module.place(module.functions['main'])}: main passes", function.name, pointers, variables
    )
    order = sorted((at.address, index) for index, at in enumerate(args) if function.params[index].type == PTR)
    overlaps = tuple(
        Overlap(outer, inner, end - start)
        for (start, outer), (end, inner) in pairwise(order)
        if args[outer].block == args[inner].block
    )
    ends = {overlap.outer: overlap.offset for overlap in overlaps}
    values = [
        _value(param, args[index].data[: ends.get(index)]) for index, param in enumerate(function.params)
    ]
    return FirstCall(_state(translation, report, values), overlaps, report.skipped)


def constructed_globals(translation: Translation) -> Mapping[str, np.ndarray]:
    """The globals that C++ initialises by running code before `main`."""
    constructed = translation.source.module.reachable([CONSTRUCTORS])
    if not any(variable.name in constructed for variable in kernel_variables(translation.function)):
        return {}
    return _state(translation, after_constructors(translation), []).globals


def _state(translation: Translation, report: Interception, args: list[np.ndarray]) -> State:
    declared, buffers = translation.function.globals, [buffer for buffer in report.seen if buffer.type == PTR]
    arrays = {
        buffer: args[buffer.index]
        if isinstance(buffer, Argument)
        else np.frombuffer(at.data, declared[buffer.name].dtype).copy()
        for buffer, at in report.seen.items()
    }
    relocation = Relocation(
        report.blocks, {report.seen[one].address: translation.space.start(one) for one in buffers}
    )
    for buffer in buffers:
        if may_hold_pointers(translation, buffer):
            relocation.relocate(arrays[buffer])
    globals = {
        buffer.name: array
        for buffer, array in arrays.items()
        if isinstance(buffer, Address) and array.tobytes() != declared[buffer.name].data
    }
    if relocation.heap.size and HEAP.name in declared:
        globals[HEAP.name] = relocation.heap.array(declared[HEAP.name].dtype)
    return State(tuple(args), globals)


def _refuse_shared(
    subject: str, kernel: str, pointers: list[tuple[str, Sighting]], variables: dict[str, Sighting]
) -> None:
    for name, seen in pointers:
        if not seen.block:
            what = "a pointer to no array that it declares or allocates" if seen.address else "a null pointer"
            raise CompileError(f"{subject} {what} as '{name}'; give the inputs in a file")
        for variable, own in variables.items():
            if own.block == seen.block:
                raise CompileError(
                    f"{subject} the global '{variable}' as '{name}', and '{kernel}' also uses it by name; "
                    "each must be a buffer of its own"
                )


def _value(param: Param, data: bytes) -> np.ndarray:
    array = np.frombuffer(data, param.dtype, len(data) // param.dtype.itemsize).copy()
    return array if param.type == PTR else array[:1].reshape(())
