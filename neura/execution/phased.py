"""The interpreter for a kernel of several phases. It follows the sequence, and a transfer takes no time."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from neura.errors import Trap
from neura.execution.control_flow import MAX_ITERATIONS
from neura.execution.core import RESULTS
from neura.execution.dataflow import Run, WaveMachine
from neura.execution.memory import Memory
from neura.execution.trace import Trace
from neura.execution.transfers import transfer
from neura.ir import Function, Interface
from neura.ir.sequence import END, Command, RunPhase, Transfer
from neura.state import State


class PhaseProfile(NamedTuple):
    """What a phase did, summed over its runs. Rows follow `Graph.ops`."""

    runs: int
    waves: int
    result_counts: np.ndarray
    last_waves: np.ndarray
    """In its last run, the last wave in which each store and return acted; -1 if it did not."""
    ends_kernel: bool


class PhasedRun(NamedTuple):
    state: State
    profiles: tuple[PhaseProfile, ...]
    first_runs: dict[int, Run]
    """By phase."""
    transitions: Counter[tuple[int, int]]
    """How often each command followed another, by their positions."""

    @property
    def waves(self) -> int:
        return sum(profile.waves for profile in self.profiles)


def interpret(
    interface: Interface,
    phases: Sequence[Function],
    sequence: Sequence[Command],
    inputs: State,
    trace: Trace | None = None,
    max_waves: int = MAX_ITERATIONS,
) -> PhasedRun:
    """Runs dataflow functions on one memory. Raises `Trap`, also past `max_waves` in all."""
    memory = Memory(interface, inputs)
    machines = [WaveMachine(phase, memory, trace) for phase in phases]
    runs, waves = [0] * len(phases), [0] * len(phases)
    first_runs: dict[int, Run] = {}
    transitions: Counter[tuple[int, int]] = Counter()
    position, latest, returned, left, idle = 0, None, None, max_waves, 0
    while position != END:
        command = sequence[position]
        if (idle := 0 if isinstance(command, RunPhase) else idle + 1) > len(sequence):
            raise Trap(f"{interface.name}: the sequence comes round without running a phase")
        following = command.next
        if isinstance(command, RunPhase):
            machine = machines[latest := command.phase]
            if latest in first_runs:
                machine.run_again(left)
            else:
                first_runs[latest] = machine.run(left)
            runs[latest], waves[latest], left = (
                runs[latest] + 1,
                waves[latest] + machine.wave,
                left - machine.wave,
            )
            returned = machine.result
            if command.next_if_zero is not None and not (returned and returned.word):
                following = command.next_if_zero
        elif isinstance(command, Transfer):
            transfer(command, memory)
        transitions[position, following] += 1
        position = following
    profiles = tuple(
        PhaseProfile(
            runs[n],
            waves[n],
            machine.core.counts.reshape(-1, RESULTS)[machine.placed],
            machine.work.last_waves[machine.placed],
            n == latest,
        )
        for n, machine in enumerate(machines)
    )
    return PhasedRun(memory.state(returned), profiles, first_runs, transitions)
