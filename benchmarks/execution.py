"""Operations a second in each interpreter and the simulator, on one core, with 8 banks.

The kernels are the bundled ones that take one phase.

Only operations with a valid result count: no moves, branches or idle slots. A rate is all the kernels'
operations over all their time, setting up included, so the longest kernels weigh most.
"""

import sys
from functools import partial
from statistics import median
from time import process_time

import stopwatch

from arch_space.build import build_array
from neura import flow, kernels
from neura.execution import control_flow, dataflow
from neura.execution.simulator import simulate
from neura.frontend.load import load_kernel
from neura.ir.opcodes import UNITS
from neura.options import CompileOptions, MapOptions

TARGETS = {"control flow": 20, "dataflow": 20, "simulator": 20}
"""Millions of operations a second."""
seconds = partial(stopwatch.seconds, repeats=5, clock=process_time)


def measure(name: str) -> dict[str, tuple[int, float]]:
    """Operations and seconds, by machine."""
    kernel, array = load_kernel(kernels.bundled(name)), build_array(banks=8)
    outcome = flow.evaluate(
        flow.compile_kernel(kernel, CompileOptions(), flow.Target.of(array)), array, MapOptions()
    )
    assert outcome.graph and outcome.program, outcome.evaluation.message
    if len(outcome.phases) > 1:
        return {}
    follow_blocks = partial(control_flow.interpret, kernel.function, kernel.inputs)
    run_waves = partial(dataflow.interpret, outcome.graph.function, kernel.inputs)
    in_blocks = sum(
        count * sum(op.name in UNITS for op in kernel.function.blocks[label].ops)
        for label, count in follow_blocks().block_counts.items()
    )
    run = run_waves()
    in_waves = sum(count for op, count in run.counts.items() if op.name in UNITS)
    return {
        "control flow": (in_blocks, seconds(follow_blocks)),
        "dataflow": (in_waves, seconds(run_waves)),
        "simulator": (in_waves, seconds(partial(simulate, outcome.program, kernel.inputs, run))),
    }


def main() -> int:
    rows = [row for name in kernels.names() if (row := measure(name))]
    print(f"{len(rows)} kernels   million operations a second   target   median call")
    rates = {}
    for machine, target in TARGETS.items():
        operations, times = zip(*(row[machine] for row in rows), strict=True)
        rates[machine] = sum(operations) / sum(times) / 1e6
        print(f"{machine:12} {rates[machine]:27.0f} {target:8} {median(times) * 1e3:10.2f} ms")
    return any(rates[machine] < target for machine, target in TARGETS.items())


if __name__ == "__main__":
    sys.exit(main())
