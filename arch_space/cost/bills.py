"""What the figures of each part of the RTL grow with. Calibration fits a price to each of these terms."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from math import log2

from arch_space.datapath import UnitBlock
from arch_space.instruction_format import ArrayFormat, Port, TileFormat, select_bits
from arch_space.pipelines import precision
from arch_space.spec import OPERAND_PORTS, REGISTERS, UNIT

Terms = Mapping[str, float]


@dataclass(frozen=True, eq=False)
class Bill:
    """Those that many tiles and designs share are made once, so that they are priced once."""

    part: str
    size: Terms
    """For its area and its flip-flops."""
    depth: Terms = field(default_factory=dict)
    """For the delay through it, with no pipeline registers."""
    work: Terms = field(default_factory=dict)
    """For the energy of one operation."""


@lru_cache(maxsize=256)
def register_file(registers: int, bits: int, late_loads: bool) -> Bill:
    size = {"bit": registers * (bits + 1), "read_bit": (registers - 1) * (bits + 1)}
    return Bill("register_file", size | {"bypass_bit": late_loads * (bits + 4)})


@lru_cache(maxsize=256)
def counters(count: int, bits: int) -> Bill:
    state = 3 * bits + 5
    size = {"adder_bit": bits, "state_bit": count * state, "read_bit": (count - 1) * state}
    return Bill("counters", size, {"fixed": 1, "level": log2(bits), "read_level": log2(count)})


@lru_cache(maxsize=256)
def address_generator(bits: int, index_bits: int, terms: int, multipliers: int) -> Bill:
    """An index that is narrower than the address is extended, and its copies of the sign share gates."""
    index, shifts = min(index_bits + 1, bits), terms - multipliers
    size: dict[str, float] = {
        "product_bit": multipliers * bits**2,
        "index_product_bit": multipliers * index * (2 * bits - index),
    }
    size |= {"shift_bit": shifts * bits * log2(bits), "index_shift_bit": shifts * index * log2(bits)}
    size["tree_bit"] = multipliers * index * bits * log2(bits)
    depth = {"fixed": 1, "level": log2(bits), "row_level": log2(1 + multipliers * bits + shifts)}
    return Bill("address_generator", size | {"term_bit": (terms - 1) * bits, "adder_bit": bits}, depth)


@lru_cache(maxsize=256)
def memory_port(bits: int) -> Bill:
    return Bill("memory_port", {"fixed": 1, "bit": bits, "lane_bit": bits * log2(bits / 8)})


def steering(tile: TileFormat, blocks: int) -> Bill:
    """A functional unit without its blocks, counters and addresses: decoding, `phi`, grants and results."""
    bits = tile.datapath_bits
    chosen = len(tile.units & {"phi", "grant", "constant", "return", "fmath"}) + 2 * ("phi" in tile.units)
    results = blocks + chosen + bool(tile.counters) + bool(tile.address_terms) + tile.loads
    size = {"fixed": 1, "result_bit": results * bits, "slot": tile.config_words}
    return Bill("steering", size if tile.units else {})


def crossbar(tile: TileFormat) -> Bill:
    """With the operands' multiplexers."""
    bits, inputs = tile.datapath_bits + 1, tile.links_in + len(tile.files)
    routes = (tile.links_out + len(tile.files)) * (inputs + len(tile.latencies))
    routes += tile.links_out * (tile.hops - 1) * (tile.links_in + 1)
    routes -= sum(_route_inputs(tile, *ends) for ends in tile.missing_crosspoints if ends[1] != UNIT)
    operands = len(tile.sources["operand0"])
    inputs -= len(tile.operand_sources) - operands
    size = {"operand_bit": OPERAND_PORTS * (inputs + tile.constants) * bits * bool(tile.units)}
    size |= {"route_bit": routes * bits, "select": (OPERAND_PORTS + 1) * operands * bool(tile.units) + routes}
    return Bill("crossbar", size | {"bypass_bit": tile.has_late_loads * _driven_links(tile) * bits})


def _driven_links(tile: TileFormat) -> int:
    return sum(len(tile.sources[f"link{number}"]) > 1 for number in range(tile.links_out))


def _route_inputs(tile: TileFormat, origin: Port, goal: Port) -> int:
    """Those of multiplexers that one crosspoint stands for."""
    ways: dict[Port, int] = {UNIT: len(tile.latencies), REGISTERS: len(tile.files)}
    return ways.get(origin, 1 if goal in ways else tile.hops) * ways.get(goal, 1)


@lru_cache(maxsize=256)
def stage_registers(bits: float) -> Bill:
    """Flip-flops that hold during a stall, as those of links and pipelines do."""
    return Bill("crossbar", {"register_bit": bits})


def link_registers(tile: TileFormat) -> Bill:
    """With `hops`, a link also remembers what it was told to take."""
    select = select_bits(len(tile.crossbar_sources)) * (tile.hops > 1)
    return stage_registers(_driven_links(tile) * (tile.datapath_bits + 1 + select))


