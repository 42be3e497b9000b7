"""A sweep's rows on their RTL."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from support.driving import table, write_experiment

import dse
from arch_space.files import load_array
from dse.storage.store import Store


@pytest.fixture
def small(project):
    """The 2x2 design, whose RTL is built once."""
    return dse.load("out").best(rows=2)["design_id"]


@pytest.mark.skipif(not shutil.which("iverilog"), reason="needs iverilog")
def test_an_export_has_verilog_and_a_bitstream_that_runs_in_the_rows_cycles(small, command):
    assert command("export", "out", small, "--out", "chosen")[0] == 0
    assert "module cgra" in Path("chosen/rtl/cgra.v").read_text()
    cycles = table("out").set_index(["design_id", "kernel"])["cycles"][small, "scale"]
    script = "iverilog -g2012 *.v && vvp a.out"
    assert f"PASS {cycles} cycles" in subprocess.check_output(
        script, shell=True, cwd="chosen/scale/rtl", text=True
    )


def test_verify_records_its_verdicts_and_a_resumed_sweep_keeps_them(small, command):
    assert command("verify", "out", small) == (
        0,
        "2 of 2 rows of 1 design ran on the RTL with the native result and the simulator's cycles.\n",
        "",
    )
    results = dse.run("trial.yaml", "out")
    rows = results.evaluations.set_index("design_id")
    assert (
        rows.loc[small, "rtl_verified"].all()
        and rows.loc[small, "rtl_cycles"].tolist() == rows.loc[small, "cycles"].tolist()
    )
    assert rows.drop(small)["rtl_verified"].isna().all()
    assert results.design(small)["rtl_verified"]


def test_verify_fails_for_a_mapping_that_computes_something_else(small, command):
    folder = Store.open("out").folder
    for name in folder.parts("mappings"):
        rows = folder.read_rows([name]).to_pandas()
        rows["text"] = rows["text"].str.replace("value = 3 :", "value = 5 :")
        rows.to_parquet(f"out/{name}")
    status, output, errors = command("verify", "out", small)
    assert (status, errors) == (1, "error: the RTL has not confirmed 1 row\n")
    assert output.startswith(f"{small} scale seed 0: on the RTL, ")
    assert json.loads(command("show", "out", small, "--json")[1])["rtl_verified"] is False


def test_designs_get_the_users_units_and_those_found_in_the_kernels(ray_address, tmp_path, monkeypatch):
    (tmp_path / "mix.c").write_text("unsigned mix(unsigned a, unsigned b) { return (a ^ b) + (a >> 3); }")
    units = [{"name": "mix", "source": "mix.c", "tiles": "one_tile"}]
    space = {"size": "3x3", "custom_units": [0, 1]}
    experiment = write_experiment(tmp_path, kernels=["crc32"], space=space, units=units)
    results = dse.run(experiment, tmp_path / "out")
    plain, extended = (results.best(custom_units=count) for count in (0, 1))
    assert plain["units"].startswith("mix = ") and extended["units"].startswith(
        f"{plain['units']}; found0 = "
    )
    assert extended["cycles"] < plain["cycles"] and extended["area_mm2"] > plain["area_mm2"]
    results.export(extended, tmp_path / "chosen", rtl=False)
    assert [unit.name for unit in load_array(tmp_path / "chosen/architecture.yaml").custom_units] == [
        "mix",
        "found0",
    ]
    monkeypatch.setattr("neura.flow.mining.find_units", None)
    assert dse.run(experiment, tmp_path / "out").evaluations.equals(results.evaluations)
