"""Inputs from the file's own `main`: it runs as native code, until it first calls the kernel."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from neura.errors import CompileError
from neura.frontend.captured.overlaps import Overlap
from neura.frontend.captured.snapshot import Relocation
from neura.frontend.native.isolation import NativeFailure, run_isolated
from neura.frontend.native.reference import store_number
from neura.frontend.sources import ParsedSource
from neura.frontend.translate import Translation
from neura.ir import PTR, Address, Argument, Function, Param
from neura.llvm.memory.address_space import HEAP, Buffer
from neura.llvm.structure.function import LlvmFunction
from neura.llvm.structure.instruction import LlvmInstruction
from neura.llvm.structure.syntax import demangled, size_of
from neura.options import KernelSource
from neura.state import State

_STREAM = re.compile(r"_ZNSt3__1(ls|4endl|5flush|13basic_ostream)")
"""What writes to `std::cout`, which is not there."""
_CONSTRUCTORS = "llvm.global_ctors"
MAX_ITERATIONS = 2_000_000_000
"""Of one loop, before the kernel is called."""
_DECLARATIONS = """
declare void @neura.global(ptr, i64)
declare void @neura.local(ptr, i64)
declare void @neura.arrived(ptr, i64)
"""


class _Seen(NamedTuple):
    address: int
    block: int
    """Where the variable or allocation that holds the address starts; 0 if none does."""
    data: bytes
    """From the address to the end of that."""


@dataclass(frozen=True)
class FirstCall:
    inputs: State
    overlaps: tuple[Overlap, ...]
    skipped: list[str]
    """The functions that `main` called and the file does not define."""


class _Report(NamedTuple):
    seen: dict[Buffer, _Seen]
    """Each argument, and each global that the kernel uses."""
    blocks: dict[int, bytes]
    skipped: list[str]


def main_calls(source: ParsedSource) -> bool:
    module, symbol = source.module, source.prototype.symbol
    return symbol != "main" and "main" in module.functions and symbol in module.reachable(["main"])


def first_call(source: KernelSource, translation: Translation) -> FirstCall:
    """Raises NativeFailure if `main` does not get that far."""
    module, symbol, function = (
        translation.source.module,
        translation.source.prototype.symbol,
        translation.function,
    )
    file = translation.source.file if translation.source.file in source.paths else source.path
    start = (
        _command_line(source.arguments),
        f"call i32 @main(i32 {1 + len(source.arguments)}, ptr @neura.argv)",
    )
    report = _run(translation, symbol, module.functions[symbol], start, ["main"], file.parent)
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
    module = translation.source.module
    if not set(_variables(translation.function)) & set(module.reachable([_CONSTRUCTORS])):
        return {}
    translation = replace(translation, function=replace(translation.function, params=[]))
    empty, start = LlvmFunction.parse("define void @neura.report() {", ""), ("", "call void @neura.report()")
    return _state(
        translation, _run(translation, "neura.report", empty, start, [], module.path.parent), []
    ).globals


def _variables(function: Function) -> list[str]:
    return [name for name, data in function.globals.items() if data.observable and name != HEAP.name]


def _holds_pointers(translation: Translation, buffer: Buffer) -> bool:
    return buffer.type == PTR and (bool(translation.pointees) or buffer in translation.shapes)


def _state(translation: Translation, report: _Report, args: list[np.ndarray]) -> State:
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
        if _holds_pointers(translation, buffer):
            relocation.relocate(arrays[buffer])
    globals = {
        buffer.name: array
        for buffer, array in arrays.items()
        if isinstance(buffer, Address) and array.tobytes() != declared[buffer.name].data
    }
    if relocation.heap.size and HEAP.name in declared:
        globals[HEAP.name] = relocation.heap.array(declared[HEAP.name].dtype)
    return State(tuple(args), globals)


def _command_line(arguments: tuple[str, ...]) -> str:
    words = [os.fsencode(word) + b"\0" for word in ("main", *arguments)]
    lines = [
        f"@neura.word{index} = global [{len(word)} x i8] [{', '.join(f'i8 {byte}' for byte in word)}]"
        for index, word in enumerate(words)
    ]
    table = "".join(f"ptr @neura.word{index}, " for index in range(len(words)))
    return "\n".join([*lines, f"@neura.argv = global [{len(words) + 1} x ptr] [{table}ptr null]"])


def _refuse_shared(
    subject: str, kernel: str, pointers: list[tuple[str, _Seen]], variables: dict[str, _Seen]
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


def _reporting(translation: Translation, original: LlvmFunction, buffers: list[Buffer]) -> LlvmFunction:
    """With a body that shows the process where its arguments and the kernel's globals are."""
    lines = [f"%neura.table = alloca [{len(buffers)} x [2 x i64]]"]
    for index, buffer in enumerate(buffers):
        address = f'@"{buffer.name}"' if isinstance(buffer, Address) else original.parameters[index].name
        if buffer.type != PTR:
            value, address = address, f"%neura.{index}"
            lines += [f"{address} = alloca i64", f"call void @neura.local(ptr {address}, i64 8)"]
            lines += store_number(value, buffer.type, translation.function.params[index].dtype, address)
        for column, entry in enumerate(
            (f"ptr {address}", f"i64 {int(_holds_pointers(translation, buffer))}")
        ):
            slot = f"%neura.at{index}.{column}"
            lines += [
                f"{slot} = getelementptr i64, ptr %neura.table, i64 {2 * index + column}",
                f"store {entry}, ptr {slot}",
            ]
    lines += [f"call void @neura.arrived(ptr %neura.table, i64 {len(buffers)})", "unreachable"]
    return replace(original, blocks={"%neura.entry": [*map(LlvmInstruction.parse, lines)]})


