import json
import re
from pathlib import Path

import pytest
from support.mlir import (
    FLATTEN,
    LOWER,
    ROOMY,
    TO_DATAFLOW,
    function_in,
    names_in,
    optimised,
    run,
    simulated,
    state_for,
)

from arch_space.files import load_array
from neura.cli.opt import opt
from neura.driver import flags
from neura.driver.latencies import with_latencies
from neura.ir import Value
from neura.mapping.timing import latency
from neura.passes.rewrite import producers_of, uses
from userfiles.errors import InputError

LOOP = Path(__file__).with_name("loop.mlir")
TEXT = LOOP.read_text()
MOVED = [*TO_DATAFLOW, "--insert-data-mov"]
THRICE = """func.func @k(%a: i32, %b: i32) -> i32 {
  %0 = arith.xori %a, %b : i32
  %1 = arith.subi %0, %a : i32
  %2 = arith.xori %1, %b : i32
  %3 = arith.subi %2, %1 : i32
  %4 = arith.xori %3, %b : i32
  %5 = arith.subi %4, %3 : i32
  %6 = arith.xori %5, %b : i32
  %7 = arith.subi %6, %5 : i32
  return %7 : i32
}"""


def total(text):
    function = function_in(text)
    return run(function, state_for(function, [1, -2, 3, 4], 3)).returned


def test_moves_before_flattening_feed_every_use_once_and_keep_the_result():
    text = optimised(TEXT, *LOWER, "--insert-data-mov")
    function = function_in(text)
    producers = producers_of(function)
    used = [x for op in function.ops() if op.name != "data_mov" for x in uses(op) if isinstance(x, Value)]
    assert {producers[x].name for x in used} == {"data_mov"}
    assert len(used) == names_in(function).count("data_mov")
    assert optimised(text, "--insert-data-mov") == optimised(text)
    assert total(text) == total(optimised(text, *FLATTEN, "--insert-data-mov", "--map-to-accelerator")) == 14


def test_a_pipeline_is_its_passes_in_order():
    inner = ",".join(flag[2:] for flag in MOVED)
    pipeline = (
        f"--pass-pipeline=builtin.module(func.func({inner}), map-to-accelerator{{x-tiles=3 y-tiles=3}})"
    )
    assert optimised(TEXT, pipeline) == optimised(TEXT, *MOVED, "--map-to-accelerator=x-tiles=3 y-tiles=3")


def test_upstreams_tensor_pipeline_ends_in_loops_over_buffers(tmp_path):
    (source := tmp_path / "k.mlir").write_text(
        "func.func @k(%a: T) -> T {\n%b = tosa.add %a, %a : (T, T) -> T\nreturn %b : T\n}".replace(
            "T", "tensor<4xi32>"
        )
    )
    passes = "func.func(tosa-to-linalg),one-shot-bufferize{bufferize-function-boundaries=1}"
    opt([str(source), f"--pass-pipeline=builtin.module({passes})"], tmp_path / "loops.mlir")
    text = (tmp_path / "loops.mlir").read_text()
    assert "scf.for" in text and "tensor<" not in text
    assert {"load_indexed", "add", "store_indexed"} <= set(names_in(function_in(text)))


def test_verifying_names_the_pass_that_broke_the_function(monkeypatch):
    def damage(session):
        next(op for op in next(session.functions()).ops() if op.name == "icmp").attrs["cmpType"] = "odd"

    assert total(optimised(TEXT, "--verify-each", *MOVED)) == 14
    monkeypatch.setitem(flags.PASSES, "--damage", damage)
    assert '"odd"' in optimised(TEXT, *LOWER, "--damage", "--verify-each=false")
    with pytest.raises(InputError, match=r"after --damage.*odd"):
        optimised(TEXT, *LOWER, "--damage", "--verify-each")


def test_the_module_is_printed_as_the_failing_pass_left_it(capsys):
    with pytest.raises(InputError):
        optimised(TEXT, *LOWER, "--generate-code", "--mlir-print-ir-after-failure")
    heading, module = capsys.readouterr().err.split("\n", 1)
    assert heading == "// after --generate-code failed"
    assert "affine" not in module and total(module) == 14


