"""The commands, as a newcomer meets them."""

import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import jsonschema
import pyarrow as pa
import pytest
import yaml
from support import SHARED, needs_shared
from support.driving import ARRAY, table, write_experiment

import dse
from arch_space.build import build_array
from arch_space.files import load_array
from dse.cli import app
from dse.experiment import bundled
from dse.storage.store import Store
from neura import flow, kernels
from neura.options import CompileOptions, MapOptions


@pytest.fixture
def empty(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("name", [each.callback.__name__ for each in app.registered_commands])
def test_help_has_an_example(command, name):
    status, output, _ = command(name, "--help")
    assert status == 0 and f"Example: dse {name}" in output


def test_help_loads_no_heavy_library():
    code = "import sys, dse.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pandas", "pyarrow", "pydantic", "ray", "optuna", "numba"} & set(loaded)


def test_init_writes_an_experiment_that_runs_as_it_is(ray_address, empty, command, refusal):
    Path("my #1: é.c").write_text(
        "int total(int n, int *x) { int s = 0; while (n-- > 0) s += x[n]; return s; }"
    )
    assert command("init", "my #1: é.c", "-o", "plans/first.yaml") == (
        0,
        "Wrote plans/first.yaml. Next: dse run plans/first.yaml\n",
        "",
    )
    status, output, errors = command("run", "plans/first.yaml")
    assert (status, errors) == (0, "")
    assert output.endswith("Next: dse report results/first\n")
    assert table("results/first")["verified"].any()
    assert refusal("init", "fir", "-o", "plans/first.yaml") == (
        "plans/first.yaml: exists already; move it away, or write elsewhere"
    )


@needs_shared
def test_the_first_design_for_an_int8_convolution_has_only_what_it_needs(ray_address, empty, command):
    command("init", SHARED / "applications/kws_pwconv.c")
    Path("kws_pwconv.yaml").write_text(Path("kws_pwconv.yaml").read_text().replace("trials: 24", "trials: 2"))
    output = command("run", "kws_pwconv.yaml")[1]
    best = dse.load("results/kws_pwconv").best()
    assert (best["floating_point"], best["dividers"]) == ("none", "none") and best["word_bits"] <= 32
    assert f"word_bits={best['word_bits']}" in output


def test_init_keeps_the_function_and_the_inputs(project, command):
    command("init", "scale.c", "--function", "scale", "--inputs", "scale.json")
    command("init", "fir")
    source = dse.load_experiment("scale.yaml").kernels[0].source
    assert (source.function, source.inputs) == ("scale", project / "scale.json")
    assert dse.load_experiment("fir.yaml").kernels[0].source == kernels.bundled("fir")


def test_init_keeps_macros_and_folders_of_headers(empty, command, refusal):
    Path("headers").mkdir()
    Path("headers/gain.h").write_text("#define GAIN 3")
    Path("amp.c").write_text(
        '#include "gain.h"\nvoid amp(int x[N]) { for (int i = 0; i < N; i++) x[i] *= GAIN; }'
    )
    assert command("init", "amp.c", "-I", "headers", "-D", "N=8", "-o", "plans/amp.yaml")[0] == 0
    source = dse.load_experiment("plans/amp.yaml").kernels[0].source
    assert (source.defines, source.includes[0].resolve()) == (("N=8",), empty / "headers")
    assert refusal("init", "amp.c", "-I", "header") == "no folder 'header'"
    assert refusal("init", "ampp.c") == "no file 'ampp.c'; did you mean 'amp.c'?"


def test_a_bare_name_is_the_users_file_before_it_is_a_bundled_one(empty):
    assert dse.load_experiment("size").path == bundled.EXPERIMENTS / "size.yaml"
    Path("size.yaml").write_text("kernels: relu")
    assert dse.load_experiment("size").path == empty / "size.yaml"


def test_a_run_says_when_a_limit_ended_it(project, command):
    def run(registers, **limits):
        write_experiment(project, space={"registers": registers}, search={"sampler": "nsga2"} | limits)
        return command("run", "trial.yaml", "--out", "out")[1]

    assert "reached" not in run(32, trials=2)
    assert "The search reached its `trials` with 2 of 4 designs; raise it to go on.\n" in run(
        [8, 32], trials=2
    )
    output, designs = run({"low": 8, "high": 57}, seconds=0.001), len(table("out", "designs"))
    assert (
        f"The search reached its `seconds` with {designs} of 100 designs; the same command goes on." in output
    )


