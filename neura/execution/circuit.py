"""Decoded phases, wired up: a cell for each register, link and pipeline stage, and what fills it."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from arch_space.instruction_format import RESULT_KINDS, Source
from arch_space.spec import Array
from neura.codegen.decoder import Configuration, Crosspoint, Input, Issue
from neura.codegen.program import Place
from neura.execution.core import RESULTS, Cells, Core, Row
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
    issues: list[Issue]
    """What each of the core's operations was decoded from."""
    first_slots: list[int]
    """Of each phase."""


def wire(configurations: Sequence[Configuration], array: Array, image: Image) -> Wiring:
    cells = Cells(sum(len(configuration.issues) for configuration in configurations))
    issues: list[Issue] = []
    rows: list[Row] = []
    ops_by_slot: list[int] = []
    copies: list[list[tuple[int, int]]] = []
    for ii, unordered, routes in configurations:
        # Stores last, so that a load sees only the stores of earlier cycles.
        ordered = sorted(unordered, key=lambda issue: (issue.slot, issue.encoding.code == Code.STORE))
        wires = _Wires(
            cells, array, ii, {(one.tile, one.slot): (len(issues) + n, one) for n, one in enumerate(ordered)}
        )
        for issue in ordered:
            operands = [wires.read(operand, issue.tile, issue.slot) for operand in issue.operands]
            body = (
                array.custom_units[issue.encoding.mode].body if issue.encoding.code == Code.CUSTOM else None
            )
            rows.append(Row(issue.encoding, operands, issue.terms, issue.offset, body))
        wires.connect(routes)
        issues += ordered
        ops_by_slot += np.bincount([issue.slot for issue in ordered], minlength=ii).tolist()
        copies += wires.copies
    # To the operations, the whole scratchpad is buffer 1.
    extent = np.array([0, 0, len(image.scratchpad) - PADDING], np.int64)
    core = cells.core(rows, image.scratchpad, extent)
    core = core._replace(origin=1 << OFFSET_BITS, address_mask=(1 << array.address_bits) - 1)
    flat = np.array([copy for slot in copies for copy in slot], np.uint32).reshape(-1, 2)
    circuit = Circuit(
        _starts(ops_by_slot),
        np.array([issue.stage for issue in issues], np.int64),
        flat,
        _starts([len(slot) for slot in copies]),
        np.zeros(len(flat), np.int64),
        np.zeros(len(flat), np.bool_),
        np.zeros(len(core.counts), np.int64),
    )
    return Wiring(core, circuit, issues, list(accumulate((one.ii for one in configurations), initial=0)))


def _starts(lengths: list[int]) -> np.ndarray:
    return np.array(list(accumulate(lengths, initial=0)), np.uint32)


class _Wires:
    """A register keeps a value until it is written. A link shows one only in the cycle of its arrival."""

    def __init__(
        self, cells: Cells, array: Array, ii: int, issues: dict[tuple[int, int], tuple[int, Issue]]
    ) -> None:
        self._cells, self._array, self._ii, self._issues = cells, array, ii, issues
        self._places: dict[tuple[bool, int, int], int] = {}
        self._results: dict[tuple[int, int, Source], int] = {}
        self._nothing = cells.fresh()
        self.copies: list[list[tuple[int, int]]] = [[] for _ in range(ii)]

    def read(self, operand: Input, tile: int, time: int) -> int:
        if not isinstance(operand, Place):
            return self._nothing if operand is None else self._cells.constant(operand)
        key = (*operand, time % self._ii if operand.is_link else tile)
        if key not in self._places:
            self._places[key] = self._cells.fresh()
        return self._places[key]

    def connect(self, routes: Sequence[Crosspoint]) -> None:
        drivers = {(route.target, route.slot): route for route in routes}
        for route in routes:
            tile, time, source, target = route
            for _ in range(self._array.hops - 1):
                if not isinstance(source, Place) and source.kind == "bypass":
                    tile, _, source, _ = drivers.get((Place(True, source.number), time), route)
            cell = (
                self.read(source, tile, time)
                if isinstance(source, Place)
                else self._result(source, tile, time)
            )
            if target.is_link:
                stages = self._array.links[target.number].latency - 1
                cell, time = self._delayed(cell, time, stages), time + stages
            self.copies[time % self._ii].append((cell, self.read(target, route.tile, time + 1)))

    def _result(self, source: Source, tile: int, time: int) -> int:
        if source.kind not in RESULT_KINDS:  # more hops than the array has wires for
            return self._nothing
        if (key := (tile, time, source)) not in self._results:
            start = time - source.number + 1
            index, issue = self._issues.get((tile, start % self._ii), (0, None))
            cell = RESULTS * index + RESULT_KINDS.index(source.kind)
            ends_now = issue is not None and issue.cycles == source.number
            self._results[key] = self._delayed(cell, start, source.number - 1) if ends_now else self._nothing
        return self._results[key]

    def _delayed(self, cell: int, time: int, cycles: int) -> int:
        """The cell that shows, `cycles` later, what `cell` shows at `time`."""
        for cycle in range(time, time + cycles):
            stage = self._cells.fresh()
            self.copies[cycle % self._ii].append((cell, stage))
            cell = stage
        return cell
