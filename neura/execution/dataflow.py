"""The interpreter that runs a flattened function in waves."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from neura.errors import CompileError, Trap
from neura.execution.control_flow import MAX_ITERATIONS
from neura.execution.core import RESULTS, Core, ValueCells
from neura.execution.memory import Memory
from neura.execution.semantics import QUIET, RETURNED, STORED, TRAPPED, trap_message
from neura.execution.trace import Trace, results
from neura.execution.worklist import Worklist, run_waves
from neura.ir import Const, Function, Interface, Op
from neura.ir.opcodes import RETURNS, WIRING
from neura.ir.operation import Operation
from neura.state import State

SIMULATED_OPERATIONS = 200_000_000
SIMULATED_WAVES = 100_000
"""Past so many valid operations, the simulator may stop after so many waves, and compare its state."""
_WAVES_AFTER_RETURN = 256
_MAX_STEPS_BETWEEN_CHECKS = 1 << 27
_NAMED_OPERATIONS = 6


class Snapshot(NamedTuple):
    """A machine after `waves` waves. Rows follow `Graph.ops`; columns are results."""

    waves: int
    state: State
    counts: np.ndarray
    words: np.ndarray
    """The results of the last of those waves; 0 where invalid."""

    @staticmethod
    def of(waves: int, state: State, core: Core, rows: list[int]) -> "Snapshot":
        words = (core.words * core.valid)[: len(core.counts)]
        return Snapshot(
            waves, state, core.counts.reshape(-1, RESULTS)[rows], words.reshape(-1, RESULTS)[rows]
        )


@dataclass(frozen=True)
class Run:
    state: State
    waves: int
    counts: dict[Op, int]
    """The waves in which each operation had a valid result or acted."""
    result_counts: np.ndarray
    """The same for each result of each of `Graph.ops`."""
    last_waves: np.ndarray
    """For each of `Graph.ops`, the last wave in which it stored or returned; -1 if it never did."""
    overrun: tuple[Operation, int] | None
    """A store, return or trap that would follow the returning wave on an array, and its wave."""
    checkpoint: Snapshot | None
    """Of a run that is too long to simulate."""


def interpret(
    function: Function,
    inputs: State,
    trace: Trace | None = None,
    max_waves: int = MAX_ITERATIONS,
    simulated_waves: int | None = None,
) -> Run:
    """Runs a dataflow function. Raises `Trap`, also when it stalls or has not returned in `max_waves`."""
    return WaveMachine(function, Memory(Interface.of(function), inputs), trace).run(
        max_waves, simulated_waves
    )


class WaveMachine:
    """One dataflow function, on a memory that others may share."""

    def __init__(self, function: Function, memory: Memory, trace: Trace | None) -> None:
        if len(function.blocks) != 1:
            raise CompileError(f"{function.name} has branches; run --transform-ctrl-to-data-flow first")
        stages = {"reserve": 0, "ctrl_mov": 2}
        ops = sorted(
            (op for op in function.ops() if op.name != "yield"), key=lambda op: stages.get(op.name, 1)
        )
        self.ops, self.trace = ops, trace
        self.placed = [index for index, op in enumerate(ops) if op.name not in WIRING]
        self.memory = memory
        self.core = ValueCells(function, ops, self.memory).wired()
        self.work = Worklist.of(ops, self.core)
        self.wave, self.returned = 0, False
        self.result: Const | None = None

    def run(self, max_waves: int, simulated_waves: int | None = None) -> Run:
        checkpoint = None
        self.run_to(min(simulated_waves or SIMULATED_WAVES, max_waves))
        if not self.returned:
            checkpoint = Snapshot.of(self.wave, self.memory.state(), self.core, self.placed)
            self._run_to_return(max_waves)
        is_long = simulated_waves or self.core.counts[::RESULTS][self.placed].sum() > SIMULATED_OPERATIONS
        return self.finish(checkpoint if is_long else None)

    def run_again(self, max_waves: int) -> None:
        """From the start, with the memory as it is. The counts go on."""
        for remembered in (self.work.ready, self.core.latches.view(np.int64)):
            remembered.fill(0)
        self.work.last_waves.fill(-1)
        self.wave, self.returned = 0, False
        self._run_to_return(max_waves)

    def _run_to_return(self, max_waves: int) -> None:
        self.run_to(max_waves)
        if not self.returned:
            name = self.memory.interface.name
            raise Trap(f"{name} has not returned after {max_waves:,} waves; {self.waiting()}")

    def run_to(self, stop: int) -> None:
        """Pauses ever more rarely, to see Ctrl-C and whether anything still changes."""
        while self.wave < stop and not self.returned:
            stretch = min(
                8 * self.wave + (4 if self.trace else 4096), _MAX_STEPS_BETWEEN_CHECKS // (len(self.ops) + 1)
            )
            self._advance(min(stop, self.wave + stretch))
            if self._repeats(stop):
                raise Trap(f"{self.memory.interface.name} stalls without returning; {self.waiting()}")

    def _repeats(self, stop: int) -> bool:
        """Runs on, to see if nothing changes. Memory may be huge, so it is compared last."""
        small = self.work.ready, self.work.carried, self.core.latches
        for compared in (small, (*small, self.core.memory)):
            turn = self.wave + len(self.work.ready)
            if turn > stop or self.returned:
                return False
            before = [array.copy() for array in compared]
            self._advance(turn)
            if self.returned or not all(map(np.array_equal, before, compared)):
                return False
        return True

    def _advance(self, stop: int) -> None:
        while self.wave < stop and not self.returned:
            pause = self.wave + 1 if self.trace else stop
            effect, index, self.wave = run_waves(self.core, self.work, self.wave, pause, RETURNED)
            if self.trace:
                for position, op in enumerate(self.ops[: index if effect == TRAPPED else None]):
                    self.trace(self.wave - 1, op, results(self.core, position, op))
            if effect == TRAPPED:
                word = self.core.words[RESULTS * index]
                raise Trap(trap_message(Operation.of(self.ops[index]), self.memory, word))
            if effect == RETURNED:
                self.returned, self.result = (
                    True,
                    next(iter(results(self.core, index, self.ops[index])), None),
                )

    def waiting(self) -> str:
        """Names the returns, and the operations behind them whose results did not come in the last wave."""
        waiting = [index for index, op in enumerate(self.ops) if op.name in RETURNS]
        if not waiting:
            return "it has no return"
        for index in waiting:
            first, count = self.core.ops[index][["first", "count"]].item()
            for cell in self.core.operands["cell"][first : first + count].tolist():
                if not self.core.valid[cell] and cell // RESULTS not in waiting:
                    waiting.append(cell // RESULTS)
        labels = [
            Operation.of(self.ops[index]).label for index in waiting if self.ops[index].name not in WIRING
        ]
        rest = f" and {len(labels) - _NAMED_OPERATIONS} more" if len(labels) > _NAMED_OPERATIONS else ""
        return f"waiting: {', '.join(labels[:_NAMED_OPERATIONS])}{rest}"

    def finish(self, checkpoint: Snapshot | None) -> Run:
        state = self.memory.state(self.result)
        counts = self.core.counts.reshape(-1, RESULTS).copy()
        by_op = dict(zip(self.ops, counts.max(axis=1).tolist(), strict=True))
        by_result, last_waves = counts[self.placed], self.work.last_waves[self.placed]
        effect, index, waves = run_waves(
            self.core, self.work, self.wave, self.wave + _WAVES_AFTER_RETURN, STORED
        )
        self.core.counts[:] = counts.reshape(-1)
        overrun = None if effect == QUIET else (Operation.of(self.ops[index]), waves - 1)
        return Run(state, self.wave, by_op, by_result, last_waves, overrun, checkpoint)
