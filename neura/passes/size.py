"""Refuses what no array could hold, before passes that compare all pairs of accesses spend minutes on it."""

from collections.abc import Iterable

from neura.errors import CompileError
from neura.mapping.bounds import MAX_OPERATIONS

_FOLDED = frozenset({"gep", "cast", "sext", "zext", "br"})
"""Most of these take no place on an array."""


def check_size(subject: str, operations: Iterable[str]) -> None:
    if (count := sum(name not in _FOLDED for name in operations)) > MAX_OPERATIONS:
        raise CompileError(f"{subject} has {count:,} operations, and the limit is {MAX_OPERATIONS:,}")
