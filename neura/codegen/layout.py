"""Gives each buffer its address: first fit by decreasing size, among the buffers that are live with it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from arch_space.instruction_format import ArrayFormat
from arch_space.spec import Array
from neura.codegen.program import Executable, Layout, Program
from neura.errors import Unmappable
from neura.ir import PTR, Const
from neura.ir.sequence import DRAM_MARGIN, SINGLE_PHASE
from neura.state import State, buffer_sizes

Key = int | str
"""An argument's index or a global's name."""

ALWAYS = -1
DRAM_ALIGNMENT = 8


@dataclass(frozen=True)
class Storage:
    """What a program asks of the memories."""

    sizes: Mapping[Key, int]
    knows_null: bool = False
    """Then no buffer may start at address 0."""
    remote: frozenset[Key] = frozenset()
    lifetimes: Mapping[Key, int] = field(default_factory=dict)
    """The commands during which a buffer holds something, as a set of bits. `ALWAYS`, if it is not here."""


def lay_out(storage: Storage, array: Array, starts: Mapping[Key, int] = {}) -> Layout:
    """Buffers begin in the banks that `starts` asks for, and keep their space, as far as there is room."""
    word, capacity = ArrayFormat.of(array).word_bytes, array.memory_bytes or 1 << array.address_bits
    banks = array.banks or 1
    for wanted, lifetimes in ((starts, {}), (starts, storage.lifetimes), ({}, storage.lifetimes)):
        addresses = _pack(storage, word, banks, wanted, lifetimes)
        if (end := _end(storage, addresses)) <= capacity:
            break
    else:
        raise Unmappable(f"needs {end:,} bytes of scratchpad, the array has {capacity:,}")
    end = margin = storage.sizes.get(DRAM_MARGIN, 0)
    for key in sorted(
        (key for key in storage.sizes if key in storage.remote), key=lambda key: key == DRAM_MARGIN
    ):
        addresses[key] = end + -end % DRAM_ALIGNMENT
        end = addresses[key] + storage.sizes[key] + margin
    return Layout(addresses, storage.remote)


def scratchpad_bytes(storage: Storage, word: int = DRAM_ALIGNMENT) -> int:
    """The smallest scratchpad in which `lay_out` places it."""
    return _end(storage, _pack(storage, word, 1, {}, storage.lifetimes))


def single_phase(program: Program, inputs: State, starts: Mapping[Key, int] = {}) -> Executable:
    knows_null = any(Const(PTR, 0) in instruction.sources for instruction in program.instructions)
    layout = lay_out(Storage(buffer_sizes(program.interface, inputs), knows_null), program.array, starts)
    return Executable(program.interface, program.array, (program,), (0,), SINGLE_PHASE, layout)


def _end(storage: Storage, addresses: Mapping[Key, int]) -> int:
    return max((start + storage.sizes[key] for key, start in addresses.items()), default=0)


def _pack(
    storage: Storage, word: int, banks: int, starts: Mapping[Key, int], lifetimes: Mapping[Key, int]
) -> dict[Key, int]:
    def aligned(address: int, key: Key) -> int:
        first = -(-address // word)
        return word * (first + (starts.get(key, first) - first) % banks)

    sizes, addresses = storage.sizes, dict[Key, int]()
    local = (key for key in sizes if key not in storage.remote)
    for key in sorted(local, key=lambda key: (key in lifetimes, -sizes[key] * (key in lifetimes))):
        life = lifetimes.get(key, ALWAYS)
        rivals = (other for other in addresses if lifetimes.get(other, ALWAYS) & life)
        start = aligned(word * storage.knows_null, key)
        for other in sorted(rivals, key=addresses.__getitem__):
            if start + sizes[key] > addresses[other]:
                start = aligned(max(start, addresses[other] + sizes[other]), key)
        addresses[key] = start
    return addresses
