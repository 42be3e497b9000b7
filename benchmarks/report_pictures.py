"""Sweeps a shipped experiment, and takes the pictures of its report and of a mapping for the docs."""

import argparse
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support import ROOT
from support.browser import chromium, opened

import dse

IMAGES = ROOT / "docs" / "images"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--experiment", type=Path, default=ROOT / "experiments" / "heterogeneity.yaml")
    parser.add_argument("--out", help="the sweep's folder")
    parser.add_argument("--kernel", default="gemm", help="the one to show in the viewer")
    options = parser.parse_args()
    results = dse.run(options.experiment, out=options.out)
    with chromium() as browser:
        with opened(browser, results.report(), {"width": 1240, "height": 1000}) as page:
            bottom = page.locator("#pareto").bounding_box()
            page.set_viewport_size({"width": 1240, "height": round(bottom["y"] + bottom["height"]) + 12})
            page.screenshot(path=IMAGES / "report.png")
        with opened(browser, results.view("best", options.kernel), {"width": 1400, "height": 860}) as page:
            page.locator(".op", has_text="mul").first.click()
            page.screenshot(path=IMAGES / "viewer.png")


if __name__ == "__main__":
    main()
