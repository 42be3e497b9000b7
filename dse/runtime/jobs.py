"""The two steps of the flow, as a worker runs them."""

from dataclasses import replace
from typing import NamedTuple

from dse.experiment.design import Design
from dse.runtime.packing import PackedCompilation
from dse.runtime.plugins import Plugin, with_plugin
from dse.storage.mappings import mapping_texts
from neura import flow
from neura.errors import CompileError, Trap
from neura.flow.evaluation import Evaluation
from neura.frontend.load import Kernel
from neura.options import CompileOptions


class Evaluated(NamedTuple):
    evaluation: Evaluation
    texts: dict[str, str]
    """Of its mapping, if it has one."""


def compile_kernel(
    options: CompileOptions, target: flow.Target, kernel: Kernel
) -> PackedCompilation | Evaluation:
    """A failure is the row of every design that would have used the result."""
    try:
        return PackedCompilation(flow.compile_kernel(kernel, options, target))
    except (CompileError, Trap) as error:
        return Evaluation("compile_error", str(error))


def evaluate(
    design: Design, seed: int, plugin: Plugin | None, kernel: Kernel, compilation: PackedCompilation
) -> Evaluated:
    options = with_plugin(replace(design.map_options, seed=seed), plugin)
    compiled = compilation.unpack(kernel)
    try:
        outcome = flow.evaluate(compiled, design.array, options)
    except (CompileError, Trap) as error:  # in a part that only this array asks for
        return Evaluated(Evaluation("compile_error", str(error)), {})
    # A result must not tell where this machine keeps its copy of a plug-in.
    message = outcome.evaluation.message.replace(options.mapper, design.parameters["mapper"])
    return Evaluated(replace(outcome.evaluation, message=message), mapping_texts(outcome, compiled.tolerance))
