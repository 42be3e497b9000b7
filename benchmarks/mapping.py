"""II and mapping time on upstream's graphs, against the bounds and upstream's recorded figures."""

import csv
import sys
from pathlib import Path
from statistics import geometric_mean

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support import SHARED
from support.graphs import upstream_graph

from arch_space.files import load_array
from neura.errors import NotFound
from neura.mapping.mapper import map_graph
from neura.mapping.result import MapResult
from neura.options import MapOptions

Runs = list[tuple[dict[str, str], MapResult]]


def run(arch: str, mapper: str) -> Runs:
    """A graph may stay unmapped only under `heuristic`, and only where upstream's failed too."""
    array, runs = load_array(SHARED / "arch" / f"{arch}.yaml"), []
    for row in csv.DictReader((SHARED / "graphs" / "baseline.csv").read_text().splitlines()):
        if row["arch"] == arch:
            try:
                runs.append((row, map_graph(upstream_graph(row["name"]), array, MapOptions(mapper))))
            except NotFound:
                if mapper != "heuristic" or row["upstream_ii"]:
                    raise
    return runs


def over_bound(runs: Runs, *, dense: bool) -> float:
    chosen = [(row, result) for row, result in runs if row["name"].startswith("dense") == dense]
    return geometric_mean(result.mapping.ii / int(row["bound"]) for row, result in chosen)


def over_upstream(runs: Runs) -> float:
    return geometric_mean(r.mapping.ii / int(row["upstream_ii"]) for row, r in runs if row["upstream_ii"])


def times_faster(runs: Runs) -> float:
    return geometric_mean(float(row["upstream_seconds"]) / r.seconds for row, r in runs if row["upstream_ii"])


def main() -> int:
    if not SHARED.is_dir():
        print("not run: upstream's graphs are not beside the checkout")
        return 1
    small, large, listed = run("mesh4x4", "anneal"), run("mesh8x8", "anneal"), run("mesh4x4", "heuristic")
    ceilings = [
        ("anneal, 4x4: II over bound, kernels", over_bound(small, dense=False), 1.0),
        ("anneal, 4x4: II over bound, dense graphs", over_bound(small, dense=True), 1.1),
        ("anneal, 8x8: II over bound, dense graphs", over_bound(large, dense=True), 1.05),
        ("heuristic, 4x4: II over upstream's", over_upstream(listed), 1.0),
    ]
    floors = [
        ("anneal, 4x4: times faster than upstream", times_faster(small), 300),
        ("heuristic, 4x4: times faster than upstream", times_faster(listed), 20),
    ]
    for name, figure, target in ceilings:
        print(f"{name:44} {figure:7.3f}  (target: at most {target:.2f})")
    for name, figure, target in floors:
        print(f"{name:44} {figure:7.0f}  (target: at least {target})")
    return any(f > target for _, f, target in ceilings) or any(f < target for _, f, target in floors)


if __name__ == "__main__":
    sys.exit(main())
