"""Runs a kernel's bitstream on the array's Verilog, compiled by CXXRTL."""

import ctypes
from collections.abc import Callable, Mapping, Sequence
from ctypes import c_bool, c_uint64, c_void_p
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from arch_space.command_format import line_bits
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
from neura.rtl.cxxrtl import build_simulator
from neura.rtl.design import array_verilog
from neura.state import State
from userfiles.errors import InputError

MathCalls = dict[tuple[int, int, int], int]
"""The result of each request to the `fmath` port: its select byte and its two operands."""

_MATH_DOUBLE, _MATH_VALID = 1 << MODE_BITS, 2 << MODE_BITS
_MATH_MODEL = ctypes.CFUNCTYPE(c_uint64, c_uint64, c_uint64, c_uint64)
_COMPILED_ONCE = ("functional_unit*", "unit_*")
_CLOCKS_BETWEEN_PAUSES = 2048  # compiled code does not see Ctrl-C


@dataclass(frozen=True)
class RtlRun:
    state: State
    cycles: int
    """As the array's own counter has them."""
    math_calls: MathCalls


def world_parameters(array: Array) -> dict[str, int]:
    """What the harness and the test bench need to know."""
    formats = ArrayFormat.of(array)
    return {
        "WORD": formats.word_bytes,
        "LINE_BYTES": -(-line_bits(array) // 8),
        "DRAM_BEAT": formats.dma_lanes * formats.word_bytes,
        "DRAM_BANDWIDTH": array.dram_bandwidth,
        "DRAM_LATENCY": array.dram_latency,
        "MATH_TILES": sum("fmath" in tile.units for tile in array.tiles),
        "MATH_VALID": _MATH_VALID,
    }


def clock_limit(cycles: int, lines: Sequence[int]) -> int:
    """Far more than a run that should take `cycles` needs, with its first filling."""
    return 4 * cycles + 2 * len(lines) + 10_000


def scratchpad_words(image: Image, array: Array) -> int:
    """Those in use."""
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
    words, lines = scratchpad_words(image, array), lines or assemble(executable, image.word)
    library, calls = _library(array, verilog or array_verilog(array)), MathCalls()
    store = b"".join(line.to_bytes(world_parameters(array)["LINE_BYTES"], "little") for line in lines)
    model = _MATH_MODEL(_math_model(calls, array.datapath_bits))
    world = library.world_open(store, len(lines), image.dram.ctypes.data, len(image.dram), model)

    def access(writes: bool) -> None:
        for first in range(0, words, _CLOCKS_BETWEEN_PAUSES):
            stop = min(words, first + _CLOCKS_BETWEEN_PAUSES)
            library.world_access(world, image.scratchpad.ctypes.data, first, stop, writes)

    try:
        access(writes=True)
        limit = clock_limit(cycles, lines)
        stretches = range(0, limit, _CLOCKS_BETWEEN_PAUSES)
        if all(library.world_run(world, not done, _CLOCKS_BETWEEN_PAUSES) for done in stretches):
            raise Mismatch(f"the RTL has not ended after {limit:,} cycles")
        access(writes=False)
        counted, result = library.world_cycles(world), library.world_result(world)
    finally:
        library.world_close(world)
    returned = None
    if (dtype := executable.interface.returns) is not None:
        type = Type("float" if dtype.kind == "f" else "int", 8 * dtype.itemsize)
        returned = Const(type, _signed(result, min(type.bits, array.datapath_bits)))
    return RtlRun(image.state(returned), counted, calls)


def _signed(number: int, bits: int) -> int:
    return Const.of(Type("int", bits), number).word


def _math_model(calls: MathCalls, datapath_bits: int) -> Callable[[int, int, int], int]:
    def model(select: int, a: int, b: int) -> int:
        bits = 64 if select & _MATH_DOUBLE else 32
        word = compute(
            int(Code.MATH), select % _MATH_DOUBLE, bits, bits, _signed(a, bits), _signed(b, bits), 0
        )
        calls[select, a, b] = word % 2**datapath_bits
        return calls[select, a, b]

    return model


def _library(array: Array, verilog: Mapping[str, str]) -> Any:
    macros = "".join(f"#define {name} {value}\n" for name, value in world_parameters(array).items())
    harness = Path(__file__).with_name("harness.cc").read_text(encoding="utf-8")
    library = build_simulator("".join(verilog.values()), "cgra", macros + harness, apart=_COMPILED_ONCE)
    for name, result, arguments in (
        ("open", c_void_p, (c_void_p, c_uint64, c_void_p, c_uint64, _MATH_MODEL)),
        ("close", None, (c_void_p,)),
        ("access", None, (c_void_p, c_void_p, c_uint64, c_uint64, c_bool)),
        ("run", c_bool, (c_void_p, c_bool, c_uint64)),
        ("cycles", c_uint64, (c_void_p,)),
        ("result", c_uint64, (c_void_p,)),
    ):
        function = getattr(library, f"world_{name}")
        function.restype, function.argtypes = result, arguments
    return library
