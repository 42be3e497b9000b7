"""Refining removes what the kernels can spare, within the time allowed, into an ordinary results folder."""

from collections import Counter

import pytest
import yaml

import dse
from arch_space.build import build_array
from arch_space.cost import Hardware
from arch_space.files import array_yaml, load_array, parse_array
from arch_space.technology import default_table
from dse.experiment.bundled import EXPERIMENTS
from dse.refine.descent import descend
from dse.refine.edits import edits
from neura import flow, kernels

START = build_array(3, 3, word_bits=32, float_bits=32, banks=4)


def test_every_edit_gives_an_array_that_a_file_can_hold():
    offered = list(
        edits(START, Counter({("tile", (1, 1)): 1, ("link", (0, 0), (1, 0)): 1}), lambda kind: 0.5)
    )
    array = START
    for edit in offered:
        assert edit.apply(START) != START, edit.label
        array = edit.apply(array)
        assert parse_array(yaml.safe_load(array_yaml(array))) == array, edit.label
    assert {"mul", "mem", "registers", "link", "tile", "config_words"} <= {edit.kind for edit in offered}


def test_the_descent_keeps_what_time_depends_on():
    arrays = {}

    def multipliers(array):
        return sum("mul" in tile.units for tile in array.tiles)

    def measure(named):
        arrays.update(named)
        return {name: 1 if multipliers(array) >= 4 else 2 for name, array in named.items()}

    def usage(name):
        return Counter({(unit, (t.x, t.y)): 1 for t in arrays[name].tiles for unit in ("mul", "tile")})

    best = arrays[descend(START, default_table(), 1.05, 8, measure, usage)]
    assert 4 <= multipliers(best) < 9 and not any("fdiv" in tile.units for tile in best.tiles)
    assert (
        Hardware(best, default_table()).logic_area_mm2 < 0.5 * Hardware(START, default_table()).logic_area_mm2
    )


def test_the_command_writes_a_folder_that_resumes(ray_address, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "one.yaml").write_text(
        "kernels: [relu]\nspace: {size: 2x3, unroll: 1, dividers: all, multipliers: all}"
    )
    (start,) = dse.run("one.yaml", "sweep").designs.to_dict("records")
    arguments = ("refine", "sweep", "best", "--out", "refined", "--keep", "fir", "--rounds", 2, "--no-survey")
    status, output, _ = command(*arguments)
    results = dse.load("refined")
    best = results.best()
    assert (status, output.split()[1]) == (0, best["design_id"])
    assert best["area_mm2"] < start["area_mm2"] and best["time_us"] <= 1.05 * start["time_us"]
    assert results.kernels(best)["status"].tolist() == ["ok", "ok"]
    assert command(*arguments)[:2] == (0, output)
    assert dse.load("refined").evaluations["map_seconds"].sum() == results.evaluations["map_seconds"].sum()


@pytest.mark.parametrize("name", ["hycube", "adres", "vectorcgra", "openedge"])
def test_an_array_from_the_literature_runs_a_kernel_and_can_be_priced(name):
    array = load_array(EXPERIMENTS / "arrays" / f"{name}.yaml")
    assert flow.run(kernels.bundled("histogram"), array).evaluation.verified
    assert Hardware(array, default_table()).area_mm2 > 0
