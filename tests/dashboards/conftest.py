import random
import sys

import pytest
from support.browser import CHROMIUM, chromium
from support.sweeps import write_sweep

from dse.cli import main
from dse.results import load


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("no chromium on PATH")
    with chromium() as started:
        yield started


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    """Two seeds, a constraint, failures of both kinds, and six designs that were never run."""
    return write_sweep(
        tmp_path_factory.mktemp("résultats de l'essai"),
        seeds=2,
        constraints={"area_mm2": {"max": 1}},
        keep=lambda designs: random.Random(0).sample(designs, 42),
    )


@pytest.fixture(scope="session")
def results(folder):
    return load(folder)


@pytest.fixture
def dse(monkeypatch, capsys):
    """Runs the command, and gives its exit status, its output and its errors."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["dse", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run
