"""Supplies `memcmp`, `strlen` and their like from `library.c`."""

import re
from functools import cache
from pathlib import Path

from neura.llvm import clang
from neura.llvm.in_process import linked
from neura.llvm.structure.module import LlvmModule

_SOURCE = Path(__file__).with_name("library.c")


def with_library(module: LlvmModule, kernel: str) -> LlvmModule:
    """The same module, unless the kernel calls one of them."""
    if _names().isdisjoint(name for name in module.reachable([kernel]) if name in module.declarations):
        return module
    return module.reparsed(linked({module.path: str(module), _SOURCE: _text()}))


@cache
def _names() -> frozenset[str]:
    return frozenset(re.findall(r"(?m)^DEFINE [\w *]*?(\w+)\(", _SOURCE.read_text(encoding="utf-8")))


@cache
def _text() -> str:
    return clang.run_clang(_SOURCE, *clang.UNOPTIMISED, "-fno-strict-aliasing", str(_SOURCE))
