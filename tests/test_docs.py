"""The manual's examples run as they are written, and its links lead somewhere."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RUNNERS = {"sh": ["bash", "-euc"], "python": [sys.executable, "-c"]}
ENVIRONMENT = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def examples(page):
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)
    return [(language, code) for language, code in blocks if language in RUNNERS]


def run(language, code, folder):
    done = subprocess.run(
        [*RUNNERS[language], code], cwd=folder, env=ENVIRONMENT, capture_output=True, text=True
    )
    assert done.returncode == 0, f"{code}\n{done.stderr}"


@pytest.fixture(scope="module")
def quickstart(tmp_path_factory):
    folder = tmp_path_factory.mktemp("quickstart")
    run("sh", "dse run quickstart", folder)
    return folder / "results"


# The first release's examples must keep running. A page that today's manual still has whole runs once.
TODAYS = [example for page in PAGES for example in examples(page)]
RELEASED = sorted((ROOT / "tests/released/manual").glob("*.md"))
RUN = [page for page in PAGES if examples(page)] + [
    page for page in RELEASED if not set(examples(page)) <= set(TODAYS)
]


@pytest.mark.parametrize("page", RUN, ids=lambda page: f"{page.parent.name}/{page.name}")
def test_the_examples_run(page, tmp_path, quickstart):
    shutil.copytree(quickstart, tmp_path / "results")
    for language, code in examples(page):
        run(language, code, tmp_path)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
