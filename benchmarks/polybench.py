"""PolyBench/C 4.2.1 on the reference arrays, beside release 0.1. Writes docs/polybench.md."""

import argparse
import csv
import os
import sys
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from suites import polybench

from arch_space.files import load_array
from arch_space.spec import Array
from arch_space.units import LATENCIES
from neura import flow

HERE = Path(__file__).resolve().parent
SCALABLE = ("gemm", "2mm", "3mm", "syrk", "doitgen", "covariance", "floyd-warshall", "jacobi-2d")
PAGE = """# PolyBench

`python benchmarks/polybench.py FOLDER` writes this page from a copy of PolyBench/C 4.2.1, unedited. Cycles
are the simulator's, on `benchmarks/reference4x4.yaml` with `-DMINI_DATASET` and default options. Every run is
verified. Each kernel is [versioned](compiler.md#loop-nests) for the sizes that its `main` passes. Useful
utilisation is the share of the array's slots that compute or access memory on valid data.

{table}

| Figure | Measured | Target |
|---|---:|---:|
{figures}

Ratios are geometric means. The last is with `-DSMALL_DATASET`, over {scalable}.
"""


class Result(NamedTuple):
    cycles: int
    useful: float
    seconds: float


def processor_seconds() -> float:
    """With clang's and the native run's."""
    return sum(os.times()[:4])


def measure(suite: Path, name: str, array: Array, size: str = "MINI") -> Result:
    source = replace(dict(polybench(suite))[name], defines=(f"{size}_DATASET",))
    start = processor_seconds()
    row = flow.run(source, array).evaluation
    if not (row.verified and row.cycles and row.useful_utilization):
        raise SystemExit(f"{name}: {row.status}: {row.message}")
    result = Result(row.cycles, row.useful_utilization, processor_seconds() - start)
    print(f"{name}, {size}, {len(array.tiles)} tiles: {result}", flush=True)
    return result


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=Path, nargs="?", help="a copy of PolyBench/C 4.2.1")
    suite = parser.parse_args().suite
    if not suite or not (suite / "utilities").is_dir():
        print("not run: give the folder of PolyBench/C 4.2.1")
        return 1
    with (HERE / "polybench_release.csv").open() as table:
        before = {row["name"]: int(row["cycles"]) for row in csv.DictReader(table)}
    small, large = (load_array(HERE / f"reference{side}x{side}.yaml") for side in (4, 8))
    pipelined = replace(small, timings=tuple(sorted(LATENCIES["realistic"].items())))
    flow.warm_up()
    now = {name: measure(suite, name, small) for name in before}
    scaling = [
        measure(suite, n, small, "SMALL").cycles / measure(suite, n, large, "SMALL").cycles for n in SCALABLE
    ]
    slower = {name: measure(suite, name, pipelined).cycles for name in before}

    gains = [before[name] / result.cycles for name, result in now.items()]
    lines = [
        "| Kernel | Release 0.1 | Cycles | Gain | Useful utilisation | With `latencies: realistic` |",
        "|---|---:|---:|---:|---:|---:|",
        *(
            f"| {name} | {before[name]:,} | {cycles:,} | {gain:.1f}× | {useful:.0%} | {slower[name]:,} |"
            for (name, (cycles, useful, _)), gain in zip(now.items(), gains, strict=True)
        ),
    ]
    figures = [
        ("Gain over release 0.1", geometric_mean(gains), "≥", 3),
        ("Least gain of any kernel", min(gains), "≥", 1),
        (
            "Slowest whole flow, in seconds of processor time",
            max(result.seconds for result in now.values()),
            "≤",
            5,
        ),
        (
            "Realistic latencies over unit ones",
            geometric_mean(slower[n] / now[n].cycles for n in now),
            "≤",
            1.4,
        ),
        ("Gain from 4×4 to 8×8", geometric_mean(scaling), "≥", 2.5),
    ]
    page = PAGE.format(
        table="\n".join(lines),
        figures="\n".join(
            f"| {what} | {value:.2f} | {way} {target} |" for what, value, way, target in figures
        ),
        scalable=", ".join(SCALABLE),
    )
    (HERE.parent / "docs" / "polybench.md").write_text(page, encoding="utf-8")
    print(page)
    return any(value < target if way == "≥" else value > target for _, value, way, target in figures)


if __name__ == "__main__":
    sys.exit(main())
