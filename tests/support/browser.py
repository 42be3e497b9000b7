"""Headless Chromium with the network off."""

import shlex
import shutil
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
LAPTOP, PHONE = {"width": 1366, "height": 860}, {"width": 390, "height": 844}
_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=_FLAGS)


def offline_chromium(folder):
    """A command that starts Chromium as `chromium` does, for a library that starts its own."""
    script = folder / "chromium"
    script.write_text(f'#!/bin/sh\nexec {shlex.join([CHROMIUM, *_FLAGS])} "$@"\n')
    script.chmod(0o755)
    return script


def table(page, selector):
    head, *rows = page.eval_on_selector_all(
        f"{selector} tr", "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    )
    return pd.DataFrame(rows, columns=head)


def download(page, selector):
    """The name and the text of the file that a click gives."""
    with page.expect_download() as started:
        page.click(selector)
    return started.value.suggested_filename, started.value.path().read_text(encoding="utf-8")


def pareto_pixel(page, x, y):
    """Where a point of the Pareto plot is in the window, once the plot is scrolled into it."""
    page.locator("#pareto .plot").scroll_into_view_if_needed()
    place = """(plot, [x, y]) => {
        const { xaxis, yaxis } = plot._fullLayout, box = plot.getBoundingClientRect();
        return [box.x + xaxis._offset + xaxis.d2p(x), box.y + yaxis._offset + yaxis.d2p(y)];
    }"""
    return page.eval_on_selector("#pareto .plot", place, [x, y])


@contextmanager
def opened(browser, path, viewport=LAPTOP, **options):
    """The page, fully drawn. Leaving the block fails if it logged an error or asked for another file."""
    url, faults = Path(path).resolve().as_uri(), []
    with browser.new_context(viewport=viewport, offline=True, reduced_motion="reduce", **options) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda entry: entry.type in ("error", "warning") and faults.append(entry.text))
        page.on("request", lambda it: it.url.startswith((url, "data:", "blob:")) or faults.append(it.url))
        try:
            page.goto(url)
            page.wait_for_selector("body[data-ready]", timeout=60_000)
            yield page
        finally:
            assert not faults, faults
