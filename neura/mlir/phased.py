"""A kernel of several phases as one module: a function for each, and the sequence in an attribute."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from neura.ir import Function, Interface
from neura.ir.records import dtype_text
from neura.ir.sequence import (
    END,
    Command,
    Configure,
    RunPhase,
    Transfer,
    command_fields,
    command_from,
    successors,
)
from neura.mlir import attributes
from neura.mlir.module import Module
from neura.mlir.types import Unsupported
from neura.mlir.write import attribute_text, function_lines, global_attribute
from userfiles.errors import InputError

_KEY = "neura.kernel"


class PhasedKernel(NamedTuple):
    interface: Interface
    phases: Sequence[Function]
    sequence: Sequence[Command]


def phased_text(kernel: PhasedKernel) -> str:
    interface = kernel.interface
    carried = {name for phase in kernel.phases for name in phase.globals}
    description = {
        "name": interface.name,
        "returns": None if interface.returns is None else dtype_text(interface.returns),
        "globals": {
            name: global_attribute(one) for name, one in interface.globals.items() if name not in carried
        },
        "sequence": [command_fields(command) for command in kernel.sequence],
    }
    body = "".join(f"  {line}\n" for phase in kernel.phases for line in function_lines(phase))
    return f"module attributes {{{_KEY} = {attribute_text(description)}}} {{\n{body}}}\n"


def phased_kernel(module: Module, phases: Sequence[Function]) -> PhasedKernel | None:
    """From a module and its functions. None if they are kernels of their own."""
    if _KEY not in module.root.attributes or not phases:
        return None
    try:
        return _read(attributes.plain(module.root.attributes[_KEY]), phases)
    except (AttributeError, LookupError, TypeError, ValueError, Unsupported):
        raise InputError(f"{module.origin}: the attribute '{_KEY}' is malformed") from None


def _read(description: dict[str, Any], phases: Sequence[Function]) -> PhasedKernel:
    buffers = {name: attributes.carried_buffer(entry) for name, entry in description["globals"].items()}
    buffers |= {name: buffer for phase in phases for name, buffer in phase.globals.items()}
    returns = attributes.named_dtype(description["returns"]) if "returns" in description else None
    sequence = [command_from(fields) for fields in description["sequence"]]
    for command in sequence:
        names_phase = not isinstance(command, RunPhase | Configure) or 0 <= command.phase < len(phases)
        names_buffers = not isinstance(command, Transfer) or command.windows.name in buffers
        if not (
            names_phase and names_buffers and all(END <= to < len(sequence) for to in successors(command))
        ):
            raise ValueError
    if not sequence or any(len(phase.params) != len(phases[0].params) for phase in phases):
        raise ValueError
    return PhasedKernel(
        Interface(str(description["name"]), phases[0].params, returns, buffers), phases, sequence
    )
