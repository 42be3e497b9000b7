"""Evaluations that go wrong, and nodes that do."""

import os
import signal
import socket
import threading

import psutil
import pytest
from support.driving import table, wait_until, write_experiment

import dse
from arch_space.errors import InputError
from dse import cluster
from dse.sandbox import UNLIMITED, Failure, Sandbox
from dse.version import compiler_version


def by_mapper(folder, mappers, **changes):
    space = {"size": "3x3", "mapper": ["anneal", *(f"mappers.py:{name}" for name in mappers)]}
    dse.run(write_experiment(folder, kernels=["fir"], space=space, **changes), folder / "out")
    rows = table(folder / "out")
    return rows.set_index(rows["mapper"].str.removeprefix("mappers.py:"))


def test_a_hang_a_segmentation_fault_and_a_memory_hog_each_cost_one_row(ray_address, tmp_path):
    faulty = ["Hang", "Segfault", "Hog", "Raises"]
    rows = by_mapper(tmp_path, [*faulty, "Plain"], limits={"seconds": 8, "memory": "100MB"})
    assert rows.loc[faulty, ["status", "message"]].to_numpy().tolist() == [
        ["timeout", "took more than 8 s"],
        ["crashed", "the process ended with signal 11 (Segmentation fault)"],
        ["crashed", "needed more than 100 MiB of memory"],
        ["crashed", "KeyError at mappers.py:36: 'no such tile'"],
    ]
    assert rows.loc[["anneal", "Plain"], "verified"].all()
    assert rows["cycles"]["Plain"] == rows["cycles"]["anneal"]
    assert table(tmp_path / "out", "designs")["feasible"].sum() == 2


def test_a_timeout_is_tried_again_under_a_higher_limit(ray_address, tmp_path):
    assert by_mapper(tmp_path, ["Slow"], limits={"seconds": 0.2})["status"]["Slow"] == "timeout"
    assert by_mapper(tmp_path, ["Slow"], limits={"seconds": 60})["status"]["Slow"] == "ok"
    assert table(tmp_path / "out", "designs")["feasible"].all()


def test_work_that_is_killed_from_outside_runs_again(ray_address, tmp_path):
    assert by_mapper(tmp_path, ["KilledOnce"])["status"]["KilledOnce"] == "ok"
    assert (tmp_path / "killed").exists()


def test_work_that_is_lost_with_its_ray_worker_runs_again(ray_address, tmp_path):
    killed = []

    def busy_workers():
        return [
            each for each in psutil.Process().children(recursive=True) if each.name().startswith("ray::task")
        ]

    def kill_one():
        wait_until(lambda: (tmp_path / "out/sweep.json").exists() and busy_workers())
        killed.append(busy_workers()[0])
        killed[0].kill()

    killer = threading.Thread(target=kill_one, daemon=True)
    killer.start()
    rows = by_mapper(tmp_path, ["Slow"], seeds=8)
    assert killed and list(rows["status"]) == ["ok"] * 16


def test_a_worker_with_another_version_is_refused(ray_address, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "installation", lambda: ("elsewhere", "0.0.1+older"))
    with pytest.raises(InputError) as refused:
        dse.run(write_experiment(tmp_path), tmp_path / "out")
    assert str(refused.value) == (
        f"the worker on {socket.gethostname()} is refused: it has neura-dse {compiler_version()}, "
        "and the driver has 0.0.1+older; no other node has cores"
    )
    assert table(tmp_path / "out").empty


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ((os.getenv, "NUMBA_NUM_THREADS"), "1"),
        ((os._exit, 3), Failure("crashed", "the process exited with status 3")),
        (
            (signal.raise_signal, signal.SIGTERM),
            Failure("lost", "the process ended with signal 15 (Terminated)"),
        ),
    ],
)
def test_the_sandbox_tells_how_a_call_ended(call, expected):
    sandbox = Sandbox()
    assert sandbox.call(UNLIMITED, *call) == expected
    assert sandbox.alive != isinstance(expected, Failure)
    sandbox.close()
