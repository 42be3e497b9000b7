"""Kills the driver of a grid sweep at random moments, and compares its tables with an undisturbed run's.

Usage: sweep_kills.py [KILLS]. The target is for 50, which take a quarter of an hour.
"""

import random
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from support.driving import assert_same_tables, count, dse, write_experiment
from support.kills import kill_repeatedly


def main(kills):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        space = {"mapper": "mappers.py:Slow", "config_words": {"low": 20, "high": 24 + 4 * kills}}
        experiment = write_experiment(folder, space=space)
        # Some kills fall while it resumes and starts Ray, the others while it stores rows.
        counts = kill_repeatedly(
            [experiment, "--workers", 1],
            folder / "killed",
            kills,
            random.Random(0),
            longest=5,
            early=0.4,
        )
        for out in ("killed", "undisturbed"):
            dse("run", experiment, "--out", folder / out, "--workers", 3).check_returncode()
        assert_same_tables(folder / "killed", folder / "undisturbed")
        print(f"rows stored after each kill: {counts}")
        print(f"kills that lost no row, doubled none and left no process: {len(counts)} (target: 50)")
        print(f"the final {count(folder / 'killed')} rows equal an undisturbed run's, times aside")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 4)
