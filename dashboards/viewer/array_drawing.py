"""Where an array's tiles, registers and links go in its picture. North, the higher rows, is up."""

from math import copysign
from typing import NamedTuple

from arch_space.custom_units import CUSTOM_UNITS
from arch_space.spec import FILE_SIZE, Array, Link
from arch_space.units import MEMORY, ONE_WAY_MEMORY

TILE, GAP, MARGIN = 124, 36, 30
CELL = 11
"""From one register to the next."""
MOST_FILES = 4
LANE = 7
"""From the line between two tiles' centres to the link of either direction."""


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


def element_id(kind: str, *position: int) -> str:
    """Of a tile, link or register in the page."""
    return "-".join([kind, *map(str, position)])


def place(array: Array, tile: int) -> str:
    return f"({array.tiles[tile].x}, {array.tiles[tile].y})"


def draw_array(array: Array, used_registers: set[tuple[int, ...]]) -> ArrayDrawing:
    tiles, custom = [], dict(zip(CUSTOM_UNITS, (unit.name for unit in array.custom_units), strict=False))
    for position, tile in enumerate(array.tiles):
        used = {register for owner, register in used_registers if owner == position}
        units = sorted(custom.get(unit, unit) for unit in tile.units)
        shape = TileShape(
            corner=_centre(array, position) - complex(TILE, TILE) / 2,
            place=place(array, position),
            has_memory=bool(tile.units & (MEMORY | ONE_WAY_MEMORY)),
            description=f"{tile.registers} registers; units: {', '.join(units)}",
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
    return complex(tile.x, array.rows - 1 - tile.y) * (TILE + GAP) + (1 + 1j) * (MARGIN + TILE / 2)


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
    if across and down:
        return _along_gaps(start, end)
    # A long link within a row or a column swings out between the tiles.
    first, last = (centre + side * (TILE / 2 + 1) for centre in (start + border / 2, end - border / 2))
    bend = side * GAP / 2
    return f"M{_point(first)}C{_point(first + bend)} {_point(last + bend)} {_point(last)}"


def _along_gaps(start: complex, end: complex) -> str:
    """Out into the gap beside the start's row, along it, and along the gap beside the end's column."""
    across, down = copysign(1, (end - start).real), copysign(1, (end - start).imag) * 1j
    border, gap, inset = TILE / 2 + 1, TILE / 2 + GAP / 3, TILE / 3
    leaves, arrives = start + across * inset, end - down * inset
    corner = complex((end - across * gap).real, (start + down * gap).imag)
    points = (
        leaves + down * border,
        leaves + down * gap,
        corner,
        arrives - across * gap,
        arrives - across * border,
    )
    return "M" + "L".join(map(_point, points))


def _point(point: complex) -> str:
    return f"{point.real:.1f} {point.imag:.1f}"
