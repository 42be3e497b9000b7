"""Native code, both interpreters and the simulator on random C programs, under each compiler setting."""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.affine_nests import affine_program
from support.agreement import ROOMY_ARRAYS, SETTINGS, disagreements, write_kernel
from support.random_programs import random_program

TARGET = 5000
ARRAYS = (*ROOMY_ARRAYS, None)
"""The last is fitted to each program."""
AFFINE_EVERY = 4
"""One program in so many is made of affine nests."""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=100, help=f"the whole check takes {TARGET}")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument(
        "--rotate",
        action="store_true",
        help="run each program under `baseline` and one other setting, in turn",
    )
    parser.add_argument(
        "--keep", type=Path, help="a folder for the source and inputs of each failing program"
    )
    options = parser.parse_args()
    failures: Counter[str] = Counter()
    runs: Counter[str] = Counter()
    plain, *optimised = SETTINGS
    agreed = 0
    with tempfile.TemporaryDirectory() as scratch:
        for done, seed in enumerate(range(options.first, options.first + options.count), start=1):
            program = affine_program(seed) if seed % AFFINE_EVERY == 1 else random_program(seed)
            array = ARRAYS[seed % len(ARRAYS)]
            settings = [plain, optimised[seed % len(optimised)]] if options.rotate else list(SETTINGS)
            source = write_kernel(Path(scratch), *program)
            found = disagreements(source, array, settings)
            runs.update(settings)
            agreed += not found
            failures.update(found.keys())
            for stage, cause in found.items():
                print(f"seed {seed}, {stage}: {cause}", flush=True)
            if found and options.keep:
                (options.keep / str(seed)).mkdir(parents=True, exist_ok=True)
                write_kernel(options.keep / str(seed), *program)
            elif found:
                print(program.source, flush=True)
            if done % 250 == 0:
                print(f"{agreed} of {done} so far", file=sys.stderr, flush=True)
    print(f"{agreed} of {options.count} programs agree (target: all of {TARGET})")
    for stage in runs | failures:
        print(f"  {stage}: {failures[stage]} of {runs[stage] or options.count} failed")
    return agreed != options.count


if __name__ == "__main__":
    sys.exit(main())
