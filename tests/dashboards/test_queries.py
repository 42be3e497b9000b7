import csv
import io
import json
import re
from pathlib import Path

import pandas as pd
import pytest
from rich.text import Text
from support.sweeps import AWKWARD_NAMES, named_kernels, with_cycles, write_sweep

from arch_space.technology import DEFAULT_TABLE
from dse.cli.queries import print_front
from dse.results import load
from userfiles.errors import InputError


def test_pareto_prints_the_same_designs_in_each_form(dse, folder, results):
    expected = results.pareto()
    status, out, _ = dse("pareto", folder, "--json")
    assert status == 0
    assert [(row["design_id"], row["cycles"], row["memory_bytes"]) for row in json.loads(out)] == [
        (row.design_id, row.cycles, None) for row in expected.itertuples()
    ]
    table = pd.read_csv(io.StringIO(dse("pareto", folder, "--csv")[1]))
    assert table[["design_id", "area_mm2"]].equals(expected[["design_id", "area_mm2"]])
    lines = dse("pareto", folder)[1].splitlines()
    for row in expected.itertuples():
        (line,) = (line for line in lines if row.design_id in line)
        assert f"{row.cycles:,.0f}" in line and row.topology in line
        assert line.startswith("*") == (row.design_id == results.best()["design_id"])


def test_best_takes_bounds_and_values(dse, folder, results):
    flags = [
        "--objective",
        "Cycles",
        "--max",
        "area = 1e3",
        "--min",
        "rows=4",
        "--where",
        "topology=King-Mesh",
    ]
    designs = results.designs.query("topology == 'king_mesh' and rows >= 4").set_index("design_id")
    assert json.loads(dse("best", folder, *flags, "--json")[1])["design_id"] == designs["cycles"].idxmin()
    assert designs["cycles"].idxmin() in dse("best", folder, *flags)[1]


@pytest.mark.parametrize("command", ["best", "pareto"])
def test_no_design_is_status_1_with_the_nearest(dse, folder, results, command):
    smallest = results.best("area")
    status, out, errors = dse(command, folder, "--max", f"area_mm2={smallest['area_mm2'] / 1.25}", "--json")
    assert (status, out) == (1, "")
    assert errors.startswith("error: no design has area_mm2 at most") and smallest["design_id"] in errors
    assert errors.endswith("(25.0% over)\n")


@pytest.mark.parametrize(
    "arguments", ["show best", "compare best best", "view Best", "view best fir", "export best"]
)
def test_no_design_is_best_where_none_is_feasible(dse, tmp_path, arguments):
    write_sweep(tmp_path, kernels=["fir"], space={}, constraints={"cycles": {"max": 1}})
    command, *rest = arguments.split()
    status, out, errors = dse(command, tmp_path, *rest)
    assert (status, out) == (1, "") and errors.startswith("error: no design has cycles at most 1;")


def test_a_repeated_objective_counts_once(dse, folder):
    twice = dse("pareto", folder, "--objective", "energy", "--objective", "energy_nj")
    assert twice == dse("pareto", folder, "--objective", "energy")


def test_folders_of_two_compiler_versions_say_so(dse, tmp_path):
    a, b = (write_sweep(tmp_path / size, kernels=["fir"], space={"size": size}) for size in ("3x3", "4x4"))
    assert dse("pareto", a, b)[2] == ""
    (b / "sweep.json").write_text(
        (b / "sweep.json").read_text().replace('"compiler": "1.0"', '"compiler": "2"')
    )
    notice = "These results mix compiler versions 1.0 and 2."
    assert dse("pareto", a, b)[2] == f"{notice}\n"
    assert notice in Path(load(a, b).report()).read_text(encoding="utf-8")


def test_a_table_of_parts_without_areas_still_gives_a_report(tmp_path):
    table = re.sub(
        r"(relaxed|hurried_\w+|bit_um2|add_64|multiply_64): [\d.]+", r"\1: 0", DEFAULT_TABLE.read_text()
    )
    (tmp_path / "cost.yaml").write_text(table)
    found = load(write_sweep(tmp_path, kernels=["fir"], space={"registers": [8, 32]}, cost="cost.yaml"))
    assert found.effects()["ratio_at_equal_area"].isna().all() and Path(found.report()).exists()


