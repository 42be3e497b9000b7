"""A graph is compiled for one set of inputs, and must be right on all the others too."""

from dataclasses import replace

import pytest
from support.agreement import write_kernel
from support.loop_shapes import loop_program
from support.partitions import runs_of_every_variant

from arch_space.build import build_array
from neura import flow
from neura.execution import control_flow
from neura.execution.compare import difference
from neura.frontend.inputs import read_inputs
from neura.frontend.load import load_kernel
from neura.options import CompileOptions

FULL = flow.Target.of(build_array())
BARE = replace(FULL, operations=frozenset())


def check(seed, folder):
    source, argument_sets = loop_program(seed)
    kernel = load_kernel(write_kernel(folder, source, argument_sets[0]))
    cases = []
    for args in argument_sets[1:]:
        inputs = read_inputs(write_kernel(folder, source, args).inputs, kernel.function.params)
        cases.append((inputs, control_flow.interpret(kernel.function, inputs).state))
    for unroll, target in (("auto", FULL), (3, FULL), (2, BARE)):
        compiled = flow.compile_kernel(kernel, CompileOptions(unroll=unroll), target)
        assert compiled.variants
        for inputs, expected in cases:
            for run in runs_of_every_variant(compiled.partitions, inputs):
                assert difference(expected, run.state) is None
                assert not any(first.overrun for first in run.first_runs.values())


@pytest.mark.parametrize("seed", range(16))
def test_every_variant_is_right_on_other_inputs(seed, tmp_path):
    check(seed, tmp_path)
