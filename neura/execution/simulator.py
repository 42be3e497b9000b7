"""Assembles a kernel's bitstream, runs the decoded bits cycle by cycle, and tells what they did."""

from dataclasses import dataclass, replace

import numpy as np

from arch_space.activity import Activity
from neura.codegen.bitstream import assemble
from neura.codegen.layout import single_phase
from neura.codegen.program import Executable, Program
from neura.errors import Mismatch
from neura.execution.activity import activity, total_activity, useful_operations
from neura.execution.compare import difference
from neura.execution.core import RESULTS
from neura.execution.dataflow import SIMULATED_WAVES, Run
from neura.execution.image import Image
from neura.execution.sequencer import OperationFault, PhaseTally, Sequencer
from neura.ir import Const
from neura.ir.operation import Operation
from neura.ir.sequence import RunPhase
from neura.state import State


@dataclass(frozen=True)
class Simulation:
    state: State
    cycles: int
    """From the first operation or transfer to the last store, return or transfer, both included."""
    waves: int
    simulated_waves: int
    activity: Activity
    useful_operations: int
    phases: tuple[PhaseTally, ...]
    """Their cycles add up to the run's."""
    first_filling_cycles: int

    @property
    def stall_cycles(self) -> int:
        return sum(phase.stall_cycles for phase in self.phases)


def simulate(
    code: Executable | Program, inputs: State, reference: Run | None = None, waves: int | None = None
) -> Simulation:
    """Raises `Mismatch` if the run traps, does not return, or has an effect after the returning wave.

    `reference` is the dataflow interpreter's run of the one phase, on the same inputs. For several phases,
    give the `waves` that the interpreter took instead.
    """
    executable = code if isinstance(code, Executable) else single_phase(code, inputs)
    if reference:
        waves = reference.waves
        if reference.overrun and reference.overrun[1] < waves + _last_stage(executable.phases[0]):
            operation, wave = reference.overrun
            raise Mismatch(f"{operation.label} acts in wave {wave}, after the return in wave {waves - 1}")
    machine = _Machine(executable, inputs)
    if reference and reference.checkpoint and _has_formula(executable):
        machine.run(reference.checkpoint.waves)
        return machine.extrapolated(reference)
    # The waves behind the returning one start too, and may stall the array.
    limit = (waves or SIMULATED_WAVES) + max(map(_last_stage, executable.phases))
    if not machine.run(limit):
        raise Mismatch(f"the array has not returned after {limit:,} waves")
    simulation = machine.finished()
    if waves and simulation.waves != waves:
        raise Mismatch(
            f"the array returns in wave {simulation.waves - 1}, the interpreter in wave {waves - 1}"
        )
    return simulation


def _last_stage(program: Program) -> int:
    return max(instruction.time for instruction in program.instructions) // program.ii


def _has_formula(executable: Executable) -> bool:
    """Without stalls or phases the cycles follow from the schedule. Addresses differ from the interpreter's,
    so the two can be compared midway only if none becomes a number."""
    operations = (instruction.operation for instruction in executable.phases[0].instructions)
    casts_pointers = any(one.name == "cast" and one.operand_types[0].kind == "ptr" for one in operations)
    return len(executable.sequence) == 2 and not executable.array.banks and not casts_pointers


