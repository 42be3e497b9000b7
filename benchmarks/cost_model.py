"""The cost model against synthesis of whole arrays that calibration did not see, and the time to price one.

The referee takes one to five minutes for an array. Its results are kept, under the Verilog's content.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from itertools import combinations
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from held_out_arrays import CASES, Case

from arch_space.build import build_array
from arch_space.cost import Hardware
from arch_space.technology import TECHNOLOGIES, default_table, load_table
from arch_space.topology import TOPOLOGIES
from neura.flow import run
from neura.kernels import bundled
from neura.rtl.cache import cached
from neura.rtl.design import array_verilog
from neura.synthesis.energy import run_on_netlist
from neura.synthesis.library import Library
from neura.synthesis.recipe import synthesize_array

SHARED = Path(__file__).resolve().parents[2] / "shared"
TOLERANCES = {"area": 0.10, "clock": 0.15, "energy": 0.25}
DISTINCT = 1.10
CALIBRATION_MINUTES = 30

Figures = dict[str, tuple[float, float]]
"""For each figure, the model's and that of synthesis."""


def pricing_ms() -> list[float]:
    """Area, clock and one run's energy, each time for a 4x4 array that has not been priced before."""
    table, times = default_table(), []
    activity = run(bundled("fir"), build_array()).evaluation.activity
    for topology in (name for name in TOPOLOGIES if name != "none"):
        for registers in (8, 16, 32):
            for word_bits, banks in ((16, 4), (32, 8), (64, None)):
                array = build_array(
                    4, 4, topology, registers, word_bits=word_bits, banks=banks, latencies="realistic"
                )
                start = time.process_time()
                Hardware(array, table).energy(activity)
                times.append(1000 * (time.process_time() - start))
    return times


def refereed(case: Case, shared: Path) -> dict[str, float]:
    referee, verilog = shared / "tools" / "synthesize.py", array_verilog(case.array)

    def synthesized() -> bytes:
        with TemporaryDirectory() as folder:
            for name, text in verilog.items():
                Path(folder, name).write_text(text, encoding="utf-8")
            command = [sys.executable, referee, "--technology", case.technology, *sorted(verilog)]
            return subprocess.check_output(command, cwd=folder)

    return json.loads(cached((verilog, case.technology), [referee], synthesized))


def energies(case: Case, hardware: Hardware, library: Library) -> tuple[float, float]:
    """The standard cells', with their clock and leakage. The referee keeps no netlist, so this is ours."""
    outcome, netlist = run(bundled(case.kernel), case.array), synthesize_array(case.array, library)
    gates, activity = run_on_netlist(netlist.blif, library, outcome), outcome.evaluation.activity
    leakage_pj = hardware.logic_area_mm2 * hardware.table.leakage_mw_per_mm2 * hardware.clock_ns
    modelled = sum(hardware.gate_energy_pj(activity).values()) + activity.cycles * leakage_pj
    steady_pj = gates.clock_pj + gates.leakage_mw * netlist.clock_ns
    return modelled, gates.switching_pj() + activity.cycles * steady_pj


def compare(case: Case, library: Library, shared: Path) -> Figures:
    hardware, found = Hardware(case.array, load_table(case.technology)), refereed(case, shared)
    figures = {
        "area": (hardware.logic_area_mm2, found["logic_area_mm2"]),
        "clock": (hardware.clock_ns, found["clock_ns"]),
    }
    return figures | ({"energy": energies(case, hardware, library)} if case.kernel else {})


def within_targets(rows: list[tuple[str, Figures]]) -> bool:
    met = True
    for name, tolerance in TOLERANCES.items():
        errors = [abs(figures[name][0] / figures[name][1] - 1) for _, figures in rows if name in figures]
        spread = f"median {median(errors):.1%}, worst {max(errors):.1%}"
        print(f"{name}: {len(errors)} arrays, {spread} (target: {tolerance:.0%})")
        met &= max(errors) <= tolerance
    for name in ("area", "clock"):
        pairs = [(x[name], y[name]) for (one, x), (other, y) in combinations(rows, 2) if one == other]
        apart = [(x, y) for x, y in pairs if max(x[1] / y[1], y[1] / x[1]) >= DISTINCT]
        wrong = sum((x[0] < y[0]) != (x[1] < y[1]) for x, y in apart)
        print(f"{name}: {wrong} of {len(apart)} pairs that differ by a tenth are out of order (target: none)")
        met &= not wrong
    return met


def calibration_minutes(liberty: list[Path]) -> float:
    """On the clock, with two workers and nothing kept from an earlier run."""
    with TemporaryDirectory() as folder:
        command = ["dse", "calibrate", "--workers", "2", "-o", "timed.yaml", "--liberty", *liberty]
        start = time.perf_counter()
        subprocess.run(command, cwd=folder, env=os.environ | {"XDG_CACHE_HOME": folder}, check=True)
        return (time.perf_counter() - start) / 60


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, default=SHARED, help="has the referee and the Liberty files")
    parser.add_argument("--calibrate", action="store_true", help="also time `dse calibrate`")
    options, times = parser.parse_args(), pricing_ms()
    print(f"pricing a design: median {median(times):.2f} ms, slowest {max(times):.2f} (target: under 1)")
    shared = options.shared.resolve()
    if not (shared / "pdk").is_dir():
        print(f"against synthesis: not run, since {shared / 'pdk'} is missing")
        return 1
    liberty = {name: sorted((shared / "pdk" / name).glob("*.lib*")) for name in TECHNOLOGIES}
    libraries, rows = {name: Library.of(files) for name, files in liberty.items()}, []
    for case in CASES:
        rows.append((case.technology, figures := compare(case, libraries[case.technology], shared)))
        shown = (f"{name} {a:.4g} / {b:.4g} ({a / b - 1:+.1%})" for name, (a, b) in figures.items())
        shape = f"{case.array.rows}x{case.array.columns}, {case.array.word_bits} bits, {case.label}"
        print(f"{case.technology:6} {shape:42}", *shown, case.kernel, sep="  ", flush=True)
    met = within_targets(rows) and median(times) < 1
    if options.calibrate:
        minutes = calibration_minutes(liberty[TECHNOLOGIES[0]])
        print(f"calibrating: {minutes:.0f} minutes with two workers (target: under {CALIBRATION_MINUTES})")
        met &= minutes < CALIBRATION_MINUTES
    return not met


if __name__ == "__main__":
    sys.exit(main())
