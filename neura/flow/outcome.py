"""All that the flow made of one kernel on one array, and its files."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from arch_space.spec import Array
from neura.codegen.generate import generate
from neura.codegen.program import Executable, Layout, Program
from neura.flow.evaluation import Evaluation
from neura.frontend.load import Kernel
from neura.ir import Interface
from neura.ir.opcodes import UNITS
from neura.ir.sequence import SINGLE_PHASE, Command
from neura.mapping.graph import Graph
from neura.mapping.result import MapResult
from neura.options import MapOptions
from neura.state import State
from userfiles.outputs import write_files

if TYPE_CHECKING:
    from neura.rtl.check import RtlVerdict

_NAMED_LINES = 5


class MappedPhase(NamedTuple):
    graph: Graph
    mapped: MapResult

    def limiting_lines(self) -> list[int]:
        """The source lines of the operations that set the II."""
        limits, bounds, ops = set(self.mapped.limits), self.mapped.bounds, self.graph.ops
        scarce = set(bounds.scarcest_units)
        if "recurrence" in limits:
            involved = [ops[index] for index in bounds.critical_cycle]
        elif limits & {"unit", "memory_ports"} and scarce:
            involved = [op for op in ops if scarce.intersection(UNITS[op.name])]
        else:
            involved = list(ops)
        busiest = Counter(op.line for op in involved if op.line).most_common(_NAMED_LINES)
        return sorted(line for line, _ in busiest)


@dataclass(frozen=True)
class Outcome:
    """The parts after `evaluation` are there if the flow got as far as making them."""

    kernel: Kernel
    array: Array
    options: MapOptions
    evaluation: Evaluation
    phases: tuple[MappedPhase, ...] = ()
    executable: Executable | None = None
    hottest: int = 0
    """The phase with most cycles, which `graph`, `mapped` and `program` belong to."""
    state: State | None = None
    """What the simulator ended with."""
    rtl: "RtlVerdict | None" = None

    @property
    def graph(self) -> Graph | None:
        return self.phases[self.hottest].graph if self.phases else None

    @property
    def mapped(self) -> MapResult | None:
        return self.phases[self.hottest].mapped if self.phases else None

    @property
    def program(self) -> Program | None:
        return self.executable.phases[self.hottest] if self.executable else None


def link(
    interface: Interface,
    array: Array,
    phases: Sequence[MappedPhase],
    homes: tuple[int, ...],
    sequence: tuple[Command, ...],
    layout: Layout,
) -> Executable:
    programs = tuple(generate(graph, mapped.mapping, array) for graph, mapped in phases)
    return Executable(interface, array, programs, homes, sequence, layout)


def mapping_texts(phases: Sequence[MappedPhase], executable: Executable, mode: str) -> dict[str, str]:
    """The mapping, the instructions and the array as files, by their paths within a folder."""
    from arch_space.custom_text import c_files
    from arch_space.files import array_yaml
    from neura.codegen.sequence_text import sequence_assembly, sequence_yaml
    from neura.codegen.text import assembly_text, yaml_text
    from neura.mlir.mapped import mapped_function  # xDSL is slow to import
    from neura.mlir.phased import PhasedKernel, phased_text
    from neura.mlir.write import function_text

    array, programs = executable.array, executable.phases
    functions = [mapped_function(graph, mapped, array, mode) for graph, mapped in phases]
    texts = {"architecture.yaml": array_yaml(array)} | c_files(array.custom_units)
    if executable.sequence == SINGLE_PHASE:
        return texts | {
            "mapped.mlir": function_text(functions[0]),
            "instructions.yaml": yaml_text(programs[0]),
            "instructions.asm": assembly_text(programs[0]),
        }
    for number, (function, program) in enumerate(zip(functions, programs, strict=True)):
        function.name += f".phase{number}"
        texts[f"phases/{number}.mlir"] = function_text(function)
        texts[f"phases/{number}.yaml"] = yaml_text(program)
        texts[f"phases/{number}.asm"] = assembly_text(program)
    return texts | {
        "mapped.mlir": phased_text(PhasedKernel(executable.interface, functions, executable.sequence)),
        "instructions.yaml": sequence_yaml(executable),
        "instructions.asm": sequence_assembly(executable),
    }


def output_texts(outcome: Outcome) -> dict[str, str]:
    """The files of an outcome that was mapped."""
    assert outcome.executable
    texts = mapping_texts(outcome.phases, outcome.executable, outcome.options.mapping_mode)
    if outcome.rtl:
        texts |= {f"rtl/{name}": text for name, text in outcome.rtl.files().items()}
    return texts | {"source.txt": outcome.kernel.source_text}


def write_outputs(outcome: Outcome, folder: Path, summary: str = "") -> None:
    """Replaces what an earlier run wrote there. Raises `InputError` if a file of the user's is in the way."""
    files = output_texts(outcome) | ({"summary.json": summary} if summary else {})
    write_files(Path(folder), files, "neura run")
