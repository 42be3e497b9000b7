"""Compaction, full disks, other formats and object stores."""

import os
import resource
import shutil
import socket
import time
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from moto.server import ThreadedMotoServer
from pyarrow import fs
from support.driving import KEYS, assert_kept, assert_same_tables, table, write_experiment

import dse
from dse.storage import compact, writer
from dse.storage.folder import Folder
from dse.storage.lease import leased
from dse.storage.store import PROGRESS, Store, json_bytes
from userfiles.errors import InputError

WIDER = {"topology": ["mesh", "torus"]}


def in_stored_order():
    return [pd.read_parquet(f"out/{name}") for name in KEYS]


def assert_tables_are(expected):
    for found, rows in zip(in_stored_order(), expected, strict=True):
        pd.testing.assert_frame_equal(found, rows)


def test_compact_keeps_every_row_in_order_and_the_sweep_resumes(project, command):
    dse.run(write_experiment(project, space=WIDER), "out")
    Path("out/designs/_notes.txt").write_text("mine")
    before, files = in_stored_order(), len(list(Path("out").glob("*/*.parquet")))
    assert command("compact", "out") == (0, f"Merged {files} files into 4.\n", "")
    assert len(list(Path("out").rglob("*.parquet"))) == 4
    assert Path("out/designs/_notes.txt").read_text() == "mine"
    dse.run("trial.yaml", "out")
    assert_tables_are(before)


def test_the_tables_are_whole_at_every_step_of_compact(project, monkeypatch):
    before, steps = in_stored_order(), []

    def watched(function):
        def step(*arguments, **options):
            assert_tables_are(before)
            result = function(*arguments, **options)
            assert_tables_are(before)
            steps.append(function.__name__)
            return result

        return step

    for module, name in [(os, "replace"), (os, "rename"), (os, "unlink"), (os, "fsync"), (compact, "_swap")]:
        monkeypatch.setattr(module, name, watched(getattr(module, name)))
    compact.compact(Store.open("out"))
    assert steps.count("_swap") == 4


def test_a_write_that_fails_midway_is_a_clear_error_and_leaves_the_tables_readable(project):
    before, folder = in_stored_order(), Folder.at("out")
    rows, limits = Store(folder).table("evaluations"), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(InputError, match=r"^out: cannot write: File too large$"):
            folder.write_rows(next(writer.part_names(folder, "evaluations")), rows)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert_tables_are(before)
    assert not list(Path("out/.staging").iterdir())


def test_folders_that_hold_no_usable_sweep_are_refused(project, refusal):
    assert refusal("status", "typo") == "typo: no sweep here (sweep.json is missing); `dse run` makes one"
    assert refusal("run", "trial.yaml", "--out", "scale.c") == "scale.c: cannot write: File exists"
    assert refusal("compact", "out", "--to", ".") == ".: not empty; --to needs a new folder"
    os.rename("out/designs", "designs")
    assert refusal("status", "out") == "out: the table `designs` is missing; `dse run` makes it again"
    Path("out/sweep.json").write_text('{"format_version": 9}')
    assert (
        refusal("run", "trial.yaml", "--out", "out")
        == "out: the results have format 9; this version reads up to 2"
    )


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("sweep.json", "{"),
        ("sweep.json", '{"format_version": 1}'),
        ("sweep.json", '{"format_version": 1, "experiment": {}, "versions": {}, "hashes": {}}'),
        ("progress.json", '{"state": "finished"}'),
        ("evaluations/part-00000001.parquet", "cut short by a copy"),
    ],
)
def test_a_damaged_file_is_named_and_made_again(project, finished, refusal, name, text):
    Path("out", name).write_text(text)
    assert refusal("pareto", "out") == f"out: {name} is damaged; remove it, and `dse run` makes it again"
    Path("out", name).unlink()
    dse.run("trial.yaml", "out")
    assert_same_tables("out", finished / "out")


