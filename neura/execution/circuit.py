"""A program wired up on its array: a cell for each register, link and pipeline stage, and what fills it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from neura.codegen.program import Place, Program
from neura.errors import Mismatch
from neura.execution.core import RESULTS, Cells, Core
from neura.execution.memory import Memory
from neura.ir.opcodes import STORES
from neura.mapping.timing import busy_cycles, latency


class Circuit(NamedTuple):
    """In a cycle, the slot's operations run and then its copies happen, all at once."""

    issues: np.ndarray
    """By slot, stores last, so that a load sees only the stores of earlier cycles."""
    first_issues: np.ndarray
    stages: np.ndarray
    """For each operation, how many times its slot comes round before its first wave."""
    copies: np.ndarray
    """From cell and to cell, by slot."""
    first_copies: np.ndarray
    words_in_flight: np.ndarray
    valid_in_flight: np.ndarray


def wire(program: Program, memory: Memory) -> tuple[Core, Circuit]:
    """Raises `Mismatch` for instructions that the array has no wires for."""
    wires, ii, array = _Wires(program, memory), program.ii, program.array
    timings = {
        name: (latency(name, array), busy_cycles(name, array))
        for name in {instruction.operation.name for instruction in program.instructions}
    }
    issues: list[list[int]] = [[] for _ in range(ii)]
    sources = []
    for index, (_, tile, time, operation, operands, targets) in enumerate(program.instructions):
        cycles, busy = timings[operation.name]
        for cycle in range(time, time + busy):
            wires.claim("the functional unit", tile, cycle)
        issues[time % ii].insert(len(issues[time % ii]) if operation.name in STORES else 0, index)
        sources.append(
            [wires.read(x, tile, time) if isinstance(x, Place) else wires.immediate(x) for x in operands]
        )
        for result, places in enumerate(targets):
            cell = wires.delayed(RESULTS * index + result, time, cycles - 1)
            for place in places:
                wires.write(cell, place, tile, time + cycles - 1)
    for move in program.moves:
        wires.write(wires.read(move.source, move.tile, move.time), move.target, move.tile, move.time)

    core = wires.core([instruction.operation for instruction in program.instructions], sources)
    stages = np.array([instruction.time // ii for instruction in program.instructions], np.int64)
    copies, first_copies = _by_slot(wires.copies)
    in_flight = np.zeros(len(copies), np.int64), np.zeros(len(copies), np.bool_)
    return core, Circuit(*_by_slot(issues), stages, copies.reshape(-1, 2), first_copies, *in_flight)


def _by_slot(slots: Sequence[Sequence[object]]) -> tuple[np.ndarray, np.ndarray]:
    rows = np.array([row for slot in slots for row in slot], np.uint32)
    return rows, np.cumsum([0, *map(len, slots)]).astype(np.uint32)


class _Wires(Cells):
    """A register keeps a value until it is written. A link shows one only in the cycle of its arrival."""

    def __init__(self, program: Program, memory: Memory) -> None:
        super().__init__(memory, len(program.instructions))
        self._array, self._ii = program.array, program.ii
        self._cells: dict[tuple[bool, int, int], int] = {}
        self._claims: set[tuple[Place | str, int, int]] = set()
        self.copies: list[list[tuple[int, int]]] = [[] for _ in range(program.ii)]

    def read(self, place: Place, tile: int, time: int) -> int:
        if place.is_link and self._array.links[place.number].target != tile:
            raise Mismatch(f"link {place.number} does not enter {self._name(tile)}")
        return self._cell(place, tile, time)

    def write(self, cell: int, place: Place, tile: int, time: int) -> None:
        self.claim(place, tile, time)
        if place.is_link:
            link = self._array.links[place.number]
            if link.source != tile:
                raise Mismatch(f"link {place.number} does not leave {self._name(tile)}")
            cell, time = self.delayed(cell, time, link.latency - 1), time + link.latency - 1
        self.copies[time % self._ii].append((cell, self._cell(place, tile, time + 1)))

    def delayed(self, cell: int, time: int, cycles: int) -> int:
        """The cell that shows, `cycles` later, what `cell` shows at `time`."""
        for cycle in range(time, time + cycles):
            stage = self.fresh()
            self.copies[cycle % self._ii].append((cell, stage))
            cell = stage
        return cell

    def claim(self, what: Place | str, tile: int, time: int) -> None:
        if (claim := (what, tile, time % self._ii)) in self._claims:
            name = (
                what if isinstance(what, str) else f"{'link' if what.is_link else 'register'} {what.number}"
            )
            raise Mismatch(f"{name} of {self._name(tile)} is driven twice in slot {time % self._ii}")
        self._claims.add(claim)

    def _cell(self, place: Place, tile: int, time: int) -> int:
        key = (*place, time % self._ii if place.is_link else tile)
        if key not in self._cells:
            if not place.is_link and not 0 <= place.number < self._array.tiles[tile].registers:
                raise Mismatch(f"{self._name(tile)} has no register {place.number}")
            self._cells[key] = self.fresh()
        return self._cells[key]

    def _name(self, tile: int) -> str:
        return f"tile ({self._array.tiles[tile].x}, {self._array.tiles[tile].y})"
