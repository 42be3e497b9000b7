"""Clearing up after a private Ray, however its driver ends.

When the driver is killed, Ray's agents would stay for over a minute, and its logs for ever.
"""

import os
import select
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import psutil

POLL_SECONDS = 0.2


@contextmanager
def watched_folder() -> Iterator[tuple[str, Callable[[], None]]]:
    """A folder for Ray's files, and a function to call once Ray has started."""
    # Not under TMPDIR, which can be too long for the paths of Ray's sockets.
    folder = tempfile.mkdtemp(prefix="dse-", dir=os.environ.get("RAY_TMPDIR", "/tmp"))
    command = [sys.executable, "-P", __file__, folder, str(os.getpid())]
    with subprocess.Popen(command, bufsize=0, stdin=subprocess.PIPE, start_new_session=True) as janitor:

        def tell() -> None:
            assert janitor.stdin
            with suppress(BrokenPipeError):
                janitor.stdin.write(b".")

        try:
            yield folder, tell
        finally:
            tell()  # closing the pipe is not enough, since a forked child may hold it too


def _ray_processes(folder: str, driver: int) -> Iterator[psutil.Process]:
    with suppress(psutil.Error):
        for child in psutil.Process(driver).children():
            if child.pid != os.getpid() and any(folder in argument for argument in child.cmdline()):
                yield from (child, *child.children(recursive=True))


def _watch(folder: str, driver: int) -> None:
    family: set[psutil.Process] = set()
    started = False
    while not started:
        started = bool(select.select([sys.stdin], [], [], POLL_SECONDS)[0])
        family.update(_ray_processes(folder, driver))
    sys.stdin.buffer.read(2)  # until the driver says that it is done, or dies
    for process in family:
        with suppress(psutil.Error):
            process.kill()
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _watch(sys.argv[1], int(sys.argv[2]))
