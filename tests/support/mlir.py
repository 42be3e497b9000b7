"""Passing MLIR through `neura opt`, and running functions on each machine."""

import numpy as np

from arch_space.build import build_array
from neura.codegen.generate import generate
from neura.driver.flags import plan, run_passes
from neura.execution import control_flow, dataflow
from neura.execution.compare import difference
from neura.execution.simulator import simulate
from neura.mapping.graph import Graph
from neura.mapping.mapper import map_graph
from neura.mlir.lowering import lowered_function
from neura.mlir.module import parse_module
from neura.options import MapOptions
from neura.passes.order_memory import order_memory
from neura.passes.pipelines import executable
from neura.state import State

LOWER = [
    *("--lower-affine", "--convert-scf-to-cf", "--assign-accelerator"),
    *(f"--lower-{dialect}-to-neura" for dialect in ("arith", "memref", "builtin", "llvm")),
]
FLATTEN = ["--canonicalize-live-in", "--leverage-predicated-value", "--transform-ctrl-to-data-flow"]
TIDY = ["--canonicalize-cast", "--promote-input-arg-to-const", "--fold-constant", "--canonicalize-return"]
TO_DATAFLOW = [*LOWER, *TIDY, *FLATTEN, "--fold-constant"]
ROOMY = build_array(config_words=64)


def optimised(text, *flags, array=ROOMY):
    return run_passes(parse_module(text, "k.mlir"), plan(flags), array)


def functions_in(text):
    module = parse_module(text, "k.mlir")
    return [lowered_function(module, source) for source in module.candidates()]


def function_in(text):
    return functions_in(text)[0]


def names_in(function):
    return [op.name for op in function.ops()]


def state_for(function, *args):
    return State(tuple(np.array(arg, param.dtype) for arg, param in zip(args, function.params, strict=True)))


def run(function, inputs):
    """In the interpreter that suits it. Nothing may act after the return."""
    if not function.dataflow:
        return control_flow.interpret(executable(function), inputs).state
    result = dataflow.interpret(executable(function), inputs)
    assert result.overrun is None
    return result.state


def simulated(function, inputs, array=ROOMY):
    function = executable(function)
    if function.orderings is None:
        order_memory(function)
    graph = Graph.of(function)
    program = generate(graph, map_graph(graph, array, MapOptions()).mapping, array)
    return simulate(program, inputs, dataflow.interpret(function, inputs)).state


def assert_same(expected, actual):
    assert difference(expected, actual) is None
