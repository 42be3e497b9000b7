import re
from itertools import pairwise

import pytest
from support.browser import PHONE, opened

from arch_space.build import build_array
from arch_space.cost import Hardware
from arch_space.files import array_yaml
from arch_space.technology import default_table
from dashboards.viewer.array_drawing import TILE, draw_array
from dashboards.viewer.page import Mapped, ShownPhase, viewer_html
from dashboards.viewer.run_folder import read_run
from neura import flow
from neura.cli.summary import stored_summary
from neura.codegen.ports import port_names
from neura.mapping.bounds import bounds
from neura.options import CompileOptions, KernelSource, MapOptions

SOURCE = """\
// </script><b>x
int kernel(const int x[16], int y[16]) {
  int acc = 1;
  for (int i = 0; i < 16; i++) {
    acc = (acc * 3 + x[i]) ^ (acc >> 2);
    y[i] = acc;
  }
  return acc;
}
"""
ARRAY = build_array(3, 4, "torus", 8)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    (folder / "mix.c").write_text(SOURCE)
    outcome = flow.run(KernelSource(folder / "mix.c"), ARRAY, CompileOptions(unroll=1), MapOptions())
    flow.write_outputs(outcome, folder, stored_summary(outcome, Hardware(ARRAY, default_table())))
    return folder, outcome.graph, outcome.mapped.mapping


@pytest.fixture(scope="module")
def open_page(browser, run):
    path = run[0] / "shared.html"
    path.write_text(viewer_html(read_run(run[0])), encoding="utf-8")
    with opened(browser, path) as shown:
        yield shown


@pytest.fixture
def page(open_page):
    open_page.keyboard.press("Escape")
    open_page.fill("#slot", "0")
    open_page.focus("#next")
    return open_page


def ids(page, selector):
    return set(page.eval_on_selector_all(selector, "all => all.map(each => each.id)"))


def resources(graph, mapping, position):
    """What one route holds in each cycle."""
    tile = mapping.tiles[graph.edges[position].source]
    for hop in mapping.routes[position]:
        tile = ARRAY.links[hop.resource].target if hop.is_link else tile
        name = f"link-{hop.resource}" if hop.is_link else f"register-{tile}-{hop.resource}"
        yield from ((name, hop.time + cycle) for cycle in range(hop.cycles))


def test_each_slot_shows_its_operations_links_and_registers(page, run):
    _, graph, mapping = run
    held = [each for position in range(len(graph.edges)) for each in resources(graph, mapping, position)]
    assert mapping.ii > 1 and {name.split("-")[0] for name, _ in held} == {"link", "register"}
    for step in range(mapping.ii + 1):
        slot = step % mapping.ii
        placed = zip(graph.ops, mapping.tiles, mapping.times, strict=True)
        names = {tile: op.name for op, tile, time in placed if time % mapping.ii == slot}
        links = [name for name, time in held if time % mapping.ii == slot and name.startswith("link")]
        senders = {ARRAY.links[int(name.removeprefix("link-"))].source: "moves" for name in links}
        shown = [text.replace("holds", "") for text in page.locator(".tile .name").all_text_contents()]
        assert shown == [(senders | names).get(tile, "") for tile in range(12)]
        assert ids(page, "svg .busy:not(.tile)") == {name for name, time in held if time % mapping.ii == slot}
        page.click("#next")


def test_play_steps_until_paused(page):
    page.clock.install()
    page.click("#play")
    page.clock.run_for(1000)
    page.click("#play")
    slot = page.input_value("#slot")
    page.clock.run_for(1000)
    assert page.input_value("#slot") == slot != "0"
    page.keyboard.press("ArrowLeft")
    assert int(page.input_value("#slot")) == int(slot) - 1


def test_the_critical_recurrence_is_marked(page, run):
    graph = run[1]
    cycle = bounds(graph, ARRAY).critical_cycle
    assert "xor" in {graph.ops[op].name for op in cycle}
    assert page.inner_text("#limit").startswith("Limited by a recurrence")
    assert ids(page, ".op.critical") == {f"op-{op}" for op in cycle}
    marked = [graph.edges[int(name.removeprefix("edge-"))] for name in ids(page, ".edge.critical")]
    assert {edge.source for edge in marked} == {edge.target for edge in marked} == set(cycle)


