"""The report on a search that was cut short, with failed designs, seeds that fail, phases and RTL runs."""

import io
import shlex
from dataclasses import replace

import pandas as pd
import pytest
from support.browser import CHROMIUM, PHONE, download, offline_chromium, opened, pareto_pixel, table
from support.sweeps import modelled, with_cycles, write_sweep

from arch_space.custom_entries import UnitEntry
from dashboards.analysis.coverage import coverage_note
from dse.results import load, save_figure
from neura.flow.evaluation import Evaluation, PhaseRow
from userfiles.errors import InputError

SPACE = {
    "size": ["2x2", "3x3", "4x4", "6x6"],
    "registers": [4, 8, 16, 32],
    "multipliers": ["none", "all"],
    "word_bits": [16, 32],
}
PHASES = (
    PhaseRow("lines 2-3", 2, 3, 1, 14, 1, 1, 500, 700, 100, 0, 90, "unit+banks", "", 4096),
    PhaseRow("lines 4-9", 4, 9, 2, 14, 1, 1, 100, 300, 0, 45, 0, "recurrence", ""),
)
LAYERS = (replace(PHASES[0], name="conv", multiply_adds=2000), replace(PHASES[1], name="conv"))
UNIT = UnitEntry(name="blend", body="i32 a; i32 b; i32 v0 = xor(a, i32 5); i32 v1 = add(v0, b)")


def evaluate(design, position, seed):
    values = design.parameters
    if values["multipliers"] == "none":
        return Evaluation("unmappable", "no tile has `mul`" + " and `add`" * position)
    if values["word_bits"] == 16 and position:
        return Evaluation("unmappable", "needs 32-bit integers, the array's words have 16 bits")
    if values["registers"] == 4 and seed:
        return Evaluation("not_found", "no mapping up to II 20")
    ii, unroll = [(7, 8), (4, 4), (3, 1)][seed]
    figures = {"ii": ii, "unroll_factor": unroll, "ii_per_iteration": ii / unroll, "stall_cycles": 100}
    cycles = 9000 * ii // unroll // values["rows"]
    return replace(modelled(design, 0, seed), cycles=cycles, phases=(PHASES, LAYERS)[position], **figures)


def on_rtl(row):
    ran = row["status"] == "ok" and (row["rows"], row["registers"], row["word_bits"]) == (2, 8, 32)
    return {"rtl_verified": True, "rtl_cycles": row["cycles"]} if ran else {}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    fields = {"kernels": ["fir", "gemm"], "space": SPACE, "seeds": 3, "search": {"trials": 48}}
    folder = tmp_path_factory.mktemp("cut short")
    return load(write_sweep(folder, evaluate, lambda designs: designs[:48], amend=on_rtl, **fields))


@pytest.fixture(scope="module")
def page(browser, results):
    with opened(browser, results.report()) as shown:
        yield shown


def design_with(results, registers):
    rows = results.designs.query("rows == 2 and multipliers == 'all' and word_bits == 32")
    return rows.set_index("registers").at[registers, "design_id"]


def test_failed_designs_are_counted_listed_and_offered(page, results):
    failed = results.designs[results.designs["cycles"].isna()]
    assert "A kernel fails on 39 of 48 designs." in page.inner_text("#summary")
    listed = table(page, "#failed-table")
    assert listed["Design"].tolist() == failed["design_id"].tolist()
    assert listed["multipliers"].tolist() == failed["multipliers"].tolist()
    name, text = download(page, "#failed-csv")
    columns = ["design_id", "rows", "word_bits"]
    assert name == "failed-designs-made-up.csv"
    assert pd.read_csv(io.StringIO(text))[columns].to_numpy().tolist() == failed[columns].to_numpy().tolist()


def test_each_cause_is_one_row_with_the_setting_that_cures_it(page):
    causes = table(page, "#failures-table")
    assert causes[["Cause", "Designs", "Ran with"]].to_numpy().tolist() == [
        ["no multiplier", "24", "multipliers all, in 27 of 48 cases"],
        ["narrow words", "12", "word_bits 32, in 9 of 12 cases"],
        ["no mapping found", "6", "registers 8, 16 or 32, in 9 of 9 cases"],
    ]
    assert "`multipliers`" in causes.at[0, "To cure it"]


def test_a_kernels_row_is_one_seeds(page, results, dse):
    page.click(f"#ii-table [data-design='{design_with(results, 8)}']")
    row = table(page, "#design-kernels").iloc[0]
    assert row[["Seed", "II", "Unrolled", "II per iteration", "Stalls"]].tolist() == [
        "1",
        "4",
        "×4",
        "1",
        "100",
    ]
    failing = design_with(results, 4)
    page.click(f"#failed-table [data-design='{failing}']")
    row = table(page, "#design-kernels").iloc[0]
    assert (row["Seeds ok"], row["II"]) == ("1/3", "–") and row["Limit or failure"].startswith("not_found")
    lines = dse("show", results.sweep.folder, failing)[1].splitlines()
    assert any(line.startswith("gemm") and "1/3" in line and "not_found" in line for line in lines)


