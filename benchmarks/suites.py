"""The 62 kernels of PolyBench/C 4.2.1, MachSuite and CGRA-Bench, unedited, on the default array."""

import argparse
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from time import process_time

from arch_space.build import build_array
from neura import flow
from neura.options import KernelSource
from userfiles.errors import InputError

SIZES = {"polybench": 30, "machsuite": 19, "cgra-bench": 13}
CGRA_BENCH = (
    *("adpcm_coder/adpcm.c", "adpcm_decoder/adpcm.c", "blowfish/bf_test.c", "dtw/dtw.cpp", "fir/fir.cpp"),
    *(f"{name}/{name}.c" for name in ("bicg", "conv", "fft", "gemm", "latnrm", "mvt", "relu", "spmv")),
)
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


def outcome(source: KernelSource) -> tuple[str, str]:
    try:
        done = flow.run(source, build_array())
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
    arguments = parser.parse_args()
    if not arguments.folder:
        print(f"not run: give a folder that holds {', '.join(SIZES)}")
        return 1
    flow.warm_up()
    verified = 0
    for suite, kernels in zip(SIZES, (polybench, machsuite, cgra_bench), strict=True):
        found = dict(kernels(arguments.folder / suite))
        if len(found) < SIZES[suite]:
            print(f"{suite}: {SIZES[suite] - len(found)} kernels not run, since they are not in the copy")
        for name, source in found.items():
            if re.search(arguments.only, f"{suite}/{name}"):
                start = process_time()
                status, detail = outcome(source)
                verified += status == "verified"
                print(
                    f"{f'{suite}/{name}':28} {process_time() - start:5.1f} s  {status:9} {detail}", flush=True
                )
    print(f"{verified} verified; the target is all {sum(SIZES.values())}")
    return verified < sum(SIZES.values())


if __name__ == "__main__":
    sys.exit(main())