def test_selecting_an_operation_shows_its_place_routes_and_line(page, run):
    _, graph, mapping = run
    index = next(at for at, op in enumerate(graph.ops) if op.name == "xor")
    tile = ARRAY.tiles[mapping.tiles[index]]
    page.click(f"#op-{index}")
    assert f"Tile ({tile.x}, {tile.y}), cycle {mapping.times[index]}" in page.inner_text("#selection")
    assert ids(page, ".selected") == {f"op-{index}", f"tile-{mapping.tiles[index]}", "line-5"}
    assert page.inner_text("#line-5").strip() == "acc = (acc * 3 + x[i]) ^ (acc >> 2);"
    for direction, end in [("input", "target"), ("output", "source")]:
        edges = [at for at, edge in enumerate(graph.edges) if getattr(edge, end) == index]
        assert page.locator(f"#selection .{direction}").count() == len(edges) > 0
        routes = {name for at in edges for name, _ in resources(graph, mapping, at)}
        assert ids(page, f"#array svg .{direction}") == routes
    page.click("#line-6")
    assert "Source line 6" in page.inner_text("#selection")
    assert ids(page, ".op.match") == {f"op-{at}" for at, op in enumerate(graph.ops) if op.line == 6}
    assert page.locator("#matches button").count() == len(ids(page, ".op.match"))
    page.click("#next")
    while not page.locator(".tile[data-state=starts]:not(.selected)").count():
        page.click("#next")
    busy = page.locator(".tile[data-state=starts]:not(.selected)").first
    name = busy.locator(".name").text_content()
    busy.click(position={"x": 20, "y": 20})
    assert page.inner_text("#selection h3").startswith(f"{name} #")


def test_a_runs_page_names_its_kernel_and_its_cost(page, dse, run):
    assert dse("view", run[0]) == (0, f"{run[0]}/mapping.html\n", "")
    assert page.inner_text("h1").startswith("mix on a 3×4 array")
    assert {"cycles", "time (µs)", "power (mW)"} <= set(page.locator("#facts dt").all_inner_texts())
    assert dse("view", run[0], "--phase", 1)[2] == "error: the kernel has no phase 1; choose from 0 to 0\n"


def test_a_click_on_a_highlighted_route_keeps_the_selection(page, run):
    _, graph, mapping = run
    for position, edge in enumerate(graph.edges):
        page.locator(f"#op-{edge.source}").dispatch_event("click")
        name, _ = list(resources(graph, mapping, position))[-1]
        page.locator(f"#{name}").dispatch_event("click")
        assert ids(page, ".op.selected") == {f"op-{edge.source}"}
        assert name in ids(page, "#array .chosen") and page.locator("tr.chosen").count() == 1


def test_the_keyboard_reaches_lines_and_tiles_and_escape_clears(page):
    for selector in ("#line-5", ".tile[data-state=starts]"):
        target = page.locator(selector).first
        assert target.get_attribute("tabindex") == "0"
        target.press("Enter")
        assert page.locator(".op.selected").count() == 1
        page.keyboard.press("Escape")
        assert not page.locator("main :is(svg, ol) :is(.selected, .input, .output, .match)").count()


def test_a_send_to_the_north_is_drawn_going_up(page):
    script = "links => links.map(link => link.getPointAtLength(10).y - link.getPointAtLength(0).y)"
    falls = page.eval_on_selector_all("path.link", script)
    ways = {(name, round(fall)) for (name, _), fall in zip(port_names(ARRAY), falls, strict=True)}
    assert ways == {("NORTH", -10), ("SOUTH", 10), ("EAST", 0), ("WEST", 0)}


@pytest.mark.parametrize("size", [(3, 3), (5, 4), (4, 4), (3, 2)])
def test_no_link_of_a_ring_crosses_a_tile(size):
    drawing = draw_array(build_array(*size, "ring"), set())
    for stroke in re.findall(r"M([^M]+)", "".join(drawing.links)):
        corners = [complex(*map(float, point.split())) for point in stroke.split("L")]
        points = [a + (b - a) * step / 50 for a, b in pairwise(corners) for step in range(51)]
        offsets = [point - tile.corner for point in points for tile in drawing.tiles]
        assert not any(0 < at.real < TILE and 0 < at.imag < TILE for at in offsets)


def test_on_a_phone_nothing_overlaps_and_names_stay_text(browser, run, tmp_path):
    _, graph, mapping = run
    html = viewer_html(Mapped("</script><b>x", [ShownPhase(graph, mapping)], ARRAY, SOURCE, {}))
    (tmp_path / "page.html").write_text(html, encoding="utf-8")
    with opened(browser, tmp_path / "page.html", PHONE) as page:
        assert page.inner_text("h1").startswith("</script><b>x")
        assert page.inner_text("#line-1") == "// </script><b>x"
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        boxes = sorted(
            (box["y"], box["x"], box["width"])
            for box in (op.bounding_box() for op in page.locator(".op rect").all())
        )
        assert all(
            y != next_y or x + width < next_x for (y, x, width), (next_y, next_x, _) in pairwise(boxes)
        )


def test_a_mapping_for_another_array_is_refused(dse, run, tmp_path):
    (tmp_path / "mapped.mlir").write_bytes((run[0] / "mapped.mlir").read_bytes())
    (tmp_path / "architecture.yaml").write_text(array_yaml(build_array(3, 4, "torus", 8, config_words=1)))
    fault = f"II {run[2].ii} does not fit the array's 1 configuration words"
    message = f"error: {tmp_path}/mapped.mlir: not a mapping for architecture.yaml: {fault}\n"
    assert dse("view", tmp_path) == (2, "", message)
