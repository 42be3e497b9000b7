"""Running `dse` as a user does, and reading what it leaves."""

import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import pandas as pd
import psutil
import pyarrow.parquet as pq
import yaml

DSE = [sys.executable, "-c", "from dse.cli import main; main()"]
KEYS = {"evaluations": ["design_id", "kernel", "seed"], "designs": ["design_id"]}
KEYS["phases"] = [*KEYS["evaluations"], "phase"]
PATIENCE = 600

ARRAY = {
    **{"word_bits": 32, "float_bits": 32, "memory_bytes": 4096, "banks": 2, "config_words": 20},
    **{"multipliers": "all", "dividers": "none", "floating_point": "none", "fmath": "none"},
    **{"constants": 2, "counters": 2, "address_terms": 2, "address_multipliers": 1, "latencies": "unit"},
}
"""Not `auto`, so that the designs stay the same when a test changes the kernels."""

SCALE = """\
#include "factor.h"
void scale(int n, int *x) {
  for (int i = 0; i < n; i++) x[i] *= FACTOR;
}
"""

MAPPERS = """\
import ctypes, os, signal, time
from pathlib import Path

from neura.mapping.anneal import Anneal


class Plain(Anneal):
    pass


class Slow(Anneal):
    def search(self, iis):
        time.sleep(0.25)
        return super().search(iis)


class Hang(Anneal):
    def search(self, iis):
        ctypes.PyDLL(None).sleep(3600)  # native code that keeps the interpreter's lock


class Segfault(Anneal):
    def search(self, iis):
        ctypes.string_at(0)


class Hog(Anneal):
    def search(self, iis):
        held = [b"x" * 2**24 for _ in range(128) if not time.sleep(0.001)]
        time.sleep(len(held))


class Raises(Anneal):
    def search(self, iis):
        raise KeyError("no such tile")


class KilledOnce(Anneal):
    def search(self, iis):
        if not (mark := Path(FOLDER, "killed")).exists():
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return super().search(iis)
"""


def write_experiment(folder, **changes):
    """With a kernel, its header and inputs, and plug-in mappers beside it, unless they are there."""
    files = {
        "scale.c": SCALE,
        "factor.h": "#define FACTOR 3\n",
        "scale.json": '{"args": [6, [1, 2, 3, 4, 5, 6]]}',
        "mappers.py": f"FOLDER = {str(folder)!r}\n{MAPPERS}",
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        if not (folder / name).exists():
            (folder / name).write_text(text)
    space = {"size": ["2x2", "3x3"], "unroll": 1} | changes.pop("space", {})
    space = space if "architecture" in space else ARRAY | space
    content = {
        "kernels": ["fir", {"path": "scale.c", "inputs": "scale.json"}],
        "space": {name: values for name, values in space.items() if values is not None},
        "search": {"sampler": "grid"},
    }
    (folder / "trial.yaml").write_text(yaml.safe_dump(content | changes, sort_keys=False))
    return folder / "trial.yaml"


def table(out, name="evaluations"):
    """As plain pandas reads it, in the order of its key, which must not repeat."""
    rows = pd.read_parquet(Path(out, name))
    assert not rows.duplicated(KEYS[name]).any()
    return rows.sort_values(KEYS[name], ignore_index=True)


def count(out):
    """Of the stored evaluations. Cheap enough to poll."""
    return sum(pq.read_metadata(file).num_rows for file in Path(out, "evaluations").glob("*.parquet"))


def assert_same_tables(first, second):
    """Times aside."""
    for name in KEYS:
        one, other = (
            table(out, name).drop(columns="map_seconds", errors="ignore") for out in (first, second)
        )
        assert len(one)
        pd.testing.assert_frame_equal(one, other, check_exact=True)


def assert_kept(before, after):
    """Each row is still there as it was. Its time would differ had it been computed again."""
    again = before[KEYS["evaluations" if "kernel" in before else "designs"]].merge(after)
    pd.testing.assert_frame_equal(before, again[before.columns], check_exact=True)


def wait_until(condition, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.2)
    return found


def dse(*arguments, prefix=(), **options):
    command = [*prefix, *DSE, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, **options)


class Started(subprocess.Popen):
    """A command in the background. Its descendants are known by a mark in their environment."""

    def __init__(self, command, env=None, **options):
        self.mark = uuid4().hex
        # Ray's processes rename themselves, which without this setting overwrites their environment.
        marked = os.environ | (env or {}) | {"STARTED_BY_TEST": self.mark, "SPT_NOENV": "1"}
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        super().__init__(list(map(str, command)), env=marked, text=True, start_new_session=True, **options)

    def family(self):
        processes = psutil.process_iter(["environ"])
        return [
            each for each in processes if (each.info["environ"] or {}).get("STARTED_BY_TEST") == self.mark
        ]

    def kill_family(self):
        while family := self.family():
            for process in family:
                with suppress(psutil.NoSuchProcess):
                    process.kill()

    def __exit__(self, *details):
        self.kill_family()
        super().__exit__(*details)


def can_unshare(*tools):
    """Whether these tools are here, and this user may make network and mount namespaces."""
    if not all(map(shutil.which, ("unshare", "ip", *tools))):
        return False
    return subprocess.run(["unshare", "-nm", "true"], capture_output=True).returncode == 0
