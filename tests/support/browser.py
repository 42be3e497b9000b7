"""Headless Chromium with the network off."""

import shutil
from contextlib import contextmanager
from pathlib import Path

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


@contextmanager
def opened(browser, path, viewport=LAPTOP):
    """The page, fully drawn. Leaving the block fails if it logged an error or asked for another file."""
    url, faults = Path(path).resolve().as_uri(), []
    with browser.new_context(viewport=viewport, offline=True, reduced_motion="reduce") as context:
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
