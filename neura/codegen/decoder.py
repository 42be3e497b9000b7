"""Reads a bitstream back, knowing only the array. The simulator runs what this gives."""

from collections.abc import Sequence
from typing import NamedTuple

from arch_space.command_format import COMMAND_FIELDS, COMMAND_HEADER, CommandKind
from arch_space.custom_units import CUSTOM_UNITS
from arch_space.instruction_format import NONE, SIZES, STORED_OPERAND, ArrayFormat, Source, TileFormat
from arch_space.spec import FILE_SIZE, OPERAND_PORTS
from neura.codegen.program import Place
from neura.ir.encoding import Code, Encoding
from neura.ir.opcodes import OPCODES
from neura.ir.words import INDEXED

Input = Place | int | None
"""A link or register, a constant's word, or nothing, which is never valid."""


class Issue(NamedTuple):
    """An operation, with its operands in the order of `ir.opcodes`, and an address's base as its offset."""

    tile: int
    slot: int
    stage: int
    encoding: Encoding
    cycles: int
    operands: list[Input]
    terms: list[tuple[int, int]]
    """For each operand, its stride and mask in an address."""
    offset: int


class Crosspoint(NamedTuple):
    """One crosspoint that is closed."""

    tile: int
    slot: int
    source: Place | Source
    """A bypass has its link's id."""
    target: Place


class Configuration(NamedTuple):
    ii: int
    issues: list[Issue]
    routes: list[Crosspoint]


def decode_command(line: int) -> dict[str, int]:
    fields = COMMAND_FIELDS[CommandKind(COMMAND_HEADER["kind"].read(line))]
    return {name: field.read(line) for name, field in fields.items()}


def decode_rows(beats: Sequence[int], formats: ArrayFormat) -> Configuration:
    """`beats` are the lines of one phase."""
    bandwidth, count = formats.array.config_bandwidth, formats.beats
    configuration = Configuration(len(beats) // count, [], [])
    for slot in range(configuration.ii):
        row = sum(beats[slot * count + beat] << beat * bandwidth for beat in range(count))
        for tile, field in enumerate(formats.words):
            if bits := field.read(row):
                word = _Reader(bits, formats, tile, slot)
                configuration.routes.extend(word.routes())
                if word["issue"]:
                    configuration.issues.append(word.issue())
    return configuration


class _Reader:
    def __init__(self, bits: int, formats: ArrayFormat, tile: int, slot: int) -> None:
        self._bits, self._tile, self._slot = bits, tile, slot
        self._format: TileFormat = formats.tiles[tile]
        self._links_in, self._links_out = formats.links_in[tile], formats.links_out[tile]

    def __getitem__(self, name: str) -> int:
        offset, bits = self._format.fields[name]
        return self._bits >> offset & (1 << bits) - 1

    def _signed(self, name: str) -> int:
        half = 1 << self._format.fields[name].bits - 1
        return (self[name] ^ half) - half

    def _register(self, file: int, port: str) -> Place:
        return Place(False, file * FILE_SIZE + self[f"file{file}_{port}"])

    def _place(self, source: Source) -> Place | Source:
        if source.kind == "bypass":
            return source._replace(number=self._links_in[source.number])
        if source.kind == "link":
            return Place(True, self._links_in[source.number])
        return self._register(source.number, "read") if source.kind == "file" else source

    def routes(self) -> list[Crosspoint]:
        sources, found = self._format.crossbar_sources, []
        for port, link in enumerate(self._links_out):
            if chosen := self[f"link{port}"]:
                found.append(
                    Crosspoint(self._tile, self._slot, self._place(sources[chosen]), Place(True, link))
                )
        for file in range(len(self._format.files)):
            if chosen := self[f"file{file}"]:
                target = self._register(file, "write")
                found.append(Crosspoint(self._tile, self._slot, self._place(sources[chosen]), target))
        return found

    def _input(self, field: str) -> Input:
        source = self._place(self._format.operand_sources[self[field]])
        if isinstance(source, Place):
            return source
        if source.kind == "constant":
            return self._signed(f"constant{source.number}")
        return None if source == NONE else int(source.kind == "one")

    def issue(self) -> Issue:
        format, code, mode = self._format, self["opcode"], self["mode"]
        operands = [self._input(f"operand{number}") for number in range(OPERAND_PORTS)]
        bits, terms, offset = SIZES[self["size"]], [], 0
        units = ("mem_indexed",) if code == Code.LOAD and mode & INDEXED else OPCODES[code].units
        if code == Code.CUSTOM:
            units = (CUSTOM_UNITS[mode],)
        elif code in (Code.GEP, Code.LOAD, Code.STORE):
            used = [n for n in range(format.address_terms) if operands[n] != 0]
            stored = [operands[STORED_OPERAND]] * (code == Code.STORE)
            used = [n for n in used if not stored or n != STORED_OPERAND]
            operands = stored + [operands[n] for n in used]
            terms, offset = [(0, -1)] * len(stored) + [self._term(n) for n in used], self._signed("offset")
            bits = format.pointer_bits if code == Code.GEP else bits
        elif code == Code.LOOP_CONTROL:
            operands.append(self._input("advance"))
        encoding = Encoding(code, mode, bits, SIZES[self["source_size"]])
        cycles, terms = format.cycles(*units), terms or [(0, -1)] * len(operands)
        return Issue(self._tile, self._slot, self["stage"], encoding, cycles, operands, terms, offset)

    def _term(self, number: int) -> tuple[int, int]:
        format = self._format
        if number < format.address_multipliers:
            stride = self[f"stride{number}"]
        else:
            stride = (1 << self[f"shift{number}"]) % (1 << format.pointer_bits)
            stride *= -1 if self[f"negate{number}"] else 1
        is_unsigned = format.has_unsigned_terms and self[f"unsigned{number}"]
        return stride, (1 << format.word_bits) - 1 if is_unsigned else -1
