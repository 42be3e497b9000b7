"""The pieces of a tile's functional unit, and the paths through them that may set the clock."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from math import log2
from operator import itemgetter

from arch_space.cost import bills
from arch_space.cost.pieces import DECODING_LEVELS, Hurry, Piece, Priced, TimingPath, priced
from arch_space.cost.steps import step_bills
from arch_space.custom_datapath import register_bits, stages
from arch_space.custom_units import CUSTOM_UNITS, Body, CustomUnit, Term
from arch_space.datapath import UnitBlock
from arch_space.instruction_format import TileFormat
from arch_space.pipelines import BEFORE_OPERANDS, balanced_stages, step_delays
from arch_space.technology import CostTable

_LIVE_WORDS = {
    "alu": 2.5,
    "multiplier": 3.1,
    "divider": 2.7,
    "float_arithmetic": 2.2,
    "float_divider": 3.5,
    "float_comparator": 2.0,
    "float_converter": 2.2,
    "dot_product": 4.3,
    "packed_alu": 3.0,
}
"""Between two steps of a block."""
_UNISOLATED = ("alu", "float_comparator", "table")
_ADDER_ARRAYS = ("multiplier", "dot_product", "divider")
_ISOLATION_LEVELS = 2
"""The operands' valid bits decide whether an isolated block starts."""
_PASSED_ON = ("constant", "grant", "phi", "loop_control", "fmath")
"""Units whose result is known at once, and then waits out their latency in registers."""
_CHAINED_SHARE, _MERGED_SHARE = 0.85, 0.3
"""Of its delay alone, what a custom unit's integer step adds to another; and a sum to a sum, since Yosys
makes one tree of both."""
_ENTRY_LEVELS, _SKIPPED_LEVELS = 2, 4
"""More for a deep step of a custom unit; and fewer after its last, since the mapper lets the latest signal
pass the fewest multiplexers."""
_CUT_LEVELS = {"multiplier": 1.0, "dot_product": 3.5, "float_arithmetic": 3.5}
"""What a stage takes above its share of a block, since steps that a register parts cannot overlap."""
_END_LEVELS, _FLOAT_END_LEVELS = 1.6, 16
"""The steps before and after a divider's loop, in levels of multiplexers. An integer's sign is changed there,
which takes so many for each doubling of its width."""
_FROM_OPERANDS = TimingPath(from_operands=True)
_ACROSS = TimingPath(from_operands=True, to_crossbar=True)
_TO_SCRATCHPAD = TimingPath(levels=2, from_operands=True)
_TO_BANKS = _TO_SCRATCHPAD._replace(to_banks=True)


@lru_cache(maxsize=4096)
def functional_unit(
    tile: TileFormat,
    blocks: tuple[UnitBlock, ...],
    custom_units: tuple[CustomUnit, ...],
    scratchpad_bits: int,
    banked: bool,
    table: CostTable,
) -> tuple[Piece, ...]:
    """`scratchpad_bits` are those of a byte's address in the scratchpad as it is built."""
    custom = [
        (name, body)
        for name, (_, body) in zip(CUSTOM_UNITS, custom_units, strict=False)
        if name in tile.units
    ]
    waits = sum(tile.cycles(unit) - 1 for unit in _PASSED_ON if unit in tile.units)
    waits += sum(max(cycles - 2, 0) for cycles in {tile.cycles(unit) for unit in tile.load_units})
    steering = priced(bills.steering(tile, len(blocks) + len(custom)), table)
    pieces = [
        Piece("steering", steering, (_ACROSS._replace(hurry_um2=steering.hurry_um2),)),
        _registers(waits * (tile.datapath_bits + 1), table),
        *(piece for block in blocks for piece in _block_pieces(block, table)),
        *(piece for name, body in custom for piece in _custom_pieces(body, tile.cycles(name), table)),
    ]
    if tile.counters:
        pieces.append(_counters(tile.counters, tile.word_bits, table))
    if tile.address_terms:
        pieces.append(_address_generator(tile, scratchpad_bits, banked, table))
    return tuple(pieces)


def _registers(bits: float, table: CostTable) -> Piece:
    return Piece("pipeline", priced(bills.stage_registers(bits), table))


@lru_cache(maxsize=1024)
def _counters(count: int, bits: int, table: CostTable) -> Piece:
    """The states are read while the operands are on their way."""
    price, adders = (priced(bills.counters(number, bits), table) for number in (count, 1))
    from_operands = _ACROSS.through(adders, levels=-1.5 * DECODING_LEVELS)
    return Piece("counters", price, (from_operands, TimingPath(to_crossbar=True).through(price, area=0)))


def _address_generator(tile: TileFormat, scratchpad_bits: int, banked: bool, table: CostTable) -> Piece:
    has_gep = "add" in tile.units and not tile.has_unsigned_terms
    bits = tile.pointer_bits if has_gep else scratchpad_bits
    price = priced(
        bills.address_generator(bits, tile.word_bits, tile.address_terms, tile.address_multipliers), table
    )
    # Banks are chosen by the low bits, which are ready first.
    ends = [_TO_BANKS] * (tile.has_memory_port and banked) + [_ACROSS if has_gep else _TO_SCRATCHPAD]
    paths = (
        end.through(price, 1, -DECODING_LEVELS, area=number == 0, hurry=Hurry.ARRAYS)
        for number, end in enumerate(ends)
    )
    return Piece("address_generator", price, tuple(paths))


