"""What a sweep stores."""

import json
import pickle
import re
from dataclasses import asdict, replace

import duckdb
import pandas as pd
import polars
import pytest
from support import ROOT
from support.driving import assert_same_tables, table, write_experiment

import dse
from arch_space.build import build_array
from dse.experiment.parameters import PARAMETERS
from dse.runtime import scheduler
from dse.runtime.packing import PackedCompilation
from dse.storage.schema import SCHEMAS
from neura import flow
from neura.frontend.load import load_kernel
from neura.options import CompileOptions, KernelSource, MapOptions


def test_rows_are_what_the_flow_gives_without_a_cluster(finished):
    experiment = dse.load_experiment(finished / "trial.yaml")
    sources = {kernel.name: kernel.source for kernel in experiment.kernels}
    rows = table(finished / "out").to_dict("records")
    assert sorted((row["rows"], row["kernel"]) for row in rows) == [
        (2, "fir"),
        (2, "scale"),
        (3, "fir"),
        (3, "scale"),
    ]
    for row in rows:
        design = experiment.space.from_row(row)
        direct = flow.run(
            sources[row["kernel"]], design.array, design.compile_options, design.map_options
        ).evaluation
        expected = asdict(replace(direct, activity=None, map_seconds=None, phases=None))
        phases = table(finished / "out", "phases").merge(pd.DataFrame([row])[["design_id", "kernel"]])
        assert list(phases["cycles"]) == [phase.cycles for phase in direct.phases]
        assert direct.status == "ok" and direct.verified
        assert all(row[name] == value for name, value in expected.items() if value is not None)


def test_a_design_has_the_geometric_mean_of_its_kernels(finished):
    products = table(finished / "out").groupby("design_id")["cycles"].prod()
    designs = table(finished / "out", "designs")
    assert designs["feasible"].all()
    assert list(designs["cycles"]) == pytest.approx(list(products**0.5))


@pytest.mark.parametrize("name", ["evaluations", "designs"])
def test_duckdb_and_polars_read_the_tables(finished, name):
    expected = sorted(table(finished / "out", name)["cycles"])
    files = str(finished / "out" / name / "*.parquet")
    assert sorted(duckdb.read_parquet(files).df()["cycles"]) == expected
    assert sorted(polars.read_parquet(finished / "out" / name)["cycles"]) == expected


def test_the_experiment_versions_and_hashes_lie_beside_the_tables(finished):
    metadata = json.loads((finished / "out/sweep.json").read_text())
    assert metadata["format_version"] == 2
    assert metadata["experiment"]["name"] == "trial"
    assert {"neura-dse", "ray", "ziglang"} <= metadata["versions"].keys()
    assert metadata["hashes"].keys() == {"compiler", "technology:asap7", "kernel:fir", "kernel:scale"}


@pytest.mark.parametrize("search", [{"sampler": "grid"}, {"sampler": "random", "trials": 5, "seed": 3}])
def test_one_worker_and_two_give_the_same_rows(ray_address, tmp_path, search):
    experiment = write_experiment(
        tmp_path, space={"topology": ["mesh", "torus", "ring"]}, seeds=2, search=search
    )
    for workers in (1, 2):
        dse.run(experiment, tmp_path / str(workers), workers=workers)
    assert len(table(tmp_path / "1")) == search.get("trials", 6) * 4
    assert_same_tables(tmp_path / "1", tmp_path / "2")


@pytest.mark.parametrize("sampler", ["auto", "tpe", "nsga2"])
def test_adaptive_samplers_count_distinct_designs_across_runs(ray_address, tmp_path, sampler):
    space = {"size": None, "rows": [2, 3, 4], "columns": [2, 3, 4], "registers": [8, 16]}
    for trials in (2, 3):
        experiment = write_experiment(tmp_path, space=space, search={"sampler": sampler, "trials": trials})
        dse.run(experiment, tmp_path / "out")
        assert len(table(tmp_path / "out", "designs")) == trials


