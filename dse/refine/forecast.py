"""The cycles that an edited array is likely to take, without mapping: a smoothed minimum II for each phase.

Beside the bounds on II, it counts how full the present routes would leave the links and the registers.
"""

from math import inf, log2
from operator import attrgetter

from arch_space.pruning import without
from arch_space.spec import Array, register_files
from dse.refine.demand import PORT, Demand, PhaseDemand
from neura.errors import Unmappable
from neura.ir.capacities import encoding_fault
from neura.mapping.bounds import pressures_on
from neura.mapping.precedence import precedence

_SHARPNESS = 10
"""Of the norm that stands for a maximum: a resource that is nearly full already costs cycles."""
_LINK_FILL, _PORT_FILL, _REGISTER_FILL = 0.75, 0.8, 0.65
"""The shares of their slots that a mapper can use."""
_DETOUR_LINKS = 1.5
"""More that a value takes when its link or crosspoint is gone."""
_HALVING_COST = 0.06
"""Of a phase's cycles, when it is unrolled half as far."""
_instruction = attrgetter("constants", "address_terms", "address_multipliers")


class Forecast:
    def __init__(self, demand: Demand) -> None:
        self._demand = demand
        before = _Supplied(demand.array)
        self._needs = [before.need(phase) for phase in demand.phases]

    def slowdown(self, array: Array) -> float:
        """Its cycles over the present ones."""
        present, change, parts = self._demand.array, 0.0, dict[int, _Supplied]()
        stalls = (present.banks or 1) / (array.banks or 1) - 1
        reloads = (present.config_words / array.config_words) ** 2 - 1
        for phase, before in zip(self._demand.phases, self._needs, strict=True):
            last = min(phase.last_word, array.config_words)
            shallow = [tile.position for tile in array.tiles if array.words_of(tile) < last]
            if len(shallow) not in parts:
                parts[len(shallow)] = _Supplied(without(array, shallow) if shallow else array)
            try:
                factor = parts[len(shallow)].need(phase) / before
            except Unmappable:
                return inf
            if (excess := factor * phase.ii / array.config_words) > 1:
                is_too_long = phase.mapped.bounds.rec_mii > array.config_words * phase.unroll
                factor *= 2 if is_too_long else 1 + _HALVING_COST * log2(2 * excess)
            change += phase.share * (factor - 1) + phase.stall_share * stalls + phase.reload_share * reloads
        return 1 + change


class _Supplied:
    """What an array offers a phase that was mapped on another."""

    def __init__(self, array: Array) -> None:
        self._array = array
        self._wires = set(array.wires)
        self._missing = {(tile.position, *ends) for tile in array.tiles for ends in tile.missing_crosspoints}
        self._files = sum(register_files(tile.registers) for tile in array.tiles)
        self._registers = sum(tile.registers for tile in array.tiles)

    def need(self, phase: PhaseDemand) -> float:
        array, claimed = self._array, phase.claimed
        split = self._split_operations(phase)
        needs = [
            precedence(phase.graph, array).recurrence[0],
            max((one.slots + split) / one.tiles for one in pressures_on(phase.graph, array)),
            phase.slots[PORT] / (array.banks or inf),
            self._transfers(phase) / (_LINK_FILL * max(len(array.links), 1)),
            claimed["write"].total() / (_PORT_FILL * max(self._files, 0.1)),
            claimed["register"].total() / (_REGISTER_FILL * max(self._registers, 0.1)),
        ]
        return sum(need**_SHARPNESS for need in needs) ** (1 / _SHARPNESS)

    def _transfers(self, phase: PhaseDemand) -> float:
        lost = sum(count for wire, count in phase.transfers.items() if wire not in self._wires)
        lost += sum(phase.crossings[point] for point in self._missing)
        saved = sum(phase.detours[wire] for wire in self._wires.difference(phase.array.wires))
        return phase.transfers.total() + _DETOUR_LINKS * lost - saved

    def _split_operations(self, phase: PhaseDemand) -> int:
        """Those that an instruction no longer holds, and that the compiler will make two of."""
        if _instruction(self._array) == _instruction(phase.array):
            return 0
        return sum(bool(encoding_fault(op, self._array)) for op in phase.graph.ops)
