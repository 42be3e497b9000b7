"""The two steps of the flow, as a worker runs them."""

import io
import pickle
from dataclasses import replace
from typing import Any, NamedTuple

from dse.experiment.design import Design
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


class PackedCompilation:
    """A compiled kernel without the kernel's data, which may be large and which each process has once."""

    def __init__(self, compiled: flow.Compiled) -> None:
        names = {id(data): name for name, data in _data(compiled.kernel).items()}

        class Packer(pickle.Pickler):
            def persistent_id(self, value: Any) -> str | None:
                return names.get(id(value))

        Packer(stream := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(compiled)
        self._packed: bytes = stream.getvalue()
        self._compiled: flow.Compiled | None = None

    def unpack(self, kernel: Kernel) -> flow.Compiled:
        class Unpacker(pickle.Unpickler):
            def persistent_load(self, name: str) -> Any:
                return _data(kernel)[name]

        self._compiled = self._compiled or Unpacker(io.BytesIO(self._packed)).load()
        return self._compiled


def _data(kernel: Kernel) -> dict[str, Any]:
    return {"inputs": kernel.inputs, "expected": kernel.expected}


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
