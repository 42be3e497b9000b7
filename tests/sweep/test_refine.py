"""Refining removes what the kernels can spare, within the time allowed, into an ordinary results folder."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest
import yaml

import dse
from arch_space.build import build_array
from arch_space.cost import Hardware
from arch_space.custom_entries import UnitEntry, with_custom_units
from arch_space.files import array_yaml, load_array, parse_array
from arch_space.technology import default_table
from dse.experiment.bundled import EXPERIMENTS
from dse.experiment.definition import load_experiment
from dse.refine.additions import additions
from dse.refine.demand import Demand, ScoredRun
from dse.refine.descent import Descent
from dse.refine.edits import edited
from dse.refine.forecast import Forecast
from dse.refine.removals import removals
from dse.storage.mappings import StoredMapping
from neura import flow, kernels
from neura.flow.architectures import compile_unit
from neura.frontend.load import load_kernel
from neura.options import CompileOptions, MapOptions

START = build_array(3, 3, word_bits=32, float_bits=32, banks=4, memory_bytes=16384, latencies="realistic")


@cache
def compiled(name, target):
    return flow.compile_kernel(load_kernel(kernels.bundled(name)), CompileOptions(unroll=4), target)


@cache
def outcome(name, array):
    return flow.evaluate(compiled(name, flow.Target.of(array)), array, MapOptions(effort=0.25))


def demand_on(array, names=("fir", "histogram")):
    runs = []
    for one in (outcome(name, array) for name in names):
        stored, row = StoredMapping(one.phases, one.executable, "", 0), one.evaluation
        runs.append(
            ScoredRun(1 / len(names), stored, vars(row), [*map(vars, row.phases)], row.footprint_bytes)
        )
    return Demand.of(array, runs)


def test_any_edits_together_give_an_array_that_a_file_can_hold(tmp_path):
    (source := tmp_path / "unit.c").write_text("int unused(int a) { return (a ^ 99) - 3; }")
    array = with_custom_units(START, [UnitEntry(name="unused", body=str(compile_unit(source, "unused")))])
    demand = demand_on(array)
    offered = {edit.kind: edit for edit in (*removals(demand), *additions(demand))}
    tile_by_tile = {"mul", "memory port", "registers", "links", "crosspoints", "tiles", "tile words"}
    assert tile_by_tile | {"more links", "more registers", "more config_words"} <= offered.keys()
    for edits in (*([edit] for edit in offered.values()), offered.values(), reversed(offered.values())):
        changed = edited(array, edits)
        assert changed != array and parse_array(yaml.safe_load(array_yaml(changed))) == changed
    assert not edited(array, [offered["units"]]).custom_units


def test_unused_lanes_and_hops_go_and_a_tile_keeps_each_control_unit():
    array = replace(START, lanes=4, hops=2)
    offered = {edit.kind: edit for edit in removals(demand_on(array, ["histogram"]))}
    lean = edited(array, [offered[kind] for kind in ("lanes", "hops", "units")])
    assert (lean.lanes, lean.hops) == (1, 1)
    assert outcome("search", lean).evaluation.verified


def test_the_forecast_follows_the_mapper():
    demand, before = demand_on(START, ["fir"]), outcome("fir", START).evaluation.cycles
    fewest = {edit.kind: edit for edit in removals(demand)}
    for kind in ("memory port", "mul", "dram_bandwidth"):
        array = edited(START, [fewest[kind]])
        measured = outcome("fir", array).evaluation.cycles / before
        assert Forecast(demand).slowdown(array) == pytest.approx(measured, rel=0.35), kind


@pytest.mark.parametrize("goal", ["area", "product"])
def test_the_descent_halves_the_logic_within_its_limit(goal):
    arrays, table = {}, default_table()

    def time_us(array):
        row = outcome("fir", array).evaluation
        return Hardware(array, table).time_us(row.cycles) if row.verified else None

    def measure(named):
        arrays.update(named)
        return {name: time_us(array) for name, array in named.items()}

    descent = Descent(table, time_us(START), measure, lambda name: demand_on(arrays[name], ["fir"]))
    best = arrays[descent.run(START, 8, goal)]
    assert time_us(best) <= time_us(START) and not any("fdiv" in tile.units for tile in best.tiles)
    assert Hardware(best, table).logic_area_mm2 < 0.5 * Hardware(START, table).logic_area_mm2


def test_unused_units_go_where_no_used_one_can():
    arrays, table = {}, default_table()
    limit = Hardware(START, table).time_us(outcome("fir", START).evaluation.cycles)

    def measure(named):
        arrays.update(named)
        keeps = {name: all("mul" in tile.units for tile in array.tiles) for name, array in named.items()}
        return {name: limit if has_all else None for name, has_all in keeps.items()}

    mapped = demand_on(START, ["fir"])
    descent = Descent(table, limit, measure, lambda name: replace(mapped, array=arrays[name]))
    best = arrays[descent.run(START, 28, "area")]
    assert not any(tile.units & {"div", "fdiv", "fmul"} for tile in best.tiles)


def test_the_descent_never_goes_on_from_an_array_that_is_too_slow():
    arrays, starts, table = {}, [], default_table()
    limit = Hardware(START, table).time_us(outcome("fir", START).evaluation.cycles)

    def measure(named):
        arrays.update(named)
        return {name: limit * (1 if name == "start" else 1.001) for name in named}

    def demand(name):
        starts.append(name)
        return demand_on(arrays[name], ["fir"])

    assert Descent(table, limit, measure, demand).run(START, 6, "area") == "start"
    assert starts[1:] and set(starts) == {"start"}


def test_an_experiment_names_kernels_to_keep(tmp_path):
    (path := tmp_path / "kept.yaml").write_text("kernels: [relu, fir]\nkeep: [fir, crc32]")
    weights = {kernel.name: kernel.weight for kernel in load_experiment(path).kernels}
    assert weights == {"relu": 1, "fir": 1, "crc32": 0}


def test_the_command_writes_a_folder_that_resumes(ray_address, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "one.yaml").write_text(
        "kernels: [relu]\nkeep: histogram\nspace: {size: 2x3, unroll: 1, dividers: all, multipliers: all}"
    )
    (start,) = dse.run("one.yaml", "sweep").designs.to_dict("records")
    monkeypatch.setattr(kernels, "names", lambda **_: ["crc32", "fir", "histogram"])
    arguments = ("refine", "sweep", "best", "--out", "refined", "--keep", "crc32", "--trials", 8)
    status, output, _ = command(*arguments)
    results = dse.load("refined")
    best = results.best()
    assert (status, output.split()[1]) == (0, best["design_id"])
    assert best["area_mm2"] < start["area_mm2"] and best["time_us"] <= 1.05 * start["time_us"]
    assert results.kernels(best)["status"].tolist() == ["ok"] * 3
    survey = results.sweep.survey
    assert (survey.loc["histogram", "status"], survey.loc["fir", "message"]) == ("ok", "no tile has `mul`")
    assert "Lost: fir" in output and "What else the refined array runs" in Path(results.report()).read_text(
        "utf-8"
    )
    assert command(*arguments)[:2] == (0, output)
    assert dse.load("refined").evaluations["map_seconds"].sum() == results.evaluations["map_seconds"].sum()


@pytest.mark.parametrize("name", ["hycube", "adres", "vectorcgra", "openedge"])
def test_an_array_from_the_literature_runs_a_kernel_and_can_be_priced(name):
    array = load_array(EXPERIMENTS / "arrays" / f"{name}.yaml")
    assert flow.run(kernels.bundled("histogram"), array).evaluation.verified
    assert Hardware(array, default_table()).area_mm2 > 0
