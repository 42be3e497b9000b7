"""The cost model against synthesis of whole arrays that calibration did not see, and the time to price one.

Each netlist takes one to four minutes, and is kept for the next run.
"""

import argparse
import sys
import time
from itertools import combinations
from pathlib import Path
from statistics import median

from held_out_arrays import CASES, Case, netlist_of

from arch_space.build import build_array
from arch_space.cost import Hardware
from arch_space.technology import TECHNOLOGIES, default_table, load_table
from arch_space.topology import TOPOLOGIES
from neura.flow import run
from neura.kernels import bundled
from neura.synthesis.calibration import JOBS, fit, measure
from neura.synthesis.energy import run_on_netlist
from neura.synthesis.library import Library

PDK = Path(__file__).resolve().parents[2] / "shared" / "pdk"
TOLERANCES = {"area": 0.10, "clock": 0.15, "energy": 0.25}
DISTINCT = 1.10
CORE_MINUTES = 60


def pricing_ms() -> float:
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
                times.append(time.process_time() - start)
    return 1000 * median(times)


def compare(case: Case, library: Library) -> dict[str, tuple[float, float]]:
    """For each figure, the model's and that of synthesis. Energy is the standard cells', with leakage."""
    hardware, netlist = Hardware(case.array, load_table(case.technology)), netlist_of(case.array, library)
    figures = {
        "area": (hardware.logic_area_mm2, netlist.logic_area_mm2),
        "clock": (hardware.clock_ns, netlist.clock_ns),
    }
    if case.kernel:
        outcome = run(bundled(case.kernel), case.array)
        gates, activity = run_on_netlist(netlist.blif, library, outcome), outcome.evaluation.activity
        leakage_pj = hardware.logic_area_mm2 * hardware.table.leakage_mw_per_mm2 * hardware.clock_ns
        modelled = sum(hardware.gate_energy_pj(activity).values()) + activity.cycles * leakage_pj
        steady_pj = gates.clock_pj + gates.leakage_mw * netlist.clock_ns
        figures["energy"] = modelled, gates.switching_pj() + activity.cycles * steady_pj
    return figures


def calibration_minutes(library: Library) -> float:
    start = time.perf_counter()
    fit(library, {job.name: measure(job, library) for job in JOBS}, "timed")
    return (time.perf_counter() - start) / 60


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--pdk", type=Path, default=PDK, help="has a folder of Liberty files for each technology"
    )
    parser.add_argument("--count", type=int, default=len(CASES), help="check only the first so many arrays")
    parser.add_argument("--calibrate", action="store_true", help="also time a calibration, on one core")
    options, milliseconds = parser.parse_args(), pricing_ms()
    print(f"pricing a design: {milliseconds:.2f} ms (target: under 1)")
    if not options.pdk.is_dir():
        print(f"against synthesis: not run, since {options.pdk} is missing")
        return 1
    libraries = {name: Library.of((options.pdk / name).glob("*.lib*")) for name in TECHNOLOGIES}
    rows, missed = [], milliseconds >= 1 or options.count < len(CASES)
    for number, case in enumerate(CASES[: options.count], 1):
        rows.append((case.technology, figures := compare(case, libraries[case.technology])))
        shown = (
            f"{name} {ours:.4g} / {theirs:.4g} ({ours / theirs - 1:+.1%})"
            for name, (ours, theirs) in figures.items()
        )
        print(
            f"{number:2} {case.technology:6} {case.array.rows}x{case.array.columns}",
            *shown,
            sep="  ",
            flush=True,
        )
    for name, tolerance in TOLERANCES.items():
        errors = [abs(figures[name][0] / figures[name][1] - 1) for _, figures in rows if name in figures]
        spread = f"median {median(errors):.1%}, worst {max(errors):.1%}"
        print(f"{name}: {len(errors)} arrays, {spread} (target: {tolerance:.0%})")
        missed |= max(errors) > tolerance
    for name in ("area", "clock"):
        pairs = [(x[name], y[name]) for (one, x), (other, y) in combinations(rows, 2) if one == other]
        apart = [(x, y) for x, y in pairs if max(x[1] / y[1], y[1] / x[1]) >= DISTINCT]
        wrong = sum((x[0] < y[0]) != (x[1] < y[1]) for x, y in apart)
        print(f"{name}: {wrong} of {len(apart)} pairs that differ by a tenth are out of order (target: none)")
        missed |= wrong > 0
    if options.calibrate:
        minutes = calibration_minutes(libraries[TECHNOLOGIES[0]])
        print(f"calibrating: {minutes:.0f} minutes on one core (target: under {CORE_MINUTES})")
        missed |= minutes >= CORE_MINUTES
    return missed


if __name__ == "__main__":
    sys.exit(main())
