"""How well `unroll: auto` chooses: beside every fixed factor, and on arrays that differ in one resource."""

import argparse
import sys
from functools import cache
from itertools import pairwise
from pathlib import Path

from arch_space.build import build_array
from arch_space.files import load_array
from arch_space.spec import Array
from neura import flow, kernels
from neura.frontend.load import load_kernel
from neura.options import CompileOptions, MapOptions

HERE = Path(__file__).resolve().parent
TOLERANCE = 1.05
FACTORS = (1, 2, 3, 4, 6, 8, 12, 16, 32, 64)
LADDERS = {
    "tiles": [build_array(side, side) for side in (3, 4, 6)],
    "configuration words": [build_array(config_words=words) for words in (10, 20, 64)],
    "registers": [build_array(registers=count) for count in (8, 16, 32)],
    "memory tiles": [build_array(memory_tiles=where) for where in ("left", "left_top", "all")],
    "links": [build_array(4, 4, topology) for topology in ("mesh", "king_mesh")],
    "banks": [build_array(banks=count) for count in (4, 8, 16)],
}


@cache
def compiled(name: str, options: CompileOptions, target: flow.Target) -> flow.Compiled:
    return flow.compile_kernel(load_kernel(kernels.bundled(name)), options, target)


@cache
def cycles(name: str, array: Array, options: CompileOptions) -> float:
    row = flow.evaluate(compiled(name, options, flow.Target.of(array)), array, MapOptions()).evaluation
    if row.status == "mismatch":
        raise SystemExit(f"{name}: {row.message}")
    return row.cycles or float("inf")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", help="bundled kernels; by default all")
    names = parser.parse_args().kernels or [name for name in kernels.names() if kernels.bundled(name).inputs]
    reference = load_array(HERE / "reference4x4.yaml")
    near = pairs = worse = 0
    for name in names:
        auto = cycles(name, reference, CompileOptions())
        fixed, factor = min((cycles(name, reference, CompileOptions(unroll=n)), n) for n in FACTORS)
        near += auto <= TOLERANCE * fixed
        print(f"{name}: auto {auto}, unroll {factor} {fixed}", flush=True)
        for resource, arrays in LADDERS.items():
            for less, more in pairwise(cycles(name, array, CompileOptions()) for array in arrays):
                pairs, worse = pairs + 1, worse + (more > TOLERANCE * less)
                if more > TOLERANCE * less:
                    print(f"  more {resource}: from {less} to {more} cycles", flush=True)
    print(f"auto is within 5% of the best fixed factor on {near} of {len(names)} kernels (target 95%)")
    print(f"more of a resource costs over 5% in {worse} of {pairs} pairs (target 1%)")
    return near < 0.95 * len(names) or worse > 0.01 * pairs


if __name__ == "__main__":
    sys.exit(main())
