"""Runs a bitstream on a model of the array, clock for clock as the RTL does. It sees nothing but the bits."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from arch_space.command_format import DMA_QUEUE, CommandKind
from arch_space.instruction_format import ArrayFormat
from arch_space.spec import Array
from neura.codegen.decoder import decode_command, decode_rows
from neura.errors import Mismatch
from neura.execution.circuit import wire
from neura.execution.clocking import MISALIGNED, Clock, idle, run_phase
from neura.execution.dma import Dma
from neura.execution.image import Image
from neura.execution.semantics import QUIET, RETURNED
from neura.ir.encoding import Code

_OPERATIONS_BETWEEN_PAUSES = 1 << 24  # compiled code does not see Ctrl-C


@dataclass
class PhaseTally:
    """Sums over a phase's runs. The time between two runs goes to the later, and is part of its `cycles`."""

    runs: int = 0
    waves: int = 0
    cycles: int = 0
    stall_cycles: int = 0
    change_cycles: int = 0
    reconfiguration_cycles: int = 0
    dma_wait_cycles: int = 0
    dram_bytes: int = 0
    config_loads: int = 0

    @property
    def idle_cycles(self) -> int:
        return self.stall_cycles + self.change_cycles + self.reconfiguration_cycles + self.dma_wait_cycles


class OperationFault(Exception):
    """An operation did what no correct program does. `issue` is its position among all the decoded ones."""

    def __init__(self, phase: int, issue: int, cause: str) -> None:
        self.phase, self.issue, self.cause = phase, issue, cause


