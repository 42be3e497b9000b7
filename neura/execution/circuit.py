"""Decoded phases, wired up: a cell for each register, link and pipeline stage, and what fills it."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from arch_space.spec import Array
from neura.codegen.decoder import (
    BYPASS,
    CONSTANT,
    FIRST_RESULT,
    LINK,
    REGISTER,
    Configuration,
    Crosspoints,
    Issues,
    Selected,
)
from neura.execution.core import RESULTS, Cells, Core, Rows
from neura.execution.image import Image
from neura.execution.memory import OFFSET_BITS, PADDING
from neura.ir.encoding import Code


class Circuit(NamedTuple):
    """In a cycle, the slot's operations run and then its copies happen, all at once.

    The slots of all phases are numbered in one series, and so are the operations, slot by slot.
    """

    first_ops: np.ndarray
    stages: np.ndarray
    """For each operation, how many times its slot comes round before its first wave."""
    copies: np.ndarray
    """From cell and to cell, by slot."""
    first_copies: np.ndarray
    words_in_flight: np.ndarray
    valid_in_flight: np.ndarray
    history: np.ndarray
    """For each result, a bit for each of its latest waves: whether it was valid."""


class Wiring(NamedTuple):
    core: Core
    circuit: Circuit
    issues: Issues
    """What the core's operations were decoded from."""
    first_slots: np.ndarray
    """Of each phase."""


def wire(configuration: Configuration, iis: Sequence[int], array: Array, image: Image) -> Wiring:
    issues, operands, routes = configuration
    count, slots = len(issues.slot), sum(iis)
    cells = Cells(count)
    wires = _Wires(cells, array, iis, issues)
    read = wires.read(operands.source, issues.tile[operands.issue], issues.slot[operands.issue])
    wires.connect(routes)
    code, mode = issues.encoding.T[:2]
    bodies = {int(at): array.custom_units[mode[at]].body for at in np.flatnonzero(code == Code.CUSTOM)}
    terms = np.stack([read, operands.stride, operands.mask], axis=1)
    rows = Rows(issues.encoding, np.bincount(operands.issue, minlength=count), terms, issues.offset, bodies)
    # To the operations, the whole scratchpad is buffer 1.
    extent = np.array([0, 0, len(image.scratchpad) - PADDING], np.int64)
    core = cells.core(rows, image.scratchpad, extent)
    core = core._replace(origin=1 << OFFSET_BITS, address_mask=(1 << array.address_bits) - 1)
    copies = np.concatenate(wires.copies)
    copies = copies[np.argsort(copies[:, 0], kind="stable")]
    circuit = Circuit(
        np.searchsorted(issues.slot, np.arange(slots + 1)).astype(np.uint32),
        issues.stage,
        copies[:, 1:].astype(np.uint32, order="C"),
        np.searchsorted(copies[:, 0], np.arange(slots + 1)).astype(np.uint32),
        np.zeros(len(copies), np.int64),
        np.zeros(len(copies), np.bool_),
        np.zeros(len(core.counts), np.int64),
    )
    return Wiring(core, circuit, issues, wires.first_slots)