def _run(
    translation: Translation,
    symbol: str,
    stop: LlvmFunction,
    start: tuple[str, str],
    roots: list[str],
    folder: Path,
) -> _Report:
    """Runs the constructors and then `start`, a call with its definitions, until `stop` is called."""
    module, function = translation.source.module, translation.function
    buffers: list[Buffer] = [Argument(param.type, index) for index, param in enumerate(function.params)]
    buffers += map(Address, _variables(function))
    functions = {
        name: _recording_locals(module.functions[name])
        if symbol in module.reachable([name])
        else module.functions[name]
        for name in module.reachable([_CONSTRUCTORS, *roots])
        if name in module.functions and not _STREAM.match(name)
    } | {symbol: _reporting(translation, stop, buffers)}
    lines = [
        f"call void @neura.global(ptr {data.name}, i64 {size_of(module.tokens(data.contents).type())})"
        for name, data in module.variables.items()
        if data.defined and not name.startswith("llvm.")
    ]
    lines += [f'call void @"{name}"()' for name in module.uses(_CONSTRUCTORS) if name in module.functions]
    text = "\n".join(
        [_DECLARATIONS, start[0], "define void @neura.start(ptr %table) {", *lines, start[1], "ret void", "}"]
    )
    used = replace(module, functions={**module.functions, **functions}).only(functions)
    answer = run_isolated(used, text, MAX_ITERATIONS, folder=folder)
    if answer.report is None:
        raise NativeFailure(f"returns{answer.complaint}")
    found, blocks, skipped = answer.report
    seen = [
        _Seen(address, block, blocks[block][address - block :] if block else b"") for address, block in found
    ]
    names = [demangled(name) for name in skipped if not _STREAM.match(name)]
    return _Report(dict(zip(buffers, seen, strict=True)), blocks, names)


def _recording_locals(function: LlvmFunction) -> LlvmFunction:
    """Tells the process where each local variable is, and how large."""

    def announce(local: LlvmInstruction) -> list[LlvmInstruction]:
        if local.opcode != "alloca":
            return [local]
        (type, *count, _alignment), end, size = local.fields, local.fresh("end"), local.fresh("size")
        return [
            local,
            *local.beside(
                f"{end} = getelementptr {type}, ptr null, {count[0] if count else 'i64 1'}",
                f"{size} = ptrtoint ptr {end} to i64",
                f"call void @neura.local(ptr {local.result}, i64 {size})",
            ),
        ]

    return function.rewritten(announce)
