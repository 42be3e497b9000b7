"""The viewer on a kernel of two phases, with slow units, a custom unit, banks and hops."""

import json

import pytest
import typer
from support.browser import opened

from arch_space.build import build_array
from arch_space.custom_entries import UnitEntry, with_custom_units
from arch_space.files import array_yaml
from dashboards.viewer.page import viewer_html
from dashboards.viewer.run_folder import read_run
from neura.cli.run import run

SOURCE = """\
void kernel(const int samples[260], int sums[256], const unsigned v[8], unsigned z[8]) {
  for (int i = 0; i < 256; i++)
    sums[i] = (samples[i] ^ 5) + samples[i + 4];
  for (int i = 0; i < 8; i++) {
    unsigned divisor = v[i] | 1;
    z[i] = 100 / divisor - divisor / 100;
  }
}
"""
UNIT = UnitEntry(name="blend", body="i32 a; i32 b; i32 v0 = xor(a, i32 5); i32 v1 = add(v0, b)")
ARRAY = with_custom_units(build_array(4, 4, latencies="realistic", banks=1, hops=2), [UNIT])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("phases")
    (made / "stages.c").write_text(SOURCE)
    (made / "array.yaml").write_text(array_yaml(ARRAY))
    with pytest.raises(typer.Exit) as ended:
        run([made / "stages.c"], made / "array.yaml", unroll="2", out=made / "out")
    assert not ended.value.exit_code
    return made / "out"


@pytest.fixture(scope="module")
def page(browser, folder):
    (folder / "page.html").write_text(viewer_html(read_run(folder)), encoding="utf-8")
    with opened(browser, folder / "page.html") as shown:
        yield shown


def found(page, query):
    page.fill("#search", "")
    page.keyboard.type(query)  # key by key, as a user does
    return page.locator("#matches button").all_text_contents()


def test_each_phase_shows_its_own_figures_and_the_longest_is_first(page, folder):
    rows = json.loads((folder / "summary.json").read_text())["phases"]
    assert len(rows) == page.locator("#phase option").count() == 2 and rows[0]["stall_cycles"]
    assert page.input_value("#phase").startswith("0: lines") and rows[0]["cycles"] > rows[1]["cycles"]
    for number in (1, 0):
        page.select_option("#phase", index=number)
        row = rows[number]
        facts = dict(text.split("\n") for text in page.locator("#facts dl div").all_inner_texts())
        assert (facts["II"], facts["cycles in the phase"]) == (str(row["ii"]), f"{row['cycles']:,}")
        assert (facts.get("stalls", "0"), facts["banks"]) == (f"{row['stall_cycles']:,}", "1")
        assert page.locator(".op").count() == row["ops"] and row["limit_detail"] in page.inner_text("#limit")
        assert page.locator("#line-3.mapped").count() == 1 - number


def test_operations_are_found_by_id_name_and_buffer(page):
    page.select_option("#phase", index=0)
    loads = found(page, "samples")
    assert loads == found(page, "LOAD samp") and len(loads) > 1
    assert len({text.partition(" (")[2] for text in loads}) == len(loads)  # their offsets tell them apart
    assert all(text.startswith("store") for text in found(page, "sums"))
    assert [text.split()[1] for text in found(page, "#3")] == ["#3"] and not found(page, "nothing")
    assert found(page, "blend")
    page.keyboard.press("Enter")
    assert "A custom unit: (a ^ 5) + b." in page.inner_text("#selection")


def test_a_division_shows_its_operands_order_its_cycles_and_the_real_limit(page):
    page.select_option("#phase", index=1)
    divisions = found(page, "div")
    assert any("(100, #" in text for text in divisions)
    page.keyboard.press("Enter")
    assert page.text_content(".op.selected .cycles") == "8 cycles"
    assert page.text_content(".tile.selected .when").endswith("cycle 1 of 8")
    page.click("#next")
    assert page.text_content(".tile.selected[data-state=continues] .when").endswith("cycle 2 of 8")
    assert "recurrence" not in page.inner_text("#limit") and not page.locator("svg .critical").count()


def test_the_selection_stays_in_view_on_zoom(page):
    page.select_option("#phase", index=1)
    found(page, "store")
    page.keyboard.press("Enter")
    for pane in ("#graph", "#array"):
        for _ in range(4):
            page.click(f"{pane} [aria-label='Zoom in']")
        inner, outer = (
            page.locator(f"{pane} {part}").bounding_box() for part in (".selected rect", ".scroll")
        )
        for start, size in [("x", "width"), ("y", "height")]:
            assert 0 < inner[start] + inner[size] / 2 - outer[start] < outer[size]


def test_a_route_says_which_links_it_crosses_within_one_cycle(page, folder):
    bypasses = 0
    for number, (graph, mapping, _) in enumerate(read_run(folder).phases):
        page.select_option("#phase", index=number)
        for position, (edge, route) in enumerate(zip(graph.edges, mapping.routes, strict=True)):
            if passed := [ARRAY.tiles[ARRAY.links[hop.resource].target] for hop in route if not hop.cycles]:
                found(page, f"#{edge.target}")
                page.keyboard.press("Enter")
                steps = page.inner_text(f"#route-{position} .route").split(" → ")
                expected = [f"({tile.x}, {tile.y}) and on in the same cycle" for tile in passed]
                assert [step for step in steps if "same cycle" in step] == expected
                bypasses += 1
    assert bypasses
