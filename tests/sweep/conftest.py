import shutil

import pytest
from support.driving import write_experiment


@pytest.fixture(scope="session")
def ray_address():
    """One Ray of two workers, which `dse.run` uses in this process."""
    from dse.runtime.cluster import ray, session

    with session(None, 2):
        yield ray.get_runtime_context().gcs_address


@pytest.fixture(scope="session")
def finished(ray_address, tmp_path_factory):
    """A folder with a small experiment, and its results in `out`. Not to be changed."""
    import dse

    folder = tmp_path_factory.mktemp("finished")
    dse.run(write_experiment(folder), folder / "out")
    return folder


@pytest.fixture
def project(finished, tmp_path, monkeypatch):
    """A copy of `finished` to change, as the working directory."""
    folder = shutil.copytree(finished, tmp_path / "my café")
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs `dse` in this process, and gives its exit status, output and errors."""
    from dse.cli import main

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["dse", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code or 0, *capsys.readouterr()

    return run


@pytest.fixture
def refusal(command):
    """The message with which `dse` refuses these arguments."""

    def run(*arguments):
        status, output, errors = command(*arguments)
        assert (status, output, errors[:7]) == (2, "", "error: ")
        return errors.removeprefix("error: ").removesuffix("\n")

    return run
