"""A folder that one user's processes on one machine share."""

import os
import stat
import tempfile
from pathlib import Path


def scratch() -> Path:
    folder = Path(tempfile.gettempdir(), f"neura-dse-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if found.st_uid != os.getuid() or not stat.S_ISDIR(found.st_mode):  # code is imported from it
        raise PermissionError(f"{folder} belongs to another user; set TMPDIR to a folder of your own")
    return folder
