"""Runs every benchmark at the size that docs/benchmarks.md reports. Keep the machine otherwise idle."""

import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
RUNS = [
    "kernels.py",
    "plan_choice.py",
    "polybench.py",
    "hard_loops.py",
    "widths.py",
    "models.py",
    "banks.py",
    "suites.py",
    "upstream_tests.py",
    "applications.py",
    "specialising.py",
    "mapping.py",
    "mapping_steadiness.py",
    "mapping_exact.py",
    "mapping_scale.py",
    "execution.py",
    "execution_long.py",
    "float_units.py",
    "rtl.py",
    "cost_model.py --calibrate",
    "long_mlir_kernel.py",
    "interfaces.py",
    "report.py",
    "search_topologies.py",
    "search_scale.py",
    "sweep_throughput.py",
    "sweep_install.py",
    "sweep_nodes.py",
    "sweep_kills.py 50",
    "search.py --refresh",
    "random_programs.py --rotate --count 5000",
    "specialised_programs.py",
]


def main() -> int:
    failed = []
    for run in RUNS:
        print(f"\n== {run}", flush=True)
        script, *arguments = run.split()
        start = time.perf_counter()
        if subprocess.run([sys.executable, HERE / script, *arguments]).returncode:
            failed.append(script)
        print(f"({time.perf_counter() - start:.0f} s)")
    print(f"\nfailed or missed a target: {', '.join(failed) or 'none'}")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
