"""How the mappers' loops are compiled, and their random numbers.

Compiled code allocates nothing, so numba's reference counting is off: with it, each call that passes
a tuple of arrays costs more than the function's work. All costs are integers and the generator is our
own, so a seed gives the same mapping on any machine.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import numba
import numpy as np

_Function = TypeVar("_Function", bound=Callable[..., Any])
_compile = partial(numba.njit, _nrt=False, error_model="numpy", no_cfunc_wrapper=True)


def entry(function: _Function) -> _Function:
    """Called from Python. Its cache notices edits to its own file only."""
    return cast(_Function, _compile(cache=True)(function))


def inner(function: _Function) -> _Function:
    return cast(_Function, _compile(no_cpython_wrapper=True)(function))


def inline(function: _Function) -> _Function:
    return cast(_Function, _compile(no_cpython_wrapper=True, forceinline=True)(function))


def spliced(function: _Function) -> _Function:
    """Never compiled alone. For the router's callers: numba optimises it anew in each function above it."""
    return cast(_Function, _compile(inline="always")(function))


def record(fields: str) -> np.dtype:
    return np.dtype([(name, np.int32) for name in fields.split()])


def generator(seed: int) -> np.ndarray:
    return np.array([seed * 0xD1342543DE82EF95 % 2**64], np.uint64)


@inline
def below(state: np.ndarray, count: int) -> int:
    """A number from 0 to `count` - 1, by a Weyl sequence and one round of mixing."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    mixed = (state[0] ^ (state[0] >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
    return (np.int64(mixed >> np.uint64(32)) * count) >> 32  # type: ignore[return-value]