class _Machine:
    """The sequencer, with the names that the bitstream has lost."""

    def __init__(self, executable: Executable, inputs: State) -> None:
        self.executable, self.image = executable, Image(executable, inputs)
        self.sequencer = Sequencer(assemble(executable, self.image.word), executable.array, self.image)
        self.loaded = sorted({one.phase for one in executable.sequence if isinstance(one, RunPhase)})

    def run(self, waves: int) -> bool:
        try:
            return self.sequencer.run(waves)
        except OperationFault as fault:
            raise Mismatch(f"{self._operation(fault.phase, fault.issue).label} {fault.cause}") from None

    def _operation(self, phase: int, issue: int) -> Operation:
        return (
            self.executable.phases[self.loaded[phase]]
            .instructions[self._issues(phase).index(issue)]
            .operation
        )

    def _issues(self, phase: int) -> list[int]:
        """For each instruction, the position of what it was decoded to."""
        _, circuit, issues, first_slots = self.sequencer.wiring
        program = self.executable.phases[self.loaded[phase]]
        first, stop = circuit.first_ops[first_slots[phase : phase + 2]]
        slots, tiles = issues.slot[first:stop] - first_slots[phase], issues.tile[first:stop]
        positions = dict(
            zip(zip(slots.tolist(), tiles.tolist(), strict=True), range(first, stop), strict=True)
        )
        return [positions[one.time % program.ii, one.tile] for one in program.instructions]

    def _by_instruction(self, phase: int, by_cell: np.ndarray) -> np.ndarray:
        return by_cell.reshape(-1, RESULTS)[self._issues(phase)]

    def finished(self) -> Simulation:
        sequencer, programs = self.sequencer, self.executable.phases
        assert sequencer.returned
        phase, issue, word = sequencer.returned
        types = self._operation(phase, issue).operand_types
        tallies = dict(zip(self.loaded, sequencer.tallies, strict=True))
        work = [
            (programs[self.loaded[number]], self._by_instruction(number, sequencer.wiring.core.counts))
            for number, tally in enumerate(sequencer.tallies)
            if tally.runs
        ]
        ran = [phase for phase, tally in tallies.items() if tally.runs]
        parts = {
            phase: replace(
                activity(program, counts, (tally := tallies[phase]).cycles),
                idle_cycles=tally.idle_cycles,
                dram_bytes=tally.dram_bytes,
                config_loads=tally.config_loads,
            )
            for phase, (program, counts) in zip(ran, work, strict=True)
        }
        events = total_activity(list(parts.values()))
        if len(programs) > 1:
            nothing = Activity(0, {}, 0, 0, (), 0, 0)
            events = replace(
                events, phases=tuple(parts.get(phase, nothing) for phase in range(len(programs)))
            )
        waves = sum(tally.waves for tally in sequencer.tallies)
        return Simulation(
            self.image.state(Const(types[0], word) if types else None),
            sequencer.cycles,
            waves,
            waves,
            events,
            sum(useful_operations(program, counts) for program, counts in work),
            tuple(tallies.get(number, PhaseTally()) for number in range(len(programs))),
            sequencer.first_filling_cycles,
        )

    def extrapolated(self, reference: Run) -> Simulation:
        """The array must match the interpreter at its checkpoint, and the rest follows from its counts."""
        (program,), expected = self.executable.phases, reference.checkpoint
        assert expected
        core, circuit, *_ = self.sequencer.wiring
        words = self._by_instruction(0, core.words[: len(core.counts)] * (circuit.history & 1))
        types = [(*one.operation.result_types, *one.operation.operand_types) for one in program.instructions]
        comparable = np.array([[not kinds or kinds[0].kind != "ptr"] for kinds in types])
        wrong = (expected.counts != self._by_instruction(0, core.counts)) | comparable & (
            expected.words != words
        )
        cause = difference(expected.state, self.image.state())
        for index in np.flatnonzero(wrong)[:1]:
            cause = cause or f"{program.instructions[index // RESULTS].operation.label} has other results"
        if cause:
            raise Mismatch(f"after {expected.waves:,} waves the array differs from the interpreter: {cause}")
        ends = np.array([one.time for one in program.instructions]) + reference.last_waves * program.ii
        cycles, counts = int(ends[reference.last_waves >= 0].max()) + 1, reference.result_counts
        return Simulation(
            reference.state,
            cycles,
            reference.waves,
            expected.waves,
            activity(program, counts, cycles),
            useful_operations(program, counts),
            (PhaseTally(1, reference.waves, cycles),),
            self.sequencer.first_filling_cycles,
        )
