"""The simulator's inner loops: the cycles of a phase with their stalls, and the cycles between phases."""

from typing import Any, NamedTuple

import numpy as np

from neura.execution.circuit import Circuit
from neura.execution.core import RESULTS, Core
from neura.execution.dma import Dma, tick
from neura.execution.semantics import QUIET, RETURNED, TRAPPED, execute
from neura.ir.encoding import Code
from neura.jit import entry, inline, int64

MISALIGNED = TRAPPED + 1

_TIME = "clock stalls effect_clock effect_stalls"
_PHASE = "first_slot ii last_slot last_stage waves"
_PROGRESS = "turn last_turn returner return_wave value latest latest_wave"


class Clock(NamedTuple):
    state: np.ndarray
    """One record: the time and when memory last changed, the phase to run, and how far it has got.

    A turn is one pass through the slots. `latest` is the store or return of the highest wave.
    """
    words: np.ndarray
    """Those that the array touches in this cycle."""
    demand: np.ndarray
    """For each bank, how many of them it holds."""

    @staticmethod
    def of(ports: int, banks: int) -> "Clock":
        fields = [(name, np.int64) for name in f"{_TIME} {_PHASE} {_PROGRESS}".split()]
        return Clock(np.zeros(1, fields), np.zeros(ports, np.int64), np.zeros(banks, np.int64))


@entry
def idle(clock: Clock, dma: Dma, cycles: int, pending: int) -> None:
    """Lets the DMA engine work until at most `pending` transfers are unfinished, and then for `cycles`."""
    state = clock.state[0]
    while dma.engine[0].unfinished > pending:
        _pass_cycle(clock, dma, 0)
    while cycles and dma.engine[0].unfinished:
        _pass_cycle(clock, dma, 0)
        cycles -= 1
    state.clock += cycles


@inline
def _pass_cycle(clock: Clock, dma: Dma, stalls: int) -> None:
    state = clock.state[0]
    for elapsed in range(stalls + 1):
        state.clock += 1
        state.stalls += elapsed < stalls
        if dma.engine[0].unfinished:
            tick(dma, clock.demand, elapsed)
            state.effect_clock, state.effect_stalls = state.clock, state.stalls


@entry
def run_phase(core: Core, circuit: Circuit, clock: Clock, dma: Dma, stop: int) -> tuple[int, int]:
    """Runs to turn `stop`, or until the phase has returned and drained. Gives why, and the operation.

    Waves from `waves` on are not started.
    """
    state = clock.state[0]
    if state.turn == 0:
        _clear(core, circuit, state)
    while state.turn < stop:
        for slot in range(state.first_slot, state.first_slot + state.ii):
            effect, index = _cycle(core, circuit, clock, dma, slot)
            if effect >= TRAPPED:
                return effect, index
            if state.turn == state.last_turn and slot == state.first_slot + state.last_slot:
                _uncount_later_waves(core, circuit, state)
                return RETURNED, state.returner
        state.turn += 1
    return QUIET, 0


@inline
def _clear(core: Core, circuit: Circuit, state: Any) -> None:
    first, stop = state.first_slot, state.first_slot + state.ii
    state.last_turn = state.latest_wave = -1
    for position in range(circuit.first_copies[first], circuit.first_copies[stop]):
        core.valid[circuit.copies[position, 1]] = False
    for index in range(circuit.first_ops[first], circuit.first_ops[stop]):
        core.latches[index].phase = 0


@inline
def _cycle(core: Core, circuit: Circuit, clock: Clock, dma: Dma, slot: int) -> tuple[int, int]:
    state, word_bytes = clock.state[0], dma.engine[0].word
    turn, waves, accesses, acted = state.turn, state.waves, 0, False
    for index in range(circuit.first_ops[slot], circuit.first_ops[slot + 1]):
        wave, code, cell = turn - circuit.stages[index], core.ops[index].code, RESULTS * index
        if not 0 <= wave < waves:
            core.valid[cell] = core.valid[cell + 1] = core.valid[cell + 2] = False
            continue
        effect = execute(core, index)
        circuit.history[cell] = circuit.history[cell] << 1 | core.valid[cell]
        if code == Code.LOOP_CONTROL:
            for flag in range(cell + 1, cell + RESULTS):
                circuit.history[flag] = circuit.history[flag] << 1 | core.valid[flag]
        elif effect == TRAPPED:
            return effect, int64(index)
        elif Code.LOAD <= code <= Code.STORE and core.valid[cell]:
            address = core.latches[index].index
            if address & core.ops[index].source_bits - 1 >> 3:
                return MISALIGNED, int64(index)
            clock.words[accesses] = address & -word_bytes
            accesses += 1
        if effect != QUIET:
            acted = True
            _note_effect(state, effect, index, wave, core.words[cell])
    _copy(core, circuit, slot)
    stalls = _arbitrate(clock, accesses, word_bytes) if accesses and len(clock.demand) else 0
    _pass_cycle(clock, dma, stalls)
    for bank in range(len(clock.demand) if accesses else 0):
        clock.demand[bank] = 0
    if acted:
        state.effect_clock, state.effect_stalls = state.clock, state.stalls
    return QUIET, 0


@inline
def _note_effect(state: Any, effect: int, index: int, wave: int, value: int) -> None:
    if wave > state.latest_wave:
        state.latest, state.latest_wave = index, wave
    if effect == RETURNED and (state.last_turn < 0 or wave < state.return_wave):
        state.returner, state.return_wave, state.value = index, wave, value
        state.last_turn = wave + state.last_stage


@inline
def _arbitrate(clock: Clock, accesses: int, word_bytes: int) -> int:
    """The stalls of this cycle. A bank serves one word at a time, to all who ask for it."""
    most = 1
    for position in range(accesses):
        word, is_new = clock.words[position], True
        for earlier in range(position):
            is_new &= clock.words[earlier] != word
        bank = np.uint32(word) // np.uint32(word_bytes) % np.uint32(len(clock.demand))
        clock.demand[bank] += is_new
        most = max(most, clock.demand[bank])
    return most - 1


@inline
def _copy(core: Core, circuit: Circuit, slot: int) -> None:
    first, stop = circuit.first_copies[slot], circuit.first_copies[slot + 1]
    for position in range(first, stop):
        source = circuit.copies[position, 0]
        circuit.words_in_flight[position] = core.words[source]
        circuit.valid_in_flight[position] = core.valid[source]
    for position in range(first, stop):
        target = circuit.copies[position, 1]
        core.words[target] = circuit.words_in_flight[position]
        core.valid[target] = circuit.valid_in_flight[position]


@inline
def _uncount_later_waves(core: Core, circuit: Circuit, state: Any) -> None:
    """Waves after the returning one are no work of the kernel's, so no utilisation counts them."""
    for slot in range(state.ii):
        ops = circuit.first_ops[state.first_slot + slot], circuit.first_ops[state.first_slot + slot + 1]
        for index in range(ops[0], ops[1]):
            wave = min(state.turn - (slot > state.last_slot) - circuit.stages[index], state.waves - 1)
            for age in range(min(wave - state.return_wave, 64)):
                for cell in range(RESULTS * index, RESULTS * (index + 1)):
                    core.counts[cell] -= circuit.history[cell] >> age & 1
