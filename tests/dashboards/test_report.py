import io
import shlex
from xml.etree import ElementTree

import pandas as pd
import pytest
from support.browser import PHONE, download, opened, pareto_pixel, table
from support.sweeps import AWKWARD_NAMES, named_kernels, write_sweep

from arch_space.build import build_array
from arch_space.files import array_yaml
from dse.results import load
from neura.flow.evaluation import Evaluation

MARKS = ".scatterlayer .point, .scatterlayer .js-line, .barlayer .point, .heatmaplayer image"


@pytest.fixture(scope="module")
def page(browser, results):
    with opened(browser, results.report()) as shown:
        yield shown


def plotted(page):
    """The Pareto plot's points, as they are drawn."""
    script = "plot => plot.data.filter(t => t.customdata).flatMap(t => t.x.map((x, i) => [x, t.y[i]]))"
    return sorted(page.eval_on_selector("#pareto .plot", script))


def saved_text(page, figure, kind):
    return download(page, f"{figure} [data-download={kind}]")[1]


def assert_sound(page):
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    words = set(page.inner_text("main").lower().split())
    assert not words & {"nan", "nan%", "null", "undefined", "inf", "<na>"}
    for plot in page.locator("[data-chart] .plot").all():
        assert plot.locator(MARKS).count()


def test_every_view_of_every_plot_draws(page, results):
    assert page.locator("[data-chart]").count() == len(results.plots) == 11
    for chooser in page.locator(".chooser").all():
        for index in reversed(range(chooser.locator("option").count())):
            chooser.select_option(index=index)
            drawn = (
                "marks => [...document.querySelectorAll('.plot')].every(plot => plot.querySelector(marks))"
            )
            assert page.evaluate(drawn, MARKS)
    assert_sound(page)
    assert page.locator("#pareto :is(.xtitle, .ytitle)").all_text_contents() == [
        "Area (mm²)",
        "Cycle count",
    ]


def test_the_summary_and_the_tables_hold_the_stored_figures(page, results):
    rows, front = results.evaluations, results.pareto()
    chosen = [results.best(objective) for objective in (None, "cycles", "area")]
    for card, design in zip(page.locator(".choice").all_inner_texts(), chosen, strict=True):
        assert design["design_id"] in card and f"{design['cycles']:,.0f}" in card
    assert "the least product of cycle count and area" in page.inner_text("#rule")
    failed = rows["status"].value_counts()
    assert page.inner_text("#verification").startswith(f"{rows['verified'].sum()} of {len(rows)} evaluations")
    assert f"{failed['unmappable']} unmappable and {failed['not_found']} not_found" in page.inner_text(
        "#summary"
    )
    listed = table(page, "#front-table")
    assert listed["Design"].tolist() == front["design_id"].tolist()
    assert listed["Area (mm²)"].astype(float).tolist() == pytest.approx(front["area_mm2"].tolist(), rel=1e-3)
    intervals = table(page, "#ii-table").set_index("Design")
    for row in rows[rows["design_id"].isin(intervals.index)].itertuples():
        expected = f"{row.ii:.0f}" if row.status == "ok" else row.status
        assert intervals.at[row.design_id, row.kernel].split()[0] == expected


def test_the_offered_command_names_this_sweep(page, folder, results):
    command = page.locator("#missing code").first.inner_text()
    assert shlex.split(command) == [
        "dse",
        "run",
        f"{folder}/experiment.yaml",
        "--out",
        str(folder),
        "--pairs",
        "size",
    ]
    assert page.locator("#missing dt").first.inner_text() == f"{len(results.missing('size'))} designs"


