"""A phase's instructions as rows of configuration words."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from operator import lshift
from typing import NamedTuple

from arch_space.instruction_format import (
    NONE,
    ONE,
    RESULT_KINDS,
    SIZES,
    STORED_OPERAND,
    ZERO,
    ArrayFormat,
    Source,
    TileFormat,
)
from arch_space.spec import FILE_SIZE, OPERAND_PORTS
from neura.codegen.program import Instruction, Move, Place, Program
from neura.errors import Mismatch
from neura.ir import Immediate
from neura.ir.encoding import Code, address_terms, encode
from neura.ir.opcodes import UNITS, runs
from neura.ir.operation import Operation
from neura.ir.words import INDEXED, UNSIGNED

Resolve = Callable[[Immediate], int]
"""An immediate's word, now that buffers have addresses and arguments have values."""

_ADVANCE = OPERAND_PORTS
_OPERAND_FIELDS = [f"operand{number}" for number in range(OPERAND_PORTS)]


def encode_rows(program: Program, resolve: Resolve, home: int = 0) -> list[int]:
    """One for each slot. Raises `Mismatch` for anything that the array has no wires or bits for."""
    formats, ii = ArrayFormat.of(program.array), program.ii
    words = [_TileWords(formats, tile, ii) for tile in range(len(formats.tiles))]
    for instruction in program.instructions:
        words[instruction.tile].issue(instruction, resolve)
    for move in program.moves:
        words[move.tile].move(move)
    for tile in words:
        tile.check_depth(home + ii)
    offsets = [word.offset for word in formats.words]
    return [sum(map(lshift, row, offsets)) for row in zip(*(tile.bits for tile in words), strict=True)]


class _Port(NamedTuple):
    """How a word reads or writes one place."""

    source: Source
    """The link or register file that it goes through."""
    address: int
    """The bits that choose the register."""
    field: str
    """For writing, the one that chooses what."""


@lru_cache(maxsize=4096)
def _register_ports(format: TileFormat, way: str) -> dict[Place, _Port]:
    return {
        Place(False, file * FILE_SIZE + number): _Port(
            Source("file", file),
            number << format.fields[f"file{file}_{way}"].offset,
            f"file{file}",
        )
        for file, size in enumerate(format.files)
        for number in range(size)
    }


@lru_cache(maxsize=4096)
def _ports(format: TileFormat, links: tuple[int, ...], way: str) -> dict[Place, _Port]:
    return _register_ports(format, way) | {
        Place(True, link): _Port(Source("link", n), 0, f"link{n}") for n, link in enumerate(links)
    }


