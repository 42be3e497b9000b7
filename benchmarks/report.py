"""The report and the queries on 100,000 made-up evaluations. Each command is a new process."""

import argparse
import math
import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from stopwatch import seconds
from support.browser import CHROMIUM, chromium, opened
from support.sweeps import named_kernels, write_sweep

from dse.results import load

EVALUATIONS = 100_000
SPACE = {
    "rows": {"low": 2, "high": 9},
    "columns": {"low": 2, "high": 9},
    "topology": ["mesh", "king_mesh", "torus", "ring", "two_hop_mesh"],
    "registers": [8, 16, 24, 32],
    "memory_tiles": ["left", "left_top", "border", "all"],
    "multipliers": ["all", "checkerboard", "one_column"],
    "floating_point": ["all", "checkerboard", "one_column", "one_tile"],
    "mapper": ["anneal", "heuristic"],
}


def some(amount: int, designs: list) -> list:
    """Scattered, as a search leaves them."""
    return sorted(designs, key=lambda design: design.id)[:amount]


def dse(*arguments: object) -> None:
    command = [Path(sys.executable).with_name("dse"), *map(str, arguments)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def seconds_to_open(browser: object, path: Path) -> float:
    """By the page's own clock, from navigation: Playwright can take half a second to notice."""
    with opened(browser, path) as page:
        return int(page.get_attribute("body", "data-ready")) / 1000


def measure(folder: Path) -> list[tuple[str, float, float]]:
    """What was measured, its figure and its target."""
    results = load(folder)
    print(f"{len(results.evaluations):,} evaluations of {len(results.designs):,} designs")
    queries = {"pareto": [], "best": ["--max", "area_mm2=4"], "show": ["best"]}
    queries["compare"] = ["best", results.designs["design_id"][0]]
    figures = [
        (f"dse {name} (s)", seconds(partial(dse, name, folder, *rest)), 2.0) for name, rest in queries.items()
    ]
    calls = {"dse.load": partial(load, folder), "load and pareto()": lambda: load(folder).pareto()}
    figures += [(f"{name} (s)", seconds(call), 2.0) for name, call in calls.items()]
    figures.append(("dse report (s)", seconds(partial(dse, "report", folder)), 10))
    page = folder / "report.html"
    figures.append(("report.html (MB)", page.stat().st_size / 1e6, 25))
    if CHROMIUM:
        with chromium() as browser:
            opening = statistics.median(seconds_to_open(browser, page) for _ in range(3))
        figures.append(("open, every plot drawn (s)", opening, 3))
    else:
        print("no chromium on PATH, so opening is not measured")
    return figures


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernels", type=int, default=4, help="fewer kernels mean more designs")
    parser.add_argument("--files", type=int, default=200, help="in each table")
    parser.add_argument("--folder", type=Path, help="keep the tables here, and use them if they exist")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.folder or Path(scratch)
        if not (folder / "designs").exists():
            keep = partial(some, math.ceil(EVALUATIONS / options.kernels))
            kernels = named_kernels(f"kernel_{number}" for number in range(options.kernels))
            write_sweep(folder, keep=keep, files=options.files, kernels=kernels, space=SPACE)
        figures = measure(folder)
    for name, figure, target in figures:
        print(f"{name:28}{figure:6.2f}   target {target:g}{'' if figure <= target else '   MISSED'}")
    return int(any(figure > target for _, figure, target in figures))


if __name__ == "__main__":
    sys.exit(main())