@pytest.mark.parametrize("name", ["evaluations", "phases", "mappings"])
def test_a_part_that_is_damaged_in_the_middle_is_named_and_can_be_removed(
    project, finished, command, refusal, name
):
    part = Path(f"out/{name}/part-00000001.parquet")
    data = part.read_bytes()
    part.write_bytes(data[:8] + bytes(len(data) // 4) + data[8 + len(data) // 4 :])
    assert refusal("export", "out", "best").startswith(f"out: {name}/{part.name} is damaged; remove it")
    part.unlink()
    for design in table("out", "designs")["design_id"]:
        status, _, errors = command("show", "out", design)
        assert status == 0 or "missing evaluations; `dse run` makes them again" in errors
    assert dse.run("trial.yaml", "out").export("best", rtl=False)
    assert_same_tables("out", finished / "out")


@pytest.mark.parametrize(
    "name", ["designs/part-0.parquet", "designs/part-00000000.parquet", "progress.json", "sweep.json"]
)
def test_a_sweep_writes_over_no_file_of_the_users(project, refusal, name):
    (file := Path("mine", name)).parent.mkdir(parents=True)
    file.write_bytes(
        content := b'{"mine": 1}' if name.endswith("json") else pd.DataFrame({"a": [1]}).to_parquet()
    )
    assert refusal("run", "trial.yaml", "--out", "mine").startswith(f"mine: {name} is not a sweep's")
    assert [path for path in Path("mine").rglob("*") if path.is_file()] == [file]
    assert file.read_bytes() == content


def test_compact_deletes_no_file_of_the_users(project, command):
    mine = ["designs/part-0.parquet", "designs/old/part-00000000.parquet", ".staging/notes"]
    for name in mine:
        Path("out", name).parent.mkdir(exist_ok=True)
        Path("out", name).write_text("mine")
    assert command("compact", "out")[0] == 0
    assert [Path("out", name).read_text() for name in mine] == ["mine"] * 3


def test_a_store_whose_files_do_not_appear_whole_is_refused():
    with pytest.raises(InputError, match="files may not appear whole there"):
        Folder.at("abfs://container/sweep")


def test_a_stray_copy_of_a_file_is_neither_read_nor_lost(project):
    copy = shutil.copy("out/evaluations/part-00000001.parquet", "out/evaluations/part-00000001 (1).parquet")
    assert len(dse.run("trial.yaml", "out").evaluations) == 4
    compact.compact(Store.open("out"))
    assert len(dse.load("out").evaluations) == 4 and Path(copy).exists()


@pytest.fixture(scope="module")
def s3():
    """Makes URLs on an S3 server on loopback."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
        server.start()
        query = f"endpoint_override=127.0.0.1:{server.get_host_and_port()[1]}&scheme=http&region=us-east-1"
        filesystem, bucket = fs.FileSystem.from_uri(
            f"s3://tester:hunter2@lab?{query}&allow_bucket_creation=true"
        )
        filesystem.create_dir(bucket)
        yield lambda name: f"s3://tester:hunter2@lab/{name}?{query}"
        server.stop()


def test_a_sweep_in_an_object_store_runs_resumes_and_reports(s3, project, command, refusal):
    status, output, _ = command("run", "trial.yaml", "--out", s3("a"))
    assert status == 0 and "s3://lab/a/evaluations" in output and "hunter2" not in output
    assert output.endswith("Next: dse report URL\n")  # without its options, the URL is another server's
    before = dse.load(s3("a")).evaluations.sort_values(KEYS["evaluations"], ignore_index=True)
    write_experiment(project, space=WIDER)
    for out in (s3("a"), "out"):
        dse.run("trial.yaml", out)
    assert command("report", s3("a"))[0] == 0
    assert refusal("compact", s3("a")) == (
        "s3://lab/a: this file system cannot swap two folders in one step; write a merged copy with --to"
    )
    assert command("compact", s3("a"), "--to", "copy")[0] == 0
    assert_same_tables("copy", "out")
    assert_kept(before, table("copy"))
    assert "<html" in Path("copy/report.html").read_text()
    assert not any(b"hunter2" in path.read_bytes() for path in Path("copy").rglob("?*.*"))


def test_an_object_store_has_one_writer_until_it_falls_silent(s3):
    folder = Folder.at(s3("b"))
    taken = "^s3://lab/b: process {} on {} is writing these results; wait for it, or use another folder$"
    ours = taken.format(os.getpid(), socket.gethostname())
    with leased(folder, 1) as lease, pytest.raises(InputError, match=ours), leased(folder, 1):
        pass
    other = replace(lease.progress, state="running", host="far", pid=7, token="theirs", updated=time.time())
    folder.write(PROGRESS, json_bytes(other))
    with pytest.raises(InputError, match=taken.format(7, "far")), leased(folder, 1):
        pass
    with pytest.raises(InputError, match=taken.format(7, "far")):
        writer.Writer(folder, lease)  # a driver that wakes up to find itself replaced
    folder.write(PROGRESS, json_bytes(replace(other, updated=time.time() - 60)))
    with leased(folder, 1) as successor:
        assert Store(folder).progress().token == successor.progress.token