def test_bundled_files_are_listed_and_copied(empty, command, refusal):
    listed = [line.split(maxsplit=1) for line in command("kernels")[1].splitlines()]
    assert [name for name, _summary in listed] == kernels.names(with_models=True)
    assert command("kernels", "FIR", "--to", "mine")[1] == "Wrote mine/fir.c\nWrote mine/fir.inputs.json\n"
    assert Path("mine/fir.c").read_bytes() == kernels.bundled("fir").path.read_bytes()
    assert (
        refusal("kernels", "fir", "--to", "mine")
        == "mine/fir.c: exists already; move it away, or write elsewhere"
    )
    assert refusal("kernels", "gemn") == "unknown kernel 'gemn'; did you mean 'gemv'?"
    names = [line.split()[0] for line in command("experiments")[1].splitlines()]
    command("experiments", *names)
    assert "quickstart" in names
    assert all(dse.load_experiment(f"{name}.yaml").kernels for name in names)


def test_the_schema_accepts_the_bundled_experiments_and_not_a_misspelling(command):
    schema = json.loads(command("schema")[1])
    for item in bundled.experiments().values():
        jsonschema.validate(yaml.safe_load(item.files[0].read_text()), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"kernels": ["fir"], "spase": {}}, schema)


def test_a_dry_run_gives_the_size_and_a_time_and_writes_nothing(empty, command):
    write_experiment(
        empty, space={"registers": [8, 16, 32]}, seeds=2, search={"sampler": "random", "trials": 4}
    )
    status, output, errors = command("run", "trial.yaml", "--dry-run", "--workers", 3)
    size, work, time = output.splitlines()
    assert (status, errors) == (0, "")
    assert (size, work) == (
        "space        6 designs (2 size x 3 registers)",
        "to evaluate  4 designs, in 16 evaluations",
    )
    assert time.startswith("time         about ") and "on 3 cores" in time
    assert not Path("results").exists()


def test_mistakes_are_reported_before_any_work(empty, refusal):
    write_experiment(empty)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        assert refusal("run", "trial.yaml", "--address", address) == (
            f"Ray address '{address}': nothing answers there (Connection refused)"
        )
    assert refusal("run", "trial.yaml", "--address", "localhost") == (
        "Ray address 'localhost': expected HOST:PORT, ray://HOST:PORT, auto or local"
    )
    assert refusal("run", "trial.yaml", "--workers", 0) == "workers: expected 1 or more, not 0"
    assert refusal("run", "trial.yaml", "--pairs", "sise") == (
        "pairs: unknown varied parameter 'sise'; did you mean 'size'?"
    )
    assert refusal("run", "trial.yaml", "--pairs", "size") == (
        "results/trial: no sweep here (sweep.json is missing); `dse run` makes one"
    )
    assert refusal("run", "trial.yaml", "--pairs", "size", "--dry-run") == (
        "give --dry-run or --pairs, not both; the report counts the designs of each --pairs"
    )
    assert refusal("run", "trail.yaml") == "trail.yaml: no such file or directory; did you mean 'trial.yaml'?"
    assert refusal("run", "scale.c") == (
        "scale.c: a kernel, not an experiment; `dse init` writes an experiment for it"
    )
    assert refusal("run", "quikstart") == "unknown experiment 'quikstart'; did you mean 'quickstart'?"
    Path("scale.json").write_text('{"args": [6]}')
    assert "scale.json" in refusal("run", "trial.yaml")
    Path("scale.c").write_text("void scale(int n) {\n  n +;\n}\n")
    assert "scale.c:2" in refusal("run", "trial.yaml")
    write_experiment(empty, kernels=["fir"], space={"mapper": "mappers.py:Plane"})
    assert refusal("run", "trial.yaml").endswith("unknown class 'Plane'; did you mean 'Plain'?")
    assert not Path("results").exists()


def test_status_counts_the_rows(finished, command):
    assert command("status", finished / "out")[1] == (
        "trial: finished\ndesigns      2, 2 feasible\nevaluations  4 ok\n"
    )


def test_export_needs_only_the_results_and_gives_what_was_scored(project, command):
    space = {"mapper": "mappers.py:Plain", "registers": 16}
    row = (
        dse.run(write_experiment(project, space=space), "out")
        .evaluations.query("rows == 3 and kernel == 'fir'")
        .iloc[0]
    )
    for name in ("scale.c", "factor.h", "scale.json", "mappers.py", "trial.yaml"):
        os.remove(name)
    status, output, _ = command("export", "out", row["design_id"][:6], "--out", "chosen", "--no-rtl")
    assert status == 0 and f"chosen/fir: II {row['ii']}, {row['cycles']} cycles, as in the sweep" in output
    array = load_array("chosen/architecture.yaml")
    assert array == build_array(rows=3, columns=3, registers=16, **ARRAY)
    flow.write_outputs(
        flow.run(kernels.bundled("fir"), array, CompileOptions(unroll=1), MapOptions()), Path("direct")
    )
    for name in ("instructions.yaml", "instructions.asm", "source.txt"):
        assert Path("chosen/fir", name).read_text() == Path("direct", name).read_text()
    scored = Path("direct/mapped.mlir").read_text().replace('"anneal"', '"mappers.py:Plain"')
    assert Path("chosen/fir/mapped.mlir").read_text() == scored
    assert {path.suffix for path in Path("out").glob("[!.s]*/*")} == {".parquet", ".npz"}
    assert Path("chosen/scale/mapped.mlir").exists()


