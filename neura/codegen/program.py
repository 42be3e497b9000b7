"""A kernel as the instructions that configure each tile."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from arch_space.spec import Array
from neura.ir import Immediate, Interface
from neura.ir.operation import Operation
from neura.ir.sequence import Command


class Place(NamedTuple):
    """A link that enters or leaves the instruction's tile, by id, or one of that tile's registers."""

    is_link: bool
    number: int


class Instruction(NamedTuple):
    """Takes its tile's functional unit in each cycle `time + k * ii`. For `k < 0` it gives no value."""

    id: int
    """The operation's position in the graph."""
    tile: int
    time: int
    operation: Operation
    sources: tuple[Place | Immediate, ...]
    targets: tuple[tuple[Place, ...], ...]
    """For each result, the places written in the operation's last cycle."""


class Move(NamedTuple):
    """Copies a value and its valid bit across a tile, once in every `ii` cycles."""

    tile: int
    time: int
    source: Place
    target: Place
    crosses_waves: bool
    value: tuple[int, int]
    """The id of the instruction that made the value, and which of its results. Only for counting."""
    bypasses: bool = False
    """It passes on what is put on its link in this same cycle."""


@dataclass(frozen=True)
class Program:
    """One phase."""

    interface: Interface
    array: Array
    ii: int
    instructions: tuple[Instruction, ...]
    """In order of id."""
    moves: tuple[Move, ...]


@dataclass(frozen=True)
class Layout:
    """Where each buffer starts, in bytes. Buffers whose lives do not overlap may share space."""

    addresses: Mapping[int | str, int]
    """By argument index or global name."""
    remote: frozenset[int | str] = frozenset()
    """The buffers that are in DRAM. The others are in the scratchpad."""


@dataclass(frozen=True)
class Executable:
    """All that the array needs to run a kernel, but the values of its arguments."""

    interface: Interface
    array: Array
    phases: tuple[Program, ...]
    homes: tuple[int, ...]
    """For each phase, the first of its words in the configuration memory."""
    sequence: tuple[Command, ...]
    layout: Layout