class _TileWords:
    """What one tile does in each slot."""

    def __init__(self, formats: ArrayFormat, tile: int, ii: int) -> None:
        self._array, self._tile, self._ii = formats.array, formats.array.tiles[tile], ii
        self.format = format = formats.tiles[tile]
        self._inputs = _ports(format, formats.links_in[tile], "read")
        self._outputs = _ports(format, formats.links_out[tile], "write")
        self.bits, self._slot, self._counters = [0] * ii, 0, 0
        self._reads: dict[tuple[int, Source], int] = {}
        self._driven: set[tuple[int, Source | None]] = set()
        self._constants: list[int] = []

    @property
    def name(self) -> str:
        return f"tile ({self._tile.x}, {self._tile.y})"

    def move(self, move: Move) -> None:
        self._slot = move.time % self._ii
        source = self._read(move.source)
        if move.bypasses and not (self._array.hops > 1 and move.source.is_link and move.target.is_link):
            raise Mismatch(f"{self.name} cannot pass a value on within its cycle")
        self._drive(move.target, source._replace(kind="bypass") if move.bypasses else source)

    def issue(self, instruction: Instruction, resolve: Resolve) -> None:
        stage, self._slot = divmod(instruction.time, self._ii)
        self._constants = []
        self._start(instruction, stage, resolve)
        cycles = self.format.cycles(*UNITS[instruction.operation.name])
        self._slot = (instruction.time + cycles - 1) % self._ii
        for kind, places in zip(RESULT_KINDS, instruction.targets, strict=False):
            for place in places:
                self._drive(place, Source(kind, cycles))

    def check_depth(self, needed: int) -> None:
        if needed > (depth := self._array.words_of(self._tile)) and any(self.bits):
            raise Mismatch(f"{self.name} has {depth} configuration words, and the phase needs {needed}")

    def _select(self, field: str, source: Source) -> None:
        try:
            self.bits[self._slot] |= (
                self.format.sources[field].index(source) << self.format.fields[field].offset
            )
        except ValueError:
            raise Mismatch(
                f"{self.name} has no crosspoint from {source.kind}{source.number} to {field}"
            ) from None

    def _set(self, name: str, value: int) -> None:
        offset, bits = self.format.fields[name]
        self.bits[self._slot] |= (value & (1 << bits) - 1) << offset

    def _read(self, place: Place) -> Source:
        """A read port can be shared by those who read the same register."""
        if not (port := self._inputs.get(place)):
            raise self._absent(place, "enter")
        if self._reads.setdefault((self._slot, port.source), port.address) != port.address:
            raise self._conflict(f"the read port of file {port.source.number}")
        self.bits[self._slot] |= port.address
        return port.source

    def _drive(self, place: Place, source: Source) -> None:
        if not (port := self._outputs.get(place)):
            raise self._absent(place, "leave")
        if (self._slot, port.source) in self._driven:
            file = f"the write port of file {port.source.number}"
            raise self._conflict(f"link {place.number}" if place.is_link else file)
        self._driven.add((self._slot, port.source))
        self.bits[self._slot] |= port.address
        self._select(port.field, source)

    def _absent(self, place: Place, verb: str) -> Mismatch:
        if place.is_link:
            return Mismatch(f"link {place.number} does not {verb} {self.name}")
        return Mismatch(f"{self.name} has no register {place.number}")

    def _conflict(self, what: str) -> Mismatch:
        return Mismatch(f"{what} of {self.name} is driven twice in slot {self._slot}")

    def _start(self, instruction: Instruction, stage: int, resolve: Resolve) -> None:
        operation, format = instruction.operation, self.format
        if (self._slot, None) in self._driven:
            raise self._conflict("the functional unit")
        self._driven.add((self._slot, None))
        if not runs(format.units, operation.name):
            raise Mismatch(f"{self.name} has no unit for {operation.label}")
        if not 0 <= stage < 1 << format.stage_bits:
            raise Mismatch(
                f"{operation.label} is in stage {stage}, which {format.stage_bits} bits cannot hold"
            )
        code = self._operation(instruction)
        self._set("issue", 1)
        self._set("stage", stage)
        operands = [x if isinstance(x, Place) else resolve(x) for x in instruction.sources]
        if code in (Code.GEP, Code.LOAD, Code.STORE):
            operands = self._address(operation, operands, is_store=code == Code.STORE)
        elif code == Code.LOOP_CONTROL:
            if self._counters == format.counters:
                raise Mismatch(f"{self.name} has only {format.counters} counters")
            self._set("counter", self._counters)
            self._counters += 1
            self._select("advance", self._advance(operation, operands[_ADVANCE:]))
            operands = operands[:_ADVANCE]
        if len(operands) > OPERAND_PORTS:
            raise Mismatch(f"{operation.label} has more than {OPERAND_PORTS} operands")
        sources = [self._source(operation, operand) for operand in operands]
        sources += [NONE if code == Code.PHI else ZERO] * (OPERAND_PORTS - len(sources))
        for field, source in zip(_OPERAND_FIELDS, sources, strict=True):
            self._select(field, source)

    def _operation(self, instruction: Instruction) -> int:
        operation, array = instruction.operation, self._array
        pairs = zip(operation.operand_types, instruction.sources, strict=True)
        for type in (*operation.result_types, *(type for type, source in pairs if isinstance(source, Place))):
            most = (
                min(array.float_bits, self.format.datapath_bits) if type.kind == "float" else array.word_bits
            )
            if (bits := array.pointer_bits if type.kind == "ptr" else type.bits) > most:
                raise Mismatch(f"{operation.label} has a {bits}-bit value, and the array's have {most} bits")
        code, mode, *widths = encode(operation, pointer_bits=array.word_bits)
        if code == Code.ICMP and operation.operand_types[0].kind == "ptr":
            mode &= ~UNSIGNED  # a pointer just before the first buffer is negative
        self._set("opcode", code)
        self._set("mode", mode | INDEXED * (operation.name == "load_indexed"))
        for field, bits in zip(("size", "source_size"), widths, strict=True):
            if bits not in SIZES:
                raise Mismatch(f"{operation.label} works on {bits} bits, which no unit does")
            self._set(field, SIZES.index(bits))
        return int(code)

    def _advance(self, operation: Operation, given: Sequence[Place | int]) -> Source:
        if not given or isinstance(given[0], int):
            return ZERO if given and not given[0] else ONE
        if operation.operand_types[_ADVANCE].bits != 1:
            raise Mismatch(f"{operation.label} advances on more than one bit")
        return self._read(given[0])

    def _source(self, operation: Operation, operand: Place | int) -> Source:
        if isinstance(operand, Place):
            return self._read(operand)
        if operand in (0, 1):
            return ONE if operand else ZERO
        if operand not in self._constants:
            if len(self._constants) == self.format.constants:
                raise Mismatch(f"{operation.label} has more than {self.format.constants} constants")
            if not -1 <= operand >> self.format.datapath_bits - 1 <= 0:
                raise Mismatch(f"{operation.label} has the constant {operand}, which no word holds")
            self._set(f"constant{len(self._constants)}", operand)
            self._constants.append(operand)
        return Source("constant", self._constants.index(operand))

    def _address(
        self, operation: Operation, operands: list[Place | int], is_store: bool
    ) -> list[Place | int]:
        """Folds the immediates into the offset. Terms that need a multiplier go first, where those are."""
        format, offset, terms = self.format, operation.attrs.get("offset", 0), []
        for operand, (stride, mask) in list(zip(operands, address_terms(operation), strict=True))[is_store:]:
            if isinstance(operand, Place):
                terms.append((abs(stride).bit_count() <= 1, operand, stride, mask))
            else:
                offset += (operand & mask) * stride
        terms.sort(key=lambda term: term[0])
        if len(terms) > min(format.address_terms, OPERAND_PORTS - is_store) or not format.address_terms:
            raise Mismatch(
                f"{self.name} cannot form the address of {operation.label} from {len(terms)} terms"
            )
        self._set("offset", offset)
        for number, (shifts, _, stride, mask) in enumerate(terms):
            if number < format.address_multipliers:
                self._set(f"stride{number}", stride)
            elif shifts:
                self._set(f"shift{number}", min(abs(stride).bit_length() - 1, format.pointer_bits))
                self._set(f"negate{number}", stride < 0)
            else:
                raise Mismatch(f"{self.name} has no multiplier for the stride {stride} of {operation.label}")
            if mask != -1:
                if not format.has_unsigned_terms or mask.bit_length() != format.word_bits:
                    raise Mismatch(f"{self.name} cannot extend an index of {operation.label} with zeros")
                self._set(f"unsigned{number}", 1)
        indices: list[Place | int] = [term[1] for term in terms]
        return [*indices, *[0] * (STORED_OPERAND - len(terms)), operands[0]] if is_store else indices
