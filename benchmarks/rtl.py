"""The bundled kernels and random programs on the RTL of six arrays: results, cycles and time."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.agreement import write_kernel
from support.random_programs import random_program
from support.rtl_arrays import ARRAYS, check_of

from arch_space.build import build_array
from arch_space.files import array_yaml
from neura import flow, kernels
from neura.frontend.load import load_kernel
from neura.options import CompileOptions, MapOptions

PROGRAMS = 500
FIRST_SECONDS, LATER_SECONDS = 120, 5


def fault(kernel, array, options):
    outcome = flow.evaluate(
        flow.compile_kernel(kernel, options, flow.Target.of(array)), array, MapOptions(effort=0.25)
    )
    row = outcome.evaluation
    return check_of(outcome).run().fault if row.status == "ok" else f"{row.status}: {row.message}"


def bundled_kernels():
    loaded = [load_kernel(source) for source in map(kernels.bundled, kernels.names()) if source.inputs]
    faults = 0
    for name, array in ARRAYS.items():
        found = {kernel.name: cause for kernel in loaded if (cause := fault(kernel, array, CompileOptions()))}
        print(
            f"{name}: {len(loaded) - len(found)} of {len(loaded)} agree",
            *found.items(),
            sep="\n  ",
            flush=True,
        )
        faults += len(found)
    return faults


def random_programs(seeds):
    arrays, faults = list(ARRAYS.items()), 0
    with tempfile.TemporaryDirectory() as scratch:
        for seed in seeds:
            kernel, (name, array) = (
                load_kernel(write_kernel(Path(scratch), *random_program(seed))),
                arrays[seed % len(arrays)],
            )
            if cause := fault(
                kernel, array, CompileOptions("baseline" if seed % 5 == 0 else "full", 1 + seed % 5 // 4)
            ):
                print(f"seed {seed} on {name}: {cause}", flush=True)
                faults += 1
    print(f"{len(seeds) - faults} of {len(seeds)} random programs agree (target: all of {PROGRAMS})")
    return faults


def command_times():
    """With an empty cache of our own, but numba's code compiled."""
    flow.warm_up()
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "array.yaml").write_text(array_yaml(build_array(config_words=64, banks=8)))
        missed = 0
        for kernel, which, target in (("fir", "first", FIRST_SECONDS), ("conv3x3", "later", LATER_SECONDS)):
            command = [
                Path(sys.executable).with_name("neura"),
                "run",
                kernel,
                "--arch",
                "array.yaml",
                "--rtl",
                "--out",
                kernel,
            ]
            start, before = time.perf_counter(), os.times()
            subprocess.run(
                command,
                cwd=scratch,
                env=os.environ | {"XDG_CACHE_HOME": scratch},
                check=True,
                capture_output=True,
            )
            seconds, used = time.perf_counter() - start, sum(os.times()[2:4]) - sum(before[2:4])
            print(f"{which} --rtl run, 4x4: {seconds:.1f} s, {used:.1f} s of processor (target: {target} s)")
            missed += seconds > target
    return missed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="kernels, programs or times; by default all")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=PROGRAMS)
    options = parser.parse_args()
    seeds = range(options.first, options.first + options.count)
    parts = {"times": command_times, "kernels": bundled_kernels, "programs": lambda: random_programs(seeds)}
    sys.exit(any([parts[name]() for name in options.parts or parts]))  # noqa: C419 - all of them run
