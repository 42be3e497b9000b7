"""Runs a program's instructions cycle by cycle, through links and registers. It never sees the graph."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from arch_space.activity import Activity
from neura.codegen.program import Program
from neura.errors import Mismatch
from neura.execution.activity import activity, useful_operations
from neura.execution.circuit import Circuit, wire
from neura.execution.compare import difference
from neura.execution.core import RESULTS, Core
from neura.execution.dataflow import SIMULATED_WAVES, Run, Snapshot
from neura.execution.memory import Memory
from neura.execution.semantics import QUIET, RETURNED, TRAPPED, execute, trap_message
from neura.ir import Const
from neura.ir.operation import Operation
from neura.jit import entry, inline
from neura.mapping.timing import latency
from neura.state import State


@dataclass(frozen=True)
class Simulation:
    state: State
    cycles: int
    """From the first operation to the last valid store or return, both included."""
    waves: int
    simulated_waves: int
    activity: Activity
    useful_operations: int


class _Record(NamedTuple):
    """What each operation did."""

    last_waves: np.ndarray
    """The last wave in which it stored or returned; -1 if it never did."""
    history: np.ndarray
    """`Core.counts` after each of the latest waves, as some operations are waves ahead of the return."""
    words: np.ndarray
    """Its results in the last wave that it ran; 0 where invalid."""


def simulate(program: Program, inputs: State, reference: Run | None = None) -> Simulation:
    """Raises `Mismatch` if the run traps, does not return, or has an effect after the returning wave.

    `reference` is the dataflow interpreter's run of the same graph and inputs. If it was too long to
    simulate, the array must match it at its checkpoint, and the rest follows from its counts.
    """
    memory = Memory(program.interface, inputs)
    core, circuit = wire(program, memory)
    checkpoint = reference.checkpoint if reference else None
    length = max(one.time + latency(one.operation.name, program.array) for one in program.instructions)
    trailing = (length - 1) // program.ii  # waves that start before the returning one has finished
    limit = checkpoint.waves if checkpoint else (reference.waves if reference else SIMULATED_WAVES) + trailing
    record = _Record(
        np.full(len(core.ops), -1, np.int64),
        np.zeros((1 << trailing.bit_length(), len(core.counts)), np.int64),
        np.zeros(len(core.counts), np.int64),
    )
    effect, index, wave, word = _run(core, circuit, record, limit, trailing)
    operation = program.instructions[index].operation
    if effect == TRAPPED:
        raise Mismatch(f"in wave {wave} on the array, {trap_message(operation, memory, word)}")
    if effect == RETURNED:
        late = int(record.last_waves.argmax())
        if record.last_waves[late] > wave:
            raise _overrun(program.instructions[late].operation, record.last_waves[late], wave)
        if reference and wave + 1 != reference.waves:
            raise Mismatch(f"the array returns in wave {wave}, the interpreter in wave {reference.waves - 1}")
        state = memory.state(Const(operation.operand_types[0], word) if operation.operand_types else None)
        counts = record.history[wave % len(record.history)].reshape(-1, RESULTS)
        return _simulation(program, state, wave + 1, wave + 1, counts, record.last_waves)
    if reference is None or checkpoint is None:
        raise Mismatch(f"the array has not returned after {limit:,} waves")
    counts, words = core.counts.reshape(-1, RESULTS), record.words.reshape(-1, RESULTS)
    _compare(program, checkpoint, Snapshot(limit, memory.state(), counts, words))
    if reference.overrun and reference.overrun[1] < reference.waves + trailing:
        raise _overrun(*reference.overrun, reference.waves - 1)
    return _simulation(
        program, reference.state, reference.waves, limit, reference.result_counts, reference.last_waves
    )


def _overrun(operation: Operation, wave: int, returning: int) -> Mismatch:
    return Mismatch(f"{operation.label} acts in wave {wave}, after the return in wave {returning}")


def _compare(program: Program, expected: Snapshot, actual: Snapshot) -> None:
    cause = difference(expected.state, actual.state)
    for index in np.flatnonzero((expected.counts != actual.counts) | (expected.words != actual.words))[:1]:
        cause = cause or f"{program.instructions[index // RESULTS].operation.label} has other results"
    if cause:
        raise Mismatch(f"after {expected.waves:,} waves the array differs from the interpreter: {cause}")


def _simulation(
    program: Program, state: State, waves: int, simulated: int, counts: np.ndarray, last_waves: np.ndarray
) -> Simulation:
    times = np.array([one.time for one in program.instructions])
    cycles = int((times + last_waves * program.ii)[last_waves >= 0].max() - times.min() + 1)
    events = activity(program, counts, cycles)
    return Simulation(state, cycles, waves, simulated, events, useful_operations(program, counts))


@entry
def _run(
    core: Core, circuit: Circuit, record: _Record, waves: int, trailing: int
) -> tuple[int, int, int, int]:
    """Runs `waves` waves, or up to the first return and the `trailing` waves behind it.

    Gives a trap or the earliest return: the effect, its operation, its wave and its word.
    """
    outcome = (QUIET, 0, 0, 0)
    turn = 0
    while turn < waves + trailing:
        for slot in range(len(circuit.first_issues) - 1):
            for position in range(circuit.first_issues[slot], circuit.first_issues[slot + 1]):
                index = circuit.issues[position]
                wave = turn - circuit.stages[index]
                effect = _issue(core, record, index, wave, waves)
                if effect == TRAPPED:
                    return TRAPPED, index, wave, core.words[RESULTS * index]
                if effect == RETURNED and (outcome[0] == QUIET or wave < outcome[2]):
                    outcome, waves = (RETURNED, index, wave, core.words[RESULTS * index]), wave + 1 + trailing
            _copy(core, circuit, slot)
        turn += 1
    return outcome


@inline
def _issue(core: Core, record: _Record, index: int, wave: int, waves: int) -> int:
    cells = range(RESULTS * index, RESULTS * (index + 1))
    if not 0 <= wave < waves:
        for cell in cells:
            core.valid[cell] = False
        return QUIET
    effect = execute(core, index)
    if effect != QUIET:
        record.last_waves[index] = wave
    for cell in cells:
        record.history[wave & (len(record.history) - 1), cell] = core.counts[cell]
        if wave == waves - 1:
            record.words[cell] = core.words[cell] * core.valid[cell]
    return effect


@inline
def _copy(core: Core, circuit: Circuit, slot: int) -> None:
    first, stop = circuit.first_copies[slot], circuit.first_copies[slot + 1]
    for position in range(first, stop):
        source = circuit.copies[position, 0]
        circuit.words_in_flight[position], circuit.valid_in_flight[position] = (
            core.words[source],
            core.valid[source],
        )
    for position in range(first, stop):
        target = circuit.copies[position, 1]
        core.words[target], core.valid[target] = (
            circuit.words_in_flight[position],
            circuit.valid_in_flight[position],
        )
