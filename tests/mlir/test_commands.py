import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support.mlir import FLATTEN, LOWER, TO_DATAFLOW, function_in, names_in, optimised

from arch_space.build import build_array
from arch_space.files import array_yaml
from neura.cli.interpret import interpret
from neura.cli.opt import opt

LOOP = Path(__file__).with_name("loop.mlir")
TEXT = LOOP.read_text()


@pytest.fixture
def inputs(tmp_path):
    (tmp_path / "inputs.json").write_text('{"args": [[1, -2, 3, 4], 3]}')
    return tmp_path / "inputs.json"


def neura(*arguments, **options):
    command = [sys.executable, "-c", "from neura.cli import main; main()", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, **options)


def test_the_command_line_keeps_the_order_of_passes_and_reads_standard_input(tmp_path):
    done = neura("opt", *LOWER, "-", *FLATTEN, "-o", tmp_path / "é out.mlir", input=TEXT)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert (tmp_path / "é out.mlir").read_text() == optimised(TEXT, *LOWER, *FLATTEN)


def test_an_array_that_cannot_hold_the_graph_is_status_1(tmp_path):
    (tmp_path / "small.yaml").write_text(array_yaml(build_array(1, 1, config_words=2)))
    done = neura(
        "opt", LOOP, "--neura-conversion", f"--architecture-spec={tmp_path}/small.yaml", cwd=tmp_path
    )
    assert done.returncode == 1 and done.stderr.startswith(f"error: {LOOP}: ") and not done.stdout


def test_the_whole_conversion_gives_a_file_that_runs_and_instructions(tmp_path, monkeypatch, inputs, capsys):
    monkeypatch.chdir(tmp_path)
    opt([str(LOOP), "--neura-conversion"], Path("mapped.mlir"))
    interpret(Path("mapped.mlir"), dataflow=True, inputs=inputs, as_json=True)
    assert json.loads(capsys.readouterr().out) == {"return": 14, "args": [[1, -2, 3, 4], 3], "waves": 4}
    assert "MUL_ADD" in Path("tmp-generated-instructions.asm").read_text()
    assert "MUL_ADD" in Path("tmp-generated-instructions.yaml").read_text()


def test_mapping_options_are_upstreams():
    flag = "--map-to-accelerator=mapping-strategy=heuristic mapping-mode=spatial-only"
    flag += " backtrack-config=customized=4,3"
    text = optimised(TEXT, *TO_DATAFLOW, "--insert-data-mov", flag, array=build_array(6, 6))
    assert 'mapping_mode = "spatial-only", mapping_strategy = "heuristic"' in text


def test_fusion_joins_a_product_and_its_sum():
    names = names_in(function_in(optimised(TEXT, *LOWER, "--fuse-pattern")))
    assert "mul_add" in names and "mul" not in names


def test_upstreams_detour_through_llvm_ends_in_the_neura_dialect():
    text = (
        "func.func @k(%x: i32) -> i32 {\n %y = arith.addi %x, %x : i32\n cf.br ^a\n^a:\n return %y : i32\n}"
    )
    detour = [f"--convert-{dialect}-to-llvm" for dialect in ("cf", "arith", "func")]
    lowered = optimised(text, *detour, "--assign-accelerator", "--lower-llvm-to-neura")
    assert re.findall(r"(?:neura|arith|cf)\.\w+", lowered) == ["neura.add", "neura.br", "neura.return"]


def test_an_unmarked_function_is_left_alone_with_a_note(capsys):
    assert optimised(TEXT, "--lower-arith-to-neura") == optimised(TEXT)
    note = "note: --lower-arith-to-neura changes nothing, as --assign-accelerator has marked no function\n"
    assert capsys.readouterr().err == note


def test_a_host_function_that_no_array_could_run_is_kept_as_text():
    host = """llvm.func @main() {
    %0 = llvm.mlir.undef : !llvm.struct<(i32)>
    %1 = llvm.extractvalue %0[0] : !llvm.struct<(i32)>  // odd {
    llvm.return
  }"""
    text = optimised(f"{host}\n{TEXT}", *TO_DATAFLOW)
    assert host in text and "neura.phi_start" in text


def test_the_graph_goes_to_standard_error(capsys):
    function = function_in(optimised(TEXT, *TO_DATAFLOW, "--view-op-graph"))
    labels = re.findall(r'\[label = "neura\.(\w+)"\]', capsys.readouterr().err)
    assert labels == [*names_in(function), "yield"]


@pytest.mark.parametrize(("dataflow", "waves"), [(False, None), (True, 4)])
def test_both_modes_run_any_dialect(inputs, capsys, dataflow, waves):
    interpret(LOOP, dataflow=dataflow, inputs=inputs, as_json=True)
    assert json.loads(capsys.readouterr().out) == {"return": 14, "args": [[1, -2, 3, 4], 3], "waves": waves}


def test_verbose_shows_values_and_valid_bits(inputs, capsys):
    interpret(LOOP, dataflow=True, inputs=inputs, verbose=True)
    lines = capsys.readouterr().out.splitlines()
    assert "[neura-interpreter]  wave 2: neura.mul (line 6): 9, [pred = 1]" in lines
    assert "[neura-interpreter]  wave 3: neura.mul (line 6): -, [pred = 0]" in lines
    assert lines[-1] == "[neura-interpreter]  → Output: 14.000000"


def test_a_c_file_is_run_too(tmp_path, inputs, capsys):
    (tmp_path / "k.c").write_text("unsigned kernel(int a[4], int n) { return a[n] - 5; }")
    interpret(tmp_path / "k.c", dataflow=True, inputs=inputs, as_json=True)
    assert json.loads(capsys.readouterr().out)["return"] == 2**32 - 1


def test_several_functions_are_reported_by_name(tmp_path, capsys):
    template = "func.func @f{0}() -> i8 {{\n %x = arith.constant {0} : i8\n return %x : i8\n}}\n"
    (tmp_path / "k.mlir").write_text(template.format(1) + template.format(2))
    interpret(tmp_path / "k.mlir", as_json=True)
    reports = json.loads(capsys.readouterr().out)["functions"]
    assert {name: report["return"] for name, report in reports.items()} == {"f1": 1, "f2": 2}


@pytest.mark.parametrize(
    "save", [lambda t: "\ufeff" + t, lambda t: t.replace("\n", " \r\n"), lambda t: "// café\n" + t.strip()]
)
def test_files_as_people_save_them_give_the_same_module(tmp_path, capsys, save):
    (tmp_path / "a é.mlir").write_bytes(save(optimised(TEXT, *TO_DATAFLOW)).encode())
    opt([str(tmp_path / "a é.mlir")])
    assert capsys.readouterr().out == optimised(TEXT, *TO_DATAFLOW)
