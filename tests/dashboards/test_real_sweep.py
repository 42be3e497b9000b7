import shlex

from support.browser import opened

import dse as api

EXPERIMENT = """\
kernels: [{path: fir, name: "../</script>"}]
space: {size: [2x2, 3x3], topology: [mesh, king_mesh], unroll: 1}
search: {sampler: random, trials: 1}
"""


def test_from_a_sweep_to_its_report_its_missing_pairs_and_a_mapping(browser, dse, tmp_path):
    (tmp_path / "my sweep.yaml").write_text(EXPERIMENT)
    out = tmp_path / "my results"
    results = api.run(tmp_path / "my sweep.yaml", out=out, workers=1)
    with opened(browser, results.report()) as page:
        assert page.inner_text("#verification").startswith("1 of 1 evaluation ran")
        command = shlex.split(page.locator("#missing code").last.inner_text())

    assert dse(*command[1:], "--workers", 1)[0] == 0
    results = api.load(out)
    assert results.effects()[["parameter", "pairs"]].to_numpy().tolist() == [["topology", 1]] * 2

    row = results.evaluations.iloc[0]
    path = out / f"mapping-{row['design_id'][:8]}-_____script_.html"
    assert dse("view", out, row["design_id"], row["kernel"]) == (0, f"{path}\n", "")
    with opened(browser, path) as page:
        facts = dict(text.split("\n") for text in page.locator("#facts dl div").all_inner_texts())
        assert (facts["II"], facts["cycles"]) == (str(row["ii"]), f"{row['cycles']:,}")
        assert page.locator(".op").count() == row["ops"]
        assert page.locator(".tile").count() == row["rows"] * row["columns"]
        assert "taps" in page.inner_text("#source")
