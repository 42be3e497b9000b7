"""Cycles of the bundled kernels beside upstream's, and how long the flow takes. Writes docs/cycles.md."""

import csv
import sys
from pathlib import Path
from statistics import geometric_mean, median
from time import perf_counter

from arch_space.build import build_array
from arch_space.spec import Array
from neura import flow, kernels
from neura.options import CompileOptions

HERE = Path(__file__).resolve().parent
PARALLEL = ("axpy", "conv3x3", "dct8", "gemm", "gemv", "jacobi2d", "relu", "sobel")
MESH, UPSTREAM_SET = build_array(), build_array(instruction_set="upstream")
SETTINGS = {
    "`upstream` set, `unroll: 1`": (UPSTREAM_SET, CompileOptions(unroll=1)),
    "`upstream` set": (UPSTREAM_SET, CompileOptions()),
    "`baseline`": (MESH, CompileOptions("baseline")),
    "`unroll: 1`": (MESH, CompileOptions(unroll=1)),
    "Default": (MESH, CompileOptions()),
    "On 8×8": (build_array(8, 8), CompileOptions()),
}
PAGE = """# Cycles of the bundled kernels

`python benchmarks/kernels.py` writes this page. Our cycles are the simulator's, on each kernel's bundled
inputs, and every run is verified. The array is upstream's 4×4 mesh unless a column says otherwise.

Upstream has no simulator, so its cycles are `(waves - 1) × II` plus the length of its schedule, at commit
02ca318 after clang `-O3` without vectorising or unrolling. That flatters it, since it does not order memory
accesses. A dash is a kernel that cannot be lowered or mapped.

The compiler was tuned on these kernels. Only the [`upstream` set](upstream.md#the-instruction-set-upstream)
keeps to upstream's hardware: the other columns use counters and addressing that it lacks. Upstream does not
unroll here, so `unroll: 1` compares like with like.

{table}

| Figure | Measured | Target |
|---|---:|---:|
{figures}

Speed-ups are geometric means over the kernels that upstream maps. The parallel kernels are {parallel}.
"""


def measure(name: str, array: Array, options: CompileOptions) -> tuple[int, float]:
    """No cycles for a kernel that the instruction set `upstream` cannot hold."""
    start = perf_counter()
    row = flow.run(kernels.bundled(name), array, options).evaluation
    if array is UPSTREAM_SET and row.status in ("unmappable", "not_found"):
        return 0, 0
    if not (row.verified and row.cycles):
        raise SystemExit(f"{name}: {row.status}: {row.message}")
    return row.cycles, perf_counter() - start


def main() -> int:
    with (HERE / "upstream_kernels.csv").open() as table:
        upstream = {row["name"]: int(row["upstream_cycles"]) for row in csv.DictReader(table)}
    names = [name for name in kernels.names() if kernels.bundled(name).inputs]
    flow.warm_up()
    runs = [{name: measure(name, *setting) for name in names} for setting in SETTINGS.values()]
    columns = [{name: cycles for name, (cycles, _) in run.items()} for run in runs]

    plain_rolled, plain, _, rolled, full, large = columns
    rows = [["Kernel", "Upstream", *SETTINGS, "Speed-up"], ["---", *["---:"] * (len(SETTINGS) + 2)]]
    for name in names:
        theirs = [f"{upstream[name]:,}", f"{upstream[name] / full[name]:.1f}×"] if name in upstream else "––"
        rows.append(
            [
                name,
                theirs[0],
                *(f"{column[name]:,}" if column[name] else "–" for column in columns),
                theirs[1],
            ]
        )
    figures = {
        "Speed-up over upstream": (geometric_mean(upstream[n] / full[n] for n in upstream), "≥ 4"),
        "The same with `unroll: 1`": (geometric_mean(upstream[n] / rolled[n] for n in upstream), "≥ 2.5"),
        "With the instruction set `upstream`": (
            geometric_mean(upstream[n] / plain[n] for n in upstream),
            "≥ 1",
        ),
        "With that and `unroll: 1`": (geometric_mean(upstream[n] / plain_rolled[n] for n in upstream), "≥ 1"),
        "Least speed-up of any kernel": (min(upstream[n] / full[n] for n in upstream), "≥ 1"),
        "Speed-up from 4×4 to 8×8, parallel kernels": (
            geometric_mean(full[n] / large[n] for n in PARALLEL),
            "≥ 1.5",
        ),
        "Greatest slow-down from 4×4 to 8×8": (max(large[n] / full[n] for n in names), "≤ 1.05"),
    }
    page = PAGE.format(
        table="\n".join(f"| {' | '.join(row)} |" for row in rows),
        figures="\n".join(
            f"| {what} | {value:.2f} | {target} |" for what, (value, target) in figures.items()
        ),
        parallel=", ".join(PARALLEL),
    )
    (HERE.parent / "docs" / "cycles.md").write_text(page, encoding="utf-8")
    seconds = [seconds for _, seconds in runs[list(SETTINGS).index("Default")].values()]
    print(
        f"{page}\nwhole flow, warm: median {median(seconds):.2f} s (target 1 s), slowest {max(seconds):.2f} s"
    )
    missed = [
        value < float(target[2:]) if target[0] == "≥" else value > float(target[2:])
        for value, target in figures.values()
    ]
    return any(missed) or median(seconds) > 1


if __name__ == "__main__":
    sys.exit(main())
