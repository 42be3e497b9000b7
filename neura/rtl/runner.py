"""Runs a kernel's bitstream on the array's Verilog."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from arch_space.instruction_format import MODE_BITS, ArrayFormat
from arch_space.spec import Array
from neura.codegen.bitstream import assemble
from neura.codegen.program import Executable
from neura.errors import Mismatch
from neura.execution.arithmetic import compute
from neura.execution.image import Image
from neura.execution.memory import PADDING
from neura.ir import Const, Type
from neura.ir.encoding import Code
from neura.rtl.design import array_verilog
from neura.rtl.testbed import Testbed
from neura.state import State
from userfiles.errors import InputError

MathCalls = dict[tuple[int, int, int], int]
"""The result of each request to the `fmath` port: its select byte and its two operands."""

_MATH_DOUBLE, _MATH_VALID = 1 << MODE_BITS, 2 << MODE_BITS


@dataclass(frozen=True)
class RtlRun:
    state: State
    cycles: int
    """As the array's own counter has them."""
    math_calls: MathCalls


def clock_limit(cycles: int, lines: Sequence[int]) -> int:
    """Far more than a run that should take `cycles` needs, with its first filling."""
    return 4 * cycles + 2 * len(lines) + 10_000


def words_in_use(image: Image, array: Array) -> int:
    formats, used = ArrayFormat.of(array), len(image.scratchpad) - PADDING
    if not array.memory_bytes and used > formats.scratchpad_words * formats.word_bytes:
        raise InputError(
            f"the kernel's data takes {used:,} bytes, and the RTL of an array that states no capacity has "
            f"{formats.scratchpad_words * formats.word_bytes:,}; give the array a `memory: {{capacity: ...}}`"
        )
    return min(used // formats.word_bytes, formats.scratchpad_words)


def run_on_rtl(
    executable: Executable,
    inputs: State,
    cycles: int,
    lines: Sequence[int] | None = None,
    verilog: Mapping[str, str] | None = None,
) -> RtlRun:
    """`cycles` are the simulator's, and only set a limit, past which this raises `Mismatch`.

    `lines` and `verilog` replace the bitstream and the array's files.
    """
    array, image = executable.array, Image(executable, inputs)
    lines = lines or assemble(executable, image.word)
    words = image.scratchpad.view(f"<u{array.datapath_bits // 8}")[: words_in_use(image, array)]
    bed = Testbed("".join((verilog or array_verilog(array)).values()), "cgra", apart=["unit_*"])
    host = Host(bed, array, lines, image.dram.data)
    host.write(words.tolist())
    if not host.run(limit := clock_limit(cycles, lines)):
        raise Mismatch(f"the RTL has not ended after {limit:,} cycles")
    words[:] = host.read(len(words))
    returned = None
    if (dtype := executable.interface.returns) is not None:
        type = Type("float" if dtype.kind == "f" else "int", 8 * dtype.itemsize)
        returned = Const(type, _signed(bed["result"], min(type.bits, array.datapath_bits)))
    return RtlRun(image.state(returned), bed["cycles"], host.math_calls)


class Host:
    """The world round the array: a host, the configuration store, DRAM and a model of `fmath`.

    The test bench is the same world in Verilog.
    """

    def __init__(self, bed: Testbed, array: Array, lines: Sequence[int], dram: memoryview) -> None:
        self._bed, self._array, self._lines, self._dram = bed, array, lines, dram
        self._formats, self._debt = ArrayFormat.of(array), 0
        self.math_calls: MathCalls = {}
        bed["rst"] = 1
        bed.tick()
        bed["rst"] = 0

    def write(self, words: Sequence[int]) -> None:
        bed = self._bed
        bed["host_enable"] = bed["host_write"] = 1
        for address, word in enumerate(words):
            bed["host_address"], bed["host_write_data"] = address, word
            bed.tick()
        bed["host_enable"] = bed["host_write"] = 0

    def read(self, count: int) -> list[int]:
        bed, words = self._bed, []
        bed["host_enable"] = 1
        for address in range(count + 1):  # a word comes a clock after its address
            bed["host_address"] = address % max(count, 1)
            words.append(bed["host_read_data"])
            bed.tick()
        return words[1:]

    def run(self, limit: int) -> bool:
        """Whether the array ends within so many clocks."""
        bed, lines = self._bed, self._lines
        beat, math_tiles = self._formats.dma_lanes * self._formats.word_bytes, self._formats.math_ports
        for clock in range(limit):
            bed["start"] = clock == 0
            if beat:
                bed["dram_ready"] = self._debt < self._array.dram_bandwidth
            if clock and not bed["busy"]:
                return True
            if math_tiles:
                self._answer_math(math_tiles)
            if beat:
                self._serve_dram(beat)
            address = bed["line_address"]
            bed.tick()
            if address < len(lines):
                bed["line"] = lines[address]
        return False

    def _serve_dram(self, beat: int) -> None:
        """It is ready while the bytes that it owes are fewer than it moves in a cycle."""
        bed, bandwidth, address = self._bed, self._array.dram_bandwidth, self._bed["dram_address"]
        bed["dram_read_data"] = int.from_bytes(self._dram[address : address + beat], "little")
        if written := bed["dram_write_bytes"]:
            first, data = bed["dram_write_address"], bed["dram_write_data"].to_bytes(beat, "little")
            for byte in range(min(beat, len(self._dram) - first)):
                if written >> byte & 1:
                    self._dram[first + byte] = data[byte]
        owed = max(0, self._debt + beat * bed["dram_beat"] - bandwidth)
        latency = 0 if bed["dram_writes"] else self._array.dram_latency
        self._debt = latency * bandwidth if bed["dram_open"] else owed

    def _answer_math(self, tiles: int) -> None:
        bed, width, results = self._bed, self._array.datapath_bits, 0
        for tile, select in enumerate(bed["math_select"].to_bytes(tiles, "little")):
            if select & _MATH_VALID:
                a, b = (bed[port] >> tile * width & (1 << width) - 1 for port in ("math_a", "math_b"))
                bits = 64 if select & _MATH_DOUBLE else 32
                word = compute(
                    int(Code.MATH), select % _MATH_DOUBLE, bits, bits, _signed(a, bits), _signed(b, bits), 0
                )
                self.math_calls[select, a, b] = word % 2**width
                results |= word % 2**width << tile * width
        bed["math_result"] = results


def _signed(number: int, bits: int) -> int:
    return Const.of(Type("int", bits), number).word
