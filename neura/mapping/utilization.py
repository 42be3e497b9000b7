"""How full a mapping leaves the array."""

from collections import Counter
from typing import NamedTuple

from arch_space.spec import Array
from neura.mapping.graph import Graph
from neura.mapping.legality import claims
from neura.mapping.result import Mapping


class Utilization(NamedTuple):
    """Occupied slots over resources times II; 0 where the array has no such resource."""

    fu: float
    link: float
    register: float


def utilization(graph: Graph, array: Array, mapping: Mapping) -> Utilization:
    occupied = Counter(kind for kind, _, _ in {claim[:3] for claim in claims(graph, array, mapping)})
    resources = {
        "tile": len(array.tiles),
        "link": len(array.links),
        "register": sum(tile.registers for tile in array.tiles),
    }
    return Utilization(*(occupied[kind] / (max(count, 1) * mapping.ii) for kind, count in resources.items()))
