"""Where we keep files of our own on a user's machine."""

import os
import stat
import tempfile
from contextlib import suppress
from pathlib import Path


def cache_folder() -> Path:
    """For what is slow to make and safe to lose. A home may be read-only, as in a container."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "neura-dse")
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return folder if os.access(folder, os.W_OK) else scratch()


def scratch() -> Path:
    """One user's processes on one machine share it."""
    folder = Path(tempfile.gettempdir(), f"neura-dse-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if found.st_uid != os.getuid() or not stat.S_ISDIR(found.st_mode):  # code is imported from it
        raise PermissionError(f"{folder} belongs to another user; set TMPDIR to a folder of your own")
    return folder
