"""What custom units, lanes, hops and `dse refine` gain on four workloads, and whether the winners are real.

Every step has a results folder under `--out`, so a second run goes on where one stopped. Each workload has a
process of its own, and one core.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, pairwise, starmap
from math import prod
from multiprocessing import get_context
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple

import psutil
import yaml

import dse
from arch_space.cost import Hardware
from arch_space.files import load_array
from dse.refine.refinement import RefineSettings, refine
from dse.runtime.cluster import session
from dse.runtime.verification import verify
from dse.storage.store import Store
from neura import flow
from neura.options import KernelSource

HERE = Path(__file__).resolve().parent
MODEL = Path("models", "kws_ref_model.tflite")
SHAPE = ("size", "topology", "registers")
LARGE = {"size": ["2x2", "3x3", "4x4", "6x6"], "registers": [16]}
SMALL = {"size": ["1x1", "1x2", "2x2", "2x3", "3x3", "4x4"], "registers": [2, 4, 8, 16]}
NETWORKS = {"topology": ["mesh", "king_mesh", "torus"], "registers": [4, 8, 16]}
FEATURES = {"lanes": [4], "custom_units": [2, 4, 8], "hops": [2]}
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


def timed_command(record: Path, *arguments: object) -> dict[str, Any]:
    """Runs `dse` on one core, unless `record` says that it has. Gives its seconds, over all its runs."""
    before = json.loads(record.read_text()) if record.exists() else {"clock": 0, "processor": 0}
    if "load" in before:
        return before
    words = [sys.executable, "-c", "from dse.cli import main; main()", *map(str, arguments), "--workers=1"]
    process, start, spent = psutil.Popen(words, stdout=subprocess.DEVNULL), time.monotonic(), {}
    while process.poll() is None:  # Ray's processes are not waited for, so their time is sampled
        with suppress(psutil.Error):
            spent |= {one.pid: sum(one.cpu_times()[:2]) for one in (process, *process.children(True))}
        now = {"clock": time.monotonic() - start, "processor": sum(spent.values())}
        record.write_text(json.dumps(seconds := {key: before[key] + now[key] for key in now}))
        time.sleep(1)
    if process.returncode:
        raise SystemExit(f"failed: dse {' '.join(words[3:])}")
    record.write_text(json.dumps(seconds := seconds | {"load": os.getloadavg()[2]}))
    return seconds


@dataclass
class Workload:
    name: str
    kernels: list[str]
    space: dict[str, list[Any]]
    """Sizes and registers, on a mesh."""
    options: argparse.Namespace

    def run(self) -> tuple[list[Figure], list[float]]:
        """Its figures, and what each step gains."""
        figures = []
        with session(None, 1):
            for part in (part for part in self.options.only if part != "lanes"):
                figures += [shown(f"{self.name}: {what}", *rest) for what, *rest in getattr(self, part)()]
        return figures, self.factors if "gains" in self.options.only else []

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
        folder = start.folder.with_name("4x4-refined")
        arguments = "refine", start.folder, start.row["design_id"], "--out", folder, "--no-survey"
        seconds = timed_command(folder.with_suffix(".json"), *arguments)
        return start, Winner.of(folder), seconds

    @cached_property
    def _steps(self) -> list[Winner]:
        """The best design of the sweep, and after each further step."""
        sized = self._swept("sizes", self.space)
        linked = self._swept("networks", {"size": sized.row["size"], **NETWORKS}, sized)
        steps = [linked if linked is sized else self._resized("sizes-again", linked)]
        for name, values in FEATURES.items():
            steps.append(self._varied(name, steps[-1], name, values))
        steps.append(steps[-1] if steps[-1] is steps[0] else self._resized("size", steps[-1]))
        folder, source = sized.folder.with_name("refined"), Store.open(steps[-1].folder)
        (row,) = source.table("designs", design_id=[steps[-1].row["design_id"]]).to_pylist()
        settings = RefineSettings(slack=1, goal="product", trials=self.options.trials, survey=False)
        if not (done := folder.with_suffix(".done")).exists():
            refine(source, row, folder, settings)
            done.touch()
        return [*steps, Winner.of(folder)]

    def _resized(self, name: str, start: Winner) -> Winner:
        sizes = self.space["size"]
        at = sizes.index(start.row["size"])
        return self._varied(name, start, "size", sizes[max(at - 1, 0) : at + 2])

    def _varied(self, name: str, start: Winner, parameter: str, values: list[Any]) -> Winner:
        chosen = {key: start.row[key] for key in (*SHAPE, *FEATURES)}
        others = [value for value in values if value != chosen[parameter]]
        return self._swept(name, chosen | {parameter: others}, start)

    def _swept(self, name: str, space: dict[str, Any], *rivals: Winner) -> Winner:
        """The design with the least time x area."""
        folder = self.options.out / self.name / name
        folder.parent.mkdir(parents=True, exist_ok=True)
        experiment = {"kernels": self.kernels, "space": space, "search": {"sampler": "grid"}}
        folder.with_suffix(".yaml").write_text(yaml.safe_dump(experiment))
        results = dse.run(folder.with_suffix(".yaml"), folder)
        found = [Winner.of(folder)] if results.designs["feasible"].any() else []
        return min([*rivals, *found], key=lambda winner: winner.product)

    def _built(self, winner: Winner, title: str) -> Iterator[Figure]:
        folder, design_id = winner.folder, winner.row["design_id"]
        rows = verify(Store.open(folder), [design_id], None, None)
        yield (
            f"{title}: kernels that its RTL does not confirm",
            len(self.kernels) - sum(bool(one["rtl_verified"]) for one in rows),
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


def shown(what: str, value: float, target: str) -> Figure:
    print(f"{what}: {value:.4g}" + f" (target: {target})" * bool(target), flush=True)
    return what, value, target


def means(factors: Sequence[list[float]]) -> Iterator[Figure]:
    steps = [geometric_mean(column) for column in zip(*factors, strict=True)]
    yield from ((f"geometric mean: {name}", mean, "") for name, mean in zip(STEPS, steps, strict=True))
    yield "time x area of the sweep's best, over the winner's", prod(steps), "≥ 2"


def is_missed(value: float, target: str) -> bool:
    return value < float(target[2:]) if target[0] == "≥" else value > float(target[2:])


def main() -> int:
    parts = ["refining", "gains", "winners", "lanes", "refined_arrays"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("results", "specialising"))
    parser.add_argument(
        "--shared", type=Path, default=HERE.parents[1] / "shared", help="has the model and the referee"
    )
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--workloads", nargs="+", choices=["spotter", "baseband", "ciphers", "model"])
    parser.add_argument("--trials", type=int, default=16, help="for refining the best design for time x area")
    parser.add_argument("--jobs", type=int, default=2, help="workloads at a time")
    options = parser.parse_args()
    options.out, options.shared = options.out.resolve(), options.shared.resolve()
    if not (options.shared / MODEL).exists():
        print(f"not run: {options.shared / MODEL} is missing")
        return 1
    with ProcessPoolExecutor(options.jobs, get_context("spawn")) as pool:
        found, factors = zip(*pool.map(Workload.run, workloads(options)), strict=True)
    last = chain(
        means(factors) if "gains" in options.only else (),
        lanes(options.shared) if "lanes" in options.only else (),
    )
    figures = [*chain.from_iterable(found), *starmap(shown, last)]
    return any(is_missed(value, target) for _, value, target in figures if target)


if __name__ == "__main__":
    sys.exit(main())
