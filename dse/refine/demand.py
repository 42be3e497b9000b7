"""What the kernels' present mappings ask of an array."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from arch_space.spec import REGISTERS, UNIT, Array
from arch_space.topology import Position, Wire
from arch_space.units import MEMORY
from dse.experiment.rows import Row
from dse.storage.mappings import StoredMapping
from neura.ir.opcodes import UNITS
from neura.mapping.graph import Graph
from neura.mapping.legality import claims, closed_crosspoints
from neura.mapping.result import MapResult
from neura.mapping.timing import busy_cycles

PORT = "memory port"
"""Stands for both memory units, which come and go together."""
_COLD_SHARE = 0.01
"""What a phase counts for beyond its share of the time, since even one that never runs must map."""
_CRITICAL = 100
"""The uses that an operation counts for, if it is on a recurrence that sets the II."""


class ScoredRun(NamedTuple):
    """One kernel on the array."""

    share: float
    """Of the time of all."""
    stored: StoredMapping
    row: Row
    phases: list[Row]
    data_bytes: int
    """Of the scratchpad, that its buffers need."""


@dataclass(frozen=True, eq=False)
class PhaseDemand:
    """Of a phase and of all that have its shape. The shares are of all the kernels' time."""

    array: Array
    graph: Graph
    mapped: MapResult
    unroll: int
    last_word: int
    """One past the last configuration word that it takes."""
    share: float
    """Of its waves, without the stalls."""
    stall_share: float
    reload_share: float

    @property
    def ii(self) -> int:
        return self.mapped.mapping.ii

    @property
    def critical(self) -> set[int]:
        """The operations of a recurrence that sets the II, and so has no cycle to spare for a longer way."""
        bounds = self.mapped.bounds
        return set(bounds.critical_cycle if bounds.rec_mii >= bounds.res_mii else ())

    @cached_property
    def claimed(self) -> dict[str, Counter[int]]:
        """For each kind of `Claim`, the slots of a wave that are taken of each link or on each tile."""
        counts: dict[str, Counter[int]] = defaultdict(Counter)
        for kind, place, _ in {claim[:3] for claim in claims(self.graph, self.array, self.mapped.mapping)}:
            counts[kind][place[0]] += 1
        return counts

    @cached_property
    def transfers(self) -> Counter[Wire]:
        return Counter({self.array.wires[link]: count for link, count in self.claimed["link"].items()})

    @cached_property
    def crossings(self) -> Counter[tuple[Position, Any, Any]]:
        """Of each crosspoint, by its tile and its ends."""
        closed = closed_crosspoints(self.graph, self.array, self.mapped.mapping)
        return Counter((self.array.tiles[tile].position, origin, goal) for tile, origin, goal in closed)

    @cached_property
    def detours(self) -> Counter[Wire]:
        """The values that pass through a tile between these two."""
        found: Counter[Wire] = Counter()
        for (_, origin, goal), count in self.crossings.items():
            if origin != goal and {origin, goal}.isdisjoint((UNIT, REGISTERS)):
                found[origin, goal] += count
        return found

    @cached_property
    def slots(self) -> Counter[str]:
        """Of a wave, by unit."""
        found: Counter[str] = Counter()
        for name, count in Counter(op.name for op in self.graph.ops).items():
            found.update(dict.fromkeys(units_for(name), count * busy_cycles(name, self.array)))
        return found

    def uses(self) -> Iterator[tuple[Hashable, int]]:
        at, critical = [tile.position for tile in self.array.tiles], self.critical
        for index, (op, tile) in enumerate(zip(self.graph.ops, self.mapped.mapping.tiles, strict=True)):
            for unit in ("tile", *units_for(op.name)):
                yield (unit, at[tile]), _CRITICAL if index in critical else 1
        yield from (((REGISTERS, at[tile]), count) for tile, count in self.claimed["register"].items())
        yield from ((("link", wire), count) for wire, count in self.transfers.items())
        yield from ((("crosspoint", point), count) for point, count in self.crossings.items())
        yield from ((("detour", wire), count) for wire, count in self.detours.items())


@dataclass(frozen=True)
class Demand:
    array: Array
    phases: tuple[PhaseDemand, ...]
    data_bytes: int
    uses_dram: bool

    @staticmethod
    def of(array: Array, runs: Iterable[ScoredRun]) -> "Demand":
        runs, shapes = list(runs), dict[Hashable, PhaseDemand]()
        for phase in (phase for run in runs for phase in _phases(array, run)):
            shape = tuple(op.name for op in phase.graph.ops), phase.graph.edges
            shapes[shape] = _together(shapes[shape], phase) if shape in shapes else phase
        uses_dram = any(run.row["dram_bytes"] for run in runs)
        return Demand(array, tuple(shapes.values()), max(run.data_bytes for run in runs), uses_dram)

    @cached_property
    def usage(self) -> dict[Hashable, float]:
        """How busy each part is, by its kind or unit and its place."""
        usage: dict[Hashable, float] = defaultdict(float)
        for phase in self.phases:
            for part, count in phase.uses():
                usage[part] += count * (phase.share + _COLD_SHARE) / phase.ii
        return usage

    @property
    def used_units(self) -> set[str]:
        return {unit for phase in self.phases for unit in phase.slots}

    def least_used(self, kind: str, places: Iterable[Any]) -> list[Any]:
        """In that order."""
        return sorted(places, key=lambda place: self.usage[kind, place])


def units_for(operation: str) -> set[str]:
    return {PORT if unit in MEMORY else unit for unit in UNITS[operation]}


def _phases(array: Array, run: ScoredRun) -> Iterator[PhaseDemand]:
    scale = run.share / run.row["cycles"]
    for (graph, mapped), home, row in zip(
        run.stored.phases, run.stored.executable.homes, run.phases, strict=True
    ):
        stalls, reloads = row["stall_cycles"], row["reconfiguration_cycles"]
        busy = row["cycles"] - stalls - reloads - row["dma_wait_cycles"]
        shares = scale * busy, scale * stalls, scale * reloads
        yield PhaseDemand(array, graph, mapped, row["unroll_factor"], home + mapped.mapping.ii, *shares)


def _together(first: PhaseDemand, second: PhaseDemand) -> PhaseDemand:
    return replace(
        first,
        last_word=max(first.last_word, second.last_word),
        share=first.share + second.share,
        stall_share=first.stall_share + second.stall_share,
        reload_share=first.reload_share + second.reload_share,
    )
