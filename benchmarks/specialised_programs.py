"""Random C programs on arrays that have found units, four lanes and 2 to 4 hops all at once."""

import argparse
import random
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.agreement import write_kernel
from support.narrow_loops import narrow_program
from support.random_programs import random_program

from arch_space.build import build_array
from arch_space.custom_entries import with_custom_units
from arch_space.custom_units import CUSTOM_UNITS
from arch_space.pruning import crosspoints
from arch_space.spec import Array
from neura import flow
from neura.flow.mining import find_units
from neura.frontend.load import load_kernel
from neura.ir.opcodes import PACKED
from neura.options import CompileOptions, MapOptions


def array_for(seed: int) -> Array:
    """One in five also lacks some crosspoints, and has a tile with few words."""
    rng = random.Random(seed)
    array = build_array(
        topology=rng.choice(["mesh", "mesh", "torus", "king_mesh"]),
        config_words=128,
        hops=rng.randint(2, 4),
        lanes=4,
        word_bits=rng.choice([32, 64]),
        banks=rng.choice([None, 4]),
    )
    if seed % 5:
        return array
    tiles = [
        replace(one, missing_crosspoints=frozenset(rng.sample(crosspoints(one, array), 2)))
        for one in array.tiles
    ]
    return replace(array, tiles=(*tiles[:-1], replace(tiles[-1], config_words=8)))


def features(outcome: flow.Outcome) -> set[str]:
    names = {op.name for phase in outcome.phases for op in phase.graph.ops}
    hops = (hop for phase in outcome.phases for route in phase.mapped.mapping.routes for hop in route)
    used = {
        "a found unit": names.intersection(CUSTOM_UNITS),
        "packed arithmetic": names & PACKED,
        "several links in a cycle": any(hop.cycles == 0 for hop in hops),
    }
    return {name for name, is_used in used.items() if is_used}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    options = parser.parse_args()
    agreed, used = 0, Counter[str]()
    with tempfile.TemporaryDirectory() as scratch:
        for seed in range(options.first, options.first + options.count):
            program = narrow_program(seed) if seed % 2 else random_program(seed)
            kernel, array = load_kernel(write_kernel(Path(scratch), *program)), array_for(seed)
            array = with_custom_units(array, [unit.entry for unit in find_units([kernel], array, 2)])
            setting = CompileOptions(unroll=("auto", 1, 2)[seed % 3])
            outcome = flow.evaluate(
                flow.Compiled(kernel, setting, flow.Target.of(array)), array, MapOptions(effort=0.25)
            )
            agreed += outcome.evaluation.verified
            used.update(features(outcome))
            if not outcome.evaluation.verified:
                print(f"seed {seed}: {outcome.evaluation.status}: {outcome.evaluation.message}", flush=True)
    print(f"{agreed} of {options.count} programs agree with native code in the simulator (target: all)")
    for name, count in sorted(used.items()):
        print(f"  {count} use {name}")
    return agreed != options.count


if __name__ == "__main__":
    sys.exit(main())