class Sequencer:
    """Phases are numbered in the order of their rows in the bitstream, among those that it can reach."""

    def __init__(self, lines: Sequence[int], array: Array, image: Image) -> None:
        formats = ArrayFormat.of(array)
        self._beats = formats.beats
        self._commands = [*takewhile(lambda command: command["kind"], map(decode_command, lines))]
        self._loaded: list[int | None] = [None] * array.config_words
        """The first line of the row in each word."""
        self._phases = {rows: number for number, rows in enumerate(sorted(self._reachable_phases(), key=min))}
        beats = [line for rows in self._phases for row in rows for line in lines[row : row + self._beats]]
        self.wiring = wire(decode_rows(beats, formats), [*map(len, self._phases)], array, image)
        self._clock = Clock.of(formats.memory_ports, array.banks or 0)
        self._dma = Dma.of(formats, image, len(self._phases))
        self._state = self._clock.state[0]
        self._origin: int | None = None
        self._gap = {"reconfiguration_cycles": 0, "dma_wait_cycles": 0, "change_cycles": 0}
        self._config_loads = 0
        self.tallies = [PhaseTally() for _ in self._phases]
        self.first_filling_cycles = self.cycles = 0
        self.returned: tuple[int, int, int] | None = None
        """The last return: its phase, its issue and its value."""

    def run(self, max_waves: int) -> bool:
        """False if the kernel has not ended after that many waves; none beyond them has begun."""
        position = 0
        while position < len(self._commands):
            command = self._commands[position]
            position = command["next"]
            if command["kind"] == CommandKind.RUN:
                if not (waves := self._run_phase(command, max_waves)):
                    return False
                max_waves -= waves
                position = position if self._state["value"] else command["next_if_zero"]
                self._idle("change_cycles", 1)
            elif command["kind"] == CommandKind.CONFIGURE:
                self._configure(command)
            elif command["kind"] == CommandKind.TRANSFER:
                self._start_counting()
                self._idle("dma_wait_cycles", 1, DMA_QUEUE - 1)
                self._dma.push(command | {"phase": self.returned[0] if self.returned else 0})
            else:
                self._idle("dma_wait_cycles", 1, command["pending"])
        self._finish()
        return True

    def _start_counting(self) -> None:
        if self._origin is None:
            self._origin, self._config_loads = int(self._state["clock"]), 0
            self.first_filling_cycles = self._gap["reconfiguration_cycles"]
            self._gap = dict.fromkeys(self._gap, 0)

    def _idle(self, cause: str, cycles: int, pending: int = DMA_QUEUE) -> None:
        before = int(self._state["clock"])
        if self._dma.engine[0]["unfinished"]:
            idle(self._clock, self._dma, cycles, pending)
        else:
            self._state["clock"] += cycles
        self._gap[cause] += int(self._state["clock"]) - before

    def _reachable_phases(self) -> set[range]:
        """The rows that each `RUN` finds, on one way to it."""
        phases, seen, ways = set(), set(), [(0, self._loaded)]
        while ways:
            position, loaded = ways.pop()
            if position in seen or position >= len(self._commands):
                continue
            seen.add(position)
            command = self._commands[position]
            if command["kind"] == CommandKind.CONFIGURE:
                loaded = self._after_loading(loaded, command)
            elif command["kind"] == CommandKind.RUN:
                phases.add(self._resident_rows(loaded, command))
                ways.append((command["next_if_zero"], loaded))
            ways.append((command["next"], loaded))
        return phases

    def _after_loading(self, loaded: list[int | None], command: dict[str, int]) -> list[int | None]:
        home, ii, line = command["home"], command["ii"], command["line"]
        if home + ii > len(loaded):
            raise Mismatch(f"a phase lies beyond the array's {len(loaded)} configuration words")
        return [*loaded[:home], *range(line, line + ii * self._beats, self._beats), *loaded[home + ii :]]

    def _configure(self, command: dict[str, int]) -> None:
        self._loaded = self._after_loading(self._loaded, command)
        self._config_loads += command["ii"]
        self._idle("reconfiguration_cycles", command["ii"] * self._beats + 2)

    def _resident_rows(self, loaded: list[int | None], command: dict[str, int]) -> range:
        home, ii = command["home"], command["ii"]
        first = loaded[home] or 0
        rows = range(first, first + ii * self._beats, self._beats)
        if loaded[home : home + ii] != [*rows]:
            raise _not_loaded(command)
        return rows

    def _run_phase(self, command: dict[str, int], max_waves: int) -> int:
        """Its waves; 0 if it has not returned."""
        phase, state = self._phases.get(self._resident_rows(self._loaded, command)), self._state
        if phase is None:
            raise _not_loaded(command)
        self._idle("change_cycles", 1)
        self._start_counting()
        for name in ("ii", "last_slot", "last_stage"):
            state[name] = command[name]
        state["first_slot"], state["waves"], state["turn"] = self.wiring.first_slots[phase], max_waves, 0
        clock, stalls, effect = int(state["clock"]), int(state["stalls"]), QUIET
        core, circuit, issues, _ = self.wiring
        stop, last = 0, max_waves + command["last_stage"]
        while effect == QUIET and stop < last:
            stop = min(last, stop + _OPERATIONS_BETWEEN_PAUSES // len(issues.slot) + 1)
            effect, index = run_phase(core, circuit, self._clock, self._dma, stop)
        if effect == QUIET:
            return 0
        if effect != RETURNED:
            raise OperationFault(phase, index, self._trap_cause(effect, index))
        waves = int(state["return_wave"]) + 1
        if state["latest_wave"] >= waves:
            cause = f"acts in wave {state['latest_wave']}, after the return in wave {waves - 1}"
            raise OperationFault(phase, int(state["latest"]), cause)
        self.returned = phase, index, int(state["value"])
        tally = self.tallies[phase]
        tally.runs, tally.waves = tally.runs + 1, tally.waves + waves
        tally.stall_cycles += int(state["stalls"]) - stalls
        self._charge(tally, int(state["clock"]) - clock)
        return waves

    def _trap_cause(self, effect: int, issue: int) -> str:
        code, stage = self.wiring.core.ops["code"][issue], self.wiring.issues.stage[issue]
        if effect == MISALIGNED:
            cause = "has an address that is no multiple of its size"
        else:
            cause = "reaches past the last buffer" if code > Code.UREM else "divides by zero"
        return f"{cause} in wave {self._state['turn'] - stage} on the array"

    def _charge(self, tally: PhaseTally, running: int) -> None:
        tally.cycles += running + sum(self._gap.values())
        for cause, cycles in self._gap.items():
            setattr(tally, cause, getattr(tally, cause) + cycles)
        self._gap = dict.fromkeys(self._gap, 0)
        tally.config_loads, self._config_loads = tally.config_loads + self._config_loads, 0

    def _finish(self) -> None:
        """The run ends with its last store, return or transfer, though the last phase drains for longer."""
        self._idle("dma_wait_cycles", 0, 0)
        if self._dma.engine[0]["faulted"]:
            raise Mismatch("a transfer leaves its memory, or its two ends lie unequally far into a word")
        assert self.returned and self._origin is not None
        self.cycles = int(self._state["effect_clock"]) - self._origin
        last = self.tallies[self.returned[0]]
        rest = self.cycles - sum(tally.cycles for tally in self.tallies)
        last.cycles += rest
        last.dma_wait_cycles += max(rest, 0)
        last.stall_cycles -= int(self._state["stalls"] - self._state["effect_stalls"])
        for tally, moved in zip(self.tallies, self._dma.moved.tolist(), strict=True):
            tally.dram_bytes = moved


def _not_loaded(command: dict[str, int]) -> Mismatch:
    return Mismatch(f"the phase at configuration word {command['home']} is run without having been loaded")
