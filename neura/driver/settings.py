"""MLIR's spelling of a pass's options, and of a pipeline of passes."""

import re
from collections.abc import Collection

from userfiles.errors import InputError, unknown

_TRUTHS = {"": True, "true": True, "1": True, "false": False, "0": False}


def truth(what: str, written: str) -> bool:
    if written.lower() not in _TRUTHS:
        raise InputError(f"{what} is true or false, not '{written}'")
    return _TRUTHS[written.lower()]


class PassSettings(dict[str, str]):
    """What follows a flag's `=`: `key=value`, with spaces between."""

    def __init__(self, flag: str, written: str, known: Collection[str]) -> None:
        self.flag = flag
        for key, _, value in (setting.partition("=") for setting in written.strip("\"'").split()):
            if key not in known:
                raise InputError(f"{flag}: {unknown('option', key, known)}")
            if key in self:
                raise InputError(f"{flag}: '{key}' is given twice")
            self[key] = value

    def number(self, key: str, default: int = 0) -> int:
        if not (written := self.get(key, str(default))).isdecimal():
            raise InputError(f"{self.flag}: the {key} is a whole number, not '{written}'")
        return int(written)

    def is_on(self, key: str) -> bool:
        return truth(f"{self.flag}: {key}", self.get(key, "false"))


def pipeline_flags(pipeline: str) -> list[str]:
    """`builtin.module(a,func.func(b{x=1}))` is `--a --b=x=1`: every pass here takes the whole module."""
    flags, depth = [], 0
    tokens = r"(?:builtin\.module|func\.func|any)\s*(\()|(\))|([\w-]+)\s*(?:\{([^{}]*)\})?|[,\s]|(.)"
    for opening, closing, name, options, stray in re.findall(tokens, pipeline.strip("\"'")):
        depth += bool(opening) - bool(closing)
        if stray or depth < 0:
            raise InputError(f"--pass-pipeline: unexpected '{stray or closing}'")
        if name:
            flags.append(f"--{name}={options}")
    if depth:
        raise InputError("--pass-pipeline: a ')' is missing")
    return flags
