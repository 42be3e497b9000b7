"""`tests/released/results` was written by the first release, and must open whole in every later one."""

import json
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from support import ROOT
from support.driving import table
from support.sweeps import write_sweep

import dse
from arch_space.build import build_array
from arch_space.files import load_array
from dse.storage.folder import Folder
from dse.storage.preparation import upgrade_tables
from dse.storage.store import Store
from userfiles.errors import InputError

RELEASED = ROOT / "tests/released"
FRONT = {"5fb5f89ebdc18644", "e0bfa726014d9969", "10633c983ba9c87e", "5b6bc22024ff8d76"}
"""As that release's `dse pareto` gave it."""


@pytest.fixture(autouse=True)
def copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASED, tmp_path / "study"))


def as_released(name):
    return pd.read_parquet(RELEASED / "results" / name)


def assert_whole(results):
    for name in ("designs", "evaluations"):
        pd.testing.assert_frame_equal(getattr(results, name)[as_released(name).columns], as_released(name))


def test_every_row_and_id_is_there_and_reading_changes_no_file():
    results = dse.load("results")
    assert_whole(results)
    space = Store.open("results").experiment.space
    assert [space.from_row(row).id for _, row in results.designs.iterrows()] == list(
        results.designs["design_id"]
    )
    ran = results.designs.dropna(subset="cycles")
    assert list(ran["time_us"]) == pytest.approx(list(ran["cycles"] / 1000))  # its clock was 1 GHz
    assert list(ran["power_mw"]) == pytest.approx(list(ran["energy_nj"] / ran["time_us"]))
    assert set(ran["constants"]) == {3} and ran["banks"].isna().all()
    files = [path for path in Path("results").rglob("*") if path.is_file()]
    assert all(path.read_bytes() == (RELEASED / path).read_bytes() for path in files)


def test_its_queries_report_and_study_work(command):
    front = {row["design_id"] for row in json.loads(command("pareto", "results", "--json")[1])}
    assert front == FRONT
    for arguments in ("best", "show best", "compare best best", "status", "report"):
        name, *rest = arguments.split()
        assert command(name, "results", *rest)[::2] == (0, "")
    study = dse.load("results").study
    assert len(study.trials) == 8
    assert {trial.user_attrs["design_id"] for trial in study.best_trials} == front


def test_its_pickles_are_never_loaded(command, refusal):
    shutil.rmtree("results/inputs")
    best = dse.load("results").best()
    assert "stored no mappings" in command("export", "results", "best", "--out", "chosen", "--no-rtl")[1]
    assert load_array("chosen/architecture.yaml") == build_array(best["rows"], best["columns"])
    assert refusal("view", "results", "best", "scale").endswith("stored no mappings; `dse run` maps again")


def test_it_is_not_ranked_with_rows_of_another_cost_model(tmp_path):
    with pytest.raises(InputError, match="since the cost models differ"):
        dse.load("results", write_sweep(tmp_path / "new", kernels=["fir"], space={})).pareto()


def test_an_upgrade_that_is_cut_short_loses_nothing(monkeypatch):
    write_rows, expected = Folder.write_rows, dse.load("results").designs

    def checked(*arguments):
        write_rows(*arguments)
        pd.testing.assert_frame_equal(dse.load("results").designs, expected)

    monkeypatch.setattr(Folder, "write_rows", checked)
    upgrade_tables(Store.open("results"))
    pd.testing.assert_frame_equal(pd.read_parquet("results/designs"), expected)
    assert_whole(dse.load("results"))


def test_compacting_keeps_it_whole(command):
    assert command("compact", "results")[0] == 0
    assert_whole(dse.load("results"))


def test_running_it_again_sets_its_rows_aside_and_loses_none(ray_address):
    Path("study.yaml").write_text("kernels: [scale.c, total.c]\nspace: {size: 2x2, unroll: 1}")
    assert dse.run("study.yaml", "results").evaluations["verified"].tolist() == [True, True]
    before = pd.concat([as_released("evaluations"), as_released("set-aside/evaluations")])
    after = pd.read_parquet("results/set-aside/evaluations")[before.columns]
    assert len(before.merge(after)) == len(before) == 32
    assert table("results")["technology"].tolist() == ["asap7"] * 2


def test_the_released_manuals_experiment_loads():
    [text] = re.findall(r"```yaml\n(.*?)```", (RELEASED / "manual/experiments.md").read_text(), re.S)
    Path("sizes.yaml").write_text(text)
    assert dse.load_experiment("sizes.yaml").space.size == 72
