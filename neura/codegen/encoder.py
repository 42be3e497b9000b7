"""A phase's instructions as rows of configuration words."""

from collections.abc import Callable, Sequence

from arch_space.instruction_format import (
    NONE,
    ONE,
    RESULT_KINDS,
    SIZES,
    STORED_OPERAND,
    ZERO,
    ArrayFormat,
    Source,
)
from arch_space.spec import FILE_SIZE, OPERAND_PORTS
from neura.codegen.program import Instruction, Place, Program
from neura.errors import Mismatch
from neura.ir import Immediate
from neura.ir.encoding import Code, address_terms, encode
from neura.ir.opcodes import UNITS, runs
from neura.ir.operation import Operation
from neura.ir.words import INDEXED, UNSIGNED

Resolve = Callable[[Immediate], int]
"""An immediate's word, now that buffers have addresses and arguments have values."""

_ADVANCE = OPERAND_PORTS


def encode_rows(program: Program, resolve: Resolve) -> list[int]:
    """One for each slot. Raises `Mismatch` for anything that the array has no wires or bits for."""
    formats, ii = ArrayFormat.of(program.array), program.ii
    words: dict[tuple[int, int], _Word] = {}

    def word_at(tile: int, time: int) -> _Word:
        if (key := (tile, time % ii)) not in words:
            words[key] = _Word(formats, *key)
        return words[key]

    counters = [0] * len(formats.tiles)
    for instruction in program.instructions:
        tile, time, name = instruction.tile, instruction.time, instruction.operation.name
        word = word_at(tile, time)
        word.issue(instruction, time // ii, resolve)
        if name == "loop_control":
            if counters[tile] == word.format.counters:
                raise Mismatch(f"{word.name} has only {word.format.counters} counters")
            word.set("counter", counters[tile])
            counters[tile] += 1
        cycles = word.format.cycles(*UNITS[name])
        for kind, places in zip(RESULT_KINDS, instruction.targets, strict=False):
            for place in places:
                word_at(tile, time + cycles - 1).drive(place, Source(kind, cycles))
    for move in program.moves:
        word = word_at(move.tile, move.time)
        source = word.read(move.source)
        if move.bypasses and not (program.array.hops > 1 and move.source.is_link and move.target.is_link):
            raise Mismatch(f"{word.name} cannot pass a value on within its cycle")
        word.drive(move.target, source._replace(kind="bypass") if move.bypasses else source)
    rows = [0] * ii
    for (tile, slot), word in words.items():
        rows[slot] |= word.bits << formats.words[tile].offset
    return rows


class _Word:
    """What one tile does in one slot."""

    def __init__(self, formats: ArrayFormat, tile: int, slot: int) -> None:
        self._formats, self._tile, self._slot = formats, tile, slot
        self.format, self.bits = formats.tiles[tile], 0
        self._taken: dict[str, int] = {}
        self._constants: list[int] = []

    @property
    def name(self) -> str:
        tile = self._formats.array.tiles[self._tile]
        return f"tile ({tile.x}, {tile.y})"

    def set(self, name: str, value: int) -> None:
        offset, bits = self.format.fields[name]
        self.bits |= (value & (1 << bits) - 1) << offset

    def _claim(self, what: str, user: int = -1) -> None:
        """Only a read port can be shared, by those who read the same register."""
        if what in self._taken and not self._taken[what] == user >= 0:
            raise Mismatch(f"{what} of {self.name} is driven twice in slot {self._slot}")
        self._taken[what] = user

    def _link_port(self, links: Sequence[int], number: int, verb: str) -> int:
        if number not in links:
            raise Mismatch(f"link {number} does not {verb} {self.name}")
        return links.index(number)

    def _file_port(self, number: int, port: str) -> int:
        if not 0 <= number < self.format.registers:
            raise Mismatch(f"{self.name} has no register {number}")
        file, register = divmod(number, FILE_SIZE)
        self._claim(f"the {port} port of file {file}", number if port == "read" else -1)
        self.set(f"file{file}_{port}", register)
        return file

    def read(self, place: Place) -> Source:
        if place.is_link:
            return Source("link", self._link_port(self._formats.links_in[self._tile], place.number, "enter"))
        return Source("file", self._file_port(place.number, "read"))

    def drive(self, place: Place, source: Source) -> None:
        if place.is_link:
            self._claim(f"link {place.number}")
            field = f"link{self._link_port(self._formats.links_out[self._tile], place.number, 'leave')}"
        else:
            field = f"file{self._file_port(place.number, 'write')}"
        self.set(field, self.format.crossbar_sources.index(source))

    def issue(self, instruction: Instruction, stage: int, resolve: Resolve) -> None:
        operation, format = instruction.operation, self.format
        self._claim("the functional unit")
        if not runs(format.units, operation.name):
            raise Mismatch(f"{self.name} has no unit for {operation.label}")
        if not 0 <= stage < 1 << format.stage_bits:
            raise Mismatch(
                f"{operation.label} is in stage {stage}, which {format.stage_bits} bits cannot hold"
            )
        code = self._operation(instruction)
        self.set("issue", 1)
        self.set("stage", stage)
        operands = [x if isinstance(x, Place) else resolve(x) for x in instruction.sources]
        if code in (Code.GEP, Code.LOAD, Code.STORE):
            operands = self._address(operation, operands, is_store=code == Code.STORE)
        elif code == Code.LOOP_CONTROL:
            self.set("advance", format.operand_sources.index(self._advance(operation, operands[_ADVANCE:])))
            operands = operands[:_ADVANCE]
        if len(operands) > OPERAND_PORTS:
            raise Mismatch(f"{operation.label} has more than {OPERAND_PORTS} operands")
        sources = [self._source(operation, operand) for operand in operands]
        sources += [NONE if code == Code.PHI else ZERO] * (OPERAND_PORTS - len(sources))
        for number, source in enumerate(sources):
            self.set(f"operand{number}", format.operand_sources.index(source))

    def _operation(self, instruction: Instruction) -> int:
        operation, array = instruction.operation, self._formats.array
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
        self.set("opcode", code)
        self.set("mode", mode | INDEXED * (operation.name == "load_indexed"))
        for field, bits in zip(("size", "source_size"), widths, strict=True):
            if bits not in SIZES:
                raise Mismatch(f"{operation.label} works on {bits} bits, which no unit does")
            self.set(field, SIZES.index(bits))
        return int(code)

    def _advance(self, operation: Operation, given: Sequence[Place | int]) -> Source:
        if not given or isinstance(given[0], int):
            return ZERO if given and not given[0] else ONE
        if operation.operand_types[_ADVANCE].bits != 1:
            raise Mismatch(f"{operation.label} advances on more than one bit")
        return self.read(given[0])

    def _source(self, operation: Operation, operand: Place | int) -> Source:
        if isinstance(operand, Place):
            return self.read(operand)
        if operand in (0, 1):
            return ONE if operand else ZERO
        if operand not in self._constants:
            if len(self._constants) == self.format.constants:
                raise Mismatch(f"{operation.label} has more than {self.format.constants} constants")
            if not -1 <= operand >> self.format.datapath_bits - 1 <= 0:
                raise Mismatch(f"{operation.label} has the constant {operand}, which no word holds")
            self.set(f"constant{len(self._constants)}", operand)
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
        self.set("offset", offset)
        for number, (shifts, _, stride, mask) in enumerate(terms):
            if number < format.address_multipliers:
                self.set(f"stride{number}", stride)
            elif shifts:
                self.set(f"shift{number}", min(abs(stride).bit_length() - 1, format.pointer_bits))
                self.set(f"negate{number}", stride < 0)
            else:
                raise Mismatch(f"{self.name} has no multiplier for the stride {stride} of {operation.label}")
            if mask != -1:
                if not format.has_unsigned_terms or mask.bit_length() != format.word_bits:
                    raise Mismatch(f"{self.name} cannot extend an index of {operation.label} with zeros")
                self.set(f"unsigned{number}", 1)
        indices: list[Place | int] = [term[1] for term in terms]
        return [*indices, *[0] * (STORED_OPERAND - len(terms)), operands[0]] if is_store else indices
