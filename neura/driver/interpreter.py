"""Runs a file's functions as upstream's `neura-interpreter` does, and reports in its words."""

import sys
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TextIO

import numpy as np

from neura.errors import Trap
from neura.frontend.generate import Generator
from neura.frontend.inputs import read_inputs, state_json
from neura.ir import Const, Function, Op
from neura.llvm.clang import LANGUAGES
from neura.mlir.text import read_functions
from neura.options import KernelSource
from neura.passes.scalarise import returned_lanes
from neura.state import State
from userfiles.errors import InputError, unknown
from userfiles.text import suffix_of

PREFIX = "[neura-interpreter] "


@dataclass(frozen=True)
class Job:
    function: Function
    inputs: State | None
    """None if they are to be generated."""


@dataclass(frozen=True)
class Outcome:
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


def jobs_in(source: KernelSource) -> list[Job]:
    if suffix_of(source.path) in (*LANGUAGES, ".ll"):
        from neura.frontend.load import load_kernel

        kernel = load_kernel(source)
        print(f"inputs: {kernel.inputs_origin}", file=sys.stderr)
        return [Job(kernel.function, kernel.inputs)]
    functions = {function.name: function for function in read_functions(source.path)}
    if not functions:
        raise InputError(f"{source.path}: defines no function")
    if source.function is not None:
        if source.function not in functions:
            raise InputError(f"{source.path}: {unknown('function', source.function, functions)}")
        functions = {source.function: functions[source.function]}
    return [
        Job(
            function,
            read_inputs(source.inputs, function.params, True, function.globals) if source.inputs else None,
        )
        for function in functions.values()
    ]


def run_job(job: Job, in_waves: bool, trace: TextIO | None = None) -> Outcome:
    from neura.passes.pipelines import baseline, executable

    lanes = returned_lanes(job.function)
    functions = [executable(job.function, lane) for lane in range(lanes or 1)]
    inputs = job.inputs or _generated(functions[0])
    if in_waves and not job.function.dataflow:
        functions = [baseline(function) for function in functions]
    outcomes = [_run(function, inputs, trace) for function in functions]
    if not lanes:
        return outcomes[0]
    vector = np.array([outcome.state.returned for outcome in outcomes])
    return replace(outcomes[0], state=replace(outcomes[0].state, returned=vector))


def _generated(function: Function) -> State:
    if not function.params:
        return State(())

    def runs(inputs: State) -> bool:
        try:
            return _run(function, inputs, None) is not None
        except Trap:
            return False

    print(f"inputs of {function.name}: generated from seed 0", file=sys.stderr)
    return Generator(function.params, 0).best(runs)


def _run(function: Function, inputs: State, trace: TextIO | None) -> Outcome:
    from neura.execution import control_flow, dataflow

    watch = partial(_print_step, trace, "wave" if function.dataflow else "block") if trace else None
    if function.dataflow:
        run = dataflow.interpret(function, inputs, trace=watch)
        return Outcome(run.state, run.waves)
    return Outcome(control_flow.interpret(function, inputs, trace=watch).state, None)


def _print_step(stream: TextIO, unit: str, step: int, op: Op, values: list[Const | None]) -> None:
    shown = ", ".join("-, [pred = 0]" if value is None else f"{value.number}, [pred = 1]" for value in values)
    line = f" (line {op.line})" if op.line else ""
    print(f"{PREFIX} {unit} {step}: neura.{op.name}{line}{': ' * bool(shown)}{shown}", file=stream)
