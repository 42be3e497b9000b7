import json
import pickle
import re
import shutil
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import jsonschema
import pandas as pd
import pytest
import yaml
from support import ROOT
from support.documents import as_saved, fuzz, message

from arch_space.build import build_array
from arch_space.files import array_yaml, load_array
from arch_space.technology import DEFAULT_TABLE, load_table
from arch_space.units import FLOAT, Timing
from dse.experiment.bundled import copy, experiments
from dse.experiment.definition import Experiment, load_experiment
from dse.experiment.parameters import ARRAY, AXES
from dse.experiment.sections import json_schema
from dse.runtime.inputs import SweepInputs
from neura.kernels import bundled
from neura.options import CompileOptions, KernelSource, MapOptions

FILE = """\
name: sizes
kernels:
  - fir
  - {path: my/filter.c, function: run, inputs: my/in.json, weight: 2, defines: {N: 64}, includes: [my]}
combine: sum
space:
  rows: [2, 4]
  columns: {low: 2, high: 7, step: 2}
  topology: [mesh, king_mesh]
  memory_bytes: 64KB
  latencies: [unit, {mul: 3, div: {cycles: 9, pipelined: false}}]
  mapper: heuristic
  effort: {low: 0.1, high: 0.3, step: 0.1}
  backtrack_config: customized=4,2
  unroll: [auto, 2]
  reassociate: true
seeds: 3
objectives: [cycles, area_mm2]
constraints: {area_mm2: {max: 2.0}}
search: {sampler: nsga2, trials: 1000, seed: 0}
limits: {seconds: 60, memory: 2GB}
cost: my/cost.yaml
"""
PLUG_IN = """\
from neura.mapping.strategy import Strategy
class Mine(Strategy):
    def attempt(self, ii): ...
"""
SHIPPED = sorted((ROOT / "experiments").glob("*.yaml"))


@pytest.fixture
def path(tmp_path):
    folder = tmp_path / "mes études/my"
    folder.mkdir(parents=True)
    for name, text in {
        "filter.c": "",
        "in.json": "",
        "cost.yaml": DEFAULT_TABLE.read_text().replace("name: asap7", "name: mine"),
        "a.yaml": array_yaml(build_array(2, 3)),
        "b.yaml": array_yaml(build_array(3, 3, "ring")),
        "mapper.py": PLUG_IN,
    }.items():
        (folder / name).write_text(text)
    return folder.parent / "e.yaml"


def load(path, text):
    path.write_bytes(text.encode())
    return load_experiment(path)


def designs(space):
    return [space.design(space.point_at(index)) for index in range(space.size)]


def test_what_a_file_means(path):
    experiment, my = load(path, FILE), path.parent / "my"
    assert [(kernel.name, kernel.weight, kernel.source) for kernel in experiment.kernels] == [
        ("fir", 1, bundled("fir")),
        ("filter", 2, KernelSource(my / "filter.c", "run", my / "in.json", ("N=64",), (my,))),
    ]
    assert experiment.space.varied["columns"] == (2, 4, 6)
    assert experiment.space.varied["effort"] == (0.1, 0.2, 0.3)
    assert len({design.id for design in designs(experiment.space)}) == experiment.planned_designs == 144
    assert (experiment.cost_tables[""].name, experiment.limits.memory, experiment.seeds) == ("mine", 2**31, 3)
    last = designs(experiment.space)[-1]
    latencies = {"mul": Timing(3), "div": Timing(9, pipelined=False)}
    assert last.array == build_array(4, 6, "king_mesh", memory_bytes=65536, latencies=latencies)
    assert last.compile_options == CompileOptions("full", 2, reassociate=True)
    assert last.map_options == MapOptions("heuristic", effort=0.3, backtrack_config="customized=4,2")


def test_the_shortest_file(path):
    experiment = load(path, "kernels: fir")
    [design] = designs(experiment.space)
    assert (experiment.name, experiment.objectives) == ("e", ("time_us", "area_mm2"))
    assert design.array == build_array(latencies="realistic")
    assert (design.compile_options, design.map_options) == (CompileOptions(), MapOptions())


def test_a_bundled_kernel_at_another_size_generates_its_inputs(path):
    kernels = load(path, "kernels: [{name: fir}, {path: fir, name: long, defines: N=9}]").kernels
    assert [kernel.source for kernel in kernels] == [
        bundled("fir"),
        replace(bundled("fir"), inputs=None, defines=("N=9",)),
    ]


def test_everyday_spellings(path):
    changes = [
        ("[mesh, king_mesh]", "[Mesh, king-mesh]"),
        ("1000", "1e3"),
        ("[2, 4]", "[4.0, '2']"),
        ("[2, 4]", "{low: 2, high: 4, step: 2}"),
        ("64KB", "65536"),
        ("64KB", "64 kb"),
        ("nsga2", "NSGA-2"),
        ("area_mm2", "Area"),
        ("{N: 64}", "[N = 64]"),
        ("[my]", "my"),
        ("backtrack_config: customized=4,2", "backtrack-config: Customized = 4, 2"),
        ("[auto, 2]", "[Auto, 2.0]"),
        ("- fir", "- FIR"),
        ("true", "yes"),
        ("{mul: 3, ", "{add: 1, MUL: {cycles: 3}, "),
    ]
    clean = load(path, FILE)
    for text in [*as_saved(FILE), *(FILE.replace(*change) for change in changes)]:
        assert load(path, text) == clean, text


