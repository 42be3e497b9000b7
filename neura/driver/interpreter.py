"""Runs a file's functions as upstream's `neura-interpreter` does, and reports in its words."""

import sys
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import numpy as np

from neura.errors import Trap
from neura.frontend.inputs import read_inputs, state_json
from neura.frontend.seeded.generate import Generator
from neura.frontend.seeded.sizes import Work
from neura.ir import Const, Function, Interface, Op
from neura.ir.sequence import SINGLE_PHASE
from neura.llvm.clang import LANGUAGES
from neura.options import KernelSource
from neura.passes.scalarise import returned_lanes
from neura.state import State
from userfiles.errors import InputError, unknown
from userfiles.text import suffix_of

if TYPE_CHECKING:
    from neura.mlir.phased import PhasedKernel

PREFIX = "[neura-interpreter] "


@dataclass(frozen=True)
class Invocation:
    code: "Function | PhasedKernel"
    inputs: State | None
    """None if they are to be generated."""

    @property
    def name(self) -> str:
        return _interface(self.code).name


@dataclass(frozen=True)
class Interpreted:
    state: State
    waves: int | None
    """None in control-flow mode."""

    def json(self) -> dict[str, Any]:
        report = state_json(replace(self.state, returned=None)) | {"waves": self.waves}
        returned = self.state.returned
        if returned is not None:
            report["return"] = (returned.astype(np.uint8) if returned.dtype == bool else returned).tolist()
        return report

    def line(self) -> str:
        returned = self.state.returned
        if returned is None:
            return f"{PREFIX} → Output: (void)"
        numbers = [f"{x:f}" if isinstance(x, float) else f"{x:d}.000000" for x in returned.ravel().tolist()]
        return f"{PREFIX} → Output: " + (f"[{', '.join(numbers)}]" if returned.ndim else numbers[0])


def jobs_in(source: KernelSource) -> list[Invocation]:
    if suffix_of(source.path) in (*LANGUAGES, ".ll"):
        from neura.frontend.load import load_kernel

        kernel = load_kernel(source)
        print(f"inputs: {kernel.inputs_origin}", file=sys.stderr)
        return [Invocation(kernel.function, kernel.inputs)]
    functions = {_interface(code).name: code for code in _read(source.path)}
    if not functions:
        raise InputError(f"{source.path}: defines no function")
    if source.function is not None:
        if source.function not in functions:
            raise InputError(f"{source.path}: {unknown('function', source.function, functions)}")
        functions = {source.function: functions[source.function]}
    interfaces = map(_interface, functions.values())
    return [
        Invocation(
            code, read_inputs(source.inputs, seen.params, True, seen.globals) if source.inputs else None
        )
        for code, seen in zip(functions.values(), interfaces, strict=True)
    ]


def _read(path: Path) -> "list[Function] | list[PhasedKernel]":
    from neura.mlir.lowering import lowered_function
    from neura.mlir.module import read_module
    from neura.mlir.phased import phased_kernel

    module = read_module(path)
    functions = [lowered_function(module, source) for source in module.candidates()]
    return [kernel] if (kernel := phased_kernel(module, functions)) else functions


def _interface(code: "Function | PhasedKernel") -> Interface:
    return Interface.of(code) if isinstance(code, Function) else code.interface


def run_job(job: Invocation, in_waves: bool, trace: TextIO | None = None) -> Interpreted:
    from neura.passes.pipelines import baseline, executable

    if not isinstance(job.code, Function):
        kernel = job.code._replace(phases=[executable(phase) for phase in job.code.phases])
        return _run(kernel, job.inputs or _generated(kernel), trace)
    lanes = returned_lanes(job.code)
    functions = [executable(job.code, lane) for lane in range(lanes or 1)]
    inputs = job.inputs or _generated(functions[0])
    if in_waves and not job.code.dataflow:
        functions = [baseline(function) for function in functions]
    outcomes = [_run(function, inputs, trace) for function in functions]
    if not lanes:
        return outcomes[0]
    vector = np.array([outcome.state.returned for outcome in outcomes])
    return replace(outcomes[0], state=replace(outcomes[0].state, returned=vector))


def _generated(code: "Function | PhasedKernel") -> State:
    function = _interface(code)
    if not function.params:
        return State(())

    def runs(inputs: State) -> Work | None:
        try:
            _run(code, inputs, None)
        except Trap:
            return None
        return Work()

    print(f"inputs of {function.name}: generated from seed 0", file=sys.stderr)
    return Generator(function.params, 0).best(runs)[0]


def _run(code: "Function | PhasedKernel", inputs: State, trace: TextIO | None) -> Interpreted:
    from neura.execution import control_flow, phased

    in_blocks = isinstance(code, Function) and not code.dataflow
    watch = partial(_print_step, trace, "block" if in_blocks else "wave") if trace else None
    if not isinstance(code, Function):
        run = phased.interpret(*code, inputs, watch)
    elif in_blocks:
        return Interpreted(control_flow.interpret(code, inputs, trace=watch).state, None)
    else:
        run = phased.interpret(Interface.of(code), [code], SINGLE_PHASE, inputs, watch)
    return Interpreted(run.state, run.waves)


def _print_step(stream: TextIO, unit: str, step: int, op: Op, values: list[Const | None]) -> None:
    shown = ", ".join("-, [pred = 0]" if value is None else f"{value.number}, [pred = 1]" for value in values)
    line = f" (line {op.line})" if op.line else ""
    print(f"{PREFIX} {unit} {step}: neura.{op.name}{line}{': ' * bool(shown)}{shown}", file=stream)
