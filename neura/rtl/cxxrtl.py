"""Compiles Verilog and a C++ driver into a shared library, with Yosys's CXXRTL and the wheel's clang."""

import ctypes
import hashlib
import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from neura.rtl.yosys import ToolError, run_yosys, yosys_folder
from userfiles.folders import cache_folder


def build_simulator(verilog: str, top: str, driver: str, optimisation: str = "-O1") -> ctypes.CDLL:
    """The driver follows the design's C++, in which `cxxrtl_design::p_TOP` is the top module.

    CXXRTL doubles each underscore of a name. A build is kept in the user's cache, under its content.
    """
    headers = yosys_folder() / "share/include/backends/cxxrtl/runtime"
    steps = ("read_verilog -sv design.v", f"hierarchy -top {top}", "write_cxxrtl -O6 -g0 design.h")
    flags = ("-std=c++17", optimisation, "-g0", "-w", "-shared", "-fPIC", "-DCXXRTL_NDEBUG")
    content = repr((verilog, driver, steps, flags, version("pyosys"), version("ziglang"), os.uname().machine))
    cache = cache_folder() / "rtl"
    library = cache / f"{hashlib.sha256(content.encode()).hexdigest()[:24]}.so"
    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(library.with_suffix(".lock")):
        if not library.exists():
            with TemporaryDirectory(dir=cache) as name:
                folder = Path(name)
                (folder / "design.v").write_text(verilog, encoding="utf-8")
                (folder / "driver.cc").write_text(f'#include "design.h"\n{driver}', encoding="utf-8")
                run_yosys(steps, folder)
                _compile(folder, *flags, "-mcpu=baseline", f"-I{headers}", "driver.cc", "-o", "built.so")
                (folder / "built.so").replace(library)
    return ctypes.CDLL(str(library))


def _compile(folder: Path, *arguments: str) -> None:
    command = [sys.executable, "-P", "-m", "ziglang", "c++", *arguments]
    environment = {"ZIG_GLOBAL_CACHE_DIR": str(cache_folder() / "zig"), **os.environ}
    done = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, encoding="utf-8", errors="replace"
    )
    if done.returncode:
        raise ToolError(f"the C++ compiler failed on the RTL: {done.stderr.strip()[:1000]}")
