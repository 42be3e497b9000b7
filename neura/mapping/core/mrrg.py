"""The modulo routing resource graph (MRRG; Mei et al., 2002), as NumPy tables.

Every slot of the II has the same nodes and edges, so only one slot's are stored. A tile's registers are one
node with a capacity; they are numbered after routing.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from arch_space import spec
from arch_space.spec import Array, register_files
from neura.jit import entry, record

FAR = 10_000
"""The distance to a tile that no path reaches."""

WRITE, READ, REGISTER, UNIT = 0, 1, 2, 3
"""A tile's resources. Those of tile `t` are numbered from `4 * t`, and the links follow the last tile's."""

PORT = record("tile resource latency")


class Mrrg(NamedTuple):
    distance: np.ndarray
    """The least sum of link latencies, by source and target."""
    transit: np.ndarray
    """Cycles on the quickest path. They are fewer than `distance` where `hops` is above 1."""
    ports: np.ndarray
    """The links into each tile (row 0) and out of it (row 1), each with the tile at its other end."""
    first_port: np.ndarray
    capacity: np.ndarray
    """How many users each resource takes in one slot."""
    stride: int
    """The latency of the slowest link."""
    hops: int
    """The links of latency 1 that a value may cross in one cycle."""
    missing: np.ndarray
    """Whether the crosspoint from one resource to another is; empty if all crossbars are full.

    A tile's registers are known here by their WRITE, and any tile's unit by the first tile's.
    """


@lru_cache(maxsize=8)
def build_mrrg(array: Array) -> Mrrg:
    count = len(array.tiles)
    links = np.array([(k.source, k.target, k.latency) for k in array.links], np.int32).reshape(-1, 3)
    ports = np.zeros((2, len(links)), PORT)
    first_port = np.zeros((2, count + 1), np.int32)
    for side in (0, 1):
        order = np.argsort(links[:, 1 - side], kind="stable")
        ports[side]["tile"], ports[side]["latency"] = links[order, side], links[order, 2]
        ports[side]["resource"] = 4 * count + order
        first_port[side] = np.searchsorted(links[order, 1 - side], np.arange(count + 1))
    distance = transit = _all_pairs(links, count)
    if array.hops > 1:
        in_one_cycle = np.argwhere(_all_pairs(links[links[:, 2] == 1], count) <= array.hops)
        transit = _all_pairs(np.vstack([links, np.insert(in_one_cycle, 2, 1, axis=1)], dtype=np.int32), count)
    tiles = [(register_files(t.registers), register_files(t.registers), t.registers, 1) for t in array.tiles]
    capacity = np.concatenate([np.ravel(tiles), np.ones(len(links))]).astype(np.int32)
    stride = int(links[:, 2].max(initial=1))
    return Mrrg(distance, transit, ports, first_port, capacity, stride, array.hops, _missing(array))


def _missing(array: Array) -> np.ndarray:
    first_link = 4 * len(array.tiles)
    size = (first_link + len(array.links)) * any(tile.missing_crosspoints for tile in array.tiles)
    missing = np.zeros((size, size), np.bool_)
    links: dict[tuple[spec.End, spec.End], int] = {wire: n for n, wire in enumerate(array.wires, first_link)}
    for number, tile in enumerate(array.tiles):
        own: dict[spec.End, int] = {spec.UNIT: UNIT, spec.REGISTERS: 4 * number + WRITE}
        for origin, goal in tile.missing_crosspoints:
            source = own[origin] if origin in own else links[origin, tile.position]
            missing[source, own[goal] if goal in own else links[tile.position, goal]] = True
    return missing


def _all_pairs(links: np.ndarray, tiles: int) -> np.ndarray:
    distance = np.full((tiles, tiles), FAR, np.int16)
    _shortest_paths(np.ascontiguousarray(links), distance)
    return distance


@entry
def _shortest_paths(links: np.ndarray, distance: np.ndarray) -> None:
    for origin in range(len(distance)):
        distance[origin, origin] = 0
    settled = False
    while not settled:
        settled = True
        for link in range(len(links)):
            source, target, latency = links[link, 0], links[link, 1], links[link, 2]
            for goal in range(len(distance)):
                if distance[target, goal] + latency < distance[source, goal]:
                    distance[source, goal] = distance[target, goal] + latency
                    settled = False
