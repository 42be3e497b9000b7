"""Refuses what no array could hold, before passes that compare all pairs of accesses spend minutes on it."""

from collections.abc import Iterable

from neura.errors import CompileError

MAX_OPERATIONS = 10_000
_FOLDED = frozenset({"gep", "cast", "sext", "zext", "br"})
"""Most of these take no place on an array."""


def likely_size(operations: Iterable[str]) -> int:
    return sum(name not in _FOLDED for name in operations)


def check_size(subject: str, count: int) -> None:
    if count > MAX_OPERATIONS:
        raise CompileError(f"{subject} has {count:,} operations, and the limit is {MAX_OPERATIONS:,}")
