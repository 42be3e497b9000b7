"""A sweep's rows on their RTL."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from support import SHARED, needs_shared
from support.driving import ARRAY, table, write_experiment
from support.sweeps import write_sweep

import dse
from arch_space.files import load_array
from arch_space.technology import default_table, load_table
from dse.storage.store import Store

SKY130 = sorted((SHARED / "pdk/sky130").glob("*.lib.gz"))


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
    assert "found0(" in (tmp_path / "chosen/units.c").read_text()
    monkeypatch.setattr("neura.flow.mining.find_units", None)
    resumed = dse.run(experiment, tmp_path / "out")
    assert resumed.evaluations.equals(results.evaluations)
    (found,) = resumed.sweep.found_units.to_dict("records")
    assert extended["units"].endswith(found["expression"]) and found["time"] < 1 < found["area"]
    assert "Units found in the kernels" in Path(resumed.report()).read_text("utf-8")


def test_synthesis_needs_liberty_files_and_writes_over_no_file_of_the_users(project, refusal):
    assert refusal("synthesize", "out", "best").startswith("give the standard cells with --liberty")
    assert refusal("calibrate", "--liberty", "a.lib", "b.lib", "-o", "trial.yaml").startswith(
        "trial.yaml: was not written by this command"
    )


@needs_shared
def test_calibration_runs_its_syntheses_on_ray_and_repeats_none(ray_address, tmp_path, monkeypatch, command):
    """With one of the jobs, so the table itself is the shipped one."""
    from neura.synthesis import calibration

    jobs, fitted = [job for job in calibration.JOBS if job.sample == (1, 16, False)], []
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(calibration, "JOBS", jobs)
    monkeypatch.setattr(
        calibration, "fit", lambda _, results, name: fitted.append(results) or default_table()
    )
    arguments = "calibrate", "--liberty", *SKY130, "-o", tmp_path / "mine.yaml"
    assert command(*arguments)[::2] == (0, "")
    monkeypatch.setattr("dse.runtime.cluster.connect", None)
    assert command(*arguments)[::2] == (0, "")
    assert fitted[0] == fitted[1] and fitted[0].keys() == {job.name for job in jobs}
    assert all(result["area_um2"] >= 10 * result["flip_flops"] > 0 for result in fitted[0].values())
    assert load_table(tmp_path / "mine.yaml") == default_table()


@needs_shared
def test_a_design_is_synthesised_whole_beside_the_model(tmp_path, command):
    least = {"size": "1x1", "word_bits": 8, "multipliers": "none", "registers": 2, "banks": 1}
    write_sweep(tmp_path, kernels=["fir"], space=ARRAY | least | {"technology": "sky130"})
    found = json.loads(command("synthesize", tmp_path, "best", "--liberty", *SKY130, "--json")[1])
    model, made = found["model"], found["synthesized"]
    assert model["logic_area_mm2"] + model["memory_area_mm2"] == pytest.approx(
        dse.load(tmp_path).best()["area_mm2"]
    )
    assert model["logic_area_mm2"] == pytest.approx(made["logic_area_mm2"], rel=0.1)
    assert model["clock_ns"] == pytest.approx(made["clock_ns"], rel=0.15)