def arbiter(formats: ArrayFormat) -> Bill:
    """Between the banks and their users. Without banks, each user has a port and needs none."""
    banks, bits, ports = formats.array.banks, formats.array.datapath_bits, max(formats.memory_ports, 1)
    if not banks:
        return Bill("arbiter", {})
    users, address = ports + formats.dma_lanes, select_bits(formats.scratchpad_words)
    divides = banks & (banks - 1) != 0
    size = {
        "write_bit": users * banks * bits,
        "read_bit": users * (banks - 1) * bits,
        "held_bit": ports * bits,
    }
    size |= {"row_bit": users * banks * address, "divider_bit": divides * users * address**2}
    depth = {
        "fixed": 1,
        "conflict": ports > 1,
        "bank_level": log2(banks),
        "user_level": log2(users),
        "divider": divides,
    }
    return Bill("arbiter", size, depth)


def sequencer(formats: ArrayFormat) -> Bill:
    size = {"fixed": 1, "bit": formats.array.datapath_bits, "beat": formats.beats}
    return Bill("sequencer", size, {"fixed": 1})


def dma(formats: ArrayFormat) -> Bill:
    size = {"fixed": 1, "address_bit": formats.array.address_bits}
    return Bill("dma", size | {"lane_bit": formats.dma_lanes * formats.array.datapath_bits}, {"fixed": 1})


@lru_cache(maxsize=256)
def block(block: UnitBlock) -> Bill:
    """Without its pipeline registers."""
    return Bill(block.kind, *_BLOCKS[block.kind](block))


def _alu(block: UnitBlock) -> tuple[Terms, ...]:
    bits, trees = block.word_bits, block.units & {"add", "shift", "cmp"}
    size = {f"{unit}_bit": bits * (log2(bits) if unit in trees else 1) for unit in sorted(block.units)}
    depth = {"fixed": 1, "level": log2(bits)} if trees else {"plain": 1}
    if "sel" in block.units:
        size["sel_bit"] = max(bits, block.float_bits)
    return size | {"fixed": 1}, depth


def _multiplier(block: UnitBlock) -> tuple[Terms, ...]:
    """One that has only `mul_add` needs no high half."""
    whole = {f"{block.word_bits}_bits": 1.0}
    return dict.fromkeys(whole, 1 if "mul" in block.units else 0.5), whole, whole


def _divider(block: UnitBlock) -> tuple[Terms, ...]:
    return _recurrence(block, block.word_bits, {"ends_bit": block.word_bits})


def _float_divider(block: UnitBlock) -> tuple[Terms, ...]:
    return _recurrence(block, precision(block.float_bits) + 2, {"ends_bit": block.float_bits})


def _recurrence(block: UnitBlock, digits: int, ends: dict[str, float]) -> tuple[Terms, ...]:
    steps = -(-digits // (block.cycles - 2)) if block.iterative else digits
    form = "looped" if block.iterative else "unrolled"
    size = {f"{form}_step_bit": steps * digits, "loop_bit": digits * block.iterative}
    work = {f"{form}_digit": digits, f"{form}_bit": digits**2}
    return ends | size, {f"{form}_step_level": steps * log2(digits)}, work


def _float_arithmetic(block: UnitBlock) -> tuple[Terms, ...]:
    units, adder, multiplier = block.units, f"add_{block.float_bits}", f"multiply_{block.float_bits}"
    multiplies, fused = bool(units & {"fmul", "fmul_fadd"}), bool(units & {"fmul_fadd", "fadd_fadd"})
    size = {adder: (units != {"fmul"}) + ("fadd_fadd" in units), multiplier: multiplies}
    return size, {adder: fused + (not multiplies), multiplier: multiplies}, size


def _float_comparator(block: UnitBlock) -> tuple[Terms, ...]:
    size = {"compare_bit": block.float_bits, "select_bit": block.float_bits * ("fadd" in block.units)}
    return size, {"level": log2(block.float_bits), "select": "fadd" in block.units}


def _float_converter(block: UnitBlock) -> tuple[Terms, ...]:
    whole = {f"float_{block.float_bits}_word_{max(block.word_bits, 16)}": 1.0}
    return dict.fromkeys(whole, 1 if block.word_bits > 8 else 0.8), whole


def _dot_product(block: UnitBlock) -> tuple[Terms, ...]:
    """A run's counts do not tell its operations from multiplications, so they take that energy."""
    wide, lanes, bits = block.lanes_of(16), block.lanes_of(8), block.word_bits
    factors = [17] * wide + [9] * (lanes - wide)
    rows = [min(bits, 2 * factor) - row for factor in factors for row in range(min(factor, bits))]
    size = {"product_bit": sum(rows), "sum_bit": lanes * bits}
    return size, {"row_level": log2(len(rows)), "level": log2(bits)}


def _packed_alu(block: UnitBlock) -> tuple[Terms, ...]:
    return {"byte": max(block.lanes_of(8), 2 * block.lanes_of(16))}, {"fixed": 1}


_BLOCKS = {
    "alu": _alu,
    "multiplier": _multiplier,
    "divider": _divider,
    "float_arithmetic": _float_arithmetic,
    "float_divider": _float_divider,
    "float_comparator": _float_comparator,
    "float_converter": _float_converter,
    "dot_product": _dot_product,
    "packed_alu": _packed_alu,
}
