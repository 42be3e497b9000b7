"""Cycles of the bundled kernels on banked memory, over their cycles on memory without conflicts."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean

from arch_space.files import load_array
from arch_space.spec import Array
from neura import flow, kernels
from neura.frontend.load import load_kernel
from neura.options import CompileOptions, MapOptions

TARGETS = {8: 1.10}


def measure(name: str, arrays: list[Array]) -> list[int]:
    """Each run is verified, and takes no fewer cycles than the bound that a search would prune it by."""
    kernel, cycles = load_kernel(kernels.bundled(name)), []
    targets = {flow.Target.of(array) for array in arrays}
    compiled = {target: flow.compile_kernel(kernel, CompileOptions(), target) for target in targets}
    for array in arrays:
        own = compiled[flow.Target.of(array)]
        row = flow.evaluate(own, array, MapOptions()).evaluation
        if not (row.verified and row.cycles and row.cycles >= flow.bound(own, array).cycles):
            raise SystemExit(
                f"{name}, {array.banks} banks: {row.status} in {row.cycles} cycles: {row.message}"
            )
        cycles.append(row.cycles)
    print(f"{name:16}", *(f"{count:8}" for count in cycles), flush=True)
    return cycles


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("banks", type=int, nargs="*", default=[16, 8, 4, 2])
    counts = parser.parse_args().banks
    ideal = load_array(Path(__file__).with_name("reference4x4.yaml"))
    arrays = [ideal, *(replace(ideal, banks=count) for count in counts)]
    print(f"{'banks':16}", *(f"{count:>8}" for count in ("ideal", *counts)))
    rows = [measure(name, arrays) for name in kernels.names() if kernels.bundled(name).inputs]
    ratios = {count: geometric_mean(row[n] / row[0] for row in rows) for n, count in enumerate(counts, 1)}
    for count, ratio in ratios.items():
        target = f"  (target: at most {TARGETS[count]:.2f})" if count in TARGETS else ""
        print(f"{count} banks: {ratio:.3f} times the cycles, over {len(rows)} kernels{target}")
    return any(ratios.get(count, 0) > target for count, target in TARGETS.items())


if __name__ == "__main__":
    sys.exit(main())
