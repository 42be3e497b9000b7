"""Liberty files, the recipe, energy from switching, and the fit of a table."""

import gzip
import json
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
from support import SHARED, needs_shared

from arch_space.activity import Activity
from arch_space.build import build_array
from arch_space.cost import Hardware
from arch_space.cost.pieces import priced
from arch_space.cost.steps import step_bills
from arch_space.custom_units import CustomUnit, parse_body
from arch_space.datapath import UnitBlock
from arch_space.technology import default_table, load_table, table_yaml
from neura.flow import run
from neura.kernels import bundled
from neura.rtl.custom_unit import CustomDatapath
from neura.rtl.units import unit_for
from neura.rtl.verilog import to_verilog
from neura.synthesis.calibration import JOBS, fit, least_squares, measure
from neura.synthesis.energy import run_on_netlist
from neura.synthesis.liberty import truth_table
from neura.synthesis.library import Library
from neura.synthesis.recipe import synthesize, synthesize_array
from neura.synthesis.switching import GateSimulator
from userfiles.errors import InputError

TOY = Path(__file__).with_name("toy.lib")


@pytest.fixture(scope="module")
def sky130():
    return Library.of((SHARED / "pdk/sky130").glob("*.lib.gz"))


@pytest.mark.parametrize(
    ("function", "meaning"),
    [
        ("(!A * B) + C", lambda a, b, c: (not a and b) or c),
        ("A B' | !(C)", lambda a, b, c: (a and not b) or not c),
        ("A ^ B & C", lambda a, b, c: (a != b) and c),  # in Liberty, XOR binds more tightly than AND
        ("(A+0)(B+C)'", lambda a, b, c: a and not (b or c)),
    ],
)
def test_a_cells_function(function, meaning):
    assert list(truth_table(function, tuple("ABC"))) == [
        bool(meaning(n & 1, n >> 1 & 1, n >> 2)) for n in range(8)
    ]


def test_a_library_reads_the_same_however_it_was_saved(tmp_path):
    plain = Library.of([TOY])
    (tmp_path / "windows.lib").write_bytes(b"\xef\xbb\xbf" + TOY.read_bytes().replace(b"\n", b"\r\n"))
    (tmp_path / "packed.lib.gz").write_bytes(gzip.compress(TOY.read_bytes()))
    assert [Library.of([path]).digest for path in sorted(tmp_path.iterdir())] == [plain.digest] * 2
    assert plain.settings[:4] == ("BUF", 3, pytest.approx(0.11), 1.5)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[: text.index("  cell (NOR)")], "it ends too early"),
        (lambda text: "module top; endmodule", "not a Liberty file: unexpected 'module'"),
        (lambda text: text.replace("nom_voltage", "voltage"), "'nom_voltage' is missing"),
        (lambda text: text.replace("(1, ff)", "(1, furlong)"), "is no capacitive_load_unit"),
        (lambda text: text.replace("ff (S, SN)", "latch (S, SN)"), "no plain flip-flop"),
        (lambda text: text.replace("cell (BUF) {", "cell (BUF) { dont_use : true;"), "no buffer"),
    ],
)
def test_a_library_that_cannot_be_used(tmp_path, damage, cause):
    (tmp_path / "bad.lib").write_text(damage(TOY.read_text()))
    with pytest.raises(InputError, match=cause):
        Library.of([tmp_path / "bad.lib"])


@pytest.mark.parametrize(("name", "pack"), [("vast.lib", bytes), ("vast.lib.gz", gzip.compress)])
def test_a_library_past_the_limit_is_refused_however_well_it_is_packed(tmp_path, monkeypatch, name, pack):
    monkeypatch.setattr("neura.synthesis.library.MAX_BYTES", 1 << 20)
    (tmp_path / name).write_bytes(pack(TOY.read_bytes() + b" " * (1 << 20)))
    with pytest.raises(InputError, match="limit of 1 MB"):
        Library.of([tmp_path / name])


def test_the_energy_of_a_toggling_flip_flop_adds_up_by_hand():
    library = Library.of([TOY])
    verilog = "module top (input clk, output reg q); always @(posedge clk) q <= ~q; endmodule"
    netlist = synthesize([verilog], "top", library)
    assert (netlist.area_um2, netlist.cells) == (11, {"INV": 1, "DFF": 1})
    gates = GateSimulator(netlist.blif, library)
    gates.count_after(1)
    for _ in range(11):
        gates.tick()
    # Two nets switch in each cycle. Each has 1 fF at 2 V, which is 2 fJ, and its driver takes 2 fJ inside.
    assert gates.switching_pj() == pytest.approx(10 * 2 * 0.004)
    assert gates.clock_pj == pytest.approx(2 * (0.004 + 0.004 / 15))
    assert gates.leakage_mw == pytest.approx(6e-6)


