"""The reference run: the kernel as it was written, unoptimised, as native code."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from neura.frontend.native.isolation import NativeBuffer, bytes_of, run_isolated
from neura.frontend.translate import Translation
from neura.ir import PTR, Address, Argument, Function, Type
from neura.llvm.memory.address_space import Buffer
from neura.llvm.rewrites import undefined
from neura.llvm.structure.module import LlvmModule, LlvmVariable
from neura.state import State


class NativeRun(NamedTuple):
    state: State
    """It shares with the inputs each array that has not changed."""
    undefined: str
    """Some arithmetic in it that C leaves undefined, if there was any."""


def run_native(translation: Translation, inputs: State, max_iterations: int) -> NativeRun:
    module, symbol, function = (
        translation.source.reference or translation.source.module,
        translation.source.prototype.symbol,
        translation.function,
    )

    def address(buffer: Buffer) -> int:
        return translation.space.start(buffer) if buffer in translation.pointees else 0

    variables = {
        name: inputs.globals.get(name, np.frombuffer(data.data, data.dtype))
        for name, data in function.globals.items()
        if data.observable or (name in module.variables and address(Address(name)))
    }
    buffers = [
        *(NativeBuffer(array, "", address(Argument(PTR, index))) for index, array in enumerate(inputs.args)),
        NativeBuffer(np.zeros((), bool if function.returns is None else function.returns)),
        NativeBuffer(np.zeros((), np.int64), undefined.FLAG),
        *(NativeBuffer(array, name, address(Address(name))) for name, array in variables.items()),
    ]
    used = _with_variables_outside(undefined.watched(module.only(module.reachable([symbol]))), buffers)
    local_bytes = sum(len(data.data) for data in function.globals.values() if not data.observable)
    answer = run_isolated(
        used, _start(module, symbol, function), max_iterations, buffers, local_bytes=local_bytes
    )
    after = [
        old if data == bytes_of(old).data else np.frombuffer(data, old.dtype).reshape(old.shape)
        for data, (old, _, _) in zip(answer.content, buffers, strict=True)
    ]
    args, (returned, flag, *rest) = after[: len(inputs.args)], after[len(inputs.args) :]
    globals = {
        name: data for name, data in zip(variables, rest, strict=True) if function.globals[name].observable
    }
    state = State(tuple(args), globals, None if function.returns is None else returned)
    return NativeRun(state, undefined.describe(int(flag)))


def _with_variables_outside(module: LlvmModule, buffers: list[NativeBuffer]) -> LlvmModule:
    declared = {
        name: LlvmVariable(f'@"{name}"', ("external",), False, "i8") for _, name, _ in buffers if name
    }
    return replace(module, variables={**module.variables, **declared})


def spelling(type: Type) -> str:
    return {"int": f"i{type.bits}", "ptr": "ptr", "float": "float" if type.bits == 32 else "double"}[
        type.kind
    ]


def store_number(value: str, type: Type, dtype: np.dtype, address: str) -> list[str]:
    """Instructions that store a number as NumPy holds it, which may be in more bits."""
    if type.kind != "int" or type.bits >= 8 * dtype.itemsize:
        return [f"store {spelling(type)} {value}, ptr {address}"]
    extension, wide = "sext" if dtype.kind == "i" else "zext", f"i{8 * dtype.itemsize}"
    return [
        f"{address}.wide = {extension} i{type.bits} {value} to {wide}",
        f"store {wide} {address}.wide, ptr {address}",
    ]


def _start(module: LlvmModule, symbol: str, function: Function) -> str:
    """Calls the kernel, given a table that starts with the arguments and the result."""
    signature, lines, arguments = module.functions[symbol], [], []
    for slot in range(len(function.params) + 1):
        lines += [
            f"%at{slot} = getelementptr ptr, ptr %table, i64 {slot}",
            f"%slot{slot} = load ptr, ptr %at{slot}",
        ]
    for slot, (param, parameter) in enumerate(zip(function.params, signature.parameters, strict=True)):
        if param.type == PTR:
            arguments.append(f"ptr %slot{slot}")
        else:
            lines += _load_number(f"%arg{slot}", param.type, param.dtype, f"%slot{slot}")
            arguments.append(f"{spelling(param.type)} {_convention(parameter.attributes)} %arg{slot}")
    call = f'call {_convention(signature.flags)} {{}} @"{symbol}"({", ".join(arguments)})'
    if isinstance(returned := module.tokens(signature.returns).type(), Type) and function.returns is not None:
        lines.append("%result = " + call.replace("{}", signature.returns, 1))
        lines += store_number("%result", returned, function.returns, f"%slot{len(arguments)}")
    else:
        lines.append(call.replace("{}", "void", 1))
    return "\n".join(["define void @neura.start(ptr %table) {", *lines, "ret void", "}"])


def _load_number(value: str, type: Type, dtype: np.dtype, address: str) -> list[str]:
    if type.kind != "int" or type.bits == 8 * dtype.itemsize:
        return [f"{value} = load {spelling(type)}, ptr {address}"]
    held = f"i{8 * dtype.itemsize}"
    resize = "trunc" if type.bits < 8 * dtype.itemsize else "sext" if dtype.kind == "i" else "zext"
    return [
        f"{value}.held = load {held}, ptr {address}",
        f"{value} = {resize} {held} {value}.held to i{type.bits}",
    ]


def _convention(flags: tuple[str, ...]) -> str:
    return " ".join(flag for flag in flags if flag in ("signext", "zeroext", "fastcc"))