def test_the_nearest_sweep_is_named(dse, tmp_path):
    found = write_sweep(tmp_path / "sizes", kernels=["fir"], space={})
    for given in (tmp_path, tmp_path / "size", found / "designs"):
        message = f"error: {given}: no sweep here (sweep.json is missing); did you mean '{found}'?\n"
        assert dse("status", given) == (2, "", message)


def test_a_design_may_be_given_as_its_row(results):
    fastest = results.best("cycles")
    assert results.compare("best", fastest).equals(results.compare("best", fastest["design_id"]))


def test_compare_and_show_give_each_kernels_median_seed(dse, folder, results):
    a, b = results.best()["design_id"], results.best("cycles")["design_id"]
    medians = results.evaluations.groupby(["design_id", "kernel"])["cycles"].min()  # the lower of two
    compared = json.loads(dse("compare", folder, "best", b[:7].upper(), "--json")[1])
    assert (compared["a"]["design_id"], compared["b"]["design_id"]) == (a, b)
    assert {row["kernel"]: row["cycles_ratio"] for row in compared["kernels"]} == (
        medians[b] / medians[a]
    ).to_dict()
    shown = json.loads(dse("show", folder, a, "--json")[1])
    assert {row["kernel"]: row["cycles"] for row in shown["kernels"]} == medians[a].to_dict()
    for text in (dse("compare", folder, a, b)[1], dse("show", folder, a)[1]):
        for kernel, cycles in medians[a].items():
            assert any(line.startswith(kernel) and f"{cycles:,.0f}" in line for line in text.splitlines())


def test_a_narrow_terminal_breaks_no_value(dse, folder, results, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "44")
    lines = Text.from_ansi(dse("pareto", folder)[1]).plain.splitlines()
    assert max(map(len, lines)) <= 44
    for row in results.pareto().itertuples():
        words = {word for line in lines if row.design_id in line for word in line.split()}
        assert words >= {f"{row.cycles:,.0f}", row.topology, row.mapper}


def test_a_failed_design_shows_why(dse, folder, results):
    failed = results.designs.query("rows == 2").iloc[0]["design_id"]
    for arguments in (["show", folder, failed], ["compare", folder, failed, "best"]):
        status, out, _ = dse(*arguments)
        assert status == 0 and "unmappable" in out and "nan" not in out


def test_an_unfinished_sweep_says_so_beside_the_data(dse, tmp_path):
    write_sweep(tmp_path, state="interrupted", kernels=["fir"], keep=lambda designs: designs[:2])
    _, out, errors = dse("pareto", tmp_path, "--json")
    assert json.loads(out)
    assert (
        errors
        == f"The sweep in {tmp_path} stopped before its end: these results cover 2 designs of at most 48.\n"
    )


def test_the_end_of_a_sweep_thins_a_long_front_and_explains_an_empty_one(tmp_path, capsys):
    evaluate = with_cycles(lambda values, *_: 1000 - values["rows"])
    print_front(
        load(
            write_sweep(tmp_path / "long", evaluate, kernels=["fir"], space={"rows": {"low": 1, "high": 30}})
        )
    )
    out = capsys.readouterr().out
    assert "30 of 30 designs" in out and "are listed; `dse pareto` lists all." in out and "970" in out
    print_front(load(write_sweep(tmp_path / "none", space={"size": "2x2"})))
    assert capsys.readouterr().out == (
        "No design runs every kernel; most often sobel is unmappable (1 design): "
        "needs II 23, the array has 20 configuration words.\n\n"
        "3 of 4 evaluations ran in the cycle simulator and matched the native result. "
        "1 failed: 1 unmappable. A kernel fails on 1 of 1 design.\n"
    )
    print_front(load(write_sweep(tmp_path / "empty", keep=lambda designs: [])))
    assert capsys.readouterr().out == "The sweep ended without evaluating a design.\n"


