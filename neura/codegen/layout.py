"""Gives each buffer its address."""

from collections.abc import Mapping

from arch_space.instruction_format import ArrayFormat
from neura.codegen.program import Executable, Layout, Program
from neura.errors import Unmappable
from neura.ir import PTR, Const
from neura.ir.sequence import SINGLE_PHASE
from neura.state import State, buffer_sizes


def single_phase(program: Program, inputs: State, starts: Mapping[int | str, int] = {}) -> Executable:
    """All buffers in the scratchpad, each beginning in the bank that `starts` has for it, if any."""
    array, word = program.array, ArrayFormat.of(program.array).word_bytes
    knows_null = any(Const(PTR, 0) in instruction.sources for instruction in program.instructions)
    addresses, end = {}, word * knows_null
    for key, size in buffer_sizes(program.interface, inputs).items():
        first = -(-end // word)
        if array.banks and key in starts:
            first += (starts[key] - first) % array.banks
        addresses[key], end = first * word, first * word + size
    if end > (capacity := array.memory_bytes or 1 << array.address_bits):
        raise Unmappable(f"needs {end:,} bytes of scratchpad, the array has {capacity:,}")
    return Executable(program.interface, array, (program,), (0,), SINGLE_PHASE, Layout(addresses))
