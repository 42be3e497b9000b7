"""What an array offers operations: the tiles that can run each kind, and those that links join."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from arch_space.spec import REGISTERS, UNIT, Array, Tile, register_files
from neura.errors import Unmappable
from neura.ir.opcodes import MAX_ROUTED_OPERANDS, UNITS, runs

_MOST_INPUTS = MAX_ROUTED_OPERANDS + 1
"""A counter's `advance` comes beside the other operands."""


class Kind(NamedTuple):
    """All that decides which tiles can run an operation."""

    name: str
    inputs: int
    """Different values that must reach it in one cycle."""


class Supply:
    _latest: "Supply | None" = None

    def __init__(self, array: Array) -> None:
        self.array = array
        self.islands = groups(len(array.tiles), ((link.source, link.target) for link in array.links))
        ways_in = [
            register_files(tile.registers) * ((REGISTERS, UNIT) not in tile.missing_crosspoints)
            for tile in array.tiles
        ]
        for link, (origin, _) in zip(array.links, array.wires, strict=True):
            ways_in[link.target] += (origin, UNIT) not in array.tiles[link.target].missing_crosspoints
        self._alike: dict[tuple[frozenset[str], int], list[int]] = defaultdict(list)
        for index, (tile, ways) in enumerate(zip(array.tiles, ways_in, strict=True)):
            self._alike[tile.units, min(ways, _MOST_INPUTS)].append(index)
        units = frozenset[str]().union(*(tile.units for tile in array.tiles))
        self.one_tile = replace(
            array, rows=1, columns=1, tiles=(Tile(0, 0, units, 0),), links=(), config_words=1
        )
        """An array whose instructions hold the same. Many designs share it, and it is quick to hash."""
        self._hosts: dict[Kind, frozenset[int]] = {}

    @classmethod
    def of(cls, array: Array) -> "Supply":
        """Many graphs are tried on one array in a row, and hashing an array costs as much as bounding one."""
        if (latest := cls._latest) is None or latest.array is not array:
            latest = cls._latest = cls(array)
        return latest

    def hosts(self, kind: Kind) -> frozenset[int]:
        """The tiles that have its units, and a way in for each operand. Raises `Unmappable` for none."""
        if kind not in self._hosts:
            self._hosts[kind] = self._find_hosts(kind)
        return self._hosts[kind]

    def _find_hosts(self, kind: Kind) -> frozenset[int]:
        needed = UNITS[kind.name]
        equipped = [(ways, tiles) for (units, ways), tiles in self._alike.items() if runs(units, kind.name)]
        if not equipped:
            absent = [unit for unit in needed if not any(unit in units for units, _ in self._alike)]
            raise Unmappable("no tile has " + " and ".join(f"`{unit}`" for unit in absent or needed))
        if found := frozenset[int]().union(*(tiles for ways, tiles in equipped if ways >= kind.inputs)):
            return found
        raise Unmappable(
            f"`{kind.name}` needs {kind.inputs} of a tile's links and register files for its operands, "
            "and no tile that runs it has as many"
        )


def groups(count: int, pairs: Iterable[tuple[int, int]]) -> list[set[int]]:
    """Connected components. networkx takes longer to import than a graph takes to map."""
    group = [{member} for member in range(count)]
    for first, second in pairs:
        if group[first] is not group[second]:
            small, large = sorted((group[first], group[second]), key=len)
            large |= small
            for member in small:
                group[member] = large
    return list({id(members): members for members in group}.values())
