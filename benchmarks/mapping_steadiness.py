"""Whether the II depends on the seed or on a graph's order, and whether more hardware ever makes it worse."""

import sys
from itertools import permutations
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support import SHARED
from support.graphs import loop_body, shuffled, upstream_graph

from arch_space.build import build_array
from arch_space.spec import Array
from neura.errors import NotFound, Unmappable
from neura.mapping.graph import Graph
from neura.mapping.mapper import map_graph
from neura.options import MapOptions

RUNS = 10
DESIGNS = [
    (side, topology, registers)
    for side in (3, 4, 6, 8)
    for topology in ("mesh", "king_mesh")
    for registers in (8, 32)
]


def ii(graph: Graph, array: Array, seed: int = 0) -> float:
    try:
        return map_graph(graph, array, MapOptions(seed=seed)).mapping.ii
    except (NotFound, Unmappable):
        return float("inf")


def share_at_best(graphs: list[Graph], array: Array) -> float:
    at_best = 0
    for graph in graphs:
        found = [ii(graph, array, seed) for seed in range(RUNS)]
        found += [ii(shuffled(graph, seed), array) for seed in range(RUNS)]
        at_best += found.count(min(found))
    return at_best / (2 * RUNS * len(graphs))


def inversions(graphs: list[Graph]) -> tuple[int, int]:
    """Among pairs in which one array contains the other, those in which it has the larger II."""
    pairs = [
        (small, large)
        for small, large in permutations(DESIGNS, 2)
        if small[0] <= large[0] and small[1] in ("mesh", large[1]) and small[2] <= large[2]
    ]
    worse = 0
    for graph in graphs:
        found = {design: ii(graph, build_array(design[0], *design)) for design in DESIGNS}
        worse += sum(found[large] > found[small] for small, large in pairs)
    return worse, len(pairs) * len(graphs)


def main() -> int:
    graphs = [upstream_graph(path.stem) for path in sorted(SHARED.glob("graphs/*.mlir"))]
    graphs += [loop_body(size, size) for size in (30, 48, 64, 80, 110, 140)]
    shares = {name: share_at_best(graphs, build_array(topology=name)) for name in ("mesh", "king_mesh")}
    for name, share in shares.items():
        print(f"4x4 {name}: {share:.1%} of {2 * RUNS * len(graphs)} runs give the best II (target: 95%)")
    worse, pairs = inversions(graphs)
    print(f"more hardware, worse II: {worse} of {pairs} pairs, {worse / pairs:.2%} (target: at most 1%)")
    return min(shares.values()) < 0.95 or worse > 0.01 * pairs


if __name__ == "__main__":
    sys.exit(main())
