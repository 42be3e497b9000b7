"""Which tiles a topology joins."""

from collections.abc import Callable, Sequence
from functools import partial

Position = tuple[int, int]
"""(x, y): column, then row."""
Wire = tuple[Position, Position]

# Links are numbered tile by tile in this order, as upstream numbers them.
_SIDES = ((-1, 0), (1, 0), (0, -1), (0, 1))
_CORNERS = ((-1, -1), (1, -1), (-1, 1), (1, 1))
_TWO_HOPS = ((-2, 0), (2, 0), (0, -2), (0, 2))


def _offsets(steps: Sequence[Position], tiles: Sequence[Position], rows: int, columns: int) -> list[Wire]:
    return [((x, y), (x + dx, y + dy)) for x, y in tiles for dx, dy in steps]


def _torus(tiles: Sequence[Position], rows: int, columns: int) -> list[Wire]:
    return [(tile, (x % columns, y % rows)) for tile, (x, y) in _offsets(_SIDES, tiles, rows, columns)]


def _ring(tiles: Sequence[Position], rows: int, columns: int) -> list[Wire]:
    snake = sorted(tiles, key=lambda tile: (tile[1], -tile[0] if tile[1] % 2 else tile[0]))
    return [(tile, snake[(i + step) % len(snake)]) for i, tile in enumerate(snake) for step in (-1, 1)]


TOPOLOGIES: dict[str, Callable[[Sequence[Position], int, int], list[Wire]]] = {
    "mesh": partial(_offsets, _SIDES),
    "king_mesh": partial(_offsets, _SIDES + _CORNERS),
    "torus": _torus,
    "ring": _ring,
    "two_hop_mesh": partial(_offsets, _SIDES + _TWO_HOPS),
    "none": partial(_offsets, ()),
}


def grid(rows: int, columns: int) -> list[Position]:
    return [(x, y) for y in range(rows) for x in range(columns)]


def wires(topology: str, tiles: Sequence[Position], rows: int, columns: int) -> list[Wire]:
    """The one-way links between those of a grid's tiles that exist, each once, in the order of their ids."""
    present = set(tiles)
    proposed = dict.fromkeys(TOPOLOGIES[topology](tiles, rows, columns))
    return [(source, target) for source, target in proposed if target in present and source != target]
