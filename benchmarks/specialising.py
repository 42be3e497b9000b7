"""What custom units, lanes, hops and `dse refine` gain on four workloads, and whether the winners are real.

Every step is a `dse` command with a results folder under `--out`, so a second run goes on where one stopped.
Two workloads run at a time, each on one core.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, pairwise
from math import prod
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple

import psutil
import yaml

import dse
from arch_space.cost import Hardware
from arch_space.files import load_array
from dse.storage.store import Store
from neura import flow
from neura.options import KernelSource

HERE = Path(__file__).resolve().parent
MODEL = Path("models", "kws_ref_model.tflite")
SHAPE = ("size", "topology", "registers")
LARGE = {"size": ["2x2", "3x3", "4x4", "6x6"], "registers": [8, 16]}
SMALL = {"size": ["1x1", "1x2", "2x2", "2x3", "3x3", "4x4"], "registers": [2, 4, 8, 16]}
NETWORKS = {"topology": ["mesh", "king_mesh", "torus"], "registers": [4, 8, 16]}
FEATURES = {"lanes": [4], "custom_units": [1, 2, 4], "hops": [2]}
STEPS = [*FEATURES, "size", "refine"]

Figure = tuple[str, float, str]
"""What was measured, its value, and a target such as `≥ 2`, if it has one."""


class Winner(NamedTuple):
    folder: Path
    row: dict[str, Any]

    @staticmethod
    def of(folder: Path) -> "Winner":
        row = dse.load(folder).best().to_dict()
        return Winner(folder, row | {"size": f"{row['rows']}x{row['columns']}"})

    @property
    def product(self) -> float:
        return self.row["time_us"] * self.row["area_mm2"]

    @property
    def hardware(self) -> Hardware:
        experiment = Store.open(self.folder).experiment
        return experiment.hardware(experiment.space.from_row(self.row))


def command(record: Path, *arguments: object) -> dict[str, Any]:
    """Runs `dse` on one core, unless `record` says that it has. Gives its seconds."""
    if not record.exists():
        words = [
            sys.executable,
            "-c",
            "from dse.cli import main; main()",
            *map(str, arguments),
            "--workers=1",
        ]
        process, start, spent = psutil.Popen(words, stdout=subprocess.DEVNULL), time.monotonic(), {}
        while process.poll() is None:  # Ray's processes are not waited for, so their time is sampled
            with suppress(psutil.Error):
                spent |= {one.pid: sum(one.cpu_times()[:2]) for one in (process, *process.children(True))}
            time.sleep(1)
        seconds = {"clock": time.monotonic() - start, "processor": sum(spent.values())}
        if not process.returncode:
            record.write_text(json.dumps(seconds | {"load": os.getloadavg()[1]}))
    return json.loads(record.read_text()) if record.exists() else {}


@dataclass
class Workload:
    name: str
    kernels: list[str]
    space: dict[str, list[Any]]
    """Sizes and registers. The best of its sizes is swept again, over `NETWORKS`."""
    options: argparse.Namespace

    def refining(self) -> Iterator[Figure]:
        start, end, seconds = self._refined_alone
        removed = 1 - end.hardware.logic_area_mm2 / start.hardware.logic_area_mm2
        yield "logic removed from the 4x4 array, %", 100 * removed, "≥ 40"
        yield "time added, %", 100 * (end.row["time_us"] / start.row["time_us"] - 1), "≤ 5"
        clock = f"{seconds['clock']:.0f} on the clock, at load {seconds['load']:.1f}"
        yield f"seconds of one core ({clock})", seconds["processor"], "≤ 600"

    def gains(self) -> Iterator[Figure]:
        first = self._steps[0]
        yield f"µs x mm² of the sweep's best, {[first.row[key] for key in SHAPE]}", first.product, ""
        yield from ((step, factor, "") for step, factor in zip(STEPS, self.factors, strict=True))
        yield "all steps", prod(self.factors), ""

    def winners(self) -> Iterator[Figure]:
        return self._built(self._steps[-1], "the winner")

    def refined_arrays(self) -> Iterator[Figure]:
        return self._built(self._refined_alone[1], "the refined 4x4 array")

    @property
    def factors(self) -> list[float]:
        return [before.product / after.product for before, after in pairwise(self._steps)]

    @cached_property
    def _refined_alone(self) -> tuple[Winner, Winner, dict[str, Any]]:
        start = self._swept("4x4", {"size": "4x4"})
        return start, *self._refined("4x4-refined", start)

    @cached_property
    def _steps(self) -> list[Winner]:
        """The best design of the sweep, and after each further step."""
        sized = self._swept("sizes", self.space)
        steps = [self._swept("networks", {"size": sized.row["size"], **NETWORKS}, sized)]
        for name, values in (FEATURES | {"size": self.space["size"][:-1]}).items():
            chosen = {key: steps[-1].row[key] for key in (*SHAPE, *FEATURES)}
            others = [value for value in values if value != chosen[name]]
            is_known = name == "size" and steps[-1] is steps[0]
            steps.append(steps[-1] if is_known else self._swept(name, chosen | {name: others}, steps[-1]))
        options = "--goal=product", "--slack=100", "--no-survey", f"--trials={self.options.trials}"
        return [*steps, self._refined("refined", steps[-1], *options)[0]]

    def _swept(self, name: str, space: dict[str, Any], *rivals: Winner) -> Winner:
        """The design with the least time x area."""
        folder = self.options.out / self.name / name
        folder.parent.mkdir(parents=True, exist_ok=True)
        experiment = {"kernels": self.kernels, "space": space, "search": {"sampler": "grid"}}
        folder.with_suffix(".yaml").write_text(yaml.safe_dump(experiment))
        if not command(folder.with_suffix(".json"), "run", folder.with_suffix(".yaml"), "--out", folder):
            print(f"{folder}: the sweep has no result", file=sys.stderr)
        found = [Winner.of(folder)] if dse.load(folder).designs["feasible"].any() else []
        return min([*rivals, *found], key=lambda winner: winner.product)

    def _refined(self, name: str, start: Winner, *options: str) -> tuple[Winner, dict[str, Any]]:
        folder = self.options.out / self.name / name
        arguments = "refine", start.folder, start.row["design_id"], "--out", folder, *options
        if not (seconds := command(folder.with_suffix(".json"), *arguments)):
            raise SystemExit(f"{folder}: refining failed")
        return Winner.of(folder), seconds

    def _built(self, winner: Winner, title: str) -> Iterator[Figure]:
        folder, design_id = winner.folder, winner.row["design_id"]
        command(folder.with_suffix(".rtl.json"), "verify", folder, design_id)
        rows = Store.open(folder).table("evaluations", design_id=[design_id]).to_pylist()
        yield (
            f"{title}: kernels that its RTL does not confirm",
            sum(not one["rtl_verified"] for one in rows),
            "≤ 0",
        )
        if not (record := folder.with_suffix(".synthesis.json")).exists():
            dse.load(folder).export(design_id, export := folder.with_suffix(".export"))
            referee = [sys.executable, self.options.shared / "tools" / "synthesize.py"]
            record.write_bytes(subprocess.check_output([*referee, *sorted((export / "rtl").glob("*.v"))]))
        for name, most in (("logic_area_mm2", 10), ("clock_ns", 15)):
            model, synthesis = getattr(winner.hardware, name), json.loads(record.read_text())[name]
            what = f"{title}: {name} is {model:.4g}, and {synthesis:.4g} in synthesis; error, %"
            yield what, 100 * abs(model / synthesis - 1), f"≤ {most}"


def workloads(options: argparse.Namespace) -> list[Workload]:
    def sources(*names: str) -> list[str]:
        return [str(HERE / "applications" / f"{name}.c") for name in names]

    known = [
        Workload("model", [str(options.shared / MODEL)], LARGE, options),
        Workload("ciphers", sources("sha256", "crc32_table"), SMALL, options),
        Workload("baseband", sources("viterbi_acs", "cordic", "cfir"), LARGE, options),
        Workload("spotter", ["keyword_spotter"], LARGE, options),
    ]
    return [one for one in known if one.name in (options.workloads or [one.name])]


def lanes(shared: Path) -> Iterator[Figure]:
    reference, source = load_array(HERE / "reference4x4.yaml"), KernelSource(shared / MODEL)
    one, four = (flow.run(source, replace(reference, lanes=count)).evaluation for count in (1, 4))
    if not (one.verified and four.verified and one.cycles and four.cycles):
        raise SystemExit(one.message or four.message)
    yield (
        f"the keyword model's {one.cycles:,} cycles, over those with four lanes",
        one.cycles / four.cycles,
        "≥ 2",
    )


def figures(part: str, chosen: list[Workload]) -> Iterator[Figure]:
    def named(workload: Workload) -> list[Figure]:
        return [(f"{workload.name}: {what}", *rest) for what, *rest in getattr(workload, part)()]

    with ThreadPoolExecutor(2) as pool:
        yield from chain.from_iterable(pool.map(named, chosen))
    if part == "gains":
        means = [geometric_mean(column) for column in zip(*(one.factors for one in chosen), strict=True)]
        yield from ((f"geometric mean: {step}", mean, "") for step, mean in zip(STEPS, means, strict=True))
        yield "time x area of the sweep's best, over the winner's", prod(means), "≥ 2"


def main() -> int:
    parts = ["refining", "gains", "winners", "lanes", "refined_arrays"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("results", "specialising"))
    parser.add_argument(
        "--shared", type=Path, default=HERE.parents[1] / "shared", help="has the model and the referee"
    )
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--workloads", nargs="+", choices=["spotter", "baseband", "ciphers", "model"])
    parser.add_argument("--trials", type=int, default=8, help="for refining the best design for time x area")
    options = parser.parse_args()
    options.out, options.shared = options.out.resolve(), options.shared.resolve()
    if not (options.shared / MODEL).exists():
        print(f"not run: {options.shared / MODEL} is missing")
        return 1
    chosen, missed = workloads(options), False
    for part in options.only:
        for what, value, target in lanes(options.shared) if part == "lanes" else figures(part, chosen):
            print(f"{what}: {value:.4g}" + f" (target: {target})" * bool(target), flush=True)
            missed |= bool(target) and (
                value < float(target[2:]) if target[0] == "≥" else value > float(target[2:])
            )
    return missed


if __name__ == "__main__":
    sys.exit(main())
