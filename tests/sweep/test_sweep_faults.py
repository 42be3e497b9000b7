"""Evaluations that go wrong, and nodes that do."""

import os
import signal
import socket
import threading
import time
from contextlib import closing

import psutil
import pytest
from support.driving import table, wait_until, write_experiment

import dse
from dse.runtime import cluster, worker
from dse.runtime.job_queue import JobQueue, QueuedJob
from dse.runtime.plugins import Plugin
from dse.runtime.sandbox import UNLIMITED, Failure, Sandbox
from dse.version import compiler_version
from neura import flow
from userfiles.errors import InputError
from userfiles.folders import scratch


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
        ours = psutil.Process().children(recursive=True)
        named = psutil.process_iter(["name"])  # which passes over processes that end meanwhile
        return [each for each in named if each in ours and (each.info["name"] or "").startswith("ray::task")]

    def kill_one():
        killed.extend(wait_until(lambda: (tmp_path / "out/sweep.json").exists() and busy_workers()))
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


def test_a_refused_node_among_others_is_a_warning(ray_address, monkeypatch, caplog):
    nodes = [{"Alive": True, "NodeID": name * 56, "Resources": {"CPU": 3}} for name in "ab"]
    monkeypatch.setattr(cluster.ray, "nodes", lambda: nodes)
    pool = cluster.Cluster(None)
    for _ in range(2):
        pool._refuse("a" * 56, "the worker on far is refused")
    assert caplog.messages == ["the worker on far is refused; the sweep goes on without that node"]
    assert pool.cores == 3


def test_a_cluster_without_cores_is_waited_for(ray_address, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(cluster.ray, "nodes", list)
    assert by_mapper(tmp_path, [])["verified"].all()
    assert caplog.messages == ["the cluster has no cores yet; waiting for a node to join"]


@pytest.mark.parametrize(("with_node", "attempts"), [(False, 4), (True, 22)])
def test_of_jobs_that_share_a_lost_task_only_the_cause_is_blamed(with_node, attempts):
    queue, tickets, results, fatal = JobQueue(), [*range(200), "hog", *range(200, 400)], {}, []
    queue.waiting += [QueuedJob(ticket, None, alone=False) for ticket in tickets]
    while queue.waiting:
        batch = queue.take(2)
        if "hog" in [queued.ticket for queued in batch]:
            fatal.append(len(batch))
            results |= queue.lose(batch, "killed", with_node=with_node)
        else:
            results |= queue.finish(batch, [worker.Timed("ok", 0.001)] * min(len(batch), 5))
    assert results == dict.fromkeys(tickets, "ok") | {"hog": Failure("crashed", "killed, 3 times")}
    assert fatal[0] > 1 and len(fatal) == attempts


@pytest.mark.parametrize("cores", [0, 3, 64])
def test_workers_caps_what_a_shared_cluster_is_asked_for(ray_address, monkeypatch, cores):
    monkeypatch.setattr(
        cluster.ray, "nodes", lambda: [{"Alive": True, "NodeID": "a", "Resources": {"CPU": cores}}]
    )
    pool = cluster.Cluster(3)
    monkeypatch.setattr(pool, "_launch", lambda batch: pool._running.update({batch: None}))
    for ticket in range(100):
        pool.submit(ticket, worker.SandboxJob(UNLIMITED, b""))
    assert not list(pool.collect(0)) and 0 < len(pool._running) <= 3


def test_a_worker_that_cannot_load_the_compiler_says_why(monkeypatch):
    monkeypatch.setattr(worker, "_warm_up", int)
    cause = r"^it cannot load the compiler: ValueError at sandbox.py:\d+: invalid literal"
    with closing(worker.Runner()) as runner, pytest.raises(RuntimeError, match=cause):
        runner.run(worker.SandboxJob(UNLIMITED, b""), {})


def test_a_plug_in_needs_source_and_a_folder_of_our_own(tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"^mapper 'sys:Mine': no Python source for module 'sys'$"):
        Plugin.of("sys:Mine", tmp_path)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    (link := tmp_path / f"neura-dse-{os.getuid()}").symlink_to(tmp_path)
    with pytest.raises(PermissionError) as refused:
        scratch()
    assert str(refused.value) == f"{link} belongs to another user; set TMPDIR to a folder of your own"


def test_ctrl_c_is_heard_while_the_search_bounds_designs(ray_address, tmp_path, monkeypatch):
    bound, calls = flow.bound, []

    def slow_bound(*arguments):
        if not calls:
            signal.raise_signal(signal.SIGINT)
        calls.append(time.sleep(0.05))
        return bound(*arguments)

    monkeypatch.setattr(flow, "bound", slow_bound)
    space = {"config_words": {"low": 20, "high": 69}}
    with pytest.raises(KeyboardInterrupt):
        dse.run(write_experiment(tmp_path, kernels=["fir"], space=space, search={}), tmp_path / "out")
    assert len(calls) < 10
