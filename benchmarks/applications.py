"""Whole applications on the reference array: beside their parts, and with data larger than the scratchpad."""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from arch_space.build import build_array
from arch_space.files import load_array
from arch_space.spec import Array
from neura import flow, kernels
from neura.flow.evaluation import Evaluation
from neura.flow.on_rtl import rtl_check
from neura.frontend.load import load_kernel
from neura.options import CompileOptions, KernelSource, MapOptions

HERE = Path(__file__).resolve().parent
SOURCES = HERE / "applications"
REFERENCE = load_array(HERE / "reference4x4.yaml")
SCRATCHPAD = 16384

Figure = tuple[str, float, float]
"""What it is, as measured, and the most that it may be."""


def verified(outcome: flow.Outcome) -> Evaluation:
    if not (row := outcome.evaluation).verified:
        raise SystemExit(f"{outcome.kernel.name}: {row.status}: {row.message}")
    return row


def cycles(source: KernelSource, array: Array = REFERENCE) -> int:
    return verified(flow.run(source, array)).cycles or 0


def parts() -> Iterator[Figure]:
    whole = cycles(kernels.bundled("keyword_spotter"))
    stages = sum(cycles(KernelSource(path)) for path in sorted(SOURCES.glob("kws_*.c")))
    yield "keyword spotter, cycles", whole, 45_000
    yield f"keyword spotter over its stages alone, which take {stages:,}", whole / stages, 1.1
    first, second, both = (
        cycles(KernelSource(SOURCES / "two_loops.c", defines=(f"STAGE={n}",))) for n in (1, 2, 3)
    )
    yield f"two loops, {both:,} cycles, over each alone", both / (first + second), 1.1


def uncut(polybench: Path | None) -> Iterator[Figure]:
    """Against the same compiler with the kernel as one phase, where the array holds that."""
    sources = {name: source for name in kernels.names() if (source := kernels.bundled(name)).inputs}
    for path in sorted(polybench.rglob("*.h")) if polybench else ():
        if path.parent.name == path.stem:
            function, includes = f"kernel_{path.stem.replace('-', '_')}", (Path(str(polybench), "utilities"),)
            sources[path.stem] = KernelSource(
                path.with_suffix(".c"), function, None, ("MINI_DATASET",), includes
            )
    ratios = {}
    for name, source in sources.items():
        compiled = flow.compile_kernel(load_kernel(source), CompileOptions(), flow.Target.of(REFERENCE))
        row = verified(flow.evaluate(compiled, REFERENCE, MapOptions()))
        compiled.partitions = [compiled.uncut()]
        single = flow.evaluate(compiled, REFERENCE, MapOptions()).evaluation
        if row.cycles and single.cycles and len(single.phases) == 1:
            ratios[name] = row.cycles / single.cycles
    worst = max(ratios, key=ratios.__getitem__)
    yield f"worst of {len(ratios)} kernels over one phase: {worst}", ratios[worst], 1.03


def streaming(types: list[str]) -> Iterator[Figure]:
    """The least traffic reads each input once and writes the output once."""
    for name in ("product", "filter"):
        for type in types:
            source = KernelSource(SOURCES / f"{name}.c", defines=(f"T={type}",))
            compiled = flow.Compiled(load_kernel(source), CompileOptions(), flow.Target.of(REFERENCE))
            free, small = (
                verified(flow.evaluate(compiled, replace(REFERENCE, memory_bytes=size), MapOptions()))
                for size in (None, SCRATCHPAD)
            )
            traffic = (free.footprint_bytes or 0) // REFERENCE.dram_bandwidth
            what = f"{name} of {type}: {small.cycles:,} cycles, over {free.cycles:,} or {traffic:,} of DMA"
            yield what, (small.cycles or 0) / max(free.cycles or 0, traffic), 1.25


def on_rtl() -> Iterator[Figure]:
    """With too few configuration words and too small a scratchpad, so that it reconfigures and streams."""
    array = build_array(
        3, 3, word_bits=32, floating_point="none", dividers="none", memory_bytes=16384, banks=4
    )
    outcome = flow.run(kernels.bundled("keyword_spotter"), array, CompileOptions(unroll=2))
    row, verdict = verified(outcome), rtl_check(outcome).run()
    if verdict.fault or not (row.reconfiguration_cycles and row.dram_bytes):
        raise SystemExit(verdict.fault or "it does not both reconfigure and stream")
    spent = f"{row.cycles:,} cycles, {row.reconfiguration_cycles:,} reloading, {row.dram_bytes:,} bytes moved"
    yield (
        f"keyword spotter, {spent}: RTL's cycles less the simulator's",
        abs(verdict.cycles - (row.cycles or 0)),
        0,
    )


def random_applications(seeds: range) -> Iterator[Figure]:
    """Each on an array with few configuration words and on one with a small scratchpad, on three inputs."""
    sys.path.insert(0, str(HERE.parent / "tests"))
    from support.random_applications import disagreement

    failures = 0
    with tempfile.TemporaryDirectory() as folder:
        for seed in seeds:
            if cause := disagreement(seed, Path(folder)):
                print(f"seed {seed}: {cause}", flush=True)
                failures += 1
    yield f"of {len(seeds)} random applications, those that fail", failures, 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["parts", "uncut", "streaming", "rtl", "random"])
    parser.add_argument("--seeds", nargs=2, type=int, default=(0, 100), help="the range for `random`")
    parser.add_argument("--polybench", type=Path, help="a copy of PolyBench/C 4.2.1, to add to `uncut`")
    parser.add_argument(
        "--types", nargs="+", default=["int", "float", "short", "double"], help="of the streamed elements"
    )
    args = parser.parse_args()
    groups = {
        "parts": parts(),
        "uncut": uncut(args.polybench),
        "streaming": streaming(args.types),
        "rtl": on_rtl(),
        "random": random_applications(range(*args.seeds)),
    }
    missed = False
    for what, value, most in (
        figure for name in groups if args.only in (None, name) for figure in groups[name]
    ):
        print(f"{what}: {value:,.6g} (at most {most:,})", flush=True)
        missed |= value > most
    return missed


if __name__ == "__main__":
    sys.exit(main())
