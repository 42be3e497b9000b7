"""Keeps an array's Verilog and its compiled simulator, since a kernel is only data to them."""

import hashlib
import platform
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock

import arch_space
from neura import ir
from userfiles.folders import cache_folder


def cached(key: object, make: Callable[[], bytes]) -> bytes:
    """`key` must have the same `repr` in every process. Of several processes, one makes and the rest wait."""
    path = cache_folder() / "rtl" / hashlib.sha256(_generator_digest() + repr(key).encode()).hexdigest()[:24]
    path.parent.mkdir(exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            path.with_suffix(".new").write_bytes(make())
            path.with_suffix(".new").replace(path)
    return path.read_bytes()


@cache
def _generator_digest() -> bytes:
    folders = [Path(file).parent for file in (__file__, arch_space.__file__, ir.__file__)]
    sources = [path.read_bytes() for folder in folders for path in sorted(folder.rglob("*.py"))]
    tools = [version(name) for name in ("amaranth", "pyosys", "llvmlite")]
    return hashlib.sha256(b"".join(sources) + repr((tools, platform.machine())).encode()).digest()
