"""Whole processes: signals, kills, and what they send to the network."""

import json
import os
import random
import re
import signal
import socket

import pytest
from support.driving import (
    DSE,
    Started,
    assert_kept,
    assert_same_tables,
    can_unshare,
    count,
    dse,
    table,
    wait_until,
    write_experiment,
)
from support.kills import kill_repeatedly

from dse import run
from userfiles.folders import cache_folder


@pytest.fixture
def slow_experiment(tmp_path):
    space = {
        "mapper": "mappers.py:Slow",
        "registers": [8, 16, 24, 32],
        "config_words": {"low": 20, "high": 25},
    }
    return write_experiment(tmp_path, space=space)


def test_a_killed_driver_loses_and_doubles_no_row(ray_address, slow_experiment, tmp_path):
    draw, kills = random.Random(1), []
    for cluster in (["--workers", 1], ["--address", ray_address]):
        kills += kill_repeatedly([slow_experiment, *cluster], tmp_path / "out", 1, draw, longest=2)
    assert 0 < kills[0] < kills[1] < 96
    run(slow_experiment, tmp_path / "out")
    run(slow_experiment, tmp_path / "undisturbed")
    assert_same_tables(tmp_path / "out", tmp_path / "undisturbed")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_stores_what_has_finished_and_leaves_no_process(
    slow_experiment, tmp_path, command, refusal, number
):
    out = tmp_path / "out"
    with Started([*DSE, "run", slow_experiment, "--out", out, "--workers", 1]) as driver:
        wait_until(lambda: count(out) or driver.poll() is not None)
        status = json.loads(command("status", out, "--json")[1])
        assert (status["state"], status["driver"]) == (
            "running",
            f"process {driver.pid} on {socket.gethostname()}",
        )
        taken = f"{out}: {status['driver']} is writing these results; wait for it, or use another folder"
        assert refusal("run", slow_experiment, "--out", out) == refusal("compact", out) == taken
        assert len(driver.family()) > 4
        before = table(out)
        (os.killpg if number == signal.SIGINT else os.kill)(
            driver.pid, number
        )  # a terminal signals the group
        output, errors = driver.communicate()
        assert (driver.returncode, output) == (128 + number, "")
        assert errors == "Interrupted. What had finished is stored; run the same command again to resume.\n"
        wait_until(lambda: not driver.family(), 5)
    assert_kept(before, table(out))
    assert count(out) == json.loads((out / "progress.json").read_text())["new_evaluations"]
    assert command("status", out)[1].startswith("trial: interrupted; the same `dse run` resumes it\n")


def test_a_task_that_rays_memory_monitor_kills_costs_one_row_and_a_new_home_gets_no_token(tmp_path):
    space = {"size": "2x2", "mapper": "mappers.py:Hang"}
    experiment = write_experiment(tmp_path, kernels=["fir"], space=space)
    (home := tmp_path / "home").mkdir()
    always_short = {
        "RAY_memory_usage_threshold": "0.001",
        "HOME": str(home),
        "XDG_CACHE_HOME": str(cache_folder().parent),
    }
    own = {name: value for name, value in os.environ.items() if name != "RAY_AUTH_TOKEN"}
    ended = dse("run", experiment, "--out", tmp_path / "out", "--workers", 1, env=own | always_short)
    assert (ended.returncode, ended.stderr) == (1, "")
    [row] = table(tmp_path / "out").to_dict("records")
    assert row["status"] == "crashed" and row["message"].endswith("Ray reported OutOfMemoryError, 3 times")
    assert not (home / ".ray").exists()


@pytest.mark.skipif(not can_unshare("strace"), reason="needs root, unshare, ip and strace")
def test_a_sweep_needs_and_tries_no_address_but_loopback(finished, tmp_path):
    offline = ["unshare", "-n", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    traced = [
        "strace",
        "-f",
        "--seccomp-bpf",
        "-qq",
        "-s0",
        "-e",
        "trace=connect,sendto,sendmmsg,bind",
        "-o",
        tmp_path / "trace",
    ]
    ended = dse(
        "run", finished / "trial.yaml", "--out", tmp_path / "out", "--workers", 1, prefix=offline + traced
    )
    assert (ended.returncode, ended.stderr) == (0, "")
    addresses = set(re.findall(r'(?:inet_addr\(|AF_INET6, )"([^"]+)"', (tmp_path / "trace").read_text()))
    assert addresses and addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert_same_tables(tmp_path / "out", finished / "out")
