"""What the viewer says of a run: its transfers, its verdict on the RTL, and lines of other files."""

from dataclasses import replace

import pytest
from support.browser import opened

from arch_space.build import build_array
from arch_space.cost import Hardware
from arch_space.technology import default_table
from dashboards.viewer.page import viewer_html
from dashboards.viewer.run_folder import read_run
from neura import flow
from neura.cli.summary import stored_summary
from neura.flow.on_rtl import rtl_check
from neura.options import CompileOptions, KernelSource
from neura.rtl.check import RtlVerdict

SCALE = "void kernel(const int x[1024], int y[1024]) { for (int i = 0; i < 1024; i++) y[i] = 3 * x[i]; }"
LOCATED = """\
func.func @triple(%x: memref<16xi32>) {
  %three = arith.constant 3 : i32 loc("triple.c":1:3)
  affine.for %i = 0 to 16 {
    %a = affine.load %x[%i] : memref<16xi32> loc("triple.c":2:3)
    %b = arith.muli %a, %a : i32 loc("triple.c":3:3)
    affine.store %b, %x[%i] : memref<16xi32> loc("triple.c":40:3)
  }
  return
}
"""
RENUMBERED = """\
void kernel(int x[16]) {
  for (int i = 0; i < 16; i++) {
#line 1 "parser.y"
    int a = x[i];
    int b = a * a;
#line 40
    x[i] = b;
  }
}
"""


def run(path, text, **machine):
    path.write_text(text)
    return flow.run(KernelSource(path), build_array(3, 3, **machine), CompileOptions(unroll=1))


def shown(browser, outcome, folder, summarised=None):
    flow.write_outputs(
        outcome, folder, stored_summary(summarised or outcome, Hardware(outcome.array, default_table()))
    )
    (folder / "page.html").write_text(viewer_html(read_run(folder)), encoding="utf-8")
    return opened(browser, folder / "page.html")


def facts(page):
    return dict(text.split("\n") for text in page.locator("#facts dl div").all_inner_texts())


@pytest.fixture(scope="module")
def streamed(tmp_path_factory):
    return run(tmp_path_factory.mktemp("streamed") / "scale.c", SCALE, memory_bytes=2048, dram_bandwidth=2)


def test_transfers_and_the_waits_for_them_are_shown(browser, streamed, tmp_path):
    moved = 0
    with shown(browser, streamed, tmp_path) as page:
        assert "Limited by DRAM" in page.inner_text("#limit") and "on the RTL" not in facts(page)
        for number, row in enumerate(streamed.evaluation.phases):
            page.select_option("#phase", index=number)
            assert facts(page).get("DMA waits", "0") == f"{row.dma_wait_cycles:,}"
            moved += int(facts(page).get("DRAM bytes", "0").replace(",", ""))
    assert moved == 2 * 4 * 1024


@pytest.mark.parametrize(("fault", "mark"), [("", "agrees"), ("y[3] differs", "differs")])
def test_the_verdict_on_the_rtl_is_shown(browser, streamed, tmp_path, fault, mark):
    judged = replace(streamed, rtl=RtlVerdict(rtl_check(streamed), fault, None, {}))
    with shown(browser, streamed, tmp_path, judged) as page:
        assert facts(page)["on the RTL"] == mark


@pytest.mark.parametrize(("name", "text"), [("triple.mlir", LOCATED), ("square.c", RENUMBERED)])
def test_lines_are_those_of_the_file_shown_whatever_its_locations_say(browser, tmp_path, name, text):
    outcome = run(tmp_path / name, text)
    with shown(browser, outcome, tmp_path / "out") as page:
        for operation, signs in {
            "load": ("load", "= x["),
            "mul": ("muli", "a * a"),
            "store": ("store", "] ="),
        }.items():
            page.fill("#search", operation)
            page.keyboard.press("Enter")
            assert any(sign in page.inner_text("#source li.selected") for sign in signs)
    assert set(outcome.phases[0].limiting_lines()) <= set(range(2, 8))
