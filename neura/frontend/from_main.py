"""Inputs from the file's own `main`: it runs as native code, until it first calls the kernel."""

import re
from dataclasses import dataclass, replace
from itertools import permutations
from typing import NamedTuple

import numpy as np

from neura.errors import CompileError
from neura.frontend.native import NativeFailure, run_isolated, store_number
from neura.ir import PTR, Function, Param
from neura.llvm.function import LlvmFunction
from neura.llvm.instruction import LlvmInstruction
from neura.llvm.module import LlvmModule
from neura.llvm.syntax import demangled, size_of
from neura.state import State

_STREAM = re.compile(r"_ZNSt3__1(ls|4endl|5flush|13basic_ostream)")
"""What writes to `std::cout`, which is not there."""
_CONSTRUCTORS = "llvm.global_ctors"
_DECLARATIONS = """
declare void @neura.global(ptr, i64)
declare void @neura.local(ptr, i64)
declare void @neura.arrived(ptr, i64)
@neura.name = constant [5 x i8] c"main\\00"
@neura.argv = global [2 x ptr] [ptr @neura.name, ptr null]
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
    neighbours: list[tuple[str, str]]
    """Arguments in one array or struct, of which the first has been cut short where the second starts."""
    skipped: list[str]
    """The functions that `main` called and the file does not define."""


def main_calls(module: LlvmModule, symbol: str) -> bool:
    return symbol != "main" and "main" in module.functions and symbol in module.reachable(["main"])


def first_call(module: LlvmModule, symbol: str, function: Function) -> FirstCall:
    """Raises NativeFailure if `main` does not get that far."""
    kernel = _reporting(module.functions[symbol], function)
    seen, skipped = _run(module, {symbol: kernel}, "call i32 @main(i32 1, ptr @neura.argv)", ["main"])
    args, variables = (
        seen[: len(function.params)],
        dict(zip(_variables(function), seen[len(function.params) :], strict=True)),
    )
    subject = f"{module.place(module.functions['main'])}: main passes"
    pointers = [
        (param.name, at) for param, at in zip(function.params, args, strict=True) if param.type == PTR
    ]
    _refuse_shared(subject, function.name, pointers, variables)
    ends: dict[str, tuple[int, str]] = {}
    for (name, first), (other, second) in permutations(pointers, 2):
        if first.block == second.block and first.address < second.address:
            ends[name] = min(
                ends.get(name, (len(first.data), other)), (second.address - first.address, other)
            )
    values = [
        _value(param, at.data[: ends[param.name][0]] if param.name in ends else at.data)
        for param, at in zip(function.params, args, strict=True)
    ]
    return FirstCall(
        State(tuple(values), _changed(function, variables)),
        [(name, end[1]) for name, end in ends.items()],
        skipped,
    )


def constructed_globals(module: LlvmModule, function: Function) -> dict[str, np.ndarray]:
    """The globals that C++ initialises by running code before `main`."""
    if not set(_variables(function)) & set(module.reachable([_CONSTRUCTORS])):
        return {}
    report = _reporting(LlvmFunction.parse("define void @neura.report() {", ""), replace(function, params=[]))
    seen, _ = _run(module, {"neura.report": report}, "call void @neura.report()", [])
    return _changed(function, dict(zip(_variables(function), seen, strict=True)))


def _variables(function: Function) -> list[str]:
    return [name for name, data in function.globals.items() if data.observable]


def _changed(function: Function, variables: dict[str, _Seen]) -> dict[str, np.ndarray]:
    return {
        name: np.frombuffer(seen.data, function.globals[name].dtype).copy()
        for name, seen in variables.items()
        if seen.data != function.globals[name].data
    }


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
    for (name, seen), (other, second) in permutations(pointers, 2):
        if seen.address == second.address:
            raise CompileError(
                f"{subject} the same array as '{name}' and '{other}'; each must be a buffer of its own"
            )


def _value(param: Param, data: bytes) -> np.ndarray:
    array = np.frombuffer(data, param.dtype, len(data) // param.dtype.itemsize).copy()
    return array if param.type == PTR else array[:1].reshape(())


def _reporting(original: LlvmFunction, function: Function) -> LlvmFunction:
    """With a body that shows the process where its arguments and the kernel's globals are."""
    lines, addresses = [], []
    for index, (param, parameter) in enumerate(zip(function.params, original.parameters, strict=True)):
        addresses.append(parameter.name if param.type == PTR else f"%neura.{index}")
        if param.type != PTR:
            lines += [f"{addresses[-1]} = alloca i64", f"call void @neura.local(ptr {addresses[-1]}, i64 8)"]
            lines += store_number(parameter.name, param.type, param.dtype, addresses[-1])
    addresses += [f'@"{name}"' for name in _variables(function)]
    lines.append(f"%neura.table = alloca ptr, i64 {len(addresses)}")
    for index, address in enumerate(addresses):
        lines.append(f"%neura.at{index} = getelementptr ptr, ptr %neura.table, i64 {index}")
        lines.append(f"store ptr {address}, ptr %neura.at{index}")
    lines += [f"call void @neura.arrived(ptr %neura.table, i64 {len(addresses)})", "unreachable"]
    return replace(original, blocks={"%neura.entry": [*map(LlvmInstruction.parse, lines)]})


def _run(
    module: LlvmModule, replaced: dict[str, LlvmFunction], call: str, roots: list[str]
) -> tuple[list[_Seen], list[str]]:
    from neura.execution.control_flow import MAX_ITERATIONS  # numba takes long to import

    functions = {}
    for name in module.reachable([_CONSTRUCTORS, *roots]):
        if name in module.functions and not _STREAM.match(name):
            on_the_way = not replaced.keys().isdisjoint(module.reachable([name]))
            functions[name] = (
                _recording_locals(module.functions[name]) if on_the_way else module.functions[name]
            )
    lines = [
        f'call void @neura.global(ptr @"{name}", i64 {size_of(module.tokens(variable.contents).type())})'
        for name, variable in module.variables.items()
        if variable.defined and not name.startswith("llvm.")
    ]
    lines += [f'call void @"{name}"()' for name in module.uses(_CONSTRUCTORS) if name in module.functions]
    start = "\n".join(
        [_DECLARATIONS, "define void @neura.start(ptr %table) {", *lines, call, "ret void", "}"]
    )
    # The one buffer comes back only if the program returns without reporting.
    answer = run_isolated(
        replace(module, functions={**module.functions, **functions, **replaced}).only(
            [*functions, *replaced]
        ),
        start,
        [b""],
        MAX_ITERATIONS,
    )
    if answer == [b""]:
        raise NativeFailure("returns without calling it")
    found, skipped = answer
    return [_Seen(*seen) for seen in found], [demangled(name) for name in skipped if not _STREAM.match(name)]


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
