"""Times each command, as a new process, and the flow's Python calls, on small and large kernels.

`report.py` times the queries on large tables. Commands that take minutes have scripts of their own.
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

KERNELS = {"fir": 4, "conv_int8": 8, "keyword_spotter": 4}
"""With the side of the array for each."""
SWEEP = "results/quickstart"
TOO_LARGE = {
    "big.c": "neura run {}",
    "big.mlir": "neura opt {}",
    "big.tflite": "neura run {}",
    "big.onnx": "neura run {}",
    "inputs.json": "neura run fir --inputs {}",
    "array.yaml": "neura run fir --arch {}",
    "table.yaml": "neura run fir --technology {}",
    "latencies.yaml": "neura opt fir/mapped.mlir --latency-spec={}",
    "study.yaml": "dse run {}",
    "cells.lib": "dse calibrate --liberty {} -o cells.yaml",
}
"""Each kind of input, and a command that must refuse 4 GB of it."""


class Timer:
    def __init__(self, folder: Path) -> None:
        self.folder, self.met = folder, True
        caches = {"NUMBA_CACHE_DIR": str(folder / "numba"), "XDG_CACHE_HOME": str(folder / "cache")}
        self.environment = os.environ | caches

    def __call__(self, line: str, target: float | None = None, note: str = "", refusal: str = "") -> None:
        """Runs the command once. It must succeed, or else end with the `refusal` in its message."""
        program, *arguments = line.split()
        command = [Path(sys.executable).with_name(program), *arguments]
        before = os.times()
        done = subprocess.run(command, cwd=self.folder, env=self.environment, capture_output=True, text=True)
        _, _, user, system, clock = (end - start for start, end in zip(before, os.times(), strict=True))
        behaves = done.returncode == (2 if refusal else 0) and refusal in done.stderr
        self.met &= behaves and (target is None or clock <= target)
        remarks = (
            note
            + (f" (target: {target} s)" if target else "")
            + ("" if behaves else f" FAILED: {done.stderr}")
        )
        print(f"{clock:7.2f} {user + system:7.2f}  {line}{remarks}", flush=True)


def kernel_commands(timed: Timer) -> None:
    timed("neura --help", 0.3)
    timed("neura run fir", 60, ", the first time")
    timed("neura run fir", 2)
    for name, side in KERNELS.items():
        (timed.folder / (arch := f"{side}.yaml")).write_text(
            f"per_cgra_defaults: {{rows: {side}, columns: {side}}}"
        )
        timed(f"neura run {name} --arch {arch} --out {name}")
        longest = max(
            (timed.folder / name).glob("phases/*.mlir"), key=os.path.getsize, default=f"{name}/mapped.mlir"
        )
        timed(f"neura map {os.path.relpath(timed.folder / longest, timed.folder)} --arch {arch}")
        timed(f"neura opt {name}/mapped.mlir")
        timed(f"neura interpret {name}")
        timed(f"dse view {name}")
    timed("neura run keyword_model")
    for side in sorted(set(KERNELS.values())):
        timed(f"neura rtl --arch {side}.yaml --out rtl{side}")
    timed("neura run fir --rtl", 120, ", the first time")
    timed("neura run fir --rtl", 5)


def sweep_commands(timed: Timer) -> None:
    timed("dse --help", 0.3)
    for line in (
        "kernels",
        "experiments",
        "schema",
        "init fir",
        "init keyword_model",
        "run quickstart --dry-run",
    ):
        timed(f"dse {line}")
    timed("dse run quickstart", 120)
    timed("dse run quickstart", note=", with nothing left to do")
    for query in ("status", "pareto", "best", "report", "compact"):
        timed(f"dse {query} {SWEEP}")
    for query in (
        "show {} best",
        "compare {} best best",
        "view {} best fir",
        "export {} best --out chosen",
        "verify {} best",
    ):
        timed(f"dse {query.format(SWEEP)}")


def refusals(timed: Timer) -> None:
    for name, line in TOO_LARGE.items():
        with (timed.folder / name).open("wb") as file:
            file.truncate(4 << 30)  # sparse
        timed(line.format(name), 5, refusal="limit")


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
    print("  clock     CPU  (seconds; CPU leaves out Ray's workers)")
    with tempfile.TemporaryDirectory() as folder:
        timed = Timer(Path(folder))
        for group in (kernel_commands, sweep_commands, refusals):
            group(timed)
    flow.warm_up()
    for name in ("fir", "conv_int8"):
        python_calls(name, KERNELS[name])
    return not timed.met


if __name__ == "__main__":
    sys.exit(main())
