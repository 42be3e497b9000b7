"""Compiles Verilog and a C++ driver into a shared library, with Yosys's CXXRTL and the wheel's clang."""

import ctypes
import hashlib
import os
import platform
import subprocess
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from neura.rtl.yosys import ToolError, run_yosys, yosys_folder
from userfiles.folders import cache_folder

_FLAGS = (
    *("-std=c++17", "-O1", "-g0", "-w", "-mcpu=baseline", "-fPIC", "-fvisibility=hidden"),
    *(
        "-fno-exceptions",
        "-fno-rtti",
        "-DNDEBUG",
        "-DCXXRTL_NDEBUG",
        "-D_LIBCPP_VERBOSE_ABORT(...)=__builtin_trap()",
    ),
)
# This is all that a design needs of the C++ library, which would take a minute to build.
_PRELUDE = """
#include "design.h"
#define EXPORT extern "C" __attribute__((visibility("default")))
void *operator new(size_t size) { return malloc(size); }
void *operator new[](size_t size) { return malloc(size); }
void operator delete(void *block) noexcept { free(block); }
void operator delete[](void *block) noexcept { free(block); }
void operator delete(void *block, size_t) noexcept { free(block); }
void operator delete[](void *block, size_t) noexcept { free(block); }
"""


def build_simulator(
    verilog: str, top: str, driver: str, apart: Sequence[str] = (), objects: Sequence[Path] = ()
) -> ctypes.CDLL:
    """In the driver, `cxxrtl_design::p_TOP` is the top module, and `EXPORT` marks what Python may call.

    Modules that match a pattern in `apart` are compiled once, however many instances they have, but each
    one on a combinational path costs a delta cycle. The others are flattened. Builds are cached.
    """
    keep = [f"setattr -mod -set keep_hierarchy 1 {pattern}" for pattern in apart]
    steps = ("read_verilog -sv design.v", f"hierarchy -top {top}", *keep, "write_cxxrtl -O6 -g0 design.h")
    tools = version("pyosys"), version("ziglang"), platform.machine()
    content = repr((verilog, _PRELUDE, driver, steps, _FLAGS, tools, [path.read_bytes() for path in objects]))
    library = cache_folder() / "rtl" / f"{hashlib.sha256(content.encode()).hexdigest()[:24]}.so"
    library.parent.mkdir(exist_ok=True)
    with FileLock(library.with_suffix(".lock")):
        if not library.exists():
            with TemporaryDirectory(dir=library.parent) as name:
                folder, headers = Path(name), yosys_folder() / "share/include/backends/cxxrtl/runtime"
                (folder / "design.v").write_text(verilog, encoding="utf-8")
                (folder / "driver.cc").write_text(_PRELUDE + driver, encoding="utf-8")
                run_yosys(steps, folder)
                _zig(folder, "c++", *_FLAGS, f"-I{headers}", "-c", "driver.cc", "-o", "driver.o")
                _zig(
                    folder,
                    "ld.lld",
                    "-shared",
                    "-Bsymbolic",
                    "driver.o",
                    *map(str, objects),
                    "-o",
                    "built.so",
                )
                (folder / "built.so").replace(library)
    return ctypes.CDLL(str(library))


def _zig(folder: Path, *arguments: str) -> None:
    caches = dict.fromkeys(("ZIG_GLOBAL_CACHE_DIR", "ZIG_LOCAL_CACHE_DIR"), str(folder))
    command = [sys.executable, "-P", "-m", "ziglang", *arguments]
    done = subprocess.run(command, cwd=folder, env=os.environ | caches, capture_output=True, text=True)
    if done.returncode:
        raise ToolError(f"the C++ compiler failed on the RTL: {done.stderr.strip()[:1000]}")
