"""The reference run: the kernel as it was written, unoptimised, as native code."""

import pickle
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from neura import libm
from neura.ir import PTR, Function, Type
from neura.llvm import iterations, undefined
from neura.llvm.module import LlvmModule
from neura.state import State

TIME_LIMIT_SECONDS = 120
_SPARE_STACK_BYTES = 256 << 20
_SCRIPT = Path(__file__).with_name("native_process.py")
_CAUSES = {
    signal.SIGALRM: "has not ended after {seconds} s",
    signal.SIGFPE: "divides by zero",
    signal.SIGABRT: "aborts",
    signal.SIGSEGV: "touches memory outside its arrays",
    signal.SIGBUS: "touches memory outside its arrays",
}


class NativeFailure(Exception):
    """What the native code did instead of finishing, as a phrase such as `divides by zero`."""


class TooLong(NativeFailure):
    """A loop went past the limit on iterations."""


class NativeRun(NamedTuple):
    state: State
    went_undefined: bool
    """Whether C leaves any of its arithmetic undefined."""


def run_native(
    module: LlvmModule, symbol: str, function: Function, inputs: State, max_iterations: int
) -> NativeRun:
    """`function` is the kernel as imported, which says what is observable."""
    variables = {name: data for name, data in function.globals.items() if data.observable}
    initial = {
        name: inputs.globals.get(name, np.frombuffer(data.data, data.dtype))
        for name, data in variables.items()
    }
    result = [] if function.returns is None else [np.zeros((), function.returns)]
    before = [*inputs.args, *initial.values(), *result, np.zeros((), bool)]
    used = undefined.watched(module.only(module.reachable([symbol])))
    start = _start(module, symbol, function)
    local_bytes = sum(len(data.data) for data in function.globals.values() if not data.observable)
    buffers = [array.tobytes() for array in before]
    contents = run_isolated(used, start, buffers, max_iterations, local_bytes)
    *after, went_undefined = [
        np.frombuffer(data, old.dtype).reshape(old.shape).copy()
        for data, old in zip(contents, before, strict=True)
    ]
    count = len(inputs.args)
    state = State(
        tuple(after[:count]), dict(zip(variables, after[count:], strict=False)), after[-1] if result else None
    )
    return NativeRun(state, bool(went_undefined))


def run_isolated(
    module: LlvmModule,
    extra: str,
    buffers: list[bytes],
    max_iterations: int,
    local_bytes: int = 0,
) -> Any:
    """Runs `extra`'s `neura.start` with the module, in the source's folder."""
    text = iterations.limited(module, max_iterations)
    text = text.replace('"Debug Info Version", i32 3', '"Debug Info Version", i32 0')  # LLVM then drops it
    maths = str(libm.object_file()), {name: libm.PREFIX + name for name in libm.FUNCTIONS}
    done = subprocess.run(
        [sys.executable, "-P", str(_SCRIPT)],
        input=pickle.dumps(
            (f"{text}\n{extra}", buffers, TIME_LIMIT_SECONDS, _SPARE_STACK_BYTES + local_bytes, *maths)
        ),
        capture_output=True,
        cwd=module.path.parent,
    )
    if done.returncode < 0:
        cause = _CAUSES.get(signal.Signals(-done.returncode), f"is killed by signal {-done.returncode}")
        raise NativeFailure(cause.format(seconds=TIME_LIMIT_SECONDS))
    if not done.stdout:
        if b"Traceback" in done.stderr:
            raise RuntimeError(done.stderr.decode(errors="replace"))
        raise NativeFailure(f"exits with status {done.returncode}")
    kind, content = pickle.loads(done.stdout)
    if kind == "too long":
        loop = f"the loop at line {content}" if content else "a loop"
        raise TooLong(f"goes past the limit of {max_iterations:,} iterations in {loop}")
    if kind == "failed":
        raise NativeFailure(content)
    return content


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
    """Calls the kernel, given a table of the arguments, the globals, the result and the flag."""
    signature = module.functions[symbol]
    variables = [(name, len(data.data)) for name, data in function.globals.items() if data.observable]
    lines, arguments, after = [], [], []
    slots = len(function.params) + len(variables) + (function.returns is not None)
    for slot in range(slots + 1):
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
    for slot, (name, size) in enumerate(variables, len(arguments)):
        lines.append(f'call void @llvm.memcpy(ptr @"{name}", ptr %slot{slot}, i64 {size}, i1 false)')
        after.append(f'call void @llvm.memcpy(ptr %slot{slot}, ptr @"{name}", i64 {size}, i1 false)')
    call = f'call {_convention(signature.flags)} {{}} @"{symbol}"({", ".join(arguments)})'
    if isinstance(returned := module.tokens(signature.returns).type(), Type) and function.returns is not None:
        lines.append("%result = " + call.replace("{}", signature.returns, 1))
        lines += store_number("%result", returned, function.returns, f"%slot{slots - 1}")
    else:
        lines.append(call.replace("{}", "void", 1))
    after.append(f"call void @llvm.memcpy(ptr %slot{slots}, ptr {undefined.FLAG}, i64 1, i1 false)")
    head = [f"{undefined.FLAG} = global i8 0", "define void @neura.start(ptr %table) {"]
    return "\n".join([*head, *lines, *after, "ret void", "}"])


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