def test_a_click_on_a_point_shows_that_design(page, results):
    design = results.designs.loc[results.designs["cycles"].idxmax()]
    page.mouse.click(*pareto_pixel(page, design["area_mm2"], design["cycles"]))
    page.wait_for_selector(f"#design code:text('{design['design_id']}')")
    assert f"registers {design['registers']}" in page.inner_text("#design")
    for total in ("area_mm2", "energy_nj"):
        parts = [
            float(text.replace(",", "")) for text in page.locator(f"#{total}-parts output").all_inner_texts()
        ]
        assert parts == pytest.approx(
            sorted(filter(None, design.filter(regex=f"^{total}_")), reverse=True), rel=1e-3
        )
    rows = results.evaluations[results.evaluations["design_id"] == design["design_id"]].groupby("kernel")
    shown = table(page, "#design-kernels").set_index("Kernel")
    assert f"Run time (µs)\n{design['time_us']:.4g}" in page.inner_text("#design-figures")
    assert shown["II"].astype(float).to_dict() == rows["ii"].min().to_dict()
    assert shown["Bound"].astype(float).to_dict() == rows[["rec_mii", "res_mii"]].max().max(axis=1).to_dict()
    assert (
        shown["Cycles"].str.split().str[0].to_dict() == rows["cycles"].min().map("{:,.0f}".format).to_dict()
    )
    assert shown["Limit or failure"].str.split(":").str[0].to_dict() == rows["limit"].first().to_dict()


def test_a_failed_design_opens_from_its_table(page):
    page.locator("#failures-table [data-design]").first.click()
    assert "unmappable: needs II" in page.inner_text("#design-kernels")
    assert_sound(page)


def test_axes_colour_and_filters_change_the_plot(page, results):
    ran = results.designs.dropna(subset="cycles")
    assert plotted(page) == sorted(ran[["area_mm2", "cycles"]].to_numpy().tolist())
    page.select_option("#x", "energy_nj")
    page.select_option("#colour", "topology")
    page.click("#filters summary")
    page.uncheck("[data-factor=topology] [value=torus]")
    page.fill("[data-measure=cycles]", "3000")
    kept = ran.query("topology != 'torus' and cycles <= 3000")
    assert plotted(page) == sorted(kept[["energy_nj", "cycles"]].to_numpy().tolist())
    assert page.text_content("#pareto .xtitle") == "Energy (nJ)"
    script = "plot => plot.data.filter(t => t.customdata && !t.showlegend).flatMap(t => t.marker.color)"
    assert set(page.eval_on_selector("#pareto .plot", script)) == {"#0072b2", "#e69f00"}
    saved = pd.read_csv(io.StringIO(saved_text(page, "#pareto", "csv")))
    assert (
        saved[["design_id", "cycles"]].to_numpy().tolist()
        == kept[["design_id", "cycles"]].to_numpy().tolist()
    )
    page.select_option("#colour", "fu_utilization")
    assert page.locator("#pareto .colorbar").count() == 1
    page.click("#filters [type=reset]")
    page.wait_for_selector(f"#shown:text('{len(ran)} of the {len(ran)}')")


def test_a_filter_ends_a_zoom(page, results):
    page.select_option("#x", "area_mm2")
    slowest = results.designs.loc[results.designs["cycles"].idxmax()]
    x, y = pareto_pixel(page, slowest["area_mm2"], slowest["cycles"])
    page.mouse.move(x - 12, y - 12)
    page.mouse.down()
    page.mouse.move(x + 40, y + 40, steps=3)
    page.mouse.up()
    page.wait_for_function("!document.querySelector('#pareto .plot').layout.yaxis.autorange")
    page.eval_on_selector("#filters", "filters => filters.open = true")
    page.fill("[data-measure=cycles]", "3000")
    assert page.locator("#pareto .scatterlayer .point").count() >= len(plotted(page)) > 0
    assert page.eval_on_selector("#pareto .plot", "plot => plot.layout.yaxis.autorange") is True
    file, svg = download(page, "#pareto [data-download=svg]")
    assert file.endswith("-cycles-by-area_mm2-filtered.svg") and f"filtered to {len(plotted(page))} of" in svg
    page.click("#filters [type=reset]")


def test_the_notice_about_javascript_comes_first(page):
    assert page.eval_on_selector("body > :first-child", "first => first.tagName") == "NOSCRIPT"


