"""Each floating-point unit's Verilog against NumPy, bit for bit, on random and edge operands."""

import argparse
import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support.unit_bench import Bench, differences_from_numpy, forms, operands_for

from arch_space.build import build_array
from neura.rtl.units import units_of


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=1_000_000, help="operands for each operation and width")
    parser.add_argument("--latencies", default="realistic")
    options, rng, wrong = parser.parse_args(), np.random.default_rng(1), 0
    for bits in (32, 64):
        array = build_array(word_bits=bits, float_bits=bits, latencies=options.latencies)
        for unit in units_of(array.tiles[0].units, array):
            if unit.name.startswith("float"):
                bench = Bench(unit)
                differences = [
                    len(differences_from_numpy(bench, *form, *operands_for(rng, *form, options.count)))
                    for form in forms(unit)
                ]
                wrong += sum(differences)
                checked = f"{len(differences)} forms x {options.count:,} operands"
                print(f"binary{bits} {unit.name}: {checked}, {sum(differences)} differ", flush=True)
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main())
