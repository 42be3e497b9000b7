"""Keeps an array's Verilog and its compiled simulator, since a kernel is only data to them."""

import hashlib
import platform
from collections.abc import Callable, Iterable
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock

from userfiles.folders import cache_folder


def cached(key: object, sources: Iterable[Path], make: Callable[[], bytes]) -> bytes:
    """`sources` are the code of `make`, and `key` must have the same `repr` in every process.

    Of several processes, one makes and the rest wait.
    """
    tools = [version(name) for name in ("amaranth", "pyosys", "llvmlite")], platform.machine()
    digest = hashlib.sha256(
        repr((key, tools)).encode() + b"".join(path.read_bytes() for path in sorted(sources))
    )
    path = cache_folder() / "rtl" / digest.hexdigest()[:24]
    path.parent.mkdir(exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            path.with_suffix(".new").write_bytes(make())
            path.with_suffix(".new").replace(path)
    return path.read_bytes()
