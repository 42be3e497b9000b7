"""Where compiled code is kept from one run to the next."""

import atexit
import os
import shutil
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path


@cache
def cache_folder() -> Path:
    """The user's cache or, if that cannot be written, a temporary folder that no one else can write."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    for folder in (Path(home, "neura-dse"), Path(tempfile.gettempdir(), f"neura-dse-{os.getuid()}")):
        with suppress(OSError):
            folder.mkdir(0o700, parents=True, exist_ok=True)
            status = folder.lstat() if folder.parent != Path(home) else folder.stat()
            if status.st_uid == os.getuid() and not status.st_mode & 0o002 and os.access(folder, os.W_OK):
                return folder
    fresh = tempfile.mkdtemp(prefix="neura-dse-")
    atexit.register(shutil.rmtree, fresh, ignore_errors=True)
    return Path(fresh)
