import json
import re
import sys
from pathlib import Path

import pytest

from neura.cli import main

DOT = """int dot(const int a[4], const int b[4]) {
  int s = 0;
  for (int i = 0; i < N; i++) s += a[i] * b[i];
  return s;
}
"""


@pytest.fixture
def neura(tmp_path, monkeypatch, capsys):
    """Runs the command in an empty folder, and gives its exit status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["neura", *arguments])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return call


def test_run_prints_the_simulators_results_and_writes_a_graph_that_stands_alone(neura):
    Path("my dot é.c").write_text(DOT)
    Path("in.json").write_text('{"args": [[1, 2, 3, 4], [10, 20, 30, -40]]}')
    status, out, _ = neura("run", "my dot é.c", "-DN=4", "--inputs", "in.json", "--out", "a/b", "--json")
    report = json.loads(out)
    assert (status, report["status"], report["verified"], report["return"]) == (0, "ok", True, -20)
    assert report["args"] == [[1, 2, 3, 4], [10, 20, 30, -40]]
    assert {"ii", "rec_mii", "res_mii", "ops", "map_seconds", "cycles"} <= report.keys()
    assert {"mapped.mlir", "instructions.yaml", "instructions.asm"} <= {p.name for p in Path("a/b").iterdir()}

    Path("in.json").write_text('{"args": [[1, 1, 1, 1], [1, 2, 3, 4]]}')
    _, out, _ = neura("interpret", "a/b/mapped.mlir", "--dataflow", "--inputs", "in.json", "--json")
    assert json.loads(out)["return"] == 10


def test_interpret_takes_defines_and_bundled_names(neura):
    Path("dot.c").write_text(DOT)
    Path("in.json").write_text('{"args": [[1, 2, 3, 4], [10, 20, 30, 40]]}')
    assert (
        json.loads(neura("interpret", "dot.c", "-DN=2", "--inputs", "in.json", "--json")[1])["return"] == 50
    )
    report = json.loads(neura("interpret", "fir", "--json")[1])
    assert report["return"] == sum(x * tap for x, tap in zip(*report["args"], strict=True))


def test_run_shows_the_source_lines_of_the_limit(neura):
    status, out, _ = neura("run", "histogram", "--unroll", "1")
    assert status == 0 and "limit    recurrence: a cycle of 3 operations" in out
    assert "4 | for (int i = 0; i < 96; i++) bins[samples[i] >> 3]++;" in out


def test_run_shows_the_sizes_that_it_chose(neura):
    Path("k.c").write_text("void f(int n, float k, float x[9]) { while (n--) x[n] *= k; }")
    assert "  inputs   from seed 0\n           with n=9, x[9]\n" in neura("run", "k.c")[1]


def test_run_without_a_file_fits_the_array_to_the_kernel_and_says_how(neura):
    Path("k.c").write_text("void f(short a[64], short b[64]) { for (int i = 0; i < 64; i++) a[i] *= b[i]; }")
    array = json.loads(neura("run", "k.c", "--json")[1])["array"]
    assert (array["word_bits"], array["tiles_with"]) == (16, {"mul": 16, "mem": 7, "mem_indexed": 7})
    assert "  array    16-bit words, 512 bytes in 8 banks, 16 configuration words\n" in neura("run", "k.c")[1]


def test_unrolling_past_the_limit_on_operations_is_status_2(neura):
    body = "".join(f"x = x / {n + 3} ^ x * x;" for n in range(15))
    Path("k.c").write_text(f"int f(int n, int x) {{ while (n--) {{ {body} }} return x; }}")
    status, _, error = neura("run", "k.c", "--unroll", "256")
    assert status == 2
    assert re.fullmatch(r"error: once unrolled, 'f' has 1\d,\d+ operations, and the limit is 10,000\n", error)


def test_map_keeps_the_graph_and_can_drop_its_memory_order(neura):
    ran = json.loads(neura("run", "histogram", "--unroll", "1", "--out", ".", "--json")[1])
    ordered = json.loads(neura("map", "mapped.mlir", "--json", "-o", "again.mlir")[1])
    free = json.loads(neura("map", "again.mlir", "--json", "--no-memory-order")[1])
    assert (ordered["ops"], ordered["ii"], free["ops"], free["rec_mii"]) == (ran["ops"], 3, ran["ops"], 1)


def test_a_kernel_that_does_not_fit_is_status_1(neura):
    neura("run", "histogram", "--unroll", "1", "--out", ".")
    Path("tiny.yaml").write_text(
        Path("architecture.yaml").read_text().replace("ctrl_mem_items: 16", "ctrl_mem_items: 2")
    )
    status, out, _ = neura("map", "mapped.mlir", "--arch", "tiny.yaml", "--json")
    assert (status, json.loads(out)["message"]) == (1, "needs II 3, the array has 2 configuration words")
    status, out, _ = neura("run", "histogram", "--unroll", "16", "--arch", "tiny.yaml", "--json")
    assert (status, json.loads(out)["status"]) == (1, "unmappable")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("run", "gem"), "unknown kernel 'gem'; did you mean 'gemv'?"),
        (("run", "fir", "--unroll", "0"), "--unroll: '0' is neither auto nor a whole number from 1 to 256"),
        (("map", "two.mlir"), "two.mlir: has several functions; choose one with --function: one, two"),
        (("map", "two.mlir", "--function", "tow"), "two.mlir: unknown function 'tow'; did you mean 'two'?"),
        (
            ("map", "two.mlir", "--function", "two"),
            "two.mlir: two is not a dataflow graph; run --transform-ctrl-to-data-flow first",
        ),
    ],
)
def test_bad_input_is_one_message_and_status_2(neura, arguments, message):
    Path("two.mlir").write_text("func.func @one() { return }\nfunc.func @two() { return }\n")
    assert neura(*arguments) == (2, "", f"error: {message}\n")
