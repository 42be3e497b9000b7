"""A grid sweep on a cluster in which one node is killed and another joins, against one worker.

Needs root, `unshare`, `nsenter` and `ip`.
"""

import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from support.driving import (
    DSE,
    assert_same_tables,
    can_unshare,
    count,
    dse,
    table,
    wait_until,
    write_experiment,
)
from support.nodes import HEAD, Network

SPACE = {"mapper": "mappers.py:Slow", "topology": ["mesh", "torus"], "config_words": {"low": 20, "high": 59}}
ROWS = 2 * 2 * 2 * 40


def has_worked(node):
    """Whether a sandbox of the node has loaded the plug-in, which it does for its first evaluation."""
    return any(Path(f"/proc/{node.holder.pid}/root{node.env['TMPDIR']}").glob("neura-dse-*/*/mappers.py"))


def on_cluster(folder, experiment):
    with Network(folder) as network:
        head, doomed, third = (network.add(cores=1) for _ in range(3))
        assert not Path(f"/proc/{third.holder.pid}/root{experiment}").exists()
        with head.start([*DSE, "run", experiment, "--out", folder / "cluster", "--address", HEAD]) as driver:
            wait_until(
                lambda: driver.poll() is not None or (has_worked(doomed) and count(folder / "cluster"))
            )
            doomed.ray.kill_family()
            stored = count(folder / "cluster")
            late = network.add(cores=1)
            errors = driver.communicate()[1]
            assert driver.returncode == 0, errors
        print(f"a node was killed with {stored} of {ROWS} rows stored")
        print(f"nodes that did work: {sum(map(has_worked, (head, doomed, third, late)))} (target: 4)")


def main():
    if not can_unshare("nsenter"):
        print("skipped: needs root, unshare, nsenter and ip")
        return
    with tempfile.TemporaryDirectory(prefix="n", dir="/tmp") as name:
        folder = Path(name)
        experiment = write_experiment(folder, space=SPACE)
        on_cluster(folder, experiment)
        dse("run", experiment, "--out", folder / "alone", "--workers", 1).check_returncode()
        assert_same_tables(folder / "cluster", folder / "alone")
        verified = table(folder / "cluster")["verified"].sum()
        print(f"verified rows equal to one worker's: {verified} (target: {ROWS})")


if __name__ == "__main__":
    main()
