"""A kernel as the instructions that configure each tile."""

from dataclasses import dataclass
from typing import NamedTuple

from arch_space.spec import Array
from neura.ir import Immediate, Interface
from neura.ir.operation import Operation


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


@dataclass(frozen=True)
class Program:
    interface: Interface
    array: Array
    ii: int
    instructions: tuple[Instruction, ...]
    """In order of id."""
    moves: tuple[Move, ...]
