"""Runs a program as native code, and stops it where it calls the kernel, to see what is in memory."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from neura.frontend.native.isolation import NativeFailure, run_isolated
from neura.frontend.native.reference import store_number
from neura.frontend.translate import Translation
from neura.ir import PTR, Address, Argument, Function
from neura.llvm.memory.address_space import HEAP, Buffer
from neura.llvm.structure.function import LlvmFunction
from neura.llvm.structure.instruction import LlvmInstruction
from neura.llvm.structure.syntax import demangled, references, size_of, symbol

_STREAM = re.compile(r"_ZNSt3__1(ls|4endl|5flush|13basic_ostream)")
"""What writes to `std::cout`, which is not there."""
CONSTRUCTORS = "llvm.global_ctors"
MAX_ITERATIONS = 2_000_000_000
"""Of one loop, before the kernel is called."""
_DECLARATIONS = """
declare void @neura.global(ptr, i64)
declare void @neura.local(ptr, i64)
declare void @neura.arrived(ptr, i64)
"""


class Sighting(NamedTuple):
    address: int
    block: int
    """Where the variable or allocation that holds the address starts; 0 if none does."""
    data: bytes
    """From the address to the end of that."""


class Interception(NamedTuple):
    seen: dict[Buffer, Sighting]
    """Each argument, and each global that the kernel uses."""
    blocks: dict[int, bytes]
    """The memory that they lead to, by address."""
    skipped: list[str]
    """The functions that the program called and no file defines."""


def at_first_call(translation: Translation, arguments: Sequence[str], folder: Path) -> Interception:
    """Raises NativeFailure if `main` does not get that far."""
    function, source = translation.function, translation.source
    buffers: list[Buffer] = [Argument(param.type, index) for index, param in enumerate(function.params)]
    kernel = source.module.functions[source.prototype.symbol]
    words = [os.fsencode(word) + b"\0" for word in ("main", *arguments)]
    lines = [
        f"%argv = alloca ptr, i64 {len(words) + 1}",
        f"call void @neura.local(ptr %argv, i64 {8 * len(words) + 8})",
    ]
    for index, word in enumerate(words):
        type = f"[{len(word)} x i8]"
        lines += [
            f"%word{index} = alloca {type}",
            f"call void @neura.local(ptr %word{index}, i64 {len(word)})",
            f"store {type} [{', '.join(f'i8 {byte}' for byte in word)}], ptr %word{index}",
            f"%slot{index} = getelementptr ptr, ptr %argv, i64 {index}",
            f"store ptr %word{index}, ptr %slot{index}",
        ]
    return _run(
        translation, kernel, buffers, [*lines, f"call i32 @main(i32 {len(words)}, ptr %argv)"], folder
    )


def after_constructors(translation: Translation) -> Interception:
    stop = LlvmFunction.parse("define void @neura.stop() {", "")
    return _run(translation, stop, [], ["call void @neura.stop()"], translation.source.module.path.parent)


def kernel_variables(function: Function) -> list[Address]:
    return [Address(name) for name, data in function.globals.items() if data.observable and name != HEAP.name]


def may_hold_pointers(translation: Translation, buffer: Buffer) -> bool:
    return buffer.type == PTR and (bool(translation.pointees) or buffer in translation.shapes)


def _run(
    translation: Translation, stop: LlvmFunction, arguments: list[Buffer], start: list[str], folder: Path
) -> Interception:
    """The constructors run, and then the instructions of `start`, until `stop` is called."""
    module, name = translation.source.module, symbol(stop.name)
    buffers = [*arguments, *kernel_variables(translation.function)]
    roots = [CONSTRUCTORS, *(used for line in start for used in references(line))]
    functions = {
        used: _recording_locals(function) if name in module.reachable([used]) else function
        for used in module.reachable(roots)
        if (function := module.functions.get(used)) and not _STREAM.match(used)
    } | {name: _reporting(translation, stop, buffers)}
    lines = [
        f"call void @neura.global(ptr {data.name}, i64 {size_of(module.tokens(data.contents).type())})"
        for data in module.only([]).variables.values()
        if data.defined
    ]
    lines += [f'call void @"{used}"()' for used in module.uses(CONSTRUCTORS) if used in module.functions]
    text = "\n".join(
        [_DECLARATIONS, "define void @neura.start(ptr %table) {", *lines, *start, "ret void", "}"]
    )
    program = replace(module, functions={**module.functions, **functions}).only(functions)
    answer = run_isolated(program, text, MAX_ITERATIONS, folder=folder)
    if answer.report is None:
        raise NativeFailure(f"returns{answer.complaint}")
    found, blocks, skipped = answer.report
    seen = [Sighting(at, block, blocks[block][at - block :] if block else b"") for at, block in found]
    names = [demangled(used) for used in skipped if not _STREAM.match(used)]
    return Interception(dict(zip(buffers, seen, strict=True)), blocks, names)


def _reporting(translation: Translation, original: LlvmFunction, buffers: list[Buffer]) -> LlvmFunction:
    """With a body that shows the process where its arguments and the kernel's globals are."""
    lines = [f"%neura.table = alloca [{len(buffers)} x [2 x i64]]"]
    for index, buffer in enumerate(buffers):
        address = f'@"{buffer.name}"' if isinstance(buffer, Address) else original.parameters[index].name
        if buffer.type != PTR:
            value, address = address, f"%neura.{index}"
            lines += [f"{address} = alloca i64", f"call void @neura.local(ptr {address}, i64 8)"]
            lines += store_number(value, buffer.type, translation.function.params[index].dtype, address)
        entries = f"ptr {address}", f"i64 {int(may_hold_pointers(translation, buffer))}"
        for column, entry in enumerate(entries):
            slot = f"%neura.at{index}.{column}"
            lines += [
                f"{slot} = getelementptr i64, ptr %neura.table, i64 {2 * index + column}",
                f"store {entry}, ptr {slot}",
            ]
    lines += [f"call void @neura.arrived(ptr %neura.table, i64 {len(buffers)})", "unreachable"]
    return replace(original, blocks={"%neura.entry": [*map(LlvmInstruction.parse, lines)]})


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
