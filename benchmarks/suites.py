"""The 62 kernels of PolyBench/C 4.2.1, MachSuite and CGRA-Bench, unedited, on both default arrays."""

import argparse
import re
import sys
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from time import process_time

from arch_space.build import build_array
from arch_space.spec import Array
from neura import flow
from neura.options import KernelSource
from userfiles.errors import InputError

SIZES = {"polybench": 30, "machsuite": 19, "cgra-bench": 13}
CGRA_BENCH = (
    *("adpcm_coder/adpcm.c", "adpcm_decoder/adpcm.c", "blowfish/bf_test.c", "dtw/dtw.cpp", "fir/fir.cpp"),
    *(f"{name}/{name}.c" for name in ("bicg", "conv", "fft", "gemm", "latnrm", "mvt", "relu", "spmv")),
)
ARRAYS = {"fitted": None, "mesh": build_array()}
"""That of `neura run`, and upstream's."""
Kernels = Iterator[tuple[str, KernelSource]]


def polybench(suite: Path) -> Kernels:
    utilities = suite / "utilities"
    for path in sorted(path for path in suite.rglob("*.c") if path.stem == path.parent.name):
        function = f"kernel_{path.stem.replace('-', '_')}"
        yield path.stem, KernelSource(path, function, defines=("MINI_DATASET",), includes=(utilities,))


def machsuite(suite: Path) -> Kernels:
    """With the files that its Makefiles name, so that each kernel runs on its own `input.data`."""
    common = suite / "common"
    for script in sorted(suite.glob("*/*/hls.tcl")):
        folder = script.parent
        function = re.findall(r"set_top (\w+)", script.read_text())[0]
        path = folder / (re.findall(r"KERN=(\w+)", (folder / "Makefile").read_text())[0] + ".c")
        others = (folder / "local_support.c", common / "support.c", common / "harness.c")
        yield str(folder.relative_to(suite)), KernelSource(path, function, includes=(common,), others=others)


def cgra_bench(suite: Path) -> Kernels:
    for path in (suite / "kernels" / name for name in CGRA_BENCH):
        if path.is_file():
            yield path.parent.name, KernelSource(path, defines=("MINI_DATASET",))


def outcome(source: KernelSource, array: Array | None) -> tuple[str, str]:
    try:
        done = flow.run(source, array)
    except InputError as error:
        return "not run" if "file not found" in str(error) else "refused", str(error)
    row = done.evaluation
    if not row.verified:
        return row.status, row.message
    return "verified", f"{row.cycles:>11,} cycles {len(row.phases):3} phases  {done.kernel.inputs_origin}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", type=Path, nargs="?", help=f"holds copies of the suites: {', '.join(SIZES)}"
    )
    parser.add_argument("--only", default="", metavar="PATTERN", help="such as machsuite/sort")
    parser.add_argument("--arrays", nargs="+", choices=ARRAYS, default=list(ARRAYS))
    arguments = parser.parse_args()
    if not arguments.folder:
        print(f"not run: give a folder that holds {', '.join(SIZES)}")
        return 1
    flow.warm_up()
    verified = dict.fromkeys(arguments.arrays, 0)
    for suite, kernels in zip(SIZES, (polybench, machsuite, cgra_bench), strict=True):
        found = dict(kernels(arguments.folder / suite))
        if len(found) < SIZES[suite]:
            print(f"{suite}: {SIZES[suite] - len(found)} kernels not run, since they are not in the copy")
        for (name, source), array in product(found.items(), arguments.arrays):
            if re.search(arguments.only, title := f"{suite}/{name}"):
                start = process_time()
                status, detail = outcome(source, ARRAYS[array])
                verified[array] += status == "verified"
                print(
                    f"{title:28} {array:6} {process_time() - start:5.1f} s  {status:9} {detail}", flush=True
                )
    for array, count in verified.items():
        print(f"{array}: {count} verified; the target is all {sum(SIZES.values())}")
    return min(verified.values()) < sum(SIZES.values())


if __name__ == "__main__":
    sys.exit(main())