def test_a_design_that_cannot_hold_a_kernel_is_a_row_that_says_why(ray_address, tmp_path):
    experiment = write_experiment(
        tmp_path, kernels=["fir"], space={"size": "3x3", "multipliers": ["all", "none"]}
    )
    results = dse.run(experiment, tmp_path / "out")
    rows = results.evaluations.set_index("multipliers")
    assert rows["status"].to_dict() == {"all": "ok", "none": "unmappable"}
    assert "mul" in rows["message"]["none"]
    assert results.designs.set_index("multipliers")["feasible"].to_dict() == {"all": True, "none": False}


def test_a_kernel_is_compiled_once_for_each_setting(ray_address, tmp_path, monkeypatch):
    settings, compile_job = [], scheduler.compile_job

    def noting(limits, setting, key):
        settings.append(setting[0].unroll)
        return compile_job(limits, setting, key)

    monkeypatch.setattr(scheduler, "compile_job", noting)
    space = {"size": "3x3", "unroll": [1, 2], "registers": [16, 32], "effort": [0.5, 1]}
    dse.run(write_experiment(tmp_path, kernels=["relu"], space=space), tmp_path / "out")
    assert sorted(settings) == [1, 2]


def test_no_design_starts_after_the_time_limit(ray_address, tmp_path):
    space = {"registers": {"low": 8, "high": 64, "step": 8}, "config_words": {"low": 10, "high": 60}}
    experiment = write_experiment(tmp_path, space=space, search={"sampler": "grid", "seconds": 0.1})
    designs = dse.run(experiment, tmp_path / "out").designs
    assert 0 < len(designs) < 400
    assert len(table(tmp_path / "out")) == 2 * len(designs)


def test_pairs_adds_the_designs_that_differ_in_one_parameter(ray_address, tmp_path):
    space = {"topology": ["mesh", "torus"], "registers": [16, 32]}
    experiment = write_experiment(tmp_path, space=space, search={"sampler": "grid", "trials": 1})
    dse.run(experiment, tmp_path / "out")
    designs = dse.run(experiment, tmp_path / "out", pairs="topology").designs
    assert designs[["rows", "topology", "registers"]].to_numpy().tolist() == [
        [2, "mesh", 16],
        [2, "torus", 16],
    ]


def test_kernels_that_go_through_the_object_store_give_the_same_rows(finished, tmp_path, monkeypatch):
    monkeypatch.setattr("dse.runtime.cluster.INLINE_BYTES", 0)
    dse.run(finished / "trial.yaml", tmp_path / "out")
    assert_same_tables(tmp_path / "out", finished / "out")


def test_the_docs_name_every_column():
    named = set(re.findall(r"`(\w+)`", (ROOT / "docs/tables.md").read_text(encoding="utf-8")))
    columns = {name for schema in SCHEMAS.values() for name in schema.names} - PARAMETERS.keys()
    assert {re.sub("^(area_mm2|energy_nj)_", "", name) for name in columns} <= named


def test_a_compiled_kernel_travels_without_copies_of_its_data(tmp_path):
    (tmp_path / "long.c").write_text(
        "void kernel(int x[2000000]) { for (int i = 0; i < 99; i++) x[i] += i; }"
    )
    kernel = load_kernel(KernelSource(tmp_path / "long.c"))
    compiled = flow.compile_kernel(kernel, CompileOptions(unroll=1), flow.Target.of(build_array()))
    compiled.checkpoint = kernel.inputs.args[0].copy()
    compiled.checkpoint[-1] += 1
    sent = pickle.dumps(PackedCompilation(compiled))
    assert len(sent) < kernel.inputs.args[0].nbytes / 4
    received = pickle.loads(sent).unpack(kernel)
    assert (received.checkpoint == compiled.checkpoint).all()
    assert flow.evaluate(received, build_array(), MapOptions()).evaluation.verified