def test_every_figure_downloads_with_its_data(page, results):
    for name in results.plots:
        file, svg = download(page, f"[data-chart={name}] [data-download=svg]")
        title = page.inner_text(f"[data-chart={name}] h3")
        assert title in "".join(ElementTree.fromstring(svg).itertext())
        assert file.startswith(title.lower().replace(" ", "-")) and file.endswith("-made-up.svg")
        page.wait_for_timeout(110)  # Chromium starts at most ten downloads a second
    page.select_option("#scaling .chooser", "Kernel gemm")
    file, text = download(page, "[data-chart=cycles_by_size] [data-download=csv]")
    saved = pd.read_csv(io.StringIO(text))
    assert file == "cycle-count-by-size-kernel-gemm-made-up.csv" and set(saved["kernel"]) == {"gemm"}
    gemm = results.evaluations.query("kernel == 'gemm'").groupby("design_id")
    assert saved["cycles"].tolist() == gemm["cycles"].min()[saved["design_id"]].tolist()
    assert len(gemm[["registers", "mapper"]].first().loc[saved["design_id"]].drop_duplicates()) == 1
    drawn = page.eval_on_selector("[data-chart=cycles_by_size] .plot", "plot => plot.data.flatMap(t => t.y)")
    assert drawn == saved["cycles"].tolist()


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"space": {}}, "The recommended design has the least product"),
        (
            {"space": {"rows": [3, 4]}, "objectives": ["fu_utilization"]},
            "design has the highest unit utilisation.",
        ),
        (
            {"space": {"rows": [3, 4]}, "constraints": {"cycles": {"max": 9}}},
            "No design has cycles at most 9; the",
        ),
        ({"space": {"size": "2x2", "registers": [8, 16]}}, "most often sobel is unmappable (2 designs)"),
        (
            {"space": {}, "evaluate": lambda *_: Evaluation("mismatch", "y[0]")},
            "4 evaluations gave a wrong result",
        ),
        (
            {"state": "running", "keep": lambda designs: designs[::19]},
            "is still running: these results cover 3",
        ),
        ({"state": "running", "keep": lambda designs: []}, "No design has finished yet"),
    ],
    ids=["one design", "one objective", "over a constraint", "all fail", "wrong", "running", "just begun"],
)
def test_unusual_sweeps_on_a_phone(browser, dse, tmp_path, fields, words):
    assert dse("report", write_sweep(tmp_path, **fields)) == (0, f"{tmp_path}/report.html\n", "")
    with opened(browser, tmp_path / "report.html", PHONE) as page:
        assert words in page.inner_text("#summary")
        assert_sound(page)


def test_names_stay_text(browser, tmp_path):
    files = {"<i>wide.yaml": build_array(4, 6), "=A1.yaml": build_array(4, 4)}
    for name, array in files.items():
        (tmp_path / name).write_text(array_yaml(array))
    space = {"architecture": list(files), "unroll": [1, 2]}
    write_sweep(tmp_path, name=AWKWARD_NAMES[0], kernels=named_kernels(AWKWARD_NAMES), space=space)
    with opened(browser, load(tmp_path).report()) as page:
        assert page.inner_text("h1") == AWKWARD_NAMES[0] and page.title().startswith(AWKWARD_NAMES[0])
        assert table(page, "#design-kernels")["Kernel"].tolist() == AWKWARD_NAMES
        assert list(table(page, "#ii-table").columns[2:]) == AWKWARD_NAMES
        assert page.locator("[data-chart=heat_map] .xtick").all_text_contents() == AWKWARD_NAMES
        assert set(page.locator("[data-chart=limits] .ytick").all_text_contents()) == set(AWKWARD_NAMES)
        page.select_option("#colour", "architecture")
        assert any(
            text.startswith("<i>wide") for text in page.locator("#pareto .legendtext").all_text_contents()
        )
        saved = pd.read_csv(io.StringIO(saved_text(page, "[data-chart=limits]", "csv")))
        assert saved["kernel"].tolist() == ["</script><b>x", "'=1+1", '[bold]a,"b"', "'@{{7*7}} %{x} $y$"]
        assert ElementTree.fromstring(saved_text(page, "[data-chart=limits]", "svg")).tag.endswith("svg")
        assert_sound(page)