def test_a_search_that_was_cut_short_says_so(page, results, dse):
    note = page.inner_text("#coverage")
    assert note.startswith("The search evaluated 48 of 64 designs. Better designs may be among the others")
    assert note.endswith("Never tried: size 6×6.") and note in dse("pareto", results.sweep.folder)[1]
    assert "more trials" in page.inner_text("#search")


def test_a_search_that_ended_by_itself_is_not_told_to_go_on(tmp_path):
    fields = {"kernels": ["fir"], "space": {"rows": [2, 3, 4]}}
    pruned = load(write_sweep(tmp_path / "auto", keep=lambda designs: designs[:2], **fields))
    assert "ruled out" in coverage_note(pruned.sweep) and "trials" not in coverage_note(pruned.sweep)


def test_phases_waits_and_runs_on_the_rtl_are_shown(page, results):
    page.select_option("[data-chart=time] .chooser", "Kernel fir")
    drawn = page.eval_on_selector("[data-chart=time] .plot", "plot => plot.data.map(t => [t.name, t.x])")
    assert dict(drawn) == {
        "Computing": [51, 25.5],
        "Stalls": [10, 0],
        "Reconfiguring": [0, 4.5],
        "DMA waits": [9, 0],
    }
    assert table(page, "#phases-table")["DRAM bytes"].tolist() == ["4,096", "0"] * 2
    runs = table(page, "#rtl-table")
    assert len(runs) == 6 and set(runs["Design"]) == {design_with(results, 8)}
    assert set(runs["Result"]) == {"agrees"}


def test_a_models_phases_add_up_by_layer(page):
    page.select_option("[data-chart=time] .chooser", "Kernel gemm")
    assert page.locator("[data-chart=time] .ytick").all_text_contents() == ["conv"]
    assert table(page, "#layers-table").iloc[:, 1:].to_numpy().tolist() == [
        [name, "100.0%", "1,000", "2", "2", "4,096"] for name in ("conv", "All, 500,000 inferences a second")
    ]


def test_custom_units_are_on_their_designs_cards_and_listed_with_their_gain(browser, tmp_path):
    def with_units(designs):
        return [replace(design, units=(UNIT,) * design.parameters["custom_units"]) for design in designs]

    evaluate = with_cycles(
        lambda values, *_: {2: (1000, 800), 3: (400, 80)}[values["rows"]][values["custom_units"]]
    )
    space = {"rows": [2, 3], "custom_units": [0, 1]}
    results = load(write_sweep(tmp_path, evaluate, with_units, kernels=["fir"], space=space))
    has_unit, text = results.designs.set_index("design_id")["custom_units"] == 1, "blend = (a ^ 5) + b"
    with opened(browser, results.report()) as page:
        seen = set()
        for card in page.locator(".choice").all():
            seen.add(expected := has_unit[card.locator("[data-design]").inner_text()])
            assert card.locator("code").all_inner_texts() == [text] * int(expected)
            card.locator("[data-design]").click()
            assert (text in page.inner_text("#design")) == expected
        assert seen == {True, False}
        assert table(page, "#units-table").iloc[:, :3].to_numpy().tolist() == [[text, "2", "−60.0%"]]


def test_taps_on_the_complete_grids_of_two_folders(browser, tmp_path):
    """A dominated design lies just under each point of the front."""
    evaluate = with_cycles(lambda values, *_: 8000 // values["rows"] + int(values["effort"]))
    fields = {"kernels": ["fir"], "search": {"sampler": "grid"}}
    folders = [
        write_sweep(tmp_path / f"rows {rows}", evaluate, space={"rows": rows, "effort": [2, 1]}, **fields)
        for rows in (2, 4)
    ]
    results = load(*folders)
    designs = results.designs.set_index(["rows", "effort"])
    with opened(browser, results.report(), PHONE, has_touch=True, is_mobile=True) as page:
        assert not page.locator("#coverage").count() and "more trials" not in page.inner_text("main")
        for rows, effort in [(2, 1), (2, 2), (4, 1), (4, 2), (4, 1)]:
            page.touchscreen.tap(*pareto_pixel(page, *designs.loc[(rows, 2), ["area_mm2", "cycles"]]))
            page.wait_for_timeout(100)  # for a second event, if there is one
            design_id = designs.at[(rows, effort), "design_id"]
            command = shlex.split(page.inner_text("#design-kernels code"))
            assert command == ["dse", "view", str(tmp_path / f"rows {rows}"), design_id, "fir"]


@pytest.mark.skipif(not CHROMIUM, reason="no chromium on PATH")
def test_a_script_saves_figures(results, tmp_path, monkeypatch):
    monkeypatch.setenv("BROWSER_PATH", str(offline_chromium(tmp_path)))
    figure = results.plot("time", "Kernel fir")
    assert figure.layout.title.text.endswith("time goes: Kernel fir")
    save_figure(figure, tmp_path / "time.pdf")
    assert (tmp_path / "time.pdf").read_bytes().startswith(b"%PDF")
    with pytest.raises(InputError, match="unknown format 'doc'"):
        save_figure(figure, tmp_path / "time.doc")