@needs_shared
def test_the_recipe_is_the_referees(sky130, tmp_path):
    verilog = to_verilog(unit_for(UnitBlock("multiplier", frozenset({"mul"}), 8, 0, 2)), "cgra")
    (tmp_path / "cgra.v").write_text(verilog)
    command = [sys.executable, SHARED / "tools/synthesize.py", "--technology", "sky130", tmp_path / "cgra.v"]
    wanted, netlist = json.loads(subprocess.check_output(command)), synthesize([verilog], "cgra", sky130)
    assert {name: getattr(netlist, name) for name in wanted} == pytest.approx(wanted, rel=2e-4)


@needs_shared
def test_a_netlist_runs_a_kernel_and_the_shipped_table_predicts_it(sky130):
    """When this fails after a change to the RTL, calibrate again."""
    plain = dict.fromkeys(("multipliers", "dividers", "floating_point"), "none")
    array = build_array(1, 1, "mesh", 24, word_bits=32, config_words=32, counters=1, address_terms=1, **plain)
    hardware, netlist = Hardware(array, load_table("sky130")), synthesize_array(array, sky130)
    outcome = run(bundled("prefix_sum"), array)
    gates, activity = run_on_netlist(netlist.blif, sky130, outcome), outcome.evaluation.activity
    assert hardware.logic_area_mm2 == pytest.approx(netlist.logic_area_mm2, rel=0.1)
    assert hardware.clock_ns == pytest.approx(netlist.clock_ns, rel=0.15)
    spent = gates.switching_pj() + activity.cycles * gates.clock_pj
    assert sum(hardware.gate_energy_pj(activity).values()) == pytest.approx(spent, rel=0.25)


@needs_shared
def test_the_shipped_table_predicts_a_custom_unit_that_constants_shrink(sky130):
    body = parse_body(
        "i8 a; i32 b; i32 v0 = zext(a); i32 v1 = mul(v0, i32 77); i32 v2 = add(v1, b); "
        "i1 v3 = icmp.ugt(v2, i32 9000); i32 v4 = sel(v3, i32 9000, v2)"
    )
    verilog = to_verilog(CustomDatapath(CustomUnit("luma", body), 1, 32), "top")
    modelled = sum(priced(bill, load_table("sky130")).area_um2 for bill in step_bills(body))
    assert modelled == pytest.approx(synthesize([verilog], "top", sky130, relaxed=True).area_um2, rel=0.3)


def test_a_part_is_measured_in_a_library_that_we_do_not_know():
    job = next(job for job in JOBS if job.part == "register_file" and job.sample == (1, 16, False))
    result = measure(job, Library.of([TOY]))
    assert json.loads(json.dumps(result)) == result
    assert result["flip_flops"] == 17 and result["area_um2"] > 17 * 10


def test_least_squares_gives_no_negative_price():
    assert least_squares([({"a": 1, "b": n}, 3 + 2 * n) for n in range(4)]) == pytest.approx({"a": 3, "b": 2})
    assert least_squares([({"a": 1, "b": n}, 9 - n) for n in range(4)])["b"] == 0


def test_the_fit_finds_the_table_that_made_its_results(tmp_path):
    table, rng = default_table(), np.random.default_rng(0)

    def result(job):
        if job.part != "array":
            return priced(job.bill, table)._asdict()
        hardware = Hardware(job.sample[0], table)
        counts = rng.integers(1, 500, (3, 7)).tolist()
        runs = [
            Activity(500, {("add", 32): a, ("mul", 32): b, ("fadd", 32): g}, c, d, (), e, f)
            for a, b, c, d, e, f, g in counts
        ]
        return {
            "area_um2": 1e6 * hardware.logic_area_mm2,
            "delay_ns": hardware.clock_ns - table.flip_flop_ns,
            "cells": {"DFF": 1},
            "runs": [
                {
                    "activity": asdict(one)
                    | {"operations": [[*kind, n] for kind, n in one.operations.items()]},
                    "switching_pj": sum(spent.values()) - spent["clock"],
                }
                for one, spent in zip(runs, map(hardware.gate_energy_pj, runs), strict=True)
            ],
        }

    toy = Library.of([TOY])
    library = Library(**vars(toy) | {"settings": toy.settings._replace(flip_flop_ns=table.flip_flop_ns)})
    (tmp_path / "fitted.yaml").write_text(
        table_yaml(fit(library, {job.name: result(job) for job in JOBS}, "again"))
    )
    fitted = load_table(tmp_path / "fitted.yaml")
    ours, theirs = (Hardware(build_array(latencies="realistic", banks=8), one) for one in (fitted, table))
    assert (ours.logic_area_mm2, ours.clock_ns) == pytest.approx(
        (theirs.logic_area_mm2, theirs.clock_ns), rel=0.02
    )
    assert fitted.array.energy == pytest.approx(table.array.energy, rel=0.02)
