"""Runs the Yosys that the `pyosys` wheel carries."""

import subprocess
import sys
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

from userfiles.errors import InputError

_SCRIPT = """
import sys
from pyosys import libyosys
design = libyosys.Design()
for step in sys.argv[1:]:
    libyosys.run_pass(step, design)
"""


class ToolError(InputError):
    """Yosys or the C++ compiler refused its input, or is not installed."""


def yosys_folder() -> Path:
    found = find_spec("pyosys")
    if found is None or found.origin is None:
        raise ToolError("this needs Yosys: install it with `pip install 'neura-dse[rtl]'`")
    return Path(found.origin).parent


def run_yosys(steps: Iterable[str], folder: Path) -> str:
    """Returns the log. Yosys ends its process on an error, so it gets one of its own."""
    yosys_folder()
    command = [sys.executable, "-P", "-c", _SCRIPT, *steps]
    done = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode:
        raise ToolError(f"Yosys failed: {(done.stderr.strip() or done.stdout.strip())[-500:]}")
    return done.stdout
