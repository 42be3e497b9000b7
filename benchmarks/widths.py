"""The bundled kernels' cycles at each word width, and random programs on 16 and 32 bits."""

import argparse
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.agreement import write_kernel
from support.random_programs import random_program

from arch_space.build import build_array
from neura import flow, kernels
from neura.flow.evaluation import Evaluation
from neura.frontend.load import Kernel, load_kernel
from neura.options import CompileOptions, MapOptions

CONFIG_WORDS = {64: 64, 32: 64, 16: 256}
"""A 32-bit division on 16-bit words is a recurrence of about 200 cycles."""
MOST_AT_32_BITS = 1.05
SETTINGS = CompileOptions("baseline"), CompileOptions(unroll=1), CompileOptions(unroll=3)


def evaluation(kernel: Kernel, options: CompileOptions, **parameters: int) -> Evaluation:
    array = build_array(**parameters)
    compiled = flow.compile_kernel(kernel, options, flow.Target.of(array))
    return flow.evaluate(compiled, array, MapOptions()).evaluation


def bundled_kernels() -> bool:
    cycles: dict[int, list[int]] = {bits: [] for bits in CONFIG_WORDS}
    print(f"{'cycles at':16}", *(f"{bits:3} bits" for bits in cycles))
    for name in (name for name in kernels.names() if kernels.bundled(name).inputs):
        kernel = load_kernel(kernels.bundled(name))
        for bits, words in CONFIG_WORDS.items():
            row = evaluation(kernel, CompileOptions(), word_bits=bits, config_words=words)
            if not (row.verified and row.cycles):
                print(f"{name} at {bits} bits: {row.status}: {row.message}")
                return False
            cycles[bits].append(row.cycles)
        print(f"{name:16}", *(f"{column[-1]:8,}" for column in cycles.values()), flush=True)
    ratios = {bits: geometric_mean(column) / geometric_mean(cycles[64]) for bits, column in cycles.items()}
    print(
        f"32 bits take {ratios[32]:.3f} of the cycles of 64 (target {MOST_AT_32_BITS}), 16 {ratios[16]:.2f}"
    )
    return ratios[32] <= MOST_AT_32_BITS


def random_programs(seeds: range) -> bool:
    """A program that an array cannot hold was still checked in the dataflow interpreter."""
    simulated = too_large = 0
    with tempfile.TemporaryDirectory() as scratch:
        for seed in seeds:
            kernel = load_kernel(write_kernel(Path(scratch), *random_program(seed)))
            for bits in (16, 32):
                options = SETTINGS[seed % len(SETTINGS)]
                row = evaluation(kernel, options, word_bits=bits, registers=128, config_words=1024)
                simulated += row.verified
                too_large += row.status in ("unmappable", "not_found")
                if not row.verified:
                    print(f"seed {seed} at {bits} bits: {row.status}: {row.message}", flush=True)
    print(f"of {2 * len(seeds)} runs, {simulated} agree in the simulator and {too_large} did not map")
    return simulated + too_large == 2 * len(seeds)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=500, help="random programs")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--no-kernels", action="store_true")
    options = parser.parse_args()
    passed = options.no_kernels or bundled_kernels()
    return not (random_programs(range(options.first, options.first + options.count)) and passed)


if __name__ == "__main__":
    sys.exit(main())