class _Wires:
    """A register keeps a value until it is written. A link shows one only in the cycle of its arrival.

    So a register has a cell in each phase, and a link has one in each slot.
    """

    def __init__(self, cells: Cells, array: Array, iis: Sequence[int], issues: Issues) -> None:
        self._cells, self._array, self._issues = cells, array, issues
        self.first_slots = np.cumsum([0, *iis])
        self._iis, self._phases = np.array(iis), np.repeat(np.arange(len(iis)), iis)
        registers = max(tile.registers for tile in array.tiles)
        self._links = self._fresh(sum(iis), len(array.links))
        self._registers = self._fresh(len(iis), len(array.tiles), registers)
        self._nothing = cells.fresh()
        self.copies: list[np.ndarray] = []
        """Slot, from cell and to cell."""

    def read(self, source: Selected, tile: np.ndarray, slot: np.ndarray) -> np.ndarray:
        (kind, number), cell = source, np.full_like(slot, self._nothing)
        at = np.nonzero(kind == LINK)
        cell[at] = self._links[slot[at], number[at]]
        at = np.nonzero(kind == REGISTER)
        cell[at] = self._registers[self._phases[slot[at]], tile[at], number[at]]
        at = np.nonzero(kind == CONSTANT)
        cell[at] = self._cells.table(number[at].tolist()) + np.arange(len(at[0]))
        return cell

    def connect(self, routes: Crosspoints) -> None:
        slot, target = routes.slot, routes.target
        origin = self._origins(routes)
        source, tile = Selected(*(column[origin] for column in routes.source)), routes.tile[origin]
        cell = self.read(source, tile, slot)
        at = np.nonzero(source.kind >= FIRST_RESULT)
        cell[at] = self._results(source.kind[at] - FIRST_RESULT, source.number[at], tile[at], slot[at])
        stages, at = np.zeros_like(slot), np.nonzero(target.kind == LINK)
        stages[at] = np.array([link.latency - 1 for link in self._array.links])[target.number[at]]
        cell, slot = self._delayed(cell, slot, stages), self._later(slot, stages)
        self._copy(slot, cell, self.read(target, routes.tile, self._later(slot, 1)))

    def _origins(self, routes: Crosspoints) -> np.ndarray:
        """For a bypass, the crosspoint that first sent its value, if that is within `hops`."""
        origin, drivers = np.arange(len(routes.slot)), np.full(self._links.shape, -1)
        at = np.nonzero(routes.target.kind == LINK)
        drivers[routes.slot[at], routes.target.number[at]] = origin[at]
        for _ in range(self._array.hops - 1):
            at = np.nonzero(routes.source.kind[origin] == BYPASS)
            driver = drivers[routes.slot[at], routes.source.number[origin[at]]]
            origin[at] = np.where(driver < 0, origin[at], driver)
        return origin

    def _results(
        self, which: np.ndarray, cycles: np.ndarray, tile: np.ndarray, slot: np.ndarray
    ) -> np.ndarray:
        """Of the operations with these latencies that end in these slots, if there are any."""
        issues, started = self._issues, np.full((len(self._phases), len(self._array.tiles)), -1)
        started[issues.slot, issues.tile] = np.arange(len(issues.slot))
        index = started[self._later(slot, 1 - cycles), tile]
        ends_now = (index >= 0) & (issues.cycles[index] == cycles)
        results, users = np.unique((RESULTS * index + which)[ends_now], return_inverse=True)
        cell, index = np.full_like(slot, self._nothing), results // RESULTS
        cell[ends_now] = self._delayed(results, issues.slot[index], issues.cycles[index] - 1)[users]
        return cell

    def _delayed(self, cell: np.ndarray, slot: np.ndarray, cycles: np.ndarray) -> np.ndarray:
        """The cells that show, `cycles` later, what these show in their slots."""
        cell = cell.copy()
        for cycle in range(cycles.max(initial=0)):
            (at,) = np.nonzero(cycles > cycle)
            stage = self._fresh(len(at))
            self._copy(self._later(slot[at], cycle), cell[at], stage)
            cell[at] = stage
        return cell

    def _copy(self, slot: np.ndarray, source: np.ndarray, target: np.ndarray) -> None:
        self.copies.append(np.stack([slot, source, target], axis=1))

    def _later(self, slot: np.ndarray, cycles: np.ndarray | int) -> np.ndarray:
        phase = self._phases[slot]
        first = self.first_slots[phase]
        return first + (slot - first + cycles) % self._iis[phase]

    def _fresh(self, *shape: int) -> np.ndarray:
        return self._cells.fresh(prod(shape)) + np.arange(prod(shape)).reshape(shape)
