"""Wall time of each command, as a new process, and of the flow's Python calls, on a small and a large kernel.

`report.py` times the queries on large tables.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from stopwatch import seconds

from arch_space.build import build_array
from neura import flow, kernels
from neura.frontend.load import load_kernel
from neura.options import CompileOptions, MapOptions

KERNELS = {"fir": 4, "conv_int8": 8}
"""With the side of the array for each."""
SWEEP = "results/quickstart"


def commands(folder: Path) -> bool:
    """Returns whether each target was met."""
    environment, met = os.environ | {"NUMBA_CACHE_DIR": str(folder / "numba")}, []

    def timed(line: str, target: float | None = None, repeats: int = 3, note: str = "") -> None:
        program, *arguments = line.split()
        command = [Path(sys.executable).with_name(program), *arguments]
        run = partial(subprocess.run, command, cwd=folder, env=environment, capture_output=True, check=True)
        taken = seconds(run, repeats)
        met.append(target is None or taken <= target)
        print(f"{taken:6.2f} s  {line}{note}{f' (target: {target} s)' if target else ''}", flush=True)

    timed("neura --help", 0.3)
    timed("dse --help", 0.3)
    timed("neura run fir", 60, repeats=1, note=", the first time")
    timed("neura run fir", 2)
    for name, side in KERNELS.items():
        arch = folder / f"{side}.yaml"
        arch.write_text(f"per_cgra_defaults: {{rows: {side}, columns: {side}}}")
        timed(f"neura run {name} --arch {arch.name} --out {name}")
        timed(f"neura map {name}/mapped.mlir --arch {arch.name}")
        timed(f"neura opt {name}/mapped.mlir")
        timed(f"neura interpret {name}")
        timed(f"dse view {name}")
    timed("dse run quickstart --dry-run")
    timed("dse run quickstart", 120, repeats=1)
    timed("dse run quickstart", note=", with nothing left to do")
    for query in ("status", "pareto", "best", "report", "compact"):
        timed(f"dse {query} {SWEEP}")
    timed(f"dse show {SWEEP} best")
    timed(f"dse view {SWEEP} best fir")
    timed(f"dse export {SWEEP} best --out chosen", repeats=1)
    return all(met)


def python_calls(name: str, side: int) -> None:
    array, source = build_array(side, side), kernels.bundled(name)
    compile_kernel = partial(
        flow.compile_kernel, load_kernel(source), CompileOptions(), flow.Target.of(array)
    )
    compiled = compile_kernel()
    calls = {
        "load_kernel": partial(load_kernel, source),
        "flow.compile_kernel": compile_kernel,
        "flow.bound": partial(flow.bound, compiled, array),
        "flow.evaluate": partial(flow.evaluate, compiled, array, MapOptions()),
    }
    for call, action in calls.items():
        print(f"{1000 * seconds(action):6.1f} ms {call}: {name} on {side}x{side}")


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        met = commands(Path(folder))
    flow.warm_up()
    for name, side in KERNELS.items():
        python_calls(name, side)
    return not met


if __name__ == "__main__":
    sys.exit(main())