def test_an_id_depends_only_on_what_defines_the_design(path):
    texts = ["{}", "{size: 4X4, effort: 1}", "{topology: [Mesh, ring], rows: [4, 5]}\nseeds: 2"]
    spaces = [load(path, f"kernels: fir\nspace: {{latencies: unit, {text[1:]}").space for text in texts]
    assert {designs(space)[0].id for space in spaces} == {"7ded9a3b808f7b75"}
    assert [design in spaces[1] for design in designs(spaces[2])] == [True, False, False, False]


def test_a_parameter_that_was_added_later_changes_an_id_only_when_it_is_used(path):
    space = load(path, "kernels: fir\nspace: {latencies: unit, constants: [2, 3], banks: [4, none]}").space
    ids = [design.id for design in designs(space)]
    assert len(set(ids)) == 4 and ids[-1] == "7ded9a3b808f7b75"
    assert (designs(space)[0].array.constants, designs(space)[0].array.banks) == (2, 4)


def test_auto_fits_the_array_to_the_kernels_and_leaves_the_users_choices(path):
    def design(kernels, space="{}"):
        return designs(SweepInputs(load(path, f"kernels: {kernels}\nspace: {space}")).experiment.space)[0]

    def units(*experiment):
        return frozenset().union(*(tile.units for tile in design(*experiment).array.tiles))

    assert "auto" not in [design("fir").parameters[name] for name in ARRAY]
    assert "mul" in units("fir") and not units("fir") & (FLOAT | {"div"})
    assert {"fdiv", "mul"} <= units("[fir, normalize]") and "div" not in units("[fir, normalize]")
    assert "div" in units("[fir, normalize]", "{dividers: one_tile}")
    assert design("gemm", "{multipliers: none}").array.address_multipliers == 0


def test_each_technology_prices_its_designs(path):
    experiment = load(path, "kernels: fir\nspace: {technology: [ASAP7, my/cost.yaml]}")
    tables = [experiment.hardware(design).table for design in designs(experiment.space)]
    assert tables == [load_table("asap7"), load_table(path.parent / "my/cost.yaml")]


def test_a_kernel_of_several_files_in_the_home_folder(path, monkeypatch):
    monkeypatch.setenv("HOME", str(my := path.parent / "my"))
    text = "kernels: [{path: [~/filter.c, my/filter.c], includes: '~', arguments: [my/in.json, -v]}]"
    others, arguments = (my / "filter.c",), (str(my / "in.json"), "-v")
    expected = KernelSource(my / "filter.c", includes=(my,), others=others, arguments=arguments)
    assert load(path, text).kernels[0].source == expected


def test_architectures_and_plug_ins_move_with_their_folder(path, tmp_path):
    text = "kernels: fir\nspace: {architecture: [my/a.yaml, my/b.yaml], mapper: 'my/mapper.py:Mine'}"
    before = designs(load(path, text).space)
    assert [design.array for design in before] == [build_array(2, 3), build_array(3, 3, "ring")]
    moved = Path(shutil.move(path.parent, tmp_path / "moved"))
    (moved / "my/b.yaml").write_text(array_yaml(build_array(3, 3)))
    after = designs(load_experiment(moved / "e.yaml").space)
    assert [old.id == new.id for old, new in zip(before, after, strict=True)] == [True, False]
    assert after[0].map_options.mapper == f"{moved}/my/mapper.py:Mine"


@pytest.mark.parametrize(
    "text", [FILE, "kernels: fir\nspace: {architecture: [my/a.yaml, my/b.yaml]}"], ids=len
)
def test_designs_come_back_from_stored_rows_without_any_file(path, text):
    experiment = load(path, text)
    shutil.rmtree(path.parent)
    stored = Experiment.from_json(json.loads(json.dumps(experiment.to_json())))
    assert stored == experiment
    wanted = designs(experiment.space)
    table = pd.DataFrame([design.parameters for design in wanted])
    for form in (table, table.convert_dtypes()):
        rebuilt = [pickle.loads(pickle.dumps(stored.space.from_row(row))) for _, row in form.iterrows()]
        assert [(each.id, each.array) for each in rebuilt] == [(each.id, each.array) for each in wanted]


def test_the_schema_accepts_good_files_and_refuses_bad_ones():
    jsonschema.Draft202012Validator.check_schema(json_schema())
    validator = jsonschema.Draft202012Validator(json_schema())
    for text in [FILE, *(each.read_text() for each in SHIPPED)]:
        validator.validate(yaml.safe_load(text))
    for change in [("rows", "row"), ("[mesh", "[mash"), ("seeds: 3", "seeds: 0"), ("{max", "{most")]:
        assert not validator.is_valid(yaml.safe_load(FILE.replace(*change)))


