"""Installs the committed project from a wheel and from a git URL, and sweeps with each."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).resolve().parents[1]
UV = [sys.executable, "-m", "uv", "--quiet"]
KERNEL = (
    "int energy(int n, short *x) { int s = 0; for (int i = 0; i < n; i++) s += x[i] * x[i]; return s; }\n"
)


def sweep_with(name, requirement, folder):
    subprocess.run([*UV, "venv", "--python", sys.executable, folder / "venv"], check=True)
    subprocess.run([*UV, "pip", "install", "--python", folder / "venv", requirement], check=True)
    (folder / "energy.c").write_text(KERNEL)
    env = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}

    def timed(*commands):
        start = time.perf_counter()
        for command in commands:
            dse = [folder / "venv/bin/dse", *command.split()]
            subprocess.run(dse, cwd=folder, env=env, stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - start

    first = timed("init energy.c", "run energy.yaml", "report results/energy")
    print(f"{name}: first init, run and report of a new kernel: {first:.0f} s (target: under 180)")
    second = timed("run quickstart")
    rows = pd.read_parquet(folder / "results/quickstart/evaluations")
    verified = f"{rows['verified'].sum()} of {len(rows)} rows verified"
    print(f"{name}: quickstart: {second:.0f} s (target: under 120), {verified}")


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run(["git", "clone", "--quiet", ROOT, folder / "clone"], check=True)
        subprocess.run([*UV, "build", "--out-dir", folder, folder / "clone"], check=True)
        sweep_with("wheel", next(folder.glob("*.whl")), folder / "wheel")
        sweep_with("git URL", f"git+{ROOT.as_uri()}", folder / "git")


if __name__ == "__main__":
    main()
