"""How hot loops are compiled and cached.

Compiled code allocates nothing, so numba's reference counting is off: with it, each call that passes
a tuple of arrays costs more than the function's work.
"""

import hashlib
import logging
import os
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import register_jitable

from arch_space import spec
from neura.ir import opcodes, words
from userfiles.folders import cache_folder

if not (os.environ.get("NUMBA_CACHE_DIR") or os.access(Path(__file__).parent, os.W_OK)):
    # numba reads its settings again whenever the environment changes.
    os.environ["NUMBA_CACHE_DIR"] = str(cache_folder())
    numba.config.reload_config()

_Function = TypeVar("_Function", bound=Callable[..., Any])
_compile = partial(numba.njit, _nrt=False, error_model="numpy", no_cfunc_wrapper=True)

int64 = cast(Callable[[Any], int], np.int64)
"""Widens a literal or a narrow field, since numba compiles a function anew for each type of argument."""


def entry(function: _Function) -> _Function:
    """Called from Python, and cached on disk."""
    # numba notices edits to this function's own file only, so the cache is named after all it may call.
    function.__qualname__ += f"_{_digest(Path(function.__code__.co_filename).parent)}"
    return cast(_Function, _compile(cache=True)(function))


def inner(function: _Function) -> _Function:
    return cast(_Function, _compile(no_cpython_wrapper=True)(function))


def inline(function: _Function) -> _Function:
    return cast(_Function, _compile(no_cpython_wrapper=True, forceinline=True)(function))


def allow_calls(function: Callable[..., Any]) -> None:
    """Lets compiled code call a function from a module that must not import numba."""
    register_jitable(_nrt=False, error_model="numpy", forceinline=True)(function)


def spliced(function: _Function) -> _Function:
    """Never compiled alone. For the router's callers: numba optimises it anew in each function above it."""
    return cast(_Function, _compile(inline="always")(function))


def record(fields: str) -> np.dtype:
    return np.dtype([(name, np.int32) for name in fields.split()])


@cache
def _digest(package: Path) -> str:
    sources = [
        *sorted(package.glob("*.py")),
        *map(Path, (__file__, opcodes.__file__, words.__file__, spec.__file__)),
    ]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:10]


class _Announcer(event.Listener):
    """Says why the first run is slow."""

    announced = False

    def on_start(self, event: event.Event) -> None:
        if not self.announced and event.data["dispatcher"].py_func.__module__.startswith("neura."):
            self.announced = True
            logging.getLogger("neura").info(
                "Compiling inner loops. This happens once, and takes under a minute."
            )

    def on_end(self, event: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())
