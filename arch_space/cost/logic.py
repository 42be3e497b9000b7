"""An array's logic: its tiles and what they share, the path that sets the clock, and its area then."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from math import log2
from typing import NamedTuple

import numpy as np

from arch_space.cost import bills
from arch_space.cost.bills import Terms
from arch_space.cost.functional_unit import functional_unit
from arch_space.cost.liveness import live_tiles
from arch_space.cost.pieces import DECODING_LEVELS, Hurry, Piece, Priced, TimingPath, priced
from arch_space.custom_units import CustomUnit
from arch_space.datapath import UnitBlock, blocks_of
from arch_space.instruction_format import ArrayFormat, TileFormat, select_bits
from arch_space.spec import Array
from arch_space.technology import CostTable

HEADINGS = ("units", "registers", "crossbars", "links", "scratchpad", "control")
_HEADING_OF = {
    "register_file": "registers",
    "crossbar": "crossbars",
    "link": "links",
    **dict.fromkeys(("memory_port", "arbiter"), "scratchpad"),
    **dict.fromkeys(("sequencer", "dma"), "control"),
}
"""By part. The others are `units`."""
DELAY_TERMS = ("gates", "loads", "level", "fanout")
_AREA_TERMS = ("relaxed", *(f"hurried_{kind.name.lower()}" for kind in Hurry))
_REACH = 0.18
"""A path is hurried 1/e as much as the longest, if it is shorter by this share."""
_SELECT_LEVELS = 0.7
"""What the mapper adds to a multiplexer for each doubling of its width."""
_LONE_PORT_SHARE = 0.45
"""Of the arbiter's delay, for a port that has no rival and so never stalls."""
_HOP_SHARE = 0.4
"""Of a multiplexer's levels, for a bypass, whose select is known a cycle before."""


class _Section(NamedTuple):
    """A tile, or all that the tiles share."""

    areas_um2: Mapping[str, float]
    """By part, with nothing hurried."""
    flip_flops: float
    paths: np.ndarray
    """A row for each: its `DELAY_TERMS`, what hurrying it costs, and the account that this goes to."""


class _ScratchpadTiming(NamedTuple):
    """The scratchpad, as a tile sees it."""

    address_bits: int
    load_levels: float
    """From its output to an operand's multiplexer, if a load takes one cycle."""
    arbiter: Priced
    ports: int


class Logic:
    def __init__(self, array: Array, table: CostTable) -> None:
        self.table, self.formats = table, ArrayFormat.of(array)
        formats = self.formats
        live = live_tiles(formats)
        # Tiles that are alike share one format, which is slow to hash.
        tiles, counts = {id(tile): tile for tile in live}.values(), Counter(map(id, live))
        memory = _memory(formats, any(tile.has_late_loads for tile in tiles), table)
        blocks = {units: blocks_of(units, array) for units in {tile.units for tile in tiles}}
        self.blocks = {block for some in blocks.values() for block in some}
        sections = [_tile(tile, blocks[tile.units], array.custom_units, memory, table) for tile in tiles]
        sections.append(_shared(formats, memory.arbiter, table))
        copies = [*counts.values(), 1]
        self.areas_um2: dict[str, float] = defaultdict(float)
        """By part, with nothing hurried."""
        self.flip_flops = 0.0
        for section, count in zip(sections, copies, strict=True):
            self.flip_flops += count * section.flip_flops
            for part, area in section.areas_um2.items():
                self.areas_um2[part] += count * area
        paths = np.concatenate([section.paths for section in sections])
        self._hurry_um2 = paths[:, -2] * np.repeat(copies, [len(section.paths) for section in sections])
        self._accounts, self._terms = paths[:, -1].astype(int), paths[:, :-2]
        self._terms[:, 2:] *= table.flip_flop_ns

    def longest_path(self, prices: Terms) -> Terms:
        """The terms of its delay. All are times: levels count in the delays of a flip-flop."""
        longest = (self._terms @ [prices[term] for term in DELAY_TERMS]).argmax()
        return dict(zip(DELAY_TERMS, self._terms[longest].tolist(), strict=True))

    def area_terms(self) -> dict[str, dict[str, float]]:
        """By heading. The mapper makes the longest path as short as it can, blind to loads, and then saves
        area on the others. So a path's hurry fades as its slack grows."""
        level = self.table.array.area["level"]
        delays = self._terms @ (1, 0, level, _SELECT_LEVELS * level)
        slacks = 1 - delays / max(delays.max(), 1e-9)
        hurried = self._hurry_um2 * np.exp(-((slacks / _REACH) ** 2))
        sums = np.bincount(self._accounts, hurried, len(HEADINGS) * len(Hurry)).reshape(-1, len(Hurry))
        terms = {
            heading: dict(zip(_AREA_TERMS, (0.0, *some), strict=True))
            for heading, some in zip(HEADINGS, sums.tolist(), strict=True)
        }
        for part, area in self.areas_um2.items():
            terms[_HEADING_OF.get(part, "units")]["relaxed"] += area
        return terms


