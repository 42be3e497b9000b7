"""Upstream's `bert_node28`, 75 million iterations, before and after flattening and on an array."""

import sys
import time
from math import prod
from pathlib import Path

import numpy as np

from arch_space.build import build_array
from neura.codegen.generate import generate
from neura.execution import control_flow, dataflow
from neura.execution.simulator import simulate
from neura.mapping.graph import Graph
from neura.mapping.mapper import map_graph
from neura.mlir.text import read_functions
from neura.options import MapOptions
from neura.passes.pipelines import baseline
from neura.state import State

PATH = Path(__file__).resolve().parents[2] / "shared/upstream/affine/bert_node28.mlir"
SHAPES = (128, 768), (768, 768), (128, 768)


def main() -> int:
    if not PATH.exists():
        print("bert_node28: skipped, since upstream's files are not beside the checkout")
        return 0
    random = np.random.default_rng(0)
    inputs = State(tuple(random.uniform(-1, 1, prod(shape)).astype(np.float32) for shape in SHAPES))
    left, right, expected = (x.reshape(shape).copy() for x, shape in zip(inputs.args, SHAPES, strict=True))
    for column, row in zip(left.T, right, strict=True):  # in the kernel's order, so that it rounds alike
        expected += np.outer(column, row)
    clock = time.perf_counter()

    def agrees(what: str, state: State) -> bool:
        nonlocal clock
        same, before, clock = np.array_equal(state.args[2], expected.ravel()), clock, time.perf_counter()
        print(
            f"{what}: {'equals' if same else 'DIFFERS FROM'} NumPy (target: equals), {clock - before:.1f} s"
        )
        return same

    (function,) = read_functions(PATH)
    checks = [agrees("control flow", control_flow.interpret(function, inputs).state)]
    graph, array = Graph.of(baseline(function)), build_array()
    run = dataflow.interpret(graph.function, inputs)
    checks.append(agrees(f"dataflow, {run.waves:,} waves", run.state))
    mapping = map_graph(graph, array, MapOptions()).mapping
    simulation = simulate(generate(graph, mapping, array), inputs, run)
    what = f"4x4 mesh at II {mapping.ii}, matched over its first {simulation.simulated_waves:,} waves"
    checks.append(agrees(what, simulation.state))
    return 0 if all(checks) else 1


if __name__ == "__main__":
    sys.exit(main())
