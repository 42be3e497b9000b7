"""Where and when everything in a graph happens."""

from dataclasses import dataclass, field
from typing import NamedTuple

from arch_space.spec import Array
from neura.mapping.bounds import Bounds
from neura.mapping.limit import split_limit


class Hop(NamedTuple):
    """A value on a link, or in a register of the tile it has reached, from cycle `time` for `cycles`."""

    is_link: bool
    resource: int
    """The link's id, or the register's number within its tile."""
    time: int
    cycles: int
    """0 on a link from which the value goes straight on to the next, where the array has `hops` for it."""


@dataclass(frozen=True)
class Mapping:
    ii: int
    tiles: tuple[int, ...]
    """For each of the graph's operations, a position in `Array.tiles`."""
    times: tuple[int, ...]
    """The cycle in which each operation starts in wave 0. The earliest is 0."""
    routes: tuple[tuple[Hop, ...], ...]
    """For each of the graph's edges: from its producer's last cycle to the cycle before its use."""

    def moved(self, old: Array, new: Array) -> "Mapping":
        """On another array, which has the tiles and links that it uses under other numbers."""
        tiles = {tile.position: number for number, tile in enumerate(new.tiles)}
        links = {wire: number for number, wire in enumerate(new.wires)}
        routes = tuple(
            tuple(
                hop._replace(resource=links[old.wires[hop.resource]]) if hop.is_link else hop for hop in route
            )
            for route in self.routes
        )
        return Mapping(self.ii, tuple(tiles[old.tiles[n].position] for n in self.tiles), self.times, routes)


@dataclass(frozen=True)
class MapResult:
    mapping: Mapping
    bounds: Bounds
    mapper: str
    length: int
    """Cycles from the start of a wave's first operation to the end of its last."""
    optimal: bool
    """Every smaller II is proven impossible, by the bounds or by the strategy."""
    work: int
    """The strategy's own count of steps, over all the IIs that it tried."""
    seconds: float
    limit: str
    """All that keeps a wave from being shorter: names of `limit.LIMITS`, joined by `+`."""
    limit_detail: str
    starts: dict[int | str, int] = field(default_factory=dict)
    """The bank in which each buffer should start, by argument position or global name."""
    stalls: float = 0.0
    """The cycles that a mean wave is expected to lose to bank conflicts, given those starts."""

    @property
    def limits(self) -> list[str]:
        return split_limit(self.limit)
