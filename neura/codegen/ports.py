"""What a link is called at each of its ends."""

from arch_space.spec import Array, Link


def port_names(array: Array) -> list[tuple[str, str]]:
    """For each link, its name on the tile that it leaves and on the tile that it enters.

    North is towards higher rows. A link that wraps round the array is named for the edge that it crosses,
    unless a direct link has that name. Any other link is `LINK<id>` at both ends.
    """
    names = [(f"LINK{number}", f"LINK{number}") for number in range(len(array.links))]
    taken: set[tuple[int, str, bool]] = set()
    for wraps in (False, True):
        for number, link in enumerate(array.links):
            dx, dy = _step(array, link, wraps)
            leaves, enters = (link.source, _compass(dx, dy), True), (link.target, _compass(-dx, -dy), False)
            if max(abs(dx), abs(dy)) == 1 and taken.isdisjoint((leaves, enters)):
                taken.update((leaves, enters))
                names[number] = leaves[1], enters[1]
    return names


def _step(array: Array, link: Link, wraps: bool) -> tuple[int, int]:
    source, target = array.tiles[link.source], array.tiles[link.target]
    dx, dy = target.x - source.x, target.y - source.y
    return (_wrapped(dx, array.columns), _wrapped(dy, array.rows)) if wraps else (dx, dy)


def _wrapped(step: int, size: int) -> int:
    return -step // abs(step) if 1 < abs(step) == size - 1 else step


def _compass(dx: int, dy: int) -> str:
    return {1: "NORTH", -1: "SOUTH"}.get(dy, "") + {1: "EAST", -1: "WEST"}.get(dx, "")
