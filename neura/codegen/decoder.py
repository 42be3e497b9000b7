"""Reads a bitstream back, knowing only the array. The simulator runs what this gives.

All the words of all phases are read at once, as NumPy arrays: a sweep decodes a bitstream for every row.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from arch_space.command_format import COMMAND_FIELDS, COMMAND_HEADER, CommandKind
from arch_space.custom_units import CUSTOM_UNITS
from arch_space.instruction_format import (
    MODE_BITS,
    NONE,
    RESULT_KINDS,
    SIZES,
    STORED_OPERAND,
    ArrayFormat,
    TileFormat,
)
from arch_space.spec import FILE_SIZE, OPERAND_PORTS
from neura.ir.encoding import Code
from neura.ir.opcodes import OPCODES
from neura.ir.words import INDEXED

_KINDS = ("none", "zero", "one", "constant", "link", "bypass", "file", *RESULT_KINDS)
NOTHING, _ZERO, _ONE, CONSTANT, LINK, BYPASS, REGISTER, FIRST_RESULT = range(8)
"""What a multiplexer selects. The kinds of result follow the first."""
_INPUTS = (*(f"operand{number}" for number in range(OPERAND_PORTS)), "advance")
_STORED_FIRST = [STORED_OPERAND, *range(STORED_OPERAND), OPERAND_PORTS]


class Selected(NamedTuple):
    kind: np.ndarray
    number: np.ndarray
    """A link's id, a register's number, a constant's word or a result's latency."""


class Issues(NamedTuple):
    """The operations, slot by slot. Stores come last, so that a load sees only those of earlier cycles."""

    slot: np.ndarray
    tile: np.ndarray
    stage: np.ndarray
    cycles: np.ndarray
    encoding: np.ndarray
    """A column for each field of an `Encoding`."""
    offset: np.ndarray
    """Of an address, with its base."""


class OperandSources(NamedTuple):
    """Those of all operations, each one's in the order of `ir.opcodes`."""

    issue: np.ndarray
    source: Selected
    stride: np.ndarray
    mask: np.ndarray


class Crosspoints(NamedTuple):
    """Those that are closed."""

    slot: np.ndarray
    tile: np.ndarray
    source: Selected
    target: Selected


class Configuration(NamedTuple):
    """The slots of all phases are numbered in one series."""

    issues: Issues
    operands: OperandSources
    routes: Crosspoints


def decode_command(line: int) -> dict[str, int]:
    fields = COMMAND_FIELDS[CommandKind(COMMAND_HEADER["kind"].read(line))]
    return {name: field.read(line) for name, field in fields.items()}


def decode_rows(beats: Sequence[int], formats: ArrayFormat) -> Configuration:
    """`beats` are the lines of the phases, one after another."""
    words = _Words(beats, formats)
    slot, tile = np.nonzero(words["issue"])
    order = np.lexsort((words["opcode"][slot, tile] == Code.STORE, slot))
    issues = _issues(words, slot[order], tile[order])
    return Configuration(issues, _operands(words, issues), _routes(words))


