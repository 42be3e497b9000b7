import signal
from pathlib import Path

import pytest

from userfiles.errors import InputError
from userfiles.outputs import MANIFEST, write_files

FIRST = {"array.yaml": "1", "fir/mapped.mlir": "1"}
SECOND = {"array.yaml": "2", "relu/mapped.mlir": "2"}


def held(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != MANIFEST)
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def test_a_command_replaces_all_that_it_wrote_and_nothing_else(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    write_files(tmp_path, FIRST, "export")
    write_files(tmp_path, {"top.v": "other"}, "rtl")
    write_files(tmp_path, SECOND, "export")
    assert held(tmp_path) == SECOND | {"notes.txt": "mine", "top.v": "other"}
    assert not (tmp_path / "fir").exists()


@pytest.mark.parametrize("name", ["array.yaml", "fir/mapped.mlir", "relu"])
def test_a_file_that_the_user_made_or_edited_stops_the_whole_write(tmp_path, name):
    write_files(tmp_path, FIRST, "export")
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=f"{name}: .*move it away, or write elsewhere"):
        write_files(tmp_path, SECOND, "export")
    assert held(tmp_path) == FIRST | {name: "mine"}


def test_a_users_file_that_equals_ours_stays_the_users(tmp_path):
    (tmp_path / "array.yaml").write_text("1")
    write_files(tmp_path, FIRST, "export")
    with pytest.raises(InputError, match=r"array\.yaml"):
        write_files(tmp_path, SECOND, "export")


def test_ctrl_c_takes_effect_once_the_folder_is_whole(tmp_path, monkeypatch):
    write_files(tmp_path, FIRST, "export")
    replace = Path.replace
    monkeypatch.setattr(Path, "replace", lambda *paths: (signal.raise_signal(signal.SIGINT), replace(*paths)))
    with pytest.raises(KeyboardInterrupt):
        write_files(tmp_path, SECOND, "export")
    assert held(tmp_path) == SECOND