def _memory(formats: ArrayFormat, late_loads: bool, table: CostTable) -> _ScratchpadTiming:
    banks = formats.array.banks
    levels = 2 + log2(formats.word_bytes) + (1.5 + log2(banks) if banks else 0)
    return _ScratchpadTiming(
        select_bits(formats.scratchpad_words * formats.word_bytes),
        levels * late_loads,
        priced(bills.arbiter(formats), table),
        max(formats.memory_ports, 1),
    )


def _shared(formats: ArrayFormat, arbiter: Priced, table: CostTable) -> _Section:
    """The arbiter's paths start in the tiles."""
    array = formats.array
    stages = sum(link.latency for link in array.links) - len(array.links)
    pieces = [
        Piece("link", priced(bills.stage_registers(stages * (array.datapath_bits + 1)), table)),
        Piece("arbiter", arbiter),
    ]
    rows = []
    for bill in (bills.sequencer(formats), *[bills.dma(formats)] * bool(formats.dma_lanes)):
        pieces.append(Piece(bill.part, price := priced(bill, table)))
        loads_ns = price.delay_ns - price.gates_ns
        rows.append((price.gates_ns, loads_ns, 0, 0, price.hurry_um2, _account(bill.part, Hurry.ARITHMETIC)))
    return _section(pieces, rows)


@lru_cache(maxsize=4096)
def _tile(
    tile: TileFormat,
    blocks: tuple[UnitBlock, ...],
    custom_units: tuple[CustomUnit, ...],
    memory: _ScratchpadTiming,
    table: CostTable,
) -> _Section:
    alone = replace(tile, links_in=0, links_out=0, registers=0, missing_crosspoints=frozenset())
    unit = functional_unit(
        alone, blocks, custom_units, memory.address_bits, memory.arbiter.gates_ns > 0, table
    )
    bits, late, arbiter = tile.datapath_bits, tile.has_late_loads, memory.arbiter
    routing = [
        Piece("crossbar", priced(bills.crossbar(tile), table)),
        *(
            Piece("register_file", priced(bills.register_file(size, bits, late), table))
            for size in tile.files
        ),
        *[Piece("memory_port", priced(bills.memory_port(bits), table))] * tile.has_memory_port,
    ]
    before, after = _levels_to_operands(tile, memory), log2(len(tile.crossbar_sources))

    def terms(path: TimingPath) -> tuple[float, ...]:
        if path.to_banks:
            path = path.through(arbiter, 1 if memory.ports > 1 else _LONE_PORT_SHARE, -DECODING_LEVELS)
        levels = path.levels + before * path.from_operands + after * path.to_crossbar
        return path.gates_ns, path.loads_ns, levels, path.from_operands * log2(bits / 8)

    paths = {path: terms(path) for piece in unit for path in piece.paths}
    rows = [(*paths[path], path.hurry_um2, path.hurry) for piece in unit for path in piece.paths]
    # The multiplexers are hurried as far as the longest path through them is.
    level_ns = table.array.area["level"] * table.flip_flop_ns
    through = (one for path, one in paths.items() if path.from_operands)
    longest = max(through, key=lambda one: one[0] + level_ns * one[2])
    rows += [(*longest, price.hurry_um2, _account(part, Hurry.STEERING)) for part, price, _ in routing]
    share = arbiter.hurry_um2 / memory.ports
    rows += [
        (*one, share, _account("arbiter", Hurry.ARITHMETIC)) for path, one in paths.items() if path.to_banks
    ]
    return _section([*unit, *routing, Piece("link", priced(bills.link_registers(tile), table))], rows)


def _levels_to_operands(tile: TileFormat, memory: _ScratchpadTiming) -> float:
    from_file = log2(tile.files[0]) + 1.5 * tile.has_late_loads if tile.files else 0
    from_link = memory.load_levels + (tile.hops - 1) * log2(2 * tile.links_in + 2) * _HOP_SHARE
    return max(from_file, from_link) + log2(len(tile.sources["operand0"]))


def _account(part: str, hurry: Hurry) -> int:
    return HEADINGS.index(_HEADING_OF[part]) * len(Hurry) + hurry


def _section(pieces: Iterable[Piece], rows: Sequence[tuple[float, ...]]) -> _Section:
    areas: dict[str, float] = defaultdict(float)
    flip_flops = 0.0
    for part, price, _ in pieces:
        areas[part] += price.area_um2
        flip_flops += price.flip_flops
    return _Section(areas, flip_flops, np.array(rows, float))