class _Words:
    """Each field, by slot and tile. One that a tile lacks is 0 there."""

    def __init__(self, beats: Sequence[int], formats: ArrayFormat) -> None:
        self.formats, self.array = formats, formats.array
        self.ports = max(tile.links_out for tile in formats.tiles)
        self.files = max(len(tile.files) for tile in formats.tiles)
        names = _field_names(self.ports, self.files, self.array.constants)
        self._columns = {name: column for column, name in enumerate(names)}
        offsets, widths = np.stack([_field_places(tile, names) for tile in formats.tiles], axis=1)
        limb, shift = np.divmod(offsets + [[word.offset] for word in formats.words], 64)
        limbs, shift = _limbs(beats, formats), shift.astype(np.uint64)
        bits = limbs[:, limb] >> shift | limbs[:, limb + 1] << 64 - shift
        self._values = (bits & ~(~np.uint64(0) << widths.astype(np.uint64))).view(np.int64)
        self._links_in = _padded(formats.links_in)

    def __getitem__(self, name: str) -> np.ndarray:
        return self._values[..., self._columns[name]]

    def series(self, pattern: str, count: int) -> np.ndarray:
        """Numbered fields, along a third axis."""
        first = self._columns[pattern.format(0)] if count else 0
        return self._values[..., first : first + count]

    def selected(
        self, slot: np.ndarray, tile: np.ndarray, fields: tuple[str, ...], which: np.ndarray
    ) -> Selected:
        """What multiplexers choose. `which` has the position in `fields` of the one that steers each."""
        tables = [_menus(format, fields) for format in self.formats.tiles]
        firsts = np.cumsum([0, *map(len, tables)])
        select = self._values[slot, tile, np.array([self._columns[name] for name in fields], int)[which]]
        kind, number = np.concatenate(tables)[firsts[tile] + select * len(fields) + which].T
        at = np.nonzero((kind == LINK) | (kind == BYPASS))
        number[at] = self._links_in[tile[at], number[at]]
        at = np.nonzero(kind == REGISTER)
        number[at] = self.register(slot[at], tile[at], number[at], "read")
        at = np.nonzero(kind == CONSTANT)
        constants = self.series("constant{}", self.array.constants)[slot[at], tile[at], number[at]]
        number[at] = _signed(constants, self.array.datapath_bits)
        number[kind == _ONE] = 1
        kind[(kind == _ZERO) | (kind == _ONE)] = CONSTANT
        return Selected(kind, number)

    def register(self, slot: np.ndarray, tile: np.ndarray, file: np.ndarray, port: str) -> np.ndarray:
        return file * FILE_SIZE + self.series(f"file{{}}_{port}", self.files)[slot, tile, file]


def _issues(words: _Words, slot: np.ndarray, tile: np.ndarray) -> Issues:
    names = ("opcode", "mode", "size", "source_size", "stage", "offset")
    code, mode, size, source_size, stage, offset = (words[name][slot, tile] for name in names)
    sizes, pointer_bits = np.array(SIZES), words.array.pointer_bits
    bits = np.where(code == Code.GEP, pointer_bits, sizes[size])
    cycles = np.ones_like(code)
    if words.array.timings:
        cycles = np.stack([_latencies(format) for format in words.formats.tiles])[tile, code, mode]
    encoding = np.stack([code, mode, bits, sizes[source_size]], axis=1)
    return Issues(slot, tile, stage, cycles, encoding, _signed(offset, pointer_bits) * _addresses(code))


def _operands(words: _Words, issues: Issues) -> OperandSources:
    """An address leaves out its terms that are 0, and only a counter has a fifth operand."""
    array, code, ports = words.array, issues.encoding[:, :1], len(_INPUTS)
    issue = np.repeat(np.arange(len(code)), ports)
    port = np.where(code == Code.STORE, _STORED_FIRST, range(ports)).reshape(-1)
    slot, tile, code = issues.slot[issue], issues.tile[issue], code[issue, 0]
    kind, number = words.selected(slot, tile, _INPUTS, port)
    is_term = _addresses(code) & ((code != Code.STORE) | (port != STORED_OPERAND))
    is_used = np.where(
        is_term,
        (port < array.address_terms) & ((kind != CONSTANT) | (number != 0)),
        (port < OPERAND_PORTS) | (code == Code.LOOP_CONTROL),
    )
    at = np.nonzero(is_term & is_used)
    product, shift, negates, is_unsigned = (
        words.series(name + "{}", OPERAND_PORTS)[slot[at], tile[at], port[at]]
        for name in ("stride", "shift", "negate", "unsigned")
    )
    power = (1 << shift) % (1 << array.pointer_bits) * (1 - 2 * negates)
    stride, mask = np.zeros_like(number), np.full_like(number, -1)
    stride[at] = np.where(port[at] < array.address_multipliers, product, power)
    mask[at] = np.where(is_unsigned, ~(np.int64(-1) << array.word_bits), -1)
    return OperandSources(
        issue[is_used], Selected(kind[is_used], number[is_used]), stride[is_used], mask[is_used]
    )


