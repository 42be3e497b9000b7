"""Killing a sweep's driver, and checking what it leaves."""

import subprocess
import time

from support.driving import DSE, KEYS, Started, assert_kept, count, table, wait_until


def kill_repeatedly(arguments, out, kills, draw, longest, early=0.0):
    """Each time, kills `dse run` up to `longest` seconds after it has stored a new row or, with the chance
    `early`, after it has started. Returns the number of stored evaluations after each kill.
    """
    counts = []
    for _ in range(kills):
        stored = count(out)
        with Started([*DSE, "run", *arguments, "--out", out], stdout=subprocess.DEVNULL) as driver:
            if not stored or draw.random() >= early:
                wait_until(lambda: count(out) > stored or driver.poll() is not None)  # noqa: B023
            time.sleep(draw.uniform(0, longest))
            before = {name: table(out, name) for name in KEYS}
            assert driver.poll() is None, f"it ended before the kill: {driver.stderr.read()}"
            driver.kill()
            wait_until(lambda: not driver.family(), 40)
        after = {name: table(out, name) for name in KEYS}
        for name in KEYS:
            assert_kept(before[name], after[name])
        assert len(before["evaluations"]) >= stored
        assert set(after["designs"]["design_id"]) <= set(after["evaluations"]["design_id"])
        counts.append(len(after["evaluations"]))
    return counts
