"""An array's logic: its parts at their prices, and the paths through them that may set the clock."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache
from math import exp, log2
from operator import mul
from typing import NamedTuple

from arch_space.cost import bills
from arch_space.cost.bills import Bill, Terms
from arch_space.custom_datapath import Stage, register_bits, stages
from arch_space.custom_units import CUSTOM_UNITS, Body, CustomUnit
from arch_space.datapath import UnitBlock, blocks_of
from arch_space.instruction_format import ArrayFormat, TileFormat, select_bits
from arch_space.spec import Array
from arch_space.technology import CostTable

_PIPELINES = {  # the cuts that a block has room for, the words live at each, and its longest step's share
    "alu": (2, 2.5, 0.6),
    "multiplier": (2, 2.7, 0.82),
    "divider": (64, 2.7, 0),
    "float_arithmetic": (8, 1.9, 0.25),
    "float_divider": (55, 3.5, 0),
    "float_comparator": (1, 2.0, 1),
    "float_converter": (4, 2.2, 0.3),
    "dot_product": (2, 3.0, 0.82),
    "packed_alu": (2, 3.0, 0.6),
}
_UNISOLATED = ("alu", "float_comparator")
_MULTIPLEXERS = ("crossbar", "steering", "register_file")
_PASSED_ON = ("constant", "grant", "phi", "loop_control", "fmath")
"""Units whose result is known at once, and then waits out their latency in registers."""
_STEP_LEVELS = 8
"""A typical step of a block, in levels of multiplexers. Registers stand only between steps."""


class Priced(NamedTuple):
    area_um2: float = 0.0
    hurry_um2: float = 0.0
    flip_flops: float = 0.0
    delay_ns: float = 0.0
    energy_pj: float = 0.0


def total(terms: Terms, prices: Mapping[str, float]) -> float:
    return sum(map(mul, terms.values(), map(prices.__getitem__, terms)))


@lru_cache(maxsize=4096)
def priced(bill: Bill, table: CostTable) -> Priced:
    prices = table.parts[bill.part]
    area, hurry, flip_flops = (
        total(bill.size, figure) for figure in (prices.area_um2, prices.hurry_um2, prices.flip_flops)
    )
    return Priced(
        area, hurry, flip_flops, total(bill.depth, prices.delay_ns), total(bill.work, prices.energy_pj)
    )


class TimingPath(NamedTuple):
    """A path between registers."""

    logic_ns: float
    """Through parts that were timed alone."""
    levels: float
    """Of two-way multiplexers between them."""
    joints: int = 1
    """Where it enters such a part, whose delay alone includes buffers that the multiplexers replace."""
    stalls: bool = False
    """It ends at the enable of every register of every tile."""

    def terms(self, table: CostTable, flip_flops: float) -> Terms:
        unit = table.flip_flop_ns
        return {
            "logic": self.logic_ns,
            "joint": -self.joints * unit,
            "level": self.levels * unit,
            "fanout_level": log2(flip_flops) * unit if self.stalls else 0,
        }


class Piece(NamedTuple):
    heading: str
    """One of `AREA_PARTS`."""
    part: str
    price: Priced
    paths: tuple[TimingPath, ...] = ()
    """Those that pass through most of it."""


class _Surroundings(NamedTuple):
    blocks: tuple[UnitBlock, ...]
    load_levels: float
    """From the scratchpad's output to an operand's multiplexer, if a load takes one cycle."""
    arbiter_ns: float
    scratchpad_bits: int
    custom_units: tuple[CustomUnit, ...]


class Logic:
    def __init__(self, array: Array, table: CostTable) -> None:
        self.table, self.formats = table, ArrayFormat.of(array)
        formats, bits = self.formats, array.datapath_bits
        arbiter = priced(bills.arbiter(formats), table)
        # Tiles that are alike share one format, which is slow to hash.
        tiles, counts = {id(tile): tile for tile in formats.tiles}.values(), Counter(map(id, formats.tiles))
        late = any(tile.has_late_loads for tile in tiles)
        load_levels = late * (2 + log2(bits / 8) + (2 + log2(array.banks) if array.banks else 0))
        shared = load_levels, arbiter.delay_ns, select_bits(formats.scratchpad_words * formats.word_bytes)
        blocks = {units: tuple(blocks_of(units, array)) for units in {tile.units for tile in tiles}}
        self.blocks = sorted({block for some in blocks.values() for block in some}, key=_in_fixed_order)
        self.pieces = [
            (piece, counts[id(tile)])
            for tile in tiles
            for piece in _tile_pieces(
                tile, _Surroundings(blocks[tile.units], *shared, array.custom_units), table
            )
        ]
        link_stages = sum(link.latency - 1 for link in array.links)
        stalls = (path for piece, _ in self.pieces for path in piece.paths if path.stalls)
        stalling = max(stalls, default=TimingPath(arbiter.delay_ns, 0))
        rest = [
            Piece("links", "stages", priced(bills.stage_registers(link_stages * (bits + 1)), table)),
            Piece("scratchpad", "arbiter", arbiter, (stalling,)),
        ]
        for bill in (bills.sequencer(formats), *[bills.dma(formats)] * bool(formats.dma_lanes)):
            price = priced(bill, table)
            rest.append(Piece("control", bill.part, price, (TimingPath(price.delay_ns, 0, 0),)))
        self.pieces += [(piece, 1) for piece in rest]
        self.flip_flops = sum(piece.price.flip_flops * count for piece, count in self.pieces)
        self._paths = sorted({path for piece, _ in self.pieces for path in piece.paths})

    def longest_path(self, prices: Terms) -> Terms:
        """The terms of its delay."""
        paths = (path.terms(self.table, self.flip_flops) for path in self._paths)
        return max(paths, key=lambda terms: total(terms, prices))

    def area_terms(self, delay_prices: Terms, reach: float) -> dict[str, dict[str, float]]:
        """By heading. What synthesis spends to hurry a part fades with its slack, in `reach` flip-flops."""
        delays = {path: total(path.terms(self.table, self.flip_flops), delay_prices) for path in self._paths}
        longest, reach_ns = max(delays.values()), reach * self.table.flip_flop_ns
        haste = {path: exp((delay - longest) / reach_ns) for path, delay in delays.items()}
        terms: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        for (heading, part, price, paths), count in self.pieces:
            terms[heading]["relaxed"] += count * price.area_um2
            if paths:
                hurried = "hurried_multiplexers" if part in _MULTIPLEXERS else "hurried"
                terms[heading][hurried] += count * price.hurry_um2 * max(map(haste.__getitem__, paths))
        return terms


def _in_fixed_order(block: UnitBlock) -> tuple[str, int, list[str]]:
    return block.kind, block.cycles, sorted(block.units)


@lru_cache(maxsize=4096)
def _tile_pieces(tile: TileFormat, around: _Surroundings, table: CostTable) -> tuple[Piece, ...]:
    bits, late = tile.datapath_bits, tile.has_late_loads
    read_levels = log2(tile.files[0]) + 2 * late if tile.files else 0
    link_levels = around.load_levels + (tile.hops - 1) * log2(2 * tile.links_in + 2)
    before = max(read_levels, link_levels) + log2(len(tile.operand_sources) * bits / 8)
    after = 3 + log2(len(tile.crossbar_sources))
    computing = [*_computing_pieces(tile, around, before, after, table)]
    # Only paths that start at the operands bear on the multiplexers.
    through = [path for piece in computing for path in piece.paths if path.levels >= before]
    longest = (max([TimingPath(0, before + after, 0), *through]),)
    waits = sum(tile.cycles(unit) - 1 for unit in _PASSED_ON if unit in tile.units)
    waits += sum(max(cycles - 2, 0) for cycles in {tile.cycles(unit) for unit in tile.load_units})
    carrying = [
        (
            "units",
            "steering",
            bills.steering(tile, len(around.blocks) + len(tile.units.intersection(CUSTOM_UNITS))),
            longest,
        ),
        ("units", "stages", bills.stage_registers(waits * (bits + 1)), ()),
        ("crossbars", "crossbar", bills.crossbar(tile), longest),
        ("links", "stages", bills.link_registers(tile), ()),
        *(
            ("registers", "register_file", bills.register_file(size, bits, late), longest)
            for size in tile.files
        ),
        *[("scratchpad", "memory_port", bills.memory_port(bits), longest)] * tile.has_memory_port,
    ]
    return *computing, *(Piece(to, part, priced(bill, table), paths) for to, part, bill, paths in carrying)


def _computing_pieces(
    tile: TileFormat, around: _Surroundings, before: float, after: float, table: CostTable
) -> Iterator[Piece]:
    for block in around.blocks:
        price = priced(bills.block(block), table)
        yield Piece("units", block.kind, price, _block_paths(block, price.delay_ns, before, after))
        yield from _pipeline_registers(block, table)
    for name, (_, body) in zip(CUSTOM_UNITS, around.custom_units, strict=False):
        if name in tile.units:
            yield from _custom_pieces(body, tile.cycles(name), before, after, table)
    if tile.counters:
        price = priced(bills.counters(tile.counters, tile.word_bits), table)
        adders = priced(bills.counters(1, tile.word_bits), table)
        # Its states are read while the operands are on their way.
        paths = TimingPath(adders.delay_ns, before + after - 3), TimingPath(price.delay_ns, after)
        yield Piece("units", "counters", price._replace(hurry_um2=adders.hurry_um2), paths)
    if tile.address_terms:
        has_gep = "add" in tile.units and not tile.has_unsigned_terms
        bits = tile.pointer_bits if has_gep else around.scratchpad_bits
        price = priced(bills.address_generator(bits, tile.address_terms, tile.address_multipliers), table)
        uses = [TimingPath(price.delay_ns, before + after)] * has_gep
        if tile.has_memory_port:
            banked = around.arbiter_ns > 0
            uses.append(TimingPath(price.delay_ns + around.arbiter_ns, before + 2, 1 + banked, banked))
        yield Piece("units", "address_generator", price, tuple(uses))


def _pipeline_registers(block: UnitBlock, table: CostTable) -> Iterator[Piece]:
    if block.cycles > 1 and not block.iterative and block.kind in _PIPELINES:
        cuts, words, _ = _PIPELINES[block.kind]
        held = block.cycles - 1 + min(block.cycles - 1, cuts) * (words - 1)
        bits = block.float_bits if block.kind.startswith("float") else block.word_bits
        yield Piece("units", "stages", priced(bills.stage_registers(held * bits), table))


def step_price(stage: Stage, table: CostTable) -> Priced:
    """Of a custom unit's step: a whole block's, though synthesis trims that to the one operation."""
    if stage.step.table:
        return priced(bills.constant_table(len(stage.step.table), stage.step.result.bits), table)
    return Priced() if stage.step.is_wiring else priced(bills.block(stage.block), table)


def _custom_pieces(body: Body, cycles: int, before: float, after: float, table: CostTable) -> Iterator[Piece]:
    """Steps that share a cycle lie on one path."""
    arrivals = {term: (0, TimingPath(0, before + 2, 0)) for term in body.inputs}
    for stage in stages(body, cycles):
        price, step = step_price(stage, table), stage.step
        feeding = (arrivals[term] for term in step.operands if term in arrivals)
        start = max((path for cycle, path in feeding if cycle == stage.first), default=TimingPath(0, 0, 0))
        share = price.delay_ns / stage.block.cycles
        first = TimingPath(
            start.logic_ns + share, start.levels + log2(len(step.table) or 1), start.joints + (share > 0)
        )
        last = first if stage.first == stage.last else TimingPath(share, _STEP_LEVELS / 2)
        if step is body.steps[-1] and stage.last == cycles - 1:
            last = last._replace(levels=last.levels + after)
        arrivals[step.result] = stage.last, last
        yield Piece("units", stage.block.kind, price, (first, last))
        yield from _pipeline_registers(stage.block, table)
    yield Piece("units", "stages", priced(bills.stage_registers(register_bits(body, cycles)), table))


def _block_paths(block: UnitBlock, delay_ns: float, before: float, after: float) -> tuple[TimingPath, ...]:
    """The operands' valid bits decide whether an isolated block starts."""
    before += 2 * (block.kind not in _UNISOLATED)
    if block.cycles == 1:
        return (TimingPath(delay_ns, before + after),)
    if block.iterative:
        ends = _STEP_LEVELS * (2 if block.kind == "float_divider" else 1)
        return TimingPath(delay_ns, 1, 0), TimingPath(0, ends + max(before, after), 0)
    balanced = TimingPath(delay_ns / block.cycles, (before + after) / block.cycles + _STEP_LEVELS / 2)
    return balanced, TimingPath(delay_ns * _PIPELINES[block.kind][2], (after - 3) * (block.cycles == 2), 0)