def test_a_shape_confines_the_mapping_and_the_table_shows_it(capsys):
    shape = "x-tiles=2 y-tiles=2 valid-tiles=0_0,1_0,0_1 dump-mapping-table=true"
    function = function_in(optimised(TEXT, *MOVED, f"--map-to-accelerator={shape}"))
    placed = [op for op in function.ops() if "x" in op.attrs.get("mapping_locs", [{}])[0]]
    assert {(op.attrs["mapping_locs"][0]["x"], op.attrs["mapping_locs"][0]["y"]) for op in placed} <= {
        (0, 0),
        (1, 0),
        (0, 1),
    }
    shown = re.findall(r"(\w+)#(\d+)", capsys.readouterr().err)
    assert placed and sorted(shown) == sorted((op.name, str(op.attrs["dfg_id"])) for op in placed)


def test_a_latency_file_reaches_the_operations_and_the_instructions(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("cycles.yaml").write_text("mul: 3\n")
    passes = [*TO_DATAFLOW, "--init-exec-latency", "--insert-data-mov", "--map-to-accelerator"]
    opt([str(LOOP), *passes, "--generate-code"], Path("out.mlir"), None, Path("cycles.yaml"))
    text = Path("out.mlir").read_text()
    assert {op.name for op in function_in(text).ops() if op.attrs.get("latency") == 3} == {"mul"}
    assert re.search(r"MUL, .* latency=3", Path("tmp-generated-instructions.asm").read_text())
    assert total(text) == 14


def test_operations_of_one_unit_share_the_longest_latency_with_a_note(tmp_path, capsys):
    (path := tmp_path / "cycles.yaml").write_text("mul_add: 4\nrem: 2\ndiv: 5\nadd: 1\n")
    array = with_latencies(ROOMY, path)
    assert [latency(name, array) for name in ("mul_add", "rem", "div", "add")] == [4, 5, 5, 1]
    assert capsys.readouterr().err == f"note: {path}: the latency of rem is 5 on this array, not 2\n"
    path.write_text("add: 1\nmull: 2\n")
    with pytest.raises(InputError, match=r":2: mull: unknown operation 'mull'; did you mean 'mul'"):
        with_latencies(ROOMY, path)


def test_a_recurring_expression_becomes_a_unit_of_the_array_that_is_written(tmp_path):
    hardware = tmp_path / "hardware.json"
    merging = ["--iter-merge-pattern=min-support=3 max-iter=4", f"--hardware-merge=output={hardware}"]
    function = function_in(optimised(THRICE, *TO_DATAFLOW, *merging))
    assert names_in(function).count("custom0") >= 3
    assert len(json.loads(hardware.read_text())["custom_units"]) == 1
    expected = 21
    for _ in range(4):
        expected = (expected ^ 94) - expected
    assert simulated(function, state_for(function, 21, 94), load_array(hardware)).returned == expected


def test_a_pattern_below_its_support_is_left_with_a_note(capsys):
    assert optimised(THRICE, *TO_DATAFLOW, "--init-pattern=min-support=5") == optimised(THRICE, *TO_DATAFLOW)
    assert "finds nothing to merge" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--pass-pipeline=builtin.module(fold-constant", "a ')' is missing"),
        ("--pass-pipeline=builtin.module(fold-constant))", "unexpected ')'"),
        ("--pass-pipeline=builtin.module(fold)", "unknown flag '--fold'"),
        ("--verify-each=maybe", "true or false"),
        ("--one-shot-bufferize", "always become plain buffers"),
        ("--map-to-accelerator=x-tiles=2", "needs both"),
        ("--map-to-accelerator=x-tiles=2 y-tiles=2 valid-tiles=2_0", "2_0 is outside"),
        ("--map-to-accelerator=x-tiles=2 y-tiles=2 valid-tiles=0-0", "as X_Y"),
    ],
)
def test_a_faulty_setting_is_refused_before_any_pass_runs(flag, message):
    with pytest.raises(InputError, match=re.escape(message)):
        flags.plan([flag])


def test_a_casts_opcode_names_its_kind(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = """func.func @k(%x: f32) -> i8 {
      %wide = arith.extf %x : f32 to f64
      %whole = arith.fptosi %wide : f64 to i32
      %low = arith.trunci %whole : i32 to i8
      return %low : i8
    }"""
    optimised(text, "--neura-conversion")
    opcodes = re.findall(r"CAST\w*", Path("tmp-generated-instructions.asm").read_text())
    assert sorted(opcodes) == ["CAST_EXTF", "CAST_FPTOSI", "CAST_TRUNC"]
