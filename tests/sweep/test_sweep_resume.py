"""Running again: what is kept, what is added and what is set aside."""

import os
import shutil

import pandas as pd
import pytest
from support.driving import assert_kept, assert_same_tables, table, write_experiment

import dse
from arch_space.build import build_array
from arch_space.files import array_yaml
from arch_space.technology import DEFAULT_TABLE
from dse.runtime import inputs, sweep
from dse.storage.compact import compact
from dse.storage.store import Store

SCALE = {"path": "scale.c", "inputs": "scale.json"}


def rerun(project, **changes):
    """The evaluations before and after. The tables must then be those of a fresh run."""
    before = table("out")
    experiment = write_experiment(project, **changes)
    shutil.rmtree("fresh", ignore_errors=True)
    for out in ("out", "fresh"):
        sweep.sweep(dse.load_experiment(experiment), out)
    assert_same_tables("out", "fresh")
    return before, table("out")


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def set_aside():
    return pd.read_parquet("out/set-aside/evaluations").sort_values(
        ["design_id", "kernel", "seed"], ignore_index=True
    )


@pytest.fixture
def no_cluster(monkeypatch):
    return lambda: monkeypatch.setattr(sweep, "_connect", lambda *_: pytest.fail("something was computed"))


def test_resuming_a_finished_search_neither_loads_nor_compiles_a_kernel(project, no_cluster, monkeypatch):
    dse.run(write_experiment(project, search={"sampler": "auto"}), "auto")
    no_cluster()
    monkeypatch.setattr(inputs, "load_kernel", lambda _: pytest.fail("a kernel was loaded"))
    assert dse.run("trial.yaml", "auto").evaluations["verified"].all()


def test_a_finished_sweep_computes_nothing_wherever_it_is_moved(project, finished, no_cluster):
    no_cluster()
    dse.run("trial.yaml", "out")
    for name in ("evaluations", "designs"):
        pd.testing.assert_frame_equal(table("out", name), table(finished / "out", name))


@pytest.mark.parametrize(
    ("changes", "rows"),
    [
        ({"space": {"topology": ["mesh", "torus"]}}, 8),
        ({"kernels": ["fir", SCALE, "relu"]}, 6),
        ({"seeds": 2}, 8),
    ],
)
def test_a_wider_experiment_extends_the_results(project, changes, rows):
    before, after = rerun(project, **changes)
    assert len(after) == rows
    assert_kept(before, after)


@pytest.mark.parametrize(
    "changes",
    [
        {"kernels": ["fir", SCALE | {"weight": 3}]},
        {"constraints": {"area_mm2": {"max": 1e-6}}},
        {"combine": "sum"},
    ],
)
def test_new_scoring_changes_only_the_designs(project, finished, changes):
    before, after = rerun(project, **changes)
    pd.testing.assert_frame_equal(before, after)
    figures = ["cycles", "feasible"]
    assert not table("out", "designs")[figures].equals(table(finished / "out", "designs")[figures])


@pytest.mark.parametrize(
    ("file", "old", "new"), [("scale.c", "*=", "+="), ("factor.h", "3", "4"), ("scale.json", "[6,", "[5,")]
)
def test_an_edited_kernel_has_its_rows_set_aside(project, caplog, file, old, new):
    edit(project / file, old, new)
    before, after = rerun(project)
    assert_kept(before.query("kernel == 'fir'").reset_index(drop=True), after)
    pd.testing.assert_frame_equal(set_aside(), before.query("kernel == 'scale'").reset_index(drop=True))
    assert caplog.messages == ["out: kernel scale changed; moved 2 evaluations to set-aside/"]


def test_rows_come_back_with_their_inputs(project, finished, no_cluster):
    edit(project / "factor.h", "3", "4")
    dse.run("trial.yaml", "out")
    edit(project / "factor.h", "4", "3")
    no_cluster()
    dse.run("trial.yaml", "out")
    assert_kept(table(finished / "out"), table("out"))
    assert_same_tables("out", finished / "out")


@pytest.mark.parametrize("changes", [{"space": {"size": "3x3"}}, {"kernels": ["fir"]}])
def test_a_narrower_experiment_sets_the_rest_aside(project, changes):
    before, after = rerun(project, **changes)
    assert (len(after), len(set_aside())) == (2, 2)
    assert_kept(after, before)


def test_another_compiler_reuses_nothing(project, monkeypatch):
    monkeypatch.setattr(inputs, "compiler_version", lambda: "9.9+next")
    before, after = rerun(project)
    pd.testing.assert_frame_equal(set_aside(), before)
    assert not set(before["fingerprint"]) & set(after["fingerprint"])


def test_another_cost_table_reuses_nothing(project):
    (project / "cost.yaml").write_text(DEFAULT_TABLE.read_text())
    edit(project / "cost.yaml", "sram_bit_um2: 0.043", "sram_bit_um2: 0.086")
    before, after = rerun(project, cost="cost.yaml")
    assert (after["area_mm2"] > before["area_mm2"]).all()


def test_an_edited_architecture_file_has_its_rows_set_aside(project):
    space = {"size": None, "architecture": ["a.yaml", "b.yaml"]}
    for name in space["architecture"]:
        (project / name).write_text(array_yaml(build_array(rows=3, columns=3)))
    dse.run(write_experiment(project, space=space), "out")
    (project / "b.yaml").write_text(array_yaml(build_array(rows=3, columns=3, registers=16)))
    before, after = rerun(project, space=space)
    assert_kept(before.query("architecture == 'a.yaml'").reset_index(drop=True), after)


@pytest.mark.parametrize("mapper", ["mappers.py:Plain", "mappers:Plain"])
def test_an_edited_plug_in_runs_in_its_new_form(project, monkeypatch, mapper):
    monkeypatch.syspath_prepend(project)
    space = {"size": "3x3", "mapper": ["anneal", mapper]}
    dse.run(write_experiment(project, space=space), "out")
    edit(project / "mappers.py", "    pass", "    def search(self, iis): return None")
    before, after = rerun(project, space=space)
    assert set(before["status"]) == {"ok"}
    assert after.query("status != 'ok'")["message"].str.startswith(f"`{mapper}` found no mapping").all()
    assert after.groupby("mapper")["status"].agg(set).to_dict() == {"anneal": {"ok"}, mapper: {"not_found"}}


def test_a_kernels_data_that_was_removed_is_stored_again(project, finished, no_cluster):
    shutil.rmtree("out/inputs")
    no_cluster()
    dse.run("trial.yaml", "out")
    assert sorted(os.listdir("out/inputs")) == sorted(os.listdir(finished / "out/inputs"))


def test_a_design_whose_row_was_not_yet_written_is_scored_from_its_evaluations(project, finished, no_cluster):
    shutil.rmtree("out/designs")
    no_cluster()
    dse.run("trial.yaml", "out")
    assert_same_tables("out", finished / "out")


def test_rows_set_aside_in_two_steps_are_all_kept(project, no_cluster, caplog):
    space = {"size": "3x3"}
    dse.run(write_experiment(project, kernels=["fir"], space=space, seeds=3), "seeds")
    before = table("seeds")
    compact(Store.open("seeds"))
    no_cluster()
    for seeds in (2, 1, 3):
        dse.run(write_experiment(project, kernels=["fir"], space=space, seeds=seeds), "seeds")
    assert_kept(before, table("seeds"))
    assert caplog.messages[1:] == [
        "seeds: the space, the seeds or the limits changed; moved 1 evaluation to set-aside/",
        "seeds: took 2 evaluations back from set-aside/",
    ]