@lru_cache(maxsize=1024)
def _block_pieces(block: UnitBlock, table: CostTable) -> tuple[Piece, ...]:
    price = priced(bills.block(block), table)
    if block.iterative:
        ends = _FLOAT_END_LEVELS if block.kind == "float_divider" else _END_LEVELS * log2(block.word_bits)
        first, last = _FROM_OPERANDS._replace(levels=ends + _ISOLATION_LEVELS), TimingPath(levels=ends)
        loop = TimingPath(levels=1).through(price)
        return (Piece(block.kind, price, (first, loop, last._replace(to_crossbar=True))),)
    *paths, last = _stage_paths(block, price, _FROM_OPERANDS, -DECODING_LEVELS)
    pipeline = _pipeline_registers(block, table)
    return Piece(block.kind, price, (*paths, last._replace(to_crossbar=True))), pipeline


@lru_cache(maxsize=1024)
def _stage_steps(block: UnitBlock) -> list[tuple[int, ...]]:
    """The delays of the steps in each cycle."""
    if block.cycles == 1 or block.kind == "table":
        return [(1,), *[()] * (block.cycles - 1)]
    delays = step_delays(block)
    placed = zip(balanced_stages([BEFORE_OPERANDS, *delays], block.cycles)[1:], delays, strict=False)
    steps = {stage: tuple(map(itemgetter(1), some)) for stage, some in groupby(placed, itemgetter(0))}
    return [steps.get(stage, ()) for stage in range(block.cycles)]


def _stage_paths(block: UnitBlock, price: Priced, start: TimingPath, levels: float) -> Iterator[TimingPath]:
    """One for each cycle, with its share of `levels` more. A step's area goes as the square of its delay."""
    steps, isolated = _stage_steps(block), block.kind not in _UNISOLATED
    delay, area = (sum(one**power for some in steps for one in some) for power in (1, 2))
    if block.cycles > 1 and block.units == {"fadd", "fmul"}:  # its adder does not wait for its multiplier
        delay = sum(step_delays(block._replace(units=frozenset({"fmul"}))))
    start = start._replace(levels=start.levels + _ISOLATION_LEVELS * isolated)
    hurry = Hurry.ARRAYS if block.kind in _ADDER_ARRAYS else Hurry.ARITHMETIC
    for some in steps:
        share = sum(some) / delay
        yield start.through(price, share, levels * share, sum(one**2 for one in some) / area, hurry)
        start = TimingPath(levels=_CUT_LEVELS.get(block.kind, 0))


def _pipeline_registers(block: UnitBlock, table: CostTable) -> Piece:
    """After its last step, only the result is live."""
    cuts = max(stage for stage, steps in enumerate(_stage_steps(block)) if steps)
    words = block.cycles - 1 + cuts * (_LIVE_WORDS.get(block.kind, 1) - 1)
    return _registers(
        words * (block.float_bits if block.kind.startswith("float") else block.word_bits), table
    )


@lru_cache(maxsize=256)
def _custom_pieces(body: Body, cycles: int, table: CostTable) -> tuple[Piece, ...]:
    return (*_step_pieces(body, cycles, table), _registers(register_bits(body, cycles), table))


def _step_pieces(body: Body, cycles: int, table: CostTable) -> Iterator[Piece]:
    """Steps that share a cycle lie on one path, and each is hurried as far as the longest in its cycle is."""
    arrivals, sums = dict.fromkeys(body.inputs, (0, _FROM_OPERANDS)), dict[Term, int]()
    by_cycle: list[list[TimingPath]] = [[TimingPath()] for _ in range(cycles)]
    for stage, bill in zip(stages(body, cycles), step_bills(body), strict=True):
        price, feeding = priced(bill, table), filter(None, map(arrivals.get, stage.step.operands))
        start = max((path for cycle, path in feeding if cycle == stage.first), default=TimingPath())
        if stage.step.block[1] == "add":
            sums[stage.step.result] = stage.last
        if start.gates_ns and stage.block.kind == "alu":
            is_merged = stage.step.result in sums and stage.first in map(sums.get, stage.step.operands)
            share = _MERGED_SHARE if is_merged else _CHAINED_SHARE
            price = price._replace(gates_ns=share * price.gates_ns, delay_ns=share * price.delay_ns)
        paths = [
            *_stage_paths(stage.block, price, start, _ENTRY_LEVELS * (stage.block.kind not in _UNISOLATED))
        ]
        arrivals[stage.step.result] = stage.last, paths[-1]
        for cycle, path in enumerate(paths, stage.first):
            by_cycle[cycle].append(path)
        yield Piece("custom" if stage.block.kind in _UNISOLATED else stage.block.kind, price)
        yield _pipeline_registers(stage.block, table)
    for cycle, some in enumerate(by_cycle, 1):
        longest = max(some)
        if cycle == cycles:
            longest = longest._replace(to_crossbar=True, levels=longest.levels - _SKIPPED_LEVELS)
        shares = (longest._replace(hurry_um2=one.hurry_um2, hurry=one.hurry) for one in some)
        yield Piece("custom", Priced(), tuple(shares))