def test_names_stay_text_in_the_terminal_and_in_csv(dse, tmp_path):
    write_sweep(tmp_path, name="[red]x[/] :smile: \x1b[2J", kernels=named_kernels(AWKWARD_NAMES), space={})
    assert "[red]x[/] :smile: \\x1b[2J" in dse("pareto", tmp_path)[1]
    out = dse("show", tmp_path, "best")[1]
    assert all(f"\n{name} " in out for name in AWKWARD_NAMES)
    rows = csv.DictReader(io.StringIO(dse("show", tmp_path, "best", "--csv")[1]))
    assert [row["kernel"] for row in rows] == ["</script><b>x", "'=1+1", '[bold]a,"b"', "'@{{7*7}} %{x} $y$"]
    assert [
        row["kernel"] for row in json.loads(dse("show", tmp_path, "best", "--json")[1])["kernels"]
    ] == AWKWARD_NAMES


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("pareto DIR --json --csv", "give --json or --csv, not both"),
        ("pareto DIR --objective cylces", "unknown objective 'cylces'; did you mean 'cycles'?"),
        ("best DIR --max area_mm2<2", "--max: expected NAME=VALUE, not 'area_mm2<2'"),
        ("best DIR --max cycles=1 --max cycles=2", "--max: cycles is already constrained"),
        ("best DIR --max area_mm=2", "unknown column 'area_mm'; did you mean 'area_mm2'?"),
        ("best DIR --max cycles=few", "cycles: expected a number from 0 to 1e+30, not 'few'"),
        ("best DIR --min topology=mesh", "topology: is not a number, so it takes a value and no bound"),
        ("best DIR --where cycles=5", "cycles: expected a bound, 'min' or 'max', not '5'"),
        ("best DIR --where area=5", "area: expected a bound, 'min' or 'max', not '5'"),
        ("best DIR --where size=2x2 --where rows=3", "rows is constrained twice"),
        ("best DIR --max area=1 --max area_mm2=2", "area_mm2 is constrained twice"),
        ("best DIR --where topolgy=mesh", "unknown parameter 'topolgy'; did you mean 'topology'?"),
        ("best DIR --where topology=tours", "topology: unknown topology 'tours'; did you mean 'torus'?"),
        ("show DIR xyz", "DIR: no design 'xyz'; `dse pareto` lists the best ones"),
        ("show DIR ", "DIR: 42 designs start with ''; give more of the id"),
        ("report DIR -o DIR/no/page.html", "DIR/no/page.html: cannot write: No such file or directory"),
        ("view DIR best", "give a kernel after the design: fir, gemm, histogram, sobel"),
        ("view DIR --seed 1", "--seed is for a design of a sweep"),
        (
            "view DIR",
            "DIR: no mapped.mlir here; give the folder of `neura run --out`, "
            "or a sweep's folder with a design and a kernel",
        ),
    ],
)
def test_bad_input(dse, folder, arguments, message):
    words = [word.replace("DIR", str(folder)) for word in arguments.split(" ")]
    assert dse(*words) == (2, "", f"error: {message.replace('DIR', str(folder))}\n")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: load(), "give a folder of results to load"),
        (lambda results: results.best(cycles={"mx": 1}), "cycles: unknown bound 'mx'; did you mean 'max'?"),
        (lambda results: results.plot("heatmap"), "unknown plot 'heatmap'; did you mean 'heat_map'?"),
        (lambda results: results.plot("equal_area", "sise"), "unknown view 'sise'; did you mean 'size'?"),
        (
            lambda results: results.missing("register"),
            "unknown varied parameter 'register'; did you mean 'registers'?",
        ),
    ],
)
def test_bad_calls(results, call, message):
    with pytest.raises(InputError) as error:
        call(results)
    assert str(error.value) == message


def test_pairs_need_one_sweep_that_varies(tmp_path):
    with pytest.raises(InputError) as error:
        load(write_sweep(tmp_path, space={})).missing("rows")
    assert str(error.value) == f"{tmp_path}: pairs need one sweep, in which a parameter varies"
