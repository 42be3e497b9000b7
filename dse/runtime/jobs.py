"""The two steps of the flow, as a worker runs them."""

import pickle
from dataclasses import replace

from dse.experiment.space import Design
from dse.runtime.plugins import Plugin, with_plugin
from neura import flow
from neura.errors import CompileError, Trap
from neura.flow.evaluation import Evaluation
from neura.frontend.load import Kernel
from neura.options import CompileOptions


def compile_kernel(options: CompileOptions, target: flow.Target, kernel: Kernel) -> bytes | Evaluation:
    """The pickled `Compiled`, or the row of every design that would have used it."""
    try:
        return pickle.dumps(flow.compile_kernel(kernel, options, target))
    except (CompileError, Trap) as error:
        return Evaluation("compile_error", str(error))


def outcome(design: Design, seed: int, plugin: Plugin | None, compiled: flow.Compiled) -> flow.Outcome:
    options = with_plugin(replace(design.map_options, seed=seed), plugin)
    result = flow.evaluate(compiled, design.array, options)
    # A result must not tell where this machine keeps its copy of a plug-in.
    name = design.parameters["mapper"]
    message = result.evaluation.message.replace(options.mapper, name)
    mapped = result.mapped and replace(result.mapped, mapper=name)
    return replace(result, evaluation=replace(result.evaluation, message=message), mapped=mapped)


def evaluate(design: Design, seed: int, plugin: Plugin | None, compiled: flow.Compiled) -> Evaluation:
    return outcome(design, seed, plugin, compiled).evaluation
