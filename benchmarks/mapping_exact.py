"""The other strategies against the proven optimum, on graphs of up to 20 operations on 2x2 and 3x3 meshes."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support import SHARED
from support.graphs import loop_body, upstream_graph

from arch_space.build import build_array
from neura.mapping.mapper import map_graph
from neura.options import MapOptions


def main() -> int:
    graphs = [upstream_graph(path.stem) for path in sorted(SHARED.glob("graphs/*.mlir"))]
    graphs += [loop_body(size, 100 * size + n, memory=n / 10) for size in range(4, 21) for n in range(1, 7)]
    cases = [(graph, build_array(side, side)) for graph in graphs if len(graph.ops) <= 20 for side in (2, 3)]
    settled = above = beaten = matched = 0
    for graph, array in cases:
        exact, anneal, listed = (
            map_graph(graph, array, MapOptions(m)) for m in ("exact", "anneal", "heuristic")
        )
        settled += exact.optimal
        above += exact.optimal and exact.mapping.ii > exact.bounds.mii
        beaten += min(anneal.mapping.ii, listed.mapping.ii) < exact.mapping.ii
        matched += anneal.mapping.ii == exact.mapping.ii
    print(f"exact settles {settled} of {len(cases)} cases (target: all)")
    print(f"the optimum is above the bound in {above}")
    print(f"another strategy beats it in {beaten} (target: 0)")
    print(f"anneal matches it in {matched / len(cases):.1%} (target: at least 95%)")
    return settled < len(cases) or beaten > 0 or matched < 0.95 * len(cases)


if __name__ == "__main__":
    sys.exit(main())
