"""The `// inputs:` comments, in which a kernel's author says what generated inputs may hold."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from userfiles.errors import InputError, unknown

_LINE = re.compile(r"\s*(?://|;)\s*inputs:(.*[=\[].*)")
"""Whatever follows must be hints."""
_ANY_COMMENT = re.compile(r"(?:.*?(?://|/\*|;))?[\s/*!;<]*inputs?\s*:(.*?)(?:\*/.*)?", re.IGNORECASE)
"""This may also be prose about the inputs."""
_NUMBER = r"[-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?"
_HINT = re.compile(rf"([\w.]+)(?:\[(\d{{1,9}})\])?(?:=(sorted:)?({_NUMBER})(?:\.\.({_NUMBER}))?)?")


@dataclass(frozen=True)
class Hint:
    range: tuple[float, float] | None = None
    """Both ends are included."""
    sorted: bool = False
    length: int | None = None


def read_hints(path: Path, text: str, dtypes: Mapping[str, np.dtype]) -> dict[str, Hint]:
    """`dtypes` holds each name that may have a hint."""
    hints = {}
    for number, line in enumerate(text.splitlines(), 1):
        for word in _hinted_words(line):
            try:
                name, hint = _parse(word, dtypes)
                if name in hints:
                    raise InputError(f"'{name}' is repeated")
            except InputError as error:
                raise InputError(f"{path}:{number}: {error}") from None
            hints[name] = hint
    return hints


def _hinted_words(line: str) -> list[str]:
    if not (comment := _LINE.match(line) or ("nput" in line.lower() and _ANY_COMMENT.fullmatch(line))):
        return []
    words = re.sub(r"\s*(=|\.\.|:)\s*", r"\1", comment[1]).replace(",", " ").split()
    are_hints = comment.re is _LINE or all(
        re.fullmatch(r"[\w.]+(\[\d+\]|(\[\d+\])?=[^;]+)", word) for word in words
    )
    return words if are_hints else []


def _parse(word: str, dtypes: Mapping[str, np.dtype]) -> tuple[str, Hint]:
    match = _HINT.fullmatch(word)
    if match is None or word == match[1]:
        raise InputError(f"cannot read '{word}'; write n=8, a=0..9, a=sorted:0..9 or a[64]=0..9")
    name, length, in_order, low, high = match.groups()
    if name not in dtypes:
        raise InputError(unknown("parameter", name, dtypes))
    bounds = (_number(low), _number(high or low)) if low else None
    if bounds and not (bounds[0] <= bounds[1] and all(_fits(bound, dtypes[name]) for bound in bounds)):
        raise InputError(f"'{word}' is not a range of {'numbers' if dtypes[name].names else dtypes[name]}")
    return name, Hint(bounds, bool(in_order), int(length) if length else None)


def _number(text: str) -> float:
    return int(text) if re.fullmatch(r"[-+]?\d{1,20}", text) else float(text)


def _fits(number: float, dtype: np.dtype) -> bool:
    if dtype.kind in "iu":
        return np.iinfo(dtype).min <= number <= np.iinfo(dtype).max and number % 1 == 0
    return number in (0, 1) if dtype.kind == "b" else abs(number) <= float(np.finfo(np.float32).max)
