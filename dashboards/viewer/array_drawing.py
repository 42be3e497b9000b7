"""Where an array's tiles, registers and links go in its picture."""

from typing import NamedTuple

from arch_space.spec import FILE_SIZE, Array, Link
from neura.ir.opcodes import LOADS, UNITS

TILE, GAP, MARGIN = 104, 38, 30
CELL = 11
"""From one register to the next."""
MOST_FILES = 4
LANE = 7
"""From the line between two tiles' centres to the link of either direction."""
_MEMORY_UNITS = {unit for name in LOADS for unit in UNITS[name]}


class TileShape(NamedTuple):
    corner: complex
    place: str
    has_memory: bool
    description: str
    registers: dict[int, complex]
    """By number: the corner of each within the tile."""


class ArrayDrawing(NamedTuple):
    """Points are complex numbers."""

    size: complex
    tiles: list[TileShape]
    links: list[str]
    """An SVG path for each."""


def place(array: Array, tile: int) -> str:
    return f"({array.tiles[tile].x}, {array.tiles[tile].y})"


def draw_array(array: Array, used_registers: set[tuple[int, ...]]) -> ArrayDrawing:
    tiles = []
    for position, tile in enumerate(array.tiles):
        used = {register for owner, register in used_registers if owner == position}
        shape = TileShape(
            corner=_centre(array, position) - complex(TILE, TILE) / 2,
            place=place(array, position),
            has_memory=bool(tile.units & _MEMORY_UNITS),
            description=f"{tile.registers} registers; units: {', '.join(sorted(tile.units))}",
            registers=_registers(tile.registers, used),
        )
        tiles.append(shape)
    size = complex(array.columns, array.rows) * (TILE + GAP) + (1 + 1j) * (2 * MARGIN - GAP)
    return ArrayDrawing(size, tiles, [_path(array, link) for link in array.links])


def _registers(count: int, used: set[int]) -> dict[int, complex]:
    """A row for each file. Where a tile has too many, only the files that hold something, in thinner rows."""
    files = list(range(-(-count // FILE_SIZE)))
    if len(files) > MOST_FILES:
        files = sorted({register // FILE_SIZE for register in used} | {0})
    pitch = min(CELL - 2, (CELL - 2) * MOST_FILES / max(len(files), 1))
    left = (TILE - FILE_SIZE * CELL) / 2 + 1
    return {
        register: complex(left + CELL * (register % FILE_SIZE), TILE - 5 - pitch * (len(files) - row))
        for row, file in enumerate(files)
        for register in range(file * FILE_SIZE, min(count, (file + 1) * FILE_SIZE))
    }


def _centre(array: Array, position: int) -> complex:
    tile = array.tiles[position]
    return complex(tile.x, tile.y) * (TILE + GAP) + (1 + 1j) * (MARGIN + TILE / 2)


def _path(array: Array, link: Link) -> str:
    start, end = _centre(array, link.source), _centre(array, link.target)
    offset = (end - start) / (TILE + GAP)
    across, down = round(abs(offset.real)), round(abs(offset.imag))
    heading = offset / abs(offset)
    border = heading * (TILE / 2 + 1) / max(abs(heading.real), abs(heading.imag))
    side = heading * 1j
    if max(across, down) == 1:
        lane = side * (LANE if across != down else LANE / 2)
        return f"M{_point(start + border + lane)}L{_point(end - border + lane)}"
    if (across, down) in [(array.columns - 1, 0), (0, array.rows - 1)]:
        # A link that wraps around leaves by one edge of the picture and enters by the other.
        out, back, stub = start - border - side * LANE, end + border - side * LANE, heading * (MARGIN - 6)
        return f"M{_point(out)}L{_point(out - stub)}M{_point(back + stub)}L{_point(back)}"
    # Any other long link swings out between the tiles.
    first, last = (centre + side * (TILE / 2 + 1) for centre in (start + border / 2, end - border / 2))
    bend = side * GAP / 2
    return f"M{_point(first)}C{_point(first + bend)} {_point(last + bend)} {_point(last)}"


def _point(point: complex) -> str:
    return f"{point.real:.1f} {point.imag:.1f}"