def _routes(words: _Words) -> Crosspoints:
    selects = np.concatenate(
        [words.series("link{}", words.ports), words.series("file{}", words.files)], axis=2
    )
    slot, tile, output = np.nonzero(selects)
    fields = (*(f"link{n}" for n in range(words.ports)), *(f"file{n}" for n in range(words.files)))
    source = words.selected(slot, tile, fields, output)
    is_link, number = output < words.ports, np.empty_like(output)
    number[is_link] = _padded(words.formats.links_out)[tile[is_link], output[is_link]]
    at = np.nonzero(~is_link)
    number[at] = words.register(slot[at], tile[at], output[at] - words.ports, "write")
    return Crosspoints(slot, tile, source, Selected(np.where(is_link, LINK, REGISTER), number))


def _limbs(beats: Sequence[int], formats: ArrayFormat) -> np.ndarray:
    """Each row in 64-bit pieces, with room for a field to reach past the last."""
    bandwidth, count, size = formats.array.config_bandwidth, formats.beats, 8 * (formats.row_bits // 64 + 2)
    rows = (
        sum(line << beat * bandwidth for beat, line in enumerate(beats[first : first + count]))
        for first in range(0, len(beats), count)
    )
    return np.frombuffer(b"".join(row.to_bytes(size, "little") for row in rows), "<u8").reshape(-1, size // 8)


def _addresses(code: np.ndarray) -> np.ndarray:
    return (code == Code.GEP) | (code == Code.LOAD) | (code == Code.STORE)


def _signed(values: np.ndarray, bits: int) -> np.ndarray:
    return values << 64 - bits >> 64 - bits


def _padded(rows: Sequence[Sequence[int]]) -> np.ndarray:
    longest = max(map(len, rows))
    return np.array([[*row, *[0] * (longest - len(row))] for row in rows], np.int64)


@lru_cache(maxsize=64)
def _field_names(ports: int, files: int, constants: int) -> tuple[str, ...]:
    counts = {"link{}": ports, "file{}": files, "file{}_read": files, "file{}_write": files}
    counts |= dict.fromkeys(("stride{}", "shift{}", "negate{}", "unsigned{}"), OPERAND_PORTS)
    counts["constant{}"] = constants
    numbered = (pattern.format(number) for pattern, count in counts.items() for number in range(count))
    return "issue", "opcode", "mode", "size", "source_size", "stage", "offset", *_INPUTS, *numbered


@lru_cache(maxsize=4096)
def _field_places(format: TileFormat, names: tuple[str, ...]) -> np.ndarray:
    """The offsets, and the widths."""
    return np.array([format.fields.get(name, (0, 0)) for name in names]).T


@lru_cache(maxsize=4096)
def _menus(format: TileFormat, fields: tuple[str, ...]) -> np.ndarray:
    """The kind and number of each multiplexer's first input, then of each one's second, and so on."""
    rows = zip_longest(*(format.sources.get(field, (NONE,)) for field in fields), fillvalue=NONE)
    return np.array([(_KINDS.index(kind), number) for row in rows for kind, number in row], int).reshape(
        -1, 2
    )


@lru_cache(maxsize=4096)
def _latencies(format: TileFormat) -> np.ndarray:
    """By opcode and mode."""
    table = np.repeat([[format.cycles(*opcode.units)] for opcode in OPCODES], 1 << MODE_BITS, axis=1)
    table[Code.LOAD, np.arange(1 << MODE_BITS) & INDEXED != 0] = format.cycles("mem_indexed")
    table[Code.CUSTOM, : len(CUSTOM_UNITS)] = [format.cycles(unit) for unit in CUSTOM_UNITS]
    return table.astype(np.int16)