def test_the_schema_file_is_current():
    assert json.loads((ROOT / "experiments/experiment.schema.json").read_text()) == json_schema()


@pytest.mark.parametrize("shipped", SHIPPED, ids=lambda path: path.stem)
def test_shipped_experiments_load_from_anywhere(shipped, tmp_path):
    copied, *_ = copy("experiment", experiments(), [shipped.stem], tmp_path)
    experiment = load_experiment(copied)
    assert experiment.name == shipped.stem and experiment.description and experiment.space.size > 1


def test_the_docs_list_every_parameter_and_their_examples_load(path):
    page = (ROOT / "docs/experiments.md").read_text(encoding="utf-8")
    assert [name for name in AXES if f"| `{name}` |" not in page] == []
    examples = re.findall(r"```yaml\n(.*?)```", page, re.S)
    assert [load(path, text).space.size for text in examples] == [72, 1]


MISTAKES = [
    "name: a",
    "kernels: []",
    "kernels: [" + "fir, " * 1001 + "]",
    "kernels: [fri]",
    "kernels: [my/filtre.c]",
    "kernels: [zzz.c]",
    "kernels: [fir, fir]",
    "kernels: [{weight: 2}]",
    "kernels: [{name: fir, wieght: 2}]",
    "kernels: [{name: fir, weight: 0}]",
    "kernels: [{name: fir, inputs: my/in.jsn}]",
    "kernels: [{name: fir, includes: [my, headers]}]",
    "kernels: [{name: fir, includes: [[my]]}]",
    "kernels: [{name: fir, defines: [-DN=1]}]",
    "kernels: [{name: fir, defines: {N: [1, 2]}}]",
    *(
        f"kernels: fir\n{line}"
        for line in (
            "name: [a]",
            "objective: cycles",
            "objectives: [cycles, enrgy_nj]",
            "objectives: [area, area_mm2]",
            "constraints: {cylces: {max: 1}}",
            "constraints: {cycles: 100}",
            "constraints: {cycles: {}}",
            "constraints: {cycles: {min: 2, max: 1}}",
            "search: {sampler: nsga}",
            "search: {trials: 2.5}",
            "combine: product",
            "cost: my/a.yaml",
            "space:\n  topolgy: mesh",
            "space:\n  topology:\n    - mesh\n    - tours",
            "space: {rows: [2, 2.0]}",
            "space: {rows: []}",
            "space: {rows: 64}",
            "space: {rows: {low: 4, high: 2}}",
            "space: {rows: {low: 1, hihg: 2}}",
            "space: {rows: {low: 1, high: 2, step: 0}}",
            "space: {memory_bytes: {low: 1KB, high: 1MB}}",
            "space: {size: [4x4, 4]}",
            "space: {rows: 2, size: 4x4}",
            "space: {architecture: my/a.yaml, registers: 8}",
            "space: {architecture: [my/a.yaml, my/c.yaml]}",
            "space: {word-bits: 8, word_bits: 8}",
            "space: {latencies: {mem: 2}}",
            "space: {unroll: most}",
            "space: {reassociate: 2}",
            "space: {mapper: aneal}",
            "space: {mapper: {name: anneal}}",
            "space: {mapper: 'my/mapper.py:Mien'}",
            "space:\n  backtrack_config: [customized=5,3]",
            "space: {sort_strategy: topological}",
            "space: {opt: baseline, unroll: [auto, 2]}",
            "space: {technology: asap}",
            "cost: my/cost.yaml\nspace: {technology: asap7}",
        )
    ),
]


def test_messages(path):
    found = [message(load_experiment, path, text) for text in MISTAKES]
    assert (
        found == Path(__file__).with_name("experiment_messages.txt").read_text(encoding="utf-8").splitlines()
    )


def test_damaged_files(path):
    fuzz(load_experiment, path, FILE, rounds=1500)


@pytest.mark.parametrize(
    ("load_file", "start", "entry"),
    [
        (load_experiment, "kernels: fir\nobjectives:", "- cyclse"),
        (load_experiment, "kernels: fir\nconstraints:", "  a{}: {{mx: 1}}"),
        (load_array, "tile_defaults:\n fu_types:", "  - adder"),
        (load_array, "tile_overrides:", "- tilex: 1"),
        (load_array, "link_overrides:", "- tilex: 1"),
        (load_table, "volts: 1\nparts:", "  a{}: {{are: 1}}"),
    ],
)
def test_very_many_mistakes_cost_one_search_for_the_nearest_name(tmp_path, load_file, start, entry):
    text = "\n".join([start, *map(entry.format, range(1000))])
    with patch("userfiles.errors.get_close_matches", return_value=[]) as slow_search:
        assert "unknown" in message(load_file, tmp_path / "many.yaml", text)
    assert slow_search.call_count == 1