@pytest.mark.parametrize("fmath", ["all", "none"])
def test_an_export_lists_every_unit_and_hides_ours_only_in_a_file_for_upstream(project, fmath):
    space = {"size": "2x2", "floating_point": "all", "fmath": fmath}
    dse.run(write_experiment(project, kernels=["fir"], space=space), "out").export(
        "best", "chosen", rtl=False
    )
    texts = {path.name: path.read_text() for path in Path("chosen").glob("*.yaml")}
    assert "extra_fu_types" not in texts["architecture.yaml"]
    assert ("fmath" in texts["architecture.yaml"]) == ("upstream.yaml" in texts) == (fmath == "all")
    if fmath == "all":
        assert "extra_fu_types: [fmath]" in texts["upstream.yaml"]
        assert load_array("chosen/upstream.yaml") == load_array("chosen/architecture.yaml")


def forge(**columns):
    """Gives every stored evaluation these values."""
    store = Store.open("out")
    rows = store.table("evaluations")
    shutil.rmtree("out/evaluations")
    forged = pa.Table.from_pylist([row | columns for row in rows.to_pylist()], rows.schema)
    store.folder.write_rows("evaluations/part-00000000.parquet", forged)


def test_export_and_view_map_nothing_again(project, command, refusal, monkeypatch):
    for step in ("neura.flow.stages.evaluate", "neura.flow.compiler.compile_kernel", "pickle.loads"):
        monkeypatch.setattr(step, None)
    design = table("out")["design_id"][0]
    assert command("export", "out", design, "--no-rtl")[0] == command("view", "out", design, "fir")[0] == 0
    forge(mapping=None, status="not_found", message="none up to II 20")
    assert refusal("view", "out", design, "fir") == (
        f"out: fir on design {design} has no mapping: not_found: none up to II 20"
    )


def test_a_run_without_a_feasible_design_ends_with_status_1(project, command):
    write_experiment(project, constraints={"cycles": {"max": 1}})
    status, output, _ = command("run", "trial.yaml", "--out", "out")
    assert status == 1 and output.startswith("No design has cycles at most 1;")


def test_where_the_inputs_came_from_is_shown_everywhere(project, command):
    [origin] = set(table("out").query("kernel == 'scale'")["inputs_from"])
    assert "scale.json" in origin and origin.endswith("n=6, x[6]")
    for arguments in (["run", "trial.yaml", "--out", "out"], ["show", "out", "best"]):
        assert f"Inputs of scale: from {origin}\n" in command(*arguments)[1]
    assert origin in Path(dse.load("out").report()).read_text(encoding="utf-8")


def test_a_page_replaces_a_page_and_no_other_file(project, command, refusal):
    assert (
        command("report", "out", "-o", "page.html")[0]
        == command("view", "out", "best", "fir", "-o", "page.html")[0]
        == 0
    )
    Path("out/report.html").write_text("mine")
    for name, flags in (("out/report.html", []), ("scale.c", ["-o", "scale.c"])):
        assert refusal("report", "out", *flags).startswith(
            f"{name}: exists already and is not one of our pages"
        )


def test_a_wrong_result_ends_a_run_with_status_1(project, command):
    forge(status="mismatch")
    status, _, errors = command("run", "trial.yaml", "--out", "out")
    assert (status, errors) == (
        1,
        "error: the simulated result differs from the native one in 4 of the rows\n",
    )


def test_export_replaces_an_export_and_no_other_file(project, command, refusal):
    for design in table("out", "designs")["design_id"]:
        assert command("export", "out", design, "--out", "chosen", "--no-rtl")[0] == 0
        assert design in Path("chosen/architecture.yaml").read_text()
    dse.run(write_experiment(project, kernels=["fir"]), "out").export("best", "chosen", rtl=False)
    assert Path("chosen/fir").exists() and not Path("chosen/scale").exists()
    Path("chosen/architecture.yaml").write_text("mine")
    assert refusal("export", "out", "best", "--out", "chosen", "--no-rtl") == (
        "chosen/architecture.yaml: was not written by this command, or was edited; "
        "move it away, or write elsewhere"
    )
    assert Path("chosen/architecture.yaml").read_text() == "mine"


def test_export_says_what_it_cannot_find(project, refusal):
    design = table("out")["design_id"][0]
    assert refusal("export", "out", "xyz") == "out: no design 'xyz'; `dse pareto` lists the best ones"
    assert refusal("export", "out", "") == "out: 2 designs start with ''; give more of the id"
    assert refusal("export", "out", design, "--seed", 4) == "fir has no row for seed 4; choose from 0"
    for file in sorted(Path("out/mappings").iterdir())[1:]:
        file.unlink()
    assert refusal("export", "out", design).endswith("its mapping is missing; `dse run` makes it again")
    assert dse.run("trial.yaml", "out").export(design, rtl=False)
